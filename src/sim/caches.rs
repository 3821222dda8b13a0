//! The caches, the write buffer and the bus that they share. They hold no data: they only say how long the core freezes.
//!
//! Each line in a cache has a stamp of its last use, so a hit searches and moves nothing, in whatever way it lies.

use std::collections::VecDeque;

use serde::Serialize;

use super::lines::LineWords;
use super::memory::Memory;
use super::routes::{Route, Routes};
use crate::error::Result;
use crate::machine::{Cache, MemorySystem};
use crate::object::Image;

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

/// The words that translated code keeps up too.
#[derive(Default)]
#[repr(C)]
pub(super) struct Running {
    /// That of the last use of a cache. Only the order of stamps counts.
    pub stamp: u64,
    pub stream_reads: u64,
    /// Whether the prefetch buffer has any stream.
    pub streams: u64,
}

pub(super) struct Tags {
    pub cache: Cache,
    /// The cycles that a line takes on the bus.
    pub transfer: u64,
    /// Set by set, the address of the line in each way.
    ways: Box<[Option<u32>]>,
    set_mask: u32,
    /// The stamp of each line's fill or last read; zero unless it is in the cache.
    pub used: LineWords,
    /// That of its last write; zero unless it is dirty.
    pub written: LineWords,
}

impl Tags {
    fn new(cache: Cache, system: MemorySystem, memory: &Memory) -> Result<Self> {
        let (lines, words) = (cache.bytes / cache.line_bytes, || LineWords::new(&memory.addresses(), cache.line_bytes));
        Ok(Self {
            cache,
            transfer: cache.line_bytes.div_ceil(system.bytes_per_cycle).into(),
            ways: vec![None; lines as usize].into(),
            set_mask: lines / cache.ways - 1,
            used: words()?,
            written: words()?,
        })
    }

    fn line(&self, address: u32) -> u32 {
        address & !(self.cache.line_bytes - 1)
    }

    fn set(&self, address: u32) -> usize {
        (address >> self.used.line_log2 & self.set_mask) as usize
    }

    /// Uses the line of `address`, if it is there.
    #[inline(always)]
    fn hit(&mut self, address: u32, writes: bool, stamp: u64) -> bool {
        let is_there = self.used.get(address) != 0;
        if is_there {
            if writes { &mut self.written } else { &mut self.used }.set(address, stamp);
        }
        is_there
    }

    /// Brings in the line of `address`. Returns the dirty line that it evicts.
    fn fill(&mut self, address: u32, writes: bool, stamp: u64) -> Option<u32> {
        let (line, set, count) = (self.line(address), self.set(address), self.cache.ways as usize);
        let Self { ways, used, written, .. } = self;
        let last_use = |way: &&mut Option<u32>| way.map_or(0, |line| used.get(line).max(written.get(line)));
        let evicted = ways[set * count..][..count].iter_mut().min_by_key(last_use)?.replace(line);
        let dirty = evicted.filter(|&line| written.get(line) != 0);
        evicted.into_iter().for_each(|line| used.set(line, 0));
        dirty.into_iter().for_each(|line| written.set(line, 0));
        used.set(line, stamp);
        if writes {
            written.set(line, stamp);
        }
        dirty
    }

    /// For each set, whether all the lines of code that belong in it fit in it.
    fn roomy_sets(&self, image: &Image) -> Vec<bool> {
        let mut lines = vec![0; self.set_mask as usize + 1];
        for &(start, bytes) in &image.code {
            let addresses = (self.line(start)..start + bytes.len() as u32).step_by(self.cache.line_bytes as usize);
            addresses.for_each(|line| lines[self.set(line)] += 1);
        }
        lines.into_iter().map(|lines: u32| lines <= self.cache.ways).collect()
    }
}

pub(super) struct Caches {
    pub instructions: Option<Tags>,
    pub data: Option<Tags>,
    pub system: MemorySystem,
    /// On a machine that has DAM or APB.
    pub routes: Option<Routes>,
    pub running: Box<Running>,
    pub nowhere: u32,
    /// The sets of the instruction cache that never evict a line.
    roomy_sets: Vec<bool>,
    /// The cycle from which the bus is idle.
    pub bus_free: u64,
    /// The lines in the write buffer, oldest first, each with the cycle at which it has left.
    buffer: VecDeque<(u32, u64)>,
    /// The line that the last store miss went to. Further stores to it are combined until another line is written.
    open_line: Option<u32>,
    pub counts: CacheCounts,
}

impl Caches {
    /// Nothing on a machine whose memory always answers at once.
    pub fn new(system: MemorySystem, memory: &Memory, image: &Image) -> Result<Option<Self>> {
        let tags = |cache: Option<Cache>| cache.map(|cache| Tags::new(cache, system, memory)).transpose();
        let (instructions, data) = (tags(system.instruction_cache)?, tags(system.data_cache)?);
        let routes = (system.dam.is_some() || system.apb.is_some()).then(|| Routes::new(system, memory)).transpose()?;
        let (running, bus_free, buffer, open_line, counts) = Default::default();
        Ok((instructions.is_some() || data.is_some() || routes.is_some()).then(|| Self {
            roomy_sets: instructions.as_ref().map_or_else(Vec::new, |tags| tags.roomy_sets(image)),
            nowhere: memory.stack_limit,
            instructions,
            data,
            system,
            routes,
            running,
            bus_free,
            buffer,
            open_line,
            counts,
        }))
    }

    pub fn counts(&self) -> CacheCounts {
        CacheCounts { apb_reads: self.running.stream_reads, ..self.counts }
    }

    /// Whether the line of code at `address` is in the cache for good, so that fetching it changes nothing.
    pub fn keeps_code(&self, address: u32) -> bool {
        self.instructions.as_ref().is_none_or(|tags| self.roomy_sets[tags.set(address)] && tags.used.get(address) != 0)
    }

    /// The most cycles that one fetch or access can cost.
    pub fn longest_stall(&self) -> u64 {
        let stall =
            |tags: &Tags| u64::from(tags.cache.miss_cycles) + tags.transfer * u64::from(self.system.write_buffer + 3);
        let streaming =
            self.system.apb.map_or(0, |apb| apb.start_cycles + apb.bytes / self.system.bytes_per_cycle + apb.streams);
        let reloading = self.system.dam.map_or(0, |dam| dam.miss_cycles);
        self.instructions.iter().chain(&self.data).map(stall).sum::<u64>() + u64::from(streaming + reloading)
    }

    /// Makes an access if it is a plain hit, which costs nothing and does not depend on the time.
    #[inline(always)]
    pub fn hits(&mut self, route: Route, address: u32, writes: bool) -> bool {
        self.running.stamp += 1;
        route == Route::Cache
            && !(writes && self.routes.is_some())
            && self.data.as_mut().is_none_or(|tags| tags.hit(address, writes, self.running.stamp))
    }

    /// The cycles lost by fetching code from the line of `address` at cycle `now`.
    #[inline]
    pub fn fetch(&mut self, address: u32, now: u64) -> u64 {
        let Some(tags) = self.instructions.as_mut() else { return 0 };
        self.running.stamp += 1;
        if tags.hit(address, false, self.running.stamp) {
            return 0;
        }
        tags.fill(address, false, self.running.stamp);
        self.counts.instruction_misses += 1;
        let (cache, transfer) = (tags.cache, tags.transfer);
        self.read_line(cache, transfer, now) - now
    }

    /// The cycles lost by a load or a store at cycle `now`.
    pub fn access(&mut self, address: u32, writes: bool, now: u64) -> u64 {
        let Some(tags) = self.data.as_mut() else { return 0 };
        self.running.stamp += 1;
        if tags.hit(address, writes, self.running.stamp) || address == self.nowhere {
            return 0;
        }
        let (cache, transfer, line) = (tags.cache, tags.transfer, tags.line(address));
        *if writes { &mut self.counts.store_misses } else { &mut self.counts.load_misses } += 1;
        if writes && !self.system.write_allocate {
            let combined = self.open_line.replace(line) == Some(line)
                || self.buffer.iter().any(|&(waiting, gone)| waiting == line && gone > now);
            return if combined { 0 } else { self.write_line(line, transfer, now) - now };
        }
        let evicted = tags.fill(address, writes, self.running.stamp);
        let filled = self.read_line(cache, transfer, now);
        evicted.map_or(filled, |line| self.write_line(line, transfer, filled)) - now
    }

    /// Returns the cycle at which the line has arrived. It follows the writes that are already on their way.
    fn read_line(&mut self, cache: Cache, transfer: u64, now: u64) -> u64 {
        self.bus_free = self.bus_free.max(now + u64::from(cache.miss_cycles)) + transfer;
        self.bus_free
    }

    /// Returns the cycle at which the line has a place in the buffer.
    fn write_line(&mut self, line: u32, transfer: u64, now: u64) -> u64 {
        self.counts.lines_written += 1;
        self.bus_free = self.bus_free.max(now) + transfer;
        self.buffer.push_back((line, self.bus_free));
        let oldest = (self.buffer.len() > self.system.write_buffer as usize).then(|| self.buffer.pop_front()).flatten();
        oldest.map_or(now, |(_, gone)| gone.max(now))
    }
}
