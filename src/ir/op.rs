//! The primitive operations and what each computes. Every value is a 32-bit word.

use super::{SlotId, SymbolId, Table};

/// The size of a memory access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Width {
    Byte,
    Half,
    Word,
}

impl Width {
    pub const ALL: [Self; 3] = [Self::Byte, Self::Half, Self::Word];

    #[inline]
    pub fn bytes(self) -> u32 {
        1 << self as u32
    }

    #[inline]
    pub fn bits(self) -> u32 {
        8 * self.bytes()
    }

    #[inline]
    pub fn mask(self) -> u32 {
        u32::MAX >> (32 - self.bits())
    }

    /// Extends the low bits of `value` to a word.
    #[inline]
    pub fn extend(self, value: u32, signed: bool) -> u32 {
        let unused = 32 - self.bits();
        if signed { ((value << unused) as i32 >> unused) as u32 } else { value & self.mask() }
    }
}

/// A private register of a machine, or with more than one word, a private RAM. It starts as zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct State {
    /// Where it starts among the words of all the machine's states.
    pub first: u16,
    pub words: u16,
}

impl State {
    /// The most words that the spans of a machine's states add up to.
    pub const MAX_WORDS: u16 = 1 << 14;

    /// The power of two that an index is cut to. A word past the last reads as 0.
    pub fn span(self) -> u16 {
        self.words.next_power_of_two()
    }
}

/// A primitive operation. Comparisons give 0 or 1, and shifts use the low five bits of their amount.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Op {
    Const(u32),
    /// The address of a function or a data object.
    Symbol(SymbolId),
    /// The address of a stack object.
    Slot(SlotId),
    /// The address of a table in read-only memory. Only code generation makes these, from lookups.
    TableAddress(Table),
    /// The address of the first variadic argument.
    VarArgs,
    /// The address of a predicated access that is not to happen. A store there is lost, and a load gives any value.
    Nowhere,
    /// A parameter of a block.
    Param,

    /// In a formula: a register operand.
    Input(u8),
    /// In a formula: an immediate operand, after scaling. A pc-relative one gives the address that it points at.
    Immediate(u8),
    /// In a formula: the address of this bundle.
    Pc,
    /// In a formula: the address of the next bundle.
    NextPc,

    Add,
    Sub,
    Mul,
    /// The high word of the signed product.
    MulHs,
    /// The high word of the unsigned product.
    MulHu,
    /// As on RISC-V, division never traps: by zero it gives all ones, and the remainder is the dividend.
    DivS,
    DivU,
    RemS,
    RemU,
    And,
    Or,
    Xor,
    Shl,
    ShrU,
    ShrS,
    Rotr,
    Eq,
    Ne,
    LtS,
    LtU,
    GeS,
    GeU,
    MinS,
    MinU,
    MaxS,
    MaxU,
    Abs,
    /// Leading zeros; 32 for zero.
    Clz,
    /// Trailing zeros; 32 for zero.
    Ctz,
    Popcount,
    Bswap,
    /// `(condition, a, b)`: `a` unless the condition is zero.
    Select,
    /// `(index)`: see [`Table::get`]. In a program the index must be within the table.
    Lookup(Table),

    /// Single-precision IEEE arithmetic, rounded to nearest. Every NaN result is `0x7fc00000`.
    FAdd,
    FSub,
    FMul,
    FDiv,
    /// Ordered comparisons: 0 if either side is a NaN.
    FEq,
    FLt,
    FLe,
    /// Float to integer, towards zero and saturating; a NaN gives 0.
    FToS,
    FToU,
    SToF,
    UToF,

    /// `(address)`. A word is never `signed`.
    Load {
        width: Width,
        signed: bool,
    },
    /// `(address, value)`.
    Store(Width),
    /// `(callee, words...)`. Its value is the first word of the result.
    Call,
    /// `(call)`: the second word of a call's result. It stands in the block of the call.
    CallHigh,
    /// `(number, words...)` in a program; in a formula it has no operands, and the machine's convention names them.
    SystemCall,
    /// `(bytes)`: grows the stack, and gives the address of the new space, aligned to 16.
    Allocate,
    StackSave,
    /// `(saved)`: frees what was allocated since the `StackSave`.
    StackRestore,
    /// `(values...)`: an empty `asm`. It keeps its operands alive and orders memory.
    Barrier,
    /// `(value)`: the same value, hidden from the optimiser.
    Opaque,

    /// In a formula: `(target)`.
    Jump,
    /// In a formula: `(condition, target)`, which jumps unless the condition is zero.
    Branch,
    /// In a formula: `(load)`, which is entered in the disambiguation table, where a store to it removes it.
    Ahead,
    /// In a formula: `(load, earlier)`, which takes no access if the `Ahead` that gave `earlier` is still in the table.
    Checked,
    /// In a formula: `(load, step)`, which is served by the prefetch buffer. That fetches lines `step` bytes apart.
    Streamed,
    /// In a formula: empties the prefetch buffer.
    RestartStreams,
    /// In a formula: `(index)`.
    ReadState(State),
    /// In a formula: `(index, value)`.
    WriteState(State),
}

impl Op {
    /// Every operation that computes a word from words, with its name. Lookups are apart, since they carry a table.
    #[rustfmt::skip]
    pub const ARITHMETIC: [(Self, &'static str); 43] = [
        (Self::Add, "add"), (Self::Sub, "sub"), (Self::Mul, "mul"), (Self::MulHs, "mulhs"), (Self::MulHu, "mulhu"),
        (Self::DivS, "divs"), (Self::DivU, "divu"), (Self::RemS, "rems"), (Self::RemU, "remu"),
        (Self::And, "and"), (Self::Or, "or"), (Self::Xor, "xor"),
        (Self::Shl, "shl"), (Self::ShrU, "shru"), (Self::ShrS, "shrs"), (Self::Rotr, "rotr"),
        (Self::Eq, "eq"), (Self::Ne, "ne"), (Self::LtS, "lts"), (Self::LtU, "ltu"), (Self::GeS, "ges"), (Self::GeU, "geu"),
        (Self::MinS, "mins"), (Self::MinU, "minu"), (Self::MaxS, "maxs"), (Self::MaxU, "maxu"), (Self::Abs, "abs"),
        (Self::Clz, "clz"), (Self::Ctz, "ctz"), (Self::Popcount, "popcount"), (Self::Bswap, "bswap"),
        (Self::Select, "select"),
        (Self::FAdd, "fadd"), (Self::FSub, "fsub"), (Self::FMul, "fmul"), (Self::FDiv, "fdiv"),
        (Self::FEq, "feq"), (Self::FLt, "flt"), (Self::FLe, "fle"),
        (Self::FToS, "ftos"), (Self::FToU, "ftou"), (Self::SToF, "stof"), (Self::UToF, "utof"),
    ];

    pub const LOAD_WORD: Self = Self::Load { width: Width::Word, signed: false };

    /// The operation's name, without what it carries.
    pub fn name(self) -> &'static str {
        match self {
            Self::Const(_) => "const",
            Self::Symbol(_) => "symbol",
            Self::Slot(_) => "slot",
            Self::TableAddress(_) => "table",
            Self::VarArgs => "varargs",
            Self::Nowhere => "nowhere",
            Self::Param => "param",
            Self::Input(_) => "input",
            Self::Immediate(_) => "immediate",
            Self::Pc => "pc",
            Self::NextPc => "next",
            Self::Lookup(_) => "lookup",
            Self::Load { width, signed: false } => ["load8", "load16", "load32"][width as usize],
            Self::Load { width, signed: true } => ["load8s", "load16s", "load32"][width as usize],
            Self::Store(width) => ["store8", "store16", "store32"][width as usize],
            Self::Call => "call",
            Self::CallHigh => "callhigh",
            Self::SystemCall => "syscall",
            Self::Allocate => "allocate",
            Self::StackSave => "stacksave",
            Self::StackRestore => "stackrestore",
            Self::Barrier => "barrier",
            Self::Opaque => "opaque",
            Self::Jump => "jump",
            Self::Branch => "branch",
            Self::Ahead => "ahead",
            Self::Checked => "checked",
            Self::Streamed => "streamed",
            Self::RestartStreams => "restart_streams",
            Self::ReadState(_) => "read_state",
            Self::WriteState(_) => "write_state",
            _ => Self::ARITHMETIC.iter().find(|(op, _)| *op == self).map_or("", |(_, name)| name),
        }
    }

    /// How many operands it takes, if that is fixed.
    pub fn arity(self) -> Option<usize> {
        use Op::*;
        Some(match self {
            Call | SystemCall | Barrier => return None,
            _ if self.is_floating() => 0,
            Param | StackSave | RestartStreams => 0,
            Abs | Clz | Ctz | Popcount | Bswap | Lookup(_) | FToS | FToU | SToF | UToF => 1,
            Load { .. } | CallHigh | Allocate | StackRestore | Opaque | Jump | Ahead | ReadState(_) => 1,
            Select => 3,
            _ => 2,
        })
    }

    /// Whether it has the same value everywhere, and so belongs to no block.
    pub fn is_floating(self) -> bool {
        use Op::*;
        matches!(
            self,
            Const(_)
                | Symbol(_)
                | Slot(_)
                | TableAddress(_)
                | VarArgs
                | Nowhere
                | Input(_)
                | Immediate(_)
                | Pc
                | NextPc
        )
    }

    /// Whether it computes a word from its operands and nothing else, so that [`Op::evaluate`] applies.
    pub fn is_pure(self) -> bool {
        use Op::*;
        !(self.is_floating()
            || self.has_effect()
            || matches!(self, Param | Load { .. } | CallHigh | Opaque | StackSave | ReadState(_))
            || self.is_route())
    }

    /// Whether it must run even if nothing uses its value. A volatile load must too: see [`super::Node::has_effect`].
    pub fn has_effect(self) -> bool {
        use Op::*;
        matches!(
            self,
            Store(_)
                | Call
                | SystemCall
                | Allocate
                | StackRestore
                | Barrier
                | Jump
                | Branch
                | RestartStreams
                | WriteState(_)
        )
    }

    pub fn has_value(self) -> bool {
        use Op::*;
        !matches!(self, Store(_) | StackRestore | Barrier | Jump | Branch | RestartStreams | WriteState(_))
    }

    /// The width, if this is a load or a store.
    pub fn access_width(self) -> Option<Width> {
        match self {
            Self::Load { width, .. } | Self::Store(width) => Some(width),
            _ => None,
        }
    }

    /// Whether it reads the machine's memory or a private RAM, which answer in a later cycle.
    pub fn reads_array(self) -> bool {
        matches!(self, Self::Load { .. } | Self::ReadState(State { words: 2.., .. }))
    }

    /// Whether it says which way its load goes to memory.
    pub fn is_route(self) -> bool {
        matches!(self, Self::Ahead | Self::Checked | Self::Streamed)
    }

    /// Whether no memory access may move across it.
    pub fn is_fence(self) -> bool {
        use Op::*;
        matches!(self, Call | SystemCall | Allocate | StackSave | StackRestore | Barrier)
    }

    pub fn is_commutative(self) -> bool {
        self.is_associative()
            || matches!(self, Self::MulHs | Self::MulHu | Self::Eq | Self::Ne | Self::FAdd | Self::FMul | Self::FEq)
    }

    /// Whether a chain of it gives the same value in any order.
    pub fn is_associative(self) -> bool {
        use Op::*;
        matches!(self, Add | Mul | And | Or | Xor | MinS | MinU | MaxS | MaxU)
    }

    pub fn is_float(self) -> bool {
        use Op::*;
        matches!(self, FAdd | FSub | FMul | FDiv | FEq | FLt | FLe | FToS | FToU | SToF | UToF)
    }

    /// For an integer comparison, the one that holds exactly when it does not.
    pub fn negated(self) -> Option<Self> {
        Some(match self {
            Self::Eq => Self::Ne,
            Self::Ne => Self::Eq,
            Self::LtS => Self::GeS,
            Self::GeS => Self::LtS,
            Self::LtU => Self::GeU,
            Self::GeU => Self::LtU,
            _ => return None,
        })
    }

    /// The routine of the C runtime that stands in for it on a machine without it.
    pub fn runtime_routine(self) -> Option<&'static str> {
        Some(match self {
            Self::Mul | Self::MulHs | Self::MulHu => "__mulsi3",
            Self::DivS => "__divsi3",
            Self::DivU => "__udivsi3",
            Self::RemS => "__modsi3",
            Self::RemU => "__umodsi3",
            Self::FAdd => "__addsf3",
            Self::FSub => "__subsf3",
            Self::FMul => "__mulsf3",
            Self::FDiv => "__divsf3",
            Self::FEq => "__eqsf2",
            Self::FLt => "__ltsf2",
            Self::FLe => "__lesf2",
            Self::FToS => "__fixsfsi",
            Self::FToU => "__fixunssfsi",
            Self::SToF => "__floatsisf",
            Self::UToF => "__floatunsisf",
            _ => return None,
        })
    }

    /// What a pure operation gives for the operands `a`, `b` and `c`; those past its arity are ignored.
    /// Any other operation gives 0.
    #[inline(always)]
    pub fn evaluate(self, a: u32, b: u32, c: u32) -> u32 {
        let (sa, sb) = (a as i32, b as i32);
        let (fa, fb) = (f32::from_bits(a), f32::from_bits(b));
        let float = |value: f32| if value.is_nan() { 0x7fc0_0000 } else { value.to_bits() };
        match self {
            Self::Add => a.wrapping_add(b),
            Self::Sub => a.wrapping_sub(b),
            Self::Mul => a.wrapping_mul(b),
            Self::MulHs => ((i64::from(sa) * i64::from(sb)) >> 32) as u32,
            Self::MulHu => ((u64::from(a) * u64::from(b)) >> 32) as u32,
            Self::DivS if b == 0 => u32::MAX,
            Self::DivS => sa.wrapping_div(sb) as u32,
            Self::DivU => a.checked_div(b).unwrap_or(u32::MAX),
            Self::RemS if b == 0 => a,
            Self::RemS => sa.wrapping_rem(sb) as u32,
            Self::RemU => a.checked_rem(b).unwrap_or(a),
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::Shl => a.wrapping_shl(b),
            Self::ShrU => a.wrapping_shr(b),
            Self::ShrS => sa.wrapping_shr(b) as u32,
            Self::Rotr => a.rotate_right(b),
            Self::Eq => u32::from(a == b),
            Self::Ne => u32::from(a != b),
            Self::LtS => u32::from(sa < sb),
            Self::LtU => u32::from(a < b),
            Self::GeS => u32::from(sa >= sb),
            Self::GeU => u32::from(a >= b),
            Self::MinS => sa.min(sb) as u32,
            Self::MinU => a.min(b),
            Self::MaxS => sa.max(sb) as u32,
            Self::MaxU => a.max(b),
            Self::Abs => sa.unsigned_abs(),
            Self::Clz => a.leading_zeros(),
            Self::Ctz => a.trailing_zeros(),
            Self::Popcount => a.count_ones(),
            Self::Bswap => a.swap_bytes(),
            Self::Select if a != 0 => b,
            Self::Select => c,
            Self::Lookup(table) => table.get(a),
            Self::FAdd => float(fa + fb),
            Self::FSub => float(fa - fb),
            Self::FMul => float(fa * fb),
            Self::FDiv => float(fa / fb),
            Self::FEq => u32::from(fa == fb),
            Self::FLt => u32::from(fa < fb),
            Self::FLe => u32::from(fa <= fb),
            Self::FToS => fa as i32 as u32,
            Self::FToU => fa as u32,
            Self::SToF => (sa as f32).to_bits(),
            Self::UToF => (a as f32).to_bits(),
            _ => 0,
        }
    }
}
