//! Schedules across branches: operations from just after a branch move up into slots that would stay empty before it.
//! Blocks are visited last to first, so an operation can climb a whole trace, as it would in a superblock.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Backend;
use super::mir::{Block, Exit, Inst, Kind, Routine, Value};
use crate::ir::{Cfg, Loops};

/// The most operations that move above one branch, each of which holds a register meanwhile.
const MAX_MOVED: usize = 8;
/// How far into the next block they are looked for.
const WINDOW: usize = 48;

impl Backend {
    pub(super) fn speculate(&self, routine: &mut Routine, cfg: &Cfg, loops: &Loops) {
        // Moving the new value of a parameter up would keep it apart from the old one, at the price of a copy.
        let passed: FxHashSet<Value> =
            routine.blocks.values().flat_map(|block| &block.edges).flat_map(|edge| edge.args.iter().copied()).collect();
        let is_open = |block: &Block| block.insts.iter().all(|inst| inst.cycle.is_none());
        for &id in cfg.reverse_postorder().iter().rev().filter(|_| self.machine.slots > 1) {
            let block = &routine.blocks[id];
            let (Exit::Branch(_), [a, b]) = (block.exit, &block.edges[..]) else { continue };
            let mut sides = if a.frequency >= b.frequency { [a, b] } else { [b, a] }.to_vec();
            sides.retain(|edge| {
                let alike =
                    loops.innermost(edge.block) == loops.innermost(id) && edge.frequency >= block.frequency / 4.0;
                alike
                    && cfg.predecessors(edge.block).len() == 1
                    && edge.args.is_empty()
                    && is_open(&routine.blocks[edge.block])
            });
            if sides.is_empty() || !is_open(block) {
                continue;
            }
            let mut room = Room::of(self, block);
            for side in sides.iter().map(|edge| edge.block).collect::<Vec<_>>() {
                let mut left_behind: FxHashSet<Value> = FxHashSet::default();
                let (mut seen, mut open) = (0, true);
                let mut moves = |inst: &mut Inst| {
                    (seen, open) = (seen + 1, open && seen < WINDOW && !inst.is_barrier());
                    let is_free =
                        inst.cells.is_empty() && !inst.defs.iter().any(|def| def.is_fixed() || passed.contains(def));
                    let moves = open
                        && is_free
                        && !inst.uses.iter().any(|used| left_behind.contains(used))
                        && room.admit(self, inst);
                    left_behind.extend(inst.defs.iter().filter(|_| !moves));
                    moves
                };
                let moved: Vec<Inst> = routine.blocks[side].insts.extract_if(.., &mut moves).collect();
                routine.blocks[id].insts.extend(moved);
            }
        }
    }
}

/// What a block can take on after its last barrier without growing longer.
struct Room {
    cycles: u32,
    slots: usize,
    /// When each value is ready at the soonest.
    ready: FxHashMap<Value, u32>,
}

impl Room {
    fn of(backend: &Backend, block: &Block) -> Self {
        let insts = block.insts.rsplit(Inst::is_barrier).next().unwrap_or_default();
        let cycles = backend.cycles_in_sequence(insts, block);
        let slots = ((cycles * backend.machine.slots) as usize).saturating_sub(insts.len() + 1).min(MAX_MOVED);
        let mut room = Self { cycles, slots, ready: FxHashMap::default() };
        insts.iter().zip(backend.tasks(insts)).for_each(|(inst, task)| room.note(inst, task.latency));
        room
    }

    fn start(&self, inst: &Inst) -> u32 {
        inst.uses.iter().filter_map(|used| self.ready.get(used)).max().copied().unwrap_or(0)
    }

    fn note(&mut self, inst: &Inst, latency: u32) {
        let ready = self.start(inst) + latency;
        self.ready.extend(inst.defs.iter().map(|&def| (def, ready)));
    }

    /// Takes `inst` if it cannot fault, holds nothing up, and has its operands in time.
    fn admit(&mut self, backend: &Backend, inst: &Inst) -> bool {
        let Kind::Machine(id) = inst.kind else { return false };
        let instruction = &backend.machine.instructions[id];
        let harmless = instruction.does.is_pure()
            && instruction.issue_cycles.max(instruction.occupancy) == 1
            && instruction.ties.is_empty();
        let admitted = harmless && self.slots > 0 && self.start(inst) < self.cycles;
        if admitted {
            self.slots -= 1;
            self.note(inst, instruction.latency);
        }
        admitted
    }
}
