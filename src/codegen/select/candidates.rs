//! Every way to compute each operation of a block. All selectors choose among these.

use std::ops::ControlFlow;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::conditions::{Condition, Source, conditions};
use super::cover::Marks;
use super::rules::{Rule, RuleId, SLOT};
use crate::codegen::Backend;
use crate::codegen::mir::Constant;
use crate::ir::{Args, BlockId, Exit, Function, Graph, Literal, Match, NodeId, Op, Subject};
use crate::machine::Instruction;

/// How many nodes of the right operation, on each side, are tried as another result of one instruction.
const PARTNERS: usize = 24;
/// The most matches kept of one rule at one node.
const MAX_MATCHES: usize = 24;

/// The price of the copy that a tied operand needs when its value lives on.
pub const COPY: u32 = SLOT - 8;

/// Positions in [`Candidates::sites`].
pub type Sites = SmallVec<[u32; 4]>;

#[derive(Clone, Debug)]
pub enum Action {
    Rule(RuleId, Match),
    /// A call, or another operation that the calling convention rather than a pattern provides.
    Builtin,
    /// Spell the operation out, and select again.
    Expand,
    /// A selection as a branch over a move.
    Guarded(Condition),
    /// The end of the block, with its condition if it branches.
    Exit(Option<Condition>),
}

#[derive(Clone, Debug)]
pub struct Choice {
    pub action: Action,
    pub price: u32,
    /// The values that it reads, of this block or not.
    pub reads: Args,
    /// The sites among those.
    pub leaves: Sites,
    /// The sites that it computes on the way, its results apart.
    pub interior: Sites,
}

/// An operation of the block, or last its exit.
#[derive(Clone, Default)]
pub struct Site {
    /// Whether it must be computed whatever is chosen for the others.
    pub root: bool,
    pub operands: Sites,
    /// The sites that the memory order puts before it.
    pub after: Sites,
    /// How many sites it is an operand of.
    pub users: u32,
    pub choices: Vec<Choice>,
}

/// A match that stands for several sites at once, since it has several results or holds a memory access inside it.
#[derive(Clone)]
pub struct Group {
    pub choice: Choice,
    pub results: Sites,
    /// Its accesses that are not results. They must not run a second time.
    pub absorbed: Sites,
}

impl Group {
    pub fn members(&self) -> impl Iterator<Item = u32> + '_ {
        self.joint().members()
    }
}

pub struct Candidates {
    pub sites: Vec<Site>,
    pub groups: Vec<Group>,
}

impl Candidates {
    fn add(&mut self, matched: Group) {
        if matched.joint().is_plain() {
            self.sites[matched.results[0] as usize].choices.push(matched.choice);
        } else {
            self.groups.push(matched);
        }
    }
}

/// Finds the candidates of one function's blocks.
pub struct Finder<'a> {
    backend: &'a Backend,
    function: &'a Function,
    use_counts: SecondaryMap<NodeId, u32>,
    places: SecondaryMap<NodeId, Option<(BlockId, u32)>>,
    block: BlockId,
    in_loop: bool,
    /// Whether a field of a loaded word may be chosen as a load of its own. Only the first cover can have that done.
    pub loads_fields: bool,
    by_op: FxHashMap<Op, Vec<NodeId>>,
    /// For each value that dies in the block, the last site that reads it.
    last_reads: FxHashMap<NodeId, u32>,
}

impl Subject for Finder<'_> {
    fn graph(&self) -> &Graph {
        &self.function.graph
    }

    fn contains(&self, node: NodeId) -> bool {
        self.site(node).is_some()
    }

    fn partners(&self, first: NodeId, op: Op) -> &[NodeId] {
        let nodes = self.by_op.get(&op).map_or(&[][..], Vec::as_slice);
        let middle = nodes.partition_point(|&node| self.site(node) < self.site(first));
        &nodes[middle.saturating_sub(PARTNERS)..nodes.len().min(middle + PARTNERS)]
    }
}

impl<'a> Finder<'a> {
    pub fn new(backend: &'a Backend, function: &'a Function) -> Self {
        let mut places = SecondaryMap::with_capacity(function.graph.len());
        for (id, block) in &function.blocks {
            block.nodes.iter().zip(0..).for_each(|(&node, position)| places[node] = Some((id, position)));
        }
        let use_counts = function.use_counts();
        Self {
            backend,
            function,
            use_counts,
            places,
            block: Function::ENTRY,
            in_loop: false,
            loads_fields: backend.machine.slots == 1,
            by_op: FxHashMap::default(),
            last_reads: FxHashMap::default(),
        }
    }

    /// The same, for a function with dead operations, whose uses `use_counts` leaves out.
    pub fn counting(self, use_counts: &SecondaryMap<NodeId, u32>) -> Self {
        Self { use_counts: use_counts.clone(), ..self }
    }

    pub fn site(&self, node: NodeId) -> Option<u32> {
        self.places[node].filter(|&(block, _)| block == self.block).map(|(_, position)| position)
    }

    fn sites(&self, nodes: impl IntoIterator<Item = NodeId>) -> Sites {
        let mut sites = Sites::new();
        nodes.into_iter().filter_map(|node| self.site(node)).for_each(|site| sites.push(site));
        if sites.len() > 1 {
            sites.sort_unstable();
            sites.dedup();
        }
        sites
    }

    /// `needed` counts the reads of each value by other blocks, and `order` is the block's memory order.
    pub fn find(
        &mut self,
        block: BlockId,
        in_loop: bool,
        needed: &SecondaryMap<NodeId, u32>,
        order: &[(NodeId, NodeId)],
    ) -> Candidates {
        let Function { graph, blocks, .. } = self.function;
        let nodes = &blocks[block].nodes;
        (self.block, self.in_loop) = (block, in_loop);
        self.find_last_reads(needed);
        self.by_op.clear();
        nodes.iter().for_each(|&node| self.by_op.entry(graph[node].op).or_default().push(node));
        let site = |&node: &NodeId| Site {
            root: needed[node] > 0 || graph[node].has_effect(),
            operands: self.sites(graph[node].args.iter().copied()),
            ..Site::default()
        };
        let mut found = Candidates {
            sites: nodes.iter().map(site).chain([self.exit(&blocks[block].exit)]).collect(),
            groups: Vec::new(),
        };
        for &(first, second) in order {
            if let (Some(first), Some(second)) = (self.site(first), self.site(second)) {
                found.sites[second as usize].after.push(first);
            }
        }
        for operand in found.sites.iter().flat_map(|site| site.operands.clone()).collect::<Vec<_>>() {
            found.sites[operand as usize].users += 1;
        }
        for (position, &node) in nodes.iter().enumerate() {
            for &rule in self.backend.rules.starting_at(graph[node].op) {
                let instruction = &self.backend.machine.instructions[self.backend.rules.instruction(rule)];
                self.match_rule(rule, &self.backend.rules.all[rule], instruction, node, |matched| found.add(matched));
            }
            self.add_fallbacks(node, &mut found.sites[position].choices);
        }
        let mut groups = std::mem::take(&mut found.groups);
        let mut seen = Marks::new(found.sites.len());
        groups.retain(|group| self.is_legal(group, &found, &mut seen));
        Candidates { groups, ..found }
    }

    fn find_last_reads(&mut self, needed: &SecondaryMap<NodeId, u32>) {
        let (graph, block) = (&self.function.graph, &self.function.blocks[self.block]);
        self.last_reads.clear();
        let own = block.params.iter().chain(&block.nodes).filter(|&&node| needed[node] == 0);
        self.last_reads.extend(own.map(|&node| (node, 0)));
        for (site, &node) in
            (0..).zip(&block.nodes).filter(|&(_, &node)| self.use_counts[node] > 0 || graph[node].has_effect())
        {
            graph[node].args.iter().for_each(|&arg| _ = self.last_reads.entry(arg).and_modify(|last| *last = site));
        }
        block.exit.uses().for_each(|value| _ = self.last_reads.remove(&value));
    }

    /// Whether `matched` may overwrite the register of this input, since nothing reads its value afterwards.
    pub fn is_spent(&self, matched: &Match, input: u8) -> bool {
        let last = matched.roots.iter().filter_map(|&root| self.site(root)).max();
        let value = matched.inputs.get(usize::from(input)).copied().flatten();
        let is_last_read = |value: &NodeId| self.last_reads.get(value).is_some_and(|&read| Some(read) <= last);
        let Some(value) = value.filter(is_last_read) else { return false };
        // An operation that the match computes for itself alone may be computed again from the same value.
        let graph = self.graph();
        let is_read_by =
            |of: NodeId, reader: NodeId| graph[reader].args.iter().filter(|&&arg| arg == of).count() as u32;
        let (mut tainted, mut done): (SmallVec<[NodeId; 16]>, usize) = (smallvec::smallvec![value], 0);
        while let Some(&node) = tainted.get(done) {
            let mut reads = 0;
            for &reader in &matched.covered {
                let count = is_read_by(node, reader);
                reads += count;
                if count > 0 && !matched.roots.contains(&reader) && !tainted.contains(&reader) {
                    tainted.push(reader);
                }
            }
            if done > 0 && reads < self.use_counts[node] {
                return false;
            }
            done += 1;
        }
        true
    }

    /// Puts spent values in the tied inputs where the meaning allows. Returns how many ties still need a copy.
    fn settle_ties(&self, matched: &mut Match, rule: &Rule, ties: &[(u8, u8)]) -> u32 {
        let mut copies = 0;
        for &(_, tied) in ties {
            let is_free = |&input: &u8| ties.iter().all(|tie| tie.1 != input);
            let others = rule.pattern.interchangeable(tied).filter(is_free);
            match [tied].into_iter().chain(others).find(|&input| self.is_spent(matched, input)) {
                Some(spent) => matched.inputs.swap(tied.into(), spent.into()),
                None => copies += 1,
            }
        }
        copies
    }

    /// Whether one instruction can stand for all of `group`, were it the only one.
    pub fn is_legal(&self, group: &Group, found: &Candidates, seen: &mut Marks) -> bool {
        let nodes = &self.function.blocks[self.block].nodes;
        let is_store = |site: u32| matches!(self.graph()[nodes[site as usize]].op, Op::Store(_));
        let first = group.members().min().unwrap_or(0);
        keeps_order(group, &found.sites, is_store) && !group.joint().closes_cycle(&found.sites, first, |_| None, seen)
    }

    fn exit(&self, exit: &Exit) -> Site {
        let passed = || exit.edges().iter().flat_map(|edge| &edge.args).copied();
        let choices = match *exit {
            Exit::Branch { condition, .. } => conditions(&self.backend.control, self.graph(), condition)
                .into_iter()
                .map(|condition| self.choice(0, &condition.operands.clone(), passed(), Action::Exit(Some(condition))))
                .collect(),
            _ => vec![self.choice(0, &[], exit.uses(), Action::Exit(None))],
        };
        Site { root: true, operands: self.sites(exit.uses()), choices, ..Site::default() }
    }

    /// A choice that needs `sources` in registers, and `passed` anywhere.
    fn choice(
        &self,
        price: u32,
        sources: &[Source],
        passed: impl IntoIterator<Item = NodeId>,
        action: Action,
    ) -> Choice {
        let (mut price, mut reads) = (price, Args::new());
        for &source in sources {
            price += self.source_price(source);
            if let Source::Node(node) = source {
                reads.push(node);
            }
        }
        passed.into_iter().for_each(|node| reads.push(node));
        Choice { action, price, leaves: self.sites(reads.iter().copied()), reads, interior: Sites::new() }
    }

    /// What it costs to have a constant in a register. In a loop it is made once, outside.
    fn source_price(&self, source: Source) -> u32 {
        let (op, sharers) = match source {
            Source::Node(node) => (self.graph()[node].op, self.use_counts[node].max(1)),
            Source::Number(value) => (Op::Const(value), 1),
        };
        match op {
            Op::Const(0) => 0,
            Op::Const(value) if !self.in_loop => {
                6 + SLOT * self.backend.repertoire.steps(Constant::Number(value)) / sharers
            }
            _ => 6 * u32::from(op.is_floating()),
        }
    }

    /// Calls `found` with the matches of `rule`, which is one of `instruction`'s, that start at `node`.
    pub fn match_rule(
        &self,
        id: RuleId,
        rule: &Rule,
        instruction: &Instruction,
        node: NodeId,
        mut found: impl FnMut(Group),
    ) {
        if !rule.pattern.may_start_at(self.graph(), node) {
            return;
        }
        let (position, fields) = (self.site(node).unwrap_or(0), &instruction.immediates);
        let fits = |index: usize, literal: Literal| match literal {
            Literal::Number(value) => !fields[index].relative && fields[index].fits(value),
            Literal::Address(_) => !fields[index].relative && fields[index].bits == 32,
        };
        let mut matches: SmallVec<[Match; 4]> = SmallVec::new();
        rule.pattern.find(self, node, fits, |new| {
            let same =
                |old: &Match| old.roots.iter().all(|root| new.roots.contains(root)) && old.covered == new.covered;
            if !matches.iter().any(same) {
                matches.push(new.copied());
            }
            if matches.len() < 8 * MAX_MATCHES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        // Results that are near each other are the likeliest to be ready together.
        matches.sort_by_cached_key(|found| {
            found.roots.iter().filter_map(|&root| self.site(root)).map(|site| site.abs_diff(position)).max()
        });
        for matched in matches.iter_mut().take(MAX_MATCHES) {
            let mut matched = std::mem::take(matched);
            let price = rule.price + COPY * self.settle_ties(&mut matched, rule, &instruction.ties);
            let mut sources: SmallVec<[Source; 8]> = SmallVec::new();
            matched.inputs.iter().flatten().for_each(|&input| sources.push(Source::Node(input)));
            rule.variant.inputs.iter().flatten().for_each(|&value| sources.push(Source::Number(value)));
            let inside = || matched.covered.iter().copied().filter(|covered| !matched.roots.contains(covered));
            let (interior, absorbed) =
                (self.sites(inside()), self.sites(inside().filter(|&inner| !self.graph()[inner].op.is_pure())));
            let results: Sites = matched.roots.iter().filter_map(|&root| self.site(root)).collect();
            let choice = Choice { interior, ..self.choice(price, &sources, [], Action::Rule(id, matched)) };
            found(Group { choice, results, absorbed });
        }
    }

    fn add_fallbacks(&self, node: NodeId, choices: &mut Vec<Choice>) {
        let graph = self.graph();
        let (op, args) = (graph[node].op, &graph[node].args);
        let whole = |price: u32, action: Action| self.choice(price, &[], args.iter().copied(), action);
        let alone = choices.iter().any(|choice| choice.interior.is_empty());
        // The loads of all the fields of a word together replace the word's own.
        if let Some(field) = super::fields::field(graph, node).filter(|_| self.loads_fields)
            && let Some(count) = field.load.access_width().map(|width| 4 / width.bytes())
            && self.use_counts[field.word] == count
            && self.contains(field.word)
            && self.backend.rules.has(field.load)
        {
            let choice = self.choice(SLOT - SLOT / count, &[], [field.word], Action::Expand);
            choices.push(Choice { interior: self.sites(Some(args[0]).filter(|&inner| inner != field.word)), ..choice });
        }
        match op {
            _ if !op.is_pure() && op.access_width().is_none() => choices.push(whole(SLOT, Action::Builtin)),
            Op::Select if !alone => {
                let sides = [Source::Node(args[1]), Source::Node(args[2])];
                let price = SLOT * (3 + self.backend.machine.branch_penalty) / 2 + SLOT / 4;
                for condition in conditions(&self.backend.control, graph, args[0]) {
                    let mut choice =
                        self.choice(price, &[&condition.operands[..], &sides].concat(), [], Action::Guarded(condition));
                    choice.interior.extend(self.site(args[0]).filter(|tested| !choice.leaves.contains(tested)));
                    choices.push(choice);
                }
                choices.push(whole(SLOT * select_steps(graph, args), Action::Expand));
            }
            // Two shifts clear the high bits without a wide constant.
            Op::And if graph.as_constant(args[1]).is_some_and(|mask| mask.wrapping_add(1).is_power_of_two()) => {
                choices.push(whole(2 * SLOT + 4, Action::Expand));
            }
            // A constant amount needs no negating.
            Op::Rotr if !alone && graph.as_constant(args[1]).is_some() => {
                choices.push(whole(3 * SLOT + 4, Action::Expand))
            }
            _ if !alone => choices.push(whole(self.backend.expansion_price(op), Action::Expand)),
            _ => {}
        }
    }
}

/// An instruction does its loads first and then its stores in order. That must suit the memory order among its members.
fn keeps_order(group: &Group, sites: &[Site], is_store: impl Fn(u32) -> bool) -> bool {
    let turn = |site: u32| group.results.iter().position(|&result| result == site).filter(|_| is_store(site));
    group.members().all(|member| {
        sites[member as usize].after.iter().all(|&earlier| turn(earlier).is_none() || turn(earlier) < turn(member))
    })
}

/// How many operations a selection takes without a branch.
fn select_steps(graph: &Graph, args: &[NodeId]) -> u32 {
    let flag = u32::from(!graph[args[0]].bits.is_boolean());
    // A test of the sign is the mask's own shift, so its price is in the comparison's.
    let mask = u32::from(graph.with_constant(args[0], Op::LtS).is_none_or(|(_, bound)| bound != 0));
    match (graph.as_constant(args[1]), graph.as_constant(args[2])) {
        (Some(a), Some(b)) if a.abs_diff(b).is_power_of_two() => {
            flag + u32::from(a.abs_diff(b) > 1) + u32::from(b != 0 || a < b)
        }
        (_, Some(0)) => flag + mask + 1,
        (Some(_), Some(_)) => flag + mask + 2,
        _ => flag + mask + 3,
    }
}
