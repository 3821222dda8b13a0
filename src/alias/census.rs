//! Compares the modes on one program: the pairs of a store and a load that each tells apart, beside what a run shows.

use cranelift_entity::SecondaryMap;
use itertools::{Itertools, iproduct};
use rustc_hash::FxHashMap;

use super::{Aliases, Analysis, Mode, Violation};
use crate::ir::{Cfg, Function, Line, Loops, Module, NodeId, Op, SiteId, SymbolId, TagId};

/// Of a function or a loop, only so many stores and so many loads are paired: those that ran most.
const MAX_ACCESSES: usize = 512;
const MAX_LOOPS: usize = 8;
/// A loop is hot if it makes one in so many of the accesses of the user's code.
const HOT_SHARE: u64 = 50;

/// What a run shows of the accesses of the source.
#[derive(Default)]
pub struct Evidence {
    pub violations: Vec<Violation>,
    pub counts: SecondaryMap<SiteId, u64>,
    /// Each store and load that touched one byte in turn within a call, and whether the load ever came second.
    pub meetings: FxHashMap<(SiteId, SiteId), bool>,
}

/// A store and a load of a loop that distinct objects and offsets do not tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Dependence {
    pub verdict: Verdict,
    pub store: (Line, Option<TagId>),
    pub load: (Line, Option<TagId>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Verdict {
    /// No mode removes it, though the load never read what the store wrote.
    Blocks,
    /// The weakest mode that removes it.
    Removed(Mode),
    /// The load did read what the store wrote.
    Real,
}

pub struct HotLoop {
    pub function: SymbolId,
    pub line: Line,
    /// How many loads and stores it made.
    pub accesses: u64,
    pub dependences: Vec<Dependence>,
}

/// Of the stores and loads that ran in the user's code, paired within each function.
#[derive(Default)]
pub struct Census {
    pub pairs: u64,
    /// For each of [`Mode::ALL`].
    pub told_apart: [u64; 4],
    /// The pairs that never met in the run, which no analysis can exceed.
    pub never_met: u64,
    pub accesses: u64,
    /// The busiest first.
    pub loops: Vec<HotLoop>,
}

impl Census {
    pub fn new(module: &Module, evidence: &Evidence) -> Self {
        let (mut census, analyses) = (Self::default(), Mode::ALL.map(|mode| Analysis::new(module, mode)));
        for (id, function) in module.functions().filter(|&(id, _)| !module.symbols[id].runtime) {
            let subject = Subject { function, evidence, modes: analyses.each_ref().map(|it| it.of(function)) };
            census.accesses += function.nodes().map(|node| subject.count(node)).sum::<u64>();
            for (store, load) in subject.pairs(function.nodes()) {
                let weakest = subject.weakest_mode(store, load);
                census.pairs += 1;
                census.never_met += u64::from(weakest.is_some() || subject.meeting(store, load).is_none());
                weakest.iter().flat_map(|&mode| mode as usize..4).for_each(|mode| census.told_apart[mode] += 1);
            }
            census.loops.extend(subject.innermost_loops(id));
        }
        census.loops.retain(|hot| hot.accesses > census.accesses / HOT_SHARE);
        census.loops.sort_by_key(|hot| std::cmp::Reverse(hot.accesses));
        census.loops.truncate(MAX_LOOPS);
        census
    }
}

struct Subject<'a> {
    function: &'a Function,
    evidence: &'a Evidence,
    modes: [Aliases; 4],
}

impl Subject<'_> {
    fn count(&self, node: NodeId) -> u64 {
        self.function.graph[node].access.site.map_or(0, |site| self.evidence.counts[site])
    }

    fn meeting(&self, store: NodeId, load: NodeId) -> Option<bool> {
        let [store, load] = [store, load].map(|node| self.function.graph[node].access.site);
        self.evidence.meetings.get(&(store?, load?)).copied()
    }

    fn pairs(&self, nodes: impl Iterator<Item = NodeId>) -> impl Iterator<Item = (NodeId, NodeId)> {
        let ran = nodes.filter(|&node| self.count(node) > 0).sorted_by_key(|&node| std::cmp::Reverse(self.count(node)));
        let (mut stores, mut loads): (Vec<_>, Vec<_>) =
            ran.partition(|&node| matches!(self.function.graph[node].op, Op::Store(_)));
        stores.truncate(MAX_ACCESSES);
        loads.truncate(MAX_ACCESSES);
        iproduct!(stores, loads)
    }

    fn weakest_mode(&self, store: NodeId, load: NodeId) -> Option<Mode> {
        Mode::ALL.into_iter().find(|&mode| !self.modes[mode as usize].may_ever_overlap(store, load))
    }

    fn innermost_loops(&self, id: SymbolId) -> Vec<HotLoop> {
        let (function, loops) = (self.function, Loops::new(&Cfg::of(self.function)));
        let describe = |blocks: &Vec<_>| {
            let nodes = || blocks.iter().flat_map(|&block| function.blocks[block].nodes.iter().copied());
            let dependences = self.pairs(nodes()).filter_map(|(store, load)| {
                let (verdict, [store, load]) =
                    (self.verdict(store, load)?, [store, load].map(|it| &function.graph[it]));
                Some(Dependence { verdict, store: (store.line, store.access.tag), load: (load.line, load.access.tag) })
            });
            // The test at the end of a loop has the line of its `for` or `while`.
            let last = blocks.last().and_then(|&block| function.blocks[block].exit.operands().first().copied());
            let line = last.or_else(|| nodes().next()).map_or(function.line, |node| function.graph[node].line);
            let accesses = nodes().map(|node| self.count(node)).sum();
            HotLoop { function: id, line, accesses, dependences: dependences.unique().sorted().collect() }
        };
        loops.iter().filter(|(_, found)| found.is_innermost).map(|(_, found)| describe(&found.blocks)).collect()
    }

    fn verdict(&self, store: NodeId, load: NodeId) -> Option<Verdict> {
        match self.weakest_mode(store, load) {
            Some(Mode::None) => None,
            Some(mode) => Some(Verdict::Removed(mode)),
            None if self.meeting(store, load) == Some(true) => Some(Verdict::Real),
            None => (!self.modes[0].are_a_fixed_distance_apart(store, load)).then_some(Verdict::Blocks),
        }
    }
}
