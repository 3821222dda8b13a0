//! The figures that are compared, for each kind of result.

use indexmap::IndexMap;
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::{Value as Json, json};

use crate::error::{Error, Result};
use crate::explore::Exploration;
use crate::explore::sweep::{Row, Tables, cell_text};
use crate::frontend::Workload;
use crate::machine::{Cache, Machine, formula_text};

/// Values by section and label.
pub type Facts = IndexMap<(String, String), Json>;

/// Adds each field of `object` to a section.
fn add(facts: &mut Facts, section: &str, object: Json) {
    let fields = object.as_object().into_iter().flatten();
    facts.extend(fields.map(|(label, value)| ((section.to_owned(), label.replace('_', " ")), value.clone())));
}

pub fn exploration(result: &Exploration) -> Facts {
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
pub fn sweeps(both: [&Tables; 2]) -> [Facts; 2] {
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

pub fn run(stats: &Json) -> Facts {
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

pub fn machines(both: [Machine; 2], workloads: &[Workload]) -> Result<[Facts; 2]> {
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
