//! Adds instructions to a selection one at a time, each the one that gains the most for what it takes.

use itertools::Itertools;

use super::Search;
use super::pool::{CandidateId, Prospect};
use super::selection::{ITEM_PRICE, Selection};
use crate::ise::limits::Budget;

/// How many candidates the selector tries at once for one place, and in how many rounds.
const TRIED: usize = 8;
const ROUNDS: usize = 3;
/// A candidate's ports and copies show only once it is tried, so there are more rounds while those rule all out.
const CROWDED_ROUNDS: usize = 12;
/// The share of an instruction's area that is left when it shares a multiplier, at best.
const BESIDE_MULTIPLIER: f64 = 0.15;

/// What is still free, and how much it is valued.
#[derive(Clone, Copy)]
struct Room {
    places: f64,
    area: f64,
    space: f64,
    has_multiplier: bool,
    area_price: f64,
    thrift: f64,
}

impl Room {
    /// The gain for each share of the room that it takes, or nothing if it does not fit.
    fn score(self, prospect: Prospect) -> f64 {
        let area = prospect.area * if prospect.multiplies && self.has_multiplier { BESIDE_MULTIPLIER } else { 1.0 };
        let chance = match (area <= self.area, prospect.is_rough) {
            _ if prospect.space > self.space => 0.0,
            (true, _) => 1.0,
            (false, true) => self.area.max(0.0) / area.max(1.0),
            (false, false) => 0.0,
        };
        chance * self.ratio(prospect.gain - ITEM_PRICE - self.area_price * area, area, prospect.space)
    }

    fn ratio(self, value: f64, area: f64, space: f64) -> f64 {
        // The last instruction may as well take all that is left.
        let others = 1.0 - 1.0 / self.places;
        let taken =
            self.thrift * (area / self.area.max(1.0)).clamp(0.0, 1.0) + 0.5 * space.max(0.0) / self.space.max(1e-9);
        value / (1.0 / self.places + others * taken)
    }
}

impl Search<'_> {
    /// Fills `selection` up to `budget` with candidates that are not `tabu`. `thrift` weighs area against count.
    pub(super) fn fill(
        &mut self,
        mut selection: Selection,
        budget: Budget,
        thrift: f64,
        tabu: &[CandidateId],
    ) -> Selection {
        self.pool.start_afresh();
        while selection.set.len() < budget.max_instructions {
            match self.extended(&selection, budget, thrift, tabu) {
                Some(larger) => selection = larger,
                None => break,
            }
        }
        selection
    }

    fn extended(
        &mut self,
        selection: &Selection,
        budget: Budget,
        thrift: f64,
        tabu: &[CandidateId],
    ) -> Option<Selection> {
        let room = Room {
            places: (budget.max_instructions - selection.set.len()).min(16) as f64,
            area: budget.max_area.0 as f64 - selection.area,
            space: 1.0 - selection.space,
            has_multiplier: selection.set.iter().any(|&id| self.pool.candidates[id].multiplies()),
            area_price: self.evaluator.area_price(),
            thrift,
        };
        let score = |prospect| room.score(prospect);
        let worth = self.model.worth(selection.covers.iter().map(|cover| &**cover));
        let speedups =
            self.model.hot.programs.iter().zip(&selection.cycles).map(|((base, _), cycles)| base.0 as f64 / cycles);
        let ceiling = speedups.fold(1.0, f64::max);
        self.pool.step += 1;
        let mut tried = [tabu, &selection.set].concat();
        let mut best: Option<(f64, Selection)> = None;
        let mut is_crowded = false;
        for round in 0..CROWDED_ROUNDS {
            if round >= ROUNDS && !is_crowded {
                break;
            }
            let floor = best.as_ref().map_or(0.0, |(score, _)| *score);
            let known = self.pool.shortlist(&worth, 2, |id| !tried.contains(&id), score);
            self.pool.replenish(
                &worth,
                ceiling,
                known.get(1).map_or(0.0, |(_, score, _)| 0.6 * score).max(floor),
                &score,
            );
            let mut shortlist = self.pool.shortlist(&worth, TRIED, |id| !tried.contains(&id), score);
            shortlist.retain(|(_, score, _)| *score > 1.15 * floor);
            let sets = shortlist.iter().map(|(id, ..)| [&selection.set[..], &[*id]].concat()).collect();
            let mut larger = self.evaluator.all(&self.pool.candidates, sets);
            for (&(id, _, estimate), larger) in shortlist.iter().zip(&larger) {
                self.pool.candidates[id].trust = ((larger.gain - selection.gain) / estimate).clamp(0.1, 2.0);
                tried.push(id);
            }
            let ratio = |larger: &Selection| {
                room.ratio(
                    larger.value - selection.value,
                    larger.unshared_area - selection.unshared_area,
                    larger.space - selection.space,
                )
            };
            larger.retain(|larger| ratio(larger) > floor.max(1e-9));
            is_crowded = !larger.is_empty();
            let ranked = larger.into_iter().sorted_by(|a, b| ratio(b).total_cmp(&ratio(a))).enumerate();
            let fitting =
                ranked.filter(|(rank, larger)| *rank < 3 || larger.fits(budget)).find_map(|(_, mut larger)| {
                    let (score, added) = (ratio(&larger), larger.unshared_area - selection.unshared_area);
                    let is_superset = larger.set.len() > selection.set.len();
                    larger.area = if is_superset { selection.area + added } else { larger.area };
                    let shares_multiplier = room.has_multiplier
                        && larger.without(&selection.set).iter().any(|&id| self.pool.candidates[id].multiplies());
                    if !is_superset || shares_multiplier || added < 2.0 * room.area {
                        self.evaluator.share_if_needed(&self.pool.candidates, &mut larger);
                    }
                    larger.fits(budget).then_some((score, larger))
                });
            best = fitting.or(best);
            is_crowded &= best.is_none();
            if shortlist.is_empty() && best.is_some() {
                break;
            }
        }
        best.map(|(_, larger)| larger)
    }
}
