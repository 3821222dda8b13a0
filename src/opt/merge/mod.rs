//! Merges neighbouring narrow loads and stores into wider ones, in either byte order. Where the alignment is not
//! known and much is to be gained, a test at run time picks between the merged operations and the original ones.

mod bytes;
mod plan;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use self::plan::{Merge, Packed, Planner};
use super::Context;
use super::duplicate::Duplicates;
use super::linear::Linear;
use crate::ir::{Access, BlockId, Edge, Exit, Function, NodeId, Op, Replacements, Width};

/// The operations that a test must save for each address that it checks.
const MIN_SAVING: u32 = 16;
/// The most operations that are kept in two versions.
const MAX_SPAN: usize = 320;

pub fn run(function: &mut Function, context: &mut Context) -> bool {
    let is_narrow = |node: NodeId| function.graph[node].op.access_width().is_some_and(|width| width != Width::Word);
    if function.nodes().filter(|&node| is_narrow(node)).nth(1).is_none() {
        return false;
    }
    let mut plans = plan(function, context);
    if check_alignments(function, &plans, context) {
        plans = plan(function, context);
    }
    let mut replacements = Replacements::default();
    let mut changed = false;
    for (block, mut merges) in plans {
        merges.retain(|merge| merge.firsts().into_iter().all(|first| is_aligned(function, first, merge.width)));
        merges
            .iter()
            .for_each(|merge| context.done(function.graph[merge.at].line, "merged narrow accesses into a wider one"));
        changed |= !merges.is_empty();
        apply(function, block, &merges, &mut replacements);
    }
    replacements.apply(function);
    changed
}

fn plan(function: &Function, context: &Context) -> Vec<(BlockId, Vec<Merge>)> {
    let (graph, uses, aliases) = (&function.graph, &function.use_counts(), &context.aliases.of(function));
    let merges = |(id, block): (BlockId, &crate::ir::Block)| {
        let places = block.nodes.iter().copied().zip(0..).collect();
        let planner = Planner { graph, nodes: &block.nodes, places, uses, aliases, target: context.target };
        Some((id, planner.merges())).filter(|(_, merges)| !merges.is_empty())
    };
    function.blocks.iter().filter_map(merges).collect()
}

fn is_aligned(function: &Function, access: NodeId, width: Width) -> bool {
    let graph = &function.graph;
    let address = Linear::of(graph, graph[access].args[0]);
    let low_zeros =
        |&(value, factor): &(NodeId, u32)| graph[value].bits.zeros.trailing_ones() + factor.trailing_zeros();
    graph[access].access.align_log2 >= width as u8
        || address.constant.is_multiple_of(width.bytes())
            && address.terms.iter().all(|term| low_zeros(term) >= width as u32)
}

/// Gives each block that gains enough a second version of the operations concerned, whose accesses are aligned.
fn check_alignments(function: &mut Function, plans: &[(BlockId, Vec<Merge>)], context: &mut Context) -> bool {
    let mut duplicates = Duplicates::default();
    for (block, merges) in plans {
        let graph = &function.graph;
        let address = |access: NodeId| graph.base_and_offset(graph[access].args[0]);
        let doubtful = |merge: &Merge| {
            merge.firsts().into_iter().filter(|&first| !is_aligned(function, first, merge.width)).collect_vec()
        };
        let checkable =
            |first: &NodeId| address(*first).1.is_multiple_of(4) && graph[address(*first).0].bits.ones & 3 == 0;
        let merges = merges
            .iter()
            .filter(|merge| !doubtful(merge).is_empty() && doubtful(merge).iter().all(checkable))
            .collect_vec();
        let Some(line) = merges.first().map(|merge| graph[merge.at].line) else { continue };
        let firsts = merges.iter().flat_map(|merge| doubtful(merge)).collect_vec();
        let bases = firsts.iter().map(|&first| address(first).0).unique().collect_vec();
        let nodes = &function.blocks[*block].nodes;
        let mut involved: FxHashSet<NodeId> =
            merges.iter().flat_map(|merge| merge.stores.iter().copied().chain([merge.at])).collect();
        for merge in &merges {
            merge.packed.for_each(&mut |part| {
                involved.extend(if let Packed::Load { loads, .. } = part { &loads[..] } else { &[] })
            });
        }
        let Some((start, end)) = nodes.iter().positions(|node| involved.contains(node)).minmax().into_option() else {
            continue;
        };
        // A short block is copied whole, so that each version stays one block.
        let end = if nodes.len() - start <= MAX_SPAN { nodes.len() - 1 } else { end };
        let span = &nodes[start..=end];
        if merges.iter().map(|merge| merge.saving()).sum::<u32>() < MIN_SAVING * bases.len() as u32
            || span.len() > MAX_SPAN
            || !context.may_grow()
            || span.iter().any(|node| bases.contains(node))
            || nodes[start..].iter().any(|&node| graph[node].op == Op::CallHigh)
        {
            context.missed(line, "narrow accesses stay apart: their alignment is not known, and a test would not pay");
            continue;
        }
        let tail = function.blocks[*block].nodes.split_off(end + 1);
        let span = function.blocks[*block].nodes.split_off(start);
        let mut exit = std::mem::take(&mut function.blocks[*block].exit);
        if !tail.is_empty() {
            let after = function.add_block(exit);
            function.blocks[after].nodes = tail;
            exit = Exit::Jump(Edge::new(after, Vec::new()));
        }
        let plain = function.add_block(exit);
        function.blocks[plain].nodes = span;
        let copy = duplicates.copy(function, &[plain]);
        firsts.iter().for_each(|&first| function.graph[copy.value(first)].access.align_log2 = 2);
        let condition = function.append(*block, |builder| {
            builder.line = line;
            let all = bases.iter().fold(bases[0], |all, &base| builder.binary(Op::Or, all, base));
            builder.with_constant(Op::And, all, 3)
        });
        let edges = [plain, copy.block(plain)].map(|block| Edge::new(block, Vec::new()));
        function.blocks[*block].exit = Exit::Branch { condition, edges, likely: Some(1) };
    }
    duplicates.repair(function)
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
            let widened = |first: NodeId, width: Width, graph: &crate::ir::Graph| {
                (graph[first].args[0], Access { tag: None, align_log2: width as u8, ..graph[first].access })
            };
            for &(first, width) in wide_loads.get(&node).into_iter().flatten() {
                let (address, access) = widened(first, width, builder.graph);
                loaded.insert((first, width), builder.access(Op::Load { width, signed: false }, &[address], access));
            }
            let Some(merge) = merges.next_if(|merge| merge.at == node) else { return };
            let value = build(builder, &merge.packed, &|first| loaded[&(first, merge.width)]);
            if let Some(&first) = merge.stores.first() {
                let (address, access) = widened(first, merge.width, builder.graph);
                builder.access(Op::Store(merge.width), &[address, value], access);
            } else {
                replacements.insert(node, builder.extend(value, merge.width.bits(), false));
            }
        });
    }
}

fn build(builder: &mut crate::ir::Builder, packed: &Packed, loaded: &impl Fn(NodeId) -> NodeId) -> NodeId {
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
