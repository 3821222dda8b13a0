//! IEEE single-precision operations, built from integer cells. They round to nearest and handle subnormals.

use smallvec::smallvec;

use super::arithmetic::term;
use super::sum::Terms;
use super::{Bit, Bits, Gate, Netlist, constant, resized};
use crate::ir::Op;

const BIAS: u64 = 127;
const INFINITY: u64 = 0x7f80_0000;
const NAN: u64 = 0x7fc0_0000;

/// A float's fields. Its magnitude is `significand * 2^(exponent - BIAS - 23)`.
struct Unpacked {
    sign: Bit,
    exponent: Bits,
    significand: Bits,
    zero: Bit,
    /// Infinite, or not a number.
    special: Bit,
    nan: Bit,
}

fn word(value: u64) -> Bits {
    constant(value, 32)
}

fn joined(low: &[Bit], high: &[Bit]) -> Bits {
    low.iter().chain(high).copied().collect()
}

impl Netlist {
    pub(super) fn float(&mut self, op: Op, a: &[Bit], b: &[Bit]) -> Bits {
        match op {
            Op::FAdd => self.float_add(a, b),
            Op::FSub => self.float_add(a, &joined(&b[..31], &[!b[31]])),
            Op::FMul | Op::FDiv => self.float_scale(op == Op::FDiv, a, b),
            Op::FToS | Op::FToU => self.float_to_integer(a, op == Op::FToS),
            Op::SToF | Op::UToF => {
                let sign = if op == Op::SToF { a[31] } else { Bit::ZERO };
                let magnitude = self.negated_if(a, sign);
                joined(&self.round(term(&word(BIAS + 31)), &magnitude), &[sign])
            }
            _ => smallvec![self.float_compare(op, a, b)],
        }
    }

    fn unpack(&mut self, float: &[Bit]) -> Unpacked {
        let (fraction, field) = (&float[..23], &float[23..31]);
        let (normal, special, fractional) = (self.any(field), self.all(field), self.any(fraction));
        Unpacked {
            sign: float[31],
            exponent: self.gate(Gate::Or, field, &[!normal]),
            significand: joined(fraction, &[normal]),
            zero: !self.any(&[normal, fractional]),
            special,
            nan: self.all(&[special, fractional]),
        }
    }

    /// Shifts right by any amount, and sets the lowest bit if a one is lost.
    fn shift_sticky(&mut self, value: &[Bit], amount: &[Bit]) -> Bits {
        let far = self.any(&amount[5..]);
        let amount = self.gate_each(Gate::Or, &amount[..5], far);
        let mut value = Bits::from_slice(value);
        for (rank, &select) in amount.iter().enumerate() {
            let sticky = self.any(&value[..=1 << rank]);
            value = self.mux(select, &joined(&[sticky], &value[(1 << rank) + 1..]), &value);
        }
        value
    }

    /// The 31 bits of the float nearest to `significand * 2^(exponent - BIAS - 31)`.
    fn round(&mut self, exponent: Terms, significand: &[Bit]) -> Bits {
        let zeros = self.leading_zeros(significand);
        let normalised = self.shift(Op::Shl, significand, &zeros[..5]);
        // One less than the exponent field, which the leading one makes up. A subnormal's is negative.
        let field = self.sum(exponent.minus(term(&zeros)).minus(term(&[Bit::ONE])), 11);
        let subnormal = field[10];
        let deficit = self.subtract(&[], &field[..10]);
        let deficit = self.gate_each(Gate::And, &deficit[..10], subnormal);
        let aligned = self.shift_sticky(&normalised, &deficit);
        let field = self.gate_each(Gate::And, &field[..10], !subnormal);
        let past_half_or_odd = self.any(&joined(&aligned[..7], &aligned[8..9]));
        let up = self.all(&[aligned[7], past_half_or_odd]);
        let rounded = self.sum(term(&field).shifted(23).plus(term(&aligned[8..])).plus(term(&[up])), 31);
        let finite = self.less(&field, &word(254), false);
        let magnitude = self.mux(finite, &rounded, &constant(INFINITY, 31));
        self.gate_each(Gate::And, &magnitude, !zeros[5])
    }

    fn with_exceptions(&mut self, magnitude: &[Bit], sign: Bit, infinite: Bit, nan: &[Bit]) -> Bits {
        let (magnitude, nan) = (self.mux(infinite, &constant(INFINITY, 31), magnitude), self.any(nan));
        self.mux(nan, &word(NAN), &joined(&magnitude, &[sign]))
    }

    fn float_add(&mut self, a: &[Bit], b: &[Bit]) -> Bits {
        let swap = self.less(&a[..31], &b[..31], false);
        let (large, small) = (self.mux(swap, b, a), self.mux(swap, a, b));
        let (large, small) = (self.unpack(&large), self.unpack(&small));
        let widened = |float: &Unpacked| resized(&joined(&constant(0, 7), &float.significand), 32, false);
        let distance = self.subtract(&large.exponent, &small.exponent);
        let aligned = self.shift_sticky(&widened(&small), &distance[..8]);
        let opposite = self.differ(&a[31..], &b[31..]);
        let flipped = self.gate_each(Gate::Xor, &aligned, opposite);
        let total = self.sum(term(&widened(&large)).plus(term(&flipped)).plus(term(&[opposite])), 32);
        let magnitude = self.round(term(&large.exponent).plus(term(&[Bit::ONE])), &total);
        let remains = self.any(&total);
        let cancelled = self.all(&[opposite, !remains]);
        let (sign, invalid) = (self.all(&[large.sign, !cancelled]), self.all(&[small.special, opposite]));
        self.with_exceptions(&magnitude, sign, large.special, &[large.nan, invalid])
    }

    /// The exponent, and the significand with its leading one at bit 23.
    fn normalise(&mut self, float: &Unpacked) -> (Terms, Bits) {
        let high = joined(&constant(0, 8), &float.significand);
        let zeros = self.leading_zeros(&high);
        (term(&float.exponent).minus(term(&zeros)), self.shift(Op::Shl, &high, &zeros[..5])[8..].into())
    }

    /// A product or a quotient.
    fn float_scale(&mut self, divide: bool, a: &[Bit], b: &[Bit]) -> Bits {
        let (a, b) = (self.unpack(a), self.unpack(b));
        let ((a_exponent, x), (b_exponent, y)) = (self.normalise(&a), self.normalise(&b));
        let (exponent, kept, lost) = if divide {
            let (quotient, remainder) = self.divide(&x[1..], &joined(&constant(0, 27), &x[..1]), &y);
            (a_exponent.minus(b_exponent).plus(term(&word(BIAS + 3))), quotient, remainder)
        } else {
            let product = self.long_product(&x, &y, false);
            (a_exponent.plus(b_exponent).minus(term(&word(BIAS - 1))), product[17..48].into(), product[..17].into())
        };
        let sticky = self.any(&lost);
        let magnitude = self.round(exponent, &resized(&joined(&[sticky], &kept), 32, false));
        let (b_grows, b_shrinks) = if divide { (b.zero, b.special) } else { (b.special, b.zero) };
        let (infinite, zero) = (self.any(&[a.special, b_grows]), self.any(&[a.zero, b_shrinks]));
        let magnitude = self.gate_each(Gate::And, &magnitude, !zero);
        let (sign, invalid) = (self.differ(&[a.sign], &[b.sign]), self.all(&[infinite, zero]));
        self.with_exceptions(&magnitude, sign, infinite, &[a.nan, b.nan, invalid])
    }

    fn float_to_integer(&mut self, float: &[Bit], signed: bool) -> Bits {
        let Unpacked { sign, significand, nan, .. } = self.unpack(float);
        let field = &float[23..31];
        let distance = self.subtract(&word(BIAS + 31), field);
        let magnitude = self.shift(Op::ShrU, &joined(&constant(0, 8), &significand), &distance[..5]);
        let fits = self.less(field, &word(BIAS + 32 - u64::from(signed)), false);
        let below_one = self.less(field, &word(BIAS), false);
        let (value, limit, zero) = if signed {
            (self.negated_if(&magnitude, sign), joined(&[!sign; 31], &[sign]), self.any(&[below_one, nan]))
        } else {
            (magnitude, word(u64::MAX), self.any(&[below_one, nan, sign]))
        };
        let saturated = self.mux(fits, &value, &limit);
        self.gate_each(Gate::And, &saturated, !zero)
    }

    fn float_compare(&mut self, op: Op, a: &[Bit], b: &[Bit]) -> Bit {
        let (x, y) = (self.unpack(a), self.unpack(b));
        let (zeros, differ) = (self.all(&[x.zero, y.zero]), self.differ(a, b));
        let equal = self.any(&[zeros, !differ]);
        // Inverting a negative float's magnitude makes the order that of signed integers.
        let [a, b] = [a, b].map(|float| joined(&self.gate_each(Gate::Xor, &float[..31], float[31]), &float[31..]));
        let less = self.less(&a, &b, true);
        let holds = match op {
            Op::FEq => equal,
            Op::FLt => self.all(&[less, !equal]),
            _ => self.any(&[less, equal]),
        };
        self.all(&[holds, !x.nan, !y.nan])
    }
}
