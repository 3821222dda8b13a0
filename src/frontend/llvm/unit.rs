//! A translation unit's text, and an index of what it defines.

use std::path::PathBuf;
use std::sync::OnceLock;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Type;
use super::lexer::{Lexer, Token};
use super::metadata::MetadataId;
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Function,
    Variable,
    Alias,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    Local,
    Strong,
    /// A definition that another may replace.
    Weak,
    Declared,
    /// A declaration whose address is null if nothing defines it.
    WeaklyDeclared,
}

/// A global that a unit defines or declares.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub kind: Kind,
    pub linkage: Linkage,
    /// As the text states it, or 1.
    pub align: u32,
    /// Where its linkage stands in the text, or would stand.
    pub(super) offset: usize,
}

pub struct Unit {
    /// The source file, as messages name it.
    pub path: PathBuf,
    /// The folder that the text's relative paths start from, as messages name it.
    pub directory: PathBuf,
    pub globals: IndexMap<Box<str>, Entry, FxBuildHasher>,
    pub(super) text: String,
    pub(super) types: FxHashMap<Box<str>, (usize, OnceLock<Type>)>,
    pub(super) metadata: FxHashMap<MetadataId, usize>,
    /// The groups of attributes that forbid inlining.
    pub(super) never_inline: Vec<Box<str>>,
}

impl Unit {
    pub fn new(text: String, path: PathBuf, directory: PathBuf) -> Result<Self> {
        let (globals, types, metadata, never_inline) = Default::default();
        let mut unit = Self { path, directory, globals, text: String::new(), types, metadata, never_inline };
        let (mut offset, mut in_function) = (0, false);
        for (index, line) in text.split_inclusive('\n').enumerate() {
            if in_function {
                in_function = line.trim_ascii() != "}";
            } else {
                in_function = unit.index(line, offset).map_err(|error| error.in_file(&unit.path).at_line(index + 1))?;
            }
            offset += line.len();
        }
        Ok(Self { text, ..unit })
    }

    /// Notes what a line outside functions defines, and says whether it opens one.
    fn index(&mut self, line: &str, offset: usize) -> Result<bool> {
        let mut lexer = Lexer::new(line, 0);
        let first = lexer.token();
        if !matches!(first, Token::Word("define" | "declare")) {
            let second = lexer.token();
            match (first, second) {
                (Token::Word("attributes"), Token::Group(group)) if line.contains(" noinline") => {
                    self.never_inline.push(group.into());
                }
                (Token::Word("target"), Token::Word("triple")) if !line.contains("\"riscv32") => {
                    return Err(Error::unsupported(format!("the IR is for another {}", line.trim()))
                        .remedy("make it with `clang --target=riscv32-unknown-elf -O2 -S -emit-llvm`"));
                }
                (Token::EndOfLine | Token::EndOfText, _) | (_, Token::Sign(b'=')) => {}
                (Token::Word("attributes" | "target" | "module" | "uselistorder" | "uselistorder_bb"), _) => {}
                _ => return Err(Error::input("this is not LLVM's textual IR")),
            }
        }
        let mut rest = lexer;
        rest.token();
        let offset = offset + rest.start;
        match first {
            Token::Local(name) => drop(self.types.insert(name.into(), (offset, OnceLock::new()))),
            Token::Metadata(name) => self.metadata.extend(name.parse().ok().map(|id: MetadataId| (id, offset))),
            Token::Global(_) | Token::Word("define" | "declare") => self.index_global(first, lexer, line, offset),
            _ => {}
        }
        Ok(first == Token::Word("define"))
    }

    fn index_global(&mut self, first: Token, mut lexer: Lexer, line: &str, offset: usize) {
        let mut linkage = if first == Token::Word("declare") { Linkage::Declared } else { Linkage::Strong };
        let (name, kind) = loop {
            match (first, lexer.token()) {
                (_, Token::Word("private" | "internal" | "appending")) => linkage = Linkage::Local,
                (_, Token::Word("weak" | "weak_odr" | "linkonce" | "linkonce_odr" | "common")) => {
                    linkage = Linkage::Weak;
                }
                (_, Token::Word("external" | "available_externally")) => linkage = Linkage::Declared,
                (_, Token::Word("extern_weak")) => linkage = Linkage::WeaklyDeclared,
                (Token::Global(name), Token::Word("global" | "constant")) => break (name, Kind::Variable),
                (Token::Global(name), Token::Word("alias")) => break (name, Kind::Alias),
                (Token::Word(_), Token::Global(name)) => break (name, Kind::Function),
                (_, Token::EndOfText) => return,
                _ => {}
            }
        };
        let stated = line.rsplit_once(", align ").filter(|(_, rest)| kind == Kind::Variable && !rest.contains('"'));
        let align = stated.and_then(|(_, rest)| rest.split(',').next()?.trim().parse::<u32>().ok());
        let align = align.filter(|align| align.is_power_of_two()).unwrap_or(1);
        self.globals.insert(name.into(), Entry { kind, linkage, align, offset });
    }

    /// The text, with each strong definition made local unless `keep` accepts its name.
    pub fn internalised(&self, keep: impl Fn(&str) -> bool) -> String {
        let (mut text, mut copied) = (String::with_capacity(self.text.len()), 0);
        for (_, entry) in self.globals.iter().filter(|(name, entry)| entry.linkage == Linkage::Strong && !keep(name)) {
            text.push_str(&self.text[copied..entry.offset]);
            text.push_str("internal ");
            copied = entry.offset;
            for implied in ["dso_local ", "hidden ", "protected "] {
                copied += if self.text[copied..].starts_with(implied) { implied.len() } else { 0 };
            }
        }
        text + &self.text[copied..]
    }

    /// Whether the text is the user's own file, which no compiler need have checked.
    pub fn is_hand_written(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("ll"))
    }

    /// The text from `offset` to the end of its line.
    pub(super) fn line_from(&self, offset: usize) -> &str {
        self.text.get(offset..).and_then(|rest| rest.lines().next()).unwrap_or_default()
    }
}
