//! Lowers one operation and its operands, by handing it to the file for its kind.

use smallvec::SmallVec;

use super::Lowering;
use super::memory::Place;
use super::value::Value;
use crate::error::{Error, Result};
use crate::frontend::llvm::syntax::Extension::{Sign, Zero};
use crate::frontend::llvm::syntax::{Notes, Opcode, Operand, Operation, Typed};
use crate::frontend::llvm::{Type, unescape};
use crate::ir::{KnownBits, Op};

/// The most words that one value may have. Larger aggregates live in memory in any IR that clang writes.
const MAX_VALUE_WORDS: u32 = 4096;

pub fn malformed() -> Error {
    Error::input("the LLVM IR is malformed: a value is used before it is defined, or with the wrong type")
}

pub fn check_size(ty: &Type) -> Result<()> {
    match ty.words() {
        ..=MAX_VALUE_WORDS => Ok(()),
        _ => Err(Error::unsupported(format!("a value has more than {MAX_VALUE_WORDS} words"))),
    }
}

impl<'u> Lowering<'_, 'u> {
    pub(super) fn value(&mut self, Typed { ty, operand }: &Typed<'u>) -> Result<Value> {
        check_size(ty)?;
        let bits = ty.bits();
        let value = match operand {
            Operand::Local(local) => self.values[*local].clone().ok_or_else(malformed)?,
            Operand::Global(name) => {
                let (symbol, align) = self.references.global(self.unit_id, self.unit, name, self.builder.line);
                let address = self.builder.graph.leaf(Op::Symbol(symbol));
                self.builder.graph[address].bits = KnownBits::aligned(align);
                Value::word(address)
            }
            Operand::Number(words) => Value::new(words.iter().map(|&word| self.builder.constant(word)).collect(), bits),
            Operand::Zero | Operand::Label(_) | Operand::Metadata(_) => Value::constant(&mut self.builder, 0, bits),
            Operand::Text(text) => {
                Value::new(unescape(text).iter().map(|&byte| self.builder.constant(byte.into())).collect(), bits)
            }
            Operand::Aggregate(members) => {
                let members = members.iter().map(|member| self.value(member)).collect::<Result<Vec<_>>>()?;
                Value::new(members.into_iter().flat_map(|member| member.words).collect(), bits)
            }
            Operand::LabelAddress(function, label) => {
                Value::word(self.builder.constant(self.references.label_number(self.unit_id, function, *label)))
            }
            Operand::Expression(operation) => self.operation(operation, &Notes::default())?,
        };
        if value.bits == bits && value.words.len() == ty.words() as usize { Ok(value) } else { Err(malformed()) }
    }

    pub(super) fn operation(&mut self, operation: &Operation<'u>, notes: &Notes) -> Result<Value> {
        let Operation { opcode, ty, operands, attributes } = operation;
        check_size(ty)?;
        let values = operands.iter().map(|operand| self.value(operand)).collect::<Result<SmallVec<[Value; 3]>>>()?;
        let bits = ty.bits();
        Ok(match (opcode, &values[..]) {
            (Opcode::Integer(op), [a, b]) => self.integer(*op, a, b, attributes)?,
            (Opcode::Compare(op), [a, b]) => Value::truth(self.compare(*op, a, b)),
            (Opcode::Float(op), [a, b]) => self.float(*op, a, b)?,
            (Opcode::FloatRemainder, [a, b]) => self.math("fmod", &[a, b], bits)?,
            (Opcode::FloatNegate, [a]) => self.float_negate(a),
            (Opcode::FloatCompare(predicate), [a, b]) => Value::truth(self.float_compare(predicate, a, b)?),
            (Opcode::FloatResize, [a]) => self.float_resize(a, bits)?,
            (Opcode::FloatToInteger(extension), [a]) => self.float_to_integer(a, bits, *extension)?,
            (Opcode::IntegerToFloat(extension), [a]) => self.integer_to_float(a, bits, *extension)?,
            (Opcode::Truncate, [a]) => {
                let kept = [self.demand, Some(Zero)].into_iter().flatten();
                let extension =
                    kept.into_iter().find(|&it| attributes.never_wraps(it) && a.is_extended(&self.builder, it));
                let whole = Value::new(a.extended_if(&mut self.builder, extension), a.bits);
                Value { extension, ..whole.resized(&mut self.builder, bits, Zero) }
            }
            (Opcode::Extend(extension), [a]) => {
                let is_free = attributes.non_negative && a.is_extended(&self.builder, Sign);
                let a = if is_free { &Value::new(a.extended(&mut self.builder, Sign), a.bits).filled(Zero) } else { a };
                a.resized(&mut self.builder, bits, *extension)
            }
            (Opcode::Reinterpret, [a]) => a.resized(&mut self.builder, bits, Zero),
            (Opcode::IntegerToPointer, [a]) => {
                let integer = a.low_word(&mut self.builder, Zero);
                Value::word(self.pointer_from(integer))
            }
            // What the source promised of the unused bits does not hold of a poisoned value.
            (Opcode::Freeze, [a]) => Value { extension: None, ..a.clone() },
            (Opcode::Select, [condition, a, b]) if a.bits == b.bits => {
                let condition = condition.low_word(&mut self.builder, Zero);
                self.select(condition, a, b)
            }
            (Opcode::Extract(start), [whole]) => {
                Value::new(whole.words[*start as usize..][..ty.words() as usize].into(), bits)
            }
            (Opcode::Insert(start), [whole, part]) => {
                let mut whole = whole.clone();
                whole.words[*start as usize..][..part.words.len()].copy_from_slice(&part.words);
                whole
            }
            (Opcode::Call(call), _) => self.call(operation, call, &values)?,
            _ => self.memory_operation(operation, &values, notes)?,
        })
    }

    fn memory_operation(&mut self, operation: &Operation, values: &[Value], notes: &Notes) -> Result<Value> {
        let Operation { opcode, ty, operands, attributes } = operation;
        let mut place = |address: &Value, ty: &Type| {
            let align = attributes.align.unwrap_or(ty.align());
            let mut place = Place::new(address.low_word(&mut self.builder, Zero), align, attributes.volatile);
            place.access.tag = notes.type_tag.and_then(|tag| self.references.tag(self.unit_id, self.unit, tag));
            let pointer = &operands[usize::from(matches!(opcode, Opcode::Store))].operand;
            place.access.restrict = self.promises.of_access(self.unit, pointer, notes);
            place
        };
        Ok(match (opcode, values) {
            (Opcode::Load, [address]) => {
                let place = place(address, ty);
                let value = self.load(ty, place);
                self.promise_range(&value, notes);
                value
            }
            (Opcode::Store, [value, address]) => {
                let place = place(address, &operands[0].ty);
                self.store(&operands[0].ty, value, place);
                Value::default()
            }
            (Opcode::Modify(kind), [address, operand]) if operand.bits > 0 => {
                let place = place(address, ty);
                self.modify(kind, ty, place, operand)?
            }
            (Opcode::CompareExchange, [address, expected, new]) if expected.bits == new.bits && new.bits > 0 => {
                let place = place(address, &operands[1].ty);
                Value::new(self.compare_exchange(&operands[1].ty, place, expected, new), ty.bits())
            }
            (Opcode::Fence, _) => {
                self.builder.op(Op::Barrier, &[]);
                Value::default()
            }
            (Opcode::Address(element), [base, indices @ ..]) => {
                let base = base.low_word(&mut self.builder, Zero);
                Value::word(self.address(element.clone(), base, indices)?)
            }
            (Opcode::Alloca(element), _) => {
                let count = values.first().cloned().unwrap_or_else(|| Value::constant(&mut self.builder, 1, 32));
                let count = count.low_word(&mut self.builder, Zero);
                let bytes = self.builder.with_constant(Op::Mul, count, element.size());
                let align = attributes.align.unwrap_or(element.align());
                Value::word(match self.builder.graph.as_constant(bytes) {
                    Some(bytes) if self.in_entry => self.slot(bytes, align),
                    _ => self.allocate(bytes, align),
                })
            }
            _ => return Err(malformed()),
        })
    }
}
