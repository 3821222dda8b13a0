//! Lays out a function's stack frame, and turns its allocated blocks into instructions over registers.
//!
//! From the stack pointer up: outgoing arguments, spills, stack objects (the smallest first), saved registers, and the
//! argument registers of a variadic function, which adjoin the arguments on the caller's stack.

use cranelift_entity::SecondaryMap;
use itertools::Itertools;

use super::Backend;
use super::allocate::{Allocation, Location, Source, Step};
use super::mir::{Area, Cell, Constant, Exit, Immediate, Inst, Kind, Place, Routine, Value};
use super::predicates::Conversions;
use super::repertoire::Role;
use super::{Part, select, shrink_wrap};
use crate::error::{Error, Result};
use crate::ir::{BlockId, Cfg, Op, SlotId, SymbolId};
use crate::machine::Register;

/// The stack pointer is always a multiple of this.
pub const ALIGN: u32 = 16;
const MAX_BYTES: u64 = 1 << 30;

pub struct Frame<'a> {
    backend: &'a Backend,
    routine: &'a Routine,
    allocation: &'a Allocation,
    bytes: u32,
    dynamic: u32,
    slots: SecondaryMap<SlotId, u32>,
    saved: Vec<Register>,
    /// The bytes from the lowest saved register to the top of the frame.
    top_bytes: u32,
}

impl<'a> Frame<'a> {
    pub fn new(backend: &'a Backend, routine: &'a Routine, allocation: &'a Allocation) -> Result<Self> {
        let dynamic = (4 * routine.outgoing_words).next_multiple_of(if routine.dynamic { ALIGN } else { 4 });
        let mut end = u64::from(dynamic) + 4 * u64::from(allocation.spill_words);
        let mut slots = SecondaryMap::new();
        for (id, slot) in routine.slots.iter().sorted_by_key(|(_, slot)| slot.bytes) {
            end = end.next_multiple_of(slot.align.clamp(1, ALIGN).into());
            slots[id] = end as u32;
            end += u64::from(slot.bytes);
        }
        if end > MAX_BYTES {
            return Err(Error::unsupported(format!(
                "the function's stack frame is larger than {} MiB",
                MAX_BYTES >> 20
            )));
        }
        let mut frame =
            Self { backend, routine, allocation, bytes: 0, dynamic, slots, saved: Vec::new(), top_bytes: 0 };
        frame.saved = frame.written_saved_registers();
        let variadic_words = if routine.variadic { backend.argument_registers().len() } else { 0 };
        let resize = |frame: &mut Self| {
            frame.top_bytes = 4 * (frame.saved.len() + variadic_words) as u32;
            frame.bytes = (end as u32 + frame.top_bytes).next_multiple_of(ALIGN);
        };
        resize(&mut frame);
        if frame.uses_link() {
            frame.saved.insert(0, backend.machine.convention.link);
            resize(&mut frame);
        }
        Ok(frame)
    }

    fn written_saved_registers(&self) -> Vec<Register> {
        let written = self.allocation.blocks.values().flat_map(|block| &block.steps).flat_map(|step| match step {
            Step::Run { defs, .. } => defs.as_slice(),
            Step::Copy { to: Location::Register(register), .. } => std::slice::from_ref(register),
            Step::Copy { .. } => &[],
        });
        let all = written.copied().chain([self.base()]);
        all.filter(|&register| self.backend.registers.is_saved(register)).sorted_unstable().dedup().collect()
    }

    /// Whether the function calls, or needs the link register to reach some part of its frame.
    fn uses_link(&self) -> bool {
        let is_far = |offset: u32| !self.backend.repertoire.offset_field().fits(offset);
        let mut insts = self.routine.blocks.values().flat_map(|block| &block.insts);
        let far_constants = self
            .routine
            .values
            .values()
            .any(|constant| matches!(*constant, Some(Constant::Frame(area)) if is_far(self.offset(area))));
        is_far(self.bytes)
            || far_constants
            || self
                .backend
                .repertoire
                .fitting(Role::Load, self.bytes)
                .and(self.backend.repertoire.fitting(Role::Store, self.bytes))
                .is_none()
            || insts.any(|inst| matches!(inst.kind, Kind::Call(_)) || self.far_offset(inst).is_some())
    }

    fn base(&self) -> Register {
        self.backend.fixed_register(Value::FRAME, self.routine).unwrap_or_default()
    }

    fn offset(&self, area: Area) -> u32 {
        match area {
            Area::Outgoing(word) => 4 * word,
            Area::Dynamic => self.dynamic,
            Area::Spill(word) => self.dynamic + 4 * word,
            Area::Slot(slot) => self.slots[slot],
            Area::Incoming(word) => {
                (self.bytes + 4 * word).wrapping_sub(4 * self.backend.argument_registers().len() as u32)
            }
        }
    }

    /// An offset into the frame that its field cannot hold, with its place among the immediates.
    fn far_offset<R>(&self, inst: &Inst<R>) -> Option<(usize, u32)> {
        let Kind::Machine(id) = inst.kind else { return None };
        inst.immediates.iter().enumerate().find_map(|(index, immediate)| match *immediate {
            Immediate::Frame(area, bytes) => Some((index, self.offset(area).wrapping_add(bytes)))
                .filter(|far| !self.backend.machine.instructions[id].immediates[index].fits(far.1)),
            _ => None,
        })
    }

    /// Each block's instructions, with the prologue or the epilogue if it has one, and without its exit.
    pub fn bodies(&self, cfg: &Cfg, shrink_wrap: bool) -> SecondaryMap<BlockId, Vec<Inst<Register>>> {
        let mut bodies: SecondaryMap<BlockId, Vec<Inst<Register>>> = SecondaryMap::new();
        for &id in cfg.reverse_postorder() {
            for step in &self.allocation.blocks[id].steps {
                match step {
                    Step::Run { inst, defs, uses } => {
                        self.run(&self.routine.blocks[id].insts[*inst], defs, uses, &mut bodies[id])
                    }
                    Step::Copy { to, from, .. } => self.copy(*to, *from, &mut bodies[id]),
                }
            }
        }
        let convention = &self.backend.machine.convention;
        let is_base = |&register: &Register| register == convention.stack_pointer || register == self.base();
        let needs_frame = |inst: &Inst<Register>| {
            inst.uses.iter().chain(&inst.defs).any(is_base) || inst.defs.iter().any(|def| self.saved.contains(def))
        };
        let framed = shrink_wrap::framed_blocks(cfg, |id| {
            !shrink_wrap
                || bodies[id].iter().any(needs_frame)
                || self.allocation.blocks[id].exit_uses.iter().any(is_base)
        });
        for &id in cfg.reverse_postorder().iter().filter(|&&id| framed[id]) {
            if shrink_wrap::opens_frame(cfg, &framed, id) {
                let body = std::mem::take(&mut bodies[id]);
                self.prologue(&mut bodies[id]);
                bodies[id].extend(body);
            }
            if matches!(self.routine.blocks[id].exit, Exit::Return | Exit::TailCall(_)) {
                self.epilogue(&mut bodies[id]);
            }
        }
        bodies
    }

    fn role(&self, role: Role, result: Register, registers: &[Register], immediates: &[Immediate]) -> Inst<Register> {
        self.backend.repertoire.get(role).inst(self.backend.machine.convention.zero, result, registers, immediates)
    }

    /// Adds `inst`, with numbers for its offsets into the frame.
    fn emit(&self, mut inst: Inst<Register>, insts: &mut Vec<Inst<Register>>) {
        if let (Some((index, offset)), Kind::Machine(id)) = (self.far_offset(&inst), inst.kind)
            && let instruction = &self.backend.machine.instructions[id]
            && let Some((base, _)) = select::base_and_offset(instruction)
        {
            let low = instruction.immediates[index].truncate(offset);
            inst.uses[base] = self.add_to_link(
                inst.uses[base],
                offset.wrapping_sub(low),
                self.backend.machine.convention.link,
                insts,
            );
            inst.immediates[index] = Immediate::Number(low);
        }
        for immediate in &mut inst.immediates {
            if let Immediate::Frame(area, bytes) = *immediate {
                *immediate = Immediate::Number(self.offset(area).wrapping_add(bytes));
            }
        }
        insts.push(inst);
    }

    /// `result = base + amount`, by way of the link register.
    fn add_to_link(&self, base: Register, amount: u32, result: Register, insts: &mut Vec<Inst<Register>>) -> Register {
        let convention = &self.backend.machine.convention;
        insts.extend(self.backend.repertoire.make(Constant::Number(amount), convention.zero, base, convention.link));
        insts.push(self.role(Role::Binary(Op::Add), result, &[base, convention.link], &[]));
        result
    }

    fn run(&self, inst: &Inst, defs: &[Register], uses: &[Register], insts: &mut Vec<Inst<Register>>) {
        let (control, convention) = (&self.backend.control, &self.backend.machine.convention);
        let placed = match inst.kind {
            Kind::Call(callee) => self.backend.transfer(callee, uses, convention.link),
            Kind::SystemCall => control.system_call.inst(convention.zero, convention.zero, &[], &[]),
            kind => Inst {
                immediates: inst.immediates.clone(),
                cells: inst.cells.clone(),
                site: inst.site,
                ..Inst::new(kind, defs, uses)
            },
        };
        self.emit(Inst { line: inst.line, cycle: inst.cycle, ..placed }, insts);
    }

    fn copy(&self, to: Location, from: Source, insts: &mut Vec<Inst<Register>>) {
        let is_predicate = |place: Location| matches!(place, Location::Register(register) if register.is_predicate());
        match (self.backend.predicates.conversions, from) {
            (Some(conversions), Source::At(from)) if is_predicate(to) || is_predicate(from) => {
                self.copy_predicate(to, from, conversions, insts)
            }
            _ => self.copy_word(to, from, insts),
        }
    }

    fn copy_predicate(&self, to: Location, from: Location, conversions: Conversions, insts: &mut Vec<Inst<Register>>) {
        let [result, operand] = [to, from].map(|place| {
            if let Location::Register(register) = place { register } else { self.backend.registers.bridge }
        });
        if from != Location::Register(operand) {
            self.copy_word(Location::Register(operand), Source::At(from), insts);
        }
        let instruction = match (result.is_predicate(), operand.is_predicate()) {
            (true, true) => conversions.copy,
            (true, false) => conversions.set,
            (false, _) => conversions.get,
        };
        insts.push(Inst::new(Kind::Machine(instruction), &[result], &[operand]));
        if to != Location::Register(result) {
            self.copy_word(to, Source::At(Location::Register(result)), insts);
        }
    }

    fn copy_word(&self, to: Location, from: Source, insts: &mut Vec<Inst<Register>>) {
        let zero = self.backend.machine.convention.zero;
        let access = |role: Role, register: Register, word: u32| {
            let area = Area::Spill(word);
            self.role(role, register, &[self.base(), register], &[Immediate::Frame(area, 0)])
                .touching(Cell::Frame { area, store: role == Role::Store })
        };
        let made = match (to, from) {
            (Location::Register(to), Source::At(Location::Register(from))) => {
                smallvec::smallvec![self.role(Role::Move, to, &[from], &[])]
            }
            (Location::Register(to), Source::At(Location::Spill(word))) => {
                smallvec::smallvec![access(Role::Load, to, word)]
            }
            (Location::Spill(word), Source::At(Location::Register(from))) => {
                smallvec::smallvec![access(Role::Store, from, word)]
            }
            (Location::Register(to), Source::Constant(value)) => self.routine.values[value]
                .map(|constant| self.backend.repertoire.make(constant, zero, self.base(), to))
                .unwrap_or_default(),
            (Location::Spill(_), _) => unreachable!("the allocator stores only from registers"),
        };
        made.into_iter().for_each(|inst| self.emit(inst, insts));
    }

    /// Moves the stack pointer without touching the link register, in steps that keep it aligned.
    fn nudge(&self, amount: i32, insts: &mut Vec<Inst<Register>>) {
        let stack = self.backend.machine.convention.stack_pointer;
        let reach = (i32::MAX >> (32 - self.backend.repertoire.offset_field().bits)) & -(ALIGN as i32);
        let mut rest = amount;
        while rest != 0 {
            let step = rest.clamp(-reach, reach);
            insts.push(
                self.role(Role::WithImmediate(Op::Add), stack, &[stack], &[Immediate::Number(step as u32)])
                    .touching(Cell::Everything),
            );
            rest -= step;
        }
    }

    /// How much of the frame is open while the registers are saved: all of it, if every offset is in reach.
    fn first_bytes(&self) -> u32 {
        let in_reach = [Role::WithImmediate(Op::Add), Role::Load, Role::Store]
            .iter()
            .all(|&role| self.backend.repertoire.get(role).field().fits(self.bytes));
        if in_reach { self.bytes } else { self.top_bytes.next_multiple_of(ALIGN) }
    }

    fn transfer_saved(&self, role: Role, insts: &mut Vec<Inst<Register>>) {
        let stack = self.backend.machine.convention.stack_pointer;
        for (word, &register) in (0..).zip(&self.saved) {
            let offset = self.first_bytes() - self.top_bytes + 4 * word;
            let cell =
                Cell::Frame { area: Area::Spill(self.allocation.spill_words + word), store: role == Role::Store };
            insts.push(self.role(role, register, &[stack, register], &[Immediate::Number(offset)]).touching(cell));
        }
    }

    fn prologue(&self, insts: &mut Vec<Inst<Register>>) {
        let stack = self.backend.machine.convention.stack_pointer;
        self.nudge(-(self.first_bytes() as i32), insts);
        self.transfer_saved(Role::Store, insts);
        if self.bytes > self.first_bytes() {
            self.add_to_link(stack, self.first_bytes().wrapping_sub(self.bytes), stack, insts);
            insts.push(Inst::new(Kind::Fence, &[], &[]));
        }
        insts.extend((self.base() != stack).then(|| self.role(Role::Move, self.base(), &[stack], &[])));
    }

    fn epilogue(&self, insts: &mut Vec<Inst<Register>>) {
        let stack = self.backend.machine.convention.stack_pointer;
        insts.extend(
            (self.base() != stack)
                .then(|| self.role(Role::Move, stack, &[self.base()], &[]).touching(Cell::Everything)),
        );
        if self.bytes > self.first_bytes() {
            insts.push(Inst::new(Kind::Fence, &[], &[]));
            self.add_to_link(stack, self.bytes - self.first_bytes(), stack, insts);
        }
        self.transfer_saved(Role::Load, insts);
        self.nudge(self.first_bytes() as i32, insts);
    }
}

impl Backend {
    /// A call that leaves the return address in `link`, or with the zero register there, a jump. The address of a callee
    /// that is not named is the last of `uses`.
    pub(super) fn transfer(&self, callee: Option<SymbolId>, uses: &[Register], link: Register) -> Inst<Register> {
        let (control, zero) = (&self.control, self.machine.convention.zero);
        match callee {
            Some(symbol) => {
                let target = Immediate::Address(Place::Symbol(symbol), 0, Part::Whole);
                if link == zero { &control.jump } else { &control.call }.inst(zero, link, &[], &[target])
            }
            None => if link == zero { &control.jump_to_register } else { &control.call_register }.inst(
                zero,
                link,
                &uses[uses.len() - 1..],
                &[],
            ),
        }
    }
}
