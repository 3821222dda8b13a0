//! A program to compile and the way to run it, from any of the forms in which users have one.

mod database;
mod flags;
mod manifest;

use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use itertools::Itertools;

pub use flags::{normalised_flags, takes_separate_value};

use super::cache;
use crate::error::{Error, Result};

static BUNDLED: Dir = include_dir!("$CARGO_MANIFEST_DIR/workloads");

const MANIFEST: &str = "workload.toml";
const DATABASE: &str = "compile_commands.json";

/// One translation unit.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    /// A C file, or a `.ll` file of LLVM's IR.
    pub path: PathBuf,
    /// Where the compiler runs: `path` and the flags are relative to it.
    pub directory: PathBuf,
    /// As [`normalised_flags`] gives them.
    pub flags: Vec<String>,
}

impl Source {
    /// The source's path from the current folder.
    pub fn file(&self) -> PathBuf {
        self.directory.join(&self.path)
    }

    pub(super) fn is_ir(&self) -> bool {
        has_extension(&self.path, "ll")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Workload {
    pub name: String,
    pub description: String,
    /// At least one.
    pub sources: Vec<Source>,
    /// Without the program's own name.
    pub arguments: Vec<String>,
    pub stdin: Option<Vec<u8>>,
    pub expected_output: Option<Vec<u8>>,
    /// The folder that the program runs in, and whose files it may use.
    pub folder: PathBuf,
    /// The function whose calls alone are measured. Set it with [`Workload::measure_only`].
    pub region: Option<String>,
}

impl Workload {
    /// The names of the workloads that opsmith carries, in order.
    pub fn bundled() -> Vec<&'static str> {
        BUNDLED.dirs().filter_map(|folder| folder.path().to_str()).sorted().collect()
    }

    /// The files of a bundled workload, each with its path in the workload's folder. Any other name has none.
    pub fn bundled_files(name: &str) -> Vec<(&'static Path, &'static [u8])> {
        let files = cache::embedded_files(&BUNDLED).into_iter();
        files.filter_map(|file| Some((file.path().strip_prefix(name).ok()?, file.contents()))).collect()
    }

    /// A bundled name, a folder, a `workload.toml`, a `compile_commands.json`, or one source file.
    pub fn resolve(name: impl AsRef<Path>) -> Result<Self> {
        let path = name.as_ref();
        let is_project = |folder: &Path| [MANIFEST, DATABASE].iter().any(|file| folder.join(file).is_file());
        let bundled = Self::bundled().into_iter().find(|known| path.as_os_str().eq_ignore_ascii_case(known));
        match bundled {
            // A folder of results may well have a workload's name.
            Some(name) if !is_project(path) && c_files(path).is_empty() => Self::unpacked(name),
            _ if is_source(path) => Self::of_files(&[path]),
            _ if path.is_dir() => Self::of_folder(path),
            _ if path.is_file() && has_extension(path, "toml") => manifest::read(path),
            _ if path.is_file() && has_extension(path, "json") => database::read(path),
            _ if path.exists() => Err(Error::input("this is not a workload")
                .in_file(path)
                .remedy(format!("give C or .ll files, a folder, a {MANIFEST} or a {DATABASE}"))),
            _ if path.components().count() > 1 || path.extension().is_some() => {
                Err(Error::input("there is no such file or folder").in_file(path))
            }
            _ => Err(Error::input(format!("`{}` is neither a bundled workload nor a folder", path.display()))
                .suggest(&path.to_string_lossy(), Self::bundled())),
        }
    }

    /// The workloads of a command line. Its source files form one program, and its cc `flags` apply to every workload.
    pub fn resolve_all(names: &[PathBuf], flags: &[String]) -> Result<Vec<Self>> {
        let files: Vec<&Path> = names.iter().map(PathBuf::as_path).filter(|name| is_source(name)).unique().collect();
        let mut workloads: Vec<Self> = Vec::new();
        for name in names.iter().unique().filter(|name| !is_source(name) || **name == files[0]) {
            let mut workload = if is_source(name) { Self::of_files(&files)? } else { Self::resolve(name)? };
            for source in &mut workload.sources {
                let elsewhere = (source.directory != Path::new("")).then(std::env::current_dir);
                let here = elsewhere.transpose().map_err(|cause| Error::io(".", cause))?;
                source.flags.extend(normalised_flags(flags, here.as_deref())?);
            }
            let mut numbered = (2..).map(|number| format!("{}-{number}", workload.name));
            let mut name = workload.name.clone();
            while workloads.iter().any(|earlier| earlier.name == name) {
                name = numbered.next().unwrap_or_default();
            }
            workloads.push(Self { name, ..workload });
        }
        Ok(workloads)
    }

    /// Limits the profile and the cycles to the calls of `function`, which is then never inlined.
    pub fn measure_only(&mut self, function: &str) {
        let flags = ["-mllvm".to_owned(), format!("-force-attribute={function}:noinline")];
        self.sources.iter_mut().for_each(|source| source.flags.extend(flags.clone()));
        self.region = Some(function.to_owned());
    }

    /// The bundled workload `name`, whatever the current folder holds.
    pub fn unpacked(name: &str) -> Result<Self> {
        let mut files = cache::embedded_files(&BUNDLED);
        files.retain(|file| file.path().starts_with(name));
        Self::of_folder(&cache::unpack("workloads", &files)?.join(name))
    }

    fn of_folder(folder: &Path) -> Result<Self> {
        if folder.join(MANIFEST).exists() {
            manifest::read(&folder.join(MANIFEST))
        } else if folder.join(DATABASE).exists() {
            database::read(&folder.join(DATABASE))
        } else {
            manifest::of_bare_folder(folder)
        }
    }

    fn of_files(files: &[&Path]) -> Result<Self> {
        let source = |path: &&Path| checked(Source { path: path.into(), directory: PathBuf::new(), flags: Vec::new() });
        let name = files[0].file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { name, sources: files.iter().map(source).try_collect()?, folder: ".".into(), ..Self::default() })
    }
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

fn is_source(path: &Path) -> bool {
    ["c", "i", "ll"].iter().any(|extension| has_extension(path, extension)) && !path.is_dir()
}

fn checked(source: Source) -> Result<Source> {
    let file = source.file();
    std::fs::File::open(&file).map_err(|cause| Error::io(&file, cause))?;
    if !is_source(&file) {
        return Err(Error::unsupported("only C files and .ll files can be compiled").in_file(file));
    }
    Ok(source)
}

/// The names of the files in `folder` that `wanted` accepts, in order. Hidden files are editors' and archivers'.
fn file_names(folder: &Path, wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let entries = Path::new(".").join(folder).read_dir().into_iter().flatten().flatten();
    let names = entries.filter(|entry| entry.path().is_file()).map(|entry| entry.file_name());
    let is_wanted = |name: &str| !name.starts_with('.') && wanted(name);
    names.filter(|name| is_wanted(&name.to_string_lossy())).map(PathBuf::from).sorted().collect()
}

fn c_files(folder: &Path) -> Vec<PathBuf> {
    file_names(folder, |name| has_extension(name.as_ref(), "c"))
}

/// The folder that holds `file`.
fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}

fn name_of(folder: &Path) -> String {
    let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    folder.file_name().map_or("program".into(), |name| name.to_string_lossy().into_owned())
}
