//! Writes a formula as text that the parser reads back. A value that is used twice gets a name.

use cranelift_entity::EntityRef;
use itertools::Itertools;

use crate::ir::{Formula, NodeId, Op, Table};
use crate::machine::Role;

/// A longer expression gets a name too, which keeps statements readable and their nesting shallow.
const MAX_INLINE_LENGTH: usize = 100;

#[rustfmt::skip]
pub(super) const OPERATORS: [(Op, &str); 14] = [
    (Op::Add, "+"), (Op::Sub, "-"), (Op::Mul, "*"), (Op::DivU, "/"), (Op::RemU, "%"), (Op::And, "&"), (Op::Or, "|"),
    (Op::Xor, "^"), (Op::Shl, "<<"), (Op::ShrU, ">>"), (Op::Eq, "=="), (Op::Ne, "!="), (Op::LtU, "<"), (Op::GeU, ">="),
];

/// The text of a value, and its outermost operator if it would need parentheses as an operand.
#[derive(Clone)]
struct Term(String, Option<Op>);

impl Term {
    fn enclosed(&self) -> String {
        if self.1.is_some() { format!("({})", self.0) } else { self.0.clone() }
    }
}

/// The `does` of `formula`.
pub fn formula_text(formula: &Formula) -> String {
    let mut uses = vec![0; formula.graph.len()];
    let operands = formula.graph.iter().flat_map(|(_, node)| &node.args);
    operands.chain(&formula.outputs).for_each(|used| uses[used.index()] += 1);
    let (mut terms, mut statements) = (Vec::<Term>::new(), Vec::new());
    for (id, node) in formula.graph.iter() {
        let mut term = term(formula, id, &terms);
        let long = term.0.len() > MAX_INLINE_LENGTH && !formula.outputs.contains(&id);
        if node.op.has_value() && !node.args.is_empty() && (uses[id.index()] > 1 || long) {
            let name = format!("t{}", statements.len() + 1);
            statements.push(format!("{name} = {}", term.0));
            term = Term(name, None);
        }
        terms.push(term);
    }
    let outputs = (0..)
        .zip(&formula.outputs)
        .map(|(index, output)| format!("{} = {}", Role::Output(index), terms[output.index()].0));
    statements
        .into_iter()
        .chain(outputs)
        .chain(formula.effects.iter().map(|effect| terms[effect.index()].0.clone()))
        .join("; ")
}

/// The tables of `formula`, under the names that its text gives them.
pub fn formula_tables(formula: &Formula) -> Vec<(String, Table)> {
    let tables = formula.operations().filter_map(|op| if let Op::Lookup(table) = op { Some(table) } else { None });
    tables.unique().map(|table| (table_name(table), table)).collect()
}

fn table_name(table: Table) -> String {
    format!("table_{:08x}", table.digest() >> 32)
}

fn constant_text(value: u32) -> String {
    if value < 128 { value.to_string() } else { format!("{value:#x}") }
}

fn term(formula: &Formula, id: NodeId, terms: &[Term]) -> Term {
    let (graph, op) = (&formula.graph, formula.graph[id].op);
    let arg = |index: usize| &terms[graph[id].args[index].index()];
    let constant = |index: usize| graph.as_constant(graph[id].args[index]);
    let atom = |text: String| Term(text, None);
    match op {
        Op::Const(value) => atom(constant_text(value)),
        Op::Input(index) => atom(Role::Input(index).to_string()),
        Op::Immediate(index) => atom(Role::Immediate(index).to_string()),
        Op::Pc | Op::NextPc | Op::Nowhere => atom(op.name().to_owned()),
        Op::Lookup(table) => atom(format!("{}[{}]", table_name(table), arg(0).0)),
        Op::ReadState(state) | Op::WriteState(state) => {
            let index = if state.words > 1 { format!("[{}]", arg(0).0) } else { String::new() };
            let value = if op.has_effect() { format!(" = {}", arg(1).0) } else { String::new() };
            atom(format!("state_{}{index}{value}", state.first))
        }
        Op::Xor if constant(1) == Some(u32::MAX) => atom(format!("~{}", arg(0).enclosed())),
        Op::Sub if constant(0) == Some(0) => atom(format!("-{}", arg(1).enclosed())),
        Op::Add if let Some(less) = constant(1).map(u32::wrapping_neg).filter(|less| (1..=0xffff).contains(less)) => {
            Term(format!("{} - {}", arg(0).enclosed(), constant_text(less)), Some(Op::Sub))
        }
        Op::Select => Term(format!("{} ? {} : {}", arg(0).enclosed(), arg(1).enclosed(), arg(2).enclosed()), Some(op)),
        _ => match OPERATORS.iter().find(|&&(known, _)| known == op) {
            Some((_, sign)) => {
                // The operands of a commutative operation can swap, so a chain needs no parentheses on either side.
                let continues = |term: &Term| op.is_associative() && term.1 == Some(op);
                let (left, right) =
                    if continues(arg(1)) && !continues(arg(0)) { (arg(1), arg(0)) } else { (arg(0), arg(1)) };
                let left = if continues(left) { left.0.clone() } else { left.enclosed() };
                Term(format!("{left} {sign} {}", right.enclosed()), Some(op))
            }
            None => atom(format!("{}({})", op.name(), (0..graph[id].args.len()).map(|index| &arg(index).0).join(", "))),
        },
    }
}
