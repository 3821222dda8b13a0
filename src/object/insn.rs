//! RISC-V's `.insn` directive, by which stock assemblers take an instruction that they do not know.

use itertools::Itertools;

use crate::machine::{Encoding, Field, Machine};

/// An operand of the directive: its kind, and its ranges of bits in the word, lowest first.
#[derive(Clone, Copy)]
pub(super) enum Slot {
    Number(u8, u8),
    Register(u8),
    /// The signed 12 bits that lie in these two ranges.
    Immediate([(u8, u8); 2]),
}

const OPCODE: Slot = Slot::Number(0, 7);
const FUNCT3: Slot = Slot::Number(12, 15);
const RD: Slot = Slot::Register(7);
const RS1: Slot = Slot::Register(15);
const RS2: Slot = Slot::Register(20);
const RS3: Slot = Slot::Register(27);
const I_IMMEDIATE: Slot = Slot::Immediate([(20, 25), (25, 32)]);
const S_IMMEDIATE: Slot = Slot::Immediate([(7, 12), (25, 32)]);

/// Each covers all 32 bits.
pub(super) const FORMATS: [(&str, &[Slot]); 4] = [
    ("i", &[OPCODE, FUNCT3, RD, RS1, I_IMMEDIATE]),
    ("s", &[OPCODE, FUNCT3, RS2, S_IMMEDIATE, RS1]),
    ("r4", &[OPCODE, FUNCT3, Slot::Number(25, 27), RD, RS1, RS2, RS3]),
    ("r", &[OPCODE, FUNCT3, Slot::Number(25, 32), RD, RS1, RS2]),
];

impl Slot {
    pub fn field(self) -> Field {
        Field(match self {
            Self::Number(start, end) => (start..end).collect(),
            Self::Register(start) => (start..start + 5).collect(),
            Self::Immediate(ranges) => ranges.into_iter().flat_map(|(start, end)| start..end).collect(),
        })
    }
}

/// The directive for `word`. `symbolic` is the index and the text of an immediate that the linker is to fill in;
/// there is no directive unless that lies where the I or the S format has its own.
pub(super) fn directive(
    word: u128,
    encoding: &Encoding,
    symbolic: Option<(usize, String)>,
    machine: &Machine,
) -> Option<String> {
    let has = |slot: Slot| encoding.immediates.iter().chain(&encoding.inputs).contains(&slot.field());
    let format = [I_IMMEDIATE, S_IMMEDIATE, RS3].into_iter().position(has).unwrap_or(3);
    if let Some((index, _)) = symbolic
        && !(encoding.bytes == 4
            && format < 2
            && encoding.immediates[index] == [I_IMMEDIATE, S_IMMEDIATE][format].field())
    {
        return None;
    }
    if encoding.bytes != 4 {
        return Some(format!(
            ".byte {}",
            word.to_le_bytes()[..encoding.bytes as usize].iter().map(|byte| format!("{byte:#04x}")).join(", ")
        ));
    }
    let (name, slots) = FORMATS[format];
    let text = |slot: &Slot| {
        let value = slot.field().extract(word);
        match (slot, &symbolic) {
            (Slot::Number(..), _) => format!("{value:#x}"),
            (Slot::Register(_), _) => machine.registers.get(value as usize).cloned().unwrap_or(format!("x{value}")),
            (Slot::Immediate(_), Some((_, text))) => text.clone(),
            (Slot::Immediate(_), None) => ((value << 20) as i32 >> 20).to_string(),
        }
    };
    let operands = slots.iter().map(text).collect_vec();
    Some(match name {
        "s" => format!(".insn s {}({})", operands[..4].join(", "), operands[4]),
        _ => format!(".insn {name} {}", operands.join(", ")),
    })
}
