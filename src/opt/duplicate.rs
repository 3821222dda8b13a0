//! Copies regions of blocks, and restores SSA form for the values that are used beyond them.

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::variables::Variables;
use crate::ir::{BlockId, Cfg, Exit, Function, NodeId};

/// What became of a region's blocks and values in one copy of it.
#[derive(Default)]
pub struct Duplicate {
    blocks: FxHashMap<BlockId, BlockId>,
    values: FxHashMap<NodeId, NodeId>,
}

impl Duplicate {
    pub fn block(&self, original: BlockId) -> BlockId {
        self.blocks.get(&original).copied().unwrap_or(original)
    }

    pub fn value(&self, original: NodeId) -> NodeId {
        self.values.get(&original).copied().unwrap_or(original)
    }
}

/// The copies made of disjoint regions, each of which is entered only through its first block.
#[derive(Default)]
pub struct Duplicates {
    /// The first block of the region that each block belongs to or is copied from.
    regions: SecondaryMap<BlockId, Option<BlockId>>,
    copies: FxHashMap<BlockId, Vec<Duplicate>>,
}

impl Duplicates {
    /// Copies `region`, whose blocks are in reverse postorder. Its inner edges stay within the copy.
    pub fn copy(&mut self, function: &mut Function, region: &[BlockId]) -> &Duplicate {
        let mut copy = Duplicate::default();
        copy.blocks.extend(region.iter().map(|&block| (block, function.add_block(Exit::Trap))));
        for &original in region {
            let mut block = function.blocks[original].clone();
            for value in block.params.iter_mut().chain(&mut block.nodes) {
                let mut node = function.graph[*value].clone();
                node.args.iter_mut().for_each(|arg| *arg = copy.value(*arg));
                let original = std::mem::replace(value, function.graph.insert(node));
                copy.values.insert(original, *value);
            }
            block.exit.uses_mut().for_each(|value| *value = copy.value(*value));
            block.exit.edges_mut().iter_mut().for_each(|edge| edge.block = copy.block(edge.block));
            function.blocks[copy.block(original)] = block;
            (self.regions[original], self.regions[copy.block(original)]) = (Some(region[0]), Some(region[0]));
        }
        let copies = self.copies.entry(region[0]).or_default();
        copies.push(copy);
        &copies[copies.len() - 1]
    }

    /// Gives each use beyond a region the value of whichever copy ran last. Returns whether anything was copied.
    pub fn repair(self, function: &mut Function) -> bool {
        if self.copies.is_empty() {
            return false;
        }
        let (cfg, homes) = (Cfg::of(function), function.homes());
        for (_, block) in function.blocks.iter_mut().filter(|&(id, _)| !cfg.is_reachable(id)) {
            block.exit = Exit::Trap;
        }
        let mut variables = Variables::new();
        let mut known = FxHashSet::default();
        let mut reaching = |function: &mut Function, value: NodeId, block: BlockId| {
            let Some((home, region)) = homes[value].and_then(|home| Some((home, self.regions[home]?))) else {
                return value;
            };
            if self.regions[block] == Some(region) {
                return value;
            }
            if known.insert(value) {
                variables.write(value, home, value);
                for copy in self.copies[&region].iter().filter(|copy| copy.values.contains_key(&value)) {
                    variables.write(value, copy.block(home), copy.value(value));
                }
            }
            variables.read(function, &cfg, value, block)
        };
        // An offset from a base outside the region is made again where it is used: passed on, it would take a register.
        let mut reaching = |function: &mut Function, value: NodeId, block: BlockId, remade: &mut Vec<NodeId>| {
            let region = |value: NodeId| homes[value].and_then(|home| self.regions[home]);
            let (base, _) = function.graph.base_and_offset(value);
            if region(value).is_some_and(|own| self.regions[block] != Some(own)) && region(base).is_none() {
                remade.push(function.graph.insert(function.graph[value].clone()));
                return remade[remade.len() - 1];
            }
            reaching(function, value, block)
        };
        for &block in cfg.reverse_postorder() {
            let mut remade = Vec::new();
            for index in 0..function.blocks[block].nodes.len() {
                let node = function.blocks[block].nodes[index];
                for operand in 0..function.graph[node].args.len() {
                    let value = function.graph[node].args[operand];
                    function.graph[node].args[operand] = reaching(function, value, block, &mut remade);
                }
            }
            let mut exit = std::mem::take(&mut function.blocks[block].exit);
            exit.uses_mut().for_each(|value| *value = reaching(function, *value, block, &mut remade));
            function.blocks[block].nodes.splice(..0, remade);
            function.blocks[block].exit = exit;
        }
        variables.finish(function, &cfg);
        true
    }
}
