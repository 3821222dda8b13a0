//! Programs as files: the linker, ELF, assembly text in both directions, and the disassembler.

mod assembler;
mod disassembler;
mod elf;
mod fingerprint;
mod image;
mod insn;
mod linker;
mod listing;
mod operation_text;
mod tokens;

pub use assembler::assemble;
pub use disassembler::disassemble;
pub use image::{Image, Segment, Symbol};
pub use linker::{Executable, link};
pub use listing::assembly_text;
pub use operation_text::operation_text;
