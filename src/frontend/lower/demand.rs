//! Finds how each narrow value's users want it extended, so that loads and block parameters can provide it at no cost.

use cranelift_entity::SecondaryMap;

use crate::frontend::llvm::syntax::{Extension, Function, LocalId, Opcode, Operand, Operation};
use crate::ir::Op::*;

/// Where users disagree the sign wins, since filling with zeros afterwards is the cheaper repair.
pub type Demands = SecondaryMap<LocalId, Option<Extension>>;

pub fn of(function: &Function) -> Demands {
    let mut demands = Demands::new();
    // The second sweep carries demands round loops.
    for _ in 0..2 {
        for instruction in function.blocks.values().rev().flat_map(|block| block.instructions().rev()) {
            let of_result = instruction.result.and_then(|result| demands[result]);
            for (index, typed) in instruction.operation.operands.iter().enumerate() {
                if let (Operand::Local(local), 1..) = (&typed.operand, typed.ty.bits() % 32) {
                    let demand = of_operand(function, &instruction.operation, index, of_result);
                    demands[*local] = demands[*local].max(demand);
                }
            }
        }
    }
    demands
}

fn of_operand(function: &Function, user: &Operation, index: usize, of_result: Option<Extension>) -> Option<Extension> {
    match &user.opcode {
        Opcode::Integer(Shl | ShrU | ShrS) if index == 1 => None,
        Opcode::Integer(DivS | RemS | ShrS) | Opcode::Compare(LtS | GeS) | Opcode::Address(_) => Some(Extension::Sign),
        Opcode::Integer(DivU | RemU | ShrU) | Opcode::Compare(_) | Opcode::Switch => Some(Extension::Zero),
        Opcode::Integer(And | Or | Xor) | Opcode::Select | Opcode::Phi | Opcode::Freeze => of_result,
        Opcode::Integer(_) => of_result.filter(|&extension| user.attributes.never_wraps(extension)),
        Opcode::Extend(extension) | Opcode::IntegerToFloat(extension) => Some(*extension),
        Opcode::Call(call) => match call.intrinsic() {
            Some("smin" | "smax" | "abs" | "sadd" | "ssub" | "smul" | "scmp") => Some(Extension::Sign),
            Some(_) => Some(Extension::Zero),
            None => call.arguments[index].extension,
        },
        Opcode::Return => function.result_attributes.extension,
        _ => None,
    }
}
