//! Chooses which values are in which registers as a block starts.

use cranelift_entity::EntityRef;
use itertools::Itertools;

use super::liveness::{CALL, LOOP_EXIT};
use super::walk::{Held, State, Walk};
use crate::codegen::mir::Value;
use crate::ir::{BlockId, Function, LoopId};
use crate::machine::Register;

/// Registers that a loop starts with free, for its first instructions.
const WORKING_REGISTERS: usize = 2;

/// A live value, as the predecessors that have been walked leave it.
struct Arrival {
    value: Value,
    distance: u32,
    is_param: bool,
    /// The share of the entries at which it is in a register.
    share: f32,
    /// The register that it is most often in.
    register: Option<Register>,
    /// Whether its spill slot holds it at every entry.
    clean: bool,
}

impl Walk<'_> {
    pub fn enter(&mut self, id: BlockId) {
        let block = &self.routine.blocks[id];
        let live = &self.liveness.entering[id];
        let is_live = |value: Value| live.binary_search_by_key(&value, |&(value, _)| value).is_ok();
        if id == Function::ENTRY {
            let arguments = block.params.iter().zip(self.backend.argument_registers());
            return arguments
                .filter(|&(&param, _)| is_live(param))
                .for_each(|(&param, &register)| self.hold(param, register, false));
        }
        if let Ok(&from) = self.cfg.predecessors(id).iter().all_equal_value()
            && block.params.is_empty()
        {
            let inherited = self.leaving[from].clone().unwrap_or_default();
            return inherited
                .0
                .iter()
                .filter(|held| is_live(held.value))
                .for_each(|held| self.hold(held.value, held.register, held.clean));
        }
        let mut arrivals = self.arrivals(id);
        arrivals.sort_by_key(|arrival| (!arrival.is_param, arrival.distance));
        let header_of = self.loops.headed_by(id);
        match header_of {
            Some(around) => self.keep_for_loop(around, &mut arrivals),
            None => arrivals.retain(|arrival| self.is_worth_keeping(id, arrival)),
        }
        arrivals.truncate(
            self.backend.registers.counts(self.routine).0 - WORKING_REGISTERS * usize::from(header_of.is_some()),
        );
        // A loop is worth the moves that restore the colours; elsewhere a value stays where it mostly is.
        let colours = self.colours;
        let first = |arrival: &Arrival| match colours.of(arrival.value) {
            Some(colour) if header_of.is_some() || arrival.is_param => Some(colour),
            _ if header_of.is_some() => None,
            _ => arrival.register,
        };
        arrivals.retain(|arrival| !self.try_hold(arrival, first(arrival)));
        let until = header_of.map_or(0, |around| self.end_of(around));
        arrivals.retain(|arrival| {
            let unpromised = |&register: &Register| colours.next_promise(register, self.point) >= until;
            !self.try_hold(arrival, arrival.register.filter(unpromised))
        });
        for arrival in &arrivals {
            let register = self.free_register(arrival.value, &[]);
            self.try_hold(arrival, register);
        }
    }

    fn try_hold(&mut self, arrival: &Arrival, register: Option<Register>) -> bool {
        let register = register.filter(|&register| self.is_free(register));
        register.inspect(|&register| self.hold(arrival.value, register, arrival.clean)).is_some()
    }

    fn arrivals(&self, id: BlockId) -> Vec<Arrival> {
        let blocks = &self.routine.blocks;
        let walked = |&from: &BlockId| {
            Some((self.leaving[from].as_ref()?, &blocks[from].edges[0].args, blocks[from].frequency.max(1e-12)))
        };
        let predecessors: Vec<(&State, &Vec<Value>, f32)> =
            self.cfg.predecessors(id).iter().filter_map(walked).collect();
        let total: f32 = predecessors.iter().map(|&(_, _, frequency)| frequency).sum();
        let params: rustc_hash::FxHashMap<Value, usize> = blocks[id].params.iter().copied().zip(0..).collect();
        let arrival = |&(value, distance): &(Value, u32)| {
            let param = params.get(&value);
            let mut votes: smallvec::SmallVec<[(Register, f32); 2]> = Default::default();
            let mut clean = param.is_none();
            for &(state, args, frequency) in &predecessors {
                let Some(Held { register, clean: stored, .. }) = state.find(param.map_or(value, |&index| args[index]))
                else {
                    continue;
                };
                clean &= stored;
                match votes.iter_mut().find(|vote| vote.0 == register) {
                    Some(vote) => vote.1 += frequency,
                    None => votes.push((register, frequency)),
                }
            }
            let colour = self.colours.of(value);
            let favour = |vote: &(Register, f32)| vote.1 * if Some(vote.0) == colour { 2.0 } else { 1.0 };
            let register = votes.iter().max_by(|a, b| favour(a).total_cmp(&favour(b))).map(|vote| vote.0);
            Arrival {
                value,
                distance,
                is_param: param.is_some(),
                share: votes.iter().map(|vote| vote.1).sum::<f32>() / total,
                register,
                clean,
            }
        };
        self.liveness.entering[id].iter().map(arrival).collect()
    }

    /// Whether a call would take the value's register before it is next used.
    fn is_lost_to_call(&self, arrival: &Arrival, register: Option<Register>) -> bool {
        arrival.distance % LOOP_EXIT >= CALL
            && !register.is_some_and(|register| self.backend.registers.is_saved(register))
    }

    /// What the loop around `id` starts with would be restored on its back edge, which is no rarer than any edge here.
    fn is_worth_keeping(&self, id: BlockId, arrival: &Arrival) -> bool {
        let header = self.loops.innermost(id).map(|around| &self.entering[self.loops[around].header]);
        let is_expected = header.is_some_and(|state| state.find(arrival.value).is_some());
        let cheap_to_lose =
            self.is_constant(arrival.value) && !is_expected || self.is_lost_to_call(arrival, arrival.register);
        arrival.is_param || arrival.share >= if cheap_to_lose { 0.9 } else { 0.5 }
    }

    /// Keeps what the loop uses, and as many of the values that only pass through it as it has registers to spare for.
    fn keep_for_loop(&self, around: LoopId, arrivals: &mut Vec<Arrival>) {
        let blocks = &self.loops[around].blocks;
        let frequency = self.routine.blocks[blocks[0]].frequency;
        let calls: f32 = blocks
            .iter()
            .map(|&block| self.intervals.calls_within((self.intervals.start(block), self.end_of_block(block))))
            .sum();
        let passes_through = |arrival: &Arrival| !arrival.is_param && arrival.distance >= LOOP_EXIT;
        let pressure = blocks.iter().map(|&block| self.intervals.pressure[block]).max().unwrap_or(0);
        let live = arrivals.len();
        arrivals.retain(|arrival| {
            let register = self.colours.of(arrival.value).or(arrival.register);
            let survives = register.is_some_and(|register| self.backend.registers.is_saved(register));
            if passes_through(arrival) {
                arrival.share >= 0.5 && (survives || calls == 0.0)
            } else {
                arrival.is_param || !self.is_lost_to_call(arrival, register)
            }
        });
        let excess = pressure.saturating_sub(live - arrivals.len() + self.backend.registers.counts(self.routine).0);
        let loss =
            |arrival: &Arrival| if passes_through(arrival) { 0.0 } else { self.intervals.weights[arrival.value] };
        let spare = arrivals.iter().rev().filter(|arrival| !arrival.is_param && loss(arrival) < 1.5 * frequency);
        let dropped: Vec<usize> = spare
            .sorted_by(|a, b| loss(a).total_cmp(&loss(b)))
            .take(excess)
            .map(|arrival| arrival.value.index())
            .sorted()
            .collect();
        arrivals.retain(|arrival| dropped.binary_search(&arrival.value.index()).is_err());
    }

    fn end_of_block(&self, block: BlockId) -> u32 {
        self.intervals.point(block, self.routine.blocks[block].insts.len())
    }

    fn end_of(&self, around: LoopId) -> u32 {
        self.loops[around].blocks.last().map_or(0, |&last| self.end_of_block(last))
    }
}
