//! The parser's cursor, and the phrases that all definitions share: types, attributes and attached metadata.

use std::sync::Arc;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::lexer::{Lexer, Token};
use super::syntax::{Attributes, Extension, LocalId, Name, Notes};
use super::{Type, Unit};
use crate::error::{Error, Result};

/// How deep types and constants may nest.
const MAX_NESTING: u32 = 200;
const MAX_INTEGER_BITS: u32 = 4096;

pub struct Parser<'u> {
    pub unit: &'u Unit,
    pub token: Token<'u>,
    pub lexer: Lexer<'u>,
    locals: FxHashMap<Name<'u>, LocalId>,
    nesting: u32,
}

impl<'u> Parser<'u> {
    pub fn new(unit: &'u Unit, offset: usize) -> Self {
        let mut lexer = Lexer::new(&unit.text, offset);
        Self { unit, token: lexer.token(), lexer, locals: FxHashMap::default(), nesting: 0 }
    }

    /// Gives the current token, and moves past it.
    pub fn advance(&mut self) -> Token<'u> {
        std::mem::replace(&mut self.token, self.lexer.token())
    }

    pub fn lookahead(&self) -> Token<'u> {
        { self.lexer }.token()
    }

    pub fn eat(&mut self, sign: u8) -> bool {
        let found = self.token == Token::Sign(sign);
        if found {
            self.advance();
        }
        found
    }

    pub fn expect(&mut self, sign: u8) -> Result<()> {
        if self.eat(sign) { Ok(()) } else { Err(self.expected(&format!("`{}`", char::from(sign)))) }
    }

    pub fn at_end_of_line(&self) -> bool {
        matches!(self.token, Token::EndOfLine | Token::EndOfText)
    }

    pub fn expected(&self, what: &str) -> Error {
        let found: String = self.unit.line_from(self.lexer.start).chars().take(40).collect();
        let error = Error::input(format!("cannot read the LLVM IR: expected {what}, found `{found}`"));
        if self.unit.is_hand_written() {
            error.in_file(&self.unit.path).at_line(crate::text::line_at(&self.unit.text, self.lexer.start))
        } else {
            error.remedy("use a clang from version 14 to 22; OPSMITH_CLANG names one")
        }
    }

    pub fn count(&mut self) -> Result<u32> {
        let Token::Number(number) = self.token else { return Err(self.expected("a number")) };
        self.advance();
        number.parse().map_err(|_| too_large())
    }

    pub fn local(&mut self, name: Name<'u>) -> LocalId {
        let next = LocalId::new(self.locals.len());
        *self.locals.entry(name).or_insert(next)
    }

    /// Items separated by commas, up to and including `close`.
    pub fn list<T>(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() {
                self.expect(b',')?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == MAX_NESTING {
            return Err(Error::unsupported(format!("a type or a constant is nested more than {MAX_NESTING} deep")));
        }
        self.nesting += 1;
        let parsed = parse(self);
        self.nesting -= 1;
        parsed
    }

    /// Skips one token, or a group in parentheses.
    pub fn skip(&mut self) {
        let mut open = 0;
        loop {
            match self.advance() {
                Token::Sign(b'(') => open += 1,
                Token::Sign(b')') => open -= 1,
                _ => {}
            }
            if open <= 0 || self.at_end_of_line() {
                return;
            }
        }
    }

    pub fn ty(&mut self) -> Result<Type> {
        let mut ty = self.nested(Self::base_type)?;
        loop {
            if self.eat(b'*') {
                ty = Type::Pointer;
            } else if self.eat(b'(') {
                let fixed = self.nested(|parser| {
                    parser.list(b')', |parser| if parser.eat_word("...") { Ok(0) } else { parser.ty().map(|_| 1) })
                })?;
                ty = Type::Function(Arc::new(ty), fixed.into_iter().sum());
            } else {
                return Ok(ty);
            }
        }
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        let found = self.token == Token::Word(word);
        if found {
            self.advance();
        }
        found
    }

    fn base_type(&mut self) -> Result<Type> {
        if !starts_type(self.token) {
            return Err(self.expected("a type"));
        }
        let ty = match self.advance() {
            Token::Word(word) => match scalar_type(word) {
                Some(Type::Integer(bits)) if bits > MAX_INTEGER_BITS => {
                    return Err(Error::unsupported(format!("an integer has more than {MAX_INTEGER_BITS} bits")));
                }
                ty => ty,
            },
            // What a typed pointer points at does not matter, and may be the struct that holds the pointer.
            Token::Local(_) if self.token == Token::Sign(b'*') => Some(Type::Void),
            Token::Local(name) => Some(self.named_type(name)?),
            Token::Sign(b'[') => {
                let length = self.count()?;
                self.eat_word("x");
                let element = self.ty()?;
                self.expect(b']')?;
                Type::array(element, length)
            }
            Token::Sign(b'{') => Type::structure(self.list(b'}', Self::ty)?, false),
            _ if self.eat(b'{') => {
                let fields = self.list(b'}', Self::ty)?;
                self.expect(b'>')?;
                Type::structure(fields, true)
            }
            _ => return Err(Error::unsupported("vector types are not supported").remedy("use arrays and loops")),
        };
        ty.ok_or_else(too_large)
    }

    fn named_type(&mut self, name: &str) -> Result<Type> {
        let (offset, known) = self.unit.types.get(name).ok_or_else(|| self.expected("a type that is defined"))?;
        if let Some(ty) = known.get() {
            return Ok(ty.clone());
        }
        let mut definition = Self { nesting: self.nesting, ..Self::new(self.unit, *offset) };
        definition.eat_word("type");
        let ty = if definition.eat_word("opaque") { Type::Void } else { definition.ty()? };
        Ok(known.get_or_init(|| ty).clone())
    }

    /// Reads words up to one that `stops`. Also gives the last of them, which is a comparison's predicate.
    pub fn attributes(&mut self, stops: impl Fn(&str) -> bool) -> Result<(Attributes, &'u str)> {
        let (mut found, mut last) = (Attributes::default(), "");
        while let Token::Word(word) = self.token
            && !stops(word)
        {
            self.advance();
            last = word;
            match word {
                "nsw" => found.no_signed_wrap = true,
                "nuw" => found.no_unsigned_wrap = true,
                "exact" => found.exact = true,
                "disjoint" => found.disjoint = true,
                "nneg" => found.non_negative = true,
                "volatile" => found.volatile = true,
                "constant" => found.constant = true,
                "noalias" => found.restrict = true,
                "nocapture" => found.not_captured = true,
                "captures" => {
                    let captured = self.unit.line_from(self.lexer.start).split(')').next();
                    found.not_captured = captured.is_some_and(|parts| !parts.contains("provenance"));
                }
                "zeroext" => found.extension = Some(Extension::Zero),
                "signext" => found.extension = Some(Extension::Sign),
                "align" => found.align = Some(self.alignment()?),
                "byval" => {
                    self.expect(b'(')?;
                    found.by_value = Some(self.ty()?.size());
                    self.expect(b')')?;
                }
                _ => {}
            }
            // Only an attribute's own parenthesis follows it without a space.
            if self.token == Token::Sign(b'(') && self.unit.text.as_bytes()[self.lexer.start - 1] != b' ' {
                self.skip();
            }
        }
        Ok((found, last))
    }

    /// The attributes that stand before a type.
    pub fn leading_attributes(&mut self) -> Result<(Attributes, &'u str)> {
        self.attributes(|word| scalar_type(word).is_some())
    }

    fn alignment(&mut self) -> Result<u32> {
        // A null pointer is said to be aligned to 2^32.
        let Token::Number(number) = self.token else { return Err(self.expected("an alignment")) };
        let align = number.parse::<u64>().ok().filter(|align| align.is_power_of_two());
        let align = align.ok_or_else(|| self.expected("a power of two"))?;
        self.advance();
        Ok(align.min(1 << 30) as u32)
    }

    /// Reads the rest of a line, for its metadata and its alignment.
    pub fn notes(&mut self, align: &mut Option<u32>) -> Result<Notes> {
        let mut notes = Notes::default();
        while !self.at_end_of_line() {
            match (self.advance(), self.token) {
                (Token::Word("align"), _) => *align = Some(self.alignment()?),
                (Token::Metadata(kind), Token::Metadata(id)) => match kind {
                    "dbg" => notes.location = id.parse().ok(),
                    "tbaa" => notes.type_tag = id.parse().ok(),
                    "prof" => notes.weights = id.parse().ok(),
                    "range" => notes.range = id.parse().ok(),
                    "noundef" => notes.always_defined = true,
                    "alias.scope" => notes.scopes = id.parse().ok(),
                    "noalias" => notes.apart_from = id.parse().ok(),
                    _ => {}
                },
                _ => {}
            }
        }
        Ok(notes)
    }
}

fn too_large() -> Error {
    Error::unsupported("an object is larger than the 4 GiB address space")
}

pub fn starts_type(token: Token) -> bool {
    match token {
        Token::Word(word) => scalar_type(word).is_some(),
        _ => matches!(token, Token::Local(_) | Token::Sign(b'[' | b'{' | b'<')),
    }
}

fn scalar_type(word: &str) -> Option<Type> {
    Some(match word {
        "i32" => Type::Integer(32),
        "ptr" => Type::Pointer,
        "void" | "label" | "metadata" => Type::Void,
        "half" | "bfloat" => Type::Float(16),
        "float" => Type::Float(32),
        "double" => Type::Float(64),
        "fp128" => Type::Float(128),
        _ => Type::Integer(word.strip_prefix('i')?.parse().ok().filter(|&bits| bits > 0)?),
    })
}
