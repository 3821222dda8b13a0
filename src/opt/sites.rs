//! The direct calls of a program, as inlining and specialisation choose among them.

use super::frequency::{self, Calls};
use super::nest::Nest;
use super::program::Program;
use crate::error::Result;
use crate::ir::{Function, Inlining, Line, NodeId, Op, SymbolId};

/// A call to a function of the same translation unit.
#[derive(Clone)]
pub struct Site {
    pub caller: SymbolId,
    pub callee: SymbolId,
    pub call: NodeId,
    pub line: Line,
    /// How often it runs in one call of the caller, and in the whole program.
    pub local_runs: f32,
    pub runs: f32,
    /// Each argument that is a constant or the address of a symbol, as a leaf and an offset.
    pub constants: Vec<Option<(Op, u32)>>,
}

impl Site {
    /// The calls in the user's code whose arguments match their callee.
    pub fn all(program: &mut Program, calls: &Calls) -> Result<Vec<Self>> {
        let found = program.map(|function, context| {
            let symbols = &context.module.symbols;
            let mut sites = Vec::new();
            if symbols[context.symbol].runtime {
                return Ok(sites);
            }
            let nest = Nest::of(function);
            let (runs, graph) = (frequency::of_blocks(function, nest.as_ref()), &function.graph);
            for (id, block) in &function.blocks {
                for &call in block.nodes.iter().filter(|&&node| graph[node].op == Op::Call) {
                    let Op::Symbol(callee) = graph[graph[call].args[0]].op else { continue };
                    let constant = |&arg: &NodeId| {
                        let (base, offset) = graph.base_and_offset(arg);
                        matches!(graph[base].op, Op::Const(_) | Op::Symbol(_)).then_some((graph[base].op, offset))
                    };
                    sites.extend((symbols[callee].unit == symbols[context.symbol].unit).then(|| Self {
                        caller: context.symbol,
                        callee,
                        call,
                        line: graph[call].line,
                        local_runs: runs[id],
                        runs: runs[id] * calls.runs[context.symbol],
                        constants: graph[call].args[1..].iter().map(constant).collect(),
                    }));
                }
            }
            Ok(sites)
        })?;
        let fits = |site: &Self, callee: &Function| {
            !callee.variadic && callee.blocks[Function::ENTRY].params.len() == site.constants.len()
        };
        let callable = |site: &Self| program.module.function(site.callee).is_some_and(|callee| fits(site, callee));
        Ok(found.into_iter().flatten().filter(callable).collect())
    }

    /// Why the callee's body must stay where it is, if it must.
    pub fn obstacle(&self, callee: &Function, calls: &Calls) -> Option<&'static str> {
        match () {
            () if callee.inlining == Inlining::Never => Some("it is marked noinline"),
            () if calls.recursive[self.callee] => Some("it is recursive"),
            () => None,
        }
    }
}
