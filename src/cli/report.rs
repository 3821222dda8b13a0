//! `opsmith report`: draws a report again from stored results.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use crate::error::Result;
use crate::explore::Exploration;
use crate::report::{self, Stored};

/// Draw the report of an exploration or a sweep again, from its stored results
#[derive(clap::Args)]
#[command(after_help = "Examples:
  opsmith report opsmith-sweep
  opsmith report opsmith-sweep/points/0f3a9c41d2b87e65a1c0.json -o best     # one point, with its machine.toml")]
pub struct Arguments {
    /// The folder of `explore` or `sweep`, or a result.json, a points.json or a stored point
    #[arg(value_name = "DIR")]
    results: PathBuf,
    /// Write the results and their report to this folder [default: only the report, beside the results]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

pub fn run(Arguments { results, output }: Arguments) -> Result<ExitCode> {
    let file = Stored::file(&results)?;
    let folder = output.as_deref().or(file.parent()).unwrap_or(Path::new(""));
    let mut page = folder.join(report::PAGE);
    match (Stored::read(&file)?, &output) {
        (Stored::Exploration(result), Some(_)) => {
            Exploration::check_folder(folder)?;
            result.write(folder)?;
            report::write_exploration(&result, &page)?;
        }
        (Stored::Exploration(result), None) => {
            page = if file.ends_with(Stored::RESULT) { page } else { file.with_extension("html") };
            report::write_exploration(&result, &page)?;
        }
        (Stored::Sweep(tables), _) => {
            output.iter().try_for_each(|folder| tables.write(folder))?;
            report::write_sweep(&tables, folder)?;
        }
    }
    super::print(format_args!("{}\n", page.display()))
}
