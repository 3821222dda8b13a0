//! `opsmith assemble`

use std::path::PathBuf;
use std::process::ExitCode;

use crate::error::Result;
use crate::machine::Machine;
use crate::{object, text};

/// Assemble and link a whole program
#[derive(clap::Args)]
pub struct Arguments {
    /// Assembly text, as `compile --emit asm` writes it
    source: PathBuf,
    /// A bundled machine or a machine file
    #[arg(short, long, default_value = Machine::DEFAULT)]
    machine: String,
    /// The ELF file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

pub fn run(Arguments { source, machine, output }: Arguments) -> Result<ExitCode> {
    let machine = Machine::load(&machine)?;
    let linked =
        object::assemble(&text::read(&source)?, &machine).and_then(|assembly| object::link(&assembly, &machine));
    text::write_executable(&output, linked.map_err(|error| error.in_file(&source))?.elf)?;
    Ok(ExitCode::SUCCESS)
}
