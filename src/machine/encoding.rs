//! Operations to bits and back. A word has up to 128 bits, and is stored with its lowest byte first.

use super::{ImmediateField, Machine, Operation, Role};
use crate::error::{Error, Result};

/// The words that have `bits` wherever `mask` is set. Elsewhere, `bits` is what an encoder starts from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pattern {
    pub mask: u128,
    pub bits: u128,
}

impl Pattern {
    pub fn matches(self, word: u128) -> bool {
        (word ^ self.bits) & self.mask == 0
    }

    /// Whether some word matches both.
    pub fn overlaps(self, other: Self) -> bool {
        (self.bits ^ other.bits) & self.mask & other.mask == 0
    }

    /// The same, with bit `position` fixed.
    pub(super) fn with(self, position: u8, bit: bool) -> Self {
        Self { mask: self.mask | 1 << position, bits: self.bits & !(1 << position) | u128::from(bit) << position }
    }
}

/// Where each bit of an operand lies in the word, lowest bit first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Field(pub Vec<u8>);

impl Field {
    pub fn extract(&self, word: u128) -> u32 {
        self.0.iter().rev().fold(0, |value, &position| value << 1 | (word >> position) as u32 & 1)
    }

    /// A word that holds `value` here, and nothing else.
    pub fn place(&self, value: u32) -> u128 {
        self.0.iter().enumerate().fold(0, |word, (bit, &position)| word | u128::from(value >> bit & 1) << position)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Encoding {
    pub bytes: u32,
    pub fixed: Pattern,
    pub outputs: Vec<Field>,
    /// A tied input has the field of its output.
    pub inputs: Vec<Field>,
    pub immediates: Vec<Field>,
    /// The bit that is set in the last operation of a bundle. Without one, the operation is always the last.
    pub stop: Option<u8>,
}

impl Encoding {
    pub fn field(&self, role: Role) -> &Field {
        match role {
            Role::Output(index) => &self.outputs[usize::from(index)],
            Role::Input(index) => &self.inputs[usize::from(index)],
            Role::Immediate(index) => &self.immediates[usize::from(index)],
        }
    }
}

impl ImmediateField {
    /// The least and the greatest value that it holds.
    pub fn range(self) -> (i64, i64) {
        let count = 1i64 << self.bits;
        let least = if self.signed { -count / 2 } else { 0 };
        (least << self.shift, (least + count - 1) << self.shift)
    }
}

impl Machine {
    /// The word of `operation` in the bundle at `address`, which it ends if it is the `last`.
    pub fn encode(&self, operation: &Operation, address: u32, last: bool) -> Result<u128> {
        let instruction = &self.instructions[operation.instruction];
        let (name, encoding) = (&instruction.name, &instruction.encoding);
        let counts = (operation.outputs.len(), operation.inputs.len(), operation.immediates.len());
        let tied = |&(output, input): &(u8, u8)| operation.outputs[output as usize] == operation.inputs[input as usize];
        if counts != (encoding.outputs.len(), encoding.inputs.len(), encoding.immediates.len())
            || !instruction.ties.iter().all(tied)
        {
            return Err(Error::internal(format!("`{name}` was given operands that it cannot encode: {operation:?}")));
        }
        let mut word = encoding.fixed.bits | encoding.stop.map_or(0, |position| u128::from(last) << position);
        let registers =
            operation.outputs.iter().zip(&encoding.outputs).chain(operation.inputs.iter().zip(&encoding.inputs));
        for (register, field) in registers {
            word |= field.place(register.number().into());
        }
        for ((&value, kind), field) in
            operation.immediates.iter().zip(&instruction.immediates).zip(&encoding.immediates)
        {
            let value = if kind.relative { value.wrapping_sub(address) } else { value };
            if !kind.fits(value) {
                let (what, (least, greatest)) = (if kind.relative { "distance" } else { "value" }, kind.range());
                let step = if kind.shift > 0 { format!(" in steps of {}", 1u32 << kind.shift) } else { String::new() };
                return Err(Error::input(format!(
                    "the {what} {} is out of the range of `{name}`, which is {least} to {greatest}{step}",
                    value as i32
                )));
            }
            word |= field.place(value >> kind.shift);
        }
        Ok(word)
    }

    /// The operation that `bytes` start with, in the bundle at `address`, and whether it ends that bundle.
    pub fn decode(&self, bytes: &[u8], address: u32) -> Option<(Operation, bool)> {
        let word = bytes.iter().take(16).rev().fold(0, |word, &byte| word << 8 | u128::from(byte));
        let (id, instruction) = self
            .instructions
            .iter()
            .find(|(_, candidate)| candidate.encoding.fixed.matches(word) && candidate.bytes as usize <= bytes.len())?;
        let encoding = &instruction.encoding;
        let registers = |fields: &[Field], role: fn(u8) -> Role| {
            let register =
                |(index, field): (u8, &Field)| self.register_in(instruction, role(index), field.extract(word));
            (0..).zip(fields).map(register).collect::<Option<_>>()
        };
        let immediate = |(field, kind): (&Field, &ImmediateField)| {
            kind.truncate(field.extract(word) << kind.shift).wrapping_add(if kind.relative { address } else { 0 })
        };
        let operation = Operation {
            instruction: id,
            outputs: registers(&encoding.outputs, Role::Output)?,
            inputs: registers(&encoding.inputs, Role::Input)?,
            immediates: encoding.immediates.iter().zip(&instruction.immediates).map(immediate).collect(),
        };
        Some((operation, encoding.stop.is_none_or(|position| word >> position & 1 == 1)))
    }

    /// The operations of the bundle that `bytes` start with, and its length, if it is a valid one.
    pub fn decode_bundle(&self, bytes: &[u8], address: u32) -> Option<(Vec<Operation>, u32)> {
        let (mut operations, mut length) = (Vec::new(), 0);
        while operations.len() < self.slots as usize {
            let (operation, last) = self.decode(&bytes[length as usize..], address)?;
            length += self.instructions[operation.instruction].bytes;
            operations.push(operation);
            if last {
                return Some((operations, length));
            }
        }
        None
    }

    /// The largest power of two that every instruction's length is a multiple of.
    pub fn code_alignment(&self) -> u32 {
        1 << self.instructions.values().map(|instruction| instruction.bytes.trailing_zeros()).min().unwrap_or(0)
    }
}
