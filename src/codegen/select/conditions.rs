//! The ways in which a machine's branches can decide a condition.

use smallvec::{SmallVec, smallvec};

use crate::codegen::control::Control;
use crate::codegen::mir::Test;
use crate::ir::{Graph, NodeId, Op};

/// A register operand: a node, or a constant that the graph need not hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Node(NodeId),
    Number(u32),
}

/// A test that holds of its operands exactly when some value is not zero.
#[derive(Clone, Debug)]
pub struct Condition {
    pub test: Test,
    pub operands: SmallVec<[Source; 2]>,
}

/// Every way to branch on `value`. There is at least one.
pub fn conditions(control: &Control, graph: &Graph, value: NodeId) -> Vec<Condition> {
    let source = |node: NodeId| graph.as_constant(node).map_or(Source::Node(node), Source::Number);
    let mut forms = Vec::new();
    match (graph[value].op, &graph[value].args[..]) {
        (Op::Xor, &[flag, one]) if graph[flag].bits.is_boolean() && source(one) == Source::Number(1) => {
            forms.push((Op::Eq, source(flag), Source::Number(0)));
        }
        (op, &[a, b]) if op.negated().is_some() => {
            forms.push((op, source(a), source(b)));
            // `a < 5` is `4 >= a`. The canonical form has no comparison with an extreme, so the constant cannot wrap.
            match (op.negated().filter(|_| !op.is_commutative()), source(a), source(b)) {
                (Some(turned), a, Source::Number(c)) => forms.push((turned, Source::Number(c.wrapping_sub(1)), a)),
                (Some(turned), Source::Number(c), b) => forms.push((turned, b, Source::Number(c.wrapping_add(1)))),
                _ => {}
            }
        }
        _ => {}
    }
    forms.push((Op::Ne, source(value), Source::Number(0)));
    let mut found = Vec::new();
    for (op, a, b) in forms {
        if let Source::Number(immediate) = b {
            found.push(Condition { test: Test::of_words(op, Some(immediate)), operands: smallvec![a] });
        }
        found.push(Condition { test: Test::of_words(op, None), operands: smallvec![a, b] });
    }
    found.retain(|condition| control.can_decide(condition.test));
    found
}
