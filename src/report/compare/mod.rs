//! Two explorations, sweeps, runs or machines, side by side.

mod facts;

use std::fmt;
use std::path::Path;

use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::{Value as Json, json};

use super::{Stored, page};
use crate::error::{Error, Result};
use crate::explore::Exploration;
use crate::explore::sweep::{Tables, cell_text};
use crate::frontend::Workload;
use crate::machine::Machine;

/// A longer label is cut short in the terminal.
const LABEL_WIDTH: usize = 72;

enum Side {
    Exploration(Box<Exploration>),
    Sweep(Tables),
    /// What `--stats` wrote.
    Run(Json),
    Machine(Box<Machine>),
}

pub struct Comparison {
    names: [String; 2],
    /// Each line has its label, the two values and their ratio.
    sections: IndexMap<String, Vec<[String; 4]>>,
}

impl Comparison {
    /// With `workloads`, each path must give a machine, and the workloads are run on both.
    pub fn of(paths: [&Path; 2], workloads: &[Workload]) -> Result<Self> {
        let [a, b] = paths.map(Side::read);
        let [a, b] = match (a?, b?) {
            (Side::Exploration(a), Side::Exploration(b)) if workloads.is_empty() => {
                [a, b].map(|it| facts::exploration(&it))
            }
            (Side::Sweep(a), Side::Sweep(b)) if workloads.is_empty() => facts::sweeps([&a, &b]),
            (Side::Run(a), Side::Run(b)) if workloads.is_empty() => [a, b].map(|stats| facts::run(&stats)),
            (a, b) => facts::machines([a.machine(paths[0])?, b.machine(paths[1])?], workloads)?,
        };
        let mut sections: IndexMap<String, Vec<[String; 4]>> = IndexMap::new();
        for key in a.keys().chain(b.keys()).unique() {
            let [a, b] = [&a, &b].map(|facts| facts.get(key).unwrap_or(&Json::Null));
            let ratio = a.as_f64().zip(b.as_f64()).filter(|(a, _)| *a != 0.0).map(|(a, b)| format!("{:.3}", b / a));
            let line = [key.1.clone(), shown(a), shown(b), ratio.unwrap_or_default()];
            sections.entry(key.0.clone()).or_default().push(line);
        }
        Ok(Self { names: paths.map(|path| path.display().to_string()), sections })
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let context = json!({ "names": self.names, "sections": self.sections.iter().collect_vec() });
        crate::text::write(path, page::render("comparison.html", &context)?)
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "A: {}\nB: {}", self.names[0], self.names[1])?;
        for (title, lines) in &self.sections {
            let heading = [title.as_str(), "A", "B", "B/A"].map(String::from);
            let all = || [&heading].into_iter().chain(lines);
            let width = |column: usize| all().map(|line| line[column].chars().count()).fold(12, usize::max);
            let (labels, values) = (width(0).min(LABEL_WIDTH), width(1).max(width(2)));
            writeln!(f)?;
            for [label, a, b, ratio] in all() {
                writeln!(
                    f,
                    "{}",
                    format!("{label:labels$.labels$}  {a:>values$}  {b:>values$}  {ratio:>7}").trim_end()
                )?;
            }
        }
        Ok(())
    }
}

fn shown(value: &Json) -> String {
    match value.as_f64() {
        Some(number) if value.is_f64() => format!("{number:.3}"),
        Some(number) => page::grouped(number),
        None if value.is_null() => "-".to_owned(),
        None => cell_text(value),
    }
}

impl Side {
    fn read(path: &Path) -> Result<Self> {
        let is_json = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
        let is_bundled = Machine::bundled_text(&path.to_string_lossy()).is_some() && Stored::file(path).is_err();
        if is_bundled || !path.is_dir() && !is_json {
            return Ok(Self::Machine(Box::new(Machine::load(&path.to_string_lossy())?)));
        }
        let file = Stored::file(path)?;
        match serde_json::from_str::<Json>(&crate::text::read(&file)?) {
            Ok(stats) if stats.get("exit_code").is_some() => Ok(Self::Run(stats)),
            _ => Ok(match Stored::read(&file)? {
                Stored::Exploration(result) => Self::Exploration(result),
                Stored::Sweep(tables) => Self::Sweep(tables),
            }),
        }
    }

    fn machine(self, path: &Path) -> Result<Machine> {
        match self {
            Self::Machine(machine) => Ok(*machine),
            Self::Exploration(result) => Machine::from_text(&result.machine_file, path),
            Self::Sweep(_) | Self::Run(_) => {
                let error = Error::input("a sweep or a run compares only with another, and without `--on`");
                Err(error.in_file(path).remedy("give two of the same kind"))
            }
        }
    }
}
