//! The command line. Each command has a file, which holds its arguments and its printing only.

/// Writes a line to standard error. Unlike `eprintln!`, it does not panic when the reader has gone away.
macro_rules! note {
    ($($format:tt)*) => {
        _ = std::io::Write::write_all(&mut std::io::stderr(), (format!($($format)*) + "\n").as_bytes())
    };
}

mod alias;
mod assemble;
mod build;
mod check;
mod compare;
mod compile;
mod completions;
mod disassemble;
mod enumerate;
mod explore;
mod export;
mod fit;
mod list;
mod output;
mod progress;
mod report;
mod run;
mod simulate;
mod sweep;
mod watch;
mod workload;

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::cost::Library;
use crate::error::{Error, ErrorKind, Result};

#[derive(Parser)]
#[command(name = "opsmith", version, about)]
#[command(after_help = "Examples:
  opsmith list
  opsmith explore sha256 --ports 2,1
  opsmith explore main.c lib.c -I include -o out -- input.txt
  opsmith export out/machine.toml --to verilog -o rtl

Exit codes: 0 success, 1 a sweep's point failed, 2 wrong input, 3 unsupported or past a limit, 4 the program failed, \
70 a bug in opsmith. `run` and `simulate` pass on the program's own code.")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// How many threads to use [default: one a core]
    #[arg(short, long, global = true, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Area and delay figures from `opsmith fit` [default: the OSU 180 nm cells]
    #[arg(long, global = true, value_name = "FILE", env = "OPSMITH_COSTS")]
    costs: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Arguments),
    Compile(compile::Arguments),
    Simulate(simulate::Arguments),
    Assemble(assemble::Arguments),
    Disassemble(disassemble::Arguments),
    Check(check::Arguments),
    Enumerate(enumerate::Arguments),
    Alias(alias::Arguments),
    Explore(explore::Arguments),
    Sweep(sweep::Arguments),
    Report(report::Arguments),
    Compare(compare::Arguments),
    Export(export::Arguments),
    Fit(fit::Arguments),
    List(list::Arguments),
    Completions(completions::Arguments),
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let arguments = workload::with_cc_flags(&Arguments::command(), std::env::args_os());
    let Arguments { command, jobs, costs } = Arguments::parse_from(arguments);
    let pool = crate::toolchain::thread_pool(jobs.map_or(0, usize::from));
    let run = || costs.as_deref().map_or(Ok(()), Library::install).and_then(|()| dispatch(command));
    pool.and_then(|pool| pool.install(run)).unwrap_or_else(|error| {
        note!("error: {error}");
        ExitCode::from(match error.kind() {
            ErrorKind::Input => 2,
            ErrorKind::Unsupported => 3,
            ErrorKind::Program => 4,
            ErrorKind::Internal => 70,
        })
    })
}

fn dispatch(command: Command) -> Result<ExitCode> {
    match command {
        Command::Run(arguments) => run::run(arguments),
        Command::Compile(arguments) => compile::run(arguments),
        Command::Assemble(arguments) => assemble::run(arguments),
        Command::Check(arguments) => check::run(arguments),
        Command::Disassemble(arguments) => disassemble::run(arguments),
        Command::Simulate(arguments) => simulate::run(arguments),
        Command::Alias(arguments) => alias::run(arguments),
        Command::Enumerate(arguments) => enumerate::run(arguments),
        Command::Explore(arguments) => explore::run(arguments),
        Command::Export(arguments) => export::run(arguments),
        Command::Fit(arguments) => fit::run(arguments),
        Command::Sweep(arguments) => sweep::run(arguments),
        Command::Report(arguments) => report::run(arguments),
        Command::Compare(arguments) => compare::run(arguments),
        Command::List(arguments) => list::run(arguments),
        Command::Completions(arguments) => completions::run(arguments),
    }
}

/// Writes a command's result to standard output. A reader that has gone away is no error.
fn print(text: impl std::fmt::Display) -> Result<ExitCode> {
    print_bytes(text.to_string().as_bytes())
}

fn print_bytes(bytes: &[u8]) -> Result<ExitCode> {
    let mut output = std::io::stdout().lock();
    match output.write_all(bytes).and_then(|()| output.flush()) {
        Err(cause) if cause.kind() != std::io::ErrorKind::BrokenPipe => Err(Error::io("standard output", cause)),
        _ => Ok(ExitCode::SUCCESS),
    }
}
