//! Lays out the initial value of a global variable.

use super::Lowering;
use super::operation::malformed;
use crate::error::{Error, Result};
use crate::frontend::llvm::syntax::Extension::Zero;
use crate::frontend::llvm::syntax::{Operand, Typed};
use crate::frontend::llvm::unescape;
use crate::ir::{Data, Op, Relocation};

impl<'u> Lowering<'_, 'u> {
    pub(super) fn initialise(&mut self, data: &mut Data, offset: u32, initial: &Typed<'u>) -> Result<()> {
        match &initial.operand {
            Operand::Zero => {}
            Operand::Text(text) if unescape(text).len() == initial.ty.size() as usize => {
                self.put(data, offset, &unescape(text))?
            }
            Operand::Aggregate(members) => {
                for (index, member) in members.iter().enumerate() {
                    let place = initial.ty.member(index as u32).filter(|place| place.ty.size() == member.ty.size());
                    self.initialise(data, offset + place.ok_or_else(malformed)?.offset, member)?;
                }
            }
            _ if initial.ty.is_aggregate() => return Err(malformed()),
            _ => {
                let (words, bytes) =
                    (self.value(initial)?.extended(&mut self.builder, Zero), initial.ty.bits().div_ceil(8));
                for (start, word) in (0..).step_by(4).zip(words) {
                    let (base, addend) = self.builder.graph.base_and_offset(word);
                    let (offset, length) = (offset + start, (bytes - start).min(4) as usize);
                    match self.builder.graph[base].op {
                        Op::Const(value) => self.put(data, offset, &value.to_le_bytes()[..length])?,
                        Op::Symbol(symbol) if length == 4 => {
                            self.put(data, offset, &[0; 4])?;
                            data.relocations.push(Relocation { offset, symbol, addend });
                        }
                        _ => return Err(Error::unsupported("an initial value is neither a number nor an address")),
                    }
                }
            }
        }
        Ok(())
    }

    fn put(&mut self, data: &mut Data, offset: u32, bytes: &[u8]) -> Result<()> {
        self.references.initial_bytes += (offset as usize + bytes.len()).saturating_sub(data.bytes.len());
        Data::check_initial_bytes(self.references.initial_bytes)?;
        data.bytes.resize(offset as usize, 0);
        data.bytes.extend(bytes);
        Ok(())
    }
}
