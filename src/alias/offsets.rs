//! Addresses as sums of scaled values, and what the difference of two of them can be.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use crate::ir::linear::Linear;
use crate::ir::{Cfg, Function, Graph, NodeId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    pub value: NodeId,
    pub scale: u32,
    /// The bits of the value that may be set.
    possible: u32,
    /// Whether the value is computed once in a call.
    is_fixed: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Address {
    /// In order of value.
    pub terms: SmallVec<[Term; 3]>,
    pub offset: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Apart,
    Overlapping,
    Unknown,
}

/// Splits the addresses of one function.
pub struct Addresses<'f> {
    graph: &'f Graph,
    repeated: SecondaryMap<NodeId, bool>,
}

impl<'f> Addresses<'f> {
    pub fn of(function: &'f Function, cfg: &Cfg) -> Self {
        let (mut repeated, repeats) = (SecondaryMap::new(), cfg.repeated_blocks());
        for (_, block) in function.blocks.iter().filter(|&(id, _)| repeats[id]) {
            block.params.iter().chain(&block.nodes).for_each(|&node| repeated[node] = true);
        }
        Self { graph: &function.graph, repeated }
    }

    pub fn split(&self, value: NodeId) -> Address {
        let Linear { terms, constant } = Linear::of(self.graph, value);
        let term = |&(value, scale): &(NodeId, u32)| Term {
            value,
            scale,
            possible: self.graph[value].bits.possible(),
            is_fixed: !self.repeated[value],
        };
        Address { terms: terms.iter().map(term).collect(), offset: constant }
    }
}

impl Address {
    /// Compares `bytes` bytes here with `other_bytes` at `other`. A value that both use cancels out if it is fixed, or
    /// if both are of the `same_iteration`.
    pub fn relation(&self, bytes: u32, other: &Self, other_bytes: u32, same_iteration: bool) -> Relation {
        // The variable part of `other - self` is a multiple of 2^`zeros`, from `least` to `least + span`.
        let (mut least, mut span, mut zeros) = (0u32, 0u64, 32);
        let mut include = |term: &Term, scale: u32| {
            let reach = i64::from(scale as i32) * i64::from(term.possible);
            least = least.wrapping_add(reach.min(0) as u32);
            span = span.saturating_add(reach.unsigned_abs());
            zeros = zeros.min(scale.trailing_zeros() + term.possible.trailing_zeros());
        };
        let scale_in = |address: &Self, term: &Term| {
            let shared = address.terms.iter().find(|found| found.value == term.value);
            shared.filter(|_| same_iteration || term.is_fixed).map(|found| found.scale)
        };
        other.terms.iter().for_each(|term| include(term, term.scale.wrapping_sub(scale_in(self, term).unwrap_or(0))));
        for term in self.terms.iter().filter(|term| scale_in(other, term).is_none()) {
            include(term, term.scale.wrapping_neg());
        }
        let can_be = |distance: i32| {
            let variable = (distance as u32).wrapping_sub(other.offset.wrapping_sub(self.offset));
            variable.trailing_zeros() >= zeros && u64::from(variable.wrapping_sub(least)) <= span
        };
        match (1 - other_bytes as i32..bytes as i32).any(can_be) {
            false => Relation::Apart,
            true if span == 0 => Relation::Overlapping,
            true => Relation::Unknown,
        }
    }
}
