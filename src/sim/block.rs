//! Decodes straight-line code into steps that run one after another, for the interpreter and the translator alike.
//!
//! Values are numbered as in SSA form, which gives a bundle's "reads before writes" for free and leaves only the last
//! write of each register. A fault ends the run, so nothing needs the registers in the middle of a block.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::fault::Fault;
use super::memory;
use super::routes::Route;
use crate::ir::{NodeId, Op, State, Width};
use crate::machine::{Machine, Operation, Register};
use crate::object::Image;

/// Where a block leaves a system call's number and five arguments, after the machine's registers.
pub(super) const SYSTEM_CALL_SLOTS: u16 = Register::LIMIT;
/// How many words a block can write.
pub(super) const HOME_SLOTS: u16 = SYSTEM_CALL_SLOTS + 6;
/// A block ends after the bundle that takes it past so many steps.
const USUAL_STEPS: usize = 512;
pub(super) const MAX_STEPS: usize = 44_000;
/// Where the words of the private states lie, after the values of any block.
pub(super) const STATE_SLOTS: u16 = 48_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Value {
    Const(u32),
    /// What the register held when the block started.
    Entry(Register),
    /// The result of the step of this index.
    Step(u32),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Action {
    Copy(Value),
    Compute(Op, [Value; 3]),
    Load {
        base: Value,
        offset: u32,
        width: Width,
        signed: bool,
    },
    Store {
        base: Value,
        offset: u32,
        width: Width,
        value: Value,
    },
    /// Reads the slot that is `index` past `first`. The index is within the state's span.
    ReadState {
        first: u16,
        index: Value,
    },
    WriteState {
        first: u16,
        index: Value,
        value: Value,
    },
    /// Faults if the stack pointer leaves the stack.
    MoveStack {
        old: Value,
        new: Value,
    },
}

impl Action {
    pub fn operands(self) -> [Value; 3] {
        let none = Value::Const(0);
        match self {
            Self::Compute(_, operands) => operands,
            Self::Copy(only) | Self::Load { base: only, .. } | Self::ReadState { index: only, .. } => {
                [only, none, none]
            }
            Self::Store { base: first, value: second, .. }
            | Self::WriteState { index: first, value: second, .. }
            | Self::MoveStack { old: first, new: second } => [first, second, none],
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub action: Action,
    /// The register that its result ends up in. Nothing after this step reads that register's entry value.
    pub home: Option<u16>,
    /// The index of the bundle that it belongs to.
    pub bundle: u32,
    pub route: Route,
}

/// How a block ends. Its operands are never the entry values of registers that the block writes.
#[derive(Clone, Copy, Debug)]
pub(super) enum Exit {
    Next,
    Jump(Value),
    /// Jumps if the comparison `op` holds.
    Branch {
        op: Op,
        a: Value,
        b: Value,
        target: Value,
    },
    SystemCall,
    /// The bundle at the block's end cannot run.
    Fault(Fault),
}

impl Exit {
    pub fn operands(self) -> SmallVec<[Value; 3]> {
        match self {
            Self::Jump(target) => [target].into_iter().collect(),
            Self::Branch { a, b, target, .. } => [a, b, target].into(),
            _ => SmallVec::new(),
        }
    }
}

pub(super) struct Bundle {
    pub address: u32,
    pub operations: Vec<Operation>,
}

pub(super) struct Block {
    pub start: u32,
    pub end: u32,
    pub bundles: Vec<Bundle>,
    pub steps: Vec<Step>,
    pub exit: Exit,
    /// Cycles lost if it jumps.
    pub penalty: u32,
}

impl Block {
    /// The block at `start`, which ends at a jump, after `max_bundles`, or before the address `stop`.
    pub fn decode(start: u32, image: &Image, machine: &Machine, max_bundles: usize, stop: Option<u32>) -> Self {
        let block = Self { start, end: start, bundles: Vec::new(), steps: Vec::new(), exit: Exit::Next, penalty: 0 };
        let mut lowering = Lowering { machine, nowhere: memory::stack_limit(image), block, written: Vec::new() };
        loop {
            let address = lowering.block.end;
            let bundle = machine.decode_bundle(image.code_at(address), address).ok_or(Fault::Illegal);
            if let Err(fault) = bundle.and_then(|(operations, length)| lowering.bundle(operations, length)) {
                lowering.block.exit = Exit::Fault(fault);
            }
            let block = &lowering.block;
            let full = block.bundles.len() >= max_bundles || block.steps.len() > USUAL_STEPS;
            if !matches!(block.exit, Exit::Next) || full || stop == Some(block.end) {
                return lowering.finish();
            }
        }
    }

    /// The address of its last bundle.
    pub fn last_address(&self) -> u32 {
        self.bundles.last().map_or(self.start, |bundle| bundle.address)
    }

    pub fn step_address(&self, step: usize) -> u32 {
        self.bundles.get(self.steps[step].bundle as usize).map_or(self.end, |bundle| bundle.address)
    }

    pub fn ends_in_system_call(&self) -> bool {
        matches!(self.exit, Exit::SystemCall)
    }
}

/// A jump that is taken if a comparison holds.
struct Transfer {
    comparison: Option<(Op, Value, Value)>,
    target: Value,
}

/// What a bundle does once all of its reads are done.
#[derive(Default)]
struct Effects {
    writes: Vec<(u16, Value)>,
    stores: Vec<Action>,
    transfers: Vec<Transfer>,
    system_call: bool,
}

struct Lowering<'m> {
    machine: &'m Machine,
    nowhere: u32,
    block: Block,
    /// The value of each register that has been written.
    written: Vec<(u16, Value)>,
}

impl Lowering<'_> {
    fn read(&self, register: Register) -> Value {
        let entry = if register == self.machine.convention.zero { Value::Const(0) } else { Value::Entry(register) };
        self.written.iter().find(|&&(slot, _)| slot == register.0).map_or(entry, |&(_, value)| value)
    }

    fn push(&mut self, action: Action) -> Value {
        self.block.steps.push(Step {
            action,
            home: None,
            bundle: self.block.bundles.len() as u32,
            route: Route::Cache,
        });
        Value::Step(self.block.steps.len() as u32 - 1)
    }

    fn compute(&mut self, op: Op, operands: [Value; 3]) -> Value {
        match operands {
            [Value::Const(a), Value::Const(b), Value::Const(c)] => Value::Const(op.evaluate(a, b, c)),
            [a, Value::Const(0), _] if matches!(op, Op::Add | Op::Or | Op::Xor) => a,
            [a @ Value::Const(_), b, c] if op.is_commutative() => self.compute(op, [b, a, c]),
            _ => self.push(Action::Compute(op, operands)),
        }
    }

    fn bundle(&mut self, operations: Vec<Operation>, length: u32) -> Result<(), Fault> {
        let (mut effects, steps) = (Effects::default(), self.block.steps.len());
        operations.iter().for_each(|operation| self.operation(operation, length, &mut effects));
        let twice = (1..effects.writes.len())
            .find(|&index| effects.writes[..index].iter().any(|write| write.0 == effects.writes[index].0));
        if twice.is_some() || self.block.steps.len() + effects.stores.len() > MAX_STEPS {
            self.block.steps.truncate(steps);
            return Err(twice.map_or(Fault::TooLarge, |index| Fault::TwoWrites(Register(effects.writes[index].0))));
        }
        for store in effects.stores {
            self.push(store);
        }
        let stack_pointer = self.machine.convention.stack_pointer;
        if effects.system_call {
            let convention = &self.machine.convention;
            let registers = std::iter::once(&convention.system_call).chain(&convention.arguments[..5]);
            effects.writes.extend((SYSTEM_CALL_SLOTS..).zip(registers.map(|&register| self.read(register))));
        }
        for (slot, new) in effects.writes {
            // A constant is a program setting up a stack of its own.
            if slot == stack_pointer.0 && !matches!(new, Value::Const(_)) && !self.is_increment(new) {
                self.push(Action::MoveStack { old: self.read(stack_pointer), new });
            }
            self.written.retain(|&(other, _)| other != slot);
            self.written.push((slot, new));
        }
        self.block.exit = if effects.system_call { Exit::SystemCall } else { self.exit(effects.transfers) };
        self.block.bundles.push(Bundle { address: self.block.end, operations });
        self.block.end = self.block.end.wrapping_add(length);
        Ok(())
    }

    fn is_increment(&self, value: Value) -> bool {
        let Value::Step(step) = value else { return false };
        matches!(self.block.steps[step as usize].action, Action::Compute(Op::Add, [_, Value::Const(..0x8000_0000), _]))
    }

    /// Of several jumps in one bundle, the first that is taken counts.
    fn exit(&mut self, mut transfers: Vec<Transfer>) -> Exit {
        let zero = Value::Const(0);
        let Some(mut merged) = transfers.pop() else { return Exit::Next };
        for earlier in transfers.into_iter().rev() {
            let [first, second] = [earlier.comparison, merged.comparison]
                .map(|comparison| comparison.map_or(Value::Const(1), |(op, a, b)| self.compute(op, [a, b, zero])));
            merged = Transfer {
                comparison: Some((Op::Ne, self.compute(Op::Or, [first, second, zero]), zero)),
                target: self.compute(Op::Select, [first, earlier.target, merged.target]),
            };
        }
        merged.comparison.map_or(Exit::Jump(merged.target), |(op, a, b)| Exit::Branch {
            op,
            a,
            b,
            target: merged.target,
        })
    }

    fn operation(&mut self, operation: &Operation, length: u32, effects: &mut Effects) {
        let instruction = &self.machine.instructions[operation.instruction];
        let (does, address) = (&instruction.does, self.block.end);
        let first_step = self.block.steps.len();
        let mut values: SmallVec<[Value; 16]> = SmallVec::new();
        for (id, node) in does.graph.iter() {
            let operands =
                [0, 1, 2].map(|index| node.args.get(index).map_or(Value::Const(0), |arg| values[arg.index()]));
            // The step that computes the first operand can be merged into this node if nothing else needs it.
            let needs =
                |other: NodeId| does.graph[other].args.iter().filter(|&arg| Some(arg) == node.args.first()).count();
            let alone = || {
                does.graph.iter().map(|(other, _)| needs(other)).sum::<usize>() == 1
                    && !does.outputs.contains(&does.graph[id].args[0])
                    && does.graph[does.graph[id].args[0]].args.iter().all(|arg| values[arg.index()] != operands[0])
            };
            let last = self
                .block
                .steps
                .len()
                .checked_sub(1)
                .filter(|&last| last >= first_step && operands[0] == Value::Step(last as u32));
            let mergeable = last.filter(|_| !node.op.is_pure() && alone()).map(|last| self.block.steps[last].action);
            values.push(match node.op {
                Op::Const(value) => Value::Const(value),
                Op::Input(index) => self.read(operation.inputs[usize::from(index)]),
                Op::Immediate(index) => Value::Const(operation.immediates[usize::from(index)]),
                Op::Nowhere => Value::Const(self.nowhere),
                Op::RestartStreams => self.restart_streams(),
                op if op.is_route() => self.route(op, operands, operation.outputs.first().copied().unwrap_or_default()),
                Op::Pc => Value::Const(address),
                Op::NextPc => Value::Const(address.wrapping_add(length)),
                Op::Load { width, signed } => {
                    let (base, offset) = self.address(operands[0], mergeable);
                    self.push(Action::Load { base, offset, width, signed })
                }
                Op::ReadState(state) => self.read_state(state, operands[0]),
                op if op.is_pure() => self.compute(op, operands),
                op => {
                    self.effect(op, operands, mergeable, effects);
                    Value::Const(0)
                }
            });
            if matches!(node.op, Op::Jump | Op::Branch) {
                self.block.penalty = self.block.penalty.max(instruction.branch_penalty);
                let is_call = operation.outputs.first().is_some_and(|&link| link != self.machine.convention.zero);
                if is_call && self.machine.memory.apb.is_some() {
                    self.restart_streams();
                }
            }
        }
        let outputs = operation
            .outputs
            .iter()
            .zip(&does.outputs)
            .filter(|&(&register, _)| register != self.machine.convention.zero);
        effects.writes.extend(outputs.map(|(register, output)| (register.0, values[output.index()])));
    }

    /// The first slot of `state`, and `index` cut to its span.
    fn state_place(&mut self, state: State, index: Value) -> (u16, Value) {
        let mask = Value::Const(u32::from(state.span()) - 1);
        (STATE_SLOTS + state.first, self.compute(Op::And, [index, mask, Value::Const(0)]))
    }

    fn read_state(&mut self, state: State, index: Value) -> Value {
        let ((first, index), zero) = (self.state_place(state, index), Value::Const(0));
        let word = self.push(Action::ReadState { first, index });
        if state.words == state.span() {
            return word;
        }
        let exists = self.compute(Op::LtU, [index, Value::Const(state.words.into()), zero]);
        self.compute(Op::Select, [exists, word, zero])
    }

    /// Sends a load, whose value goes to `register`, the way that `op` says.
    fn route(&mut self, op: Op, [load, operand, _]: [Value; 3], register: Register) -> Value {
        if let Value::Step(step) = load {
            self.block.steps[step as usize].route = match (op, operand) {
                (Op::Ahead, _) => Route::Ahead(register),
                (Op::Checked, _) => Route::Checked(register),
                (_, Value::Const(step)) => Route::Streamed(step),
                _ => Route::Cache,
            };
        }
        load
    }

    /// An access, so that the memory system sees it in its place among the others.
    fn restart_streams(&mut self) -> Value {
        let step =
            self.push(Action::Load { base: Value::Const(self.nowhere), offset: 0, width: Width::Word, signed: false });
        self.block.steps.last_mut().into_iter().for_each(|step| step.route = Route::Restart);
        step
    }

    fn effect(&mut self, op: Op, operands: [Value; 3], mergeable: Option<Action>, effects: &mut Effects) {
        match (op, mergeable) {
            (Op::Store(width), _) => {
                let (base, offset) = self.address(operands[0], mergeable);
                effects.stores.push(Action::Store { base, offset, width, value: operands[1] });
            }
            (Op::WriteState(state), _) => {
                let (first, index) = self.state_place(state, operands[0]);
                effects.stores.push(Action::WriteState { first, index, value: operands[1] });
            }
            (Op::Jump, _) => effects.transfers.push(Transfer { comparison: None, target: operands[0] }),
            (Op::Branch, Some(Action::Compute(comparison, [a, b, _]))) if comparison.negated().is_some() => {
                self.block.steps.pop();
                effects.transfers.push(Transfer { comparison: Some((comparison, a, b)), target: operands[1] });
            }
            (Op::Branch, _) => {
                effects
                    .transfers
                    .push(Transfer { comparison: Some((Op::Ne, operands[0], Value::Const(0))), target: operands[1] });
            }
            _ => effects.system_call = true,
        }
    }

    /// An address as a base and an offset.
    fn address(&mut self, address: Value, mergeable: Option<Action>) -> (Value, u32) {
        let Some(Action::Compute(Op::Add, [base, Value::Const(offset), _])) = mergeable else { return (address, 0) };
        self.block.steps.pop();
        (base, offset)
    }

    /// Sends each register's last value home: as it is computed if the old one is dead by then, or else at the end.
    fn finish(mut self) -> Block {
        let mut moves = std::mem::take(&mut self.written);
        moves.retain(|&(slot, value)| !is_entry(value, slot));
        let mut exit = self.block.exit;
        let operands: SmallVec<[&mut Value; 3]> = match &mut exit {
            Exit::Jump(target) => [target].into_iter().collect(),
            Exit::Branch { a, b, target, .. } => [a, b, target].into(),
            _ => SmallVec::new(),
        };
        for operand in operands.into_iter().filter(|operand| moves.iter().any(|&(slot, _)| is_entry(**operand, slot))) {
            *operand = self.push(Action::Copy(*operand));
        }
        self.block.exit = exit;

        let mut last_reads = [0; HOME_SLOTS as usize];
        let reads = self
            .block
            .steps
            .iter()
            .enumerate()
            .flat_map(|(index, step)| step.action.operands().map(|value| (index, value)));
        for (index, value) in reads.chain(moves.iter().map(|&(_, value)| (usize::MAX, value))) {
            if let Value::Entry(register) = value {
                last_reads[register.index()] = index;
            }
        }
        moves.retain(|&(slot, value)| match value {
            Value::Step(step) if last_reads[usize::from(slot)] <= step as usize => {
                *self.block.steps[step as usize].home.get_or_insert(slot) != slot
            }
            _ => true,
        });
        while !moves.is_empty() {
            match moves.iter().position(|&(slot, _)| moves.iter().all(|&(_, value)| !is_entry(value, slot))) {
                Some(index) => {
                    let (slot, value) = moves.remove(index);
                    self.block.steps.push(Step {
                        action: Action::Copy(value),
                        home: Some(slot),
                        bundle: 0,
                        route: Route::Cache,
                    });
                }
                None => {
                    let cyclic = Value::Entry(Register(moves[0].0));
                    let saved = self.push(Action::Copy(cyclic));
                    moves.iter_mut().filter(|(_, value)| *value == cyclic).for_each(|(_, value)| *value = saved);
                }
            }
        }
        self.block
    }
}

fn is_entry(value: Value, slot: u16) -> bool {
    matches!(value, Value::Entry(register) if register.0 == slot)
}
