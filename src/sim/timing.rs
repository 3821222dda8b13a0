//! The scoreboard of an in-order, interlocked core. It says when each bundle issues, and never affects a value.

use smallvec::SmallVec;

use super::block::{Block, Bundle};
use crate::ir::{Op, State};
use crate::machine::{Machine, Register, UnitId};

/// What is in flight, in cycles from the earliest time at which the next bundle could issue.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Scoreboard {
    /// The registers that cannot be read yet, in order.
    results: SmallVec<[(Register, u32); 4]>,
    /// An entry for each copy of a unit that is busy, in order.
    units: SmallVec<[(UnitId, u32); 2]>,
}

/// The cycles of one bundle, in the order that they pass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct BundleTiming {
    /// Waiting for operands.
    pub hazard: u32,
    /// Then waiting for units.
    pub busy: u32,
    /// From its issue until the next bundle's turn: 1, or more if it blocks.
    pub issue: u32,
}

impl BundleTiming {
    pub fn total(self) -> u32 {
        self.hazard + self.busy + self.issue
    }
}

/// A private state is waited for like a register, by writes as well as reads.
fn stand_in(state: State) -> Register {
    Register(Register::LIMIT + state.first)
}

impl Scoreboard {
    pub fn advance(&mut self, cycles: u32) {
        fn pass<T>((_, left): &mut (T, u32), cycles: u32) -> bool {
            *left = left.saturating_sub(cycles);
            *left > 0
        }
        self.results.retain(|entry| pass(entry, cycles));
        self.units.retain(|entry| pass(entry, cycles));
    }

    /// Issues every bundle of `block`.
    pub fn run(&mut self, block: &Block, machine: &Machine) -> Vec<BundleTiming> {
        block.bundles.iter().map(|bundle| self.issue(bundle, machine)).collect()
    }

    fn issue(&mut self, bundle: &Bundle, machine: &Machine) -> BundleTiming {
        let convention = &machine.convention;
        let instructions = || bundle.operations.iter().map(|operation| &machine.instructions[operation.instruction]);
        let system_call =
            instructions().find(|instruction| instruction.does.operations().any(|op| op == Op::SystemCall));
        let states: SmallVec<[_; 4]> = instructions()
            .filter(|_| !machine.states.is_empty())
            .flat_map(|it| it.state_accesses().map(|(state, writes)| (stand_in(state), writes.then_some(it.latency))))
            .collect();
        let reads = |register: &Register| {
            states.iter().any(|(state, _)| state == register)
                || bundle.operations.iter().any(|operation| operation.inputs.contains(register))
                || system_call.is_some()
                    && (convention.arguments[..5].contains(register) || convention.system_call == *register)
        };
        let hazard =
            self.results.iter().filter(|(register, _)| reads(register)).map(|&(_, left)| left).max().unwrap_or(0);
        self.advance(hazard);

        let demands = instructions()
            .flat_map(|needs| std::iter::repeat_n((needs.unit, needs.occupancy), needs.unit_demand() as usize));
        let busy = self.take_units(demands.collect(), machine);

        let writes = bundle.operations.iter().zip(instructions()).flat_map(|(operation, instruction)| {
            operation.outputs.iter().map(|&register| (register, instruction.latency))
        });
        let writes = writes.chain(states.iter().filter_map(|&(state, latency)| Some((state, latency?))));
        for (register, latency) in
            writes.chain(system_call.map(|instruction| (convention.arguments[0], instruction.latency)))
        {
            self.results.retain(|entry| entry.0 != register);
            self.results.extend((register != convention.zero).then_some((register, latency)));
        }
        let issue = instructions().map(|instruction| instruction.issue_cycles).max().unwrap_or(1);
        self.advance(issue);
        self.results.sort_unstable();
        self.units.sort_unstable();
        BundleTiming { hazard, busy, issue }
    }

    /// Waits until each unit has enough free copies, and takes them. Returns the cycles waited.
    /// What a bundle asks beyond all the copies of a unit waits for its own earlier operations.
    fn take_units(&mut self, mut demands: SmallVec<[(UnitId, u32); 8]>, machine: &Machine) -> u32 {
        let mut waited = 0;
        while !demands.is_empty() {
            let mut round: SmallVec<[(UnitId, u32); 8]> = SmallVec::new();
            let copies =
                |list: &[(UnitId, u32)], unit: UnitId| list.iter().filter(|entry| entry.0 == unit).count() as u32;
            demands.retain(|&mut demand| {
                let fits = copies(&round, demand.0) < machine.units[demand.0].count;
                round.extend(fits.then_some(demand));
                !fits
            });
            while round
                .iter()
                .any(|&(unit, _)| copies(&self.units, unit) + copies(&round, unit) > machine.units[unit].count)
            {
                let soonest = self.units.iter().map(|&(_, left)| left).min().unwrap_or(1);
                self.advance(soonest);
                waited += soonest;
            }
            self.units.extend(round);
        }
        waited
    }
}
