//! A Yosys script that proves the unit's narrowed and shared logic equal to each instruction's plain formula.
//!
//! The plain side is one 32-bit wire for each operation, and shares no code with the netlist. Registers become wires,
//! so the proof is of the values; the testbench checks their timing.

use cranelift_entity::EntityRef;
use itertools::Itertools;

use super::extension::{Custom, Extension};
use super::verilog::{Terminal, inputs, instance, output, range};
use crate::cost::{Pin, Timing, Unit};
use crate::ir::{NodeId, Op};

/// The text of `proof.v`, and of `proof.ys`.
pub(super) fn proof(extension: &Extension, unit: &Unit) -> (String, String) {
    let (mut modules, mut steps) = (Vec::new(), Vec::new());
    for (custom, timing) in extension.instructions.iter().zip(&unit.instructions) {
        let name = &custom.identifier;
        let Some(body) = comparison(custom, timing, unit) else {
            steps.push(format!("log left out {name}: multipliers, dividers and floats are beyond a SAT solver"));
            continue;
        };
        let free =
            inputs(extension, unit).into_iter().filter(|input| !["reset", "valid", "insn"].contains(&&input.name[..]));
        let ports = free.map(|Terminal { name, width }| format!("input {}{name}", range(width))).join(", ");
        let (word, fixed, bits) = (range(extension.word_bits() as usize), custom.encoding.fixed, extension.word_bits());
        modules.push(format!(
            "module prove_{name}({ports}, input {word}fields, output equal);\n    wire reset = 0, valid = 1;\n    \
             wire {word}insn = fields & ~{bits}'h{:x} | {bits}'h{:x};\n{}\n{body}\nendmodule\n",
            fixed.mask,
            fixed.bits & fixed.mask,
            instance(extension, unit),
        ));
        steps.push(format!("sat -verify -prove equal 1 -show-inputs prove_{name}\nlog proved {name}"));
    }
    let verilog = include_str!("templates/proof.v").replace("@MODULES@", &modules.join("\n"));
    (verilog, include_str!("templates/proof.ys").replace("@STEPS@", &steps.join("\n")))
}

/// The plain formula, and `equal`, which says that the unit's outputs are its results.
fn comparison(custom: &Custom, timing: &Timing, unit: &Unit) -> Option<String> {
    let (name, pin) = (|id: NodeId| format!("t{}", id.index()), |pin| output(pin, unit).name);
    let (latency, mut ports) = (timing.latency, timing.ports.iter().copied());
    let (mut lines, mut claims) = (Vec::new(), vec![pin(Pin::Done { latency })]);
    for (id, node) in custom.does.graph.iter() {
        let [a, b, c] = [0, 1, 2].map(|index| node.args.get(index).map_or_else(String::new, |&arg| name(arg)));
        let port = node.op.access_width().and_then(|_| ports.next());
        claims.extend(port.map(|port| format!("{} == {a}", pin(Pin::Address(port)))));
        let extended = |value: String, signed| if signed { format!("$signed({value})") } else { value };
        let value = match node.op {
            Op::Const(value) => format!("32'h{value:x}"),
            Op::Input(index) => format!("rs{}", index + 1),
            Op::Immediate(index) => {
                let (kind, field) =
                    (custom.immediates[usize::from(index)], &custom.encoding.immediates[usize::from(index)]);
                let bits = field.0.iter().rev().map(|bit| format!("insn[{bit}]"));
                format!("{} <<< {}", extended(format!("{{{}}}", bits.format(", ")), kind.signed), kind.shift)
            }
            Op::Load { width, signed } => extended(format!("mem{}_rdata[{}:0]", port?, width.bits() - 1), signed),
            Op::Store(width) => {
                claims.push(format!("{} == {b}[{}:0]", pin(Pin::Stored(port?)), width.bits() - 1));
                continue;
            }
            Op::Lookup(table) => {
                let entries = (0..=table.index_mask()).rev().map(|index| format!("{:08x}", table.get(index))).join("_");
                format!("{}'h{entries} >> 32 * ({a} & {})", 32 * (table.index_mask() + 1), table.index_mask())
            }
            op => plain(op, &a, &b, &c)?,
        };
        lines.push(format!("    wire [31:0] {} = {value};", name(id)));
    }
    let results = custom.does.outputs.iter().enumerate();
    claims.extend(results.map(|(index, &value)| format!("{} == {}", pin(Pin::Result { latency, index }), name(value))));
    Some(format!("{}\n    assign equal = {};", lines.join("\n"), claims.join(" && ")))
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
