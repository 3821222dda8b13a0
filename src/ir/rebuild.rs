//! Rebuilds a function through the canonicaliser, down its dominator tree, which also numbers its values globally.

use cranelift_entity::{EntityRef, SecondaryMap};

use super::{Args, BlockId, Builder, Cfg, Function, Graph, NodeId};

/// One operation on its way into the rebuilt function.
pub struct Rewrite<'a> {
    /// The function's graph before the rebuild.
    pub old: &'a Graph,
    /// The operation, in `old`.
    pub node: NodeId,
    pub block: BlockId,
    /// Its operands, in the new graph.
    pub args: &'a [NodeId],
    copies: &'a [Option<NodeId>],
}

impl Rewrite<'_> {
    /// What has become of `node`, a value of the old graph that dominates this operation.
    pub fn copy_of(&self, builder: &mut Builder, node: NodeId) -> NodeId {
        copy_of(self.old, self.copies, builder, node)
    }
}

fn copy_of(old: &Graph, copies: &[Option<NodeId>], builder: &mut Builder, node: NodeId) -> NodeId {
    copies[node.index()].unwrap_or_else(|| {
        debug_assert!(old[node].op.is_floating(), "{node} is used before it is defined");
        builder.graph.insert(old[node].clone())
    })
}

impl Function {
    /// Folds constants, applies the canonical rules, shares common subexpressions and removes dead code.
    /// Block ids stay as they are and node ids change. Blocks that cannot be reached are emptied.
    pub fn canonicalise(&mut self) {
        self.rebuild(true, |_, _| None);
    }

    /// Like [`Function::canonicalise`], but `rewrite` may build another value in place of each operation.
    /// Without [`Builder::raising`], blocks share nothing, so that copies made for the selector stay where they are.
    pub fn rebuild(&mut self, raising: bool, mut rewrite: impl FnMut(&mut Builder, &Rewrite) -> Option<NodeId>) {
        let cfg = Cfg::of(self);
        for (_, block) in self.blocks.iter_mut().filter(|&(id, _)| !cfg.is_reachable(id)) {
            *block = Default::default();
        }
        let old = std::mem::take(&mut self.graph);
        let mut builder = Builder::new(&mut self.graph);
        builder.raising = raising;
        let mut copies: Vec<Option<NodeId>> = vec![None; old.len()];
        let mut scopes: SecondaryMap<BlockId, usize> = SecondaryMap::new();
        for &id in cfg.dominator_preorder() {
            builder.leave_scope(cfg.immediate_dominator(id).filter(|_| raising).map_or(0, |parent| scopes[parent]));
            let block = &mut self.blocks[id];
            for param in &mut block.params {
                *param = *copies[param.index()].insert(builder.copy(&old[*param], &[]));
            }
            for &node in &block.nodes {
                let args: Args = old[node].args.iter().map(|&arg| copy_of(&old, &copies, &mut builder, arg)).collect();
                builder.line = old[node].line;
                let rewritten =
                    rewrite(&mut builder, &Rewrite { old: &old, node, block: id, args: &args, copies: &copies });
                copies[node.index()] = Some(rewritten.unwrap_or_else(|| builder.copy(&old[node], &args)));
            }
            block.exit.uses_mut().for_each(|value| *value = copy_of(&old, &copies, &mut builder, *value));
            block.nodes = builder.take_added();
            scopes[id] = builder.scope();
        }
        self.remove_dead_code();
    }
}
