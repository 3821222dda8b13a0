//! Says what keeps more of a hot block from being fused.

use super::Search;
use super::pool::{CandidateId, Prospect};
use crate::ir::{BlockId, SymbolId};

/// The part of a block's time that an instruction must save to be missed.
const MISSED: f64 = 0.04;

impl Search<'_> {
    /// What limits `block` of a program when the machine has `set`, if the block was searched.
    pub fn obstacle(
        &mut self,
        set: &[CandidateId],
        program: usize,
        function: SymbolId,
        block: BlockId,
    ) -> Option<String> {
        let (model, space) = (self.model, &self.proposals.space);
        let place = |hot: &crate::ise::hot::HotBlock| (hot.program, hot.profile.function, hot.profile.block);
        let index = model.blocks.iter().position(|one| place(one.hot) == (program, function, block))?;
        let selection = self.evaluator.one(&self.pool.candidates, set.to_vec());
        let worth = model.worth_in(selection.covers.iter().map(|cover| &**cover), |block| block == index);
        self.pool.step += 1;
        let shortlist = self.pool.shortlist(&worth, 3, |id| !set.contains(&id), |prospect: Prospect| prospect.gain);
        let sets = shortlist.iter().map(|(id, ..)| [set, &[*id]].concat()).collect();
        let time = selection.covers[index].time;
        let larger = self.evaluator.all(&self.pool.candidates, sets).into_iter();
        let missed = larger.min_by(|a, b| a.covers[index].time.total_cmp(&b.covers[index].time));
        if let Some(larger) = missed.filter(|larger| larger.covers[index].time < (1.0 - MISSED) * time) {
            let limit = match self.budget {
                budget if larger.area > budget.max_area.0 as f64 => "it would pass --max-area",
                budget if larger.set.len() > budget.max_instructions => "it would pass --max-instructions",
                _ if larger.space > 1.0 => "the free encodings are used up",
                _ => "it does not pay in the whole run",
            };
            let percent = 100.0 * (1.0 - larger.covers[index].time / time);
            return Some(format!("another instruction would save {percent:.0}% of this block, but {limit}"));
        }
        let hot = model.blocks[index].hot;
        let graph = &hot.function.readings.views[0].function.graph;
        let count = |test: &dyn Fn(crate::ir::Op) -> bool| {
            hot.nodes().iter().filter(|&&node| test(graph[node].op)).count() as f64
        };
        let accesses = count(&|op| op.access_width().is_some()) / model.machine.memory_ports().max(1) as f64;
        Some(if count(&|op| op.is_fence()) > 0.0 && time < 24.0 {
            "its calls end the graphs that an instruction can span".to_owned()
        } else if time < f64::from(4 + 2 * model.machine.branch_penalty) {
            "the block is short, and no instruction spans a branch".to_owned()
        } else if count(&|op| space.forbids(op)) > 0.2 * time {
            "--forbid excludes many of its operations".to_owned()
        } else if accesses > 0.7 * time {
            "the memory ports are busy for most of it".to_owned()
        } else if accesses > 0.3 * time && !space.memory {
            "much of it is loads and stores, which an instruction holds only with --memory".to_owned()
        } else if model.machine.slots > 1 && selection.covers[index].span > 0.8 * time {
            "its longest chain of dependences sets its time".to_owned()
        } else {
            format!("what is left does not fuse within ports {}", space.ports)
        })
    }
}
