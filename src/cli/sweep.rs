//! `opsmith sweep`: explores every combination of a plan's values.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Once;

use itertools::Itertools;

use crate::error::{Error, Result};
use crate::explore::sweep::{Cluster, Plan, Point, Shard, Sweep, Tables, cell_text};
use crate::report;

/// The most distinct errors that are printed. The tables have them all.
const MAX_ERRORS: usize = 5;

/// Explore every combination of a plan's workloads, machines and limits
#[derive(clap::Args)]
#[command(after_help = r#"A plan lists the values of each axis:
  workloads = ["crc32", "sha256", "my/program"]
  machines = ["rv32im", "vliw4"]
  ports = [[2, 1], [4, 2]]
  max_instructions = [2, 8]
  parameters.units.multiplier.latency = [2, 4]

Examples:
  opsmith sweep plan.toml -o out
  opsmith sweep plan.toml -o /shared/out --slurm -- --partition=short --cpus-per-task=4
  opsmith sweep plan.toml -o /shared/out --shard 3/8

The exit code is 1 if a point failed or is missing. Run the same command again to fill those in."#)]
pub struct Arguments {
    /// The plan. The paths in it start from its own folder
    #[arg(value_name = "PLAN.toml")]
    plan: PathBuf,
    /// The folder for points.csv, report.html and the stored points
    #[arg(short, long, value_name = "DIR", default_value = "opsmith-sweep")]
    output: PathBuf,
    /// List the points, each as its `explore` command, and run nothing
    #[arg(long)]
    dry_run: bool,
    /// Run only part I of N. The last part to finish writes the tables and the report
    #[arg(long, value_name = "I/N", conflicts_with = "slurm")]
    shard: Option<Shard>,
    /// Run as a Slurm job array, and wait for it. All nodes must see the plan, the programs and DIR
    #[arg(long)]
    slurm: bool,
    /// The most tasks in the array [default: the cluster's limit]
    #[arg(long, value_name = "N", requires = "slurm")]
    max_tasks: Option<NonZeroUsize>,
    /// Options for sbatch
    #[arg(last = true, value_name = "SBATCH_OPTIONS", requires = "slurm")]
    sbatch: Vec<OsString>,
    #[arg(from_global)]
    costs: Option<PathBuf>,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let text = crate::text::read(&arguments.plan)?;
    let (plan_file, folder) = (absolute(&arguments.plan)?, absolute(&arguments.output)?);
    let cluster = arguments.slurm.then(|| cluster(&arguments, &plan_file, &folder)).transpose()?;
    // From there the plan's files have the same names, and so its points the same keys, wherever it was started.
    let home = plan_file.parent().unwrap_or(&plan_file);
    std::env::set_current_dir(home).map_err(|cause| Error::io(home, cause))?;
    let plan = Plan::from_text(&text, &arguments.plan)?;
    let points = arguments.shard.map_or_else(|| plan.points(), |shard| shard.points(&plan));
    if arguments.dry_run {
        note!("points: {}", points.len());
        return super::print(points.iter().map(|point| plan.command(point) + "\n").join(""));
    }
    let sweep = Sweep::open(plan, &folder)?;
    let missing = sweep.missing(&points);
    fill(&sweep, &missing, cluster.as_ref())?;
    let (all, stored) = (points.len(), points.len() - missing.len());
    super::print(format_args!("{all} points: {} to run, {stored} stored already\n", missing.len()))?;

    if arguments.shard.is_some() && !sweep.plan.points().iter().all(|point| sweep.was_tried(point)) {
        let failed = sweep.missing(&missing).len();
        super::print(format_args!("{failed} failed; other shards have yet to finish\n"))?;
        return Ok(ExitCode::from(u8::from(failed > 0)));
    }
    let tables = sweep.tables()?;
    tables.write(&folder)?;
    report::write_sweep(&tables, &folder)?;
    super::print(format_args!("{}results are in {}\n", report::sweep_summary(&tables), arguments.output.display()))?;
    explain_gaps(&tables, &arguments);
    Ok(ExitCode::from(u8::from(!sweep.missing(&missing).is_empty())))
}

fn absolute(path: &Path) -> Result<PathBuf> {
    std::path::absolute(path).map_err(|cause| Error::io(path, cause))
}

fn cluster(arguments: &Arguments, plan: &Path, folder: &Path) -> Result<Cluster> {
    let program = std::env::current_exe().map_err(|cause| Error::input(cause).context("cannot find opsmith itself"))?;
    let mut command: Vec<OsString> = vec![program.into(), "sweep".into(), plan.into(), "-o".into(), folder.into()];
    if let Some(costs) = &arguments.costs {
        command.extend(["--costs".into(), absolute(costs)?.into()]);
    }
    Ok(Cluster { command, options: arguments.sbatch.clone(), max_tasks: arguments.max_tasks })
}

fn fill(sweep: &Sweep, points: &[Point], cluster: Option<&Cluster>) -> Result<()> {
    let bar = super::progress::of_items(points.len() as u64, "points");
    let announced = Once::new();
    let waiting = |job: &str, tried: usize| {
        announced.call_once(|| bar.suspend(|| note!("waiting for Slurm job {job}; only `scancel {job}` stops it")));
        bar.set_position(tried as u64);
    };
    match cluster {
        _ if points.is_empty() => Ok(()),
        Some(cluster) => cluster.run(sweep, points, &waiting),
        None => sweep.run(points, &|| bar.inc(1)),
    }
}

fn explain_gaps(tables: &Tables, arguments: &Arguments) {
    let failed = tables.points.iter().filter(|row| !row["error"].is_null()).collect_vec();
    for row in failed.iter().unique_by(|row| cell_text(&row["error"])).take(MAX_ERRORS) {
        note!("error: {}\n  in: {}", cell_text(&row["error"]), cell_text(&row["command"]));
    }
    if !failed.is_empty() {
        note!("{} of {} points failed; points.csv has each one's error", failed.len(), tables.points.len());
    }
    let missing = tables.with_status("missing").count();
    if missing > 0 {
        note!("{missing} of {} points are missing; run the sweep again to fill them in", tables.points.len());
    }
    if missing > 0 && arguments.slurm {
        let logs = arguments.output.join(Cluster::FOLDER);
        note!("  help: the tasks' logs are in {}; the nodes need the same version of clang", logs.display());
    }
}
