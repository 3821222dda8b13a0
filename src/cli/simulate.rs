//! `opsmith simulate`, and the options and the printing that it shares with `run`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use crate::error::{ErrorKind, Result};
use crate::machine::Machine;
use crate::sim::{self, Engine, Outcome, Setup, Streams};
use crate::text;
use crate::toolchain::LoopRun;

/// Run an ELF file cycle by cycle
#[derive(clap::Args)]
pub struct Arguments {
    /// A static executable, from `opsmith compile`, clang or GCC
    elf: PathBuf,
    /// A bundled machine or a machine file
    #[arg(short, long, default_value = Machine::DEFAULT)]
    machine: String,
    /// Count only the time from each call of this function until it returns
    #[arg(long, value_name = "FUNCTION")]
    region: Option<String>,
    /// The folder that the program may read and write files in [default: that of the ELF file]
    #[arg(long, value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Stop a program that is still running after so many cycles
    #[arg(long, value_name = "N", default_value_t = Setup::DEFAULT_MAX_CYCLES)]
    max_cycles: u64,
    #[command(flatten)]
    watch: Watch,
    /// The program's arguments
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<String>,
}

/// What is shown of a run.
#[derive(clap::Args)]
pub struct Watch {
    /// Write the cycles, the instruction count and the exit code as JSON
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
    /// Print where the cycles went, on standard error
    #[arg(long)]
    profile: bool,
    /// Print each bundle with its cycle and its writes, on standard error
    #[arg(long)]
    pub trace: bool,
    /// What runs the code; all give the same results
    #[arg(long, value_enum, default_value_t)]
    pub engine: Engine,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let Arguments { elf, machine, region, folder, max_cycles, watch, arguments } = arguments;
    let machine = Machine::load(&machine)?;
    let (trace, engine) = (watch.trace, watch.engine);
    let folder = folder.or_else(|| elf.parent().map(PathBuf::from));
    let setup = Setup { arguments, streams: Streams::Inherited, folder, max_cycles, region, trace, engine };
    let outcome = sim::simulate(&text::read_bytes(&elf)?, &machine, &setup);
    watch.report(
        &outcome.map_err(|error| if error.kind() == ErrorKind::Program { error } else { error.in_file(&elf) })?,
        &[],
    )
}

impl Watch {
    /// Shows what was asked for, and gives the program's exit code.
    pub fn report(&self, outcome: &Outcome, loops: &[LoopRun]) -> Result<ExitCode> {
        for path in &outcome.refused_paths {
            eprintln!(
                "warning: the program may not touch {path:?}, which is outside its folder; name one with --folder"
            );
        }
        if self.profile {
            // A reader that has gone away is no error.
            let _ = std::io::stderr().write_all(profile_text(outcome, loops).as_bytes());
        }
        if let Some(path) = &self.stats {
            let mut stats = outcome.stats();
            stats["loops"] = serde_json::json!(loops);
            text::write(path, format!("{stats:#}\n"))?;
        }
        Ok(ExitCode::from(outcome.exit_code))
    }
}

fn profile_text(outcome: &Outcome, loops: &[LoopRun]) -> String {
    const ROWS: usize = 20;
    let Outcome { cycles, instructions, breakdown, profile, .. } = outcome;
    let row = |(part, what): (u64, &str)| {
        format!("{part:>14} {:>6.1}%  {what}\n", 100.0 * part as f64 / cycles.0.max(1) as f64)
    };
    let causes = [
        (breakdown.issue, "issue"),
        (breakdown.data_hazard, "data hazard"),
        (breakdown.busy_unit, "busy unit"),
        (breakdown.branch, "branch"),
        (breakdown.cache_miss, "cache miss"),
    ];
    let functions: String =
        profile.functions.iter().take(ROWS).map(|function| row((function.cycles.0, &function.name))).collect();
    let loop_row = |LoopRun { place, cycles, iterations, interval, lower_bound, .. }: &LoopRun| {
        let each = cycles.0 as f64 / *iterations as f64;
        row((cycles.0, &format!("{place}: {each:.1} an iteration; interval {interval}, at least {lower_bound}")))
    };
    let heading = loops.first().map(|_| "\nby innermost loop\n".to_owned());
    let loops: String = heading.into_iter().chain(loops.iter().take(ROWS).map(loop_row)).collect();
    format!(
        "{cycles} cycles, {instructions} instructions\n\nby cause\n{}\nby function\n{functions}{loops}",
        causes.map(row).concat()
    )
}
