//! Programs as files: the linker, ELF, assembly text in both directions, and the disassembler.

mod elf;
mod fingerprint;
mod image;
mod linker;
mod operation_text;

pub use image::{Image, Segment, Symbol};
pub use linker::{Executable, link};
pub use operation_text::operation_text;
