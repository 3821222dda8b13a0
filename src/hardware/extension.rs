//! The custom instructions of a machine, as the exports need them.

use itertools::Itertools;

use crate::cost::{Design, Unit};
use crate::error::{Error, Result};
use crate::ir::Op;
use crate::machine::{Field, Instruction, InstructionId, Machine, formula_text};

/// The lowest bits of RISC-V's register fields: rd, then rs1, rs2 and rs3.
const STANDARD_FIELDS: [u8; 4] = [7, 15, 20, 27];

#[derive(Clone, Debug)]
pub(super) struct Custom<'m> {
    pub id: InstructionId,
    /// Its name as part of an identifier in Verilog, C or CoreDSL.
    pub identifier: String,
    instruction: &'m Instruction,
}

impl std::ops::Deref for Custom<'_> {
    type Target = Instruction;

    fn deref(&self) -> &Instruction {
        self.instruction
    }
}

impl Custom<'_> {
    /// Its meaning, on one line.
    pub fn meaning(&self) -> String {
        formula_text(&self.does).split_whitespace().join(" ")
    }

    /// Whether its registers are in the fields that RISC-V's R and R4 formats give them.
    pub fn has_standard_registers(&self) -> bool {
        let lie_at = |fields: &[Field], places: &[u8]| {
            let lies_at = |(field, &low): (&Field, &u8)| field.0.iter().copied().eq(low..low + 5);
            fields.len() <= places.len() && fields.iter().zip(places).all(lies_at)
        };
        lie_at(&self.encoding.outputs, &STANDARD_FIELDS[..1]) && lie_at(&self.encoding.inputs, &STANDARD_FIELDS[1..])
    }
}

#[derive(Clone, Debug)]
pub(super) struct Extension<'m> {
    pub machine: &'m Machine,
    pub instructions: Vec<Custom<'m>>,
}

impl<'m> Extension<'m> {
    /// The instructions named in `only`, or all of them if it is empty.
    pub fn of(machine: &'m Machine, only: &[String]) -> Result<Self> {
        let custom = || machine.instructions.iter().filter(|(_, instruction)| instruction.custom);
        let names = || custom().map(|(_, instruction)| instruction.name.as_str());
        if let Some(unknown) = only.iter().find(|&name| !names().any(|known| known == name)) {
            return Err(Error::input(format!("there is no custom instruction `{unknown}`")).suggest(unknown, names()));
        }
        let custom = custom().filter(|(_, instruction)| only.is_empty() || only.contains(&instruction.name));
        let custom =
            custom.map(|(id, instruction)| Custom { id, identifier: instruction.name.replace('.', "_"), instruction });
        let extension = Self { machine, instructions: custom.collect() };
        if extension.instructions.is_empty() {
            return Err(Error::input(format!("`{}` has no custom instructions", machine.name)).remedy(
                "give the machine.toml that `opsmith explore` wrote, or a file with `extends` and `[instructions]`",
            ));
        }
        let identifiers = extension.instructions.iter().map(|custom| custom.identifier.to_lowercase());
        let clashes = identifiers.duplicates().collect_vec();
        extension.refuse("export", |custom| {
            let steers = |op| matches!(op, Op::Jump | Op::Branch | Op::SystemCall | Op::Pc | Op::NextPc);
            if custom.does.graph.iter().any(|(_, node)| steers(node.op))
                || custom.immediates.iter().any(|field| field.relative)
            {
                Some("it uses the program counter or calls the system, which only the core itself can".to_owned())
            } else {
                let clash = clashes.contains(&custom.identifier.to_lowercase());
                clash.then(|| "its name differs from another's only in case, or in `.` for `_`".to_owned())
            }
        })?;
        Ok(extension)
    }

    /// Fails with every instruction for which there is a `reason` why `target` cannot take it.
    pub fn refuse(&self, target: &str, reason: impl Fn(&Custom) -> Option<String>) -> Result<()> {
        let mut reasons =
            self.instructions.iter().filter_map(|custom| Some(format!("\n  `{}`: {}", custom.name, reason(custom)?)));
        match reasons.join("") {
            reasons if reasons.is_empty() => Ok(()),
            reasons => Err(Error::unsupported(format!("{target} cannot carry these instructions:{reasons}"))),
        }
    }

    /// Fails if an instruction uses private state, which `target` has no place for.
    pub fn refuse_state(&self, target: &str) -> Result<()> {
        let reason = |custom: &Custom| custom.state_accesses().next().map(|_| "it uses private state".to_owned());
        self.refuse(target, reason).map_err(|error| {
            error.remedy(
                "leave them out with `--only`, and build them by hand beside the rest; `--to header` takes them",
            )
        })
    }

    /// The machine's name, safe in a comment.
    pub fn title(&self) -> String {
        self.machine.name.replace(|letter: char| !letter.is_alphanumeric() && !"+-. ".contains(letter), "_")
    }

    pub fn unit(&self) -> Unit {
        let designs: Vec<Design> = self.instructions.iter().map(|custom| self.machine.design_of(custom)).collect();
        Unit::new(&designs, self.machine.logic_ns)
    }

    /// The width of the widest instruction word.
    pub fn word_bits(&self) -> u32 {
        self.instructions.iter().map(|custom| 8 * custom.bytes).max().unwrap_or(32)
    }

    /// The most registers that an instruction reads.
    pub fn inputs(&self) -> usize {
        self.instructions.iter().map(|custom| custom.inputs).max().unwrap_or(0)
    }
}
