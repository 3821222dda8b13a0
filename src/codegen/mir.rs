//! A function in the machine's own instructions: over SSA values until allocation, and over registers after it.

use cranelift_entity::{EntityRef, PrimaryMap};
use smallvec::SmallVec;

use super::Part;
use crate::ir::{BlockId, Cfg, Line, NodeId, Op, SiteId, Slot, SlotId, SymbolId, Table, id};
use crate::machine::{ImmediateField, InstructionId};

id! {
    /// A virtual register.
    Value, "r"
}

impl Value {
    pub const ZERO: Self = Self(0);
    pub const STACK: Self = Self(1);
    /// The base of the frame: the stack pointer, unless the function moves that as it runs.
    pub const FRAME: Self = Self(2);
    pub const FIXED: usize = 3;

    /// Whether it always lives in one register, which the allocator does not manage.
    pub fn is_fixed(self) -> bool {
        self.index() < Self::FIXED
    }
}

/// Something that the linker gives an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Symbol(SymbolId),
    Table(Table),
    /// A word for the accesses that are not to happen.
    Nowhere,
    /// The targets of the switch that ends this block.
    JumpTable(BlockId),
}

/// A part of the stack frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Area {
    /// A word of a call's arguments that does not fit in the registers, counted from the first such.
    Outgoing(u32),
    /// Where those end, and what is allocated at run time starts.
    Dynamic,
    Spill(u32),
    Slot(SlotId),
    /// The function's own argument word of this number, be it passed on the stack or saved there for `va_arg`.
    Incoming(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Immediate {
    Number(u32),
    Address(Place, u32, Part),
    /// So many bytes into an area, measured from the frame's base.
    Frame(Area, u32),
    Block(BlockId),
    /// The bundle this many after the one that holds the operand.
    Ahead(u32),
}

/// A value that can be made anywhere, so that it is never spilled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    Number(u32),
    Address(Place),
    /// An address without the part that an access adds in this field.
    High(Place, u32, ImmediateField),
    Frame(Area),
}

/// A comparison that a branch makes, of two registers or of a register and an immediate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Test {
    pub op: Op,
    pub immediate: Option<u32>,
    /// Whether its register is a predicate, which it compares with 0.
    pub on_predicate: bool,
}

impl Test {
    pub fn of_words(op: Op, immediate: Option<u32>) -> Self {
        Self { op, immediate, on_predicate: false }
    }

    pub fn negated(self) -> Self {
        Self { op: self.op.negated().unwrap_or(self.op), ..self }
    }

    pub fn registers(self) -> usize {
        2 - usize::from(self.immediate.is_some())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Machine(InstructionId),
    /// An instruction that is skipped if the test holds. After its own operands it uses the test's, and last the value
    /// that its result has when it is skipped.
    Guarded(InstructionId, Test),
    /// Starts the life of a constant. The allocator decides where it is really made.
    Constant,
    /// Uses the argument words that go in registers, and last the callee's address if it is not named.
    Call(Option<SymbolId>),
    /// Uses its number, then its arguments.
    SystemCall,
    /// Emits nothing, and nothing moves across it.
    Fence,
    /// A call, jump, branch or system call whose operands are in place. It closes its bundle.
    Control(InstructionId),
}

/// Memory that an instruction touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cell {
    /// That of an access of the IR, which [`Block::order`] orders.
    Node(NodeId),
    Frame {
        area: Area,
        store: bool,
    },
    Everything,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Inst<R = Value> {
    pub kind: Kind,
    pub defs: SmallVec<[R; 4]>,
    pub uses: SmallVec<[R; 4]>,
    pub immediates: SmallVec<[Immediate; 1]>,
    pub cells: SmallVec<[Cell; 1]>,
    /// The one access of the source that it makes.
    pub site: Option<SiteId>,
    pub line: Line,
    /// When it is to issue, counted from the start of its block, if a modulo schedule says.
    pub cycle: Option<u32>,
}

impl<R: Copy> Inst<R> {
    pub fn new(kind: Kind, defs: &[R], uses: &[R]) -> Self {
        let (immediates, cells, line, cycle) = Default::default();
        Self { kind, defs: defs.into(), uses: uses.into(), site: None, immediates, cells, line, cycle }
    }

    pub fn touching(mut self, cell: Cell) -> Self {
        self.cells.push(cell);
        self
    }

    /// The machine's instruction, once it is one.
    pub fn instruction(&self) -> Option<InstructionId> {
        match self.kind {
            Kind::Machine(id) | Kind::Control(id) => Some(id),
            _ => None,
        }
    }

    /// Whether it destroys the caller-saved registers.
    pub fn is_call(&self) -> bool {
        matches!(self.kind, Kind::Call(_) | Kind::SystemCall)
    }

    /// Whether no instruction may move across it.
    pub fn is_barrier(&self) -> bool {
        self.is_call() || matches!(self.kind, Kind::Fence | Kind::Control(_))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Exit {
    Jump,
    /// Takes the first edge if the test holds.
    Branch(Test),
    /// Jumps to the address that it uses, which is that of one of its edges.
    Switch,
    Return,
    /// Has the operands of a [`Kind::Call`].
    TailCall(Option<SymbolId>),
    #[default]
    Trap,
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub block: BlockId,
    pub args: Vec<Value>,
    pub frequency: f32,
}

/// Two accesses, of which the first must run first.
#[derive(Clone, Copy, Debug)]
pub struct Order {
    pub first: NodeId,
    pub second: NodeId,
    /// Whether the first is a store, so that they cannot share a bundle.
    pub after_store: bool,
    /// Whether the second is a load that the first, a store, is not known to feed.
    pub doubtful: bool,
    /// How many iterations later the second is, in a block that loops to itself.
    pub distance: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub params: Vec<Value>,
    pub insts: Vec<Inst>,
    pub exit: Exit,
    pub exit_uses: SmallVec<[Value; 4]>,
    pub edges: Vec<Edge>,
    pub order: Vec<Order>,
    /// The loads that a prefetch buffer may serve, each with the distance between the lines that it needs.
    pub streams: Vec<(NodeId, u32)>,
    /// The block of the IR that runs once each time this one does.
    pub origin: Option<BlockId>,
    /// An estimate of how often it runs for each call.
    pub frequency: f32,
}

impl Block {
    /// Whether a block that loops to itself is expected to do so for more than a trip or two.
    pub fn repeats(&self) -> bool {
        self.frequency > 2.5 * self.edges.iter().map(|edge| edge.frequency).fold(f32::MAX, f32::min)
    }

    /// Stands for the exit in a schedule: it reads the exit's operands, and nothing moves past it.
    pub fn exit_inst(&self) -> Inst {
        Inst::new(Kind::Fence, &[], &self.exit_uses)
    }

    /// What the exit uses, the edges' arguments included.
    pub fn final_uses(&self) -> impl Iterator<Item = Value> + '_ {
        self.exit_uses.iter().chain(self.edges.iter().flat_map(|edge| &edge.args)).copied()
    }
}

/// A function. Its first blocks are those of the IR, under the same ids.
#[derive(Clone, Debug)]
pub struct Routine {
    pub blocks: PrimaryMap<BlockId, Block>,
    /// For each value, how to make it anew if it is a constant.
    pub values: PrimaryMap<Value, Option<Constant>>,
    pub slots: PrimaryMap<SlotId, Slot>,
    /// The most argument words that one of its calls passes on the stack.
    pub outgoing_words: u32,
    pub variadic: bool,
    /// Whether it allocates stack as it runs.
    pub dynamic: bool,
}

impl Routine {
    pub fn cfg(&self) -> Cfg {
        Cfg::new(self.blocks.values().map(|block| block.edges.iter().map(|edge| edge.block)))
    }
}
