//! The data-flow graph that the search runs on, be it of a basic block or of a DOT file.

use smallvec::SmallVec;

use crate::error::{Error, Result};

/// A node of a [`Dfg`], by its place in a topological order.
pub type Vertex = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Vertex(Vertex),
    /// Is wired into an instruction, and so uses no port.
    Constant(u32),
}

/// Whether and how a node may be part of an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Forbidden,
    Pure,
    /// A load or a store, which needs a memory port.
    Access,
}

#[derive(Clone, Debug, Default)]
pub struct DfgNode {
    /// Equal for nodes that do the same thing.
    pub label: u64,
    pub commutative: bool,
    pub operands: SmallVec<[Operand; 3]>,
    /// Nodes that must run before it, though it reads nothing from them.
    pub follows: Vec<Vertex>,
    pub role: Role,
    pub live_out: bool,
}

/// Lists of vertices in one allocation.
#[derive(Clone, Debug)]
pub(super) struct Lists {
    bounds: Vec<u32>,
    items: Vec<Vertex>,
}

impl Default for Lists {
    fn default() -> Self {
        Self { bounds: vec![0], items: Vec::new() }
    }
}

impl Lists {
    pub fn push(&mut self, list: impl IntoIterator<Item = Vertex>) {
        self.items.extend(list);
        self.bounds.push(self.items.len() as u32);
    }

    pub fn append(&mut self, later: &Self) {
        let offset = self.items.len() as u32;
        self.bounds.extend(later.bounds[1..].iter().map(|bound| offset + bound));
        self.items.extend_from_slice(&later.items);
    }

    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    #[inline]
    pub fn get(&self, index: usize) -> &[Vertex] {
        &self.items[self.bounds[index] as usize..self.bounds[index + 1] as usize]
    }
}

/// A row of bits for each vertex.
#[derive(Clone, Debug, Default)]
pub(super) struct BitRows {
    width: usize,
    words: Vec<u64>,
}

impl BitRows {
    pub fn new(rows: usize, columns: usize) -> Self {
        let width = columns.div_ceil(64);
        Self { width, words: vec![0; rows * width] }
    }

    #[inline]
    pub fn row(&self, row: Vertex) -> &[u64] {
        &self.words[row as usize * self.width..][..self.width]
    }

    #[inline]
    pub fn word(&self, row: Vertex, word: usize) -> u64 {
        self.words[row as usize * self.width + word]
    }

    pub fn set(&mut self, row: Vertex, column: usize) {
        self.words[row as usize * self.width + column / 64] |= 1 << (column % 64);
    }

    fn merge_row(&mut self, into: usize, from: usize) {
        let rows = [into, from].map(|row| row * self.width..(row + 1) * self.width);
        if let Ok([into, from]) = self.words.get_disjoint_mut(rows) {
            into.iter_mut().zip(from).for_each(|(word, more)| *word |= *more);
        }
    }

    /// Gives each vertex the bits of all its ancestors and descendants as well as its own.
    pub fn spread(mut self, nodes: &[DfgNode]) -> Self {
        let edges =
            || nodes.iter().enumerate().flat_map(|(to, node)| node.predecessors().map(move |from| (from as usize, to)));
        let mut below = self.clone();
        rayon::join(
            || edges().for_each(|(from, to)| self.merge_row(to, from)),
            || edges().rev().for_each(|(from, to)| below.merge_row(from, to)),
        );
        self.words.iter_mut().zip(below.words).for_each(|(word, more)| *word |= more);
        self
    }
}

impl DfgNode {
    /// The nodes whose values it reads, with repeats.
    pub fn sources(&self) -> impl DoubleEndedIterator<Item = Vertex> + '_ {
        self.operands.iter().filter_map(|operand| match *operand {
            Operand::Vertex(vertex) => Some(vertex),
            Operand::Constant(_) => None,
        })
    }

    /// The nodes that must run before it, for their values or for the order of memory.
    pub fn predecessors(&self) -> impl DoubleEndedIterator<Item = Vertex> + '_ {
        self.sources().chain(self.follows.iter().copied())
    }
}

/// An acyclic graph of operations, with its reachability.
#[derive(Clone, Debug)]
pub struct Dfg {
    nodes: Vec<DfgNode>,
    producers: Lists,
    consumers: Lists,
    /// For each vertex, itself and those that it reaches or is reached from.
    related: BitRows,
}

impl Dfg {
    /// Reachability takes the square of this in bits.
    pub const MAX_NODES: usize = 50_000;

    /// Every node must come after its predecessors.
    pub fn new(nodes: Vec<DfgNode>) -> Result<Self> {
        if nodes.len() > Self::MAX_NODES {
            let cause = format!("the graph has {} nodes, and the limit is {}", nodes.len(), Self::MAX_NODES);
            return Err(Error::unsupported(cause).remedy("split it into smaller graphs"));
        }
        let (mut producers, mut consumers) = (Lists::default(), Lists::default());
        let mut readers = vec![Vec::new(); nodes.len()];
        let mut related = BitRows::new(nodes.len(), nodes.len());
        for (vertex, node) in (0..).zip(&nodes) {
            if node.predecessors().any(|earlier| earlier >= vertex) {
                return Err(Error::internal("a graph is not in topological order"));
            }
            let mut sources: SmallVec<[Vertex; 3]> = node.sources().collect();
            sources.sort_unstable();
            sources.dedup();
            sources.iter().for_each(|&source| readers[source as usize].push(vertex));
            producers.push(sources);
            related.set(vertex, vertex as usize);
        }
        readers.into_iter().for_each(|list| consumers.push(list));
        Ok(Self { related: related.spread(&nodes), nodes, producers, consumers })
    }

    pub fn nodes(&self) -> &[DfgNode] {
        &self.nodes
    }

    #[inline]
    pub fn node(&self, vertex: Vertex) -> &DfgNode {
        &self.nodes[vertex as usize]
    }

    /// The distinct nodes whose values `vertex` reads, in order.
    #[inline]
    pub fn producers(&self, vertex: Vertex) -> &[Vertex] {
        self.producers.get(vertex as usize)
    }

    /// The distinct nodes that read the value of `vertex`, in order.
    #[inline]
    pub fn consumers(&self, vertex: Vertex) -> &[Vertex] {
        self.consumers.get(vertex as usize)
    }

    /// Whether a path leads from either to the other, or they are the same.
    #[inline]
    pub fn related(&self, a: Vertex, b: Vertex) -> bool {
        self.related.word(a, b as usize / 64) >> (b % 64) & 1 != 0
    }

    #[inline]
    pub(super) fn relatives(&self, vertex: Vertex) -> &[u64] {
        self.related.row(vertex)
    }

    /// Whether the value of `vertex` is needed outside `members`, which are in order.
    pub fn escapes(&self, vertex: Vertex, members: &[Vertex]) -> bool {
        self.node(vertex).live_out || self.consumers(vertex).iter().any(|user| members.binary_search(user).is_err())
    }
}
