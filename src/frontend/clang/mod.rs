//! Runs clang, which parses C and does the optimisation that is the same for every machine.

mod find;
mod inputs;
pub mod invocation;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rayon::prelude::*;

use self::find::Installation;
use self::invocation::{DEFAULTS, TARGET};
use super::llvm::Unit;
use super::{Source, cache};
use crate::error::{Error, Result};

const UNOPTIMISED: [&str; 2] = ["-Xclang", "-disable-llvm-passes"];

/// Where header-only libraries are installed. The host's C library is there too, so these are the last resort.
const HOST_HEADERS: [&str; 4] = ["-idirafter", "/usr/local/include", "-idirafter", "/usr/include"];

pub struct Clang {
    installation: &'static Installation,
    /// The C runtime's.
    headers: PathBuf,
}

/// The version of the clang that compiles sources, as it states it.
pub fn clang_version() -> Result<String> {
    Ok(find::installation()?.version.clone())
}

impl Clang {
    pub fn new(headers: PathBuf) -> Result<Self> {
        Ok(Self { installation: find::installation()?, headers })
    }

    /// The first line of its `--version`.
    pub fn version(&self) -> &str {
        &self.installation.version
    }

    /// The optimised IR of one source file. A file of IR is taken as it is.
    pub fn unit(&self, source: &Source) -> Result<Unit> {
        let text =
            if source.is_ir() { crate::text::read(&source.file())? } else { as_text(self.compile(source, &["-S"])?) };
        source.unit(text)
    }

    /// The optimised IR of all `sources` as one unit, in which only the names that are `visible` stay global.
    pub fn whole_program(&self, sources: &[Source], visible: impl Fn(&str) -> bool) -> Result<Unit> {
        // The files may be of several folders, so each names its own in full.
        let bitcode = |source: &Source| {
            let file = std::path::absolute(source.file()).map_err(|cause| Error::io(source.file(), cause))?;
            let flags = source
                .flags
                .iter()
                .cloned()
                .chain([format!("-fmacro-prefix-map={}/=", absolute(&source.directory)?.display())]);
            let source = Source { path: file, directory: source.directory.clone(), flags: flags.collect() };
            self.compile(&source, &[&UNOPTIMISED[..], &["-c"]].concat())
        };
        let parts: Vec<Result<Vec<u8>>> = sources.par_iter().map(bitcode).collect();
        let parts: Vec<Vec<u8>> = parts.into_iter().collect::<Result<_>>()?;
        let path = cache::shown(&sources[0].file());
        let mut arguments: Vec<String> =
            UNOPTIMISED.into_iter().chain(["-x", "c", "/dev/null"]).map(String::from).collect();
        for index in 0..parts.len() {
            arguments.extend(["-Xclang", "-mlink-bitcode-file", "-Xclang", &index.to_string()].map(String::from));
        }
        let merged = Unit::new(self.transform(&parts, &arguments)?, path.clone(), PathBuf::new())?;
        let optimised = self.transform(&[merged.internalised(visible).into()], &["-x", "ir", "0"].map(String::from))?;
        Unit::new(optimised, path.with_extension("c"), PathBuf::new())
    }

    /// Runs clang in a folder that holds `inputs`, each named by its index, for the text of one unit.
    fn transform(&self, inputs: &[Vec<u8>], arguments: &[String]) -> Result<String> {
        let arguments: Vec<OsString> =
            TARGET.split(' ').chain(["-S"]).chain(arguments.iter().map(String::as_str)).map(OsString::from).collect();
        let command =
            [self.installation.identity.as_bytes()].into_iter().chain(arguments.iter().map(|it| it.as_encoded_bytes()));
        let key = cache::key(command.chain(inputs.iter().map(Vec::as_slice)));
        if let Some(output) = cache::get(key) {
            return Ok(as_text(output));
        }
        let scratch = scratch()?;
        for (index, input) in inputs.iter().enumerate() {
            crate::text::write(&scratch.path().join(index.to_string()), input)?;
        }
        let output = self.run(scratch.path(), &arguments)?.map_err(|said| refusal("the program as a whole", &said))?;
        cache::put(key, &cache::Inputs::default(), &output, || true);
        Ok(as_text(output))
    }

    pub(super) fn compile(&self, source: &Source, mode: &[&str]) -> Result<Vec<u8>> {
        let directory = absolute(&source.directory)?;
        let flags = DEFAULTS.into_iter().chain(source.flags.iter().map(String::as_str)).chain(TARGET.split(' '));
        let mut arguments: Vec<OsString> = flags.chain(mode.iter().copied()).map(OsString::from).collect();
        // A name that starts with one of these would be read as a flag, or as a file of flags.
        let is_plain = !source.path.to_string_lossy().starts_with(['-', '@']);
        let path = if is_plain { source.path.clone() } else { Path::new(".").join(&source.path) };
        let language = if source.is_ir() { "ir" } else { "c" };
        arguments.extend(["-isystem".into(), self.headers.clone().into(), "-x".into(), language.into(), path.into()]);
        let command = [self.installation.identity.as_bytes(), directory.as_os_str().as_encoded_bytes()];
        let key = cache::key(command.into_iter().chain(arguments.iter().map(|it| it.as_encoded_bytes())));
        if let Some(output) = cache::get(key) {
            return Ok(output);
        }
        let (started, scratch) = (SystemTime::now(), scratch()?);
        let rule = scratch.path().join("rule");
        arguments.extend(["-MD".into(), "-MT".into(), "unit".into(), "-MF".into(), rule.clone().into()]);
        let mut outcome = self.run(&directory, &arguments)?;
        if outcome.as_ref().is_err_and(|said| said.contains("file not found")) {
            arguments.extend(HOST_HEADERS.map(OsString::from));
            let again = self.run(&directory, &arguments)?;
            if let (Err(said), Err(later)) = (&outcome, &again)
                && (later.contains("'bits/") || later.contains("'asm/"))
            {
                let remedy = "it is installed, but needs the host's C library; opsmith has its own, and no other";
                return Err(refusal("it", said).in_file(cache::shown(&source.file())).remedy(remedy));
            }
            outcome = again;
        }
        let output = outcome.map_err(|said| refusal("it", &said).in_file(cache::shown(&source.file())))?;
        if let Some(inputs) = inputs::of(&rule, &directory, &arguments) {
            cache::put(key, &inputs, &output, || inputs::are_older(&inputs, started));
        }
        Ok(output)
    }

    /// What clang writes, or what it says if it fails.
    fn run(&self, directory: &Path, arguments: &[OsString]) -> Result<Result<Vec<u8>, String>> {
        let mut command = invocation::command(&self.installation.program, directory);
        command.args(arguments).arg("-fno-crash-diagnostics");
        let output = command.output().map_err(|cause| Error::io(&self.installation.program, cause))?;
        let said = || format!("{}({})", String::from_utf8_lossy(&output.stderr), output.status);
        Ok(if output.status.success() { Ok(output.stdout) } else { Err(said()) })
    }
}

impl Source {
    /// The unit whose IR is `text`.
    pub(super) fn unit(&self, text: String) -> Result<Unit> {
        Unit::new(text, cache::shown(&self.file()), cache::shown(&self.directory))
    }
}

fn refusal(what: &str, said: &str) -> Error {
    let error =
        Error::input(format!("clang cannot compile {what}:\n{}", said.trim_end_matches("(exit status: 1)").trim_end()));
    if said.contains("file not found") {
        return error.remedy("name the header's folder with `-I`; opsmith has its own C library, and no other");
    }
    error
}

fn absolute(directory: &Path) -> Result<PathBuf> {
    Path::new(".").join(directory).canonicalize().map_err(|cause| Error::io(directory, cause))
}

fn scratch() -> Result<tempfile::TempDir> {
    let folder = cache::folder()?;
    tempfile::tempdir_in(folder).map_err(|cause| Error::io(folder, cause))
}

/// LLVM escapes every byte outside ASCII, except in the comment that names the source file.
fn as_text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|cause| String::from_utf8_lossy(cause.as_bytes()).into_owned())
}
