//! Copies a loop's body and links the copies.

use super::estimate::Shape;
use crate::ir::linear::Linear;
use crate::ir::{BlockId, Builder, Edge, Exit, Function, LoopId, NodeId, Op};
use crate::opt::duplicate::Duplicates;
use crate::opt::nest::{Counter, Nest};

/// One copy of the body.
#[derive(Clone, Copy)]
struct Iteration {
    header: BlockId,
    latch: BlockId,
    /// The counter's value for the next iteration.
    next: Option<NodeId>,
}

pub fn unroll(
    function: &mut Function,
    nest: &Nest,
    id: LoopId,
    shape: Shape,
    counter: Option<Counter>,
    duplicates: &mut Duplicates,
) {
    let (Shape::Full(factor) | Shape::Exact(factor) | Shape::WithRemainder(factor) | Shape::Tested(factor)) = shape;
    let next = counter.as_ref().map(|counter| counter.variable.next);
    let original = Iteration { header: nest.loops[id].header, latch: nest.latch(id), next };
    let back = nest.back_edge(id);
    let mut chain = if shape == Shape::WithRemainder(factor) { Vec::new() } else { vec![original] };
    while chain.len() < factor as usize {
        let copy = duplicates.copy(function, &nest.loops[id].blocks);
        let next = next.map(|next| copy.value(next));
        chain.push(Iteration { header: copy.block(original.header), latch: copy.block(original.latch), next });
    }
    for (index, iteration) in chain.iter().enumerate() {
        let exit = &mut function.blocks[iteration.latch].exit;
        exit.edges_mut()[back].block = chain[(index + 1) % chain.len()].header;
        match shape {
            Shape::Tested(_) => {}
            _ if index + 1 < chain.len() => *exit = Exit::Jump(exit.edges()[back].clone()),
            Shape::Full(_) => *exit = Exit::Jump(exit.edges()[1 - back].clone()),
            _ => {}
        }
    }
    let last = chain[chain.len() - 1];
    if let (Shape::WithRemainder(_), Some(counter), Some(next)) = (shape, counter, last.next) {
        let stop = guard(function, nest.preheader(id), &counter, factor, chain[0].header);
        if let Exit::Branch { likely, .. } = &mut function.blocks[original.latch].exit {
            *likely = Some(1 - back as u8);
        }
        let edges = function.blocks[last.latch].exit.edges();
        let (again, leave) = (edges[back].clone(), edges[1 - back].clone());
        if let Exit::Branch { likely, .. } = &mut function.blocks[original.latch].exit {
            *likely = Some(1 - back as u8);
        }
        // After the last whole group, the loop's own test decides whether any iterations are left.
        let after = function.add_block(Exit::Trap);
        let condition = function.append(after, |builder| {
            let tested = builder.with_constant(Op::Add, stop, counter.offset.wrapping_sub(counter.step as u32));
            goes_on(builder, &counter, tested)
        });
        let rest = Edge::new(original.header, again.args.clone());
        function.blocks[after].exit = Exit::Branch { condition, edges: [rest, leave], likely: None };
        let line = function.graph[next].line;
        let condition = function.graph.push(Op::Ne, &[next, stop], line);
        function.blocks[last.latch].nodes.push(condition);
        function.blocks[last.latch].exit =
            Exit::Branch { condition, edges: [again, Edge::new(after, Vec::new())], likely: None };
    }
}

fn goes_on(builder: &mut Builder, counter: &Counter, tested: NodeId) -> NodeId {
    let bound = counter.bound.unwrap_or_else(|| builder.constant(0));
    builder.op(counter.relation, &counter.sides(tested, bound))
}

/// Makes `preheader` enter the `unrolled` loop if a whole group of iterations surely runs. Returns the counter's value
/// after the last such group. An overflow can only make that come too early, and the remainder loop runs the rest.
fn guard(function: &mut Function, preheader: BlockId, counter: &Counter, factor: u32, unrolled: BlockId) -> NodeId {
    let direction = counter.step.signum() as u32;
    let distance = counter.distance(|value| Linear::leaf(&function.graph, value));
    let shorter = counter.distance(|value| Linear::of(&function.graph, value));
    let distance = if shorter.terms.len() < distance.terms.len() { shorter } else { distance };
    let reach = Linear::default().plus(&distance, direction).offset(counter.slack());
    let (span, stop) = function.append(preheader, |builder| {
        let (reach, group) = (reach.build(builder), factor * counter.step.unsigned_abs());
        let mut span = if group.is_power_of_two() {
            builder.with_constant(Op::And, reach, group.wrapping_neg())
        } else {
            let groups = builder.with_constant(Op::DivU, reach, group);
            builder.with_constant(Op::Mul, groups, group)
        };
        let stop = builder.binary(if counter.step > 0 { Op::Add } else { Op::Sub }, counter.variable.start, span);
        if counter.relation != Op::Ne {
            let first = builder.with_constant(Op::Add, counter.variable.start, counter.offset);
            let entered = goes_on(builder, counter, first);
            let mask = builder.negate(entered);
            span = builder.binary(Op::And, span, mask);
        }
        (span, stop)
    });
    let plain = function.blocks[preheader].exit.edges()[0].clone();
    let edges = [Edge::new(unrolled, plain.args.clone()), plain];
    function.blocks[preheader].exit = Exit::Branch { condition: span, edges, likely: None };
    stop
}
