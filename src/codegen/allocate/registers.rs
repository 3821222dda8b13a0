//! Which registers the allocator may hand out, and which ones the calling convention fixes.

use super::Registers;
use crate::codegen::Backend;
use crate::codegen::mir::{Exit, Inst, Kind, Routine, Value};
use crate::error::{Error, Result};
use crate::machine::{Machine, Register};

/// The link register is not among them: it is the scratch register for offsets that no immediate holds.
pub struct RegisterFile {
    /// Caller-saved registers, those least likely to be wanted for an argument first.
    pub unsaved: Vec<Register>,
    saved: Vec<Register>,
    is_saved: Vec<bool>,
    /// All are caller-saved.
    pub predicates: Vec<Register>,
    /// The register that a predicate passes through on its way to and from the frame. It is never allocated.
    pub bridge: Register,
}

impl RegisterFile {
    pub fn new(machine: &Machine) -> Result<Self> {
        let convention = &machine.convention;
        let special = [convention.zero, convention.stack_pointer, convention.link];
        let named = [&special[..], &convention.reserved, &convention.callee_saved, &convention.arguments].concat();
        let all = || (0..machine.registers.len()).map(|number| Register(number as u16));
        let mut unsaved: Vec<Register> = all().filter(|register| !named.contains(register)).collect();
        let saved: Vec<Register> =
            convention.callee_saved.iter().copied().filter(|register| !special.contains(register)).collect();
        let bridge = unsaved.pop_if(|_| machine.predicates > 0).unwrap_or(convention.zero);
        let lacks =
            |what: &str| Error::input(format!("machine `{}` has too few registers: none is {what}", machine.name));
        if saved.is_empty() {
            return Err(lacks("callee-saved").remedy("list one in `registers.callee_saved`, below `registers.count`"));
        }
        if unsaved.is_empty() {
            return Err(lacks("free for temporary values").remedy("leave one without a role, or two beside predicates"));
        }
        unsaved.extend(convention.arguments.iter().rev());
        let is_saved = (0..Register::LIMIT).map(|number| saved.contains(&Register(number))).collect();
        let predicates = (0..machine.predicates).map(Register::predicate).collect();
        Ok(Self { unsaved, is_saved, saved, predicates, bridge })
    }

    /// The callee-saved registers that `routine` has for its values.
    pub fn saved(&self, routine: &Routine) -> &[Register] {
        &self.saved[usize::from(routine.dynamic)..]
    }

    /// The caller-saved and the callee-saved registers of one kind.
    pub fn pools(&self, routine: &Routine, of_predicates: bool) -> (&[Register], &[Register]) {
        if of_predicates { (&self.predicates, &[]) } else { (&self.unsaved, self.saved(routine)) }
    }

    pub fn is_saved(&self, register: Register) -> bool {
        self.is_saved[register.index()]
    }

    /// How many registers `routine` has, and how many of those are caller-saved.
    pub fn counts(&self, routine: &Routine) -> (usize, usize) {
        (self.unsaved.len() + self.saved(routine).len(), self.unsaved.len())
    }
}

impl Backend {
    /// An even number of them, so that a 64-bit variadic argument is aligned in memory as it is in the registers.
    pub(in crate::codegen) fn argument_registers(&self) -> &[Register] {
        let all = &self.machine.convention.arguments;
        &all[..all.len() & !1]
    }

    pub(in crate::codegen) fn fixed_register(&self, value: Value, routine: &Routine) -> Option<Register> {
        match value {
            Value::ZERO => Some(self.machine.convention.zero),
            Value::FRAME if routine.dynamic => Some(self.registers.saved[0]),
            Value::FRAME | Value::STACK => Some(self.machine.convention.stack_pointer),
            _ => None,
        }
    }

    /// Where the operands of a call must be. Any other instruction has none.
    pub(super) fn call_registers(&self, inst: &Inst) -> Registers {
        let convention = &self.machine.convention;
        match inst.kind {
            Kind::SystemCall => {
                [convention.system_call].iter().chain(&convention.arguments).take(inst.uses.len()).copied().collect()
            }
            Kind::Call(callee) => self.passing(inst.uses.len(), callee.is_none()),
            _ => Registers::new(),
        }
    }

    /// Where the operands of an exit must be, if it leaves the function.
    pub(super) fn exit_registers(&self, exit: Exit, count: usize) -> Option<Registers> {
        match exit {
            Exit::Return => Some(self.passing(count, false)),
            Exit::TailCall(callee) => Some(self.passing(count, callee.is_none())),
            _ => None,
        }
    }

    fn passing(&self, count: usize, ends_in_callee: bool) -> Registers {
        let callee = &self.registers.unsaved[..usize::from(ends_in_callee)];
        self.argument_registers()[..count - callee.len()].iter().chain(callee).copied().collect()
    }
}
