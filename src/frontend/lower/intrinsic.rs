//! Lowers LLVM's intrinsics, which it knows by the first parts of their names.

use smallvec::SmallVec;

use super::Lowering;
use super::memory::Place;
use super::value::Value;
use crate::error::{Error, Result};
use crate::frontend::llvm::syntax::Extension::{Sign, Zero};
use crate::frontend::llvm::syntax::{Call, Operation};
use crate::ir::Op;

impl Lowering<'_, '_> {
    pub(super) fn intrinsic(
        &mut self,
        name: &str,
        operation: &Operation,
        call: &Call,
        values: &[Value],
    ) -> Result<Value> {
        let (parts, bits) = (name.split('.').collect::<SmallVec<[&str; 6]>>(), operation.ty.bits());
        let mut value = self.hint(&parts, values, bits);
        // Only a hint takes metadata or labels, which have no words.
        if value.is_none() && values.iter().all(|value| value.bits > 0) {
            value = self.effect(&parts, call, values);
            value = value.or_else(|| self.integer_intrinsic(&parts, values));
            if value.is_none() {
                value = self.float_intrinsic(&parts, values, bits)?;
            }
        }
        let value = value.ok_or_else(|| Error::unsupported(format!("the builtin `llvm.{name}` is not supported")))?;
        Ok(value.resized(&mut self.builder, bits, Sign))
    }

    /// An intrinsic that only informs an optimiser or a debugger, or that asks what may be left unknown.
    fn hint(&mut self, parts: &[&str], values: &[Value], bits: u32) -> Option<Value> {
        Some(match (parts, values) {
            (["lifetime" | "dbg" | "assume" | "prefetch" | "donothing" | "sideeffect" | "invariant", ..], _)
            | (["va_end" | "clear_cache" | "var" | "fake" | "returnaddress", ..], _)
            | (["experimental", "noalias", ..] | ["is", "constant", ..], _) => Value::default(),
            (["expect" | "annotation" | "ptr" | "threadlocal" | "launder" | "strip" | "ssa", ..], [first, ..]) => {
                first.clone()
            }
            (["objectsize", ..], [_, least, ..]) => {
                let is_least = least.words.first().and_then(|&word| self.builder.graph.as_constant(word)) == Some(1);
                Value::constant(&mut self.builder, if is_least { 0 } else { u128::MAX }, bits)
            }
            (["get" | "flt", "rounding" | "rounds"], _) => Value::constant(&mut self.builder, 1, 32),
            _ => return None,
        })
    }

    /// An intrinsic that acts on memory or on the stack, or that ends the program.
    fn effect(&mut self, parts: &[&str], call: &Call, values: &[Value]) -> Option<Value> {
        let volatile = values.get(3).is_some_and(|flag| self.builder.graph.as_constant(flag.words[0]) != Some(0));
        let place =
            |index: usize| Place::new(values[index].words[0], call.arguments[index].align.unwrap_or(1), volatile);
        match (parts, values) {
            (["memcpy" | "memmove", ..], [_, _, length, _]) => {
                let length = length.low_word(&mut self.builder, Zero);
                self.copy(place(0), place(1), length, parts[0] == "memmove");
            }
            (["memset", ..], [_, byte, length, _]) => {
                let length = length.low_word(&mut self.builder, Zero);
                self.fill(place(0), byte, length);
            }
            (["va_start", ..], [list]) => {
                let first = self.builder.graph.leaf(Op::VarArgs);
                self.store_words(list.words[0], &[first]);
            }
            (["va_copy", ..], [to, from]) => {
                let next = self.load_words(from.words[0], 1);
                self.store_words(to.words[0], &next);
            }
            (["stacksave", ..], []) => return Some(Value::word(self.builder.op(Op::StackSave, &[]))),
            (["stackrestore", ..], [saved]) => drop(self.builder.op(Op::StackRestore, &saved.words[..1])),
            (["frameaddress", ..], _) => return Some(Value::word(self.slot(4, 4))),
            (["trap" | "debugtrap" | "ubsantrap"], _) => drop(self.routine("abort", &[], 0)),
            _ => return None,
        }
        Some(Value::default())
    }
}
