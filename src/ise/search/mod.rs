//! Chooses the instructions. Greedy fills and a large-neighbourhood search have the selector cover the hot blocks in
//! many ways, and the ILP then picks the best mix of those covers.

mod candidate;
mod derive;
mod greedy;
mod master;
mod obstacle;
mod pool;
mod selection;

use itertools::Itertools;

pub use self::pool::CandidateId;
use self::pool::Pool;
use self::selection::{Evaluator, Selection};
use super::limits::Budget;
use super::merit::Model;
use super::propose::Proposals;
use crate::error::Result;
use crate::ir::Cycles;
use crate::machine::CustomInstruction;

/// The work after which the search starts nothing new, in sites covered. Ten estimated occurrences count as one.
const MAX_WORK: u64 = 8_000_000;
/// How far behind the best set another may be expected to be, and still be worth measuring.
const RIVAL_MARGIN: f64 = 0.1;
/// How much the first fills weigh area against count.
const THRIFTS: [f64; 2] = [1.0, 0.0];

/// A set of instructions within the budget.
#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    pub ids: Vec<CandidateId>,
    /// One for each id.
    pub instructions: Vec<CustomInstruction>,
    /// Each program's cycles, as the merit predicts them.
    pub cycles: Vec<Cycles>,
}

/// How much a search did, and what cut it short.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effort {
    pub candidates: usize,
    pub covers: usize,
    pub gap: f64,
    pub ilp_cut: bool,
    pub work_cut: bool,
}

pub struct Search<'a> {
    model: &'a Model<'a>,
    proposals: &'a Proposals,
    budget: Budget,
    pool: Pool<'a>,
    evaluator: Evaluator<'a>,
    /// The selections within the budget that were found, the best first.
    found: Vec<Selection>,
    effort: Effort,
}

impl<'a> Search<'a> {
    /// Runs the search.
    pub fn run(model: &'a Model<'a>, proposals: &'a Proposals, budget: Budget) -> Result<Self> {
        let (pool, mut evaluator) = (Pool::new(model, proposals), Evaluator::new(model, budget));
        let found = vec![evaluator.one(&[], Vec::new())];
        let mut search = Self { model, proposals, budget, pool, evaluator, found, effort: Effort::default() };
        search.refill(Vec::new(), THRIFTS[0], &[]);
        if search.derive_candidates() {
            search.refill(Vec::new(), THRIFTS[0], &[]);
        }
        if search.has_work_left() {
            search.refill(Vec::new(), THRIFTS[1], &[]);
        }
        search.improve();
        if search.has_work_left() && search.derive_candidates() {
            search.improve();
        }
        search.solve_master()?;
        Ok(search)
    }

    fn best(&self) -> &Selection {
        &self.found[0]
    }

    fn has_work_left(&mut self) -> bool {
        self.effort.work_cut |= self.evaluator.work + self.pool.tallied / 10 > MAX_WORK;
        !self.effort.work_cut
    }

    /// Fills up `set`, and returns whether that gave the best selection so far.
    fn refill(&mut self, set: Vec<CandidateId>, thrift: f64, tabu: &[CandidateId]) -> bool {
        let mut start = self.evaluator.one(&self.pool.candidates, set);
        self.evaluator.share_if_needed(&self.pool.candidates, &mut start);
        let full = self.fill(start, self.budget, thrift, tabu);
        let place = self.found.partition_point(|other| other.value + 1e-9 >= full.value);
        let is_new = full.fits(self.budget) && self.found.iter().all(|other| other.set != full.set);
        if is_new {
            self.found.insert(place, full);
        }
        is_new && place == 0
    }

    /// Takes each instruction out in turn and fills up again without it, then does so with those that compete with it
    /// for the same sites, until a whole round finds nothing better.
    fn improve(&mut self) {
        let mut done: Vec<(CandidateId, usize)> = Vec::new();
        let mut attempts = 0;
        while attempts < 12 + 4 * self.budget.max_instructions.min(32) {
            let mut moves = [1, 3].into_iter().flat_map(|count| self.best().set.iter().map(move |&id| (id, count)));
            let Some((id, count)) = moves.find(|tried| !done.contains(tried)) else { return };
            if !self.has_work_left() {
                return;
            }
            done.push((id, count));
            attempts += 1;
            let closeness = |&other: &CandidateId| (other != id, std::cmp::Reverse(self.overlap(id, other)));
            let rivals = self.best().set.iter().copied().sorted_by_cached_key(closeness);
            let kept = self.best().without(&rivals.take(count).collect_vec());
            if self.refill(kept, THRIFTS[attempts % 2], &[id]) && count > 1 {
                done.retain(|(_, count)| *count > 1);
            }
        }
    }

    /// How many sites both candidates could use.
    fn overlap(&self, a: CandidateId, b: CandidateId) -> usize {
        let sites = |id: CandidateId| -> rustc_hash::FxHashSet<u32> {
            let occurrences = &self.pool.candidates[id].matches.occurrences;
            (0..occurrences.len()).flat_map(|index| occurrences.get(index)).map(|term| term / 4).collect()
        };
        sites(a).intersection(&sites(b)).count()
    }

    /// Up to `count` of the best sets found, the best first. They differ widely, so as not to share the merit's errors.
    pub fn choices(&mut self, count: usize) -> Vec<Choice> {
        let (mut choices, mut lead) = (Vec::<Choice>::new(), None);
        for selection in &self.found {
            if choices.len() == count || lead.is_some_and(|lead| selection.value < lead - RIVAL_MARGIN) {
                break;
            }
            let is_like = |other: &Choice| 3 * selection.without(&other.ids).len() < selection.set.len();
            if !choices.iter().any(is_like) && self.evaluator.is_buildable(&self.pool.candidates, selection) {
                lead.get_or_insert(selection.value);
                let instructions = selection.instructions(&self.pool.candidates, self.model.machine);
                choices.push(Choice { ids: selection.set.clone(), instructions, cycles: rounded(&selection.cycles) });
            }
        }
        choices
    }

    /// Rules out `dropped` for good, forgets the sets found so far, and fills up `kept`.
    pub fn replace(&mut self, kept: &[CandidateId], dropped: &[CandidateId]) {
        dropped.iter().for_each(|&id| self.pool.candidates[id].banned = true);
        self.found.retain(|selection| selection.set.is_empty());
        self.refill(kept.to_vec(), THRIFTS[0], &[]);
    }

    /// Each program's cycles with `set`, as the merit predicts them.
    pub fn predict(&mut self, set: &[CandidateId]) -> Vec<Cycles> {
        rounded(&self.evaluator.one(&self.pool.candidates, set.to_vec()).cycles)
    }

    pub fn effort(&self) -> Effort {
        Effort { candidates: self.pool.candidates.len(), ..self.effort }
    }
}

fn rounded(cycles: &[f64]) -> Vec<Cycles> {
    cycles.iter().map(|cycles| Cycles(cycles.round() as u64)).collect()
}
