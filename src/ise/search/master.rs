//! Hands the covers that the search has made to the ILP.

use indexmap::IndexSet;
use itertools::Itertools;

use super::Search;
use super::pool::CandidateId;
use super::selection::{ITEM_PRICE, used};
use crate::error::Result;
use crate::ise::cover::{Column, Item, Problem};
use crate::ise::limits::Space;

/// The most columns of all blocks, and the range of those of one.
const COLUMNS: usize = 1200;
const COLUMNS_OF_A_BLOCK: (usize, usize) = (12, 100);

impl Search<'_> {
    pub(super) fn solve_master(&mut self) -> Result<()> {
        let (problem, items) = self.problem();
        let incumbent = self.best().set.iter().filter_map(|id| items.get_index_of(id)).collect_vec();
        let solution = problem.solve(&incumbent)?;
        self.effort.covers = problem.blocks.iter().map(Vec::len).sum();
        (self.effort.gap, self.effort.ilp_cut) = (solution.gap, solution.cut);
        let set = solution.items.iter().map(|&item| items[item]).sorted().collect_vec();
        if set != self.best().set {
            self.refill(set, 0.0, &[]);
        }
        Ok(())
    }

    /// Each block's columns, whose items are candidates. A gain is linear in the cycles saved, with the slope that it
    /// has at the best selection.
    fn columns(&self) -> Vec<Vec<Column>> {
        let best = self.best();
        let mut blocks: Vec<Vec<Column>> = vec![Vec::new(); self.model.blocks.len()];
        for ((block, set), cover) in &self.evaluator.covers {
            let gain = self.model.saved(*block, cover) * self.model.gain_per_cycle(*block, &best.cycles);
            blocks[*block].push(Column { items: used(set, cover).collect(), gain });
        }
        let quota = (COLUMNS / blocks.len().max(1)).clamp(COLUMNS_OF_A_BLOCK.0, COLUMNS_OF_A_BLOCK.1);
        let pick = |columns: Vec<Column>| {
            let fitting = columns.into_iter().filter(|column| column.items.len() <= self.budget.max_instructions);
            let distinct = fitting.sorted_by(|a, b| b.gain.total_cmp(&a.gain)).unique_by(|column| column.items.clone());
            // The best of each size come first, as a short column leaves room for other blocks' instructions.
            let mut ranks = rustc_hash::FxHashMap::default();
            let rank = |column: &Column| {
                let is_incumbent = column.items.iter().all(|id| best.set.contains(id));
                let rank: &mut usize = ranks.entry((column.items.len(), is_incumbent)).or_default();
                *rank += 1;
                (*rank, !is_incumbent, std::cmp::Reverse(column.items.len()))
            };
            distinct.sorted_by_cached_key(rank).take(quota).collect()
        };
        blocks.into_iter().map(pick).collect()
    }

    fn problem(&self) -> (Problem, IndexSet<CandidateId>) {
        let (best, candidates, machine) = (self.best(), &self.pool.candidates, self.model.machine);
        let (mut blocks, mut items) = (self.columns(), IndexSet::new());
        blocks.iter_mut().flatten().flat_map(|column| &mut column.items).for_each(|id| *id = items.insert_full(*id).0);
        let steps = |count: usize, area: &dyn Fn(usize) -> u64| {
            (0..count).map(|ports| (area(ports + 1) - area(ports)) as f64).collect_vec()
        };
        let reads = steps(Space::MAX_PORTS.inputs, &|reads| machine.extra_port_area(&[[reads, 0]]).0);
        let writes = steps(Space::MAX_PORTS.outputs, &|writes| machine.extra_port_area(&[[0, writes]]).0);
        // What the best selection saves by sharing operators, or spends on copies, is spread over its members.
        let own: f64 = best.set.iter().map(|&id| candidates[id].area()).sum();
        let shared =
            ((best.area - self.evaluator.port_area(candidates, &best.set, &best.copies)) / own.max(1.0)).max(0.0);
        let item = |id: &CandidateId| {
            let (candidate, does) = (&candidates[*id], &candidates[*id].design.does);
            let fittings =
                (0..does.input_count()).chain((0..does.outputs.len()).map(|output| reads.len() + output)).collect();
            Item {
                area: candidate.area() * if best.set.contains(id) { shared } else { 1.0 },
                space: candidate.quote.space,
                fittings,
            }
        };
        let problem = Problem {
            items: items.iter().map(item).collect(),
            fittings: [&reads[..], &writes].concat(),
            blocks,
            max_items: self.budget.max_instructions,
            max_area: self.budget.max_area.0 as f64,
            item_price: ITEM_PRICE,
            area_price: self.evaluator.area_price(),
        };
        (problem, items)
    }
}
