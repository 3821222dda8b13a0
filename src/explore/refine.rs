//! Closes the loop: measures the best sets that the search found, drops the instructions that do not pay, and refills.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::measure::Measurement;
use super::study::Study;
use crate::error::Result;
use crate::hardware::{Synthesis, Yosys, meet_clock, synthesised_area};
use crate::ir::{Cycles, Gates};
use crate::ise::{CandidateId, Choice, Search};
use crate::machine::{CustomInstruction, Machine};

/// How many of the search's best sets are measured at most, and how often the winner is refilled.
const MAX_RIVALS: u64 = 6;
const REFILLS: usize = 2;
/// An instruction pays if the speedup without it is lower by this fraction.
const MIN_PAY: f64 = 0.0002;
/// The work, in simulated cycles, that may go into measuring rivals, the loss without each instruction, and the steps.
/// Past it the last two are predicted.
const MAX_RIVAL_WORK: u64 = 400_000_000;
const MAX_LOSS_WORK: u64 = 1_500_000_000;
const MAX_STEP_WORK: u64 = 300_000_000;
/// What compiling an operation counts for.
const WORK_OF_AN_OPERATION: u64 = 5000;

/// What is simulated rather than predicted.
#[derive(Clone, Copy)]
pub(super) struct Measures {
    pub losses: bool,
    pub steps: bool,
}

/// Instructions on a machine, and each program's run there.
#[derive(Clone)]
pub(super) struct Outcome {
    pub ids: Vec<CandidateId>,
    pub instructions: Vec<CustomInstruction>,
    pub machine: Arc<Machine>,
    pub runs: Vec<Arc<Measurement>>,
    pub speedup: f64,
}

impl Outcome {
    pub fn cycles(&self) -> Vec<Cycles> {
        self.runs.iter().map(|run| run.cycles).collect()
    }
}

/// The final instructions, the most valuable first.
pub(super) struct Refined {
    pub outcome: Outcome,
    /// Each program's cycles without each instruction.
    pub without: Vec<Vec<Cycles>>,
    /// Each program's cycles with the first instruction, with the first two, and so on.
    pub steps: Vec<Vec<Cycles>>,
    pub dropped: Vec<CustomInstruction>,
    pub measures: Measures,
    pub synthesis: Option<Synthesis>,
}

pub(super) fn refine(study: &Study, search: &mut Search, max_area: Gates) -> Result<Refined> {
    let work: u64 = study
        .programs
        .iter()
        .map(|(program, _)| program.baseline.cycles.0 + WORK_OF_AN_OPERATION * program.baseline.code_bytes / 4)
        .sum();
    let rivals = search.choices((MAX_RIVAL_WORK / work.max(1)).clamp(1, MAX_RIVALS) as usize);
    let count = rivals.first().map_or(0, |choice| choice.ids.len()) as u64;
    let measures = Measures {
        losses: work.saturating_mul(count) <= MAX_LOSS_WORK,
        steps: work.saturating_mul(count) <= MAX_STEP_WORK,
    };
    let measured: Vec<Outcome> = in_order(rivals.par_iter().map(|choice| study.outcome_of(choice)))?;
    let first = measured
        .into_iter()
        .reduce(|best, next| if next.speedup > best.speedup * (1.0 + MIN_PAY) { next } else { best });
    let mut refiner = Refiner { study, search, max_area, measures, dropped: Vec::new() };
    let mut best = refiner.pruned(first.map_or_else(|| study.outcome(Vec::new(), Vec::new(), None), Ok)?)?;
    let mut replaced = 0;
    for _ in 0..REFILLS {
        if refiner.dropped.len() == replaced {
            break;
        }
        replaced = refiner.dropped.len();
        refiner.search.replace(&best.0.ids, &refiner.dropped.iter().map(|(id, _)| *id).collect_vec());
        let Some(choice) =
            refiner.search.choices(1).pop().filter(|choice| choice.ids.iter().any(|id| !best.0.ids.contains(id)))
        else {
            break;
        };
        let refilled = study.outcome_of(&choice)?;
        if refilled.speedup > best.0.speedup * (1.0 + MIN_PAY) {
            let refilled = refiner.pruned(refilled)?;
            best = if refilled.0.speedup > best.0.speedup { refilled } else { best };
        }
    }
    match &study.yosys {
        Some(yosys) => refiner.synthesised(best, yosys),
        None => refiner.ranked(best),
    }
}

/// Collects whole, so that the error reported is the first one at any thread count.
fn in_order<T: Send>(results: impl IndexedParallelIterator<Item = Result<T>>) -> Result<Vec<T>> {
    results.with_max_len(1).collect::<Vec<_>>().into_iter().collect()
}

impl Study {
    fn outcome_of(&self, choice: &Choice) -> Result<Outcome> {
        self.outcome(choice.ids.clone(), choice.instructions.clone(), None)
    }

    /// A program that used no other instruction on `wider`, which has all of these, is taken to run as it did there.
    fn outcome(
        &self,
        ids: Vec<CandidateId>,
        instructions: Vec<CustomInstruction>,
        wider: Option<&Outcome>,
    ) -> Result<Outcome> {
        let machine = self.backend.extended_machine(&instructions)?;
        let run = |index: usize| {
            let program = &self.programs[index].0;
            let is_unaffected = |wider: &&Outcome| {
                let mut gone =
                    wider.instructions.iter().filter(|instruction| machine.find(&instruction.name).is_none());
                gone.all(|instruction| wider.runs[index].executions(&instruction.name) == 0)
            };
            match wider.filter(is_unaffected) {
                _ if ids.is_empty() => Ok(program.baseline.clone()),
                Some(wider) => Ok(wider.runs[index].clone()),
                None => self.measure(index, &machine),
            }
        };
        let runs = in_order((0..self.programs.len()).into_par_iter().map(run))?;
        let speedup = self.speedup(runs.iter().map(|run| run.cycles));
        Ok(Outcome { ids, instructions, machine, runs, speedup })
    }

    /// The outcome with only the instructions of `all` at `places`, in that order.
    fn part(&self, all: &Outcome, places: &[usize], wider: Option<&Outcome>) -> Result<Outcome> {
        let (ids, instructions) = places.iter().map(|&place| (all.ids[place], all.instructions[place].clone())).unzip();
        self.outcome(ids, instructions, wider)
    }

    /// By how much the programs that `cycles` makes slower are slower, as a sum of fractions.
    fn slowdown(&self, cycles: &[Cycles]) -> f64 {
        let excess = |((program, _), cycles): (&(Arc<super::Program>, f64), &Cycles)| {
            super::study::ratio(*cycles, program.baseline.cycles) - 1.0
        };
        self.programs.iter().zip(cycles).map(excess).filter(|&excess| excess > 0.0).sum()
    }
}

/// An outcome, with each program's cycles without each of its instructions.
type Attributed = (Outcome, Vec<Vec<Cycles>>);

struct Refiner<'a, 's> {
    study: &'a Study,
    search: &'a mut Search<'s>,
    max_area: Gates,
    measures: Measures,
    dropped: Vec<(CandidateId, CustomInstruction)>,
}

impl Refiner<'_, '_> {
    /// Each program's cycles with each of `parts` of `all`.
    fn cycles_with(&mut self, all: &Outcome, parts: &[Vec<usize>], is_measured: bool) -> Result<Vec<Vec<Cycles>>> {
        let study = self.study;
        if is_measured {
            return in_order(parts.par_iter().map(|places| Ok(study.part(all, places, Some(all))?.cycles())));
        }
        // The prediction is scaled to agree with the measured runs that have no instruction and all of them.
        let whole = self.search.predict(&all.ids);
        let predicted = |places: &Vec<usize>| {
            let cycles = self.search.predict(&places.iter().map(|&place| all.ids[place]).collect_vec());
            let scaled =
                itertools::izip!(&study.programs, &all.runs, &whole, cycles).map(|((program, _), run, whole, part)| {
                    let saved = |cycles: Cycles| program.baseline.cycles.0 as f64 - cycles.0 as f64;
                    let share = if saved(*whole) > 0.0 { saved(part) / saved(*whole) } else { 1.0 };
                    Cycles((program.baseline.cycles.0 as f64 - share * saved(run.cycles)).round() as u64)
                });
            scaled.collect()
        };
        Ok(parts.iter().map(predicted).collect())
    }

    /// Drops instructions until each that is left pays, the area fits, and no program is slower than on the base machine.
    fn pruned(&mut self, mut outcome: Outcome) -> Result<Attributed> {
        let study = self.study;
        loop {
            let (count, slowdown) = (outcome.ids.len(), study.slowdown(&outcome.cycles()));
            let others = |left_out: &[usize]| (0..count).filter(|place| !left_out.contains(place)).collect_vec();
            let runs_somewhere =
                |place: &usize| outcome.runs.iter().any(|run| run.executions(&outcome.instructions[*place].name) > 0);
            let unused = (0..count).filter(|place| !runs_somewhere(place)).collect_vec();
            if !unused.is_empty() {
                outcome = self.dropping(&outcome, &unused, study.part(&outcome, &others(&unused), None)?);
                continue;
            }
            let without = self.cycles_with(
                &outcome,
                &(0..count).map(|place| others(&[place])).collect_vec(),
                self.measures.losses || slowdown > 0.0,
            )?;
            let speedups = without.iter().map(|cycles| study.speedup(cycles.iter().copied())).collect_vec();
            let by_harm = |&a: &usize, &b: &usize| {
                study
                    .slowdown(&without[a])
                    .total_cmp(&study.slowdown(&without[b]))
                    .then(speedups[b].total_cmp(&speedups[a]))
            };
            let is_idle = |&place: &usize| {
                speedups[place] * (1.0 + MIN_PAY) > outcome.speedup && study.slowdown(&without[place]) == 0.0
            };
            // Fewer instructions can share less, and a longer latency needs more registers.
            let must_drop = slowdown > 0.0 || study.added_area(&outcome.machine) > self.max_area;
            let mut idle = (0..count).filter(|place| must_drop || is_idle(place)).sorted_by(by_harm).collect_vec();
            idle.truncate(if must_drop { 1 } else { count });
            if idle.is_empty() {
                return Ok((outcome, without));
            }
            // Two instructions can each be idle only because the other stands in for it.
            let mut smaller = study.part(&outcome, &others(&idle), None)?;
            if idle.len() > 1 && smaller.speedup * (1.0 + MIN_PAY * idle.len() as f64) < outcome.speedup {
                idle.truncate(1);
                smaller = study.part(&outcome, &others(&idle), None)?;
            }
            outcome = self.dropping(&outcome, &idle, smaller);
        }
    }

    /// Notes that `smaller` is `outcome` without the instructions at `places`.
    fn dropping(&mut self, outcome: &Outcome, places: &[usize], smaller: Outcome) -> Outcome {
        self.dropped.extend(places.iter().map(|&place| (outcome.ids[place], outcome.instructions[place].clone())));
        smaller
    }

    /// Raises the latencies that synthesis finds too short, and drops instructions until its area fits as well.
    fn synthesised(mut self, mut best: Attributed, yosys: &Yosys) -> Result<Refined> {
        let (study, base) = (self.study, self.study.backend.machine());
        let (mut instructions, allowed) =
            (best.0.instructions.clone(), self.max_area.0.saturating_add(base.extension_area().0));
        let timed = meet_clock(base, &mut instructions, yosys)?;
        if instructions != best.0.instructions {
            best = self.pruned(study.outcome(best.0.ids, instructions, None)?)?;
        }
        while !best.0.ids.is_empty() && synthesised_area(&best.0.machine, yosys)?.0 > allowed {
            let Some(less) = study.added_area(&best.0.machine).0.checked_sub(1) else { break };
            self.max_area = Gates(less);
            best = self.pruned(best.0)?;
        }
        let refined = self.ranked(best)?;
        let synthesis =
            (!refined.outcome.ids.is_empty()).then(|| Synthesis::of(&refined.outcome.machine, &timed, yosys));
        Ok(Refined { synthesis: synthesis.transpose()?, ..refined })
    }

    /// Finds the order in which the instructions add the most, and the result after each.
    fn ranked(mut self, (outcome, without): Attributed) -> Result<Refined> {
        let mut order: Vec<usize> = Vec::new();
        while order.len() < outcome.ids.len() {
            let mut speedup_with = |place: usize| {
                let ids = order.iter().chain([&place]).map(|&place| outcome.ids[place]).collect_vec();
                self.study.speedup(self.search.predict(&ids))
            };
            let next = (0..outcome.ids.len())
                .rev()
                .filter(|place| !order.contains(place))
                .map(|place| (speedup_with(place), place));
            let next = next.max_by(|a, b| a.0.total_cmp(&b.0));
            order.extend(next.map(|(_, place)| place));
        }
        let prefixes = (1..order.len().saturating_sub(1))
            .map(|count| order[..count].iter().copied().sorted().collect())
            .collect_vec();
        let mut steps = self.cycles_with(&outcome, &prefixes, self.measures.steps)?;
        steps.extend(order.iter().skip(1).last().map(|&last| without[last].clone()));
        steps.extend((!order.is_empty()).then(|| outcome.cycles()));
        // The machine keeps its own order, since the selector breaks ties by it.
        let (ids, instructions) =
            order.iter().map(|&place| (outcome.ids[place], outcome.instructions[place].clone())).unzip();
        let dropped = self
            .dropped
            .into_iter()
            .filter(|(id, _)| !outcome.ids.contains(id))
            .map(|(_, instruction)| instruction)
            .collect();
        let without = order.iter().map(|&place| without[place].clone()).collect();
        Ok(Refined {
            synthesis: None,
            outcome: Outcome { ids, instructions, ..outcome },
            without,
            steps,
            dropped,
            measures: self.measures,
        })
    }
}
