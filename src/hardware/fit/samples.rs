//! Random instructions to fit the costs on. They mix operators, widths and constants much as programs do.

use fastrand::Rng;

use crate::cost::netlist::positions;
use crate::error::Result;
use crate::ir::{Builder, Formula, Graph, NodeId, Op, Table};
use crate::machine::{CustomInstruction, ImmediateField, Machine};

const IMMEDIATE: ImmediateField = ImmediateField { bits: 5, signed: false, shift: 0, relative: false };

/// The sample of this number. Every eighth is a whole unit, and the others are one instruction, some with spare cycles.
pub(super) fn sample(base: &Machine, number: u64) -> Result<Machine> {
    let mut random = Rng::with_seed(number);
    let count = if number % 8 == 7 { random.u64(2..=9) } else { 1 };
    let products = match number % 32 {
        11 | 27 | 7 => 1,
        23 => 3,
        _ => 0,
    };
    let mut instructions: Vec<_> = (0..count).map(|index| instruction(&mut random, index, index < products)).collect();
    if number % 16 == 3 {
        instructions[0].stages = Some(base.latency_of(&instructions[0].does, &[IMMEDIATE.bits]) + random.u32(1..5));
    }
    base.extended_with(&instructions)
}

/// It starts with a multiplication if `product` is set.
fn instruction(random: &mut Rng, index: u64, product: bool) -> CustomInstruction {
    let mut graph = Graph::default();
    let multiplied = random.bool();
    let mut maker = Maker { builder: Builder::new(&mut graph), random, inputs: 0, values: Vec::new(), multiplied };
    let mut last = maker.operand();
    if product {
        last = maker.product(last);
    }
    for _ in 0..maker.pick(&[0, 1, 1, 1, 2, 2, 2, 3, 3, 4, 5, 6]) {
        last = maker.step(last);
        maker.values.push(last);
    }
    if !product && maker.values.len() == 1 {
        last = maker.packed(last);
    }
    let mut outputs = vec![last];
    if maker.random.u8(..10) == 0 {
        let other = maker.operand();
        outputs.push(maker.step(other));
    }
    let does = Formula::new(&graph, &outputs, &[]);
    let immediates = does.graph.iter().filter(|(_, node)| node.op == Op::Immediate(0)).map(|_| IMMEDIATE).collect();
    CustomInstruction { name: format!("op{index}"), does, immediates, ..CustomInstruction::default() }
}

struct Maker<'a> {
    builder: Builder<'a>,
    random: &'a mut Rng,
    inputs: u8,
    values: Vec<NodeId>,
    /// One multiplier is enough, as each takes synthesis long.
    multiplied: bool,
}

impl Maker<'_> {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    /// A new input or an earlier value, often shifted or narrowed.
    fn operand(&mut self) -> NodeId {
        if self.values.is_empty() || self.inputs < 4 && self.random.u8(..3) > 0 {
            self.values.push(self.builder.op(Op::Input(self.inputs), &[]));
            self.inputs += 1;
            return self.rewired(self.values[self.values.len() - 1]);
        }
        let earlier = self.values[self.random.usize(..self.values.len())];
        self.rewired(earlier)
    }

    fn rewired(&mut self, value: NodeId) -> NodeId {
        match self.random.u8(..12) {
            0..=2 => {
                let op = self.pick(&[Op::Shl, Op::ShrU, Op::ShrS, Op::Rotr]);
                self.builder.with_constant(op, value, self.random.u32(1..25))
            }
            3 => self.narrowed(value),
            _ => value,
        }
    }

    fn narrowed(&mut self, value: NodeId) -> NodeId {
        let bits = self.pick(&[8, 8, 12, 16, 16]);
        self.builder.extend(value, bits, self.random.bool())
    }

    fn step(&mut self, value: NodeId) -> NodeId {
        let value = self.rewired(value);
        match self.random.u8(..50) {
            0..=10 => self.binary(&[Op::Add, Op::Add, Op::Add, Op::Sub], value),
            11..=22 => self.binary(&[Op::Xor, Op::Xor, Op::And, Op::Or], value),
            23 | 24 => self.builder.with_constant(Op::Add, value, self.random.u32(..) >> self.random.u32(..32) | 1),
            25 | 26 => self.binary(&[Op::Eq, Op::LtU, Op::LtS, Op::MinS, Op::MaxU], value),
            27 => self.builder.with_constant(Op::MinS, value, self.random.u32(100..40_000)),
            28..=30 => {
                let (condition, other) = (self.binary(&[Op::Eq, Op::LtU, Op::LtS], value), self.operand());
                let changed = self.binary(&[Op::Add, Op::Xor, Op::Or], other);
                self.builder.op(Op::Select, &[condition, changed, other])
            }
            31 => self.binary(&[Op::Shl, Op::ShrU, Op::ShrS], value),
            32 => {
                let (op, amount) =
                    (self.pick(&[Op::Shl, Op::ShrU, Op::Rotr, Op::Add]), self.builder.op(Op::Immediate(0), &[]));
                self.builder.binary(op, value, amount)
            }
            33 => {
                let op = self.pick(&[Op::Abs, Op::Clz, Op::Popcount]);
                self.builder.op(op, &[value])
            }
            34 | 35 => {
                let table = self.table();
                self.builder.op(Op::Lookup(table), &[value])
            }
            36 | 37 => {
                let difference = self.binary(&[Op::Sub], value);
                self.builder.op(Op::Abs, &[difference])
            }
            38 | 39 => {
                let (choice, other) = (self.builder.op(Op::Immediate(0), &[]), self.operand());
                let choice = self.builder.with_constant(Op::And, choice, 1 << self.random.u32(..2));
                self.builder.op(Op::Select, &[choice, value, other])
            }
            40 => {
                let other = self.operand();
                let sign = self.builder.with_constant(Op::ShrS, value, 31);
                let kept = self.builder.binary(Op::And, other, sign);
                self.binary(&[Op::Add, Op::Sub, Op::Xor], kept)
            }
            41 | 42 => self.packed(value),
            43 | 44 => {
                let (op, shift) = (self.pick(&[Op::Xor, Op::Xor, Op::Or]), self.pick(&[Op::ShrU, Op::Shl, Op::Rotr]));
                let moved = self.builder.with_constant(shift, value, self.random.u32(1..20));
                self.builder.binary(op, value, moved)
            }
            45 => self.binary(&[Op::MinS, Op::MaxS, Op::MinU], value),
            _ if self.multiplied => self.binary(&[Op::Add], value),
            _ => self.product(value),
        }
    }

    /// Fields of `value` and of another operand, side by side.
    fn packed(&mut self, value: NodeId) -> NodeId {
        let (other, bits) = (self.operand(), self.pick(&[8, 16, 24]));
        let (low, high) = (self.builder.extend(value, bits, false), self.builder.with_constant(Op::Shl, other, bits));
        self.builder.binary(Op::Or, low, high)
    }

    fn product(&mut self, value: NodeId) -> NodeId {
        self.multiplied = true;
        match self.random.u8(..16) {
            0..=5 => self.builder.with_constant(Op::Mul, value, self.random.u32(..) >> self.random.u32(..28) | 3),
            6 => {
                let running = [1, 2, 4, 8, 16].into_iter().fold(value, |value, distance| {
                    let moved = self.builder.with_constant(Op::ShrU, value, distance);
                    self.builder.binary(Op::Or, value, moved)
                });
                self.builder.with_constant(Op::Mul, running, self.random.u32(..) | 3)
            }
            7..=9 => self.binary(&[Op::Mul], value),
            10 => self.binary(&[Op::MulHu, Op::MulHs], value),
            _ => {
                let other = self.operand();
                let (a, b) = (self.narrowed(value), self.narrowed(other));
                self.builder.binary(Op::Mul, a, b)
            }
        }
    }

    fn binary(&mut self, ops: &[Op], value: NodeId) -> NodeId {
        let (op, other) = (self.pick(ops), self.operand());
        self.builder.binary(op, value, other)
    }

    /// A substitution box, a smooth curve or a linear code.
    fn table(&mut self) -> Table {
        let (length, bits) = (self.pick(&[16, 32, 64, 128, 256, 256]), self.pick(&[4, 8, 8, 16]));
        let rows: Vec<u32> = (0..8).map(|_| self.random.u32(..)).collect();
        let entries: Vec<u32> = match self.random.u8(..5) {
            0 => (0..length).map(|index| positions(index).fold(0, |entry, bit| entry ^ rows[bit])).collect(),
            1 => (0..length)
                .map(|index| ((index * index) << bits) / (length * length))
                .map(|entry| entry as u32)
                .collect(),
            _ => (0..length).map(|_| self.random.u32(..1 << bits)).collect(),
        };
        Table::new(&entries)
    }
}
