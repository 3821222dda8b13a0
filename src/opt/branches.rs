//! On a machine that issues one operation at a time, comparing while branching is free and combining truth values is
//! not. So a branch on `a & b`, `a | b` or a selection becomes a branch for each comparison.

use super::Context;
use crate::ir::{BlockId, Edge, Exit, Function, NodeId, Op};

pub fn run(function: &mut Function, context: &mut Context) -> bool {
    if context.target.width > 1 {
        return false;
    }
    let uses = function.use_counts();
    let mut pending: Vec<BlockId> = function.blocks.keys().collect();
    let before = function.blocks.len();
    while let Some(id) = pending.pop() {
        let Exit::Branch { condition, edges, likely } = function.blocks[id].exit.clone() else { continue };
        let node = function.graph[condition].clone();
        let is_test = |value: &NodeId| {
            let inner = &function.graph[*value];
            let splits = inner.op.negated().is_some() || matches!(inner.op, Op::And | Op::Or | Op::Select);
            uses[*value] == 1 && inner.bits.is_boolean() && splits && is_condition(function, *value)
        };
        let truths = &node.args[usize::from(node.op == Op::Select)..];
        if uses[condition] != 1
            || !matches!(node.op, Op::And | Op::Or | Op::Select)
            || !truths
                .iter()
                .all(|&value| function.graph[value].bits.is_boolean() && function.graph.as_constant(value).is_none())
            || !truths.iter().any(is_test)
        {
            continue;
        }
        let mut testing = |condition: NodeId| {
            let block = function.add_block(Exit::Branch { condition, edges: edges.clone(), likely });
            pending.push(block);
            Edge::new(block, Vec::new())
        };
        let edges = match node.op {
            Op::And => [testing(node.args[1]), edges[1].clone()],
            Op::Or => [edges[0].clone(), testing(node.args[1])],
            _ => [testing(node.args[1]), testing(node.args[2])],
        };
        function.blocks[id].exit = Exit::Branch { condition: node.args[0], edges, likely: None };
        pending.push(id);
        context.done(node.line, "split a compound condition into branches");
    }
    function.blocks.len() > before
}

/// Whether `value` compares, or combines other truth values.
fn is_condition(function: &Function, value: NodeId) -> bool {
    let node = &function.graph[value];
    node.op.negated().is_some() || node.args.iter().all(|&arg| function.graph.as_constant(arg).is_none())
}
