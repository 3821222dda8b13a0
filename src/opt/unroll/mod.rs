//! Loop unrolling. Every innermost loop states what it would gain and how much it would grow, and the program's room
//! for growth goes to those that gain most for their size. Small counted loops vanish first, from the inside out.

mod estimate;
mod transform;

use cranelift_entity::SecondaryMap;

use self::estimate::{Plan, Shape};
use super::duplicate::Duplicates;
use super::frequency::{self, Calls};
use super::nest::Nest;
use super::program::{FunctionPass, Program};
use super::{Context, Pass};
use crate::error::Result;
use crate::ir::{BlockId, Function, LoopId, SymbolId};

/// How many levels of a nest can vanish.
const MAX_LEVELS: usize = 4;

/// The fewest cycles that each added operation must save in the whole run.
const MIN_RETURN: f32 = 32.0;

/// Unrolls loops fully, and applies `then` to each function that changed.
pub fn fully(program: &mut Program, calls: &Calls, then: &[(Pass, FunctionPass)]) -> Result<()> {
    let mut open = SecondaryMap::with_default(true);
    for _ in 0..MAX_LEVELS {
        open = round(program, calls, &open, estimate::full, then)?;
    }
    Ok(())
}

/// Unrolls the loops that are left by a factor, and applies `then` to each function that changed.
pub fn partly(program: &mut Program, calls: &Calls, then: &[(Pass, FunctionPass)]) -> Result<()> {
    round(program, calls, &SecondaryMap::with_default(true), estimate::partial, then).map(drop)
}

/// The ways to unroll a loop, best first, or why there is none.
type Planner = fn(&Function, &Nest, LoopId, &estimate::Body, &Context) -> Result<Vec<Plan>, Option<&'static str>>;

struct Candidate {
    function: SymbolId,
    header: BlockId,
    /// How often its body runs in the whole program.
    runs: f32,
    plans: Vec<Plan>,
}

/// Looks at the `open` functions, and returns those that it changed.
fn round(
    program: &mut Program,
    calls: &Calls,
    open: &SecondaryMap<SymbolId, bool>,
    planner: Planner,
    then: &[(Pass, FunctionPass)],
) -> Result<SecondaryMap<SymbolId, bool>> {
    let mut changed = SecondaryMap::new();
    if !program.options.is_on(Pass::Unroll) || !program.module.symbols.keys().any(|id| open[id]) {
        return Ok(changed);
    }
    let found = program.map(|function, context| {
        let wanted = open[context.symbol] && !context.module.symbols[context.symbol].runtime;
        Ok(if wanted { candidates(function, context, calls, planner) } else { Vec::new() })
    })?;
    let mut found: Vec<Candidate> = found.into_iter().flatten().collect();
    let worth =
        |candidate: &Candidate| candidate.runs * candidate.plans[0].gain / candidate.plans[0].growth.max(1) as f32;
    found.sort_by(|a, b| worth(b).total_cmp(&worth(a)));
    // Some room is left for later rounds, and for aligned versions.
    let mut room = program.room() / 4 * 3;
    let mut chosen: SecondaryMap<SymbolId, Vec<(BlockId, Option<Shape>)>> = SecondaryMap::new();
    for candidate in found {
        let plan = candidate.plans.iter().find(|plan| plan.growth <= room);
        room -= plan.map_or(0, |plan| plan.growth);
        changed[candidate.function] |= plan.is_some();
        chosen[candidate.function].push((candidate.header, plan.map(|plan| plan.shape)));
    }
    program.map(|function, context| {
        let chosen = &chosen[context.symbol];
        if !chosen.is_empty()
            && context.apply(Pass::Unroll, function, |function, context| apply(function, context, chosen))?
        {
            context.apply_all(then, function)?;
        }
        Ok(())
    })?;
    Ok(changed)
}

fn candidates(function: &mut Function, context: &mut Context, calls: &Calls, planner: Planner) -> Vec<Candidate> {
    let Some(nest) = Nest::of(function) else { return Vec::new() };
    let runs = frequency::of_blocks(function, Some(&nest));
    context.begin(Pass::Unroll);
    let mut found = Vec::new();
    for (id, inner) in nest.loops.iter().filter(|(_, inner)| inner.is_innermost) {
        let body = estimate::Body::of(function, &nest, id, &runs, context);
        match planner(function, &nest, id, &body, context) {
            Ok(mut plans) => {
                // What a loop that is entered once saves in all is known, if its count is.
                let trips = nest.counter(function, id).and_then(|counter| counter.trips(function));
                if let Some(trips) = trips.filter(|_| !calls.repeated[context.symbol] && inner.depth == 1) {
                    plans.retain(|plan| trips as f32 * plan.gain > MIN_RETURN * plan.growth as f32);
                }
                if plans.is_empty() {
                    context.missed(nest.line(function, id), "the loop is not unrolled: it runs once, and is short");
                    continue;
                }
                let runs = calls.runs[context.symbol] * runs[inner.header];
                found.push(Candidate { function: context.symbol, header: inner.header, runs, plans });
            }
            Err(Some(why)) => context.missed(nest.line(function, id), format!("the loop is not unrolled: {why}")),
            Err(None) => {}
        }
    }
    found
}

fn apply(function: &mut Function, context: &mut Context, chosen: &[(BlockId, Option<Shape>)]) -> bool {
    let Some(nest) = Nest::of(function) else { return false };
    let mut duplicates = Duplicates::default();
    // Unrolling one loop edits blocks next to others, so all are read first.
    let read = |&(header, shape): &(BlockId, Option<Shape>)| {
        let id = nest.loops.headed_by(header)?;
        Some((id, shape, nest.counter(function, id), nest.line(function, id)))
    };
    for (id, shape, counter, line) in chosen.iter().filter_map(read).collect::<Vec<_>>() {
        let Some(shape) = shape else {
            context.missed(line, "the loop is not unrolled as far as would pay: the code has grown as much as it may");
            continue;
        };
        context.done(line, shape.to_string());
        transform::unroll(function, &nest, id, shape, counter, &mut duplicates);
    }
    let vanished = chosen.iter().any(|(_, shape)| shape.is_some());
    duplicates.repair(function) || vanished
}
