//! Division by constants, as multiplies and shifts (Granlund and Montgomery, "Division by Invariant Integers using
//! Multiplication"). A remainder also reuses a quotient of the same operands.

use rustc_hash::FxHashSet;

use super::Context;
use super::simplify::simplify_flow;
use crate::ir::Op::*;
use crate::ir::{Builder, Function, NodeId};

pub fn run(function: &mut Function, context: &mut Context) -> bool {
    let graph = &function.graph;
    if !function.nodes().any(|node| matches!(graph[node].op, DivS | DivU | RemS | RemU)) {
        return false;
    }
    let mut quotients = FxHashSet::default();
    for (id, block) in &function.blocks {
        let divisions = block.nodes.iter().map(|&node| &graph[node]).filter(|node| matches!(node.op, DivS | DivU));
        quotients.extend(divisions.map(|node| (id, node.op, node.args.clone())));
    }
    let target = context.target;
    function.rebuild(true, |builder, at| {
        let node = &at.old[at.node];
        let (divide, high) = match node.op {
            DivS | RemS => (DivS, MulHs),
            DivU | RemU => (DivU, MulHu),
            _ => return None,
        };
        let (dividend, divisor) = (at.args[0], at.args[1]);
        let quotient = match builder.graph.as_constant(divisor) {
            Some(0) => return None,
            Some(constant) if divide == DivS && (constant as i32).unsigned_abs().is_power_of_two() => {
                by_signed_power_of_two(builder, dividend, constant as i32)
            }
            Some(constant) if divide == DivU && constant.is_power_of_two() => return None,
            Some(_) if target.latency(high) + 4 > target.latency(divide) => {
                context
                    .missed(node.line, "kept a division by a constant: a wide multiply is no faster on this machine");
                return None;
            }
            Some(constant) if divide == DivS => by_signed(builder, dividend, constant as i32),
            Some(constant) => by_unsigned(builder, dividend, constant),
            None if node.op != divide
                && quotients.contains(&(at.block, divide, node.args.clone()))
                && target.latency(Mul) < target.latency(node.op) =>
            {
                builder.binary(divide, dividend, divisor)
            }
            None => return None,
        };
        context.done(node.line, "replaced a division by cheaper operations");
        if node.op == divide {
            return Some(quotient);
        }
        let whole = builder.binary(Mul, quotient, divisor);
        Some(builder.binary(Sub, dividend, whole))
    });
    simplify_flow(function)
}

fn by_signed_power_of_two(builder: &mut Builder, dividend: NodeId, divisor: i32) -> NodeId {
    let shift = divisor.trailing_zeros();
    let mut quotient = dividend;
    if shift > 0 {
        // A negative dividend is first raised by the divisor less one, so that the shift rounds towards zero.
        let enough = builder.graph[dividend].bits.sign_bits >= shift;
        let sign = if enough { dividend } else { builder.with_constant(ShrS, dividend, 31) };
        let bias = builder.with_constant(ShrU, sign, 32 - shift);
        let biased = builder.binary(Add, dividend, bias);
        quotient = builder.with_constant(ShrS, biased, shift);
    }
    if divisor < 0 { builder.negate(quotient) } else { quotient }
}

/// The least shift, with its factor, for which `n * factor >> 32 + shift` is `n / divisor` for all `n` up to `limit`.
fn reciprocal(divisor: u32, limit: u32) -> (u64, u32) {
    let factor = |shift: u32| (1u128 << (32 + shift)).div_ceil(divisor.into());
    let error = |shift: u32| factor(shift) * u128::from(divisor) - (1 << (32 + shift));
    let shift = (0..32).find(|&shift| error(shift) * u128::from(limit) < 1 << (32 + shift)).unwrap_or(32);
    (factor(shift) as u64, shift)
}

fn by_unsigned(builder: &mut Builder, dividend: NodeId, divisor: u32) -> NodeId {
    if divisor > 1 << 31 {
        return builder.with_constant(GeU, dividend, divisor);
    }
    let (factor, shift) = reciprocal(divisor, builder.graph[dividend].bits.possible());
    if factor >> 32 != 0 && divisor.is_multiple_of(2) {
        let halved = builder.with_constant(ShrU, dividend, divisor.trailing_zeros());
        return by_unsigned(builder, halved, divisor >> divisor.trailing_zeros());
    }
    let high = builder.with_constant(MulHu, dividend, factor as u32);
    if factor >> 32 == 0 {
        return builder.with_constant(ShrU, high, shift);
    }
    // The factor has 33 bits, so the dividend is added once more, without overflow.
    let rest = builder.binary(Sub, dividend, high);
    let half = builder.with_constant(ShrU, rest, 1);
    let mean = builder.binary(Add, half, high);
    builder.with_constant(ShrU, mean, shift - 1)
}

fn by_signed(builder: &mut Builder, dividend: NodeId, divisor: i32) -> NodeId {
    let (least, greatest) = builder.graph[dividend].bits.signed_range();
    let (factor, shift) = reciprocal(divisor.unsigned_abs(), least.unsigned_abs().max(greatest.unsigned_abs()));
    let mut high = builder.with_constant(MulHs, dividend, factor as u32);
    if factor >> 31 != 0 {
        high = builder.binary(Add, high, dividend);
    }
    let floor = builder.with_constant(ShrS, high, shift);
    let negative = builder.with_constant(ShrU, dividend, 31);
    let quotient = builder.binary(Add, floor, negative);
    if divisor < 0 { builder.negate(quotient) } else { quotient }
}
