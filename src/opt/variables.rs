//! Puts variables into SSA form on demand (Braun and others, "Simple and Efficient Construction of Static Single
//! Assignment Form"). The trivial parameters that this leaves are removed by the clean-up.

use std::collections::VecDeque;
use std::hash::Hash;

use rustc_hash::FxHashMap;

use crate::ir::{BlockId, Cfg, Function, NodeId};

/// A block may be read from once the blocks that dominate it have all their writes.
pub struct Variables<K> {
    latest: FxHashMap<(K, BlockId), NodeId>,
    /// Parameters that still lack their arguments, oldest first.
    unfilled: VecDeque<(K, BlockId)>,
}

impl<K: Copy + Eq + Hash> Variables<K> {
    pub fn new() -> Self {
        Self { latest: FxHashMap::default(), unfilled: VecDeque::new() }
    }

    pub fn write(&mut self, variable: K, block: BlockId, value: NodeId) {
        self.latest.insert((variable, block), value);
    }

    /// The variable's value after the writes to `block` so far. It is zero where there has been none.
    pub fn read(&mut self, function: &mut Function, cfg: &Cfg, variable: K, mut block: BlockId) -> NodeId {
        let mut passed = Vec::new();
        let value = loop {
            if let Some(&value) = self.latest.get(&(variable, block)) {
                break value;
            }
            passed.push(block);
            match *cfg.predecessors(block) {
                [] => break function.graph.constant(0),
                [only] => block = only,
                _ => {
                    self.unfilled.push_back((variable, block));
                    break function.add_param(block);
                }
            }
        };
        passed.into_iter().for_each(|block| self.write(variable, block, value));
        value
    }

    /// Passes arguments to the new parameters.
    pub fn finish(mut self, function: &mut Function, cfg: &Cfg) {
        while let Some((variable, block)) = self.unfilled.pop_front() {
            for &from in itertools::Itertools::dedup(cfg.predecessors(block).iter()) {
                let value = self.read(function, cfg, variable, from);
                function.edges_between(from, block).for_each(|edge| edge.args.push(value));
            }
        }
    }
}
