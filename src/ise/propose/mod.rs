//! From the hot blocks to proposed instructions: enumerate their subgraphs, sort the promising ones into classes, and
//! widen each class's constants into immediates.

mod generalise;
mod harvest;
mod view;

use std::cmp::Reverse;

use itertools::Itertools;
use rayon::prelude::*;

pub(super) use self::generalise::Proposal;
use self::harvest::Harvest;
use self::view::View;
use super::classify::{Classes, Constants, Shape};
use super::design::Design;
use super::dfg::{Lists, Operand};
use super::hot::HotCode;
use super::limits::Space;
use super::merit::Model;
use crate::codegen::Backend;
use crate::error::Result;

/// The least gain for which a class or a proposal is kept.
const MIN_GAIN: f64 = 0.0003;
/// The most classes kept of each size and number of ports, so that the large ones never crowd out the small.
const CLASSES_OF_A_KIND: usize = 400;
/// The most terms that all kept classes' occurrences may have.
const MAX_TERMS: usize = 1_500_000;

/// Subgraphs that differ at most in their constants.
pub(super) struct Class {
    /// The view that `shape` was read from.
    view: usize,
    shape: Shape,
    /// The terms of each occurrence.
    pub occurrences: Lists,
    /// The constants of each occurrence, in the order of the shape's.
    constants: Lists,
}

/// The instructions that the hot blocks suggest. Searches under different budgets can share them.
pub struct Proposals {
    pub space: Space,
    views: Vec<View>,
    pub(super) classes: Vec<Class>,
    /// The most promising first.
    pub(super) all: Vec<Proposal>,
    /// How many were visited.
    pub subgraphs: u64,
    /// How many blocks had subgraphs that were too large to visit.
    pub cut_blocks: usize,
    /// Whether classes were left out for their number.
    pub cut_classes: bool,
}

/// The subgraphs that have one hash: the harvest and the place of each.
type Bucket<'a> = &'a [(u64, u32, u32)];

impl Proposals {
    pub fn new(hot: &HotCode, backend: &Backend, space: &Space) -> Result<Self> {
        let model = Model::new(hot, backend, space.merit);
        let covers: Vec<_> = (0..model.blocks.len()).into_par_iter().map(|block| model.cover(block, &[])).collect();
        let worth = model.worth(&covers);
        let views = View::all(&model, space)?;
        let harvests = harvest::all(&views, &model, space, &worth)?;
        let mut hashed = Vec::new();
        for (index, harvest) in (0..).zip(&harvests) {
            hashed.extend((0..).zip(&harvest.found).map(|(place, found)| (found.hash, index, place)));
        }
        hashed.par_sort_unstable();
        let (buckets, cut_classes) = promising(&hashed, &harvests);
        let classes: Vec<Class> =
            buckets.par_iter().flat_map_iter(|bucket| classify(bucket, &views, &harvests)).collect();
        let proposals = |tally: &mut _, (index, class): (usize, &Class)| {
            generalise::proposals(index, class, &views[class.view], space, tally)
        };
        let mut all: Vec<Proposal> =
            classes.par_iter().enumerate().map_init(|| worth.tally(), proposals).flatten_iter().collect();
        all.sort_by(|a, b| b.base_gain.total_cmp(&a.base_gain));
        let cut_blocks =
            views.iter().zip(&harvests).filter(|(_, harvest)| harvest.cut).unique_by(|(view, _)| view.block).count();
        let subgraphs = harvests.iter().map(|harvest| harvest.visited).sum();
        Ok(Self { space: space.clone(), views, classes, all, subgraphs, cut_blocks, cut_classes })
    }

    /// For a search that may choose nothing.
    pub fn none(space: &Space) -> Self {
        let (views, classes, all, subgraphs, cut_blocks, cut_classes) = Default::default();
        Self { space: space.clone(), views, classes, all, subgraphs, cut_blocks, cut_classes }
    }

    pub fn class_count(&self) -> usize {
        self.classes.len()
    }

    pub(super) fn design(&self, proposal: &Proposal) -> Design {
        let class = &self.classes[proposal.class];
        proposal.design(class, &self.views[class.view])
    }
}

/// The buckets that are worth classifying, and whether there were more.
fn promising<'a>(hashed: Bucket<'a>, harvests: &[Harvest]) -> (Vec<Bucket<'a>>, bool) {
    let found = |&(_, harvest, place): &(u64, u32, u32)| &harvests[harvest as usize].found[place as usize];
    let gain = |bucket: Bucket| bucket.iter().map(|entry| f64::from(found(entry).gain)).sum::<f64>();
    let buckets = hashed.chunk_by(|a, b| a.0 == b.0).map(|bucket| (gain(bucket), bucket));
    let mut buckets = buckets.filter(|(gain, _)| *gain >= MIN_GAIN).collect_vec();
    buckets.sort_by_key(|(gain, _)| Reverse(gain.to_bits()));
    // Each block's best of each kind come before anyone's second best.
    let mut seen = rustc_hash::FxHashMap::default();
    let rank = |(_, bucket): &(f64, Bucket<'a>)| {
        let rank: &mut usize = seen.entry((bucket[0].1, found(&bucket[0]).kind)).or_default();
        *rank += 1;
        (*rank, *bucket)
    };
    let ranked = buckets.iter().map(rank).sorted_by_key(|(rank, _)| *rank);
    let mut terms = 0;
    let fits = |(rank, bucket): &(usize, Bucket)| {
        // A class costs about as much as a few more occurrences.
        terms += (bucket.len() + 4) * (usize::from(found(&bucket[0]).kind.0) + 3);
        *rank <= CLASSES_OF_A_KIND && terms <= MAX_TERMS
    };
    let kept = ranked.take_while(fits).map(|(_, bucket)| bucket).collect_vec();
    let cut = kept.len() < buckets.len();
    (kept, cut)
}

fn classify(bucket: Bucket, views: &[View], harvests: &[Harvest]) -> impl Iterator<Item = Class> + use<> {
    let members = |&(_, view, place): &(u64, u32, u32)| {
        let (view, harvest) = (view as usize, &harvests[view as usize]);
        (view, harvest.members.get(place as usize), harvest.found[place as usize].is_cone)
    };
    let (mut classes, mut shape, mut terms) = (Classes::default(), Shape::default(), Vec::new());
    // Several passes over a block can find the same subgraph.
    for (index, members, is_cone) in bucket.iter().map(members).sorted_unstable().dedup() {
        let view = &views[index];
        shape.read(&view.dfg, members, |member| view.is_output(member, members, is_cone), Constants::Alike);
        view.write_terms(members, is_cone, &mut terms);
        let new = || (index, shape.constants().collect_vec(), Lists::default(), Lists::default());
        let ((_, points, occurrences, constants), mapping) = classes.entry(&shape, new);
        occurrences.push(terms.iter().copied());
        constants.push(points.iter().filter_map(|&point| match shape.origins()[mapping[point] as usize] {
            Operand::Constant(value) => Some(value),
            Operand::Vertex(_) => None,
        }));
    }
    classes.into_vec().into_iter().map(|(shape, (view, _, occurrences, constants))| Class {
        view,
        shape,
        occurrences,
        constants,
    })
}
