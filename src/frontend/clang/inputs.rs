//! Works out what a compilation depended on: the files that it read, and those that it would have read instead.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::frontend::cache::{self, Inputs};

/// A file's time lags the clock by up to this.
const TIME_STAMP_LAG: Duration = Duration::from_millis(20);

/// From the `rule` for make that clang wrote when it ran in `directory` with `arguments`.
pub fn of(rule: &Path, directory: &Path, arguments: &[OsString]) -> Option<Inputs> {
    let read: Vec<PathBuf> = prerequisites(&std::fs::read_to_string(rule).ok()?).map(|it| directory.join(it)).collect();
    let is_search_flag = |flag: &OsString| ["-I", "-iquote", "-isystem", "-idirafter"].iter().any(|it| flag == it);
    let searched = arguments.windows(2).filter(|pair| is_search_flag(&pair[0])).map(|pair| directory.join(&pair[1]));
    let mut folders: BTreeSet<PathBuf> = searched.collect();
    folders.extend(read.iter().filter_map(|file| Some(file.parent()?.to_owned())));
    let mut names: BTreeSet<PathBuf> = BTreeSet::new();
    for file in &read {
        names.extend(folders.iter().filter_map(|folder| Some(file.strip_prefix(folder).ok()?.to_owned())));
        names.extend(tested_headers(&String::from_utf8_lossy(&crate::text::read_bytes(file).ok()?)).map(PathBuf::from));
    }
    // Unpacked files are named by their contents, and clang's own headers go with its version.
    let unpacked = cache::folder().ok()?;
    let may_change =
        |path: &PathBuf| !path.starts_with(unpacked.join("files")) && !path.to_string_lossy().contains("/lib/clang/");
    let probes =
        folders.into_iter().filter(may_change).flat_map(|folder| names.iter().map(move |name| folder.join(name)));
    Some(Inputs { probes: probes.collect(), files: read.into_iter().filter(may_change).collect() })
}

/// Whether no input has been written since clang `started`. One that has may not be what clang read.
pub fn are_older(inputs: &Inputs, started: SystemTime) -> bool {
    let is_older = |file: &PathBuf| {
        file.metadata()
            .is_ok_and(|found| found.is_file() && found.modified().is_ok_and(|at| at + TIME_STAMP_LAG < started))
    };
    inputs.files.iter().chain(inputs.probes.iter().filter(|probe| probe.is_file())).all(is_older)
}

fn prerequisites(rule: &str) -> impl Iterator<Item = String> {
    let joined = rule.replace("\\\n", " ").replace("\\ ", "\0").replace("\\#", "#").replace("$$", "$");
    let names: Vec<String> = joined.split_ascii_whitespace().skip(1).map(|name| name.replace('\0', " ")).collect();
    names.into_iter()
}

/// The names that `__has_include` asks about.
fn tested_headers(text: &str) -> impl Iterator<Item = &str> {
    text.split("__has_include").skip(1).filter_map(|rest| {
        let quoted = rest.trim_start_matches("_next").trim_start().strip_prefix('(')?.trim_start();
        quoted.strip_prefix(['<', '"'])?.split(['>', '"']).next()
    })
}
