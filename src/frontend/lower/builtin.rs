//! Lowers the integer intrinsics: extremes, bit counts, rotations, and arithmetic that reports or saturates overflow.

use smallvec::smallvec;

use super::Lowering;
use super::value::Value;
use super::words::{self, Words};
use crate::frontend::llvm::syntax::Attributes;
use crate::frontend::llvm::syntax::Extension::{self, Sign, Zero};
use crate::ir::Op::*;
use crate::ir::{NodeId, Op};

impl Lowering<'_, '_> {
    /// The value of the intrinsic whose name has these `parts`, if it is one of this file's.
    pub(super) fn integer_intrinsic(&mut self, parts: &[&str], operands: &[Value]) -> Option<Value> {
        // The flag of these says which operands are poison, and their results are right for all.
        let operands = if matches!(parts[0], "abs" | "ctlz" | "cttz") { operands.get(..1)? } else { operands };
        if operands.iter().any(|other| other.bits != operands[0].bits) {
            return None;
        }
        let extension = Extension::of(parts[0].starts_with('s'));
        let arithmetic = [("add", Add), ("sub", Sub), ("mul", Mul)];
        let op = arithmetic.into_iter().find(|(name, _)| parts[0].get(1..) == Some(name)).map(|(_, op)| op);
        Some(match (parts, operands) {
            ([_, "with", "overflow", ..], [a, b]) => {
                let (mut result, overflowed) = self.checked(op?, extension, a, b);
                result.words.push(overflowed);
                Value { bits: 32 * result.words.len() as u32, ..result }
            }
            (["sadd" | "uadd" | "ssub" | "usub", "sat", ..], [a, b]) => self.saturated(op?, extension, a, b),
            (["smin", ..], [a, b]) => self.extreme(MinS, a, b),
            (["smax", ..], [a, b]) => self.extreme(MaxS, a, b),
            (["umin", ..], [a, b]) => self.extreme(MinU, a, b),
            (["umax", ..], [a, b]) => self.extreme(MaxU, a, b),
            (["scmp" | "ucmp", ..], [a, b]) => {
                let less = if extension == Sign { LtS } else { LtU };
                let (above, below) = (self.compare(less, b, a), self.compare(less, a, b));
                Value::word(self.builder.binary(Sub, above, below))
            }
            (["abs", ..], [a]) => self.absolute(a),
            (["ctlz", ..], [a]) => self.count(Clz, a),
            (["cttz", ..], [a]) => self.count(Ctz, a),
            (["ctpop", ..], [a]) => self.count(Popcount, a),
            (["bswap", ..], [a]) => self.reversed(a, false),
            (["bitreverse", ..], [a]) => self.reversed(a, true),
            (["fshl", ..], [high, low, amount]) => self.funnel_shift(Shl, high, low, amount),
            (["fshr", ..], [high, low, amount]) => self.funnel_shift(ShrU, high, low, amount),
            (["ptrmask", ..], [pointer, mask]) => self.plain(And, pointer, mask),
            _ => return None,
        })
    }

    pub(super) fn plain(&mut self, op: Op, a: &Value, b: &Value) -> Value {
        self.arithmetic(op, a, b, &Attributes::default())
    }

    pub(super) fn extreme(&mut self, op: Op, a: &Value, b: &Value) -> Value {
        let extension = Extension::of(matches!(op, MinS | MaxS));
        let builder = &mut self.builder;
        let (x, y) = (a.extended(builder, extension), b.extended(builder, extension));
        let words = if x.len() == 1 {
            words::bitwise(builder, op, &x, &y)
        } else {
            let less = words::compare(builder, if extension == Sign { LtS } else { LtU }, &x, &y);
            if matches!(op, MinS | MinU) {
                words::select(builder, less, &x, &y)
            } else {
                words::select(builder, less, &y, &x)
            }
        };
        Value::new(words, a.bits).filled(extension)
    }

    fn absolute(&mut self, a: &Value) -> Value {
        let builder = &mut self.builder;
        let x = a.extended(builder, Sign);
        let words = if x.len() == 1 {
            smallvec![builder.op(Abs, &x)]
        } else {
            let sign = words::sign(builder, &x);
            words::negate_if(builder, sign, &x)
        };
        Value::new(words, a.bits).filled(Zero)
    }

    fn count(&mut self, op: Op, a: &Value) -> Value {
        let builder = &mut self.builder;
        let (mut x, unused) = (a.extended(builder, Zero), a.bits.wrapping_neg() % 32);
        let count = match op {
            Clz => {
                let zeros = words::count_zeros(builder, op, &x);
                builder.with_constant(Sub, zeros, unused)
            }
            Ctz => {
                let top = x.len() - 1;
                x[top] = builder.with_constant(Or, a.words[top], 1u32.unbounded_shl(32 - unused));
                words::count_zeros(builder, op, &x)
            }
            _ => x.iter().fold(builder.constant(0), |sum, &word| {
                let ones = builder.op(op, &[word]);
                builder.binary(Add, sum, ones)
            }),
        };
        Value::word(count).resized(builder, a.bits, Zero).filled(Zero)
    }

    /// `a` with its bytes in the opposite order, or its bits.
    fn reversed(&mut self, a: &Value, by_bits: bool) -> Value {
        if a.bits == 16 && !by_bits {
            let eight = Value::constant(&mut self.builder, 8, 16);
            return self.funnel_shift(Shl, a, a, &eight);
        }
        let builder = &mut self.builder;
        let is_byte = a.bits <= 8;
        let mut x: Words =
            a.words.iter().rev().map(|&it| if is_byte { it } else { builder.op(Bswap, &[it]) }).collect();
        for word in x.iter_mut().filter(|_| by_bits) {
            for (distance, mask) in [(4, 0x0f0f_0f0f), (2, 0x3333_3333), (1, 0x5555_5555)] {
                let mask = if is_byte { mask & 0xff } else { mask };
                let (high, low) =
                    (builder.with_constant(ShrU, *word, distance), builder.with_constant(And, *word, mask));
                let (down, up) = (builder.with_constant(And, high, mask), builder.with_constant(Shl, low, distance));
                *word = builder.binary(Or, down, up);
            }
        }
        let unused = if is_byte { 8 - a.bits } else { a.bits.wrapping_neg() % 32 };
        Value::new(words::shift_by(builder, ShrU, &x, unused), a.bits)
    }

    /// Shifts the pair by `amount` modulo the width, and gives the half that the bits move into.
    fn funnel_shift(&mut self, op: Op, high: &Value, low: &Value, amount: &Value) -> Value {
        let (bits, length, builder) = (high.bits, high.words.len(), &mut self.builder);
        let amount = amount.low_word(builder, Zero);
        let amount = builder.with_constant(RemU, amount, bits);
        let constant = builder.graph.as_constant(amount).map(|it| if op == Shl { bits - it } else { it });
        let pair: Words = low.words.iter().chain(&high.words).copied().collect();
        let words = match constant {
            Some(distance) if bits.is_multiple_of(32) => {
                words::shift_by(builder, ShrU, &pair, distance)[..length].into()
            }
            None if bits == 32 && high.words == low.words => {
                let amount = builder.graph.with_constant(amount, And).filter(|it| it.1 == 31).map_or(amount, |it| it.0);
                let amount = if op == Shl { builder.negate(amount) } else { amount };
                smallvec![builder.binary(Rotr, pair[0], amount)]
            }
            None if bits == 32 || bits == 64 => {
                let by_a_word = builder.with_constant(And, amount, bits - 32);
                let (near, far) = if op == Shl { (length - 1, 0) } else { (0, length - 1) };
                let window = words::select(builder, by_a_word, &pair[far..=far + length], &pair[near..=near + length]);
                let shifted = window.windows(2).map(|two| {
                    let (own, neighbour) = if op == Shl { (two[1], two[0]) } else { (two[0], two[1]) };
                    let (own, spilled) =
                        (builder.binary(op, own, amount), words::spilled(builder, op, neighbour, amount));
                    builder.binary(Or, own, spilled)
                });
                shifted.collect()
            }
            _ => {
                // Only the bits of `low` need be clean, and a spare bit allows a shift by the whole width.
                let width = builder.constant(bits);
                let rest = builder.binary(Sub, width, amount);
                let (up, down) = if op == Shl { (amount, rest) } else { (rest, amount) };
                let wide = |builder: &mut _, value: &Value| match bits % 32 {
                    0 => value.resized(builder, bits + 32, Zero),
                    _ => value.clone(),
                };
                let (high, low) = (wide(builder, high), wide(builder, low));
                let facts = Attributes::default();
                let high = self.shift(Shl, &high, &Value::word(up), &facts);
                let low = self.shift(ShrU, &low, &Value::word(down), &facts);
                words::bitwise(&mut self.builder, Or, &high.words[..length], &low.words)
            }
        };
        Value::new(words, bits)
    }

    /// The wrapped result, and whether it differs from the true one.
    fn checked(&mut self, op: Op, extension: Extension, a: &Value, b: &Value) -> (Value, NodeId) {
        if op == Mul || !a.bits.is_multiple_of(32) {
            let bits = if op == Mul { 2 * a.bits } else { a.bits + 1 }.next_multiple_of(32);
            let [x, y] = [a, b].map(|value| value.resized(&mut self.builder, bits, extension));
            let exact = self.plain(op, &x, &y);
            let wrapped = exact.resized(&mut self.builder, a.bits, extension);
            let widened = wrapped.resized(&mut self.builder, bits, extension);
            return (wrapped, self.compare(Ne, &exact, &widened));
        }
        let result = self.plain(op, a, b);
        let overflowed = match (op, extension) {
            (Add, Zero) => self.compare(LtU, &result, a),
            (_, Zero) => self.compare(LtU, a, b),
            _ => {
                let zero = Value::constant(&mut self.builder, 0, a.bits);
                let should_fall = if op == Add { self.compare(LtS, b, &zero) } else { self.compare(LtS, &zero, b) };
                let fell = self.compare(LtS, &result, a);
                self.builder.binary(Xor, fell, should_fall)
            }
        };
        (result, overflowed)
    }

    fn saturated(&mut self, op: Op, extension: Extension, a: &Value, b: &Value) -> Value {
        if extension == Zero && op == Sub {
            let larger = self.extreme(MaxU, a, b);
            return self.arithmetic(Sub, &larger, b, &Attributes { no_unsigned_wrap: true, ..Default::default() });
        }
        if a.bits < 32 {
            let builder = &mut self.builder;
            let (x, y) = (a.low_word(builder, extension), b.low_word(builder, extension));
            let (exact, greatest) = (builder.binary(op, x, y), (1 << (a.bits - u32::from(extension == Sign))) - 1);
            let capped = builder.with_constant(if extension == Sign { MinS } else { MinU }, exact, greatest);
            let clamped = if extension == Sign { builder.with_constant(MaxS, capped, !greatest) } else { capped };
            return Value::new(smallvec![clamped], a.bits).filled(extension);
        }
        let (wrapped, overflowed) = self.checked(op, extension, a, b);
        let builder = &mut self.builder;
        let mut limit: Words = smallvec![builder.constant(u32::MAX); a.words.len()];
        if extension == Sign {
            // Overflow is always past the limit on the side of `a`.
            let greatest = words::shift_by(builder, ShrU, &limit, a.bits.wrapping_neg() % 32 + 1);
            let x = a.extended(builder, Sign);
            limit.fill(words::sign(builder, &x));
            limit = words::bitwise(builder, Xor, &limit, &greatest);
        }
        Value::new(words::select(builder, overflowed, &limit, &wrapped.words), a.bits)
    }
}
