//! Arithmetic on integers of several whole words, lowest first.
//!
//! Each operation is written once for any length. The builder folds away what constant and empty words make needless,
//! which leaves the usual short sequences for one and two words.

use smallvec::{SmallVec, smallvec};

use crate::ir::Op::*;
use crate::ir::{Builder, NodeId, Op};

pub type Words = SmallVec<[NodeId; 2]>;

/// `value` in `length` words.
pub fn constant(builder: &mut Builder, value: u128, length: usize) -> Words {
    (0..length as u32).map(|index| builder.constant(value.unbounded_shr(32 * index) as u32)).collect()
}

/// The value of `x`, if it is a constant below 2^128.
pub fn as_constant(builder: &Builder, x: &[NodeId]) -> Option<u128> {
    let push = |high: u128, &word| Some(high.checked_mul(1 << 32)? | u128::from(builder.graph.as_constant(word)?));
    x.iter().rev().try_fold(0, push)
}

fn is(builder: &Builder, x: &[NodeId], word: u32) -> bool {
    x.iter().all(|&node| builder.graph.as_constant(node) == Some(word))
}

/// All ones if `x` is negative, else zero.
pub fn sign(builder: &mut Builder, x: &[NodeId]) -> NodeId {
    builder.with_constant(ShrS, x[x.len() - 1], 31)
}

/// Whether `x` is its low word with the sign extended.
pub fn is_one_signed_word(builder: &mut Builder, x: &[NodeId]) -> bool {
    x.len() == 1 || {
        let sign = sign(builder, &x[..1]);
        x[1..].iter().all(|&word| word == sign)
    }
}

pub fn bitwise(builder: &mut Builder, op: Op, x: &[NodeId], y: &[NodeId]) -> Words {
    x.iter().zip(y).map(|(&x, &y)| builder.binary(op, x, y)).collect()
}

pub fn select(builder: &mut Builder, condition: NodeId, x: &[NodeId], y: &[NodeId]) -> Words {
    x.iter().zip(y).map(|(&x, &y)| builder.op(Select, &[condition, x, y])).collect()
}

/// The sum of two words, and its carry.
fn add_words(builder: &mut Builder, x: NodeId, y: NodeId) -> (NodeId, NodeId) {
    let (x, y) = if builder.graph.as_constant(x).is_some() { (y, x) } else { (x, y) };
    let sum = builder.binary(Add, x, y);
    let carry = match builder.graph.as_constant(y) {
        _ if builder.graph[x].bits.possible().checked_add(builder.graph[y].bits.possible()).is_some() => {
            builder.constant(0)
        }
        Some(1) => builder.with_constant(Eq, sum, 0),
        Some(u32::MAX) => builder.with_constant(Ne, x, 0),
        // Comparing with the addend lets the sum overwrite an accumulator.
        None if builder.graph[x].op == Param => builder.binary(LtU, sum, y),
        _ => builder.binary(LtU, sum, x),
    };
    (sum, carry)
}

pub fn add(builder: &mut Builder, x: &[NodeId], y: &[NodeId]) -> Words {
    if x.len() > 1 && is(builder, y, u32::MAX) {
        let one = constant(builder, 1, x.len());
        return subtract(builder, x, &one);
    }
    let (mut sum, mut carry, top) = (Words::new(), builder.constant(0), x.len() - 1);
    for (&x, &y) in x[..top].iter().zip(y) {
        let (partial, first) = add_words(builder, x, y);
        let (word, second) = add_words(builder, partial, carry);
        sum.push(word);
        carry = builder.binary(Or, first, second);
    }
    let partial = builder.binary(Add, x[top], y[top]);
    sum.push(builder.binary(Add, partial, carry));
    sum
}

pub fn subtract(builder: &mut Builder, x: &[NodeId], y: &[NodeId]) -> Words {
    let (mut difference, mut borrow) = (Words::new(), builder.constant(0));
    for (&minuend, &subtrahend) in x.iter().zip(y) {
        // Each borrow comes first, so that the difference can overwrite the minuend.
        let first = builder.binary(LtU, minuend, subtrahend);
        let partial = builder.binary(Sub, minuend, subtrahend);
        let second = builder.binary(LtU, partial, borrow);
        difference.push(builder.binary(Sub, partial, borrow));
        borrow = builder.binary(Or, first, second);
    }
    difference
}

/// `-x` if `mask` is all ones, and `x` if it is zero.
pub fn negate_if(builder: &mut Builder, mask: NodeId, x: &[NodeId]) -> Words {
    let mask: Words = smallvec![mask; x.len()];
    let flipped = bitwise(builder, Xor, x, &mask);
    subtract(builder, &flipped, &mask)
}

/// The word that extends a sign is 0 or -1, so it selects rather than multiplies.
fn multiply_words(builder: &mut Builder, x: NodeId, y: NodeId) -> NodeId {
    if [x, y].iter().any(|&word| builder.graph[word].bits.sign_bits == 32) {
        let selected = builder.binary(And, x, y);
        return builder.negate(selected);
    }
    builder.binary(Mul, x, y)
}

/// The low half of the product, by long multiplication.
pub fn multiply(builder: &mut Builder, x: &[NodeId], y: &[NodeId]) -> Words {
    if x.len() == 2 && !is(builder, &[x[1], y[1]], 0) && [x, y].iter().all(|it| is_one_signed_word(builder, it)) {
        let low = builder.binary(Mul, x[0], y[0]);
        let fits = builder.graph[x[0]].bits.sign_bits + builder.graph[y[0]].bits.sign_bits > 33;
        return smallvec![low, if fits { sign(builder, &[low]) } else { builder.binary(MulHs, x[0], y[0]) }];
    }
    let zero = builder.constant(0);
    let mut product: Words = smallvec![zero; x.len()];
    for (row, &multiplier) in y.iter().enumerate() {
        let mut carry = zero;
        for (column, &multiplicand) in (row..x.len()).zip(x) {
            let mut term: Words = smallvec![multiply_words(builder, multiplicand, multiplier)];
            if column + 1 < x.len() {
                term.push(builder.binary(MulHu, multiplicand, multiplier));
            }
            for addend in [carry, product[column]] {
                term = add(builder, &term, &[addend, zero][..term.len()]);
            }
            (product[column], carry) = (term[0], term[term.len() - 1]);
        }
    }
    product
}

/// The 32 bits that start `amount` bits, 0 to 31, into the pair.
pub fn funnel(builder: &mut Builder, high: NodeId, low: NodeId, amount: u32) -> NodeId {
    if amount == 0 {
        return low;
    }
    if builder.graph[high].op == ShrS && is_one_signed_word(builder, &[low, high]) {
        return builder.with_constant(ShrS, low, amount);
    }
    let (down, up) = (builder.with_constant(ShrU, low, amount), builder.with_constant(Shl, high, 32 - amount));
    builder.binary(Or, down, up)
}

/// What a shift brings in.
fn filler(builder: &mut Builder, op: Op, x: &[NodeId]) -> NodeId {
    if op == ShrS { sign(builder, x) } else { builder.constant(0) }
}

pub fn shift_by(builder: &mut Builder, op: Op, x: &[NodeId], amount: u32) -> Words {
    let filler = filler(builder, op, x);
    let word = |index: i64| usize::try_from(index).ok().and_then(|index| x.get(index)).copied().unwrap_or(filler);
    let start = if op == Shl { -i64::from(amount) } else { i64::from(amount) };
    let lowest = start.div_euclid(32);
    let sources = lowest..lowest + x.len() as i64;
    sources.map(|index| funnel(builder, word(index + 1), word(index), start.rem_euclid(32) as u32)).collect()
}

/// The bits of `word` that a shift by `amount` modulo 32 moves into the next word.
pub fn spilled(builder: &mut Builder, op: Op, word: NodeId, amount: NodeId) -> NodeId {
    let back = if op == Shl { ShrU } else { Shl };
    if builder.graph[amount].bits.ones & 31 != 0 {
        let rest = builder.negate(amount);
        return builder.binary(back, word, rest);
    }
    // In two steps, since no one shift can move a word by 32.
    let (once, rest) = (builder.with_constant(back, word, 1), builder.with_constant(Xor, amount, u32::MAX));
    builder.binary(back, once, rest)
}

/// Shifts within words, then by whole words as each higher bit of the amount says.
pub fn shift(builder: &mut Builder, op: Op, x: &[NodeId], amount: NodeId) -> Words {
    if let [word] = *x {
        return smallvec![builder.binary(op, word, amount)];
    }
    if let Some(amount) = builder.graph.as_constant(amount) {
        return shift_by(builder, op, x, amount);
    }
    let mut shifted = Words::new();
    for (index, &word) in x.iter().enumerate() {
        let neighbour = x.get(if op == Shl { index.wrapping_sub(1) } else { index + 1 });
        let own = builder.binary(if op == ShrS && neighbour.is_some() { ShrU } else { op }, word, amount);
        shifted.push(neighbour.map_or(own, |&neighbour| {
            let spilled = spilled(builder, op, neighbour, amount);
            builder.binary(Or, own, spilled)
        }));
    }
    for step in (5..).map(|bit| 1 << bit).take_while(|&step| step < 32 * x.len() as u32) {
        let (condition, moved) = (builder.with_constant(And, amount, step), shift_by(builder, op, &shifted, step));
        shifted = select(builder, condition, &moved, &shifted);
    }
    shifted
}

pub fn compare(builder: &mut Builder, op: Op, x: &[NodeId], y: &[NodeId]) -> NodeId {
    if is_one_signed_word(builder, x) && is_one_signed_word(builder, y) {
        return builder.binary(op, x[0], y[0]);
    }
    match op {
        Eq | Ne => {
            let (join, expected) = if is(builder, y, u32::MAX) { (And, u32::MAX) } else { (Or, 0) };
            let terms = if join == And { x.into() } else { bitwise(builder, Xor, x, y) };
            let joined = terms[1..].iter().fold(terms[0], |joined, &term| builder.binary(join, joined, term));
            builder.with_constant(op, joined, expected)
        }
        _ => {
            let is_strict = matches!(op, LtS | LtU);
            let unsigned = if is_strict { LtU } else { GeU };
            let mut holds = builder.binary(unsigned, x[0], y[0]);
            for index in 1..x.len() {
                let op = if index + 1 == x.len() { op } else { unsigned };
                holds = match builder.graph.as_constant(holds) {
                    Some(on_a_tie) if (on_a_tie == 0) == is_strict => builder.binary(op, x[index], y[index]),
                    Some(_) => builder.binary(op.negated().unwrap_or(op), y[index], x[index]),
                    None => {
                        let (tied, decided) =
                            (builder.binary(Eq, x[index], y[index]), builder.binary(op, x[index], y[index]));
                        builder.op(Select, &[tied, holds, decided])
                    }
                };
            }
            holds
        }
    }
}

/// `Clz` or `Ctz` of all the words. It picks the word first, as counting is dear on a machine without it.
pub fn count_zeros(builder: &mut Builder, op: Op, x: &[NodeId]) -> NodeId {
    let word = |place: usize| x[if op == Clz { x.len() - 1 - place } else { place }];
    let last = x.len() - 1;
    let mut found: Words = smallvec![word(last), builder.constant(32 * last as u32)];
    for place in (0..last).rev() {
        let skipped = builder.constant(32 * place as u32);
        found = select(builder, word(place), &[word(place), skipped], &found);
    }
    let within = builder.op(op, &[found[0]]);
    builder.binary(Add, within, found[1])
}

/// The unsigned quotient and remainder by restoring division, a bit at a time.
pub fn divide(builder: &mut Builder, x: &[NodeId], y: &[NodeId]) -> (Words, Words) {
    let (length, zero) = (x.len(), builder.constant(0));
    let divisor: Words = y.iter().copied().chain([zero]).collect();
    let mut pair: Words = x.iter().copied().chain(std::iter::repeat_n(zero, length + 1)).collect();
    for _ in 0..32 * length {
        pair = shift_by(builder, Shl, &pair, 1);
        let fits = compare(builder, GeU, &pair[length..], &divisor);
        let reduced = subtract(builder, &pair[length..], &divisor);
        let rest = select(builder, fits, &reduced, &pair[length..]);
        pair[length..].copy_from_slice(&rest);
        pair[0] = builder.binary(Or, pair[0], fits);
    }
    (pair[..length].into(), pair[length..2 * length].into())
}

/// The unsigned quotient of two words by a constant of 2 to 2^63 (Granlund and Montgomery, "Division by Invariant
/// Integers using Multiplication").
pub fn divide_by(builder: &mut Builder, x: &[NodeId], divisor: u64) -> Words {
    let (divisor, log) = (u128::from(divisor), divisor.ilog2());
    if divisor.is_power_of_two() {
        return shift_by(builder, ShrU, x, log);
    }
    let high_product = |builder: &mut Builder, factor: u128| -> Words {
        let zero = builder.constant(0);
        let factor = constant(builder, factor, 4);
        multiply(builder, &[x[0], x[1], zero, zero], &factor)[2..].into()
    };
    let factor = (1u128 << (64 + log)).div_ceil(divisor);
    if factor * divisor - (1 << (64 + log)) <= 1 << log {
        let high = high_product(builder, factor);
        return shift_by(builder, ShrU, &high, log);
    }
    let high = high_product(builder, (((2 << log) - divisor) << 64) / divisor + 1);
    let rest = subtract(builder, x, &high);
    let half = shift_by(builder, ShrU, &rest, 1);
    let sum = add(builder, &half, &high);
    shift_by(builder, ShrU, &sum, log)
}
