//! Gives every item an address, and encodes the program as a static ELF file.

use cranelift_entity::SecondaryMap;

use super::elf::{self, PAGE, Section, SectionKind};
use super::fingerprint::Fingerprint;
use crate::codegen::{Assembly, Code, Contents, Item, ItemId, Operand, Part, Target};
use crate::error::{Error, Result};
use crate::machine::{Machine, Operation};

/// Addresses below this stay unmapped, to catch null pointers.
const FIRST_ADDRESS: u64 = 0x1_0000;
/// Writable data starts at a multiple of this, so that it seldom moves when an extension shortens the code.
const DATA_ALIGNMENT: u64 = 0x4_0000;

/// A linked program.
#[derive(Clone, Debug, Default)]
pub struct Executable {
    pub elf: Vec<u8>,
    pub addresses: SecondaryMap<ItemId, u32>,
    /// For each function, the address of each bundle, and then that of its end.
    pub bundles: SecondaryMap<ItemId, Vec<u32>>,
    pub code_bytes: u32,
}

/// Links a whole program. Items of one kind lie in the order of the assembly.
pub fn link(assembly: &Assembly, machine: &Machine) -> Result<Executable> {
    if let Some(item) = assembly.items.values().find(|item| item.contents == Contents::External) {
        return Err(
            Error::input(format!("`{}` is used but never defined", item.name)).remedy("add the file that defines it")
        );
    }
    let entry = assembly
        .items
        .iter()
        .find(|(_, item)| item.name == Assembly::ENTRY && matches!(item.contents, Contents::Code(_)));
    let (entry, _) = entry.ok_or_else(|| {
        Error::input(format!("the program has no function `{}` to start in", Assembly::ENTRY))
            .remedy(super::assembler::WHOLE_PROGRAM)
    })?;
    let mut executable = Executable::default();
    let mut sections = executable.lay_out(assembly, machine)?;
    for section in sections.iter_mut().filter(|section| section.kind != SectionKind::Zeros) {
        section.bytes = vec![0; section.size as usize];
        for (id, item) in assembly.items.iter().filter(|(_, item)| kind_of(item) == section.kind) {
            let bytes = &mut section.bytes[(executable.addresses[id] - section.address) as usize..];
            executable
                .encode(id, item, machine, bytes)
                .map_err(|error| error.context(format!("in `{}`", item.name)))?;
        }
    }
    let fingerprint = Fingerprint::of(assembly, machine);
    executable.elf = elf::write(&sections, executable.addresses[entry], machine.elf_machine, &fingerprint.to_bytes())?;
    Ok(executable)
}

pub(super) fn kind_of(item: &Item) -> SectionKind {
    match &item.contents {
        Contents::Code(_) | Contents::External => SectionKind::Code,
        Contents::Data { writable: false, .. } => SectionKind::Constants,
        Contents::Data { bytes, addresses, .. } if addresses.is_empty() && bytes.iter().all(|&byte| byte == 0) => {
            SectionKind::Zeros
        }
        Contents::Data { .. } => SectionKind::Data,
    }
}

impl Executable {
    fn lay_out<'a>(&mut self, assembly: &'a Assembly, machine: &Machine) -> Result<Vec<Section<'a>>> {
        // Code starts on a page, so where it falls in an instruction cache's lines does not depend on the constants.
        let starts = [PAGE, PAGE, DATA_ALIGNMENT, 1];
        let (mut next, mut sections) = (FIRST_ADDRESS, Vec::new());
        for (kind, alignment) in SectionKind::ALL.into_iter().zip(starts) {
            next = next.next_multiple_of(alignment);
            let (start, mut symbols) = (next, Vec::new());
            for (id, item) in assembly.items.iter().filter(|(_, item)| kind_of(item) == kind) {
                let size = match &item.contents {
                    Contents::Code(code) => self.place_bundles(id, code, machine, next as u32),
                    Contents::Data { size, align, .. } => {
                        next = next.next_multiple_of(u64::from(*align).max(1));
                        *size
                    }
                    Contents::External => 0,
                };
                self.addresses[id] = next as u32;
                symbols.push(elf::Symbol { name: &item.name, global: item.global, address: next as u32, size });
                next += u64::from(size);
                if next > super::Image::MAX_BYTES.into() {
                    let limit = super::Image::MAX_BYTES >> 20;
                    return Err(Error::unsupported(format!(
                        "with `{}`, the program's code and data exceed {limit} MiB",
                        item.name
                    )));
                }
            }
            sections.push(Section {
                kind,
                address: start as u32,
                size: (next - start) as u32,
                bytes: Vec::new(),
                symbols,
            });
        }
        Ok(sections)
    }

    /// Returns the function's size.
    fn place_bundles(&mut self, id: ItemId, code: &Code, machine: &Machine, start: u32) -> u32 {
        let mut next = start;
        for bundle in &code.bundles {
            self.bundles[id].push(next);
            next += bundle
                .operations
                .iter()
                .map(|operation| machine.instructions[operation.instruction].bytes)
                .sum::<u32>();
        }
        self.bundles[id].push(next);
        self.code_bytes += next - start;
        next - start
    }

    /// Writes `item` at the start of `out`.
    fn encode(&self, id: ItemId, item: &Item, machine: &Machine, out: &mut [u8]) -> Result<()> {
        match &item.contents {
            Contents::Code(code) => {
                let mut offset = 0;
                for (bundle, &address) in code.bundles.iter().zip(&self.bundles[id]) {
                    if !(1..=machine.slots as usize).contains(&bundle.operations.len()) {
                        let (count, slots) = (bundle.operations.len(), machine.slots);
                        return Err(Error::input(format!(
                            "a bundle has {count} operations, and the machine has {slots} slots"
                        )));
                    }
                    for (index, operation) in bundle.operations.iter().enumerate() {
                        let last = index + 1 == bundle.operations.len();
                        let word = machine.encode(&self.resolved(operation, machine), address, last)?;
                        let length = machine.instructions[operation.instruction].bytes as usize;
                        out[offset..offset + length].copy_from_slice(&word.to_le_bytes()[..length]);
                        offset += length;
                    }
                }
            }
            Contents::Data { bytes, addresses, .. } => {
                out[..bytes.len()].copy_from_slice(bytes);
                for &(offset, target) in addresses {
                    out[offset as usize..][..4].copy_from_slice(&self.address(target).to_le_bytes());
                }
            }
            Contents::External => {}
        }
        Ok(())
    }

    pub fn address(&self, target: Target) -> u32 {
        match target {
            Target::Item(item, offset) => self.addresses[item].wrapping_add(offset),
            Target::Bundle(item, index) => self.bundles[item][index as usize],
        }
    }

    /// `operation` with numbers for its addresses.
    pub fn resolved(&self, operation: &Operation<Operand>, machine: &Machine) -> Operation {
        let fields = &machine.instructions[operation.instruction].immediates;
        operation.map_immediates(|index, &operand| match operand {
            Operand::Number(value) => value,
            Operand::Address(target, Part::Whole) => self.address(target),
            Operand::Address(target, Part::Low) => fields[index].truncate(self.address(target)),
            Operand::Address(target, Part::High(low)) => {
                self.address(target).wrapping_sub(low.truncate(self.address(target)))
            }
        })
    }
}
