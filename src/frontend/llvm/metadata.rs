//! What metadata says: source lines, C types, value ranges, branch weights and `restrict` scopes.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use smallvec::SmallVec;

use super::lexer::{Lexer, Token};
use super::{Unit, unescape};
use crate::ir::TypeTag;

/// The number of a metadata node in its unit.
pub type MetadataId = u32;

/// Types nest no deeper than this, which also ends a walk round a cycle.
const MAX_DEPTH: usize = 64;

/// The items of a node `!{...}`, by kind.
#[derive(Default)]
pub struct Tuple<'u> {
    pub name: &'u str,
    pub nodes: SmallVec<[MetadataId; 4]>,
    pub numbers: SmallVec<[i64; 4]>,
}

impl Unit {
    pub fn tuple(&self, id: MetadataId) -> Tuple<'_> {
        let mut tuple = Tuple::default();
        let mut lexer = Lexer::new(self.node(id), 0);
        loop {
            match lexer.token() {
                Token::Metadata(name) => match name.parse() {
                    Ok(node) => tuple.nodes.push(node),
                    Err(_) if tuple.name.is_empty() => tuple.name = name,
                    Err(_) => {}
                },
                Token::Number(number) => tuple.numbers.extend(number.parse().ok()),
                Token::EndOfText => return tuple,
                _ => {}
            }
        }
    }

    fn node(&self, id: MetadataId) -> &str {
        self.metadata.get(&id).map_or("", |&offset| self.line_from(offset))
    }

    /// The token after `key` in a node of debug information.
    fn field(&self, id: MetadataId, key: &str) -> Option<Token<'_>> {
        let node = self.node(id);
        Some(Lexer::new(node, node.find(key)? + key.len()).token())
    }

    fn number(&self, id: MetadataId, key: &str) -> Option<u32> {
        match self.field(id, key)? {
            Token::Number(number) | Token::Metadata(number) => number.parse().ok(),
            _ => None,
        }
    }

    /// The scope and the line of a location or of a function.
    pub fn location(&self, id: MetadataId) -> (MetadataId, u32) {
        let scope = self.node(id).contains("DILocation(").then(|| self.number(id, "scope: ")).flatten();
        (scope.unwrap_or(id), self.number(id, "line: ").unwrap_or(0))
    }

    /// The source file that a scope is in.
    pub fn file(&self, scope: MetadataId) -> PathBuf {
        match self.number(scope, "file: ").and_then(|file| self.field(file, "filename: ")) {
            Some(Token::Text(name)) => {
                self.directory.join(OsStr::from_bytes(&unescape(name)[..])).components().collect()
            }
            _ => self.path.clone(),
        }
    }

    /// What a `!tbaa` node says of an access.
    pub fn type_tag(&self, id: MetadataId) -> Option<TypeTag> {
        let tag = self.tuple(id);
        let (&[mut holder, accessed], &[mut offset, ..]) = (&tag.nodes[..], &tag.numbers[..]) else { return None };
        let mut path = Vec::new();
        while holder != accessed {
            let fields = self.tuple(holder);
            path.push((self.aggregate_name(&fields), u32::try_from(offset).ok()?));
            let (&inner, start) = fields.nodes.iter().zip(&fields.numbers).rfind(|(_, start)| **start <= offset)?;
            (holder, offset) = (inner, offset.checked_sub(*start)?);
            if path.len() > MAX_DEPTH {
                return None;
            }
        }
        let parent = |ty: &Tuple| ty.nodes.first().map(|&parent| self.tuple(parent));
        let ancestors = std::iter::successors(Some(self.tuple(accessed)), parent).take(MAX_DEPTH);
        let named = ancestors.filter(|ty| !ty.nodes.is_empty()).map(|ty| ty.name.trim_start_matches("omnipotent "));
        let scalar: Vec<String> = named.map(str::to_owned).collect();
        (scalar.last()? == "char").then_some(TypeTag { scalar, path })
    }

    /// A struct's tag, then `#` and a digest of its fields, since structs may share a tag or have none.
    fn aggregate_name(&self, fields: &Tuple) -> String {
        let mut digest = blake3::Hasher::new();
        for (&field, offset) in fields.nodes.iter().zip(&fields.numbers) {
            let field = self.tuple(field);
            digest.update(format!("{offset} {} {:?};", field.name, field.numbers).as_bytes());
        }
        format!("{}#{}", fields.name, &digest.finalize().to_hex()[..8])
    }
}
