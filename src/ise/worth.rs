//! A quick estimate of what an instruction would gain beyond the present covers, from the places where it occurs.
//!
//! It prices columns, as in column generation: only the instructions that it ranks highly are given to the selector.

use super::dfg::Lists;

/// How an occurrence stands to a site.
#[derive(Clone, Copy)]
pub(super) enum Use {
    /// It computes the site, and nothing else need do so.
    Owns = 0,
    /// It computes the site, which something else reads too.
    Shares = 1,
    Reads = 2,
}

/// A use of the site of that number.
pub(super) fn term(site: u32, how: Use) -> u32 {
    4 * site + how as u32
}

/// What one site costs in a cover, and what an instruction that gave its value would.
#[derive(Clone, Copy)]
pub(super) struct SiteWorth {
    /// `None` if the cover never has its value in a register.
    cost: Option<f32>,
    price: f32,
}

impl SiteWorth {
    pub fn needed(cost: f64, price: f64) -> Self {
        Self { cost: Some(cost as f32), price: price as f32 }
    }

    pub fn unneeded(price: f64) -> Self {
        Self { cost: None, price: price as f32 }
    }
}

/// For each site, the gain from each [`Use`] of it, and last the price of an instruction there.
pub(super) struct Worth(Vec<f32>);

impl Worth {
    /// From each block's sites, with the gain from a cycle of one execution.
    pub fn new<'a>(blocks: impl Iterator<Item = (f64, &'a [SiteWorth])>) -> Self {
        let terms = |weight: f32, site: &SiteWorth| match site.cost {
            Some(cost) => [weight * cost, weight * cost / 2.0, 0.0, weight * site.price],
            None => [0.0, 0.0, -weight * site.price, f32::INFINITY],
        };
        Self(blocks.flat_map(|(weight, sites)| sites.iter().flat_map(move |site| terms(weight as f32, site))).collect())
    }

    pub fn is_needed(&self, site: u32) -> bool {
        self.0[4 * site as usize + 3].is_finite()
    }

    /// The gain from one occurrence: terms of which the first is its last result. It issues for `cycles`.
    #[inline]
    pub fn of(&self, occurrence: &[u32], cycles: f32) -> f32 {
        let price = cycles * self.0[occurrence[0] as usize | 3];
        if price.is_finite() { occurrence.iter().map(|&term| self.0[term as usize]).sum::<f32>() - price } else { 0.0 }
    }

    pub fn tally(&self) -> Tally<'_> {
        Tally { worth: self, owners: vec![0; self.0.len() / 4], round: 0 }
    }
}

/// Adds up the occurrences that do not overlap.
pub(super) struct Tally<'a> {
    worth: &'a Worth,
    /// The round in which each site was last taken.
    owners: Vec<u32>,
    round: u32,
}

impl Tally<'_> {
    pub fn gain(&mut self, occurrences: &Lists, which: impl Iterator<Item = usize>, cycles: f32) -> f64 {
        self.round += 1;
        let mut total = 0.0;
        for occurrence in which.map(|index| occurrences.get(index)) {
            let gain = self.worth.of(occurrence, cycles);
            let owned =
                || occurrence.iter().filter(|&&term| term % 4 == Use::Owns as u32).map(|&term| term as usize / 4);
            if gain > 0.0 && owned().all(|site| self.owners[site] != self.round) {
                owned().for_each(|site| self.owners[site] = self.round);
                total += f64::from(gain);
            }
        }
        total
    }
}
