//! Machine descriptions: reading and checking them, and encoding and decoding their instructions.

mod model;

pub use model::{Convention, ImmediateField, Instruction, InstructionId, Machine, Operation, Register, Unit, UnitId};
