//! Edits to the shape of a function that keep it in SSA form.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use itertools::Itertools;

use super::{Block, BlockId, Builder, Cfg, Edge, Exit, Function, Loops, NodeId, Op};

impl Function {
    /// A new block that only has `exit`.
    pub fn add_block(&mut self, exit: Exit) -> BlockId {
        self.blocks.push(Block { params: Vec::new(), nodes: Vec::new(), exit })
    }

    /// A new last parameter of `block`. The caller adds the arguments.
    pub fn add_param(&mut self, block: BlockId) -> NodeId {
        let param = self.graph.leaf(Op::Param);
        self.blocks[block].params.push(param);
        param
    }

    /// Runs `build` on a builder whose operations go to the end of `block`.
    pub fn append<T>(&mut self, block: BlockId, build: impl FnOnce(&mut Builder) -> T) -> T {
        let mut builder = Builder::new(&mut self.graph);
        let built = build(&mut builder);
        self.blocks[block].nodes.extend(builder.take_added());
        built
    }

    /// The edges from `from` to `to`.
    pub fn edges_between(&mut self, from: BlockId, to: BlockId) -> impl Iterator<Item = &mut Edge> {
        self.blocks[from].exit.edges_mut().iter_mut().filter(move |edge| edge.block == to)
    }

    /// Puts a new block on the edge of `from` at `index`. The new block passes the arguments.
    pub fn interpose(&mut self, from: BlockId, index: usize) -> BlockId {
        let edge = Edge::new(self.blocks.next_key(), Vec::new());
        let edge = std::mem::replace(&mut self.blocks[from].exit.edges_mut()[index], edge);
        self.add_block(Exit::Jump(edge))
    }

    /// Leads all edges from `sources` to `to` through one new block.
    fn funnel(&mut self, sources: &[BlockId], to: BlockId) {
        if let [from] = *sources
            && let Ok(index) = self.blocks[from].exit.edges().iter().positions(|edge| edge.block == to).exactly_one()
        {
            self.interpose(from, index);
            return;
        }
        let funnel = self.add_block(Exit::Trap);
        let args = (0..self.blocks[to].params.len()).map(|_| self.add_param(funnel)).collect();
        self.blocks[funnel].exit = Exit::Jump(Edge::new(to, args));
        for &from in sources {
            self.edges_between(from, to).for_each(|edge| edge.block = funnel);
        }
    }

    /// Gives every loop one back edge, and a preheader: a block that jumps to it and is the only way in.
    pub fn normalise_loops(&mut self) -> (Cfg, Loops) {
        let cfg = Cfg::of(self);
        let loops = Loops::new(&cfg);
        let (blocks, mut joined) = (self.blocks.len(), false);
        for (_, found) in loops.iter() {
            let (back, entering): (Vec<BlockId>, Vec<BlockId>) =
                cfg.predecessors(found.header).iter().partition(|&&from| cfg.dominates(found.header, from));
            if !matches!(entering[..], [from] if matches!(self.blocks[from].exit, Exit::Jump(_))) {
                self.funnel(&entering, found.header);
            }
            if back.len() > 1 {
                self.funnel(&back, found.header);
            }
            joined |= back.len() > 1 || entering.len() > 1;
        }
        if self.blocks.len() == blocks {
            return (cfg, loops);
        }
        if joined {
            self.remove_trivial_params();
        }
        let cfg = Cfg::of(self);
        let loops = Loops::new(&cfg);
        (cfg, loops)
    }

    /// Removes the blocks that cannot be reached. The others keep their order.
    pub fn remove_unreachable_blocks(&mut self) {
        let mut reached = vec![false; self.blocks.len()];
        let mut pending = vec![Self::ENTRY];
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut reached[block.index()], true) {
                pending.extend(self.blocks[block].exit.edges().iter().map(|edge| edge.block));
            }
        }
        if !reached.contains(&false) {
            return;
        }
        let mut kept = PrimaryMap::new();
        let renamed: Vec<Option<BlockId>> = std::mem::take(&mut self.blocks)
            .into_iter()
            .map(|(id, block)| reached[id.index()].then(|| kept.push(block)))
            .collect();
        for edge in kept.values_mut().flat_map(|block: &mut Block| block.exit.edges_mut()) {
            edge.block = renamed[edge.block.index()].unwrap_or(edge.block);
        }
        self.blocks = kept;
    }

    /// Replaces each parameter that only ever gets one value by that value. Returns whether there was one.
    pub fn remove_trivial_params(&mut self) -> bool {
        let mut sources: Vec<(NodeId, NodeId)> = Vec::new();
        for edge in self.blocks.values().flat_map(|block| block.exit.edges()) {
            sources.extend(self.blocks[edge.block].params.iter().copied().zip(edge.args.iter().copied()));
        }
        sources.sort_unstable();
        let mut open: Vec<&[(NodeId, NodeId)]> = sources.chunk_by(|a, b| a.0 == b.0).collect();
        let mut replacements = Replacements::default();
        loop {
            let before = open.len();
            open.retain(|passed| {
                let param = passed[0].0;
                let mut others = passed.iter().map(|&(_, arg)| replacements.resolve(arg)).filter(|&arg| arg != param);
                let only = others.next().filter(|&first| others.all(|other| other == first));
                only.inspect(|&value| replacements.insert(param, value)).is_none()
            });
            if open.len() == before {
                break;
            }
            // Chains of parameters run both ways through the ids.
            open.reverse();
        }
        if replacements.is_empty() {
            return false;
        }
        self.retain_params(|param| replacements.0[param].is_none());
        replacements.apply(self)
    }
}

/// Values that are to stand for others throughout a function.
#[derive(Default)]
pub struct Replacements(SecondaryMap<NodeId, Option<NodeId>>);

impl Replacements {
    pub fn insert(&mut self, old: NodeId, new: NodeId) {
        self.0[old] = Some(new);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What stands for `value` in the end.
    pub fn resolve(&mut self, mut value: NodeId) -> NodeId {
        while let Some(next) = self.0[value] {
            if let Some(further) = self.0[next] {
                self.0[value] = Some(further);
            }
            value = next;
        }
        value
    }

    /// Rewrites the uses, and drops the replaced operations from their blocks. Returns whether there were any.
    pub fn apply(mut self, function: &mut Function) -> bool {
        if self.is_empty() {
            return false;
        }
        function.blocks.values_mut().for_each(|block| block.nodes.retain(|&node| self.0[node].is_none()));
        function.replace_uses(|value| self.resolve(value));
        true
    }
}
