//! Lowers a `switch` to a binary search whose leaves are jump tables, bit tests and short chains of comparisons.

use std::ops::RangeInclusive;

use super::Lowering;
use crate::ir::Op::*;
use crate::ir::{Block, Edge, Exit, NodeId};

/// Fewer ranges than this are tested faster than a table is read.
const MIN_TABLE_RANGES: usize = 5;
const MAX_TABLE_ENTRIES_A_RANGE: i64 = 10;
const MAX_CHAIN: usize = 3;
const MIN_BIT_TEST_RANGES: usize = 3;

/// The words of a case's value, and where it leads.
pub type Case = (Vec<u32>, Edge);

/// Consecutive values that take one edge.
struct Range {
    low: i64,
    high: i64,
    edge: Edge,
}

/// One word to branch on.
struct Search<'a> {
    word: NodeId,
    /// None if no other value can occur.
    default: Option<&'a Edge>,
}

impl Lowering<'_, '_> {
    /// Branches on the highest word, and in further blocks on the others.
    pub(super) fn switch(&mut self, words: &[NodeId], cases: &mut [Case], default: Option<&Edge>) -> Exit {
        let top = words.len() - 1;
        cases.sort_by_key(|(value, _)| value[top] as i32);
        let mut ranges: Vec<Range> = Vec::new();
        for group in cases.chunk_by_mut(|a, b| a.0[top] == b.0[top]) {
            let value = i64::from(group[0].0[top] as i32);
            let edge = match top {
                0 => group[0].1.clone(),
                _ => self.in_new_block(|lowering| lowering.switch(&words[..top], group, default)),
            };
            match ranges.last_mut() {
                _ if Some(&edge) == default => {}
                Some(last) if last.edge == edge && (last.high + 1 == value || default.is_none()) => last.high = value,
                _ => ranges.push(Range { low: value, high: value, edge }),
            }
        }
        let (least, greatest) = self.builder.graph[words[top]].bits.signed_range();
        self.search(&Search { word: words[top], default }, &ranges, least.into()..=greatest.into())
    }

    /// An edge to a new block that ends as `exit` says.
    fn in_new_block(&mut self, exit: impl FnOnce(&mut Self) -> Exit) -> Edge {
        self.pending.extend(self.builder.take_added());
        let (scope, outer) = (self.builder.scope(), std::mem::take(&mut self.pending));
        let exit = exit(self);
        let mut nodes = std::mem::replace(&mut self.pending, outer);
        nodes.extend(self.builder.take_added());
        self.builder.leave_scope(scope);
        match exit {
            Exit::Jump(edge) => edge,
            exit => Edge::new(self.blocks.push(Block { params: Vec::new(), nodes, exit }), Vec::new()),
        }
    }

    /// Finds which of `ranges` holds the word, which is known to lie within `bounds`.
    fn search(&mut self, search: &Search, ranges: &[Range], bounds: RangeInclusive<i64>) -> Exit {
        let ([first, ..], [.., last]) = (ranges, ranges) else {
            return search.default.map_or(Exit::Trap, |edge| Exit::Jump(edge.clone()));
        };
        let span = last.high - first.low + 1;
        let has_one_target = ranges.iter().all(|range| range.edge == first.edge);
        if let Some(default) =
            search.default.filter(|_| has_one_target && span <= 32 && ranges.len() >= MIN_BIT_TEST_RANGES)
        {
            let low = if first.low >= 0 && last.high < 32 { 0 } else { first.low };
            let values = ranges.iter().flat_map(|range| range.low..=range.high);
            let mask = values.fold(0, |mask, value| mask | 1 << (value - low));
            return self.within(search, low..=last.high, &bounds, search.default, |lowering, index| {
                let mask = lowering.builder.constant(mask);
                let shifted = lowering.builder.binary(ShrU, mask, index);
                branch(lowering.builder.with_constant(And, shifted, 1), first.edge.clone(), default.clone())
            });
        }
        if ranges.len() >= MIN_TABLE_RANGES && span <= MAX_TABLE_ENTRIES_A_RANGE * ranges.len() as i64 {
            // A few more entries save the subtraction.
            let low = if (0..=span / 2).contains(&first.low) { 0 } else { first.low };
            let mut edges = vec![search.default.unwrap_or(&first.edge).clone(); (last.high - low + 1) as usize];
            for range in ranges {
                edges[(range.low - low) as usize..=(range.high - low) as usize].fill(range.edge.clone());
            }
            return self
                .within(search, low..=last.high, &bounds, search.default, |_, index| Exit::Switch { index, edges });
        }
        if ranges.len() <= MAX_CHAIN {
            let start = if first.low <= *bounds.start() { first.high + 1 } else { *bounds.start() };
            let rest = (ranges.len() > 1 || search.default.is_some())
                .then(|| self.in_new_block(|lowering| lowering.search(search, &ranges[1..], start..=*bounds.end())));
            let hit = |_: &mut Self, _| Exit::Jump(first.edge.clone());
            return self.within(search, first.low..=first.high, &bounds, rest.as_ref(), hit);
        }
        // A gap of half the span parts a dense run from the values that stray from it.
        let after_gap = (1..ranges.len()).find(|&index| 2 * (ranges[index].low - ranges[index - 1].high) > span);
        let (below, above) = ranges.split_at(after_gap.unwrap_or(ranges.len() / 2));
        let pivot = above[0].low;
        let below = self.in_new_block(|lowering| lowering.search(search, below, *bounds.start()..=pivot - 1));
        let above = self.in_new_block(|lowering| lowering.search(search, above, pivot..=*bounds.end()));
        branch(self.builder.with_constant(LtS, search.word, pivot as u32), below, above)
    }

    /// Goes on as `inside` says, given the word's distance from the start of `values`, if the word is among them.
    fn within(
        &mut self,
        search: &Search,
        values: RangeInclusive<i64>,
        bounds: &RangeInclusive<i64>,
        outside: Option<&Edge>,
        inside: impl FnOnce(&mut Self, NodeId) -> Exit,
    ) -> Exit {
        let (low, high) = values.into_inner();
        let index = self.builder.with_constant(Sub, search.word, low as u32);
        let Some(outside) = outside.filter(|_| low > *bounds.start() || high < *bounds.end()) else {
            return inside(self, index);
        };
        let condition = if low == high {
            self.builder.with_constant(Eq, search.word, low as u32)
        } else if low <= *bounds.start() {
            self.builder.with_constant(LtS, search.word, (high + 1) as u32)
        } else {
            self.builder.with_constant(LtU, index, (high - low + 1) as u32)
        };
        branch(condition, self.in_new_block(|lowering| inside(lowering, index)), outside.clone())
    }
}

fn branch(condition: NodeId, taken: Edge, other: Edge) -> Exit {
    Exit::Branch { condition, edges: [taken, other], likely: None }
}
