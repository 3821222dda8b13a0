//! What must hold of a machine as a whole: its encodings are distinct, and its resources and convention can be met.

use itertools::Itertools;

use super::document::Section;
use super::{Instruction, Machine};
use crate::error::{Error, Result};
use crate::ir::Op;

pub(super) fn check(machine: &Machine, root: &Section) -> Result<()> {
    convention(machine, &root.section("registers")?)?;
    let section = root.section("instructions")?;
    if machine.instructions.is_empty() {
        return Err(root.missing("instructions"));
    }
    if machine.slots > 1 && machine.instructions.values().all(|instruction| instruction.encoding.stop.is_none()) {
        let error = Error::input("the machine's words have no stop bit, so a bundle holds one operation");
        return Err(root.at("slots", error.remedy("keep 1 slot, or extend vliw4")));
    }
    for (index, instruction) in machine.instructions.values().enumerate() {
        let fixed = instruction.encoding.fixed;
        if let Some(other) =
            machine.instructions.values().take(index).find(|other| other.encoding.fixed.overlaps(fixed))
        {
            let word = fixed.bits & fixed.mask | other.encoding.fixed.bits & other.encoding.fixed.mask;
            let error =
                Error::input(format!("its encoding overlaps that of `{}`: both match {word:#010x}", other.name));
            return Err(
                section.at(&instruction.name, error.remedy("change its bits, or leave them out to have them chosen"))
            );
        }
        resources(machine, instruction).map_err(|error| section.at(&instruction.name, error))?;
    }
    Ok(())
}

fn convention(machine: &Machine, section: &Section) -> Result<()> {
    let convention = &machine.convention;
    let special = [convention.zero, convention.stack_pointer, convention.link];
    let roles =
        || special.iter().chain(&convention.arguments).chain(&convention.callee_saved).chain(&convention.reserved);
    if let Some(register) = roles().duplicates().next() {
        return Err(section.at("", Error::input(format!("`{}` has two roles", machine.registers[register.index()]))));
    }
    if convention.arguments.len() < 5 {
        return Err(section.at("arguments", Error::input("a system call needs five argument registers or more")));
    }
    if special.iter().chain(&convention.arguments[..5]).chain(&convention.reserved).contains(&convention.system_call) {
        return Err(section
            .at("system_call", Error::input("it must be an ordinary register, and none of the first five arguments")));
    }
    Ok(())
}

fn resources(machine: &Machine, instruction: &Instruction) -> Result<()> {
    let unit = &machine.units[instruction.unit];
    if instruction.unit_demand() > unit.count {
        let (accesses, name) = (instruction.unit_demand(), &unit.name);
        let error = Error::input(format!(
            "it makes {accesses} memory accesses, and there are {} of the unit `{name}`",
            unit.count
        ));
        return Err(error.remedy(format!("raise units.{name}.count, or split the instruction")));
    }
    if machine.slots > 1 && instruction.encoding.stop.is_none() {
        return Err(Error::input("its bits have no `stop`, which a machine of several slots needs"));
    }
    let transfers = instruction.does.operations().filter(|op| matches!(op, Op::Jump | Op::Branch | Op::SystemCall));
    if transfers.count() > 1 {
        return Err(Error::input("it has more than one jump, branch or system call"));
    }
    Ok(())
}
