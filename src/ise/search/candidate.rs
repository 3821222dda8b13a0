//! An instruction that the search may choose: a design with an encoding, and the places where it matches.

use std::hash::BuildHasher;
use std::sync::Arc;

use cranelift_entity::EntityRef;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::codegen::Placement;
use crate::hardware::Port;
use crate::ir::{NodeId, Op};
use crate::ise::design::{Design, is_product};
use crate::ise::dfg::Lists;
use crate::ise::limits::Space;
use crate::ise::merit::Model;
use crate::ise::worth::{Use, term};
use crate::machine::Quote;

/// A form that takes more of the encoding space than this gets a rival with more ties.
const AMPLE_SPACE: f64 = 1.0 / 64.0;

/// Where a design matches. Its forms share this.
pub(super) struct Matches {
    /// By block.
    pub placements: Vec<Vec<Placement>>,
    pub occurrences: Lists,
    /// Equal for designs that match the same nodes.
    pub signature: u64,
}

pub(super) struct Candidate {
    pub design: Design,
    pub quote: Quote,
    pub matches: Arc<Matches>,
    /// The designs that its modes stand for, or its own alone.
    pub modes: Vec<Design>,
    /// Its gain as the selector last found it, over its estimate.
    pub trust: f64,
    pub banned: bool,
}

/// The forms of `plain` with the first so many of `ties`: the one with the fewest that fits a word, and thriftier
/// ones if that takes much space. A longer word is the last resort.
fn forms(plain: &Quote, ties: &[(u8, u8)], model: &Model, space: &Space) -> Vec<Quote> {
    let most = if space.port.is_some() { 0 } else { ties.len() };
    let (mut forms, mut long) = (Vec::<Quote>::new(), None);
    for count in 0..=most {
        if forms.last().is_some_and(|form| form.space <= AMPLE_SPACE) {
            break;
        }
        match model.machine.fitted(plain, &ties[..count]) {
            Some(quote) if quote.is_long => _ = long.get_or_insert(quote),
            quote => forms.extend(quote),
        }
    }
    // A CFU has one of the four opcodes.
    forms.iter_mut().filter(|_| space.port == Some(Port::Cfu)).for_each(|form| form.space *= 4.0);
    if forms.is_empty() && space.port.is_none() {
        forms.extend(long);
    }
    forms
}

/// A design that has been costed, and not yet matched.
pub(super) struct Quoted {
    pub design: Design,
    plain: Quote,
    /// The form that takes the least encoding space, with no regard to which ties suit the program.
    pub thriftiest: Quote,
}

impl Quoted {
    pub fn new(design: Design, model: &Model, space: &Space) -> Option<Self> {
        let plain = model.machine.quote(&design.does, &design.immediates)?;
        let ties = (0..design.does.outputs.len().min(design.does.input_count()) as u8).map(|index| (index, index));
        let thriftiest = forms(&plain, &ties.collect_vec(), model, space).pop()?;
        Some(Self { design, plain, thriftiest })
    }
}

impl Candidate {
    /// Each form of a design.
    pub fn all(
        Quoted { design, plain, thriftiest }: Quoted,
        modes: Vec<Design>,
        model: &Model,
        space: &Space,
    ) -> Vec<Self> {
        let patterns = model.backend.patterns(&plain.instruction);
        let placements = model.blocks.iter().map(|block| block.trial.placements(&patterns)).collect_vec();
        let mut occurrences = Lists::default();
        for (block, placements) in model.blocks.iter().zip(&placements) {
            for placement in placements {
                let owned = placement.results().iter().sorted().rev().chain(placement.interior());
                let how = |site: &u32| if placement.shared.contains(site) { Use::Shares } else { Use::Owns };
                let uses =
                    owned.map(|site| (site, how(site))).chain(placement.leaves().iter().map(|site| (site, Use::Reads)));
                occurrences.push(uses.map(|(site, how)| term(block.first_site + site, how)));
            }
        }
        if occurrences.len() == 0 {
            return Vec::new();
        }
        let hash = |index: usize| FxBuildHasher.hash_one(occurrences.get(index).iter().sorted().collect_vec());
        let signature = (0..occurrences.len()).map(hash).fold(0, u64::wrapping_add);
        let is_roomy = thriftiest.instruction.ties.is_empty() && !thriftiest.is_long;
        let forms = if is_roomy {
            vec![thriftiest]
        } else {
            forms(&plain, &best_ties(&design, &placements, model), model, space)
        };
        let modes = if modes.is_empty() { vec![design.clone()] } else { modes };
        let matches = Arc::new(Matches { placements, occurrences, signature });
        let candidate = |quote| Self {
            design: design.clone(),
            quote,
            matches: matches.clone(),
            modes: modes.clone(),
            trust: 1.0,
            banned: false,
        };
        forms.into_iter().map(candidate).collect()
    }

    pub fn area(&self) -> f64 {
        self.quote.area.0 as f64
    }

    pub fn multiplies(&self) -> bool {
        self.design.does.operations().any(is_product)
    }

    /// Whether it does all that `other` does in the hot blocks, at no greater cost.
    pub fn dominates(&self, other: &Self) -> bool {
        let costs = |Quote { instruction, area, space, .. }: &Quote| {
            let counts = [
                instruction.latency,
                instruction.issue_cycles,
                instruction.ties.len() as u32,
                instruction.inputs as u32,
            ];
            [area.0 as f64, *space].into_iter().chain(counts.map(f64::from))
        };
        self.matches.signature == other.matches.signature
            && costs(&self.quote).zip(costs(&other.quote)).all(|(own, other)| own <= other)
    }
}

/// Ties, the best first. An output suits an input that it is computed from, whose value dies there, and most of all
/// one that the same output gave before: an accumulator.
fn best_ties(design: &Design, placements: &[Vec<Placement>], model: &Model) -> Vec<(u8, u8)> {
    let does = &design.does;
    let mut sources: Vec<u8> = Vec::new();
    for (_, node) in does.graph.iter() {
        let own = if let Op::Input(index) = node.op { 1 << index } else { 0 };
        sources.push(node.args.iter().fold(own, |bits, arg| bits | sources[arg.index()]));
    }
    let suits = |(output, input): (usize, usize)| {
        let mut total = 0.0;
        for (block, placements) in model.blocks.iter().zip(placements) {
            let nodes = block.hot.nodes();
            let results = placements.iter().filter_map(|placement| placement.results().get(output));
            let results: FxHashSet<NodeId> = results.map(|&site| nodes[site as usize]).collect();
            let graph = &block.hot.function.readings.views[0].function.graph;
            for placement in placements.iter().filter(|placement| placement.spent >> input & 1 != 0) {
                let carried =
                    placement.inputs[input].is_some_and(|node| results.contains(&node) || graph[node].op == Op::Param);
                total += block.hot.heat / nodes.len() as f64 * if carried { 1.2 } else { 1.0 };
            }
        }
        let feeds = sources[does.outputs[output].index()];
        total * if feeds >> input & 1 != 0 { 1.0 + 0.1 / f64::from(feeds.count_ones()) } else { 0.8 }
    };
    let pairs = (0..does.outputs.len()).cartesian_product(0..does.input_count()).map(|pair| (suits(pair), pair));
    let mut ties: Vec<(u8, u8)> = Vec::new();
    for (_, (output, input)) in pairs.sorted_by(|a, b| b.0.total_cmp(&a.0)) {
        if ties.iter().all(|&(tied, to)| usize::from(tied) != output && usize::from(to) != input) {
            ties.push((output as u8, input as u8));
        }
    }
    ties
}
