//! List scheduling, cycle by cycle from the top of a block.

use cranelift_entity::EntityRef;

use super::dependences::Dependences;
use super::pressure::Pressure;
use crate::machine::{Machine, UnitId};

/// An instruction moves up past at most this many others, which keeps the time linear in the block's size.
const WINDOW: usize = 256;

/// What an instruction needs of the machine.
#[derive(Clone, Copy)]
pub struct Task {
    pub unit: UnitId,
    /// How many copies of the unit it takes.
    pub demand: usize,
    pub occupancy: u32,
    pub issue_cycles: u32,
    pub latency: u32,
    /// The first cycle in which it may issue.
    pub release: u32,
    /// Whether it shares its bundle with no other.
    pub alone: bool,
}

pub struct Schedule {
    /// The tasks of each bundle.
    pub bundles: Vec<Vec<usize>>,
    pub cycles: u32,
}

/// The dependences must all point forward.
pub fn schedule(machine: &Machine, tasks: &[Task], dependences: &Dependences, pressures: &mut [Pressure]) -> Schedule {
    let urgency = urgencies(machine, tasks, dependences);
    let mut waiting = dependences.predecessor_counts();
    let mut earliest: Vec<u32> = tasks.iter().map(|task| task.release).collect();
    let mut done = vec![false; tasks.len()];
    // For each unit, when each of its copies is free again.
    let mut units: Vec<Vec<u32>> = machine.units.values().map(|unit| vec![0; unit.count as usize]).collect();
    // The tasks within the window whose predecessors are all placed, the most urgent first.
    let mut ready: Vec<usize> = Vec::new();
    let make_ready = |ready: &mut Vec<usize>, index: usize| {
        ready.insert(ready.partition_point(|&other| (urgency[other], index) > (urgency[index], other)), index);
    };
    let (mut bundles, mut bundle): (Vec<Vec<usize>>, Vec<usize>) = Default::default();
    let (mut cycle, mut first_open, mut admitted) = (0, 0, 0);
    while first_open < tasks.len() {
        while admitted < tasks.len().min(first_open + WINDOW) {
            if waiting[admitted] == 0 {
                make_ready(&mut ready, admitted);
            }
            admitted += 1;
        }
        let has_room = bundle.len() < machine.slots as usize && !bundle.iter().any(|&index| tasks[index].alone);
        let fits = |&index: &usize| {
            earliest[index] <= cycle
                && (bundle.is_empty() || !tasks[index].alone)
                && units[tasks[index].unit.index()].iter().filter(|&&free| free <= cycle).count() >= tasks[index].demand
                && pressures.iter().all(|pressure| pressure.allows(first_open, index))
        };
        let Some(position) = has_room.then(|| ready.iter().position(fits)).flatten() else {
            cycle += bundle.iter().map(|&index| tasks[index].issue_cycles).max().unwrap_or(1).max(1);
            bundles.extend((!bundle.is_empty()).then(|| std::mem::take(&mut bundle)));
            continue;
        };
        let index = ready.remove(position);
        for free in units[tasks[index].unit.index()].iter_mut().filter(|free| **free <= cycle).take(tasks[index].demand)
        {
            *free = cycle + tasks[index].occupancy.max(1);
        }
        pressures.iter_mut().for_each(|pressure| pressure.place(first_open, index));
        bundle.push(index);
        done[index] = true;
        first_open += done[first_open..].iter().take_while(|&&done| done).count();
        for &(next, distance) in &dependences.0[index] {
            let next = next as usize;
            earliest[next] = earliest[next].max(cycle + distance);
            waiting[next] -= 1;
            if waiting[next] == 0 && next < admitted {
                make_ready(&mut ready, next);
            }
        }
    }
    bundles.extend((!bundle.is_empty()).then_some(bundle));
    Schedule { bundles, cycles: cycle + 1 }
}

/// On a wide machine, the longest path to the block's end. On a single-issue one the given order is kept, which needs
/// the fewest registers, but a slow result is started somewhat before its user's turn.
fn urgencies(machine: &Machine, tasks: &[Task], dependences: &Dependences) -> Vec<u32> {
    let mut urgency = vec![0; tasks.len()];
    for (index, task) in tasks.iter().enumerate().rev() {
        let lead =
            |latency: u32| if machine.slots > 1 { latency } else { 1 + 3 * latency.saturating_sub(task.issue_cycles) };
        let own = if machine.slots > 1 { task.latency } else { ((tasks.len() - index) as u32).max(lead(task.latency)) };
        urgency[index] = dependences.0[index]
            .iter()
            .map(|&(next, distance)| urgency[next as usize] + lead(distance))
            .fold(own, u32::max);
    }
    urgency
}
