//! The loop: measure, search, extend the machine, recompile and measure again.
//!
//! A [`Program`] depends on a workload and a base machine, a [`Study`] on its programs, and the proposals on a study
//! and a [`crate::ise::Space`]. Many explorations can share each.

mod describe;
mod measure;
mod refine;
mod result;
mod study;
pub mod sweep;

pub use result::{
    BlockFigures, Exploration, GraphNode, HotBlockResult, InstructionResult, NodeKind, RunFigures, SearchSummary, Step,
    WorkloadResult,
};
pub(crate) use study::geometric_mean;
pub use study::{Program, Study};

use crate::error::Result;
use crate::ise::{Budget, Model, Proposals, Search};

/// Finds the instructions among `proposals` that pay for the study's programs, and measures them. `progress` is told
/// of each stage. The result's `command` is left for the caller to fill in.
pub fn explore(
    study: &Study,
    proposals: &Proposals,
    budget: Budget,
    progress: &dyn Fn(&'static str),
) -> Result<Exploration> {
    progress("choosing instructions");
    let model = Model::new(&study.hot, &study.backend, proposals.space.merit);
    let mut search = Search::run(&model, proposals, budget)?;
    progress("recompiling and measuring");
    let refined = refine::refine(study, &mut search, budget.max_area)?;
    describe::describe(study, proposals, budget, &mut search, &refined)
}
