//! The merit of a set of instructions: the cycles that the selector's own cover of each hot block would take with them.
//!
//! A block lasts as long as the greatest of its bounds: its issue slots, each unit's work, its critical path and, in a
//! pipelined loop, its recurrences. The maximum is a smooth one, since a real schedule is longer when two bounds
//! are close.

use cranelift_entity::EntityRef;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::hot::{HotBlock, HotCode};
use super::limits::Merit;
use super::paths::{Paths, recurrences};
use super::routines::Routine;
use super::worth::{SiteWorth, Worth};
use crate::codegen::{Backend, Offered, Trial, TrialStep};
use crate::ir::{Cycles, SymbolId};
use crate::machine::Machine;

/// The exponent of the norm that stands for the maximum.
const SHARPNESS: i32 = 8;
/// A larger loop has enough work of its own to fill the machine, and is not expected to overlap with itself.
const MAX_PIPELINED: usize = 300;
/// What a call of a routine takes in the block that makes it.
const CALL_CYCLES: f64 = 4.0;
/// The most that is ever predicted for a program.
const MAX_SPEEDUP: f64 = 64.0;

fn smooth_max(bounds: impl IntoIterator<Item = f64>) -> f64 {
    // Three square roots, which are exact on every host, as `powf` is not.
    bounds.into_iter().map(|bound| power(bound, SHARPNESS)).sum::<f64>().sqrt().sqrt().sqrt()
}

fn power(base: f64, exponent: i32) -> f64 {
    (0..exponent).map(|_| base).product()
}

/// The natural logarithm, from operations that round the same on every host.
fn logarithm(value: f64) -> f64 {
    let root = (0..10).fold(value, |root, _| root.sqrt());
    2048.0 * (root - 1.0) / (root + 1.0)
}

/// One block under one set of instructions.
pub(super) struct Cover {
    /// The cycles of one execution.
    pub time: f64,
    /// The part of its critical path that shows in the time.
    pub span: f64,
    /// For each offered instruction, how often it is used.
    pub uses: Vec<u32>,
    /// What each site adds to the time.
    pub sites: Vec<SiteWorth>,
    /// The routines that it no longer calls, once for each site.
    spared: Vec<Routine>,
}

pub(super) struct BlockModel<'a> {
    pub hot: &'a HotBlock,
    pub trial: Trial<'a>,
    /// The number of its first site among those of all blocks.
    pub first_site: u32,
    /// How much of the critical path shows in the time: less than all where iterations overlap.
    exposure: f64,
    /// If its iterations overlap, the recurrence that each site is on.
    recurrences: Option<Vec<Option<u32>>>,
    /// The run's cycles for each cycle of the model's.
    scale: f64,
    base_time: f64,
}

/// The hot blocks, ready to be covered and timed.
pub struct Model<'a> {
    pub(super) hot: &'a HotCode,
    pub(super) machine: &'a Machine,
    pub(super) backend: &'a Backend,
    pub(super) blocks: Vec<BlockModel<'a>>,
    merit: Merit,
}

impl<'a> Model<'a> {
    pub fn new(hot: &'a HotCode, backend: &'a Backend, merit: Merit) -> Self {
        let machine = backend.machine();
        let block = |hot: &'a HotBlock| {
            let function = &hot.function;
            let trial = Trial::new(backend, &function.readings, hot.profile.block, hot.in_loop(), &function.aliases);
            let may_overlap = machine.slots > 1 && hot.nodes().len() as f64 * hot.thinning <= MAX_PIPELINED as f64;
            let recurrences = may_overlap.then(|| recurrences(hot)).flatten();
            BlockModel { hot, trial, recurrences, first_site: 0, exposure: 1.0, scale: 1.0, base_time: 0.0 }
        };
        let mut model = Self { hot, machine, backend, blocks: hot.blocks.par_iter().map(block).collect(), merit };
        let mut sites = 0;
        for index in 0..model.blocks.len() {
            let HotBlock { profile, thinning, .. } = *model.blocks[index].hot;
            let executions = profile.executions as f64 * thinning;
            let measured = profile.cycles.0 as f64 / executions;
            let block = &mut model.blocks[index];
            let span = Paths::of(&block.trial.cover(&[]), block.hot.nodes().len(), |_, _| true).length;
            let shown = (measured / span).min(1.0);
            block.exposure = shown
                * if block.recurrences.is_some() {
                    0.4
                } else if shown < 1.0 {
                    0.8
                } else {
                    1.0
                };
            let base_time = model.cover(index, &[]).time;
            let block = &mut model.blocks[index];
            block.scale = executions * (measured / base_time).min(1.0);
            (block.first_site, block.base_time) = (sites, base_time);
            sites += block.hot.nodes().len() as u32;
        }
        model
    }

    pub(super) fn cover(&self, block: usize, offered: &[Offered]) -> Cover {
        let BlockModel { hot, trial, exposure, recurrences, scale, .. } = &self.blocks[block];
        let (mut steps, mut spared) = (trial.cover(offered), hot.calls.clone());
        for step in steps.iter_mut().filter(|step| hot.called_by(step).is_some()) {
            (step.issue, step.latency) = (CALL_CYCLES * f64::from(self.machine.slots), CALL_CYCLES);
            spared.remove(&step.members[0]);
        }
        let textbook = self.merit == Merit::SingleCycle;
        if textbook {
            steps.iter_mut().filter(|step| step.unit.is_some()).for_each(|step| step.issue = 1.0);
        }
        let sites = hot.nodes().len();
        let carried = recurrences.iter().map(|on| {
            let shares = |step: &TrialStep, site: u32| {
                on[site as usize].is_some()
                    && step.members.iter().any(|&member| on[member as usize] == on[site as usize])
            };
            (1.0, Paths::of(&steps, sites, shares))
        });
        let paths: Vec<(f64, Paths)> =
            carried.chain([(*exposure, Paths::of(&steps, sites, |_, _| true))]).filter(|_| !textbook).collect();
        let slots = if textbook { 1.0 } else { f64::from(self.machine.slots) };
        let work = steps.iter().map(|step| step.issue).sum::<f64>() / slots;
        let mut loads = vec![0.0; self.machine.units.len()];
        for (unit, occupancy) in steps.iter().filter_map(|step| step.unit) {
            loads[unit.index()] += f64::from(occupancy) / f64::from(self.machine.units[unit].count);
        }
        // A unit that takes as many operations as the slots do adds no bound of its own.
        let narrow = self.machine.units.iter().filter(|(_, unit)| !textbook && unit.count < self.machine.slots);
        let span = smooth_max(paths.iter().map(|(shown, paths)| shown * paths.length));
        let time = smooth_max(narrow.map(|(unit, _)| loads[unit.index()]).chain([work, span])).max(1.0);
        let per_issue = power(work / time, SHARPNESS - 1) / slots;
        let per_latency: Vec<f64> =
            paths.iter().map(|(shown, paths)| shown * power(shown * paths.length / time, SHARPNESS - 1)).collect();
        let mut cover = Cover {
            time,
            span,
            uses: vec![0; offered.len()],
            sites: vec![SiteWorth::unneeded(per_issue); sites],
            spared: spared.into_values().collect(),
        };
        for (index, step) in steps.iter().enumerate() {
            step.offer.into_iter().for_each(|offer| cover.uses[offer] += 1);
            let critical = |paths: &Paths| (1.0 - paths.slacks[index] / (1.0 + 0.1 * paths.length)).max(0.0);
            let urgency: f64 = paths.iter().zip(&per_latency).map(|((_, paths), slope)| slope * critical(paths)).sum();
            let per_unit =
                step.unit.filter(|(unit, _)| !textbook && self.machine.units[*unit].count < self.machine.slots);
            let per_unit = per_unit.map_or(0.0, |(unit, _)| power(loads[unit.index()] / time, SHARPNESS - 1));
            let cost = (per_issue * step.issue + urgency * step.latency + per_unit / 2.0) / step.members.len() as f64;
            let cost = cost + hot.called_by(step).map_or(0.0, |routine| hot.cycles_in(routine) / scale.max(1e-9));
            for &site in &step.members {
                if let Some(worth) = cover.sites.get_mut(site as usize) {
                    *worth = SiteWorth::needed(cost, per_issue + urgency);
                }
            }
        }
        cover
    }

    /// The cycles of its program's run that `cover` saves in `block`.
    pub(super) fn saved(&self, block: usize, cover: &Cover) -> f64 {
        let BlockModel { hot, scale, base_time, .. } = self.blocks[block];
        scale * (base_time - cover.time) + cover.spared.iter().map(|&routine| hot.cycles_in(routine)).sum::<f64>()
    }

    /// The share of each block's executions that is left with `covers`, which may spare the routine that it is in.
    fn shares_left<'c>(&self, covers: impl IntoIterator<Item = &'c Cover>) -> impl Fn(usize) -> f64 {
        let mut spared: FxHashMap<(usize, SymbolId), f64> = FxHashMap::default();
        for (BlockModel { hot, .. }, cover) in self.blocks.iter().zip(covers) {
            for &routine in &cover.spared {
                *spared.entry((hot.program, routine.function)).or_default() += hot.cycles_in(routine) / routine.cycles;
            }
        }
        move |block| {
            let HotBlock { program, profile, .. } = self.blocks[block].hot;
            spared.get(&(*program, profile.function)).map_or(1.0, |share| (1.0 - share).max(0.0))
        }
    }

    /// Each program's cycles with `covers`, one for each block.
    pub(super) fn cycles<'c>(&self, covers: impl IntoIterator<Item = &'c Cover> + Clone) -> Vec<f64> {
        let mut cycles: Vec<f64> = self.hot.programs.iter().map(|(Cycles(cycles), _)| *cycles as f64).collect();
        let left = self.shares_left(covers.clone());
        for (block, cover) in covers.into_iter().enumerate() {
            cycles[self.blocks[block].hot.program] -= left(block) * self.saved(block, cover);
        }
        // A routine's mean cost is not that of every call, so the savings can add up to more than there is.
        cycles
            .into_iter()
            .zip(&self.hot.programs)
            .map(|(cycles, (all, _))| cycles.max(all.0 as f64 / MAX_SPEEDUP).max(1.0))
            .collect()
    }

    /// The logarithm of the weighted geometric mean of the speedups.
    pub(super) fn gain(&self, cycles: &[f64]) -> f64 {
        self.hot
            .programs
            .iter()
            .zip(cycles)
            .map(|((base, weight), cycles)| weight * logarithm(base.0 as f64 / cycles))
            .sum()
    }

    /// The gain from each cycle that is saved in `block`, when the programs take `cycles`.
    pub(super) fn gain_per_cycle(&self, block: usize, cycles: &[f64]) -> f64 {
        let program = self.blocks[block].hot.program;
        self.hot.programs[program].1 / cycles[program]
    }

    /// The gain that each site of each block offers beyond `covers`.
    pub(super) fn worth<'c>(&self, covers: impl IntoIterator<Item = &'c Cover> + Clone) -> Worth {
        self.worth_in(covers, |_| true)
    }

    /// The same, were only the blocks that are `wanted` to count.
    pub(super) fn worth_in<'c>(
        &self,
        covers: impl IntoIterator<Item = &'c Cover> + Clone,
        wanted: impl Fn(usize) -> bool,
    ) -> Worth {
        let (cycles, left) = (self.cycles(covers.clone()), self.shares_left(covers.clone()));
        let weight = |block: usize| {
            if wanted(block) {
                left(block) * self.blocks[block].scale * self.gain_per_cycle(block, &cycles)
            } else {
                0.0
            }
        };
        Worth::new(covers.into_iter().enumerate().map(|(block, cover)| (weight(block), &cover.sites[..])))
    }
}
