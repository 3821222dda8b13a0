//! The custom instructions of a machine, as the exports need them.

use crate::cost::{Design, Immediate, Unit};
use crate::ir::Formula;

/// Where a field lies: for each of its bits, lowest first, the bit of the instruction word.
pub(super) type Field = Vec<u32>;

#[derive(Clone, Debug, Default)]
pub(super) struct Custom {
    /// Safe as an identifier in Verilog, C and CoreDSL.
    pub name: String,
    pub does: Formula,
    /// The meaning, on one line.
    pub text: String,
    /// The stages of its logic.
    pub latency: u32,
    pub word_bits: u32,
    /// The bits of the word that identify it, and their values.
    pub mask: u64,
    pub code: u64,
    pub inputs: Vec<Field>,
    pub outputs: Vec<Field>,
    pub immediates: Vec<(Immediate, Field)>,
}

#[derive(Clone, Debug)]
pub(super) struct Extension {
    pub name: String,
    pub logic_ns: f64,
    pub instructions: Vec<Custom>,
}

impl Extension {
    pub fn unit(&self) -> Unit {
        let designs = self.instructions.iter().map(|custom| Design {
            does: &custom.does,
            immediates: custom.immediates.iter().map(|&(shape, _)| shape).collect(),
            latency: custom.latency,
        });
        Unit::new(&designs.collect::<Vec<_>>(), self.logic_ns)
    }

    /// The width of the widest instruction word.
    pub fn word_bits(&self) -> u32 {
        self.instructions.iter().map(|custom| custom.word_bits).max().unwrap_or(32)
    }

    /// The most registers that an instruction reads.
    pub fn inputs(&self) -> usize {
        self.instructions.iter().map(|custom| custom.inputs.len()).max().unwrap_or(0)
    }
}

/// The name of a formula's `index`th output.
pub(super) fn output_name(index: usize) -> String {
    if index == 0 { "rd".to_owned() } else { format!("rd{}", index + 1) }
}
