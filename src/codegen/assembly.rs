//! What the back end hands to the linker: bundles and data whose addresses are still symbolic.

use cranelift_entity::PrimaryMap;

use crate::ir::{BlockId, Line, SiteId, SymbolId, id};
use crate::machine::{ImmediateField, Operation};

id! {
    /// A function or data object of an [`Assembly`].
    ItemId, "item"
}

/// An address that the linker will choose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// So many bytes into an item.
    Item(ItemId, u32),
    /// The bundle of this index in a function.
    Bundle(ItemId, u32),
}

/// Which part of an address an immediate holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Whole,
    /// What is left after [`Part::Low`] with this field is taken away.
    High(ImmediateField),
    /// What the operand's own field keeps of it: see [`ImmediateField::truncate`].
    Low,
}

/// An immediate operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Number(u32),
    Address(Target, Part),
}

/// Operations that issue together. There is at least one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bundle {
    pub operations: Vec<Operation<Operand>>,
    /// For each operation, the one access of the source that it makes. Only compiled code has these.
    pub sites: Vec<Option<SiteId>>,
    /// The source line of the first operation that has one.
    pub line: Line,
}

/// A function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Code {
    pub bundles: Vec<Bundle>,
    /// The function of the IR that it was compiled from.
    pub origin: Option<SymbolId>,
    /// For blocks of that function, the index of a bundle that starts a run of the block. A pipelined loop has several,
    /// whose counts add up.
    pub blocks: Vec<(BlockId, u32)>,
    pub loops: Vec<LoopTiming>,
}

/// How fast an innermost loop runs on a wide machine, and what keeps it from running faster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoopTiming {
    /// The header first.
    pub blocks: Vec<BlockId>,
    pub line: Line,
    /// Cycles from the start of one iteration to the next, without those that a taken branch loses.
    pub interval: u32,
    pub lower_bound: u32,
    pub bound: Bound,
    /// How many iterations are in flight at once.
    pub stages: u32,
    /// How many iterations start between two taken branches.
    pub copies: u32,
    /// How many loads of an iteration come from the prefetch buffer, and how many run ahead of a store.
    pub streamed: u32,
    pub advanced: u32,
}

/// What sets the lower bound on a loop's initiation interval.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Bound {
    Slots,
    Unit(String),
    Recurrence,
    /// A recurrence in which the access at the second line waits for one at the first, of an earlier iteration.
    Memory(Line, Line),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Contents {
    Code(Code),
    Data {
        size: u32,
        align: u32,
        /// The first bytes; the rest are zero.
        bytes: Vec<u8>,
        /// The offsets, in order, of the words that hold addresses.
        addresses: Vec<(u32, Target)>,
        writable: bool,
    },
    /// Left for another tool's linker to define.
    External,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    /// Unique in the assembly.
    pub name: String,
    pub global: bool,
    pub contents: Contents,
}

/// A compiled program. It starts at the item named [`Assembly::ENTRY`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Assembly {
    pub items: PrimaryMap<ItemId, Item>,
}

impl Assembly {
    pub const ENTRY: &'static str = "_start";
    /// A trap is a store to this address, which faults on every machine and needs no instruction of its own.
    pub const TRAP_ADDRESS: u32 = u32::MAX;
}
