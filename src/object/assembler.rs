//! Reads assembly text. A label starts a function or a data object, except that in code one that starts with `.L`
//! only names a bundle.

use cranelift_entity::{EntityRef, PrimaryMap};
use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Image;
use super::elf::SectionKind;
use super::insn::{FORMATS, Slot};
use super::listing::usual_low_field;
use super::tokens::Tokens;
use crate::codegen::{Assembly, Bundle, Code, Contents, Item, ItemId, Operand, Part, Target};
use crate::error::{Error, Result};
use crate::ir::Data;
use crate::machine::{ImmediateField, Instruction, Machine, Operation, Piece, Register, Role};

pub(super) const WHOLE_PROGRAM: &str = "give a whole program, such as `compile --emit asm --with-runtime` writes";
const MAX_ALIGNMENT_LOG2: i64 = 28;
/// Directives that say nothing that the linker needs.
const IGNORED: [&str; 6] = [".type", ".size", ".option", ".file", ".ident", ".attribute"];

/// The program that `text` spells. An error names its line.
pub fn assemble(text: &str, machine: &Machine) -> Result<Assembly> {
    let (items, labels, uses, globals, open, initial_bytes, line) = Default::default();
    let mut assembler = Assembler {
        machine,
        items,
        labels,
        uses,
        globals,
        open,
        section: SectionKind::Code,
        align: 1,
        initial_bytes,
        line,
    };
    for (line, text) in (1..).zip(text.lines()) {
        assembler.line = line;
        Tokens::new(text)
            .and_then(|mut tokens| assembler.statement(&mut tokens))
            .map_err(|error| error.at_line(line))?;
    }
    assembler.resolve()
}

struct Assembler<'m> {
    machine: &'m Machine,
    /// Until `resolve`, each target in them is an index into `uses` and an offset.
    items: PrimaryMap<ItemId, Item>,
    labels: FxHashMap<String, Target>,
    /// Each name that is used, and the first line that does.
    uses: IndexMap<String, usize>,
    globals: FxHashSet<String>,
    /// The item that each section is in the middle of.
    open: [Option<ItemId>; 4],
    section: SectionKind,
    /// What the next label is to be aligned to.
    align: u32,
    initial_bytes: usize,
    line: usize,
}

impl Assembler<'_> {
    fn statement(&mut self, tokens: &mut Tokens) -> Result<()> {
        while !tokens.is_empty() {
            let name = tokens.require_name("a label, a directive or an instruction")?;
            if tokens.accept(':') {
                self.label(name)?;
            } else if IGNORED.contains(&name.as_str()) {
                break;
            } else {
                if name.starts_with('.') {
                    self.directive(&name.to_lowercase(), tokens)
                } else {
                    self.bundle(name, tokens)
                }?;
                return if tokens.is_empty() { Ok(()) } else { Err(tokens.unexpected("the end of the line")) };
            }
        }
        Ok(())
    }

    fn label(&mut self, name: String) -> Result<()> {
        let target = if self.section == SectionKind::Code && name.starts_with(".L") {
            let id = self.current()?;
            Target::Bundle(id, self.code()?.bundles.len() as u32)
        } else {
            let (align, writable) = (self.align, self.section != SectionKind::Constants);
            let contents = match self.section {
                SectionKind::Code => Contents::Code(Code::default()),
                _ => Contents::Data { size: 0, align, bytes: Vec::new(), addresses: Vec::new(), writable },
            };
            let id = self.items.push(Item { name: name.clone(), global: false, contents });
            (self.open[self.section as usize], self.align) = (Some(id), 1);
            Target::Item(id, 0)
        };
        self.labels
            .insert(name.clone(), target)
            .map_or(Ok(()), |_| Err(Error::input(format!("`{name}` is defined twice"))))
    }

    fn current(&self) -> Result<ItemId> {
        self.open[self.section as usize]
            .ok_or_else(|| Error::input("this belongs to no function or object").remedy("put a label before it"))
    }

    fn code(&mut self) -> Result<&mut Code> {
        let id = self.current()?;
        match &mut self.items[id].contents {
            Contents::Code(code) => Ok(code),
            _ => Err(Error::input("an instruction stands among the data").remedy("put .text before it")),
        }
    }

    fn directive(&mut self, name: &str, tokens: &mut Tokens) -> Result<()> {
        match name {
            ".text" | ".data" | ".bss" | ".rodata" => self.enter(name)?,
            ".section" => self.enter(&tokens.require_name("a section")?)?,
            ".globl" | ".global" => self.globals.extend([tokens.require_name("a name")?]),
            ".p2align" | ".align" => self.align = 1 << tokens.number(0, MAX_ALIGNMENT_LOG2)?,
            ".balign" => self.align = (tokens.number(1, 1 << MAX_ALIGNMENT_LOG2)? as u32).next_power_of_two(),
            ".zero" | ".space" => self.emit(&[], tokens.number(0, Image::MAX_BYTES.into())? as u32, None)?,
            ".ascii" => self.emit(&tokens.string()?, 0, None)?,
            ".asciz" | ".string" => self.emit(&tokens.string()?, 1, None)?,
            ".byte" => self.numbers(1, tokens)?,
            ".half" | ".2byte" => self.numbers(2, tokens)?,
            ".word" | ".4byte" => self.numbers(4, tokens)?,
            ".insn" if self.machine.is_risc_v() => self.insn(tokens)?,
            _ => return Err(Error::unsupported(format!("there is no directive `{name}`"))),
        }
        Ok(())
    }

    fn enter(&mut self, name: &str) -> Result<()> {
        let kind = SectionKind::ALL.into_iter().find(|kind| name.starts_with(kind.name()));
        let unknown = || {
            Error::input(format!("there is no section `{name}`")).suggest(name, SectionKind::ALL.map(SectionKind::name))
        };
        (self.section, self.align) = (kind.ok_or_else(unknown)?, 1);
        Ok(())
    }

    fn numbers(&mut self, width: usize, tokens: &mut Tokens) -> Result<()> {
        let mut bytes = Vec::new();
        loop {
            match if width == 4 { self.target(tokens)? } else { None } {
                Some(target) => self.emit(&std::mem::take(&mut bytes), 0, Some(target))?,
                None => bytes.extend(&tokens.bits(8 * width as u32)?.to_le_bytes()[..width]),
            }
            if !tokens.accept(',') {
                return self.emit(&bytes, 0, None);
            }
        }
    }

    /// Adds `given`, so many `zeros`, and a word that holds `address`. In code, the bytes must be a bundle.
    fn emit(&mut self, given: &[u8], zeros: u32, address: Option<Target>) -> Result<()> {
        let (id, align) = (self.current()?, std::mem::replace(&mut self.align, 1));
        let Contents::Data { size, align: item_align, bytes, addresses, .. } = &mut self.items[id].contents else {
            return self.encoded(given, None);
        };
        (*size, *item_align) = (size.next_multiple_of(align), align.max(*item_align));
        let end = u64::from(*size) + given.len() as u64 + u64::from(zeros);
        if end > Image::MAX_BYTES.into() {
            return Err(Error::unsupported(format!("an object has at most {} MiB", Image::MAX_BYTES >> 20)));
        }
        if !given.is_empty() {
            self.initial_bytes += *size as usize + given.len() - bytes.len();
            Data::check_initial_bytes(self.initial_bytes)?;
            bytes.resize(*size as usize, 0);
            bytes.extend(given);
        }
        addresses.extend(address.map(|target| (end as u32, target)));
        *size = end as u32 + address.map_or(0, |_| 4);
        Ok(())
    }

    /// Adds the bundle that `bytes` encode, with an address in place of the immediate in `symbolic`'s field.
    fn encoded(&mut self, bytes: &[u8], symbolic: Option<(Slot, Operand)>) -> Result<()> {
        let machine = self.machine;
        let illegal = || {
            Error::input(format!("this encodes no bundle of `{}`", machine.name))
                .remedy("name the right machine with -m")
        };
        let (decoded, _) = machine
            .decode_bundle(bytes, 0)
            .filter(|&(_, length)| length as usize == bytes.len())
            .ok_or_else(illegal)?;
        let mut operations = Vec::new();
        for operation in decoded {
            let instruction = &machine.instructions[operation.instruction];
            let place = symbolic
                .map(|(slot, _)| instruction.encoding.immediates.iter().position(|field| *field == slot.field()));
            if place == Some(None) || instruction.immediates.iter().any(|field| field.relative) {
                return Err(Error::unsupported(format!("`{}` must be written by its name here", instruction.name)));
            }
            let operand = |index, &value: &u32| {
                symbolic.filter(|_| place == Some(Some(index))).map_or(Operand::Number(value), |(_, operand)| operand)
            };
            operations.push(operation.map_immediates(operand));
        }
        self.code()?.bundles.push(Bundle { operations, ..Bundle::default() });
        Ok(())
    }

    fn insn(&mut self, tokens: &mut Tokens) -> Result<()> {
        let name = tokens.require_name("a format")?;
        let unknown =
            || Error::input(format!("`.insn` has no format `{name}`")).suggest(&name, FORMATS.map(|(name, _)| name));
        let (_, slots) = FORMATS.into_iter().find(|(known, _)| *known == name).ok_or_else(unknown)?;
        let (mut word, mut symbolic) = (0, None);
        for (index, &slot) in slots.iter().enumerate() {
            let enclosed = tokens.accept('(');
            if index > 0 && !enclosed {
                tokens.expect(',')?;
            }
            word |= slot.field().place(match slot {
                Slot::Number(start, end) => tokens.number(0, (1 << (end - start)) - 1)? as u32,
                Slot::Register(_) => self.register(tokens, 32)?.0.into(),
                Slot::Immediate(_) => match self.operand(tokens, "s12".parse()?)? {
                    Operand::Number(value) => value,
                    address => {
                        symbolic = Some((slot, address));
                        0
                    }
                },
            });
            if enclosed {
                tokens.expect(')')?;
            }
        }
        self.encoded(&word.to_le_bytes()[..4], symbolic)
    }

    fn bundle(&mut self, first: String, tokens: &mut Tokens) -> Result<()> {
        let mut operations = vec![self.operation(&first, tokens)?];
        while tokens.accept('|') {
            operations.push(self.operation(&tokens.require_name("an instruction")?, tokens)?);
        }
        if operations.len() > self.machine.slots as usize {
            return Err(Error::input(format!(
                "the bundle has {} operations, and the machine {} slots",
                operations.len(),
                self.machine.slots
            )));
        }
        self.code()?.bundles.push(Bundle { operations, ..Bundle::default() });
        Ok(())
    }

    fn operation(&mut self, name: &str, tokens: &mut Tokens) -> Result<Operation<Operand>> {
        let machine = self.machine;
        let id = machine.find(name).or_else(|| machine.find(&name.to_lowercase())).ok_or_else(|| {
            let known = machine.instructions.values().map(|instruction| instruction.name.as_str());
            Error::input(format!("`{}` has no instruction `{name}`", machine.name)).suggest(name, known)
        })?;
        let instruction = &machine.instructions[id];
        let mut operation = Operation {
            instruction: id,
            outputs: vec![Register(0); instruction.does.outputs.len()].into(),
            inputs: vec![Register(0); instruction.inputs].into(),
            immediates: vec![Operand::Number(0); instruction.immediates.len()].into(),
        };
        for &piece in &instruction.syntax.0 {
            let read = match piece {
                Piece::Punctuation(mark) => tokens.expect(mark),
                Piece::Operand(role @ Role::Output(index)) => self
                    .register_for(instruction, role, tokens)
                    .map(|found| operation.outputs[usize::from(index)] = found),
                Piece::Operand(role @ Role::Input(index)) => self
                    .register_for(instruction, role, tokens)
                    .map(|found| operation.inputs[usize::from(index)] = found),
                Piece::Operand(Role::Immediate(index)) => {
                    let index = usize::from(index);
                    self.operand(tokens, instruction.immediates[index]).map(|found| operation.immediates[index] = found)
                }
            };
            read.map_err(|error| {
                error.remedy(format!("write `{name} {}`", instruction.syntax.text(|role| role.to_string())))
            })?;
        }
        for &(output, input) in &instruction.ties {
            operation.inputs[usize::from(input)] = operation.outputs[usize::from(output)];
        }
        Ok(operation)
    }

    fn register_for(&self, instruction: &Instruction, role: Role, tokens: &mut Tokens) -> Result<Register> {
        if !instruction.predicates.contains(&role) {
            return self.register(tokens, self.machine.registers.len());
        }
        let name = tokens.require_name("a predicate")?;
        let number = name.strip_prefix(['p', 'P']).and_then(|number| number.parse().ok());
        let known = number.filter(|&number| number < self.machine.predicates);
        known.map(Register::predicate).ok_or_else(|| Error::input(format!("there is no predicate `{name}`")))
    }

    /// One of the first `count` registers.
    fn register(&self, tokens: &mut Tokens, count: usize) -> Result<Register> {
        let name = tokens.require_name("a register")?;
        let numbered = || name.to_lowercase().strip_prefix(&self.machine.register_prefix)?.parse().ok();
        let number =
            self.machine.registers.iter().position(|known| known.eq_ignore_ascii_case(&name)).or_else(numbered);
        number
            .filter(|&number| number < count)
            .map(|number| Register(number as u16))
            .ok_or_else(|| Error::input(format!("there is no register `{name}`")))
    }

    fn operand(&mut self, tokens: &mut Tokens, field: ImmediateField) -> Result<Operand> {
        if tokens.accept('%') {
            let half = tokens.require_name("`hi` or `lo`")?;
            tokens.expect('(')?;
            let target = self.target(tokens)?.ok_or_else(|| tokens.unexpected("a name"))?;
            let low = if tokens.accept(',') {
                String::from_utf8_lossy(&tokens.string()?).parse()?
            } else {
                usual_low_field(field)
            };
            tokens.expect(')')?;
            return match half.to_lowercase().as_str() {
                "hi" => Ok(Operand::Address(target, Part::High(low))),
                "lo" => Ok(Operand::Address(target, Part::Low)),
                _ => Err(Error::unsupported(format!("there is no `%{half}`, only `%hi` and `%lo`"))),
            };
        }
        if let Some(target) = self.target(tokens)? {
            return Ok(Operand::Address(target, Part::Whole));
        }
        let (least, greatest) = field.range();
        Ok(Operand::Number(match tokens.bits(32)? {
            address if field.relative => address,
            number if (number << field.shift) >> field.shift == number && field.fits(number << field.shift) => {
                number << field.shift
            }
            number if field.signed && (least..=greatest).contains(&(i64::from(number as i32) << field.shift)) => {
                number << field.shift
            }
            number => {
                let (least, greatest) = (least >> field.shift, greatest >> field.shift);
                return Err(Error::input(format!(
                    "{} is out of range here, where {least} to {greatest} fit",
                    number as i32
                )));
            }
        }))
    }

    /// A name and an offset, if a name is next.
    fn target(&mut self, tokens: &mut Tokens) -> Result<Option<Target>> {
        let Some(name) = tokens.name() else { return Ok(None) };
        let offset = if tokens.is_at_sign() { tokens.bits(32)? } else { 0 };
        let entry = self.uses.entry(name);
        let index = entry.index();
        entry.or_insert(self.line);
        Ok(Some(Target::Item(ItemId::new(index), offset)))
    }

    fn resolve(mut self) -> Result<Assembly> {
        let resolve = |target: &mut Target| {
            let Target::Item(index, offset) = *target else { return Ok(()) };
            let Some((name, &line)) = self.uses.get_index(index.index()) else { return Ok(()) };
            *target = match self.labels.get(name) {
                Some(&Target::Item(item, _)) => Target::Item(item, offset),
                Some(&bundle) if offset == 0 => bundle,
                Some(_) => {
                    return Err(
                        Error::unsupported(format!("`{name}` is a local label, and takes no offset")).at_line(line)
                    );
                }
                None => {
                    return Err(Error::input(format!("`{name}` is used but never defined"))
                        .at_line(line)
                        .remedy(WHOLE_PROGRAM));
                }
            };
            Ok(())
        };
        for item in self.items.values_mut() {
            item.global = self.globals.contains(&item.name);
            match &mut item.contents {
                Contents::Code(code) => {
                    for operand in code
                        .bundles
                        .iter_mut()
                        .flat_map(|bundle| &mut bundle.operations)
                        .flat_map(|operation| &mut operation.immediates)
                    {
                        if let Operand::Address(target, _) = operand {
                            resolve(target)?;
                        }
                    }
                }
                Contents::Data { addresses, .. } => addresses.iter_mut().try_for_each(|(_, target)| resolve(target))?,
                Contents::External => {}
            }
        }
        Ok(Assembly { items: self.items })
    }
}
