//! Gives calls with constant arguments their own copy of the callee, so that a table passed by pointer is seen as a
//! table, a function pointer as a direct call, and a size as a trip count (Cooper, Hall and Kennedy, "Procedure Cloning").

use cranelift_entity::SecondaryMap;
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::frequency::Calls;
use super::nest::Nest;
use super::program::{FunctionPass, Program};
use super::sites::Site;
use super::{Outcome, Pass, simplify};
use crate::error::Result;
use crate::ir::{Definition, Function, Module, NodeId, Op, Replacements, Symbol, SymbolId};

/// The most copies that one round makes of a function.
const MAX_COPIES: u32 = 3;

/// A callee and, for each argument that is fixed, its leaf and offset.
type Version = (SymbolId, Vec<Option<(Op, u32)>>);

/// Specialises one level of calls, and applies `then` to the new functions. Returns whether there are any.
pub fn run(program: &mut Program, calls: &Calls, then: &[(Pass, FunctionPass)]) -> Result<bool> {
    if !program.options.is_on(Pass::Specialise) {
        return Ok(false);
    }
    let mut versions = wanted_versions(program, calls)?;
    let sizes = program.sizes();
    let worth = |sites: &[Site]| sites.iter().map(|site| site.runs).sum::<f32>();
    versions.sort_by(|_, a, _, b| worth(b).total_cmp(&worth(a)));
    let mut room = program.room() / 2;
    let mut copies: SecondaryMap<SymbolId, u32> = SecondaryMap::new();
    let mut redirected: SecondaryMap<SymbolId, Vec<(Site, SymbolId, Vec<bool>)>> = SecondaryMap::new();
    let first_new = program.module.symbols.next_key();
    let mut remaining = calls.mentions.clone();
    for (version, sites) in versions {
        let name = program.module.symbols[version.0].name.clone();
        // The last copy replaces the original.
        let growth = if remaining[version.0] as usize == sites.len() { 0 } else { sizes[version.0] };
        if growth > room || copies[version.0] == MAX_COPIES {
            let text = format!("`{name}` is not specialised: the code has grown as much as it may");
            program.remark(sites[0].line, Pass::Specialise, Outcome::Missed, text);
            continue;
        }
        let Some(copy) = add_version(program.module, &version) else { continue };
        (room, copies[version.0]) = (room - growth, copies[version.0] + 1);
        remaining[version.0] -= sites.len() as u32;
        for site in sites {
            program.remark(
                site.line,
                Pass::Specialise,
                Outcome::Done,
                format!("specialised `{name}` on its constant arguments"),
            );
            redirected[site.caller].push((site, copy, version.1.iter().map(Option::is_none).collect()));
        }
    }
    for (id, function) in program.module.functions_mut() {
        for (site, copy, passed) in &redirected[id] {
            let callee = function.graph.leaf(Op::Symbol(*copy));
            let args = &mut function.graph[site.call].args;
            let kept = args[1..].iter().zip(passed).filter(|&(_, &passed)| passed).map(|(&arg, _)| arg);
            *args = std::iter::once(callee).chain(kept).collect();
        }
    }
    if program.module.symbols.next_key() == first_new {
        return Ok(false);
    }
    program.find_live_symbols();
    program.map(
        |function, context| if context.symbol >= first_new { context.apply_all(then, function) } else { Ok(()) },
    )?;
    Ok(true)
}

fn wanted_versions(program: &mut Program, calls: &Calls) -> Result<IndexMap<Version, Vec<Site>>> {
    let sites = Site::all(program, calls)?;
    let module = &*program.module;
    let mut decisive: FxHashMap<SymbolId, Vec<bool>> = FxHashMap::default();
    let mut versions: IndexMap<Version, Vec<Site>> = IndexMap::new();
    for site in sites.into_iter().filter(|site| site.constants.iter().any(Option::is_some)) {
        let Some(callee) = module.function(site.callee).filter(|callee| site.obstacle(callee, calls).is_none()) else {
            continue;
        };
        let decisive = decisive.entry(site.callee).or_insert_with(|| decisive_params(callee.clone()));
        let pays = |(constant, &decisive): (&Option<(Op, u32)>, &bool)| {
            constant.filter(|&(leaf, _)| match leaf {
                Op::Symbol(id) => module.data(id).is_none_or(|data| data.constant) || calls.mentions[site.callee] == 1,
                _ => decisive,
            })
        };
        let fixed: Vec<Option<(Op, u32)>> = site.constants.iter().zip(decisive.iter()).map(pays).collect();
        if fixed.iter().any(Option::is_some) {
            versions.entry((site.callee, fixed)).or_default().push(site);
        }
    }
    Ok(versions)
}

/// Which parameters decide a branch, a divisor or a shift in a loop.
fn decisive_params(mut function: Function) -> Vec<bool> {
    let nest = Nest::of(&mut function);
    let graph = &function.graph;
    let mut decisive: SecondaryMap<NodeId, bool> = SecondaryMap::new();
    let mut pending: Vec<NodeId> = Vec::new();
    for (id, block) in &function.blocks {
        let in_loop = nest.as_ref().is_some_and(|nest| nest.loops.depth(id) > 0);
        pending.extend(block.exit.operands().iter().filter(|_| in_loop));
        for &node in &block.nodes {
            match graph[node].op {
                Op::DivS | Op::DivU | Op::RemS | Op::RemU => pending.push(graph[node].args[1]),
                Op::Shl | Op::ShrU | Op::ShrS | Op::Rotr if in_loop => pending.push(graph[node].args[1]),
                _ => {}
            }
        }
    }
    let sources = function.param_sources();
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut decisive[value], true) {
            pending.extend(graph[value].args.iter().filter(|_| graph[value].op.is_pure()).chain(&sources[value]));
        }
    }
    function.blocks[Function::ENTRY].params.iter().map(|&param| decisive[param]).collect()
}

fn add_version(module: &mut Module, (original, fixed): &Version) -> Option<SymbolId> {
    let mut function = module.function(*original)?.clone();
    let mut replacements = Replacements::default();
    let entry = std::mem::take(&mut function.blocks[Function::ENTRY]);
    for (param, fixed) in entry.params.into_iter().zip(fixed) {
        match *fixed {
            None => function.blocks[Function::ENTRY].params.push(param),
            Some((leaf, offset)) => {
                let base = function.graph.leaf(leaf);
                replacements.insert(
                    param,
                    function.append(Function::ENTRY, |builder| builder.with_constant(Op::Add, base, offset)),
                );
            }
        }
    }
    function.blocks[Function::ENTRY].nodes.extend(entry.nodes);
    function.blocks[Function::ENTRY].exit = entry.exit;
    replacements.apply(&mut function);
    simplify::run(&mut function);
    let Symbol { name, unit, runtime, .. } = &module.symbols[*original];
    let name = format!("{name}.specialised.{}", module.symbols.len());
    let definition = Definition::Function(Box::new(function));
    Some(module.symbols.push(Symbol { name, definition, global: false, unit: *unit, runtime: *runtime }))
}
