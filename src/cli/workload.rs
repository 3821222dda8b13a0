//! The arguments that name workloads, and cc's flags among them.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::error::{Error, Result};
use crate::frontend::{self, Workload};

#[derive(clap::Args)]
pub struct WorkloadArguments {
    /// A bundled name, a folder, a workload.toml, a compile_commands.json, or C and .ll files, which form one program
    #[arg(required = true, value_name = "WORKLOAD")]
    workloads: Vec<PathBuf>,
    /// A flag for the C compiler. These need no --cc: -I DIR, -DNAME=VALUE, -U NAME, -include FILE, -std=, -w, -W..., -f...
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true)]
    cc: Vec<String>,
    /// Optimise all of a program's files together
    #[arg(long)]
    whole_program: bool,
    /// Count only the time from each call of this function until it returns
    #[arg(long, value_name = "FUNCTION")]
    region: Option<String>,
    /// The folder that the program may read and write files in [default: the workload's]
    #[arg(long, value_name = "DIR")]
    folder: Option<PathBuf>,
}

impl WorkloadArguments {
    pub fn all(&self) -> Result<Vec<Workload>> {
        let mut workloads = Workload::resolve_all(&self.workloads, &self.cc)?;
        for workload in &mut workloads {
            self.region.iter().for_each(|function| workload.measure_only(function));
            self.folder.iter().for_each(|folder| workload.folder.clone_from(folder));
        }
        Ok(workloads)
    }

    /// More workloads, to which the same flags apply.
    pub fn others(&self, names: &[PathBuf]) -> Result<Vec<Workload>> {
        if names.is_empty() { Ok(Vec::new()) } else { Workload::resolve_all(names, &self.cc) }
    }

    /// The workload of a command that takes just one.
    pub fn one(&self) -> Result<Workload> {
        <[Workload; 1]>::try_from(self.all()?).map(|[only]| only).map_err(|several| {
            Error::input(format!("this command takes one workload, and was given {}", several.len()))
                .remedy("put the program's own arguments after `--`")
        })
    }

    pub fn options(&self) -> frontend::Options {
        frontend::Options { whole_program: self.whole_program, ..Default::default() }
    }
}

/// What a program is given when it runs.
#[derive(clap::Args)]
pub struct Input {
    /// A file for the program's standard input, in place of the workload's
    #[arg(long, value_name = "FILE")]
    stdin: Option<PathBuf>,
    /// The program's arguments, in place of the workload's
    #[arg(last = true, value_name = "ARGS")]
    arguments: Option<Vec<String>>,
}

impl Input {
    /// The output that a workload expects is that for its own input, so other input drops it.
    pub fn give_to(&self, workloads: &mut [Workload]) -> Result<()> {
        if self.stdin.is_none() && self.arguments.is_none() {
            return Ok(());
        }
        let [workload] = workloads else {
            return Err(Error::input(format!(
                "`--stdin` and `--` are for one workload, and there are {}",
                workloads.len()
            ))
            .remedy("state each one's `stdin` and `arguments` in a workload.toml"));
        };
        if let Some(file) = &self.stdin {
            workload.stdin = Some(crate::text::read_bytes(file)?);
        }
        self.arguments.iter().for_each(|arguments| workload.arguments.clone_from(arguments));
        workload.expected_output = None;
        Ok(())
    }
}

/// Spells each of cc's flags as `--cc=FLAG`, since clap can neither read them nor keep their order.
pub fn with_cc_flags(program: &clap::Command, arguments: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let (mut rest, mut spelled, mut command) = (arguments.into_iter(), Vec::new(), None);
    let as_cc = |flag: OsString| OsString::from_iter(["--cc=".as_ref(), flag.as_os_str()]);
    while let Some(argument) = rest.next() {
        command = command.or_else(|| program.find_subcommand(&argument));
        let text = argument.to_string_lossy();
        let takes_flags = command.is_some_and(|it| it.get_arguments().any(|option| option.get_id() == "cc"));
        if text == "--" || text == "--cc" {
            let count = if text == "--" { usize::MAX } else { 1 };
            spelled.extend([argument].into_iter().chain(rest.by_ref().take(count)));
        } else if takes_flags && frontend::takes_separate_value(&text) {
            spelled.extend([argument].into_iter().chain(rest.next()).map(as_cc));
        } else if takes_flags && frontend::normalised_flags(&[text.into_owned()], None).is_ok() {
            spelled.push(as_cc(argument));
        } else {
            spelled.push(argument);
        }
    }
    spelled
}
