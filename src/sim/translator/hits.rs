//! The caches in translated code. A hit, and a read of a streamed line that has been read before, take a few
//! instructions in line. All else calls the code that the interpreter uses.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder, types};

use super::emitter::{Emitter, FLAGS};
use super::host::Site;
use crate::sim::block::{Action, Value};
use crate::sim::caches::{Caches, Running};
use crate::sim::lines::LineWords;
use crate::sim::nodes::NodeId;
use crate::sim::routes::Route;

/// One node's uses of the caches, as they are emitted.
pub(super) struct Uses {
    pub node: NodeId,
    /// How many of its fetches have been made.
    fetched: usize,
    /// How many stamps it has taken, and the last one that was taken before it.
    turns: u32,
    stamp: Option<ir::Value>,
}

impl Uses {
    pub fn new(node: NodeId) -> Self {
        Self { node, fetched: 0, turns: 0, stamp: None }
    }
}

/// The way round a use that cannot be made in line.
struct Detour {
    call: ir::Block,
    onward: ir::Block,
    site: Site,
}

impl Emitter<'_, '_> {
    /// Makes the node's fetches for the bundles before `end`.
    fn fetch_through(&mut self, uses: &mut Uses, end: usize) {
        let Some((caches, ..)) = self.caches else { return };
        let Some(tags) = &caches.instructions else { return };
        let fetches = self.nodes.all[uses.node].fetches[uses.fetched..].iter();
        for &(bundle, line) in fetches.take_while(|fetch| (fetch.0 as usize) < end) {
            uses.fetched += 1;
            if !caches.keeps_code(line) {
                let detour = self.detour(uses, caches, bundle as usize, None);
                let word = self.host_word(tags.used.origin().wrapping_add(8 * (line >> tags.used.line_log2) as usize));
                self.divert_if(IntCC::Equal, word, detour.call);
                self.stamp(uses, word);
                self.rejoin(detour, |emitter| emitter.word(line));
            }
        }
    }

    /// Makes the fetches that are left, and hands the stamps on.
    pub(super) fn finish_uses(&mut self, uses: &mut Uses) {
        self.fetch_through(uses, usize::MAX);
        if let Some((caches, ..)) = self.caches.filter(|_| uses.turns > 0) {
            let place = self.running(caches, offset_of!(Running, stamp));
            self.stamp(uses, place);
        }
    }

    /// The access of `step` is to `base + offset`, which has been checked to lie in the memory.
    pub(super) fn use_data_cache(&mut self, uses: &mut Uses, step: usize, base: Value, offset: u32, writes: bool) {
        let Some((caches, ..)) = self.caches.filter(|(caches, ..)| caches.data.is_some() || caches.routes.is_some())
        else {
            return;
        };
        let steps = &self.nodes.all[uses.node].block.steps;
        let (bundle, route) = (steps[step].bundle as usize, steps[step].route);
        self.fetch_through(uses, bundle + 1);
        let base_value = self.value(base);
        let address = self.plus(base_value, offset);
        let detour = self.detour(uses, caches, bundle, Some(step));
        match (route, &caches.routes) {
            (Route::Restart, _) => {
                let streams = self.running(caches, offset_of!(Running, streams));
                self.divert_if(IntCC::NotEqual, streams, detour.call);
            }
            (Route::Streamed(_), Some(routes)) if caches.system.apb.is_some() => {
                let ready = self.line_word(&routes.ready, address);
                self.divert_if(IntCC::Equal, ready, detour.call);
                let place = self.running(caches, offset_of!(Running, stream_reads));
                let reads = self.builder.ins().load(types::I64, FLAGS, place, 0);
                let reads = self.builder.ins().iadd_imm_s(reads, 1);
                self.builder.ins().store(FLAGS, reads, place, 0);
            }
            (Route::Cache, routes) => {
                if let (Some(routes), Action::Store { width, .. }) = (routes, steps[step].action) {
                    // An aligned store lies in one line.
                    if width.bytes() > 1 {
                        let is_misaligned = self.builder.ins().band_imm_u(address, i64::from(width.bytes() - 1));
                        self.divert(is_misaligned, detour.call);
                    }
                    let watchers = self.line_word(&routes.watchers, address);
                    self.divert_if(IntCC::NotEqual, watchers, detour.call);
                }
                let is_guarded = match base {
                    Value::Step(step) => steps[step as usize].action.operands().contains(&Value::Const(caches.nowhere)),
                    _ => base == Value::Const(caches.nowhere),
                };
                self.hit_data(uses, caches, address, writes, is_guarded, &detour);
            }
            _ => return self.call_out(detour.site, address),
        }
        self.rejoin(detour, |_| address);
    }

    /// An access that `is_guarded` may well go nowhere, which is never a miss.
    fn hit_data(
        &mut self,
        uses: &Uses,
        caches: &Caches,
        address: ir::Value,
        writes: bool,
        is_guarded: bool,
        detour: &Detour,
    ) {
        let Some(tags) = &caches.data else { return };
        let used = self.line_word(&tags.used, address);
        let absent = if is_guarded { self.builder.create_block() } else { detour.call };
        self.divert_if(IntCC::Equal, used, absent);
        let word = if writes { self.line_word(&tags.written, address) } else { used };
        self.stamp(uses, word);
        if is_guarded {
            self.builder.ins().jump(detour.onward, &[]);
            self.builder.switch_to_block(absent);
            let is_real = self.builder.ins().icmp_imm_u(IntCC::NotEqual, address, i64::from(caches.nowhere));
            self.divert(is_real, detour.call);
        }
    }

    fn host_word(&mut self, address: usize) -> ir::Value {
        self.builder.ins().iconst(types::I64, address as i64)
    }

    fn running(&mut self, caches: &Caches, field: usize) -> ir::Value {
        self.host_word(std::ptr::from_ref(&*caches.running).expose_provenance() + field)
    }

    fn line_word(&mut self, words: &LineWords, address: ir::Value) -> ir::Value {
        let line = self.builder.ins().ushr_imm_u(address, i64::from(words.line_log2));
        let line = self.builder.ins().uextend(types::I64, line);
        let (offset, origin) = (self.builder.ins().ishl_imm_u(line, 3), self.host_word(words.origin()));
        self.builder.ins().iadd(origin, offset)
    }

    /// Writes the stamp that the node took last.
    fn stamp(&mut self, uses: &Uses, place: ir::Value) {
        if let Some(before) = uses.stamp {
            let stamp = self.builder.ins().iadd_imm_s(before, i64::from(uses.turns));
            self.builder.ins().store(FLAGS, stamp, place, 0);
        }
    }

    /// Starts a use, which takes the next stamp.
    fn detour(&mut self, uses: &mut Uses, caches: &Caches, bundle: usize, step: Option<usize>) -> Detour {
        if uses.stamp.is_none() {
            let place = self.running(caches, offset_of!(Running, stamp));
            uses.stamp = Some(self.builder.ins().load(types::I64, FLAGS, place, 0));
        }
        let site = Site { node: uses.node, bundle, step, turn: uses.turns };
        uses.turns += 1;
        Detour { call: self.cold_block(), onward: self.builder.create_block(), site }
    }

    /// Goes `elsewhere` if the word at `place` compares so with zero.
    fn divert_if(&mut self, comparison: IntCC, place: ir::Value, elsewhere: ir::Block) {
        let word = self.builder.ins().load(types::I64, FLAGS, place, 0);
        let condition = self.builder.ins().icmp_imm_u(comparison, word, 0);
        self.divert(condition, elsewhere);
    }

    fn rejoin(&mut self, Detour { call, onward, site }: Detour, address: impl FnOnce(&mut Self) -> ir::Value) {
        self.builder.ins().jump(onward, &[]);
        self.builder.switch_to_block(call);
        let address = address(self);
        self.call_out(site, address);
        self.builder.ins().jump(onward, &[]);
        self.builder.switch_to_block(onward);
    }

    fn call_out(&mut self, site: Site, address: ir::Value) {
        let Some((_, trampoline, signature)) = self.caches else { return };
        let arguments = [self.slots, self.word(self.sites.len() as u32), address, self.fuel];
        self.sites.push(site);
        let callee = self.host_word(trampoline);
        self.builder.ins().call_indirect(signature, callee, &arguments);
    }
}
