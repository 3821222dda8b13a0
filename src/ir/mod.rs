//! The one language of meaning.
//!
//! An [`Op`] is a primitive operation on 32-bit words, and a [`Graph`] is an arena of them. A [`Function`] places a
//! graph's nodes in SSA blocks; a [`Formula`] is what an instruction does. Both are built by one [`Builder`], which
//! keeps them in canonical form, so that an instruction's meaning can be matched against a program.

mod bits;
mod builder;
mod canonical;
mod cfg;
mod display;
mod edit;
mod formula;
mod frequency;
mod function;
mod graph;
pub(crate) mod linear;
mod loops;
mod matching;
mod module;
mod op;
mod rebuild;
mod table;
mod units;
mod verify;

pub use bits::KnownBits;
pub use builder::Builder;
#[cfg(test)]
pub(crate) use canonical::tests::corner;
pub use cfg::Cfg;
pub use edit::Replacements;
pub use formula::Formula;
pub use frequency::{Frequencies, frequencies};
pub use function::{Block, BlockId, Edge, Exit, Function, Inlining, Slot, SlotId};
pub use graph::{Access, Args, Graph, Line, Node, NodeId, Restrict, SiteId, TagId};
pub use loops::{Loop, LoopId, Loops};
pub use matching::{Literal, Match, Pattern, Subject};
pub use module::{Data, Definition, Module, Relocation, Symbol, SymbolId, TypeTag};
pub use op::{Op, State, Width};
pub use rebuild::Rewrite;
pub use table::Table;
pub use units::{Cycles, Gates};

/// Declares a typed index into an arena, printed with `$prefix`.
macro_rules! id {
    ($(#[$doc:meta])* $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);
        cranelift_entity::entity_impl!($name, $prefix);
    };
}
pub(crate) use id;
