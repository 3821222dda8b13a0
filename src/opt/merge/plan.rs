//! Finds the narrow loads and stores of a block that one wider access could replace.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::bytes::{self, Byte};
use crate::alias::Aliases;
use crate::ir::{Graph, NodeId, Op, Width};
use crate::opt::target::Target;

/// How far apart in a block the parts of one access may be.
const MAX_DISTANCE: usize = 160;

/// A wider value, in terms of what it is made from.
pub enum Packed {
    Constant(u32),
    Value(NodeId),
    /// A load at the place of the last of the narrow `loads`, which start at `first`.
    Load {
        first: NodeId,
        last: NodeId,
        loads: Vec<NodeId>,
    },
    Swapped(Box<Packed>),
    Logic(Op, Box<[Packed; 2]>),
}

/// One wider access, or two if it copies.
pub struct Merge {
    pub width: Width,
    pub packed: Packed,
    /// The value that is replaced, or the last of the stores.
    pub at: NodeId,
    /// The narrow stores, lowest address first.
    pub stores: Vec<NodeId>,
}

impl Packed {
    pub fn for_each<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        match self {
            Self::Swapped(inner) => inner.for_each(visit),
            Self::Logic(_, sides) => sides.iter().for_each(|side| side.for_each(visit)),
            _ => {}
        }
    }
}

impl Merge {
    /// The narrow access at the start of each wider one.
    pub fn firsts(&self) -> Vec<NodeId> {
        let mut firsts: Vec<NodeId> = self.stores.first().copied().into_iter().collect();
        self.packed.for_each(&mut |part| {
            firsts.extend(if let Packed::Load { first, .. } = part { Some(*first) } else { None })
        });
        firsts
    }

    /// The narrow accesses, and the value that it replaces.
    pub fn parts(&self) -> Vec<NodeId> {
        let mut parts = [&self.stores[..], &[self.at]].concat();
        self.packed
            .for_each(&mut |part| parts.extend(if let Packed::Load { loads, .. } = part { &loads[..] } else { &[] }));
        parts
    }

    /// Roughly the operations that it saves. A swap counts as one, as a machine or an extension may make it.
    pub fn saving(&self) -> u32 {
        let mut saving = self.stores.len().saturating_sub(1);
        self.packed.for_each(&mut |part| match part {
            Packed::Load { loads, .. } => saving += (loads.len() - 1) * if self.stores.is_empty() { 3 } else { 1 },
            Packed::Value(_) | Packed::Logic(..) => saving += self.stores.len().saturating_sub(1),
            _ => {}
        });
        saving as u32
    }
}

pub struct Planner<'a> {
    pub graph: &'a Graph,
    pub nodes: &'a [NodeId],
    pub places: FxHashMap<NodeId, usize>,
    pub uses: &'a SecondaryMap<NodeId, u32>,
    pub aliases: &'a Aliases,
    pub target: &'a Target,
}

impl Planner<'_> {
    /// The merges, in the order of the block.
    pub fn merges(&self) -> Vec<Merge> {
        let mut merges = self.stored();
        // Only the outermost value that is put together from bytes is replaced.
        let mut inner: SecondaryMap<NodeId, bool> = SecondaryMap::new();
        for &node in self.nodes.iter().rev() {
            let &[a, b] = self.graph[node].args.as_slice() else { continue };
            let assembles = matches!(self.graph[node].op, Op::Or | Op::Xor | Op::Add)
                && bytes::is_bytewise_disjoint(self.graph, a, b);
            let found = if assembles && !inner[node] { self.assembled(node) } else { None };
            if found.is_some() || inner[node] && (assembles || self.graph[node].op == Op::Shl) {
                (inner[a], inner[b]) = (true, true);
            }
            merges.extend(found);
        }
        merges.sort_by_key(|merge| self.places[&merge.at]);
        merges
    }

    fn assembled(&self, node: NodeId) -> Option<Merge> {
        let bytes = bytes::trace(self.graph, node);
        let width = if bytes[2..] == [Byte::Constant(0); 2] { Width::Half } else { Width::Word };
        let packed = self.pack(&bytes[..width.bytes() as usize], true, 0)?;
        let is_itself = matches!(packed, Packed::Value(value) if value == node || width != Width::Word);
        (!is_itself).then_some(Merge { width, packed, at: node, stores: Vec::new() })
    }

    fn stored(&self) -> Vec<Merge> {
        let is_narrow = |node: &NodeId| matches!(self.graph[*node].op, Op::Store(Width::Byte | Width::Half));
        let mut stores: Vec<NodeId> = self.nodes.iter().copied().filter(is_narrow).collect();
        stores.sort_by_key(|&store| (self.address(store).0, self.address(store).1 as i32));
        let mut merges = Vec::new();
        let mut rest = &stores[..];
        while !rest.is_empty() {
            let merge = [Width::Word, Width::Half].into_iter().find_map(|width| self.run_of_stores(rest, width));
            rest = &rest[merge.as_ref().map_or(1, |merge| merge.stores.len())..];
            merges.extend(merge);
        }
        merges
    }

    fn run_of_stores(&self, sorted: &[NodeId], width: Width) -> Option<Merge> {
        let (base, start) = self.address(sorted[0]);
        let mut bytes = Vec::new();
        let mut stores = Vec::new();
        for &store in sorted.iter().take(4) {
            if bytes.len() < width.bytes() as usize
                && self.address(store) == (base, start.wrapping_add(bytes.len() as u32))
            {
                let count = self.graph[store].op.access_width()?.bytes() as usize;
                bytes.extend(&bytes::trace(self.graph, self.graph[store].args[1])[..count]);
                stores.push(store);
            }
        }
        if bytes.len() != width.bytes() as usize || stores.len() < 2 || !start.is_multiple_of(width.bytes()) {
            return None;
        }
        let at = self.last_of(&stores)?;
        Some(Merge { width, packed: self.pack(&bytes, self.target.has(Op::Bswap), 0)?, at, stores })
    }

    pub fn address(&self, access: NodeId) -> (NodeId, u32) {
        self.graph.base_and_offset(self.graph[access].args[0])
    }

    /// The last of `accesses`, if they can all wait until then.
    fn last_of(&self, accesses: &[NodeId]) -> Option<NodeId> {
        let last =
            accesses.iter().map(|access| self.places.get(access)).collect::<Option<Vec<_>>>()?.into_iter().max()?;
        Some(self.nodes[*last]).filter(|&last| accesses.iter().all(|&access| self.can_move(access, last)))
    }

    /// Whether `access` could run next to `to` instead.
    pub fn can_move(&self, access: NodeId, to: NodeId) -> bool {
        let (from, to) = (self.places[&access], self.places[&to]);
        let is_store = |node: NodeId| matches!(self.graph[node].op, Op::Store(_));
        let blocks = |&other: &NodeId| {
            let conflicts = self.graph[other].op.access_width().is_some() && (is_store(access) || is_store(other));
            let (earlier, later) = if from < to { (access, other) } else { (other, access) };
            self.graph[other].op.is_fence() || conflicts && self.aliases.may_overlap(earlier, later)
        };
        let passed = self.nodes.get(from.min(to) + 1..from.max(to)).unwrap_or_default();
        !self.graph[access].access.volatile && passed.len() <= MAX_DISTANCE && !passed.iter().any(blocks)
    }

    /// A value whose low bytes are `bytes`.
    fn pack(&self, bytes: &[Byte], may_swap: bool, depth: u32) -> Option<Packed> {
        let constant = |byte: &Byte| if let Byte::Constant(value) = *byte { Some(u32::from(value)) } else { None };
        if let Some(value) = bytes.iter().rev().try_fold(0, |value, byte| Some(value << 8 | constant(byte)?)) {
            return Some(Packed::Constant(value));
        }
        let source = |byte: &Byte| if let Byte::Of(value, index) = *byte { Some((value, index)) } else { None };
        let sources: Vec<(NodeId, u32)> = bytes.iter().map(source).collect::<Option<_>>()?;
        let reversed: Vec<(NodeId, u32)> = sources.iter().rev().copied().collect();
        let swapped =
            || Some(Packed::Swapped(Box::new(self.in_order(&reversed).filter(|_| may_swap && bytes.len() == 4)?)));
        self.in_order(&sources).or_else(swapped).or_else(|| self.logic(&sources, depth))
    }

    fn in_order(&self, sources: &[(NodeId, u32)]) -> Option<Packed> {
        let first = sources[0].0;
        if sources.iter().zip(0..).all(|(&source, index)| source == (first, index)) {
            return Some(Packed::Value(first));
        }
        let place = |&(load, index): &(NodeId, u32)| {
            let Op::Load { width, .. } = self.graph[load].op else { return None };
            let (base, offset) = self.address(load);
            (index < width.bytes() && width != Width::Word).then_some((base, offset.wrapping_add(index)))
        };
        let (base, start) = place(&sources[0]).filter(|_| sources[0].1 == 0)?;
        if !sources.iter().zip(0..).all(|(source, index)| place(source) == Some((base, start.wrapping_add(index)))) {
            return None;
        }
        let mut loads: Vec<NodeId> = sources.iter().map(|source| source.0).collect();
        loads.dedup();
        // Loads that stay for other users would make the wide one extra work.
        let shared = loads.iter().filter(|&&load| self.uses[load] > 1).count();
        let last = self.last_of(&loads).filter(|_| 2 * shared <= loads.len())?;
        Some(Packed::Load { first, last, loads })
    }

    /// The same bitwise operation on each byte is that operation on the packed operands.
    fn logic(&self, sources: &[(NodeId, u32)], depth: u32) -> Option<Packed> {
        let op = self.graph[sources[0].0].op;
        let alike = sources.iter().all(|&(value, _)| self.graph[value].op == op && self.uses[value] == 1);
        if !(alike && matches!(op, Op::And | Op::Or | Op::Xor) && depth < 3) {
            return None;
        }
        let operands = |&(value, index): &(NodeId, u32)| {
            let mut sides = [0, 1].map(|side| bytes::trace(self.graph, self.graph[value].args[side])[index as usize]);
            // Equal parts of different bytes may stand on either side, so they are sorted by what they come from.
            sides.sort_by_key(|byte| match *byte {
                Byte::Of(load, _)
                    if matches!(self.graph[load].op, Op::Load { width: Width::Byte | Width::Half, .. }) =>
                {
                    Some((self.address(load).0, self.address(load).1))
                }
                Byte::Of(value, _) => Some((value, 0)),
                Byte::Constant(_) => None,
            });
            sides
        };
        let (left, right): (Vec<Byte>, Vec<Byte>) =
            sources.iter().map(|source| <(Byte, Byte)>::from(operands(source))).unzip();
        let may_swap = self.target.has(Op::Bswap);
        Some(Packed::Logic(
            op,
            Box::new([self.pack(&left, may_swap, depth + 1)?, self.pack(&right, may_swap, depth + 1)?]),
        ))
    }
}
