//! Instruction selection. Every selector chooses among the same matches; what no instruction does is spelled out in
//! simpler operations and selected again.

mod calls;
mod candidates;
mod conditions;
mod cost;
mod cover;
mod expand;
mod fields;
mod graph;
mod ilp;
mod lower;
mod lr;
mod rules;
mod trees;
mod trial;

use std::borrow::Cow;

use candidates::{Action, Candidates, Choice, Finder};
use cover::{Menu, Pick};
use cranelift_entity::SecondaryMap;
use expand::Expander;
pub use expand::Routines;
pub use lower::lower;
pub use lr::ParseTable;
pub use rules::{Rules, base_and_offset, price};
use rustc_hash::FxHashSet;
pub use trial::{Offered, Patterns, Placement, Readings, Trial, TrialStep};

use super::Backend;
use super::repertoire::lacking;
use crate::alias::Aliases;
use crate::error::Result;
use crate::ir::{BlockId, Cfg, Function, Loops, NodeId, Op};

/// No identity needs more rounds of spelling out than this, unless it goes in a circle.
const MAX_ROUNDS: usize = 12;
/// Spelling out one operation can break the match that held the next, all along a chain. That is followed for at most
/// so many rounds; after them an operation that is missing anywhere is spelled out everywhere.
const MAX_PATIENCE: usize = 24;

/// How to choose among the instructions that match.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, clap::ValueEnum, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Selector {
    /// One operation at a time
    Macro,
    /// Parse each tree with a table made from the machine's patterns (Glanville-Graham)
    Lr,
    /// The largest pattern at each root (maximal munch)
    Munch,
    /// The cheapest cover of each tree, by dynamic programming
    Tree,
    /// Cover the whole graph, with shared values and several results
    #[default]
    Graph,
    /// The cheapest cover of each block's graph, within a work budget
    Ilp,
}

/// One choice of a cover, with the node that it computes; the block's exit has none.
#[derive(Clone)]
struct Step {
    node: Option<NodeId>,
    choice: Choice,
}

/// A function, and the instructions that compute it.
pub struct Selection<'f> {
    function: Cow<'f, Function>,
    cfg: Cfg,
    loops: Loops,
    /// For each block, in an order in which they can run.
    steps: SecondaryMap<BlockId, Vec<Step>>,
    aliases: Option<Aliases>,
    orders: SecondaryMap<BlockId, Vec<(NodeId, NodeId)>>,
    /// How many times the steps read each value.
    reads: SecondaryMap<NodeId, u32>,
}

/// What selection needs to know of the program around a function.
pub struct Setting<'a> {
    pub selector: Selector,
    pub aliases: &'a dyn Fn(&Function) -> Option<Aliases>,
    pub routines: Routines<'a>,
    /// Whether to price constants as if they were made elsewhere, even outside loops.
    pub hot: bool,
}

impl Backend {
    pub(super) fn select<'f>(&self, function: &'f Function, setting: &Setting) -> Result<Selection<'f>> {
        let cfg = Cfg::of(function);
        let loops = Loops::new(&cfg);
        let (steps, aliases, orders, reads) = Default::default();
        let mut selection = Selection { function: Cow::Borrowed(function), cfg, loops, steps, aliases, orders, reads };
        let mut stuck = Op::Param;
        let patience = (function.graph.len() / 8).min(MAX_PATIENCE);
        for round in 0..MAX_ROUNDS + patience {
            self.cover_blocks(&mut selection, setting);
            if round == 0 && self.load_fields(&mut selection) {
                continue;
            }
            let Some(missing) = selection.missing().next() else { return Ok(selection) };
            stuck = selection.function.graph[missing].op;
            self.spell_out(&mut selection, setting, round >= MAX_ROUNDS.max(patience))?;
        }
        Err(lacking(&self.machine, &format!("`{}`", stuck.name())))
    }

    /// Users come before definitions, so that a value that no chosen instruction reads is never computed.
    fn cover_blocks(&self, selection: &mut Selection, setting: &Setting) {
        let function = &*selection.function;
        let aliases = (setting.aliases)(function);
        let mut finder = Finder::new(self, function);
        finder.loads_fields &= matches!(selection.function, Cow::Borrowed(_));
        selection.reads.clear();
        for &block in selection.cfg.reverse_postorder().iter().rev() {
            let nodes = &function.blocks[block].nodes;
            let order = aliases.as_ref().map_or_else(Vec::new, |aliases| aliases.order(&function.graph, nodes));
            let candidates =
                finder.find(block, setting.hot || selection.loops.depth(block) > 0, &selection.reads, &order);
            let menu = Menu::new(&candidates, std::iter::empty());
            let picks = self.pick(setting.selector, &candidates, &menu, function, block);
            let step = |site: u32| Step {
                node: nodes.get(site as usize).copied(),
                choice: candidates.choice(site, picks[site as usize]).clone(),
            };
            selection.steps[block] = menu.in_order(&picks).into_iter().map(step).collect();
            selection.steps[block]
                .iter()
                .flat_map(|step| &step.choice.reads)
                .for_each(|&read| selection.reads[read] += 1);
            selection.orders[block] = order;
        }
        selection.aliases = aliases;
    }

    fn pick(
        &self,
        selector: Selector,
        candidates: &Candidates,
        menu: &Menu,
        function: &Function,
        block: BlockId,
    ) -> Vec<Pick> {
        match selector {
            Selector::Macro => trees::one_by_one(candidates),
            Selector::Lr => self.parse_table().cover(candidates, &function.graph, &function.blocks[block].nodes),
            Selector::Munch => trees::munch(candidates),
            Selector::Tree => trees::optimal(candidates),
            Selector::Graph => graph::cover(menu),
            Selector::Ilp => ilp::cover(candidates, menu, graph::cover(menu)),
        }
    }

    fn spell_out(&self, selection: &mut Selection, setting: &Setting, everywhere: bool) -> Result<()> {
        let (mut missing, mut alone) = (SecondaryMap::<NodeId, bool>::new(), SecondaryMap::<NodeId, bool>::new());
        selection.missing().for_each(|node| missing[node] = true);
        if everywhere {
            let graph = &selection.function.graph;
            let lacked: FxHashSet<Op> =
                selection.missing().map(|node| graph[node].op).filter(|&op| !self.rules.has(op)).collect();
            selection.function.nodes().for_each(|node| missing[node] |= lacked.contains(&graph[node].op));
        }
        for step in selection.steps.values().flatten() {
            step.node.iter().for_each(|&node| alone[node] = step.choice.interior.is_empty());
        }
        let mut unknown = None;
        selection.function.to_mut().rebuild(false, |builder, rewrite| {
            let node = Some(&rewrite.old[rewrite.node]).filter(|_| missing[rewrite.node])?;
            let operand = node.args[0];
            let shifts_alone =
                rewrite.old[operand].args.iter().all(|&inner| alone[inner] || rewrite.old[inner].op != Op::ShrU);
            let owns_operand = selection.reads[operand] == 1 && alone[operand] && shifts_alone;
            let mut expander = Expander { builder, rules: &self.rules, routines: setting.routines, owns_operand };
            let value = expander.expand(node.op, rewrite.args, node.access);
            unknown = unknown.or(Some(node.op).filter(|_| value.is_none()));
            value
        });
        unknown.map_or(Ok(()), |op| Err(lacking(&self.machine, &format!("`{}`", op.name()))))
    }
}

impl Selection<'_> {
    /// The operations that the cover spells out.
    fn missing(&self) -> impl Iterator<Item = NodeId> + '_ {
        let steps = self.steps.values().flatten();
        steps.filter(|step| matches!(step.choice.action, Action::Expand)).filter_map(|step| step.node)
    }
}
