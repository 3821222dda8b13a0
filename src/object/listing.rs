//! Writes a program as assembly text, in the syntax of the GNU assembler. A bundle is a line, with `|` between its
//! operations.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::elf::SectionKind;
use super::insn;
use super::linker::kind_of;
use super::operation_text::{number_text, text_with};
use crate::codegen::{Assembly, Code, Contents, Item, ItemId, Operand, Part, Target};
use crate::error::{Error, Result};
use crate::machine::{ImmediateField, Machine, Operation};

const BYTES_PER_LINE: usize = 16;

/// The text of `assembly`. For a RISC-V machine, stock assemblers read it too.
pub fn assembly_text(assembly: &Assembly, machine: &Machine) -> Result<String> {
    let mut listing =
        Listing { assembly, machine, labelled: assembly.items.values().flat_map(targets).collect(), lines: Vec::new() };
    if machine.is_risc_v() {
        // A linker that relaxes would count on a global pointer, which our start-up code does not set.
        listing.line(".option norelax".to_owned());
        listing.line(".option norvc".to_owned());
    }
    for kind in SectionKind::ALL {
        let defined = |(_, item): &(ItemId, &Item)| kind_of(item) == kind && item.contents != Contents::External;
        for (position, (id, item)) in assembly.items.iter().filter(defined).enumerate() {
            listing.lines.push(String::new());
            if position == 0 {
                listing.line(format!(".section {}", kind.name()));
            }
            listing.item(id, item).map_err(|error| error.context(format!("in `{}`", item.name)))?;
        }
    }
    Ok(listing.lines.join("\n") + "\n")
}

fn targets(item: &Item) -> Vec<Target> {
    match &item.contents {
        Contents::Code(code) => {
            let operands =
                code.bundles.iter().flat_map(|bundle| &bundle.operations).flat_map(|operation| &operation.immediates);
            operands
                .filter_map(|operand| if let Operand::Address(target, _) = operand { Some(*target) } else { None })
                .collect()
        }
        Contents::Data { addresses, .. } => addresses.iter().map(|&(_, target)| target).collect(),
        Contents::External => Vec::new(),
    }
}

/// The field that completes an address whose `%hi` stands in `upper`, unless the text names another.
pub(super) fn usual_low_field(upper: ImmediateField) -> ImmediateField {
    ImmediateField { bits: upper.shift, signed: true, shift: 0, relative: false }
}

/// A name that holds more than letters, digits, `_` and `.` is quoted.
fn symbol_text(name: &str) -> String {
    let plain = !name.starts_with(|first: char| first.is_ascii_digit())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_.".contains(letter));
    if plain {
        name.to_owned()
    } else {
        format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
    }
}

struct Listing<'a> {
    assembly: &'a Assembly,
    machine: &'a Machine,
    labelled: FxHashSet<Target>,
    lines: Vec<String>,
}

impl Listing<'_> {
    fn line(&mut self, text: String) {
        self.lines.push(format!("    {text}"));
    }

    fn item(&mut self, id: ItemId, item: &Item) -> Result<()> {
        let name = symbol_text(&item.name);
        let (align, kind) = match item.contents {
            Contents::Data { align, .. } => (align.max(1), "object"),
            _ => (self.machine.code_alignment(), "function"),
        };
        if item.global {
            self.line(format!(".globl {name}"));
        }
        self.line(format!(".type {name}, @{kind}"));
        self.line(format!(".balign {align}"));
        self.lines.push(format!("{name}:"));
        match &item.contents {
            Contents::Code(code) => self.code(id, code)?,
            Contents::Data { size, bytes, addresses, .. } => {
                let mut done = 0;
                for &(offset, target) in addresses {
                    self.bytes(bytes, done, offset as usize);
                    self.line(format!(".word {}", self.target(target)));
                    done = offset as usize + 4;
                }
                self.bytes(bytes, done, *size as usize);
            }
            Contents::External => {}
        }
        self.line(format!(".size {name}, .-{name}"));
        Ok(())
    }

    fn bytes(&mut self, bytes: &[u8], start: usize, end: usize) {
        let given = bytes.get(start..end.min(bytes.len())).unwrap_or_default();
        let given = &given[..given.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)];
        given.chunks(BYTES_PER_LINE).for_each(|row| self.line(format!(".byte {}", row.iter().join(", "))));
        if start + given.len() < end {
            self.line(format!(".zero {}", end - start - given.len()));
        }
    }

    fn code(&mut self, id: ItemId, code: &Code) -> Result<()> {
        for index in 0..=code.bundles.len() {
            let here = Target::Bundle(id, index as u32);
            if self.labelled.contains(&here) {
                self.lines.push(format!("{}:", self.target(here)));
            }
            if let Some(bundle) = code.bundles.get(index) {
                let operations: Vec<String> =
                    bundle.operations.iter().map(|operation| self.operation(operation)).try_collect()?;
                self.line(operations.join(" | "));
            }
        }
        Ok(())
    }

    fn operation(&self, operation: &Operation<Operand>) -> Result<String> {
        let (machine, instruction) = (self.machine, &self.machine.instructions[operation.instruction]);
        let text = text_with(operation, machine, |&operand, field| self.operand(operand, field));
        if !(instruction.custom && machine.is_risc_v()) {
            return Ok(text);
        }
        let number = |&operand: &Operand| if let Operand::Number(value) = operand { Some(value) } else { None };
        let word = machine.encode(&operation.map_immediates(|_, operand| number(operand).unwrap_or(0)), 0, true)?;
        let symbolic = operation.immediates.iter().positions(|operand| number(operand).is_none()).at_most_one().ok();
        let named = |index: usize| (index, self.operand(operation.immediates[index], instruction.immediates[index]));
        let directive =
            symbolic.and_then(|index| insn::directive(word, &instruction.encoding, index.map(named), machine));
        directive.map(|directive| format!("{directive}  # {text}")).ok_or_else(|| {
            Error::unsupported(format!("`{text}` holds an address where `.insn` has no field for one"))
                .remedy("use --emit elf")
        })
    }

    fn operand(&self, operand: Operand, field: ImmediateField) -> String {
        match operand {
            Operand::Number(value) => number_text(value, field),
            Operand::Address(target, Part::Whole) => self.target(target),
            Operand::Address(target, Part::Low) => format!("%lo({})", self.target(target)),
            Operand::Address(target, Part::High(low)) if low == usual_low_field(field) => {
                format!("%hi({})", self.target(target))
            }
            Operand::Address(target, Part::High(low)) => format!("%hi({}, \"{low}\")", self.target(target)),
        }
    }

    fn target(&self, target: Target) -> String {
        match target {
            Target::Item(item, 0) => symbol_text(&self.assembly.items[item].name),
            Target::Item(item, offset) => {
                format!("{}{:+}", symbol_text(&self.assembly.items[item].name), offset as i32)
            }
            Target::Bundle(item, index) => format!(".L{}_{index}", item.as_u32()),
        }
    }
}
