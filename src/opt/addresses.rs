//! Moves the constants of an address outermost, where the access adds them for nothing and neighbouring accesses
//! share the rest. Of an offset that is too large for that, the far part joins the base that changes least.

use cranelift_entity::SecondaryMap;

use super::Context;
use super::simplify::simplify_flow;
use crate::ir::linear;
use crate::ir::{Args, Builder, Cfg, Function, Graph, Loops, NodeId, Op};

/// How many operations deep constants are looked for.
const MAX_DEPTH: u32 = 5;

pub fn gather_offsets(function: &mut Function, context: &mut Context) -> bool {
    let graph = &function.graph;
    // A pointer that is needed for its own sake is computed anyway.
    let mut other_uses = function.use_counts();
    for node in function.nodes() {
        if graph[node].op.access_width().is_some() || graph.with_constant(node, Op::Add).is_some() {
            other_uses[graph[node].args[0]] -= 1;
        }
    }
    let gains = |graph: &Graph, node: NodeId| {
        graph[node].op.access_width().is_some() && {
            let (base, _) = graph.base_and_offset(graph[node].args[0]);
            other_uses[base] == 0 && inner_constant(graph, base, MAX_DEPTH) != 0
        }
    };
    if !function.nodes().any(|node| gains(graph, node)) {
        return false;
    }
    function.rebuild(true, |builder, at| {
        if !gains(at.old, at.node) {
            return None;
        }
        let offset = inner_constant(builder.graph, at.args[0], MAX_DEPTH);
        let base = without_constant(builder, at.args[0], MAX_DEPTH);
        let mut args = Args::from(at.args);
        args[0] = builder.with_constant(Op::Add, base, offset);
        context.done(at.old[at.node].line, "folded a constant part of an index into the access");
        Some(builder.copy(&at.old[at.node], &args))
    });
    simplify_flow(function)
}

fn parts(graph: &Graph, value: NodeId, depth: u32) -> Option<linear::Terms> {
    linear::parts(graph, value).filter(|_| depth > 0)
}

fn inner_constant(graph: &Graph, value: NodeId, depth: u32) -> u32 {
    let add = |sum: u32, &(part, factor): &(NodeId, u32)| {
        sum.wrapping_add(inner_constant(graph, part, depth - 1).wrapping_mul(factor))
    };
    graph.as_constant(value).unwrap_or_else(|| parts(graph, value, depth).map_or(0, |parts| parts.iter().fold(0, add)))
}

fn without_constant(builder: &mut Builder, value: NodeId, depth: u32) -> NodeId {
    if inner_constant(builder.graph, value, depth) == 0 {
        return value;
    }
    let zero = builder.constant(0);
    parts(builder.graph, value, depth).into_iter().flatten().fold(zero, |sum, (part, factor)| {
        let part = without_constant(builder, part, depth - 1);
        let multiple = builder.with_constant(Op::Mul, part, factor);
        builder.binary(Op::Add, sum, multiple)
    })
}

pub fn share_far_bases(function: &mut Function, context: &mut Context) -> bool {
    let (graph, target) = (&function.graph, context.target);
    let far = |graph: &Graph, node: NodeId| {
        graph[node].op.access_width()?;
        let (base, offset) = graph.base_and_offset(graph[node].args[0]);
        Some((graph.as_binary(base, Op::Add)?, offset)).filter(|_| !target.is_near(offset))
    };
    if !function.nodes().any(|node| far(graph, node).is_some()) {
        return false;
    }
    let (loops, homes) = (Loops::new(&Cfg::of(function)), function.homes());
    let mut uses: SecondaryMap<NodeId, u32> = function.use_counts();
    function.blocks[Function::ENTRY].params.iter().for_each(|&param| uses[param] += 1);
    function.rebuild(true, |builder, at| {
        let ((a, b), offset) = far(at.old, at.node)?;
        let change = |value: NodeId| (homes[value].map(|home| loops.depth(home)), std::cmp::Reverse(uses[value]));
        let (steady, varying) = if change(a) <= change(b) { (a, b) } else { (b, a) };
        let (steady, varying) = (at.copy_of(builder, steady), at.copy_of(builder, varying));
        let near = target.near_part(offset);
        let moved = builder.with_constant(Op::Add, steady, offset.wrapping_sub(near));
        let base = builder.binary(Op::Add, moved, varying);
        let mut args = Args::from(at.args);
        args[0] = builder.with_constant(Op::Add, base, near);
        context.done(at.old[at.node].line, "moved a large offset into a shared base");
        Some(builder.copy(&at.old[at.node], &args))
    });
    simplify_flow(function)
}
