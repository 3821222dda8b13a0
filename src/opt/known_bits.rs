//! Known bits through block parameters, found optimistically along the edges that can be taken (Wegman and Zadeck,
//! "Constant Propagation with Conditional Branches", on the lattice of known bits).

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::Context;
use super::nest::Nest;
use crate::ir::{BlockId, Cfg, Exit, Function, KnownBits, LoopId, Node, NodeId, Op, Replacements};

/// A function whose bits have not settled by then is left as it is.
const MAX_SWEEPS: u32 = 40;

pub fn run(function: &mut Function, context: &mut Context) -> bool {
    let mut changed = align_objects(function, context);
    if function.blocks.values().skip(1).all(|block| block.params.is_empty()) {
        return changed;
    }
    let nest = Nest::of(function);
    let params = function.blocks.values().skip(1).flat_map(|block| &block.params);
    let before: Vec<(NodeId, KnownBits)> = params.map(|&param| (param, function.graph[param].bits)).collect();
    nest.iter().for_each(|nest| bound_counters(function, nest));
    let cfg = nest.map_or_else(|| Cfg::of(function), |nest| nest.cfg);
    let found = solve(function, &cfg).unwrap_or_default();
    let mut constants = Replacements::default();
    for (param, old) in before {
        let bits = found[param].unwrap_or(function.graph[param].bits);
        function.graph[param].bits = bits;
        bits.value().into_iter().for_each(|value| constants.insert(param, function.graph.constant(value)));
        changed |= bits != old;
    }
    constants.apply(function) || changed
}

fn align_objects(function: &mut Function, context: &Context) -> bool {
    let aligned = |(id, node): (NodeId, &Node)| {
        let (_, align, _) = context.extent(function, node.op)?;
        Some((id, node.bits.both(KnownBits::aligned(align.min(16))))).filter(|&(_, bits)| bits != node.bits)
    };
    let found: Vec<(NodeId, KnownBits)> = function.graph.iter().filter_map(aligned).collect();
    found.iter().for_each(|&(id, bits)| function.graph[id].bits = bits);
    !found.is_empty()
}

/// A variable that runs between two constants has no bits above the greater.
fn bound_counters(function: &mut Function, nest: &Nest) {
    for id in nest.ids() {
        let trips = nest.counter(function, id).and_then(|counter| counter.trips(function));
        for variable in nest.inductions(function, id) {
            let (Some(start), Some(step)) = (function.graph.as_constant(variable.start), variable.step.as_constant())
            else {
                continue;
            };
            let counted = trips
                .and_then(|trips| u32::try_from(i64::from(start) + i64::from(step as i32) * i64::from(trips - 1)).ok());
            let tested = || limit(function, nest, id, variable.param)?.checked_add(step).filter(|_| (step as i32) > 0);
            if let Some(last) = counted.or_else(tested) {
                let bits = &mut function.graph[variable.param].bits;
                *bits = bits.both(KnownBits::at_most(start.max(last)));
            }
        }
    }
}

/// The greatest value of `param` with which the loop can go on, as when it is the low word of a 64-bit counter.
fn limit(function: &Function, nest: &Nest, id: LoopId, param: NodeId) -> Option<u32> {
    let graph = &function.graph;
    let Exit::Branch { condition, .. } = function.blocks[nest.latch(id)].exit else { return None };
    let mut holding = if nest.back_edge(id) == 0 { vec![condition] } else { Vec::new() };
    for _ in 0..8 {
        let truth = holding.pop()?;
        match (graph[truth].op, graph[truth].args.as_slice()) {
            (Op::And, &[a, b]) => holding.extend([a, b]),
            (Op::Select, &[_, zero, other] | &[_, other, zero]) if graph.as_constant(zero) == Some(0) => {
                holding.push(other)
            }
            (Op::LtU, &[value, bound]) if value == param => return graph.as_constant(bound)?.checked_sub(1),
            _ => {}
        }
    }
    None
}

/// The bits of each value that can be computed.
fn solve(function: &Function, cfg: &Cfg) -> Option<SecondaryMap<NodeId, Option<KnownBits>>> {
    let graph = &function.graph;
    let mut found: SecondaryMap<NodeId, Option<KnownBits>> = SecondaryMap::with_capacity(graph.len());
    // The sweep in which each value's users must next look at it.
    let mut fresh: SecondaryMap<NodeId, u32> = SecondaryMap::with_capacity(graph.len());
    let mut reached: SecondaryMap<BlockId, bool> = SecondaryMap::new();
    reached[Function::ENTRY] = true;
    for sweep in 1..=MAX_SWEEPS {
        let mut settled = true;
        for &id in cfg.reverse_postorder() {
            if !reached[id] {
                continue;
            }
            let block = &function.blocks[id];
            for &node in block.nodes.iter().filter(|&&node| graph[node].op.is_pure()) {
                if found[node].is_none() || graph[node].args.iter().any(|&arg| fresh[arg] >= sweep) {
                    let operands: SmallVec<[KnownBits; 3]> =
                        graph[node].args.iter().map(|&arg| found[arg].unwrap_or(graph[arg].bits)).collect();
                    let bits = Some(evaluate(graph[node].op, &operands));
                    if std::mem::replace(&mut found[node], bits) != bits {
                        fresh[node] = sweep;
                    }
                }
            }
            let tested = block.exit.operands().first().map(|&value| found[value].unwrap_or(graph[value].bits));
            for (index, edge) in block.exit.edges().iter().enumerate() {
                if tested.is_some_and(|tested| !can_take(&block.exit, tested, index)) {
                    continue;
                }
                let backward = cfg.position(edge.block) <= cfg.position(id);
                settled &= std::mem::replace(&mut reached[edge.block], true) || !backward;
                let passed: Vec<KnownBits> =
                    edge.args.iter().map(|&arg| found[arg].unwrap_or(graph[arg].bits)).collect();
                for (&param, passed) in function.blocks[edge.block].params.iter().zip(passed) {
                    let given = graph[param].bits;
                    let refined = |bits: KnownBits| Some(bits.both(given)).filter(|bits| bits.zeros & bits.ones == 0);
                    let passed = refined(passed).unwrap_or(given);
                    let joined = found[param].map_or(passed, |old| old.either(passed));
                    if found[param] != Some(joined) {
                        found[param] = Some(if backward { refined(widened(joined)).unwrap_or(given) } else { joined });
                        fresh[param] = sweep + u32::from(backward);
                        settled &= !backward;
                    }
                }
            }
        }
        if settled {
            return Some(found);
        }
    }
    None
}

fn evaluate(op: Op, operands: &[KnownBits]) -> KnownBits {
    let value = |index: usize| operands.get(index).map_or(Some(0), |bits| bits.value());
    match (value(0), value(1), value(2)) {
        (Some(a), Some(b), Some(c)) => KnownBits::constant(op.evaluate(a, b, c)),
        _ => KnownBits::of(op, operands),
    }
}

fn can_take(exit: &Exit, tested: KnownBits, edge: usize) -> bool {
    match exit {
        Exit::Branch { .. } if edge == 0 => tested.possible() != 0,
        Exit::Branch { .. } => tested.ones == 0,
        _ => tested.value().is_none_or(|index| index as usize == edge),
    }
}

/// Keeps the low bits and the narrowest C type that holds the value, so that a counter settles in a few sweeps.
fn widened(bits: KnownBits) -> KnownBits {
    let low = !u32::MAX.unbounded_shl((bits.zeros | bits.ones).trailing_ones());
    let limit = [1, 0xff, 0xffff, u32::MAX >> 1].into_iter().find(|&limit| bits.possible() <= limit);
    let sign_bits = [32, 25, 17].into_iter().find(|&count| bits.sign_bits >= count);
    KnownBits::new(bits.zeros & low | !limit.unwrap_or(u32::MAX), bits.ones & low, sign_bits.unwrap_or(1))
}
