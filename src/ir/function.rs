//! Functions in SSA form. Blocks take parameters, and edges pass arguments to them, in place of phi nodes.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};

use super::{Args, Graph, Line, NodeId, id};

id! {
    /// A basic block of a [`Function`].
    BlockId, "block"
}

id! {
    /// A stack object of a [`Function`].
    SlotId, "slot"
}

/// A jump to `block`, with a value for each of its parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub block: BlockId,
    pub args: Vec<NodeId>,
}

impl Edge {
    pub fn new(block: BlockId, args: Vec<NodeId>) -> Self {
        Self { block, args }
    }
}

/// How a block ends.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Exit {
    Jump(Edge),
    /// Takes the first edge unless the condition is zero. `likely` is the edge that the source expects, if it says.
    Branch {
        condition: NodeId,
        edges: [Edge; 2],
        likely: Option<u8>,
    },
    /// Takes the edge at `index`, which must be in range.
    Switch {
        index: NodeId,
        edges: Vec<Edge>,
    },
    /// Returns no, one or two words.
    Return(Vec<NodeId>),
    /// Is never reached by a correct program.
    #[default]
    Trap,
}

impl Exit {
    pub fn edges(&self) -> &[Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_ref(edge),
            Self::Branch { edges, .. } => edges,
            Self::Switch { edges, .. } => edges,
            Self::Return(_) | Self::Trap => &[],
        }
    }

    pub fn edges_mut(&mut self) -> &mut [Edge] {
        self.parts_mut().1
    }

    fn parts_mut(&mut self) -> (&mut [NodeId], &mut [Edge]) {
        match self {
            Self::Jump(edge) => (&mut [], std::slice::from_mut(edge)),
            Self::Branch { condition, edges, .. } => (std::slice::from_mut(condition), edges),
            Self::Switch { index, edges } => (std::slice::from_mut(index), edges),
            Self::Return(values) => (values, &mut []),
            Self::Trap => (&mut [], &mut []),
        }
    }

    /// The values that it uses itself, without the edges' arguments.
    pub fn operands(&self) -> &[NodeId] {
        match self {
            Self::Branch { condition: value, .. } | Self::Switch { index: value, .. } => std::slice::from_ref(value),
            Self::Return(values) => values,
            Self::Jump(_) | Self::Trap => &[],
        }
    }

    /// Every value that it uses, the edges' arguments included.
    pub fn uses(&self) -> impl Iterator<Item = NodeId> + '_ {
        self.operands().iter().chain(self.edges().iter().flat_map(|edge| &edge.args)).copied()
    }

    pub fn uses_mut(&mut self) -> impl Iterator<Item = &mut NodeId> {
        let (operands, edges) = self.parts_mut();
        operands.iter_mut().chain(edges.iter_mut().flat_map(|edge| &mut edge.args))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    pub params: Vec<NodeId>,
    /// Its operations in program order. Floating nodes are in no block.
    pub nodes: Vec<NodeId>,
    pub exit: Exit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub bytes: u32,
    pub align: u32,
}

/// What the source asks of the inliner.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Inlining {
    #[default]
    Allowed,
    Never,
}

/// A function. Its arguments are the entry block's parameters: words, padded as the ILP32 convention pads them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Function {
    pub graph: Graph,
    /// The first is the entry, which no edge leads to.
    pub blocks: PrimaryMap<BlockId, Block>,
    pub slots: PrimaryMap<SlotId, Slot>,
    pub variadic: bool,
    pub inlining: Inlining,
    pub line: Line,
}

impl Function {
    pub const ENTRY: BlockId = BlockId(0);

    /// The operations of all blocks.
    pub fn nodes(&self) -> impl Iterator<Item = NodeId> + '_ {
        self.blocks.values().flat_map(|block| block.nodes.iter().copied())
    }

    /// The block that defines each operation and parameter.
    pub fn homes(&self) -> SecondaryMap<NodeId, Option<BlockId>> {
        let mut homes = SecondaryMap::with_capacity(self.graph.len());
        for (id, block) in &self.blocks {
            block.params.iter().chain(&block.nodes).for_each(|&node| homes[node] = Some(id));
        }
        homes
    }

    /// Calls `visit` with the block and the value of each use, by an operation or by an exit.
    pub fn for_each_use(&self, mut visit: impl FnMut(BlockId, NodeId)) {
        for (id, block) in &self.blocks {
            let operands = block.nodes.iter().flat_map(|&node| self.graph[node].args.iter().copied());
            operands.chain(block.exit.uses()).for_each(|value| visit(id, value));
        }
    }

    pub fn use_counts(&self) -> SecondaryMap<NodeId, u32> {
        let mut counts = SecondaryMap::with_capacity(self.graph.len());
        self.for_each_use(|_, value| counts[value] += 1);
        counts
    }

    /// Whether each value is used outside its block's operations: in another block, or by an exit.
    pub fn live_out(&self) -> SecondaryMap<NodeId, bool> {
        let homes = self.homes();
        let mut live = SecondaryMap::with_capacity(self.graph.len());
        self.for_each_use(|block, value| live[value] |= homes[value] != Some(block));
        self.blocks.values().flat_map(|block| block.exit.uses()).for_each(|value| live[value] = true);
        live
    }

    /// Replaces each use of a value by what `replace` gives for it.
    pub fn replace_uses(&mut self, mut replace: impl FnMut(NodeId) -> NodeId) {
        for block in self.blocks.values_mut() {
            for &node in &block.nodes {
                self.graph[node].args.iter_mut().for_each(|arg| *arg = replace(*arg));
            }
            block.exit.uses_mut().for_each(|value| *value = replace(*value));
        }
    }

    /// The values that edges pass to each parameter.
    pub fn param_sources(&self) -> SecondaryMap<NodeId, Args> {
        let mut sources: SecondaryMap<NodeId, Args> = SecondaryMap::new();
        for edge in self.blocks.values().flat_map(|block| block.exit.edges()) {
            self.blocks[edge.block].params.iter().zip(&edge.args).for_each(|(&param, &arg)| sources[param].push(arg));
        }
        sources
    }

    /// Removes the operations and block parameters that no effect, branch or return needs.
    pub fn remove_dead_code(&mut self) {
        let sources = self.param_sources();
        let mut pending: Vec<NodeId> = self.nodes().filter(|&node| self.graph[node].has_effect()).collect();
        pending.extend(self.blocks.values().flat_map(|block| block.exit.operands()));
        pending.extend(&self.blocks[Self::ENTRY].params);
        let mut live = vec![false; self.graph.len()];
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut live[node.index()], true) {
                pending.extend(self.graph[node].args.iter().chain(&sources[node]));
            }
        }
        self.retain_params(|param| live[param.index()]);
        self.blocks.values_mut().for_each(|block| block.nodes.retain(|node| live[node.index()]));
    }

    /// Removes the block parameters that `keep` rejects, and the arguments passed to them.
    pub fn retain_params(&mut self, keep: impl Fn(NodeId) -> bool) {
        for id in self.blocks.keys() {
            let mut exit = std::mem::take(&mut self.blocks[id].exit);
            for edge in exit.edges_mut() {
                let mut params = self.blocks[edge.block].params.iter();
                edge.args.retain(|_| params.next().is_some_and(|&param| keep(param)));
            }
            self.blocks[id].exit = exit;
        }
        self.blocks.values_mut().for_each(|block| block.params.retain(|&param| keep(param)));
    }
}
