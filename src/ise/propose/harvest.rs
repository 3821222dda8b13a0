//! Enumerates the hot blocks under a budget of work, and keeps the hash and the members of each subgraph that gains.

use rayon::prelude::*;

use super::view::View;
use crate::error::Result;
use crate::ir::Op;
use crate::ise::classify::{Constants, Shape};
use crate::ise::dfg::{Lists, Role, Vertex};
use crate::ise::enumerate::{Bounds, Disconnected, Ports, Subgraph, Visitor, enumerate};
use crate::ise::limits::{Family, Space};
use crate::ise::merit::Model;
use crate::ise::worth::Worth;

/// The steps of one pass over all blocks, and the range of those from one node.
const STEPS: f64 = 2e6;
const STEPS_FROM_A_NODE: (f64, f64) = (60.0, 20_000.0);
const MAX_MEMBERS: usize = 128;
/// How many values of a cone may be computed twice.
const RECOMPUTED: usize = 2;

pub(super) struct Found {
    pub hash: u64,
    pub gain: f32,
    /// How many members, inputs and outputs it has.
    pub kind: (u8, u8, u8),
    pub is_cone: bool,
}

#[derive(Default)]
pub(super) struct Harvest {
    pub found: Vec<Found>,
    pub members: Lists,
    pub visited: u64,
    pub cut: bool,
}

impl Harvest {
    fn append(&mut self, later: Self) {
        self.members.append(&later.members);
        self.found.extend(later.found);
        self.visited += later.visited;
    }
}

/// The harvest of each view. A view's share of the steps grows with its heat and its size.
pub(super) fn all(views: &[View], model: &Model, space: &Space, worth: &Worth) -> Result<Vec<Harvest>> {
    let size = |view: &View| view.dfg.nodes().iter().filter(|node| node.role != Role::Forbidden).count().max(1) as f64;
    let claim = |view: &View| {
        let hot = model.blocks[view.block].hot;
        size(view) * (hot.heat / hot.nodes().len() as f64).sqrt()
    };
    let claims: f64 = views.iter().map(claim).sum();
    let steps =
        |view: &View| (STEPS * claim(view) / claims / size(view)).clamp(STEPS_FROM_A_NODE.0, STEPS_FROM_A_NODE.1);
    let accesses = if space.memory { model.machine.memory_ports() } else { 0 };
    views.par_iter().map(|view| harvest(view, space, worth, accesses, steps(view) as u64)).collect()
}

fn harvest(view: &View, space: &Space, worth: &Worth, accesses: usize, steps: u64) -> Result<Harvest> {
    let maximal = (space.family == Family::MaximalSingleOutput).then(|| maximal_sizes(view));
    let mut all = Harvest::default();
    let mut pass = |ports: Ports, recomputed: usize, disconnected: Disconnected, is_cone: bool| -> Result<bool> {
        let bounds = Bounds { ports, disconnected, accesses, recomputed, nodes: MAX_MEMBERS, steps: Some(steps) };
        let (members, terms, shape, harvest) = Default::default();
        let reaper = Reaper { view, worth, maximal: maximal.as_deref(), is_cone, members, terms, shape, harvest };
        let seen = enumerate(&view.dfg, &bounds, || reaper.fresh())?;
        all.append(seen.visitor.harvest);
        all.cut |= seen.cut;
        Ok(seen.cut)
    };
    // Where the budget cuts a pass short, one with fewer ports reaches larger subgraphs.
    let Ports { inputs, outputs } = space.ports;
    let mut recomputed = if maximal.is_some() { 0 } else { RECOMPUTED };
    let mut narrowed = inputs;
    while pass(Ports { inputs: narrowed, outputs: 1 }, recomputed, Disconnected::None, true)?
        && (narrowed > 2 || recomputed > 0)
    {
        if std::mem::take(&mut recomputed) == 0 {
            narrowed = narrowed.div_ceil(2).max(2);
        }
    }
    if matches!(space.family, Family::All | Family::Connected) && (outputs > 1 || accesses > 0) {
        let disconnected = if space.family == Family::All { Disconnected::SharingInputs } else { Disconnected::None };
        let mut ports = space.ports;
        while pass(ports, 0, disconnected, false)? && (ports.inputs > 3 || ports.outputs > 2) {
            ports = Ports { inputs: ports.inputs.div_ceil(2), outputs: ports.outputs.min(2) };
        }
    }
    Ok(all)
}

/// For each vertex that is the root of a maximal single-output subgraph (Alippi and others), the subgraph's size.
fn maximal_sizes(view: &View) -> Vec<usize> {
    let count = view.dfg.nodes().len();
    let (mut roots, mut sizes) = (vec![None; count], vec![0; count]);
    for (vertex, node) in view.dfg.nodes().iter().enumerate().rev().filter(|(_, node)| node.role != Role::Forbidden) {
        let mut theirs = view.dfg.consumers(vertex as Vertex).iter().map(|&consumer| roots[consumer as usize]);
        let common = theirs.next().flatten().filter(|&root| !node.live_out && theirs.all(|other| other == Some(root)));
        let root = common.unwrap_or(vertex);
        roots[vertex] = Some(root);
        sizes[root] += 1;
    }
    sizes
}

struct Reaper<'a> {
    view: &'a View,
    worth: &'a Worth,
    maximal: Option<&'a [usize]>,
    is_cone: bool,
    members: Vec<Vertex>,
    terms: Vec<u32>,
    shape: Shape,
    harvest: Harvest,
}

impl Reaper<'_> {
    fn fresh(&self) -> Self {
        let (members, terms, shape, harvest) = Default::default();
        Self { members, terms, shape, harvest, ..*self }
    }

    fn is_wanted(&self, connected: bool) -> bool {
        let (view, members) = (self.view, &self.members[..]);
        let Some((&root, rest)) = members.split_last() else { return false };
        let op = |member: Vertex| view.ops[member as usize];
        let is_store = |member: Vertex| matches!(op(member), Op::Store(_));
        let mut results =
            rest.iter().filter(|&&member| is_store(member) || view.dfg.escapes(member, members)).peekable();
        let is_needed = |&member: &Vertex| view.sites[member as usize].is_some_and(|site| self.worth.is_needed(site));
        // An instruction reads all of memory before it writes any.
        let reads_own_store = |store: Vertex| {
            members
                .iter()
                .any(|&load| load > store && matches!(op(load), Op::Load { .. }) && view.dfg.related(store, load))
        };
        (self.is_cone || (!connected || results.peek().is_some()) && results.all(is_needed))
            && view.novel.as_ref().is_none_or(|novel| members.iter().any(|&member| novel[member as usize]))
            && self.maximal.is_none_or(|sizes| sizes[root as usize] == members.len())
            && !rest.iter().any(|&member| is_store(member) && reads_own_store(member))
    }
}

impl Visitor for Reaper<'_> {
    fn visit(&mut self, subgraph: Subgraph) {
        self.harvest.visited += 1;
        subgraph.write_members(&mut self.members);
        if !self.is_wanted(subgraph.is_connected()) {
            return;
        }
        let (view, members, is_cone) = (self.view, &self.members, self.is_cone);
        view.write_terms(members, is_cone, &mut self.terms);
        let gain = self.worth.of(&self.terms, 1.0);
        if gain > 0.0 {
            self.shape.read(&view.dfg, members, |member| view.is_output(member, members, is_cone), Constants::Alike);
            let (inputs, outputs) = (self.shape.inputs().count() as u8, self.shape.outputs().count() as u8);
            let kind = (members.len().min(u8::MAX.into()) as u8, inputs, outputs);
            self.harvest.found.push(Found { hash: self.shape.hash(), gain, kind, is_cone });
            self.harvest.members.push(members.iter().copied());
        }
    }

    fn merge(&mut self, later: Self) {
        self.harvest.append(later.harvest);
    }
}
