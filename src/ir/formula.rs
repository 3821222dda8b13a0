//! What one instruction does, be it of a machine file or newly discovered.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::{Args, Builder, Graph, NodeId, Op};

/// A graph over [`Op::Input`] and [`Op::Immediate`] leaves, in which operands come before their users.
/// All of its reads, of registers and of memory, precede all of its writes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Formula {
    pub graph: Graph,
    /// The value of each register that it writes.
    pub outputs: Vec<NodeId>,
    /// Its stores, jumps and system calls, in order.
    pub effects: Vec<NodeId>,
}

impl Formula {
    /// The part of `graph` that `outputs` and `effects` need. Operands must come before their users.
    pub fn new(graph: &Graph, outputs: &[NodeId], effects: &[NodeId]) -> Self {
        let mut needed = vec![false; graph.len()];
        outputs.iter().chain(effects).for_each(|root| needed[root.index()] = true);
        for (id, node) in graph.iter().rev() {
            if needed[id.index()] {
                node.args.iter().for_each(|arg| needed[arg.index()] = true);
            }
        }
        let mut kept = Graph::default();
        let mut copies = vec![NodeId::new(0); graph.len()];
        for (id, node) in graph.iter().filter(|(id, _)| needed[id.index()]) {
            let args: Args = node.args.iter().map(|arg| copies[arg.index()]).collect();
            copies[id.index()] = kept.push(node.op, &args, node.line);
        }
        let copied = |roots: &[NodeId]| roots.iter().map(|root| copies[root.index()]).collect();
        Self { graph: kept, outputs: copied(outputs), effects: copied(effects) }
    }

    /// The canonical form, after each leaf for which `replace` gives another has been replaced by it.
    pub fn substituted(&self, replace: impl Fn(Op) -> Option<Op>) -> Self {
        let mut graph = Graph::default();
        let copies =
            self.build(&mut Builder::new(&mut graph), |builder, leaf| builder.op(replace(leaf).unwrap_or(leaf), &[]));
        let copied = |roots: &[NodeId]| roots.iter().map(|root| copies[root.index()]).collect::<Vec<_>>();
        Self::new(&graph, &copied(&self.outputs), &copied(&self.effects))
    }

    /// Adds every node to `builder`, with what `leaf` gives for each leaf. Returns the new nodes by the old ones' index.
    pub fn build(&self, builder: &mut Builder, mut leaf: impl FnMut(&mut Builder, Op) -> NodeId) -> Vec<NodeId> {
        let mut copies: Vec<NodeId> = Vec::with_capacity(self.graph.len());
        for (_, node) in self.graph.iter() {
            let args: Args = node.args.iter().map(|arg| copies[arg.index()]).collect();
            copies.push(if node.op.is_floating() { leaf(builder, node.op) } else { builder.op(node.op, &args) });
        }
        copies
    }

    /// How many registers it reads.
    pub fn input_count(&self) -> usize {
        let index = |op: Op| if let Op::Input(index) = op { usize::from(index) + 1 } else { 0 };
        self.graph.iter().map(|(_, node)| index(node.op)).max().unwrap_or(0)
    }

    /// Its operations, leaves apart.
    pub fn operations(&self) -> impl Iterator<Item = Op> + '_ {
        self.graph.iter().map(|(_, node)| node.op).filter(|op| !op.is_floating())
    }

    /// Whether it only computes registers from its operands.
    pub fn is_pure(&self) -> bool {
        self.graph
            .iter()
            .all(|(_, node)| node.op.is_pure() || matches!(node.op, Op::Const(_) | Op::Input(_) | Op::Immediate(_)))
    }

    /// The outputs of a pure formula.
    pub fn evaluate(&self, inputs: &[u32], immediates: &[u32]) -> SmallVec<[u32; 4]> {
        let mut values: SmallVec<[u32; 32]> = SmallVec::new();
        for (_, node) in self.graph.iter() {
            let operand = |index: usize| node.args.get(index).map_or(0, |arg| values[arg.index()]);
            let value = match node.op {
                Op::Const(value) => value,
                Op::Input(index) => inputs[usize::from(index)],
                Op::Immediate(index) => immediates[usize::from(index)],
                op => op.evaluate(operand(0), operand(1), operand(2)),
            };
            values.push(value);
        }
        self.outputs.iter().map(|output| values[output.index()]).collect()
    }
}
