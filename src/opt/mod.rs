//! The optimiser: what clang's machine-independent passes leave to do, on graphs of 32-bit words.

mod addresses;
mod branches;
mod cells;
mod combine;
mod constants;
mod demanded_bits;
mod division;
mod duplicate;
mod exit_tests;
mod frequency;
mod hoist;
mod if_convert;
mod inline;
mod known_bits;
mod loads;
mod lookups;
mod merge;
mod narrow_counters;
mod nest;
mod objects;
mod options;
mod overlap_tests;
mod program;
mod reassociate;
mod remark;
mod scalars;
mod simplify;
mod sink;
mod sites;
mod specialise;
mod stores;
mod strength;
mod target;
#[cfg(test)]
mod tests;
mod threading;
mod unroll;
mod variables;

use frequency::Calls;
pub use options::{Options, Pass};
use program::{Context, FunctionPass, Program};
pub use remark::{Outcome, Remark};
use target::Target;

use crate::alias;
use crate::error::Result;
use crate::ir::Module;
use crate::machine::Machine;

type Passes = &'static [(Pass, FunctionPass)];

/// Draws the consequences of new constants.
const FOLD: Passes = &[
    (Pass::Constants, constants::fold),
    (Pass::NarrowCounters, narrow_counters::run),
    (Pass::KnownBits, known_bits::run),
    (Pass::Constants, constants::fold),
    (Pass::DemandedBits, demanded_bits::run),
    (Pass::Threading, threading::run),
    (Pass::Addresses, addresses::gather_offsets),
    (Pass::Scalars, scalars::run),
];

/// Leaves in each loop only what has to be there.
const LIGHTEN: Passes = &[
    (Pass::Constants, constants::fold),
    (Pass::Loads, loads::run),
    (Pass::Hoist, hoist::run),
    (Pass::Cells, cells::run),
    (Pass::IfConvert, if_convert::run),
];

const STEP: Passes = &[
    (Pass::Scalars, scalars::explain),
    (Pass::Loads, loads::run),
    (Pass::Rtmd, overlap_tests::run),
    (Pass::Cells, cells::run),
    (Pass::Division, division::run),
    (Pass::Reassociate, reassociate::run),
    (Pass::Hoist, hoist::run),
    (Pass::Strength, strength::run),
    (Pass::ExitTests, exit_tests::run),
    (Pass::Predicate, if_convert::predicate),
];

const UNROLLED: Passes =
    &[(Pass::Division, division::run), (Pass::Addresses, addresses::gather_offsets), (Pass::Loads, loads::run)];

const FINISH: Passes = &[
    (Pass::Merge, merge::words),
    (Pass::Lookups, lookups::run),
    (Pass::DemandedBits, demanded_bits::run),
    (Pass::Combine, combine::run),
    (Pass::Addresses, addresses::share_far_bases),
    (Pass::Hoist, hoist::run),
    (Pass::Lanes, merge::lanes),
    (Pass::Reassociate, reassociate::run),
    (Pass::Branches, branches::run),
    (Pass::Sink, sink::run),
];

/// How many levels of calls are specialised or inlined.
const CALL_LEVELS: usize = 3;

/// Optimises the functions that the program can reach, for the base instructions of `machine`.
pub fn optimise(module: &mut Module, machine: &Machine, mode: alias::Mode, options: &Options) -> Result<Vec<Remark>> {
    let mut program = Program::new(module, Target::of(machine), mode, options)?;
    merge::alignment::raise(&mut program);
    program.run(FOLD)?;
    let calls = optimise_calls(&mut program)?;
    constants::mark(&mut program)?;
    program.run(LIGHTEN)?;
    unroll::fully(&mut program, &calls, FOLD)?;
    program.run(STEP)?;
    unroll::partly(&mut program, &calls, UNROLLED)?;
    program.run(&[(Pass::Stores, stores::run), (Pass::KnownBits, known_bits::run)])?;
    merge::alignment::test(&mut program, &calls)?;
    program.run(FINISH)?;
    Ok(program.finish())
}

fn optimise_calls(program: &mut Program) -> Result<Calls> {
    let mut calls = Calls::of(program)?;
    let mut changed = false;
    for step in [specialise::run, inline::run] {
        for _ in 0..CALL_LEVELS {
            if !step(program, &calls, FOLD)? {
                break;
            }
            (calls, changed) = (Calls::of(program)?, true);
        }
    }
    if changed {
        program.reanalyse();
    }
    Ok(calls)
}
