//! The conventional selectors, which cut a block into trees wherever a value has several users.

use super::candidates::{Candidates, Choice};
use super::cover::Pick;

impl Candidates {
    /// Whether a site ends a tree.
    pub fn is_shared(&self, site: u32) -> bool {
        self.sites[site as usize].root || self.sites[site as usize].users > 1
    }

    /// The choices of `site` that stay within its tree.
    pub fn tree_choices(&self, site: u32) -> impl Iterator<Item = (u32, &Choice)> {
        (0..)
            .zip(&self.sites[site as usize].choices)
            .filter(|(_, choice)| !choice.interior.iter().any(|&inner| self.is_shared(inner)))
    }

    /// For each site, operands first, the choice within its tree for which `rank` is least.
    fn least<K: Ord>(&self, mut rank: impl FnMut(&Choice, &[K]) -> K) -> Vec<Pick> {
        let mut ranks = Vec::new();
        let mut picks = Vec::new();
        for site in 0..self.sites.len() as u32 {
            let best = self.tree_choices(site).map(|(index, choice)| (rank(choice, &ranks), index)).min();
            picks.push(Pick::Own(best.as_ref().map_or(0, |best| best.1)));
            ranks.extend(best.map(|best| best.0));
        }
        picks
    }
}

/// Macro expansion: one operation at a time.
pub fn one_by_one(candidates: &Candidates) -> Vec<Pick> {
    candidates.least(|choice, _| (choice.interior.len(), choice.price))
}

/// Maximal munch (Cattell): the largest pattern at each root, whatever it leaves.
pub fn munch(candidates: &Candidates) -> Vec<Pick> {
    candidates.least(|choice, _| (std::cmp::Reverse(choice.interior.len()), choice.price))
}

/// The cheapest cover of each tree, by dynamic programming (Aho and Johnson).
pub fn optimal(candidates: &Candidates) -> Vec<Pick> {
    candidates.least(|choice, prices: &[u64]| {
        let subtrees = choice.leaves.iter().filter(|&&leaf| !candidates.is_shared(leaf));
        u64::from(choice.price) + subtrees.map(|&leaf| prices[leaf as usize]).sum::<u64>()
    })
}
