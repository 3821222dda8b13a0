//! Tests alignment at run time. A loop or a run of operations whose narrow accesses could merge gets a second version,
//! which runs when the addresses are aligned.

use cranelift_entity::SecondaryMap;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::plan::Planner;
use crate::error::Result;
use crate::ir::linear::{Linear, Terms};
use crate::ir::{BlockId, Definition, Edge, Exit, Function, Graph, Line, NodeId, Op, SymbolId, Width};
use crate::opt::duplicate::Duplicates;
use crate::opt::frequency::{self, Calls};
use crate::opt::nest::Nest;
use crate::opt::program::Program;
use crate::opt::{Context, Pass};

/// For each operation of a test, the operations that merging must save, or else that it must be lost among.
const MIN_SAVING: u32 = 8;
const MIN_SPAN: u32 = 32;
/// The most operations that are kept in two versions.
const MAX_SPAN: usize = 1024;

/// A second version of some of a block's operations.
#[derive(Clone)]
struct Version {
    block: BlockId,
    span: std::ops::Range<usize>,
    /// The block before the loop, if the whole of a one-block loop is copied.
    preheader: Option<BlockId>,
    /// The accesses are aligned if each of these products is.
    tested: Terms,
    accesses: Vec<NodeId>,
    line: Line,
    worth: f32,
}

/// The terms of `form` that may not be multiples of `width`.
fn doubtful_terms(graph: &Graph, form: &Linear, width: Width) -> Terms {
    let low_zeros =
        |&(value, factor): &(NodeId, u32)| graph[value].bits.zeros.trailing_ones() + factor.trailing_zeros();
    form.terms.iter().copied().filter(|term| low_zeros(term) < width as u32).collect()
}

pub fn is_aligned(graph: &Graph, access: NodeId, width: Width) -> bool {
    let address = Linear::of(graph, graph[access].args[0]);
    graph[access].access.align_log2 >= width as u8
        || address.constant.is_multiple_of(width.bytes()) && doubtful_terms(graph, &address, width).is_empty()
}

/// Puts every object that holds a word on a word's boundary.
pub fn raise(program: &mut Program) {
    let raised = |align: u32, bytes: u32| if bytes >= 4 { align.max(4) } else { align };
    let is_on = program.options.is_on(Pass::Alignment);
    for symbol in program.module.symbols.values_mut().filter(|_| is_on) {
        match &mut symbol.definition {
            Definition::Data(data) => data.align = raised(data.align, data.size),
            Definition::Function(function) => {
                function.slots.values_mut().for_each(|slot| slot.align = raised(slot.align, slot.bytes))
            }
            Definition::External => {}
        }
    }
}

pub fn test(program: &mut Program, calls: &Calls) -> Result<()> {
    if !program.options.is_on(Pass::Alignment) {
        return Ok(());
    }
    let found = program.map(|function, context| {
        let is_wanted = !context.module.symbols[context.symbol].runtime
            && function.blocks.values().any(|block| super::has_narrow_accesses(function, block));
        let versions = if is_wanted { versions(function, context) } else { Vec::new() };
        Ok(versions.into_iter().map(|version| (context.symbol, version)).collect_vec())
    })?;
    let worth = |(symbol, version): &(SymbolId, Version)| calls.runs[*symbol] * version.worth;
    let mut room = program.room() as usize;
    let mut chosen: SecondaryMap<SymbolId, Vec<Version>> = SecondaryMap::new();
    for (symbol, version) in found.into_iter().flatten().sorted_by(|a, b| worth(b).total_cmp(&worth(a))) {
        if let Some(rest) = room.checked_sub(version.span.len()) {
            room = rest;
            chosen[symbol].push(version);
        }
    }
    program.map(|function, context| {
        let versions = &chosen[context.symbol];
        let add_all = |function: &mut Function, context: &mut Context| {
            let mut duplicates = Duplicates::default();
            // Loops come first, while their preheaders are still whole.
            for version in versions.iter().sorted_by_key(|version| version.preheader.is_none()) {
                context.done(version.line, "added a version for aligned addresses, in which narrow accesses can merge");
                add(function, version, &mut duplicates);
            }
            duplicates.repair(function)
        };
        if versions.is_empty() { Ok(false) } else { context.apply(Pass::Alignment, function, add_all) }
    })?;
    Ok(())
}

fn versions(function: &mut Function, context: &mut Context) -> Vec<Version> {
    let nest = Nest::of(function);
    let runs = frequency::of_blocks(function, nest.as_ref());
    let (function, target) = (&*function, context.target);
    let found = super::plan(function, context, |block, planner| version(function, nest.as_ref(), block, planner));
    context.begin(Pass::Alignment);
    let mut versions = Vec::new();
    for (block, found) in found {
        let Some((version, saving)) = found else { continue };
        let test = (version.tested.len() as u32 + 1).div_ceil(target.width) + 1;
        let tests = version.preheader.map_or(1.0, |preheader| runs[preheader] / runs[block]) * test as f32;
        let span = version.span.len() as f32;
        if saving as f32 >= tests * MIN_SAVING as f32 || span >= tests * MIN_SPAN as f32 {
            versions.push(Version {
                worth: runs[block] * (saving + version.accesses.len() as u32) as f32 / span,
                ..version
            });
        } else {
            context.missed(version.line, "narrow accesses stay apart: a test of their alignment would not pay");
        }
    }
    versions
}

/// The version that `block` could have, with the operations that it saves on this machine.
fn version(function: &Function, nest: Option<&Nest>, block: BlockId, planner: &Planner) -> Option<(Version, u32)> {
    let (graph, nodes) = (&function.graph, &function.blocks[block].nodes);
    let merges = planner.merges().into_iter().map(|merge| (merge.firsts(), merge.width, merge.parts(), merge.saving()));
    let fields = planner.fields().into_iter().map(|word| (vec![word.loads[0]], Width::Word, word.loads, 0));
    let address = |access: NodeId| Linear::of(graph, graph[access].args[0]);
    let (mut accesses, mut involved, mut saving) = (Vec::new(), FxHashSet::default(), 0);
    for (mut firsts, width, parts, saved) in merges.chain(fields) {
        firsts.retain(|&first| !is_aligned(graph, first, width));
        if !firsts.is_empty() && firsts.iter().all(|&first| address(first).constant.is_multiple_of(4)) {
            accesses.extend(firsts);
            involved.extend(parts);
            saving += saved;
        }
    }
    let (start, last) = nodes.iter().positions(|node| involved.contains(node)).minmax().into_option()?;
    let tested: Terms =
        accesses.iter().flat_map(|&first| doubtful_terms(graph, &address(first), Width::Word)).unique().collect();
    let line = graph[accesses[0]].line;
    // A short block is copied to its end, so that each version stays one block.
    let span = start..if nodes.len() - start <= MAX_SPAN { nodes.len() } else { last + 1 };
    let mut version = Version { block, span, preheader: None, tested, accesses, line, worth: 0.0 };
    if let Some((preheader, tested)) = nest.and_then(|nest| before_loop(function, nest, &version)) {
        version = Version { span: 0..nodes.len(), preheader: Some(preheader), tested, ..version };
    }
    let later = &nodes[version.span.start..];
    let is_ready = version.tested.iter().all(|term| !later.contains(&term.0));
    let parts_call = later.iter().any(|&node| graph[node].op == Op::CallHigh);
    (is_ready && !parts_call && version.span.len() <= MAX_SPAN && version.tested.len() <= 4)
        .then_some((version, saving))
}

/// If the block is a loop whose addresses keep their alignment, its preheader and what to test there.
fn before_loop(function: &Function, nest: &Nest, version: &Version) -> Option<(BlockId, Terms)> {
    let id = nest.loops.headed_by(version.block).filter(|&id| nest.loops[id].blocks.len() == 1)?;
    let variables = nest.inductions(function, id);
    let mut tested = Terms::new();
    for &(value, factor) in &version.tested {
        let Some(variable) = variables.iter().find(|variable| variable.param == value) else {
            tested.push(Some((value, factor)).filter(|_| nest.is_invariant(id, value))?);
            continue;
        };
        let step = Linear::default().plus(&variable.step, factor);
        step.constant.is_multiple_of(4).then_some(())?;
        tested.extend(doubtful_terms(&function.graph, &step, Width::Word));
        tested.push((variable.start, factor));
    }
    Some((nest.preheader(id), tested))
}

fn add(function: &mut Function, version: &Version, duplicates: &mut Duplicates) {
    let (before, plain) = match version.preheader {
        Some(preheader) => (function.interpose(preheader, 0), version.block),
        None => (version.block, carve(function, version.block, version.span.clone())),
    };
    let copy = duplicates.copy(function, &[plain]);
    version.accesses.iter().for_each(|&access| function.graph[copy.value(access)].access.align_log2 = 2);
    let condition = function.append(before, |builder| {
        builder.line = version.line;
        let zero = builder.constant(0);
        let all = version.tested.iter().fold(zero, |all, &(value, factor)| {
            let product = builder.with_constant(Op::Shl, value, factor.trailing_zeros());
            builder.binary(Op::Or, all, product)
        });
        builder.with_constant(Op::And, all, 3)
    });
    let args = &function.blocks[before].exit.edges()[0].args;
    let edges = [plain, copy.block(plain)].map(|block| Edge::new(block, args.clone()));
    function.blocks[before].exit = Exit::Branch { condition, edges, likely: Some(1) };
}

/// Makes a block of the `span` of `block`, between its head and its tail.
fn carve(function: &mut Function, block: BlockId, span: std::ops::Range<usize>) -> BlockId {
    let has_tail = span.end < function.blocks[block].nodes.len();
    let mut split_at = |place: usize| {
        let exit = std::mem::take(&mut function.blocks[block].exit);
        let rest = function.add_block(exit);
        function.blocks[rest].nodes = function.blocks[block].nodes.split_off(place);
        function.blocks[block].exit = Exit::Jump(Edge::new(rest, Vec::new()));
        rest
    };
    if has_tail {
        split_at(span.end);
    }
    split_at(span.start)
}
