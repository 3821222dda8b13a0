//! What a proposed instruction means, before it has an encoding or a name.

use crate::ir::{Args, Formula, NodeId, Op};
use crate::machine::ImmediateField;

/// A formula with the fields of its immediates.
#[derive(Clone, Debug, PartialEq)]
pub struct Design {
    pub does: Formula,
    pub immediates: Vec<ImmediateField>,
}

/// Equal for designs that are written the same.
pub type Spelling = (Vec<(Op, Args)>, Vec<NodeId>, Vec<ImmediateField>);

impl Design {
    pub fn spelling(&self) -> Spelling {
        let nodes = self.does.graph.iter().map(|(_, node)| (node.op, node.args.clone())).collect();
        (nodes, self.does.outputs.clone(), self.immediates.clone())
    }
}

/// Whether `op` needs a multiplier, which is the one large operator that instructions share.
pub fn is_product(op: Op) -> bool {
    matches!(op, Op::Mul | Op::MulHs | Op::MulHu)
}

/// The narrowest field that holds each of `values`.
pub fn field_for(values: impl Iterator<Item = u32> + Clone) -> ImmediateField {
    let set_bits = values.clone().fold(0, |bits, value| bits | value);
    let shift = set_bits.trailing_zeros() % 32;
    let signed = (set_bits as i32) < 0;
    let magnitude = values.fold(0, |bits, value| bits | if (value as i32) < 0 { !value } else { value });
    let bits = (32 - magnitude.leading_zeros() + u32::from(signed)).saturating_sub(shift).max(1);
    ImmediateField { bits: bits as u8, signed, shift: shift as u8, relative: false }
}

/// The least and the greatest value of a field, and its step. A field that holds these holds all of its values.
pub fn extremes(field: ImmediateField) -> [u32; 3] {
    let top = 1u32 << (field.bits + field.shift - 1);
    [field.truncate(top), field.truncate(top - 1), field.truncate(1 << field.shift)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_holds_its_values_and_a_narrower_one_does_not() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..5000 {
            let (shift, narrowing) = (random.u32(..8), random.u32(8..32));
            let values: Vec<u32> = (0..3).map(|_| (random.i32(..) >> narrowing << shift) as u32).collect();
            let field = field_for(values.iter().copied());
            assert!(values.iter().all(|&value| field.fits(value)), "{field:?} for {values:?}");
            let narrower = ImmediateField { bits: field.bits - 1, ..field };
            assert!(field.bits == 1 || !values.iter().all(|&value| narrower.fits(value)), "{field:?} for {values:?}");
            assert_eq!(field_for(extremes(field).into_iter()), field);
        }
    }
}
