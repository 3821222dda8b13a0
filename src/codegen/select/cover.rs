//! A selector's answer for one block, and the order in which it can run.

use super::candidates::{Candidates, Choice, Group};

/// How a site is computed, if anything needs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pick {
    /// By this one of its own choices.
    Own(u32),
    /// As a member of this group.
    Group(u32),
}

impl Candidates {
    pub fn choice(&self, site: u32, pick: Pick) -> &Choice {
        match pick {
            Pick::Own(index) => &self.sites[site as usize].choices[index as usize],
            Pick::Group(index) => &self.groups[index as usize].choice,
        }
    }

    /// The sites that must run before `group`, be it for their values or for the memory order.
    fn before<'a>(&'a self, group: &'a Group) -> impl Iterator<Item = u32> + 'a {
        let ordered = group.members().flat_map(|member| &self.sites[member as usize].after).copied();
        group.choice.leaves.iter().copied().chain(ordered.filter(|&site| group.members().all(|member| member != site)))
    }

    /// Whether `group` would have to run before itself, given the groups in `picks`. With none there, pass an empty
    /// slice: only the sites between its members are searched then.
    pub fn closes_cycle(&self, group: &Group, picks: &[Pick], seen: &mut Marks) -> bool {
        let floor = if picks.is_empty() { group.members().min().unwrap_or(0) } else { 0 };
        self.closes_cycle_from(floor, group, picks, seen)
    }

    /// The same, when neither `group` nor one in `picks` has members on both sides of the start of site `floor`.
    pub fn closes_cycle_from(&self, floor: u32, group: &Group, picks: &[Pick], seen: &mut Marks) -> bool {
        seen.clear();
        let mut pending: Vec<u32> = self.before(group).collect();
        while let Some(site) = pending.pop() {
            if group.members().any(|member| member == site) {
                return true;
            }
            if site >= floor && seen.insert(site) {
                // A member's own operands count too, since another choice may compute it again from them.
                pending.extend(self.sites[site as usize].operands.iter().chain(&self.sites[site as usize].after));
                if let Some(&Pick::Group(other)) = picks.get(site as usize) {
                    pending.extend(self.before(&self.groups[other as usize]));
                }
            }
        }
        false
    }

    /// One site for each choice that is needed, each after those that it depends on, and otherwise in program order.
    pub fn in_order(&self, picks: &[Pick]) -> Vec<u32> {
        let count = self.sites.len();
        let mut needed = vec![false; count];
        let mut pending: Vec<u32> = (0..count as u32).filter(|&site| self.sites[site as usize].root).collect();
        while let Some(site) = pending.pop() {
            if !std::mem::replace(&mut needed[site as usize], true) {
                pending.extend(&self.choice(site, picks[site as usize]).leaves);
            }
        }
        let mut order = Vec::new();
        let mut started = vec![false; count];
        let mut path: Vec<(u32, bool)> =
            (0..count as u32).rev().filter(|&site| needed[site as usize]).map(|site| (site, false)).collect();
        while let Some((site, finished)) = path.pop() {
            if finished {
                order.push(site);
            } else if !std::mem::replace(&mut started[site as usize], true) {
                path.push((site, true));
                match picks[site as usize] {
                    Pick::Group(index) => {
                        let group = &self.groups[index as usize];
                        group.members().for_each(|member| started[member as usize] = true);
                        path.extend(self.before(group).map(|earlier| (earlier, false)));
                    }
                    own => {
                        let earlier = self.choice(site, own).leaves.iter().chain(&self.sites[site as usize].after);
                        path.extend(earlier.rev().map(|&earlier| (earlier, false)));
                    }
                }
            }
        }
        order
    }
}

/// A set of sites that is emptied in constant time.
pub struct Marks {
    stamps: Vec<u32>,
    now: u32,
}

impl Marks {
    pub fn new(sites: usize) -> Self {
        Self { stamps: vec![0; sites], now: 1 }
    }

    fn clear(&mut self) {
        self.now += 1;
    }

    fn insert(&mut self, site: u32) -> bool {
        std::mem::replace(&mut self.stamps[site as usize], self.now) != self.now
    }
}
