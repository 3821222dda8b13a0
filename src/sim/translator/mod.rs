//! Translates the hot part of the node graph to host code with Cranelift.
//!
//! All the nodes that are hot at one time become one host function, so control passes between them by plain jumps.
//! The choice between interpreting on and translating is a ski-rental problem: translation starts once the work done
//! outside translated code has cost as much as it will, so a run is never much slower than either engine alone.

mod access;
mod arithmetic;
mod emitter;
mod hits;
mod host;
mod plan;

use cranelift_entity::SecondaryMap;

use super::Engine;
use super::fault::Fault;
use super::nodes::{NodeId, Nodes};
use super::processor::Processor;
use host::{Host, Translation};
use plan::Plan;

/// Translating a step costs as much as interpreting so many.
const STEP_COST: u64 = 2000;
/// The cost of a translation apart from its steps, in steps translated.
const FIXED_STEPS: u64 = 100;
/// How often a node must have run to be translated. The second serves while the first would cost too much.
const HEAT: [u64; 2] = [24, 2000];
/// The most steps in one translation.
const MAX_STEPS: u64 = 40_000;
/// Leaving translated code and entering it again costs as much as interpreting so many steps.
const TRANSITION_COST: u64 = 12;

/// A place at which translated code can be entered.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    translation: u32,
    index: u32,
}

/// Why translated code gave control back. Where a word is needed too, it comes with the stop.
#[derive(Clone, Copy)]
pub(super) enum Stop {
    /// The node has not run; the interpreter is to run it.
    Before(NodeId),
    /// The node has run, and has jumped to the word or else has not jumped.
    After {
        node: NodeId,
        jumped: bool,
    },
    SystemCall(NodeId),
    /// A step has faulted, at the address that lies the word past `window`.
    Fault {
        node: NodeId,
        step: usize,
        fault: fn(u32) -> Fault,
        window: u32,
    },
}

#[derive(Default)]
pub(super) struct Translator {
    host: Option<Host>,
    translations: Vec<Translation>,
    /// Whether it translates as early as it can.
    eager: bool,
    /// The steps interpreted since the last translation, or their worth.
    pub work: u64,
    next_review: u64,
    /// How often each node had run at the last translation.
    counted: SecondaryMap<NodeId, u64>,
    /// The nodes of the last translation, in order of id, and how many jumps were known then.
    last: (Vec<NodeId>, usize),
}

impl Translator {
    pub fn new(engine: Engine) -> Option<Self> {
        (engine != Engine::Interpreter).then(|| Self { eager: engine == Engine::Translator, ..Self::default() })
    }

    /// How many nodes the interpreter runs between two calls of [`Processor::review_translation`].
    pub fn patience(&self) -> usize {
        if self.eager { 8 } else { 4096 }
    }

    /// The nodes to translate now, hottest first, if that pays.
    fn choose(&self, nodes: &Nodes) -> Option<Vec<NodeId>> {
        let (step_cost, heat) = if self.eager { (1, [1, 1]) } else { (STEP_COST, HEAT) };
        let recent = |id: NodeId| nodes.counts[id].total() - self.counted[id];
        let mut hot: Vec<NodeId> =
            nodes.all.keys().filter(|&id| recent(id) >= heat[0] && !nodes.all[id].boundary).collect();
        hot.sort_by_key(|&id| std::cmp::Reverse(recent(id)));
        heat.into_iter().find_map(|least| {
            let mut steps = 0;
            let fits = |&id: &NodeId| {
                steps += nodes.all[id].weight;
                recent(id) >= least && steps <= MAX_STEPS
            };
            let chosen: Vec<NodeId> = hot.iter().copied().take_while(fits).collect();
            let cost = step_cost * (FIXED_STEPS + chosen.iter().map(|&id| nodes.all[id].weight).sum::<u64>());
            let is_news =
                nodes.jumps.len() != self.last.1 || chosen.iter().any(|id| self.last.0.binary_search(id).is_err());
            (cost <= self.work && is_news && !chosen.is_empty()).then_some(chosen)
        })
    }
}

impl Processor<'_> {
    /// Translates the nodes that are hot now, if that pays. A host that cannot goes on interpreting.
    #[inline]
    pub(super) fn review_translation(&mut self) {
        if self.translator.as_ref().is_some_and(|translator| translator.work >= translator.next_review)
            && self.translate().is_none()
        {
            self.discard_translations();
            self.translator = None;
        }
    }

    /// Stops using what has been translated, as the nodes have changed.
    pub(super) fn discard_translations(&mut self) {
        self.nodes.all.values_mut().for_each(|node| node.translated = None);
        if let Some(translator) = &mut self.translator {
            (translator.translations, translator.counted, translator.last) = Default::default();
        }
    }

    fn translate(&mut self) -> Option<()> {
        let translator = self.translator.as_mut()?;
        if let Some(mut chosen) = translator.choose(&self.nodes) {
            let plan = Plan::new(&chosen, &self.nodes);
            let host = if let Some(host) = &mut translator.host { host } else { translator.host.insert(Host::new()?) };
            let translation = translator.translations.len() as u32;
            translator.translations.push(host.compile(&plan, &self.nodes, &self.memory, self.caches.as_ref())?);
            chosen.iter().for_each(|&id| self.nodes.all[id].translated = None);
            for (index, &id) in (0..).zip(&plan.entries) {
                self.nodes.all[id].translated = Some(Entry { translation, index });
            }
            self.nodes.counts.iter().for_each(|(id, counts)| translator.counted[id] = counts.total());
            chosen.sort_unstable();
            (translator.last, translator.work) = ((chosen, self.nodes.jumps.len()), 0);
        }
        let least = if translator.eager { 0 } else { STEP_COST * FIXED_STEPS };
        translator.next_review = translator.work + translator.work / 4 + least + 8 * self.nodes.all.len() as u64;
        Some(())
    }
}
