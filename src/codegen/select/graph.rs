//! Covers a block as a technology mapper covers a circuit: area flow, then exact-area recovery (Mishchenko, Chatterjee
//! and Brayton). An operation may be computed twice when that is cheaper. Groups join last, the best gain first.

use super::candidates::Candidates;
use super::cover::{Marks, Pick};

/// The price of needing the value of an access that a group has absorbed.
const IMPOSSIBLE: i64 = 1 << 40;

pub fn cover(candidates: &Candidates) -> Vec<Pick> {
    let mut mapper = Mapper::new(candidates, area_flow(candidates));
    mapper.recover_area();
    mapper.recover_area();
    if !candidates.groups.is_empty() {
        mapper.add_groups();
        mapper.recover_area();
    }
    mapper.picks
}

/// Picks for each site the choice that is cheapest when a leaf's price is split among its users.
fn area_flow(candidates: &Candidates) -> Vec<Pick> {
    let mut shares: Vec<f64> = Vec::with_capacity(candidates.sites.len());
    let mut picks = Vec::with_capacity(candidates.sites.len());
    for site in &candidates.sites {
        let flows = site.choices.iter().map(|choice| {
            let leaves: f64 = choice.leaves.iter().map(|&leaf| shares[leaf as usize]).sum();
            // Of equal choices, the one that reaches further back waits for less.
            f64::from(choice.price) + leaves - 0.01 * choice.interior.len() as f64
        });
        let (flow, best) = flows.zip(0..).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
        shares.push(if site.root { 0.0 } else { flow / f64::from(site.users.max(1)) });
        picks.push(Pick::Own(best));
    }
    picks
}

struct Mapper<'a> {
    candidates: &'a Candidates,
    picks: Vec<Pick>,
    /// How many needed choices read each site, and after the sites, how many needed members each group has.
    references: Vec<u32>,
    pending: Vec<u32>,
}

impl<'a> Mapper<'a> {
    fn new(candidates: &'a Candidates, picks: Vec<Pick>) -> Self {
        let references = vec![0; candidates.sites.len() + candidates.groups.len()];
        let mut mapper = Self { candidates, picks, references, pending: Vec::new() };
        for (site, _) in (0..).zip(&candidates.sites).filter(|(_, site)| site.root) {
            mapper.references[site as usize] += 1;
            if mapper.references[site as usize] == 1 {
                mapper.count(site, true);
            }
        }
        mapper
    }

    /// Adds or drops the references that `site` holds, and gives the price of all that became needed or needless.
    fn count(&mut self, site: u32, add: bool) -> i64 {
        let Candidates { sites, groups } = self.candidates;
        let mut total = 0;
        self.pending.push(site);
        while let Some(unit) = self.pending.pop() {
            let group;
            let (price, leaves): (i64, &[u32]) = match self.picks.get(unit as usize) {
                Some(&Pick::Group(index)) => {
                    group = [sites.len() as u32 + index];
                    (IMPOSSIBLE * i64::from(groups[index as usize].absorbed.contains(&unit)), &group)
                }
                own => {
                    let choice = self
                        .candidates
                        .choice(unit, own.copied().unwrap_or_else(|| Pick::Group(unit - sites.len() as u32)));
                    (choice.price.into(), &choice.leaves)
                }
            };
            total += price;
            for &leaf in leaves {
                let references = &mut self.references[leaf as usize];
                *references = if add { *references + 1 } else { *references - 1 };
                if *references == u32::from(add) {
                    self.pending.push(leaf);
                }
            }
        }
        total
    }

    /// Changes a site's pick, and gives the rise in the total price. The new pick's references are taken before the old
    /// one's are dropped, so that what both need is never walked.
    fn switch(&mut self, site: u32, pick: Pick) -> i64 {
        let old = std::mem::replace(&mut self.picks[site as usize], pick);
        if self.references[site as usize] == 0 {
            return 0;
        }
        let added = self.count(site, true);
        self.picks[site as usize] = old;
        let dropped = self.count(site, false);
        self.picks[site as usize] = pick;
        added - dropped
    }

    fn recover_area(&mut self) {
        for (site, details) in (0..).zip(&self.candidates.sites).filter(|(_, site)| site.choices.len() > 1) {
            let Pick::Own(mut best) = self.picks[site as usize] else { continue };
            // A site that nothing needs is priced as if something did.
            let unneeded = self.references[site as usize] == 0;
            if unneeded {
                self.references[site as usize] = 1;
                self.count(site, true);
            }
            for index in 0..details.choices.len() as u32 {
                if index != best && self.switch(site, Pick::Own(index)) < 0 {
                    best = index;
                } else if index != best {
                    self.switch(site, Pick::Own(best));
                }
            }
            if unneeded {
                self.count(site, false);
                self.references[site as usize] = 0;
            }
        }
    }

    /// The gain from using a group. It stays in use if it gains and `keep` is set.
    fn try_group(&mut self, index: u32, keep: bool) -> i64 {
        let old: Vec<(u32, Pick)> =
            self.candidates.groups[index as usize].members().map(|site| (site, self.picks[site as usize])).collect();
        let gain = -old.iter().map(|&(site, _)| self.switch(site, Pick::Group(index))).sum::<i64>();
        if gain <= 0 || !keep {
            for &(site, pick) in old.iter().rev() {
                self.switch(site, pick);
            }
        }
        gain
    }

    fn add_groups(&mut self) {
        let candidates = self.candidates;
        let mut ranked: Vec<(i64, u32, u32)> = Vec::new();
        for (index, group) in (0..).zip(&candidates.groups) {
            let span = group.members().max().unwrap_or(0) - group.members().min().unwrap_or(0);
            ranked.push((-self.try_group(index, false), span, index));
        }
        ranked.retain(|&(loss, ..)| loss < 0);
        ranked.sort_unstable();
        let mut seen = Marks::new(candidates.sites.len());
        // The sites that a group in use has members before, and at or after.
        let mut straddled = vec![false; candidates.sites.len()];
        for (_, span, index) in ranked {
            let group = &candidates.groups[index as usize];
            let free = group.members().all(|site| matches!(self.picks[site as usize], Pick::Own(_)));
            if free && self.try_group(index, false) > 0 {
                let first = group.members().min().unwrap_or(0) as usize;
                let floor = straddled[..=first].iter().rposition(|straddled| !straddled).unwrap_or(0);
                if !candidates.closes_cycle_from(floor as u32, group, &self.picks, &mut seen) {
                    self.try_group(index, true);
                    straddled[first + 1..][..span as usize].fill(true);
                }
            }
        }
    }
}
