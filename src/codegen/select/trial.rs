//! Lets a search try instructions that the machine does not have yet: it matches them and covers one block with them,
//! exactly as the selector would, and compiles nothing.

use std::sync::{Mutex, PoisonError};

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;

use super::candidates::{Action, Candidates, Choice, Finder, Group, Sites};
use super::cover::{Marks, Pick};
use super::expand::Expander;
use super::graph;
use super::rules::{RuleId, Rules, SLOT, price};
use crate::alias::Aliases;
use crate::codegen::Backend;
use crate::codegen::variants::Variant;
use crate::ir::{Access, Args, BlockId, Builder, Function, Match, NodeId, Op, SymbolId};
use crate::machine::{ImmediateField, Instruction, InstructionId, UnitId};

/// With more distinct constants than this in a loop, they are taken to be made inside it.
const HOISTED_CONSTANTS: usize = 20;

/// A function in which some operations may be dead.
pub struct Reading {
    pub function: Function,
    /// The uses of each value by what is not dead.
    pub use_counts: SecondaryMap<NodeId, u32>,
}

/// A function as the selector first meets it and, if it has lookups, as it meets it again with those spelled out as
/// loads. Both have the same nodes in the same places, and a lookup's load has the lookup's id.
pub struct Readings {
    pub views: Vec<Reading>,
    spellings: FxHashMap<NodeId, Vec<NodeId>>,
    first_spelled: usize,
}

impl Readings {
    pub fn new(function: &Function, backend: &Backend) -> Self {
        let (mut folded, use_counts) = (function.clone(), function.use_counts());
        let (mut spellings, mut loads) = (FxHashMap::default(), Vec::new());
        for block in folded.blocks.values_mut() {
            let mut builder = Builder::new(&mut folded.graph);
            builder.raising = false;
            for node in std::mem::take(&mut block.nodes) {
                if let (op @ Op::Lookup(_), args) = (function.graph[node].op, &function.graph[node].args) {
                    let (routines, owns_operand) = (&|_: &str| SymbolId::new(0), use_counts[args[0]] == 1);
                    let mut expander =
                        Expander { builder: &mut builder, rules: &backend.rules, routines, owns_operand };
                    let load = expander.expand(op, args, Access::default());
                    let mut added = builder.take_added();
                    loads.extend(load.map(|load| (node, load)));
                    added.retain(|&added| Some(added) != load);
                    block.nodes.extend(&added);
                    spellings.insert(node, added);
                }
                block.nodes.push(node);
            }
        }
        let unfolded = (!loads.is_empty()).then(|| {
            let mut unfolded = folded.clone();
            loads.iter().for_each(|&(lookup, load)| unfolded.graph[lookup] = folded.graph[load].clone());
            unfolded
        });
        let reading = |function: Function| {
            let mut live = function.clone();
            live.remove_dead_code();
            Reading { use_counts: live.use_counts(), function }
        };
        let views = [folded].into_iter().chain(unfolded).map(reading).collect();
        Self { views, spellings, first_spelled: function.graph.len() }
    }

    /// Whether `node` is a lookup, or helps to spell one out.
    pub fn is_spelled(&self, node: NodeId) -> bool {
        node.index() >= self.first_spelled || self.spellings.contains_key(&node)
    }

    /// The operations that compute the address of a lookup's entry.
    pub fn spelling(&self, node: NodeId) -> &[NodeId] {
        self.spellings.get(&node).map_or(&[], Vec::as_slice)
    }
}

/// The patterns of an instruction on trial.
pub struct Patterns {
    rules: Rules,
    fields: Vec<ImmediateField>,
}

/// A place where an instruction on trial matches.
pub struct Placement {
    /// Its choice's price is that of the constants that it needs.
    group: Group,
    /// The sites that it computes and that something else reads too.
    pub shared: Sites,
    /// For each input of the instruction, its value here.
    pub inputs: smallvec::SmallVec<[Option<NodeId>; 4]>,
    /// As bits, the inputs whose values are read here for the last time.
    pub spent: u8,
}

impl Placement {
    pub fn results(&self) -> &[u32] {
        &self.group.results
    }

    pub fn interior(&self) -> &[u32] {
        &self.group.choice.interior
    }

    pub fn leaves(&self) -> &[u32] {
        &self.group.choice.leaves
    }
}

/// An instruction on trial, with its places in one block.
pub type Offered<'a> = (&'a Instruction, &'a [Placement]);

/// One choice of a cover.
pub struct TrialStep {
    /// The sites that it stands for. The one past the block's operations is its exit.
    pub members: Sites,
    /// The sites that must run before it.
    pub after: Sites,
    /// Which of the offered instructions it is.
    pub offer: Option<usize>,
    /// The issue slots that it takes, with the constants and copies that it needs.
    pub issue: f64,
    pub latency: f64,
    /// Its unit and occupancy, if it is one instruction.
    pub unit: Option<(UnitId, u32)>,
}

/// One block, ready to be covered many times.
pub struct Trial<'a> {
    backend: &'a Backend,
    readings: &'a Readings,
    nodes: &'a [NodeId],
    finders: Vec<Finder<'a>>,
    base: Candidates,
    /// For each value that is dead once the block is done with it, the last site that reads it.
    last_reads: FxHashMap<NodeId, u32>,
    /// Copies of `base` that no thread is using.
    spares: Mutex<Vec<Candidates>>,
}

impl Backend {
    pub fn patterns(&self, instruction: &Instruction) -> Patterns {
        let variants = Variant::all(InstructionId::new(0), instruction);
        Patterns { rules: Rules::new(variants, |_| 0), fields: instruction.immediates.clone() }
    }
}

impl<'a> Trial<'a> {
    pub fn new(backend: &'a Backend, readings: &'a Readings, block: BlockId, in_loop: bool, aliases: &Aliases) -> Self {
        let Reading { function, use_counts } = &readings.views[0];
        let (graph, nodes) = (&function.graph, &function.blocks[block].nodes);
        let (mut outside, mut last_reads) = (use_counts.clone(), FxHashMap::default());
        let is_live = |view: &Reading, node: NodeId| view.use_counts[node] > 0 || graph[node].has_effect();
        for (site, &node) in (0..).zip(nodes).filter(|(_, node)| is_live(&readings.views[0], **node)) {
            graph[node].args.iter().for_each(|&arg| outside[arg] -= 1);
            last_reads.extend(graph[node].args.iter().map(|&arg| (arg, site)));
        }
        let wide = |node: &&NodeId| graph.as_constant(**node).is_some_and(|value| value.wrapping_add(2048) >= 4096);
        let hoists = in_loop && last_reads.keys().filter(wide).count() <= HOISTED_CONSTANTS;
        let own: rustc_hash::FxHashSet<&NodeId> = nodes.iter().chain(&function.blocks[block].params).collect();
        last_reads.retain(|node, _| outside[*node] == 0 && own.contains(node));
        function.blocks[block].exit.operands().iter().for_each(|&operand| outside[operand] -= 1);
        let order = aliases.order(graph, nodes);
        let has_lookups = nodes.iter().any(|&node| readings.is_spelled(node));
        let views = &readings.views[..1 + usize::from(has_lookups)];
        let mut finders: Vec<Finder> = views.iter().map(|view| Finder::new(backend, &view.function)).collect();
        let mut found: Vec<Candidates> =
            finders.iter_mut().map(|finder| finder.find(block, hoists, &outside, &order)).collect();
        let mut base = found.swap_remove(views.len() - 1);
        for (index, (site, &node)) in base.sites.iter_mut().zip(nodes).enumerate() {
            let reads = views.iter().map(|view| view.use_counts[node]).max().unwrap_or(0);
            site.users = site.users.max(1).min(reads);
            site.operands.extend(
                found
                    .iter()
                    .filter(|_| readings.is_spelled(node))
                    .flat_map(|folded| folded.sites[index].operands.clone()),
            );
        }
        Self { backend, readings, nodes, finders, base, last_reads, spares: Mutex::default() }
    }

    /// Every place where the selector would consider the instruction that has `patterns`.
    pub fn placements(&self, patterns: &Patterns) -> Vec<Placement> {
        let (mut placements, mut seen) = (Vec::new(), Marks::new(self.base.sites.len()));
        for (reading, (finder, view)) in self.finders.iter().zip(&self.readings.views).enumerate() {
            let graph = &view.function.graph;
            for &node in self.nodes.iter().filter(|&&node| view.use_counts[node] > 0 || graph[node].has_effect()) {
                for &rule in patterns.rules.starting_at(graph[node].op) {
                    finder.match_rule(rule, &patterns.rules.all[rule], &patterns.fields, node, |group| {
                        let spelled = |&site: &u32| self.readings.is_spelled(self.nodes[site as usize]);
                        let is_new = reading == 0 || group.results.iter().chain(&group.choice.interior).any(spelled);
                        if is_new && (group.is_plain() || finder.is_legal(&group, &self.base, &mut seen)) {
                            placements.extend(self.placement(group, finder, view, reading == 0));
                        }
                    });
                }
            }
        }
        placements
    }

    fn placement(&self, mut group: Group, finder: &Finder, view: &Reading, folded: bool) -> Option<Placement> {
        let Action::Rule(_, matched) = std::mem::replace(&mut group.choice.action, Action::Builtin) else {
            return None;
        };
        let operands: Args = matched.covered.iter().flat_map(|&node| view.function.graph[node].args.clone()).collect();
        let is_shared = |&site: &u32| {
            let node = self.nodes[site as usize];
            operands.iter().filter(|&&operand| operand == node).count() < view.use_counts[node] as usize
        };
        let shared = group.choice.interior.iter().copied().filter(is_shared).collect();
        let last = group.results.iter().max().copied()?;
        let is_spent = |input: &Option<NodeId>| {
            input.and_then(|node| self.last_reads.get(&node)).is_some_and(|&read| read <= last)
        };
        let spent = matched.inputs.iter().enumerate().map(|(index, input)| u8::from(is_spent(input)) << index).sum();
        let spellings = matched.covered.iter().filter(|_| folded).flat_map(|&node| self.readings.spelling(node));
        group.choice.interior.extend(spellings.filter_map(|&node| finder.site(node)));
        group.choice.reads.clear();
        Some(Placement { group, shared, inputs: matched.inputs, spent })
    }

    /// The selector's cover with the `offered` instructions beside the machine's, in an order in which it can run.
    pub fn cover(&self, offered: &[Offered]) -> Vec<TrialStep> {
        let spares = || self.spares.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = spares().pop();
        let mut candidates = spare.unwrap_or_else(|| self.base.clone());
        // Rules past the machine's own stand for the placements.
        let mut placed = Vec::new();
        for (offer, (instruction, placements)) in offered.iter().enumerate() {
            let own_price = price(&self.backend.machine, instruction);
            for placement in *placements {
                let action = Action::Rule(RuleId::new(self.backend.rules.all.len() + placed.len()), Match::default());
                let Group { choice, results, absorbed } = &placement.group;
                let choice = Choice { action, price: choice.price + own_price, ..choice.clone() };
                candidates.add(Group { choice, results: results.clone(), absorbed: absorbed.clone() });
                placed.push((offer, *instruction, placement));
            }
        }
        let picks = graph::cover(&candidates);
        let step = |site: u32| self.step(&candidates, site, picks[site as usize], &placed);
        let steps = candidates.in_order(&picks).into_iter().map(step).collect();
        candidates.groups.truncate(self.base.groups.len());
        candidates
            .sites
            .iter_mut()
            .zip(&self.base.sites)
            .for_each(|(site, base)| site.choices.truncate(base.choices.len()));
        spares().push(candidates);
        steps
    }

    fn step(
        &self,
        candidates: &Candidates,
        site: u32,
        pick: Pick,
        placed: &[(usize, &Instruction, &Placement)],
    ) -> TrialStep {
        let Backend { rules, machine, .. } = self.backend;
        let choice = candidates.choice(site, pick);
        let members: Sites = match pick {
            Pick::Own(_) => smallvec::smallvec![site],
            Pick::Group(group) => candidates.groups[group as usize].members().collect(),
        };
        let ordered = members.iter().flat_map(|&member| &candidates.sites[member as usize].after);
        let after = choice.leaves.iter().chain(ordered).copied().filter(|earlier| !members.contains(earlier)).collect();
        let slots = |price: u32| f64::from(price) / f64::from(SLOT);
        let (offer, instruction, extra) = match choice.action {
            Action::Rule(rule, _) => match rule.index().checked_sub(rules.all.len()).map(|index| placed[index]) {
                Some((offer, instruction, placement)) => {
                    let copies = instruction.ties.iter().filter(|(_, input)| placement.spent >> input & 1 == 0).count();
                    (Some(offer), instruction, slots(placement.group.choice.price) + copies as f64)
                }
                None => {
                    (None, &machine.instructions[rules.instruction(rule)], slots(choice.price - rules.all[rule].price))
                }
            },
            ref other => {
                let issue = slots(choice.price) + f64::from(u8::from(matches!(other, Action::Exit(_))));
                return TrialStep {
                    members,
                    after,
                    offer: None,
                    issue,
                    latency: issue.min(1.0 + issue / 2.0),
                    unit: None,
                };
            }
        };
        let issue = extra
            + if instruction.issue_cycles > 1 { f64::from(instruction.issue_cycles * machine.slots) } else { 1.0 };
        let unit = Some((instruction.unit, instruction.occupancy));
        TrialStep { members, after, offer, issue, latency: instruction.latency.into(), unit }
    }
}
