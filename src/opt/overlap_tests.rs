//! Run-time memory disambiguation (RTMD): before a loop whose arrays may overlap, a test of their extents picks either
//! the loop as it is or a copy in which they are known to be apart.

use indexmap::IndexMap;
use itertools::Itertools;

use super::Context;
use super::duplicate::Duplicates;
use super::nest::Nest;
use crate::ir::linear::{Linear, Terms};
use crate::ir::{BlockId, Builder, Edge, Exit, Function, LoopId, NodeId, Op};

const MAX_TESTS: usize = 8;
const MAX_BODY: usize = 200;
/// With no more trips than this and no longer a stride, an extent cannot wrap around.
const MAX_TRIPS: u32 = 1 << 21;
const MAX_STRIDE: u32 = 1 << 10;

/// The accesses of a loop that move together.
struct Array {
    accesses: Vec<NodeId>,
    /// The lowest address of the first iteration, and how many bytes from there that iteration spans.
    start: Linear,
    bytes: u32,
    stride: i32,
}

struct Plan {
    id: LoopId,
    arrays: Vec<Array>,
    /// The pairs of arrays that the analysis cannot tell apart.
    doubts: Vec<[usize; 2]>,
    /// The trips, times two to the power of `step_log2`, if the loop runs more than once.
    reach: Linear,
    step_log2: u32,
}

pub fn run(function: &mut Function, context: &mut Context) -> bool {
    let Some(nest) = context.target.tests_overlap.then(|| Nest::of(function)).flatten() else { return false };
    let plans: Vec<Plan> = nest.ids().into_iter().filter_map(|id| plan(function, &nest, id, context)).collect();
    // An array is marked apart from the others as a `restrict` pointer is, by a bit that the function does not use yet.
    let promises = function.nodes().map(|node| function.graph[node].access.restrict);
    let taken = promises.fold(0, |bits, restrict| bits | restrict.based_on | restrict.apart_from);
    let mut free = (0..32).map(|bit| 1u32 << bit).filter(|bit| taken & bit == 0);
    let mut duplicates = Duplicates::default();
    for plan in plans {
        let (line, bits) = (nest.line(function, plan.id), free.by_ref().take(plan.arrays.len()).collect_vec());
        if bits.len() < plan.arrays.len() {
            context.missed(line, "no test for overlap is added: the function has too many");
            continue;
        }
        let (header, preheader) = (nest.loops[plan.id].header, nest.preheader(plan.id));
        let copy = duplicates.copy(function, &nest.loops[plan.id].blocks);
        for (own, other) in plan.doubts.iter().flat_map(|&[a, b]| [(a, b), (b, a)]) {
            for &access in &plan.arrays[own].accesses {
                let restrict = &mut function.graph[copy.value(access)].access.restrict;
                restrict.based_on |= bits[own];
                restrict.apart_from |= bits[other];
            }
        }
        choose_version(function, preheader, copy.block(header), &plan);
        context.done(
            line,
            format!("added a version of the loop for when {} pairs of arrays do not overlap", plan.doubts.len()),
        );
    }
    duplicates.repair(function)
}

fn plan(function: &Function, nest: &Nest, id: LoopId, context: &Context) -> Option<Plan> {
    let (graph, nodes) = (&function.graph, nest.nodes(function, id).collect_vec());
    if !nest.loops[id].is_innermost || nodes.len() > MAX_BODY || nodes.iter().any(|&node| graph[node].op.is_fence()) {
        return None;
    }
    let counter = nest.counter(function, id)?;
    let step = counter.step.unsigned_abs();
    let never_skips_bound = counter.relation == Op::Ne || step == 1 && matches!(counter.relation, Op::LtS | Op::LtU);
    let distance = counter.distance(|value| Linear::leaf(graph, value));
    let reach = Linear::default().plus(&distance, counter.step.signum() as u32).offset(counter.slack());
    let arrays = arrays(function, nest, id, &nodes);
    let aliases = context.aliases.of(function);
    let is_store = |node: NodeId| matches!(graph[node].op, Op::Store(_));
    let conflicts = |(&a, &b): (&NodeId, &NodeId)| is_store(a) && !is_store(b) && aliases.may_ever_overlap(a, b);
    let feeds =
        |from: usize, to: usize| arrays[from].accesses.iter().cartesian_product(&arrays[to].accesses).any(conflicts);
    let doubts = (0..arrays.len()).array_combinations().filter(|&[a, b]| feeds(a, b) || feeds(b, a)).collect_vec();
    let wanted = never_skips_bound && step.is_power_of_two() && (1..=MAX_TESTS).contains(&doubts.len());
    wanted.then(|| Plan { id, arrays, doubts, reach, step_log2: step.ilog2() })
}

fn arrays(function: &Function, nest: &Nest, id: LoopId, nodes: &[NodeId]) -> Vec<Array> {
    let (graph, variables) = (&function.graph, nest.inductions(function, id));
    let mut moving_together: IndexMap<Terms, Vec<(NodeId, i32, u32)>> = IndexMap::new();
    for &node in nodes.iter().filter(|&&node| !graph[node].access.volatile) {
        if let Some(width) = graph[node].op.access_width() {
            let Linear { terms, constant } = nest.varying_form(function, id, graph.predicated_address(node).0);
            moving_together.entry(terms).or_default().push((node, constant as i32, width.bytes()));
        }
    }
    let array = |(terms, accesses): (Terms, Vec<(NodeId, i32, u32)>)| {
        let lowest = accesses.iter().map(|access| access.1).min()?;
        let bytes = accesses.iter().map(|access| access.1.abs_diff(lowest).saturating_add(access.2)).max()?;
        let (mut start, mut stride) = (Linear::default().offset(lowest as u32), 0u32);
        for (value, factor) in terms {
            let first = match variables.iter().find(|variable| variable.param == value) {
                Some(variable) => {
                    stride = stride.wrapping_add(variable.step.as_constant()?.wrapping_mul(factor));
                    variable.start
                }
                None => Some(value).filter(|&value| nest.is_invariant(id, value))?,
            };
            start = start.plus(&Linear::leaf(graph, first), factor);
        }
        let modest = (stride as i32).unsigned_abs() <= MAX_STRIDE && bytes <= MAX_TRIPS;
        modest.then(|| Array {
            accesses: accesses.iter().map(|access| access.0).collect(),
            start,
            bytes,
            stride: stride as i32,
        })
    };
    moving_together.into_iter().filter_map(array).collect()
}

/// Makes `preheader` enter the loop at `apart` if no two doubtful arrays meet.
fn choose_version(function: &mut Function, preheader: BlockId, apart: BlockId, plan: &Plan) {
    let condition = function.append(preheader, |builder| {
        let reach = plan.reach.build(builder);
        let trips = builder.with_constant(Op::ShrU, reach, plan.step_log2);
        let strides = builder.with_constant(Op::Add, trips, u32::MAX);
        let mut all = builder.with_constant(Op::LtU, strides, MAX_TRIPS);
        let extents = plan.arrays.iter().map(|array| extent(builder, array, strides)).collect_vec();
        for (own, other) in plan.doubts.iter().flat_map(|&[a, b]| [(a, b), (b, a)]) {
            let gap = builder.binary(Op::Sub, extents[other].0, extents[own].0);
            let clear = builder.binary(Op::GeU, gap, extents[own].1);
            all = builder.binary(Op::And, all, clear);
        }
        all
    });
    let safe = function.blocks[preheader].exit.edges()[0].clone();
    function.blocks[preheader].exit =
        Exit::Branch { condition, edges: [Edge::new(apart, safe.args.clone()), safe], likely: Some(0) };
}

/// The lowest address and the number of bytes that an array spans when it moves `strides` times.
fn extent(builder: &mut Builder, array: &Array, strides: NodeId) -> (NodeId, NodeId) {
    let (start, travel) =
        (array.start.build(builder), builder.with_constant(Op::Mul, strides, array.stride.unsigned_abs()));
    let lowest = if array.stride < 0 { builder.binary(Op::Sub, start, travel) } else { start };
    (lowest, builder.with_constant(Op::Add, travel, array.bytes))
}
