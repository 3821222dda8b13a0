//! The names of an instruction's operands, and the notation for an immediate's field.

use std::fmt;
use std::str::FromStr;

use super::ImmediateField;
use crate::error::Error;

/// An operand of an instruction, counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Role {
    /// `rd`, `rd2`, ...
    Output(u8),
    /// `rs1`, `rs2`, ...
    Input(u8),
    /// `imm`, `imm2`, ...
    Immediate(u8),
}

impl Role {
    /// The most operands of one kind that an instruction can have.
    pub const MAX: u8 = 32;

    pub fn named(name: &str) -> Option<Self> {
        let (stem, digits) = name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(name.len()));
        let index = match digits {
            "" if stem != "rs" => 0,
            _ => digits.parse::<u8>().ok().filter(|number| (1..=Self::MAX).contains(number))? - 1,
        };
        match stem {
            "rd" => Some(Self::Output(index)),
            "rs" => Some(Self::Input(index)),
            "imm" => Some(Self::Immediate(index)),
            _ => None,
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Output(0) => f.write_str("rd"),
            Self::Output(index) => write!(f, "rd{}", index + 1),
            Self::Input(index) => write!(f, "rs{}", index + 1),
            Self::Immediate(0) => f.write_str("imm"),
            Self::Immediate(index) => write!(f, "imm{}", index + 1),
        }
    }
}

/// Which operands an instruction has.
#[derive(Clone, Debug, Default)]
pub(super) struct Operands {
    pub outputs: usize,
    pub inputs: usize,
    pub immediates: Vec<ImmediateField>,
    pub ties: Vec<(u8, u8)>,
}

impl Operands {
    /// The operands that have a field of their own: all but the inputs that are tied to an output.
    pub fn encoded(&self) -> impl Iterator<Item = Role> + '_ {
        let inputs = (0..self.inputs as u8).map(Role::Input).filter(|&role| self.owner(role) == role);
        let immediates = (0..self.immediates.len() as u8).map(Role::Immediate);
        (0..self.outputs as u8).map(Role::Output).chain(inputs).chain(immediates)
    }

    /// The operand whose field `role` uses.
    pub fn owner(&self, role: Role) -> Role {
        let tie = self.ties.iter().find(|&&(_, input)| Role::Input(input) == role);
        tie.map_or(role, |&(output, _)| Role::Output(output))
    }
}

impl FromStr for ImmediateField {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parse = || {
            let lower = text.to_lowercase();
            let mut words = lower.split_whitespace();
            let (sign, bits) = words.next()?.split_at_checked(1).filter(|(sign, _)| ["s", "u"].contains(sign))?;
            let mut field = Self { bits: bits.parse().ok()?, signed: sign == "s", shift: 0, relative: false };
            while let Some(word) = words.next() {
                match word {
                    "shift" => field.shift = words.next()?.parse().ok()?,
                    "relative" => field.relative = true,
                    _ => return None,
                }
            }
            (field.bits > 0 && field.bits.checked_add(field.shift)? <= 32).then_some(field)
        };
        parse().ok_or_else(|| {
            Error::input(format!("`{text}` is not an immediate of 1 to 32 bits"))
                .remedy("write it like \"u5\", \"s12\", \"u20 shift 12\" or \"s12 shift 1 relative\"")
        })
    }
}

impl fmt::Display for ImmediateField {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.signed { 's' } else { 'u' }, self.bits)?;
        if self.shift > 0 {
            write!(f, " shift {}", self.shift)?;
        }
        f.write_str(if self.relative { " relative" } else { "" })
    }
}
