//! What a selector chooses from in one block, its answer, and the order in which that can run.

use super::candidates::{Candidates, Choice, Group, Site};

/// How a site is computed, if anything needs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pick {
    /// By this one of its own choices.
    Own(u32),
    /// As a member of this group.
    Group(u32),
}

/// As much of a choice as a cover depends on.
#[derive(Clone, Copy, Default)]
pub struct Way<'a> {
    pub leaves: &'a [u32],
    pub price: u32,
    /// How many sites it computes on the way.
    pub interior: u32,
    /// Which of the menu's extras it is.
    pub extra: Option<u32>,
}

/// A way with the sites that it stands for, as in a [`Group`].
#[derive(Clone, Copy)]
pub struct Joint<'a> {
    pub way: Way<'a>,
    pub results: &'a [u32],
    pub absorbed: &'a [u32],
}

/// A block's candidates in flat lists that borrow from them, so that a search can add its own without copying any.
pub struct Menu<'a> {
    pub sites: &'a [Site],
    pub groups: Vec<Joint<'a>>,
    ways: Vec<Way<'a>>,
    /// Where each site's ways start, and last where they all end.
    starts: Vec<u32>,
}

impl Choice {
    fn way(&self) -> Way<'_> {
        Way { leaves: &self.leaves, price: self.price, interior: self.interior.len() as u32, extra: None }
    }
}

impl Group {
    pub fn joint(&self) -> Joint<'_> {
        Joint { way: self.choice.way(), results: &self.results, absorbed: &self.absorbed }
    }
}

impl Candidates {
    pub fn choice(&self, site: u32, pick: Pick) -> &Choice {
        match pick {
            Pick::Own(index) => &self.sites[site as usize].choices[index as usize],
            Pick::Group(index) => &self.groups[index as usize].choice,
        }
    }
}

impl<'a> Joint<'a> {
    /// Whether it is no more than a way of its one result.
    pub fn is_plain(&self) -> bool {
        self.results.len() == 1 && self.absorbed.is_empty()
    }

    pub fn members(&self) -> impl Iterator<Item = u32> + use<'a> {
        self.results.iter().chain(self.absorbed).copied()
    }

    /// Calls `earlier` with the sites that must run before it, be it for their values or for the memory order.
    fn before(&self, sites: &[Site], mut earlier: impl FnMut(u32)) {
        self.way.leaves.iter().for_each(|&leaf| earlier(leaf));
        self.members().for_each(|member| {
            let ordered = sites[member as usize].after.iter().copied();
            ordered.filter(|&site| self.members().all(|member| member != site)).for_each(&mut earlier)
        });
    }

    /// Whether it would have to run before itself, when `group_of` gives the other groups in use. Only the sites from
    /// `floor` on are searched, so no group may have members on both sides of that.
    pub fn closes_cycle<'g>(
        &self,
        sites: &[Site],
        floor: u32,
        group_of: impl Fn(u32) -> Option<&'g Joint<'g>>,
        marks: &mut Marks,
    ) -> bool {
        let Marks { stamps, now, pending } = marks;
        *now += 1;
        pending.clear();
        self.before(sites, |site| pending.push(site));
        while let Some(site) = pending.pop() {
            if site >= floor && std::mem::replace(&mut stamps[site as usize], *now) != *now {
                if self.members().any(|member| member == site) {
                    return true;
                }
                // A member's own operands count too, since another choice may compute it again from them.
                let Site { operands, after, .. } = &sites[site as usize];
                operands.iter().chain(after).for_each(|&earlier| pending.push(earlier));
                group_of(site).into_iter().for_each(|other| other.before(sites, |site| pending.push(site)));
            }
        }
        false
    }
}

impl<'a> Menu<'a> {
    /// A pick of `candidates` means the same here, since the `extras` come after them.
    pub fn new(candidates: &'a Candidates, extras: impl Iterator<Item = Joint<'a>>) -> Self {
        let sites = &candidates.sites;
        let mut groups = Vec::with_capacity(candidates.groups.len() + extras.size_hint().0);
        groups.extend(candidates.groups.iter().map(Group::joint));
        let mut starts: Vec<u32> = sites.iter().map(|site| site.choices.len() as u32).chain([0]).collect();
        let mut plain = Vec::new();
        extras.for_each(
            |extra| if extra.is_plain() { plain.push((extra.results[0], extra.way)) } else { groups.push(extra) },
        );
        plain.iter().for_each(|&(site, _)| starts[site as usize] += 1);
        (1..starts.len()).for_each(|site| starts[site] += starts[site - 1]);
        // Filled from each site's end, which leaves `starts` at its start.
        let mut ways = vec![Way::default(); starts[sites.len()] as usize];
        let mut place = |site: usize, way: Way<'a>| {
            starts[site] -= 1;
            ways[starts[site] as usize] = way;
        };
        plain.into_iter().rev().for_each(|(site, way)| place(site as usize, way));
        for (site, details) in sites.iter().enumerate() {
            details.choices.iter().rev().for_each(|choice| place(site, choice.way()));
        }
        Self { sites, groups, ways, starts }
    }

    /// The site's own ways.
    pub fn ways(&self, site: u32) -> &[Way<'a>] {
        &self.ways[self.starts[site as usize] as usize..self.starts[site as usize + 1] as usize]
    }

    pub fn way(&self, site: u32, pick: Pick) -> &Way<'a> {
        match pick {
            Pick::Own(index) => &self.ways(site)[index as usize],
            Pick::Group(index) => &self.groups[index as usize].way,
        }
    }

    /// Whether the group of this index would have to run before itself, given those in `picks`.
    pub fn closes_cycle(&self, group: u32, floor: u32, picks: &[Pick], marks: &mut Marks) -> bool {
        let group_of = |site: u32| match picks[site as usize] {
            Pick::Group(other) => Some(&self.groups[other as usize]),
            Pick::Own(_) => None,
        };
        self.groups[group as usize].closes_cycle(self.sites, floor, group_of, marks)
    }

    /// One site for each choice that is needed, each after those that it depends on, and otherwise in program order.
    pub fn in_order(&self, picks: &[Pick]) -> Vec<u32> {
        let count = self.sites.len();
        let mut needed = vec![false; count];
        let mut pending: Vec<u32> = (0..count as u32).filter(|&site| self.sites[site as usize].root).collect();
        while let Some(site) = pending.pop() {
            if !std::mem::replace(&mut needed[site as usize], true) {
                pending.extend(self.way(site, picks[site as usize]).leaves);
            }
        }
        let mut order = Vec::with_capacity(count);
        let mut started = vec![false; count];
        let mut path: Vec<(u32, bool)> =
            (0..count as u32).rev().filter(|&site| needed[site as usize]).map(|site| (site, false)).collect();
        while let Some((site, finished)) = path.pop() {
            if finished {
                order.push(site);
            } else if !std::mem::replace(&mut started[site as usize], true) {
                path.push((site, true));
                let mut follow = |earlier: u32, started: &[bool]| {
                    if !started[earlier as usize] {
                        path.push((earlier, false));
                    }
                };
                match picks[site as usize] {
                    Pick::Group(index) => {
                        let group = &self.groups[index as usize];
                        group.members().for_each(|member| started[member as usize] = true);
                        group.before(self.sites, |earlier| follow(earlier, &started));
                    }
                    own => {
                        let earlier = self.way(site, own).leaves.iter().chain(&self.sites[site as usize].after);
                        earlier.rev().for_each(|&earlier| follow(earlier, &started));
                    }
                }
            }
        }
        order
    }
}

/// The sites that a search for a cycle has seen. Each search empties it in constant time.
pub struct Marks {
    stamps: Vec<u32>,
    now: u32,
    pending: Vec<u32>,
}

impl Marks {
    pub fn new(sites: usize) -> Self {
        Self { stamps: vec![0; sites], now: 0, pending: Vec::new() }
    }
}
