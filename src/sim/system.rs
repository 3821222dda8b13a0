//! The system calls of Linux on RV32 that a C library needs.

use std::io::SeekFrom;

use super::files::{Errno, Files};
use super::memory::Memory;
use crate::error::{Error, Result};
use crate::ir::Width;

const UNLINKAT: u32 = 35;
const OPENAT: u32 = 56;
const CLOSE: u32 = 57;
const LLSEEK: u32 = 62;
pub(super) const READ: u32 = 63;
const WRITE: u32 = 64;
const WRITEV: u32 = 66;
const EXIT: u32 = 93;
const EXIT_GROUP: u32 = 94;
const BRK: u32 = 214;
const CLOCK_GETTIME64: u32 = 403;

/// The clock whose seconds are cycles.
const CYCLE_CLOCK: u32 = 0x6f70;
/// The exit code of a process that SIGPIPE has ended.
pub(super) const BROKEN_PIPE_EXIT: u8 = 141;
const MAX_PATH_BYTES: u32 = 4096;
const MAX_VECTORS: u32 = 1024;
const MAX_CAPTURED_BYTES: usize = 64 << 20;
const MAX_FILE_BYTES: u64 = 1 << 30;

pub(super) enum Reply {
    Value(u32),
    Exit(u8),
}

pub(super) struct System<'a> {
    pub files: Files<'a>,
    pub clock_ns: f64,
    pub calls: u64,
}

impl System<'_> {
    /// Makes the call of this number and these arguments, at cycle `now`.
    pub fn call(&mut self, [number, a, b, c, d, e]: [u32; 6], memory: &mut Memory, now: u64) -> Result<Reply> {
        self.calls += 1;
        let result = match number {
            EXIT | EXIT_GROUP => return Ok(Reply::Exit(a as u8)),
            BRK => Ok(memory.set_break(a)),
            READ => memory.bytes_mut(b, c).ok_or(Errno::BAD_ADDRESS).and_then(|buffer| self.files.read(a, buffer)),
            WRITE => self.write(a, b, c, memory),
            WRITEV => self.write_vectors(a, b, c, memory),
            OPENAT => path(memory, b).and_then(|name| self.files.open(name, c)),
            UNLINKAT => path(memory, b).and_then(|name| self.files.remove(name)),
            CLOSE => self.files.close(a),
            LLSEEK => {
                self.seek(a, u64::from(b) << 32 | u64::from(c), e).and_then(|position| put(memory, d, &[position]))
            }
            CLOCK_GETTIME64 if a == CYCLE_CLOCK => put(memory, b, &[now, 0]),
            CLOCK_GETTIME64 => {
                let nanoseconds = (now as f64 * self.clock_ns) as u64;
                put(memory, b, &[nanoseconds / 1_000_000_000, nanoseconds % 1_000_000_000])
            }
            _ => Err(Errno::NO_SUCH_CALL),
        };
        self.check_volume()?;
        Ok(match result {
            Err(Errno::BROKEN_PIPE) => Reply::Exit(BROKEN_PIPE_EXIT),
            _ => Reply::Value(result.unwrap_or_else(|Errno(number)| number.wrapping_neg())),
        })
    }

    fn check_volume(&self) -> Result<()> {
        let too_much = |what: String| {
            Err(Error::program(format!("the program {what}")).remedy("check that it ends, or make it write less"))
        };
        if self.files.captured.iter().flatten().map(Vec::len).sum::<usize>() > MAX_CAPTURED_BYTES {
            return too_much(format!("printed more than {} MiB", MAX_CAPTURED_BYTES >> 20));
        }
        if self.files.written > MAX_FILE_BYTES {
            return too_much(format!("wrote more than {} MiB to files", MAX_FILE_BYTES >> 20));
        }
        Ok(())
    }

    fn write(&mut self, descriptor: u32, address: u32, length: u32, memory: &Memory) -> Result<u32, Errno> {
        self.files.write(descriptor, memory.bytes(address, length).ok_or(Errno::BAD_ADDRESS)?)
    }

    fn write_vectors(&mut self, descriptor: u32, vectors: u32, count: u32, memory: &Memory) -> Result<u32, Errno> {
        if count > MAX_VECTORS {
            return Err(Errno::INVALID);
        }
        let word =
            |index: u32| memory.read(vectors.wrapping_add(4 * index), Width::Word, false).ok_or(Errno::BAD_ADDRESS);
        let mut total = 0u32;
        for index in 0..count {
            total = total.saturating_add(self.write(descriptor, word(2 * index)?, word(2 * index + 1)?, memory)?);
            if self.check_volume().is_err() {
                break;
            }
        }
        Ok(total)
    }

    fn seek(&mut self, descriptor: u32, offset: u64, whence: u32) -> Result<u64, Errno> {
        let ways = [SeekFrom::Start(offset), SeekFrom::Current(offset as i64), SeekFrom::End(offset as i64)];
        self.files.seek(descriptor, *ways.get(whence as usize).ok_or(Errno::INVALID)?)
    }
}

fn path(memory: &Memory, address: u32) -> Result<&[u8], Errno> {
    let ends = |&length: &u32| memory.read(address.wrapping_add(length), Width::Byte, false) == Some(0);
    match (0..MAX_PATH_BYTES).find(ends) {
        Some(0) => Err(Errno::NO_ENTRY),
        length => length.and_then(|length| memory.bytes(address, length)).ok_or(Errno::BAD_ADDRESS),
    }
}

fn put(memory: &mut Memory, address: u32, values: &[u64]) -> Result<u32, Errno> {
    let bytes: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
    memory.bytes_mut(address, bytes.len() as u32).ok_or(Errno::BAD_ADDRESS)?.copy_from_slice(&bytes);
    Ok(0)
}
