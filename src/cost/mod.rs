//! Area and delay of a formula's logic.

use cranelift_entity::EntityRef;

use crate::ir::{Formula, Gates, Op};

/// What a formula costs as combinational logic.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimate {
    pub area: Gates,
    pub delay_ns: f64,
}

impl Estimate {
    /// The cycles that the logic needs when `logic_ns` of each is left for it.
    pub fn latency(self, logic_ns: f64) -> u32 {
        ((self.delay_ns / logic_ns).ceil() as u32).max(1)
    }
}

/// The logic of `formula`, whose immediates have `immediate_bits` bits. Memory accesses are not part of it.
pub fn estimate(formula: &Formula, _immediate_bits: &[u8]) -> Estimate {
    let graph = &formula.graph;
    let (mut area, mut arrival) = (0.0, Vec::<f64>::with_capacity(graph.len()));
    for (_, node) in graph.iter() {
        let constant = node.args.last().is_some_and(|&arg| graph.as_constant(arg).is_some());
        let (gates, delay) = match node.op {
            Op::And | Op::Or | Op::Xor | Op::Shl | Op::ShrU | Op::ShrS | Op::Rotr if constant => (0.0, 0.0),
            Op::And | Op::Or => (43.0, 0.11),
            Op::Xor => (75.0, 0.15),
            Op::Select => (93.0, 0.45),
            Op::Eq | Op::Ne => (107.0, 0.49),
            Op::LtS | Op::LtU | Op::GeS | Op::GeU => (179.0, 0.7),
            Op::MinS | Op::MinU | Op::MaxS | Op::MaxU | Op::Clz | Op::Ctz | Op::Abs => (272.0, 1.15),
            Op::Shl | Op::ShrU | Op::ShrS | Op::Rotr => (334.0, 0.9),
            Op::Add | Op::Sub => (325.0, 0.9),
            Op::Popcount => (339.0, 2.22),
            Op::Lookup(table) => (0.3 * table.entries().len() as f64 * f64::from(table.set_bits().count_ones()), 1.17),
            Op::Mul => (6785.0, 3.81),
            Op::MulHs | Op::MulHu => (13000.0, 4.5),
            Op::DivS | Op::DivU | Op::RemS | Op::RemU => (14000.0, 45.0),
            op if op.is_float() => (9000.0, 8.0),
            _ => (0.0, 0.0),
        };
        area += gates;
        arrival.push(delay + node.args.iter().map(|arg| arrival[arg.index()]).fold(0.0, f64::max));
    }
    Estimate { area: Gates(area as u64), delay_ns: arrival.into_iter().fold(0.0, f64::max) }
}
