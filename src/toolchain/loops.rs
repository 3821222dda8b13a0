//! How fast each innermost loop really ran, beside what the compiler planned for it.

use serde::Serialize;

use super::{Built, Optimised};
use crate::codegen::{Contents, LoopTiming};
use crate::ir::Cycles;
use crate::sim::Profile;

/// An innermost loop without calls, in one run on a wide machine.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LoopRun {
    /// Its file and line.
    pub place: String,
    /// With filling and draining its pipeline, taken branches and cache misses.
    pub cycles: Cycles,
    /// Of the loop that unrolling left.
    pub iterations: u64,
    pub interval: u32,
    pub lower_bound: u32,
    pub blocks: usize,
}

impl Optimised {
    /// The loops of `built` that ran, most cycles first.
    pub fn loop_runs(&self, built: &Built, profile: &Profile) -> Vec<LoopRun> {
        let mut runs = Vec::new();
        for (id, item) in &built.assembly.items {
            let Contents::Code(code) = &item.contents else { continue };
            let blocks = profile.blocks(code, &built.executable.bundles[id]);
            let run = |timing: &LoopTiming| {
                let inside = || blocks.iter().filter(|run| timing.blocks.contains(&run.block));
                LoopRun {
                    place: self.module.describe(timing.line),
                    cycles: inside().map(|run| run.cycles).sum(),
                    iterations: inside().filter(|run| run.block == timing.blocks[0]).map(|run| run.count).sum(),
                    interval: timing.interval,
                    lower_bound: timing.lower_bound,
                    blocks: timing.blocks.len(),
                }
            };
            runs.extend(code.loops.iter().map(run).filter(|run| run.iterations > 0));
        }
        runs.sort_by_key(|run| std::cmp::Reverse(run.cycles));
        runs
    }
}
