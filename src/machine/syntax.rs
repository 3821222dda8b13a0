//! How an instruction's operands are written in assembly.

use itertools::Itertools;

use super::operand::{Operands, Role};
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece {
    Operand(Role),
    Punctuation(char),
}

/// What follows the instruction's name. An input that is tied to an output is not written.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Syntax(pub Vec<Piece>);

impl Syntax {
    /// Outputs, inputs and immediates, between commas.
    pub(super) fn plain(operands: &Operands) -> Self {
        Self(Itertools::intersperse(operands.encoded().map(Piece::Operand), Piece::Punctuation(',')).collect())
    }

    pub(super) fn parse(text: &str, operands: &Operands) -> Result<Self> {
        let mut pieces = Vec::new();
        for (is_word, characters) in &text.chars().chunk_by(char::is_ascii_alphanumeric) {
            if is_word {
                let word: String = characters.collect();
                let role = Role::named(&word).ok_or_else(|| Error::input(format!("`{word}` is not an operand")))?;
                if matches!(pieces.last(), Some(Piece::Operand(_))) {
                    return Err(Error::input(format!("`{word}` needs punctuation before it")).remedy("add a comma"));
                }
                pieces.push(Piece::Operand(operands.owner(role)));
                continue;
            }
            for mark in characters.filter(|mark| !mark.is_whitespace()) {
                if !",()[]!".contains(mark) {
                    return Err(
                        Error::input(format!("`{mark}` cannot stand between operands")).remedy("use , ( ) [ ] !")
                    );
                }
                pieces.push(Piece::Punctuation(mark));
            }
        }
        let written = pieces.iter().filter(|piece| matches!(piece, Piece::Operand(_))).count();
        if written != operands.encoded().count()
            || operands.encoded().any(|role| !pieces.contains(&Piece::Operand(role)))
        {
            return Err(Error::input(format!("it must name each of {} once", operands.encoded().join(", "))));
        }
        Ok(Self(pieces))
    }

    /// The text, with what `operand` gives for each operand.
    pub fn text(&self, mut operand: impl FnMut(Role) -> String) -> String {
        let piece = |piece: &Piece| match *piece {
            Piece::Operand(role) => operand(role),
            Piece::Punctuation(',') => ", ".to_owned(),
            Piece::Punctuation(mark) => mark.to_string(),
        };
        self.0.iter().map(piece).collect()
    }
}
