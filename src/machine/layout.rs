//! The `bits` notation, which lists a word's contents from its highest bit: `imm[11:5] rs2:5 rs1:5 010 imm[4:0] 0100011`.

use itertools::Itertools;

use super::operand::{Operands, Role};
use super::{Encoding, Field, Instruction, Pattern};
use crate::error::{Error, Result};

const MAX_BITS: usize = 128;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Bit {
    Fixed(bool),
    Ignored,
    Code,
    Stop,
    /// This bit of an operand's value.
    Of(Role, u8),
}

/// The numbers of `high:low`, or of a single number, lowest first.
pub(super) fn bit_range(text: &str) -> Option<std::ops::RangeInclusive<u8>> {
    let (high, low) = text.split_once(':').unwrap_or((text, text));
    Some(low.parse().ok()?..=high.parse().ok()?).filter(|range| !range.is_empty())
}

/// The lowest bit of an operand's value that is encoded.
fn lowest_bit(role: Role, operands: &Operands) -> u8 {
    match role {
        Role::Immediate(index) => operands.immediates.get(usize::from(index)).map_or(0, |field| field.shift),
        _ => 0,
    }
}

/// The bits that one word of the notation stands for, highest first.
fn part(word: &str, operands: &Operands) -> Option<Vec<Bit>> {
    if let Some((name, ranges)) = word.strip_suffix(']').and_then(|word| word.split_once('[')) {
        let role = operands.owner(Role::named(name)?);
        let ranges: Vec<_> = ranges.split('|').map(bit_range).collect::<Option<_>>()?;
        return Some(ranges.into_iter().flat_map(Iterator::rev).map(|bit| Bit::Of(role, bit)).collect());
    }
    let plain = |symbol: char| match symbol {
        '0' | '1' => Some(Bit::Fixed(symbol == '1')),
        'x' => Some(Bit::Ignored),
        _ => None,
    };
    let Some((name, count)) = word.split_once(':') else {
        return if word == "stop" { Some(vec![Bit::Stop]) } else { word.chars().map(plain).collect() };
    };
    let count: u8 = count.parse().ok()?;
    if let Some(role) = Role::named(name) {
        let lowest = lowest_bit(role, operands);
        return Some(
            (lowest..lowest.checked_add(count)?).rev().map(|bit| Bit::Of(operands.owner(role), bit)).collect(),
        );
    }
    let bit = if name == "code" { Bit::Code } else { plain(name.chars().exactly_one().ok()?)? };
    Some(vec![bit; count.into()])
}

/// The bits of a word, lowest first.
fn bits(text: &str, operands: &Operands) -> Result<Vec<Bit>> {
    let mut bits = Vec::new();
    for word in text.split_whitespace() {
        bits.extend(part(word, operands).ok_or_else(|| {
            Error::input(format!("`{word}` is not a part of a word"))
                .remedy("write parts like 0110, 0:8, x:4, code:3, rd:5, imm[12|10:5] and stop")
        })?);
        if bits.len() > MAX_BITS {
            return Err(Error::unsupported(format!("a word has at most {MAX_BITS} bits")));
        }
    }
    if bits.is_empty() || bits.len() % 8 != 0 {
        return Err(Error::input(format!(
            "the parts add up to {} bits, which is not a whole number of bytes",
            bits.len()
        )));
    }
    if bits.iter().filter(|&&bit| bit == Bit::Stop).count() > 1 {
        return Err(Error::input("a word has only one stop bit"));
    }
    bits.reverse();
    Ok(bits)
}

/// The encoding that `text` describes, with `code` in its `code` parts. A register's field has `register_bits` or more.
pub(super) fn parse(
    text: &str,
    code: Option<u64>,
    operands: &Operands,
    register_bits: impl Fn(Role) -> u8,
) -> Result<Encoding> {
    let bits = bits(text, operands)?;
    let (mut fixed, mut unplaced) = (Pattern::default(), code.unwrap_or(0));
    for (position, &bit) in bits.iter().enumerate() {
        match bit {
            Bit::Fixed(value) => fixed = fixed.with(position as u8, value),
            Bit::Code if code.is_none() => return Err(Error::input("it has `code` parts").remedy("give a `code`")),
            Bit::Code => (fixed, unplaced) = (fixed.with(position as u8, unplaced & 1 == 1), unplaced >> 1),
            Bit::Ignored => fixed.bits |= 1 << position,
            Bit::Of(role, _) if !operands.encoded().contains(&role) => {
                return Err(Error::input(format!("it has a field for `{role}`, which `does` does not use")));
            }
            Bit::Of(..) | Bit::Stop => {}
        }
    }
    if unplaced != 0 {
        return Err(Error::input("`code` has more bits than the `code` parts hold"));
    }
    let field = |role: Role| {
        let mut places: Vec<(u8, u8)> = Vec::new();
        for (position, &bit) in bits.iter().enumerate() {
            match bit {
                Bit::Of(owner, index) if owner == role => places.push((index, position as u8)),
                _ => {}
            }
        }
        places.sort_unstable();
        let width = match role {
            Role::Immediate(index) => operands.immediates[usize::from(index)].bits,
            _ => places.len().clamp(register_bits(role).into(), 32) as u8,
        };
        let lowest = lowest_bit(role, operands);
        if !places.iter().map(|&(index, _)| index).eq(lowest..lowest + width) {
            return Err(Error::input(format!(
                "it must hold each of bits {}:{lowest} of `{role}` once",
                lowest + width - 1
            )));
        }
        Ok((role, Field(places.into_iter().map(|(_, position)| position).collect())))
    };
    let stop = bits.iter().position(|&bit| bit == Bit::Stop).map(|position| position as u8);
    let word = Encoding { bytes: bits.len() as u32 / 8, fixed, stop, ..Encoding::default() };
    Ok(word.with_fields(operands, &operands.encoded().map(field).collect::<Result<Vec<_>>>()?))
}

impl Encoding {
    /// The same word with `fields`, which has an entry for each encoded operand.
    pub(super) fn with_fields(self, operands: &Operands, fields: &[(Role, Field)]) -> Self {
        let all = |role: fn(u8) -> Role, count: usize| {
            let field = |index| fields.iter().find(|(owner, _)| *owner == operands.owner(role(index)));
            (0..count as u8).filter_map(field).map(|(_, field)| field.clone()).collect()
        };
        Self {
            outputs: all(Role::Output, operands.outputs),
            inputs: all(Role::Input, operands.inputs),
            immediates: all(Role::Immediate, operands.immediates.len()),
            ..self
        }
    }
}

impl Instruction {
    pub(super) fn operands(&self) -> Operands {
        let (immediates, ties) = (self.immediates.clone(), self.ties.clone());
        Operands { outputs: self.does.outputs.len(), inputs: self.inputs, immediates, ties }
    }

    /// Its encoding, as the `bits` of a machine file.
    pub fn bits_text(&self) -> String {
        let (encoding, operands) = (&self.encoding, self.operands());
        let plain = |position: u32| match encoding.fixed.mask >> position & 1 {
            1 => Bit::Fixed(encoding.fixed.bits >> position & 1 == 1),
            _ if encoding.stop == Some(position as u8) => Bit::Stop,
            _ => Bit::Ignored,
        };
        let mut bits: Vec<Bit> = (0..8 * encoding.bytes).map(plain).collect();
        for role in operands.encoded() {
            for (index, &position) in (lowest_bit(role, &operands)..).zip(&encoding.field(role).0) {
                bits[usize::from(position)] = Bit::Of(role, index);
            }
        }
        bits.reverse();
        let runs = bits.chunk_by(|&high, &low| match (high, low) {
            (Bit::Of(a, upper), Bit::Of(b, lower)) => a == b && upper == lower + 1,
            _ => matches!((high, low), (Bit::Fixed(_) | Bit::Ignored, Bit::Fixed(_) | Bit::Ignored)),
        });
        let symbol = |&bit: &Bit| if let Bit::Fixed(value) = bit { char::from(b'0' + u8::from(value)) } else { 'x' };
        runs.map(|run| match run[0] {
            Bit::Of(role, _) if run.len() == encoding.field(role).0.len() => format!("{role}:{}", run.len()),
            Bit::Of(role, high) => format!("{role}[{high}:{}]", high + 1 - run.len() as u8),
            Bit::Stop => "stop".to_owned(),
            _ => run.iter().map(symbol).collect(),
        })
        .join(" ")
    }
}
