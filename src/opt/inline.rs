//! Inlines the calls that clang has left and that run most for their size, within one translation unit.

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;

use super::frequency::Calls;
use super::program::{FunctionPass, Program};
use super::sites::Site;
use super::{Context, Outcome, Pass};
use crate::error::Result;
use crate::ir::{Block, BlockId, Edge, Exit, Function, NodeId, Op, Replacements, SlotId, SymbolId};

/// A callee of this many operations is inlined anywhere, and one of `HOT_SIZE` into a loop.
const TINY_SIZE: u32 = 12;
const HOT_SIZE: u32 = 160;
/// The most stack that a callee may add to its caller's frame.
const MAX_FRAME: u32 = 256;

/// Inlines one level of calls, and applies `then` to each function that changed. Returns whether any did.
pub fn run(program: &mut Program, calls: &Calls, then: &[(Pass, FunctionPass)]) -> Result<bool> {
    if !program.options.is_on(Pass::Inline) {
        return Ok(false);
    }
    let mut sites = Site::all(program, calls)?;
    let mut bodies: FxHashMap<SymbolId, Function> = FxHashMap::default();
    let sizes = program.sizes();
    sites.sort_by(|a, b| (b.runs / sizes[b.callee] as f32).total_cmp(&(a.runs / sizes[a.callee] as f32)));
    let mut room = program.room() / 3;
    let mut chosen: SecondaryMap<SymbolId, FxHashMap<NodeId, SymbolId>> = SecondaryMap::new();
    for site in sites {
        let Some(callee) = program.module.function(site.callee) else { continue };
        let size = sizes[site.callee];
        let growth = size.saturating_sub(site.constants.len() as u32 + 1);
        let refusal = site.obstacle(callee, calls).or_else(|| match () {
            () if size > HOT_SIZE => Some("it is large"),
            () if size > TINY_SIZE && site.local_runs < 2.0 => Some("the call is in no loop"),
            () if !has_small_frame(callee) => Some("its frame is large or variable"),
            () if size > TINY_SIZE && callee.nodes().any(|node| callee.graph[node].access.restrict.based_on != 0) => {
                Some("the promises of its `restrict` pointers would be lost")
            }
            () if growth > room => Some("the code has grown as much as it may"),
            () => None,
        });
        if let Some(why) = refusal {
            let name = &program.module.symbols[site.callee].name;
            program.remark(site.line, Pass::Inline, Outcome::Missed, format!("`{name}` is not inlined: {why}"));
            continue;
        }
        room -= growth;
        bodies.entry(site.callee).or_insert_with(|| callee.clone());
        chosen[site.caller].insert(site.call, site.callee);
    }
    if bodies.is_empty() {
        return Ok(false);
    }
    program.map(|function, context| {
        let chosen = &chosen[context.symbol];
        let inline = |function: &mut Function, context: &mut Context| {
            expand(function, |call, line| {
                let callee = chosen.get(&call)?;
                context.done(line, format!("inlined `{}`", context.module.symbols[*callee].name));
                Some(&bodies[callee])
            })
        };
        if !chosen.is_empty() && context.apply(Pass::Inline, function, inline)? {
            context.apply_all(then, function)?;
        }
        Ok(())
    })?;
    program.find_live_symbols();
    Ok(true)
}

fn has_small_frame(callee: &Function) -> bool {
    callee.slots.values().map(|slot| u64::from(slot.bytes)).sum::<u64>() <= u64::from(MAX_FRAME)
        && !callee.nodes().any(|node| matches!(callee.graph[node].op, Op::Allocate | Op::StackSave))
}

/// Replaces each call for which `body_of` gives a function by a copy of it.
fn expand<'a>(
    function: &mut Function,
    mut body_of: impl FnMut(NodeId, crate::ir::Line) -> Option<&'a Function>,
) -> bool {
    let mut replacements = Replacements::default();
    let mut high_words: FxHashMap<NodeId, NodeId> = FxHashMap::default();
    for mut current in function.blocks.keys() {
        let Block { params, nodes, exit } = std::mem::take(&mut function.blocks[current]);
        function.blocks[current].params = params;
        let mut calls_here: FxHashMap<NodeId, BlockId> = FxHashMap::default();
        for node in nodes {
            let (op, args) = (function.graph[node].op, function.graph[node].args.clone());
            if let Some(callee) = body_of(node, function.graph[node].line) {
                let after = function.add_block(Exit::Trap);
                replacements.insert(node, function.add_param(after));
                high_words.insert(node, function.add_param(after));
                let entry = graft(function, callee, after);
                function.blocks[current].exit = Exit::Jump(Edge::new(entry, args[1..].to_vec()));
                current = after;
            } else if op != Op::CallHigh {
                calls_here.extend((op == Op::Call).then_some((node, current)));
                function.blocks[current].nodes.push(node);
            } else if let Some(&high) = high_words.get(&args[0]) {
                replacements.insert(node, high);
            } else {
                function.blocks[calls_here[&args[0]]].nodes.push(node);
            }
        }
        function.blocks[current].exit = exit;
    }
    replacements.apply(function)
}

/// Adds the blocks of `callee`, whose returns pass two words to `after`. Gives its entry.
fn graft(function: &mut Function, callee: &Function, after: BlockId) -> BlockId {
    let (first_block, first_slot) = (function.blocks.len(), function.slots.len());
    function.slots.extend(callee.slots.values().copied());
    let mut insert = |node: &crate::ir::Node| {
        let mut node = node.clone();
        node.access.restrict = Default::default();
        if let Op::Slot(slot) = &mut node.op {
            *slot = SlotId::new(first_slot + slot.index());
        }
        function.graph.insert(node)
    };
    let copies: Vec<NodeId> = callee.graph.iter().map(|(_, node)| insert(node)).collect();
    for block in callee.blocks.values() {
        let mut block = block.clone();
        for value in block.params.iter_mut().chain(&mut block.nodes) {
            *value = copies[value.index()];
            function.graph[*value].args.iter_mut().for_each(|arg| *arg = copies[arg.index()]);
        }
        block.exit.uses_mut().for_each(|value| *value = copies[value.index()]);
        block.exit.edges_mut().iter_mut().for_each(|edge| edge.block = BlockId::new(first_block + edge.block.index()));
        if let Exit::Return(mut words) = block.exit {
            words.resize(2, function.graph.constant(0));
            block.exit = Exit::Jump(Edge::new(after, words));
        }
        function.blocks.push(block);
    }
    BlockId::new(first_block)
}
