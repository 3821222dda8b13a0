//! Runs a command a few times, and keeps its best time and its peak memory.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// A quick command is repeated until this much time has gone by, and at most so often.
const ENOUGH: Duration = Duration::from_millis(600);
const MAX_RUNS: usize = 7;

#[derive(Clone, Copy)]
pub struct Timing {
    pub seconds: f64,
    /// Of the largest process, or 0 if it is not known.
    pub megabytes: f64,
}

/// The fastest of several calls of `run`, which gives the peak memory in kilobytes.
pub fn best(mut run: impl FnMut() -> i64) -> Timing {
    let (started, mut best) = (Instant::now(), Timing { seconds: f64::MAX, megabytes: 0.0 });
    for _ in (0..MAX_RUNS).take_while(|&runs| runs == 0 || started.elapsed() < ENOUGH) {
        let start = Instant::now();
        let megabytes = best.megabytes.max(run() as f64 / 1024.0);
        best = Timing { seconds: best.seconds.min(start.elapsed().as_secs_f64()), megabytes };
    }
    best
}

/// Runs `program` with a line of arguments, split as a shell would, and gives its peak memory in kilobytes.
pub fn run(program: impl AsRef<OsStr>, arguments: &str, folder: &Path, cache: &str) -> i64 {
    let mut command = Command::new(program);
    command.args(shlex::split(arguments).expect("balanced quotes")).current_dir(folder);
    command.env("OPSMITH_CACHE", folder.join(cache)).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    #[expect(clippy::zombie_processes, reason = "wait4 reaps it")]
    let child = command.spawn().unwrap_or_else(|cause| panic!("{command:?}: {cause}"));
    // SAFETY: `rusage` is plain numbers, and both pointers are to locals.
    let (status, usage) = unsafe {
        let (mut status, mut usage) = (0, std::mem::zeroed::<libc::rusage>());
        libc::wait4(child.id() as i32, &mut status, 0, &mut usage);
        (status, usage)
    };
    assert_eq!(status, 0, "{command:?} failed");
    usage.ru_maxrss
}
