//! Natural loops and their nesting. A cycle with two entries is no loop here.

use std::ops::Index;

use cranelift_entity::{PrimaryMap, SecondaryMap};

use super::{BlockId, Cfg, id};

id! {
    /// A loop of a function.
    LoopId, "loop"
}

#[derive(Clone, Debug)]
pub struct Loop {
    pub header: BlockId,
    /// The blocks with an edge back to the header.
    pub latches: Vec<BlockId>,
    /// All of its blocks, inner loops' too, in reverse postorder.
    pub blocks: Vec<BlockId>,
    pub parent: Option<LoopId>,
    /// 1 for an outermost loop.
    pub depth: u32,
    pub is_innermost: bool,
}

/// The loops of a function.
pub struct Loops {
    loops: PrimaryMap<LoopId, Loop>,
    innermost: SecondaryMap<BlockId, Option<LoopId>>,
}

impl Loops {
    pub fn new(cfg: &Cfg) -> Self {
        let mut found = Self { loops: PrimaryMap::new(), innermost: SecondaryMap::new() };
        for &header in cfg.reverse_postorder().iter().rev() {
            let mut latches: Vec<BlockId> =
                cfg.predecessors(header).iter().copied().filter(|&from| cfg.dominates(header, from)).collect();
            latches.dedup();
            if !latches.is_empty() {
                found.claim(
                    cfg,
                    Loop { header, latches, blocks: Vec::new(), parent: None, depth: 1, is_innermost: true },
                );
            }
        }
        for id in found.loops.keys().rev() {
            found.loops[id].depth = 1 + found.loops[id].parent.map_or(0, |parent| found.loops[parent].depth);
        }
        for &block in cfg.reverse_postorder() {
            for id in found.enclosing(block).collect::<Vec<_>>() {
                found.loops[id].blocks.push(block);
            }
        }
        found
    }

    /// Walks back from the latches, taking the blocks that no inner loop has and adopting the inner loops.
    fn claim(&mut self, cfg: &Cfg, new: Loop) {
        let (header, mut pending) = (new.header, new.latches.clone());
        let id = self.loops.push(new);
        self.innermost[header] = Some(id);
        while let Some(block) = pending.pop() {
            match self.enclosing(block).last() {
                None => {
                    self.innermost[block] = Some(id);
                    pending.extend(cfg.predecessors(block));
                }
                Some(inner) if inner != id => {
                    self.loops[inner].parent = Some(id);
                    self.loops[id].is_innermost = false;
                    pending.extend(cfg.predecessors(self.loops[inner].header));
                }
                Some(_) => {}
            }
        }
    }

    /// Every loop, inner ones before those around them.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (LoopId, &Loop)> {
        self.loops.iter()
    }

    pub fn innermost(&self, block: BlockId) -> Option<LoopId> {
        self.innermost[block]
    }

    /// The loop that starts at `block`.
    pub fn headed_by(&self, block: BlockId) -> Option<LoopId> {
        self.innermost[block].filter(|&id| self.loops[id].header == block)
    }

    /// The loops around `block`, from the inside out.
    pub fn enclosing(&self, block: BlockId) -> impl Iterator<Item = LoopId> + '_ {
        std::iter::successors(self.innermost[block], |&id| self.loops[id].parent)
    }

    pub fn contains(&self, id: LoopId, block: BlockId) -> bool {
        self.enclosing(block).any(|around| around == id)
    }

    /// How many loops are around `block`.
    pub fn depth(&self, block: BlockId) -> u32 {
        self.innermost[block].map_or(0, |id| self.loops[id].depth)
    }
}

impl Index<LoopId> for Loops {
    type Output = Loop;

    fn index(&self, id: LoopId) -> &Loop {
        &self.loops[id]
    }
}
