//! Deals a plan's points to shards, and keeps together those that share work.

use std::str::FromStr;

use itertools::Itertools;

use super::{Plan, Point};

/// One of the parts that a plan is split into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl FromStr for Shard {
    type Err = String;

    /// Some schedulers count from 0 and others from 1, so shard N is shard 0.
    fn from_str(text: &str) -> Result<Self, String> {
        let numbers: Option<(usize, usize)> =
            text.split_once('/').and_then(|(a, b)| Some((a.trim().parse().ok()?, b.trim().parse().ok()?)));
        match numbers {
            Some((index, count)) if index <= count && count > 0 => Ok(Self { index: index % count, count }),
            _ => Err("expected I/N, with I from 1 to N or from 0 to N-1, as in 3/8".to_owned()),
        }
    }
}

impl Shard {
    pub fn points(self, plan: &Plan) -> Vec<Point> {
        plan.points().into_iter().filter(|point| plan.shard_of(point, self.count) == self.index).collect_vec()
    }
}

impl Plan {
    /// How many sets of points differ in more than their budgets.
    pub(super) fn searches(&self) -> usize {
        self.studies() * self.spaces.len()
    }

    fn studies(&self) -> usize {
        self.groups.len() * self.machines.len() * self.options.len()
    }

    /// Whole studies are dealt if there are enough for `count` shards, else whole searches, else single points.
    pub(super) fn shard_of(&self, point: &Point, count: usize) -> usize {
        let study = (point.group * self.machines.len() + point.machine) * self.options.len() + point.options;
        let search = study * self.spaces.len() + point.space;
        let dealt = match count {
            _ if count <= self.studies() => study,
            _ if count <= self.searches() => search,
            _ => search * self.budgets.len() + point.budget,
        };
        dealt % count
    }
}
