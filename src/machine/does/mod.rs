//! The language in which an instruction says what it does: C's expressions on unsigned words.

mod parser;
mod printer;

pub use parser::{Meaning, parse_formula};
pub use printer::{formula_tables, formula_text};
