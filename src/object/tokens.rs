//! Splits a line of assembly into words, strings and marks.

use crate::error::{Error, Result};

#[derive(Clone, Debug, PartialEq)]
enum Token<'a> {
    Word(&'a str),
    Quoted(Vec<u8>),
    Mark(char),
}

/// What is left of a line, without its comment.
pub(super) struct Tokens<'a>(std::iter::Peekable<std::vec::IntoIter<Token<'a>>>);

impl<'a> Tokens<'a> {
    pub fn new(mut line: &'a str) -> Result<Self> {
        let in_word = |letter: char| letter.is_alphanumeric() || "_.$".contains(letter);
        let mut tokens = Vec::new();
        loop {
            line = line.trim_start();
            let (token, length) = match line.chars().next() {
                None | Some('#') => return Ok(Self(tokens.into_iter().peekable())),
                Some('"') => quoted(line.as_bytes()).ok_or_else(|| Error::input("a string has no closing quote"))?,
                Some(first) if in_word(first) => {
                    let length = line.find(|letter| !in_word(letter)).unwrap_or(line.len());
                    (Token::Word(&line[..length]), length)
                }
                Some(mark) => (Token::Mark(mark), mark.len_utf8()),
            };
            tokens.push(token);
            line = &line[length..];
        }
    }

    pub fn is_empty(&mut self) -> bool {
        self.0.peek().is_none()
    }

    pub fn unexpected(&mut self, wanted: &str) -> Error {
        let found = match self.0.peek() {
            None => "the end of the line".to_owned(),
            Some(Token::Word(word)) => format!("`{word}`"),
            Some(Token::Mark(mark)) => format!("`{mark}`"),
            Some(Token::Quoted(_)) => "a string".to_owned(),
        };
        Error::input(format!("expected {wanted}, found {found}"))
    }

    pub fn accept(&mut self, mark: char) -> bool {
        self.0.next_if_eq(&Token::Mark(mark)).is_some()
    }

    pub fn expect(&mut self, mark: char) -> Result<()> {
        if self.accept(mark) { Ok(()) } else { Err(self.unexpected(&format!("`{mark}`"))) }
    }

    pub fn string(&mut self) -> Result<Vec<u8>> {
        match self.0.next_if(|token| matches!(token, Token::Quoted(_))) {
            Some(Token::Quoted(bytes)) => Ok(bytes),
            _ => Err(self.unexpected("a string")),
        }
    }

    /// A name, plain or in quotes, if one is next.
    pub fn name(&mut self) -> Option<String> {
        let is_name = |token: &Token| match token {
            Token::Word(word) => !word.starts_with(|first: char| first.is_ascii_digit()),
            other => matches!(other, Token::Quoted(_)),
        };
        match self.0.next_if(is_name)? {
            Token::Word(word) => Some(word.to_owned()),
            Token::Quoted(bytes) => Some(String::from_utf8_lossy(&bytes).into_owned()),
            Token::Mark(_) => None,
        }
    }

    pub fn require_name(&mut self, what: &str) -> Result<String> {
        self.name().ok_or_else(|| self.unexpected(what))
    }

    /// A number from `least` to `greatest`, with its sign.
    pub fn number(&mut self, least: i64, greatest: i64) -> Result<i64> {
        let sign = if !self.accept('+') && self.accept('-') { -1 } else { 1 };
        let value = |word: String| match word.split_at_checked(2) {
            Some(("0x", digits)) => u32::from_str_radix(digits, 16).ok(),
            Some(("0b", digits)) => u32::from_str_radix(digits, 2).ok(),
            _ => u32::from_str_radix(&word, if word.starts_with('0') { 8 } else { 10 }).ok(),
        };
        let value = if let Some(Token::Word(word)) = self.0.peek() { value(word.to_lowercase()) } else { None };
        let value = sign * i64::from(value.ok_or_else(|| self.unexpected("a number of 32 bits"))?);
        self.0.next();
        let outside = || Error::input(format!("{value} is out of range here, where {least} to {greatest} fit"));
        (least..=greatest).contains(&value).then_some(value).ok_or_else(outside)
    }

    /// A signed or an unsigned number of `bits` bits.
    pub fn bits(&mut self, bits: u32) -> Result<u32> {
        Ok(self.number(-1 << (bits - 1), (1 << bits) - 1)? as u32)
    }

    pub fn is_at_sign(&mut self) -> bool {
        matches!(self.0.peek(), Some(Token::Mark('+' | '-')))
    }
}

/// The string that `line` starts with, and its length there.
fn quoted<'a>(line: &[u8]) -> Option<(Token<'a>, usize)> {
    let (mut bytes, mut at) = (Vec::new(), 1);
    loop {
        let (byte, length) = match *line.get(at..)? {
            [b'"', ..] => return Some((Token::Quoted(bytes), at + 1)),
            [b'\\', b'0'..=b'7', ..] => {
                let digits = line[at + 1..].iter().take(3).take_while(|digit| (b'0'..=b'7').contains(digit));
                digits.fold((0u8, 1), |(value, length), digit| (value.wrapping_mul(8) | (digit - b'0'), length + 1))
            }
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', b'r', ..] => (b'\r', 2),
            [b'\\', other, ..] => (other, 2),
            [other, ..] => (other, 1),
            [] => return None,
        };
        bytes.push(byte);
        at += length;
    }
}
