//! Reads a description's units and instructions, and derives what an instruction leaves out.

use cranelift_entity::{EntityRef, PrimaryMap};
use itertools::Itertools;

use super::description::{MAX_CYCLES, MAX_SLOTS, is_name};
use super::document::Section;
use super::does::parse_with_states;
use super::free_space::Request;
use super::operand::{Operands, Role};
use super::{Encoding, ImmediateField, Instruction, Machine, Meaning, Syntax, Unit, UnitId, layout};
use crate::error::{Error, Result};
use crate::ir::{Builder, Formula, Gates, Graph, Op, Table};

const MAX_INSTRUCTIONS: usize = 2048;
const DEFAULT_IMMEDIATE: ImmediateField = ImmediateField { bits: 5, signed: false, shift: 0, relative: false };

#[rustfmt::skip]
const KEYS: &[&str] = &[
    "does", "group", "custom", "immediates", "ties", "predicates", "bits", "code", "syntax",
    "unit", "copies", "latency", "occupancy", "blocking", "branch_penalty", "area",
];

/// What a unit's instructions take, unless they state their own.
#[derive(Clone, Copy)]
struct UnitTiming {
    latency: u32,
    occupancy: u32,
    blocking: bool,
    /// Added to the latency when no bypass leaves the unit.
    writeback_cycles: u32,
}

/// An instruction that is read as far as it can be without the others.
struct Draft<'a> {
    name: &'a str,
    own: Section<'a>,
    group: Section<'a>,
    does: Formula,
    operands: Operands,
    predicates: Vec<Role>,
    custom: bool,
    encoding: Option<Encoding>,
}

/// Gives `machine` the units and instructions of its description, the base instructions first.
pub(super) fn add_all(machine: &mut Machine, root: &Section) -> Result<()> {
    let mut timings = add_units(machine, root)?;
    let (tables, groups) = (tables(&root.section("tables")?)?, root.section("groups")?);
    groups.sections()?.iter().try_for_each(|(_, group)| group.allow(&KEYS[2..]))?;
    if let Some((name, _)) = machine.states.iter().find(|(name, _)| tables.iter().any(|table| table.0 == *name)) {
        return Err(root.section("state")?.at(name, Error::input("a table has the same name")));
    }
    let sections = root.section("instructions")?.sections()?;
    if sections.len() > MAX_INSTRUCTIONS {
        return Err(root.at("instructions", Error::unsupported(format!("a machine has at most {MAX_INSTRUCTIONS}"))));
    }
    let read = |(name, own)| Draft::read(name, own, &groups, &tables, machine);
    let mut drafts: Vec<Draft> = sections.into_iter().map(read).try_collect()?;
    drafts.sort_by_key(|draft| draft.custom);
    allocate_encodings(machine, &mut drafts);
    let extension = root.section("extension")?;
    for draft in drafts {
        let unit = draft.unit(machine, &mut timings, &extension)?;
        let instruction = draft.finish(machine, unit, timings[unit])?;
        machine.instructions.push(instruction);
    }
    Ok(())
}

fn add_units(machine: &mut Machine, root: &Section) -> Result<PrimaryMap<UnitId, UnitTiming>> {
    let writeback_cycles = root.number("writeback_cycles", 0..=MAX_CYCLES)?.unwrap_or(2);
    let mut timings = PrimaryMap::new();
    for (name, unit) in root.section("units")?.sections()? {
        unit.allow(&["count", "latency", "occupancy", "blocking", "bypass"])?;
        machine.units.push(Unit { name: name.to_owned(), count: unit.number("count", 1..=MAX_SLOTS)?.unwrap_or(1) });
        timings.push(UnitTiming {
            latency: unit.number("latency", 1..=MAX_CYCLES)?.unwrap_or(1),
            occupancy: unit.number("occupancy", 1..=MAX_CYCLES)?.unwrap_or(1),
            blocking: unit.get("blocking")?.unwrap_or(false),
            writeback_cycles: if unit.get("bypass")?.unwrap_or(true) { 0 } else { writeback_cycles },
        });
    }
    Ok(timings)
}

fn tables(section: &Section) -> Result<Vec<(String, Table)>> {
    let table = |name: &str| {
        let entries: Vec<i64> = section.require(name)?;
        let is_word = |entry: &i64| (i64::from(i32::MIN)..=i64::from(u32::MAX)).contains(entry);
        if !(1..=Table::MAX_ENTRIES).contains(&entries.len()) || !entries.iter().all(is_word) {
            return Err(
                section.at(name, Error::input(format!("a table has 1 to {} entries of 32 bits", Table::MAX_ENTRIES)))
            );
        }
        Ok((name.to_owned(), Table::new(&entries.iter().map(|&entry| entry as u32).collect_vec())))
    };
    section.keys().map(table).collect()
}

fn allocate_encodings(machine: &Machine, drafts: &mut [Draft]) {
    let taken = drafts.iter().filter_map(|draft| Some(draft.encoding.as_ref()?.fixed)).collect();
    let (mut requests, wanted): (Vec<_>, Vec<_>) = drafts
        .iter_mut()
        .filter(|draft| draft.encoding.is_none())
        .map(|draft| {
            let may_tie = !draft.source("ties").has("ties") && !draft.source("syntax").has("syntax");
            (Request { operands: &mut draft.operands, may_tie }, &mut draft.encoding)
        })
        .unzip();
    for (slot, encoding) in wanted.into_iter().zip(machine.allocate(&mut requests, taken)) {
        *slot = encoding;
    }
}

impl<'a> Draft<'a> {
    fn read(
        name: &'a str,
        own: Section<'a>,
        groups: &Section<'a>,
        tables: &[(String, Table)],
        machine: &Machine,
    ) -> Result<Self> {
        own.allow(KEYS)?;
        if !is_name(name) {
            return Err(
                own.at("", Error::input("a name is made of letters, digits, `_` and `.`, and starts with a letter"))
            );
        }
        let group_name: Option<String> = own.get("group")?;
        let group = groups.section(group_name.as_deref().unwrap_or_default())?;
        if let Some(name) = group_name.filter(|_| !group.exists()) {
            return Err(
                own.at("group", Error::input(format!("there is no group `{name}`")).suggest(&name, groups.keys()))
            );
        }
        let text: String = own.get("does")?.ok_or_else(|| {
            own.at(
                "",
                Error::input("it does not say what it does").remedy("add a formula, as in does = \"rd = rs1 + rs2\""),
            )
        })?;
        let meaning = parse_with_states(&text, tables, &machine.states).map_err(|error| own.at("does", error))?;
        let mut draft = Self {
            name,
            own,
            group,
            does: Formula::default(),
            operands: Operands::default(),
            predicates: Vec::new(),
            custom: false,
            encoding: None,
        };
        draft.custom = draft.source("custom").get("custom")?.unwrap_or(!draft.group.exists());
        draft.operands = draft.read_operands(&meaning)?;
        draft.does = meaning.formula;
        let listed: Vec<String> = draft.source("predicates").get("predicates")?.unwrap_or_default();
        draft.predicates =
            draft.predicate_operands(&listed, machine).map_err(|error| draft.own.at("predicates", error))?;
        if let Some(bits) = draft.source("bits").get::<String>("bits")? {
            let predicate_bits = machine.predicates.next_power_of_two().ilog2().max(1) as u8;
            let register_bits =
                |role| if draft.predicates.contains(&role) { predicate_bits } else { machine.register_bits() };
            let encoding = layout::parse(&bits, draft.source("code").get("code")?, &draft.operands, register_bits);
            draft.encoding = Some(encoding.map_err(|error| draft.own.at("bits", error))?);
        }
        Ok(draft)
    }

    /// The table that gives `key`: the instruction's own, or else its group.
    fn source(&self, key: &str) -> &Section<'a> {
        if !self.own.has(key) && self.group.has(key) { &self.group } else { &self.own }
    }

    fn cycles(&self, key: &str, least: u32) -> Result<Option<u32>> {
        self.source(key).number(key, least..=MAX_CYCLES)
    }

    fn read_operands(&self, meaning: &Meaning) -> Result<Operands> {
        let wrong = |key: &str, error: Error| self.own.at(key, error);
        let immediates = match self.source("immediates").get::<Vec<String>>("immediates")? {
            None => vec![DEFAULT_IMMEDIATE; meaning.immediates],
            Some(texts) if texts.len() < meaning.immediates || texts.len() > Role::MAX.into() => {
                let error = Error::input(format!("it lists {}, and `does` uses {}", texts.len(), meaning.immediates));
                return Err(wrong("immediates", error));
            }
            Some(texts) => {
                texts.iter().map(|text| text.parse()).try_collect().map_err(|error| wrong("immediates", error))?
            }
        };
        let (outputs, inputs) = (meaning.formula.outputs.len(), meaning.inputs);
        let mut ties = meaning.ties.clone();
        for text in self.source("ties").get::<Vec<String>>("ties")?.unwrap_or_default() {
            match text.split('=').map(|name| Role::named(name.trim())).collect_tuple() {
                Some((Some(Role::Output(output)), Some(Role::Input(input))))
                    if usize::from(output) < outputs
                        && usize::from(input) < inputs
                        && ties.iter().all(|&tie| (tie.0 == output) == (tie.1 == input)) =>
                {
                    ties.push((output, input));
                }
                _ => {
                    let error = Error::input(format!("`{text}` does not pair an output of `does` with an input"));
                    return Err(wrong(
                        "ties",
                        error.remedy("write ties like \"rd = rs3\", and name each operand once"),
                    ));
                }
            }
        }
        Ok(Operands { outputs, inputs, immediates, ties: ties.into_iter().unique().collect() })
    }

    fn predicate_operands(&self, listed: &[String], machine: &Machine) -> Result<Vec<Role>> {
        let operand = |name: &String| match Role::named(name) {
            Some(role @ Role::Output(0)) if self.operands.outputs == 1 => Ok(role),
            Some(role @ Role::Input(index)) if usize::from(index) < self.operands.inputs => Ok(role),
            _ => Err(Error::input(format!("`{name}` is neither an input of `does` nor its only output"))),
        };
        let roles: Vec<Role> = listed.iter().map(operand).process_results(|roles| roles.sorted().dedup().collect())?;
        if roles.is_empty() {
            return Ok(roles);
        }
        let mut graph = Graph::default();
        let nodes = self.does.build(&mut Builder::new(&mut graph), |builder, leaf| {
            let (value, mask) = (
                builder.op(leaf, &[]),
                match leaf {
                    Op::Input(index) if roles.contains(&Role::Input(index)) => 1,
                    Op::Immediate(index) => self.operands.immediates[usize::from(index)].truncate(u32::MAX),
                    _ => u32::MAX,
                },
            );
            builder.with_constant(Op::And, value, mask)
        });
        if machine.predicates == 0 {
            Err(Error::input("the machine has no predicate registers").remedy("set `registers.predicates`"))
        } else if self.custom || !self.operands.ties.is_empty() || !self.source("bits").has("bits") {
            Err(Error::unsupported("an instruction with predicates must have `bits`, no ties, and `custom = false`"))
        } else if roles[0] == Role::Output(0) && !graph[nodes[self.does.outputs[0].index()]].bits.is_boolean() {
            Err(Error::input("a predicate holds 0 or 1, and `rd` can be more").remedy("compare the result with 0"))
        } else {
            Ok(roles)
        }
    }

    /// The unit that it names; or else the memory unit, the machine's unit for extensions, or a new one of its own.
    fn unit(
        &self,
        machine: &mut Machine,
        timings: &mut PrimaryMap<UnitId, UnitTiming>,
        extension: &Section,
    ) -> Result<UnitId> {
        let named = |section: &Section| -> Result<UnitId> {
            let name: String = section.require("unit")?;
            machine.units.iter().find(|(_, unit)| unit.name == name).map(|(id, _)| id).ok_or_else(|| {
                let known = machine.units.values().map(|unit| unit.name.as_str());
                section.at("unit", Error::input(format!("there is no unit `{name}`")).suggest(&name, known))
            })
        };
        let memory = machine.word_load().filter(|_| self.does.operations().any(|op| op.access_width().is_some()));
        match memory {
            _ if self.source("unit").has("unit") || !self.custom => named(self.source("unit")),
            Some(load) => Ok(load.unit),
            None if extension.has("unit") => named(extension),
            None => {
                let count = self.source("copies").number("copies", 1..=MAX_SLOTS)?.unwrap_or(1);
                timings.push(UnitTiming { latency: 1, occupancy: 1, blocking: false, writeback_cycles: 0 });
                Ok(machine.units.push(Unit { name: self.name.to_owned(), count }))
            }
        }
    }

    fn finish(self, machine: &Machine, unit: UnitId, timing: UnitTiming) -> Result<Instruction> {
        let Some(encoding) = self.encoding.clone() else {
            let error = Error::input("the machine's free encodings have no room for its operands");
            return Err(self
                .own
                .at("", error.remedy("use fewer operands or immediate bits, tie outputs to inputs, or state `bits`")));
        };
        let immediate_bits = self.operands.immediates.iter().map(|field| field.bits).collect_vec();
        let overhead = if self.custom { machine.custom_overhead } else { 0 };
        let stages = match self.cycles("latency", 1)? {
            Some(stated) => stated,
            None if self.custom => machine.latency_of(&self.does, &immediate_bits) - overhead,
            None => timing.latency,
        };
        let area = match self.source("area").number("area", 0..=u32::MAX)? {
            Some(_) if !self.custom => {
                let error = Error::input("only a custom instruction has an area of its own");
                return Err(self
                    .own
                    .at("area", error.remedy("add custom = true, or count it in the machine's `area`")));
            }
            Some(stated) => Gates(stated.into()),
            None if self.custom => machine.cost_alone(&self.does, &self.operands.immediates, stages).area,
            None => Gates(0),
        };
        let syntax = match self.source("syntax").get::<String>("syntax")? {
            Some(text) => Syntax::parse(&text, &self.operands).map_err(|error| self.own.at("syntax", error))?,
            None => Syntax::plain(&self.operands),
        };
        let blocking = self.source("blocking").get("blocking")?.unwrap_or(timing.blocking);
        let space = machine.free_spaces.iter().find(|space| space.bytes == encoding.bytes);
        Ok(Instruction {
            name: self.name.to_owned(),
            unit,
            latency: stages + overhead + timing.writeback_cycles,
            occupancy: self.cycles("occupancy", 1)?.unwrap_or(timing.occupancy),
            issue_cycles: if blocking { stages + overhead } else { 1 } + space.map_or(0, |space| space.fetch_cycles),
            branch_penalty: self.cycles("branch_penalty", 0)?.unwrap_or(machine.branch_penalty),
            // It needs a copy of its logic beside each copy of its unit.
            copies: machine.units[unit].count,
            bytes: encoding.bytes,
            custom: self.custom,
            does: self.does,
            inputs: self.operands.inputs,
            immediates: self.operands.immediates,
            ties: self.operands.ties,
            predicates: self.predicates,
            stages,
            area,
            encoding,
            syntax,
        })
    }
}
