//! Two explorations, sweeps, runs or machines, side by side.

use std::fmt;
use std::path::Path;

use indexmap::IndexMap;
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::{Value as Json, json};

use super::{Stored, page};
use crate::error::{Error, Result};
use crate::explore::Exploration;
use crate::explore::sweep::{Row, Tables, cell_text};
use crate::frontend::Workload;
use crate::machine::{Cache, Machine, formula_text};

/// A longer label is cut short in the terminal.
const LABEL_WIDTH: usize = 72;

enum Side {
    Exploration(Box<Exploration>),
    Sweep(Tables),
    /// What `--stats` wrote.
    Run(Json),
    Machine(Box<Machine>),
}

/// Values by section and label.
type Facts = IndexMap<(String, String), Json>;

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
            (Side::Exploration(a), Side::Exploration(b)) if workloads.is_empty() => [a, b].map(|it| exploration(&it)),
            (Side::Sweep(a), Side::Sweep(b)) if workloads.is_empty() => sweeps([&a, &b]),
            (Side::Run(a), Side::Run(b)) if workloads.is_empty() => [a, b].map(|stats| run(&stats)),
            (a, b) => machines([a.machine(paths[0])?, b.machine(paths[1])?], workloads)?,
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

/// Adds each field of `object` to a section.
fn add(facts: &mut Facts, section: &str, object: Json) {
    let fields = object.as_object().into_iter().flatten();
    facts.extend(fields.map(|(label, value)| ((section.to_owned(), label.replace('_', " ")), value.clone())));
}

fn exploration(result: &Exploration) -> Facts {
    let mut facts = Facts::new();
    let summary = json!({
        "machine": result.machine, "ports": result.space.ports.to_string(), "memory": result.space.memory,
        "speedup": result.speedup, "instructions": result.instructions.len(), "added gates": result.area_gates,
        "total gates": result.base_area_gates + result.area_gates, "ILP gap": result.search.gap,
    });
    add(&mut facts, "result", summary);
    for program in result.workloads.iter().chain(&result.holdout) {
        let figures = json!({
            "base cycles": program.baseline_cycles, "cycles": program.cycles, "speedup": program.speedup,
            "operations": program.after.instructions, "code bytes": program.after.code_bytes,
        });
        add(&mut facts, &format!("program {}", program.name), figures);
    }
    for one in &result.instructions {
        facts.insert(("gates of each instruction".to_owned(), one.does.clone()), json!(one.area_gates));
    }
    facts
}

/// Points are matched by the settings that vary within either sweep.
fn sweeps(both: [&Tables; 2]) -> [Facts; 2] {
    let varies = |axis: &&String| both.iter().any(|tables| !tables.points.iter().map(|row| row.get(*axis)).all_equal());
    let axes = both.iter().flat_map(|tables| &tables.axes).unique();
    let axes = axes.filter(|axis| *axis == "workload" || varies(axis)).collect_vec();
    let label = |row: &Row| axes.iter().filter_map(|&axis| row.get(axis)).map(cell_text).join(" ");
    both.map(|tables| {
        let column = |name: &'static str| {
            let section = format!("{} by {}", name.replace('_', " "), axes.iter().join(", "));
            tables
                .points
                .iter()
                .map(move |row| ((section.clone(), label(row)), row.get(name).cloned().unwrap_or_default()))
        };
        ["cycles", "area_gates"].into_iter().flat_map(column).collect()
    })
}

fn run(stats: &Json) -> Facts {
    let mut facts = Facts::new();
    let fields = || stats.as_object().into_iter().flatten();
    let plain = |object: &Json| -> Json {
        let fields = object.as_object().into_iter().flatten().filter(|(_, value)| value.is_number());
        fields.map(|(name, value)| (name.clone(), value.clone())).collect()
    };
    add(&mut facts, "run", plain(stats));
    fields().for_each(|(name, value)| add(&mut facts, &name.replace('_', " "), plain(value)));
    for function in stats["functions"].as_array().into_iter().flatten() {
        facts.insert(("cycles by function".to_owned(), cell_text(&function["name"])), function["cycles"].clone());
    }
    facts
}

fn machines(both: [Machine; 2], workloads: &[Workload]) -> Result<[Facts; 2]> {
    let mut facts = both.each_ref().map(machine);
    let measure = |workload: &Workload| {
        let run = |machine| crate::toolchain::run(workload, machine, &Default::default());
        let (a, b) = rayon::join(|| run(&both[0]), || run(&both[1]));
        let runs = a.and_then(|a| Ok([a, b?])).map_err(|error| error.context(&workload.name))?;
        if runs.iter().map(|run| (run.exit_code, &run.output)).all_equal() {
            return Ok(runs.map(|run| run.cycles));
        }
        let error = Error::program(format!("{}: its output or exit code differs between the machines", workload.name));
        Err(error.remedy("`opsmith run` shows each; look for a clock or an address that reaches the output"))
    };
    for (workload, cycles) in workloads.iter().zip(workloads.par_iter().map(measure).collect::<Vec<_>>()) {
        for (facts, cycles) in facts.iter_mut().zip(cycles?) {
            facts.insert(("cycles".to_owned(), workload.name.clone()), json!(cycles));
        }
    }
    Ok(facts)
}

fn machine(machine: &Machine) -> Facts {
    let (mut facts, memory) = (Facts::new(), &machine.memory);
    let cache = |cache: Option<Cache>| cache.map(|cache| cache.bytes);
    let summary = json!({
        "name": machine.name, "slots": machine.slots, "registers": machine.registers.len(), "clock ns": machine.clock_ns,
        "branch penalty": machine.branch_penalty, "instructions": machine.instructions.len(),
        "instruction cache bytes": cache(memory.instruction_cache), "data cache bytes": cache(memory.data_cache),
        "core gates": machine.base_area, "extension gates": machine.extension_area(),
        "total gates": machine.base_area + machine.extension_area(),
    });
    add(&mut facts, "machine", summary);
    let is_base = |unit| machine.instructions.values().any(|one| one.unit == unit && !one.custom);
    for (id, unit) in machine.units.iter().filter(|(id, _)| is_base(*id)) {
        let latency = machine.instructions.values().filter(|one| one.unit == id).map(|one| one.latency).max();
        let figures = [("count", json!(unit.count)), ("latency", json!(latency))];
        facts.extend(figures.map(|(name, value)| (("units".to_owned(), format!("{} {name}", unit.name)), value)));
    }
    for one in machine.instructions.values().filter(|one| one.custom) {
        facts.insert(("gates of each custom instruction".to_owned(), formula_text(&one.does)), json!(one.area));
    }
    facts
}
