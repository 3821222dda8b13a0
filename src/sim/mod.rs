//! The cycle-exact simulator.
//!
//! Code is decoded a block at a time. A block's timing depends only on what is still in flight when it starts, so it
//! is worked out once for each such state, and the pair is a node. A run only counts how often it passes each node;
//! the profile and the causes of all cycles follow from those counts.

mod aliasing;
mod block;
mod caches;
mod fault;
mod files;
mod interpreter;
mod lines;
mod memory;
mod nodes;
mod outcome;
mod processor;
mod region;
mod routes;
mod setup;
mod step;
mod system;
mod timing;
mod trace;
mod translator;

pub use aliasing::watch_aliases;
pub use caches::CacheCounts;
pub use outcome::{BlockProfile, Breakdown, BundleProfile, FunctionProfile, Outcome, Profile};
pub use setup::{Engine, Setup, Streams};
pub use step::{MemoryAccess, step};

use crate::error::Result;
use crate::machine::Machine;
use crate::object::Image;

/// Runs the program `elf` on `machine` until it exits. A fault, or a run past the cycle limit, is an error.
pub fn simulate(elf: &[u8], machine: &Machine, setup: &Setup) -> Result<Outcome> {
    let image = Image::read(elf, machine)?;
    let mut processor = processor::Processor::new(&image, machine, setup)?;
    let exit_code = processor.run()?;
    processor.outcome(exit_code)
}
