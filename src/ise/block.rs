//! A basic block as a data-flow graph, with the edges of memory order.

use std::hash::BuildHasher;

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::dfg::{DfgNode, Operand, Role, Vertex};
use crate::alias::Aliases;
use crate::ir::{Function, NodeId, Op};

/// Operations of a block, after the values that they read from elsewhere.
pub(super) struct BlockGraph {
    pub nodes: Vec<DfgNode>,
    /// The function's node for each vertex.
    pub origins: Vec<NodeId>,
    /// The first vertex that is one of the operations.
    pub first_operation: Vertex,
}

impl BlockGraph {
    /// The graph of `operations`, which are a run of one block's.
    pub fn new(
        function: &Function,
        operations: &[NodeId],
        use_counts: &SecondaryMap<NodeId, u32>,
        role: impl Fn(NodeId) -> Role,
    ) -> Self {
        let graph = &function.graph;
        let mut uses_inside: FxHashMap<NodeId, u32> = operations.iter().map(|&node| (node, 0)).collect();
        let mut origins = Vec::new();
        for &arg in operations.iter().flat_map(|&node| &graph[node].args) {
            if !uses_inside.contains_key(&arg) && graph.as_constant(arg).is_none() {
                origins.push(arg);
            }
            *uses_inside.entry(arg).or_default() += 1;
        }
        let first_operation = origins.len() as Vertex;
        let mut nodes = vec![DfgNode::default(); origins.len()];
        origins.extend(operations);
        let vertices: FxHashMap<NodeId, Vertex> = origins.iter().copied().zip(0..).collect();
        let operand =
            |&arg: &NodeId| graph.as_constant(arg).map_or_else(|| Operand::Vertex(vertices[&arg]), Operand::Constant);
        nodes.extend(operations.iter().map(|&node| DfgNode {
            label: label(graph[node].op),
            commutative: graph[node].op.is_commutative(),
            operands: graph[node].args.iter().map(operand).collect(),
            follows: Vec::new(),
            role: role(node),
            live_out: use_counts[node] > uses_inside[&node],
        }));
        Self { nodes, origins, first_operation }
    }

    /// Adds the edges of memory order, as they are in `function`.
    pub fn order(&mut self, function: &Function, aliases: &Aliases) {
        let vertices: FxHashMap<NodeId, Vertex> = self.origins.iter().copied().zip(0..).collect();
        for (earlier, later) in aliases.order(&function.graph, &self.origins[self.first_operation as usize..]) {
            self.nodes[vertices[&later] as usize].follows.push(vertices[&earlier]);
        }
    }
}

fn label(op: Op) -> u64 {
    match op {
        Op::Lookup(table) => table.digest(),
        _ => FxBuildHasher.hash_one(op.name()),
    }
}
