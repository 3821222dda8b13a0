//! One operation as text.

use crate::machine::{ImmediateField, Machine, Operation, Role};

/// A decoded operation in its machine's syntax.
pub fn operation_text(operation: &Operation, machine: &Machine) -> String {
    text_with(operation, machine, |&value, field| number_text(value, field))
}

/// The same, with what `immediate` gives for each immediate.
pub(super) fn text_with<I>(
    operation: &Operation<I>,
    machine: &Machine,
    immediate: impl Fn(&I, ImmediateField) -> String,
) -> String {
    let instruction = &machine.instructions[operation.instruction];
    let operands = instruction.syntax.text(|role| match role {
        Role::Output(index) => machine.register_name(operation.outputs[usize::from(index)]),
        Role::Input(index) => machine.register_name(operation.inputs[usize::from(index)]),
        Role::Immediate(index) => {
            immediate(&operation.immediates[usize::from(index)], instruction.immediates[usize::from(index)])
        }
    });
    format!("{} {operands}", instruction.name).trim_end().to_owned()
}

/// A relative immediate is written as the address that it points at, and any other as the number that is encoded.
pub(super) fn number_text(value: u32, field: ImmediateField) -> String {
    let number = if field.signed { i64::from(value as i32) } else { i64::from(value) } >> field.shift;
    match number {
        _ if field.relative => format!("{value:#x}"),
        -0xffff..=0xffff => number.to_string(),
        _ if field.shift == 0 => format!("{value:#x}"),
        _ if number < 0 => number.to_string(),
        _ => format!("{number:#x}"),
    }
}
