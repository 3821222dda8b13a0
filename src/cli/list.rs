//! `opsmith list`: the bundled machines and workloads.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use itertools::Itertools;

use crate::error::{Error, Result};
use crate::frontend::Workload;
use crate::machine::Machine;

/// Show the bundled machines and workloads, or copy one out to edit
#[derive(clap::Args)]
#[command(after_help = "Examples:
  opsmith list
  opsmith list --copy vliw4                # writes vliw4.toml
  opsmith list --copy sha256 -o my-sha     # writes the folder my-sha")]
pub struct Arguments {
    /// Show only these
    #[arg(value_enum, ignore_case = true, conflicts_with = "copy")]
    kind: Option<Kind>,
    /// Copy a machine's file or a workload's folder
    #[arg(long, value_name = "NAME")]
    copy: Option<String>,
    /// Where the copy goes. No file is replaced [default: NAME.toml or NAME]
    #[arg(short, long, value_name = "PATH", requires = "copy")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Kind {
    Machines,
    Workloads,
}

pub fn run(Arguments { kind, copy: name, output }: Arguments) -> Result<ExitCode> {
    if let Some(name) = name {
        return super::print(format_args!("{}\n", copy(&name.to_lowercase(), output)?.display()));
    }
    let width = names().map(str::len).max().unwrap_or(0);
    let machines = Machine::bundled().map(|name| {
        let summary = Machine::bundled_text(name).and_then(|text| text.lines().next()?.strip_prefix("# "));
        Ok(format!("  {name:width$}  {}\n", summary.unwrap_or_default().trim_end_matches('.')))
    });
    let workloads = Workload::bundled().into_iter();
    let workloads = workloads.map(|name| Ok(format!("  {name:width$}  {}\n", Workload::unpacked(name)?.description)));
    let mut sections = Vec::new();
    if kind != Some(Kind::Workloads) {
        sections.push(format!("machines\n{}", machines.collect::<Result<String>>()?));
    }
    if kind != Some(Kind::Machines) {
        sections.push(format!("workloads\n{}", workloads.collect::<Result<String>>()?));
    }
    super::print(sections.join("\n"))
}

fn names() -> impl Iterator<Item = &'static str> {
    Machine::bundled().chain(Workload::bundled())
}

fn copy(name: &str, output: Option<PathBuf>) -> Result<PathBuf> {
    if !names().any(|known| known == name) {
        return Err(Error::input(format!("no bundled machine or workload is called `{name}`")).suggest(name, names()));
    }
    let Some(text) = Machine::bundled_text(name) else {
        let folder = output.unwrap_or_else(|| name.into());
        let files = Workload::bundled_files(name).into_iter().map(|(path, contents)| (folder.join(path), contents));
        return write_new(&files.collect_vec()).map(|()| folder);
    };
    let own_name = PathBuf::from(format!("{name}.toml"));
    let path = match output {
        Some(folder) if folder.is_dir() || folder.as_os_str().as_encoded_bytes().ends_with(b"/") => {
            folder.join(own_name)
        }
        other => other.unwrap_or(own_name),
    };
    write_new(&[(path.clone(), text.as_bytes())]).map(|()| path)
}

/// Writes all of `files`, or none if one exists.
fn write_new(files: &[(PathBuf, &[u8])]) -> Result<()> {
    if let Some((path, _)) = files.iter().find(|(path, _)| Path::symlink_metadata(path).is_ok()) {
        return Err(Error::input("it exists already").in_file(path).remedy("choose another place with `-o`"));
    }
    files.iter().try_for_each(|(path, contents)| crate::text::write(path, contents))
}
