//! Software pipelining of loops of one block, for machines that issue several operations at once.
//!
//! The exit test stays in the first stage, so an iteration starts only once it is known to run. Nothing is speculative,
//! and no trip count is needed. Registers do not rotate, so the kernel is repeated until no value outlives it.

mod contention;
mod expand;
mod graph;
mod modulo;

use graph::LoopGraph;
use modulo::{Schedule, Strategy};

use super::mir::{Block, Cell, Exit, Inst, Kind, Routine};
use super::{Backend, Bound, LoopTiming};
use crate::ir::{BlockId, Cfg, Loop, Loops, Module, Op};
use crate::opt::{Outcome, Pass, Remark};

/// The most iterations that are in flight at once.
pub const MAX_STAGES: u32 = 6;
/// The most instructions that one loop may grow to, unless that is no more than `MAX_BODIES` times its own.
/// A remainder loop gets a quarter.
const MAX_GROWTH: usize = 600;
const MAX_BODIES: usize = 4;
pub const MAX_BODY: usize = 1200;
const MAX_ATTEMPTS: usize = 12;
/// Registers left for the moves of the allocator.
const SPARE_REGISTERS: usize = 3;

impl Backend {
    /// Pipelines the loops that gain by it, and reports on every innermost loop without calls.
    pub(super) fn pipeline(&self, routine: &mut Routine, enabled: bool) -> Vec<LoopTiming> {
        let mut timings = Vec::new();
        if self.machine.slots == 1 {
            return timings;
        }
        let cfg = routine.cfg();
        for (_, found) in Loops::new(&cfg).iter().filter(|(_, found)| found.is_innermost) {
            if found.blocks.iter().any(|&id| routine.blocks[id].insts.iter().any(Inst::is_call)) {
                continue;
            }
            let (id, mut timing) = (found.header, self.plain_timing(routine, &cfg, found));
            let block = &routine.blocks[id];
            if let Some(back) = back_edge(block, id).filter(|_| found.blocks.len() == 1) {
                let graph = LoopGraph::new(self, block, back);
                (timing.lower_bound, timing.bound) = graph.lower_bound(&self.machine);
                timing.interval = timing.interval.max(timing.lower_bound);
                if timing.interval > timing.lower_bound
                    && let Some(tighter) =
                        graph.contended_bound(&self.machine).filter(|found| found.0 > timing.lower_bound)
                {
                    (timing.lower_bound, timing.bound) = tighter;
                }
                if let Some(schedule) = enabled.then(|| self.best_schedule(routine, block, &graph, &timing)).flatten() {
                    (timing.interval, timing.stages, timing.copies) =
                        (schedule.interval, schedule.stages(), schedule.copies);
                    expand::expand(routine, id, back, &schedule);
                }
            }
            timings.push(timing);
        }
        timings
    }

    /// A loop as it stands, by the blocks that every iteration runs.
    fn plain_timing(&self, routine: &Routine, cfg: &Cfg, found: &Loop) -> LoopTiming {
        let always = found.blocks.iter().filter(|&&id| found.latches.iter().all(|&latch| cfg.dominates(id, latch)));
        let always: Vec<&Block> = always.map(|&id| &routine.blocks[id]).collect();
        let with_exit = |block: &Block| [&block.insts[..], &[block.exit_inst()]].concat();
        let mut insts: Vec<Inst> = always.iter().flat_map(|block| with_exit(block)).collect();
        let line = insts.iter().rev().map(|inst| inst.line).find(|line| line.number > 0).unwrap_or_default();
        let (lower_bound, bound) = match found.latches[..] {
            [latch] if found.blocks.len() > 1 && insts.len() <= MAX_BODY => {
                let Block { edges, exit_uses, .. } = &routine.blocks[latch];
                let edges = edges.iter().filter(|edge| edge.block == found.header).cloned().collect();
                insts.pop();
                let straight = Block {
                    params: always[0].params.clone(),
                    insts,
                    exit_uses: exit_uses.clone(),
                    edges,
                    ..Block::default()
                };
                LoopGraph::new(self, &straight, 0).lower_bound(&self.machine)
            }
            _ => graph::resource_bound(&self.machine, &self.tasks(&insts)),
        };
        let routed = |route: Op| always.iter().map(|block| self.routes.count(route, block)).sum();
        LoopTiming {
            blocks: found.blocks.clone(),
            line,
            interval: always
                .iter()
                .map(|block| self.cycles_in_sequence(&block.insts, block))
                .sum::<u32>()
                .max(lower_bound),
            lower_bound,
            bound,
            stages: 1,
            copies: 1,
            streamed: routed(Op::Streamed),
            advanced: routed(Op::Ahead),
        }
    }

    /// The least time that `block` can take: its interval if it is a loop that can be pipelined, or else its length.
    pub(super) fn pace(&self, block: &Block, id: BlockId) -> u32 {
        match back_edge(block, id).filter(|_| block.repeats()) {
            Some(back) => LoopGraph::new(self, block, back).lower_bound(&self.machine).0,
            None => self.cycles_in_sequence(&block.insts, block),
        }
    }

    /// The schedule with the least interval that fits the registers, if it beats the loop as it is.
    fn best_schedule(
        &self,
        routine: &Routine,
        block: &Block,
        graph: &LoopGraph,
        plain: &LoopTiming,
    ) -> Option<Schedule> {
        let registers = self.registers.counts(routine).0.saturating_sub(SPARE_REGISTERS);
        let (size, penalty) = (block.insts.len() + 1, self.machine.branch_penalty);
        let room = (MAX_GROWTH / size / if block.repeats() { 1 } else { 4 }).max(MAX_BODIES) as u32;
        let as_written: Vec<usize> = (0..size).collect();
        let as_listed = self.schedule_alone(&block.insts, block, Some(registers * 3 / 4)).bundles.concat();
        let strategies = [Strategy::Eager, Strategy::Paced(&as_written), Strategy::Paced(&as_listed)];
        let fits = |schedule: &Schedule| {
            schedule.stages() <= MAX_STAGES
                && schedule.bodies() <= room
                && schedule.registers(graph, false) <= registers
                && schedule.registers(graph, true) <= self.machine.predicates.into()
        };
        let intervals = std::iter::successors(Some(plain.lower_bound), |interval| Some(interval + 1 + interval / 32));
        let mut schedule =
            intervals.take_while(|&interval| interval <= plain.interval).take(MAX_ATTEMPTS).find_map(|interval| {
                let found =
                    strategies.iter().filter_map(|&strategy| Schedule::find(&self.machine, graph, interval, strategy));
                found.filter(fits).min_by_key(|schedule| (schedule.bodies(), schedule.times.iter().copied().max()))
            })?;
        // Further copies share the cycles that the back edge loses.
        while schedule.copies * schedule.interval < 8 * penalty
            && schedule.bodies() < room.min(schedule.stages() + 8)
            && block.repeats()
        {
            schedule.copies += 1;
        }
        let saved =
            (plain.interval + penalty) as f32 - (schedule.interval as f32 + penalty as f32 / schedule.copies as f32);
        (saved >= if block.repeats() { 0.04 } else { 0.25 } * plain.interval as f32).then_some(schedule)
    }
}

/// Which edge of `block` leads back to it, if it is a loop that can be pipelined.
fn back_edge(block: &Block, id: BlockId) -> Option<usize> {
    let is_plain = |inst: &Inst| {
        matches!(inst.kind, Kind::Machine(_))
            && !inst.cells.contains(&Cell::Everything)
            && !inst.defs.iter().any(|def| def.is_fixed())
    };
    let [a, b] = &block.edges[..] else { return None };
    let simple =
        matches!(block.exit, Exit::Branch(_)) && block.insts.len() <= MAX_BODY && block.insts.iter().all(is_plain);
    (simple && (a.block == id) != (b.block == id)).then_some(usize::from(b.block == id))
}

impl LoopTiming {
    pub fn remark(&self, module: &Module) -> Remark {
        let bound = match &self.bound {
            Bound::Slots => "the issue slots".to_owned(),
            Bound::Unit(name) => format!("the `{name}` unit"),
            Bound::Recurrence => "a recurrence through registers".to_owned(),
            Bound::Memory(from, to) => {
                format!("a memory dependence from {} to {}", module.describe(*from), module.describe(*to))
            }
        };
        let Self { line, interval, lower_bound, stages, copies, .. } = *self;
        let mut text = format!("initiation interval {interval}, at least {lower_bound} by {bound}; ");
        text += &match self.blocks.len() {
            1 => format!("stages {stages}, kernel copies {copies}"),
            count => format!("not pipelined, since it has {count} blocks"),
        };
        for (count, way) in [(self.streamed, "from the APB"), (self.advanced, "ahead by the DAM")] {
            text.extend((count > 0).then(|| format!(", loads {way} {count}")));
        }
        Remark {
            line,
            pass: Pass::Pipeline,
            outcome: if interval == lower_bound { Outcome::Done } else { Outcome::Missed },
            text,
        }
    }
}
