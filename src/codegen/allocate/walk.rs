//! Assigns registers within a block, one instruction after another.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::colour::Colours;
use super::intervals::Intervals;
use super::liveness::{Liveness, NEVER, further};
use super::{AllocatedBlock, Location, Registers, Source, Step};
use crate::codegen::Backend;
use crate::codegen::mir::{Inst, Kind, Routine, Value};
use crate::error::{Error, Result};
use crate::ir::{BlockId, Cfg, Function, Loops};
use crate::machine::Register;

/// A value in a register. A live value that is in none is in its spill slot, or is a constant.
#[derive(Clone, Copy, Debug)]
pub struct Held {
    pub value: Value,
    pub register: Register,
    /// Whether it can lose the register without being stored.
    pub clean: bool,
}

/// What is in the registers at one end of a block, in order of value.
#[derive(Clone, Default)]
pub struct State(pub Vec<Held>);

impl State {
    pub fn find(&self, value: Value) -> Option<Held> {
        self.0.binary_search_by_key(&value, |held| held.value).ok().map(|index| self.0[index])
    }
}

pub struct Walk<'a> {
    pub backend: &'a Backend,
    pub routine: &'a Routine,
    pub cfg: &'a Cfg,
    pub loops: &'a Loops,
    pub liveness: &'a Liveness,
    pub intervals: &'a Intervals,
    pub colours: &'a Colours,
    pub blocks: SecondaryMap<BlockId, AllocatedBlock>,
    pub entering: SecondaryMap<BlockId, State>,
    pub leaving: SecondaryMap<BlockId, Option<State>>,
    /// The spill slot of each web that has one.
    pub slots: SecondaryMap<Value, Option<u32>>,
    pub spill_words: u32,
    /// By register.
    pub holders: Vec<Option<Held>>,
    /// Whether each register can be used without a further save in the prologue.
    pub paid: Vec<bool>,
    pub steps: Vec<Step>,
    pub point: u32,
    pub homes: SecondaryMap<Value, Option<Register>>,
    /// How far into the block the walk is, in the measure of `next_uses`.
    position: u32,
    next_uses: SecondaryMap<Value, u32>,
    /// Free registers of each kind are taken in turn, which leaves the packer fewer false dependences.
    turns: [usize; 2],
}

impl<'a> Walk<'a> {
    pub fn new(
        backend: &'a Backend,
        routine: &'a Routine,
        cfg: &'a Cfg,
        loops: &'a Loops,
        liveness: &'a Liveness,
        intervals: &'a Intervals,
        colours: &'a Colours,
    ) -> Self {
        let count = backend.machine.register_limit();
        let mut paid = vec![false; count];
        let used = backend.registers.saved(routine).iter().filter(|&&register| colours.is_used(register));
        backend
            .registers
            .unsaved
            .iter()
            .chain(&backend.registers.predicates)
            .chain(used)
            .for_each(|register| paid[register.index()] = true);
        let (blocks, entering, leaving, slots, steps, homes) = Default::default();
        Self {
            backend,
            routine,
            cfg,
            loops,
            liveness,
            intervals,
            colours,
            blocks,
            entering,
            leaving,
            slots,
            paid,
            steps,
            homes,
            spill_words: 0,
            holders: vec![None; count],
            point: 0,
            position: 0,
            next_uses: SecondaryMap::with_default(NEVER),
            turns: [0; 2],
        }
    }

    pub fn block(&mut self, id: BlockId) -> Result<()> {
        let block = &self.routine.blocks[id];
        let mut later = self.scan_uses(id);
        self.point = self.intervals.start(id);
        self.enter(id);
        self.entering[id] = self.state();
        // A callee-saved register is taken no sooner than a call needs it, so that an early return needs no frame.
        let calls = block.insts.iter().any(Inst::is_call);
        let is_due =
            |colour: Register| if self.backend.registers.is_saved(colour) { calls } else { id == Function::ENTRY };
        let held = self.entering[id].0.iter().map(|held| held.value);
        self.settle(&held.filter(|&value| self.colours.of(value).is_some_and(is_due)).collect::<Vec<_>>());
        for (index, inst) in block.insts.iter().enumerate() {
            (self.point, self.position) = (self.intervals.point(id, index), index as u32);
            let next: SmallVec<[u32; 8]> =
                later.drain(later.len() - inst.uses.len() - inst.defs.len()..).rev().collect();
            let (after_uses, after_defs) = next.split_at(inst.uses.len());
            let (defs, uses) = match inst.kind {
                Kind::Constant => {
                    self.next_uses[inst.defs[0]] = after_defs[0];
                    continue;
                }
                _ if inst.is_call() => self.call(inst, after_uses),
                _ => self.instruction(inst, after_uses)?,
            };
            self.steps.push(Step::Run { inst: index, defs, uses });
            self.advance(&inst.defs, after_defs);
            self.release_dead(&inst.defs);
            if inst.is_call() {
                self.settle(&inst.defs);
            }
        }
        self.point = self.intervals.point(id, block.insts.len());
        let exit_uses = match self.backend.exit_registers(block.exit, block.exit_uses.len()) {
            Some(registers) => self.pass(&block.exit_uses, registers),
            None => self.fetch_all(&block.exit_uses)?,
        };
        self.blocks[id] = AllocatedBlock { steps: std::mem::take(&mut self.steps), exit_uses };
        self.leaving[id] = Some(self.state());
        self.state().0.iter().for_each(|held| self.release(held.value));
        self.liveness.leaving[id]
            .iter()
            .map(|(value, _)| value)
            .chain(&block.exit_uses)
            .for_each(|&value| self.next_uses[value] = NEVER);
        Ok(())
    }

    /// Sets each value's first use in the block, and lists the use after that of each operand, the last operand first.
    fn scan_uses(&mut self, id: BlockId) -> Vec<u32> {
        let block = &self.routine.blocks[id];
        let mut position = block.insts.len() as u32;
        self.liveness.leaving[id]
            .iter()
            .for_each(|&(value, distance)| self.next_uses[value] = further(position + 1, distance));
        block.exit_uses.iter().for_each(|&used| self.next_uses[used] = position);
        let mut later = Vec::new();
        for inst in block.insts.iter().rev() {
            position -= 1;
            later.extend(inst.defs.iter().rev().map(|&def| std::mem::replace(&mut self.next_uses[def], NEVER)));
            later.extend(inst.uses.iter().rev().map(|&used| self.next_uses[used]));
            inst.uses.iter().for_each(|&used| self.next_uses[used] = position);
        }
        later
    }

    fn advance(&mut self, values: &[Value], next_uses: &[u32]) {
        values.iter().zip(next_uses).for_each(|(&value, &next)| self.next_uses[value] = next);
    }

    fn release_dead(&mut self, values: &[Value]) {
        for &value in values {
            if self.next_uses[value] == NEVER {
                self.release(value);
            }
        }
    }

    pub fn state(&self) -> State {
        let mut held: Vec<Held> = self.holders.iter().flatten().copied().collect();
        held.sort_unstable_by_key(|held| held.value);
        State(held)
    }

    pub fn is_constant(&self, value: Value) -> bool {
        self.routine.values[value].is_some()
    }

    pub fn hold(&mut self, value: Value, register: Register, clean: bool) {
        self.holders[register.index()] = Some(Held { value, register, clean: clean || self.is_constant(value) });
        self.homes[value] = Some(register);
        self.paid[register.index()] = true;
    }

    fn release(&mut self, value: Value) {
        if let Some(register) = self.homes[value].take() {
            self.holders[register.index()] = None;
        }
    }

    pub fn slot(&mut self, value: Value) -> Location {
        Location::Spill(*self.slots[self.colours.web(value)].get_or_insert_with(|| {
            self.spill_words += 1;
            self.spill_words - 1
        }))
    }

    /// Where `value` can be had, when `home` is its register if it has one.
    pub fn source(&mut self, value: Value, home: Option<Register>) -> Source {
        match home.or(self.backend.fixed_register(value, self.routine)) {
            Some(register) => Source::At(Location::Register(register)),
            None if self.is_constant(value) => Source::Constant(value),
            None => Source::At(self.slot(value)),
        }
    }

    fn save(&mut self, held: Held) {
        if !held.clean {
            let to = self.slot(held.value);
            self.steps.push(Step::Copy {
                to,
                from: Source::At(Location::Register(held.register)),
                spilled: Some(held.value),
            });
        }
    }

    pub fn is_free(&self, register: Register) -> bool {
        self.holders[register.index()].is_none()
    }

    /// The free register that suits `value` best, apart from `taken`.
    pub fn free_register(&mut self, value: Value, taken: &[Register]) -> Option<Register> {
        let file = &self.backend.registers;
        let usable = |register: &Register| self.is_free(*register) && !taken.contains(register);
        if let Some(colour) = self.colours.of(value).filter(usable) {
            return Some(colour);
        }
        let end = self.intervals.end_after(value, self.point);
        let crosses_call = self.intervals.calls_within((self.point, end)) > 0.0;
        let (unsaved, saved) = file.pools(self.routine, self.colours.is_predicate[value]);
        let kind = usize::from(self.colours.is_predicate[value]);
        let (earlier, next) = unsaved.split_at(self.turns[kind] % unsaved.len());
        let mut best = None;
        for (skipped, register) in
            next.iter().chain(earlier).chain(saved).copied().enumerate().filter(|(_, register)| usable(register))
        {
            let until = self.colours.next_promise(register, self.point).min(end);
            let rank = (until == end, self.paid[register.index()], !crosses_call || file.is_saved(register), until);
            if best.is_none_or(|(other, _, _)| rank > other) {
                best = Some((rank, register, skipped));
            }
            if rank == (true, true, true, end) {
                break;
            }
        }
        let (_, register, skipped) = best?;
        self.turns[kind] += skipped + 1;
        Some(register)
    }

    /// A register for `value` that is none of `taken`. It spills another value if it must.
    fn make_room(&mut self, value: Value, taken: &[Register]) -> Result<Register> {
        if let Some(register) = self.free_register(value, taken) {
            return Ok(register);
        }
        // A value that needs no store is half as costly to lose.
        let idleness =
            |held: &&Held| u64::from(self.next_uses[held.value].saturating_sub(self.position)) << u32::from(held.clean);
        let is_rival = |held: &&Held| {
            held.register.is_predicate() == self.colours.is_predicate[value] && !taken.contains(&held.register)
        };
        let Some(&victim) = self.holders.iter().flatten().filter(is_rival).max_by_key(idleness) else {
            return Err(Error::input(format!(
                "machine `{}` has too few registers for one of its instructions",
                self.backend.machine.name
            )));
        };
        self.save(victim);
        self.release(victim.value);
        Ok(victim.register)
    }

    fn copy(&mut self, value: Value, register: Register) {
        let from = self.source(value, self.homes[value]);
        self.steps.push(Step::Copy { to: Location::Register(register), from, spilled: None });
    }

    fn register_of(&self, value: Value) -> Option<Register> {
        self.homes[value].or(self.backend.fixed_register(value, self.routine))
    }

    /// Brings all of `values` into registers.
    fn fetch_all(&mut self, values: &[Value]) -> Result<Registers> {
        let mut taken: Registers = values.iter().filter_map(|&value| self.homes[value]).collect();
        for &value in values {
            if self.register_of(value).is_none() {
                let register = self.make_room(value, &taken)?;
                self.copy(value, register);
                self.hold(value, register, true);
                taken.push(register);
            }
        }
        Ok(values.iter().filter_map(|&value| self.register_of(value)).collect())
    }

    fn instruction(&mut self, inst: &Inst, after_uses: &[u32]) -> Result<(Registers, Registers)> {
        let ties = self.backend.ties(inst);
        let is_tied = |index: usize| ties.iter().any(|&(_, used)| used == index);
        let plain: SmallVec<[Value; 4]> =
            (0..inst.uses.len()).filter(|&index| !is_tied(index)).map(|index| inst.uses[index]).collect();
        self.fetch_all(&plain)?;
        let mut taken: Registers = inst.uses.iter().filter_map(|&used| self.homes[used]).collect();
        let mut uses: Registers = inst.uses.iter().map(|&used| self.register_of(used).unwrap_or_default()).collect();
        self.advance(&inst.uses, after_uses);
        // A tied operand is destroyed, so the instruction works on a copy unless this is its last use.
        let mut tied = Registers::new();
        for &(def, used) in &ties {
            let value = inst.uses[used];
            if self.next_uses[value] != NEVER || self.homes[value].is_none_or(|home| tied.contains(&home)) {
                uses[used] = self.make_room(inst.defs[def], &taken)?;
                self.copy(value, uses[used]);
                taken.push(uses[used]);
            }
            tied.push(uses[used]);
        }
        self.release_dead(&inst.uses);
        let mut defs = Registers::new();
        for (index, &def) in inst.defs.iter().enumerate() {
            let register =
                match (self.backend.fixed_register(def, self.routine), ties.iter().find(|tie| tie.0 == index)) {
                    (Some(register), _) => register,
                    (None, Some(&(_, used))) => uses[used],
                    (None, None) => self.make_room(def, &[&tied[..], &defs].concat())?,
                };
            if !def.is_fixed() {
                self.hold(def, register, false);
            }
            defs.push(register);
        }
        Ok((defs, uses))
    }

    /// Moves `values` to `registers`, all at once. What those held must be dead or saved.
    fn pass(&mut self, values: &[Value], registers: Registers) -> Registers {
        let moves = values
            .iter()
            .zip(&registers)
            .map(|(&value, &to)| (Location::Register(to), self.source(value, self.homes[value]), None))
            .collect();
        let busy = self.state();
        let steps = self.sequence(moves, &busy);
        self.steps.extend(steps);
        registers
    }

    fn call(&mut self, inst: &Inst, after_uses: &[u32]) -> (Registers, Registers) {
        self.advance(&inst.uses, after_uses);
        let file = &self.backend.registers;
        let exposed: Vec<Held> =
            self.holders.iter().flatten().copied().filter(|held| !file.is_saved(held.register)).collect();
        for &held in exposed.iter().filter(|held| self.next_uses[held.value] != NEVER).collect::<Vec<_>>() {
            // An argument or a result that has not yet gone to its callee-saved colour goes there now.
            match self.colours.of(held.value).filter(|&colour| file.is_saved(colour) && self.is_free(colour)) {
                Some(colour) => {
                    self.copy(held.value, colour);
                    self.holders[colour.index()] = Some(Held { register: colour, ..held });
                }
                None => self.save(held),
            }
        }
        let uses = self.pass(&inst.uses, self.backend.call_registers(inst));
        exposed.iter().for_each(|held| self.release(held.value));
        self.state().0.iter().for_each(|held| self.hold(held.value, held.register, held.clean));
        self.release_dead(&inst.uses);
        let defs = Registers::from_slice(&self.backend.argument_registers()[..inst.defs.len()]);
        inst.defs.iter().zip(&defs).for_each(|(&def, &register)| self.hold(def, register, false));
        (defs, uses)
    }

    /// Moves a value that arrived where the convention put it to its colour, before others want that register.
    fn settle(&mut self, values: &[Value]) {
        for &value in values {
            let held = self.homes[value].and_then(|home| self.holders[home.index()]);
            if let Some((held, colour)) = held.zip(self.colours.of(value).filter(|&colour| self.is_free(colour))) {
                self.copy(value, colour);
                self.release(value);
                self.hold(value, colour, held.clean);
            }
        }
    }
}
