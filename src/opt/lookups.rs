//! Turns indexed loads from constant tables into lookups, which touch no memory and can become logic.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::simplify::simplify_flow;
use super::{Context, constants, objects};
use crate::ir::linear::Linear;
use crate::ir::{Function, Graph, NodeId, Op, Table};

/// The tables made so far: by object and load, and the first offset, stride and count of their entries.
type Tables = FxHashMap<([Op; 2], [u32; 3]), Option<Table>>;

pub fn run(function: &mut Function, context: &mut Context) -> bool {
    let graph = &function.graph;
    let base = |load: NodeId| graph.base_and_offset(graph[load].args[0]).0;
    let mut readers: SecondaryMap<NodeId, u32> = SecondaryMap::new();
    let loads = || function.nodes().filter(|&node| matches!(graph[node].op, Op::Load { .. }));
    loads().for_each(|load| readers[base(load)] += 1);
    let mut found: SecondaryMap<NodeId, Option<(Table, Linear)>> = SecondaryMap::new();
    let mut tables = Tables::default();
    // Loads that share an indexed base would each have to index a table of their own.
    for load in loads().filter(|&load| readers[base(load)] == 1) {
        if let Some(lookup) = as_lookup(graph, load, &mut tables, context) {
            context
                .done(graph[load].line, format!("turned a load into a lookup in {} entries", lookup.0.entries().len()));
            found[load] = Some(lookup);
        }
    }
    if found.is_empty() {
        return false;
    }
    function.rebuild(true, |builder, at| {
        let (table, mut index) = found[at.node].clone()?;
        index.terms.iter_mut().for_each(|term| term.0 = at.copy_of(builder, term.0));
        let index = index.build(builder);
        Some(builder.op(Op::Lookup(table), &[index]))
    });
    simplify_flow(function)
}

fn as_lookup(graph: &Graph, load: NodeId, tables: &mut Tables, context: &mut Context) -> Option<(Table, Linear)> {
    let Op::Load { width, signed } = graph[load].op else { return None };
    // Only the scaling is taken apart, so that the index is not computed twice.
    let address = graph[load].args[0];
    let (base, offset) = graph.base_and_offset(address);
    let (a, b) = graph.as_binary(base, Op::Add)?;
    let (table, scaled) =
        if context.own_data(graph[graph.base_and_offset(a).0].op).is_some() { (a, b) } else { (b, a) };
    let object = graph[graph.base_and_offset(table).0].op;
    let data = context.own_data(object).filter(|data| data.constant && !graph[load].access.volatile)?;
    let start = offset.wrapping_add(graph.base_and_offset(table).1);
    let mut index = Linear::within(graph, scaled, &|node| node == scaled || graph[node].op == Op::Shl).offset(start);
    let shift = index.terms.iter().map(|term| term.1.trailing_zeros()).min()?;
    let stride = match index.terms[..] {
        [(_, factor)] if (factor as i32) > 0 => factor,
        _ => 1 << shift,
    };
    let stride = Some(stride).filter(|&stride| stride >= width.bytes() && stride < data.size)?;
    let (first, last) = match objects::greatest(graph, &index) {
        Some(last) if index.constant < data.size => (index.constant, last.min(data.size - 1)),
        _ => ((index.constant as i32).rem_euclid(stride as i32) as u32, data.size - 1),
    };
    let count = (last.min(data.size.checked_sub(width.bytes())?).checked_sub(first)? / stride + 1) as usize;
    if count > Table::MAX_ENTRIES {
        context
            .missed(graph[load].line, format!("a table stays in memory: it has over {} entries", Table::MAX_ENTRIES));
        return None;
    }
    let entries = (0..count as u32).map(|entry| constants::read(data, first + entry * stride, width, signed));
    let key = ([object, graph[load].op], [first, stride, count as u32]);
    let table = (*tables.entry(key).or_insert_with(|| Some(Table::new(&entries.collect::<Option<Vec<u32>>>()?))))?;
    let bounded = objects::greatest(graph, &index).is_some();
    // Scaling discards an index's top bits, so they may hold anything. A table as wide as before discards them too.
    if !bounded && stride != table.format().0.bytes() {
        return None;
    }
    index.constant = (index.constant.wrapping_sub(first) as i32 / stride as i32) as u32;
    index.terms.iter_mut().for_each(|term| term.1 = (term.1 as i32 / stride as i32) as u32);
    Some((table, index))
}
