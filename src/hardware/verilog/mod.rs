//! A [`Unit`] as one synthesisable Verilog-2005 module.

mod cells;
mod signals;

use itertools::Itertools;

use super::extension::Extension;
use crate::cost::netlist::{Kind, Source, resized};
use crate::cost::{Pin, Unit};
use crate::machine::Role;
use cells::Writer;
pub(super) use signals::{Signal, Signals, range};

/// The name of the module.
pub(super) const TOP: &str = "opsmith_unit";

/// What the Verilog will be built from. It decides how a pipelined multiplier is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Fabric {
    /// Standard cells: the adder tree is written out with its registers inside, so each stage meets the clock as it is.
    #[default]
    Cells,
    /// An FPGA: a product stays `a * b` with its registers after it, which is the form that maps to DSP blocks.
    Fpga,
}

/// A port of the module.
pub(super) struct Terminal {
    pub name: String,
    pub width: usize,
}

fn terminal(name: impl Into<String>, width: usize) -> Terminal {
    Terminal { name: name.into(), width }
}

pub(super) fn inputs(extension: &Extension, unit: &Unit) -> Vec<Terminal> {
    let control = ["clk", "reset", "valid"].map(|name| terminal(name, 1));
    let registers = (1..=extension.inputs()).map(|number| terminal(format!("rs{number}"), 32));
    let loads = unit.ports.iter().positions(|port| !port.store).map(|port| terminal(format!("mem{port}_rdata"), 32));
    control
        .into_iter()
        .chain([terminal("insn", extension.word_bits() as usize)])
        .chain(registers)
        .chain(loads)
        .collect()
}

pub(super) fn output(pin: Pin, unit: &Unit) -> Terminal {
    match pin {
        Pin::Accepted => terminal("accepted", 1),
        Pin::Done { latency } => terminal(format!("done_{latency}"), 1),
        Pin::Result { latency, index } => terminal(format!("{}_{latency}", Role::Output(index as u8)), 32),
        Pin::Request(port) => {
            terminal(format!("mem{port}_{}", if unit.ports[port].store { "write" } else { "read" }), 1)
        }
        Pin::Size(port) => terminal(format!("mem{port}_size"), 2),
        Pin::Address(port) => terminal(format!("mem{port}_address"), 32),
        Pin::Stored(port) => terminal(format!("mem{port}_wdata"), 32),
    }
}

/// Declares a wire for each output, and makes an instance whose ports meet the signals of the same names.
pub(super) fn instance(extension: &Extension, unit: &Unit) -> String {
    let outputs = unit.outputs.iter().map(|found| output(found.pin, unit)).collect_vec();
    let wires = outputs.iter().map(|Terminal { name, width }| format!("    wire {}{name};\n", range(*width))).join("");
    let ports = inputs(extension, unit)
        .into_iter()
        .chain(outputs)
        .map(|Terminal { name, .. }| format!("        .{name}({name})"));
    format!("{wires}    {TOP} unit (\n{}\n    );", ports.format(",\n"))
}

/// The text of `unit.v`.
pub(super) fn module(extension: &Extension, unit: &Unit, fabric: Fabric) -> String {
    let signals = Signals::new(extension, unit);
    let mut writer = Writer { extension, signals: &signals, fabric, lines: Vec::new() };
    let is_source = |kind| matches!(kind, Kind::Source(_));
    let order = unit.netlist.live_cells().sorted_by_key(|(_, cell)| (!is_source(cell.kind), cell.stage));
    let mut heading = String::new();
    for (id, cell) in order {
        let users = unit.users[id].iter().dedup().map(|&user| &extension.instructions[user].name).join(", ");
        let purpose = match cell.kind {
            Kind::Source(_) => "Decoding and operands".to_owned(),
            _ if users.is_empty() => format!("Cycle {}: selection", cell.stage + 1),
            _ => format!("Cycle {}: {users}", cell.stage + 1),
        };
        if purpose != heading {
            writer.lines.extend([String::new(), format!("// {purpose}")]);
            heading = purpose;
        }
        writer.cell(id, cell);
    }
    writer.lines.push(String::new());
    for found in &unit.outputs {
        let Terminal { name, width } = output(found.pin, unit);
        writer
            .lines
            .push(format!("assign {name} = {};", signals.value(&resized(&found.bits, width, false), found.stage)));
    }
    writer.lines.push(format!("wire unused = &{{1'b0, {}}};", partly_read(extension, unit, &signals).join(", ")));
    let indented = |line: &String| if line.is_empty() { String::new() } else { format!("    {line}") };
    format!(
        "{}\n`default_nettype none\n/* verilator lint_off DECLFILENAME */\nmodule {TOP} (\n{}\n);\n{}\nendmodule\n`default_nettype wire\n",
        preamble(extension, unit),
        port_list(extension, unit),
        writer.lines.iter().map(indented).join("\n"),
    )
}

/// The signals of which some bits may be left over. Naming them tells a linter that this is meant.
fn partly_read(extension: &Extension, unit: &Unit, signals: &Signals) -> Vec<String> {
    let own = unit.netlist.live_cells().map(|(id, cell)| (cell, &signals.of[id][0]));
    let is_port = |kind| matches!(kind, Kind::Source(Source::Register(_) | Source::Loaded(_)));
    let sums =
        own.filter(|(cell, own)| own.outputs != cell.live && !is_port(cell.kind)).map(|(_, own)| own.name.clone());
    inputs(extension, unit).into_iter().map(|input| input.name).chain(sums).collect()
}

fn port_list(extension: &Extension, unit: &Unit) -> String {
    let declare = |direction: &str, Terminal { name, width }| format!("    {direction} wire {:7}{name}", range(width));
    let outputs = unit.outputs.iter().map(|found| declare("output", output(found.pin, unit)));
    inputs(extension, unit).into_iter().map(|input| declare("input ", input)).chain(outputs).join(",\n")
}

fn preamble(extension: &Extension, unit: &Unit) -> String {
    let mut lines =
        vec![format!("The custom instructions of {}, written by opsmith.", extension.title()), String::new()];
    for custom in &extension.instructions {
        lines.push(format!("  - {} (latency {}): {}", custom.name, custom.stages, custom.meaning()));
    }
    lines.extend(
        [
            "",
            "To issue an instruction, raise `valid` for one cycle with its word on `insn` and its registers' values on `rs1`,",
            "`rs2`, and so on. That is its cycle 1, and `accepted` says whether it is one of the above. One may be issued in",
            "every cycle. An instruction of latency N raises `done_N` in its cycle N, with its results on `rd_N`, `rd2_N`, and",
            "so on. Outputs are zero at other times, so they can be ORed into a result bus. `reset` is synchronous.",
        ]
        .map(str::to_owned),
    );
    for (index, port) in unit.ports.iter().enumerate() {
        let (cycle, kind) = (port.stage + 1, if port.store { "writes" } else { "reads" });
        let data = if port.store { "from `_wdata`" } else { "which `_rdata` must give in the next cycle," };
        lines.push(format!(
            "Port mem{index} {kind} 2^`_size` bytes in an instruction's cycle {cycle}, {data} in the low bits."
        ));
    }
    lines.extend(instances(extension));
    lines.iter().map(|line| format!("// {line}").trim_end().to_owned() + "\n").collect()
}

/// What a core needs if it can issue more than one of the instructions in a cycle.
fn instances(extension: &Extension) -> Vec<String> {
    let machine = extension.machine;
    let units = extension.instructions.iter().into_group_map_by(|custom| custom.unit);
    if machine.slots == 1 || units.keys().map(|&unit| machine.units[unit].count).sum::<u32>() == 1 {
        return Vec::new();
    }
    let exports = units.iter().sorted_by_key(|&(&unit, _)| unit).map(|(&unit, own)| {
        format!("  - {} of `--only {}`", machine.units[unit].count, own.iter().map(|custom| &custom.name).format(","))
    });
    let heading = [
        "",
        "A bundle can hold several of these instructions, so the core needs one instance for each functional unit:",
    ];
    heading.into_iter().map(str::to_owned).chain(exports).collect()
}
