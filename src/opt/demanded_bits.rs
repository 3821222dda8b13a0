//! Removes the masks and extensions whose effect nothing looks at. The bits that are looked at flow backwards from
//! stores, calls, branches and returns, through operations and block parameters.

use cranelift_entity::SecondaryMap;

use super::Context;
use super::simplify::simplify_flow;
use crate::ir::Op::*;
use crate::ir::{Function, Graph, KnownBits, NodeId, Width};

pub fn run(function: &mut Function, context: &mut Context) -> bool {
    let signed = load_signed(function);
    let demanded = solve(function);
    let graph = &function.graph;
    let simpler = |node: NodeId| {
        let wanted = demanded[node];
        let (value, constant) = (*graph[node].args.first()?, graph.as_constant(*graph[node].args.get(1)?)?);
        match graph[node].op {
            And if wanted & !constant == 0 => Some((value, None)),
            Or | Xor if wanted & constant == 0 => Some((value, None)),
            Add if constant & up_to_highest(wanted) == 0 => Some((value, None)),
            ShrS => extended(graph, node).filter(|&(_, bits)| wanted >> bits == 0).map(|(value, _)| (value, None)),
            op @ (And | Or | Xor | Add) if !context.target.fits(op, constant) => {
                let free = if op == Add { !up_to_highest(wanted) } else { !wanted };
                let fitting = [constant & !free, constant | free].into_iter().find(|&c| context.target.fits(op, c));
                fitting.map(|constant| (value, Some(constant)))
            }
            _ => None,
        }
    };
    let mut changes: SecondaryMap<NodeId, Option<(NodeId, Option<u32>)>> = SecondaryMap::new();
    function.nodes().filter_map(|node| Some((node, simpler(node)?))).for_each(|(node, new)| changes[node] = Some(new));
    if changes.is_empty() {
        return signed;
    }
    for &param in function.blocks.values().skip(1).flat_map(|block| &block.params) {
        if demanded[param] != u32::MAX {
            function.graph[param].bits = KnownBits::UNKNOWN;
        }
    }
    function.rebuild(true, |builder, at| {
        let (value, constant) = changes[at.node]?;
        let value = at.copy_of(builder, value);
        context.done(at.old[at.node].line, "removed or narrowed a mask whose other bits are never used");
        Some(constant.map_or(value, |constant| builder.with_constant(at.old[at.node].op, value, constant)))
    });
    simplify_flow(function)
}

/// The value whose low bits `node` extends by their sign, and how many they are.
fn extended(graph: &Graph, node: NodeId) -> Option<(NodeId, u32)> {
    let (shifted, down) = graph.with_constant(node, ShrS)?;
    graph.with_constant(shifted, Shl).filter(|&(_, up)| up == down && up > 0).map(|(value, up)| (value, 32 - up))
}

/// Lets the loads whose value is extended by its sign do that themselves. Their other users get a mask.
fn load_signed(function: &mut Function) -> bool {
    let graph = &function.graph;
    let mut chosen: SecondaryMap<NodeId, Option<Width>> = SecondaryMap::new();
    for node in function.nodes() {
        if let Some((shifted, down)) = graph.with_constant(node, ShrS)
            && let Some((load, up)) = graph.with_constant(shifted, Shl)
            && let Load { width, signed: false } = graph[load].op
            && up > 0
            && up + width.bits() == 32
            && down < 32
        {
            chosen[load] = Some(width);
        }
    }
    if chosen.is_empty() {
        return false;
    }
    function.rebuild(true, |builder, at| {
        let width = chosen[at.node]?;
        let load = builder.access(Load { width, signed: true }, at.args, at.old[at.node].access);
        Some(builder.extend(load, width.bits(), false))
    });
    true
}

fn up_to_highest(bits: u32) -> u32 {
    u32::MAX.unbounded_shr(bits.leading_zeros())
}

fn solve(function: &Function) -> SecondaryMap<NodeId, u32> {
    let graph = &function.graph;
    let sources = function.param_sources();
    let mut demanded: SecondaryMap<NodeId, u32> = SecondaryMap::with_capacity(graph.len());
    let mut pending: Vec<NodeId> = function.nodes().collect();
    function.blocks.values().flat_map(|block| block.exit.operands()).for_each(|&value| {
        demanded[value] = u32::MAX;
        pending.push(value);
    });
    while let Some(node) = pending.pop() {
        let wanted = demanded[node];
        let operands =
            graph[node].args.iter().enumerate().map(|(index, &arg)| (arg, of_operand(graph, node, index, wanted)));
        for (value, bits) in operands.chain(sources[node].iter().map(|&source| (source, wanted))) {
            if bits & !demanded[value] != 0 {
                demanded[value] |= bits;
                pending.push(value);
            }
        }
    }
    demanded
}

/// The bits of an operand that decide the `wanted` bits of `node`.
fn of_operand(graph: &Graph, node: NodeId, index: usize, wanted: u32) -> u32 {
    let constant = graph[node].args.get(1).and_then(|&arg| graph.as_constant(arg));
    match (graph[node].op, index, constant) {
        (Store(width), 1, _) => width.mask(),
        (And, 0, Some(mask)) => wanted & mask,
        (Or, 0, Some(set)) => wanted & !set,
        (And | Or | Xor, ..) | (Select, 1 | 2, _) => wanted,
        (Shl | ShrU | ShrS | Rotr, 1, _) => 31,
        (Shl, _, Some(amount)) => wanted.wrapping_shr(amount),
        (ShrU, _, Some(amount)) => wanted.wrapping_shl(amount),
        (ShrS, _, Some(amount)) => wanted.wrapping_shl(amount) | u32::from(wanted.leading_zeros() < amount & 31) << 31,
        (Rotr, _, Some(amount)) => wanted.rotate_left(amount),
        (Add | Sub | Mul | Shl, ..) => up_to_highest(wanted),
        (Bswap, ..) => wanted.swap_bytes(),
        _ => u32::MAX,
    }
}
