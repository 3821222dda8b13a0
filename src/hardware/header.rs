//! A C header with a function for each custom instruction: `.insn` on RISC-V, and plain C anywhere else.

use itertools::Itertools;

use super::extension::{Custom, Extension};
use super::statements::{Dialect, Statements, state_array, statements};
use crate::error::{Error, Result};
use crate::ir::{Op, State, Width};
use crate::machine::{Encoding, Role};

struct C;

impl Dialect for C {
    fn integer(&self, bits: u32, signed: bool) -> String {
        format!("{}int{bits}_t", if signed { "" } else { "u" })
    }

    fn operand(&self, role: Role) -> String {
        role.to_string()
    }

    fn declare_table(&self, name: &str, length: usize, entries: &str) -> String {
        format!("static const uint32_t {name}[{length}] = {entries};")
    }

    fn load(&self, width: Width, address: &str) -> String {
        format!("opsmith__load({address}, {})", width.bytes())
    }

    fn store(&self, width: Width, address: &str, value: &str) -> String {
        format!("opsmith__store({address}, {}, {value});", width.bytes())
    }

    fn float(&self, op: Op, a: &str, b: &str) -> Option<String> {
        let (x, y) = (format!("opsmith__float({a})"), format!("opsmith__float({b})"));
        Some(match op {
            Op::FAdd => format!("opsmith__bits({x} + {y})"),
            Op::FSub => format!("opsmith__bits({x} - {y})"),
            Op::FMul => format!("opsmith__bits({x} * {y})"),
            Op::FDiv => format!("opsmith__bits({x} / {y})"),
            Op::FEq => format!("{x} == {y}"),
            Op::FLt => format!("{x} < {y}"),
            Op::FLe => format!("{x} <= {y}"),
            Op::FToS => format!("opsmith__integer({x}, INT32_MIN, INT32_MAX)"),
            Op::FToU => format!("opsmith__integer({x}, 0, UINT32_MAX)"),
            Op::SToF => format!("opsmith__bits((float)(int32_t){a})"),
            _ => format!("opsmith__bits((float){a})"),
        })
    }
}

/// The text of `opsmith.h`.
pub(super) fn header(extension: &Extension) -> Result<String> {
    let uses =
        |wanted: fn(Op) -> bool| extension.instructions.iter().any(|custom| custom.does.operations().any(wanted));
    let memory = uses(|op| op.access_width().is_some()).then_some(include_str!("templates/memory.h"));
    let floats = uses(Op::is_float).then_some(include_str!("templates/float.h"));
    let array = |&(ref name, state): &(String, State)| {
        format!("OPSMITH__STATE uint32_t {}[{}]; // {name}\n", state_array(state), state.span())
    };
    let arrays = extension.machine.states.iter().map(array).join("");
    let states = (!arrays.is_empty()).then(|| format!("{}{arrays}", include_str!("templates/state.h")));
    let functions: Vec<String> = extension.instructions.iter().map(function).try_collect()?;
    let risc_v = extension.machine.is_risc_v();
    let macros = extension.instructions.iter().filter(|_| risc_v).map(assembly_macro).join("\n");
    let macros = risc_v.then(|| format!("{}\n{macros}#endif\n", include_str!("templates/insn.h")));
    let body = memory
        .into_iter()
        .chain(floats)
        .chain(states.as_deref())
        .chain(functions.iter().map(String::as_str))
        .chain(macros.as_deref())
        .join("\n");
    Ok(include_str!("templates/opsmith.h").replace("@BODY@", &body).replace("@MACHINE@", &extension.title()))
}

fn roles(count: usize, role: fn(u8) -> Role) -> impl Iterator<Item = String> + Clone {
    (0..count as u8).map(move |index| role(index).to_string())
}

/// Inputs, then immediates, then for more than two results the array that takes them.
fn parameters(custom: &Custom, typed: bool) -> String {
    let (word, array) = if typed { ("uint32_t ", "uint32_t *results") } else { ("", "results") };
    let operands = roles(custom.inputs, Role::Input).chain(roles(custom.immediates.len(), Role::Immediate));
    let list = operands
        .map(|name| format!("{word}{name}"))
        .chain((custom.does.outputs.len() > 2).then(|| array.to_owned()))
        .join(", ");
    if list.is_empty() && typed { "void".to_owned() } else { list }
}

/// The result type, and the expression that hands over `outputs`.
fn result(outputs: &[String]) -> (&'static str, String) {
    match outputs {
        [] => ("void", "(void)0".to_owned()),
        [only] => ("uint32_t", only.clone()),
        [low, high] => ("uint64_t", format!("(uint64_t){high} << 32 | {low}")),
        _ => (
            "void",
            format!(
                "(void)({})",
                outputs.iter().zip(0..).map(|(value, index)| format!("(results)[{index}] = {value}")).join(", ")
            ),
        ),
    }
}

fn function(custom: &Custom) -> Result<String> {
    let Statements { lines, outputs } =
        statements(&custom.does, &C).map_err(|op| Error::internal(format!("no C for {}", op.name())))?;
    let (kind, value) = result(&outputs);
    let signature = format!("{kind} opsmith_{}({})", custom.identifier, parameters(custom, true));
    let last = if kind == "void" { format!("{value};") } else { format!("return {value};") };
    let body = lines.iter().chain([&last]).map(|line| format!("    {line}\n")).join("");
    let ranges = custom.immediates.iter().zip(0..).map(|(field, index)| {
        let (least, greatest) = field.range();
        format!(
            "// {} is a constant from {least} to {greatest}, in steps of {}.\n",
            Role::Immediate(index),
            1u64 << field.shift
        )
    });
    let mut definition = format!("static inline {signature} {{\n{body}}}\n");
    // opsmith's own compiler takes a call of such a function for the instruction.
    if outputs.len() <= 2 && custom.name == custom.identifier {
        definition = format!(
            "#if defined(__OPSMITH__) && !defined(OPSMITH_PORTABLE)\n{signature};\n#else\n{definition}#endif\n"
        );
    }
    Ok(format!("// {}\n{}{definition}", custom.meaning(), ranges.collect::<String>()))
}

/// A macro, because an immediate must be a constant where the assembler sees it.
fn assembly_macro(custom: &Custom) -> String {
    let (inputs, outputs) = (custom.inputs, custom.does.outputs.len());
    let results = roles(outputs, Role::Output).map(|name| format!("opsmith__{name}")).collect_vec();
    let written = results.iter().map(|name| format!("\"=r\"({name})")).join(", ");
    let read = roles(inputs, Role::Input).zip(0..).map(|(name, input)| {
        let tie = custom.ties.iter().find(|tie| tie.1 == input);
        format!("\"{}\"((uint32_t)({name}))", tie.map_or("r".to_owned(), |tie| tie.0.to_string()))
    });
    let immediates = || roles(custom.immediates.len(), Role::Immediate).zip(&custom.immediates);
    let constants = immediates().map(|(name, field)| format!("\"i\"((int32_t)({name}) >> {})", field.shift));
    let checks = immediates().map(|(name, field)| {
        let (least, greatest) = field.range();
        format!("OPSMITH__CHECK({name}, {least}LL, {greatest}LL, {}LL);", 1u64 << field.shift)
    });
    let (volatile, clobbers) = if custom.does.is_pure() { ("", "") } else { (" __volatile__", " : \"memory\"") };
    let lines = checks.chain(results.iter().map(|name| format!("uint32_t {name};"))).chain([
        format!("__asm__{volatile}({}", directive(custom)),
        format!("    : {written} : {}{clobbers});", read.chain(constants).join(", ")),
        format!("{};", result(&results).1),
    ]);
    let body = lines.map(|line| format!("    {line} \\\n")).join("");
    format!("#define opsmith_{}({}) __extension__({{ \\\n{body}}})\n", custom.identifier, parameters(custom, false))
}

/// An assembler's expression for `width` bits of the word from bit `low`. The operands of the `asm` are the outputs, the
/// inputs and the immediates.
fn slice(encoding: &Encoding, low: u8, width: u8) -> String {
    let registers = encoding.outputs.iter().chain(&encoding.inputs).map(|field| (".Lopsmith_", field));
    let mut text = format!("{:#x}", encoding.fixed.bits >> low & ((1 << width) - 1));
    for (number, (prefix, field)) in registers.chain(encoding.immediates.iter().map(|field| ("", field))).enumerate() {
        let inside = field.0.iter().zip(0..).filter(|(bit, _)| (low..low + width).contains(bit));
        for (_, run) in &inside.chunk_by(|&(&bit, from)| i32::from(bit) - from) {
            let run = run.collect_vec();
            text += &format!(
                " | ((({prefix}%{number} >> {}) & {}) << {})",
                run[0].1,
                (1u64 << run.len()) - 1,
                run[0].0 - low
            );
        }
    }
    text
}

/// The instruction as a string for `asm`.
fn directive(custom: &Custom) -> String {
    let encoding = &custom.encoding;
    let bits = |low, width| slice(encoding, low, width);
    let in_register_fields =
        encoding.immediates.iter().flat_map(|field| &field.0).any(|bit| matches!(bit, 0..12 | 15..20));
    if custom.bytes != 4 || !custom.has_standard_registers() || in_register_fields {
        let word = |low: u32| format!(".{}byte {}", (custom.bytes - low).min(4), bits(8 * low as u8, 32));
        return format!("OPSMITH__REGISTERS \"{}\"", (0..custom.bytes).step_by(4).map(word).join("\\n"));
    }
    // A field that holds no register is written as the register with its number.
    let register = |present: bool, operand: usize, low: u32| {
        if present { format!("%{operand}") } else { format!("x{}", encoding.fixed.bits >> low & 31) }
    };
    let outputs = encoding.outputs.len();
    let (rd, rs1) = (register(outputs > 0, 0, 7), register(custom.inputs > 0, outputs, 15));
    let (format, rest) = match custom.inputs {
        3 => ("r4", format!("{}, {rd}, {rs1}, %{}, %{}", bits(25, 2), outputs + 1, outputs + 2)),
        0 | 1 if !custom.immediates.is_empty() => ("i", format!("{rd}, {rs1}, 0 + (({}) ^ 2048) - 2048", bits(20, 12))),
        inputs => ("r", format!("{}, {rd}, {rs1}, {}", bits(25, 7), register(inputs == 2, outputs + 1, 20))),
    };
    format!("\".insn {format} {}, {}, {rest}\"", bits(0, 7), bits(12, 3))
}
