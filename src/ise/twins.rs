//! Merges near twins into one instruction with a mode, by anti-unification.
//!
//! Each value is seen as a core, which is an operand or an operation on several values, inside a wrapping of shifts,
//! masks and tables. Twins have the same tree of cores, up to an operation of the same kind (add or subtract).
//! Where they differ, the mode selects.

use std::hash::BuildHasher;

use cranelift_entity::EntityRef;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::design::{Design, extremes, field_for};
use crate::ir::{Args, Builder, Formula, Graph, NodeId, Op};
use crate::machine::ImmediateField;

pub const MAX_MODES: usize = 4;

/// Operations of one kind share most of their logic.
fn kind(op: Op) -> Op {
    match op {
        Op::Sub => Op::Add,
        Op::Or | Op::Xor => Op::And,
        Op::MinU | Op::MaxS | Op::MaxU => Op::MinS,
        Op::ShrU | Op::ShrS | Op::Rotr => Op::Shl,
        Op::Input(_) => Op::Input(0),
        Op::Const(_) | Op::Immediate(_) => Op::Const(0),
        _ if op.negated().is_some() => Op::Eq,
        _ => op,
    }
}

/// An operation on one value, with its literal second operand if it has one.
type Wrapper = (Op, Option<Op>);

/// One of the twins.
struct Twin<'a> {
    does: &'a Formula,
    /// For each node, a hash of its tree of cores.
    skeletons: Vec<u64>,
    /// The merged instruction's number for each of its inputs, once that is settled.
    inputs: FxHashMap<u8, u8>,
}

impl<'a> Twin<'a> {
    fn new(does: &'a Formula) -> Self {
        let mut twin = Self { does, skeletons: Vec::new(), inputs: FxHashMap::default() };
        for (id, node) in does.graph.iter() {
            let operands = node.args.iter().map(|arg| twin.skeletons[arg.index()]);
            let skeleton = match twin.wrapper(id) {
                Some((Op::Lookup(_), _)) => FxBuildHasher.hash_one(operands.collect_vec()),
                Some(_) => twin.skeletons[node.args[0].index()],
                None if kind(node.op).is_commutative() => {
                    FxBuildHasher.hash_one((kind(node.op), operands.sorted().collect_vec()))
                }
                None => FxBuildHasher.hash_one((kind(node.op), operands.collect_vec())),
            };
            twin.skeletons.push(skeleton);
        }
        twin
    }

    fn wrapper(&self, node: NodeId) -> Option<Wrapper> {
        let graph = &self.does.graph;
        match (graph[node].op, &graph[node].args[..]) {
            (op @ Op::Lookup(_), _) => Some((op, None)),
            (op, &[_, literal]) if matches!(kind(op), Op::Shl | Op::And | Op::Add) => {
                Some((op, Some(graph[literal].op))).filter(|_| kind(graph[literal].op) == Op::Const(0))
            }
            _ => None,
        }
    }

    /// The core of `node`, and what wraps it, from the inside out.
    fn unwrapped(&self, mut node: NodeId) -> (NodeId, Vec<Wrapper>) {
        let mut wrappers = Vec::new();
        while let Some(wrapper) = self.wrapper(node) {
            wrappers.insert(0, wrapper);
            node = self.does.graph[node].args[0];
        }
        (node, wrappers)
    }

    fn roots(&self) -> impl Iterator<Item = NodeId> + '_ {
        self.does.outputs.iter().chain(&self.does.effects).copied()
    }

    /// How badly `node` suits `other_node` of `other` as a partner.
    fn distance(&self, node: NodeId, other: &Twin, other_node: NodeId) -> usize {
        let ((core, wrappers), (other_core, other_wrappers)) = (self.unwrapped(node), other.unwrapped(other_node));
        let input = |twin: &Twin, core: NodeId| match twin.does.graph[core].op {
            Op::Input(index) => twin.inputs.get(&index).copied(),
            _ => None,
        };
        let skeletons = usize::from(self.skeletons[node.index()] != other.skeletons[other_node.index()]);
        let inputs = usize::from(input(self, core) != input(other, other_core));
        100 * skeletons
            + 4 * inputs
            + wrappers.len().abs_diff(other_wrappers.len())
            + usize::from(wrappers != other_wrappers)
    }
}

/// Equal for formulas that may be twins.
pub fn skeleton(does: &Formula) -> u64 {
    let twin = Twin::new(does);
    FxBuildHasher.hash_one((does.outputs.len(), twin.roots().map(|root| twin.skeletons[root.index()]).collect_vec()))
}

/// One design that does each of `designs`, by the value of its last immediate.
pub fn merged(designs: &[&Design]) -> Option<Design> {
    if designs.len() > MAX_MODES || !designs.iter().map(|design| skeleton(&design.does)).all_equal() {
        return None;
    }
    let count = designs.iter().map(|design| design.immediates.len()).max()?;
    let shared = |index: usize| {
        field_for(
            designs.iter().filter_map(move |design| design.immediates.get(index)).flat_map(|&field| extremes(field)),
        )
    };
    let mut immediates: Vec<ImmediateField> = (0..count).map(shared).collect();
    immediates.push(field_for(0..designs.len() as u32));
    let mut graph = Graph::default();
    let twins = designs.iter().map(|design| Twin::new(&design.does)).collect_vec();
    let mut merger =
        Merger { builder: Builder::new(&mut graph), twins, mode: count as u8, cores: FxHashMap::default() };
    let roots = merger.twins.iter().map(|twin| twin.roots().collect_vec()).collect_vec();
    let merge_root = |index: usize| merger.value(&roots.iter().map(|roots| roots[index]).collect_vec());
    let roots: Vec<NodeId> = (0..roots[0].len()).map(merge_root).collect::<Option<_>>()?;
    let (outputs, effects) = roots.split_at(designs[0].does.outputs.len());
    let does = Formula::new(&graph, outputs, effects);
    let accesses = |does: &Formula| does.operations().filter(|op| !op.is_pure()).count();
    let has_mode = does.graph.iter().any(|(_, node)| node.op == Op::Immediate(count as u8));
    immediates.truncate(count + usize::from(has_mode));
    (accesses(&does) == accesses(&designs[0].does)).then_some(Design { does, immediates })
}

struct Merger<'a, 'g> {
    builder: Builder<'g>,
    twins: Vec<Twin<'a>>,
    mode: u8,
    cores: FxHashMap<Vec<NodeId>, NodeId>,
}

impl Merger<'_, '_> {
    /// The node that is `nodes[mode]` of each twin.
    fn value(&mut self, nodes: &[NodeId]) -> Option<NodeId> {
        let (cores, mut wrappers): (Vec<NodeId>, Vec<Vec<Wrapper>>) =
            self.twins.iter().zip(nodes).map(|(twin, &node)| twin.unwrapped(node)).unzip();
        let mut value = match self.cores.get(&cores) {
            Some(&known) => known,
            None => self.core(&cores)?,
        };
        self.cores.insert(cores, value);
        // The index is chosen before the tables, so that they share their decoding and any equal columns.
        let first_table = |own: &Vec<Wrapper>| own.iter().position(|(op, _)| matches!(op, Op::Lookup(_)));
        while let Some(places) = wrappers.iter().map(first_table).collect::<Option<Vec<usize>>>() {
            let inner = wrappers.iter_mut().zip(places).map(|(own, place)| own.drain(..place).collect());
            let index = self.wrapped(value, &inner.collect_vec());
            value = self.wrapped(index, &wrappers.iter_mut().map(|own| vec![own.remove(0)]).collect_vec());
        }
        Some(self.wrapped(value, &wrappers))
    }

    fn wrapped(&mut self, value: NodeId, wrappers: &[Vec<Wrapper>]) -> NodeId {
        let builder = &mut self.builder;
        let mut wrap = |inner: NodeId, &(op, literal): &Wrapper| {
            let args: Args = [inner].into_iter().chain(literal.map(|literal| builder.op(literal, &[]))).collect();
            builder.op(op, &args)
        };
        let each = wrappers.iter().map(|own| own.iter().fold(value, &mut wrap)).collect_vec();
        self.select(&each)
    }

    fn core(&mut self, cores: &[NodeId]) -> Option<NodeId> {
        let mut nodes = self.twins.iter().zip(cores).map(|(twin, &core)| twin.does.graph[core].clone()).collect_vec();
        if !nodes.iter().map(|node| kind(node.op)).all_equal() {
            return None;
        }
        if nodes[0].op.is_floating() {
            let leaves = self.leaves(nodes.iter().map(|node| node.op).collect());
            return Some(self.select(&leaves));
        }
        let lead = nodes.iter().position(|node| !node.op.is_commutative()).unwrap_or(0);
        let wanted = nodes[lead].args.clone();
        for (twin, node) in self.twins.iter().zip(&mut nodes).filter(|(_, node)| node.op.is_commutative()) {
            let distance = |own: usize, place: usize| twin.distance(node.args[own], &self.twins[lead], wanted[place]);
            if distance(1, 0) + distance(0, 1) < distance(0, 0) + distance(1, 1) {
                node.args.swap(0, 1);
            }
        }
        let operand = |place: usize| self.value(&nodes.iter().map(|node| node.args[place]).collect_vec());
        let args: Args = (0..wanted.len()).map(operand).collect::<Option<_>>()?;
        if !nodes[0].op.is_pure() {
            return Some(self.builder.op(nodes[0].op, &args));
        }
        let each = nodes.iter().map(|node| self.builder.op(node.op, &args)).collect_vec();
        Some(self.select(&each))
    }

    /// Each twin's leaf. An input that is new takes the number that another twin has here, if that is free.
    fn leaves(&mut self, ops: Vec<Op>) -> Vec<NodeId> {
        let settled =
            |(twin, op): (&Twin, &Op)| if let Op::Input(index) = op { twin.inputs.get(index).copied() } else { None };
        let preferred = self.twins.iter().zip(&ops).find_map(settled);
        let leaf = |(twin, op): (&mut Twin, Op)| {
            let Op::Input(index) = op else { return self.builder.op(op, &[]) };
            let free = preferred.into_iter().chain(0..u8::MAX).find(|number| !twin.inputs.values().contains(number));
            self.builder.op(Op::Input(*twin.inputs.entry(index).or_insert(free.unwrap_or(0))), &[])
        };
        self.twins.iter_mut().zip(ops).map(leaf).collect()
    }

    fn select(&mut self, each: &[NodeId]) -> NodeId {
        if each.len() == 1 {
            return each[0];
        }
        let half = each.len().next_power_of_two() / 2;
        let (low, high) = (self.select(&each[..half]), self.select(&each[half..]));
        let mode = self.builder.op(Op::Immediate(self.mode), &[]);
        let bit = if self.twins.len() == 2 { mode } else { self.builder.with_constant(Op::And, mode, half as u32) };
        self.builder.op(Op::Select, &[bit, high, low])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `rs1 outer (rs2 shift amount)`.
    fn design(outer: Op, shift: Op, amount: u32) -> Design {
        let mut graph = Graph::default();
        let mut builder = Builder::new(&mut graph);
        let [a, b] = [0, 1].map(|index| builder.op(Op::Input(index), &[]));
        let shifted = builder.with_constant(shift, b, amount);
        let output = builder.binary(outer, a, shifted);
        Design { does: Formula::new(&graph, &[output], &[]), immediates: Vec::new() }
    }

    #[test]
    fn each_mode_does_what_its_twin_does() {
        let twins = [design(Op::Add, Op::Shl, 2), design(Op::Sub, Op::Shl, 0), design(Op::Sub, Op::Rotr, 9)];
        let both = merged(&twins.iter().collect_vec()).unwrap();
        assert_eq!(both.immediates[0].bits, 2);
        let mut random = fastrand::Rng::with_seed(1);
        for (mode, twin) in (0..).zip(&twins) {
            let inputs = [random.u32(..), random.u32(..)];
            assert_eq!(both.does.evaluate(&inputs, &[mode]), twin.does.evaluate(&inputs, &[]));
            let fixed = both.does.substituted(|op| (op == Op::Immediate(0)).then_some(Op::Const(mode)));
            assert!(fixed.operations().eq(twin.does.operations()));
        }
    }

    #[test]
    fn operations_of_different_kinds_are_no_twins() {
        assert_eq!(merged(&[&design(Op::Add, Op::Shl, 2), &design(Op::Xor, Op::Shl, 2)]), None);
    }
}
