//! Reads the textual IR of LLVM 14 to 22.
//!
//! A [`Unit`] only notes where each definition starts. A definition is parsed when the linker asks for it, so what a
//! program never reaches costs no time, and may hold anything.

mod constant;
mod definition;
mod instruction;
mod lexer;
pub mod metadata;
mod parser;
pub mod syntax;
mod types;
mod unit;

pub use lexer::unescape;
pub use types::Type;
pub use unit::{Entry, Kind, Linkage, Unit};
