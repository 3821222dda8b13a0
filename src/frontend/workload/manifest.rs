//! Reads a `workload.toml`.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Deserialize;
use toml::Spanned;

use super::{Source, Workload, c_files, checked, file_names, folder_of, name_of, normalised_flags};
use crate::error::{Error, Result};
use crate::text;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Manifest {
    description: String,
    sources: Option<Vec<Spanned<String>>>,
    includes: Vec<String>,
    defines: Defines,
    flags: Option<Spanned<Vec<String>>>,
    arguments: Vec<String>,
    region: Option<String>,
    stdin: Option<Spanned<Contents>>,
    expected_output: Option<Spanned<Contents>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a list such as [\"N=64\"], or a table such as { N = 64 }")]
enum Defines {
    List(Vec<String>),
    Table(toml::Table),
}

impl Default for Defines {
    fn default() -> Self {
        Self::List(Vec::new())
    }
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "expected text, or a table such as { file = \"input.txt\" }")]
enum Contents {
    Text(String),
    File { file: PathBuf },
}

pub fn read(path: &Path) -> Result<Workload> {
    let text = text::read(path)?;
    let place = |error: Error, offset: usize| error.in_file(path).at_line(text::line_at(&text, offset));
    let manifest: Manifest = toml::from_str(&text).map_err(|cause| text::toml_error(&text, &cause).in_file(path))?;
    // A file that the manifest names is part of the cause; the place to mend is the manifest's line.
    let mut workload = manifest.workload(folder_of(path), |error, offset| place(Error::input(error), offset))?;
    if let Some(stem) = path.file_stem().filter(|stem| !stem.eq_ignore_ascii_case("workload")) {
        workload.name = stem.to_string_lossy().into_owned();
    }
    Ok(workload)
}

/// A folder without a manifest is as one with an empty manifest.
pub fn of_bare_folder(folder: &Path) -> Result<Workload> {
    Manifest::default().workload(folder, |error, _| error)
}

impl Manifest {
    fn workload(self, folder: &Path, place: impl Fn(Error, usize) -> Error) -> Result<Workload> {
        let flags = self.flags().map_err(|error| place(error, self.flags.as_ref().map_or(0, |it| it.span().start)))?;
        let source = |path: PathBuf| checked(Source { path, directory: folder.to_owned(), flags: flags.clone() });
        let mut sources = Vec::new();
        for pattern in self.sources.iter().flatten() {
            let listed = matching(folder, pattern.get_ref()).and_then(|paths| paths.into_iter().map(source).collect());
            sources.extend::<Vec<Source>>(listed.map_err(|error| place(error, pattern.span().start))?);
        }
        if self.sources.is_none() {
            sources = c_files(folder).into_iter().map(source).try_collect()?;
        }
        if sources.is_empty() {
            let remedy = "put C files there, or list them as `sources` in its workload.toml";
            return Err(Error::input("the workload has no sources").in_file(folder).remedy(remedy));
        }
        let contents = |given: Option<Spanned<Contents>>| {
            given
                .map(|given| given.get_ref().bytes(folder).map_err(|error| place(error, given.span().start)))
                .transpose()
        };
        let mut workload = Workload {
            region: None,
            name: name_of(folder),
            description: self.description,
            sources: sources.into_iter().unique().collect(),
            arguments: self.arguments,
            stdin: contents(self.stdin)?,
            expected_output: contents(self.expected_output)?,
            folder: folder.to_owned(),
        };
        self.region.iter().for_each(|function| workload.measure_only(function));
        Ok(workload)
    }

    fn flags(&self) -> Result<Vec<String>> {
        let define = |(name, value): (&String, &toml::Value)| match value {
            toml::Value::String(text) => format!("{name}={text}"),
            toml::Value::Boolean(truth) => format!("{name}={}", u8::from(*truth)),
            other => format!("{name}={other}"),
        };
        let defines = match &self.defines {
            Defines::List(list) => list.clone(),
            Defines::Table(table) => table.iter().map(define).collect(),
        };
        let includes = self.includes.iter().flat_map(|folder| ["-I".to_owned(), folder.clone()]);
        let defines = defines.into_iter().flat_map(|define| ["-D".to_owned(), define]);
        let others = self.flags.iter().flat_map(|flags| flags.get_ref().iter().cloned());
        normalised_flags(&includes.chain(defines).chain(others).collect::<Vec<_>>(), None)
    }
}

impl Contents {
    fn bytes(&self, folder: &Path) -> Result<Vec<u8>> {
        match self {
            Self::File { file } => text::read_bytes(&folder.join(file)),
            Self::Text(name) if folder.join(name).is_file() => text::read_bytes(&folder.join(name)),
            Self::Text(text) => Ok(text.clone().into_bytes()),
        }
    }
}

/// The paths that `pattern` stands for. Its last part may hold one `*`.
fn matching(folder: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    let (inner, name) = pattern.split_at(pattern.rfind('/').map_or(0, |slash| slash + 1));
    let Some((start, end)) = name.split_once('*') else { return Ok(vec![pattern.into()]) };
    let names =
        file_names(&folder.join(inner), |name| name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)));
    if names.is_empty() {
        return Err(Error::input(format!("no file matches `{pattern}`")));
    }
    Ok(names.into_iter().map(|name| Path::new(inner).join(name)).collect())
}
