//! The control-flow graph and its dominator tree (Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm").

use std::ops::Range;

use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::SmallVec;

use super::{BlockId, Function};

type Blocks = SmallVec<[BlockId; 2]>;

/// The shape of a function's reachable blocks, as they were when it was made.
pub struct Cfg {
    successors: SecondaryMap<BlockId, Blocks>,
    predecessors: SecondaryMap<BlockId, Blocks>,
    order: Vec<BlockId>,
    position: SecondaryMap<BlockId, Option<u32>>,
    parent: SecondaryMap<BlockId, Option<BlockId>>,
    preorder: Vec<BlockId>,
    /// Where each block's subtree of the dominator tree lies in `preorder`.
    subtree: SecondaryMap<BlockId, Range<u32>>,
}

impl Cfg {
    pub fn of(function: &Function) -> Self {
        Self::new(function.blocks.values().map(|block| block.exit.edges().iter().map(|edge| edge.block)))
    }

    /// From the successors of each block in turn. The first block is the entry.
    pub fn new(blocks: impl Iterator<Item = impl Iterator<Item = BlockId>>) -> Self {
        let mut successors: SecondaryMap<BlockId, Blocks> = SecondaryMap::new();
        blocks.enumerate().for_each(|(index, targets)| successors[BlockId::new(index)] = targets.collect());
        let order = reverse_postorder(&successors);
        let (predecessors, position, parent, preorder, subtree) = Default::default();
        let mut cfg = Self { successors, predecessors, order, position, parent, preorder, subtree };
        for (position, &block) in cfg.order.iter().enumerate() {
            cfg.position[block] = Some(position as u32);
            cfg.successors[block].iter().for_each(|&successor| cfg.predecessors[successor].push(block));
        }
        cfg.find_dominators();
        cfg.number_tree();
        cfg
    }

    fn find_dominators(&mut self) {
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &self.order[1..] {
                let visited = self.predecessors[block]
                    .iter()
                    .filter(|&&from| from == Function::ENTRY || self.parent[from].is_some());
                let parent = visited.rev().copied().reduce(|a, b| self.common_dominator(a, b));
                changed |= std::mem::replace(&mut self.parent[block], parent) != parent;
            }
        }
    }

    fn number_tree(&mut self) {
        let mut sizes: SecondaryMap<BlockId, u32> = SecondaryMap::with_default(1);
        for &block in self.order.iter().rev() {
            if let Some(parent) = self.parent[block] {
                sizes[parent] += sizes[block];
            }
        }
        let mut next_child: SecondaryMap<BlockId, u32> = SecondaryMap::new();
        self.preorder = self.order.clone();
        for &block in &self.order {
            let start = self.parent[block].map_or(0, |parent| {
                next_child[parent] += sizes[block];
                next_child[parent] - sizes[block]
            });
            next_child[block] = start + 1;
            self.subtree[block] = start..start + sizes[block];
            self.preorder[start as usize] = block;
        }
    }

    /// The reachable blocks, each before its successors except along back edges.
    pub fn reverse_postorder(&self) -> &[BlockId] {
        &self.order
    }

    /// The reachable blocks, each followed at once by all that it dominates.
    pub fn dominator_preorder(&self) -> &[BlockId] {
        &self.preorder
    }

    /// A block's place in [`Cfg::reverse_postorder`].
    pub fn position(&self, block: BlockId) -> Option<u32> {
        self.position[block]
    }

    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.position[block].is_some()
    }

    /// One for each edge, in the order of the block's exit.
    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        &self.successors[block]
    }

    /// One for each edge from a reachable block.
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        &self.predecessors[block]
    }

    pub fn immediate_dominator(&self, block: BlockId) -> Option<BlockId> {
        self.parent[block]
    }

    /// Whether every path to `b` passes through `a`. A block dominates itself.
    pub fn dominates(&self, a: BlockId, b: BlockId) -> bool {
        self.is_reachable(b) && self.subtree[a].contains(&self.subtree[b].start)
    }

    /// Whether each block may run twice in a call: whether an edge back in reverse postorder spans it. Unlike
    /// [`super::Loops`], this misses no cycle that has several entries.
    pub fn repeated_blocks(&self) -> SecondaryMap<BlockId, bool> {
        let (mut repeated, mut spanned_to) = (SecondaryMap::new(), None);
        for &block in &self.order {
            spanned_to = self.predecessors[block].iter().map(|&from| self.position[from]).fold(spanned_to, Ord::max);
            repeated[block] = spanned_to >= self.position[block];
        }
        repeated
    }

    /// The nearest block that dominates two reachable ones.
    pub fn common_dominator(&self, mut a: BlockId, mut b: BlockId) -> BlockId {
        while a != b {
            let later = if self.position[a] > self.position[b] { &mut a } else { &mut b };
            *later = self.parent[*later].unwrap_or(Function::ENTRY);
        }
        a
    }
}

fn reverse_postorder(successors: &SecondaryMap<BlockId, Blocks>) -> Vec<BlockId> {
    let mut seen: SecondaryMap<BlockId, bool> = SecondaryMap::new();
    let mut order = Vec::new();
    let mut path = vec![(Function::ENTRY, successors[Function::ENTRY].iter())];
    seen[Function::ENTRY] = true;
    while let Some((block, rest)) = path.last_mut() {
        match rest.rfind(|&&next| !seen[next]) {
            Some(&next) => {
                seen[next] = true;
                path.push((next, successors[next].iter()));
            }
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}
