//! Iterative modulo scheduling (Rau), followed by moves that shorten lifetimes.

use std::collections::BinaryHeap;

use cranelift_entity::EntityRef;
use itertools::Itertools;

use super::graph::{Dependence, LoopGraph};
use crate::codegen::mir::Value;
use crate::machine::Machine;

/// How many times each instruction may be placed, on average.
const BUDGET: usize = 6;

pub struct Schedule {
    pub interval: u32,
    /// When each instruction starts, counted from the start of its iteration. The branch is at `interval - 1`.
    pub times: Vec<u32>,
    /// How many times the kernel is written out.
    pub copies: u32,
}

/// In what order the instructions are placed, and how early.
#[derive(Clone, Copy)]
pub enum Strategy<'a> {
    /// The longest path first, and each as early as it can go. That suits recurrences, and takes the most registers.
    Eager,
    /// In this order, and none before its share of the interval has passed. The first cycles then keep room for the end
    /// of the iteration before, and few values wait for their users.
    Paced(&'a [usize]),
}

/// The modulo reservation table.
struct Table<'a> {
    machine: &'a Machine,
    graph: &'a LoopGraph,
    interval: u32,
    times: Vec<Option<u32>>,
    /// For each cycle, the instructions that hold each unit, and last those that hold a slot.
    holders: Vec<Vec<Vec<usize>>>,
}

impl Table<'_> {
    /// Each cycle and resource that `task` holds if it starts at `time`, with how many there are of that resource.
    fn needs(&self, task: usize, time: u32) -> impl Iterator<Item = (usize, usize, usize)> + use<> {
        let (task, interval, machine) = (self.graph.tasks[task], self.interval, self.machine);
        let (units, slots) = (machine.units[task.unit].count as usize, machine.slots as usize);
        let cycle = move |offset: u32| ((time + offset) % interval) as usize;
        let slot = machine.units.len();
        // While an instruction holds up the issue, it has every slot.
        let blocked =
            (1..task.issue_cycles).flat_map(move |offset| std::iter::repeat_n((cycle(offset), slot, slots), slots));
        (0..task.occupancy.max(1))
            .flat_map(move |offset| std::iter::repeat_n((cycle(offset), task.unit.index(), units), task.demand))
            .chain([(cycle(0), slot, slots)])
            .chain(blocked)
    }

    fn place(&mut self, task: usize, time: u32) {
        self.times[task] = Some(time);
        self.needs(task, time).for_each(|(cycle, resource, _)| self.holders[cycle][resource].push(task));
    }

    fn remove(&mut self, task: usize) {
        for (cycle, resource, _) in
            self.times[task].take().into_iter().flat_map(|time| self.needs(task, time)).collect_vec()
        {
            self.holders[cycle][resource].retain(|&holder| holder != task);
        }
    }

    fn is_free(&self, task: usize, time: u32) -> bool {
        self.needs(task, time)
            .dedup_with_count()
            .all(|(wanted, (cycle, resource, count))| self.holders[cycle][resource].len() + wanted <= count)
    }

    /// The instructions that cannot stay where they are now that `task` is placed. `None` if the branch is one.
    fn displace(&mut self, task: usize, time: u32) -> Option<Vec<usize>> {
        let mut displaced = Vec::new();
        for (cycle, resource, count) in self.needs(task, time) {
            while self.holders[cycle][resource].len() > count {
                let other = *self.holders[cycle][resource]
                    .iter()
                    .find(|&&other| other != task && other != self.graph.branch())?;
                self.remove(other);
                displaced.push(other);
            }
        }
        for dependence in &self.graph.outgoing[task] {
            if self.times[dependence.to]
                .is_some_and(|start| (start as i32) < time as i32 + dependence.delay(self.interval))
            {
                self.remove(Some(dependence.to).filter(|&other| other != self.graph.branch())?);
                displaced.push(dependence.to);
            }
        }
        Some(displaced)
    }

    /// Until when the value that passes along `operand` lives for its other users.
    fn needed_until(&self, operand: &Dependence) -> i32 {
        let others =
            self.graph.outgoing[operand.from].iter().filter(|it| it.value == operand.value && it.to != operand.to);
        let end = others.filter_map(|other| Some(self.times[other.to]? + other.distance * self.interval)).max();
        end.unwrap_or(0) as i32 - (operand.distance * self.interval) as i32
    }

    /// Starts each instruction as late as its users allow, while that keeps at most one of its operands alive.
    fn delay_early_starters(&mut self) {
        for task in (0..self.graph.branch()).sorted_by_key(|&task| std::cmp::Reverse(self.times[task])).collect_vec() {
            let operands = self.graph.incoming[task].iter().filter(|dependence| dependence.value.is_some());
            let second_death = operands.map(|operand| self.needed_until(operand)).sorted().nth(1);
            let users = self.graph.outgoing[task].iter().filter(|dependence| dependence.to != task);
            let latest = users
                .filter_map(|dependence| Some(self.times[dependence.to]? as i32 - dependence.delay(self.interval)))
                .chain(second_death)
                .min();
            let has_user = self.graph.outgoing[task]
                .iter()
                .any(|dependence| dependence.value.is_some() && dependence.distance == 0);
            if let (Some(time), Some(latest), true) = (self.times[task], latest, has_user) {
                self.remove(task);
                self.place(
                    task,
                    (time..=latest.max(0) as u32).rev().find(|&later| self.is_free(task, later)).unwrap_or(time),
                );
            }
        }
    }
}

impl Schedule {
    pub fn find(machine: &Machine, graph: &LoopGraph, interval: u32, strategy: Strategy) -> Option<Self> {
        let count = graph.tasks.len();
        let (mut priorities, mut releases) = (graph.heights(interval, vec![0; count], |_| true)?, vec![0; count]);
        if let Strategy::Paced(order) = strategy {
            let shares = graph.shares(machine);
            let (total, mut done) = (shares.iter().sum::<u32>().max(1), 0);
            for (&task, place) in order.iter().zip(0..) {
                (priorities[task], releases[task]) = (-place, (done * interval / total) as i32);
                done += shares[task];
            }
        }
        let leads = graph.leads(interval, |_| true)?;
        let holders = vec![vec![Vec::new(); machine.units.len() + 1]; interval as usize];
        let mut table = Table { machine, graph, interval, times: vec![None; count], holders };
        table.place(graph.branch(), interval - 1);
        // What the branch waits for has a deadline, and so goes first.
        let entry = |task: usize| (leads[task].max(-1), priorities[task], std::cmp::Reverse(task));
        let mut waiting: BinaryHeap<_> = (0..graph.branch()).map(entry).collect();
        let mut last_tries: Vec<Option<u32>> = vec![None; count];
        for _ in 0..=BUDGET * count {
            let Some((.., std::cmp::Reverse(task))) = waiting.pop() else {
                table.delay_early_starters();
                let mut schedule = Self { interval, times: table.times.into_iter().flatten().collect(), copies: 1 };
                schedule.copies =
                    schedule.lifetimes(graph).map(|(_, start, end)| (end - start).div_ceil(interval)).fold(1, u32::max);
                return Some(schedule);
            };
            let after = graph.incoming[task]
                .iter()
                .filter_map(|dependence| Some(table.times[dependence.from]? as i32 + dependence.delay(interval)));
            // What the branch waits for is not held back.
            let earliest = after.fold(if leads[task] < 0 { releases[task] } else { 0 }, i32::max) as u32;
            let forced = last_tries[task].map_or(earliest, |last| earliest.max(last + 1));
            let deadline = (interval as i32 - 1).saturating_sub(leads[task]);
            let time = (earliest..earliest + interval)
                .find(|&time| time as i32 <= deadline && table.is_free(task, time))
                .unwrap_or(forced);
            last_tries[task] = Some(time);
            table.place(task, time);
            waiting.extend(table.displace(task, time)?.into_iter().map(entry));
        }
        None
    }

    pub fn stages(&self) -> u32 {
        self.times.iter().map(|time| time / self.interval + 1).max().unwrap_or(1)
    }

    /// About how many times the loop's body is written out, with the code that fills and drains the pipeline.
    pub fn bodies(&self) -> u32 {
        self.copies + (self.stages() - 1) * (self.stages() + 2) / 3
    }

    /// For each value, when it is written and when it is last read.
    fn lifetimes<'a>(&'a self, graph: &'a LoopGraph) -> impl Iterator<Item = (Value, u32, u32)> + 'a {
        graph.outgoing.iter().zip(&self.times).flat_map(move |(users, &start)| {
            let reads = users
                .iter()
                .filter_map(|user| Some((user.value?, self.times[user.to] + user.distance * self.interval)));
            reads
                .sorted_unstable_by(|a, b| b.cmp(a))
                .dedup_by(|a, b| a.0 == b.0)
                .map(move |(value, end)| (value, start, end))
        })
    }

    /// The most general registers, or predicates, that the kernel needs at once.
    pub fn registers(&self, graph: &LoopGraph, of_predicates: bool) -> usize {
        let counts = |value: &Value| graph.predicates.contains(value) == of_predicates;
        let mut live = vec![0; self.interval as usize];
        self.lifetimes(graph)
            .filter(|(value, ..)| counts(value))
            .flat_map(|(_, start, end)| start..end)
            .for_each(|time| live[(time % self.interval) as usize] += 1);
        graph.invariants.iter().filter(|value| counts(value)).count() + live.into_iter().max().unwrap_or(0)
    }
}
