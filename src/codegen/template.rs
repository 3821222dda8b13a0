//! An instruction in one of the roles that the compiler itself needs, such as a move or a jump.

use smallvec::SmallVec;

use super::mir::{Immediate, Inst, Kind};
use crate::ir::Op;
use crate::machine::{ImmediateField, Instruction, InstructionId};

/// Where each operand of an instruction comes from, when it is given the operands of a role.
#[derive(Clone, Debug)]
pub struct Template {
    pub instruction: InstructionId,
    /// The field of each of the role's immediates.
    pub fields: SmallVec<[ImmediateField; 2]>,
    outputs: usize,
    /// The role's register operand for each input; the others are zero.
    inputs: SmallVec<[Option<usize>; 3]>,
    /// The role's immediate for each immediate, or else its fixed value.
    immediates: SmallVec<[Result<usize, u32>; 2]>,
    control: bool,
}

impl Template {
    /// `leaves` are the instruction's operands in the role's order, and `fixed` holds the other immediates' values.
    pub fn new(id: InstructionId, instruction: &Instruction, leaves: &[Op], fixed: &[Option<u32>]) -> Self {
        let (registers, immediates): (Vec<Op>, Vec<Op>) = leaves.iter().partition(|leaf| matches!(leaf, Op::Input(_)));
        let place = |among: &[Op], leaf: Op| among.iter().position(|&other| other == leaf);
        let field = |leaf: &Op| {
            if let Op::Immediate(index) = *leaf { Some(instruction.immediates[usize::from(index)]) } else { None }
        };
        Self {
            instruction: id,
            fields: immediates.iter().filter_map(field).collect(),
            outputs: instruction.does.outputs.len(),
            inputs: (0..instruction.inputs).map(|index| place(&registers, Op::Input(index as u8))).collect(),
            immediates: (0..instruction.immediates.len())
                .map(|index| {
                    place(&immediates, Op::Immediate(index as u8))
                        .ok_or(fixed.get(index).copied().flatten().unwrap_or(0))
                })
                .collect(),
            control: instruction.does.operations().any(|op| matches!(op, Op::Jump | Op::Branch | Op::SystemCall)),
        }
    }

    /// The field of its first immediate.
    pub fn field(&self) -> ImmediateField {
        self.fields[0]
    }

    pub fn has_operands_of(&self, other: &Self) -> bool {
        (&self.fields, &self.inputs, &self.immediates) == (&other.fields, &other.inputs, &other.immediates)
    }

    /// The instruction with these operands. If it has no result, `result` is ignored.
    pub fn inst<R: Copy>(&self, zero: R, result: R, registers: &[R], immediates: &[Immediate]) -> Inst<R> {
        let kind = if self.control { Kind::Control(self.instruction) } else { Kind::Machine(self.instruction) };
        let mut inst = Inst::new(kind, &[result][..self.outputs], &[]);
        inst.uses.extend(self.inputs.iter().map(|input| input.map_or(zero, |index| registers[index])));
        inst.immediates.extend(
            self.immediates.iter().map(|source| source.map_or_else(Immediate::Number, |index| immediates[index])),
        );
        inst
    }
}
