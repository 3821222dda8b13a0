//! A word for each cache line of the program's memory, which translated code finds from an address with one shift.

use std::ops::Range;

use memmap2::{MmapMut, MmapOptions};

use crate::error::{Error, Result};

pub(super) struct LineWords {
    /// Only the pages that are touched cost anything.
    map: MmapMut,
    /// The number of the first line.
    first: usize,
    pub line_log2: u32,
}

impl LineWords {
    /// Zeros, for every line that `addresses` lie in.
    pub fn new(addresses: &Range<u32>, line_bytes: u32) -> Result<Self> {
        let [first, last] = [addresses.start, addresses.end].map(|address| (address / line_bytes) as usize);
        let map = MmapOptions::new().len(size_of::<u64>() * (last - first + 1)).no_reserve_swap().map_anon();
        let map = map.map_err(|cause| Error::input(cause).context("cannot reserve memory for the caches"))?;
        Ok(Self { map, first, line_log2: line_bytes.ilog2() })
    }

    #[inline(always)]
    fn index(&self, address: u32) -> usize {
        ((address >> self.line_log2) as usize).wrapping_sub(self.first)
    }

    /// Outside the memory every word is zero, and stays so.
    #[inline(always)]
    pub fn get(&self, address: u32) -> u64 {
        self.map.as_chunks().0.get(self.index(address)).map_or(0, |&word| u64::from_ne_bytes(word))
    }

    #[inline(always)]
    pub fn set(&mut self, address: u32, value: u64) {
        let index = self.index(address);
        if let Some(word) = self.map.as_chunks_mut().0.get_mut(index) {
            *word = value.to_ne_bytes();
        }
    }

    /// Where on the host the word of line 0 would lie.
    pub fn origin(&self) -> usize {
        self.map.as_ptr().expose_provenance().wrapping_sub(size_of::<u64>() * self.first)
    }
}
