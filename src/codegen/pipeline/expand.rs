//! Writes a modulo schedule out as SSA blocks.
//!
//! Each step starts an iteration, advances those in flight by a stage, and ends with the exit test. The first steps fill
//! the pipeline and the rest are the kernel. Every exit leads to a block that finishes the iterations in flight.

use cranelift_entity::EntityRef;
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::modulo::Schedule;
use crate::codegen::mir::{Block, Cell, Edge, Exit, Inst, Order, Routine, Value};
use crate::ir::{BlockId, NodeId};

/// A value of the loop in one iteration.
type Instance = (Value, u32);

/// The values that stand for instances in a run of blocks.
#[derive(Clone, Default)]
struct Names {
    known: FxHashMap<Instance, Value>,
    /// The instances that were needed and not computed here. They become parameters of the run's first block.
    wanted: IndexMap<Instance, Value>,
}

struct Expander<'a> {
    routine: &'a mut Routine,
    body: Block,
    back: usize,
    schedule: &'a Schedule,
    /// What the back edge passes to each parameter.
    passed: FxHashMap<Value, Value>,
    computed: FxHashSet<Value>,
    /// The block after the loop. Its parameters are the loop's own values, so that later code need not change.
    join: BlockId,
}

pub fn expand(routine: &mut Routine, id: BlockId, back: usize, schedule: &Schedule) {
    let body = std::mem::take(&mut routine.blocks[id]);
    let passed: FxHashMap<Value, Value> =
        body.params.iter().copied().zip(body.edges[back].args.iter().copied()).collect();
    let computed: FxHashSet<Value> = body.insts.iter().flat_map(|inst| inst.defs.iter().copied()).collect();
    let exit = body.edges[1 - back].clone();
    let join = routine.blocks.push(Block {
        exit: Exit::Jump,
        frequency: exit.frequency,
        edges: vec![exit],
        ..Block::default()
    });
    let uses = routine
        .blocks
        .values()
        .flat_map(|block| block.insts.iter().flat_map(|inst| inst.uses.iter().copied()).chain(block.final_uses()));
    routine.blocks[join].params =
        uses.filter(|used| computed.contains(used) || passed.contains_key(used)).unique().collect();
    Expander { routine, body, back, schedule, passed, computed, join }.write(id);
}

impl Expander<'_> {
    fn write(&mut self, id: BlockId) {
        let (filling, copies) = (self.schedule.stages() - 1, self.schedule.copies);
        let entries = self.body.edges[1 - self.back].frequency;
        let mut outside = Names::default();
        let params = self.body.params.clone().into_iter().map(|param| self.name(&mut outside, (param, 0))).collect();
        let first = self.routine.blocks.next_key();
        let steps: Vec<BlockId> = (0..filling + copies).map(|_| self.routine.blocks.push(Block::default())).collect();
        let rarely = entries / (4 * filling + 1) as f32;
        for (step, &block) in (0..filling).zip(&steps) {
            self.routine.blocks[block] = self.step(&mut outside, step, entries);
            let drain = self.drain(&mut outside.clone(), step, rarely);
            self.connect(
                block,
                Edge { block: steps[step as usize + 1], args: Vec::new(), frequency: entries - rarely },
                drain,
                Vec::new(),
            );
        }
        let mut after = Names::default();
        let drain = self.drain(&mut after, filling, entries);
        self.routine.blocks[drain].params = after.wanted.values().copied().collect();
        let mut kernel = Names::default();
        let header = steps[filling as usize];
        let frequency = (self.body.frequency / copies as f32).max(3.0 * entries);
        for (copy, &block) in (0..copies).zip(&steps[filling as usize..]) {
            self.routine.blocks[block] = self.step(&mut kernel, filling + copy, frequency);
            let args = after
                .wanted
                .keys()
                .map(|&(value, iteration)| self.name(&mut kernel, (value, iteration + copy)))
                .collect();
            let next = steps.get((filling + copy) as usize + 1).copied().unwrap_or(header);
            self.connect(
                block,
                Edge { block: next, args: Vec::new(), frequency: frequency - entries / copies as f32 },
                drain,
                args,
            );
        }
        // What the back edge passes may itself be an instance from before the kernel, which adds a parameter.
        let (mut entering, mut returning) = (Vec::new(), Vec::new());
        while let Some((&(value, iteration), _)) = kernel.wanted.get_index(entering.len()) {
            entering.push(self.name(&mut outside, (value, iteration)));
            returning.push(self.name(&mut kernel, (value, iteration + copies)));
        }
        self.routine.blocks[header].params = kernel.wanted.values().copied().collect();
        self.routine.blocks[steps[steps.len() - 1]].edges[self.back].args = returning;
        let edges = vec![Edge { block: first, args: Vec::new(), frequency: entries }];
        self.routine.blocks[id] = Block { params, exit: Exit::Jump, edges, frequency: entries, ..Block::default() };
        match filling.checked_sub(1) {
            Some(last) => self.routine.blocks[steps[last as usize]].edges[self.back].args = entering,
            None => self.routine.blocks[id].edges[0].args = entering,
        }
    }

    fn connect(&mut self, from: BlockId, onward: Edge, drain: BlockId, args: Vec<Value>) {
        let block = &mut self.routine.blocks[from];
        block.edges = vec![Edge { block: drain, args, frequency: block.frequency - onward.frequency }];
        block.edges.insert(self.back, onward);
    }

    fn name(&mut self, names: &mut Names, (value, iteration): Instance) -> Value {
        match self.passed.get(&value) {
            Some(&passed) if iteration > 0 => self.name(names, (passed, iteration - 1)),
            None if !self.computed.contains(&value) => value,
            _ => names.known.get(&(value, iteration)).copied().unwrap_or_else(|| {
                *names.wanted.entry((value, iteration)).or_insert_with(|| self.routine.values.push(None))
            }),
        }
    }

    /// The instructions that run between two cycles, counted from the loop's start, for iterations up to `last`.
    fn slice(&mut self, names: &mut Names, cycles: std::ops::Range<u32>, last: u32, frequency: f32) -> Block {
        let Schedule { interval, times, .. } = self.schedule;
        let instances = (0..=last).cartesian_product(0..self.body.insts.len());
        let timed = instances.map(|(iteration, index)| (iteration * interval + times[index], iteration, index));
        let mut block = Block { frequency, ..Block::default() };
        let mut accesses: FxHashMap<NodeId, Vec<(u32, NodeId)>> = FxHashMap::default();
        let mut next_access = 0..;
        for (cycle, iteration, index) in timed.filter(|(cycle, ..)| cycles.contains(cycle)).sorted_unstable() {
            let mut inst = Inst { cycle: Some(cycle - cycles.start), ..self.body.insts[index].clone() };
            inst.uses.iter_mut().for_each(|used| *used = self.name(names, (*used, iteration)));
            for def in &mut inst.defs {
                let fresh = self.routine.values.push(None);
                names.known.insert((std::mem::replace(def, fresh), iteration), fresh);
            }
            for (cell, number) in inst.cells.iter_mut().zip(&mut next_access) {
                if let Cell::Node(node) = std::mem::replace(cell, Cell::Node(NodeId::new(number))) {
                    accesses.entry(node).or_default().push((iteration, NodeId::new(number)));
                }
            }
            block.insts.push(inst);
        }
        for order in &self.body.order {
            let [firsts, seconds] = [order.first, order.second].map(|node| accesses.get(&node).into_iter().flatten());
            let ordered = firsts.cartesian_product(seconds).filter(|(first, second)| match order.distance {
                0 => first.0 == second.0,
                distance => first.0 + distance <= second.0,
            });
            block.order.extend(ordered.map(|(first, second)| Order {
                first: first.1,
                second: second.1,
                distance: 0,
                ..*order
            }));
        }
        block
    }

    fn step(&mut self, names: &mut Names, step: u32, frequency: f32) -> Block {
        let interval = self.schedule.interval;
        let block = self.slice(names, step * interval..(step + 1) * interval, step, frequency);
        let exit_uses = self.body.exit_uses.clone().into_iter().map(|used| self.name(names, (used, step))).collect();
        Block { exit: self.body.exit, exit_uses, origin: self.body.origin, ..block }
    }

    /// The block that finishes the loop when iteration `last` is its last.
    fn drain(&mut self, names: &mut Names, last: u32, frequency: f32) -> BlockId {
        let mut block = self.slice(names, (last + 1) * self.schedule.interval..u32::MAX, last, frequency);
        block.insts.iter_mut().for_each(|inst| inst.cycle = None);
        let args = self.routine.blocks[self.join]
            .params
            .clone()
            .into_iter()
            .map(|value| self.name(names, (value, last)))
            .collect();
        self.routine.blocks.push(Block {
            exit: Exit::Jump,
            edges: vec![Edge { block: self.join, args, frequency }],
            ..block
        })
    }
}
