//! The language in which an instruction says what it does: C's expressions on unsigned words.

mod parser;
mod printer;

pub(super) use parser::parse_with_states;
pub use parser::{Meaning, parse_formula};
pub use printer::{formula_tables, formula_text};
