//! Scalar replacement of local arrays: a stack object that is only loaded and stored at constant offsets, as it often
//! is after unrolling, becomes one variable for each piece that is accessed.

use std::cell::LazyCell;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use super::Context;
use super::variables::Variables;
use crate::ir::{Cfg, Function, Graph, Loops, NodeId, Op, Replacements, SlotId};

/// Larger objects would only be spilled again.
const MAX_PIECES: usize = 96;

pub fn run(function: &mut Function, context: &mut Context) -> bool {
    if function.slots.values().all(|slot| slot.bytes == 0) {
        return false;
    }
    let edges = piece_edges(function, context);
    if edges.values().all(Vec::is_empty) {
        return false;
    }
    let cfg = Cfg::of(function);
    let (mut variables, mut replacements) = (Variables::new(), Replacements::default());
    for &block in cfg.reverse_postorder() {
        for node in std::mem::take(&mut function.blocks[block].nodes) {
            let op = function.graph[node].op;
            let place = op
                .access_width()
                .and_then(|width| Some((width, place(&function.graph, function.graph[node].args[0])?)));
            let Some((width, (slot, offset))) = place.filter(|(_, (slot, _))| !edges[*slot].is_empty()) else {
                function.blocks[block].nodes.push(node);
                continue;
            };
            let line = function.graph[node].line;
            context.done(line, "kept a local array in registers");
            let pieces = edges[slot].windows(2).filter(|piece| (offset..offset + width.bytes()).contains(&piece[0]));
            let mut loaded = function.graph.constant(0);
            for piece in pieces {
                let (shift, bits) = (8 * (piece[0] - offset), 8 * (piece[1] - piece[0]));
                if matches!(op, Op::Store(_)) {
                    let stored = function.graph[node].args[1];
                    let value = function.append(block, |builder| builder.with_constant(Op::ShrU, stored, shift));
                    variables.write((slot, piece[0]), block, value);
                } else {
                    let held = variables.read(function, &cfg, (slot, piece[0]), block);
                    loaded = function.append(block, |builder| {
                        builder.line = line;
                        let value = builder.extend(held, bits, false);
                        let placed = builder.with_constant(Op::Shl, value, shift);
                        builder.binary(Op::Or, loaded, placed)
                    });
                }
            }
            if let Op::Load { signed, .. } = op {
                replacements
                    .insert(node, function.append(block, |builder| builder.extend(loaded, width.bits(), signed)));
            }
        }
    }
    variables.finish(function, &cfg);
    replacements.apply(function);
    function.slots.iter_mut().filter(|(id, _)| !edges[*id].is_empty()).for_each(|(_, slot)| slot.bytes = 0);
    true
}

/// Remarks on the objects that unrolling has left with a variable index.
pub fn explain(function: &mut Function, context: &mut Context) -> bool {
    let graph = &function.graph;
    for node in function.nodes().filter(|&node| graph[node].op == Op::Add && place(graph, node).is_none()) {
        if graph[node].args.iter().any(|&arg| place(graph, arg).is_some()) {
            context.missed(graph[node].line, "a local array stays in memory: its index is not a constant");
        }
    }
    false
}

fn place(graph: &Graph, address: NodeId) -> Option<(SlotId, u32)> {
    let (base, offset) = graph.base_and_offset(address);
    if let Op::Slot(slot) = graph[base].op { Some((slot, offset)) } else { None }
}

/// The objects that some loop both writes, and reads where the same block has not just written them.
fn carried_through_loops(function: &Function) -> SecondaryMap<SlotId, bool> {
    let (graph, loops) = (&function.graph, Loops::new(&Cfg::of(function)));
    let (mut read, mut written) = (FxHashSet::default(), FxHashSet::default());
    for (id, block) in &function.blocks {
        let mut fresh = FxHashSet::default();
        for &node in block.nodes.iter().filter(|&&node| graph[node].op.access_width().is_some()) {
            let (Some(inner), Some((slot, offset))) = (loops.innermost(id), place(graph, graph[node].args[0])) else {
                continue;
            };
            if matches!(graph[node].op, Op::Store(_)) {
                fresh.insert((slot, offset));
                written.insert((slot, inner));
            } else if !fresh.contains(&(slot, offset)) {
                read.insert((slot, inner));
            }
        }
    }
    read.intersection(&written).map(|&(slot, _)| (slot, true)).collect()
}

/// For each object that can be replaced, the offsets at which its pieces start or end, in order.
fn piece_edges(function: &Function, context: &Context) -> SecondaryMap<SlotId, Vec<u32>> {
    let graph = &function.graph;
    let mut edges: SecondaryMap<SlotId, Vec<u32>> = SecondaryMap::new();
    let mut escapes: SecondaryMap<SlotId, bool> = SecondaryMap::new();
    for node in function.nodes().filter(|&node| place(graph, node).is_none()) {
        for (index, &arg) in graph[node].args.iter().enumerate() {
            let Some((slot, offset)) = place(graph, arg) else { continue };
            match graph[node].op.access_width().filter(|_| index == 0 && !graph[node].access.volatile) {
                Some(width) if offset.saturating_add(width.bytes()) <= function.slots[slot].bytes => {
                    edges[slot].extend([offset, offset + width.bytes()]);
                }
                _ => escapes[slot] = true,
            }
        }
    }
    let passed = function.blocks.values().flat_map(|block| block.exit.uses());
    passed.filter_map(|value| place(graph, value)).for_each(|(slot, _)| escapes[slot] = true);
    let carried = LazyCell::new(|| carried_through_loops(function));
    for (slot, edges) in edges.iter_mut() {
        edges.sort_unstable();
        edges.dedup();
        // Pieces that are spilled while they go round a loop are copied from one place in memory to another.
        let crowds = || edges.len() > context.target.registers as usize / 2 && carried[slot];
        if escapes[slot] || edges.len() > MAX_PIECES + 1 || crowds() {
            edges.clear();
        }
    }
    edges
}
