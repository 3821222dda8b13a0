//! `opsmith assemble`

use std::path::PathBuf;
use std::process::ExitCode;

use super::output::Output;
use crate::error::Result;
use crate::machine::Machine;
use crate::{object, text};

/// Assemble and link a whole program
#[derive(clap::Args)]
#[command(after_help = "Examples:
  opsmith compile crc32 -m vliw4 --emit asm -o crc32.s
  opsmith assemble crc32.s -m vliw4 -o crc32.elf")]
pub struct Arguments {
    /// Assembly text, as `compile --emit asm` writes it
    source: PathBuf,
    /// A bundled machine or a machine file
    #[arg(short, long, default_value = Machine::DEFAULT)]
    machine: String,
    #[command(flatten)]
    output: Output,
}

pub fn run(Arguments { source, machine, output }: Arguments) -> Result<ExitCode> {
    let machine = Machine::load(&machine)?;
    let linked =
        object::assemble(&text::read(&source)?, &machine).and_then(|assembly| object::link(&assembly, &machine));
    output.executable(&linked.map_err(|error| error.in_file(&source))?.elf)
}
