//! The two ways to memory beside the cache: the disambiguation table (DAM) and the array prefetch buffer (APB).
//!
//! Like the caches they hold no data. A check gives what a load would; a read that the real buffer would answer with
//! old data is a fault.

use std::collections::VecDeque;

use smallvec::SmallVec;

use super::block::{Action, Block, Step};
use super::caches::Caches;
use super::lines::LineWords;
use super::memory::Memory;
use crate::error::Result;
use crate::machine::{Apb, Dam, MemorySystem, Register};

/// How finely the memory is watched on a machine with no data cache.
const WATCHED_BYTES: u32 = 32;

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
    /// Its first and last address.
    fn ends(self) -> [u32; 2] {
        [self.address, self.address.wrapping_add(self.bytes - 1)]
    }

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

pub(super) struct Routes {
    /// Oldest first.
    table: Vec<(Register, Span)>,
    /// The least recently started first, each with its lines in the order of their use.
    streams: VecDeque<VecDeque<Line>>,
    /// The address of the first read from the buffer that missed a store, and that of its bundle.
    pub stale: Option<(u32, u32)>,
    /// Zero for a line that holds nothing of what the table and the buffer do.
    pub watchers: LineWords,
    /// Not zero for a line that a streamed load can read again at no cost, with no change to the buffer.
    pub ready: LineWords,
}

impl Routes {
    pub fn new(system: MemorySystem, memory: &Memory) -> Result<Self> {
        let line_bytes = system.data_cache.map_or(WATCHED_BYTES, |cache| cache.line_bytes);
        let (words, (table, streams, stale)) = (|| LineWords::new(&memory.addresses(), line_bytes), Default::default());
        Ok(Self { table, streams, stale, watchers: words()?, ready: words()? })
    }

    fn line_span(&self, address: u32) -> Span {
        Span { address, bytes: 1 << self.ready.line_log2 }
    }

    /// Notes that `span`, which is no longer than a line, has come or gone.
    fn watch(&mut self, span: Span, change: i64) {
        for address in span.ends() {
            self.watchers.set(address, self.watchers.get(address).wrapping_add_signed(change));
        }
    }

    /// Notes that a line of the buffer has come or gone.
    fn watch_line(&mut self, address: u32, change: i64) {
        self.watch(self.line_span(address), change);
        self.ready.set(address, 0);
    }

    fn remove_entry(&mut self, index: usize) {
        let (_, span) = self.table.remove(index);
        self.watch(span, -1);
    }

    fn enter(&mut self, register: Register, span: Span, dam: Dam) {
        let own = self.table.iter().rposition(|entry| entry.0 == register);
        if let Some(index) = own.or((self.table.len() >= dam.entries as usize).then_some(0)) {
            self.remove_entry(index);
        }
        self.table.push((register, span));
        self.watch(span, 1);
    }

    /// Whether the load is still in the table, which it then leaves.
    fn check(&mut self, register: Register, span: Span) -> bool {
        self.table.iter().rposition(|&entry| entry == (register, span)).map(|index| self.remove_entry(index)).is_some()
    }

    fn store(&mut self, span: Span) {
        let is_watched = span.ends().iter().any(|&address| self.watchers.get(address) != 0);
        if !is_watched && !cfg!(debug_assertions) {
            return;
        }
        while let Some(index) = self.table.iter().position(|entry| entry.1.overlaps(span)) {
            debug_assert!(is_watched);
            self.remove_entry(index);
        }
        let bytes = self.line_span(0).bytes;
        for line in
            self.streams.iter_mut().flatten().filter(|line| span.overlaps(Span { address: line.address, bytes }))
        {
            debug_assert!(is_watched);
            line.written.push(span);
            self.ready.set(line.address, 0);
        }
    }

    /// Ends the oldest streams, until no more than `count` are left.
    fn keep_streams(&mut self, count: usize) {
        while self.streams.len() > count {
            self.streams.pop_front().into_iter().flatten().for_each(|line| self.watch_line(line.address, -1));
        }
    }
}

impl Caches {
    /// The cycles lost by the access of `step` at cycle `now`.
    #[inline]
    pub fn access_by(&mut self, block: &Block, step: usize, address: u32, now: u64) -> u64 {
        let Step { action, route, .. } = block.steps[step];
        let (Action::Load { width, .. } | Action::Store { width, .. }) = action else { return 0 };
        let (span, writes) = (Span { address, bytes: width.bytes() }, matches!(action, Action::Store { .. }));
        let Some(routes) = &mut self.routes else {
            return if route == Route::Restart { 0 } else { self.access(address, writes, now) };
        };
        match (route, self.system.dam, self.system.apb) {
            (Route::Restart, ..) => {
                routes.keep_streams(0);
                self.running.streams = 0;
                return 0;
            }
            (Route::Streamed(stride), _, Some(apb)) if let Some(tags) = &self.data => {
                let arrival = |soonest: u64| {
                    self.bus_free = self.bus_free.max(now) + tags.transfer;
                    self.bus_free.max(now + soonest)
                };
                let read = routes.stream(span, stride, apb, tags.cache.miss_cycles, arrival);
                routes.stale = routes.stale.or_else(|| read.is_stale.then(|| (address, block.step_address(step))));
                self.counts.apb_starts += u64::from(read.starts);
                self.running.stream_reads += 1;
                self.running.streams = 1;
                return read.arrival.saturating_sub(now);
            }
            (Route::Ahead(register), Some(dam), _) => routes.enter(register, span, dam),
            (Route::Checked(register), Some(dam), _) => {
                self.counts.dam_checks += 1;
                if routes.check(register, span) {
                    return 0;
                }
                self.counts.dam_misses += 1;
                return u64::from(dam.miss_cycles) + self.access(address, false, now);
            }
            _ if writes => routes.store(span),
            _ => {}
        }
        self.access(address, writes, now)
    }
}

/// A read from the buffer.
struct Read {
    /// The cycle at which its line is there.
    arrival: u64,
    starts: bool,
    /// Whether it misses a store.
    is_stale: bool,
}

impl Routes {
    /// Each stream has an equal share of the buffer. It keeps three quarters of that ahead of the line being read.
    /// `fetch` asks for a line that takes at least so many cycles, and gives its arrival.
    fn stream(
        &mut self,
        span: Span,
        stride: u32,
        apb: Apb,
        miss_cycles: u32,
        mut fetch: impl FnMut(u64) -> u64,
    ) -> Read {
        let bytes = self.line_span(0).bytes;
        let (depth, wanted) = ((apb.bytes / apb.streams / bytes).max(2) as usize, span.address & !(bytes - 1));
        let stride = if (stride as i32).unsigned_abs() < bytes {
            bytes.wrapping_mul((stride as i32).signum() as u32)
        } else {
            stride
        };
        let place = |(stream, lines): (usize, &VecDeque<Line>)| {
            Some((stream, lines.iter().position(|line| line.address == wanted)?))
        };
        let found = self.streams.iter().enumerate().find_map(place);
        let (stream, index) = found.unwrap_or_else(|| {
            self.keep_streams(apb.streams as usize - 1);
            self.streams.push_back(VecDeque::with_capacity(2 * depth));
            (self.streams.len() - 1, 0)
        });
        let mut lines = std::mem::take(&mut self.streams[stream]);
        while lines.len() < index + (depth * 3 / 4).max(1) {
            let address = lines.back().map_or(wanted, |last| last.address.wrapping_add(stride) & !(bytes - 1));
            let arrival = fetch(if found.is_some() { miss_cycles } else { apb.start_cycles }.into());
            lines.push_back(Line { address, arrival, written: SmallVec::new() });
            self.watch_line(address, 1);
        }
        let Line { arrival, ref written, .. } = lines[index];
        let read =
            Read { arrival, starts: found.is_none(), is_stale: written.iter().any(|store| store.overlaps(span)) };
        self.ready.set(wanted, written.is_empty().into());
        lines.drain(..lines.len().saturating_sub(depth)).for_each(|line| self.watch_line(line.address, -1));
        self.streams[stream] = lines;
        read
    }
}
