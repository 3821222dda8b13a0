//! Where each byte of a value comes from.

use crate::ir::{Graph, NodeId, Op};

/// How many operations deep bytes are traced.
const MAX_DEPTH: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Byte {
    Constant(u8),
    /// A byte of a value, counted from the least significant.
    Of(NodeId, u32),
}

const ZERO: Byte = Byte::Constant(0);

/// The bytes of `value`, least significant first.
pub fn trace(graph: &Graph, value: NodeId) -> [Byte; 4] {
    trace_to(graph, value, MAX_DEPTH)
}

fn trace_to(graph: &Graph, value: NodeId, depth: u32) -> [Byte; 4] {
    let node = &graph[value];
    let operand = |index: usize| trace_to(graph, node.args[index], depth - 1);
    let amount = node.args.get(1).and_then(|&arg| graph.as_constant(arg));
    let traced: [Option<Byte>; 4] = match (node.op, amount) {
        _ if depth == 0 => [None; 4],
        (Op::Shl | Op::ShrU | Op::ShrS | Op::Rotr, Some(amount @ (8 | 16 | 24))) => {
            let (bytes, places) = (operand(0), amount as usize / 8);
            std::array::from_fn(|index| match node.op {
                Op::Shl => index.checked_sub(places).map(|from| bytes[from]),
                Op::Rotr => Some(bytes[(index + places) % 4]),
                _ => bytes.get(index + places).copied(),
            })
        }
        (Op::And, Some(mask)) => {
            let bytes = operand(0);
            std::array::from_fn(|index| (mask.to_le_bytes()[index] == 0xff).then_some(bytes[index]))
        }
        (Op::Or | Op::Xor | Op::Add, _) if is_bytewise_disjoint(graph, node.args[0], node.args[1]) => {
            let (a, b) = (operand(0), operand(1));
            std::array::from_fn(|index| Some(if a[index] == ZERO { b[index] } else { a[index] }))
        }
        (Op::Bswap, _) => {
            let bytes = operand(0);
            std::array::from_fn(|index| Some(bytes[3 - index]))
        }
        _ => [None; 4],
    };
    std::array::from_fn(|index| {
        let known = (node.bits.zeros | node.bits.ones).to_le_bytes()[index] == 0xff;
        let constant = known.then_some(Byte::Constant(node.bits.ones.to_le_bytes()[index]));
        constant.or(traced[index]).unwrap_or(Byte::Of(value, index as u32))
    })
}

/// Whether every byte is zero in one of the two.
pub fn is_bytewise_disjoint(graph: &Graph, a: NodeId, b: NodeId) -> bool {
    let [a, b] = [a, b].map(|value| graph[value].bits.possible().to_le_bytes());
    a.into_iter().zip(b).all(|(a, b)| a == 0 || b == 0)
}
