//! Checks that a function is well-formed SSA. Debug builds run it after every pass.

use cranelift_entity::SecondaryMap;

use super::{BlockId, Cfg, Function, NodeId, Op};
use crate::error::{Error, Result};

impl Function {
    /// Fails with the first broken rule, and the function's text.
    pub fn verify(&self) -> Result<()> {
        self.first_fault().map_or(Ok(()), |fault| Err(Error::internal(format!("malformed IR: {fault}\n{self}"))))
    }

    fn first_fault(&self) -> Option<String> {
        let cfg = Cfg::of(self);
        if !cfg.predecessors(Self::ENTRY).is_empty() {
            return Some("an edge leads to the entry".to_owned());
        }
        let mut places: SecondaryMap<NodeId, Option<(BlockId, usize)>> = SecondaryMap::new();
        for &id in cfg.reverse_postorder() {
            let block = &self.blocks[id];
            for (index, &node) in block.params.iter().chain(&block.nodes).enumerate() {
                let op = self.graph[node].op;
                if places[node].replace((id, index)).is_some()
                    || op.is_floating()
                    || (op == Op::Param) != (index < block.params.len())
                {
                    return Some(format!("{node} is misplaced in {id}"));
                }
            }
        }
        let available = |value: NodeId, block: BlockId, index: usize| match places[value] {
            _ if !self.graph[value].op.has_value() => false,
            Some((home, defined)) if home == block => defined < index,
            Some((home, _)) => cfg.dominates(home, block),
            None => self.graph[value].op.is_floating(),
        };
        for &id in cfg.reverse_postorder() {
            let block = &self.blocks[id];
            for (index, &node) in block.nodes.iter().enumerate() {
                let (op, args) = (self.graph[node].op, &self.graph[node].args);
                if op.arity().is_some_and(|arity| arity != args.len()) {
                    return Some(format!("{node} has {} operands", args.len()));
                }
                if let Some(arg) = args.iter().find(|&&arg| !available(arg, id, block.params.len() + index)) {
                    return Some(format!("{arg} does not dominate its use by {node}"));
                }
                if op == Op::CallHigh
                    && (self.graph[args[0]].op != Op::Call || places[args[0]].map(|place| place.0) != Some(id))
                {
                    return Some(format!("{node} is parted from its call"));
                }
            }
            if let Some(value) = block.exit.uses().find(|&value| !available(value, id, usize::MAX)) {
                return Some(format!("{value} does not dominate the end of {id}"));
            }
            if let Some(edge) =
                block.exit.edges().iter().find(|edge| edge.args.len() != self.blocks[edge.block].params.len())
            {
                return Some(format!("{id} passes {} arguments to {}", edge.args.len(), edge.block));
            }
        }
        None
    }
}
