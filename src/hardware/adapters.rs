//! The modules that join a unit to a core's [`Port`].

use itertools::Itertools;

use super::Port;
use super::extension::{Custom, Extension};
use super::verilog::{instance, output};
use crate::cost::{Pin, Unit};
use crate::machine::Pattern;

const OPCODE: u128 = 0x7f;

impl Port {
    /// Why the port cannot carry the instruction as it is encoded, if it cannot.
    pub(super) fn refusal(self, custom: &Custom) -> Option<String> {
        let (name, visible) = (self.name(), u128::from(self.visible_bits()));
        let Pattern { mask, bits: code } = custom.encoding.fixed;
        let immediates = custom.encoding.immediates.iter().fold(0, |bits, field| bits | field.place(u32::MAX));
        let opcode = (code & OPCODE) as u8;
        self.objection(&custom.does).or_else(|| {
            Some(if custom.bytes != 4 {
                format!("its word has {} bits, and {name} carries 32", 8 * custom.bytes)
            } else if mask & OPCODE != OPCODE || !self.opcodes().contains(&opcode) {
                let opcodes = self.opcodes().iter().map(|opcode| format!("{opcode:#04x}")).join(", ");
                format!("its opcode is {opcode:#04x}, and {name} is handed only {opcodes}")
            } else if !custom.has_standard_registers() {
                format!("its registers are not in the rd, rs1 and rs2 fields, which are all that {name} reads")
            } else if (code | immediates) & !(visible | OPCODE) != 0 {
                format!("its immediate or function code lies outside funct7 and funct3, which are all that {name} sees")
            } else {
                return None;
            })
        })
    }

    /// The text of the adapter's file.
    pub(super) fn adapter(self, extension: &Extension, unit: &Unit) -> String {
        let merged = |wanted: fn(Pin) -> bool, none: &str| {
            let names = unit.outputs.iter().filter(|found| wanted(found.pin)).map(|found| output(found.pin, unit).name);
            names.reduce(|all, name| format!("{all} | {name}")).unwrap_or_else(|| none.to_owned())
        };
        let (template, sources) = match self {
            Self::Cfu => (include_str!("templates/cfu.v"), ["cmd_payload_inputs_0", "cmd_payload_inputs_1"]),
            Self::Pcpi => (include_str!("templates/pcpi.v"), ["pcpi_rs1", "pcpi_rs2"]),
        };
        let (read, unread) = sources.split_at(extension.inputs());
        let operands = read.iter().zip(1..).map(|(source, number)| format!("    wire [31:0] rs{number} = {source};\n"));
        let unread = unread.iter().map(|source| format!("    wire unused_{source} = &{source};\n"));
        let body = format!(
            "{}{}\n    wire done = {};\n    wire [31:0] result = {};",
            operands.chain(unread).join(""),
            instance(extension, unit),
            merged(|pin| matches!(pin, Pin::Done { .. }), "1'b0"),
            merged(|pin| matches!(pin, Pin::Result { .. }), "32'h0"),
        );
        template.replace("@UNIT@", &body)
    }
}
