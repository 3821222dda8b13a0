//! A tighter bound on a recurrence, whose own instructions may have to wait for each other's units.
//!
//! It follows Langevin and Cerny: an instruction starts no sooner than all that it depends on can be scheduled on one
//! kind of unit, were the others free.

use cranelift_entity::EntityRef;
use itertools::Itertools;

use super::graph::{Dependence, LoopGraph};
use crate::codegen::Bound;
use crate::machine::Machine;

/// How many recurrences are looked at, of the longest and again of those that close last.
const CANDIDATES: usize = 2;

/// The cycles from an instruction to each one of the next iteration that depends on it.
type Starts = Vec<Option<u32>>;

impl LoopGraph {
    /// The least interval in which the likeliest recurrences of one iteration fit the units, and what closes the worst.
    pub fn contended_bound(&self, machine: &Machine) -> Option<(u32, Bound)> {
        let cycle = |last: usize| Some((last, self.starts_after(last, |_, _| 0)[last]?));
        let closing = (0..self.tasks.len()).filter(|&last| self.carried(last).next().is_some());
        let cycles = closing.rev().filter_map(cycle).take(16 * CANDIDATES).collect_vec();
        let longest = cycles.iter().k_largest_by_key(CANDIDATES, |&&(_, length)| length);
        let contended = |starts: &Starts, task| self.after_contention(machine, starts, task);
        let bound = |&(last, _): &(usize, u32)| {
            let interval = self.starts_after(last, contended)[last]?;
            let cause = match self.carried(last).find(|dependence| dependence.value.is_none()) {
                Some(dependence) => Bound::Memory(self.lines[last], self.lines[dependence.to]),
                None => Bound::Recurrence,
            };
            Some((interval, cause))
        };
        // The next iteration starts after the exit test, which closes one more recurrence.
        let to_exit = self.starts(vec![Some(1); self.tasks.len()], self.branch(), contended)[self.branch()];
        let bounds = cycles.iter().take(CANDIDATES).chain(longest).unique().filter_map(bound);
        bounds.chain(to_exit.map(|interval| (interval, Bound::Recurrence))).max_by_key(|found| found.0)
    }

    fn carried(&self, task: usize) -> impl Iterator<Item = &Dependence> {
        self.outgoing[task].iter().filter(|dependence| dependence.distance == 1)
    }

    fn inputs(&self, task: usize) -> impl Iterator<Item = &Dependence> {
        self.incoming[task].iter().filter(move |dependence| dependence.distance == 0 && dependence.from < task)
    }

    fn starts_after(&self, last: usize, delay: impl Fn(&Starts, usize) -> u32) -> Starts {
        let mut starts: Starts = vec![None; self.tasks.len()];
        self.carried(last)
            .for_each(|dependence| starts[dependence.to] = starts[dependence.to].max(Some(dependence.latency)));
        self.starts(starts, last, delay)
    }

    /// Carries `starts` on as far as `last`. `delay` may give a later start for an instruction that waits for several.
    fn starts(&self, mut starts: Starts, last: usize, delay: impl Fn(&Starts, usize) -> u32) -> Starts {
        for task in 0..=last {
            let ready = self.inputs(task).filter_map(|input| Some(starts[input.from]? + input.latency)).collect_vec();
            starts[task] = starts[task].max(ready.iter().copied().max());
            if ready.len() > 1 {
                starts[task] = starts[task].max(Some(delay(&starts, task)));
            }
        }
        starts
    }

    /// For operations of one cycle on one resource, placing the one with the longest way to go first is optimal.
    fn after_contention(&self, machine: &Machine, starts: &Starts, task: usize) -> u32 {
        let mut tails: Vec<Option<u32>> = vec![None; task + 1];
        tails[task] = Some(0);
        let mut ancestors = Vec::new();
        for earlier in (0..=task).rev() {
            let Some((tail, start)) = tails[earlier].zip(starts[earlier]) else { continue };
            self.inputs(earlier)
                .for_each(|input| tails[input.from] = tails[input.from].max(Some(tail + input.latency)));
            ancestors.push((tail, start, self.tasks[earlier].unit));
        }
        ancestors.sort_unstable_by_key(|&(tail, ..)| std::cmp::Reverse(tail));
        // For each unit and last for the slots, how many are taken in each cycle.
        let mut taken: Vec<Vec<u32>> = vec![Vec::new(); machine.units.len() + 1];
        let mut place = |resource: usize, count: u32, start: u32| {
            let taken = &mut taken[resource];
            let cycle =
                (start as usize..).find(|&cycle| taken.get(cycle).is_none_or(|&used| used < count)).unwrap_or(0);
            taken.resize(taken.len().max(cycle + 1), 0);
            taken[cycle] += 1;
            cycle as u32
        };
        let end = |(tail, start, unit): (u32, u32, crate::machine::UnitId)| {
            tail + place(unit.index(), machine.units[unit].count, start).max(place(
                machine.units.len(),
                machine.slots,
                start,
            ))
        };
        ancestors.into_iter().map(end).max().unwrap_or(0)
    }
}
