//! `opsmith export`: an extension as hardware, or for other tools.

use std::path::PathBuf;
use std::process::ExitCode;

use crate::error::Result;
use crate::hardware::{self, Export, Fabric, Target};
use crate::machine::Machine;
use crate::text;

/// Write a machine's custom instructions as Verilog, a core adapter, CoreDSL or a C header
#[derive(clap::Args)]
#[command(after_help = "Examples:
  opsmith export out/machine.toml --to verilog -o rtl
  opsmith export out/machine.toml --to cfu -o my_project")]
pub struct Arguments {
    /// A machine file with custom instructions
    machine: String,
    /// What to write
    #[arg(long, value_name = "TARGET", ignore_case = true)]
    to: Target,
    /// The folder to write to
    #[arg(short, long, value_name = "DIR", default_value = ".")]
    output: PathBuf,
    /// Export only these instructions
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    only: Vec<String>,
    /// What the Verilog will be built from [default: fpga for cfu, else cells]
    #[arg(long, ignore_case = true)]
    fabric: Option<Fabric>,
    /// How many vectors the testbench has
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    vectors: u32,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let Arguments { machine, to, output, only, fabric, vectors } = arguments;
    let options = Export { target: to, fabric, only, vectors: vectors as usize };
    let mut written = String::new();
    for (name, contents) in hardware::export(&Machine::load(&machine)?, &options)? {
        let path = output.join(name);
        text::write(&path, contents)?;
        written += &format!("{}\n", path.display());
    }
    super::print(written)
}
