//! `opsmith check`

use std::process::ExitCode;

use itertools::Itertools;

use crate::codegen::Backend;
use crate::error::Result;
use crate::ir::Op;
use crate::machine::{Cache, Machine};

/// Check a machine description, and summarise it
#[derive(clap::Args)]
#[command(after_help = format!("Examples:
  opsmith check vliw4
  opsmith check out/machine.toml

Bundled machines: {}", Machine::bundled().join(", ")))]
pub struct Arguments {
    /// A bundled machine or a machine file
    machine: String,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let machine = Machine::load(&arguments.machine)?;
    Backend::new(&machine).map_err(|error| error.in_file(&arguments.machine))?;
    super::print(summary(&machine).join("\n") + "\n")
}

fn summary(machine: &Machine) -> Vec<String> {
    let row = |label: &str, text: String| format!("  {label:<13}{text}");
    let cache = |cache: Cache| format!("{} bytes, {}-way, {}-byte lines", cache.bytes, cache.ways, cache.line_bytes);
    let lacks = |op: Op| machine.instructions.values().all(|instruction| !instruction.does.operations().contains(&op));
    let routines = Op::ARITHMETIC.iter().filter(|&&(op, _)| op.runtime_routine().is_some() && lacks(op));
    let routines = routines.map(|&(op, name)| if op.is_float() { "float" } else { name }).dedup().join(", ");
    let mut lines = vec![
        format!("{}: every primitive operation can be compiled, and no encodings overlap", machine.name),
        row("slots", machine.slots.to_string()),
        row("registers", machine.registers.len().to_string()),
        row("units", machine.units.values().map(|unit| format!("{} {}", unit.count, unit.name)).join(", ")),
        row("instructions", machine.instructions.len().to_string()),
        row("clock", format!("{} ns", machine.clock_ns)),
        row("area", format!("{} gates", machine.base_area)),
    ];
    lines.extend((machine.predicates > 0).then(|| row("predicates", machine.predicates.to_string())));
    let words: u32 = machine.states.iter().map(|(_, state)| u32::from(state.words)).sum();
    lines.extend((words > 0).then(|| row("state", format!("{words} words, {} gates", machine.state_area()))));
    lines.extend(machine.memory.instruction_cache.map(|found| row("code cache", cache(found))));
    lines.extend(machine.memory.data_cache.map(|found| row("data cache", cache(found))));
    lines.extend((!routines.is_empty()).then(|| row("in software", routines)));
    if let Some(space) = machine.free_spaces.first() {
        lines.push(row(
            "free",
            format!("{:.1}% of the {}-bit custom encodings", 100.0 * machine.free_share(0), 8 * space.bytes),
        ));
    }
    let custom = machine.instructions.values().filter(|instruction| instruction.custom).collect_vec();
    if let Some(width) = custom.iter().map(|instruction| instruction.name.len()).max() {
        lines.push(format!("\ncustom instructions, {} gates in all", machine.extension_area()));
        for instruction in custom {
            let (name, latency, area) = (&instruction.name, instruction.latency, instruction.area);
            lines.push(format!("  {name:<width$}  latency {latency}  {area:>6} gates  {}", instruction.bits_text()));
        }
    }
    lines
}
