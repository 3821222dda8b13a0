//! Removes loads whose value is already in a register, because it was loaded or stored on every path to them.
//! Only the latest few values are remembered: more would be spilled, and the pass stays linear.

use cranelift_entity::SecondaryMap;

use super::Context;
use super::hoist::MAX_STORES;
use crate::ir::{BlockId, Cfg, Function, Loops, NodeId, Op, Replacements, Width};

/// The contents of a memory cell, as an earlier access shows them.
#[derive(Clone, Copy)]
struct Known {
    access: NodeId,
    address: NodeId,
    width: Width,
    value: NodeId,
    /// Whether a store may have run since. Then only a load of the same type is sure to see the value.
    stale: bool,
}

pub fn run(function: &mut Function, context: &mut Context) -> bool {
    // For each address, its loads that are still to come.
    let mut ahead: SecondaryMap<NodeId, u32> = SecondaryMap::new();
    let mut seen: SecondaryMap<NodeId, bool> = SecondaryMap::new();
    let mut repeated = false;
    for node in function.nodes().map(|node| &function.graph[node]).filter(|node| node.op.access_width().is_some()) {
        repeated |= std::mem::replace(&mut seen[node.args[0]], true);
        ahead[node.args[0]] += u32::from(matches!(node.op, Op::Load { .. }));
    }
    if !repeated {
        return false;
    }
    let cfg = Cfg::of(function);
    let loops = Loops::new(&cfg);
    let aliases = context.aliases.of(function);
    let window = (context.target.registers as usize * 2 / 3).min(64);
    let mut at_end: SecondaryMap<BlockId, Option<Vec<Known>>> = SecondaryMap::new();
    let mut replacements = Replacements::default();
    for &block in cfg.reverse_postorder() {
        let mut entering = cfg.predecessors(block).iter().filter(|&&from| !cfg.dominates(block, from));
        let mut known = entering.next().and_then(|&from| at_end[from].clone()).unwrap_or_default();
        entering.for_each(|&from| {
            known.retain(|cell| {
                at_end[from].as_ref().is_some_and(|other| other.iter().any(|other| other.access == cell.access))
            })
        });
        known.iter_mut().for_each(|cell| cell.stale |= cfg.predecessors(block).len() > 1);
        if let Some(id) = loops.headed_by(block).filter(|_| !known.is_empty()) {
            let nodes = loops[id].blocks.iter().flat_map(|&inner| &function.blocks[inner].nodes);
            for (count, &writer) in nodes.filter(|&&node| function.graph[node].op.has_effect()).enumerate() {
                let is_store = matches!(function.graph[writer].op, Op::Store(_)) && count < MAX_STORES;
                known.retain(|cell| is_store && !aliases.may_change(writer, cell.access, false));
            }
            // Holding many values through a loop would cost it its registers.
            known.drain(..known.len().saturating_sub(window / 4));
        }
        for node in std::mem::take(&mut function.blocks[block].nodes) {
            let (op, volatile) = (function.graph[node].op, function.graph[node].access.volatile);
            function.blocks[block].nodes.push(node);
            if op.is_fence() {
                known.clear();
            }
            let Some(width) = op.access_width() else { continue };
            let address = function.graph[node].args[0];
            let mut cell = Known { access: node, address, width, value: node, stale: false };
            if let Op::Load { signed, .. } = op {
                ahead[address] -= 1;
                let is_typed_alike =
                    |cell: &Known| function.graph[cell.access].access.tag == function.graph[node].access.tag;
                let serves = |cell: &Known| {
                    (cell.address, cell.width) == (address, width) && (!cell.stale || is_typed_alike(cell))
                };
                if let Some(index) = known.iter().position(serves).filter(|_| !volatile) {
                    let held = known[index].value;
                    let bits = function.graph[held].bits;
                    let extended =
                        if signed { bits.sign_bits > 32 - width.bits() } else { bits.possible() <= width.mask() };
                    // Extending again takes as much as loading again, unless one mask does it.
                    if extended || !signed && context.target.fits(Op::And, width.mask()) {
                        cell = known[index];
                        replacements
                            .insert(node, function.append(block, |builder| builder.extend(held, width.bits(), signed)));
                        context.done(function.graph[node].line, "removed a load whose value is in a register");
                    }
                    known.remove(index);
                }
            } else {
                cell.value = replacements.resolve(function.graph[node].args[1]);
                known.retain(|earlier| earlier.address != address && !aliases.may_change(node, earlier.access, true));
                known.iter_mut().for_each(|earlier| earlier.stale = true);
            }
            known.extend((!volatile && ahead[address] > 0).then_some(cell));
            known.drain(..known.len().saturating_sub(window));
        }
        at_end[block] = Some(known);
    }
    replacements.apply(function)
}
