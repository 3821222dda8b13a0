//! Netlists against the formulas that they came from, by a plain evaluator, and estimates against known figures.

use cranelift_entity::SecondaryMap;
use fastrand::Rng;

use super::netlist::{Bit, CellId, Gate, Kind, Source};
use super::*;
use crate::ir::{Builder, Graph, NodeId, Op, Table};

const IMMEDIATE: Immediate = Immediate { bits: 6, signed: true, shift: 1 };

fn word(random: &mut Rng) -> u32 {
    match random.u8(..8) {
        0 => random.u32(..34),
        1 => 1 << random.u32(..32),
        2 => u32::MAX >> random.u32(..32),
        3 => random.u32(..3).wrapping_neg(),
        4 => random.u32(..) << random.u32(..32),
        _ => random.u32(..),
    }
}

/// The results of one instruction of `unit`, whatever their timing.
fn evaluate(unit: &Unit, instruction: usize, inputs: &[u32], immediate: u32) -> Vec<u32> {
    let mut values: SecondaryMap<CellId, u64> = SecondaryMap::new();
    let read = |values: &SecondaryMap<CellId, u64>, bits: &[Bit]| {
        let value =
            |bit: &Bit| bit.cell().map_or(0, |cell| values[cell] >> bit.position() & 1) ^ u64::from(bit.is_inverted());
        bits.iter().rev().fold(0u64, |word, bit| word << 1 | value(bit))
    };
    for (id, cell) in unit.netlist.live_cells() {
        assert!(cell.drivers().iter().all(|&driver| unit.netlist.cells[driver].last_stage() <= cell.stage));
        let operands: Vec<u64> = cell.operands.iter().map(|operand| read(&values, operand)).collect();
        values[id] = cell.live
            & match cell.kind {
                Kind::Source(Source::Register(index)) => inputs[usize::from(index)].into(),
                Kind::Source(Source::Immediate { .. }) => immediate.into(),
                Kind::Source(source) => u64::from(source == Source::Selected(instruction)),
                Kind::Gate(Gate::And) => operands[0] & operands[1],
                Kind::Gate(Gate::Or) => operands[0] | operands[1],
                Kind::Gate(Gate::Xor) => operands[0] ^ operands[1],
                Kind::Mux => operands[usize::from(operands[2] == 0)],
                Kind::Any => u64::from(operands[0] != 0),
                Kind::Less => u64::from(operands[0] < operands[1]),
                Kind::Sum { products } => {
                    let (factors, addends) = operands.split_at(2 * products);
                    factors
                        .chunks(2)
                        .map(|pair| pair[0].wrapping_mul(pair[1]))
                        .chain(addends.iter().copied())
                        .fold(0, u64::wrapping_add)
                }
                Kind::Rom(rom) => rom.get(operands[0] as u32).into(),
                Kind::Load => unreachable!(),
            };
    }
    let is_own = |pin| matches!(pin, Pin::Result { latency, .. } if latency == unit.instructions[instruction].latency);
    unit.outputs.iter().filter(|output| is_own(output.pin)).map(|output| read(&values, &output.bits) as u32).collect()
}

fn formula(build: impl FnOnce(&mut Builder, [NodeId; 3]) -> Vec<NodeId>) -> Formula {
    let mut graph = Graph::default();
    let mut builder = Builder::new(&mut graph);
    let inputs = [0, 1, 2].map(|index| builder.op(Op::Input(index), &[]));
    let outputs = build(&mut builder, inputs);
    Formula::new(&graph, &outputs, &[])
}

fn single(op: Op) -> Formula {
    formula(|builder, inputs| vec![builder.op(op, &inputs[..op.arity().unwrap()])])
}

fn unit_of(formulas: &[Formula], latency: u32) -> Unit {
    let designs = formulas.iter().map(|does| Design { does, immediates: vec![IMMEDIATE], latency, slot: 0 });
    Unit::new(&designs.collect::<Vec<_>>(), 2.8)
}

fn random_table(random: &mut Rng) -> Table {
    let (rows, noise) = ([(); 6].map(|()| word(random)), word(random));
    let linear = |index: u64| netlist::positions(index).fold(rows[5], |entry, bit| entry ^ rows[bit]);
    let entries: Vec<u32> = (0..random.u64(1..=32)).map(|index| linear(index) ^ random.u32(..) & noise).collect();
    Table::new(&entries)
}

fn random_formula(random: &mut Rng) -> Formula {
    use Op::*;
    let common = [Add, Add, Sub, Mul, Shl, ShrS, ShrU, And, LtU, Lookup(random_table(random))];
    formula(|builder, inputs| {
        let mut values = inputs.to_vec();
        values.push(builder.op(Immediate(0), &[]));
        for _ in 0..random.usize(1..9) {
            let op =
                if random.u8(..4) == 0 { Op::ARITHMETIC[random.usize(..32)].0 } else { common[random.usize(..10)] };
            let operand = |_| {
                let (last, any) = (values[values.len() - 1], values[random.usize(..values.len())]);
                match random.u8(..6) {
                    0 => builder.constant(word(random)),
                    1 => builder.extend(any, random.u32(1..20), random.bool()),
                    2 | 3 => last,
                    _ => any,
                }
            };
            let args: Vec<NodeId> = (0..op.arity().unwrap()).map(operand).collect();
            values.push(builder.op(op, &args));
        }
        vec![values[values.len() - 1], values[random.usize(..values.len())]]
    })
}

#[test]
fn narrowed_pipelined_and_shared_logic_keeps_every_value() {
    let mut random = Rng::with_seed(1);
    for round in 0..3000 {
        let formulas: Vec<Formula> =
            (0..if round % 10 == 0 { 5 } else { 1 }).map(|_| random_formula(&mut random)).collect();
        let unit = unit_of(&formulas, random.u32(1..4));
        for (index, does) in formulas.iter().enumerate().flat_map(|entry| [entry; 12]) {
            let (inputs, field) = ([(); 3].map(|()| word(&mut random)), random.u32(..64));
            let expected = does.evaluate(&inputs, &[((field << 26) as i32 >> 25) as u32]);
            assert_eq!(evaluate(&unit, index, &inputs, field), expected[..], "round {round}, {inputs:x?}: {does:#?}");
        }
    }
}

#[test]
fn every_operation_agrees_with_its_definition() {
    let mut random = Rng::with_seed(2);
    let float = |random: &mut Rng| {
        let exponent =
            random.choice([0, 0, 1, 2, 24, 64, 103, 126, 127, 128, 150, 157, 158, 159, 190, 254, 255]).unwrap();
        word(random) & 0x807f_ffff | exponent << 23
    };
    for (op, name) in Op::ARITHMETIC {
        let unit = unit_of(&[single(op)], 1);
        for round in 0..if op.is_float() { 6000 } else { 600 } {
            let inputs @ [a, b, c] =
                [(); 3].map(|()| if round % 3 == 0 { word(&mut random) } else { float(&mut random) });
            assert_eq!(evaluate(&unit, 0, &inputs, 0), [op.evaluate(a, b, c)], "{name} of {inputs:x?}");
        }
    }
}

#[test]
fn estimates_are_near_the_synthesised_operators() {
    let three_way = formula(|builder, [a, b, c]| {
        let sum = builder.binary(Op::Add, a, b);
        vec![builder.binary(Op::Add, sum, c)]
    });
    let measured = [(single(Op::Add), 331.0, 1.41), (three_way, 619.0, 1.93), (single(Op::Mul), 6785.0, 3.81)];
    for (does, gates, ns) in measured {
        let Estimate { area, delay_ns } = estimate(&does, &[]);
        assert!((area.0 as f64 / gates - 1.0).abs() < 0.25 && (delay_ns / ns - 1.0).abs() < 0.25, "{area} {delay_ns}");
    }
}

/// Synthesis gives 2.87 ns for this unit: the sign's fan-out keeps the two carry chains from overlapping.
#[test]
fn a_derived_latency_leaves_a_margin() {
    let distance = formula(|builder, [a, b, _]| {
        let difference = builder.binary(Op::Sub, a, b);
        vec![builder.op(Op::Abs, &[difference])]
    });
    let estimated = unit_of(std::slice::from_ref(&distance), 1).estimate().delay_ns;
    assert!((estimated / 2.87 - 1.0).abs() < 0.1, "{estimated}");
    let bare = estimate(&distance, &[]).delay_ns;
    assert_eq!((stages(&distance, &[], 1.1 * bare), stages(&distance, &[], 1.2 * bare)), (2, 1));
}

#[test]
fn a_pipelined_tree_is_smaller_beside_slower_logic() {
    let scale = formula(|builder, [a, ..]| vec![builder.with_constant(Op::Mul, a, 0x19_660d)]);
    let chain = formula(|builder, [a, b, _]| {
        vec![[Op::Add, Op::MinU, Op::Sub, Op::MaxS].into_iter().fold(a, |value, op| builder.binary(op, value, b))]
    });
    let saved = |designs: &[Design]| -Unit::new(designs, 2.8).bill().area[Part::TreeSlack as usize];
    let design = |does, latency| Design { does, immediates: Vec::new(), latency, slot: 0 };
    assert!(saved(&[design(&scale, 2), design(&chain, 1)]) > saved(&[design(&scale, 2)]) + 500.0);
}

#[test]
fn wiring_is_free_and_narrow_operators_are_small() {
    let area = |build: &dyn Fn(&mut Builder, NodeId, NodeId) -> NodeId| {
        estimate(&formula(|builder, [a, b, _]| vec![build(builder, a, b)]), &[]).area.0
    };
    let packed = area(&|builder, a, b| {
        let (low, high) = (builder.with_constant(Op::And, a, 0xffff), builder.with_constant(Op::Shl, b, 16));
        builder.binary(Op::Add, low, high)
    });
    assert_eq!(packed, 0);
    let low_byte = area(&|builder, a, b| {
        let product = builder.binary(Op::Mul, a, b);
        builder.with_constant(Op::And, product, 0xff)
    });
    assert!(10 * low_byte < area(&|builder, a, b| builder.binary(Op::Mul, a, b)));
    assert!(
        area(&|builder, a, _| builder.with_constant(Op::Mul, a, 255))
            <= area(&|builder, a, b| builder.binary(Op::Sub, a, b))
    );
}

#[test]
fn a_table_costs_what_its_contents_need() {
    let area = |entries: Vec<u32>| estimate(&single(Op::Lookup(Table::new(&entries))), &[]).area.0;
    let crc = |byte: u32| (0..8).fold(byte, |crc, _| (crc >> 1) ^ (0xedb8_8320 * (crc & 1)));
    assert!(area((0..256).map(crc).collect()) < 200);
    let mut random = Rng::with_seed(3);
    let bytes: Vec<u32> = (0..256).map(|_| random.u32(..256)).collect();
    let round_entry = |&byte: &u32| {
        let double = (byte << 1) ^ (0x11b * (byte >> 7));
        double << 24 | byte << 16 | byte << 8 | (double ^ byte)
    };
    let (round_table, substitution) = (area(bytes.iter().map(round_entry).collect()), area(bytes));
    assert!(substitution > 400 && round_table < substitution + 200, "{substitution} {round_table}");
}

#[test]
fn rotations_of_a_table_are_one_rom() {
    let mut random = Rng::with_seed(4);
    let entries: Vec<u32> = (0..256).map(|_| random.u32(..1 << 12)).collect();
    let rotated: Vec<u32> = entries.iter().map(|entry| entry.rotate_right(8)).collect();
    let tables = [entries, rotated].map(|entries| Op::Lookup(Table::new(&entries)));
    let both = formula(|builder, [index, ..]| tables.map(|table| builder.op(table, &[index])).to_vec());
    assert_eq!(estimate(&both, &[]), estimate(&single(tables[0]), &[]));
}

#[test]
fn instructions_share_a_multiplier_that_has_registers_inside() {
    let accumulate = formula(|builder, [a, b, c]| {
        let product = builder.binary(Op::Mul, b, c);
        vec![builder.binary(Op::Add, product, a)]
    });
    assert_eq!(stages(&accumulate, &[], 2.8), 2);
    let (alone, both) =
        (unit_of(&[single(Op::Mul)], 2).estimate(), unit_of(&[single(Op::Mul), accumulate], 2).estimate());
    assert!(alone.delay_ns < 2.8 && both.area.0 < alone.area.0 * 5 / 4, "{alone:?} {both:?}");
}
