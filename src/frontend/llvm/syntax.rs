//! A parsed definition. Names are borrowed from the unit's text.

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Type;
use super::metadata::MetadataId;
use crate::ir::{BlockId, Op, id};

id! {
    /// A parameter, or the result of an instruction.
    LocalId, "%"
}

#[derive(Clone, Debug)]
pub enum Operand<'u> {
    Local(LocalId),
    Global(&'u str),
    /// The words of an integer or a float, lowest first. An integer's sign fills the last.
    Number(SmallVec<[u32; 4]>),
    /// All zeros. An undefined value is one too.
    Zero,
    /// A string, with its escapes still in it.
    Text(&'u str),
    Aggregate(Vec<Typed<'u>>),
    Label(Name<'u>),
    /// The address of a label of a function.
    LabelAddress(&'u str, Name<'u>),
    Metadata(Option<MetadataId>),
    Expression(Box<Operation<'u>>),
}

/// The name of a local value or a block. One that the text leaves out is the next number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Name<'u> {
    Number(u32),
    Text(&'u str),
}

impl<'u> Name<'u> {
    pub fn new(text: &'u str) -> Self {
        text.parse().map_or(Self::Text(text), Self::Number)
    }
}

#[derive(Clone, Debug)]
pub struct Typed<'u> {
    pub ty: Type,
    pub operand: Operand<'u>,
}

/// How the unused bits of a narrow value's word are filled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extension {
    Zero,
    Sign,
}

impl Extension {
    pub fn of(signed: bool) -> Self {
        if signed { Self::Sign } else { Self::Zero }
    }
}

/// The words that qualify an operation, a parameter or a result, as far as they matter here.
#[derive(Clone, Debug, Default)]
pub struct Attributes {
    pub no_signed_wrap: bool,
    pub no_unsigned_wrap: bool,
    /// A division or a right shift leaves no remainder.
    pub exact: bool,
    /// The operands of an `or` share no set bit.
    pub disjoint: bool,
    pub non_negative: bool,
    pub volatile: bool,
    pub constant: bool,
    pub restrict: bool,
    pub not_captured: bool,
    pub extension: Option<Extension>,
    pub align: Option<u32>,
    /// The size of the object that a pointer passes by value.
    pub by_value: Option<u32>,
}

impl Attributes {
    /// Whether the operation gives the same result on operands so extended as on the narrow ones.
    pub fn never_wraps(&self, extension: Extension) -> bool {
        if extension == Extension::Sign { self.no_signed_wrap } else { self.no_unsigned_wrap }
    }
}

#[derive(Clone, Debug)]
pub enum Opcode<'u> {
    /// The integer operation that is this primitive at 32 bits.
    Integer(Op),
    /// The float operation that is this primitive at 32 bits.
    Float(Op),
    FloatRemainder,
    FloatNegate,
    /// An integer comparison. `>` and `<=` have had their operands swapped.
    Compare(Op),
    FloatCompare(&'u str),
    Truncate,
    Extend(Extension),
    /// `bitcast` and `ptrtoint`.
    Reinterpret,
    IntegerToPointer,
    FloatResize,
    FloatToInteger(Extension),
    IntegerToFloat(Extension),
    Select,
    Freeze,
    /// `getelementptr` over this type.
    Address(Type),
    /// `extractvalue` of the member that starts at this word.
    Extract(u32),
    Insert(u32),
    /// `(count)` objects of this type.
    Alloca(Type),
    Load,
    /// `(value, address)`
    Store,
    /// `atomicrmw`: `(address, value)`.
    Modify(&'u str),
    CompareExchange,
    Fence,
    /// The operands are the arguments.
    Call(Box<Call<'u>>),
    /// Each value, then the label that it comes from.
    Phi,
    Return,
    /// `(label)` or `(condition, label, label)`.
    Branch,
    /// `(value, default)`, then each case and its label.
    Switch,
    /// `(address)`, then each label that it may be.
    IndirectBranch,
    Unreachable,
}

#[derive(Clone, Debug)]
pub struct Call<'u> {
    pub callee: Callee<'u>,
    /// How many arguments are not variadic.
    pub fixed: usize,
    pub arguments: Vec<Attributes>,
}

impl<'u> Call<'u> {
    /// The first part of an intrinsic's name.
    pub fn intrinsic(&self) -> Option<&'u str> {
        match self.callee {
            Callee::Intrinsic(name) => name.split('.').next(),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Callee<'u> {
    Pointer(Typed<'u>),
    /// The name of an intrinsic, after `llvm.`.
    Intrinsic(&'u str),
    Assembly {
        template: &'u str,
        constraints: &'u str,
        volatile: bool,
    },
}

#[derive(Clone, Debug)]
pub struct Operation<'u> {
    pub opcode: Opcode<'u>,
    /// Of the result.
    pub ty: Type,
    pub operands: Vec<Typed<'u>>,
    pub attributes: Attributes,
}

impl<'u> Operation<'u> {
    pub fn labels(&self) -> impl Iterator<Item = Name<'u>> {
        self.operands.iter().filter_map(|typed| match typed.operand {
            Operand::Label(label) => Some(label),
            _ => None,
        })
    }

    pub fn ends_block(&self) -> bool {
        use Opcode::*;
        matches!(self.opcode, Return | Branch | Switch | IndirectBranch | Unreachable)
    }
}

/// The metadata attached to an instruction or a function.
#[derive(Clone, Copy, Debug, Default)]
pub struct Notes {
    pub location: Option<MetadataId>,
    pub type_tag: Option<MetadataId>,
    pub weights: Option<MetadataId>,
    pub range: Option<MetadataId>,
    /// Without this, a loaded value may be outside its range as long as it is not used.
    pub always_defined: bool,
    pub scopes: Option<MetadataId>,
    pub apart_from: Option<MetadataId>,
}

#[derive(Clone, Debug)]
pub struct Instruction<'u> {
    pub result: Option<LocalId>,
    pub operation: Operation<'u>,
    pub notes: Notes,
}

pub struct Parameter {
    pub local: LocalId,
    pub ty: Type,
    pub attributes: Attributes,
}

pub struct Block<'u> {
    pub phis: Vec<Instruction<'u>>,
    pub body: Vec<Instruction<'u>>,
    pub exit: Instruction<'u>,
}

impl<'u> Block<'u> {
    pub fn instructions(&self) -> impl DoubleEndedIterator<Item = &Instruction<'u>> {
        self.phis.iter().chain(&self.body).chain([&self.exit])
    }
}

#[derive(Default)]
pub struct Function<'u> {
    pub result: Type,
    pub result_attributes: Attributes,
    pub parameters: Vec<Parameter>,
    pub variadic: bool,
    pub never_inline: bool,
    pub notes: Notes,
    pub blocks: PrimaryMap<BlockId, Block<'u>>,
    /// Holds every label that an instruction names.
    pub labels: FxHashMap<Name<'u>, BlockId>,
}

/// A global variable, or an alias with its target for a value.
pub struct Variable<'u> {
    pub value: Typed<'u>,
    pub constant: bool,
}
