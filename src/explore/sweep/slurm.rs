//! Runs a sweep as a Slurm job array, in which each task is a shard, over a folder that all nodes share.

use std::ffi::{OsStr, OsString};
use std::io::{BufRead, BufReader};
use std::num::NonZeroUsize;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use itertools::Itertools;

use super::store::Key;
use super::{Point, Sweep};
use crate::error::{Error, Result};

/// Slurm's own default, for a cluster that does not say.
const DEFAULT_ARRAY_SIZE: usize = 1001;
const POLL: Duration = Duration::from_secs(1);

/// How to submit a sweep.
pub struct Cluster {
    /// The command that runs the sweep, to which a task adds its shard. Its paths must be absolute.
    pub command: Vec<OsString>,
    /// The user's own options for `sbatch`.
    pub options: Vec<OsString>,
    pub max_tasks: Option<NonZeroUsize>,
}

impl Cluster {
    /// The folder, within the sweep's, that holds the job scripts and the tasks' logs.
    pub const FOLDER: &'static str = "slurm";

    /// Submits the shards that hold `points`, and waits for them. `progress` is told the job's id and how many of the
    /// points have been tried. A task that fails is no error here: its points stay missing.
    pub fn run(&self, sweep: &Sweep, points: &[Point], progress: &dyn Fn(&str, usize)) -> Result<()> {
        let limit = array_limit().min(self.max_tasks.map_or(usize::MAX, usize::from));
        let shards = sweep.plan.searches().min(limit);
        let tasks = points.iter().map(|point| sweep.plan.shard_of(point, shards)).sorted().dedup().collect_vec();
        let (folder, script) = (sweep.folder.join(Self::FOLDER), self.script(shards)?);
        let path = PathBuf::from(format!("job-{}.sh", Key::of(&script)));
        crate::text::write_executable(&folder.join(&path), script)?;

        let mut sbatch = Command::new("sbatch");
        sbatch.current_dir(&folder).arg("--job-name=opsmith").arg(log_option(&folder)?).args(&self.options);
        sbatch.args(["--parsable", "--wait", &format!("--array={}", ranges(&tasks))]).arg(path);
        let failed =
            |cause| Error::io("sbatch", cause).remedy("run this on a node that can submit jobs, or use `--shard`");
        let mut sbatch = sbatch.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().map_err(failed)?;
        let mut lines = sbatch.stdout.take().map(|output| BufReader::new(output).lines());
        let Some(job) = lines.iter_mut().flatten().map_while(Result::ok).next() else {
            let status = sbatch.wait().map_err(failed)?;
            return Err(
                Error::input(format!("sbatch submitted no job ({status})")).remedy("check its options, after `--`")
            );
        };
        let mut waiting = points.to_vec();
        while sbatch.try_wait().map_err(failed)?.is_none() {
            waiting.retain(|point| !sweep.was_tried(point));
            progress(job.split(';').next().unwrap_or_default(), points.len() - waiting.len());
            std::thread::sleep(POLL);
        }
        Ok(())
    }

    fn script(&self, shards: usize) -> Result<Vec<u8>> {
        let command =
            shlex::bytes::try_join(self.command.iter().map(|word| OsStr::as_bytes(word))).map_err(Error::input)?;
        let shard = format!(" --shard \"$SLURM_ARRAY_TASK_ID/{shards}\"\n");
        Ok([b"#!/bin/sh\nexec ", &command[..], b" --jobs \"${SLURM_CPUS_ON_NODE:-1}\"", shard.as_bytes()].concat())
    }
}

/// Slurm reads the whole of a log's path as a pattern, in which `%` can be escaped and a backslash cannot.
fn log_option(folder: &Path) -> Result<String> {
    let usable = folder.to_str().filter(|path| !path.contains('\\'));
    let unusable = || Error::unsupported("Slurm cannot write logs to this path").in_file(folder);
    let path = usable.ok_or_else(|| unusable().remedy("choose a folder with no backslash in its path, with `-o`"))?;
    Ok(format!("--output={}/%A_%a.log", path.replace('%', "%%")))
}

/// The most tasks that an array may have.
fn array_limit() -> usize {
    let shown = Command::new("scontrol").args(["show", "config"]).stdin(Stdio::null()).output();
    limit_in(&String::from_utf8_lossy(&shown.map(|shown| shown.stdout).unwrap_or_default()))
}

fn limit_in(configuration: &str) -> usize {
    let words = configuration.split([' ', '=', ',', '\n']).filter(|word| !word.is_empty());
    let limits = words.tuple_windows().filter(|(name, _)| ["MaxArraySize", "max_array_tasks"].contains(name));
    limits.filter_map(|(_, value)| value.parse().ok()).min().unwrap_or(DEFAULT_ARRAY_SIZE).max(1)
}

/// Rising numbers, as in `0-3,7`.
fn ranges(numbers: &[usize]) -> String {
    let range = |run: &[usize]| [run[0], run[run.len() - 1]].iter().dedup().join("-");
    numbers.chunk_by(|a, b| a + 1 == *b).map(range).join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arrays_are_written_as_ranges_within_the_lowest_limit() {
        assert_eq!(ranges(&[0, 1, 2, 3, 7, 9, 10]), "0-3,7,9-10");
        assert_eq!(limit_in("MaxArraySize    = 4001\nMaxJobCount = 10\n"), 4001);
        assert_eq!(limit_in("MaxArraySize = 4001\nSchedulerParameters = defer,max_array_tasks=50\n"), 50);
        assert_eq!(limit_in(""), DEFAULT_ARRAY_SIZE);
    }

    #[test]
    fn a_folder_is_no_pattern() {
        assert_eq!(log_option(Path::new("/a b/%j")).unwrap(), "--output=/a b/%%j/%A_%a.log");
        assert!(log_option(Path::new("/a\\b")).is_err());
    }
}
