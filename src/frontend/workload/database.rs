//! Reads a `compile_commands.json`, as CMake, Meson and Bear write it.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Deserialize;

use super::flags::portable_flags;
use super::{Source, Workload, checked, folder_of, has_extension, name_of};
use crate::error::{Error, Result};
use crate::text;

#[derive(Deserialize)]
struct Compilation {
    #[serde(default)]
    directory: PathBuf,
    file: PathBuf,
    #[serde(default)]
    command: String,
    arguments: Option<Vec<String>>,
}

/// The C files of the database form one program. A file that it lists twice is compiled the first way.
pub fn read(path: &Path) -> Result<Workload> {
    let compilations: Vec<Compilation> = serde_json::from_str(&text::read(path)?).map_err(|cause| {
        let message = cause.to_string();
        Error::input(message.split(" at line ").next().unwrap_or_default()).in_file(path).at_line(cause.line())
    })?;
    let folder = folder_of(path);
    let source = |Compilation { directory, file, command, arguments }| {
        let unclosed = || Error::input(format!("the command for {} has an unclosed quote", Path::display(&file)));
        let arguments = arguments.or_else(|| shlex::split(&command)).ok_or_else(|| unclosed().in_file(path))?;
        checked(Source { path: file, directory: folder.join::<PathBuf>(directory), flags: portable_flags(&arguments) })
    };
    let in_c = compilations.into_iter().filter(|compilation| has_extension(&compilation.file, "c"));
    let sources: Vec<Source> = in_c.map(source).try_collect()?;
    if sources.is_empty() {
        return Err(Error::input("it lists no C file").in_file(path));
    }
    let sources = sources.into_iter().unique_by(|source| source.file().canonicalize().ok()).collect();
    Ok(Workload { name: name_of(folder), sources, folder: folder.to_owned(), ..Workload::default() })
}
