//! Names for discovered instructions, and the standard instructions that they turn out to be.

use std::sync::LazyLock;

use cranelift_entity::EntityRef;
use itertools::Itertools;

use crate::ir::{Formula, Node, NodeId, Op};
use crate::machine::{ImmediateField, Instruction, Machine};

/// The most words in a name.
const MAX_WORDS: usize = 3;
/// How many operands are tried to tell two meanings apart.
const SAMPLES: usize = 400;

/// The word for an operation, and how much it says of an instruction: the rarer operations say more.
fn word(op: Op) -> (&'static str, u8) {
    match op {
        Op::Lookup(_) => ("lut", 4),
        Op::Load { .. } => ("ld", 4),
        Op::Store(_) => ("st", 4),
        Op::Mul => ("mul", 4),
        Op::MulHs | Op::MulHu => ("mulh", 4),
        Op::MinS | Op::MinU => ("min", 3),
        Op::MaxS | Op::MaxU => ("max", 3),
        Op::Rotr => ("rot", 3),
        Op::Select => ("sel", 2),
        Op::Add | Op::Sub | Op::Xor => (op.name(), 2),
        Op::ShrU | Op::ShrS => ("shr", 1),
        Op::Shl | Op::And | Op::Or => (op.name(), 1),
        _ if op.negated().is_some() => ("cmp", 1),
        _ => (op.name(), 4),
    }
}

/// A name such as `rot3_xor2`: the most telling operations in the order that they happen, each with its count.
pub(super) fn name(does: &Formula, is_free: impl Fn(&str) -> bool) -> String {
    // What only decodes a mode is no part of the computation.
    let mut is_literal: Vec<bool> = Vec::new();
    for (_, node) in does.graph.iter() {
        let literal = |arg: &NodeId| is_literal[arg.index()];
        let by_mode = node.op == Op::Select && literal(&node.args[0]);
        let from_literals = node.op.is_pure() && node.args.iter().all(literal);
        is_literal.push(matches!(node.op, Op::Const(_) | Op::Immediate(_)) || from_literals && !by_mode);
    }
    let is_mode = |node: &Node| node.op == Op::Select && is_literal[node.args[0].index()];
    let computing = does
        .graph
        .iter()
        .zip(&is_literal)
        .filter(|((_, node), literal)| !**literal && !node.op.is_floating() && !is_mode(node));
    let words = computing.map(|((_, node), _)| word(node.op)).collect_vec();
    let counts = words.iter().counts();
    let telling =
        words.iter().unique().enumerate().sorted_by_key(|(_, word)| std::cmp::Reverse((word.1, counts[word])));
    let spelled = telling.take(MAX_WORDS).sorted().map(|(_, word)| match counts[word] {
        1 => word.0.to_owned(),
        count => format!("{}{count}", word.0),
    });
    let stem = Some(spelled.collect_vec().join("_")).filter(|stem| !stem.is_empty()).unwrap_or("op".to_owned());
    // Alone, a word could be a keyword of C or Verilog, or a standard mnemonic.
    let stem = if stem.contains('_') { stem } else { format!("x_{stem}") };
    let letters = ('b'..='z').map(String::from).chain((27..).map(|number: u32| number.to_string()));
    [stem.clone()]
        .into_iter()
        .chain(letters.map(|suffix| format!("{stem}_{suffix}")))
        .find(|name| is_free(name))
        .unwrap_or(stem)
}

/// Scalar cryptography's SHA-256 instructions, which no bundled machine has.
const ZKNH: &str = r#"extends = "rv32imb"
[instructions]
sha256sig0 = { does = "rd = rotr(rs1, 7) ^ rotr(rs1, 18) ^ (rs1 >> 3)" }
sha256sig1 = { does = "rd = rotr(rs1, 17) ^ rotr(rs1, 19) ^ (rs1 >> 10)" }
sha256sum0 = { does = "rd = rotr(rs1, 2) ^ rotr(rs1, 13) ^ rotr(rs1, 22)" }
sha256sum1 = { does = "rd = rotr(rs1, 6) ^ rotr(rs1, 11) ^ rotr(rs1, 25)" }
"#;

/// The instructions of RISC-V's standard extensions beyond RV32IM.
static STANDARD: LazyLock<Vec<Instruction>> = LazyLock::new(|| {
    let machines = Machine::load("rv32im").ok().zip(Machine::from_text(ZKNH, "standard".as_ref()).ok());
    let beyond = |(base, all): (Machine, Machine)| {
        all.instructions.values().filter(|one| base.find(&one.name).is_none()).cloned().collect()
    };
    machines.map_or_else(Vec::new, beyond)
});

/// The standard instruction that computes what `does` does, as in `Zbb's rori`. It may have an immediate fixed.
pub fn standard_equivalent(does: &Formula, immediates: &[ImmediateField]) -> Option<String> {
    let standard = STANDARD.iter().filter(|_| does.is_pure() && does.outputs.len() == 1 && immediates.len() <= 1);
    standard.filter(|standard| standard.inputs == does.input_count()).find_map(|standard| {
        let fixed = if standard.immediates.len() > immediates.len() { (0..32).map(Some).collect() } else { vec![None] };
        let mut ways = fixed.into_iter().cartesian_product([false, true]);
        let (fixed, _) =
            ways.find(|&(fixed, swapped)| agrees(does, immediates.first().copied(), &standard.does, fixed, swapped))?;
        let extension = match standard.name.as_str() {
            name if name.starts_with("sha256") => "Zknh",
            name if name.starts_with("sh") => "Zba",
            name if name.starts_with('b') => "Zbs",
            _ => "Zbb",
        };
        Some(format!("{extension}'s {}{}", standard.name, fixed.map_or(String::new(), |by| format!(" by {by}"))))
    })
}

fn agrees(
    does: &Formula,
    field: Option<ImmediateField>,
    standard: &Formula,
    fixed: Option<u32>,
    swapped: bool,
) -> bool {
    let mut random = fastrand::Rng::with_seed(1);
    (0..SAMPLES).all(|sample| {
        let mut word =
            || if sample % 2 == 0 { random.u32(..) } else { random.u32(..) >> random.u32(..32) << random.u32(..32) };
        let (inputs, immediate) = ([word(), word()], field.map_or(0, |field| field.truncate(word())));
        let theirs = if swapped { [inputs[1], inputs[0]] } else { inputs };
        does.evaluate(&inputs, &[immediate]) == standard.evaluate(&theirs, &[fixed.unwrap_or(immediate)])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn formula(text: &str) -> Formula {
        crate::machine::parse_formula(text, &[]).unwrap().formula
    }

    #[test]
    fn a_name_tells_the_operations_and_is_free() {
        let sigma = formula("rd = rotr(rs1, 2) ^ rotr(rs1, 13) ^ rotr(rs1, 22)");
        assert_eq!(name(&sigma, |_| true), "rot3_xor2");
        assert_eq!(name(&sigma, |name| name != "rot3_xor2"), "rot3_xor2_b");
    }

    #[test]
    fn standard_instructions_are_recognised() {
        let five_bits = [ImmediateField { bits: 5, signed: false, shift: 0, relative: false }];
        let standard = |text: &str, fields: &[ImmediateField]| standard_equivalent(&formula(text), fields);
        assert_eq!(standard("rd = rotr(rs1, imm)", &five_bits).unwrap(), "Zbb's rori");
        assert_eq!(standard("rd = rotr(rs1, 7)", &[]).unwrap(), "Zbb's rori by 7");
        assert_eq!(standard("rd = rs1 + (rs2 << 2)", &[]).unwrap(), "Zba's sh2add");
        assert_eq!(standard("rd = rotr(rs1, 25) ^ rotr(rs1, 11) ^ rotr(rs1, 6)", &[]).unwrap(), "Zknh's sha256sum1");
        assert_eq!(standard("rd = rs1 + (rs2 << 4)", &[]), None);
    }
}
