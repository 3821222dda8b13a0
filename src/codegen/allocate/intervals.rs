//! Live ranges over the blocks laid end to end. An instruction reads just before its point, and writes at it.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::Liveness;
use crate::codegen::mir::{Routine, Value};
use crate::ir::{BlockId, Cfg};

/// Half-open ranges of points, in order.
pub type Ranges = SmallVec<[(u32, u32); 2]>;

#[derive(Default)]
pub struct Intervals {
    pub ranges: SecondaryMap<Value, Ranges>,
    /// How often each value is read or written.
    pub weights: SecondaryMap<Value, f32>,
    /// Whether it is live at the start of some block.
    pub global: SecondaryMap<Value, bool>,
    /// The most values that are live at once in each block.
    pub pressure: SecondaryMap<BlockId, usize>,
    starts: SecondaryMap<BlockId, u32>,
    /// The point of each call, with the summed frequency of the calls up to it.
    calls: Vec<(u32, f64)>,
}

impl Intervals {
    pub fn of(routine: &Routine, cfg: &Cfg, liveness: &Liveness) -> Self {
        let mut all = Self { calls: vec![(0, 0.0)], ..Self::default() };
        let mut ends: SecondaryMap<Value, Option<u32>> = SecondaryMap::with_capacity(routine.values.len());
        let mut start = 0;
        for &id in cfg.reverse_postorder() {
            let block = &routine.blocks[id];
            all.starts[id] = start;
            let end = all.point(id, block.insts.len()) + 1;
            for (index, _) in block.insts.iter().enumerate().filter(|(_, inst)| inst.is_call()) {
                all.calls.push((all.point(id, index), all.calls[all.calls.len() - 1].1 + f64::from(block.frequency)));
            }
            liveness.entering[id].iter().for_each(|&(value, _)| all.global[value] = true);
            block.final_uses().for_each(|used| all.weights[used] += block.frequency);
            let leaving = liveness.leaving[id].iter().map(|(value, _)| value);
            let mut live = 0;
            let open = |ends: &mut SecondaryMap<Value, Option<u32>>, value: Value, end: u32| {
                usize::from(!value.is_fixed() && ends[value].is_none() && ends[value].replace(end).is_none())
            };
            live += leaving.chain(&block.exit_uses).map(|&value| open(&mut ends, value, end)).sum::<usize>();
            all.pressure[id] = live;
            for (index, inst) in block.insts.iter().enumerate().rev() {
                let point = all.point(id, index);
                for &def in inst.defs.iter().filter(|def| !def.is_fixed()) {
                    live -= usize::from(ends[def].is_some());
                    all.extend(def, point, ends[def].take().unwrap_or(point + 1));
                }
                live += inst.uses.iter().map(|&used| open(&mut ends, used, point)).sum::<usize>();
                inst.defs.iter().chain(&inst.uses).for_each(|&value| all.weights[value] += block.frequency);
                all.pressure[id] = all.pressure[id].max(live);
            }
            for &value in liveness.entering[id].iter().map(|(value, _)| value).chain(&block.params) {
                let end = ends[value].take().unwrap_or(start + 1);
                all.extend(value, start, end);
            }
            start = end;
        }
        all
    }

    fn extend(&mut self, value: Value, start: u32, end: u32) {
        match self.ranges[value].last_mut() {
            Some(last) if last.1 >= start => last.1 = last.1.max(end),
            _ => self.ranges[value].push((start, end)),
        }
    }

    pub fn start(&self, block: BlockId) -> u32 {
        self.starts[block]
    }

    /// The point of the instruction at `index`; the exit comes after the last.
    pub fn point(&self, block: BlockId, index: usize) -> u32 {
        self.starts[block] + 2 * index as u32 + 2
    }

    /// The end of the first range of `value` that goes on past `point`.
    pub fn end_after(&self, value: Value, point: u32) -> u32 {
        let ranges = &self.ranges[value];
        ranges.get(ranges.partition_point(|range| range.1 <= point)).map_or(point + 1, |range| range.1)
    }

    /// How often a call runs strictly within the range.
    pub fn calls_within(&self, (start, end): (u32, u32)) -> f32 {
        let sum_before = |point: u32| self.calls[self.calls.partition_point(|call| call.0 < point) - 1].1;
        (sum_before(end) - sum_before(start + 1)) as f32
    }
}
