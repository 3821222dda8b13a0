//! A processor as the compiler, the simulator and the explorer see it.

use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;

use super::{Encoding, FreeSpace, Role, Syntax};
use crate::ir::{Formula, Gates, Op, State, id};

id! {
    /// An instruction of a [`Machine`].
    InstructionId, "instruction"
}

id! {
    /// A kind of functional unit of a [`Machine`].
    UnitId, "unit"
}

/// A general register by its number, or a predicate register, whose numbers follow those of any general one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Register(pub u16);

impl Register {
    pub const MAX_GENERAL: u16 = 256;
    pub const MAX_PREDICATES: u16 = 64;
    /// More than the index of any register.
    pub const LIMIT: u16 = Self::MAX_GENERAL + Self::MAX_PREDICATES;

    pub fn predicate(number: u16) -> Self {
        Self(Self::MAX_GENERAL + number)
    }

    pub fn is_predicate(self) -> bool {
        self.0 >= Self::MAX_GENERAL
    }

    /// Its number among the registers of its kind.
    pub fn number(self) -> u16 {
        self.0 % Self::MAX_GENERAL
    }

    pub fn index(self) -> usize {
        usize::from(self.0)
    }
}

/// What the registers are for. Those that it does not name are caller-saved.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Convention {
    /// Reads as 0 and ignores writes.
    pub zero: Register,
    pub stack_pointer: Register,
    /// Where a call leaves the return address.
    pub link: Register,
    /// The first words of a call's or a system call's arguments; at least five. The first two also hold its result.
    pub arguments: Vec<Register>,
    pub callee_saved: Vec<Register>,
    /// Never touched by compiled code.
    pub reserved: Vec<Register>,
    /// Holds the number of a system call. It is none of the first five arguments.
    pub system_call: Register,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unit {
    pub name: String,
    pub count: u32,
}

/// A set-associative cache that evicts the line used least recently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cache {
    pub bytes: u32,
    pub line_bytes: u32,
    pub ways: u32,
    /// Cycles from a miss until memory starts to deliver the line.
    pub miss_cycles: u32,
}

/// What stands between the core and its memory. Without a cache, every access is a hit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemorySystem {
    pub instruction_cache: Option<Cache>,
    pub data_cache: Option<Cache>,
    /// Whether a store that misses fetches its line. If not, it goes to the write buffer.
    pub write_allocate: bool,
    /// How many lines can wait to be written.
    pub write_buffer: u32,
    pub bytes_per_cycle: u32,
    pub dam: Option<Dam>,
    pub apb: Option<Apb>,
    /// Whether the compiler may test at run time that a loop's arrays do not overlap.
    pub rtmd: bool,
}

/// A table of the loads that ran ahead of stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dam {
    pub entries: u32,
    /// Cycles lost by a check that must load again.
    pub miss_cycles: u32,
}

/// An array prefetch buffer, which fetches lines of the data cache's size past that cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Apb {
    pub bytes: u32,
    pub streams: u32,
    /// Cycles until a new stream's first line arrives.
    pub start_cycles: u32,
}

/// The values that an immediate operand can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImmediateField {
    /// How many bits are encoded.
    pub bits: u8,
    pub signed: bool,
    /// The value is the encoded number shifted left by this much.
    pub shift: u8,
    /// Whether the value is an address, encoded as its distance from the bundle's own.
    pub relative: bool,
}

impl ImmediateField {
    /// The nearest value that the field holds: `value` without the bits that are not encoded, extended to a word.
    pub fn truncate(self, value: u32) -> u32 {
        let unused = 32u32.saturating_sub(u32::from(self.bits + self.shift));
        let high = (value >> self.shift << self.shift).unbounded_shl(unused);
        if self.signed { (high as i32).unbounded_shr(unused) as u32 } else { high.unbounded_shr(unused) }
    }

    /// Whether the field can hold `value`; for a relative one, that is the distance.
    pub fn fits(self, value: u32) -> bool {
        self.truncate(value) == value
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Instruction {
    pub name: String,
    /// Its meaning, in canonical form.
    pub does: Formula,
    /// How many registers it reads: the [`Op::Input`]s of `does`.
    pub inputs: usize,
    /// The field of each [`Op::Immediate`] of `does`.
    pub immediates: Vec<ImmediateField>,
    /// Pairs of an output and an input that share one register field, and so must be the same register.
    pub ties: Vec<(u8, u8)>,
    /// The operands that are predicate registers, the result first.
    pub predicates: Vec<Role>,
    pub unit: UnitId,
    /// Cycles from its issue until its results can be read.
    pub latency: u32,
    /// Cycles from its issue until the unit takes another.
    pub occupancy: u32,
    /// Cycles for which it holds up the issue of later bundles: 1, or more if it blocks or takes longer to fetch.
    pub issue_cycles: u32,
    pub bytes: u32,
    /// Whether it is part of an extension. The optimiser sees only the other instructions.
    pub custom: bool,
    /// The cycles that its own logic takes: `latency` without what the core adds to it.
    pub stages: u32,
    /// Cycles lost when it jumps.
    pub branch_penalty: u32,
    /// Of a unit that holds one copy of a custom instruction and nothing else; 0 for the others.
    pub area: Gates,
    /// How many copies of that logic there are.
    pub copies: u32,
    pub encoding: Encoding,
    pub syntax: Syntax,
}

impl Instruction {
    /// How many copies of its unit it takes: one, or one for each load and store.
    pub fn unit_demand(&self) -> u32 {
        self.does.operations().filter(|op| op.access_width().is_some()).count().max(1) as u32
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Machine {
    pub name: String,
    /// The general registers' names, by number.
    pub registers: Vec<String>,
    /// How many registers of one bit there are, for conditions.
    pub predicates: u16,
    /// The private registers and RAMs, which only instructions that are called by name use.
    pub states: Vec<(String, State)>,
    pub convention: Convention,
    /// How many operations a bundle holds at most.
    pub slots: u32,
    pub units: PrimaryMap<UnitId, Unit>,
    pub instructions: PrimaryMap<InstructionId, Instruction>,
    /// Cycles lost by a taken branch or a jump.
    pub branch_penalty: u32,
    pub clock_ns: f64,
    /// The part of a cycle that is left for an instruction's own logic.
    pub logic_ns: f64,
    /// With the caches, and without the custom instructions.
    pub base_area: Gates,
    pub memory: MemorySystem,
    /// Register `n` can always be named as this and `n`.
    pub register_prefix: String,
    /// The number in the header of its ELF files.
    pub elf_machine: u16,
    /// Where custom instructions are encoded, shortest word first.
    pub free_spaces: Vec<FreeSpace>,
    /// Cycles that the core adds to a custom instruction's own.
    pub custom_overhead: u32,
    /// The name of the unit that runs custom instructions, unless each has its own.
    pub custom_unit: Option<String>,
    /// What its files say beyond the bundled machine that they extend.
    pub(super) source: toml::Table,
}

impl Machine {
    pub fn find(&self, name: &str) -> Option<InstructionId> {
        self.instructions.iter().find(|(_, instruction)| instruction.name == name).map(|(id, _)| id)
    }

    pub fn register_name(&self, register: Register) -> String {
        if register.is_predicate() {
            format!("p{}", register.number())
        } else {
            self.registers[register.index()].clone()
        }
    }

    /// More than the index of any of its registers.
    pub fn register_limit(&self) -> usize {
        if self.predicates > 0 { Register::predicate(self.predicates).index() } else { self.registers.len() }
    }

    /// The register that `number` names in the field of `role`, if there is one.
    pub fn register_in(&self, instruction: &Instruction, role: Role, number: u32) -> Option<Register> {
        match u16::try_from(number).ok()? {
            number if instruction.predicates.contains(&role) => {
                (number < self.predicates).then(|| Register::predicate(number))
            }
            number => (usize::from(number) < self.registers.len()).then_some(Register(number)),
        }
    }

    /// The base instruction that loads a word.
    pub fn word_load(&self) -> Option<&Instruction> {
        let loads = |instruction: &&Instruction| instruction.does.operations().any(|op| op == Op::LOAD_WORD);
        self.instructions.values().filter(|instruction| !instruction.custom).find(loads)
    }

    /// Whether standard RISC-V tools know its base instructions.
    pub fn is_risc_v(&self) -> bool {
        self.elf_machine == 243
    }

    /// The base instruction that applies `op` to registers and does nothing else.
    pub fn instruction_for(&self, op: Op) -> Option<&Instruction> {
        self.instructions.values().find(|instruction| {
            let does = &instruction.does;
            !instruction.custom
                && matches!(does.outputs[..], [output] if does.graph[output].op == op)
                && does.operations().count() == 1
                && Some(instruction.inputs) == op.arity()
        })
    }
}

/// An instruction with its operands, numbered as in its formula. Decoded, an immediate is the value that the formula
/// sees; in assembly it may still be a symbol.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Operation<Immediate = u32> {
    pub instruction: InstructionId,
    pub outputs: SmallVec<[Register; 8]>,
    pub inputs: SmallVec<[Register; 8]>,
    pub immediates: SmallVec<[Immediate; 1]>,
}

impl<Immediate> Operation<Immediate> {
    /// The same operation, with what `convert` gives for each immediate and its index.
    pub fn map_immediates<Other>(&self, convert: impl Fn(usize, &Immediate) -> Other) -> Operation<Other> {
        let immediates =
            self.immediates.iter().enumerate().map(|(index, immediate)| convert(index, immediate)).collect();
        Operation {
            instruction: self.instruction,
            outputs: self.outputs.clone(),
            inputs: self.inputs.clone(),
            immediates,
        }
    }
}
