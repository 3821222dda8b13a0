//! The dependences of a loop, within an iteration and between iterations, and the least interval that they allow.

use cranelift_entity::EntityRef;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::codegen::mir::{Block, Cell, Inst, Value};
use crate::codegen::schedule::Task;
use crate::codegen::{Backend, Bound};
use crate::ir::{Line, NodeId};
use crate::machine::Machine;

/// A recurrence is taken to be too tight if this many passes do not settle the longest paths.
const MAX_PASSES: usize = 24;

/// `to`, `distance` iterations later, starts at least `latency` cycles after `from`.
#[derive(Clone, Copy)]
pub struct Dependence {
    pub from: usize,
    pub to: usize,
    pub latency: u32,
    pub distance: u32,
    /// The value that passes along it, unless it orders memory.
    pub value: Option<Value>,
}

impl Dependence {
    /// How long after `from` the schedule must have `to`.
    pub fn delay(&self, interval: u32) -> i32 {
        self.latency as i32 - (self.distance * interval) as i32
    }
}

/// The loop's instructions, and last its branch.
pub struct LoopGraph {
    pub tasks: Vec<Task>,
    pub outgoing: Vec<Vec<Dependence>>,
    pub incoming: Vec<Vec<Dependence>>,
    /// The values that it reads and never writes.
    pub invariants: Vec<Value>,
    /// The values that it reads from predicate registers.
    pub predicates: FxHashSet<Value>,
    pub lines: Vec<Line>,
}

impl LoopGraph {
    pub fn new(backend: &Backend, block: &Block, back: usize) -> Self {
        let insts: Vec<Inst> = block.insts.iter().cloned().chain([block.exit_inst()]).collect();
        let tasks = backend.tasks(&insts);
        let producers: FxHashMap<Value, usize> =
            insts.iter().zip(0..).flat_map(|(inst, index)| inst.defs.iter().map(move |&def| (def, index))).collect();
        let passed: FxHashMap<Value, Value> =
            block.params.iter().copied().zip(block.edges[back].args.iter().copied()).collect();
        let origin = |used: Value| {
            let earlier = std::iter::successors(Some(used), |value| passed.get(value).copied()).take(passed.len() + 1);
            earlier.zip(0..).find_map(|(value, distance)| Some((value, *producers.get(&value)?, distance)))
        };
        let (mut all, mut invariants, mut accesses) = (Vec::new(), Vec::new(), FxHashMap::<NodeId, usize>::default());
        for (to, inst) in insts.iter().enumerate() {
            for &used in inst.uses.iter().filter(|used| !used.is_fixed()) {
                match origin(used) {
                    Some((value, from, distance)) => all.push(Dependence {
                        from,
                        to,
                        latency: tasks[from].latency.max(1),
                        distance,
                        value: Some(value),
                    }),
                    None => invariants.push(used),
                }
            }
            accesses.extend(
                inst.cells.iter().filter_map(|&cell| if let Cell::Node(node) = cell { Some((node, to)) } else { None }),
            );
        }
        for order in &block.order {
            if let (Some(&from), Some(&to)) = (accesses.get(&order.first), accesses.get(&order.second)) {
                let ordered =
                    Dependence { from, to, latency: order.after_store.into(), distance: order.distance, value: None };
                all.extend((from != to).then_some(ordered));
            }
        }
        let (mut outgoing, mut incoming) = (vec![Vec::new(); tasks.len()], vec![Vec::new(); tasks.len()]);
        for dependence in all {
            outgoing[dependence.from].push(dependence);
            incoming[dependence.to].push(dependence);
        }
        Self {
            tasks,
            outgoing,
            incoming,
            invariants: invariants.into_iter().unique().collect(),
            predicates: insts
                .iter()
                .flat_map(|inst| backend.predicate_uses(inst).map(|index| inst.uses[index]))
                .collect(),
            lines: insts.iter().map(|inst| inst.line).collect(),
        }
    }

    pub fn branch(&self) -> usize {
        self.tasks.len() - 1
    }

    /// The longest path from each instruction to one with a value in `ends`, plus that value. It is `None` if a
    /// recurrence does not fit in `interval`.
    pub fn heights(&self, interval: u32, mut ends: Vec<i32>, follow: impl Fn(&Dependence) -> bool) -> Option<Vec<i32>> {
        for _ in 0..MAX_PASSES {
            let mut changed = false;
            for dependence in self.outgoing.iter().rev().flatten().filter(|dependence| follow(dependence)) {
                let height = ends[dependence.to].saturating_add(dependence.delay(interval));
                if ends[dependence.to] != i32::MIN && height > ends[dependence.from] {
                    (ends[dependence.from], changed) = (height, true);
                }
            }
            if !changed {
                return Some(ends);
            }
        }
        None
    }

    /// How long before the branch each instruction must start, or `i32::MIN` if the branch does not need it.
    pub fn leads(&self, interval: u32, follow: impl Fn(&Dependence) -> bool) -> Option<Vec<i32>> {
        let mut ends = vec![i32::MIN; self.tasks.len()];
        ends[self.branch()] = 0;
        self.heights(interval, ends, follow)
    }

    /// The least interval, of at least `floor`, in which the recurrences and the exit test fit.
    fn recurrence_bound(&self, floor: u32, follow: impl Fn(&Dependence) -> bool + Copy) -> u32 {
        let fits = |interval: u32| {
            self.heights(interval, vec![0; self.tasks.len()], follow).is_some()
                && self.leads(interval, follow).is_some_and(|leads| leads.iter().all(|&lead| lead < interval as i32))
        };
        let ceiling = floor + self.tasks.iter().map(|task| task.latency.max(1)).sum::<u32>();
        if fits(floor) {
            floor
        } else {
            floor + (floor..ceiling).collect_vec().partition_point(|&interval| !fits(interval)) as u32
        }
    }

    /// How much each instruction takes of the resource that is in the shortest supply.
    pub fn shares(&self, machine: &Machine) -> Vec<u32> {
        let scarcest = resource_bound(machine, &self.tasks).1;
        let share = |task: &Task| match &scarcest {
            Bound::Unit(name) => {
                u32::from(machine.units[task.unit].name == *name) * task.occupancy * task.demand as u32
            }
            _ => 1,
        };
        self.tasks.iter().map(share).collect()
    }

    /// The least interval that any schedule can have, and what sets it.
    pub fn lower_bound(&self, machine: &Machine) -> (u32, Bound) {
        let resources = resource_bound(machine, &self.tasks);
        let in_registers =
            self.recurrence_bound(resources.0, |dependence| dependence.value.is_some() || dependence.distance == 0);
        let in_memory = self.recurrence_bound(in_registers, |_| true);
        // The carried dependence that would be the most violated by a schedule that ignored it.
        let depth = self
            .heights(in_memory, vec![0; self.tasks.len()], |dependence| dependence.distance == 0)
            .unwrap_or_default();
        let carried =
            self.outgoing.iter().flatten().filter(|dependence| dependence.value.is_none() && dependence.distance > 0);
        match carried
            .max_by_key(|dependence| depth[dependence.to] - depth[dependence.from] + dependence.delay(in_registers))
        {
            Some(worst) if in_memory > in_registers => {
                (in_memory, Bound::Memory(self.lines[worst.from], self.lines[worst.to]))
            }
            _ if in_registers > resources.0 => (in_registers, Bound::Recurrence),
            _ => resources,
        }
    }
}

/// The fewest cycles in which the slots and the units can take `tasks`, and which of them need that long.
pub fn resource_bound(machine: &Machine, tasks: &[Task]) -> (u32, Bound) {
    let mut busy = vec![0; machine.units.len()];
    tasks.iter().for_each(|task| busy[task.unit.index()] += task.occupancy.max(1) * task.demand as u32);
    let units = machine
        .units
        .values()
        .zip(busy)
        .map(|(unit, busy)| (busy.div_ceil(unit.count.max(1)), Bound::Unit(unit.name.clone())));
    let slots = tasks.iter().map(|task| 1 + (task.issue_cycles.max(1) - 1) * machine.slots).sum::<u32>();
    units.fold((slots.div_ceil(machine.slots), Bound::Slots), |most, unit| if unit.0 > most.0 { unit } else { most })
}
