//! The primitive operations on words, built from cells.

use smallvec::smallvec;

use super::sum::{Number, Terms};
use super::{Bit, Bits, Gate, Netlist, bit_at, resized};
use crate::ir::Op;

impl Netlist {
    /// The word that the pure `op` gives. Operands past its arity are ignored.
    pub(super) fn apply(&mut self, op: Op, a: &[Bit], b: &[Bit], c: &[Bit]) -> Bits {
        let signed = matches!(op, Op::LtS | Op::GeS | Op::MinS | Op::MaxS | Op::MulHs);
        let result = match op {
            Op::Add => self.add(a, b),
            Op::Sub => self.subtract(a, b),
            Op::Mul => self.sum(Terms::product(Number::wrapping(a), Number::wrapping(b)), 32),
            Op::MulHs | Op::MulHu => self.long_product(a, b, signed)[32..].into(),
            Op::DivU => self.divide(&[], a, b).0,
            Op::RemU => self.divide(&[], a, b).1,
            Op::DivS | Op::RemS => self.divide_signed(op, a, b),
            Op::And => self.gate(Gate::And, a, b),
            Op::Or => self.gate(Gate::Or, a, b),
            Op::Xor => self.gate(Gate::Xor, a, b),
            Op::Shl | Op::ShrU | Op::ShrS | Op::Rotr => self.shift(op, a, &b[..5]),
            Op::Eq | Op::Ne => smallvec![self.differ(a, b).inverted_if(op == Op::Eq)],
            Op::LtS | Op::LtU => smallvec![self.less(a, b, signed)],
            Op::GeS | Op::GeU => smallvec![!self.less(a, b, signed)],
            Op::MinS | Op::MinU | Op::MaxS | Op::MaxU => {
                let less = self.less(a, b, signed);
                self.mux(less.inverted_if(matches!(op, Op::MaxS | Op::MaxU)), a, b)
            }
            Op::Abs => self.negated_if(a, a[31]),
            Op::Clz => self.leading_zeros(a),
            Op::Ctz => self.trailing_zeros(a),
            Op::Popcount => self.sum(a.chunks(1).map(Terms::unsigned).fold(Terms::default(), Terms::plus), 32),
            Op::Bswap => a.chunks(8).rev().flatten().copied().collect(),
            Op::Select => {
                let select = self.any(a);
                self.mux(select, b, c)
            }
            Op::Lookup(table) => self.lookup(table, a),
            _ => self.float(op, a, b),
        };
        if result.len() == 32 { result } else { resized(&result, 32, false) }
    }

    pub(super) fn add(&mut self, a: &[Bit], b: &[Bit]) -> Bits {
        self.sum(term(a).plus(term(b)), 32)
    }

    pub(super) fn subtract(&mut self, a: &[Bit], b: &[Bit]) -> Bits {
        self.sum(term(a).minus(term(b)), 32)
    }

    pub(super) fn long_product(&mut self, a: &[Bit], b: &[Bit], signed: bool) -> Bits {
        self.sum(Terms::product(Number::new(a, signed), Number::new(b, signed)), 64)
    }

    pub(super) fn negated_if(&mut self, word: &[Bit], negate: Bit) -> Bits {
        let flipped = self.gate_each(Gate::Xor, word, negate);
        self.add(&flipped, &[negate])
    }

    /// A barrel shifter: one rank of multiplexers for each bit of `amount`.
    pub(super) fn shift(&mut self, op: Op, word: &[Bit], amount: &[Bit]) -> Bits {
        let moved = |word: &[Bit], distance: usize| -> Bits {
            let from = |to: usize| match op {
                Op::Shl => bit_at(word, to.wrapping_sub(distance)),
                Op::ShrU => bit_at(word, to + distance),
                Op::ShrS => word[(to + distance).min(31)],
                _ => word[(to + distance) % 32],
            };
            (0..32).map(from).collect()
        };
        let mut result = moved(word, super::mask(amount, |bit| bit == Bit::ONE) as usize);
        for (rank, &select) in amount.iter().enumerate().filter(|(_, bit)| !bit.is_constant()) {
            result = self.mux(select, &moved(&result, 1 << rank), &result);
        }
        result
    }

    pub(super) fn leading_zeros(&mut self, word: &[Bit]) -> Bits {
        self.trailing_zeros(&word.iter().rev().copied().collect::<Bits>())
    }

    /// Oklobdzija's tree: each level joins neighbouring groups, and takes the count of the lower one that is not empty.
    fn trailing_zeros(&mut self, word: &[Bit]) -> Bits {
        let halves = |bits: &[Bit]| -> (Bits, Bits) { bits.chunks(2).map(|pair| (pair[0], pair[1])).unzip() };
        let (mut occupied, mut counts) = (Bits::from_slice(word), Bits::new());
        while occupied.len() > 1 {
            let ((low, high), (low_counts, high_counts)) = (halves(&occupied), halves(&counts));
            let empty: Bits = low.iter().map(|&bit| !bit).collect();
            // An empty group counts zero, so only the upper count needs a gate.
            let upper: Bits = high_counts.iter().chain(&high).copied().collect();
            let upper =
                self.gate(Gate::And, &upper, &empty.iter().copied().cycle().take(upper.len()).collect::<Bits>());
            counts = self.gate(Gate::Or, &low_counts, &upper);
            occupied = self.gate(Gate::Or, &low, &high);
        }
        counts.push(!occupied[0]);
        counts
    }

    /// Restoring division of `high` and `low` joined, where `high` is less than the divisor: quotient and remainder.
    pub(super) fn divide(&mut self, high: &[Bit], low: &[Bit], divisor: &[Bit]) -> (Bits, Bits) {
        let length = |bits: &[Bit]| bits.iter().rposition(|&bit| bit != Bit::ZERO).map_or(0, |top| top + 1);
        // Dividing by zero leaves the whole dividend, which may be longer than the divisor.
        let kept = if divisor.contains(&Bit::ONE) || !high.is_empty() { length(divisor) } else { 32 };
        let (mut quotient, mut remainder) = (Bits::from_slice(low), Bits::from_slice(high));
        for (position, &bit) in low.iter().enumerate().rev() {
            remainder.insert(0, bit);
            let width = length(&remainder);
            let (near, far) = divisor.split_at(width.min(divisor.len()));
            let difference = self.sum(Terms::unsigned(&remainder).minus(Terms::unsigned(near)), width + 1);
            let too_large = self.any(far);
            quotient[position] = !self.any(&[too_large, difference[width]]);
            remainder = self.mux(quotient[position], &difference[..width], &remainder);
            remainder.truncate(kept);
        }
        (quotient, remainder)
    }

    fn divide_signed(&mut self, op: Op, a: &[Bit], b: &[Bit]) -> Bits {
        let (dividend, divisor) = (self.negated_if(a, a[31]), self.negated_if(b, b[31]));
        let (quotient, remainder) = self.divide(&[], &dividend, &divisor);
        if op == Op::RemS {
            return self.negated_if(&resized(&remainder, 32, false), a[31]);
        }
        let conditions = [self.differ(&a[31..], &b[31..]), self.any(b)];
        let negative = self.all(&conditions);
        self.negated_if(&quotient, negative)
    }
}

/// A word, or a shorter unsigned number, as a term of a sum that wraps at 32 bits.
pub(super) fn term(bits: &[Bit]) -> Terms {
    if bits.len() == 32 { Terms::of(Number::wrapping(bits)) } else { Terms::unsigned(bits) }
}
