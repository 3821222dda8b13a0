//! `opsmith disassemble`

use std::path::PathBuf;
use std::process::ExitCode;

use crate::error::Result;
use crate::machine::Machine;
use crate::{object, text};

/// List the code of an ELF file
#[derive(clap::Args)]
#[command(after_help = "Examples:
  opsmith disassemble program.elf
  opsmith disassemble program.elf -m out/machine.toml")]
pub struct Arguments {
    /// A static executable
    elf: PathBuf,
    /// A bundled machine or a machine file
    #[arg(short, long, default_value = Machine::DEFAULT)]
    machine: String,
}

pub fn run(Arguments { elf, machine }: Arguments) -> Result<ExitCode> {
    let machine = Machine::load(&machine)?;
    super::print(object::disassemble(&text::read_bytes(&elf)?, &machine).map_err(|error| error.in_file(&elf))?)
}
