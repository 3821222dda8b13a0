//! The `-o` of a command that writes one file.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use crate::error::{Error, Result};
use crate::text;

#[derive(clap::Args)]
pub struct Output {
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

impl Output {
    pub fn text(&self, contents: &str) -> Result<ExitCode> {
        match self.file() {
            Some(file) => text::write(file, contents).map(|()| ExitCode::SUCCESS),
            None => super::print(contents),
        }
    }

    pub fn executable(&self, elf: &[u8]) -> Result<ExitCode> {
        match self.file() {
            Some(file) => text::write_executable(file, elf).map(|()| ExitCode::SUCCESS),
            None if std::io::stdout().is_terminal() => {
                Err(Error::input("an executable is not written to a terminal").remedy("name a file with `-o`"))
            }
            None => super::print_bytes(elf),
        }
    }

    fn file(&self) -> Option<&Path> {
        (self.output.as_os_str() != "-").then_some(&self.output)
    }
}
