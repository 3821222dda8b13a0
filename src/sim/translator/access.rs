//! Loads, stores and stack moves in translated code, with their checks.
//!
//! Accesses at fixed offsets from one register share one check at the start of their node. If that fails, nothing
//! has run yet, and the interpreter finds out which of them faults. Any other access is checked where it stands.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder, types};
use indexmap::IndexMap;

use super::Stop;
use super::emitter::{Emitter, FLAGS};
use super::hits::Uses;
use super::host::{MAILBOX, Mailbox};
use crate::ir::{Op, Width};
use crate::sim::block::{Action, Block, Value};
use crate::sim::fault::Fault;
use crate::sim::memory::Window;
use crate::sim::nodes::NodeId;

/// Greater offsets are parts of addresses, not distances within an object.
const MAX_SHARED_OFFSET: u32 = 1 << 16;

/// The accesses of one node, as they are emitted.
pub(super) struct Accesses {
    pub uses: Uses,
    /// For a register and whether it is written through: a checked offset into the window, and its distance from the
    /// register's value.
    checked: IndexMap<(Value, bool), (ir::Value, i32)>,
}

/// `base + offset` as a small distance from a register's entry value, if it is one.
fn from_entry(block: &Block, mut base: Value, mut offset: u32) -> Option<(Value, i32)> {
    while let Value::Step(step) = base {
        let Action::Compute(Op::Add, [earlier, Value::Const(constant), _]) = block.steps[step as usize].action else {
            return None;
        };
        (base, offset) = (earlier, offset.wrapping_add(constant));
    }
    (matches!(base, Value::Entry(_)) && (offset as i32).unsigned_abs() < MAX_SHARED_OFFSET)
        .then_some((base, offset as i32))
}

/// The base and the offset of an access, and whether it writes.
fn address_of(action: Action) -> Option<(Value, u32, bool)> {
    match action {
        Action::Load { base, offset, .. } => Some((base, offset, false)),
        Action::Store { base, offset, .. } => Some((base, offset, true)),
        _ => None,
    }
}

impl Emitter<'_, '_> {
    fn window(&self, writes: bool) -> Window {
        if writes { self.memory.writable } else { self.memory.readable }
    }

    pub(super) fn plus(&mut self, value: ir::Value, constant: u32) -> ir::Value {
        if constant == 0 { value } else { self.builder.ins().iadd_imm_u(value, i64::from(constant)) }
    }

    /// The distance of `base + offset` from the start of a window, in 64 bits.
    fn window_offset(&mut self, base: ir::Value, offset: u32, writes: bool) -> ir::Value {
        let inside = self.plus(base, offset.wrapping_sub(self.window(writes).start));
        self.builder.ins().uextend(types::I64, inside)
    }

    /// Goes to `exit` unless `inside` is less than the window's length, which grows with the heap.
    fn check(&mut self, inside: ir::Value, writes: bool, exit: ir::Block) {
        let field = if writes { offset_of!(Mailbox, writable_bytes) } else { offset_of!(Mailbox, readable_bytes) };
        let length = self.builder.ins().load(types::I64, FLAGS, self.slots, (MAILBOX + field) as i32);
        let outside = self.builder.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, inside, length);
        self.divert(outside, exit);
    }

    /// Makes the checks that the start of a node can.
    pub(super) fn guard(&mut self, node: NodeId) -> Accesses {
        let block = &self.nodes.all[node].block;
        let mut spans: IndexMap<(Value, bool), (i32, i32, u32)> = IndexMap::new();
        for (base, offset, writes) in block.steps.iter().filter_map(|step| address_of(step.action)) {
            if let Some((register, offset)) = from_entry(block, base, offset) {
                let (low, high, count) = spans.entry((register, writes)).or_insert((offset, offset, 0));
                (*low, *high, *count) = (offset.min(*low), offset.max(*high), *count + 1);
            }
        }
        let mut checked = IndexMap::new();
        for ((register, writes), (low, high, _)) in spans.into_iter().filter(|&(_, (_, _, count))| count > 1) {
            let base = self.value(register);
            let first = self.window_offset(base, low as u32, writes);
            let (last, exit) =
                (self.plus(first, (high - low) as u32), self.exit_block(Stop::Before(node), None, self.fuel));
            self.check(last, writes, exit);
            checked.insert((register, writes), (first, low));
        }
        Accesses { uses: Uses::new(node), checked }
    }

    /// Emits the load, store or stack move of this index, and gives a load's value.
    pub(super) fn access(&mut self, accesses: &mut Accesses, step: usize) -> Option<ir::Value> {
        let action = self.nodes.all[accesses.uses.node].block.steps[step].action;
        if let Action::MoveStack { old, new } = action {
            self.move_stack(accesses.uses.node, step, old, new);
        }
        let (base, offset, writes) = address_of(action)?;
        let (pointer, displacement) = self.host_address(accesses, step, base, offset, writes);
        self.use_data_cache(&mut accesses.uses, step, base, offset, writes);
        match action {
            Action::Load { width, signed, .. } => {
                let ins = self.builder.ins();
                Some(match (width, signed) {
                    (Width::Byte, false) => ins.uload8(types::I32, FLAGS, pointer, displacement),
                    (Width::Byte, true) => ins.sload8(types::I32, FLAGS, pointer, displacement),
                    (Width::Half, false) => ins.uload16(types::I32, FLAGS, pointer, displacement),
                    (Width::Half, true) => ins.sload16(types::I32, FLAGS, pointer, displacement),
                    (Width::Word, _) => ins.load(types::I32, FLAGS, pointer, displacement),
                })
            }
            Action::Store { width, value, .. } => {
                let value = self.value(value);
                match width {
                    Width::Byte => self.builder.ins().istore8(FLAGS, value, pointer, displacement),
                    Width::Half => self.builder.ins().istore16(FLAGS, value, pointer, displacement),
                    Width::Word => self.builder.ins().store(FLAGS, value, pointer, displacement),
                };
                None
            }
            _ => None,
        }
    }

    /// A pointer and a displacement that lie within the program's memory.
    fn host_address(
        &mut self,
        accesses: &Accesses,
        step: usize,
        base: Value,
        offset: u32,
        writes: bool,
    ) -> (ir::Value, i32) {
        let (node, window) = (accesses.uses.node, self.window(writes));
        let skipped = (window.start - self.memory.readable.start) as i32;
        if let Value::Const(base) = base
            && let Ok(inside) = i32::try_from(base.wrapping_add(offset).wrapping_sub(self.memory.readable.start))
            && window.contains(base.wrapping_add(offset))
        {
            return (self.memory_base, inside);
        }
        let shared = from_entry(&self.nodes.all[node].block, base, offset).and_then(|(register, offset)| {
            accesses.checked.get(&(register, writes)).map(|&(first, low)| (first, offset - low))
        });
        let (inside, beyond) = shared.unwrap_or_else(|| {
            let base = self.value(base);
            let inside = self.window_offset(base, offset, writes);
            let (word, fault) =
                (self.builder.ins().ireduce(types::I32, inside), if writes { Fault::Store } else { Fault::Load });
            let exit = self.exit_block(Stop::Fault { node, step, fault, window: window.start }, Some(word), self.fuel);
            self.check(inside, writes, exit);
            (inside, 0)
        });
        (self.builder.ins().iadd(self.memory_base, inside), skipped + beyond)
    }

    fn move_stack(&mut self, node: NodeId, step: usize, old: Value, new: Value) {
        let (old, new, limit) = (self.value(old), self.value(new), i64::from(self.memory.stack_limit));
        let (below, look, onward) = (
            self.builder.ins().icmp_imm_u(IntCC::UnsignedLessThan, new, limit),
            self.cold_block(),
            self.builder.create_block(),
        );
        self.builder.ins().brif(below, look, &[], onward, &[]);
        self.builder.switch_to_block(look);
        let was_inside = self.builder.ins().icmp_imm_u(IntCC::UnsignedGreaterThanOrEqual, old, limit);
        let exit =
            self.exit_block(Stop::Fault { node, step, fault: |_| Fault::StackOverflow, window: 0 }, None, self.fuel);
        self.builder.ins().brif(was_inside, exit, &[], onward, &[]);
        self.builder.switch_to_block(onward);
    }
}
