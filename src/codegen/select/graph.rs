//! Covers a block as a technology mapper covers a circuit: area flow, then exact-area recovery (Mishchenko, Chatterjee
//! and Brayton). An operation may be computed twice when that is cheaper. Groups join last, the best gain first.

use super::cover::{Marks, Menu, Pick, Way};

/// The price of needing the value of an access that a group has absorbed.
const IMPOSSIBLE: u32 = u32::MAX;

pub fn cover(menu: &Menu) -> Vec<Pick> {
    let mut mapper = Mapper::new(menu, area_flow(menu));
    if mapper.recover_area() {
        mapper.recover_area();
    }
    if !menu.groups.is_empty() {
        mapper.add_groups();
        mapper.recover_area();
    }
    mapper.picks
}

/// Picks for each site the choice that is cheapest when a leaf's price is split among its users.
fn area_flow(menu: &Menu) -> Vec<Pick> {
    let mut shares: Vec<f64> = Vec::with_capacity(menu.sites.len());
    let mut picks = Vec::with_capacity(menu.sites.len());
    for (index, site) in (0..).zip(menu.sites) {
        let flows = menu.ways(index).iter().map(|way| {
            let leaves: f64 = way.leaves.iter().map(|&leaf| shares[leaf as usize]).sum();
            // Of equal choices, the one that reaches further back waits for less.
            f64::from(way.price) + leaves - 0.01 * f64::from(way.interior)
        });
        let (flow, best) = flows.zip(0..).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
        shares.push(if site.root { 0.0 } else { flow / f64::from(site.users.max(1)) });
        picks.push(Pick::Own(best));
    }
    picks
}

/// What a site, or a group, takes while it is needed. A group's member takes the group.
#[derive(Clone, Copy, Default)]
struct Need {
    price: u32,
    /// A range of [`Mapper::leaves`].
    start: u32,
    end: u32,
}

struct Mapper<'a> {
    menu: &'a Menu<'a>,
    picks: Vec<Pick>,
    /// For each site, and after the sites for each group in use or on trial.
    needs: Vec<Need>,
    /// How many needed choices read each site, and how many needed members each group has.
    references: Vec<u32>,
    leaves: Vec<u32>,
    pending: Vec<u32>,
    /// The references that the change on trial has moved, each with its earlier value.
    trail: Vec<(u32, u32)>,
    /// The members of the group on trial, each with its own need.
    replaced: Vec<(u32, Need)>,
}

impl<'a> Mapper<'a> {
    fn new(menu: &'a Menu, picks: Vec<Pick>) -> Self {
        // Each group in use has a site of its own.
        let units = 2 * picks.len() + 1;
        let (needs, leaves, trail) = (Vec::with_capacity(units), Vec::with_capacity(2 * units), Vec::new());
        let (references, pending) = (vec![0; units], vec![0; units + 1]);
        let mut mapper = Self { menu, picks, needs, references, leaves, pending, trail, replaced: Vec::new() };
        for site in 0..menu.sites.len() {
            let need = mapper.need(menu.way(site as u32, mapper.picks[site]));
            mapper.needs.push(need);
        }
        for (site, details) in menu.sites.iter().enumerate().rev() {
            mapper.references[site] += u32::from(details.root);
            if mapper.references[site] > 0 {
                let leaves = menu.way(site as u32, mapper.picks[site]).leaves;
                leaves.iter().for_each(|&leaf| mapper.references[leaf as usize] += 1);
            }
        }
        mapper
    }

    #[inline(always)]
    fn need(&mut self, way: &Way) -> Need {
        let start = self.leaves.len() as u32;
        way.leaves.iter().for_each(|&leaf| self.leaves.push(leaf));
        Need { price: way.price, start, end: self.leaves.len() as u32 }
    }

    /// Adds or drops the references that `need` holds, and gives the price of all that became needed or needless.
    #[inline(always)]
    fn count<const ADD: bool>(&mut self, mut need: Need) -> i64 {
        let Self { needs, references, leaves, pending, trail, .. } = self;
        let (mut total, mut waiting) = (0, 0);
        loop {
            total += i64::from(need.price);
            for &leaf in &leaves[need.start as usize..need.end as usize] {
                let references = &mut references[leaf as usize];
                trail.push((leaf, *references));
                *references = if ADD { *references + 1 } else { *references - 1 };
                pending[waiting] = leaf;
                waiting += usize::from(*references == u32::from(ADD));
            }
            let Some(last) = waiting.checked_sub(1) else { return total };
            (need, waiting) = (needs[pending[last] as usize], last);
        }
    }

    /// The rise in the total price when a needed site's `old` need becomes `new`. The new references are taken before
    /// the old ones are dropped, so that what both need is never walked.
    fn switch(&mut self, old: Need, new: Need) -> i64 {
        self.count::<true>(new) - self.count::<false>(old)
    }

    fn undo(&mut self, length: usize) {
        self.trail.drain(length..).rev().for_each(|(unit, earlier)| self.references[unit as usize] = earlier);
    }

    /// Returns whether any pick has changed.
    fn recover_area(&mut self) -> bool {
        let mut has_changed = false;
        for site in 0..self.picks.len() {
            let ways = self.menu.ways(site as u32);
            let (Pick::Own(mut best), 2..) = (self.picks[site], ways.len()) else { continue };
            // A site that nothing needs is priced as if something did.
            let unneeded = self.references[site] == 0;
            self.trail.clear();
            if unneeded {
                self.count::<true>(self.needs[site]);
            }
            for (index, way) in (0..).zip(ways) {
                if index != best {
                    let (length, need) = (self.trail.len(), self.need(way));
                    if self.switch(self.needs[site], need) < 0 {
                        (best, self.needs[site], has_changed) = (index, need, true);
                    } else {
                        self.undo(length);
                        self.leaves.truncate(need.start as usize);
                    }
                }
            }
            self.picks[site] = Pick::Own(best);
            if unneeded {
                self.undo(0);
            }
        }
        has_changed
    }

    /// The gain from using a group. It stays in use if it gains and `keep` agrees.
    fn try_group(&mut self, index: u32, keep: impl FnOnce(&[Pick]) -> bool) -> i64 {
        let group = &self.menu.groups[index as usize];
        let (unit, own) = (self.needs.len(), self.need(&group.way));
        self.needs.push(own);
        self.leaves.push(unit as u32);
        self.trail.clear();
        let mut gain = 0;
        for (sites, price) in [(group.results, 0), (group.absorbed, IMPOSSIBLE)] {
            let need = Need { price, start: own.end, end: own.end + 1 };
            for &site in sites {
                let old = std::mem::replace(&mut self.needs[site as usize], need);
                self.replaced.push((site, old));
                if self.references[site as usize] > 0 {
                    gain -= self.switch(old, need);
                }
            }
        }
        if gain > 0 && keep(&self.picks) {
            self.replaced.drain(..).for_each(|(site, _)| self.picks[site as usize] = Pick::Group(index));
        } else {
            self.undo(0);
            self.replaced.drain(..).rev().for_each(|(site, old)| self.needs[site as usize] = old);
            self.needs.truncate(unit);
            self.leaves.truncate(own.start as usize);
        }
        gain
    }

    fn add_groups(&mut self) {
        let menu = self.menu;
        let extent = |index: u32| {
            let members = menu.groups[index as usize].members();
            members.fold((u32::MAX, 0), |(first, last), site| (first.min(site), last.max(site)))
        };
        // The greatest gain first, then the shortest span.
        let mut ranked: Vec<(u64, u32)> = Vec::new();
        for index in 0..menu.groups.len() as u32 {
            if let gain @ 1.. = self.try_group(index, |_| false) {
                let (first, last) = extent(index);
                ranked.push((u64::from(!(gain as u32)) << 32 | u64::from(last - first), index));
            }
        }
        ranked.sort_unstable();
        let mut marks = Marks::new(menu.sites.len());
        // The sites that a group in use has members before, and at or after.
        let mut straddled = vec![false; menu.sites.len()];
        for (_, index) in ranked {
            if menu.groups[index as usize].members().all(|site| matches!(self.picks[site as usize], Pick::Own(_))) {
                self.try_group(index, |picks| {
                    let (first, last) = extent(index);
                    let floor = straddled[..=first as usize].iter().rposition(|straddled| !straddled).unwrap_or(0);
                    let is_legal = !menu.closes_cycle(index, floor as u32, picks, &mut marks);
                    if is_legal {
                        straddled[first as usize + 1..][..(last - first) as usize].fill(true);
                    }
                    is_legal
                });
            }
        }
    }
}
