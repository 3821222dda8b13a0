//! The chains of dependences in a cover: the longest in one execution, and the longest that a loop carries round.

use petgraph::graph::DiGraph;
use rustc_hash::FxHashMap;

use crate::codegen::TrialStep;
use crate::ir::NodeId;
use crate::ise::hot::HotBlock;

/// The longest path of a cover on a machine with no limit but the latencies.
pub(super) struct Paths {
    pub length: f64,
    /// How long each step could wait without making that longer.
    pub slacks: Vec<f64>,
}

impl Paths {
    /// Only the steps and the edges that `counts` accepts take part. It is given a step and a site that it reads.
    pub fn of(steps: &[TrialStep], sites: usize, counts: impl Fn(&TrialStep, u32) -> bool) -> Self {
        let (mut starts, mut ends) = (vec![0.0; sites + 1], vec![0.0; sites + 1]);
        let mut slacks: Vec<f64> = Vec::with_capacity(steps.len());
        for step in steps {
            let mut start: f64 = 0.0;
            for &leaf in step.leaves.iter().filter(|&&leaf| counts(step, leaf)) {
                start = start.max(ends[leaf as usize]);
            }
            // An access need not wait for the value of one that it follows.
            for &earlier in step.after.iter().filter(|&&earlier| counts(step, earlier)) {
                start = start.max(starts[earlier as usize] + 1.0);
            }
            let is_counted = step.members.iter().any(|&member| counts(step, member));
            let end = if is_counted { start + step.latency } else { 0.0 };
            step.members.iter().for_each(|&site| (starts[site as usize], ends[site as usize]) = (start, end));
            slacks.push(end);
        }
        let length = slacks.iter().copied().fold(0.0, f64::max);
        let mut tails = vec![0.0; sites + 1];
        for (step, slack) in steps.iter().zip(&mut slacks).rev() {
            let tail = step.members.iter().map(|&site| tails[site as usize]).fold(0.0, f64::max);
            for &site in step.leaves.iter().chain(&step.after).filter(|&&site| counts(step, site)) {
                tails[site as usize] = f64::max(tails[site as usize], tail + step.latency);
            }
            *slack = length - *slack - tail;
        }
        Self { length, slacks }
    }
}

/// For a block that is a loop by itself, the recurrence that each site is on, if any.
pub(super) fn recurrences(hot: &HotBlock) -> Option<Vec<Option<u32>>> {
    let (views, id) = (&hot.function.readings.views, hot.profile.block);
    let block = &views[0].function.blocks[id];
    let back = block.exit.edges().iter().find(|edge| edge.block == id)?;
    let places: FxHashMap<NodeId, u32> = block.nodes.iter().chain(&block.params).copied().zip(0..).collect();
    let operands = views.iter().flat_map(|view| {
        block.nodes.iter().flat_map(|&node| view.function.graph[node].args.iter().map(move |&arg| (arg, node)))
    });
    let edges = operands.chain(back.args.iter().copied().zip(block.params.iter().copied()));
    let graph = DiGraph::<(), ()>::from_edges(edges.filter_map(|(from, to)| Some((*places.get(&from)?, places[&to]))));
    let mut on = vec![None; places.len() + 1];
    for (index, cycle) in (0..).zip(petgraph::algo::kosaraju_scc(&graph)).filter(|(_, cycle)| cycle.len() > 1) {
        cycle.iter().filter(|site| site.index() < block.nodes.len()).for_each(|site| on[site.index()] = Some(index));
    }
    Some(on)
}
