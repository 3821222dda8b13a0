//! The two ways to memory beside the cache: the disambiguation table (DAM) and the array prefetch buffer (APB).
//!
//! Like the caches they hold no data. A check gives what a load would; a read that the real buffer would answer with
//! old data is a fault.

use std::collections::VecDeque;

use smallvec::SmallVec;

use super::block::{Action, Block};
use super::caches::Caches;
use crate::machine::{Apb, Cache, Register};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Route {
    Cache,
    /// Enters the load in the table, under the register that it writes.
    Ahead(Register),
    Checked(Register),
    /// With the distance between the lines that its stream fetches.
    Streamed(u32),
    /// No real access: it empties the buffer.
    Restart,
}

#[derive(Clone, Copy, PartialEq)]
struct Span {
    address: u32,
    bytes: u32,
}

impl Span {
    fn overlaps(self, other: Self) -> bool {
        other.address.wrapping_sub(self.address) < self.bytes || self.address.wrapping_sub(other.address) < other.bytes
    }
}

struct Line {
    address: u32,
    arrival: u64,
    /// The stores to it since it was asked for.
    written: SmallVec<[Span; 4]>,
}

#[derive(Default)]
pub(super) struct Routes {
    /// Oldest first.
    table: VecDeque<(Register, Span)>,
    /// The least recently started first, each with its lines in the order of their use.
    streams: VecDeque<VecDeque<Line>>,
    /// The address of the first read from the buffer that missed a store, and that of its bundle.
    pub stale: Option<(u32, u32)>,
}

impl Caches {
    /// Whether even a hit in the newest line of its set must be passed to [`Caches::access_by`].
    pub fn sees_every_access(&self) -> bool {
        self.system.dam.is_some() || self.system.apb.is_some()
    }

    /// The cycles lost by the access of `step` at cycle `now`.
    pub fn access_by(&mut self, block: &Block, step: usize, address: u32, now: u64) -> u64 {
        let (reader, step) = (block.step_address(step), &block.steps[step]);
        let (Action::Load { width, .. } | Action::Store { width, .. }) = step.action else { return 0 };
        let (span, writes) = (Span { address, bytes: width.bytes() }, matches!(step.action, Action::Store { .. }));
        let table = &mut self.routes.table;
        match (step.route, self.system.dam, self.system.apb.zip(self.system.data_cache)) {
            (Route::Restart, ..) => self.routes.streams.clear(),
            (Route::Streamed(step), _, Some((apb, cache))) => {
                let (lost, is_stale) = self.stream(span, step, apb, cache, now);
                self.routes.stale = self.routes.stale.or(is_stale.then_some((address, reader)));
                return lost;
            }
            (Route::Ahead(register), Some(dam), _) => {
                table.retain(|entry| entry.0 != register);
                table.drain(..(table.len() + 1).saturating_sub(dam.entries as usize));
                table.push_back((register, span));
            }
            (Route::Checked(register), Some(dam), _) => {
                self.counts.dam_checks += 1;
                if table
                    .iter()
                    .position(|&entry| entry == (register, span))
                    .and_then(|index| table.remove(index))
                    .is_some()
                {
                    return 0;
                }
                self.counts.dam_misses += 1;
                return u64::from(dam.miss_cycles) + self.access(address, false, now);
            }
            (_, _, buffer) if writes => {
                table.retain(|entry| !entry.1.overlaps(span));
                let bytes = buffer.map_or(0, |(_, cache)| cache.line_bytes);
                let lines = self.routes.streams.iter_mut().flatten();
                lines
                    .filter(|line| span.overlaps(Span { address: line.address, bytes }))
                    .for_each(|line| line.written.push(span));
            }
            _ => {}
        }
        self.access(address, writes, now)
    }

    /// The cycles lost by a read, and whether it misses a store.
    /// Each stream has an equal share of the buffer. It keeps three quarters of that ahead of the line being read.
    fn stream(&mut self, span: Span, step: u32, apb: Apb, cache: Cache, now: u64) -> (u64, bool) {
        let depth = (apb.bytes / apb.streams / cache.line_bytes).max(2) as usize;
        let (wanted, transfer) = (span.address & !(cache.line_bytes - 1), self.transfer(cache));
        let step = if (step as i32).unsigned_abs() < cache.line_bytes {
            cache.line_bytes.wrapping_mul((step as i32).signum() as u32)
        } else {
            step
        };
        let streams = &mut self.routes.streams;
        let found = streams
            .iter()
            .enumerate()
            .find_map(|(stream, lines)| Some((stream, lines.iter().position(|line| line.address == wanted)?)));
        self.counts.apb_reads += 1;
        self.counts.apb_starts += u64::from(found.is_none());
        let (stream, index) = found.unwrap_or_else(|| {
            streams.drain(..(streams.len() + 1).saturating_sub(apb.streams as usize));
            streams.push_back(VecDeque::new());
            (streams.len() - 1, 0)
        });
        let lines = &mut streams[stream];
        let soonest = now + u64::from(if found.is_some() { cache.miss_cycles } else { apb.start_cycles });
        while lines.len() < index + (depth * 3 / 4).max(1) {
            let address = lines.back().map_or(wanted, |last| last.address.wrapping_add(step) & !(cache.line_bytes - 1));
            self.bus_free = self.bus_free.max(now) + transfer;
            lines.push_back(Line { address, arrival: self.bus_free.max(soonest), written: SmallVec::new() });
        }
        let is_stale = lines[index].written.iter().any(|store| store.overlaps(span));
        let lost = lines[index].arrival.saturating_sub(now);
        lines.drain(..lines.len().saturating_sub(depth));
        (lost, is_stale)
    }
}
