//! Decides how far each constant is shared: across the loops around its uses, and by the blocks that a use dominates.
//!
//! This only opens the constant's live range. The allocator makes it in a register where it is needed, which is before
//! the loop if there is a register to spare.

use cranelift_entity::SecondaryMap;
use itertools::Itertools;

use super::mir::{Block, Exit, Inst, Kind, Routine, Value};
use super::repertoire::Repertoire;
use crate::ir::{BlockId, Cfg, Loops};

/// Only so many constants are shared between blocks, the most used, which keeps the live sets of a huge function small.
const MAX_SHARED: usize = 128;

pub fn place(routine: &mut Routine, cfg: &Cfg, loops: &Loops) {
    let shared = most_used(routine, cfg);
    // For each constant, the live copies, each with the block that defines it.
    let mut copies: SecondaryMap<Value, Vec<(BlockId, Value)>> = SecondaryMap::new();
    for &id in cfg.dominator_preorder() {
        let mut block = std::mem::take(&mut routine.blocks[id]);
        let preheaders = loops.enclosing(id).filter_map(|around| cfg.immediate_dominator(loops[around].header));
        let outside = preheaders.filter(|&preheader| routine.blocks[preheader].frequency < block.frequency).last();
        let mut insts = Vec::with_capacity(block.insts.len());
        // A constant that is only passed on is best made in the register that it is passed in.
        let mut define = |used: &mut Value, passed: bool, insts: &mut Vec<Inst>| {
            let Some(constant) = routine.values[*used] else { return };
            let (live, is_shared) = (&mut copies[*used], shared[*used]);
            live.retain(|&(home, _)| home == id || is_shared && cfg.dominates(home, id));
            *used = live.last().filter(|_| !passed).map(|&(_, copy)| copy).unwrap_or_else(|| {
                let copy = routine.values.push(Some(constant));
                let home = outside.filter(|_| is_shared && !passed);
                home.map_or(insts, |home| &mut routine.blocks[home].insts).push(Inst::new(
                    Kind::Constant,
                    &[copy],
                    &[],
                ));
                live.extend((!passed).then_some((home.unwrap_or(id), copy)));
                copy
            });
        };
        for mut inst in block.insts.drain(..) {
            let passed = inst.is_call();
            inst.uses.iter_mut().for_each(|used| define(used, passed, &mut insts));
            insts.push(inst);
        }
        block.exit_uses.iter_mut().for_each(|used| define(used, !matches!(block.exit, Exit::Branch(_)), &mut insts));
        block.edges.iter_mut().flat_map(|edge| &mut edge.args).for_each(|used| define(used, true, &mut insts));
        routine.blocks[id] = Block { insts, ..block };
    }
}

/// Makes each constant once, where its live range opens, and has it spilled like any other value.
pub fn make_ordinary(routine: &mut Routine, repertoire: &Repertoire) {
    for block in routine.blocks.values_mut() {
        for inst in std::mem::take(&mut block.insts) {
            let Some(constant) = inst.defs.first().and_then(|&def| routine.values[def].take()) else {
                block.insts.push(inst);
                continue;
            };
            let mut steps = repertoire.make(constant, Value::ZERO, Value::FRAME, inst.defs[0]);
            if let [high, low] = &mut steps[..] {
                high.defs[0] = routine.values.push(None);
                low.uses.iter_mut().filter(|used| **used == inst.defs[0]).for_each(|used| *used = high.defs[0]);
            }
            block.insts.extend(steps);
        }
    }
}

fn most_used(routine: &Routine, cfg: &Cfg) -> SecondaryMap<Value, bool> {
    let mut weights: SecondaryMap<Value, f32> = SecondaryMap::new();
    for block in cfg.reverse_postorder().iter().map(|&id| &routine.blocks[id]) {
        let uses =
            block.insts.iter().filter(|inst| !inst.is_call()).flat_map(|inst| &inst.uses).chain(&block.exit_uses);
        uses.filter(|&&used| routine.values[used].is_some()).for_each(|&used| weights[used] += block.frequency);
    }
    let mut shared = SecondaryMap::new();
    let used = weights.iter().filter(|&(_, &weight)| weight > 0.0);
    used.sorted_by(|a, b| b.1.total_cmp(a.1)).take(MAX_SHARED).for_each(|(value, _)| shared[value] = true);
    shared
}
