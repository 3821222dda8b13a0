//! The clean-up that follows every pass that changes something: constant branches, empty and unreachable blocks,
//! trivial parameters and straight chains of blocks go, and the operations pass through the canonicaliser.

use cranelift_entity::SecondaryMap;

use crate::ir::{BlockId, Edge, Exit, Function, Graph, Op};

/// Each round can expose more constant branches. Longer chains of them are left to `known_bits`.
const MAX_ROUNDS: usize = 4;

pub fn run(function: &mut Function) {
    simplify_flow(function);
    for _ in 0..MAX_ROUNDS {
        function.canonicalise();
        if !simplify_flow(function) {
            break;
        }
    }
}

/// Simplifies the control flow alone. Returns whether that may let operations fold or die.
pub fn simplify_flow(function: &mut Function) -> bool {
    let mut changed = simplify_exits(function);
    function.remove_unreachable_blocks();
    changed |= function.remove_trivial_params();
    if bypass_empty_blocks(function) {
        changed |= simplify_exits(function);
        function.remove_unreachable_blocks();
        changed |= function.remove_trivial_params();
    }
    merge_chains(function);
    changed
}

fn simplify_exits(function: &mut Function) -> bool {
    let graph = &function.graph;
    function.blocks.values_mut().fold(false, |changed, block| simplify_exit(graph, &mut block.exit) | changed)
}

fn simplify_exit(graph: &Graph, exit: &mut Exit) -> bool {
    let mut changed = false;
    let only = match exit {
        Exit::Branch { condition, edges, likely } => {
            loop {
                let is_boolean = |value| graph[value].bits.is_boolean();
                let against = |op, constant| graph.with_constant(*condition, op).filter(|&(_, c)| c == constant);
                if let Some((value, _)) = against(Op::Ne, 0) {
                    *condition = value;
                } else if let Some((value, _)) =
                    against(Op::Eq, 0).or(against(Op::Xor, 1).filter(|&(value, _)| is_boolean(value)))
                {
                    *condition = value;
                    edges.swap(0, 1);
                    *likely = likely.map(|edge| 1 - edge);
                } else {
                    break;
                }
                changed = true;
            }
            let bits = graph[*condition].bits;
            if bits.ones != 0 || edges[0] == edges[1] { Some(0) } else { (bits.possible() == 0).then_some(1) }
        }
        Exit::Switch { edges, .. } if edges.iter().all(|edge| *edge == edges[0]) => Some(0),
        Exit::Switch { index, .. } => graph.as_constant(*index).map(|index| index as usize),
        _ => None,
    };
    if let Some(index) = only {
        *exit = exit.edges().get(index).cloned().map_or(Exit::Trap, Exit::Jump);
    }
    changed || only.is_some()
}

/// Leads edges past the blocks that only jump on, unless later blocks use their parameters.
fn bypass_empty_blocks(function: &mut Function) -> bool {
    let empty = |id: BlockId| function.blocks[id].nodes.is_empty() && matches!(function.blocks[id].exit, Exit::Jump(_));
    if !function.blocks.keys().skip(1).any(empty) {
        return false;
    }
    let uses = function.use_counts();
    let mut onward: SecondaryMap<BlockId, bool> = SecondaryMap::new();
    for id in function.blocks.keys().skip(1).filter(|&id| empty(id)) {
        let block = &function.blocks[id];
        let passed = block.exit.uses().filter(|value| block.params.contains(value)).count() as u32;
        onward[id] = block.params.iter().map(|&param| uses[param]).sum::<u32>() == passed;
    }
    let mut changed = false;
    for id in function.blocks.keys() {
        for index in 0..function.blocks[id].exit.edges().len() {
            // A cycle of empty blocks is an endless loop, and stays one.
            for _ in 0..8 {
                let edge = &function.blocks[id].exit.edges()[index];
                let through = &function.blocks[edge.block];
                let Some(next) =
                    through.exit.edges().first().filter(|next| onward[edge.block] && next.block != edge.block)
                else {
                    break;
                };
                let passed =
                    |arg| through.params.iter().position(|&param| param == arg).map_or(arg, |at| edge.args[at]);
                let bypass = Edge::new(next.block, next.args.iter().map(|&arg| passed(arg)).collect());
                function.blocks[id].exit.edges_mut()[index] = bypass;
                changed = true;
            }
        }
    }
    changed
}

/// Joins each block to its predecessor, if that is its only one and leads nowhere else.
fn merge_chains(function: &mut Function) {
    let mut entries: SecondaryMap<BlockId, u32> = SecondaryMap::new();
    function.blocks.values().flat_map(|block| block.exit.edges()).for_each(|edge| entries[edge.block] += 1);
    let follows = |function: &Function, id: BlockId| match &function.blocks[id].exit {
        Exit::Jump(edge) if entries[edge.block] == 1 && edge.args.is_empty() && edge.block != id => Some(edge.block),
        _ => None,
    };
    let mut absorbed: SecondaryMap<BlockId, bool> = SecondaryMap::new();
    function.blocks.keys().filter_map(|id| follows(function, id)).for_each(|next| absorbed[next] = true);
    for id in function.blocks.keys().filter(|&id| !absorbed[id]) {
        while let Some(next) = follows(function, id) {
            let next = std::mem::take(&mut function.blocks[next]);
            function.blocks[id].nodes.extend(next.nodes);
            function.blocks[id].exit = next.exit;
        }
    }
    function.remove_unreachable_blocks();
}
