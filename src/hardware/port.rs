//! The interfaces through which real cores take custom instructions, and what each can carry.

use crate::ir::Formula;

/// A core's interface to a custom unit. It carries two source registers and one result, and cannot reach memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Port {
    /// The custom function unit of CFU Playground and VexRiscv
    Cfu,
    /// picorv32's co-processor interface
    Pcpi,
}

impl Port {
    /// How many registers an instruction may read.
    pub const INPUTS: usize = 2;
    /// How many registers an instruction may write.
    pub const OUTPUTS: usize = 1;

    pub fn name(self) -> &'static str {
        match self {
            Self::Cfu => "cfu",
            Self::Pcpi => "pcpi",
        }
    }

    /// The major opcodes that the core hands to the unit. Words are 32 bits.
    pub fn opcodes(self) -> &'static [u8] {
        match self {
            Self::Cfu => &[0x0b],
            Self::Pcpi => &[0x0b, 0x2b, 0x5b, 0x7b],
        }
    }

    /// The bits of the instruction word that the unit sees. Function codes and immediates must lie within them.
    pub fn visible_bits(self) -> u32 {
        match self {
            Self::Cfu => 0xfe00_7000,
            Self::Pcpi => u32::MAX,
        }
    }

    /// Why the port cannot carry an instruction that `does` this, if it cannot.
    pub fn objection(self, does: &Formula) -> Option<String> {
        let (name, inputs, outputs) = (self.name(), does.input_count(), does.outputs.len());
        if !does.is_pure() {
            Some(format!("it uses memory or the program counter, which {name} cannot reach"))
        } else if inputs > Self::INPUTS {
            Some(format!("it reads {inputs} registers, and {name} carries {}", Self::INPUTS))
        } else if outputs > Self::OUTPUTS {
            Some(format!("it writes {outputs} registers, and {name} carries {}", Self::OUTPUTS))
        } else {
            None
        }
    }
}
