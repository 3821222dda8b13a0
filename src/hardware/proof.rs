//! A Yosys script that proves the unit's narrowed and shared logic equal to each instruction's plain formula.
//!
//! The plain side is one 32-bit wire for each operation, and shares no code with the netlist. Registers become wires,
//! so the proof is of the values; the testbench checks their timing. SAT sweeping (Kuehlmann) proves most of it, but not
//! that two ways to add many terms agree. Each long sum is therefore a lemma, with its terms cut loose from the logic
//! before them, which decision diagrams settle. The main proof shows that the terms agree, and goes on from the unit's sum.

use cranelift_entity::{EntityRef, SecondaryMap};
use itertools::Itertools;

use super::extension::{Custom, Extension};
use super::verilog::{Signal, Signals, Terminal, inputs, instance, output, range};
use crate::cost::netlist::{Bit, Bits, CellId, Kind, drivers};
use crate::cost::{Pin, Timing, Unit};
use crate::ir::{NodeId, Op};

/// A sum of this many additions gets a lemma.
const LONG_SUM: usize = 3;
/// ABC's commands for a main goal, and for a lemma.
const SWEEPING: &str = "&fraig,-x,-C,1000000;&put";
const DIAGRAMS: &str = "&fraig,-x,-C,200;&put;collapse;strash";

/// The text of `proof.v`, and of `proof.ys`.
pub(super) fn proof(extension: &Extension, unit: &Unit) -> (String, String) {
    let signals = Signals::new(extension, unit);
    let mut probes: SecondaryMap<CellId, Signal> = SecondaryMap::new();
    for (id, _) in unit.netlist.live_cells() {
        probes[id] = Signal { name: format!("\\unit.{} ", signals.of[id][0].name), ..signals.of[id][0] };
    }
    let (mut modules, mut cuts, mut steps) = (Vec::new(), Vec::new(), Vec::new());
    for (index, (custom, timing)) in extension.instructions.iter().zip(&unit.instructions).enumerate() {
        let words = unit.words(index, &extension.machine.design_of(custom));
        let (miter, name) = (Miter { extension, unit, probes: &probes, custom, timing, words }, &custom.identifier);
        let Some(goals) = miter.goals() else {
            steps.push(format!("log left out {name}: multipliers, dividers and floats are beyond a SAT solver"));
            continue;
        };
        for goal in goals {
            modules.push(miter.module(&goal));
            cuts.extend(
                goal.cut.iter().map(|&cell| format!("cutpoint {}/unit.{}\n", goal.name, signals.of[cell][0].name)),
            );
            let engine = if goal.free.is_empty() { SWEEPING } else { DIAGRAMS };
            steps.push(format!("abc -g AND -script +strash;&get,-n;{engine};map {}", goal.name));
            steps.push(format!("sat -verify -prove equal 1 -show-inputs {}", goal.name));
        }
        steps.push(format!("log proved {name}"));
    }
    let script = include_str!("templates/proof.ys").replace("@CUTS@", &cuts.concat());
    (
        include_str!("templates/proof.v").replace("@MODULES@", &modules.join("\n")),
        script.replace("@STEPS@", &steps.join("\n")),
    )
}

/// A module whose claims must hold for all of its inputs.
#[derive(Default)]
struct Goal {
    name: String,
    /// The nodes that are inputs, where the unit does not hold them.
    free: Vec<NodeId>,
    /// The nodes that it reads from the unit.
    probed: Vec<NodeId>,
    /// The cells whose outputs may be anything.
    cut: Vec<CellId>,
    lines: Vec<String>,
    claims: Vec<String>,
}

/// One instruction's formula beside the unit.
struct Miter<'a> {
    extension: &'a Extension<'a>,
    unit: &'a Unit,
    /// Each cell's wire, as it is named outside the unit.
    probes: &'a SecondaryMap<CellId, Signal>,
    custom: &'a Custom<'a>,
    timing: &'a Timing,
    words: Vec<Vec<Option<Bit>>>,
}

fn wire(id: NodeId) -> String {
    format!("t{}", id.index())
}

fn define(id: NodeId, value: &str) -> String {
    format!("wire [31:0] {} = {value};", wire(id))
}

impl Miter<'_> {
    /// The lemmas, then the main goal. Fails if an operation has no plain form.
    fn goals(&self) -> Option<Vec<Goal>> {
        let (does, latency, pin) = (&self.custom.does, self.timing.latency, |pin| output(pin, self.unit).name);
        let name = format!("prove_{}", self.custom.identifier);
        let mut main = Goal { name, claims: vec![pin(Pin::Done { latency })], ..Goal::default() };
        let (mut goals, mut values, mut ports) = (Vec::new(), Vec::new(), self.timing.ports.iter().copied());
        for (id, node) in does.graph.iter() {
            let port = node.op.access_width().and_then(|_| ports.next());
            main.claims.extend(port.map(|port| format!("{} == {}", pin(Pin::Address(port)), wire(node.args[0]))));
            if let Op::Store(width) = node.op {
                main.claims.push(format!(
                    "{} == {}[{}:0]",
                    pin(Pin::Stored(port?)),
                    wire(node.args[1]),
                    width.bits() - 1
                ));
            }
            values.push(self.value(id, port, &mut main.lines)?);
            let Some(lemma) = self.lemma(id, &values) else {
                main.lines.push(define(id, &values[id.index()]));
                continue;
            };
            main.claims.extend(lemma.free.iter().map(|&term| self.agrees(term, true)));
            main.lines.push(define(id, &self.held_or(id, false, &values[id.index()])));
            main.probed.extend(&lemma.probed);
            goals.push(lemma);
        }
        let result = |(index, &value)| format!("{} == {}", pin(Pin::Result { latency, index }), wire(value));
        main.claims.extend(does.outputs.iter().enumerate().map(result));
        goals.push(main);
        Some(goals)
    }

    /// The expression for a node. What it needs declared goes to `lines`.
    fn value(&self, id: NodeId, port: Option<usize>, lines: &mut Vec<String>) -> Option<String> {
        let (custom, node) = (self.custom, &self.custom.does.graph[id]);
        let [a, b, c] = [0, 1, 2].map(|index| node.args.get(index).map_or_else(String::new, |&arg| wire(arg)));
        let extended = |value: String, signed| if signed { format!("$signed({value})") } else { value };
        Some(match node.op {
            Op::Const(value) => format!("32'h{value:x}"),
            Op::Input(index) => format!("rs{}", index + 1),
            Op::Immediate(index) => {
                let (kind, field) =
                    (custom.immediates[usize::from(index)], &custom.encoding.immediates[usize::from(index)]);
                let bits = field.0.iter().rev().map(|bit| format!("insn[{bit}]"));
                format!("{} <<< {}", extended(format!("{{{}}}", bits.format(", ")), kind.signed), kind.shift)
            }
            Op::Load { width, signed } => extended(format!("mem{}_rdata[{}:0]", port?, width.bits() - 1), signed),
            Op::Store(_) => "0".to_owned(),
            Op::Lookup(table) => {
                let (own, mask) = (wire(id), table.index_mask());
                let entries = (0..=mask).map(|index| format!("{own}_table[{index}] = 32'h{:x};", table.get(index)));
                lines.push(format!("reg [31:0] {own}_table[0:{mask}];"));
                lines.push(format!("initial begin {} end", entries.format(" ")));
                format!("{own}_table[{a} & {mask}]")
            }
            op => plain(op, &a, &b, &c)?,
        })
    }

    /// If `sum` is a long sum: that the unit adds it right, whatever its terms are. `values` are those of the nodes.
    fn lemma(&self, sum: NodeId, values: &[String]) -> Option<Goal> {
        let graph = &self.custom.does.graph;
        let (mut inner, mut terms, mut pending) = (vec![sum], Vec::new(), graph[sum].args.to_vec());
        while let Some(id) = pending.pop() {
            if self.words[id.index()].is_empty() {
                inner.push(id);
                pending.extend(&graph[id].args);
            } else if !terms.contains(&id) {
                terms.push(id);
            }
        }
        let additions = inner.iter().filter(|&&id| matches!(graph[id].op, Op::Add | Op::Sub)).count();
        if self.words[sum.index()].is_empty() || additions < LONG_SUM && graph[sum].op != Op::Popcount {
            return None;
        }
        let loose = terms.iter().map(|&term| define(term, &self.held_or(term, true, &format!("free_{}", wire(term)))));
        let added = inner.iter().sorted().map(|&id| define(id, &values[id.index()]));
        let is_logic = |&cell: &CellId| !matches!(self.unit.netlist.cells[cell].kind, Kind::Source(_));
        Some(Goal {
            name: format!("lemma{}_{}", sum.index(), self.custom.identifier),
            lines: loose.chain(added).collect(),
            claims: vec![self.agrees(sum, false)],
            cut: self.cells(&terms).filter(is_logic).collect(),
            probed: terms.iter().copied().chain([sum]).collect(),
            free: terms,
        })
    }

    fn cells(&self, nodes: &[NodeId]) -> impl Iterator<Item = CellId> + use<> {
        drivers(nodes.iter().flat_map(|id| self.words[id.index()].iter().flatten())).into_iter()
    }

    /// The bits of a node that the unit holds, with or without the `constants`, and a mask of them.
    fn held(&self, id: NodeId, constants: bool) -> (String, u32) {
        let word = self.words[id.index()].iter().map(|bit| bit.filter(|bit| constants || !bit.is_constant()));
        let bits: Bits = word.clone().map(|bit| bit.unwrap_or(Bit::ZERO)).collect();
        let mask = word.rev().fold(0, |mask, bit| mask << 1 | u32::from(bit.is_some()));
        (Signals::value_in(&bits, |cell| &self.probes[cell]), mask)
    }

    fn held_or(&self, id: NodeId, constants: bool, otherwise: &str) -> String {
        let (bits, mask) = self.held(id, constants);
        format!("{bits} | ({otherwise}) & 32'h{:x}", !mask)
    }

    fn agrees(&self, id: NodeId, constants: bool) -> String {
        let (bits, mask) = self.held(id, constants);
        format!("({} & 32'h{mask:x}) == {bits}", wire(id))
    }

    fn module(&self, goal: &Goal) -> String {
        let (fixed, bits) = (self.custom.encoding.fixed, self.extension.word_bits());
        let word = range(bits as usize);
        let operands = inputs(self.extension, self.unit)
            .into_iter()
            .filter(|input| !["reset", "valid", "insn"].contains(&&input.name[..]));
        let ports = operands
            .map(|Terminal { name, width }| format!("input {}{name}", range(width)))
            .chain(goal.free.iter().map(|&term| format!("input [31:0] free_{}", wire(term))));
        let probes = self.cells(&goal.probed).map(|cell| &self.probes[cell]);
        let probes = probes.map(|probe| format!("(* hierconn *) wire {}{};", range(probe.width()), probe.name));
        format!(
            "module {}({}, input {word}fields, output equal);\n    wire reset = 0, valid = 1;\n    \
             wire {word}insn = fields & ~{bits}'h{:x} | {bits}'h{:x};\n{}\n    {}\n    assign equal = {};\nendmodule\n",
            goal.name,
            ports.format(", "),
            fixed.mask,
            fixed.bits & fixed.mask,
            instance(self.extension, self.unit),
            probes.chain(goal.lines.iter().cloned()).format("\n    "),
            goal.claims.join(" && "),
        )
    }
}

fn plain(op: Op, a: &str, b: &str, c: &str) -> Option<String> {
    use Op::*;
    let signed = matches!(op, ShrS | LtS | GeS | MinS | MaxS);
    let [x, y] = [a, b].map(|value| if signed { format!("$signed({value})") } else { value.to_owned() });
    let infix = |symbol: &str| format!("{x} {symbol} {y}");
    let first_set =
        |bit: fn(u32) -> u32| (0..32).map(|count| format!("{a}[{}] ? {count} : ", bit(count))).join("") + "32";
    Some(match op {
        Add => infix("+"),
        Sub => infix("-"),
        And => infix("&"),
        Or => infix("|"),
        Xor => infix("^"),
        Shl => format!("{a} << {b}[4:0]"),
        ShrU | ShrS => format!("{x} >>> {b}[4:0]"),
        Rotr => format!("{{{a}, {a}}} >> {b}[4:0]"),
        Eq => infix("=="),
        Ne => infix("!="),
        LtS | LtU => infix("<"),
        GeS | GeU => infix(">="),
        MinS | MinU => format!("{x} < {y} ? {a} : {b}"),
        MaxS | MaxU => format!("{x} < {y} ? {b} : {a}"),
        Abs => format!("{a}[31] ? -{a} : {a}"),
        Clz => first_set(|count| 31 - count),
        Ctz => first_set(|count| count),
        Popcount => (0..32).map(|bit| format!("{a}[{bit}]")).join(" + "),
        Bswap => format!("{{{a}[7:0], {a}[15:8], {a}[23:16], {a}[31:24]}}"),
        Select => format!("{a} != 0 ? {b} : {c}"),
        _ => return None,
    })
}
