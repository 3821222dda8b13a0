//! Turns guarded instructions into branches over them. Neighbours with the same guard share one branch.

use super::Backend;
use super::layout::Bundles;
use super::mir::{Immediate, Inst, Kind, Test};
use crate::machine::Register;

/// How many bundles may move above a branch, so that the guarded instructions on their two sides can share it.
const MAX_BETWEEN: usize = 3;
/// Keeps the branch short enough for any machine.
const MAX_SKIPPED: usize = 8;

/// Instructions that are all skipped if `test` holds of `tested`.
struct Skipped {
    test: Test,
    tested: Vec<Register>,
    insts: Vec<Inst<Register>>,
}

impl Skipped {
    /// Whether `other`, which comes after these, may run before them and their test instead.
    fn lets_pass(&self, other: &Inst<Register>) -> bool {
        let reads = |register: &Register| {
            self.tested.contains(register) || self.insts.iter().any(|inst| inst.uses.contains(register))
        };
        let writes = |register: &Register| self.insts.iter().any(|inst| inst.defs.contains(register));
        matches!(other.kind, Kind::Machine(_))
            && !other.defs.iter().any(reads)
            && !other.defs.iter().chain(&other.uses).any(writes)
    }

    fn can_take(&self, next: &Self, between: &[Vec<Inst<Register>>]) -> bool {
        (self.test, &self.tested) == (next.test, &next.tested)
            && self.insts.iter().flat_map(|inst| &inst.defs).all(|def| !self.tested.contains(def))
            && between.len() <= MAX_BETWEEN
            && self.insts.len() < MAX_SKIPPED
            && between.iter().flatten().all(|other| self.lets_pass(other))
    }
}

impl Backend {
    pub(super) fn open_guards(&self, bundles: Bundles) -> Bundles {
        let mut opened = Vec::with_capacity(bundles.len());
        // Each run of guarded instructions, with the number of other bundles before it.
        let mut runs: Vec<(usize, Skipped)> = Vec::new();
        for mut bundle in bundles {
            let Kind::Guarded(id, test) = bundle[0].kind else {
                opened.push(bundle);
                continue;
            };
            bundle[0].kind = Kind::Machine(id);
            let tested = bundle[0].uses.drain(self.machine.instructions[id].inputs..).take(test.registers()).collect();
            let next = Skipped { test, tested, insts: bundle };
            match runs.last_mut().filter(|(place, run)| run.can_take(&next, &opened[*place..])) {
                Some((place, run)) => {
                    *place = opened.len();
                    run.insts.extend(next.insts);
                }
                None => runs.push((opened.len(), next)),
            }
        }
        let (mut others, mut done, mut all) = (opened.into_iter(), 0, Vec::new());
        for (place, Skipped { test, tested, insts }) in runs {
            all.extend(others.by_ref().take(place - std::mem::replace(&mut done, place)));
            let branch = self.control.branch_to(
                test,
                self.machine.convention.zero,
                &tested,
                Immediate::Ahead(insts.len() as u32 + 1),
            );
            all.extend(branch.into_iter().chain(insts).map(|inst| vec![inst]));
        }
        all.extend(others);
        all
    }
}
