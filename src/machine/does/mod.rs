//! The language in which an instruction says what it does: C's expressions on unsigned words.

mod parser;
mod printer;

pub use parser::{Meaning, parse_formula};
pub(super) use parser::{built_in, parse_with_states};
pub use printer::{formula_tables, formula_text};
