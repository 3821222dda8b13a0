//! From a user's C sources to one [`Module`]: clang parses and optimises them, and opsmith reads and links its IR.

mod cache;
mod clang;
mod library;
mod link;
mod llvm;
mod lower;
mod workload;

use rayon::prelude::*;

pub use clang::clang_version;
pub use workload::{Source, Workload, normalised_flags, takes_separate_value};

use self::clang::Clang;
use self::library::Library;
use self::llvm::Unit;
use crate::error::Result;
use crate::ir::Module;

/// How sources become a module.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    /// Optimises all of the user's files as one translation unit.
    pub whole_program: bool,
    /// Leaves out the C runtime: the module holds every global definition, and what they lack stays external.
    pub without_runtime: bool,
}

/// Compiles `workload`, and links it with the parts of the C runtime that it reaches.
pub fn load(workload: &Workload, options: &Options) -> Result<Module> {
    let library = Library::new()?;
    let (units, started) = rayon::join(
        || compile(workload, options, &library),
        || if options.without_runtime { Ok(()) } else { library.prepare(link::ALWAYS_NEEDED) },
    );
    let units = units?;
    started?;
    link::link(&units, Some(&library).filter(|_| !options.without_runtime))
}

fn compile(workload: &Workload, options: &Options, library: &Library) -> Result<Vec<Unit>> {
    let clang: &Clang = &library.clang;
    if options.whole_program {
        let is_visible = |name: &str| options.without_runtime || name == "main" || library.exports(name);
        return Ok(vec![clang.whole_program(&workload.sources, is_visible)?]);
    }
    // Collected whole, so that the error reported is the first file's at any thread count.
    let units: Vec<Result<Unit>> = workload.sources.par_iter().map(|source| clang.unit(source)).collect();
    units.into_iter().collect()
}
