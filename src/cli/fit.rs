//! `opsmith fit`: the costs of another cell library.

use std::path::PathBuf;
use std::process::ExitCode;

use crate::cost::Flow;
use crate::error::{Error, Result};
use crate::{hardware, text};

/// Fit the cost model to a Liberty cell library, by synthesis with Yosys
#[derive(clap::Args)]
#[command(after_help = "Examples:
  opsmith fit cells.lib --gate-area 3.75 --driver inv_2 --load 5 -o costs.toml
  opsmith explore sha256 --costs costs.toml")]
pub struct Arguments {
    /// The cell library
    #[arg(value_name = "CELLS.lib")]
    liberty: PathBuf,
    /// The area of its smallest two-input NAND, in its own unit
    #[arg(long, value_name = "AREA", value_parser = positive)]
    gate_area: f64,
    /// The cell that drives each input
    #[arg(long, value_name = "CELL")]
    driver: String,
    /// The load on each output, in femtofarads
    #[arg(long, value_name = "FF", default_value = "20", value_parser = positive)]
    load: f64,
    /// How many random units to synthesise
    #[arg(long, value_name = "N", default_value_t = 320, value_parser = clap::value_parser!(u64).range(16..=100_000))]
    samples: u64,
    /// The costs file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number: &f64| number.is_normal() && *number > 0.0).ok_or("expected a number above 0")
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let Arguments { liberty, gate_area, driver, load, samples, output } = arguments;
    let liberty = std::path::absolute(&liberty).map_err(|cause| Error::io(&liberty, cause))?;
    let progress = super::progress::of_items(samples, "samples");
    let fit = hardware::fit(&Flow { liberty, gate_area, driver, load_ff: load }, samples, || progress.inc(1))?;
    drop(progress);
    text::write(&output, &fit.costs)?;
    let [area, delay] = [fit.area_error, fit.delay_error].map(|error| 100.0 * error);
    super::print(format!("median error on {samples} samples: {area:.1}% for area, {delay:.1}% for delay\n"))
}
