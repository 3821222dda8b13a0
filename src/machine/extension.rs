//! Adds custom instructions to a machine, and writes the result as a machine file.

use std::path::Path;

use toml::{Table, Value};

use super::document::{FORMAT, merge};
use super::{ImmediateField, Machine, Role, formula_tables, formula_text};
use crate::error::{Error, Result};
use crate::ir::{Formula, Gates};

/// An instruction to add. What it leaves open is derived.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CustomInstruction {
    pub name: String,
    pub does: Formula,
    pub immediates: Vec<ImmediateField>,
    /// Pairs of an output and an input that share a field. If not given, there are as few as make the word fit.
    pub ties: Option<Vec<(u8, u8)>>,
    /// The cycles of its own logic: see [`super::Instruction::stages`].
    pub stages: Option<u32>,
    pub area: Option<Gates>,
    /// How many can issue in a cycle, where each custom instruction has a unit of its own. One if not given.
    pub copies: Option<u32>,
}

impl CustomInstruction {
    fn entry(&self) -> Table {
        let immediates: Vec<String> = self.immediates.iter().map(ToString::to_string).collect();
        table([
            ("does", Some(formula_text(&self.does).into())),
            ("immediates", (!immediates.is_empty()).then(|| immediates.into())),
            ("ties", self.ties.as_deref().map(ties_value)),
            ("latency", self.stages.map(Value::from)),
            ("area", self.area.map(|area| (area.0 as i64).into())),
            ("copies", self.copies.map(Value::from)),
        ])
    }
}

impl Machine {
    /// This machine with `instructions` added. Its own instructions keep their ids and encodings.
    pub fn extended_with(&self, instructions: &[CustomInstruction]) -> Result<Self> {
        let mut file = self.stated();
        for instruction in instructions {
            let name = instruction.name.as_str();
            if self.find(name).is_some() || file.get("instructions").is_some_and(|added| added.get(name).is_some()) {
                return Err(Error::input(format!("`{}` already has an instruction `{name}`", self.name)));
            }
            let mut entry = instruction.entry();
            if !file.contains_key("extends") {
                entry.insert("custom".to_owned(), true.into());
            }
            set(&mut file, "instructions", name, entry.into());
            for (name, contents) in formula_tables(&instruction.does) {
                set(&mut file, "tables", &name, contents.entries().to_vec().into());
            }
        }
        let name = format!("{}+{}", self.name, instructions.len());
        file.insert("name".to_owned(), name.clone().into());
        Self::from_text(&file.to_string(), Path::new(&name))
    }

    /// A machine file that states each custom instruction's encoding, latency and area. It extends no file but a
    /// bundled machine, so it can be moved anywhere.
    pub fn to_text(&self) -> String {
        self.stated().to_string()
    }

    fn stated(&self) -> Table {
        let mut file = table([("format", Some(FORMAT.into()))]);
        merge(&mut file, self.source.clone());
        for instruction in self.instructions.values().filter(|instruction| instruction.custom) {
            let entry = table([
                ("ties", (!instruction.ties.is_empty()).then(|| ties_value(&instruction.ties))),
                ("bits", Some(instruction.bits_text().into())),
                ("latency", Some(instruction.stages.into())),
                ("area", Some((instruction.area.0 as i64).into())),
            ]);
            set(&mut file, "instructions", &instruction.name, entry.into());
            // The bits that were just written hold the code.
            if let Some(entry) = file["instructions"][&instruction.name].as_table_mut() {
                entry.remove("code");
            }
        }
        file
    }
}

fn table<const N: usize>(entries: [(&str, Option<Value>); N]) -> Table {
    entries.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()
}

fn set(file: &mut Table, section: &str, key: &str, value: Value) {
    merge(file, table([(section, Some(table([(key, Some(value))]).into()))]));
}

fn ties_value(ties: &[(u8, u8)]) -> Value {
    ties.iter()
        .map(|&(output, input)| format!("{} = {}", Role::Output(output), Role::Input(input)))
        .collect::<Vec<_>>()
        .into()
}
