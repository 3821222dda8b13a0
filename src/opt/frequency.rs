//! How often blocks and functions run, guessed from the program's shape alone, since code never depends on a profile
//! (after Wu and Larus, "Static Branch Frequency and Program Profile Analysis").

use cranelift_entity::SecondaryMap;
use petgraph::graph::{DiGraph, NodeIndex};

use super::nest::Nest;
use super::program::Program;
use crate::error::Result;
use crate::ir::{BlockId, Cfg, Frequencies, Function, Loops, Module, NodeId, Op, SymbolId, frequencies};

/// Keeps deep nests finite.
const MOST: f32 = 1e12;

/// The runs of each block for one call of the function.
pub fn of_blocks(function: &Function, nest: Option<&Nest>) -> SecondaryMap<BlockId, f32> {
    let found = match nest {
        Some(nest) => frequencies(function, &nest.cfg, &nest.loops, |id| nest.counter(function, id)?.trips(function)),
        None => {
            let cfg = Cfg::of(function);
            frequencies(function, &cfg, &Loops::new(&cfg), |_| None)
        }
    };
    found.iter().map(|(block, runs)| (block, runs.block)).collect()
}

/// The functions of a program as they call each other.
#[derive(Default)]
pub struct Calls {
    /// How often each is called in a run.
    pub runs: SecondaryMap<SymbolId, f32>,
    /// How many places name each.
    pub mentions: SecondaryMap<SymbolId, u32>,
    /// Whether each may be called from a loop.
    pub repeated: SecondaryMap<SymbolId, bool>,
    pub recursive: SecondaryMap<SymbolId, bool>,
}

impl Calls {
    pub fn of(program: &mut Program) -> Result<Self> {
        let mut named = program.map(|function, context| {
            let nest = Nest::of(function);
            let runs = of_blocks(function, nest.as_ref());
            let mut named = Vec::new();
            let graph = &function.graph;
            let mut callees: SecondaryMap<NodeId, u32> = SecondaryMap::new();
            function
                .nodes()
                .filter(|&node| graph[node].op == Op::Call)
                .for_each(|call| callees[graph[call].args[0]] += 1);
            let uses = function.use_counts();
            function.for_each_use(|block, value| {
                if let Op::Symbol(symbol) = graph[value].op {
                    let in_loop = nest.as_ref().is_some_and(|nest| nest.loops.depth(block) > 0);
                    named.push((context.symbol, symbol, (runs[block], in_loop || uses[value] > callees[value])));
                }
            });
            Ok(named)
        })?;
        let module = &*program.module;
        for id in module.symbols.keys().filter(|&id| program.live[id] && module.data(id).is_some()) {
            named.push(module.references(id).into_iter().map(|symbol| (id, symbol, (1.0, true))).collect());
        }
        let edges = named.into_iter().flatten().map(|(from, to, runs)| (from.as_u32(), to.as_u32(), runs));
        let graph: DiGraph<(), (f32, bool)> = DiGraph::from_edges(edges);
        let symbol = |node: NodeIndex| SymbolId::from_u32(node.index() as u32);
        // Without an entry point, the module is a library that anything may call.
        let mut calls =
            Self { repeated: SecondaryMap::with_default(module.find(Module::START).is_none()), ..Self::default() };
        for cycle in petgraph::algo::kosaraju_scc(&graph).into_iter().rev() {
            let recursive = cycle.len() > 1 || graph.contains_edge(cycle[0], cycle[0]);
            let entered: f32 = cycle.iter().map(|&node| calls.runs[symbol(node)]).sum();
            let entered = if entered == 0.0 { 1.0 } else { entered };
            let runs = (entered * if recursive { Frequencies::USUAL_TRIPS } else { 1.0 }).min(MOST);
            let repeated = recursive || cycle.iter().any(|&node| calls.repeated[symbol(node)]);
            for edge in cycle.iter().flat_map(|&node| graph.edges(node)) {
                let callee = symbol(petgraph::visit::EdgeRef::target(&edge));
                calls.runs[callee] += runs * edge.weight().0;
                calls.repeated[callee] |= repeated || edge.weight().1;
                calls.mentions[callee] += 1;
            }
            for node in cycle {
                (calls.runs[symbol(node)], calls.recursive[symbol(node)]) = (runs, recursive);
            }
        }
        Ok(calls)
    }
}
