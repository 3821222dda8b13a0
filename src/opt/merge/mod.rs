//! Merges neighbouring narrow loads and stores into wider ones, in either byte order, where they are aligned.

pub mod alignment;
mod bytes;
mod fields;
mod plan;

use std::cell::LazyCell;

use rustc_hash::{FxHashMap, FxHashSet};

use self::alignment::is_aligned;
use self::plan::{Merge, Packed, Planner};
use super::Context;
use crate::ir::{Access, Block, BlockId, Builder, Function, Graph, NodeId, Op, Replacements, Width};

/// Merges the accesses that put a word together, take it apart or copy it.
pub fn words(function: &mut Function, context: &mut Context) -> bool {
    let mut replacements = Replacements::default();
    let mut changed = false;
    for (block, mut merges) in plan(function, context, |_, planner| planner.merges()) {
        merges.retain(|merge| merge.firsts().into_iter().all(|first| is_aligned(&function.graph, first, merge.width)));
        if let Some(first) = merges.first() {
            context.done(function.graph[first.at].line, "merged narrow accesses into wider ones");
            apply(function, block, &merges, &mut replacements);
            changed = true;
        }
    }
    replacements.apply(function);
    changed
}

/// Merges the loads that are lanes of the same arithmetic.
pub fn lanes(function: &mut Function, context: &mut Context) -> bool {
    let mut replacements = Replacements::default();
    for (block, mut words) in plan(function, context, |_, planner| planner.fields()) {
        words.retain(|word| is_aligned(&function.graph, word.loads[0], Width::Word));
        if let Some(first) = words.first() {
            context.done(function.graph[first.earliest].line, "offered narrow loads as the fields of words");
            fields::apply(function, block, &words, &mut replacements);
        }
    }
    replacements.apply(function)
}

fn is_narrow(graph: &Graph, node: NodeId) -> bool {
    graph[node].op.access_width().is_some_and(|width| width != Width::Word)
}

fn has_narrow_accesses(function: &Function, block: &Block) -> bool {
    block.nodes.iter().filter(|&&node| is_narrow(&function.graph, node)).nth(1).is_some()
}

/// What `find` makes of each block that has several narrow accesses.
fn plan<T>(function: &Function, context: &Context, find: impl Fn(BlockId, &Planner) -> T) -> Vec<(BlockId, T)> {
    let (uses, aliases) = (LazyCell::new(|| function.use_counts()), LazyCell::new(|| context.aliases.of(function)));
    let found = |(id, block): (BlockId, &Block)| {
        let (graph, places) = (&function.graph, block.nodes.iter().copied().zip(0..).collect());
        (
            id,
            find(
                id,
                &Planner { graph, nodes: &block.nodes, places, uses: &uses, aliases: &aliases, target: context.target },
            ),
        )
    };
    function.blocks.iter().filter(|(_, block)| has_narrow_accesses(function, block)).map(found).collect()
}

/// What is known of an access of `width` that starts where `first` does.
fn widened(graph: &Graph, first: NodeId, width: Width) -> Access {
    Access { tag: None, align_log2: width as u8, ..graph[first].access }
}

fn apply(function: &mut Function, block: BlockId, merges: &[Merge], replacements: &mut Replacements) {
    let mut wide_loads: FxHashMap<NodeId, Vec<(NodeId, Width)>> = FxHashMap::default();
    for merge in merges {
        merge.packed.for_each(&mut |part| {
            if let Packed::Load { first, last, .. } = *part {
                wide_loads.entry(last).or_default().push((first, merge.width));
            }
        });
    }
    let stores: FxHashSet<NodeId> = merges.iter().flat_map(|merge| merge.stores.iter().copied()).collect();
    let mut loaded: FxHashMap<(NodeId, Width), NodeId> = FxHashMap::default();
    let mut merges = merges.iter().peekable();
    for node in std::mem::take(&mut function.blocks[block].nodes) {
        function.blocks[block].nodes.extend((!stores.contains(&node)).then_some(node));
        function.append(block, |builder| {
            builder.line = builder.graph[node].line;
            for &(first, width) in wide_loads.get(&node).into_iter().flatten() {
                let (address, access) = (builder.graph[first].args[0], widened(builder.graph, first, width));
                loaded.insert((first, width), builder.access(Op::Load { width, signed: false }, &[address], access));
            }
            let Some(merge) = merges.next_if(|merge| merge.at == node) else { return };
            let value = build(builder, &merge.packed, &|first| loaded[&(first, merge.width)]);
            if let Some(&first) = merge.stores.first() {
                let (address, access) = (builder.graph[first].args[0], widened(builder.graph, first, merge.width));
                builder.access(Op::Store(merge.width), &[address, value], access);
            } else {
                replacements.insert(node, builder.extend(value, merge.width.bits(), false));
            }
        });
    }
}

fn build(builder: &mut Builder, packed: &Packed, loaded: &impl Fn(NodeId) -> NodeId) -> NodeId {
    match packed {
        Packed::Constant(value) => builder.constant(*value),
        Packed::Value(value) => *value,
        Packed::Load { first, .. } => loaded(*first),
        Packed::Swapped(inner) => {
            let inner = build(builder, inner, loaded);
            builder.op(Op::Bswap, &[inner])
        }
        Packed::Logic(op, sides) => {
            let sides = sides.each_ref().map(|side| build(builder, side, loaded));
            builder.op(*op, &sides)
        }
    }
}
