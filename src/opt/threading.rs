//! Jump threading: an edge whose arguments decide the branch at its end gets its own copy of that block.

use rustc_hash::FxHashMap;

use super::Context;
use super::duplicate::Duplicates;
use crate::ir::{Block, Cfg, Edge, Exit, Function, Graph, NodeId};

/// The most operations that are copied for one edge, and the most edges that get a copy of one block.
const MAX_NODES: usize = 6;
const MAX_COPIES: usize = 8;

pub fn run(function: &mut Function, context: &mut Context) -> bool {
    let is_small = |block: &Block| block.nodes.len() <= MAX_NODES && block.exit.edges().len() > 1;
    if !function.blocks.values().skip(1).any(|block| is_small(block) && !block.params.is_empty()) {
        return false;
    }
    let cfg = Cfg::of(function);
    let mut duplicates = Duplicates::default();
    for &id in cfg.reverse_postorder() {
        // Threading through a loop's header would give the loop a second entry.
        let is_header = cfg.predecessors(id).iter().any(|&from| cfg.position(from) >= cfg.position(id));
        if is_header || !is_small(&function.blocks[id]) {
            continue;
        }
        let mut decided = Vec::new();
        for &from in itertools::Itertools::dedup(cfg.predecessors(id).iter()) {
            let edges = function.blocks[from].exit.edges().iter().enumerate().filter(|(_, edge)| edge.block == id);
            decided.extend(edges.filter_map(|(index, edge)| {
                Some((from, index, outcome(&function.graph, &function.blocks[id], edge)?))
            }));
        }
        let mut copies = FxHashMap::default();
        for (from, index, taken) in decided {
            if copies.len() == MAX_COPIES {
                break;
            }
            let copy = *copies.entry(taken).or_insert_with(|| {
                let copy = duplicates.copy(function, &[id]).block(id);
                let exit = &mut function.blocks[copy].exit;
                *exit = exit.edges().get(taken).cloned().map_or(Exit::Trap, Exit::Jump);
                copy
            });
            function.blocks[from].exit.edges_mut()[index].block = copy;
            let tested = function.blocks[id].exit.operands()[0];
            context.done(function.graph[tested].line, "led a path past a branch whose outcome it decides");
        }
    }
    duplicates.repair(function)
}

/// Which edge `block` takes when it is entered by `edge`, if the constants that it passes decide that.
fn outcome(graph: &Graph, block: &Block, edge: &Edge) -> Option<usize> {
    let passed = block.params.iter().zip(&edge.args);
    let mut values: Vec<(NodeId, u32)> =
        passed.filter_map(|(&param, &arg)| Some((param, graph.as_constant(arg)?))).collect();
    let value = |values: &[(NodeId, u32)], node: NodeId| {
        graph.as_constant(node).or_else(|| values.iter().find(|known| known.0 == node).map(|known| known.1))
    };
    for &node in block.nodes.iter().filter(|&&node| graph[node].op.is_pure()) {
        let operand = |index: usize| graph[node].args.get(index).map_or(Some(0), |&arg| value(&values, arg));
        if let (Some(a), Some(b), Some(c)) = (operand(0), operand(1), operand(2)) {
            values.push((node, graph[node].op.evaluate(a, b, c)));
        }
    }
    let tested = value(&values, block.exit.operands()[0])?;
    Some(if matches!(block.exit, Exit::Branch { .. }) { usize::from(tested == 0) } else { tested as usize })
}
