//! The memory order between iterations of a loop of one block.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{MAX_BODY, MAX_STAGES};
use crate::alias::Aliases;
use crate::codegen::mir::Order;
use crate::ir::{BlockId, Function, NodeId, Op};
use crate::opt::Linear;

/// For each two accesses that may meet in different iterations, the fewest iterations that they can be apart.
pub fn carried_order(function: &Function, id: BlockId, aliases: &Aliases) -> Vec<Order> {
    let (graph, block) = (&function.graph, &function.blocks[id]);
    let Some(back) =
        block.exit.edges().iter().find(|edge| edge.block == id).filter(|_| block.nodes.len() <= 2 * MAX_BODY)
    else {
        return Vec::new();
    };
    let varying: FxHashSet<NodeId> = block.params.iter().chain(&block.nodes).copied().collect();
    let form = |value: NodeId| Linear::within(graph, value, &|node| varying.contains(&node));
    let step = |(&param, &next): (&NodeId, &NodeId)| {
        Some((param, form(next).minus(&Linear::leaf(graph, param)).as_constant()?))
    };
    let steps: FxHashMap<NodeId, u32> = block.params.iter().zip(&back.args).filter_map(step).collect();
    let stride = |address: &Linear| {
        let mut moving = address.terms.iter().filter(|(value, _)| varying.contains(value));
        moving.try_fold(0u32, |sum, (value, factor)| Some(sum.wrapping_add(steps.get(value)?.wrapping_mul(*factor))))
    };
    let access = |&node: &NodeId| {
        let bytes = graph[node].op.access_width().filter(|_| !graph[node].access.constant)?.bytes();
        Some((node, bytes, form(graph[node].args[0])))
    };
    let accesses: Vec<(NodeId, u32, Linear)> = block.nodes.iter().filter_map(access).collect();
    let is_store = |node: NodeId| matches!(graph[node].op, Op::Store(_));
    let mut order = Vec::new();
    for &(first, first_bytes, ref from) in &accesses {
        for &(second, second_bytes, ref to) in accesses.iter().filter(|other| other.0 != first) {
            let distance = match stride(from).filter(|_| from.terms == to.terms) {
                _ if graph[first].access.volatile && graph[second].access.volatile => Some(1),
                _ if !is_store(first) && !is_store(second) => None,
                // Accesses further apart than there are stages keep their order in any schedule.
                Some(stride) => (1..MAX_STAGES).find(|distance| {
                    let gap = to.constant.wrapping_add(stride.wrapping_mul(*distance)).wrapping_sub(from.constant);
                    gap < first_bytes || gap.wrapping_neg() < second_bytes
                }),
                None => aliases.may_ever_overlap(first, second).then_some(1),
            };
            order.extend(distance.map(|distance| Order { first, second, after_store: is_store(first), distance }));
        }
    }
    order
}
