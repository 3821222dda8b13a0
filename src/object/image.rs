//! Reads a static 32-bit ELF executable, ours or another toolchain's.

use object::read::elf::{ElfFile32, FileHeader, ProgramHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SectionKind, SymbolKind, elf};

use super::fingerprint::{self, Fingerprint};
use crate::error::{Error, Result};
use crate::machine::Machine;

/// A part of the program's memory.
#[derive(Clone, Debug)]
pub struct Segment<'a> {
    pub address: u32,
    pub size: u32,
    /// The first bytes; the rest are zero.
    pub bytes: &'a [u8],
    pub writable: bool,
}

/// A function.
#[derive(Clone, Debug)]
pub struct Symbol {
    pub name: String,
    pub address: u32,
    /// Up to the next function, if the file states none.
    pub size: u32,
}

/// A program that is ready to load.
#[derive(Clone, Debug)]
pub struct Image<'a> {
    pub entry: u32,
    /// In order of address. There is at least one.
    pub segments: Vec<Segment<'a>>,
    /// The address and the bytes of each run of instructions.
    pub code: Vec<(u32, &'a [u8])>,
    /// In order of address.
    pub functions: Vec<Symbol>,
}

impl<'a> Image<'a> {
    /// The most that lies between a program's lowest and highest address.
    pub const MAX_BYTES: u32 = 1 << 30;

    /// Refuses a file that `machine` cannot run.
    pub fn read(bytes: &'a [u8], machine: &Machine) -> Result<Self> {
        let file = ElfFile32::<LittleEndian>::parse(bytes).map_err(|cause| match bytes {
            [0x7f, b'E', b'L', b'F', 1, 1, ..] => damaged(cause),
            [0x7f, b'E', b'L', b'F', ..] => {
                Error::input("the ELF file is not a 32-bit little-endian one").remedy(BUILD)
            }
            _ => Error::input("not an ELF file")
                .remedy("make one with `opsmith compile`, or give C files to `opsmith run`"),
        })?;
        check_target(&file, machine)?;
        let (mut segments, mut code) = (Vec::new(), Vec::new());
        for header in file.elf_program_headers().iter().filter(|header| header.p_type(LittleEndian) == elf::PT_LOAD) {
            let (address, size, flags) =
                (header.p_vaddr(LittleEndian), header.p_memsz(LittleEndian), header.p_flags(LittleEndian));
            let contents =
                if header.p_filesz(LittleEndian) == 0 { Ok(&[][..]) } else { header.data(LittleEndian, bytes) };
            let contents =
                contents.ok().filter(|contents| contents.len() <= size as usize && address.checked_add(size).is_some());
            let contents = contents.ok_or_else(|| damaged("a segment lies outside the file or the memory"))?;
            segments.extend((size > 0).then_some(Segment {
                address,
                size,
                bytes: contents,
                writable: flags.contains(elf::PF_W),
            }));
            code.extend(flags.contains(elf::PF_X).then_some((address, contents)));
        }
        segments.sort_by_key(|segment| segment.address);
        let first = segments.first().ok_or_else(|| damaged("it has nothing to load"))?.address;
        if segments.iter().any(|segment| segment.address + segment.size - first > Self::MAX_BYTES) {
            return Err(Error::unsupported(format!("its segments span more than {} MiB", Self::MAX_BYTES >> 20)));
        }
        Ok(Self { entry: file.entry() as u32, segments, code, functions: functions(&file) })
    }

    /// The bytes of code from `address` on; none if it is not in the code.
    pub fn code_at(&self, address: u32) -> &'a [u8] {
        let rest = |&(start, bytes): &(u32, &'a [u8])| bytes.get(address.checked_sub(start)? as usize..);
        self.code.iter().filter_map(rest).find(|rest| !rest.is_empty()).unwrap_or_default()
    }

    pub fn function_at(&self, address: u32) -> Option<&Symbol> {
        let before = &self.functions[..self.functions.partition_point(|function| function.address <= address)];
        before.last().filter(|function| address - function.address < function.size)
    }

    /// `address` with the function that it lies in.
    pub fn describe(&self, address: u32) -> String {
        match self.function_at(address) {
            Some(function) => format!("{address:#x} in `{}`", function.name),
            None => format!("{address:#x}"),
        }
    }
}

const BUILD: &str = "build it with -march=rv32im -mabi=ilp32 -static, or with `opsmith compile`";

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::input(format!("the ELF file is damaged: {cause}")).remedy("build it again")
}

fn check_target(file: &ElfFile32<LittleEndian>, machine: &Machine) -> Result<()> {
    let header = file.elf_header();
    let dynamic = file.elf_program_headers().iter().any(|header| header.p_type(LittleEndian) == elf::PT_INTERP);
    if header.e_type(LittleEndian) != elf::ET_EXEC || dynamic {
        return Err(Error::input("the ELF file is not a linked, static executable").remedy(BUILD));
    }
    if let Some(section) = file.section_by_name(fingerprint::SECTION) {
        return Fingerprint::check(section.data().map_err(damaged)?, machine);
    }
    if header.e_machine(LittleEndian).0 != machine.elf_machine {
        return Err(
            Error::input(format!("the ELF file is for another architecture than `{}`", machine.name)).remedy(BUILD)
        );
    }
    if machine.is_risc_v() && machine.code_alignment() == 4 && header.e_flags(LittleEndian).0 & 1 == 1 {
        return Err(Error::unsupported(format!(
            "the program uses compressed instructions, which `{}` lacks",
            machine.name
        ))
        .remedy(BUILD));
    }
    Ok(())
}

/// Hand-written assembly often gives its functions no type, so every global name in the code counts as one.
fn functions(file: &ElfFile32<LittleEndian>) -> Vec<Symbol> {
    let mut found = Vec::new();
    for symbol in file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text || symbol.is_global()) {
        let section = symbol.section_index().and_then(|index| file.section_by_index(index).ok());
        if let (Some(section), Ok(name)) =
            (section.filter(|section| section.kind() == SectionKind::Text), symbol.name())
        {
            let rest = (section.address() + section.size()).saturating_sub(symbol.address());
            let size = if symbol.size() > 0 { symbol.size() } else { rest };
            found.push(Symbol { name: name.to_owned(), address: symbol.address() as u32, size: size as u32 });
        }
    }
    found.sort_by_key(|function| function.address);
    for index in 1..found.len() {
        found[index - 1].size = found[index - 1].size.min(found[index].address - found[index - 1].address);
    }
    found
}
