//! Which values are live at the ends of each block, and how far off their next use is.

use cranelift_entity::SecondaryMap;
use itertools::Itertools;

use crate::codegen::mir::{Inst, Routine, Value};
use crate::ir::{BlockId, Cfg, Loops};

/// What a call on the way adds to a distance.
pub const CALL: u32 = 1 << 15;
/// What leaving a loop adds, so that the values that the loop itself uses always come first.
pub const LOOP_EXIT: u32 = 1 << 26;
pub const NEVER: u32 = u32::MAX;

/// Live values in order, each with the distance to its next use.
pub type Distances = Vec<(Value, u32)>;

pub struct Liveness {
    /// Includes the block's parameters that are used.
    pub entering: SecondaryMap<BlockId, Distances>,
    /// Includes the edges' arguments.
    pub leaving: SecondaryMap<BlockId, Distances>,
}

fn length(inst: &Inst) -> u32 {
    if inst.is_call() { CALL } else { 1 }
}

pub fn further(distance: u32, more: u32) -> u32 {
    distance.saturating_add(more).min(NEVER - 1)
}

fn nearest(a: impl IntoIterator<Item = (Value, u32)>, b: impl IntoIterator<Item = (Value, u32)>) -> Distances {
    a.into_iter().merge(b).dedup_by(|a, b| a.0 == b.0).collect()
}

fn sorted(uses: impl Iterator<Item = (Value, u32)>) -> Distances {
    nearest(uses.filter(|(value, _)| !value.is_fixed()).sorted_unstable(), [])
}

impl Liveness {
    pub fn of(routine: &Routine, cfg: &Cfg, loops: &Loops) -> Self {
        let mut computed_in: SecondaryMap<Value, Option<BlockId>> = SecondaryMap::with_capacity(routine.values.len());
        let mut param_of: SecondaryMap<Value, Option<BlockId>> = SecondaryMap::with_capacity(routine.values.len());
        let mut exposed: SecondaryMap<BlockId, (Distances, u32)> = SecondaryMap::new();
        for &id in cfg.reverse_postorder() {
            let block = &routine.blocks[id];
            block.params.iter().for_each(|&param| param_of[param] = Some(id));
            let (mut uses, mut position) = (Vec::new(), 0);
            for inst in &block.insts {
                uses.extend(
                    inst.uses.iter().filter(|&&used| computed_in[used] != Some(id)).map(|&used| (used, position)),
                );
                inst.defs.iter().for_each(|&def| computed_in[def] = Some(id));
                position = further(position, length(inst));
            }
            uses.extend(
                block.exit_uses.iter().filter(|&&used| computed_in[used] != Some(id)).map(|&used| (used, position)),
            );
            exposed[id] = (sorted(uses.into_iter()), further(position, 1));
        }
        let mut liveness = Self { entering: SecondaryMap::new(), leaving: SecondaryMap::new() };
        let mut stale: SecondaryMap<BlockId, bool> = SecondaryMap::with_default(true);
        let mut again = true;
        while std::mem::take(&mut again) {
            for &id in cfg.reverse_postorder().iter().rev() {
                if !std::mem::take(&mut stale[id]) {
                    continue;
                }
                let edges = &routine.blocks[id].edges;
                let mut leaving = sorted(edges.iter().flat_map(|edge| &edge.args).map(|&arg| (arg, 0)));
                for next in edges.iter().map(|edge| edge.block).unique() {
                    let penalty = if loops.innermost(id).is_some_and(|around| !loops.contains(around, next)) {
                        LOOP_EXIT
                    } else {
                        0
                    };
                    let through = liveness.entering[next].iter().filter(|(value, _)| param_of[*value] != Some(next));
                    leaving = nearest(leaving, through.map(|&(value, distance)| (value, further(distance, penalty))));
                }
                let (used, length) = &exposed[id];
                let through = leaving.iter().filter(|(value, _)| computed_in[*value] != Some(id));
                let entering = nearest(
                    used.iter().copied(),
                    through.map(|&(value, distance)| (value, further(distance, *length))),
                );
                if entering != liveness.entering[id] {
                    cfg.predecessors(id).iter().for_each(|&from| stale[from] = true);
                    again = true;
                }
                (liveness.entering[id], liveness.leaving[id]) = (entering, leaving);
            }
        }
        liveness
    }
}
