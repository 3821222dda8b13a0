//! A stretch of a hot block as the enumerator sees it, in one of the block's readings.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::ir::{Formula, Graph, Line, NodeId, Op};
use crate::ise::block::BlockGraph;
use crate::ise::dfg::{Dfg, Lists, Role, Vertex};
use crate::ise::limits::Space;
use crate::ise::merit::Model;
use crate::ise::worth::{Use, term};
use crate::machine::Machine;

/// A longer block is searched in stretches, since reachability takes the square of this.
const STRETCH: usize = 4096;

pub(super) struct View {
    pub block: usize,
    pub dfg: Dfg,
    pub ops: Vec<Op>,
    /// The number of each vertex's site; none for a value of another block.
    pub sites: Vec<Option<u32>>,
    /// Each vertex's area in gates, were it built alone.
    pub areas: Vec<f32>,
    /// The sites that spell out each vertex that is a lookup, and that go away with it.
    spellings: Lists,
    /// In the reading that spells out lookups, the vertices that the other reading lacks.
    pub novel: Option<Vec<bool>>,
}

impl View {
    pub fn all(model: &Model, space: &Space) -> Result<Vec<Self>> {
        let mut stretches = Vec::new();
        for (index, block) in model.blocks.iter().enumerate() {
            let readings = &block.hot.function.readings;
            for (reading, view) in readings.views.iter().enumerate() {
                let live = |&node: &NodeId| view.use_counts[node] > 0 || view.function.graph[node].has_effect();
                let nodes: Vec<NodeId> = block.hot.nodes().iter().copied().filter(live).collect();
                let wanted = |nodes: &&[NodeId]| reading == 0 || nodes.iter().any(|&node| readings.is_spelled(node));
                stretches.extend(nodes.chunks(STRETCH).filter(wanted).map(|nodes| (index, reading, nodes.to_vec())));
            }
        }
        stretches.par_iter().map(|(block, reading, nodes)| Self::new(model, space, *block, *reading, nodes)).collect()
    }

    fn new(model: &Model, space: &Space, block: usize, reading: usize, nodes: &[NodeId]) -> Result<Self> {
        let (hot, first_site) = (model.blocks[block].hot, model.blocks[block].first_site);
        let readings = &hot.function.readings;
        let view = &readings.views[reading];
        let graph = &view.function.graph;
        let mut addressings: FxHashMap<NodeId, u32> = FxHashMap::default();
        for &node in nodes.iter().filter(|&&node| graph[node].op.access_width().is_some()) {
            *addressings.entry(graph[node].args[0]).or_default() += 1;
        }
        // An offset that only accesses use is free already, unless an instruction takes in the access too.
        let is_folded = |node: NodeId| {
            graph.with_constant(node, Op::Add).is_some() && addressings.get(&node) == Some(&view.use_counts[node])
        };
        let role = |node: NodeId| match graph[node].op {
            op if space.forbids(op) || graph[node].access.volatile || is_slow(op, model.machine) => Role::Forbidden,
            op if op.is_pure() && (space.memory || !is_folded(node)) => Role::Pure,
            op if op.access_width().is_some() && space.memory => Role::Access,
            _ => Role::Forbidden,
        };
        // The memory order is the program's own; a table that is loaded takes no part in it.
        let mut built = BlockGraph::new(&view.function, nodes, &view.use_counts, role);
        built.order(&readings.views[0].function, &hot.function.aliases);
        let places: FxHashMap<NodeId, u32> = hot.nodes().iter().copied().zip(first_site..).collect();
        let mut spellings = Lists::default();
        for &node in &built.origins {
            let spelling = if reading == 0 { readings.spelling(node) } else { &[] };
            spellings.push(spelling.iter().filter_map(|spelled| places.get(spelled).copied()));
        }
        let mut areas = FxHashMap::default();
        let area = |(&node, made): (&NodeId, &crate::ise::DfgNode)| {
            let literal = graph[node].args.last().and_then(|&arg| graph.as_constant(arg));
            let key = (graph[node].op, literal.map(|value| if graph[node].op == Op::Mul { value } else { 5 }));
            if made.role == Role::Pure { *areas.entry(key).or_insert_with(|| area_alone(key.0, key.1)) } else { 0.0 }
        };
        Ok(Self {
            block,
            ops: built.origins.iter().map(|&node| graph[node].op).collect(),
            sites: built.origins.iter().map(|node| places.get(node).copied()).collect(),
            areas: built.origins.iter().zip(&built.nodes).map(area).collect(),
            spellings,
            novel: (reading > 0).then(|| built.origins.iter().map(|&node| readings.is_spelled(node)).collect()),
            dfg: Dfg::new(built.nodes)?,
        })
    }

    /// In a cone, the members that are needed outside are computed twice rather than written.
    pub fn is_output(&self, member: Vertex, members: &[Vertex], is_cone: bool) -> bool {
        (!is_cone || members.last() == Some(&member)) && self.dfg.escapes(member, members)
    }

    /// Replaces `terms` by those of the occurrence that has `members`, its last member's first.
    pub fn write_terms(&self, members: &[Vertex], is_cone: bool, terms: &mut Vec<u32>) {
        terms.clear();
        let mut shared: smallvec::SmallVec<[Vertex; 8]> = smallvec::SmallVec::new();
        for (index, &member) in members.iter().rev().enumerate() {
            let feeds_shared = || self.dfg.consumers(member).iter().any(|consumer| shared.contains(consumer));
            let is_shared = is_cone && index > 0 && (self.dfg.escapes(member, members) || feeds_shared());
            shared.extend(is_shared.then_some(member));
            let sites = self.sites[member as usize].iter().chain(self.spellings.get(member as usize));
            terms.extend(sites.map(|&site| term(site, if is_shared { Use::Shares } else { Use::Owns })));
            let inputs = self.dfg.producers(member).iter().filter(|input| members.binary_search(input).is_err());
            terms.extend(inputs.filter_map(|&input| Some(term(self.sites[input as usize]?, Use::Reads))));
        }
    }
}

/// Whether the machine's own instruction for `op` blocks, so that one which held it could be no faster.
fn is_slow(op: Op, machine: &Machine) -> bool {
    matches!(op, Op::DivS | Op::DivU | Op::RemS | Op::RemU) && machine.instruction_for(op).is_some()
}

fn area_alone(op: Op, literal: Option<u32>) -> f32 {
    let mut graph = Graph::default();
    let mut args: Vec<NodeId> = (0..op.arity().unwrap_or(0)).map(|index| graph.leaf(Op::Input(index as u8))).collect();
    if let Some((last, value)) = args.last_mut().zip(literal) {
        *last = graph.constant(value);
    }
    let output = graph.push(op, &args, Line::default());
    crate::cost::estimate(&Formula::new(&graph, &[output], &[]), &[]).area.0 as f32
}
