//! The loop: measure, search, extend the machine, recompile and measure again.

mod result;

pub use result::{
    BlockFigures, Exploration, GraphNode, HotBlockResult, InstructionResult, NodeKind, RunFigures, SearchSummary, Step,
    WorkloadResult,
};
