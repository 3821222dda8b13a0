//! Strength reduction (Allen, Cocke and Kennedy, "Reduction of Operator Strength"): a value that grows by the same
//! amount in every iteration becomes a variable of its own, and values a constant apart share one.

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::nest::Nest;
use super::{Context, frequency};
use crate::ir::linear::{self, Linear, Terms};
use crate::ir::{BlockId, Function, LoopId, NodeId, Op};

/// A value that is `start` in the first iteration and grows by `step`.
#[derive(Clone, Default)]
struct Affine {
    start: Linear,
    step: Linear,
    /// The cycles that compute it in each iteration, constant offsets apart.
    cost: u32,
}

/// Values that differ by constants.
#[derive(Default)]
struct Family {
    members: Vec<(NodeId, u32)>,
    /// The cycles that computing them takes in an average iteration.
    cost: f32,
    addresses: bool,
    /// The induction variable that is one of them, with its constant.
    variable: Option<(NodeId, u32)>,
}

pub fn run(function: &mut Function, context: &mut Context) -> bool {
    let Some(mut nest) = Nest::of(function) else { return false };
    let runs = frequency::of_blocks(function, Some(&nest));
    let mut changed = false;
    for id in nest.ids() {
        let affine = affine_values(function, &mut nest, id, context);
        let share = |block: BlockId| runs[block] / runs[nest.loops[id].header];
        let families = families(function, &nest, id, &affine, share);
        changed |= reduce(function, &mut nest, id, families, context);
    }
    // Products of invariants may have been built for nothing.
    function.remove_dead_code();
    changed
}

fn own_blocks(nest: &Nest, id: LoopId) -> Vec<BlockId> {
    nest.loops[id].blocks.iter().copied().filter(|&block| nest.loops.innermost(block) == Some(id)).collect()
}

fn affine_values(function: &mut Function, nest: &mut Nest, id: LoopId, context: &Context) -> FxHashMap<NodeId, Affine> {
    let mut found: FxHashMap<NodeId, Affine> = FxHashMap::default();
    for variable in nest.inductions(function, id) {
        let start = Linear::leaf(&function.graph, variable.start);
        found.insert(variable.param, Affine { start, step: variable.step, cost: 0 });
    }
    let nodes: Vec<NodeId> =
        own_blocks(nest, id).iter().flat_map(|&block| function.blocks[block].nodes.clone()).collect();
    for node in nodes {
        let graph = &function.graph;
        let (op, args) = (graph[node].op, graph[node].args.clone());
        if !args.iter().any(|arg| found.contains_key(arg))
            || !args.iter().all(|arg| found.contains_key(arg) || nest.is_invariant(id, *arg))
        {
            continue;
        }
        let is_offset = matches!(op, Op::Add | Op::Or) && graph.as_constant(args[1]).is_some();
        let mut sum = Affine { cost: if is_offset { 0 } else { context.target.latency(op) }, ..Affine::default() };
        if let Some(parts) = linear::parts(graph, node) {
            for (part, factor) in parts {
                let invariant = || Affine { start: Linear::leaf(graph, part), ..Affine::default() };
                let part = found.get(&part).cloned().unwrap_or_else(invariant);
                (sum.start, sum.step) = (sum.start.plus(&part.start, factor), sum.step.plus(&part.step, factor));
                sum.cost = sum.cost.saturating_add(part.cost);
            }
        } else if let Some(side) = args.iter().position(|&arg| op == Op::Mul && nest.is_invariant(id, arg)) {
            let varying = &found[&args[1 - side]];
            let preheader = nest.preheader(id);
            let [start, step] = [&varying.start, &varying.step].map(|form| {
                let product = nest.append(function, preheader, |builder| {
                    let value = form.build(builder);
                    builder.binary(Op::Mul, value, args[side])
                });
                Linear::leaf(&function.graph, product)
            });
            sum = Affine { start, step, cost: sum.cost.saturating_add(varying.cost) };
        } else {
            continue;
        }
        if sum.start.terms.len() + sum.step.terms.len() <= 8 {
            found.insert(node, sum);
        }
    }
    found
}

/// Groups the affine values that other operations use.
fn families(
    function: &Function,
    nest: &Nest,
    id: LoopId,
    affine: &FxHashMap<NodeId, Affine>,
    share: impl Fn(BlockId) -> f32,
) -> IndexMap<(Terms, Linear), Family> {
    let graph = &function.graph;
    let mut families: IndexMap<(Terms, Linear), Family> = IndexMap::new();
    let key = |value: &Affine| (value.start.terms.clone(), value.step.clone());
    for &param in &function.blocks[nest.loops[id].header].params {
        if let Some(value) = affine.get(&param) {
            families.entry(key(value)).or_default().variable.get_or_insert((param, value.start.constant));
        }
    }
    let (mut seen, mut bases) = (FxHashSet::default(), FxHashSet::default());
    let mut add = |node: NodeId, is_address: bool| {
        let Some(value) = affine.get(&node).filter(|value| value.cost > 0) else { return };
        let family = families.entry(key(value)).or_default();
        family.addresses |= is_address;
        if seen.insert(node) {
            family.members.push((node, value.start.constant));
        }
        let (base, _) = graph.base_and_offset(node);
        if bases.insert(base) {
            family.cost += value.cost as f32 * nest.homes[base].map_or(0.0, &share);
        }
    };
    for &block in &nest.loops[id].blocks {
        for &node in function.blocks[block].nodes.iter().filter(|node| !affine.contains_key(node)) {
            let is_access = graph[node].op.access_width().is_some();
            graph[node].args.iter().enumerate().for_each(|(index, &arg)| add(arg, is_access && index == 0));
        }
        let exit = &function.blocks[block].exit;
        let inward = exit
            .edges()
            .iter()
            .filter(|edge| edge.block != nest.loops[id].header && nest.loops.contains(id, edge.block));
        exit.operands().iter().chain(inward.flat_map(|edge| &edge.args)).for_each(|&value| add(value, false));
    }
    families
}

fn reduce(
    function: &mut Function,
    nest: &mut Nest,
    id: LoopId,
    mut families: IndexMap<(Terms, Linear), Family>,
    context: &mut Context,
) -> bool {
    families.retain(|_, family| !family.members.is_empty());
    families.sort_by(|_, a, _, b| b.cost.total_cmp(&a.cost));
    let is_innermost = nest.loops[id].is_innermost;
    // A pointer mostly takes the register of the base that it replaces.
    let mut spare = nest.spare_registers(function, id, context.target) + if is_innermost { 4 } else { -6 };
    let (preheader, header, latch) = (nest.preheader(id), nest.loops[id].header, nest.latch(id));
    let mut changed = false;
    for ((terms, step), family) in families {
        let (first, constant) = family.members[0];
        let line = function.graph[first].line;
        let (variable, anchor) = match family.variable {
            Some(existing) => existing,
            None if family.cost < if family.addresses && is_innermost { 0.99 } else { 1.5 } => continue,
            None if spare <= 0 => {
                context.missed(line, "an address is computed anew in each iteration: no register is left for it");
                continue;
            }
            None => {
                spare -= 1;
                let all_near = family.members.iter().all(|&(_, constant)| context.target.is_near(constant));
                let anchor = if family.addresses && all_near { 0 } else { constant };
                let (start, step) = nest.append(function, preheader, |builder| {
                    builder.line = line;
                    (Linear { terms, constant: anchor }.build(builder), step.build(builder))
                });
                let variable = nest.add_param(function, id, start);
                let next = nest.append(function, latch, |builder| {
                    builder.line = line;
                    builder.binary(Op::Add, variable, step)
                });
                function.edges_between(latch, header).for_each(|edge| edge.args.push(next));
                (variable, anchor)
            }
        };
        for (member, constant) in family.members {
            let offset = function.graph.constant(constant.wrapping_sub(anchor));
            let node = &mut function.graph[member];
            (node.op, node.args) = (Op::Add, [variable, offset][..].into());
        }
        context.done(line, "stepped a value from one iteration to the next, in place of computing it");
        changed = true;
    }
    changed
}
