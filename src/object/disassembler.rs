//! Lists the code of an ELF file, a bundle a line.

use itertools::Itertools;

use super::Image;
use super::operation_text::{number_text, text_with};
use crate::error::Result;
use crate::machine::{ImmediateField, Machine};

/// Every function of `elf`, or all of its code if it names none.
pub fn disassemble(elf: &[u8], machine: &Machine) -> Result<String> {
    let image = Image::read(elf, machine)?;
    let named = image.functions.iter().map(|function| (function.name.as_str(), function.address, function.size));
    let unnamed = image
        .code
        .iter()
        .filter(|_| image.functions.is_empty())
        .map(|&(start, bytes)| ("code", start, bytes.len() as u32));
    let mut lines = Vec::new();
    for (name, start, size) in named.chain(unnamed) {
        lines.push(format!("{name}:"));
        let mut address = start;
        while address - start < size && !image.code_at(address).is_empty() {
            let (text, length) = bundle_text(address, &image, machine);
            lines.push(format!("  {address:08x}  {text}"));
            address += length;
        }
        lines.push(String::new());
    }
    Ok(lines.join("\n"))
}

/// The bundle at `address` and its length. On a machine of one slot, its bits stand before it.
fn bundle_text(address: u32, image: &Image, machine: &Machine) -> (String, u32) {
    let bytes = image.code_at(address);
    let bits = |length: u32| bytes.iter().take(length as usize).rev().map(|byte| format!("{byte:02x}")).join("");
    let Some((operations, length)) = machine.decode_bundle(bytes, address) else {
        return (
            format!("{}  (illegal)", bits(machine.code_alignment())),
            machine.code_alignment().min(bytes.len() as u32),
        );
    };
    let immediate = |&value: &u32, field: ImmediateField| match image.function_at(value) {
        Some(function) if field.relative && function.address == value => function.name.clone(),
        _ => number_text(value, field),
    };
    let text = operations.iter().map(|operation| text_with(operation, machine, immediate)).join(" | ");
    (if machine.slots == 1 { format!("{}  {text}", bits(length)) } else { text }, length)
}
