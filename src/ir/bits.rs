//! Known bits: what can be said of a value's bits from its operands' bits.

use super::Op;

/// The bits of a word that are the same in every run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KnownBits {
    pub zeros: u32,
    pub ones: u32,
    /// How many of the leading bits equal the sign bit, itself included: 1 to 32.
    pub sign_bits: u32,
}

impl Default for KnownBits {
    fn default() -> Self {
        Self::UNKNOWN
    }
}

impl KnownBits {
    pub const UNKNOWN: Self = Self { zeros: 0, ones: 0, sign_bits: 1 };

    pub fn new(zeros: u32, ones: u32, sign_bits: u32) -> Self {
        Self { zeros, ones, sign_bits: sign_bits.max(zeros.leading_ones()).max(ones.leading_ones()).clamp(1, 32) }
    }

    pub fn constant(value: u32) -> Self {
        Self::new(!value, value, 1)
    }

    /// An unsigned value that is no greater than `limit`.
    pub fn at_most(limit: u32) -> Self {
        Self::new(!u32::MAX.unbounded_shr(limit.leading_zeros()), 0, 1)
    }

    /// A multiple of `alignment`, which is a power of two.
    pub fn aligned(alignment: u32) -> Self {
        Self::new(alignment.max(1) - 1, 0, 1)
    }

    pub fn value(self) -> Option<u32> {
        (self.zeros | self.ones == u32::MAX).then_some(self.ones)
    }

    /// The bits that may be set, which is also the greatest unsigned value.
    pub fn possible(self) -> u32 {
        !self.zeros
    }

    pub fn is_boolean(self) -> bool {
        self.possible() <= 1
    }

    pub fn is_non_negative(self) -> bool {
        (self.zeros as i32) < 0
    }

    /// The least and the greatest signed value.
    pub fn signed_range(self) -> (i32, i32) {
        let sign = !(self.zeros | self.ones) & 1 << 31;
        let bound = i32::MAX >> (self.sign_bits - 1);
        (((self.ones | sign) as i32).max(!bound), ((self.possible() & !sign) as i32).min(bound))
    }

    /// What holds of a value that is one or the other.
    pub fn either(self, other: Self) -> Self {
        Self::new(self.zeros & other.zeros, self.ones & other.ones, self.sign_bits.min(other.sign_bits))
    }

    /// What holds of a value of which both hold.
    pub fn both(self, other: Self) -> Self {
        Self::new(self.zeros | other.zeros, self.ones | other.ones, self.sign_bits.max(other.sign_bits))
    }

    /// What is known of the result of `op`, given its operands.
    pub fn of(op: Op, operands: &[Self]) -> Self {
        let operand = |index: usize| operands.get(index).copied().unwrap_or_default();
        let (a, b) = (operand(0), operand(1));
        let sign_bits = a.sign_bits.min(b.sign_bits);
        match op {
            Op::Const(value) => Self::constant(value),
            Op::Add => a.add(b, 0),
            Op::Sub => a.add(Self { zeros: b.ones, ones: b.zeros, ..b }, 1),
            Op::Mul => a.multiply(b),
            Op::MulHu => Self::at_most(op.evaluate(a.possible(), b.possible(), 0)),
            Op::DivU if b.ones != 0 => Self::at_most(a.possible() / b.ones),
            Op::RemU if b.ones != 0 => Self::at_most(a.possible().min(b.possible() - 1)),
            Op::RemU => Self::at_most(a.possible()),
            Op::RemS => Self::new(0, 0, a.sign_bits),
            Op::And => Self::new(a.zeros | b.zeros, a.ones & b.ones, sign_bits),
            Op::Or => Self::new(a.zeros & b.zeros, a.ones | b.ones, sign_bits),
            Op::Xor => Self::new(a.zeros & b.zeros | a.ones & b.ones, a.zeros & b.ones | a.ones & b.zeros, sign_bits),
            Op::Shl | Op::ShrU | Op::ShrS | Op::Rotr => {
                let amounts = (b.ones & 31..=b.possible() & 31).filter(|amount| amount & b.zeros == 0);
                amounts.map(|amount| a.shift(op, amount)).reduce(Self::either).unwrap_or_default()
            }
            Op::Eq | Op::Ne | Op::LtS | Op::LtU | Op::GeS | Op::GeU => {
                a.compare(op, b).map_or(Self::at_most(1), |holds| Self::constant(holds.into()))
            }
            Op::FEq | Op::FLt | Op::FLe => Self::at_most(1),
            Op::MinU => a.either(b).both(Self::at_most(a.possible().min(b.possible()))),
            Op::MaxS if a.is_non_negative() || b.is_non_negative() => {
                a.either(b).both(Self::at_most(a.signed_range().1.max(b.signed_range().1) as u32))
            }
            Op::MinS if a.is_non_negative() && b.is_non_negative() => Self::of(Op::MinU, operands),
            Op::MinS | Op::MaxS | Op::MaxU => a.either(b),
            Op::Abs => Self::at_most(a.signed_range().0.unsigned_abs().max(a.signed_range().1.unsigned_abs())),
            Op::Clz | Op::Ctz if a.ones != 0 => Self::at_most(31),
            Op::Clz | Op::Ctz => Self::at_most(32),
            Op::Popcount => Self::at_most(a.possible().count_ones()),
            Op::Bswap => Self::new(a.zeros.swap_bytes(), a.ones.swap_bytes(), 1),
            Op::Select => b.either(operand(2)),
            Op::Lookup(table) => Self::new(!table.set_bits(), 0, 1),
            Op::Load { width, signed: true } => Self::new(0, 0, 33 - width.bits()),
            Op::Load { width, signed: false } => Self::at_most(width.mask()),
            _ => Self::UNKNOWN,
        }
    }

    /// A carry into a bit is known when the least and the greatest sum agree on it.
    fn add(self, other: Self, carry: u32) -> Self {
        let greatest = self.possible().wrapping_add(other.possible()).wrapping_add(carry);
        let least = self.ones.wrapping_add(other.ones).wrapping_add(carry);
        let carry_known = !(greatest ^ self.zeros ^ other.zeros) | (least ^ self.ones ^ other.ones);
        let known = (self.zeros | self.ones) & (other.zeros | other.ones) & carry_known;
        Self::new(!greatest & known, least & known, self.sign_bits.min(other.sign_bits) - 1)
    }

    fn multiply(self, other: Self) -> Self {
        let low_zeros = !u32::MAX.unbounded_shl(self.zeros.trailing_ones() + other.zeros.trailing_ones());
        let bounded = self.possible().checked_mul(other.possible()).map_or(Self::UNKNOWN, Self::at_most);
        Self::new(bounded.zeros | low_zeros, 0, (self.sign_bits + other.sign_bits).saturating_sub(33))
    }

    fn shift(self, op: Op, amount: u32) -> Self {
        let sign_bits = match op {
            Op::Shl => self.sign_bits.saturating_sub(amount),
            Op::ShrS => self.sign_bits + amount,
            _ => 1,
        };
        Self::new(!op.evaluate(self.possible(), amount, 0), op.evaluate(self.ones, amount, 0), sign_bits)
    }

    fn compare(self, op: Op, other: Self) -> Option<bool> {
        fn less<T: Ord>(a: (T, T), b: (T, T)) -> Option<bool> {
            if a.1 < b.0 { Some(true) } else { (a.0 >= b.1).then_some(false) }
        }
        match op {
            Op::Eq => (self.zeros & other.ones | self.ones & other.zeros != 0).then_some(false),
            Op::LtU => less((self.ones, self.possible()), (other.ones, other.possible())),
            Op::LtS => less(self.signed_range(), other.signed_range()),
            _ => self.compare(op.negated()?, other).map(|holds| !holds),
        }
    }
}
