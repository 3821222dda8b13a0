//! The caches, the write buffer and the bus that they share. They hold no data: they only say how long the core freezes.

use std::collections::VecDeque;

use serde::Serialize;

use super::routes::Routes;
use crate::machine::{Cache, MemorySystem};

/// Set in the tag of a line that has been written. A tag is otherwise the address of its line.
pub(super) const DIRTY: u32 = 1;
/// The tag of no line.
const EMPTY: u32 = 2;

/// How often the caches missed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct CacheCounts {
    pub instruction_misses: u64,
    pub load_misses: u64,
    pub store_misses: u64,
    /// Lines that went to memory through the write buffer.
    pub lines_written: u64,
    /// Checks of loads that ran ahead, and those that had to load again.
    pub dam_checks: u64,
    pub dam_misses: u64,
    /// Loads from the prefetch buffer, and those that had to start a stream.
    pub apb_reads: u64,
    pub apb_starts: u64,
}

pub(super) struct Tags {
    pub cache: Cache,
    /// Set by set, each from its most to its least recently used line.
    pub tags: Box<[u32]>,
    pub set_mask: u32,
}

impl Tags {
    fn new(cache: Cache) -> Self {
        let lines = cache.bytes / cache.line_bytes;
        Self { cache, tags: vec![EMPTY; lines as usize].into(), set_mask: lines / cache.ways - 1 }
    }

    pub fn line(&self, address: u32) -> u32 {
        address & !(self.cache.line_bytes - 1)
    }

    /// The index of the first tag of the set of `address`.
    #[inline(always)]
    pub fn set_start(&self, address: u32) -> usize {
        ((address >> self.cache.line_bytes.trailing_zeros() & self.set_mask) * self.cache.ways) as usize
    }

    /// Whether an access would change nothing.
    #[inline(always)]
    pub fn is_newest(&self, address: u32, writes: bool) -> bool {
        self.tags[self.set_start(address)] | u32::from(!writes) == self.line(address) | DIRTY
    }

    /// Makes `tag` the newest of its set, in place of the one in `way`, which it returns.
    #[inline(always)]
    fn replace(&mut self, way: usize, tag: u32) -> u32 {
        let start = self.set_start(tag);
        self.tags[start..=start + way].iter_mut().fold(tag, |newer, place| std::mem::replace(place, newer))
    }

    /// Uses the line of `address`, if it is there.
    #[inline(always)]
    pub fn hit(&mut self, address: u32, writes: bool) -> bool {
        let (set, line) = (&self.tags[self.set_start(address)..][..self.cache.ways as usize], self.line(address));
        let Some(way) = set.iter().position(|tag| tag & !DIRTY == line) else { return false };
        self.replace(way, set[way] | u32::from(writes));
        true
    }

    /// Brings in the line of `address`. Returns the dirty line that it evicts.
    fn fill(&mut self, address: u32, writes: bool) -> Option<u32> {
        let evicted = self.replace(self.cache.ways as usize - 1, self.line(address) | u32::from(writes));
        (evicted & DIRTY != 0).then_some(evicted & !DIRTY)
    }
}

pub(super) struct Caches {
    pub instructions: Option<Tags>,
    pub data: Option<Tags>,
    pub system: MemorySystem,
    pub routes: Routes,
    nowhere: u32,
    /// The cycle from which the bus is idle.
    pub bus_free: u64,
    /// The lines in the write buffer, oldest first, each with the cycle at which it has left.
    buffer: VecDeque<(u32, u64)>,
    /// The line that the last store miss went to. Further stores to it are combined until another line is written.
    open_line: Option<u32>,
    pub counts: CacheCounts,
}

impl Caches {
    pub fn new(system: MemorySystem, nowhere: u32) -> Option<Self> {
        let (instructions, data) = (system.instruction_cache.map(Tags::new), system.data_cache.map(Tags::new));
        let (bus_free, buffer, open_line, counts) = Default::default();
        (instructions.is_some() || data.is_some() || system.dam.is_some()).then_some(Self {
            routes: Routes::default(),
            nowhere,
            instructions,
            data,
            system,
            bus_free,
            buffer,
            open_line,
            counts,
        })
    }

    /// The most cycles that one fetch or access can cost.
    pub fn longest_stall(&self) -> u64 {
        let stall = |tags: &Tags| {
            u64::from(tags.cache.miss_cycles) + self.transfer(tags.cache) * u64::from(self.system.write_buffer + 3)
        };
        let streaming =
            self.system.apb.map_or(0, |apb| apb.start_cycles + apb.bytes / self.system.bytes_per_cycle + apb.streams);
        let reloading = self.system.dam.map_or(0, |dam| dam.miss_cycles);
        self.instructions.iter().chain(&self.data).map(stall).sum::<u64>() + u64::from(streaming + reloading)
    }

    pub fn transfer(&self, cache: Cache) -> u64 {
        cache.line_bytes.div_ceil(self.system.bytes_per_cycle).into()
    }

    /// The cycles lost by fetching code from the line of `address` at cycle `now`.
    pub fn fetch(&mut self, address: u32, now: u64) -> u64 {
        let Some(tags) = self.instructions.as_mut() else { return 0 };
        if tags.hit(address, false) {
            return 0;
        }
        tags.fill(address, false);
        self.counts.instruction_misses += 1;
        let cache = tags.cache;
        self.read_line(cache, now) - now
    }

    /// The cycles lost by a load or a store at cycle `now`.
    pub fn access(&mut self, address: u32, writes: bool, now: u64) -> u64 {
        let Some(tags) = self.data.as_mut() else { return 0 };
        if tags.hit(address, writes) || address == self.nowhere {
            return 0;
        }
        let (cache, line) = (tags.cache, tags.line(address));
        *if writes { &mut self.counts.store_misses } else { &mut self.counts.load_misses } += 1;
        if writes && !self.system.write_allocate {
            let combined = self.open_line.replace(line) == Some(line)
                || self.buffer.iter().any(|&(waiting, gone)| waiting == line && gone > now);
            return if combined { 0 } else { self.write_line(line, cache, now) - now };
        }
        let evicted = tags.fill(address, writes);
        let filled = self.read_line(cache, now);
        evicted.map_or(filled, |line| self.write_line(line, cache, filled)) - now
    }

    /// Returns the cycle at which the line has arrived. It follows the writes that are already on their way.
    fn read_line(&mut self, cache: Cache, now: u64) -> u64 {
        self.bus_free = self.bus_free.max(now + u64::from(cache.miss_cycles)) + self.transfer(cache);
        self.bus_free
    }

    /// Returns the cycle at which the line has a place in the buffer.
    fn write_line(&mut self, line: u32, cache: Cache, now: u64) -> u64 {
        self.counts.lines_written += 1;
        self.bus_free = self.bus_free.max(now) + self.transfer(cache);
        self.buffer.push_back((line, self.bus_free));
        let oldest = (self.buffer.len() > self.system.write_buffer as usize).then(|| self.buffer.pop_front()).flatten();
        oldest.map_or(now, |(_, gone)| gone.max(now))
    }
}
