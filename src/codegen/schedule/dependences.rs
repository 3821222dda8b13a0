//! The dependence graph of a block. A bundle reads before it writes, so a write may share one with an earlier read.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hash::Hash;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::list::Task;
use crate::codegen::mir::{Area, Cell, Inst, Order, Value};
use crate::ir::NodeId;

/// Handovers are kept in order across at most this many instructions, which bounds the search for a cycle.
const MAX_HANDOVER_SPAN: usize = 2000;

/// For each instruction, those that must follow it, each with the least distance in cycles.
pub struct Dependences(pub Vec<SmallVec<[(u32, u32); 4]>>);

#[derive(PartialEq, Eq, Hash)]
enum Resource<R> {
    Register(R),
    Frame(Area),
    /// Every access reads it, and [`Cell::Everything`] writes it.
    Memory,
}

/// The last write to a resource, with its latency, and the reads since.
#[derive(Default)]
struct History {
    write: Option<(usize, u32)>,
    reads: SmallVec<[usize; 2]>,
}

impl Dependences {
    pub fn of<R: Copy + Eq + Hash>(insts: &[Inst<R>], tasks: &[Task], order: &[Order], zero: R) -> Self {
        let mut graph = Self(vec![SmallVec::new(); insts.len()]);
        let mut histories: FxHashMap<Resource<R>, History> = FxHashMap::default();
        let mut accesses: FxHashMap<NodeId, usize> = FxHashMap::default();
        let mut barrier: Option<usize> = None;
        for (index, inst) in insts.iter().enumerate() {
            let mut touch = |resource: Resource<R>, write_latency: Option<u32>| {
                let history = histories.entry(resource).or_default();
                if let Some((writer, latency)) = history.write {
                    graph.add(writer, index, if write_latency.is_some() { 1 } else { latency });
                }
                match write_latency {
                    Some(latency) => {
                        history.reads.drain(..).for_each(|reader| graph.add(reader, index, 0));
                        history.write = Some((index, latency));
                    }
                    None => history.reads.push(index),
                }
            };
            inst.uses.iter().filter(|&&used| used != zero).for_each(|&used| touch(Resource::Register(used), None));
            let latency = tasks[index].latency.max(1);
            inst.defs.iter().filter(|&&def| def != zero).for_each(|&def| touch(Resource::Register(def), Some(latency)));
            for &cell in &inst.cells {
                touch(Resource::Memory, (cell == Cell::Everything).then_some(1));
                match cell {
                    Cell::Node(node) => drop(accesses.insert(node, index)),
                    Cell::Frame { area, store } => touch(Resource::Frame(area), store.then_some(1)),
                    Cell::Everything => {}
                }
            }
            barrier.iter().for_each(|&barrier| graph.add(barrier, index, 1));
            if inst.is_barrier() {
                (barrier.map_or(0, |last| last + 1)..index).for_each(|earlier| graph.add(earlier, index, 0));
                barrier = Some(index);
            }
        }
        for Order { first, second, after_store, .. } in order.iter().filter(|order| order.distance == 0) {
            if let (Some(&first), Some(&second)) = (accesses.get(first), accesses.get(second)) {
                graph.add(first, second, u32::from(*after_store));
            }
        }
        graph
    }

    fn add(&mut self, from: usize, to: usize, distance: u32) {
        if from != to {
            self.0[from].push((to as u32, distance));
        }
    }

    pub fn predecessor_counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.0.len()];
        self.0.iter().flatten().for_each(|&(to, _)| counts[to as usize] += 1);
        counts
    }

    /// For each pair of an old and a new value, puts the uses of the old before the definition of the new, where that
    /// is possible. If some came later, the graph is renumbered, and the old number of each instruction is returned.
    pub fn add_handovers(&mut self, insts: &[Inst], handovers: &[(Value, Value)]) -> Option<Vec<usize>> {
        let mut users: FxHashMap<Value, SmallVec<[usize; 2]>> =
            handovers.iter().map(|&(old, _)| (old, SmallVec::new())).collect();
        let mut definitions: FxHashMap<Value, Option<usize>> = handovers.iter().map(|&(_, new)| (new, None)).collect();
        for (index, inst) in insts.iter().enumerate() {
            inst.uses.iter().for_each(|used| users.get_mut(used).into_iter().for_each(|users| users.push(index)));
            inst.defs
                .iter()
                .for_each(|def| definitions.get_mut(def).into_iter().for_each(|place| *place = Some(index)));
        }
        let mut backward = false;
        for (old, new) in handovers {
            let (Some(definition), users) = (definitions[new], &users[old]) else { continue };
            let late = users.last().is_some_and(|&last| last > definition);
            if !(late || backward) || !self.may_reach(definition, users) {
                backward |= late;
                users.iter().for_each(|&user| self.add(user, definition, 0));
            }
        }
        backward.then(|| self.renumber())
    }

    fn may_reach(&self, from: usize, targets: &[usize]) -> bool {
        let mut seen = rustc_hash::FxHashSet::default();
        let mut pending = vec![from];
        while let Some(index) = pending.pop() {
            if index != from && targets.binary_search(&index).is_ok() || seen.len() > MAX_HANDOVER_SPAN {
                return true;
            }
            pending.extend(self.0[index].iter().map(|&(to, _)| to as usize).filter(|&to| seen.insert(to)));
        }
        false
    }

    /// Sorts topologically, disturbing the order as little as possible.
    fn renumber(&mut self) -> Vec<usize> {
        let mut waiting = self.predecessor_counts();
        let mut ready: BinaryHeap<Reverse<usize>> =
            (0..waiting.len()).filter(|&index| waiting[index] == 0).map(Reverse).collect();
        let (mut order, mut numbers) = (Vec::new(), vec![0; waiting.len()]);
        while let Some(Reverse(index)) = ready.pop() {
            numbers[index] = order.len() as u32;
            order.push(index);
            for &(to, _) in &self.0[index] {
                waiting[to as usize] -= 1;
                ready.extend((waiting[to as usize] == 0).then_some(Reverse(to as usize)));
            }
        }
        self.0 = order
            .iter()
            .map(|&index| self.0[index].iter().map(|&(to, distance)| (numbers[to as usize], distance)).collect())
            .collect();
        order
    }
}
