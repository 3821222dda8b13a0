//! The blocks that the search works on: those in which the programs spend their time.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::routines::{Routine, Routines};
use crate::alias::{Aliases, Analysis};
use crate::codegen::{Backend, Readings, TrialStep};
use crate::ir::{BlockId, Cfg, Cycles, Function, Loops, Module, NodeId, SymbolId};

/// A block is hot if it takes this much of its program's time.
const MIN_SHARE: f64 = 0.001;
/// The most operations in all hot blocks. The blocks that take the least time for their size go first.
const MAX_NODES: usize = 40_000;
/// Where a program's hot blocks have more operations than this, each gets a share by its time. One that is far over
/// its share is known by a sample: evenly spaced stretches, of which there are at least so many.
const SAMPLED_NODES: f64 = 4096.0;
const STRETCH: usize = 128;
const MIN_STRETCHES: usize = 2;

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
    thinnings: BTreeMap<BlockId, f64>,
}

pub(super) struct HotBlock {
    pub program: usize,
    pub profile: BlockProfile,
    /// Its share of all the programs' weighted time.
    pub heat: f64,
    /// How many of its operations each of [`HotBlock::nodes`] stands for.
    pub thinning: f64,
    pub function: Arc<HotFunction>,
    /// The sites that the base machine does by calling a routine.
    pub calls: FxHashMap<u32, Routine>,
}

impl HotBlock {
    /// Its operations, which are the sites of its covers.
    pub fn nodes(&self) -> &[NodeId] {
        &self.function.readings.views[0].function.blocks[self.profile.block].nodes
    }

    /// The routine that `step` calls, if it does.
    pub fn called_by(&self, step: &TrialStep) -> Option<Routine> {
        self.calls.get(&step.members[0]).copied().filter(|_| step.unit.is_none())
    }

    /// The cycles of the run that one of its sites spends in `routine`.
    pub fn cycles_in(&self, routine: Routine) -> f64 {
        self.profile.executions as f64 * self.thinning * routine.cycles_a_call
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
    /// How many blocks are known by a sample.
    pub sampled: usize,
}

impl HotCode {
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    pub fn new(programs: &[Profiled], backend: &Backend) -> Self {
        let weights: f64 = programs.iter().map(|program| program.weight).sum();
        let routines = programs.iter().map(|program| Routines::of(program, backend.machine())).collect_vec();
        let mut found = programs
            .iter()
            .enumerate()
            .flat_map(|(index, program)| program.hot(index, weights, &routines[index]))
            .collect_vec();
        let density = |block: &Found| block.heat * block.stride as f64 / block.size as f64;
        found.sort_by(|a, b| density(b).total_cmp(&density(a)));
        let sizes =
            found.iter().scan(0, |nodes, block| Some(std::mem::replace(nodes, *nodes + block.size / block.stride)));
        let kept = &found[..sizes.take_while(|&before| before <= MAX_NODES).count()];
        let by_function = kept.iter().into_group_map_by(|block| (block.program, block.profile.function));
        let functions: BTreeMap<_, _> = by_function
            .into_par_iter()
            .map(|(key, blocks)| (key, Arc::new(HotFunction::new(&blocks, programs[key.0].analysis, backend))))
            .collect();
        let block = |&Found { program, profile, heat, .. }: &Found| {
            let function = Arc::clone(&functions[&(program, profile.function)]);
            let thinning = function.thinnings.get(&profile.block).copied().unwrap_or(1.0);
            let Function { graph, blocks, .. } = &function.readings.views[0].function;
            let calls = routines[program].called_by(graph, &blocks[profile.block].nodes);
            HotBlock { program, profile, heat, thinning, function, calls }
        };
        Self {
            programs: programs.iter().map(|program| (program.cycles, program.weight / weights)).collect(),
            cut: kept.len() < found.len(),
            sampled: kept.iter().filter(|block| block.stride > 1).count(),
            blocks: kept.iter().map(block).sorted_by(|a, b| b.heat.total_cmp(&a.heat)).collect(),
        }
    }
}

/// A block that takes enough of its program's time.
struct Found<'a> {
    program: usize,
    function: &'a Function,
    profile: BlockProfile,
    heat: f64,
    size: usize,
    /// One stretch in so many is searched.
    stride: usize,
}

impl<'a> Profiled<'a> {
    fn hot(&self, program: usize, weights: f64, routines: &Routines) -> Vec<Found<'a>> {
        let found = |&profile: &BlockProfile| {
            let function = self.module.function(profile.function)?;
            let calls = routines.called_by(&function.graph, &function.blocks[profile.block].nodes);
            let called = profile.executions as f64 * calls.values().map(|routine| routine.cycles_a_call).sum::<f64>();
            let share = ((profile.cycles.0 as f64 + called) / self.cycles.0.max(1) as f64).min(1.0);
            let (size, heat) = (function.blocks[profile.block].nodes.len(), share * self.weight / weights);
            let stride = size / (MIN_STRETCHES * STRETCH).max((share * SAMPLED_NODES) as usize);
            let is_hot = share >= MIN_SHARE && size > 0 && profile.executions > 0;
            is_hot.then_some(Found { program, function, profile, heat, size, stride: stride.max(1) })
        };
        let mut all = self.blocks.iter().filter_map(found).collect_vec();
        if all.iter().map(|block| block.size).sum::<usize>() as f64 <= SAMPLED_NODES {
            all.iter_mut().for_each(|block| block.stride = 1);
        }
        all
    }
}

impl HotFunction {
    /// The function that all of `blocks` are in. What a sample leaves out is in no block.
    fn new(blocks: &[&Found], analysis: &Analysis, backend: &Backend) -> Self {
        let function = blocks[0].function;
        let (mut readings, mut thinnings) = (Readings::new(function, backend), BTreeMap::new());
        for &&Found { profile, stride, .. } in blocks.iter().filter(|block| block.stride > 1) {
            for view in &mut readings.views {
                let nodes = &mut view.function.blocks[profile.block].nodes;
                let sample = nodes.chunks(STRETCH).skip(stride / 2).step_by(stride).flatten().copied().collect_vec();
                thinnings.insert(profile.block, nodes.len() as f64 / sample.len() as f64);
                *nodes = sample;
            }
        }
        Self { readings, aliases: analysis.of(function), loops: Loops::new(&Cfg::of(function)), thinnings }
    }
}
