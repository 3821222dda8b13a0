//! Puts chains of one associative operation into a normal order. Operands that are made from the same value are
//! combined first, so that functions such as SHA-256's sigmas are subgraphs; invariants next, so that they can leave
//! the loop; constants last. A wide machine gets a tree with the shortest critical path (Baer and Bovet's method).

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::Context;
use super::target::Target;
use crate::ir::{BlockId, Cfg, Function, Graph, Line, Loops, NodeId, Op};

/// An operand of a chain, or several that have been combined.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Operand {
    /// The cycle in which it can be ready. It decides the order on a wide machine.
    ready: u32,
    /// The place in the block at which the chain used it.
    place: u32,
    value: NodeId,
    /// How many loops are around its definition.
    depth: u32,
    negative: bool,
}

pub fn run(function: &mut Function, context: &mut Context) -> bool {
    let (uses, homes) = (function.use_counts(), function.homes());
    let mut inner: SecondaryMap<NodeId, bool> = SecondaryMap::new();
    let mut addresses: SecondaryMap<NodeId, bool> = SecondaryMap::new();
    for node in function.nodes() {
        let (graph, op) = (&function.graph, function.graph[node].op);
        for &arg in graph[node].args.iter().filter(|&&arg| uses[arg] == 1 && homes[arg] == homes[node]) {
            if chain_of(op).is_some() && chain_of(graph[arg].op) == chain_of(op) {
                inner[arg] = true;
            }
        }
        if op.access_width().is_some() {
            addresses[graph[node].args[0]] = true;
        }
    }
    if inner.is_empty() {
        return false;
    }
    let loops = Loops::new(&Cfg::of(function));
    let mut ready = SecondaryMap::new();
    let mut places = SecondaryMap::new();
    let mut changed = false;
    for id in function.blocks.keys() {
        let nodes = std::mem::take(&mut function.blocks[id].nodes);
        nodes.iter().zip(0..).for_each(|(&node, place)| places[node] = place);
        let carried = carried_params(function, id, &loops, &uses);
        let mut chains = Chains { graph: &mut function.graph, target: context.target, placed: Vec::new() };
        let mut accesses = 0;
        for (&node, place) in nodes.iter().zip(0..).filter(|&(&node, _)| !inner[node]) {
            let (op, line) = (chains.graph[node].op, chains.graph[node].line);
            let ready_here = |value: NodeId| if homes[value] == Some(id) { ready[value] } else { 0 };
            let Some(chain) = chain_of(op).filter(|_| chains.graph[node].args.iter().any(|&arg| inner[arg])) else {
                accesses += u32::from(op.access_width().is_some());
                let port = if op.access_width().is_some() { accesses / context.target.memory_ports } else { 0 };
                let operands = chains.graph[node].args.iter().map(|&arg| ready_here(arg));
                ready[node] = operands.fold(port, u32::max) + context.target.latency(op);
                chains.placed.push((place, node));
                continue;
            };
            let mut operands = flatten(chains.graph, node, &inner, &places);
            for operand in &mut operands {
                operand.ready = if carried.contains(&operand.value) { LATE } else { ready_here(operand.value) };
                operand.depth = homes[operand.value].map_or(0, |home| loops.depth(home));
            }
            let root = chains.rebuild(chain, operands, loops.depth(id), addresses[node], line);
            // The root keeps its id, so that its users need not change.
            let zero = chains.graph.constant(0);
            let target = &mut chains.graph[node];
            (target.op, target.args) = (Op::Sub, [root.value, zero][..].into());
            if root.negative {
                target.args.swap(0, 1);
            }
            ready[node] = root.ready % LATE;
            chains.placed.push((place, node));
            context.done(line, "put a chain of operations into normal order");
            changed = true;
        }
        chains.placed.sort_by_key(|&(place, _)| place);
        function.blocks[id].nodes = chains.placed.into_iter().map(|(_, node)| node).collect();
    }
    changed
}

/// When an accumulator counts as ready, so that it is added last and its recurrence is one operation long.
const LATE: u32 = 1 << 24;

fn carried_params(function: &Function, block: BlockId, loops: &Loops, uses: &SecondaryMap<NodeId, u32>) -> Vec<NodeId> {
    let params = function.blocks[block].params.iter().copied();
    params.filter(|&param| loops.headed_by(block).is_some() && uses[param] == 1).collect()
}

/// The kind of chain that `op` is a link of.
fn chain_of(op: Op) -> Option<Op> {
    if op == Op::Sub { Some(Op::Add) } else { op.is_associative().then_some(op) }
}

/// The operands of the chain that ends in `root`, in the order in which it uses them.
fn flatten(
    graph: &Graph,
    root: NodeId,
    inner: &SecondaryMap<NodeId, bool>,
    places: &SecondaryMap<NodeId, u32>,
) -> Vec<Operand> {
    let mut operands = Vec::new();
    let mut pending = vec![(root, false)];
    while let Some((link, negative)) = pending.pop() {
        for (index, &value) in graph[link].args.iter().enumerate() {
            let negative = negative != (index == 1 && graph[link].op == Op::Sub);
            if inner[value] {
                pending.push((value, negative));
            } else {
                operands.push(Operand { ready: 0, place: places[link], value, depth: 0, negative });
            }
        }
    }
    operands.sort_by_key(|operand| (operand.place, operand.value));
    operands
}

/// What operands of a chain can have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Source {
    /// They move, mask or look up its bits.
    Bits(NodeId),
    Logic(NodeId),
    /// They are lanes of the same arithmetic on two words.
    Lanes([NodeId; 2]),
}

fn sources(graph: &Graph, value: NodeId) -> SmallVec<[Source; 2]> {
    let unary = |node: NodeId| match (graph[node].op, graph[node].args.as_slice()) {
        (Op::Shl | Op::ShrU | Op::ShrS | Op::Rotr | Op::And, &[x, y]) => graph.as_constant(y).map(|_| x),
        (Op::Lookup(_), &[index]) => Some(index),
        _ => None,
    };
    let whole = |part: NodeId| std::iter::successors(unary(part), |&node| unary(node)).take(3).last();
    if let Some(whole) = whole(value) {
        return smallvec![Source::Bits(whole)];
    }
    match (graph[value].op, graph[value].args.as_slice()) {
        (Op::And | Op::Or, &[a, b]) => {
            let plain = |arg: NodeId| Source::Logic(graph.with_constant(arg, Op::Xor).map_or(arg, |(value, _)| value));
            [a, b].into_iter().filter(|&arg| graph.as_constant(arg).is_none()).map(plain).collect()
        }
        (Op::Abs, &[inner]) => sources(graph, inner),
        (Op::Mul, &[a, b]) if a == b && graph[a].op == Op::Sub => sources(graph, a),
        (Op::Mul | Op::Sub, &[a, b]) => {
            whole(a).zip(whole(b)).map(|(a, b)| Source::Lanes([a.min(b), a.max(b)])).into_iter().collect()
        }
        _ => SmallVec::new(),
    }
}

/// Builds chains, and notes where in the block each new operation goes.
struct Chains<'a> {
    graph: &'a mut Graph,
    target: &'a Target,
    placed: Vec<(u32, NodeId)>,
}

impl Chains<'_> {
    fn rebuild(&mut self, op: Op, operands: Vec<Operand>, depth: u32, is_address: bool, line: Line) -> Operand {
        let (constants, operands): (Vec<Operand>, Vec<Operand>) =
            operands.into_iter().partition(|operand| self.graph.as_constant(operand.value).is_some());
        let (invariants, varying): (Vec<Operand>, Vec<Operand>) =
            operands.into_iter().partition(|operand| operand.depth < depth);
        let mut groups: Vec<Vec<Operand>> = Vec::new();
        let mut by_source: FxHashMap<Source, usize> = FxHashMap::default();
        for operand in varying {
            let sources = sources(self.graph, operand.value);
            // Operands that the program uses far apart would have to be kept until the last of them.
            let near = |group: &usize| groups[*group].last().is_some_and(|last| operand.place - last.place <= 24);
            let group =
                sources.iter().find_map(|source| by_source.get(source).copied().filter(near)).unwrap_or(groups.len());
            groups.resize(groups.len().max(group + 1), Vec::new());
            groups[group].push(operand);
            by_source.extend(sources.into_iter().map(|source| (source, group)));
        }
        let mut parts: Vec<Operand> = groups.into_iter().filter_map(|group| self.tree(op, group, line)).collect();
        let mut steady = invariants;
        steady.sort_by_key(|operand| operand.depth);
        let mut constant = constants.into_iter().reduce(|a, b| self.fold(op, a, b));
        // An access adds a constant for nothing. Elsewhere it joins the invariants, or what is ready first.
        if !is_address && (!steady.is_empty() || self.target.width > 1) {
            if steady.is_empty() { &mut parts } else { &mut steady }.extend(constant.take());
        }
        parts.extend(steady.into_iter().reduce(|a, b| self.join(op, a, b, line)));
        parts.sort_by_key(|part| part.place);
        let rest = self.tree(op, parts, line);
        let root = rest.into_iter().chain(constant).reduce(|a, b| self.join(op, a, b, line));
        root.unwrap_or_else(|| Operand { ready: 0, place: 0, value: self.graph.constant(0), depth, negative: false })
    }

    fn tree(&mut self, op: Op, operands: Vec<Operand>, line: Line) -> Option<Operand> {
        if self.target.width == 1 {
            return operands.into_iter().reduce(|a, b| self.join(op, a, b, line));
        }
        let mut waiting: BinaryHeap<Reverse<Operand>> = operands.into_iter().map(Reverse).collect();
        loop {
            let Reverse(first) = waiting.pop()?;
            let Some(Reverse(second)) = waiting.pop() else { return Some(first) };
            waiting.push(Reverse(self.join(op, first, second, line)));
        }
    }

    fn fold(&mut self, op: Op, a: Operand, b: Operand) -> Operand {
        let value = |operand: Operand| {
            let value = self.graph.as_constant(operand.value).unwrap_or(0);
            if operand.negative { value.wrapping_neg() } else { value }
        };
        let folded = op.evaluate(value(a), value(b), 0);
        Operand { value: self.graph.constant(folded), negative: false, ..a }
    }

    fn join(&mut self, op: Op, a: Operand, b: Operand, line: Line) -> Operand {
        let (op, args) = match (a.negative, b.negative) {
            (false, true) => (Op::Sub, [a.value, b.value]),
            (true, false) => (Op::Sub, [b.value, a.value]),
            _ => (op, [a.value, b.value]),
        };
        let (value, place) = (self.graph.push(op, &args, line), a.place.max(b.place));
        self.placed.push((place, value));
        let ready = a.ready.max(b.ready) + self.target.latency(op);
        Operand { ready, place, value, depth: a.depth.max(b.depth), negative: a.negative && b.negative }
    }
}
