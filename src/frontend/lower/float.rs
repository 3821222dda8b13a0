//! Lowers floating point: `float` to primitives, and wider ones to the runtime's routines under libgcc's names.

use super::Lowering;
use super::value::Value;
use crate::error::{Error, Result};
use crate::frontend::llvm::syntax::Extension::{self, Sign, Zero};
use crate::ir::Op::*;
use crate::ir::{NodeId, Op};

const SIGN: u32 = 1 << 31;

/// Intrinsics that are the C library's functions of the same name.
const LIBRARY: &str = "sqrt sin cos tan asin acos atan atan2 sinh cosh tanh pow exp exp2 exp10 log log2 log10 floor \
                       ceil trunc rint nearbyint round lround llround lrint llrint fma ldexp";

/// libgcc's name for the format of `bits` bits.
fn format_name(bits: u32) -> Result<&'static str> {
    match bits {
        32 => Ok("sf"),
        64 => Ok("df"),
        128 => Ok("tf"),
        _ => Err(Error::unsupported("half-precision arithmetic is not supported").remedy("use `float`")),
    }
}

/// The size in which the runtime converts an integer of `bits` bits, and libgcc's name for it.
fn integer_size(bits: u32) -> Result<(u32, &'static str)> {
    match bits {
        ..=32 => Ok((32, "si")),
        33..=64 => Ok((64, "di")),
        _ => Err(Error::unsupported("conversion between floats and integers of over 64 bits is not supported")),
    }
}

impl Lowering<'_, '_> {
    /// Calls the C library's function for the format of the first operand.
    pub(super) fn math(&mut self, name: &str, operands: &[&Value], bits: u32) -> Result<Value> {
        let suffix = match format_name(operands[0].bits)? {
            "sf" => "f",
            "df" => "",
            _ => "l",
        };
        Ok(self.call_routine(&format!("{name}{suffix}"), operands, bits))
    }

    pub(super) fn float(&mut self, op: Op, a: &Value, b: &Value) -> Result<Value> {
        Ok(match format_name(a.bits)? {
            "sf" => Value::word(self.builder.binary(op, a.words[0], b.words[0])),
            format => self.call_routine(&format!("__{}{format}3", &op.name()[1..]), &[a, b], a.bits),
        })
    }

    /// `a` with `op` applied to the word that holds its sign, and a mask of that bit or of all the others.
    fn with_sign(&mut self, op: Op, a: &Value, others: bool) -> Value {
        let (mut words, sign) = (a.words.clone(), SIGN >> (a.bits.wrapping_neg() % 32));
        let top = words.len() - 1;
        words[top] = self.builder.with_constant(op, words[top], if others { !sign } else { sign });
        Value::new(words, a.bits)
    }

    pub(super) fn float_negate(&mut self, a: &Value) -> Value {
        self.with_sign(Xor, a, false)
    }

    pub(super) fn float_compare(&mut self, predicate: &str, a: &Value, b: &Value) -> Result<NodeId> {
        let format = format_name(a.bits)?;
        let (holds, negated) = match predicate {
            "false" | "true" => (self.builder.constant(0), predicate == "true"),
            "oeq" | "une" => (self.ordered(format, FEq, a, b), predicate == "une"),
            "olt" | "uge" => (self.ordered(format, FLt, a, b), predicate == "uge"),
            "ogt" | "ule" => (self.ordered(format, FLt, b, a), predicate == "ule"),
            "ole" | "ugt" => (self.ordered(format, FLe, a, b), predicate == "ugt"),
            "oge" | "ult" => (self.ordered(format, FLe, b, a), predicate == "ult"),
            "one" | "ueq" => {
                let (below, above) = (self.ordered(format, FLt, a, b), self.ordered(format, FLt, b, a));
                (self.builder.binary(Or, below, above), predicate == "ueq")
            }
            "uno" | "ord" => {
                let (first, second) = (self.is_of_class(a, 3), self.is_of_class(b, 3));
                (self.builder.binary(Or, first, second), predicate == "ord")
            }
            _ => return Err(Error::input(format!("`{predicate}` is not a comparison of floats"))),
        };
        Ok(self.builder.with_constant(Xor, holds, negated.into()))
    }

    fn ordered(&mut self, format: &str, op: Op, a: &Value, b: &Value) -> NodeId {
        if a.bits == 32 {
            return self.builder.binary(op, a.words[0], b.words[0]);
        }
        let order = self.call_routine(&format!("__{}{format}2", &op.name()[1..]), &[a, b], 32).words[0];
        self.builder.with_constant(if op == FEq { Eq } else { LtS }, order, u32::from(op == FLe))
    }

    /// Whether `a` is of one of the classes in the mask of `llvm.is.fpclass`. Each is a range of magnitudes.
    fn is_of_class(&mut self, a: &Value, mask: u32) -> NodeId {
        let fraction = match a.bits {
            16 => 10,
            32 => 23,
            64 => 52,
            _ => 112,
        };
        let (end, normal) = (1u128 << (a.bits - 1), 1u128 << fraction);
        let starts = [0, 1, normal, end - normal, end - normal + 1, end - normal / 2, end];
        let mut sides = [[6, 7, 8, 9, 0, 1], [5, 4, 3, 2, 0, 1]].map(|classes| (classes.map(|bit| mask >> bit & 1), a));
        let magnitude = self.with_sign(And, a, true);
        let is_symmetric = sides[0].0 == sides[1].0;
        if is_symmetric {
            sides = [(sides[0].0, &magnitude), ([0; 6], a)];
        }
        let mut holds = self.builder.constant(0);
        for ((wanted, value), sign) in sides.into_iter().zip([0, end]) {
            let mut class = 0;
            for run in wanted.chunk_by(|x, y| x == y) {
                let (low, high) = (starts[class], starts[class + run.len()]);
                class += run.len();
                if run[0] == 1 {
                    let [low, length] =
                        [sign + low, high - low].map(|it| Value::constant(&mut self.builder, it, a.bits));
                    let within = if is_symmetric && high == end {
                        self.compare(GeU, value, &low)
                    } else {
                        let distance = self.plain(Sub, value, &low);
                        self.compare(LtU, &distance, &length)
                    };
                    holds = self.builder.binary(Or, holds, within);
                }
            }
        }
        holds
    }

    pub(super) fn float_resize(&mut self, a: &Value, bits: u32) -> Result<Value> {
        let (from, to) = (format_name(a.bits)?, format_name(bits)?);
        let verb = if bits > a.bits { "extend" } else { "trunc" };
        Ok(self.call_routine(&format!("__{verb}{from}{to}2"), &[a], bits))
    }

    pub(super) fn float_to_integer(&mut self, a: &Value, bits: u32, extension: Extension) -> Result<Value> {
        let (from, (size, to)) = (format_name(a.bits)?, integer_size(bits)?);
        let converted = match (a.bits, size, extension) {
            (32, 32, _) => Value::word(self.builder.op(if extension == Sign { FToS } else { FToU }, &a.words)),
            (_, _, Sign) => self.call_routine(&format!("__fix{from}{to}"), &[a], size),
            (_, _, Zero) => self.call_routine(&format!("__fixuns{from}{to}"), &[a], size),
        };
        Ok(converted.resized(&mut self.builder, bits, extension))
    }

    pub(super) fn integer_to_float(&mut self, a: &Value, bits: u32, extension: Extension) -> Result<Value> {
        let ((size, from), to) = (integer_size(a.bits)?, format_name(bits)?);
        let a = a.resized(&mut self.builder, size, extension);
        Ok(match (size, bits, extension) {
            (32, 32, _) => Value::word(self.builder.op(if extension == Sign { SToF } else { UToF }, &a.words)),
            (_, _, Sign) => self.call_routine(&format!("__float{from}{to}"), &[&a], bits),
            (_, _, Zero) => self.call_routine(&format!("__floatun{from}{to}"), &[&a], bits),
        })
    }

    /// The value, of `bits` bits, of the intrinsic whose name has these `parts`, if it is one of this file's.
    pub(super) fn float_intrinsic(&mut self, parts: &[&str], operands: &[Value], bits: u32) -> Result<Option<Value>> {
        Ok(Some(match (parts, operands) {
            (["fabs", ..], [a]) => self.with_sign(And, a, true),
            (["copysign", ..], [a, b]) if a.bits == b.bits => {
                let (mut result, sign) = (self.with_sign(And, a, true), self.with_sign(And, b, false));
                let top = result.words.len() - 1;
                result.words[top] = self.builder.binary(Or, result.words[top], sign.words[top]);
                result
            }
            (["fmuladd", ..], [a, b, c]) => {
                let product = self.float(FMul, a, b)?;
                self.float(FAdd, &product, c)?
            }
            (["canonicalize", ..], [a]) => a.clone(),
            (["is", "fpclass", ..], [a, mask]) if matches!(a.bits, 16 | 32 | 64 | 128) => {
                let mask = self.builder.graph.as_constant(mask.words[0]).unwrap_or(0);
                Value::truth(self.is_of_class(a, mask))
            }
            (["minnum" | "minimumnum", ..], [a, b]) => self.math("fmin", &[a, b], bits)?,
            (["maxnum" | "maximumnum", ..], [a, b]) => self.math("fmax", &[a, b], bits)?,
            (["roundeven", ..], [a]) => self.math("rint", &[a], bits)?,
            (["powi", ..], [a, exponent]) => {
                let exponent = self.integer_to_float(exponent, a.bits, Sign)?;
                self.math("pow", &[a, &exponent], bits)?
            }
            (["frexp", ..], [a]) => self.with_second_result("frexp", a, 32)?,
            (["modf", ..], [a]) => self.with_second_result("modf", a, a.bits)?,
            (["sincos", ..], [a]) => {
                let (sine, cosine) = (self.math("sin", &[a], a.bits)?, self.math("cos", &[a], a.bits)?);
                Value::new(sine.words.into_iter().chain(cosine.words).collect(), 2 * a.bits)
            }
            ([name, ..], [_, ..]) if LIBRARY.split(' ').any(|known| known == *name) => {
                self.math(name, &operands.iter().collect::<Vec<_>>(), bits)?
            }
            _ => return Ok(None),
        }))
    }

    /// Calls a library function that stores a second result of `bits` bits through its last argument.
    fn with_second_result(&mut self, name: &str, a: &Value, bits: u32) -> Result<Value> {
        let place = self.slot(16, 16);
        let mut result = self.math(name, &[a, &Value::word(place)], a.bits)?;
        result.words.extend(self.load_words(place, bits / 32));
        Ok(Value::new(result.words, a.bits + bits))
    }
}
