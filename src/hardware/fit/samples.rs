//! Random instructions to fit the costs on. They mix operators, widths and constants much as programs do.

use fastrand::Rng;

use crate::cost::netlist::positions;
use crate::error::Result;
use crate::ir::{Builder, Formula, Graph, NodeId, Op, Table};
use crate::machine::{CustomInstruction, ImmediateField, Machine};

const IMMEDIATE: ImmediateField = ImmediateField { bits: 5, signed: false, shift: 0, relative: false };

/// The sample of this number: mostly one instruction without registers, sometimes pipelined, sometimes several.
pub(super) fn sample(base: &Machine, number: u64) -> Result<Machine> {
    let mut random = Rng::with_seed(number);
    let count = if number % 16 == 15 { 4 } else { 1 };
    let product = number % 16 == 11;
    let mut instructions: Vec<_> = (0..count).map(|index| instruction(&mut random, index, product)).collect();
    if number % 8 == 3 {
        let least = if product { 2 } else { 2 + random.u32(..8) };
        instructions[0].stages = Some(base.latency_of(&instructions[0].does, &[IMMEDIATE.bits]).max(least));
    }
    base.extended_with(&instructions)
}

/// It starts with a multiplication if `product` is set.
fn instruction(random: &mut Rng, index: u64, product: bool) -> CustomInstruction {
    let mut graph = Graph::default();
    let mut maker =
        Maker { builder: Builder::new(&mut graph), random, inputs: 0, values: Vec::new(), multiplied: false };
    let mut last = maker.operand();
    if product {
        last = maker.product(last);
    }
    for _ in 0..maker.random.choice([1, 1, 2, 2, 3, 3, 4, 5, 6]).unwrap_or(1) {
        last = maker.step(last);
        maker.values.push(last);
    }
    let does = Formula::new(&graph, &[last], &[]);
    let immediates = does.graph.iter().filter(|(_, node)| node.op == Op::Immediate(0)).map(|_| IMMEDIATE).collect();
    CustomInstruction { name: format!("op{index}"), does, immediates, stages: Some(1), ..CustomInstruction::default() }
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
        match self.random.u8(..40) {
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
            _ if self.multiplied => self.binary(&[Op::Add], value),
            _ => self.product(value),
        }
    }

    fn product(&mut self, value: NodeId) -> NodeId {
        self.multiplied = true;
        match self.random.u8(..4) {
            0 | 1 => self.builder.with_constant(Op::Mul, value, self.random.u32(..) >> self.random.u32(..28) | 3),
            2 => self.binary(&[Op::Mul], value),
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
