//! The ways in which a program can go wrong, and how each is told to the user.

use super::memory::STACK_BYTES;
use crate::codegen::Assembly;
use crate::error::Error;
use crate::machine::{Machine, Register};
use crate::object::Image;

const NULL_PAGE: u32 = 0x1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fault {
    Load(u32),
    Store(u32),
    /// A read from the prefetch buffer of bytes that were written after it fetched them.
    Stale(u32),
    StackOverflow,
    Illegal,
    TwoWrites(Register),
    TooLarge,
}

impl Fault {
    /// The error for this fault of the bundle at `pc`.
    pub fn error(self, pc: u32, image: &Image, machine: &Machine) -> Error {
        let cause = match self {
            Self::Store(Assembly::TRAP_ADDRESS) => "reached code that only undefined behaviour leads to".to_owned(),
            Self::Load(address @ ..NULL_PAGE) => format!("read through a null pointer (address {address:#x})"),
            Self::Store(address @ ..NULL_PAGE) => format!("wrote through a null pointer (address {address:#x})"),
            Self::Load(address) => format!("read address {address:#x}, which is outside its memory"),
            Self::Store(address)
                if !image.segments.iter().any(|segment| address.wrapping_sub(segment.address) < segment.size) =>
            {
                format!("wrote address {address:#x}, which is outside its memory")
            }
            Self::Store(address) if image.function_at(address).is_some() => {
                format!("wrote to its own code (address {address:#x})")
            }
            Self::Store(address) => format!("wrote to a constant (address {address:#x})"),
            Self::Stale(address) => {
                format!("read address {address:#x} from the prefetch buffer, which missed a store to it")
            }
            Self::StackOverflow => format!("overflowed its stack of {} MiB", STACK_BYTES >> 20),
            Self::Illegal => {
                let word = image.code_at(pc).iter().take(machine.code_alignment() as usize).rev();
                let word: String = word.map(|byte| format!("{byte:02x}")).collect();
                format!("reached an illegal instruction or a trap (0x{word} starts no bundle of `{}`)", machine.name)
            }
            Self::TwoWrites(register) => format!("wrote `{}` twice in one bundle", machine.register_name(register)),
            Self::TooLarge => {
                return Error::unsupported(format!("the bundle at {} does too much to simulate", image.describe(pc)));
            }
        };
        Error::program(format!("the program {cause}, at {}", image.describe(pc)))
    }
}

/// The error for the bundle at `pc`, which passed control to `target`.
pub(super) fn wild_jump(pc: u32, target: u32, image: &Image) -> Error {
    let what = if target < NULL_PAGE { "a null pointer" } else { "not an instruction" };
    Error::program(format!("the program jumped to {target:#x}, which is {what}, from {}", image.describe(pc)))
}

pub(super) fn endless(pc: u32, limit: impl std::fmt::Display, image: &Image) -> Error {
    Error::program(format!("the program has not ended after {limit}; it is at {}", image.describe(pc)))
        .remedy("if it is meant to run longer, raise --max-cycles")
}
