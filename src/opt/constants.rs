//! Data that is never written: marking it as constant, and folding loads from known places in it.

use cranelift_entity::SecondaryMap;
use itertools::Itertools;

use super::Context;
use super::program::Program;
use super::simplify::simplify_flow;
use crate::error::Result;
use crate::ir::{Access, Args, Cfg, Data, Definition, Function, NodeId, Op, SymbolId, Width};

const MAX_ZEROS: usize = 1 << 14;

/// Marks the data that no other unit can name, and whose address only ever reaches loads.
pub fn mark(program: &mut Program) -> Result<()> {
    if !program.options.is_on(super::Pass::Constants) {
        return Ok(());
    }
    let mut exposed: SecondaryMap<SymbolId, bool> = SecondaryMap::new();
    let in_code = program.map(|function, _| Ok(exposed_by(function)))?;
    let module = &mut *program.module;
    let in_data = module.symbols.keys().filter(|&id| module.data(id).is_some()).flat_map(|id| module.references(id));
    in_code.into_iter().flatten().chain(in_data).for_each(|id| exposed[id] = true);
    for (id, symbol) in &mut module.symbols {
        if let Definition::Data(data) = &mut symbol.definition {
            // Constant data is stored in the executable, zeros and all.
            let is_stored = data.size as usize <= data.bytes.len() + MAX_ZEROS;
            data.constant |= program.live[id] && !symbol.global && !exposed[id] && is_stored;
        }
    }
    Ok(())
}

/// The symbols whose address may reach anything but the address of a load or a comparison.
fn exposed_by(function: &Function) -> Vec<SymbolId> {
    let graph = &function.graph;
    let sources = function.param_sources();
    let is_exposing = |node: NodeId| graph[node].has_effect() || graph[node].op == Op::Opaque;
    let mut pending: Vec<NodeId> =
        function.nodes().filter(|&node| is_exposing(node)).flat_map(|node| graph[node].args.iter().copied()).collect();
    pending.extend(function.blocks.values().flat_map(|block| block.exit.operands()));
    let mut seen: SecondaryMap<NodeId, bool> = SecondaryMap::with_capacity(graph.len());
    let mut found = Vec::new();
    while let Some(node) = pending.pop() {
        match graph[node].op {
            _ if std::mem::replace(&mut seen[node], true) => {}
            Op::Symbol(id) => found.push(id),
            op if op.is_pure() && op.negated().is_none() => pending.extend(&graph[node].args),
            _ => pending.extend(&sources[node]),
        }
    }
    found
}

/// The number at `offset` of `data`, unless an address or the end is in the way.
pub fn read(data: &Data, offset: u32, width: Width, signed: bool) -> Option<u32> {
    let end = offset.checked_add(width.bytes()).filter(|&end| end <= data.size)?;
    let next = data.relocations.partition_point(|relocation| relocation.offset + 4 <= offset);
    let byte = |at: u32| u32::from(data.bytes.get(at as usize).copied().unwrap_or(0));
    let value = (offset..end).rev().fold(0, |value, at| value << 8 | byte(at));
    data.relocations.get(next).is_none_or(|relocation| relocation.offset >= end).then(|| width.extend(value, signed))
}

/// The loads from tables, once indexed, whose values meet each other. Folding those would run the program on its
/// input while it is compiled, and leave nothing to measure.
fn inputs(function: &Function) -> SecondaryMap<NodeId, bool> {
    let graph = &function.graph;
    let mut sources: SecondaryMap<NodeId, Option<NodeId>> = SecondaryMap::new();
    let mut met: SecondaryMap<NodeId, bool> = SecondaryMap::new();
    for &node in Cfg::of(function).reverse_postorder().iter().flat_map(|&block| &function.blocks[block].nodes) {
        let args = graph[node].args.iter().filter(|&&arg| graph.as_constant(arg).is_none());
        let loads: Option<Args> = args.map(|&arg| sources[arg]).collect();
        if graph[node].access.constant {
            sources[node] = Some(node);
        } else if let Some(loads) = loads.filter(|_| graph[node].op.is_pure()) {
            sources[node] = loads.first().copied();
            loads.iter().filter(|_| !loads.iter().all_equal()).for_each(|&load| met[load] = true);
        }
    }
    met
}

pub fn fold(function: &mut Function, context: &mut Context) -> bool {
    let mut foldable = false;
    for &node in function.blocks.values().flat_map(|block| &block.nodes) {
        if let Some((_, place)) = context.constant_source(&function.graph, node) {
            function.graph[node].access.constant |= !place.terms.is_empty();
            foldable |= place.terms.is_empty();
        }
    }
    if !foldable {
        return false;
    }
    let (graph, inputs) = (&function.graph, inputs(function));
    // A constant pays for itself as a shift, a mask, a divisor or a condition.
    let mut decisive: SecondaryMap<NodeId, bool> = SecondaryMap::new();
    for node in function.nodes().filter(|&node| !matches!(graph[node].op, Op::Add | Op::Xor | Op::Mul | Op::Store(_))) {
        graph[node].args.iter().for_each(|&arg| decisive[arg] = true);
    }
    function.rebuild(true, |builder, at| {
        let node = &at.old[at.node];
        let Op::Load { width, signed } = node.op else { return None };
        let (base, offset) = builder.graph.base_and_offset(at.args[0]);
        let data = context.own_data(builder.graph[base].op).filter(|data| data.constant && !node.access.volatile)?;
        let folded = match read(data, offset, width, signed) {
            // A long constant takes two instructions, where a load from a table takes one.
            Some(value)
                if inputs[at.node] || data.size > 16 && !decisive[at.node] && !context.target.fits(Op::Add, value) =>
            {
                return Some(builder.access(node.op, at.args, Access { constant: true, ..node.access }));
            }
            Some(value) => builder.constant(value),
            None => {
                let index = data.relocations.binary_search_by_key(&offset, |relocation| relocation.offset).ok()?;
                let relocation = Some(data.relocations[index]).filter(|_| width == Width::Word)?;
                let symbol = builder.op(Op::Symbol(relocation.symbol), &[]);
                builder.with_constant(Op::Add, symbol, relocation.addend)
            }
        };
        context.done(node.line, "folded a load of constant data");
        Some(folded)
    });
    simplify_flow(function)
}
