//! `opsmith compare`: two results or two machines, side by side.

use std::path::PathBuf;
use std::process::ExitCode;

use crate::error::Result;
use crate::frontend::Workload;
use crate::report::Comparison;

/// Show two explorations, sweeps, runs or machines side by side
#[derive(clap::Args)]
#[command(after_help = "Examples:
  opsmith compare narrow-out wide-out
  opsmith compare vliw4 out/machine.toml --on sha256 aes -o comparison.html
  opsmith compare before.json after.json     # from `run --stats`")]
pub struct Arguments {
    /// A folder of `explore` or `sweep`, a JSON file of those or of `--stats`, or a machine
    a: PathBuf,
    /// Another of the same kind
    b: PathBuf,
    /// Run these workloads on both machines. An exploration stands for its extended machine
    #[arg(long, value_name = "WORKLOAD", num_args = 1..)]
    on: Vec<PathBuf>,
    /// Also write the comparison as a page
    #[arg(short, long, value_name = "FILE.html")]
    output: Option<PathBuf>,
}

pub fn run(Arguments { a, b, on, output }: Arguments) -> Result<ExitCode> {
    let comparison = Comparison::of([&a, &b], &Workload::resolve_all(&on, &[])?)?;
    output.iter().try_for_each(|path| comparison.write(path))?;
    super::print(comparison)
}
