//! Finishes an allocation: the moves on the edges, their order, and where each spilled value is stored.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::walk::{State, Walk};
use super::{Allocation, Location, Source, Step};
use crate::codegen::mir::{Exit, Kind, Value};
use crate::ir::BlockId;
use crate::machine::Register;

/// One of several moves that happen at once, with the value if it is a spill.
pub type Move = (Location, Source, Option<Value>);

impl Walk<'_> {
    pub fn resolve(mut self) -> Allocation {
        for &id in self.cfg.reverse_postorder() {
            if self.routine.blocks[id].exit == Exit::Jump {
                let state = self.leaving[id].clone().unwrap_or_default();
                let moves = self.edge_moves(id, &state);
                let steps = self.sequence(moves, &state);
                self.blocks[id].steps.extend(steps);
            }
        }
        self.store_at_definitions();
        self.cfg.reverse_postorder().iter().for_each(|&id| self.lift_moves(id));
        Allocation { blocks: self.blocks, spill_words: self.spill_words }
    }

    fn edge_moves(&mut self, from: BlockId, state: &State) -> Vec<Move> {
        let edge = &self.routine.blocks[from].edges[0];
        let passed: FxHashMap<Value, Value> =
            self.routine.blocks[edge.block].params.iter().copied().zip(edge.args.iter().copied()).collect();
        let mut moves = Vec::new();
        for &(value, _) in &self.liveness.entering[edge.block] {
            let arg = passed.get(&value).copied();
            let (held, wanted) = (state.find(arg.unwrap_or(value)), self.entering[edge.block].find(value));
            if self.is_constant(value) && wanted.is_none() {
                continue;
            }
            let from = self.source(arg.unwrap_or(value), held.map(|held| held.register));
            moves.extend(wanted.map(|wanted| (Location::Register(wanted.register), from, None)));
            let shares_slot = arg.is_none_or(|arg| self.colours.web(arg) == self.colours.web(value));
            let is_stored = shares_slot && held.is_none_or(|held| held.clean);
            if wanted.is_none_or(|wanted| wanted.clean) && !is_stored {
                moves.push((self.slot(value), from, shares_slot.then_some(arg.unwrap_or(value))));
            }
        }
        moves
    }

    /// Orders moves that happen at once. No register of `state` changes unless a move writes it.
    pub fn sequence(&mut self, mut moves: Vec<Move>, state: &State) -> Vec<Step> {
        moves.retain(|&(to, from, _)| from != Source::At(to));
        let mut steps = Vec::new();
        if moves.is_empty() {
            return steps;
        }
        let mut idle = self.paid.clone();
        let written = moves
            .iter()
            .filter_map(|&(to, ..)| if let Location::Register(register) = to { Some(register) } else { None });
        state.0.iter().map(|held| held.register).chain(written).for_each(|register| idle[register.index()] = false);
        let mut idle = (0..Register::MAX_GENERAL)
            .map(Register)
            .zip(idle)
            .filter(|&(_, idle)| idle)
            .map(|(register, _)| Location::Register(register));
        let (for_cycles, for_stores) = (idle.next(), idle.next());
        let mut readers: FxHashMap<Source, u32> = FxHashMap::default();
        moves.iter().for_each(|&(_, from, _)| *readers.entry(from).or_default() += 1);
        while !moves.is_empty() {
            let unblocked =
                moves.iter().position(|&(to, ..)| readers.get(&Source::At(to)).is_none_or(|&count| count == 0));
            let next = match unblocked {
                Some(index) => {
                    readers.entry(moves[index].1).and_modify(|count| *count -= 1);
                    moves.remove(index)
                }
                None => {
                    let (blocked, aside) =
                        (Source::At(moves[0].0), for_cycles.unwrap_or_else(|| self.slot(Value::ZERO)));
                    moves.iter_mut().filter(|next| next.1 == blocked).for_each(|next| next.1 = Source::At(aside));
                    readers.remove(&blocked);
                    (aside, blocked, None)
                }
            };
            self.copy_through(next, for_stores, &mut steps);
        }
        steps
    }

    /// A store needs its value in a register. If none is idle, one is put aside for a moment.
    fn copy_through(&mut self, (to, from, spilled): Move, idle: Option<Location>, steps: &mut Vec<Step>) {
        if matches!(to, Location::Register(_)) || matches!(from, Source::At(Location::Register(_))) {
            return steps.push(Step::Copy { to, from, spilled });
        }
        let through = idle.unwrap_or(Location::Register(self.backend.registers.unsaved[0]));
        let aside = idle.is_none().then(|| self.slot(Value::STACK));
        let copy = |to: Location, from: Source| Step::Copy { to, from, spilled: None };
        steps.extend(aside.map(|aside| copy(aside, Source::At(through))));
        steps.extend([copy(through, from), copy(to, Source::At(through))]);
        steps.extend(aside.map(|aside| copy(through, Source::At(aside))));
    }

    /// Stores a value once, as it is computed, where that happens less often than it is spilled.
    fn store_at_definitions(&mut self) {
        let mut spills: SecondaryMap<Value, f32> = SecondaryMap::new();
        for &id in self.cfg.reverse_postorder() {
            for step in &self.blocks[id].steps {
                if let Step::Copy { spilled: Some(value), .. } = *step {
                    spills[value] += self.routine.blocks[id].frequency;
                }
            }
        }
        let mut stored: SecondaryMap<Value, bool> = SecondaryMap::new();
        for &id in self.cfg.reverse_postorder().iter().filter(|_| !spills.is_empty()) {
            let block = &self.routine.blocks[id];
            let params =
                block.params.iter().filter_map(|&param| Some((param, self.entering[id].find(param)?.register)));
            let mut defined: Vec<(Value, Register)> = params.collect();
            let mut old = std::mem::take(&mut self.blocks[id].steps).into_iter();
            loop {
                for (value, register) in defined.drain(..).filter(|&(value, _)| spills[value] > 1.01 * block.frequency)
                {
                    stored[value] = true;
                    let to = self.slot(value);
                    self.blocks[id].steps.push(Step::Copy {
                        to,
                        from: Source::At(Location::Register(register)),
                        spilled: None,
                    });
                }
                let Some(step) =
                    old.find(|step| !matches!(*step, Step::Copy { spilled: Some(value), .. } if stored[value]))
                else {
                    break;
                };
                if let Step::Run { inst, defs, .. } = &step {
                    defined.extend(block.insts[*inst].defs.iter().copied().zip(defs.iter().copied()));
                }
                self.blocks[id].steps.push(step);
            }
        }
    }

    /// Does the moves of one side of a branch before it, if the other side does not mind and that saves a jump.
    fn lift_moves(&mut self, id: BlockId) {
        let block = &self.routine.blocks[id];
        let (Exit::Branch(_), [a, b]) = (block.exit, &block.edges[..]) else { return };
        let machine = &self.backend.machine;
        for (side, other) in if a.frequency >= b.frequency { [(a, b), (b, a)] } else { [(b, a), (a, b)] } {
            let (between, steps) = (&self.routine.blocks[side.block], &self.blocks[side.block].steps);
            let harmless = |step: &Step| match *step {
                Step::Copy { to: Location::Register(register), .. } => {
                    // Outside loops, a callee-saved register could cost the other side a frame.
                    (self.loops.depth(id) > 0 || !self.backend.registers.is_saved(register))
                        && !self.blocks[id].exit_uses.contains(&register)
                        && self.entering[other.block].0.iter().all(|held| held.register != register)
                }
                _ => false,
            };
            let only_moves = between.exit == Exit::Jump
                && between.insts.iter().all(|inst| inst.kind == Kind::Constant)
                && side.block != other.block;
            let wasted = steps.len() as f32 / machine.slots as f32 * other.frequency;
            if only_moves
                && !steps.is_empty()
                && steps.iter().all(harmless)
                && wasted <= 0.7 * (1 + machine.branch_penalty) as f32 * side.frequency
            {
                let lifted = std::mem::take(&mut self.blocks[side.block].steps);
                return self.blocks[id].steps.extend(lifted);
            }
        }
    }
}
