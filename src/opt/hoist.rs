//! Moves invariant operations and loads out of loops, inner loops first. An operation that is as cheap as a reload
//! moves only while registers are left to hold it.

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::nest::Nest;
use super::{Context, frequency};
use crate::alias::Aliases;
use crate::ir::{Function, LoopId, NodeId, Op};

/// In a loop with more stores than this, only constant data is taken to be invariant.
pub const MAX_STORES: usize = 256;

/// clang has hoisted what it could, so more than this is the work of inner loops that were unrolled.
const MAX_MOVED: usize = 48;

pub fn run(function: &mut Function, context: &mut Context) -> bool {
    let Some(mut nest) = Nest::of(function) else { return false };
    let aliases = OnceCell::new();
    let runs = frequency::of_blocks(function, Some(&nest));
    let mut changed = false;
    for id in nest.ids() {
        let mut invariant = invariant_nodes(function, &nest, id, &aliases, context);
        // What runs less often than the loop is entered stays, and so does all that depends on it.
        let rare = |node: NodeId| nest.homes[node].is_some_and(|home| runs[home] < runs[nest.preheader(id)]);
        let mut left = FxHashSet::default();
        invariant.retain(|&node| {
            let stays = rare(node) || function.graph[node].args.iter().any(|arg| left.contains(arg));
            !(stays && left.insert(node))
        });
        if invariant.len() > MAX_MOVED && 4 * invariant.len() > 3 * nest.nodes(function, id).count() {
            context.missed(
                nest.line(function, id),
                "the loop repeats the same work, as a benchmark does, so that stays in it",
            );
            continue;
        }
        let moved = worth_a_register(function, &nest, id, &invariant, context);
        let preheader = nest.preheader(id);
        for &block in &nest.loops[id].blocks {
            function.blocks[block].nodes.retain(|node| !moved.contains(node));
        }
        for &node in invariant.iter().filter(|node| moved.contains(node)) {
            let what = if function.graph[node].op.is_pure() { "an operation" } else { "a load" };
            context.done(function.graph[node].line, format!("hoisted {what} out of the loop"));
            function.blocks[preheader].nodes.push(node);
            nest.homes[node] = Some(preheader);
            changed = true;
        }
    }
    changed
}

/// The operations that could run before the loop, operands first.
fn invariant_nodes(
    function: &Function,
    nest: &Nest,
    id: LoopId,
    aliases: &OnceCell<Aliases>,
    context: &mut Context,
) -> Vec<NodeId> {
    let graph = &function.graph;
    let fence = nest.nodes(function, id).find(|&node| graph[node].op.is_fence());
    let stores: Vec<NodeId> = nest.nodes(function, id).filter(|&node| matches!(graph[node].op, Op::Store(_))).collect();
    let certain = nest.last_certain_block(id);
    let mut found = Vec::new();
    let mut known = FxHashSet::default();
    // A call may end the program, so what follows one does not surely run.
    let mut after_call = false;
    for &block in &nest.loops[id].blocks {
        for &node in &function.blocks[block].nodes {
            let op = graph[node].op;
            after_call |= op.is_fence();
            let is_load = matches!(op, Op::Load { .. }) && !graph[node].access.volatile;
            if !(op.is_pure() || is_load)
                || !graph[node].args.iter().all(|arg| nest.is_invariant(id, *arg) || known.contains(arg))
            {
                continue;
            }
            if is_load && !graph[node].access.constant {
                let clobbers = |store: &NodeId| {
                    stores.len() > MAX_STORES
                        || aliases.get_or_init(|| context.aliases.of(function)).may_ever_overlap(*store, node)
                };
                if let Some(writer) = fence.or_else(|| stores.iter().copied().find(clobbers)) {
                    let what = if fence.is_some() { "call" } else { "store" };
                    let place = context.module.describe(graph[writer].line);
                    context.missed(
                        graph[node].line,
                        format!("a load stays in the loop: the {what} at {place} may change it"),
                    );
                    continue;
                }
            }
            if !after_call && nest.cfg.dominates(block, certain) || context.is_speculatable(function, node) {
                known.insert(node);
                found.push(node);
            } else {
                context.missed(graph[node].line, "a load stays in the loop: it is conditional, and might fault");
            }
        }
    }
    found
}

/// Those of `invariant` that are to move: the dearest expressions first, with all that they need.
fn worth_a_register(
    function: &Function,
    nest: &Nest,
    id: LoopId,
    invariant: &[NodeId],
    context: &mut Context,
) -> FxHashSet<NodeId> {
    let (graph, target) = (&function.graph, context.target);
    let mut moved = FxHashSet::default();
    if invariant.is_empty() {
        return moved;
    }
    let mut costs: FxHashMap<NodeId, u32> = FxHashMap::default();
    for &node in invariant {
        let operands = graph[node].args.iter().filter_map(|arg| costs.get(arg)).max().copied().unwrap_or(0);
        let own = if target.folds_into_access(graph, node) && operands > 0 { 0 } else { target.cost(graph[node].op) };
        costs.insert(node, own + operands);
    }
    let mut roots = Vec::new();
    let mut need = |value: NodeId, folds: bool| {
        let needed = if folds && costs.contains_key(&value) { &graph[value].args[..] } else { &[value] };
        roots.extend(needed.iter().filter(|value| costs.contains_key(value)));
    };
    for &block in &nest.loops[id].blocks {
        for &node in function.blocks[block].nodes.iter().filter(|node| !costs.contains_key(node)) {
            for (index, &arg) in graph[node].args.iter().enumerate() {
                need(
                    arg,
                    index == 0 && graph[node].op.access_width().is_some() && target.folds_into_access(graph, arg),
                );
            }
        }
        function.blocks[block].exit.uses().for_each(|value| need(value, false));
    }
    roots.sort_by_key(|root: &NodeId| (std::cmp::Reverse(costs[root]), *root));
    roots.dedup();
    let mut spare = nest.spare_registers(function, id, target);
    for root in roots {
        let (mut pending, mut needed) = (vec![root], Vec::new());
        while let Some(node) = pending.pop() {
            if costs.contains_key(&node) && moved.insert(node) {
                needed.push(node);
                pending.extend(&graph[node].args);
            }
        }
        let own = needed.iter().filter(|&&node| node == root || !target.folds_into_access(graph, node));
        spare -= 1;
        if spare < 0 && own.map(|&node| target.cost(graph[node].op)).sum::<u32>() <= target.cost(Op::LOAD_WORD) {
            context.missed(graph[root].line, "an invariant stays in the loop: no register is left to hold it");
            needed.iter().for_each(|node| _ = moved.remove(node));
        }
    }
    moved
}
