//! A sweep's results as tidy tables, in CSV and JSON. Nothing in them depends on when or where a point was run.

use std::path::Path;

use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::store::Transfer;
use super::{Point, Sweep};
use crate::error::{Error, Result};
use crate::explore::study::{geometric_mean, ratio};
use crate::explore::{Exploration, WorkloadResult};
use crate::ir::Cycles;
use crate::text;

/// Each column's name and value.
pub type Row = serde_json::Map<String, Value>;

/// What follows a point's settings. A point that failed leaves the figures empty.
#[rustfmt::skip]
const POINT_COLUMNS: &[&str] = &[
    "status", "speedup", "baseline_cycles", "predicted_cycles", "cycles", "instructions", "area_gates", "base_area_gates",
    "total_area_gates", "holdout_speedup", "reuse_speedup", "gap", "budgets_hit", "variant", "slots", "clock_ns", "inputs",
    "outputs", "point", "error", "command",
];
#[rustfmt::skip]
const PROGRAM_COLUMNS: &[&str] = &[
    "point", "program", "role", "speedup", "baseline_cycles", "cycles", "baseline_operations", "operations",
    "baseline_code_bytes", "code_bytes", "error",
];
#[rustfmt::skip]
const INSTRUCTION_COLUMNS: &[&str] = &[
    "point", "rank", "name", "inputs", "outputs", "operations", "latency", "area_gates", "uses", "executions",
    "speedup_so_far", "area_gates_so_far", "does",
];

#[derive(Serialize, Deserialize)]
pub struct Tables {
    pub format: u32,
    pub opsmith_version: String,
    pub clang_version: String,
    pub plan_name: String,
    pub plan: String,
    /// The columns of `points` that hold the settings.
    pub axes: Vec<String>,
    pub points: Vec<Row>,
    /// A row for each program that was run with each point's extension.
    pub programs: Vec<Row>,
    pub instructions: Vec<Row>,
}

impl Sweep {
    /// Gathers all the plan's points. Those that nobody has run have the status `missing`.
    pub fn tables(&self) -> Result<Tables> {
        let rows: Vec<_> = self.plan.points().par_iter().map(|point| self.rows(point)).collect();
        let mut tables = Tables {
            format: Tables::FORMAT,
            opsmith_version: env!("CARGO_PKG_VERSION").to_owned(),
            clang_version: crate::frontend::clang_version()?,
            plan_name: self.plan.name.clone(),
            plan: self.plan.text.clone(),
            axes: self.plan.settings(&Point::default()).keys().cloned().collect(),
            points: Vec::new(),
            programs: Vec::new(),
            instructions: Vec::new(),
        };
        for (point, programs, instructions) in rows {
            tables.points.push(point);
            tables.programs.extend(programs);
            tables.instructions.extend(instructions);
        }
        Ok(tables)
    }

    fn rows(&self, point: &Point) -> (Row, Vec<Row>, Vec<Row>) {
        let (plan, key) = (&self.plan, self.key(point));
        let (machine, ports, id) =
            (plan.machines[point.machine].machine(), plan.spaces[point.space].ports, key.to_string());
        let known = json!({
            "variant": machine.name, "slots": machine.slots, "clock_ns": machine.clock_ns, "inputs": ports.inputs,
            "outputs": ports.outputs, "point": id, "command": plan.command(point),
        });
        let point_row =
            |found: Value| plan.settings(point).into_iter().chain(row(POINT_COLUMNS, &[&known, &found])).collect();
        let Some(result) = self.store.get::<Exploration>(key) else {
            let error = self.store.error(key);
            let status = if error.is_some() { "failed" } else { "missing" };
            return (point_row(json!({ "status": status, "error": error })), Vec::new(), Vec::new());
        };
        let searched = result.workloads.iter().map(|program| {
            let (before, after) = (&program.before, &program.after);
            json!({
                "program": program.name, "role": "searched", "speedup": program.speedup,
                "baseline_cycles": program.baseline_cycles, "cycles": program.cycles,
                "baseline_operations": before.instructions, "operations": after.instructions,
                "baseline_code_bytes": before.code_bytes, "code_bytes": after.code_bytes,
            })
        });
        let others = plan.others(point).into_iter().map(|program| self.transfer(point, &result, program));
        let programs = searched.chain(others).map(|found| row(PROGRAM_COLUMNS, &[&found, &known])).collect_vec();
        let mean = |role: &str| {
            let speedups = programs.iter().filter(|row| row["role"] == role).filter_map(|row| row["speedup"].as_f64());
            speedups.clone().next().map(|_| geometric_mean(speedups.map(|speedup| (speedup, 1.0))))
        };
        let total = |cycles: fn(&WorkloadResult) -> Cycles| result.workloads.iter().map(cycles).sum::<Cycles>();
        let unmeasured = programs.iter().find(|row| row["speedup"].is_null()).map(|row| &row["error"]);
        let found = json!({
            "status": match unmeasured { None => "ok", Some(Value::Null) => "missing", Some(_) => "partial" },
            "error": unmeasured, "speedup": result.speedup,
            "baseline_cycles": total(|it| it.baseline_cycles), "predicted_cycles": total(|it| it.predicted_cycles),
            "cycles": total(|it| it.cycles), "instructions": result.instructions.len(), "area_gates": result.area_gates,
            "base_area_gates": result.base_area_gates, "total_area_gates": result.base_area_gates + result.area_gates,
            "holdout_speedup": mean("holdout"), "reuse_speedup": mean("reuse"), "gap": result.search.gap,
            "budgets_hit": result.search.budgets_hit.iter().filter_map(|budget| budget.split(':').next()).join(", "),
        });
        (point_row(found), programs, instruction_rows(&id, &result))
    }

    fn transfer(&self, point: &Point, result: &Exploration, program: usize) -> Value {
        let (key, name) = (self.transfer_key(point, result, program), &self.plan.programs[program].name);
        let role = if self.plan.holdout.contains(&program) { "holdout" } else { "reuse" };
        match self.store.get(key) {
            Some(Transfer { baseline_cycles, cycles }) => json!({
                "program": name, "role": role, "speedup": ratio(baseline_cycles, cycles),
                "baseline_cycles": baseline_cycles, "cycles": cycles,
            }),
            None => json!({ "program": name, "role": role, "error": self.store.error(key) }),
        }
    }
}

fn instruction_rows(point: &str, result: &Exploration) -> Vec<Row> {
    let rows = (1..).zip(&result.instructions).zip(&result.steps).map(|((rank, one), step)| {
        let found = json!({
            "point": point, "rank": rank, "speedup_so_far": step.speedup, "area_gates_so_far": step.area_gates,
            "operations": one.graph.iter().filter(|node| !node.operands.is_empty()).count(),
        });
        row(INSTRUCTION_COLUMNS, &[&found, &json!(one)])
    });
    rows.collect()
}

/// Each of `columns`, from the first of `objects` that has it.
fn row(columns: &[&str], objects: &[&Value]) -> Row {
    let value = |column: &str| objects.iter().find_map(|object| object.get(column)).cloned().unwrap_or_default();
    columns.iter().map(|&column| (column.to_owned(), value(column))).collect()
}

pub fn cell_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

impl Tables {
    /// Rises when a column changes its meaning or goes away.
    pub const FORMAT: u32 = 1;
    pub const FILE: &'static str = "points.json";

    /// The points that have the given `status`.
    pub fn with_status(&self, status: &str) -> impl Iterator<Item = &Row> {
        self.points.iter().filter(move |row| row.get("status").is_some_and(|found| found == status))
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        text::write(&folder.join(Self::FILE), serde_json::to_string(self).map_err(Error::internal)? + "\n")?;
        let point_columns = self.axes.iter().map(String::as_str).chain(POINT_COLUMNS.iter().copied()).collect_vec();
        text::write(&folder.join("programs.csv"), csv(PROGRAM_COLUMNS, &self.programs)?)?;
        text::write(&folder.join("instructions.csv"), csv(INSTRUCTION_COLUMNS, &self.instructions)?)?;
        text::write(&folder.join("points.csv"), csv(&point_columns, &self.points)?)
    }

    /// Reads a `points.json`.
    pub fn read(path: &Path) -> Result<Self> {
        crate::explore::result::read_stored(path, "sweep", Self::FORMAT)
    }
}

fn csv(columns: &[&str], rows: &[Row]) -> Result<Vec<u8>> {
    // A spreadsheet would take text with such a start for a formula.
    let field = |value: Option<&Value>| match value {
        Some(Value::String(text)) if text.starts_with(['=', '+', '-', '@', '\t', '\r']) => format!("'{text}"),
        other => other.map(cell_text).unwrap_or_default(),
    };
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(columns).map_err(Error::internal)?;
    for row in rows {
        writer.write_record(columns.iter().map(|&column| field(row.get(column)))).map_err(Error::internal)?;
    }
    writer.into_inner().map_err(Error::internal)
}
