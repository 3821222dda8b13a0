//! Runs one instruction word outside any program, so that hardware can be checked against it.

use super::block::{Action, Block, Exit, Value};
use crate::error::{Error, Result};
use crate::ir::Width;
use crate::machine::Machine;
use crate::object::Image;

/// A load or a store that was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryAccess {
    pub store: bool,
    pub width: Width,
    pub address: u32,
    /// What a store wrote, or the word whose low bytes a load read.
    pub data: u32,
}

/// Decodes `word`, which must not jump, and applies it to `registers`. Each load reads what `memory` gives for its
/// address. Returns the loads, then the stores.
pub fn step(
    machine: &Machine,
    word: u128,
    registers: &mut [u32],
    memory: impl Fn(u32) -> u32,
) -> Result<Vec<MemoryAccess>> {
    let bytes = word.to_le_bytes();
    let image = Image { entry: 0, segments: Vec::new(), code: vec![(0, &bytes[..])], functions: Vec::new() };
    let block = Block::decode(0, &image, machine, 1, None);
    if !matches!(block.exit, Exit::Next) {
        return Err(Error::internal(format!("the word {word:#x} cannot run on its own")));
    }
    let (mut results, mut accesses) = (Vec::<u32>::new(), Vec::new());
    for step in &block.steps {
        let [a, b, c] = step.action.operands().map(|value| match value {
            Value::Const(constant) => constant,
            Value::Entry(register) => registers[register.index()],
            Value::Step(step) => results[step as usize],
        });
        let result = match step.action {
            Action::Copy(_) | Action::MoveStack { .. } => a,
            Action::ReadState { .. } | Action::WriteState { .. } => {
                return Err(Error::internal("a lone word has no private state"));
            }
            Action::Compute(op, _) => op.evaluate(a, b, c),
            Action::Load { offset, width, signed, .. } => {
                let (address, data) = (a.wrapping_add(offset), memory(a.wrapping_add(offset)));
                accesses.push(MemoryAccess { store: false, width, address, data });
                width.extend(data, signed)
            }
            Action::Store { offset, width, .. } => {
                accesses.push(MemoryAccess {
                    store: true,
                    width,
                    address: a.wrapping_add(offset),
                    data: b & width.mask(),
                });
                b
            }
        };
        if let Some(home) = step.home {
            registers[usize::from(home)] = result;
        }
        results.push(result);
    }
    Ok(accesses)
}
