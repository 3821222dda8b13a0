//! Parses operands: names, numbers, aggregates and constant expressions.

use smallvec::{SmallVec, smallvec};

use super::Type;
use super::instruction::is_operator;
use super::lexer::Token;
use super::parser::Parser;
use super::syntax::{Attributes, Name, Operand, Typed};
use crate::error::Result;

impl<'u> Parser<'u> {
    /// A type and an operand of it.
    pub fn typed(&mut self) -> Result<Typed<'u>> {
        if self.eat_word("label") {
            return self.label();
        }
        let ty = self.ty()?;
        self.operand(ty)
    }

    pub fn label(&mut self) -> Result<Typed<'u>> {
        let Token::Local(name) = self.token else { return Err(self.expected("a label")) };
        self.advance();
        Ok(Typed { ty: Type::Void, operand: Operand::Label(Name::new(name)) })
    }

    /// An argument of a call.
    pub fn argument(&mut self) -> Result<(Typed<'u>, Attributes)> {
        if self.eat_word("metadata") {
            let id = if let Token::Metadata(id) = self.token { id.parse().ok() } else { None };
            while !matches!(self.token, Token::Sign(b',' | b')')) && !self.at_end_of_line() {
                self.skip();
            }
            return Ok((Typed { ty: Type::Void, operand: Operand::Metadata(id) }, Attributes::default()));
        }
        let ty = self.ty()?;
        let is_value = |word: &str| {
            matches!(word, "true" | "false" | "null" | "undef" | "poison" | "zeroinitializer" | "c" | "blockaddress")
                || is_operator(word)
        };
        let (attributes, _) = self.attributes(is_value)?;
        Ok((self.operand(ty)?, attributes))
    }

    pub fn operand(&mut self, ty: Type) -> Result<Typed<'u>> {
        let operand = match self.token {
            Token::Local(name) => Operand::Local(self.local(Name::new(name))),
            Token::Global(name) if self.unit.globals.contains_key(name) => Operand::Global(name),
            Token::Number(text) => Operand::Number(number(text, &ty).ok_or_else(|| self.expected("a number"))?),
            Token::Word("true") => Operand::Number(smallvec![1]),
            Token::Word("false" | "null" | "undef" | "poison" | "zeroinitializer") => Operand::Zero,
            _ => return Ok(Typed { operand: self.nested(Self::compound)?, ty }),
        };
        self.advance();
        Ok(Typed { ty, operand })
    }

    fn compound(&mut self) -> Result<Operand<'u>> {
        if self.eat(b'[') {
            Ok(Operand::Aggregate(self.list(b']', Self::typed)?))
        } else if self.eat(b'{') {
            Ok(Operand::Aggregate(self.list(b'}', Self::typed)?))
        } else if self.eat(b'<') {
            let packed = self.nested(Self::compound)?;
            self.expect(b'>').map(|()| packed)
        } else if self.eat_word("c") {
            let Token::Text(text) = self.advance() else { return Err(self.expected("a string")) };
            Ok(Operand::Text(text))
        } else if self.eat_word("blockaddress") {
            match [(); 5].map(|()| self.advance()) {
                [_, Token::Global(function), _, Token::Local(label), _] => {
                    Ok(Operand::LabelAddress(function, Name::new(label)))
                }
                _ => Err(self.expected("a function and a label")),
            }
        } else if matches!(self.token, Token::Word(word) if is_operator(word)) {
            Ok(Operand::Expression(Box::new(self.operation()?)))
        } else {
            Err(self.expected("a value"))
        }
    }
}

fn number(text: &str, ty: &Type) -> Option<SmallVec<[u32; 4]>> {
    let hexadecimal = |digits: &str| u64::from_str_radix(digits, 16).ok();
    let double = || text.strip_prefix("0x").map_or_else(|| text.parse().ok().map(f64::to_bits), hexadecimal);
    let words = |bits: u64| [bits as u32, (bits >> 32) as u32];
    Some(match ty {
        Type::Integer(_) => integer(text, ty.words() as usize)?,
        Type::Float(16) => smallvec![hexadecimal(text.get(3..)?)? as u32],
        Type::Float(32) => smallvec![narrowed(double()?)],
        Type::Float(64) => words(double()?).into_iter().collect(),
        Type::Float(_) => {
            let (low, high) = text.strip_prefix("0xL")?.split_at_checked(16)?;
            words(hexadecimal(low)?).into_iter().chain(words(hexadecimal(high)?)).collect()
        }
        _ => return None,
    })
}

/// A float is written as the double of the same value. A cast would lose a NaN's payload.
fn narrowed(double: u64) -> u32 {
    match f64::from_bits(double) {
        nan if nan.is_nan() => (double >> 32) as u32 & 1 << 31 | 0x7f80_0000 | (double >> 29) as u32 & 0x7f_ffff,
        value => (value as f32).to_bits(),
    }
}

fn integer(text: &str, length: usize) -> Option<SmallVec<[u32; 4]>> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let sign = if digits.len() < text.len() { -1 } else { 1 };
    let mut words: SmallVec<[u32; 4]> = smallvec![0; length];
    for digit in digits.chars() {
        let mut carry = sign * i64::from(digit.to_digit(10)?);
        for word in &mut words {
            carry += 10 * i64::from(*word);
            (*word, carry) = (carry as u32, carry >> 32);
        }
    }
    Some(words)
}
