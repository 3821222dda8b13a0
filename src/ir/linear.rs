//! Values as sums of multiples of other values, modulo 2^32: the form of addresses and induction variables.

use smallvec::{SmallVec, smallvec};

use super::{Builder, Graph, NodeId, Op};

/// How many operations deep a value is taken apart.
const MAX_DEPTH: u32 = 6;

/// Values with their factors, in the order of their ids. No factor is zero.
pub type Terms = SmallVec<[(NodeId, u32); 2]>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Linear {
    pub terms: Terms,
    pub constant: u32,
}

impl Linear {
    /// `value` as it is, or as a base and a constant.
    pub fn leaf(graph: &Graph, value: NodeId) -> Self {
        let (base, constant) = graph.base_and_offset(value);
        match graph.as_constant(base) {
            Some(base) => Self { terms: Terms::new(), constant: base.wrapping_add(constant) },
            None => Self { terms: smallvec![(base, 1)], constant },
        }
    }

    pub fn of(graph: &Graph, value: NodeId) -> Self {
        Self::within(graph, value, &|_| true)
    }

    /// Takes apart only the operations that `open` accepts.
    pub fn within(graph: &Graph, value: NodeId, open: &impl Fn(NodeId) -> bool) -> Self {
        Self::to_depth(graph, value, open, MAX_DEPTH)
    }

    fn to_depth(graph: &Graph, value: NodeId, open: &impl Fn(NodeId) -> bool, depth: u32) -> Self {
        let Some(parts) = parts(graph, value).filter(|_| depth > 0 && open(value)) else {
            return Self::leaf(graph, value);
        };
        let add = |sum: Self, &(part, factor)| sum.plus(&Self::to_depth(graph, part, open, depth - 1), factor);
        parts.iter().fold(Self::default(), add)
    }

    /// Adds `factor` times `other`.
    pub fn plus(mut self, other: &Self, factor: u32) -> Self {
        self.constant = self.constant.wrapping_add(other.constant.wrapping_mul(factor));
        for &(value, multiple) in &other.terms {
            let multiple = multiple.wrapping_mul(factor);
            match self.terms.binary_search_by_key(&value, |term| term.0) {
                Ok(index) => self.terms[index].1 = self.terms[index].1.wrapping_add(multiple),
                Err(index) => self.terms.insert(index, (value, multiple)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        self
    }

    pub fn minus(self, other: &Self) -> Self {
        self.plus(other, u32::MAX)
    }

    pub fn offset(mut self, constant: u32) -> Self {
        self.constant = self.constant.wrapping_add(constant);
        self
    }

    pub fn as_constant(&self) -> Option<u32> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// Computes the sum. The scaled terms share one shift, and the constant comes last.
    pub fn build(&self, builder: &mut Builder) -> NodeId {
        let (scaled, plain): (Terms, Terms) = self.terms.iter().copied().partition(|term| term.1.is_multiple_of(2));
        let shift = scaled.iter().map(|term| term.1.trailing_zeros()).min().unwrap_or(0);
        let zero = builder.constant(0);
        let index = add_terms(builder, zero, scaled.iter().map(|&(value, factor)| (value, factor as i32 >> shift)));
        let index = builder.with_constant(Op::Shl, index, shift);
        let sum = add_terms(builder, index, plain.iter().map(|&(value, factor)| (value, factor as i32)));
        builder.with_constant(Op::Add, sum, self.constant)
    }
}

fn add_terms(builder: &mut Builder, start: NodeId, terms: impl Iterator<Item = (NodeId, i32)>) -> NodeId {
    terms.fold(start, |sum, (value, factor)| {
        let multiple = builder.with_constant(Op::Mul, value, factor.unsigned_abs());
        builder.binary(if factor < 0 { Op::Sub } else { Op::Add }, sum, multiple)
    })
}

/// The operands of `node` with their factors, if it is a sum of multiples of them.
pub fn parts(graph: &Graph, node: NodeId) -> Option<Terms> {
    let &[a, b] = graph[node].args.as_slice() else { return None };
    Some(match (graph[node].op, graph.as_constant(b)) {
        (Op::Add, _) => smallvec![(a, 1), (b, 1)],
        (Op::Or, Some(bits)) if graph[a].bits.possible() & bits == 0 => smallvec![(a, 1), (b, 1)],
        (Op::Sub, _) => smallvec![(a, 1), (b, u32::MAX)],
        (Op::Xor, Some(u32::MAX)) => smallvec![(a, u32::MAX), (b, 1)],
        (Op::Shl, Some(amount)) => smallvec![(a, 1 << (amount & 31))],
        (Op::Mul, Some(factor)) => smallvec![(a, factor)],
        _ => return None,
    })
}
