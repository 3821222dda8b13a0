//! Which object an address lies in, and what follows from that.

use super::Context;
use crate::ir::linear::Linear;
use crate::ir::{Data, Function, Graph, KnownBits, NodeId, Op};

/// An address as a data object or a stack slot, and a distance from its start.
pub fn locate(graph: &Graph, address: NodeId) -> Option<(Op, Linear)> {
    let mut form = Linear::of(graph, address);
    let is_object =
        |&(value, factor): &(NodeId, u32)| factor == 1 && matches!(graph[value].op, Op::Symbol(_) | Op::Slot(_));
    let (object, _) = form.terms.remove(form.terms.iter().position(is_object)?);
    Some((graph[object].op, form))
}

/// The greatest value of `form`, if its terms' bits show that it does not wrap around.
pub fn greatest(graph: &Graph, form: &Linear) -> Option<u32> {
    let add =
        |sum: u32, &(value, factor): &(NodeId, u32)| sum.checked_add(graph[value].bits.possible().checked_mul(factor)?);
    form.terms.iter().try_fold(form.constant, add)
}

impl<'a> Context<'a> {
    /// The data at `object`, if this function's unit defines it.
    pub fn own_data(&self, object: Op) -> Option<&'a Data> {
        let Op::Symbol(id) = object else { return None };
        self.module.data(id).filter(|_| self.module.symbols[id].unit == self.module.symbols[self.symbol].unit)
    }

    /// The never-written data that `load` reads, and where in it.
    pub fn constant_source(&self, graph: &Graph, load: NodeId) -> Option<(&'a Data, Linear)> {
        if !matches!(graph[load].op, Op::Load { .. }) || graph[load].access.volatile {
            return None;
        }
        let (object, distance) = locate(graph, graph[load].args[0])?;
        Some((self.own_data(object).filter(|data| data.constant)?, distance))
    }

    /// The size and alignment of `object`, and whether it may be written.
    pub fn extent(&self, function: &Function, object: Op) -> Option<(u32, u32, bool)> {
        match object {
            Op::Slot(slot) => Some((function.slots[slot].bytes, function.slots[slot].align, true)),
            Op::Symbol(id) => self.module.data(id).map(|data| (data.size, data.align, !data.constant)),
            _ => None,
        }
    }

    /// Whether `node` may run where the program would not have run it, memory being the same.
    pub fn is_speculatable(&self, function: &Function, node: NodeId) -> bool {
        let graph = &function.graph;
        let op @ Op::Load { width, .. } = graph[node].op else { return graph.is_speculatable(node) };
        let in_bounds = || {
            let (object, distance) = locate(graph, graph[node].args[0])?;
            let (size, align, _) = self.extent(function, object)?;
            let low_zeros =
                |&(value, factor): &(NodeId, u32)| graph[value].bits.zeros.trailing_ones() + factor.trailing_zeros();
            let aligned = distance.terms.iter().all(|term| low_zeros(term) >= width as u32)
                && (align | distance.constant).is_multiple_of(width.bytes());
            Some(aligned && greatest(graph, &distance)?.checked_add(width.bytes())? <= size)
        };
        // What the source promises of a loaded value holds only where the source loads it.
        !graph[node].access.volatile && graph[node].bits == KnownBits::of(op, &[]) && in_bounds() == Some(true)
    }
}
