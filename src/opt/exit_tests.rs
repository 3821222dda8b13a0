//! Linear function test replacement: a loop whose counter only counts tests a pointer that it steps anyway.

use rustc_hash::FxHashMap;

use super::Context;
use super::nest::{Counter, Induction, Nest};
use crate::ir::linear::Linear;
use crate::ir::{Exit, Function, LoopId, NodeId, Op};

pub fn run(function: &mut Function, context: &mut Context) -> bool {
    let Some(mut nest) = Nest::of(function) else { return false };
    let uses = function.use_counts();
    // The values that loops leave in their counters.
    let mut finals: FxHashMap<NodeId, (LoopId, NodeId)> = FxHashMap::default();
    let mut changed = false;
    for id in nest.ids() {
        let Some(counter) = nest.counter(function, id) else { continue };
        let (latch, preheader) = (nest.latch(id), nest.preheader(id));
        let condition = function.blocks[latch].exit.operands()[0];
        let trips = counter.trips(function);
        let leaf = |value| Linear::leaf(&function.graph, value);
        let distance = match trips {
            Some(trips) => Linear::default().offset((trips - 1).wrapping_mul(counter.step as u32)),
            None if counter.relation == Op::Ne => counter.distance(leaf),
            None => continue,
        };
        let own = [counter.variable.param, counter.variable.next, counter.tested];
        let only_exit = nest.exits(id).count() == 1;
        let (inner, outer) = other_uses(function, &nest, id, &own, condition, |value| uses[value]);
        let idle = inner == 0 && (outer == 0 || only_exit) && (uses[condition] == 1 || condition == counter.tested);
        let successor = idle.then(|| successor(function, &nest, id, &counter, trips, only_exit)).flatten();
        let (variable, ratio) = match successor {
            Some(found) => found,
            // Testing the stepped value frees the old one's register for it.
            None if counter.tested != counter.variable.next && uses[condition] == 1 => (counter.variable.clone(), 1),
            None => continue,
        };
        let last = leaf(counter.variable.start).plus(&distance, 1);
        let end = leaf(variable.start).plus(&distance, ratio).plus(&variable.step, 1);
        for value in own.into_iter().filter(|_| outer > 0 && only_exit && idle) {
            let last = last.clone().offset(nest.varying_form(function, id, value).constant);
            finals.insert(value, (id, nest.append(function, preheader, |builder| last.build(builder))));
        }
        let line = nest.line(function, id);
        let end = nest.append(function, preheader, |builder| end.build(builder));
        let relation = if nest.back_edge(id) == 0 { Op::Ne } else { Op::Eq };
        let test = function.graph.push(relation, &[variable.next, end], line);
        function.blocks[latch].nodes.push(test);
        nest.homes[test] = Some(latch);
        if let Exit::Branch { condition, .. } = &mut function.blocks[latch].exit {
            *condition = test;
        }
        context.done(line, "ended the loop by a value that it steps anyway");
        changed = true;
    }
    if !finals.is_empty() {
        use_finals(function, &nest, &finals);
    }
    changed
}

/// How often the counter's `own` values are used in the loop, other than to count, and how often after it.
fn other_uses(
    function: &Function,
    nest: &Nest,
    id: LoopId,
    own: &[NodeId; 3],
    condition: NodeId,
    uses: impl Fn(NodeId) -> u32,
) -> (u32, u32) {
    let count = |values: &[NodeId]| values.iter().filter(|value| own.contains(value)).count() as u32;
    let (mut counting, mut inner) = (1 + count(&[condition]), 0);
    for node in nest.nodes(function, id) {
        let used = count(&function.graph[node].args);
        inner += used;
        counting += if own.contains(&node) || node == condition { used } else { 0 };
    }
    for &block in &nest.loops[id].blocks {
        let exit = &function.blocks[block].exit;
        let inward = exit.edges().iter().filter(|edge| nest.loops.contains(id, edge.block));
        inner += count(exit.operands()) + inward.map(|edge| count(&edge.args)).sum::<u32>();
    }
    let total: u32 = itertools::Itertools::unique(own.iter()).map(|&value| uses(value)).sum();
    (inner - counting, total.saturating_sub(inner))
}

/// Another variable that reaches its last value only in the last iteration, and its step as a multiple of the counter's.
fn successor(
    function: &Function,
    nest: &Nest,
    id: LoopId,
    counter: &Counter,
    trips: Option<u32>,
    only_exit: bool,
) -> Option<(Induction, u32)> {
    let graph = &function.graph;
    let last = nest.last_certain_block(id);
    // A pointer that is used in every iteration faults before it comes round to the same address.
    let is_dereferenced = |variable: &Induction| {
        let blocks = nest.loops[id].blocks.iter().filter(|&&block| nest.cfg.dominates(block, last));
        blocks.flat_map(|&block| &function.blocks[block].nodes).any(|&node| {
            graph[node].op.access_width().is_some() && graph.base_and_offset(graph[node].args[0]).0 == variable.param
        })
    };
    let others = nest.inductions(function, id).into_iter().filter(|other| other.param != counter.variable.param);
    let suitable = others.filter_map(|other| {
        let step = other.step.as_constant()? as i32;
        let ratio = (step.checked_rem(counter.step)? == 0).then(|| step / counter.step)?;
        let exact = match trips {
            Some(trips) => trips.checked_mul(step.unsigned_abs()).is_some(),
            None => ratio % 2 != 0 || only_exit && !nest.has_call(function, id) && is_dereferenced(&other),
        };
        let fits = trips.is_none_or(|trips| trips.checked_mul(counter.step.unsigned_abs()).is_some());
        (exact && fits).then_some((other, ratio as u32))
    });
    suitable.min_by_key(|&(_, ratio)| (ratio as i32).unsigned_abs())
}

fn use_finals(function: &mut Function, nest: &Nest, finals: &FxHashMap<NodeId, (LoopId, NodeId)>) {
    let update = |value: &mut NodeId, block| {
        if let Some(&(_, last)) = finals.get(value).filter(|&&(id, _)| !nest.loops.contains(id, block)) {
            *value = last;
        }
    };
    for (id, block) in &mut function.blocks {
        for &node in &block.nodes {
            function.graph[node].args.iter_mut().for_each(|arg| update(arg, id));
        }
        block.exit.uses_mut().for_each(|value| update(value, id));
        for edge in block.exit.edges_mut() {
            edge.args.iter_mut().for_each(|arg| update(arg, edge.block));
        }
    }
}
