//! Widens counters of narrow types. A loop whose test depends on one variable with a constant start is run on that
//! variable alone, and the masks and extensions that never change it are removed.

use super::Context;
use super::nest::Nest;
use crate::ir::{Exit, Function, Graph, LoopId, NodeId, Op, Replacements};

const MAX_TRIPS: u32 = 1024;
/// The most operations that step and test the variable.
const MAX_NODES: usize = 8;

pub fn run(function: &mut Function, context: &mut Context) -> bool {
    let Some(nest) = Nest::of(function) else { return false };
    let mut replacements = Replacements::default();
    for id in nest.ids() {
        for (node, value) in idle_masks(function, &nest, id).unwrap_or_default() {
            context.done(nest.line(function, id), "widened the loop's counter, which never wraps around");
            replacements.insert(node, value);
        }
    }
    replacements.apply(function)
}

/// The value that `node` masks or extends.
fn narrowed(graph: &Graph, node: NodeId) -> Option<NodeId> {
    let extended = graph.with_constant(node, Op::ShrS).and_then(|(shifted, _)| graph.with_constant(shifted, Op::Shl));
    graph.with_constant(node, Op::And).or(extended).map(|(value, _)| value)
}

/// Adds the operations of the loop that `value` needs to `nodes`, operands first.
fn gather(graph: &Graph, value: NodeId, nodes: &mut Vec<NodeId>, depth: usize) -> Option<()> {
    if graph.as_constant(value).is_none() && !nodes.contains(&value) {
        (depth < MAX_NODES && nodes.len() < MAX_NODES && (graph[value].op.is_pure() || graph[value].op == Op::Param))
            .then_some(())?;
        graph[value].args.iter().try_for_each(|&arg| gather(graph, arg, nodes, depth + 1))?;
        nodes.push(value);
    }
    Some(())
}

fn idle_masks(function: &Function, nest: &Nest, id: LoopId) -> Option<Vec<(NodeId, NodeId)>> {
    let (graph, back) = (&function.graph, nest.back_edge(id));
    let Exit::Branch { condition, edges, .. } = &function.blocks[nest.latch(id)].exit else { return None };
    let mut nodes = Vec::new();
    gather(graph, *condition, &mut nodes, 0)?;
    let index = function.blocks[nest.loops[id].header].params.iter().position(|param| nodes.first() == Some(param))?;
    let next = edges[back].args[index];
    gather(graph, next, &mut nodes, 0)?;
    let mut idle: Vec<(NodeId, NodeId)> =
        nodes.iter().filter_map(|&node| Some((node, narrowed(graph, node)?))).collect();
    if nodes[1..].iter().any(|&node| graph[node].op == Op::Param) || nest.loops.contains(id, edges[1 - back].block) {
        return None;
    }
    let mut values = vec![graph.as_constant(function.blocks[nest.preheader(id)].exit.edges()[0].args[index])?];
    let value = |values: &[u32], node: NodeId| {
        graph.as_constant(node).or_else(|| Some(values[nodes.iter().position(|&other| other == node)?])).unwrap_or(0)
    };
    for _ in 0..MAX_TRIPS {
        if idle.is_empty() {
            break;
        }
        for &node in &nodes[1..] {
            let [a, b, c] = [0, 1, 2].map(|index| graph[node].args.get(index).map_or(0, |&arg| value(&values, arg)));
            values.push(graph[node].op.evaluate(a, b, c));
        }
        idle.retain(|&(node, operand)| value(&values, node) == value(&values, operand));
        if (value(&values, *condition) != 0) != (back == 0) {
            return Some(idle);
        }
        values = vec![value(&values, next)];
    }
    None
}
