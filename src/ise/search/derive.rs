//! Candidates that no subgraph suggests, made from the ones that the search has found good.

use itertools::Itertools;

use super::Search;
use crate::hardware::Port;
use crate::ise::design::Design;
use crate::ise::limits::Budget;
use crate::ise::twins::{MAX_MODES, merged, skeleton};

/// The range of how many instructions past the limit are looked for, to find twins among.
const OVERFLOW: (usize, usize) = (3, 8);

impl Search<'_> {
    /// Where the count is what limits the best selection, merges twins among it and those next in line. Returns
    /// whether that gave any candidate.
    pub(super) fn derive_candidates(&mut self) -> bool {
        let count = self.budget.max_instructions;
        // A CFU sees none of the bits that a mode could lie in.
        if self.best().set.len() < count || count == 0 || self.proposals.space.port == Some(Port::Cfu) {
            return false;
        }
        let roomier = Budget { max_instructions: count + count.clamp(OVERFLOW.0, OVERFLOW.1), ..self.budget };
        let wanted = self.fill(self.best().clone(), roomier, 0.5, &[]).set;
        let designs = wanted.iter().flat_map(|&id| &self.pool.candidates[id].modes);
        let mut by_skeleton = indexmap::IndexMap::<u64, Vec<&Design>>::new();
        designs.for_each(|design| by_skeleton.entry(skeleton(&design.does)).or_default().push(design));
        let derived = by_skeleton.values().flat_map(|twins| mergers(twins)).collect_vec();
        let known = self.pool.candidates.len();
        self.pool.add_derived(derived);
        self.pool.candidates.len() > known
    }
}

/// For each of `twins`, its mergers with ever more of the others, the one that adds the least first.
fn mergers(twins: &[&Design]) -> Vec<(Design, Vec<Design>)> {
    let merge = |members: &[usize]| merged(&members.iter().map(|&member| twins[member]).collect_vec());
    let size = |design: Design| {
        design.does.operations().count() + design.immediates.iter().map(|field| usize::from(field.bits)).sum::<usize>()
    };
    let mut groups = Vec::new();
    for seed in 0..twins.len() {
        let mut members = vec![seed];
        while members.len() < MAX_MODES {
            let others = (0..twins.len()).filter(|other| !members.contains(other));
            let larger = others.map(|other| members.iter().copied().chain([other]).sorted().collect_vec());
            let Some((_, larger)) = larger.filter_map(|larger| Some((size(merge(&larger)?), larger))).min() else {
                break;
            };
            groups.push(larger.clone());
            members = larger;
        }
    }
    let with_modes =
        |members: Vec<usize>| Some((merge(&members)?, members.iter().map(|&member| twins[member].clone()).collect()));
    groups.into_iter().unique().filter_map(with_modes).collect()
}
