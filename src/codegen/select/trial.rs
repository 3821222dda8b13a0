//! Lets a search try instructions that the machine does not have yet: it matches them and covers one block with them,
//! exactly as the selector would, and compiles nothing.

use cranelift_entity::{EntityRef, SecondaryMap};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::candidates::{Action, COPY, Candidates, Finder, Group, Sites};
use super::cover::{Joint, Marks, Menu, Pick, Way};
use super::expand::Expander;
use super::fields::{Field, field};
use super::graph;
use super::rules::{Rules, SLOT, price};
use crate::alias::Aliases;
use crate::codegen::Backend;
use crate::codegen::variants::Variant;
use crate::ir::{Access, BlockId, Builder, Function, NodeId, Op, Pattern, SymbolId};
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
    /// Its results, the accesses that it absorbs, its leaves and its interior, and where each but the last ends.
    sites: smallvec::SmallVec<[u32; 16]>,
    ends: [u16; 3],
    /// Of the constants that it needs.
    price: u32,
    /// Whether no cover would take it, since the machine does the same for no more.
    is_outdone: bool,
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
        &self.sites[..self.ends[0].into()]
    }

    pub fn interior(&self) -> &[u32] {
        &self.sites[self.ends[2].into()..]
    }

    pub fn leaves(&self) -> &[u32] {
        &self.sites[self.ends[1].into()..self.ends[2].into()]
    }

    fn joint(&self, price: u32, extra: u32) -> Joint<'_> {
        let (leaves, interior) = (self.leaves(), self.interior().len() as u32);
        let way = Way { leaves, price: self.price + price, interior, extra: Some(extra) };
        Joint { way, results: self.results(), absorbed: &self.sites[self.ends[0].into()..self.ends[1].into()] }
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
        Self { backend, readings, nodes, finders, base }
    }

    /// Every place where the selector would consider the instruction that has `patterns`.
    pub fn placements(&self, patterns: &Patterns) -> Vec<Placement> {
        let (mut placements, mut seen) = (Vec::new(), Marks::new(self.base.sites.len()));
        let least = price(&self.backend.machine, &patterns.instruction);
        for (reading, (finder, view)) in self.finders.iter().zip(&self.readings.views).enumerate() {
            let graph = &view.function.graph;
            for &node in self.nodes.iter().filter(|&&node| view.use_counts[node] > 0 || graph[node].has_effect()) {
                for &rule in patterns.rules.starting_at(graph[node].op) {
                    finder.match_rule(rule, &patterns.rules.all[rule], &patterns.instruction, node, |group| {
                        let spelled = |&site: &u32| self.readings.is_spelled(self.nodes[site as usize]);
                        let is_new = reading == 0 || group.results.iter().chain(&group.choice.interior).any(spelled);
                        let is_plain = group.joint().is_plain();
                        if is_new && (is_plain || finder.is_legal(&group, &self.base, &mut seen)) {
                            let is_outdone = is_plain && self.is_outdone(&group, least);
                            let placement = self.placement(&group, &patterns.rules.all[rule].pattern, reading);
                            placements.extend(placement.map(|placement| Placement { is_outdone, ..placement }));
                        }
                    });
                }
            }
        }
        placements.shrink_to_fit();
        placements
    }

    /// Whether the machine has a choice with the same leaves that is no dearer than a plain match at `price`.
    fn is_outdone(&self, Group { choice, results, .. }: &Group, price: u32) -> bool {
        self.base.sites[results[0] as usize].choices.iter().any(|own| {
            own.price <= choice.price + price
                && own.interior.len() >= choice.interior.len()
                && own.leaves == choice.leaves
        })
    }

    fn placement(&self, group: &Group, pattern: &Pattern, reading: usize) -> Option<Placement> {
        let (finder, view) = (&self.finders[reading], &self.readings.views[reading]);
        let Group { choice, results, absorbed } = group;
        let Action::Rule(_, matched) = &choice.action else { return None };
        let mut operands = smallvec::SmallVec::<[NodeId; 32]>::new();
        matched.covered.iter().flat_map(|&node| &view.function.graph[node].args).for_each(|&arg| operands.push(arg));
        let is_shared = |&site: &u32| {
            let node = self.nodes[site as usize];
            operands.iter().filter(|&&operand| operand == node).count() < view.use_counts[node] as usize
        };
        let shared = choice.interior.iter().copied().filter(is_shared).collect();
        let inputs = (0..matched.inputs.len() as u8).filter(|&input| finder.is_spent(matched, input));
        let spent = inputs.flat_map(|input| pattern.interchangeable(input)).fold(0, |bits, input| bits | 1 << input);
        let mut sites = smallvec::SmallVec::new();
        let ends = [results, absorbed, &choice.leaves].map(|list| {
            sites.extend_from_slice(list);
            sites.len() as u16
        });
        sites.extend_from_slice(&choice.interior);
        if reading == 0 && self.finders.len() > 1 {
            let spellings = matched.covered.iter().flat_map(|&node| self.readings.spelling(node));
            sites.extend(spellings.filter_map(|&node| finder.site(node)));
        }
        let inputs = smallvec::SmallVec::from_slice(&matched.inputs);
        Some(Placement { sites, ends, price: choice.price, is_outdone: false, shared, inputs, spent })
    }

    /// The selector's cover with the `offered` instructions beside the machine's, in an order in which it can run.
    pub fn cover(&self, offered: &[Offered]) -> Vec<TrialStep> {
        let mut placed = Vec::with_capacity(offered.iter().map(|(_, placements)| placements.len()).sum());
        for (offer, (instruction, placements)) in offered.iter().enumerate() {
            let price = price(&self.backend.machine, instruction);
            placed.extend(
                placements.iter().filter(|placement| !placement.is_outdone).map(|placement| (offer, price, placement)),
            );
        }
        let extras = placed.iter().enumerate().map(|(extra, &(offer, price, placement))| {
            placement.joint(price + COPY * placement.copies(offered[offer].0), extra as u32)
        });
        let menu = Menu::new(&self.base, extras);
        let picks = graph::cover(&menu);
        let step = |site: u32| {
            let pick = picks[site as usize];
            let extra = menu.way(site, pick).extra.map(|extra| placed[extra as usize]);
            self.step(&menu, site, pick, extra.map(|(offer, _, placement)| (offer, offered[offer].0, placement)))
        };
        menu.in_order(&picks).into_iter().map(step).collect()
    }

    fn step(&self, menu: &Menu, site: u32, pick: Pick, placed: Option<(usize, &Instruction, &Placement)>) -> TrialStep {
        let Backend { rules, machine, .. } = self.backend;
        let (mut members, mut after) = (Sites::new(), Sites::new());
        match pick {
            Pick::Own(_) => members.push(site),
            Pick::Group(group) => menu.groups[group as usize].members().for_each(|member| members.push(member)),
        }
        let ordered = members.iter().flat_map(|&member| &menu.sites[member as usize].after);
        ordered.filter(|earlier| !members.contains(earlier)).for_each(|&earlier| after.push(earlier));
        let Way { leaves, price, .. } = *menu.way(site, pick);
        let leaves = Sites::from_slice(leaves);
        let slots = |price: u32| f64::from(price) / f64::from(SLOT);
        let (offer, instruction, extra) = match placed.ok_or_else(|| &self.base.choice(site, pick).action) {
            Ok((offer, instruction, placement)) => {
                (Some(offer), instruction, slots(placement.price) + f64::from(placement.copies(instruction)))
            }
            Err(&Action::Rule(rule, _)) => {
                (None, &machine.instructions[rules.instruction(rule)], slots(price - rules.all[rule].price))
            }
            Err(other) => {
                let issue = slots(price) + f64::from(u8::from(matches!(other, Action::Exit(_))));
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
