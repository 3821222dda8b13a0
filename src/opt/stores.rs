//! Removes stores that a later one in the block overwrites before anything can read them.

use std::cell::LazyCell;

use rustc_hash::FxHashSet;

use super::Context;
use crate::ir::{Function, NodeId, Op};

/// How many later accesses are looked at, so that the pass stays linear.
const WINDOW: usize = 128;

pub fn run(function: &mut Function, context: &mut Context) -> bool {
    let graph = &function.graph;
    if function.nodes().filter(|&node| matches!(graph[node].op, Op::Store(_))).nth(1).is_none() {
        return false;
    }
    let aliases = LazyCell::new(|| context.aliases.of(function));
    let span = |node: NodeId| {
        let (base, offset) = graph.base_and_offset(graph[node].args[0]);
        (base, offset, graph[node].op.access_width().map_or(0, |width| width.bytes()))
    };
    let covers = |later: NodeId, earlier: NodeId| {
        let ((base, start, bytes), (other, offset, inner)) = (span(later), span(earlier));
        base == other && offset.wrapping_sub(start).saturating_add(inner) <= bytes
    };
    let is_store = |node: NodeId| matches!(graph[node].op, Op::Store(_));
    let is_overwritten = |store: NodeId, later: &[NodeId]| {
        let later = || later.iter().rev().take(WINDOW).copied();
        let distance = later().position(|other| is_store(other) && covers(other, store));
        distance.is_some_and(|distance| {
            later().take(distance).all(|other| is_store(other) || !aliases.may_overlap(store, other))
        })
    };
    let mut dead = FxHashSet::default();
    for block in function.blocks.values() {
        // The accesses after the current one, nearest last.
        let mut later: Vec<NodeId> = Vec::new();
        for &node in block.nodes.iter().rev() {
            match graph[node].op {
                op if op.is_fence() || graph[node].access.volatile => later.clear(),
                Op::Store(_) if is_overwritten(node, &later) => _ = dead.insert(node),
                Op::Store(_) | Op::Load { .. } => later.push(node),
                _ => {}
            }
        }
    }
    for block in function.blocks.values_mut() {
        for store in block.nodes.extract_if(.., |node| dead.contains(node)) {
            context.done(function.graph[store].line, "removed a store that is overwritten before it is read");
        }
    }
    !dead.is_empty()
}
