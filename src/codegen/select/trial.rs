//! Lets a search try instructions that the machine does not have yet: it matches them and covers one block with them,
//! exactly as the selector would, and compiles nothing.

use std::sync::{Mutex, PoisonError};

use cranelift_entity::{EntityRef, SecondaryMap};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::candidates::{Action, COPY, Candidates, Choice, Finder, Group, Sites};
use super::cover::{Marks, Pick};
use super::expand::Expander;
use super::fields::{Field, field};
use super::graph;
use super::rules::{RuleId, Rules, SLOT, price};
use crate::alias::Aliases;
use crate::codegen::Backend;
use crate::codegen::variants::Variant;
use crate::ir::{Access, Args, BlockId, Builder, Function, Match, NodeId, Op, Pattern, SymbolId};
use crate::machine::{Instruction, InstructionId, UnitId};

/// With more distinct constants than this in a loop, they are taken to be made inside it.
const HOISTED_CONSTANTS: usize = 20;

/// A function in which some operations may be dead.
pub struct Reading {
    pub function: Function,
    /// The uses of each value by what is not dead.
    pub use_counts: SecondaryMap<NodeId, u32>,
}

/// A function as the selector first meets it and, if it has lookups or fields of loaded words, as it meets it again with
/// those spelled out as loads. Both have the same nodes in the same places, and a load has the id of what it replaces.
pub struct Readings {
    pub views: Vec<Reading>,
    spellings: FxHashMap<NodeId, Vec<NodeId>>,
    first_spelled: usize,
}

impl Readings {
    pub fn new(function: &Function, backend: &Backend) -> Self {
        let (mut folded, use_counts) = (function.clone(), function.use_counts());
        let (mut spellings, mut loads) = (FxHashMap::default(), Vec::new());
        let homes = function.homes();
        for block in folded.blocks.values_mut() {
            let mut builder = Builder::new(&mut folded.graph);
            builder.raising = false;
            for node in std::mem::take(&mut block.nodes) {
                let (op, args) = (function.graph[node].op, &function.graph[node].args);
                // A wide machine runs out of memory ports before it runs out of slots.
                let is_loaded = |field: &Field| {
                    homes[field.word] == homes[node] && backend.machine.slots == 1 && backend.rules.has(field.load)
                };
                let load = if matches!(op, Op::Lookup(_)) {
                    let (routines, owns_operand) = (&|_: &str| SymbolId::new(0), use_counts[args[0]] == 1);
                    Expander { builder: &mut builder, rules: &backend.rules, routines, owns_operand }.expand(
                        op,
                        args,
                        Access::default(),
                    )
                } else {
                    field(&function.graph, node).filter(is_loaded).map(|Field { word, offset, load }| {
                        let address = builder.with_constant(Op::Add, function.graph[word].args[0], offset);
                        builder.op(load, &[address])
                    })
                };
                if let Some(load) = load {
                    let mut added = builder.take_added();
                    loads.push((node, load));
                    added.retain(|&added| added != load);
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

    /// Whether `node` becomes a load, or helps to find the address of one.
    pub fn is_spelled(&self, node: NodeId) -> bool {
        node.index() >= self.first_spelled || self.spellings.contains_key(&node)
    }

    /// The operations that compute the address of the load that `node` becomes.
    pub fn spelling(&self, node: NodeId) -> &[NodeId] {
        self.spellings.get(&node).map_or(&[], Vec::as_slice)
    }
}

/// The patterns of an instruction on trial.
pub struct Patterns {
    rules: Rules,
    instruction: Instruction,
}

/// A place where an instruction on trial matches.
pub struct Placement {
    /// Its choice's price is that of the constants that it needs.
    group: Group,
    /// The sites that it computes and that something else reads too.
    pub shared: Sites,
    /// For each input of the instruction, its value here.
    pub inputs: smallvec::SmallVec<[Option<NodeId>; 4]>,
    /// As bits, the inputs that can be given a value which is read here for the last time.
    pub spent: u8,
}

impl Placement {
    /// How many of the inputs that `instruction` overwrites must be copied first.
    fn copies(&self, instruction: &Instruction) -> u32 {
        instruction.ties.iter().filter(|(_, input)| self.spent >> input & 1 == 0).count() as u32
    }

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
    /// The sites whose values it reads, and those that the memory order puts before it.
    pub leaves: Sites,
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
    /// Copies of `base` that no thread is using.
    spares: Mutex<Vec<Candidates>>,
}

impl Backend {
    pub fn patterns(&self, instruction: &Instruction) -> Patterns {
        let variants = Variant::all(InstructionId::new(0), instruction);
        Patterns {
            rules: Rules::new(variants, |_| 0),
            instruction: Instruction { ties: Vec::new(), ..instruction.clone() },
        }
    }
}

impl<'a> Trial<'a> {
    pub fn new(backend: &'a Backend, readings: &'a Readings, block: BlockId, in_loop: bool, aliases: &Aliases) -> Self {
        let Reading { function, use_counts } = &readings.views[0];
        let (graph, nodes) = (&function.graph, &function.blocks[block].nodes);
        let mut outside = use_counts.clone();
        let live = nodes.iter().filter(|&&node| use_counts[node] > 0 || graph[node].has_effect());
        let operands = live.flat_map(|&node| graph[node].args.iter().copied());
        operands
            .clone()
            .chain(function.blocks[block].exit.operands().iter().copied())
            .for_each(|arg| outside[arg] -= 1);
        let is_wide = |&node: &NodeId| graph.as_constant(node).is_some_and(|value| value.wrapping_add(2048) >= 4096);
        let hoists = in_loop && operands.filter(is_wide).unique().count() <= HOISTED_CONSTANTS;
        // A cover runs whatever the order names, and a word that is loaded by its fields must not be loaded whole too.
        let stays = |node: NodeId| {
            readings.views.iter().all(|view| view.use_counts[node] > 0) || graph[node].op != Op::LOAD_WORD
        };
        let mut order = aliases.order(graph, nodes);
        order.retain(|&(first, second)| stays(first) && stays(second));
        let has_loads = nodes.iter().any(|&node| readings.is_spelled(node));
        let views = &readings.views[..1 + usize::from(has_loads)];
        let mut finders: Vec<Finder> =
            views.iter().map(|view| Finder::new(backend, &view.function).counting(&view.use_counts)).collect();
        let mut found: Vec<Candidates> =
            finders.iter_mut().map(|finder| finder.find(block, hoists, &outside, &order)).collect();
        let mut base = found.swap_remove(views.len() - 1);
        for (index, (site, &node)) in base.sites.iter_mut().zip(nodes).enumerate() {
            let reads = views.iter().map(|view| view.use_counts[node]).max().unwrap_or(0);
            site.users = site.users.max(1).min(reads);
            if let Some(folded) = found.first().filter(|_| readings.spellings.contains_key(&node)) {
                site.operands.extend_from_slice(&folded.sites[index].operands);
                site.choices.extend(
                    folded.sites[index].choices.iter().filter(|_| !matches!(graph[node].op, Op::Lookup(_))).cloned(),
                );
            }
        }
        Self { backend, readings, nodes, finders, base, spares: Mutex::default() }
    }

    /// Every place where the selector would consider the instruction that has `patterns`.
    pub fn placements(&self, patterns: &Patterns) -> Vec<Placement> {
        let (mut placements, mut seen) = (Vec::new(), Marks::new(self.base.sites.len()));
        for (reading, (finder, view)) in self.finders.iter().zip(&self.readings.views).enumerate() {
            let graph = &view.function.graph;
            for &node in self.nodes.iter().filter(|&&node| view.use_counts[node] > 0 || graph[node].has_effect()) {
                for &rule in patterns.rules.starting_at(graph[node].op) {
                    finder.match_rule(rule, &patterns.rules.all[rule], &patterns.instruction, node, |group| {
                        let spelled = |&site: &u32| self.readings.is_spelled(self.nodes[site as usize]);
                        let is_new = reading == 0 || group.results.iter().chain(&group.choice.interior).any(spelled);
                        if is_new && (group.is_plain() || finder.is_legal(&group, &self.base, &mut seen)) {
                            placements.extend(self.placement(group, &patterns.rules.all[rule].pattern, reading));
                        }
                    });
                }
            }
        }
        placements
    }

    fn placement(&self, mut group: Group, pattern: &Pattern, reading: usize) -> Option<Placement> {
        let (finder, view) = (&self.finders[reading], &self.readings.views[reading]);
        let Action::Rule(_, matched) = std::mem::replace(&mut group.choice.action, Action::Builtin) else {
            return None;
        };
        let operands: Args = matched.covered.iter().flat_map(|&node| view.function.graph[node].args.clone()).collect();
        let is_shared = |&site: &u32| {
            let node = self.nodes[site as usize];
            operands.iter().filter(|&&operand| operand == node).count() < view.use_counts[node] as usize
        };
        let shared = group.choice.interior.iter().copied().filter(is_shared).collect();
        let is_spent =
            |&input: &u8| pattern.interchangeable(input).into_iter().any(|other| finder.is_spent(&matched, other));
        let spent = (0..matched.inputs.len() as u8).filter(is_spent).map(|input| 1 << input).sum();
        let spellings = matched.covered.iter().filter(|_| reading == 0).flat_map(|&node| self.readings.spelling(node));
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
                let choice = Choice {
                    action,
                    price: choice.price + own_price + COPY * placement.copies(instruction),
                    ..choice.clone()
                };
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
        let (leaves, after) =
            (choice.leaves.clone(), ordered.copied().filter(|earlier| !members.contains(earlier)).collect());
        let slots = |price: u32| f64::from(price) / f64::from(SLOT);
        let (offer, instruction, extra) = match choice.action {
            Action::Rule(rule, _) => match rule.index().checked_sub(rules.all.len()).map(|index| placed[index]) {
                Some((offer, instruction, placement)) => (
                    Some(offer),
                    instruction,
                    slots(placement.group.choice.price) + f64::from(placement.copies(instruction)),
                ),
                None => {
                    (None, &machine.instructions[rules.instruction(rule)], slots(choice.price - rules.all[rule].price))
                }
            },
            ref other => {
                let issue = slots(choice.price) + f64::from(u8::from(matches!(other, Action::Exit(_))));
                return TrialStep {
                    members,
                    leaves,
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
        TrialStep { members, leaves, after, offer, issue, latency: instruction.latency.into(), unit }
    }
}
