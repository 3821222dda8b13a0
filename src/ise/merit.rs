//! The merit of a set of instructions: the cycles that the selector's own cover of each hot block would take with them.
//!
//! A block lasts as long as the greatest of its bounds: its issue slots, each unit's work, and its critical path. The
//! maximum is a smooth one, since a real schedule is longer when two bounds are close.

use cranelift_entity::EntityRef;
use rayon::prelude::*;

use super::hot::{HotBlock, HotCode};
use super::limits::Merit;
use super::worth::{SiteWorth, Worth};
use crate::codegen::{Backend, Offered, Trial, TrialStep};
use crate::ir::Cycles;
use crate::machine::Machine;

/// The exponent of the norm that stands for the maximum.
const SHARPNESS: i32 = 8;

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
}

pub(super) struct BlockModel<'a> {
    pub hot: &'a HotBlock,
    pub trial: Trial<'a>,
    /// The number of its first site among those of all blocks.
    pub first_site: u32,
    /// How much of the critical path shows in the time: less than all where iterations overlap.
    exposure: f64,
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
            BlockModel { hot, trial, first_site: 0, exposure: 1.0, scale: 1.0, base_time: 0.0 }
        };
        let mut model = Self { hot, machine, backend, blocks: hot.blocks.par_iter().map(block).collect(), merit };
        let mut sites = 0;
        for index in 0..model.blocks.len() {
            let profile = model.blocks[index].hot.profile;
            let measured = profile.cycles.0 as f64 / profile.executions as f64;
            let span = Schedule::of(&model.blocks[index].trial.cover(&[]), model.blocks[index].hot.nodes().len()).span;
            model.blocks[index].exposure = if measured < span { 0.8 * measured / span } else { 1.0 };
            let base_time = model.cover(index, &[]).time;
            let block = &mut model.blocks[index];
            block.scale = profile.executions as f64 * (measured / base_time).min(1.0);
            (block.first_site, block.base_time) = (sites, base_time);
            sites += block.hot.nodes().len() as u32;
        }
        model
    }

    pub(super) fn cover(&self, block: usize, offered: &[Offered]) -> Cover {
        let BlockModel { hot, trial, exposure, .. } = &self.blocks[block];
        let mut steps = trial.cover(offered);
        let textbook = self.merit == Merit::SingleCycle;
        if textbook {
            steps.iter_mut().filter(|step| step.unit.is_some()).for_each(|step| step.issue = 1.0);
        }
        let schedule = Schedule::of(&steps, hot.nodes().len());
        let slots = if textbook { 1.0 } else { f64::from(self.machine.slots) };
        let work = steps.iter().map(|step| step.issue).sum::<f64>() / slots;
        let mut loads = vec![0.0; self.machine.units.len()];
        for (unit, occupancy) in steps.iter().filter_map(|step| step.unit) {
            loads[unit.index()] += f64::from(occupancy) / f64::from(self.machine.units[unit].count);
        }
        // A unit that takes as many operations as the slots do adds no bound of its own.
        let narrow = self.machine.units.iter().filter(|(_, unit)| !textbook && unit.count < self.machine.slots);
        let span = if textbook { 0.0 } else { exposure * schedule.span };
        let time = smooth_max(narrow.map(|(unit, _)| loads[unit.index()]).chain([work, span])).max(1.0);
        let [per_issue, per_latency] =
            [power(work / time, SHARPNESS - 1) / slots, exposure * power(span / time, SHARPNESS - 1)];
        let mut cover = Cover {
            time,
            span,
            uses: vec![0; offered.len()],
            sites: vec![SiteWorth::unneeded(per_issue); hot.nodes().len()],
        };
        for (step, slack) in steps.iter().zip(&schedule.slacks) {
            step.offer.into_iter().for_each(|offer| cover.uses[offer] += 1);
            let urgency = per_latency * (1.0 - slack / (1.0 + 0.1 * schedule.span)).max(0.0);
            let per_unit =
                step.unit.filter(|(unit, _)| !textbook && self.machine.units[*unit].count < self.machine.slots);
            let per_unit = per_unit.map_or(0.0, |(unit, _)| power(loads[unit.index()] / time, SHARPNESS - 1));
            let cost = (per_issue * step.issue + urgency * step.latency + per_unit / 2.0) / step.members.len() as f64;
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
        self.blocks[block].scale * (self.blocks[block].base_time - cover.time)
    }

    /// Each program's cycles with `covers`, one for each block.
    pub(super) fn cycles<'c>(&self, covers: impl IntoIterator<Item = &'c Cover>) -> Vec<f64> {
        let mut cycles: Vec<f64> = self.hot.programs.iter().map(|(Cycles(cycles), _)| *cycles as f64).collect();
        for (block, cover) in covers.into_iter().enumerate() {
            cycles[self.blocks[block].hot.program] -= self.saved(block, cover);
        }
        cycles.into_iter().map(|cycles| cycles.max(1.0)).collect()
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
        let cycles = self.cycles(covers.clone());
        let weight = |block: usize| {
            if wanted(block) { self.blocks[block].scale * self.gain_per_cycle(block, &cycles) } else { 0.0 }
        };
        Worth::new(covers.into_iter().enumerate().map(|(block, cover)| (weight(block), &cover.sites[..])))
    }
}

/// A cover's schedule on a machine with no limit but the latencies.
struct Schedule {
    span: f64,
    /// How long each step could wait without lengthening the span.
    slacks: Vec<f64>,
}

impl Schedule {
    fn of(steps: &[TrialStep], sites: usize) -> Self {
        let (mut ready, mut tails) = (vec![0.0; sites + 1], vec![0.0; sites + 1]);
        let latest = |times: &[f64], sites: &[u32]| sites.iter().map(|&site| times[site as usize]).fold(0.0, f64::max);
        let mut slacks: Vec<f64> = Vec::with_capacity(steps.len());
        for step in steps {
            let end = latest(&ready, &step.after) + step.latency;
            step.members.iter().for_each(|&site| ready[site as usize] = end);
            slacks.push(end);
        }
        let span = slacks.iter().copied().fold(0.0, f64::max);
        for (step, slack) in steps.iter().zip(&mut slacks).rev() {
            let tail = latest(&tails, &step.members);
            step.after
                .iter()
                .for_each(|&site| tails[site as usize] = f64::max(tails[site as usize], tail + step.latency));
            *slack = span - *slack - tail;
        }
        Self { span, slacks }
    }
}
