//! How the accesses of a loop of one block move from iteration to iteration: the order that they must keep between
//! iterations, and the loads that a prefetch buffer can serve.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::mir::Order;
use super::pipeline::{MAX_BODY, MAX_STAGES};
use crate::alias::Aliases;
use crate::ir::linear::Linear;
use crate::ir::{BlockId, Exit, Function, Graph, Module, NodeId, Op};
use crate::machine::{Apb, Cache};

/// A stream whose loads are at most this many lines apart fetches every line.
const DENSE_LINES: u32 = 4;

struct Access {
    node: NodeId,
    bytes: u32,
    address: Linear,
    stride: Option<u32>,
    is_store: bool,
}

pub struct Strides<'a> {
    graph: &'a Graph,
    aliases: &'a Aliases,
    /// In program order.
    accesses: Vec<Access>,
    /// The value of each parameter as the loop is entered, if there is one way in.
    starts: FxHashMap<NodeId, NodeId>,
    /// About how many times the loop runs, if that is a constant.
    trips: Option<u32>,
}

impl<'a> Strides<'a> {
    /// `None` unless the block loops to itself. `entries` are the other blocks that lead to it.
    pub fn of(function: &'a Function, id: BlockId, entries: &[BlockId], aliases: &'a Aliases) -> Option<Self> {
        let (graph, block) = (&function.graph, &function.blocks[id]);
        let edge_from = |from: BlockId| function.blocks[from].exit.edges().iter().find(|edge| edge.block == id);
        let back = edge_from(id).filter(|_| block.nodes.len() <= 2 * MAX_BODY)?;
        let varying: FxHashSet<NodeId> = block.params.iter().chain(&block.nodes).copied().collect();
        let form = |value: NodeId| Linear::within(graph, value, &|node| varying.contains(&node));
        let step = |(&param, &next): (&NodeId, &NodeId)| {
            Some((param, form(next).minus(&Linear::leaf(graph, param)).as_constant()?))
        };
        let steps: FxHashMap<NodeId, u32> = block.params.iter().zip(&back.args).filter_map(step).collect();
        let stride = |address: &Linear| {
            let mut moving = address.terms.iter().filter(|(value, _)| varying.contains(value));
            moving
                .try_fold(0u32, |sum, (value, factor)| Some(sum.wrapping_add(steps.get(value)?.wrapping_mul(*factor))))
        };
        let access = |&node: &NodeId| {
            let bytes = graph[node].op.access_width().filter(|_| !graph[node].access.constant)?.bytes();
            let address = form(graph.predicated_address(node).0);
            Some(Access {
                node,
                bytes,
                stride: stride(&address),
                address,
                is_store: matches!(graph[node].op, Op::Store(_)),
            })
        };
        let entry = entries.iter().filter(|&&from| from != id).exactly_one().ok().and_then(|&from| edge_from(from));
        let starts =
            entry.iter().flat_map(|edge| block.params.iter().copied().zip(edge.args.iter().copied())).collect();
        let mut strides =
            Self { graph, aliases, accesses: block.nodes.iter().filter_map(access).collect(), starts, trips: None };
        if let Exit::Branch { condition, .. } = block.exit {
            let gap = match graph[condition].args[..] {
                [a, b] if graph[condition].op.negated().is_some() => form(a).minus(&form(b)),
                _ => form(condition),
            };
            let (gap, closing) = (strides.at_start(&gap).as_constant(), stride(&gap));
            strides.trips = gap
                .zip(closing)
                .and_then(|(gap, closing)| (gap as i32).unsigned_abs().checked_div((closing as i32).unsigned_abs()));
        }
        Some(strides)
    }

    fn at_start(&self, value: &Linear) -> Linear {
        let first = |value: &NodeId| Linear::of(self.graph, *self.starts.get(value).unwrap_or(value));
        value
            .terms
            .iter()
            .fold(Linear::default().offset(value.constant), |sum, (value, factor)| sum.plus(&first(value), *factor))
    }

    /// The fewest iterations, and at least `least`, after which `second` may touch what `first` did, and whether it
    /// surely does then.
    fn meeting(&self, first: &Access, second: &Access, least: u32) -> Option<(u32, bool)> {
        let Some(stride) = first.stride.filter(|_| first.address.terms == second.address.terms) else {
            return self.aliases.may_ever_overlap(first.node, second.node).then_some((least, false));
        };
        let (stride, gap) =
            (i64::from(stride as i32), i64::from(second.address.constant.wrapping_sub(first.address.constant) as i32));
        let (below, above) = (-i64::from(second.bytes) - gap, i64::from(first.bytes) - gap);
        // The distance times the stride must lie strictly between those two.
        let soonest =
            if stride == 0 { 0 } else { (if stride > 0 { below } else { -above }).div_euclid(stride.abs()) + 1 };
        let distance = soonest.max(least.into());
        (below < distance * stride && distance * stride < above).then_some((distance as u32, true))
    }

    /// For each two accesses that may meet in different iterations, the fewest iterations that they can be apart.
    pub fn carried_order(&self) -> Vec<Order> {
        let is_volatile = |access: &Access| self.graph[access.node].access.volatile;
        let order = |(first, second): (&Access, &Access)| {
            let (distance, certain) = match () {
                () if first.node == second.node => None,
                () if is_volatile(first) && is_volatile(second) => Some((1, true)),
                () if first.is_store || second.is_store => self.meeting(first, second, 1),
                () => None,
            }?;
            let doubtful = !certain && first.is_store && !second.is_store && !is_volatile(second);
            // Accesses further apart than there are stages keep their order in any schedule.
            (distance < MAX_STAGES).then_some(Order {
                first: first.node,
                second: second.node,
                after_store: first.is_store,
                doubtful,
                distance,
            })
        };
        self.accesses.iter().cartesian_product(&self.accesses).filter_map(order).collect()
    }

    /// The loads that no store of the loop can feed, of arrays that may not fit the cache, each with the distance
    /// between the lines that it needs.
    pub fn streams(&self, module: &Module, apb: Apb, cache: Cache) -> Vec<(NodeId, u32)> {
        let is_small = |&(value, _): &(NodeId, u32)| match self.graph[value].op {
            Op::Symbol(symbol) => module.data(symbol).is_some_and(|data| data.size <= cache.bytes),
            op => matches!(op, Op::Slot(_)),
        };
        let mut heads: Vec<&Linear> = Vec::new();
        let mut streams = Vec::new();
        for (index, load) in self
            .accesses
            .iter()
            .enumerate()
            .filter(|(_, access)| !access.is_store && !self.graph[access.node].access.volatile)
        {
            // A load with a condition leaves its stream whenever it goes nowhere.
            let is_certain = self.graph.predicated_address(load.node).1.is_none();
            let Some(stride) = load.stride.filter(|&stride| stride != 0 && is_certain) else { continue };
            let span = (stride as i32).unsigned_abs();
            let is_fed = |(other, store): (usize, &Access)| {
                store.is_store && self.meeting(store, load, u32::from(other > index)).is_some()
            };
            let is_short = self.trips.is_some_and(|trips| trips.saturating_mul(span) <= cache.bytes);
            if is_short
                || self.at_start(&load.address).terms.iter().any(is_small)
                || self.accesses.iter().enumerate().any(is_fed)
            {
                continue;
            }
            let is_dense = span <= DENSE_LINES * cache.line_bytes;
            let reach = if is_dense { span } else { 0 };
            let shares = |head: &&Linear| {
                head.terms == load.address.terms
                    && (head.constant.wrapping_sub(load.address.constant) as i32).unsigned_abs() <= reach
            };
            if !heads.iter().any(shares) {
                if heads.len() == apb.streams as usize {
                    continue;
                }
                heads.push(&load.address);
            }
            streams.push((
                load.node,
                if is_dense { cache.line_bytes.wrapping_mul((stride as i32).signum() as u32) } else { stride },
            ));
        }
        streams
    }
}
