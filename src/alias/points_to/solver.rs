//! Solves inclusion constraints with a worklist that passes on only what is new (Pearce, Kelly and Hankin, "Online
//! Cycle Detection and Difference Propagation for Pointer Analysis").
//!
//! A set that grows past a limit becomes "anything", so the work is linear in the number of constraints.

use std::collections::VecDeque;

use cranelift_entity::PrimaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::id;

id! {
    /// A variable, a stack object, a function or an allocation site.
    ObjectId, "object"
}

id! {
    /// A set of locations: that of a value, or of the contents of a location.
    SetId, "set"
}

const MAX_SET: usize = 48;
/// A set that holds this many offsets into one object is stepping through it.
const MAX_OFFSETS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    Field(ObjectId, u32),
    /// At an offset that is not known.
    Within(ObjectId),
    Anywhere,
}

impl Location {
    pub fn object(self) -> Option<ObjectId> {
        match self {
            Self::Field(object, _) | Self::Within(object) => Some(object),
            Self::Anywhere => None,
        }
    }

    fn moved(self, distance: Option<u32>) -> Self {
        match (self, distance) {
            (Self::Field(object, offset), Some(distance)) => Self::Field(object, offset.wrapping_add(distance)),
            _ => self.object().map_or(self, Self::Within),
        }
    }
}

/// What follows for each location in a set.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Rule {
    /// It is in that set too, moved by so many bytes or by an unknown number.
    Flow(SetId, Option<u32>),
    /// What it holds is in that set.
    Load(SetId),
    /// It holds what is in that set.
    Store(SetId),
    /// The caller is told of it, under this number.
    Report(usize),
}

#[derive(Default)]
struct Set {
    locations: Vec<Location>,
    /// How many of the locations the rules have been applied to.
    applied: usize,
    rules: Vec<Rule>,
}

/// The sets for what a location holds.
#[derive(Clone, Copy)]
struct Contents {
    /// What is stored through exactly this location.
    written: SetId,
    /// What a load from it may give.
    read: SetId,
}

#[derive(Default)]
pub struct Solver {
    sets: PrimaryMap<SetId, Set>,
    contents: FxHashMap<Location, Contents>,
    flows: FxHashSet<(SetId, SetId)>,
    pending: VecDeque<SetId>,
    reports: Vec<(usize, Location)>,
}

impl Solver {
    pub fn new_set(&mut self) -> SetId {
        self.sets.push(Set::default())
    }

    pub fn insert(&mut self, id: SetId, location: Location) {
        let set = &mut self.sets[id];
        let is_covered = |location: Location| {
            set.locations
                .iter()
                .any(|&held| held == location || held == Location::Anywhere || held == location.moved(None))
        };
        let location = match set.locations.iter().filter(|held| held.object() == location.object()).count() {
            _ if is_covered(location) => return,
            _ if set.locations.len() >= MAX_SET => Location::Anywhere,
            MAX_OFFSETS.. => location.moved(None),
            _ => location,
        };
        if set.applied == set.locations.len() {
            self.pending.push_back(id);
        }
        set.locations.push(location);
    }

    pub fn add_rule(&mut self, id: SetId, rule: Rule) {
        self.sets[id].rules.push(rule);
        (0..self.sets[id].applied).for_each(|index| self.apply(rule, self.sets[id].locations[index]));
    }

    /// Makes `to` include `from`.
    pub fn include(&mut self, from: SetId, to: SetId) {
        if self.flows.insert((from, to)) {
            self.add_rule(from, Rule::Flow(to, Some(0)));
        }
    }

    fn apply(&mut self, rule: Rule, location: Location) {
        match rule {
            Rule::Flow(to, distance) => self.insert(to, location.moved(distance)),
            Rule::Load(to) if location == Location::Anywhere => self.insert(to, location),
            Rule::Load(to) => {
                let read = self.contents(location).read;
                self.include(read, to);
            }
            Rule::Store(from) => {
                let written = self.contents(location).written;
                self.include(from, written);
            }
            Rule::Report(number) => self.reports.push((number, location)),
        }
    }

    /// A load sees the stores to its location, to any location that holds it, and to any that it holds.
    fn contents(&mut self, location: Location) -> Contents {
        if let Some(&contents) = self.contents.get(&location) {
            return contents;
        }
        let own = Contents { written: self.new_set(), read: self.new_set() };
        self.contents.insert(location, own);
        self.include(own.written, own.read);
        match location {
            Location::Field(object, _) => {
                let whole = self.contents(Location::Within(object));
                self.include(whole.written, own.read);
                self.include(own.written, whole.read);
            }
            Location::Within(_) => {
                let anywhere = self.contents(Location::Anywhere);
                self.include(anywhere.written, own.written);
            }
            Location::Anywhere => {}
        }
        own
    }

    /// Applies the rules until nothing changes, and gives what the reporting rules have met since the last call.
    pub fn propagate(&mut self) -> Vec<(usize, Location)> {
        while let Some(id) = self.pending.pop_front() {
            while let Some(&location) = self.sets[id].locations.get(self.sets[id].applied) {
                self.sets[id].applied += 1;
                (0..self.sets[id].rules.len()).for_each(|index| self.apply(self.sets[id].rules[index], location));
            }
        }
        std::mem::take(&mut self.reports)
    }

    /// The objects of a set, unless it is anything. An address that comes from no object is anything too.
    pub fn objects(&self, id: SetId) -> Option<Vec<ObjectId>> {
        let locations = &self.sets[id].locations;
        locations.iter().map(|location| location.object()).collect::<Option<_>>().filter(|_| !locations.is_empty())
    }
}
