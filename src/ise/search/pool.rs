//! The candidates so far. A proposal joins them only once its estimate is among the best, since costing it and
//! matching it take far longer than estimating it.

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::candidate::{Candidate, Quoted};
use crate::ise::design::{Design, Spelling};
use crate::ise::merit::Model;
use crate::ise::propose::Proposals;
use crate::ise::worth::{Tally, Worth};

/// How many proposals are costed in one round, and how many of those are matched.
const QUOTED: usize = 24;
const MATCHED: usize = 6;
/// Proposals are estimated in runs of this many, the most promising first, until no later one can be among the best.
const RUN: usize = 2048;
/// How much an estimate may rise when an instruction is added, as the critical paths move.
const GROWTH: f64 = 1.25;

/// A candidate of a search.
pub type CandidateId = usize;

/// What an instruction would take, and what it is expected to gain.
#[derive(Clone, Copy)]
pub(super) struct Prospect {
    pub gain: f64,
    pub area: f64,
    pub space: f64,
    pub multiplies: bool,
    /// Whether the area is a rough one, which may be far too large.
    pub is_rough: bool,
}

enum Stage {
    Estimated,
    Quoted(Box<Quoted>),
    /// It is a candidate, or can never be one.
    Done,
}

pub(super) struct Pool<'a> {
    model: &'a Model<'a>,
    proposals: &'a Proposals,
    stages: Vec<Stage>,
    /// Each proposal's last estimate over the ceiling of the time, and the step that it was made in.
    estimates: Vec<(f32, u32)>,
    /// Rises whenever the covers change. Since `first_step` instructions have only been added, so gains have only fallen.
    pub step: u32,
    first_step: u32,
    spellings: FxHashSet<Spelling>,
    pub candidates: Vec<Candidate>,
    /// Each candidate's last estimated gain, and the step that it was made in.
    gains: Vec<(f64, u32)>,
    /// The occurrences that have been added up so far, as a measure of work.
    pub tallied: u64,
}

fn best(scored: impl Iterator<Item = (f64, usize)>, count: usize) -> Vec<(f64, usize)> {
    scored
        .filter(|(score, _)| *score > 0.0)
        .k_smallest_by(count, |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)))
        .collect()
}

impl<'a> Pool<'a> {
    pub fn new(model: &'a Model<'a>, proposals: &'a Proposals) -> Self {
        let stages = proposals.all.iter().map(|_| Stage::Estimated).collect();
        let (estimates, (spellings, candidates, gains)) = (vec![(0.0, 0); proposals.all.len()], Default::default());
        Self { model, proposals, stages, estimates, step: 0, first_step: 1, spellings, candidates, gains, tallied: 0 }
    }

    /// Prepares for covers that have nothing to do with the last ones.
    pub fn start_afresh(&mut self) {
        self.first_step = self.step + 1;
        self.candidates.iter_mut().for_each(|candidate| candidate.trust = candidate.trust.sqrt());
    }

    fn prospect(&self, index: usize, gain: f64) -> Prospect {
        let proposal = &self.proposals.all[index];
        let rough =
            Prospect { gain, area: proposal.rough_area, space: 0.0, multiplies: proposal.multiplies, is_rough: true };
        match &self.stages[index] {
            Stage::Quoted(quoted) => Prospect {
                area: quoted.thriftiest.area.0 as f64,
                space: quoted.thriftiest.space,
                is_rough: false,
                ..rough
            },
            _ => rough,
        }
    }

    fn estimate(&self, index: usize, tally: &mut Tally) -> f64 {
        let proposal = &self.proposals.all[index];
        let cycles = match &self.stages[index] {
            Stage::Quoted(quoted) => quoted.thriftiest.instruction.issue_cycles,
            _ => 1,
        };
        let which = proposal.occurrences.iter().map(|&occurrence| occurrence as usize);
        tally.gain(&self.proposals.classes[proposal.class].occurrences, which, cycles as f32)
    }

    /// Makes candidates of the proposals that `score` ranks highest, among those that it puts above `floor`.
    /// `ceiling` is the most that a gain can have grown since the base cover.
    pub fn replenish(&mut self, worth: &Worth, ceiling: f64, floor: f64, score: &(impl Fn(Prospect) -> f64 + Sync)) {
        let all = &self.proposals.all;
        let mut top: Vec<(f64, usize)> = Vec::new();
        for first in (0..all.len()).step_by(RUN) {
            let bar = top.get(QUOTED - 1).map_or(floor, |(score, _)| *score);
            let free = Prospect {
                gain: ceiling * all[first].base_gain,
                area: 0.0,
                space: 0.0,
                multiplies: false,
                is_rough: false,
            };
            if score(free) <= bar {
                break;
            }
            let bound = |index: usize| match self.estimates[index] {
                (gain, step) if step == self.step => f64::from(gain),
                (gain, step) if step >= self.first_step => GROWTH * f64::from(gain),
                _ => all[index].base_gain,
            };
            let may_pass = |&index: &usize| {
                !matches!(self.stages[index], Stage::Done) && score(self.prospect(index, ceiling * bound(index))) > bar
            };
            let open = (first..all.len().min(first + RUN)).filter(may_pass).collect_vec();
            let stale = open.iter().copied().filter(|&index| self.estimates[index].1 != self.step).collect_vec();
            self.tallied += stale.iter().map(|&index| all[index].occurrences.len() as u64).sum::<u64>();
            let estimate = |tally: &mut Tally, &index: &usize| (self.estimate(index, tally) / ceiling) as f32;
            let gains: Vec<f32> = stale.par_iter().with_min_len(256).map_init(|| worth.tally(), estimate).collect();
            stale.into_iter().zip(gains).for_each(|(index, gain)| self.estimates[index] = (gain, self.step));
            let scored = open
                .into_iter()
                .map(|index| (score(self.prospect(index, ceiling * f64::from(self.estimates[index].0))), index));
            top = best(top.into_iter().chain(scored).filter(|(score, _)| *score > floor), QUOTED);
        }
        self.quote(top.iter().map(|(_, index)| *index));
        let mut tally = worth.tally();
        let quoted =
            top.into_iter().map(|(_, index)| index).filter(|&index| matches!(self.stages[index], Stage::Quoted(_)));
        let scored = quoted.map(|index| (score(self.prospect(index, self.estimate(index, &mut tally))), index));
        let mut designs = Vec::new();
        for (_, index) in best(scored.filter(|(score, _)| *score > floor), MATCHED) {
            if let Stage::Quoted(quoted) = std::mem::replace(&mut self.stages[index], Stage::Done) {
                designs.push((*quoted, Vec::new()));
            }
        }
        self.admit(designs);
    }

    fn quote(&mut self, proposals: impl Iterator<Item = usize>) {
        let mut designs = Vec::new();
        for index in proposals {
            if matches!(self.stages[index], Stage::Estimated) {
                self.stages[index] = Stage::Done;
                let design = self.proposals.design(&self.proposals.all[index]);
                designs.extend(self.spellings.insert(design.spelling()).then_some((index, design)));
            }
        }
        let quote = |(index, design)| Some((index, Box::new(Quoted::new(design, self.model, &self.proposals.space)?)));
        let quoted: Vec<_> = designs.into_par_iter().filter_map(quote).collect();
        quoted.into_iter().for_each(|(index, quoted)| self.stages[index] = Stage::Quoted(quoted));
    }

    /// Adds designs that no proposal gave, each with the designs of its modes.
    pub fn add_derived(&mut self, mut designs: Vec<(Design, Vec<Design>)>) {
        designs.retain(|(design, _)| self.spellings.insert(design.spelling()));
        let quote = |(design, modes)| Some((Quoted::new(design, self.model, &self.proposals.space)?, modes));
        let quoted = designs.into_par_iter().filter_map(quote);
        self.admit(quoted.collect());
    }

    fn admit(&mut self, designs: Vec<(Quoted, Vec<Design>)>) {
        let (model, space) = (self.model, &self.proposals.space);
        let matched =
            designs.into_par_iter().with_max_len(1).map(|(quoted, modes)| Candidate::all(quoted, modes, model, space));
        for candidate in matched.collect::<Vec<_>>().into_iter().flatten() {
            if !self.candidates.iter().any(|other| other.dominates(&candidate)) {
                self.candidates.push(candidate);
            }
        }
    }

    /// The `count` candidates that `score` ranks highest, of those that `is_open` allows, each with its score and its
    /// estimated gain. `worth` must be the same throughout a step.
    pub fn shortlist(
        &mut self,
        worth: &Worth,
        count: usize,
        is_open: impl Fn(CandidateId) -> bool,
        score: impl Fn(Prospect) -> f64,
    ) -> Vec<(CandidateId, f64, f64)> {
        self.estimate_candidates(worth, &is_open);
        let open = self.candidates.iter().enumerate().filter(|(id, candidate)| !candidate.banned && is_open(*id));
        let scored = open.map(|(id, candidate)| {
            let (occurrences, quote) = (&candidate.matches.occurrences, &candidate.quote);
            self.tallied += occurrences.len() as u64;
            let (gain, multiplies) = (candidate.trust * self.gains[id].0, candidate.multiplies());
            (score(Prospect { gain, area: candidate.area(), space: quote.space, multiplies, is_rough: false }), id)
        });
        best(scored, count).into_iter().map(|(score, id)| (id, score, self.gains[id].0)).collect()
    }

    fn estimate_candidates(&mut self, worth: &Worth, is_open: impl Fn(CandidateId) -> bool) {
        self.gains.resize(self.candidates.len(), (0.0, 0));
        let stale = (0..self.gains.len()).filter(|&id| self.gains[id].1 != self.step && is_open(id)).collect_vec();
        let estimate = |tally: &mut Tally, &id: &CandidateId| {
            let Candidate { matches, quote, .. } = &self.candidates[id];
            tally.gain(&matches.occurrences, 0..matches.occurrences.len(), quote.instruction.issue_cycles as f32)
        };
        let gains: Vec<f64> = stale.par_iter().with_min_len(64).map_init(|| worth.tally(), estimate).collect();
        stale.into_iter().zip(gains).for_each(|(id, gain)| self.gains[id] = (gain, self.step));
    }
}
