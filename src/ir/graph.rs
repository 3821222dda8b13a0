//! The arena of operations that functions and formulas are both made of.

use std::ops::{Index, IndexMut};

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{KnownBits, Op, id};

id! {
    /// An operation in a [`Graph`], and the value that it gives.
    NodeId, "v"
}

id! {
    /// An entry of [`super::Module::tags`].
    TagId, "tag"
}

id! {
    /// A load or a store of the source.
    SiteId, "site"
}

/// A node's operands.
pub type Args = SmallVec<[NodeId; 4]>;

/// A source line: an index into [`super::Module::files`], and a line counted from 1, or 0 if it is not known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Line {
    pub file: u32,
    pub number: u32,
}

/// What the source says of a load or a store. The default promises nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Access {
    /// The C type that it accesses.
    pub tag: Option<TagId>,
    pub volatile: bool,
    /// Whether it reads memory that nothing ever writes, so that it is ordered with nothing.
    pub constant: bool,
    /// The address is a multiple of two to this power.
    pub align_log2: u8,
    /// The access of the source that it is, or is a copy of.
    pub site: Option<SiteId>,
    pub restrict: Restrict,
}

/// What `restrict` promises of an access, with a bit for each such pointer of the function. It holds within one call,
/// and only between fences: an inlined copy must lose it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Restrict {
    /// The pointers that its address is surely computed from.
    pub based_on: u32,
    /// Those that it surely is not computed from.
    pub apart_from: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub op: Op,
    pub args: Args,
    pub line: Line,
    /// True of the value wherever it is computed.
    pub bits: KnownBits,
    pub access: Access,
}

impl Node {
    /// Whether it must run even if nothing uses its value.
    pub fn has_effect(&self) -> bool {
        self.op.has_effect() || self.access.volatile
    }
}

/// Nodes by id. Make them with a [`super::Builder`], unless they are in canonical form already.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Graph {
    nodes: PrimaryMap<NodeId, Node>,
    floating: FxHashMap<Op, NodeId>,
}

impl Graph {
    /// Adds a node exactly as given. A floating one that the graph already has is not added again.
    pub fn insert(&mut self, node: Node) -> NodeId {
        if node.op.is_floating() {
            *self.floating.entry(node.op).or_insert_with(|| self.nodes.push(node))
        } else {
            self.nodes.push(node)
        }
    }

    /// Adds an operation without simplifying it.
    pub fn push(&mut self, op: Op, args: &[NodeId], line: Line) -> NodeId {
        self.insert(Node { op, args: args.into(), line, bits: self.bits_of(op, args), access: Access::default() })
    }

    /// The one node for a floating operation, or a new block parameter.
    pub fn leaf(&mut self, op: Op) -> NodeId {
        self.push(op, &[], Line::default())
    }

    pub fn constant(&mut self, value: u32) -> NodeId {
        self.leaf(Op::Const(value))
    }

    /// What would be known of `op` applied to `args`.
    pub fn bits_of(&self, op: Op, args: &[NodeId]) -> KnownBits {
        let operands: SmallVec<[KnownBits; 3]> = args.iter().take(3).map(|&arg| self[arg].bits).collect();
        KnownBits::of(op, &operands)
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// The nodes in the order that they were added.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (NodeId, &Node)> + ExactSizeIterator {
        self.nodes.iter()
    }

    pub fn as_constant(&self, node: NodeId) -> Option<u32> {
        match self[node].op {
            Op::Const(value) => Some(value),
            _ => None,
        }
    }

    /// The two operands of `node`, if it is `op`.
    pub fn as_binary(&self, node: NodeId, op: Op) -> Option<(NodeId, NodeId)> {
        let node = &self[node];
        (node.op == op).then(|| (node.args[0], node.args[1]))
    }

    /// The first operand and the constant second one of `node`, if it is `op`.
    pub fn with_constant(&self, node: NodeId, op: Op) -> Option<(NodeId, u32)> {
        let (value, constant) = self.as_binary(node, op)?;
        Some((value, self.as_constant(constant)?))
    }

    /// An address as a base and a constant offset from it.
    pub fn base_and_offset(&self, address: NodeId) -> (NodeId, u32) {
        self.with_constant(address, Op::Add).unwrap_or((address, 0))
    }

    /// The address that an access has if it happens, with its condition if it is predicated, and whether it happens
    /// when that is not zero.
    pub fn predicated_address(&self, access: NodeId) -> (NodeId, Option<(NodeId, bool)>) {
        let address = self[access].args[0];
        match (self[address].op, &self[address].args[..]) {
            (Op::Select, &[condition, a, b]) if self[b].op == Op::Nowhere => (a, Some((condition, true))),
            (Op::Select, &[condition, a, b]) if self[a].op == Op::Nowhere => (b, Some((condition, false))),
            _ => (address, None),
        }
    }

    /// Whether the node may run where the program would not have run it.
    pub fn is_speculatable(&self, node: NodeId) -> bool {
        match self[node].op {
            Op::Lookup(table) => (self[self[node].args[0]].bits.possible() as usize) < table.entries().len(),
            op => op.is_pure(),
        }
    }
}

impl Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, node: NodeId) -> &Node {
        &self.nodes[node]
    }
}

impl IndexMut<NodeId> for Graph {
    fn index_mut(&mut self, node: NodeId) -> &mut Node {
        &mut self.nodes[node]
    }
}
