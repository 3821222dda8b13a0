//! Machine descriptions: reading and checking them, and encoding and decoding their instructions.

mod area;
mod checks;
mod description;
mod document;
mod does;
mod encoding;
mod extension;
mod free_space;
mod instructions;
mod latency;
mod layout;
mod model;
mod operand;
mod quote;
mod state;
mod syntax;

use std::path::Path;

pub use area::ExtensionArea;
pub use does::{Meaning, formula_tables, formula_text, parse_formula};
pub use encoding::{Encoding, Field, Pattern};
pub use extension::CustomInstruction;
pub use free_space::{Footprint, FreeSpace, Shape};
pub use model::{
    Apb, Cache, Convention, Dam, ImmediateField, Instruction, InstructionId, Machine, MemorySystem, Operation,
    Register, Unit, UnitId,
};
pub use operand::Role;
pub use quote::Quote;
pub use syntax::{Piece, Syntax};

use crate::error::Result;
use document::Document;

impl Machine {
    /// The machine that commands use unless they are given another.
    pub const DEFAULT: &'static str = "rv32im";

    /// The names of the machines that come with opsmith.
    pub fn bundled() -> impl Iterator<Item = &'static str> {
        document::BUNDLED.iter().map(|&(name, _)| name)
    }

    /// The description of a bundled machine, as it is written.
    pub fn bundled_text(name: &str) -> Option<&'static str> {
        document::BUNDLED.iter().find(|(bundled, _)| bundled.eq_ignore_ascii_case(name)).map(|&(_, text)| text)
    }

    /// Reads a bundled machine or a machine file.
    ///
    /// ```
    /// assert_eq!(opsmith::machine::Machine::load("vliw4").unwrap().slots, 4);
    /// ```
    pub fn load(name_or_path: &str) -> Result<Self> {
        Self::described_by(&Document::load(name_or_path)?)
    }

    /// Reads a description as if it were the file `path`, which names it in errors and anchors its `extends`.
    pub fn from_text(text: &str, path: &Path) -> Result<Self> {
        Self::described_by(&Document::from_text(text, path)?)
    }

    fn described_by(document: &Document) -> Result<Self> {
        let root = document.root();
        let mut machine = description::core(document)?;
        instructions::add_all(&mut machine, &root)?;
        checks::check(&machine, &root)?;
        machine.base_area = machine.core_area(root.has("area"))? + machine.cache_area();
        Ok(machine)
    }
}
