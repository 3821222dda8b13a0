//! A set of candidates, with what the selector makes of it. Every cover is kept, to be reused and to feed the ILP.

use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::candidate::Candidate;
use super::pool::CandidateId;
use crate::ise::limits::Budget;
use crate::ise::merit::{Cover, Model};
use crate::ise::naming::name;
use crate::machine::{CustomInstruction, Machine};

/// The gain that an instruction must bring to be worth having.
pub(super) const ITEM_PRICE: f64 = 0.0004;
/// The gain that as much area again as the base machine's must bring.
const BASE_AREA_PRICE: f64 = 0.01;

/// An instruction gets enough copies for this many times its mean rate, in each block that is this hot.
const BURSTINESS: f64 = 1.6;
const COPIED_HEAT: f64 = 0.005;

#[derive(Clone)]
pub(super) struct Selection {
    /// In order. Each is used somewhere.
    pub set: Vec<CandidateId>,
    /// How many copies of each keep up with the blocks that use it.
    pub copies: Vec<u32>,
    /// By block.
    pub covers: Vec<Arc<Cover>>,
    /// By program.
    pub cycles: Vec<f64>,
    pub gain: f64,
    /// With nothing shared, and with as much sharing as is known of.
    pub unshared_area: f64,
    pub area: f64,
    pub space: f64,
    /// The gain, less the price of the instructions and their area.
    pub value: f64,
}

impl Selection {
    pub fn fits(&self, budget: Budget) -> bool {
        self.set.len() <= budget.max_instructions && self.area <= budget.max_area.0 as f64 && self.space <= 1.0
    }

    /// Its instructions, each with a name that says what it does and that `base` does not have.
    pub fn instructions(&self, candidates: &[Candidate], base: &Machine) -> Vec<CustomInstruction> {
        let mut all: Vec<CustomInstruction> = Vec::new();
        for (&id, &copies) in self.set.iter().zip(&self.copies) {
            let Candidate { design, quote, .. } = &candidates[id];
            let is_free = |name: &str| base.find(name).is_none() && all.iter().all(|other| other.name != name);
            all.push(CustomInstruction {
                name: name(&design.does, is_free),
                does: design.does.clone(),
                immediates: design.immediates.clone(),
                ties: Some(quote.instruction.ties.clone()),
                stages: Some(quote.instruction.stages),
                area: Some(quote.area),
                copies: Some(copies).filter(|&copies| copies > 1),
            });
        }
        all
    }

    pub fn without(&self, left_out: &[CandidateId]) -> Vec<CandidateId> {
        self.set.iter().copied().filter(|id| !left_out.contains(id)).collect()
    }
}

/// A block, and the candidates of a set that match in it.
type Key = (usize, Vec<CandidateId>);

pub(super) struct Evaluator<'a> {
    model: &'a Model<'a>,
    max_area: f64,
    pub covers: IndexMap<Key, Arc<Cover>, FxBuildHasher>,
    shared_areas: FxHashMap<(Vec<CandidateId>, Vec<u32>), f64>,
    /// The sites and placements that the selector has been given so far, as a measure of work.
    pub work: u64,
}

impl<'a> Evaluator<'a> {
    pub fn new(model: &'a Model<'a>, budget: Budget) -> Self {
        let (covers, shared_areas) = Default::default();
        Self { model, max_area: budget.max_area.0 as f64, covers, shared_areas, work: 0 }
    }

    pub fn area_price(&self) -> f64 {
        BASE_AREA_PRICE / self.model.machine.base_area.0.max(1) as f64
    }

    pub fn one(&mut self, candidates: &[Candidate], set: Vec<CandidateId>) -> Selection {
        self.all(candidates, vec![set]).swap_remove(0)
    }

    pub fn all(&mut self, candidates: &[Candidate], sets: Vec<Vec<CandidateId>>) -> Vec<Selection> {
        let model = self.model;
        let placements = |id: CandidateId, block: usize| &candidates[id].matches.placements[block][..];
        let key = |set: &[CandidateId], block: usize| -> Key {
            (block, set.iter().copied().filter(|&id| !placements(id, block).is_empty()).sorted().collect())
        };
        let keys =
            sets.iter().map(|set| (0..model.blocks.len()).map(|block| key(set, block)).collect_vec()).collect_vec();
        let missing = keys.iter().flatten().filter(|key| !self.covers.contains_key(*key)).unique().collect_vec();
        let cover = |(block, set): &&Key| {
            let offered = set.iter().map(|&id| (&candidates[id].quote.instruction, placements(id, *block)));
            Arc::new(model.cover(*block, &offered.collect_vec()))
        };
        let covers: Vec<Arc<Cover>> = missing.par_iter().map(cover).collect();
        for (key, cover) in missing.into_iter().zip(covers) {
            self.work +=
                (20 + cover.sites.len() + key.1.iter().map(|&id| placements(id, key.0).len()).sum::<usize>()) as u64;
            self.covers.insert(key.clone(), cover);
        }
        keys.iter().map(|keys| self.selection(candidates, keys)).collect()
    }

    fn selection(&self, candidates: &[Candidate], keys: &[Key]) -> Selection {
        let covers = keys.iter().map(|key| self.covers[key].clone()).collect_vec();
        let set =
            keys.iter().zip(&covers).flat_map(|((_, set), cover)| used(set, cover)).sorted().dedup().collect_vec();
        let cycles = self.model.cycles(covers.iter().map(|cover| &**cover));
        let copies = set.iter().map(|&id| self.copies(&candidates[id], id, keys, &covers)).collect_vec();
        let own = set.iter().zip(&copies).map(|(&id, &copies)| candidates[id].area() * f64::from(copies));
        let (gain, area) = (self.model.gain(&cycles), self.port_area(candidates, &set, &copies) + own.sum::<f64>());
        let space = set.iter().map(|&id| candidates[id].quote.space).sum();
        let value = gain - ITEM_PRICE * set.len() as f64 - self.area_price() * area;
        Selection { set, copies, covers, cycles, gain, unshared_area: area, area, space, value }
    }

    /// On a wide machine every copy that can issue in one bundle needs ports of its own.
    pub fn port_area(&self, candidates: &[Candidate], set: &[CandidateId], copies: &[u32]) -> f64 {
        let units = set.iter().zip(copies).flat_map(|(&id, &copies)| {
            let Candidate { quote, design, .. } = &candidates[id];
            std::iter::repeat_n([quote.instruction.inputs, design.does.outputs.len()], copies as usize)
        });
        self.model.machine.extra_port_area(&units.collect_vec()).0 as f64
    }

    fn copies(&self, candidate: &Candidate, id: CandidateId, keys: &[Key], covers: &[Arc<Cover>]) -> u32 {
        if !self.model.machine.gives_own_unit(&candidate.design.does) {
            return 1;
        }
        let busy = keys.iter().zip(covers).filter(|((block, _), _)| self.model.blocks[*block].hot.heat >= COPIED_HEAT);
        let rates =
            busy.filter_map(|((_, set), cover)| Some(f64::from(cover.uses[set.binary_search(&id).ok()?]) / cover.time));
        ((BURSTINESS * rates.fold(0.0, f64::max)).ceil() as u32).clamp(1, self.model.machine.slots)
    }

    /// Gives `selection` its area with operators shared, which takes long to find, if that is near the limit.
    pub fn share_if_needed(&mut self, candidates: &[Candidate], selection: &mut Selection) {
        if selection.area > 0.95 * self.max_area && selection.set.len() > 1 {
            selection.area = self.shared_area(candidates, selection);
        }
    }

    /// Whether there is a machine with `selection` within the limit on area. Sharing never adds much, so far below the
    /// limit it is not worked out.
    pub fn is_buildable(&mut self, candidates: &[Candidate], selection: &Selection) -> bool {
        if selection.unshared_area > 0.7 * self.max_area {
            return self.shared_area(candidates, selection) <= self.max_area;
        }
        self.model.backend.extended_machine(&selection.instructions(candidates, self.model.machine)).is_ok()
    }

    /// The area that the machine with `selection` reports. It is infinite if there is no such machine.
    fn shared_area(&mut self, candidates: &[Candidate], selection: &Selection) -> f64 {
        *self.shared_areas.entry((selection.set.clone(), selection.copies.clone())).or_insert_with(|| {
            self.work += selection.unshared_area.min(1e6) as u64;
            let base = self.model.machine;
            let extended = self.model.backend.extended_machine(&selection.instructions(candidates, base));
            extended.map_or(f64::INFINITY, |machine| {
                machine.extension_area().0.saturating_sub(base.extension_area().0) as f64
            })
        })
    }
}

/// Those of the offered `set` that `cover` uses.
pub(super) fn used<'s>(set: &'s [CandidateId], cover: &'s Cover) -> impl Iterator<Item = CandidateId> + 's {
    set.iter().zip(&cover.uses).filter(|(_, uses)| **uses > 0).map(|(&id, _)| id)
}
