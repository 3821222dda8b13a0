//! A whole program: its functions and data, linked by symbol.

use std::path::PathBuf;

use cranelift_entity::PrimaryMap;

use super::{Function, Line, Op, TagId, id};
use crate::error::Error;

id! {
    /// A function or data object of a [`Module`].
    SymbolId, "symbol"
}

/// A word of data that holds an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u32,
    pub symbol: SymbolId,
    pub addend: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Data {
    pub size: u32,
    pub align: u32,
    /// The first bytes; the rest are zero.
    pub bytes: Vec<u8>,
    /// In order of offset.
    pub relocations: Vec<Relocation>,
    /// Whether the program never writes it.
    pub constant: bool,
}

impl Data {
    /// The most `bytes` that all of a program's objects have together.
    const MAX_INITIAL_BYTES: usize = 256 << 20;

    /// Refuses a program whose objects have `total` bytes, before a short text can fill the host's memory.
    pub fn check_initial_bytes(total: usize) -> crate::Result<()> {
        if total <= Self::MAX_INITIAL_BYTES {
            return Ok(());
        }
        let cause = format!("the program's initial values exceed {} MiB", Self::MAX_INITIAL_BYTES >> 20);
        Err(crate::Error::unsupported(cause).remedy("leave large objects zero, and fill them at run time"))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Definition {
    Function(Box<Function>),
    Data(Data),
    /// Declared, and defined nowhere in the module.
    External,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Symbol {
    /// Unique in the module.
    pub name: String,
    pub definition: Definition,
    /// Whether other translation units can name it.
    pub global: bool,
    /// The translation unit that defines it. Unless the build is whole-program, no unit is optimised with knowledge
    /// of another.
    pub unit: u32,
    /// Whether it comes from the C runtime rather than the user's sources.
    pub runtime: bool,
}

/// A C type as an access names it: a scalar, alone or as a field of an aggregate.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TypeTag {
    /// The scalar type, then each type that may alias it, ending with `char`.
    pub scalar: Vec<String>,
    /// Each aggregate that holds the field, from the outermost, with the field's offset in it.
    pub path: Vec<(String, u32)>,
}

impl std::fmt::Display for TypeTag {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}`", self.scalar[0].replace("any pointer", "pointer"))?;
        match self.path.first().map(|(name, offset)| (name.split('#').next().unwrap_or_default(), offset)) {
            Some(("", offset)) => write!(f, " (byte {offset} of a struct)"),
            Some((name, offset)) => write!(f, " (byte {offset} of `struct {name}`)"),
            None => Ok(()),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Module {
    pub symbols: PrimaryMap<SymbolId, Symbol>,
    /// The source files that [`Line`]s refer to.
    pub files: Vec<PathBuf>,
    pub tags: PrimaryMap<TagId, TypeTag>,
}

impl Module {
    /// The runtime's function that a program starts in. Its argument is the initial stack pointer.
    pub const START: &'static str = "__opsmith_start";

    pub fn find(&self, name: &str) -> Option<SymbolId> {
        self.symbols.iter().find(|(_, symbol)| symbol.name == name).map(|(id, _)| id)
    }

    pub fn function(&self, id: SymbolId) -> Option<&Function> {
        match &self.symbols[id].definition {
            Definition::Function(function) => Some(function),
            _ => None,
        }
    }

    pub fn data(&self, id: SymbolId) -> Option<&Data> {
        match &self.symbols[id].definition {
            Definition::Data(data) => Some(data),
            _ => None,
        }
    }

    pub fn functions(&self) -> impl Iterator<Item = (SymbolId, &Function)> {
        self.symbols.keys().filter_map(|id| Some((id, self.function(id)?)))
    }

    pub fn functions_mut(&mut self) -> impl Iterator<Item = (SymbolId, &mut Function)> {
        self.symbols.iter_mut().filter_map(|(id, symbol)| match &mut symbol.definition {
            Definition::Function(function) => Some((id, &mut **function)),
            _ => None,
        })
    }

    /// The symbols that the definition of `id` names, with repeats.
    pub fn references(&self, id: SymbolId) -> Vec<SymbolId> {
        let mut found = Vec::new();
        match &self.symbols[id].definition {
            Definition::Function(function) => function.for_each_use(|_, value| {
                if let Op::Symbol(symbol) = function.graph[value].op {
                    found.push(symbol);
                }
            }),
            Definition::Data(data) => found.extend(data.relocations.iter().map(|relocation| relocation.symbol)),
            Definition::External => {}
        }
        found
    }

    /// Adds the file and line to an error about the source, where they are known.
    pub fn locate(&self, error: Error, line: Line) -> Error {
        match self.files.get(line.file as usize) {
            Some(file) if line.number > 0 => error.in_file(file).at_line(line.number as usize),
            _ => error,
        }
    }

    /// `line` as `file:number`.
    pub fn describe(&self, line: Line) -> String {
        match self.files.get(line.file as usize) {
            Some(file) if line.number > 0 => format!("{}:{}", file.display(), line.number),
            _ => "unknown line".to_owned(),
        }
    }
}
