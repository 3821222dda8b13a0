//! `opsmith simulate`

use std::path::PathBuf;
use std::process::ExitCode;

use super::watch::Watch;
use crate::error::{ErrorKind, Result};
use crate::machine::Machine;
use crate::sim::{self, Setup, Streams};
use crate::text;

/// Run an ELF file cycle by cycle
#[derive(clap::Args)]
#[command(after_help = "Examples:
  opsmith simulate program.elf -m vliw4 --profile
  opsmith simulate program.elf --region decode --stats stats.json -- input.txt")]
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
