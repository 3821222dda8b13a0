//! What a program needs of a machine. Any machine that has it can run the program, whatever its timing.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::codegen::{Assembly, Contents};
use crate::error::{Error, Result};
use crate::machine::{Instruction, Machine, formula_text};

/// The ELF section that holds it, as JSON.
pub(super) const SECTION: &str = ".opsmith";

#[derive(Serialize, Deserialize)]
pub(super) struct Fingerprint {
    machine: String,
    slots: usize,
    registers: usize,
    predicates: usize,
    /// The registers that the simulator itself gives a meaning.
    convention: Vec<u16>,
    /// A digest of the encoding and the meaning of each instruction that is used.
    instructions: BTreeMap<String, String>,
}

fn digest(instruction: &Instruction) -> String {
    let immediates: Vec<String> = instruction.immediates.iter().map(ToString::to_string).collect();
    let text = format!(
        "{} {immediates:?} {:?} {:?} {:?} {}",
        instruction.bits_text(),
        instruction.ties,
        instruction.predicates,
        instruction.state_accesses().map(|(state, _)| state.words).collect::<Vec<_>>(),
        formula_text(&instruction.does)
    );
    blake3::hash(text.as_bytes()).to_hex()[..12].to_owned()
}

fn convention(machine: &Machine) -> Vec<u16> {
    let roles = &machine.convention;
    [roles.zero, roles.stack_pointer, roles.system_call]
        .iter()
        .chain(&roles.arguments[..5])
        .map(|register| register.0)
        .collect()
}

impl Fingerprint {
    pub fn of(assembly: &Assembly, machine: &Machine) -> Self {
        let (mut slots, mut counts, mut used) = (1, [0; 2], BTreeSet::new());
        for item in assembly.items.values() {
            let Contents::Code(code) = &item.contents else { continue };
            for bundle in &code.bundles {
                slots = slots.max(bundle.operations.len());
                for operation in &bundle.operations {
                    used.insert(operation.instruction);
                    for register in operation.outputs.iter().chain(&operation.inputs) {
                        let count = &mut counts[usize::from(register.is_predicate())];
                        *count = usize::from(register.number() + 1).max(*count);
                    }
                }
            }
        }
        let instructions = used
            .into_iter()
            .map(|id| &machine.instructions[id])
            .map(|used| (used.name.clone(), digest(used)))
            .collect();
        let [registers, predicates] = counts;
        Self {
            machine: machine.name.clone(),
            slots,
            registers,
            predicates,
            convention: convention(machine),
            instructions,
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(self).unwrap_or_default()
    }

    /// Refuses a machine that cannot run the program whose section holds `bytes`.
    pub fn check(bytes: &[u8], machine: &Machine) -> Result<()> {
        let needs: Self = serde_json::from_slice(bytes).map_err(|_| {
            Error::input(format!("its section {SECTION} is damaged")).remedy("compile the program again")
        })?;
        let has = |wanted: &String, name: &String| {
            machine.find(name).is_some_and(|id| digest(&machine.instructions[id]) == *wanted)
                || machine.instructions.values().any(|renamed| digest(renamed) == *wanted)
        };
        let lack = match needs.instructions.iter().find(|(name, wanted)| !has(wanted, name)) {
            Some((name, _)) if machine.find(name).is_some() => format!("has another encoding or meaning for `{name}`"),
            Some((name, _)) => format!("has no instruction `{name}`"),
            None if needs.slots > machine.slots as usize => format!("has fewer than {} slots", needs.slots),
            None if needs.registers > machine.registers.len() => {
                format!("has fewer than {} registers", needs.registers)
            }
            None if needs.predicates > machine.predicates.into() => {
                format!("has fewer than {} predicates", needs.predicates)
            }
            None if needs.convention != convention(machine) => "has another register convention".to_owned(),
            None => return Ok(()),
        };
        let error =
            Error::input(format!("the program was built for `{}`, and `{}` {lack}", needs.machine, machine.name));
        Err(error.remedy("name the machine that it was built for with -m, or compile it again"))
    }
}
