//! Private registers and RAM: what a description declares, and what that costs.

use itertools::Itertools;

use super::document::Section;
use super::does::built_in;
use super::{Instruction, Machine, Role};
use crate::cost;
use crate::error::{Error, Result};
use crate::ir::{Gates, Op, State};

/// The named states of `[state]`, laid end to end.
pub(super) fn read(section: &Section) -> Result<Vec<(String, State)>> {
    let mut first = 0;
    let state = |name: &str| {
        let is_word = name.starts_with(|first: char| first.is_ascii_alphabetic())
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        if !is_word || Role::named(name).is_some() || built_in(name).is_some() {
            let error = Error::input(format!("`{name}` cannot name a state"));
            return Err(section.at(name, error.remedy("use letters, digits and `_`, and no operand's name")));
        }
        let state = State { first, words: section.require_number(name, 1..=State::MAX_WORDS.into())? as u16 };
        first += state.span();
        if first > State::MAX_WORDS {
            let limit =
                format!("the states have at most {} words, each rounded up to a power of two", State::MAX_WORDS);
            return Err(section.at(name, Error::unsupported(limit)));
        }
        Ok((name.to_owned(), state))
    };
    section.keys().map(state).collect()
}

impl Instruction {
    /// Each access that it makes to a state, and whether that writes.
    pub fn state_accesses(&self) -> impl Iterator<Item = (State, bool)> + '_ {
        self.does.operations().filter_map(|op| match op {
            Op::ReadState(state) => Some((state, false)),
            Op::WriteState(state) => Some((state, true)),
            _ => None,
        })
    }
}

impl Machine {
    /// The area of all states. A RAM has as many ports as one instruction reads it, or writes it.
    pub fn state_area(&self) -> Gates {
        let area = |&(_, state): &(String, State)| {
            let accesses = |instruction: &Instruction| {
                instruction.state_accesses().filter(|access| access.0 == state).counts().into_values().max()
            };
            let ports = self.instructions.values().filter_map(accesses).max().unwrap_or(1);
            cost::state_area(state.words.into(), ports as u32)
        };
        self.states.iter().map(area).sum()
    }
}
