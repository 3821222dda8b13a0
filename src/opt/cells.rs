//! Keeps a memory cell in a register through a loop (Cooper and Lu, "Register Promotion in C Programs"). Its loads go
//! if no other store can change it; its stores move to the exits if no other load can see it either.

use std::cell::OnceCell;

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::hoist::MAX_STORES;
use super::nest::Nest;
use super::variables::Variables;
use super::{Context, objects};
use crate::alias::Aliases;
use crate::ir::{BlockId, Cfg, Function, LoopId, NodeId, Op, Replacements, Width};

/// The accesses of one loop to one invariant address.
struct Cell {
    base: NodeId,
    offset: u32,
    width: Width,
    accesses: FxHashSet<NodeId>,
    /// One of its stores, for the line and the type.
    store: NodeId,
    /// Whether the stores leave the loop.
    deferred: bool,
}

pub fn run(function: &mut Function, context: &mut Context) -> bool {
    let Some(nest) = Nest::of(function) else { return false };
    let aliases = OnceCell::new();
    let mut plans: Vec<(LoopId, Vec<Cell>)> = Vec::new();
    let mut taken = FxHashSet::default();
    for id in nest.ids().into_iter().rev() {
        let cells = find(function, &nest, id, &aliases, &taken, context);
        taken.extend(cells.iter().flat_map(|cell| &cell.accesses));
        plans.extend((!cells.is_empty()).then_some((id, cells)));
    }
    // A loop that is left from inside another would share its exit with that one, so each round takes one level.
    let planned: FxHashSet<LoopId> = plans.iter().map(|plan| plan.0).collect();
    let before = plans.len();
    plans.retain(|&(id, _)| !nest.loops.enclosing(nest.preheader(id)).any(|around| planned.contains(&around)));
    let mut landings: Vec<Vec<BlockId>> = Vec::new();
    for (id, _) in &plans {
        landings.push(nest.exits(*id).map(|(block, index)| function.interpose(block, index)).collect());
    }
    let cfg = Cfg::of(function);
    let (mut variables, mut replacements) = (Variables::new(), Replacements::default());
    for ((id, cells), landings) in plans.iter().zip(&landings) {
        let place = Place { cfg: &cfg, preheader: nest.preheader(*id), blocks: &nest.loops[*id].blocks, landings };
        for cell in cells {
            context.done(function.graph[cell.store].line, "kept a memory cell in a register through the loop");
            promote(function, &place, cell, &mut variables, &mut replacements);
        }
    }
    variables.finish(function, &cfg);
    replacements.apply(function);
    if plans.len() < before {
        super::simplify::run(function);
        run(function, context);
    }
    !plans.is_empty()
}

fn find(
    function: &Function,
    nest: &Nest,
    id: LoopId,
    aliases: &OnceCell<Aliases>,
    taken: &FxHashSet<NodeId>,
    context: &mut Context,
) -> Vec<Cell> {
    let graph = &function.graph;
    let is_store = |node: NodeId| matches!(graph[node].op, Op::Store(_));
    let accesses: Vec<NodeId> =
        nest.nodes(function, id).filter(|&node| graph[node].op.access_width().is_some()).collect();
    if accesses.len() > 2 * MAX_STORES || nest.nodes(function, id).any(|node| graph[node].op.is_fence()) {
        return Vec::new();
    }
    let mut places: IndexMap<(NodeId, u32, Width), Vec<NodeId>> = IndexMap::new();
    for &node in accesses.iter().filter(|node| !taken.contains(node)) {
        let (base, offset) = graph.base_and_offset(graph[node].args[0]);
        if let Some(width) = graph[node].op.access_width().filter(|_| nest.is_invariant(id, base)) {
            places.entry((base, offset, width)).or_default().push(node);
        }
    }
    let last = nest.last_certain_block(id);
    let is_certain = |node: &NodeId| nest.homes[*node].is_some_and(|home| nest.cfg.dominates(home, last));
    let updates = |store: NodeId| {
        let dominates =
            |load: NodeId| nest.homes[load].zip(nest.homes[store]).is_some_and(|(a, b)| nest.cfg.dominates(a, b));
        let is_alike = |load: NodeId| {
            (graph[load].args[0], graph[load].access.tag) == (graph[store].args[0], graph[store].access.tag)
        };
        accesses
            .iter()
            .take_while(|&&node| node != store)
            .any(|&load| !is_store(load) && is_alike(load) && dominates(load))
    };
    let mut spare = nest.spare_registers(function, id, context.target);
    let mut cells = Vec::new();
    for ((base, offset, width), own) in places {
        let Some(&store) = own.iter().find(|&&node| is_store(node)) else { continue };
        let safe = own.iter().any(|node| is_certain(node) || context.is_speculatable(function, *node));
        if !safe || own.iter().any(|&node| graph[node].access.volatile) {
            continue;
        }
        let aliases = aliases.get_or_init(|| context.aliases.of(function));
        let mut others = accesses.iter().filter(|other| !own.contains(other)).copied();
        let changes = |other: NodeId| is_store(other) && own.iter().any(|&node| aliases.may_change(other, node, false));
        // A store cannot give the cell another type if both are read, each by its own type, before they are written.
        let keeps_types = |other: NodeId| {
            is_store(other) && updates(other) && own.iter().all(|&node| !is_store(node) || updates(node))
        };
        let overlaps = |other: NodeId| {
            own.iter().any(|&node| is_store(node) && aliases.may_ever_overlap(node, other)) && !keeps_types(other)
        };
        if let Some(other) = others.clone().find(|&other| changes(other)) {
            let place = context.module.describe(graph[other].line);
            context.missed(graph[store].line, format!("a cell stays in memory: the store at {place} may change it"));
            continue;
        }
        let writable = || objects::locate(graph, base).and_then(|(object, _)| context.extent(function, object));
        let deferred = !others.any(overlaps)
            && (own.iter().any(|node| is_store(*node) && is_certain(node))
                || own.iter().any(is_certain) && writable().is_some_and(|(_, _, writable)| writable));
        if !deferred && own.iter().all(|&node| is_store(node)) {
            continue;
        }
        if spare <= 0 {
            context.missed(graph[store].line, "a cell stays in memory: no register is left to hold it");
            continue;
        }
        spare -= 1;
        cells.push(Cell { base, offset, width, accesses: own.into_iter().collect(), store, deferred });
    }
    cells
}

/// A loop, with a block of its own on each exit.
struct Place<'a> {
    cfg: &'a Cfg,
    preheader: BlockId,
    blocks: &'a [BlockId],
    landings: &'a [BlockId],
}

fn promote(
    function: &mut Function,
    place: &Place,
    cell: &Cell,
    variables: &mut Variables<NodeId>,
    replacements: &mut Replacements,
) {
    let (line, access) = (function.graph[cell.store].line, function.graph[cell.store].access);
    let first = function.append(place.preheader, |builder| {
        builder.line = line;
        let address = builder.with_constant(Op::Add, cell.base, cell.offset);
        // The cell may not hold a value of this type yet.
        let access = crate::ir::Access { tag: None, ..access };
        builder.access(Op::Load { width: cell.width, signed: false }, &[address], access)
    });
    variables.write(cell.store, place.preheader, first);
    for &block in place.blocks {
        for node in std::mem::take(&mut function.blocks[block].nodes) {
            match function.graph[node].op {
                _ if !cell.accesses.contains(&node) => {}
                Op::Load { width, signed } => {
                    let held = variables.read(function, place.cfg, cell.store, block);
                    replacements
                        .insert(node, function.append(block, |builder| builder.extend(held, width.bits(), signed)));
                }
                _ => {
                    variables.write(cell.store, block, function.graph[node].args[1]);
                    if cell.deferred {
                        continue;
                    }
                }
            }
            function.blocks[block].nodes.push(node);
        }
    }
    for &landing in place.landings.iter().filter(|_| cell.deferred) {
        let held = variables.read(function, place.cfg, cell.store, landing);
        function.append(landing, |builder| {
            builder.line = line;
            let address = builder.with_constant(Op::Add, cell.base, cell.offset);
            builder.access(Op::Store(cell.width), &[address, held], access)
        });
    }
}
