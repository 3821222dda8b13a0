//! Runs a block's steps as three-address instructions on an array of words.

use super::block::{Action, Block, Exit, HOME_SLOTS, Value};
use super::fault::Fault;
use super::memory::Memory;
use crate::ir::{Op, Width};

/// The registers, the values of the block that is running, and the private states. Any `u16` indexes it.
pub(super) type Slots = [u32; 1 << 16];

/// Is never written.
const ZERO: u16 = HOME_SLOTS;
/// Three slots for constants that an instruction has no room for.
const CONSTANTS: u16 = ZERO + 1;
const FIRST_STEP: u16 = CONSTANTS + 3;

macro_rules! kinds {
    ($($op:ident)*) => {
        /// The common operations have a kind each, so that one jump finds their code.
        #[derive(Clone, Copy)]
        enum Kind {
            $($op,)*
            Select,
            /// The operation that `Routine::others` lists at `constant`.
            Other,
            LoadByte,
            LoadSignedByte,
            LoadHalf,
            LoadSignedHalf,
            LoadWord,
            StoreByte,
            StoreHalf,
            StoreWord,
            ReadState,
            WriteState,
            MoveStack,
        }

        impl Kind {
            fn binary(op: Op) -> Option<Self> {
                match op {
                    $(Op::$op => Some(Self::$op),)*
                    _ => None,
                }
            }
        }

        impl Routine {
            /// Runs the steps, and tells `access` the step, the address and whether it writes, before each access.
            /// On a fault, gives the index of its step.
            #[inline(always)]
            pub fn run(
                &self,
                slots: &mut Slots,
                memory: &mut Memory,
                mut access: impl FnMut(usize, u32, bool),
            ) -> Result<(), (usize, Fault)> {
                for instruction in &self.instructions {
                    let &Instruction { kind, result, a, b, constant, step } = instruction;
                    let (a, b) = (slots[usize::from(a)], slots[usize::from(b)]);
                    macro_rules! load {
                        ($width:ident, $signed:literal) => {{
                            let address = a.wrapping_add(constant);
                            access(step.into(), address, false);
                            memory.read(address, Width::$width, $signed).ok_or((step.into(), Fault::Load(address)))?
                        }};
                    }
                    macro_rules! store {
                        ($width:ident) => {{
                            let address = a.wrapping_add(constant);
                            access(step.into(), address, true);
                            memory.write(address, Width::$width, b).ok_or((step.into(), Fault::Store(address)))?;
                            continue;
                        }};
                    }
                    slots[usize::from(result)] = match kind {
                        $(Kind::$op => Op::$op.evaluate(a, b | constant, 0),)*
                        Kind::Select => Op::Select.evaluate(a, b, slots[usize::from(constant as u16)]),
                        Kind::Other => evaluate(self.others[constant as usize], a, b),
                        Kind::LoadByte => load!(Byte, false),
                        Kind::LoadSignedByte => load!(Byte, true),
                        Kind::LoadHalf => load!(Half, false),
                        Kind::LoadSignedHalf => load!(Half, true),
                        Kind::LoadWord => load!(Word, false),
                        Kind::StoreByte => store!(Byte),
                        Kind::StoreHalf => store!(Half),
                        Kind::StoreWord => store!(Word),
                        Kind::ReadState => slots[usize::from((a + constant) as u16)],
                        Kind::WriteState => {
                            slots[usize::from((a + constant) as u16)] = b;
                            continue;
                        }
                        Kind::MoveStack if memory.overflows(a, b) => return Err((step.into(), Fault::StackOverflow)),
                        Kind::MoveStack => continue,
                    };
                }
                Ok(())
            }
        }
    };
}

kinds!(Add Sub Mul MulHs MulHu DivS DivU RemS RemU And Or Xor Shl ShrU ShrS Rotr Eq Ne LtS LtU GeS GeU);

#[inline(never)]
fn evaluate(op: Op, a: u32, b: u32) -> u32 {
    op.evaluate(a, b, 0)
}

#[derive(Clone, Copy)]
struct Instruction {
    kind: Kind,
    result: u16,
    a: u16,
    b: u16,
    step: u16,
    /// An access's offset, or the second operand where `b` is [`ZERO`].
    constant: u32,
}

/// A slot or a constant: the other is zero.
#[derive(Clone, Copy)]
pub(super) struct Source(u16, u32);

impl Source {
    #[inline(always)]
    pub fn get(self, slots: &Slots) -> u32 {
        slots[usize::from(self.0)] | self.1
    }
}

/// A block's [`Exit`], for the interpreter.
#[derive(Clone, Copy)]
pub(super) enum Ending {
    Next,
    Jump(Source),
    Branch { comparison: Comparison, a: Source, b: Source, target: Source },
    SystemCall,
    Fault(Fault),
}

/// Any integer comparison, in a form that takes no jump to evaluate.
#[derive(Clone, Copy)]
pub(super) struct Comparison {
    /// Flips the sign bits, which makes a signed comparison an unsigned one.
    bias: u32,
    if_less: bool,
    if_equal: bool,
    if_greater: bool,
}

impl Comparison {
    fn new(op: Op) -> Self {
        let holds = |a, b| op.evaluate(a, b, 0) == 1;
        let bias = u32::from(matches!(op, Op::LtS | Op::GeS)) << 31;
        Self { bias, if_less: holds(0, 1), if_equal: holds(0, 0), if_greater: holds(1, 0) }
    }

    #[inline(always)]
    pub fn holds(self, a: u32, b: u32) -> bool {
        let (a, b) = (a ^ self.bias, b ^ self.bias);
        (a < b) & self.if_less | (a == b) & self.if_equal | (a > b) & self.if_greater
    }
}

pub(super) struct Routine {
    instructions: Vec<Instruction>,
    others: Vec<Op>,
    pub ending: Ending,
}

impl Routine {
    pub fn new(block: &Block) -> Self {
        let source = |value: Value| match value {
            Value::Const(constant) => Source(ZERO, constant),
            Value::Entry(register) => Source(register.0, 0),
            Value::Step(step) => Source(block.steps[step as usize].home.unwrap_or(FIRST_STEP + step as u16), 0),
        };
        let ending = match block.exit {
            Exit::Next => Ending::Next,
            Exit::Jump(target) => Ending::Jump(source(target)),
            Exit::Branch { op, a, b, target } => {
                Ending::Branch { comparison: Comparison::new(op), a: source(a), b: source(b), target: source(target) }
            }
            Exit::SystemCall => Ending::SystemCall,
            Exit::Fault(fault) => Ending::Fault(fault),
        };
        let mut routine = Self { instructions: Vec::with_capacity(block.steps.len()), others: Vec::new(), ending };
        for (index, step) in block.steps.iter().enumerate() {
            routine.add(
                step.action,
                index as u16,
                source(Value::Step(index as u32)).0,
                step.action.operands().map(source),
            );
        }
        routine
    }

    fn add(&mut self, action: Action, step: u16, result: u16, operands: [Source; 3]) {
        let instructions = &mut self.instructions;
        let mut slot = |index: u16| match operands[usize::from(index)] {
            Source(slot, 0) => slot,
            Source(_, constant) => {
                instructions.push(Instruction {
                    kind: Kind::Or,
                    result: CONSTANTS + index,
                    a: ZERO,
                    b: ZERO,
                    step,
                    constant,
                });
                CONSTANTS + index
            }
        };
        let [first, second, _] = operands;
        let (kind, a, b, constant) = match action {
            Action::Copy(_) => (Kind::Or, first.0, ZERO, first.1),
            Action::Compute(Op::Select, _) => (Kind::Select, slot(0), slot(1), slot(2).into()),
            Action::Compute(op, _) if let Some(kind) = Kind::binary(op) => (kind, slot(0), second.0, second.1),
            Action::Compute(op, _) => {
                self.others.push(op);
                (Kind::Other, slot(0), slot(1), self.others.len() as u32 - 1)
            }
            Action::Load { offset, width, signed, .. } => {
                let kinds = if signed {
                    [Kind::LoadSignedByte, Kind::LoadSignedHalf]
                } else {
                    [Kind::LoadByte, Kind::LoadHalf]
                };
                (
                    kinds.get(width as usize).copied().unwrap_or(Kind::LoadWord),
                    first.0,
                    ZERO,
                    first.1.wrapping_add(offset),
                )
            }
            Action::Store { offset, width, .. } => (
                [Kind::StoreByte, Kind::StoreHalf, Kind::StoreWord][width as usize],
                first.0,
                slot(1),
                first.1.wrapping_add(offset),
            ),
            Action::ReadState { first, .. } => (Kind::ReadState, slot(0), ZERO, first.into()),
            Action::WriteState { first, .. } => (Kind::WriteState, slot(0), slot(1), first.into()),
            Action::MoveStack { .. } => (Kind::MoveStack, slot(0), slot(1), 0),
        };
        self.instructions.push(Instruction { kind, result, a, b, step, constant });
    }
}
