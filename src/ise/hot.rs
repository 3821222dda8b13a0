//! The blocks that the search works on: those in which the programs spend their time.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::alias::{Aliases, Analysis};
use crate::codegen::{Backend, Readings};
use crate::ir::{BlockId, Cfg, Cycles, Loops, Module, NodeId, SymbolId};

/// A block is hot if it takes this much of its program's time.
const MIN_SHARE: f64 = 0.001;
/// The most operations in all hot blocks. The blocks that take the least time for their size go first.
const MAX_NODES: usize = 40_000;

/// What a run on the base machine spent in one block.
#[derive(Clone, Copy, Debug)]
pub struct BlockProfile {
    pub function: SymbolId,
    pub block: BlockId,
    pub executions: u64,
    pub cycles: Cycles,
}

/// An optimised program with its run on the base machine.
pub struct Profiled<'a> {
    pub module: &'a Module,
    pub analysis: &'a Analysis,
    pub weight: f64,
    pub cycles: Cycles,
    pub blocks: &'a [BlockProfile],
}

pub(super) struct HotFunction {
    pub readings: Readings,
    pub aliases: Aliases,
    loops: Loops,
}

pub(super) struct HotBlock {
    pub program: usize,
    pub profile: BlockProfile,
    /// Its share of all the programs' weighted time.
    pub heat: f64,
    pub function: Arc<HotFunction>,
}

impl HotBlock {
    /// Its operations, which are the sites of its covers.
    pub fn nodes(&self) -> &[NodeId] {
        &self.function.readings.views[0].function.blocks[self.profile.block].nodes
    }

    pub fn in_loop(&self) -> bool {
        self.function.loops.depth(self.profile.block) > 0
    }
}

/// The hot blocks of all programs, the hottest first.
pub struct HotCode {
    /// Each program's cycles, and its share of the weights.
    pub(super) programs: Vec<(Cycles, f64)>,
    pub(super) blocks: Vec<HotBlock>,
    /// Whether hot blocks were left out for their size.
    pub cut: bool,
}

impl HotCode {
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    pub fn new(programs: &[Profiled], backend: &Backend) -> Self {
        let weights: f64 = programs.iter().map(|program| program.weight).sum();
        let mut found = Vec::new();
        for (index, program) in programs.iter().enumerate() {
            for &profile in program.blocks {
                let share = profile.cycles.0 as f64 / program.cycles.0.max(1) as f64;
                let function = program.module.function(profile.function);
                let size = function.map_or(0, |function| function.blocks[profile.block].nodes.len());
                if let Some(function) = function.filter(|_| share >= MIN_SHARE && size > 0 && profile.executions > 0) {
                    found.push((index, function, profile, share * program.weight / weights, size));
                }
            }
        }
        found.sort_by(|a, b| (b.3 / b.4 as f64).total_cmp(&(a.3 / a.4 as f64)));
        let (mut functions, mut blocks, mut nodes) = (FxHashMap::default(), Vec::new(), 0);
        for &(program, function, profile, heat, size) in &found {
            if nodes > MAX_NODES {
                break;
            }
            nodes += size;
            let function = functions.entry((program, profile.function)).or_insert_with(|| {
                let (aliases, loops) = (programs[program].analysis.of(function), Loops::new(&Cfg::of(function)));
                Arc::new(HotFunction { readings: Readings::new(function, backend), aliases, loops })
            });
            blocks.push(HotBlock { program, profile, heat, function: function.clone() });
        }
        Self {
            programs: programs.iter().map(|program| (program.cycles, program.weight / weights)).collect(),
            cut: blocks.len() < found.len(),
            blocks: blocks.into_iter().sorted_by(|a, b| b.heat.total_cmp(&a.heat)).collect(),
        }
    }
}
