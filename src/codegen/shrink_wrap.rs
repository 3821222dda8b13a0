//! Shrink-wrapping: the frame is set up only on the paths that need it, and stays until the function returns.

use cranelift_entity::SecondaryMap;

use crate::ir::{BlockId, Cfg, Function};

/// The most copies of the prologue that a function gets.
const MAX_PROLOGUES: usize = 3;

/// The blocks that run with the frame in place. Of each one's predecessors, all do or none does.
pub fn framed_blocks(cfg: &Cfg, needs_frame: impl Fn(BlockId) -> bool) -> SecondaryMap<BlockId, bool> {
    let blocks = cfg.reverse_postorder();
    let mut framed: SecondaryMap<BlockId, bool> = SecondaryMap::new();
    let mut follows_frame: SecondaryMap<BlockId, bool> = SecondaryMap::new();
    let mut pending: Vec<BlockId> = blocks.iter().copied().filter(|&id| needs_frame(id)).collect();
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut framed[id], true) {
            for &next in cfg.successors(id).iter().filter(|&&next| !std::mem::replace(&mut follows_frame[next], true)) {
                pending.extend(cfg.predecessors(next).iter().chain([&next]));
            }
        }
    }
    let spares_a_return = blocks.iter().any(|&id| !framed[id] && cfg.successors(id).is_empty());
    let prologues = blocks.iter().filter(|&&id| framed[id] && opens_frame(cfg, &framed, id)).count();
    if prologues == 0 || spares_a_return && prologues <= MAX_PROLOGUES {
        framed
    } else {
        SecondaryMap::with_default(true)
    }
}

/// Whether a block that has the frame starts with the prologue.
pub fn opens_frame(cfg: &Cfg, framed: &SecondaryMap<BlockId, bool>, id: BlockId) -> bool {
    id == Function::ENTRY || !framed[cfg.predecessors(id)[0]]
}
