//! Spells out a primitive operation in simpler ones, for a machine that lacks it. The result is selected again, so an
//! identity may use operations that need spelling out themselves.

use std::sync::LazyLock;

use super::rules::Rules;
use crate::ir::Op::*;
use crate::ir::{Access, Builder, NodeId, Op, SymbolId, Table, Width};

/// The symbol of a routine of the C runtime, by name.
pub type Routines<'a> = &'a (dyn Fn(&str) -> SymbolId + Sync);

/// Multiplying by this gives each of the 33 masks of low bits its own top six bits.
static MASK_HASH: LazyLock<u32> = LazyLock::new(|| {
    let distinct = |multiplier: &u32| {
        (0..=32).fold(0u64, |seen, length| seen | 1 << hashed_mask(length, *multiplier)).count_ones() == 33
    };
    (1..).map(|step: u32| step.wrapping_mul(0x9e37_79b9)).find(distinct).unwrap_or(0)
});

fn hashed_mask(length: u32, multiplier: u32) -> u32 {
    (!u32::MAX.unbounded_shl(length)).wrapping_mul(multiplier) >> 26
}

pub struct Expander<'a, 'g> {
    pub builder: &'a mut Builder<'g>,
    pub rules: &'a Rules,
    pub routines: Routines<'a>,
    /// Whether the first operand is made by an instruction of its own for this operation alone, and may be reshaped.
    pub owns_operand: bool,
}

impl Expander<'_, '_> {
    /// The value of `op` on `args`, or `None` if no identity is known.
    pub fn expand(&mut self, op: Op, args: &[NodeId], access: Access) -> Option<NodeId> {
        Some(match (op, args) {
            (Load { width, signed }, &[address]) => self.load(width, signed, address, access)?,
            (Store(Width::Half), &[address, value]) => {
                let (next, high) = (self.with(Add, address, 1), self.with(ShrU, value, 8));
                self.builder.access(Store(Width::Byte), &[address, value], access);
                self.builder.access(Store(Width::Byte), &[next, high], Access { align_log2: 0, ..access })
            }
            (Lookup(table), &[index]) => self.lookup(table, index),
            (Select, &[condition, a, b]) => self.select(condition, a, b),
            (FToS | FToU | SToF | UToF, _) => self.call(op, args)?,
            (_, &[a]) => self.unary(op, a)?,
            (_, &[a, b]) => self.binary(op, a, b).or_else(|| self.product(op, a, b))?,
            _ => return None,
        })
    }

    fn op(&mut self, op: Op, a: NodeId, b: NodeId) -> NodeId {
        self.builder.binary(op, a, b)
    }

    fn with(&mut self, op: Op, a: NodeId, b: u32) -> NodeId {
        self.builder.with_constant(op, a, b)
    }

    /// `a first x`, then `second y`.
    fn with_both(&mut self, a: NodeId, (first, x): (Op, u32), (second, y): (Op, u32)) -> NodeId {
        let inner = self.with(first, a, x);
        self.with(second, inner, y)
    }

    /// `(a left b) outer (a right b)`.
    fn combine(&mut self, left: Op, outer: Op, right: Op, a: NodeId, b: NodeId) -> NodeId {
        let (x, y) = (self.op(left, a, b), self.op(right, a, b));
        self.op(outer, x, y)
    }

    fn call(&mut self, op: Op, args: &[NodeId]) -> Option<NodeId> {
        let callee = self.builder.op(Symbol((self.routines)(op.runtime_routine()?)), &[]);
        Some(self.builder.op(Call, &[&[callee], args].concat()))
    }

    fn load(&mut self, width: Width, signed: bool, address: NodeId, access: Access) -> Option<NodeId> {
        let other = Load { width, signed: !signed };
        let raw = if self.rules.has(other) {
            self.builder.access(other, &[address], access)
        } else if width == Width::Half {
            let next = self.with(Add, address, 1);
            let byte = Load { width: Width::Byte, signed: false };
            let [low, high] = [address, next]
                .map(|address| self.builder.access(byte, &[address], Access { align_log2: 0, ..access }));
            let high = self.with(Shl, high, 8);
            self.op(Or, low, high)
        } else {
            return None;
        };
        Some(self.builder.extend(raw, width.bits(), signed))
    }

    fn lookup(&mut self, table: Table, index: NodeId) -> NodeId {
        let (width, signed) = table.format();
        let scale = width as u32;
        let graph = &*self.builder.graph;
        let (index, offset) = Some(graph.base_and_offset(index)).filter(|_| self.owns_operand).unwrap_or((index, 0));
        let field = graph
            .with_constant(index, And)
            .and_then(|(shifted, mask)| Some((graph.with_constant(shifted, ShrU)?, mask)));
        let scaled = match field.filter(|&((_, by), _)| self.owns_operand && offset == 0 && by >= scale) {
            // The scaling comes free with the shift that extracts the index.
            Some(((word, by), mask)) => self.with_both(word, (ShrU, by - scale), (And, mask << scale)),
            None => self.with(Shl, index, scale),
        };
        let base = self.builder.op(TableAddress(table), &[]);
        let entry = self.op(Add, base, scaled);
        let address = self.with(Add, entry, offset << scale);
        self.builder.access(
            Load { width, signed },
            &[address],
            Access { constant: true, align_log2: scale as u8, ..Access::default() },
        )
    }

    /// `b ^ ((a ^ b) & mask)`, which folds down well when the sides are constants.
    fn select(&mut self, condition: NodeId, a: NodeId, b: NodeId) -> NodeId {
        let graph = &*self.builder.graph;
        let sign = graph.with_constant(condition, LtS).filter(|&(_, bound)| bound == 0);
        let step = graph.as_constant(a).zip(graph.as_constant(b)).map(|(a, b)| a.wrapping_sub(b));
        let flag = self.with(Ne, condition, 0);
        match (step, sign) {
            (Some(step), _) if step.is_power_of_two() => {
                let scaled = self.with(Mul, flag, step);
                self.op(Add, scaled, b)
            }
            (Some(step), _) if step.wrapping_neg().is_power_of_two() => {
                let scaled = self.with(Mul, flag, step.wrapping_neg());
                self.op(Sub, b, scaled)
            }
            _ => {
                let mask = if let Some((x, _)) = sign { self.with(ShrS, x, 31) } else { self.builder.negate(flag) };
                let difference = self.op(Xor, a, b);
                let kept = self.op(And, difference, mask);
                self.op(Xor, kept, b)
            }
        }
    }

    fn unary(&mut self, op: Op, a: NodeId) -> Option<NodeId> {
        Some(match op {
            Abs if self.rules.has(MaxS) => {
                let negated = self.builder.negate(a);
                self.op(MaxS, a, negated)
            }
            Abs => {
                let sign = self.with(ShrS, a, 31);
                let flipped = self.op(Xor, a, sign);
                self.op(Sub, flipped, sign)
            }
            Clz => {
                let significant = 32 - self.builder.graph[a].bits.zeros.leading_ones();
                let smeared = [1, 2, 4, 8, 16].into_iter().filter(|&by| by < significant).fold(a, |x, by| {
                    let shifted = self.with(ShrU, x, by);
                    self.op(Or, x, shifted)
                });
                self.mask_length(smeared, true)
            }
            Ctz => {
                let (below, inverse) = (self.with(Add, a, u32::MAX), self.with(Xor, a, u32::MAX));
                let mask = self.op(And, below, inverse);
                self.mask_length(mask, false)
            }
            Popcount => self.popcount(a),
            Bswap => {
                let (down, up) =
                    (self.with_both(a, (ShrU, 8), (And, 0xff00)), self.with_both(a, (And, 0xff00), (Shl, 8)));
                let (lowest, highest) = (self.with(ShrU, a, 24), self.with(Shl, a, 24));
                let (low, high) = (self.op(Or, down, lowest), self.op(Or, up, highest));
                self.op(Or, low, high)
            }
            _ => return None,
        })
    }

    /// The number of ones in a mask of low bits, or of zeros.
    fn mask_length(&mut self, mask: NodeId, zeros: bool) -> NodeId {
        if self.rules.has(Popcount) || !self.rules.has(Mul) {
            let counted = self.with(Xor, mask, if zeros { u32::MAX } else { 0 });
            return self.builder.op(Popcount, &[counted]);
        }
        let mut entries = [0; 64];
        for length in 0..=32 {
            entries[hashed_mask(length, *MASK_HASH) as usize] = if zeros { 32 - length } else { length };
        }
        let index = self.with_both(mask, (Mul, *MASK_HASH), (ShrU, 26));
        self.builder.op(Lookup(Table::new(&entries)), &[index])
    }

    fn popcount(&mut self, a: NodeId) -> NodeId {
        let odd = self.with_both(a, (ShrU, 1), (And, 0x5555_5555));
        let pairs = self.op(Sub, a, odd);
        let (low, high) = (self.with(And, pairs, 0x3333_3333), self.with_both(pairs, (ShrU, 2), (And, 0x3333_3333)));
        let nibbles = self.op(Add, low, high);
        let fold = |this: &mut Self, x: NodeId, by: u32| {
            let shifted = this.with(ShrU, x, by);
            this.op(Add, x, shifted)
        };
        let sums = fold(self, nibbles, 4);
        let bytes = self.with(And, sums, 0x0f0f_0f0f);
        if self.rules.has(Mul) {
            return self.with_both(bytes, (Mul, 0x0101_0101), (ShrU, 24));
        }
        let total = [8, 16].into_iter().fold(bytes, |x, by| fold(self, x, by));
        self.with(And, total, 63)
    }

    fn binary(&mut self, op: Op, a: NodeId, b: NodeId) -> Option<NodeId> {
        let constant = self.builder.graph.as_constant(b);
        Some(match op {
            And => {
                let unused = constant?.leading_zeros();
                self.with_both(a, (Shl, unused), (ShrU, unused))
            }
            Or => self.combine(Add, Sub, And, a, b),
            Xor => self.combine(Or, Sub, And, a, b),
            ShrS => {
                let top = self.builder.constant(1 << 31);
                let (sign, shifted) = (self.op(ShrU, top, b), self.op(ShrU, a, b));
                let flipped = self.op(Xor, shifted, sign);
                self.op(Sub, flipped, sign)
            }
            Rotr => {
                let rest = self.builder.negate(b);
                let (low, high) = (self.op(ShrU, a, b), self.op(Shl, a, rest));
                self.op(Or, low, high)
            }
            Eq | Ne if constant != Some(0) => {
                let difference = self.op(if constant.is_some() { Sub } else { Xor }, a, b);
                self.with(op, difference, 0)
            }
            Ne => {
                let negated = self.builder.negate(a);
                let either = self.op(Or, a, negated);
                self.with(ShrU, either, 31)
            }
            Eq | GeS | GeU => {
                let opposite = self.op(op.negated()?, a, b);
                self.with(Xor, opposite, 1)
            }
            LtS | LtU => {
                let other = Some(if op == LtS { LtU } else { LtS }).filter(|&other| self.rules.has(other))?;
                let [a, b] = [a, b].map(|side| self.with(Add, side, 1 << 31));
                self.op(other, a, b)
            }
            MinS | MinU | MaxS | MaxU => {
                let less = self.op(if matches!(op, MinS | MaxS) { LtS } else { LtU }, a, b);
                self.builder.op(Select, &if matches!(op, MinS | MinU) { [less, a, b] } else { [less, b, a] })
            }
            FEq | FLt | FLe => {
                let order = self.call(op, &[a, b])?;
                self.with(if op == FEq { Eq } else { LtS }, order, u32::from(op == FLe))
            }
            _ => return None,
        })
    }

    fn product(&mut self, op: Op, a: NodeId, b: NodeId) -> Option<NodeId> {
        let quotient = if op == RemS { DivS } else { DivU };
        Some(match op {
            MulHu if !self.rules.has(MulHs) => {
                let [(a0, a1), (b0, b1)] = [a, b].map(|x| (self.with(And, x, 0xffff), self.with(ShrU, x, 16)));
                let mut add_product = |x: NodeId, y: NodeId, carried: NodeId, keep: (Op, u32)| {
                    let (product, part) = (self.op(Mul, x, y), self.with(keep.0, carried, keep.1));
                    self.op(Add, product, part)
                };
                let low = add_product(a0, b0, a, (And, 0));
                let first = add_product(a1, b0, low, (ShrU, 16));
                let second = add_product(a0, b1, first, (And, 0xffff));
                let high = add_product(a1, b1, first, (ShrU, 16));
                let carry = self.with(ShrU, second, 16);
                self.op(Add, high, carry)
            }
            // A negative operand read as unsigned adds the other one to the high word.
            MulHs | MulHu => {
                let (other, correct) = if op == MulHs { (MulHu, Sub) } else { (MulHs, Add) };
                let high = self.op(other, a, b);
                [(a, b), (b, a)].into_iter().fold(high, |high, (x, y)| {
                    let sign = self.with(ShrS, x, 31);
                    let excess = self.op(And, sign, y);
                    self.op(correct, high, excess)
                })
            }
            RemS | RemU if self.rules.has(quotient) && self.rules.has(Mul) => {
                let whole = self.op(quotient, a, b);
                let multiple = self.op(Mul, whole, b);
                self.op(Sub, a, multiple)
            }
            _ => self.call(op, &[a, b])?,
        })
    }
}
