//! Prepares a routine's edges for the moves that allocation puts on them, and shortens the ways to its returns.

use super::mir::{Block, Edge, Exit, Kind, Routine, Value};
use crate::ir::BlockId;

/// A jump to a return is kept if it runs in fewer than this share of the calls, since a return repeats the epilogue.
const RARE: f32 = 0.05;

/// Puts an empty block on each edge that leaves a branch and may need moves.
pub fn split(routine: &mut Routine) {
    let cfg = routine.cfg();
    for &from in cfg.reverse_postorder() {
        if routine.blocks[from].exit == Exit::Jump {
            continue;
        }
        let mut edges = std::mem::take(&mut routine.blocks[from].edges);
        let mut made: rustc_hash::FxHashMap<(BlockId, Vec<Value>), BlockId> = Default::default();
        for edge in edges.iter_mut().filter(|edge| cfg.predecessors(edge.block).len() > 1 || !edge.args.is_empty()) {
            let (to, args) = (edge.block, std::mem::take(&mut edge.args));
            edge.block = *made.entry((to, args.clone())).or_insert_with(|| {
                routine.blocks.push(Block {
                    exit: Exit::Jump,
                    edges: vec![Edge { block: to, args, frequency: 0.0 }],
                    ..Block::default()
                })
            });
            let between = &mut routine.blocks[edge.block];
            between.frequency += edge.frequency;
            between.edges[0].frequency = between.frequency;
        }
        routine.blocks[from].edges = edges;
    }
}

/// Returns at once instead of jumping to a block that only returns, and turns a call before a return into a jump.
pub fn shorten_returns(routine: &mut Routine, tail_calls: bool) {
    // The callee of a tail call would outlive the frame.
    let tail_calls =
        tail_calls && routine.slots.is_empty() && routine.outgoing_words == 0 && !routine.variadic && !routine.dynamic;
    let ends_in_call =
        |block: &Block| tail_calls && block.insts.last().is_some_and(|last| matches!(last.kind, Kind::Call(_)));
    for id in routine.blocks.keys() {
        let block = &routine.blocks[id];
        if let (Exit::Jump, [edge]) = (block.exit, &block.edges[..]) {
            let target = &routine.blocks[edge.block];
            let pays =
                ends_in_call(block) || block.frequency >= RARE && !(block.insts.is_empty() && edge.args.is_empty());
            if pays && target.exit == Exit::Return && target.insts.is_empty() {
                let passed = |value: &Value| {
                    target.params.iter().position(|param| param == value).map_or(*value, |index| edge.args[index])
                };
                let returned = target.exit_uses.iter().map(passed).collect();
                let block = &mut routine.blocks[id];
                (block.exit, block.exit_uses, block.edges) = (Exit::Return, returned, Vec::new());
            }
        }
        let block = &mut routine.blocks[id];
        if block.exit == Exit::Return
            && ends_in_call(block)
            && let Some(call) = block.insts.pop_if(|call| call.defs.starts_with(&block.exit_uses))
            && let Kind::Call(callee) = call.kind
        {
            (block.exit, block.exit_uses) = (Exit::TailCall(callee), call.uses);
        }
    }
}
