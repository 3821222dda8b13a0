//! The C runtime that opsmith carries. The build script compiles it with the clang that it finds. Under any other
//! clang, a unit is compiled like user code when a program first needs it.

use std::path::Path;
use std::sync::OnceLock;

use include_dir::{Dir, include_dir};
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::clang::{Clang, invocation};
use super::llvm::{Linkage, Unit};
use super::{Source, cache};
use crate::error::Result;

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/frontend/runtime");
/// The IR of each unit under the path of its source, and in `version` the clang that made it.
static PREBUILT: Dir = include_dir!("$OUT_DIR/runtime");

/// A line for each unit: its path, then the names that it defines. A name that is missing here is still found, by
/// compiling every unit.
const EXPORTS: &str = include_str!("exports.txt");

pub struct Library {
    pub clang: Clang,
    units: Vec<(Source, OnceLock<Unit>)>,
    exports: FxHashMap<&'static str, usize>,
}

impl Library {
    pub fn new() -> Result<Self> {
        let files = cache::embedded_files(&FILES);
        // With an empty cache both take a while. The answer about clang is remembered.
        let directory = rayon::join(|| cache::unpack("runtime", &files), super::clang_version).0?;
        let paths: Vec<&Path> =
            files.iter().map(|file| file.path()).filter(|path| path.extension() == Some("c".as_ref())).collect();
        let mut exports = FxHashMap::default();
        for (path, names) in EXPORTS.lines().filter_map(|line| line.split_once(' ')) {
            if let Some(index) = paths.iter().position(|unit| *unit == Path::new(path)) {
                exports.extend(names.split(' ').map(|name| (name, index)));
            }
        }
        let source = |path: &Path| Source {
            path: path.into(),
            directory: directory.clone(),
            flags: invocation::RUNTIME.map(String::from).into(),
        };
        let units = paths.into_iter().map(|path| (source(path), OnceLock::new())).collect();
        Ok(Self { clang: Clang::new(directory.join("include"))?, units, exports })
    }

    pub fn exports(&self, name: &str) -> bool {
        self.exports.contains_key(name)
    }

    /// Compiles the units that define `names`, side by side.
    pub fn prepare<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Result<()> {
        self.compile(names.into_iter().filter_map(|name| self.exports.get(name).copied()))
    }

    fn compile(&self, indices: impl Iterator<Item = usize>) -> Result<()> {
        let missing: Vec<usize> = indices.filter(|&index| self.units[index].1.get().is_none()).unique().collect();
        missing.into_par_iter().try_for_each(|index| {
            let source = &self.units[index].0;
            let unit =
                self.prebuilt(source).map_or_else(|| self.clang.unit(source), |text| source.unit(text.into()))?;
            self.units[index].1.get_or_init(|| unit);
            Ok(())
        })
    }

    fn prebuilt(&self, source: &Source) -> Option<&'static str> {
        let text = |path: &Path| PREBUILT.get_file(path)?.contents_utf8();
        text(&source.path).filter(|_| text("version".as_ref()) == Some(self.clang.version()))
    }

    /// The unit that defines `name`, and its index.
    pub fn defining(&self, name: &str) -> Result<Option<(usize, &Unit)>> {
        let defines = |index: usize| {
            let unit = self.units[index].1.get()?;
            matches!(unit.globals.get(name)?.linkage, Linkage::Strong | Linkage::Weak).then_some((index, unit))
        };
        self.prepare([name])?;
        if let Some(found) = self.exports.get(name).copied().and_then(defines) {
            return Ok(Some(found));
        }
        self.compile(0..self.units.len())?;
        Ok((0..self.units.len()).find_map(defines))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prebuilt_unit_is_what_a_run_would_compile() {
        let library = Library::new().unwrap();
        let (source, _) = &library.units[library.exports["printf"]];
        let compiled = library.clang.compile(source, &["-S"]).unwrap();
        assert!(library.prebuilt(source).is_none_or(|text| text.as_bytes() == compiled));
    }

    /// With `UPDATE_EXPORTS` set, this writes the list.
    #[test]
    fn the_list_of_exports_is_current() {
        let library = Library::new().unwrap();
        library.compile(0..library.units.len()).unwrap();
        let line = |(source, unit): &(Source, OnceLock<Unit>)| {
            let globals = unit.get().unwrap().globals.iter();
            let defined = globals.filter(|(_, entry)| matches!(entry.linkage, Linkage::Strong | Linkage::Weak));
            format!("{} {}\n", source.path.display(), defined.map(|(name, _)| name).sorted().join(" "))
        };
        let current: String = library.units.iter().map(line).collect();
        if std::env::var_os("UPDATE_EXPORTS").is_some() {
            return std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/src/frontend/exports.txt"), current).unwrap();
        }
        assert_eq!(EXPORTS, current, "run `UPDATE_EXPORTS=1 cargo test --lib exports`");
    }
}
