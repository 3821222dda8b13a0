//! Adds operations to a graph in canonical form, and reuses the ones that it has added before.

use rustc_hash::FxHashMap;

use super::{Access, Args, Graph, Line, Node, NodeId, Op};

/// Builds canonical nodes. A pure operation is simplified, and shared with an equal one that is still in scope.
pub struct Builder<'g> {
    pub graph: &'g mut Graph,
    /// The source line of the nodes that are added next.
    pub line: Line,
    /// Whether simple operations may fuse into richer ones (two shifts into a rotation). Code generation turns this
    /// off once it has spelled out what the machine lacks.
    pub raising: bool,
    /// How many rules are being applied, one inside another.
    pub(super) depth: u32,
    available: FxHashMap<(Op, Args), NodeId>,
    scoped: Vec<(Op, Args)>,
    added: Vec<NodeId>,
}

impl<'g> Builder<'g> {
    pub fn new(graph: &'g mut Graph) -> Self {
        let (available, scoped, added) = Default::default();
        Self { graph, line: Line::default(), raising: true, depth: 0, available, scoped, added }
    }

    pub fn constant(&mut self, value: u32) -> NodeId {
        self.graph.constant(value)
    }

    /// A node with the value of `op` applied to `args`.
    pub fn op(&mut self, op: Op, args: &[NodeId]) -> NodeId {
        if !op.is_pure() {
            return self.access(op, args, Access::default());
        }
        let mut args = Args::from(args);
        if op.is_commutative() {
            args.sort_by_key(|&arg| (matches!(self.graph[arg].op, Op::Const(_) | Op::Immediate(_)), arg));
        }
        if let Some(simpler) = self.simplified(op, &args) {
            return simpler;
        }
        let key = (op, args);
        if let Some(&node) = self.available.get(&key) {
            return node;
        }
        let node = self.graph.push(op, &key.1, self.line);
        self.scoped.push(key.clone());
        self.available.insert(key, node);
        self.added.push(node);
        node
    }

    pub fn binary(&mut self, op: Op, a: NodeId, b: NodeId) -> NodeId {
        self.op(op, &[a, b])
    }

    /// `op` applied to `a` and a constant.
    pub fn with_constant(&mut self, op: Op, a: NodeId, b: u32) -> NodeId {
        let b = self.constant(b);
        self.op(op, &[a, b])
    }

    pub fn negate(&mut self, value: NodeId) -> NodeId {
        let zero = self.constant(0);
        self.binary(Op::Sub, zero, value)
    }

    /// The low `bits` bits of `value`, 1 to 32 of them, extended to a word.
    pub fn extend(&mut self, value: NodeId, bits: u32, signed: bool) -> NodeId {
        if signed {
            let high = self.with_constant(Op::Shl, value, 32 - bits);
            self.with_constant(Op::ShrS, high, 32 - bits)
        } else {
            self.with_constant(Op::And, value, u32::MAX >> (32 - bits))
        }
    }

    /// Adds a load, a store or another operation that is not pure.
    pub fn access(&mut self, op: Op, args: &[NodeId], access: Access) -> NodeId {
        let node = self.graph.push(op, args, self.line);
        self.graph[node].access = access;
        if !op.is_floating() && op != Op::Param {
            self.added.push(node);
        }
        node
    }

    /// Adds `node`, which may be of another graph, with `args` for its operands.
    pub fn copy(&mut self, node: &Node, args: &[NodeId]) -> NodeId {
        self.line = node.line;
        if node.op.is_pure() {
            return self.op(node.op, args);
        }
        let copy = self.access(node.op, args, node.access);
        self.graph[copy].bits = node.bits;
        copy
    }

    /// The nodes that belong in a block and were added since the last call, operands first.
    pub fn take_added(&mut self) -> Vec<NodeId> {
        std::mem::take(&mut self.added)
    }

    /// A mark for [`Builder::leave_scope`]. The outermost is 0.
    pub fn scope(&self) -> usize {
        self.scoped.len()
    }

    /// Stops reusing the nodes added since `mark`, as they will not dominate what is added next.
    pub fn leave_scope(&mut self, mark: usize) {
        for key in self.scoped.drain(mark..) {
            self.available.remove(&key);
        }
    }
}
