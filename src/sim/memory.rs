//! The program's memory: its segments, then its stack, then its heap, in one range of addresses.
//!
//! Being one range, it takes one comparison to check an access, and the read-only segments lie at its start.

use memmap2::{MmapMut, MmapOptions};

use crate::error::{Error, Result};
use crate::ir::Width;
use crate::object::Image;

pub(super) const STACK_BYTES: u32 = 8 << 20;
const MAX_HEAP_BYTES: u32 = 1 << 30;
const PAGE: u32 = 0x1000;

/// The lowest address of the stack, or 0 if there is none. A predicated access that is not to happen goes there, and the
/// caches ignore it.
pub(super) fn stack_limit(image: &Image) -> u32 {
    let end = image.segments.iter().map(|segment| segment.address + segment.size).max().unwrap_or(0);
    end.checked_next_multiple_of(PAGE).unwrap_or(0)
}

/// The addresses that one kind of access may start at.
#[derive(Clone, Copy)]
pub(super) struct Window {
    pub start: u32,
    pub length: u32,
}

impl Window {
    #[inline(always)]
    pub fn contains(self, address: u32) -> bool {
        address.wrapping_sub(self.start) < self.length
    }
}

pub(super) struct Memory {
    /// From `readable.start` to a page past the greatest break, so that an access may end outside its window.
    map: MmapMut,
    pub readable: Window,
    pub writable: Window,
    /// The lowest address of the stack.
    pub stack_limit: u32,
    program_break: u32,
}

impl Memory {
    pub fn load(image: &Image) -> Result<Self> {
        let (start, stack_limit) = (image.segments[0].address, stack_limit(image));
        if stack_limit == 0 || stack_limit > u32::MAX - STACK_BYTES - PAGE {
            return Err(Error::unsupported("the program leaves no room for a stack after it"));
        }
        let stack_top = stack_limit + STACK_BYTES;
        // Pages cost nothing until they are touched, but a host may limit the address space too.
        let reserve = |heap: u32| {
            MmapOptions::new().len((stack_top - start) as usize + (heap + PAGE) as usize).no_reserve_swap().map_anon()
        };
        let heap = MAX_HEAP_BYTES.min(u32::MAX - PAGE - stack_top) / PAGE * PAGE;
        let map = reserve(heap).or_else(|_| reserve(heap / 16 / PAGE * PAGE));
        let mut map = map.map_err(|cause| Error::input(cause).context("cannot reserve the program's memory"))?;
        for segment in &image.segments {
            map[(segment.address - start) as usize..][..segment.bytes.len()].copy_from_slice(segment.bytes);
        }
        let writable =
            image.segments.iter().find(|segment| segment.writable).map_or(stack_limit, |segment| segment.address);
        let window = |start: u32| Window { start, length: stack_top - start };
        Ok(Self { map, readable: window(start), writable: window(writable), stack_limit, program_break: stack_top })
    }

    /// Where the first readable byte lies on the host.
    pub fn base(&mut self) -> *mut u8 {
        self.map.as_mut_ptr()
    }

    /// Every address that a window can come to hold.
    pub fn addresses(&self) -> std::ops::Range<u32> {
        self.readable.start..self.readable.start.saturating_add(self.map.len() as u32)
    }

    pub fn stack_top(&self) -> u32 {
        self.stack_limit + STACK_BYTES
    }

    /// Whether moving the stack pointer from `old` to `new` leaves the stack.
    #[inline(always)]
    pub fn overflows(&self, old: u32, new: u32) -> bool {
        new < self.stack_limit && old >= self.stack_limit
    }

    #[inline(always)]
    pub fn read(&self, address: u32, width: Width, signed: bool) -> Option<u32> {
        if !self.readable.contains(address) {
            return None;
        }
        let word = self.map[(address - self.readable.start) as usize..].first_chunk()?;
        Some(width.extend(u32::from_le_bytes(*word), signed))
    }

    #[inline(always)]
    pub fn write(&mut self, address: u32, width: Width, value: u32) -> Option<()> {
        if !self.writable.contains(address) {
            return None;
        }
        let place = &mut self.map[(address - self.readable.start) as usize..];
        match width {
            Width::Byte => place[0] = value as u8,
            Width::Half => *place.first_chunk_mut()? = (value as u16).to_le_bytes(),
            Width::Word => *place.first_chunk_mut()? = value.to_le_bytes(),
        }
        Some(())
    }

    fn range(&self, window: Window, address: u32, length: u32) -> Option<std::ops::Range<usize>> {
        if length == 0 {
            return Some(0..0);
        }
        let offset = address.wrapping_sub(self.readable.start) as usize;
        (window.contains(address) && window.contains(address.checked_add(length - 1)?))
            .then(|| offset..offset + length as usize)
    }

    pub fn bytes(&self, address: u32, length: u32) -> Option<&[u8]> {
        Some(&self.map[self.range(self.readable, address, length)?])
    }

    pub fn bytes_mut(&mut self, address: u32, length: u32) -> Option<&mut [u8]> {
        let range = self.range(self.writable, address, length)?;
        Some(&mut self.map[range])
    }

    /// Moves the end of the heap to `wanted` if it can, and returns where it is. Memory once given stays mapped.
    pub fn set_break(&mut self, wanted: u32) -> u32 {
        let offset = |address: u32| (address - self.readable.start) as usize;
        if wanted >= self.stack_top() && offset(wanted) <= self.map.len() - PAGE as usize {
            if wanted < self.program_break {
                self.map[offset(wanted)..offset(self.program_break)].fill(0);
            }
            self.program_break = wanted;
            for window in [&mut self.readable, &mut self.writable] {
                window.length = window.length.max(wanted.next_multiple_of(PAGE) - window.start);
            }
        }
        self.program_break
    }

    /// Lays out `argc`, `argv`, an empty environment and an empty auxiliary vector as Linux does. Returns their address.
    pub fn push_arguments(&mut self, arguments: &[String]) -> Result<u32> {
        // The name is fixed, so that a run does not depend on where its file lies.
        let texts = || std::iter::once("program").chain(arguments.iter().map(String::as_str));
        let text_bytes: usize = texts().map(|text| text.len() + 1).sum();
        let table_bytes = 4 * (arguments.len() + 6);
        if text_bytes + table_bytes > STACK_BYTES as usize / 4 {
            return Err(Error::unsupported(format!(
                "the program's arguments take more than {} MiB",
                STACK_BYTES >> 22
            )));
        }
        let start = self.stack_top() - (text_bytes + table_bytes).next_multiple_of(16) as u32;
        let (mut words, mut strings) = (vec![arguments.len() as u32 + 1], Vec::new());
        for text in texts() {
            words.push(start + (table_bytes + strings.len()) as u32);
            strings.extend(text.bytes().chain([0]));
        }
        words.extend([0; 4]);
        let bytes: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).chain(strings).collect();
        self.map[(start - self.readable.start) as usize..][..bytes.len()].copy_from_slice(&bytes);
        Ok(start)
    }
}
