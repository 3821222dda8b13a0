//! `opsmith compile`

use std::process::ExitCode;

use super::build::{BuildArguments, prepare};
use super::output::Output;
use crate::error::Result;
use crate::machine::Machine;
use crate::{ise, object};

/// Compile a program for a machine
#[derive(clap::Args)]
#[command(after_help = "Examples:
  opsmith compile main.c lib.c -I include -m vliw4 -o program.elf
  opsmith compile sha256 -m out/machine.toml --emit asm --remarks -o sha256.s")]
pub struct Arguments {
    #[command(flatten)]
    build: BuildArguments,
    /// What to write
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    emit: Form,
    /// With --emit asm on RISC-V: write the whole program with its C runtime, for `opsmith assemble`
    #[arg(long)]
    with_runtime: bool,
    /// Say what each pass did and missed, by source line, on standard error
    #[arg(long)]
    remarks: bool,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Form {
    /// A static executable
    #[default]
    Elf,
    /// Assembly text. For a RISC-V machine, one translation unit that clang and GCC can assemble and link
    Asm,
    /// The optimised program
    Ir,
    /// The data-flow graphs of its blocks
    Dot,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let Arguments { build, emit, with_runtime, remarks, output } = arguments;
    let (workload, machine, mut options) = (build.workloads.one()?, Machine::load(&build.machine)?, build.options());
    options.frontend.without_runtime = emit == Form::Asm && machine.is_risc_v() && !with_runtime;
    let (program, backend) = prepare(&workload, &machine, &options)?;
    let assembly = program.assemble(&backend)?;
    if remarks {
        program.remarks(&assembly).iter().for_each(|remark| note!("{}", remark.describe(&program.module)));
    }
    match emit {
        Form::Elf => output.executable(&object::link(&assembly, &machine)?.elf),
        Form::Asm => output.text(&object::assembly_text(&assembly, &machine)?),
        Form::Ir => output.text(&program.module.to_string()),
        Form::Dot => output.text(&ise::write_dot(&program.module, &program.analysis)),
    }
}
