//! Test vectors: random and corner operands, encoded as real words and run by the simulator.

use fastrand::Rng;
use itertools::Itertools;

use super::extension::{Custom, Extension};
use crate::error::Result;
use crate::ir::Op;
use crate::machine::{Machine, Operation, Register};
use crate::sim::{self, MemoryAccess};

const CORNERS: [u32; 12] =
    [0, u32::MAX, 0x8000_0000, 1, 0x7fff_ffff, 0xffff, 0x8000_8000, 0xff, 0x80, 31, 32, 0x5555_5555];

pub(super) struct Vector {
    /// Its index in the extension.
    pub instruction: usize,
    pub word: u128,
    /// A word that differs from it in one bit, and is none of the extension's.
    pub foreign_word: Option<u128>,
    /// A value for every register input of the unit.
    pub inputs: Vec<u32>,
    pub results: Vec<u32>,
    /// In the order of the formula.
    pub accesses: Vec<MemoryAccess>,
}

/// `count` vectors, of the instructions in a random order.
pub(super) fn vectors(extension: &Extension, count: usize) -> Result<Vec<Vector>> {
    let (mut random, instructions) = (Rng::with_seed(0), extension.instructions.len());
    let mut numbers = (0..count).collect_vec();
    random.shuffle(&mut numbers);
    numbers
        .into_iter()
        .map(|number| vector(extension, number % instructions, number / instructions, &mut random))
        .collect()
}

/// Often a value at which logic changes course: a corner, an earlier operand, or close to a constant of the formula.
fn operand(custom: &Custom, earlier: &[u32], random: &mut Rng) -> u32 {
    let constants = custom.does.graph.iter().filter_map(|(id, _)| custom.does.graph.as_constant(id)).collect_vec();
    let near = |value: Option<&u32>, random: &mut Rng| value.unwrap_or(&0).wrapping_add_signed(random.i32(-1..=1));
    match random.u8(..12) {
        0 | 1 => near(random.choice(&CORNERS), random),
        2 => near(random.choice(earlier), random),
        3 => near(random.choice(&constants), random),
        4 => (random.i32(..) >> random.u32(..32)) as u32,
        5 => random.u32(..) << random.u32(..32),
        _ => random.u32(..),
    }
}

/// Every other vector of an instruction counts through the combinations of corners, until they run out.
fn vector(extension: &Extension, instruction: usize, round: usize, random: &mut Rng) -> Result<Vector> {
    let (machine, custom) = (extension.machine, &extension.instructions[instruction]);
    let radix = if custom.inputs <= 2 { CORNERS.len() } else { 4 };
    let is_corner = round % 2 == 1 && round / 2 < radix.pow(custom.inputs.min(4) as u32);
    let mut inputs = Vec::new();
    for index in 0..extension.inputs() {
        let corner = CORNERS[round / 2 / radix.pow(index as u32 % 4) % radix];
        inputs.push(if is_corner { corner } else { operand(custom, &inputs, random) });
    }
    let operation = operation(machine, custom, random);
    let word = machine.encode(&operation, 0, true)?;
    let mut registers = vec![0; machine.registers.len()];
    operation.inputs.iter().zip(&inputs).for_each(|(register, &value)| registers[register.index()] = value);
    let seed = random.u64(..);
    let memory = |address: u32| operand(custom, &inputs, &mut Rng::with_seed(seed ^ u64::from(address)));
    let (loads, stores): (Vec<_>, Vec<_>) =
        sim::step(machine, word, &mut registers, memory)?.into_iter().partition(|access| !access.store);
    let (mut loads, mut stores) = (loads.into_iter(), stores.into_iter());
    let accesses = custom.does.operations().filter_map(|op| match op {
        Op::Load { .. } => loads.next(),
        Op::Store(_) => stores.next(),
        _ => None,
    });
    let is_foreign = |&word: &u128| !extension.instructions.iter().any(|other| other.encoding.fixed.matches(word));
    Ok(Vector {
        instruction,
        word,
        foreign_word: Some(word ^ 1 << random.u32(..8 * custom.bytes)).filter(is_foreign),
        results: operation.outputs.iter().map(|register| registers[register.index()]).collect(),
        accesses: accesses.collect(),
        inputs,
    })
}

/// The instruction on distinct registers, but for those that it ties, and with random immediates.
fn operation(machine: &Machine, custom: &Custom, random: &mut Rng) -> Operation {
    let all = (0..machine.registers.len()).map(|number| Register(number as u16));
    let mut free = all.filter(|&register| register != machine.convention.zero).collect_vec();
    random.shuffle(&mut free);
    let output = |index: usize| {
        let tie = custom.ties.iter().find(|tie| usize::from(tie.0) == index);
        free[tie.map_or(custom.inputs + index, |tie| tie.1.into()) % free.len()]
    };
    Operation {
        instruction: custom.id,
        outputs: (0..custom.does.outputs.len()).map(output).collect(),
        inputs: free.iter().copied().cycle().take(custom.inputs).collect(),
        immediates: custom.immediates.iter().map(|field| field.truncate(operand(custom, &[], random))).collect(),
    }
}
