//! Writes a static 32-bit ELF executable.

use object::Endianness;
use object::elf::{self, SymbolInfo};
use object::write::elf::{FileHeader, ProgramHeader, SectionHeader, Sym, Writer};

use super::fingerprint;
use crate::error::{Error, Result};

pub(super) const PAGE: u64 = 0x1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SectionKind {
    Constants,
    Code,
    Data,
    Zeros,
}

impl SectionKind {
    /// In the order of their addresses.
    pub const ALL: [Self; 4] = [Self::Constants, Self::Code, Self::Data, Self::Zeros];

    pub fn name(self) -> &'static str {
        [".rodata", ".text", ".data", ".bss"][self as usize]
    }
}

pub(super) struct Symbol<'a> {
    pub name: &'a str,
    pub global: bool,
    pub address: u32,
    pub size: u32,
}

pub(super) struct Section<'a> {
    pub kind: SectionKind,
    pub address: u32,
    pub size: u32,
    pub bytes: Vec<u8>,
    pub symbols: Vec<Symbol<'a>>,
}

impl Section<'_> {
    fn header(&self, sh_name: u32, sh_offset: u64) -> SectionHeader {
        let sh_flags = match self.kind {
            SectionKind::Constants => elf::SHF_ALLOC,
            SectionKind::Code => elf::SHF_ALLOC | elf::SHF_EXECINSTR,
            SectionKind::Data | SectionKind::Zeros => elf::SHF_ALLOC | elf::SHF_WRITE,
        };
        let sh_type = if self.kind == SectionKind::Zeros { elf::SHT_NOBITS } else { elf::SHT_PROGBITS };
        let (sh_addr, sh_size) = (self.address.into(), self.size.into());
        SectionHeader { sh_name, sh_type, sh_flags, sh_addr, sh_offset, sh_size, sh_addralign: 1, ..Default::default() }
    }
}

/// The file for `sections`, which are one of each kind, in order.
pub(super) fn write(sections: &[Section], entry: u32, machine: u16, fingerprint: &[u8]) -> Result<Vec<u8>> {
    assemble(sections, entry, machine, fingerprint)
        .map_err(|cause| Error::internal(cause).context("cannot write the ELF file"))
}

fn assemble(sections: &[Section], entry: u32, machine: u16, fingerprint: &[u8]) -> object::write::Result<Vec<u8>> {
    // Each segment: its first section, its size in memory, and its permissions. The zeros follow the data.
    let segments = [
        (0, sections[0].size, elf::PF_R),
        (1, sections[1].size, elf::PF_R | elf::PF_X),
        (2, sections[2].size + sections[3].size, elf::PF_R | elf::PF_W),
    ];
    let segments: Vec<_> = segments.into_iter().filter(|&(_, size, _)| size > 0).collect();
    let (mut file, mut headers) = (Vec::new(), Vec::new());
    let mut writer = Writer::new_single_phase(Endianness::Little, false, &mut file);
    let header = FileHeader {
        e_type: elf::ET_EXEC,
        e_machine: elf::Machine(machine),
        e_entry: entry.into(),
        ..Default::default()
    };
    writer.write_file_header(&header)?;
    writer.write_program_headers_placeholder(segments.len() as u32);
    let mut offsets = Vec::new();
    for section in sections {
        offsets.push(writer.write_align(if section.kind == SectionKind::Zeros { 1 } else { PAGE }));
        writer.write(&section.bytes);
    }
    let fingerprint_offset = writer.offset();
    writer.write(fingerprint);
    let locals = write_symbols(&mut writer, sections);
    writer.write_strtab()?;

    let mut name = |text: &'static str| {
        let id = writer.add_section_name(text.as_bytes());
        writer.section_name_offset(Some(id))
    };
    let mut section_headers: Vec<_> = sections
        .iter()
        .zip(&offsets)
        .map(|(section, &offset)| section.header(name(section.kind.name()), offset))
        .collect();
    section_headers.push(SectionHeader {
        sh_name: name(fingerprint::SECTION),
        sh_type: elf::SHT_PROGBITS,
        sh_offset: fingerprint_offset,
        sh_size: fingerprint.len() as u64,
        sh_addralign: 1,
        ..Default::default()
    });
    writer.write_shstrtab()?;
    writer.write_null_section_header();
    for header in &section_headers {
        writer.write_section_header(header);
    }
    writer.write_strtab_section_header();
    writer.write_symtab_section_header(locals);
    writer.write_shstrtab_section_header();

    let program_header = |&(index, size, p_flags): &(usize, u32, _)| ProgramHeader {
        p_type: elf::PT_LOAD,
        p_flags,
        p_offset: offsets[index],
        p_vaddr: sections[index].address.into(),
        p_paddr: sections[index].address.into(),
        p_filesz: sections[index].size.into(),
        p_memsz: size.into(),
        p_align: PAGE,
    };
    writer.write_headers_to(&mut headers, &segments.iter().map(program_header).collect::<Vec<_>>())?;
    file[..headers.len()].copy_from_slice(&headers);
    Ok(file)
}

/// Returns how many are local, the null symbol included.
fn write_symbols<'a>(writer: &mut object::write::elf::SinglePhaseWriter<'a>, sections: &[Section<'a>]) -> u32 {
    let mut symbols: Vec<_> = (1..)
        .zip(sections)
        .flat_map(|(index, section)| section.symbols.iter().map(move |symbol| (index, section.kind, symbol)))
        .collect();
    symbols.sort_by_key(|(_, _, symbol)| symbol.global);
    writer.write_null_symbol();
    for &(index, kind, symbol) in &symbols {
        let name = writer.add_string(symbol.name.split('\0').next().unwrap_or_default().as_bytes());
        let binding = if symbol.global { elf::STB_GLOBAL } else { elf::STB_LOCAL };
        writer.write_symbol(&Sym {
            section: Some(index),
            st_name: writer.string_offset(Some(name)),
            st_info: SymbolInfo::new(binding, if kind == SectionKind::Code { elf::STT_FUNC } else { elf::STT_OBJECT }),
            st_value: symbol.address.into(),
            st_size: symbol.size.into(),
            st_other: Default::default(),
            st_shndx: Default::default(),
        });
    }
    1 + symbols.iter().filter(|(_, _, symbol)| !symbol.global).count() as u32
}
