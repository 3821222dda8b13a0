//! The pure operations in Cranelift's IR, each with the meaning that [`Op::evaluate`] gives it.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, I32, I64};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Value};
use cranelift_frontend::FunctionBuilder;

use super::emitter::FLAGS;
use crate::ir::{Op, Table};

/// Whether the integer comparison `op` holds.
pub(super) fn compare(builder: &mut FunctionBuilder, op: Op, a: Value, b: Value) -> Value {
    let condition = match op {
        Op::Eq => IntCC::Equal,
        Op::LtS => IntCC::SignedLessThan,
        Op::LtU => IntCC::UnsignedLessThan,
        Op::GeS => IntCC::SignedGreaterThanOrEqual,
        Op::GeU => IntCC::UnsignedGreaterThanOrEqual,
        _ => IntCC::NotEqual,
    };
    builder.ins().icmp(condition, a, b)
}

pub(super) fn emit(builder: &mut FunctionBuilder, op: Op, [a, b, c]: [Value; 3]) -> Value {
    match op {
        Op::Add => builder.ins().iadd(a, b),
        Op::Sub => builder.ins().isub(a, b),
        Op::Mul => builder.ins().imul(a, b),
        Op::MulHs | Op::MulHu => {
            let [a, b] = [a, b].map(|side| {
                if op == Op::MulHs { builder.ins().sextend(I64, side) } else { builder.ins().uextend(I64, side) }
            });
            let product = builder.ins().imul(a, b);
            let high = builder.ins().ushr_imm_u(product, 32);
            builder.ins().ireduce(I32, high)
        }
        Op::DivS | Op::DivU | Op::RemS | Op::RemU => divide(builder, op, a, b),
        Op::And => builder.ins().band(a, b),
        Op::Or => builder.ins().bor(a, b),
        Op::Xor => builder.ins().bxor(a, b),
        Op::Shl => builder.ins().ishl(a, b),
        Op::ShrU => builder.ins().ushr(a, b),
        Op::ShrS => builder.ins().sshr(a, b),
        Op::Rotr => builder.ins().rotr(a, b),
        Op::Eq | Op::Ne | Op::LtS | Op::LtU | Op::GeS | Op::GeU => {
            let holds = compare(builder, op, a, b);
            builder.ins().uextend(I32, holds)
        }
        Op::MinS => builder.ins().smin(a, b),
        Op::MinU => builder.ins().umin(a, b),
        Op::MaxS => builder.ins().smax(a, b),
        Op::MaxU => builder.ins().umax(a, b),
        Op::Abs => builder.ins().iabs(a),
        Op::Clz => builder.ins().clz(a),
        Op::Ctz => builder.ins().ctz(a),
        Op::Popcount => builder.ins().popcnt(a),
        Op::Bswap => builder.ins().bswap(a),
        Op::Select => builder.ins().select(a, b, c),
        Op::Lookup(table) => look_up(builder, table, a),
        _ => float(builder, op, a, b),
    }
}

/// The host traps on a zero divisor and on the overflow of a signed quotient, so those divide by one instead.
fn divide(builder: &mut FunctionBuilder, op: Op, a: Value, b: Value) -> Value {
    let one = builder.ins().iconst(I32, 1);
    let mut divisor = builder.ins().select(b, b, one);
    if matches!(op, Op::DivS | Op::RemS) {
        let (least, minus_one) = (builder.ins().bxor_imm_u(a, 0x8000_0000), builder.ins().bnot(b));
        let harmless = builder.ins().bor(least, minus_one);
        divisor = builder.ins().select(harmless, divisor, one);
    }
    let result = match op {
        Op::DivS => builder.ins().sdiv(a, divisor),
        Op::DivU => builder.ins().udiv(a, divisor),
        Op::RemS => builder.ins().srem(a, divisor),
        _ => builder.ins().urem(a, divisor),
    };
    let by_zero = if matches!(op, Op::DivS | Op::DivU) { builder.ins().iconst(I32, i64::from(u32::MAX)) } else { a };
    builder.ins().select(b, result, by_zero)
}

fn look_up(builder: &mut FunctionBuilder, table: Table, index: Value) -> Value {
    // Padded, so that every index that is decoded has an entry.
    let padded = Table::new(&(0..=table.index_mask()).map(|index| table.get(index)).collect::<Vec<_>>());
    let index = builder.ins().band_imm_u(index, i64::from(table.index_mask()));
    let index = builder.ins().uextend(I64, index);
    let (offset, start) = (
        builder.ins().ishl_imm_u(index, 2),
        builder.ins().iconst(I64, padded.entries().as_ptr().expose_provenance() as i64),
    );
    let entry = builder.ins().iadd(start, offset);
    builder.ins().load(I32, FLAGS, entry, 0)
}

fn float(builder: &mut FunctionBuilder, op: Op, a: Value, b: Value) -> Value {
    let [x, y] = [a, b].map(|word| builder.ins().bitcast(F32, MemFlagsData::new(), word));
    let result = match op {
        Op::FAdd => builder.ins().fadd(x, y),
        Op::FSub => builder.ins().fsub(x, y),
        Op::FMul => builder.ins().fmul(x, y),
        Op::FDiv => builder.ins().fdiv(x, y),
        Op::SToF => builder.ins().fcvt_from_sint(F32, a),
        Op::UToF => builder.ins().fcvt_from_uint(F32, a),
        Op::FToS => return builder.ins().fcvt_to_sint_sat(I32, x),
        Op::FToU => return builder.ins().fcvt_to_uint_sat(I32, x),
        _ => {
            let condition = match op {
                Op::FEq => FloatCC::Equal,
                Op::FLt => FloatCC::LessThan,
                _ => FloatCC::LessThanOrEqual,
            };
            let holds = builder.ins().fcmp(condition, x, y);
            return builder.ins().uextend(I32, holds);
        }
    };
    let (is_nan, nan) =
        (builder.ins().fcmp(FloatCC::Unordered, result, result), builder.ins().iconst(I32, 0x7fc0_0000));
    let word = builder.ins().bitcast(I32, MemFlagsData::new(), result);
    builder.ins().select(is_nan, nan, word)
}
