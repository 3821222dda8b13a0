//! Moves operations to where they are used. Patterns match within a block, so each block gets its own copy of the
//! offsets that its accesses add and of the comparison that it branches on. What only one side of a branch needs
//! moves to that side.

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Context;
use super::target::Target;
use crate::ir::{BlockId, Cfg, Exit, Function, Loops, NodeId, Op};

pub fn run(function: &mut Function, context: &mut Context) -> bool {
    if function.blocks.len() > 1 {
        copy_folded_operands(function, context.target);
        function.remove_dead_code();
        move_to_users(function, context);
        step_last(function, context.target);
    }
    // The canonicaliser would share the copies again.
    false
}

fn copy_folded_operands(function: &mut Function, target: &Target) {
    let homes = function.homes();
    let graph = &mut function.graph;
    for (id, block) in &mut function.blocks {
        let mut copies: FxHashMap<NodeId, NodeId> = FxHashMap::default();
        let is_elsewhere = |value: NodeId| homes[value].is_some_and(|home| home != id);
        for node in std::mem::take(&mut block.nodes) {
            if graph[node].op.access_width().is_some()
                && let address = graph[node].args[0]
                && is_elsewhere(address)
                && target.folds_into_access(graph, address)
            {
                graph[node].args[0] = *copies.entry(address).or_insert_with(|| {
                    let copy = graph.insert(graph[address].clone());
                    block.nodes.push(copy);
                    copy
                });
            }
            block.nodes.push(node);
        }
        if let Exit::Branch { condition, .. } = &mut block.exit
            && is_elsewhere(*condition)
            && graph[*condition].op.negated().is_some()
        {
            *condition = graph.insert(graph[*condition].clone());
            block.nodes.push(*condition);
        }
    }
}

/// Moves each `pointer + constant` that the block's exit passes on below the accesses through the old pointer, so
/// that the new one can take its register.
fn step_last(function: &mut Function, target: &Target) {
    let graph = &mut function.graph;
    for block in function.blocks.values_mut() {
        let mut steps: FxHashSet<NodeId> =
            block.exit.uses().filter(|&value| target.folds_into_access(graph, value)).collect();
        let condition = block.exit.operands().first().copied().filter(|&value| graph[value].op.negated().is_some());
        let mut late = condition.filter(|value| block.nodes.contains(value));
        for &node in &block.nodes {
            late = late.filter(|late| !graph[node].args.contains(late));
        }
        for &node in block.nodes.iter().filter(|&&node| Some(node) != late) {
            let operands = graph[node].args.iter().skip(usize::from(graph[node].op.access_width().is_some()));
            operands.for_each(|arg| _ = steps.remove(arg));
        }
        block.nodes.retain(|&node| Some(node) != late);
        // The accesses get a copy, which they add for nothing.
        let mut copies: Vec<(NodeId, NodeId)> = Vec::new();
        for node in &mut block.nodes {
            if steps.contains(node) {
                let copy = graph.insert(graph[*node].clone());
                copies.push((std::mem::replace(node, copy), copy));
            } else if let Some(&(_, copy)) = copies.iter().find(|(step, _)| graph[*node].args.first() == Some(step)) {
                graph[*node].args[0] = copy;
            }
        }
        block.nodes.extend(copies.iter().map(|&(step, _)| step).chain(late));
    }
    function.remove_dead_code();
}

/// Visits users before their operands, so that a whole expression follows its root.
fn move_to_users(function: &mut Function, context: &mut Context) {
    // A value that one edge of a branch passes is needed on that edge alone.
    let homes = function.homes();
    for id in function.blocks.keys() {
        for index in 0..2 {
            if let Exit::Branch { edges, .. } = &function.blocks[id].exit
                && edges[index].args.iter().any(|&arg| homes[arg].is_some() && function.graph[arg].op.is_pure())
            {
                function.interpose(id, index);
            }
        }
    }
    let cfg = Cfg::of(function);
    let loops = Loops::new(&cfg);
    let mut needed: SecondaryMap<NodeId, Option<BlockId>> = SecondaryMap::new();
    let need = |needed: &mut SecondaryMap<NodeId, Option<BlockId>>, value: NodeId, block: BlockId| {
        needed[value] = Some(needed[value].map_or(block, |other| cfg.common_dominator(other, block)));
    };
    let mut arrivals: SecondaryMap<BlockId, Vec<NodeId>> = SecondaryMap::new();
    let graph = &function.graph;
    for &id in cfg.reverse_postorder().iter().rev() {
        let block = &mut function.blocks[id];
        block.exit.uses().filter(|&value| homes[value].is_some()).for_each(|value| need(&mut needed, value, id));
        let mut kept = Vec::with_capacity(block.nodes.len());
        for &node in block.nodes.iter().rev() {
            let movable = needed[node].filter(|_| graph[node].op.is_pure());
            let place = movable.map_or(id, |user| destination(&cfg, &loops, context.target, id, user));
            graph[node]
                .args
                .iter()
                .filter(|&&arg| !graph[arg].op.is_floating())
                .for_each(|&arg| need(&mut needed, arg, place));
            if place == id {
                kept.push(node);
            } else {
                arrivals[place].push(node);
                if graph[node].op != Op::Add {
                    context.done(graph[node].line, "moved an operation to the side of a branch that uses it");
                }
            }
        }
        kept.reverse();
        block.nodes = kept;
    }
    for (id, block) in &mut function.blocks {
        block.nodes.splice(..0, arrivals[id].iter().rev().copied());
    }
    super::simplify::simplify_flow(function);
}

/// The last block between `home` and `user` in the dominator tree that surely runs less often than `home`.
fn destination(cfg: &Cfg, loops: &Loops, target: &Target, home: BlockId, user: BlockId) -> BlockId {
    let suits = |block: BlockId| {
        let &[from] = cfg.predecessors(block) else { return false };
        let leaves_loop = loops.depth(block) < loops.depth(home);
        // Code on a back edge would cost a jump in every iteration.
        let is_back_edge = matches!(*cfg.successors(block), [next] if cfg.dominates(next, block));
        cfg.successors(from).len() > 1
            && loops.innermost(block).is_none_or(|around| loops.contains(around, home))
            && (leaves_loop
                || target.width == 1 && !(is_back_edge && loops.depth(from) > 0 && is_exit(cfg, loops, from)))
    };
    let path = std::iter::successors(Some(user), |&block| cfg.immediate_dominator(block));
    path.take_while(|&block| block != home).take(MAX_DISTANCE).find(|&block| suits(block)).unwrap_or(home)
}

/// How far up the dominator tree a place is looked for.
const MAX_DISTANCE: usize = 32;

fn is_exit(cfg: &Cfg, loops: &Loops, block: BlockId) -> bool {
    cfg.successors(block).iter().any(|&next| loops.depth(next) < loops.depth(block))
}
