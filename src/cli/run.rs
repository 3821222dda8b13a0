//! `opsmith run`

use std::process::ExitCode;

use super::build::{BuildArguments, prepare};
use super::watch::Watch;
use super::workload::Input;
use crate::error::Result;
use crate::machine::Machine;
use crate::sim::{self, Setup, Streams};
use crate::toolchain;

/// Compile a program and run it cycle by cycle
#[derive(clap::Args)]
#[command(after_help = "Examples:
  opsmith run crc32 -m vliw4 --profile
  opsmith run main.c lib.c -DN=64 -m out/machine.toml --stats stats.json -- input.txt")]
pub struct Arguments {
    #[command(flatten)]
    build: BuildArguments,
    /// Stop a program that is still running after so many cycles
    #[arg(long, value_name = "N", default_value_t = Setup::DEFAULT_MAX_CYCLES)]
    max_cycles: u64,
    #[command(flatten)]
    watch: Watch,
    #[command(flatten)]
    input: Input,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let Arguments { build, max_cycles, watch, input } = arguments;
    let (mut workload, machine) = (build.workloads.one()?, Machine::load(&build.machine)?);
    let (program, backend) = prepare(&workload, &machine, &build.options())?;
    input.give_to(std::slice::from_mut(&mut workload))?;
    let streams = workload.stdin.take().map_or(Streams::Inherited, |input| Streams::Fed { input });
    let setup = Setup { streams, max_cycles, trace: watch.trace, engine: watch.engine, ..toolchain::setup(&workload) };
    let built = program.build(&backend)?;
    let outcome = sim::simulate(&built.executable.elf, &machine, &setup)?;
    watch.report(&outcome, &program.loop_runs(&built, &outcome.profile))
}
