//! If-conversion: both sides of a short branch run, and selections pick their results, where that takes no longer on
//! this machine. On a wide machine two branches to one place also become one.

use cranelift_entity::SecondaryMap;

use super::target::Target;
use super::{Context, simplify};
use crate::ir::{BlockId, Cfg, Edge, Exit, Function, KnownBits, Line, Loops, Node, NodeId, Op};

/// How deeply nested branches are converted.
const MAX_ROUNDS: usize = 6;

/// Cycles that a straight loop body is worth: it unrolls, overlaps and holds larger patterns.
const STRAIGHTNESS: f32 = 1.0;
/// What it is worth more on a wide machine, if no other branch keeps the loop from being pipelined.
const OVERLAP: f32 = 3.0;

/// One side of a branch: operations that could run early, and where it goes then.
struct Side {
    nodes: Vec<NodeId>,
    edge: Edge,
}

pub fn run(function: &mut Function, context: &mut Context) -> bool {
    convert(function, context, false)
}

/// Also converts branches around loads and stores. Each goes to [`Op::Nowhere`] when its side is not taken, which is a
/// predicated access on a machine that has those, and a selection and a plain access on any other.
pub fn predicate(function: &mut Function, context: &mut Context) -> bool {
    context.target.width > 1 && context.target.has(Op::Select) && convert(function, context, true)
}

fn convert(function: &mut Function, context: &mut Context, predicating: bool) -> bool {
    let mut changed = simplify::simplify_flow(function);
    for _ in 0..MAX_ROUNDS {
        if function.blocks.len() == 1 || !round(function, context, predicating) {
            break;
        }
        simplify::simplify_flow(function);
        changed = true;
    }
    changed
}

fn round(function: &mut Function, context: &mut Context, predicating: bool) -> bool {
    let cfg = Cfg::of(function);
    let loops = Loops::new(&cfg);
    let mut touched: SecondaryMap<BlockId, bool> = SecondaryMap::new();
    for &id in cfg.reverse_postorder().iter().rev() {
        let Exit::Branch { condition, edges, likely: None } = function.blocks[id].exit.clone() else { continue };
        if edges.iter().any(|edge| touched[edge.block] && cfg.predecessors(edge.block).len() == 1) {
            continue;
        }
        let line = function.graph[condition].line;
        let sides = edges.clone().map(|edge| side(function, &cfg, edge));
        if sides[0].edge.block != sides[1].edge.block {
            touched[id] = context.target.width > 1 && join_branches(function, &cfg, &loops, id, context);
            continue;
        }
        let nodes = || sides.iter().flat_map(|side| &side.nodes).copied();
        let risky: Vec<NodeId> = nodes().filter(|&node| !context.is_speculatable(function, node)).collect();
        if let Some(&obstacle) = risky.iter().find(|&&node| !predicating || !can_predicate(function, node)) {
            let what = function.graph[obstacle].op.name();
            context.missed(line, format!("a branch stays: one side has a {what} that must not run otherwise"));
            continue;
        }
        let bonus = loops.innermost(id).map_or(0.0, |around| {
            let branches = loops[around].blocks.iter().filter(|&&block| function.blocks[block].exit.edges().len() > 1);
            STRAIGHTNESS + if context.target.width > 1 && branches.take(3).count() == 2 { OVERLAP } else { 0.0 }
        });
        if converted_cycles(function, &sides, risky.len() as u32, context.target)
            > branching_cycles(function, &sides, context.target) + bonus
        {
            context.missed(line, "a branch stays: running both sides would take longer on this machine");
            continue;
        }
        for (side, when) in sides.iter().zip([true, false]) {
            for &node in &side.nodes {
                if risky.contains(&node) {
                    add_predicate(function, id, node, condition, when);
                }
                function.blocks[id].nodes.push(node);
            }
        }
        let edge = selected(function, id, condition, [&sides[0].edge, &sides[1].edge], line);
        function.blocks[id].exit = Exit::Jump(edge);
        context.done(line, "turned a branch into selections");
        touched[id] = true;
    }
    touched.values().any(|&touched| touched)
}

/// What the source promises of a loaded value would not hold of one from nowhere.
fn can_predicate(function: &Function, node: NodeId) -> bool {
    let Node { op, access, bits, .. } = function.graph[node];
    op.access_width().is_some() && !access.volatile && bits == KnownBits::of(op, &[])
}

/// Lets `access` happen only when `condition` is not zero, or only when it is. The new operations go to `block`.
fn add_predicate(function: &mut Function, block: BlockId, access: NodeId, condition: NodeId, when: bool) {
    let (address, earlier) = function.graph.predicated_address(access);
    function.graph[access].args[0] = function.append(block, |builder| {
        let nowhere = builder.op(Op::Nowhere, &[]);
        let (condition, when) = earlier.map_or((condition, when), |inner| {
            let [a, b] = [(condition, when), inner]
                .map(|(value, when)| builder.with_constant(if when { Op::Ne } else { Op::Eq }, value, 0));
            (builder.binary(Op::And, a, b), true)
        });
        builder.op(Op::Select, &if when { [condition, address, nowhere] } else { [condition, nowhere, address] })
    });
}

fn side(function: &Function, cfg: &Cfg, edge: Edge) -> Side {
    let block = &function.blocks[edge.block];
    match &block.exit {
        Exit::Jump(onward) if cfg.predecessors(edge.block).len() == 1 && block.params.is_empty() => {
            Side { nodes: block.nodes.clone(), edge: onward.clone() }
        }
        _ => Side { nodes: Vec::new(), edge },
    }
}

/// One edge in place of two to the same block, with selections added to `block`.
fn selected(function: &mut Function, block: BlockId, condition: NodeId, edges: [&Edge; 2], line: Line) -> Edge {
    let args = function.append(block, |builder| {
        builder.line = line;
        edges[0].args.iter().zip(&edges[1].args).map(|(&a, &b)| builder.op(Op::Select, &[condition, a, b])).collect()
    });
    Edge::new(edges[0].block, args)
}

/// The cycles that `nodes` take: their number on a narrow machine, and their longest chain on a wide one.
fn cycles(function: &Function, nodes: &[NodeId], target: &Target) -> f32 {
    let graph = &function.graph;
    let work: u32 = nodes.iter().map(|&node| target.cost(graph[node].op)).sum();
    let mut ready: Vec<u32> = Vec::new();
    for (index, &node) in nodes.iter().enumerate().take(32) {
        let operands = nodes[..index].iter().zip(&ready).filter(|(earlier, _)| graph[node].args.contains(earlier));
        ready.push(operands.map(|(_, &ready)| ready).max().unwrap_or(0) + target.latency(graph[node].op));
    }
    (work as f32 / target.width as f32).max(ready.into_iter().max().unwrap_or(0) as f32)
}

fn selections(a: &Edge, b: &Edge) -> u32 {
    a.args.iter().zip(&b.args).filter(|(a, b)| a != b).count() as u32
}

fn branching_cycles(function: &Function, sides: &[Side; 2], target: &Target) -> f32 {
    let mean = sides.iter().map(|side| cycles(function, &side.nodes, target)).sum::<f32>() / 2.0;
    let moves = if sides.iter().all(|side| side.nodes.is_empty()) { 0.5 } else { 0.0 };
    let jumps = if sides.iter().any(|side| side.nodes.is_empty()) { 0.5 } else { 1.0 };
    // Nothing overlaps with a branch, so a wide machine idles on both sides of it.
    let idle = if target.width > 1 { 2.0 } else { 0.0 };
    1.0 + mean + moves + jumps * target.branch_penalty as f32 + idle
}

fn converted_cycles(function: &Function, sides: &[Side; 2], predicated: u32, target: &Target) -> f32 {
    let both: Vec<NodeId> = sides.iter().flat_map(|side| &side.nodes).copied().collect();
    let selecting = selections(&sides[0].edge, &sides[1].edge) * target.cost(Op::Select);
    let accesses = both.iter().filter(|&&node| function.graph[node].op.access_width().is_some()).count();
    let addressing = if target.predicates { 0 } else { predicated };
    cycles(function, &both, target).max(accesses as f32 / target.memory_ports as f32)
        + (selecting + addressing).div_ceil(target.width) as f32
}

/// Joins the branch of `id` with that of a short block that only it leads to, if they share their other target.
fn join_branches(function: &mut Function, cfg: &Cfg, loops: &Loops, id: BlockId, context: &mut Context) -> bool {
    let Exit::Branch { condition, edges, .. } = function.blocks[id].exit.clone() else { return false };
    for near in 0..2 {
        let (second, shared) = (edges[near].block, &edges[1 - near]);
        let block = function.blocks[second].clone();
        let Exit::Branch { condition: inner, edges: onward, likely: None } = block.exit else { continue };
        let Some(common) = onward.iter().position(|edge| edge.block == shared.block) else { continue };
        // The test that closes a loop stays as it is, so that the loop can still be counted.
        let closes = |edge: &Edge| loops.headed_by(edge.block).is_some() && cfg.dominates(edge.block, second);
        let selects = selections(shared, &onward[common]);
        if cfg.predecessors(second).len() != 1
            || !block.params.is_empty()
            || onward.iter().any(closes)
            || selects > 0 && !context.target.has(Op::Select)
            || !block.nodes.iter().all(|&node| context.is_speculatable(function, node))
            || cycles(function, &block.nodes, context.target) + selects as f32 > 3.0
        {
            continue;
        }
        let line = function.graph[condition].line;
        function.blocks[id].nodes.extend(block.nodes);
        let sides = if near == 0 { [&onward[common], shared] } else { [shared, &onward[common]] };
        let shared = selected(function, id, condition, sides, line);
        let condition = function.append(id, |builder| {
            builder.line = line;
            let reaches = builder.with_constant(if near == 0 { Op::Ne } else { Op::Eq }, condition, 0);
            let passes = builder.with_constant(if common == 1 { Op::Ne } else { Op::Eq }, inner, 0);
            builder.binary(Op::And, reaches, passes)
        });
        function.blocks[id].exit =
            Exit::Branch { condition, edges: [onward[1 - common].clone(), shared], likely: None };
        context.done(line, "joined two branches into one");
        return true;
    }
    false
}
