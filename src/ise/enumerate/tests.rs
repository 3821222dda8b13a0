//! The enumerator against the definition, applied to every subset of small random graphs.

use super::*;
use crate::ise::dfg::{DfgNode, Operand, Role};

/// A graph of `size` nodes with few labels. With `memory`, some are ordered loads and stores.
pub fn random_dfg(random: &mut fastrand::Rng, size: u32, memory: bool) -> Dfg {
    let mut nodes: Vec<DfgNode> = Vec::new();
    let reach = random.u32(2..=size.max(2));
    for vertex in 0..size {
        let mut node = DfgNode { label: random.u64(..3), live_out: random.u8(..8) == 0, ..DfgNode::default() };
        node.commutative = node.label == 0;
        node.role = [Role::Forbidden, Role::Access, Role::Pure, Role::Pure, Role::Pure][random.usize(..5)];
        if node.role == Role::Access && !memory {
            node.role = Role::Pure;
        }
        for _ in 0..if vertex == 0 { 0 } else { random.usize(..4).min(random.usize(1..4)) } {
            node.operands.push(Operand::Vertex(random.u32(vertex.saturating_sub(reach)..vertex)));
        }
        if node.role == Role::Access {
            node.follows = (0..vertex).filter(|&v| nodes[v as usize].role != Role::Pure && random.bool()).collect();
        }
        nodes.push(node);
    }
    for vertex in 0..size {
        let is_sink = !nodes.iter().any(|node| node.sources().any(|source| source == vertex));
        let node = &mut nodes[vertex as usize];
        node.live_out |= is_sink && node.role != Role::Access;
    }
    Dfg::new(nodes).unwrap()
}

#[derive(Default)]
pub struct Listing(pub Vec<(Vec<Vertex>, bool)>);

impl Visitor for Listing {
    fn visit(&mut self, subgraph: Subgraph) {
        let mut members = Vec::new();
        subgraph.write_members(&mut members);
        self.0.push((members, subgraph.is_connected()));
    }

    fn merge(&mut self, later: Self) {
        self.0.extend(later.0);
    }
}

/// Whether the subset is connected, if it is valid.
fn judge(dfg: &Dfg, bounds: &Bounds, set: u32) -> Option<bool> {
    let has = |vertex: Vertex| set >> vertex & 1 != 0;
    let all = || (0..).zip(dfg.nodes());
    let members = || all().filter(|(vertex, _)| has(*vertex));
    let mut after_leaving = 0u32;
    for (vertex, node) in all() {
        let from_outside = node.predecessors().any(|earlier| after_leaving >> earlier & 1 != 0);
        if has(vertex) && (from_outside || node.role == Role::Forbidden) {
            return None;
        }
        after_leaving |= u32::from(!has(vertex) && (from_outside || node.predecessors().any(has))) << vertex;
    }
    let inputs = members().flat_map(|(_, node)| node.sources()).fold(0u32, |bits, source| bits | 1 << source) & !set;
    let read_outside = |vertex| all().any(|(user, node)| !has(user) && node.sources().any(|source| source == vertex));
    let outputs = members().filter(|(vertex, node)| node.live_out || read_outside(*vertex)).count();
    let accesses = members().filter(|(_, node)| node.role == Role::Access).count();
    let mut part: Vec<Vertex> = (0..32).collect();
    for (vertex, node) in members() {
        for source in node.sources().filter(|&source| has(source)) {
            let (from, to) = (part[source as usize], part[vertex as usize]);
            part.iter_mut().filter(|part| **part == from).for_each(|part| *part = to);
        }
    }
    let apart = |a: Vertex, b: Vertex| has(b) && part[a as usize] != part[b as usize];
    let ordered_parts = members().any(|(vertex, node)| node.follows.iter().any(|&earlier| apart(vertex, earlier)));
    let fits = inputs.count_ones() as usize <= bounds.ports.inputs && outputs <= bounds.ports.outputs;
    (fits && accesses <= bounds.accesses && !ordered_parts).then(|| !all().any(|(v, _)| apart(set.trailing_zeros(), v)))
}

fn listed(dfg: &Dfg, bounds: &Bounds) -> Vec<(u32, bool)> {
    let listing = enumerate(dfg, bounds, Listing::default).unwrap().visitor.0;
    let mut sets: Vec<_> = listing
        .iter()
        .map(|(members, connected)| (members.iter().map(|member| 1 << member).sum(), *connected))
        .collect();
    sets.sort_unstable();
    sets
}

#[test]
fn every_valid_subset_is_visited_once() {
    let mut random = fastrand::Rng::with_seed(7);
    for round in 0..1500 {
        let (size, memory) = (random.u32(1..=12), round % 2 == 1);
        let dfg = random_dfg(&mut random, size, memory);
        let ports = Ports { inputs: random.usize(1..=6), outputs: random.usize(1..=5) };
        let bounds = Bounds { accesses: if memory { random.usize(1..=3) } else { 0 }, ..Bounds::exact(ports) };
        let expected: Vec<_> = (1..1 << size).filter_map(|set| Some((set, judge(&dfg, &bounds, set)?))).collect();
        assert_eq!(listed(&dfg, &bounds), expected, "{bounds:?} on {:#?}", dfg.nodes());
    }
}

#[test]
fn a_budget_keeps_the_small_subgraphs_and_says_so() {
    let dfg = random_dfg(&mut fastrand::Rng::with_seed(3), 30, false);
    let exact = Bounds { disconnected: Disconnected::None, ..Bounds::exact(Ports { inputs: 8, outputs: 4 }) };
    let budgeted = Bounds { steps: Some(20), ..exact };
    let (all, some) = (listed(&dfg, &exact), listed(&dfg, &budgeted));
    assert!(some.len() < all.len() && some.iter().all(|set| all.contains(set)));
    assert!(all.iter().filter(|(set, _)| set.count_ones() <= 2).all(|set| some.contains(set)));
    assert!(enumerate(&dfg, &budgeted, Counts::default).unwrap().cut);
    assert!(!enumerate(&dfg, &exact, Counts::default).unwrap().cut);
}

#[test]
fn threads_share_one_root_and_keep_the_order() {
    // A binary tree of 27 nodes. Its root is in 677 * 131 subgraphs, which takes several turns.
    let node = |vertex: Vertex| {
        let children = [1, 2].map(|side| 2 * (26 - vertex) + side).into_iter().filter(|&child| child < 27);
        let operands = children.map(|child| Operand::Vertex(26 - child)).collect();
        DfgNode { operands, role: Role::Pure, live_out: vertex == 26, ..DfgNode::default() }
    };
    let (dfg, bounds) =
        (Dfg::new((0..27).map(node).collect()).unwrap(), Bounds::exact(Ports { inputs: 16, outputs: 1 }));
    let [alone, together] = [1, 3].map(|threads| {
        let pool = crate::toolchain::thread_pool(threads).unwrap();
        pool.install(|| enumerate(&dfg, &bounds, Listing::default)).unwrap().visitor.0
    });
    assert_eq!(alone.iter().filter(|(members, _)| members.contains(&26)).count(), 677 * 131);
    assert!(alone == together);
}
