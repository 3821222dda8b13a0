//! Reads all of a description but its units and instructions: registers, clock, memory and the free encodings.

use cranelift_entity::PrimaryMap;
use itertools::Itertools;

use super::document::{Document, Section};
use super::operand::Operands;
use super::{Apb, Cache, Convention, Dam, FreeSpace, Machine, MemorySystem, Pattern, Register, layout, state};
use crate::error::{Error, Result};
use crate::ir::Gates;

/// The longest latency or penalty.
pub(super) const MAX_CYCLES: u32 = 10_000;
pub(super) const MAX_SLOTS: u32 = 64;

#[rustfmt::skip]
const KEYS: &[&str] = &[
    "format", "extends", "name", "area", "clock_ns", "logic_ns", "slots", "branch_penalty", "writeback_cycles", "elf_machine",
    "registers", "units", "instruction_cache", "data_cache", "memory", "dam", "apb", "rtmd",
    "extension", "groups", "tables", "state", "instructions",
];

/// The machine without its units and instructions.
pub(super) fn core(document: &Document) -> Result<Machine> {
    let root = document.root();
    root.allow(KEYS)?;
    let (registers, extension) = (root.section("registers")?, root.section("extension")?);
    extension.allow(&["unit", "overhead", "words"])?;
    let file = RegisterFile::read(&registers)?;
    let (clock_ns, logic_ns) = clock(&root)?;
    let mut free_spaces: Vec<FreeSpace> = extension.list("words")?.iter().map(free_space).try_collect()?;
    free_spaces.sort_by_key(|space| space.bytes);
    Ok(Machine {
        name: root.get("name")?.unwrap_or_else(|| document.stem()),
        convention: file.convention(&registers)?,
        registers: file.names[..file.count].to_vec(),
        register_prefix: file.prefix,
        predicates: registers.number("predicates", 0..=Register::MAX_PREDICATES.into())?.unwrap_or(0) as u16,
        states: state::read(&root.section("state")?)?,
        slots: root.number("slots", 1..=MAX_SLOTS)?.unwrap_or(1),
        units: PrimaryMap::new(),
        instructions: PrimaryMap::new(),
        branch_penalty: root.number("branch_penalty", 0..=MAX_CYCLES)?.unwrap_or(0),
        clock_ns,
        logic_ns,
        base_area: Gates(root.number("area", 1..=u32::MAX)?.map_or(0, u64::from)),
        memory: memory_system(&root)?,
        elf_machine: root.number("elf_machine", 0..=u16::MAX.into())?.unwrap_or(0) as u16,
        free_spaces,
        custom_unit: extension.get("unit")?,
        custom_overhead: extension.number("overhead", 0..=MAX_CYCLES)?.unwrap_or(0),
        source: document.unbundled.clone(),
    })
}

fn clock(root: &Section) -> Result<(f64, f64)> {
    let clock_ns: f64 = root.require("clock_ns")?;
    let logic_ns: f64 = root.get("logic_ns")?.unwrap_or(0.7 * clock_ns);
    if !(0.05..=1e6).contains(&clock_ns) {
        return Err(root.at("clock_ns", Error::input("the period must be from 0.05 to 1,000,000 ns")));
    }
    if !(0.01..=clock_ns).contains(&logic_ns) {
        let error = Error::input(format!("{logic_ns} ns of logic do not fit a clock period of {clock_ns} ns"));
        return Err(root.at("logic_ns", error.remedy("set `logic_ns` from 0.01 to `clock_ns`")));
    }
    Ok((clock_ns, logic_ns))
}

struct RegisterFile {
    count: usize,
    prefix: String,
    /// Of as many registers as any machine can have, so that a range may reach past the last.
    names: Vec<String>,
}

impl RegisterFile {
    fn read(section: &Section) -> Result<Self> {
        #[rustfmt::skip]
        section.allow(&[
            "count", "prefix", "names", "predicates",
            "zero", "link", "stack_pointer", "arguments", "callee_saved", "reserved", "system_call",
        ])?;
        let count = section.require_number("count", 12..=Register::MAX_GENERAL.into())? as usize;
        let prefix: String = section.get("prefix")?.unwrap_or_else(|| "r".to_owned());
        let mut names: Vec<String> = section.get("names")?.unwrap_or_default();
        names.extend((names.len()..Register::MAX_GENERAL.into()).map(|number| format!("{prefix}{number}")));
        if let Some(name) = names.iter().find(|name| !is_name(name)).or_else(|| names.iter().duplicates().next()) {
            let error = Error::input(format!("`{name}` cannot name a register"));
            return Err(section.at("names", error.remedy("give each register its own name of letters and digits")));
        }
        Ok(Self { count, prefix, names })
    }

    fn number(&self, name: &str) -> Result<usize> {
        let numbered = || name.strip_prefix(&self.prefix)?.parse().ok();
        self.names.iter().position(|known| known == name).or_else(numbered).ok_or_else(|| {
            Error::input(format!("there is no register `{name}`"))
                .suggest(name, self.names[..self.count].iter().map(String::as_str))
        })
    }

    fn one(&self, name: &str) -> Result<Register> {
        match self.number(name)? {
            number if number < self.count => Ok(Register(number as u16)),
            _ => {
                Err(Error::input(format!("`{name}` is not among the {} registers", self.count)).remedy("raise `count`"))
            }
        }
    }

    /// A register, or those of a range `first..last` that exist.
    fn several(&self, text: &str) -> Result<Vec<Register>> {
        let Some((first, last)) = text.split_once("..") else { return Ok(vec![self.one(text)?]) };
        let (first, last) = (self.number(first.trim())?, self.number(last.trim())?);
        if first > last {
            return Err(Error::input(format!("the range `{text}` runs backwards")));
        }
        Ok((first..=last.min(self.count - 1)).map(|number| Register(number as u16)).collect())
    }

    fn convention(&self, section: &Section) -> Result<Convention> {
        let one = |key: &str| self.one(&section.require::<String>(key)?).map_err(|error| section.at(key, error));
        let list = |key: &str| -> Result<Vec<Register>> {
            let texts: Vec<String> = section.get(key)?.unwrap_or_default();
            texts.iter().map(|text| self.several(text).map_err(|error| section.at(key, error))).flatten_ok().collect()
        };
        Ok(Convention {
            zero: one("zero")?,
            stack_pointer: one("stack_pointer")?,
            link: one("link")?,
            arguments: list("arguments")?,
            callee_saved: list("callee_saved")?,
            reserved: list("reserved")?,
            system_call: one("system_call")?,
        })
    }
}

/// Whether `name` can stand for a register or an instruction in assembly.
pub(super) fn is_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_.".contains(letter))
}

fn memory_system(root: &Section) -> Result<MemorySystem> {
    let memory = root.section("memory")?;
    memory.allow(&["write_allocate", "write_buffer", "bytes_per_cycle"])?;
    let (dam, apb) = (root.section("dam")?, root.section("apb")?);
    dam.allow(&["entries", "miss_cycles"])?;
    apb.allow(&["bytes", "streams", "start_cycles"])?;
    let table = Dam {
        entries: dam.number("entries", 0..=1024)?.unwrap_or(if dam.exists() { 32 } else { 0 }),
        miss_cycles: dam.number("miss_cycles", 0..=MAX_CYCLES)?.unwrap_or(3),
    };
    let buffer = Apb {
        bytes: apb.number("bytes", 0..=1 << 20)?.unwrap_or(if apb.exists() { 4096 } else { 0 }),
        streams: apb.number("streams", 1..=64)?.unwrap_or(8),
        start_cycles: apb.number("start_cycles", 0..=MAX_CYCLES)?.unwrap_or(22),
    };
    if buffer.bytes > 0 && !root.section("data_cache")?.exists() {
        return Err(root.at("apb", Error::input("a prefetch buffer needs a data cache to go past")));
    }
    Ok(MemorySystem {
        dam: (table.entries > 0).then_some(table),
        apb: (buffer.bytes > 0).then_some(buffer),
        rtmd: root.get("rtmd")?.unwrap_or(false),
        instruction_cache: cache(&root.section("instruction_cache")?)?,
        data_cache: cache(&root.section("data_cache")?)?,
        write_allocate: memory.get("write_allocate")?.unwrap_or(true),
        write_buffer: memory.number("write_buffer", 0..=1024)?.unwrap_or(4),
        bytes_per_cycle: memory.number("bytes_per_cycle", 1..=4096)?.unwrap_or(4),
    })
}

fn cache(section: &Section) -> Result<Option<Cache>> {
    if !section.exists() {
        return Ok(None);
    }
    section.allow(&["bytes", "line_bytes", "ways", "miss_cycles"])?;
    let cache = Cache {
        bytes: section.require_number("bytes", 16..=64 << 20)?,
        line_bytes: section.number("line_bytes", 4..=4096)?.unwrap_or(32),
        ways: section.number("ways", 1..=64)?.unwrap_or(2),
        miss_cycles: section.number("miss_cycles", 0..=MAX_CYCLES)?.unwrap_or(20),
    };
    if !cache.line_bytes.is_power_of_two() {
        return Err(section.at("line_bytes", Error::input("a line's size must be a power of two")));
    }
    let set_bytes = cache.line_bytes * cache.ways;
    if !cache.bytes.is_multiple_of(set_bytes) || !(cache.bytes / set_bytes).is_power_of_two() {
        let error =
            Error::input(format!("the size must be `line_bytes` times `ways` ({set_bytes}) times a power of two"));
        return Err(section.at("bytes", error));
    }
    Ok(Some(cache))
}

fn free_space(section: &Section) -> Result<FreeSpace> {
    section.allow(&["free", "operands", "fetch_cycles"])?;
    let parse = |text: &String| {
        layout::parse(text, None, &Operands::default(), |_| 0).map_err(|error| section.at("free", error))
    };
    let words: Vec<_> = section.require::<Vec<String>>("free")?.iter().map(parse).try_collect()?;
    let Ok((bytes, mask, stop)) = words.iter().map(|word| (word.bytes, word.fixed.mask, word.stop)).all_equal_value()
    else {
        return Err(
            section.at("free", Error::input("it needs one word or more, all with `x` and `stop` in the same places"))
        );
    };
    let open: Vec<u8> =
        (0..8 * bytes).map(|bit| bit as u8).filter(|&bit| mask >> bit & 1 == 0 && Some(bit) != stop).collect();
    let positions = match section.get::<String>("operands")? {
        None => open,
        Some(text) => {
            let ranges: Option<Vec<_>> = text.split_whitespace().map(layout::bit_range).collect();
            let listed: Vec<u8> = ranges.into_iter().flatten().flatten().collect();
            if !listed.iter().sorted().eq(&open) {
                return Err(section
                    .at("operands", Error::input("it must list each `x` bit of `free` once, in ranges like 11:7")));
            }
            listed
        }
    };
    let patterns = words.iter().map(|word| Pattern { mask, bits: word.fixed.bits & mask }).unique().collect();
    let fetch_cycles = section.number("fetch_cycles", 0..=MAX_CYCLES)?.unwrap_or(0);
    Ok(FreeSpace { bytes, patterns, positions, stop, fetch_cycles })
}
