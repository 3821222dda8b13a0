//! Lowers integer arithmetic, comparisons and selections of any width.

use smallvec::smallvec;

use super::Lowering;
use super::value::Value;
use super::words::{self, Words};
use crate::error::{Error, Result};
use crate::frontend::llvm::syntax::Attributes;
use crate::frontend::llvm::syntax::Extension::{self, Sign, Zero};
use crate::ir::Op::*;
use crate::ir::{NodeId, Op};

/// Division of integers past 64 bits is spelled out bit by bit, which takes room.
const MAX_DIVISION_BITS: u32 = 256;

impl Lowering<'_, '_> {
    pub(super) fn integer(&mut self, op: Op, a: &Value, b: &Value, facts: &Attributes) -> Result<Value> {
        Ok(match op {
            DivS | RemS | DivU | RemU => self.division(op, a, b, facts.exact)?,
            Shl | ShrU | ShrS => self.shift(op, a, b, facts),
            _ => self.arithmetic(op, a, b, facts),
        })
    }

    /// The extension that the result's users want, if `values` have it and the operation `keeps` it.
    fn kept(&self, values: &[&Value], keeps: impl Fn(Extension) -> bool) -> Option<Extension> {
        let has = |extension| values.iter().all(|value| value.is_extended(&self.builder, extension));
        self.demand.filter(|&extension| keeps(extension) && has(extension))
    }

    /// An operation whose low bits depend only on its operands' low bits.
    pub(super) fn arithmetic(&mut self, op: Op, a: &Value, b: &Value, facts: &Attributes) -> Value {
        let extension = self.kept(&[a, b], |extension| matches!(op, And | Or | Xor) || facts.never_wraps(extension));
        let builder = &mut self.builder;
        let is_mask = op == And && self.demand == Some(Zero) && b.is_extended(builder, Zero);
        let x = a.extended_if(builder, extension);
        let y = b.extended_if(builder, extension.or(is_mask.then_some(Zero)));
        let words = match op {
            Add => words::add(builder, &x, &y),
            Sub => words::subtract(builder, &x, &y),
            Mul => words::multiply(builder, &x, &y),
            // LLVM turns an addition into an `or` where it can; as an addition it folds into addresses.
            Or if facts.disjoint && x.len() == 1 && builder.graph.as_constant(y[0]).is_some() && a.bits == 32 => {
                words::bitwise(builder, Add, &x, &y)
            }
            _ => words::bitwise(builder, op, &x, &y),
        };
        Value { words, bits: a.bits, extension }
    }

    pub(super) fn shift(&mut self, op: Op, a: &Value, amount: &Value, facts: &Attributes) -> Value {
        let extension = match op {
            Shl => self.kept(&[a], |extension| facts.never_wraps(extension)),
            _ => Some(Extension::of(op == ShrS)),
        };
        let builder = &mut self.builder;
        // A shift looks at no more than the low 12 bits of its amount, and at 5 for one word.
        let amount = if amount.bits >= 5 { amount.words[0] } else { amount.low_word(builder, Zero) };
        let unused = 32u32.saturating_sub(a.bits);
        let words = match (builder.graph.as_constant(amount), extension) {
            // Past eight bits a mask is as dear as a shift, so move the value to the top and back.
            (Some(amount), Some(Zero))
                if a.bits > 8 && amount < a.bits && !a.is_extended(builder, Zero) && unused > 0 =>
            {
                let top = builder.with_constant(Shl, a.words[0], unused);
                smallvec![builder.with_constant(ShrU, top, unused + amount)]
            }
            _ => {
                let x = a.extended_if(builder, extension);
                words::shift(builder, op, &x, amount)
            }
        };
        Value { words, bits: a.bits, extension }
    }

    fn division(&mut self, op: Op, a: &Value, b: &Value, exact: bool) -> Result<Value> {
        if a.bits > MAX_DIVISION_BITS {
            return Err(Error::unsupported(format!("division of more than {MAX_DIVISION_BITS} bits is not supported")));
        }
        let extension = Extension::of(matches!(op, DivS | RemS));
        let (x, y) = (a.extended(&mut self.builder, extension), b.extended(&mut self.builder, extension));
        let words = match (&x[..], self.builder.graph.as_constant(y[0])) {
            (&[x], Some(divisor @ 1..)) if exact => smallvec![self.exact_quotient(x, divisor, extension)],
            (&[x], _) => smallvec![self.builder.binary(op, x, y[0])],
            _ => self.long_division(op, &x, &y),
        };
        Ok(Value::new(words, a.bits).filled(extension))
    }

    /// With no remainder, dividing by an odd number is multiplying by its inverse modulo 2^32.
    fn exact_quotient(&mut self, x: NodeId, divisor: u32, extension: Extension) -> NodeId {
        let (shift, twos) = (if extension == Sign { ShrS } else { ShrU }, divisor.trailing_zeros());
        let odd = shift.evaluate(divisor, twos, 0);
        let newton = |inverse: u32, _| inverse.wrapping_mul(2u32.wrapping_sub(odd.wrapping_mul(inverse)));
        let shifted = self.builder.with_constant(shift, x, twos);
        self.builder.with_constant(Mul, shifted, (0..4).fold(odd, newton))
    }

    fn long_division(&mut self, op: Op, x: &[NodeId], y: &[NodeId]) -> Words {
        let builder = &mut self.builder;
        let (is_signed, is_quotient, zero) =
            (matches!(op, DivS | RemS), matches!(op, DivS | DivU), builder.constant(0));
        let (x_sign, y_sign) =
            if is_signed { (words::sign(builder, x), words::sign(builder, y)) } else { (zero, zero) };
        if x[1..].iter().chain(&y[1..]).all(|&word| word == zero) {
            let mut words: Words = smallvec![zero; x.len()];
            words[0] = builder.binary(if is_quotient { DivU } else { RemU }, x[0], y[0]);
            return words;
        }
        let divisor = words::negate_if(builder, y_sign, y);
        let constant = words::as_constant(builder, &divisor).filter(|divisor| (2..=1 << 63).contains(divisor));
        let (quotient, remainder) = match constant {
            None if x.len() == 2 => {
                let routine = [["__umoddi3", "__udivdi3"], ["__moddi3", "__divdi3"]];
                let name = routine[usize::from(is_signed)][usize::from(is_quotient)];
                return self.routine(name, &[x, y].concat(), 2);
            }
            Some(constant) if x.len() == 2 && constant.is_power_of_two() && y_sign == zero => {
                let bias = words::constant(builder, constant - 1, 2);
                let bias = words::bitwise(builder, And, &[x_sign; 2], &bias);
                let biased = words::add(builder, x, &bias);
                let quotient = words::shift_by(builder, if is_signed { ShrS } else { ShrU }, &biased, constant.ilog2());
                let multiple = words::shift_by(builder, Shl, &quotient, constant.ilog2());
                return if is_quotient { quotient } else { words::subtract(builder, x, &multiple) };
            }
            Some(constant) if x.len() == 2 => {
                let dividend = words::negate_if(builder, x_sign, x);
                let quotient = words::divide_by(builder, &dividend, constant as u64);
                let multiple = words::multiply(builder, &quotient, &divisor);
                let mut remainder = words::subtract(builder, &dividend, &multiple);
                if constant <= 1 << 32 {
                    remainder[1] = zero;
                }
                (quotient, remainder)
            }
            _ => {
                let dividend = words::negate_if(builder, x_sign, x);
                words::divide(builder, &dividend, &divisor)
            }
        };
        let opposed = builder.binary(Xor, x_sign, y_sign);
        if is_quotient {
            words::negate_if(builder, opposed, &quotient)
        } else {
            words::negate_if(builder, x_sign, &remainder)
        }
    }

    /// For a test of a narrow `x + offset` against `limit`, a word that passes it alike with no mask. That takes a sum
    /// which cannot wrap round to the limit, as in the usual test that a character lies in a range.
    fn unmasked(&mut self, sum: &Value, limit: &Value) -> Option<[NodeId; 2]> {
        let (x, offset) = self.builder.graph.with_constant(sum.words[0], Add).filter(|_| sum.bits < 32)?;
        let (modulus, (least, greatest)) = (1i64 << sum.bits, self.builder.graph[x].bits.signed_range());
        let limit = i64::from(self.builder.graph.as_constant(limit.words[0])?) % modulus;
        let offset = i64::from(offset) % modulus - modulus;
        (i64::from(least) + offset > limit - modulus && i64::from(greatest) + offset < modulus)
            .then(|| [self.builder.with_constant(Add, x, offset as u32), self.builder.constant(limit as u32)])
    }

    pub(super) fn compare(&mut self, op: Op, a: &Value, b: &Value) -> NodeId {
        if matches!(op, LtU | GeU)
            && let Some(sides) = self.unmasked(a, b).or_else(|| self.unmasked(b, a).map(|[b, a]| [a, b]))
        {
            return self.builder.op(op, &sides);
        }
        let builder = &mut self.builder;
        let count = |extension| [a, b].iter().filter(|value| value.is_extended(builder, extension)).count();
        // Filling with the sign keeps the unsigned order too.
        let extension = Extension::of(matches!(op, LtS | GeS) || count(Sign) > count(Zero));
        let (x, y) = (a.extended(builder, extension), b.extended(builder, extension));
        words::compare(builder, op, &x, &y)
    }

    pub(super) fn select(&mut self, condition: NodeId, a: &Value, b: &Value) -> Value {
        let extension = self.kept(&[a, b], |_| true);
        let (x, y) = (a.extended_if(&mut self.builder, extension), b.extended_if(&mut self.builder, extension));
        Value { words: words::select(&mut self.builder, condition, &x, &y), bits: a.bits, extension }
    }
}
