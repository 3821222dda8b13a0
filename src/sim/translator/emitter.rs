//! Turns the nodes of a plan into Cranelift's IR.
//!
//! Registers are written through to their slots, so leaving the code takes no clean-up. A node also receives the
//! first few registers that it reads as block parameters, which keeps a loop's values in the host's registers.
//! Each edge adds one to a count and takes the node's cycles from the fuel.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, BlockArg, InstBuilder, JumpTableData, MemFlagsData, SigRef, types};
use cranelift_codegen::isa::CallConv;
use cranelift_entity::EntityRef;
use cranelift_frontend::FunctionBuilder;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::host::{self, MAILBOX, Mailbox, Site};
use super::plan::Plan;
use super::{Stop, arithmetic};
use crate::sim::block::{Action, Block, Exit, Value};
use crate::sim::caches::Caches;
use crate::sim::memory::Memory;
use crate::sim::nodes::{Counts, NodeId, Nodes};

pub(super) const FLAGS: MemFlagsData = MemFlagsData::new().with_notrap();
const MAX_PARAMETERS: usize = 5;
/// A value that was last used more steps ago than this is loaded again, which is cheaper than a spill.
const KEPT_STEPS: usize = 24;
/// Up to so many targets of a jump are compared one by one.
const COMPARED_TARGETS: usize = 4;

pub(super) struct Emitter<'a, 'f> {
    pub builder: &'a mut FunctionBuilder<'f>,
    pub nodes: &'a Nodes<'a>,
    pub memory: &'a Memory,
    /// With the address and the signature of the code to call for a use that may miss.
    pub caches: Option<(&'a Caches, usize, SigRef)>,
    plan: &'a Plan,
    pub slots: ir::Value,
    pub memory_base: ir::Value,
    counts: ir::Value,
    /// Takes the stop's index, its word, and the fuel.
    leave: ir::Block,
    /// Each node's block, which takes the fuel and these registers.
    heads: FxHashMap<NodeId, (ir::Block, Vec<u16>)>,
    stops: Vec<Stop>,
    pub sites: Vec<Site>,
    /// Blocks that leave the code, to be filled in once the block at hand is complete.
    exits: Vec<(ir::Block, Stop, Option<ir::Value>, ir::Value)>,

    /// As the node at hand started.
    pub fuel: ir::Value,
    /// What each slot holds now, and the step that last used it.
    held: FxHashMap<u16, (ir::Value, usize)>,
    results: Vec<Option<ir::Value>>,
}

impl<'a, 'f> Emitter<'a, 'f> {
    /// Fills in the function that `builder` has started, and gives its stops and its sites.
    pub fn emit(
        builder: &'a mut FunctionBuilder<'f>,
        plan: &'a Plan,
        nodes: &'a Nodes,
        memory: &'a Memory,
        caches: Option<(&'a Caches, usize)>,
    ) -> (Vec<Stop>, Vec<Site>) {
        let parameters = builder.current_block().map_or(Vec::new(), |start| builder.block_params(start).to_vec());
        let [entry, slots, memory_base, counts, fuel] = std::array::from_fn(|index| parameters[index]);
        let signature = host::signature(CallConv::PreserveAll, &host::USE_LINE_PARAMETERS);
        let caches = caches.map(|(caches, trampoline)| (caches, trampoline, builder.import_signature(signature)));
        let leave = builder.create_block();
        let (heads, stops, sites, exits, held, results) = Default::default();
        let mut emitter = Self {
            builder,
            nodes,
            memory,
            caches,
            plan,
            slots,
            memory_base,
            counts,
            leave,
            heads,
            stops,
            sites,
            exits,
            fuel,
            held,
            results,
        };
        plan.order.iter().for_each(|&id| emitter.declare(id));
        emitter.entries(entry);
        plan.order.iter().for_each(|&id| emitter.node(id));
        emitter.leaving();
        (emitter.stops, emitter.sites)
    }

    fn declare(&mut self, id: NodeId) {
        let block = &self.nodes.all[id].block;
        let steps = block.steps.iter().take(KEPT_STEPS).flat_map(|step| step.action.operands());
        let exit = block.exit.operands().into_iter().filter(|_| block.steps.len() < KEPT_STEPS);
        let entries = steps
            .chain(exit)
            .filter_map(|value| if let Value::Entry(register) = value { Some(register.0) } else { None });
        let registers: Vec<u16> = entries.unique().take(MAX_PARAMETERS).collect();
        let head = self.builder.create_block();
        self.builder.append_block_param(head, types::I64);
        for _ in &registers {
            self.builder.append_block_param(head, types::I32);
        }
        self.heads.insert(id, (head, registers));
    }

    fn entries(&mut self, index: ir::Value) {
        let blocks = self.plan.entries.iter().map(|_| self.cold_block()).collect_vec();
        self.jump_by_index(index, &blocks, blocks[0]);
        for (&id, block) in self.plan.entries.iter().zip(blocks) {
            self.builder.switch_to_block(block);
            self.enter(id, self.fuel);
        }
    }

    fn leaving(&mut self) {
        for (block, stop, word, fuel) in std::mem::take(&mut self.exits) {
            self.builder.switch_to_block(block);
            self.stop(stop, word, fuel);
        }
        self.builder.switch_to_block(self.leave);
        self.builder.set_cold_block(self.leave);
        let values = [types::I32, types::I32, types::I64].map(|kind| self.builder.append_block_param(self.leave, kind));
        for (value, offset) in
            values.into_iter().zip([offset_of!(Mailbox, stop), offset_of!(Mailbox, word), offset_of!(Mailbox, fuel)])
        {
            self.builder.ins().store(FLAGS, value, self.slots, (MAILBOX + offset) as i32);
        }
        self.builder.ins().return_(&[]);
    }

    fn node(&mut self, id: NodeId) {
        let (block, (head, registers)) = (&*self.nodes.all[id].block, &self.heads[&id]);
        self.builder.switch_to_block(*head);
        let parameters = self.builder.block_params(*head);
        self.fuel = parameters[0];
        self.held = registers.iter().zip(&parameters[1..]).map(|(&slot, &value)| (slot, (value, 0))).collect();
        self.results.clear();
        let mut accesses = self.guard(id);
        for (index, step) in block.steps.iter().enumerate() {
            let result = match step.action {
                Action::Copy(value) => Some(self.value(value)),
                Action::Compute(op, operands) => {
                    let operands = operands.map(|operand| self.value(operand));
                    Some(arithmetic::emit(self.builder, op, operands))
                }
                Action::ReadState { first, index } => {
                    let place = self.state_place(index);
                    Some(self.builder.ins().load(types::I32, FLAGS, place, 4 * i32::from(first)))
                }
                Action::WriteState { first, index, value } => {
                    let (place, value) = (self.state_place(index), self.value(value));
                    self.builder.ins().store(FLAGS, value, place, 4 * i32::from(first));
                    None
                }
                _ => self.access(&mut accesses, index),
            };
            if let (Some(slot), Some(result)) = (step.home, result) {
                self.builder.ins().store(FLAGS, result, self.slots, 4 * i32::from(slot));
                self.held.insert(slot, (result, index));
            }
            self.results.push(result);
        }
        self.finish_uses(&mut accesses.uses);
        self.exit(id, block);
    }

    pub fn value(&mut self, value: Value) -> ir::Value {
        match value {
            Value::Const(constant) => self.word(constant),
            Value::Step(step) => self.results[step as usize].unwrap_or_else(|| self.word(0)),
            Value::Entry(register) => {
                let value = self.slot(register.0);
                self.held.insert(register.0, (value, self.results.len()));
                value
            }
        }
    }

    fn state_place(&mut self, index: Value) -> ir::Value {
        let index = self.value(index);
        let index = self.builder.ins().uextend(types::I64, index);
        let offset = self.builder.ins().ishl_imm_u(index, 2);
        self.builder.ins().iadd(self.slots, offset)
    }

    pub fn word(&mut self, constant: u32) -> ir::Value {
        self.builder.ins().iconst(types::I32, i64::from(constant))
    }

    fn slot(&mut self, slot: u16) -> ir::Value {
        match self.held.get(&slot) {
            Some(&(value, used)) if used + KEPT_STEPS >= self.results.len() => value,
            _ => self.builder.ins().load(types::I32, FLAGS, self.slots, 4 * i32::from(slot)),
        }
    }

    fn exit(&mut self, id: NodeId, block: &Block) {
        match block.exit {
            Exit::Next => self.pass(id),
            Exit::Jump(target) => self.jump(id, target),
            Exit::Branch { op, a, b, target } => {
                let (a, b, counts) = (self.value(a), self.value(b), self.nodes.counts[id]);
                let (taken, passed) = (self.builder.create_block(), self.builder.create_block());
                // Cranelift lays the second successor out next, so that is the likelier one.
                let (op, rare, usual) = match op.negated() {
                    Some(opposite) if counts.jumped > counts.passed => (opposite, passed, taken),
                    _ => (op, taken, passed),
                };
                let condition = arithmetic::compare(self.builder, op, a, b);
                self.builder.ins().brif(condition, rare, &[], usual, &[]);
                self.builder.switch_to_block(passed);
                self.pass(id);
                self.builder.switch_to_block(taken);
                self.jump(id, target);
            }
            Exit::SystemCall => {
                let fuel = self.count(id, false);
                self.stop(Stop::SystemCall(id), None, fuel);
            }
            // Such a node has never run to its end, so it is never hot.
            Exit::Fault(_) => self.stop(Stop::Before(id), None, self.fuel),
        }
    }

    /// Counts a run of the node, and gives the fuel that is left.
    fn count(&mut self, id: NodeId, jumped: bool) -> ir::Value {
        let field = if jumped { offset_of!(Counts, jumped) } else { offset_of!(Counts, passed) };
        let (offset, node) = ((id.index() * size_of::<Counts>() + field) as i32, &self.nodes.all[id]);
        let count = self.builder.ins().load(types::I64, FLAGS, self.counts, offset);
        let count = self.builder.ins().iadd_imm_s(count, 1);
        self.builder.ins().store(FLAGS, count, self.counts, offset);
        self.builder.ins().iadd_imm_s(self.fuel, -i64::from(node.cycles + if jumped { node.penalty } else { 0 }))
    }

    fn pass(&mut self, id: NodeId) {
        let fuel = self.count(id, false);
        match self.nodes.all[id].next.filter(|&next| self.plan.contains(next)) {
            Some(next) => self.edge(id, next, fuel),
            None => self.stop(Stop::After { node: id, jumped: false }, None, fuel),
        }
    }

    fn jump(&mut self, id: NodeId, target: Value) {
        let (fuel, known) = (self.count(id, true), self.plan.jumps(id));
        if let (Value::Const(_), &[(_, to)]) = (target, known) {
            return self.edge(id, to, fuel);
        }
        let address = self.value(target);
        let unknown = self.exit_block(Stop::After { node: id, jumped: true }, Some(address), fuel);
        if known.len() <= COMPARED_TARGETS {
            self.compare_targets(id, address, known, unknown, fuel);
        } else {
            let shift = known.iter().map(|(address, _)| address.trailing_zeros()).min().unwrap_or(0);
            let mask = (4 * known.len()).next_power_of_two() as u32 - 1;
            let buckets = known.iter().copied().into_group_map_by(|(address, _)| address >> shift & mask);
            let table = (0..=mask)
                .map(|index| if buckets.contains_key(&index) { self.builder.create_block() } else { unknown })
                .collect_vec();
            let index = self.builder.ins().ushr_imm_u(address, i64::from(shift));
            let index = self.builder.ins().band_imm_u(index, i64::from(mask));
            self.jump_by_index(index, &table, unknown);
            for (index, bucket) in buckets.into_iter().sorted_by_key(|&(index, _)| index) {
                self.builder.switch_to_block(table[index as usize]);
                self.compare_targets(id, address, &bucket, unknown, fuel);
            }
        }
    }

    fn compare_targets(
        &mut self,
        from: NodeId,
        address: ir::Value,
        known: &[(u32, NodeId)],
        unknown: ir::Block,
        fuel: ir::Value,
    ) {
        for &(candidate, to) in known {
            let (differs, other) = (
                self.builder.ins().icmp_imm_u(IntCC::NotEqual, address, i64::from(candidate)),
                self.builder.create_block(),
            );
            self.divert(differs, other);
            self.edge(from, to, fuel);
            self.builder.switch_to_block(other);
        }
        self.builder.ins().jump(unknown, &[]);
    }

    fn jump_by_index(&mut self, index: ir::Value, blocks: &[ir::Block], otherwise: ir::Block) {
        let mut call = |&block: &ir::Block| self.builder.func.dfg.block_call(block, &[]);
        let table = JumpTableData::new(call(&otherwise), &blocks.iter().map(call).collect_vec());
        let table = self.builder.create_jump_table(table);
        self.builder.ins().br_table(index, table);
    }

    fn edge(&mut self, from: NodeId, to: NodeId, fuel: ir::Value) {
        if self.plan.leads_back(from, to) {
            let (empty, exit) = (
                self.builder.ins().icmp_imm_s(IntCC::SignedLessThan, fuel, 0),
                self.exit_block(Stop::Before(to), None, fuel),
            );
            self.divert(empty, exit);
        }
        self.enter(to, fuel);
    }

    fn enter(&mut self, id: NodeId, fuel: ir::Value) {
        let (head, registers) = self.heads[&id].clone();
        let values = std::iter::once(fuel)
            .chain(registers.into_iter().map(|slot| self.slot(slot)))
            .map(BlockArg::Value)
            .collect_vec();
        self.builder.ins().jump(head, &values);
    }

    /// Goes to `elsewhere` if `condition` holds, and carries on in a new block.
    pub fn divert(&mut self, condition: ir::Value, elsewhere: ir::Block) {
        let onward = self.builder.create_block();
        self.builder.ins().brif(condition, elsewhere, &[], onward, &[]);
        self.builder.switch_to_block(onward);
    }

    pub fn cold_block(&mut self) -> ir::Block {
        let block = self.builder.create_block();
        self.builder.set_cold_block(block);
        block
    }

    /// A block that leaves the code.
    pub fn exit_block(&mut self, stop: Stop, word: Option<ir::Value>, fuel: ir::Value) -> ir::Block {
        let block = self.cold_block();
        self.exits.push((block, stop, word, fuel));
        block
    }

    fn stop(&mut self, stop: Stop, word: Option<ir::Value>, fuel: ir::Value) {
        let index = self.word(self.stops.len() as u32);
        self.stops.push(stop);
        self.builder.ins().jump(self.leave, &[index, word.unwrap_or(index), fuel].map(BlockArg::Value));
    }
}
