//! The special cases of an instruction: what it does when an operand is zero or neutral, a small immediate has one of
//! its values, or all results but one are ignored. `sltiu rd, rs1, 1` becomes a test for zero in this way.

use itertools::Itertools;
use smallvec::SmallVec;

use crate::ir::{Formula, Op};
use crate::machine::{Instruction, InstructionId};

/// Immediates are tried with every value while they have this many bits between them.
const NARROW_BITS: u8 = 6;

/// An instruction with some operands fixed.
#[derive(Clone, Debug)]
pub struct Variant {
    pub instruction: InstructionId,
    /// What is left of its meaning. The operands keep their numbers.
    pub does: Formula,
    pub inputs: SmallVec<[Option<u32>; 4]>,
    pub immediates: SmallVec<[Option<u32>; 2]>,
    /// The instruction's output that each output of `does` is.
    pub outputs: SmallVec<[u8; 4]>,
}

impl Variant {
    /// The instruction as it is, then each of its special cases that the plain one would not match.
    pub fn all(id: InstructionId, instruction: &Instruction) -> Vec<Self> {
        let plain = Self {
            instruction: id,
            does: instruction.does.clone(),
            inputs: smallvec::smallvec![None; instruction.inputs],
            immediates: smallvec::smallvec![None; instruction.immediates.len()],
            outputs: (0..instruction.does.outputs.len() as u8).collect(),
        };
        let mut all = vec![plain];
        let mut budget = NARROW_BITS;
        let by_width = instruction.immediates.iter().enumerate().sorted_by_key(|(_, field)| field.bits);
        for (index, field) in by_width {
            let values: Vec<u32> = match budget.checked_sub(field.bits) {
                Some(rest) => {
                    budget = rest;
                    (0..1u32 << field.bits).map(|value| field.truncate(value << field.shift)).collect()
                }
                None => [0, 1, u32::MAX].into_iter().filter(|&value| field.fits(value)).collect(),
            };
            let leaf = Op::Immediate(index as u8);
            let fixed =
                all.iter().cartesian_product(&values).filter_map(|(variant, &value)| variant.fixing(leaf, value));
            all.extend(fixed.collect_vec());
        }
        if instruction.does.outputs.len() > 1 && instruction.does.is_pure() {
            all.extend(all.iter().flat_map(Self::single_outputs).collect_vec());
        }
        // Other neutral values need a register, so only the plain instruction tries them.
        let operands = (0..instruction.inputs as u8).map(Op::Input);
        let mut fixed = all
            .iter()
            .cartesian_product(operands.clone())
            .filter_map(|(variant, leaf)| variant.fixing(leaf, 0))
            .collect_vec();
        fixed.extend(operands.cartesian_product([1, u32::MAX]).filter_map(|(leaf, value)| all[0].fixing(leaf, value)));
        all.extend(fixed);
        let mut seen = rustc_hash::FxHashSet::default();
        all.retain(|variant| {
            let nodes = variant.does.graph.iter().map(|(_, node)| (node.op, node.args.clone())).collect_vec();
            seen.insert((nodes, variant.does.outputs.clone()))
        });
        all
    }

    /// With `leaf` fixed, if that changes the operations and keeps every load: one whose value is not needed would
    /// still run, and could fault.
    fn fixing(&self, leaf: Op, value: u32) -> Option<Self> {
        let does = self.does.substituted(|op| (op == leaf).then_some(Op::Const(value)));
        let loads = |does: &Formula| does.operations().filter(|op| matches!(op, Op::Load { .. })).count();
        if does.operations().eq(self.does.operations()) || loads(&does) < loads(&self.does) {
            return None;
        }
        let mut fixed = Self {
            does,
            inputs: self.inputs.clone(),
            immediates: self.immediates.clone(),
            outputs: self.outputs.clone(),
            ..*self
        };
        match leaf {
            Op::Input(index) => fixed.inputs[usize::from(index)] = Some(value),
            Op::Immediate(index) => fixed.immediates[usize::from(index)] = Some(value),
            _ => {}
        }
        Some(fixed)
    }

    fn single_outputs(&self) -> impl Iterator<Item = Self> + '_ {
        self.does.outputs.iter().zip(&self.outputs).map(|(&node, &output)| Self {
            does: Formula::new(&self.does.graph, &[node], &[]),
            outputs: smallvec::smallvec![output],
            ..self.clone()
        })
    }
}
