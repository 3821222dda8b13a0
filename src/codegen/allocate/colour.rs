//! Coalesces values into webs that never overlap, and gives the most used webs a preferred register each.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;
use itertools::Itertools;
use smallvec::SmallVec;

use super::intervals::{Intervals, Ranges};
use crate::codegen::Backend;
use crate::codegen::mir::{Routine, Value};
use crate::ir::{Cfg, Function};
use crate::machine::Register;

/// The accesses that save and restore a register.
const SAVE_COST: f32 = 2.0;

#[derive(Clone, Default)]
struct Web {
    ranges: Ranges,
    weight: f32,
    /// Registers that the convention puts it in, with how often.
    hints: SmallVec<[(Register, f32); 1]>,
    /// Values that it is copied to or from, and could not join.
    neighbours: SmallVec<[Value; 2]>,
    wants_colour: bool,
}

pub struct Colours {
    /// A member of the same web that is nearer to its root.
    parents: SecondaryMap<Value, Option<Value>>,
    colours: SecondaryMap<Value, Option<Register>>,
    /// For each register, the end and the start of each range that it is promised for.
    promised: Vec<BTreeMap<u32, u32>>,
    pub is_predicate: SecondaryMap<Value, bool>,
}

impl Colours {
    pub fn choose(backend: &Backend, routine: &Routine, cfg: &Cfg, intervals: &Intervals, coalesce: bool) -> Self {
        let promised = vec![BTreeMap::new(); backend.machine.register_limit()];
        let is_predicate = backend.predicate_values(routine, cfg);
        let mut colours = Self { parents: SecondaryMap::new(), colours: SecondaryMap::new(), promised, is_predicate };
        let mut webs: SecondaryMap<Value, Web> = SecondaryMap::new();
        for (value, ranges) in intervals.ranges.iter().filter(|(_, ranges)| !ranges.is_empty()) {
            let wants_colour = intervals.global[value] || intervals.calls_within(ranges[0]) > 0.0;
            webs[value] =
                Web { ranges: ranges.clone(), weight: intervals.weights[value], wants_colour, ..Web::default() };
        }
        let copies = gather_wishes(backend, routine, cfg, &mut webs);
        for (a, b, _) in copies.into_iter().filter(|_| coalesce).sorted_by(|a, b| b.2.total_cmp(&a.2)) {
            colours.coalesce(a, b, &mut webs);
        }
        let wanting = webs.iter().filter(|(_, web)| web.wants_colour);
        for (root, web) in wanting.sorted_by(|a, b| b.1.weight.total_cmp(&a.1.weight)) {
            if let Some(register) = colours.best(backend, routine, intervals, root, web) {
                colours.colours[root] = Some(register);
                colours.promised[register.index()].extend(web.ranges.iter().map(|&(start, end)| (end, start)));
            }
        }
        colours
    }

    /// The root of the web of `value`. The members of a web share a spill slot too.
    pub fn web(&self, value: Value) -> Value {
        std::iter::successors(Some(value), |&member| self.parents[member]).last().unwrap_or(value)
    }

    pub fn of(&self, value: Value) -> Option<Register> {
        self.colours[self.web(value)]
    }

    /// From when on `register` is promised to a web, at `point` or later.
    pub fn next_promise(&self, register: Register, point: u32) -> u32 {
        self.promised[register.index()].range(point + 1..).next().map_or(u32::MAX, |(_, &start)| start)
    }

    pub fn is_used(&self, register: Register) -> bool {
        !self.promised[register.index()].is_empty()
    }

    fn coalesce(&mut self, a: Value, b: Value, webs: &mut SecondaryMap<Value, Web>) {
        let (mut small, mut large) = (self.web(a), self.web(b));
        if small == large {
            return;
        }
        if webs[small].ranges.len() > webs[large].ranges.len() {
            (small, large) = (large, small);
        }
        let others = &webs[large].ranges;
        let overlaps = |&(start, end): &(u32, u32)| {
            others.get(others.partition_point(|other| other.1 <= start)).is_some_and(|other| other.0 < end)
        };
        if webs[small].ranges.iter().any(overlaps) {
            webs[small].neighbours.push(large);
            webs[large].neighbours.push(small);
            return;
        }
        let joining = std::mem::take(&mut webs[small]);
        let web = &mut webs[large];
        for range in joining.ranges {
            web.ranges.insert(web.ranges.partition_point(|&other| other < range), range);
        }
        web.weight += joining.weight;
        web.hints.extend(joining.hints);
        web.neighbours.extend(joining.neighbours);
        web.wants_colour = true;
        self.parents[small] = Some(large);
    }

    fn best(
        &self,
        backend: &Backend,
        routine: &Routine,
        intervals: &Intervals,
        root: Value,
        web: &Web,
    ) -> Option<Register> {
        let file = &backend.registers;
        let (unsaved, callee_saved) = file.pools(routine, self.is_predicate[root]);
        let is_free =
            |&register: &Register| web.ranges.iter().all(|&(start, end)| self.next_promise(register, start) >= end);
        let calls: f32 = web.ranges.iter().map(|&range| intervals.calls_within(range)).sum();
        // What the calls cost a web in a caller-saved register, and what it costs to have no register at all.
        let (around_calls, homeless) = match routine.values[root] {
            Some(constant) => {
                let remake = backend.repertoire.steps(constant) as f32;
                (remake * calls.min(web.weight / 2.0), remake * web.weight / 2.0)
            }
            None => ((SAVE_COST * calls).min(web.weight), web.weight),
        };
        let hints = web.hints.iter().sorted_by(|a, b| b.1.total_cmp(&a.1)).map(|hint| hint.0);
        let wished = hints.chain(web.neighbours.iter().filter_map(|&neighbour| self.of(neighbour)));
        let saved = |worth: f32| {
            callee_saved.iter().copied().filter(move |&register| self.is_used(register) || worth >= SAVE_COST)
        };
        let crosses = calls > 0.0;
        let preferred = wished.clone().filter(|&register| !crosses || file.is_saved(register));
        let before_calls = saved(around_calls).filter(|_| crosses);
        preferred.chain(before_calls).chain(wished).chain(unsaved.iter().copied()).chain(saved(homeless)).find(is_free)
    }
}

/// Notes the registers that the convention asks for, and lists the copies that coalescing could save, with how often.
fn gather_wishes(
    backend: &Backend,
    routine: &Routine,
    cfg: &Cfg,
    webs: &mut SecondaryMap<Value, Web>,
) -> Vec<(Value, Value, f32)> {
    let is_variable = |value: Value| !value.is_fixed() && routine.values[value].is_none();
    let mut hint = |values: &[Value], registers: &[Register], frequency: f32| {
        for (&value, &register) in values.iter().zip(registers).filter(|&(&value, _)| is_variable(value)) {
            webs[value].hints.push((register, frequency));
            webs[value].wants_colour = true;
        }
    };
    let arguments = backend.argument_registers();
    hint(&routine.blocks[Function::ENTRY].params, arguments, 1.0);
    let mut copies = Vec::new();
    for block in cfg.reverse_postorder().iter().map(|&id| &routine.blocks[id]) {
        for inst in &block.insts {
            if inst.is_call() {
                hint(&inst.uses, &backend.call_registers(inst), block.frequency);
                hint(&inst.defs, arguments, block.frequency);
            }
            copies.extend(
                backend.ties(inst).into_iter().map(|(def, used)| (inst.defs[def], inst.uses[used], block.frequency)),
            );
        }
        hint(
            &block.exit_uses,
            &backend.exit_registers(block.exit, block.exit_uses.len()).unwrap_or_default(),
            block.frequency,
        );
        for edge in &block.edges {
            // A copy on an edge of its own costs a jump as well.
            let cost = edge.frequency * if block.insts.is_empty() { 2.0 } else { 1.0 };
            copies.extend(
                routine.blocks[edge.block].params.iter().zip(&edge.args).map(|(&param, &arg)| (param, arg, cost)),
            );
        }
    }
    copies.retain(|&(a, b, _)| is_variable(a) && is_variable(b));
    copies
}
