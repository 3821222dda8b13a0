//! How often blocks and functions run, guessed from the program's shape alone, since code never depends on a profile
//! (after Wu and Larus, "Static Branch Frequency and Program Profile Analysis").

use cranelift_entity::SecondaryMap;
use petgraph::graph::{DiGraph, NodeIndex};

use super::nest::Nest;
use super::program::Program;
use crate::error::Result;
use crate::ir::{BlockId, Cfg, Frequencies, Function, Loops, Op, SymbolId, frequencies};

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
    pub recursive: SecondaryMap<SymbolId, bool>,
}

impl Calls {
    pub fn of(program: &mut Program) -> Result<Self> {
        let mut named = program.map(|function, context| {
            let nest = Nest::of(function);
            let runs = of_blocks(function, nest.as_ref());
            let mut named = Vec::new();
            function.for_each_use(|block, value| {
                if let Op::Symbol(symbol) = function.graph[value].op {
                    named.push((context.symbol, symbol, runs[block]));
                }
            });
            Ok(named)
        })?;
        let module = &*program.module;
        for id in module.symbols.keys().filter(|&id| program.live[id] && module.data(id).is_some()) {
            named.push(module.references(id).into_iter().map(|symbol| (id, symbol, 1.0)).collect());
        }
        let edges = named.into_iter().flatten().map(|(from, to, runs)| (from.as_u32(), to.as_u32(), runs));
        let graph: DiGraph<(), f32> = DiGraph::from_edges(edges);
        let symbol = |node: NodeIndex| SymbolId::from_u32(node.index() as u32);
        let mut calls = Self::default();
        for cycle in petgraph::algo::kosaraju_scc(&graph).into_iter().rev() {
            let recursive = cycle.len() > 1 || graph.contains_edge(cycle[0], cycle[0]);
            let entered: f32 = cycle.iter().map(|&node| calls.runs[symbol(node)]).sum();
            let entered = if entered == 0.0 { 1.0 } else { entered };
            let runs = (entered * if recursive { Frequencies::USUAL_TRIPS } else { 1.0 }).min(MOST);
            for edge in cycle.iter().flat_map(|&node| graph.edges(node)) {
                let callee = symbol(petgraph::visit::EdgeRef::target(&edge));
                calls.runs[callee] += runs * edge.weight();
                calls.mentions[callee] += 1;
            }
            for node in cycle {
                (calls.runs[symbol(node)], calls.recursive[symbol(node)]) = (runs, recursive);
            }
        }
        Ok(calls)
    }
}
