//! The Glanville-Graham selector: each tree, written in prefix form, is parsed with an LR(0) automaton whose grammar is
//! the machine's patterns. The parser prefers to shift, reduces by the longest pattern whose operands fit, and on a
//! block goes back to the last reduction that it passed over.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::candidates::{Action, Candidates};
use super::cover::Pick;
use super::rules::{RuleId, Rules};
use crate::ir::{Graph, NodeId, Op};

/// The most operand orders of one pattern that become productions.
const MAX_ORDERS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Token {
    Operator(Op),
    /// A constant or an address. Whether it suits the pattern is checked at the reduction.
    Literal,
    /// The one nonterminal: a value in a register.
    Register,
}

#[derive(Default)]
struct State {
    next: FxHashMap<Token, usize>,
    reductions: Vec<RuleId>,
}

/// The automaton. Every state that expects a register can also start a new tree, so those moves, which are the start
/// state's, are not repeated in it.
pub struct ParseTable(Vec<State>);

impl ParseTable {
    pub fn new(rules: &Rules) -> Self {
        let mut productions: Vec<(RuleId, Vec<Token>)> = Vec::new();
        for (id, rule) in &rules.all {
            let does = &rule.variant.does;
            if let Ok(&root) = does.outputs.iter().chain(&does.effects).exactly_one() {
                productions
                    .extend(spellings(&does.graph, root, &mut (4 * MAX_ORDERS)).into_iter().map(|tokens| (id, tokens)));
            }
        }
        // A state is a set of items: a production, and how much of it has been read.
        let mut item_sets: IndexSet<BTreeSet<(usize, usize)>> =
            IndexSet::from([(0..productions.len()).map(|index| (index, 0)).collect()]);
        let mut states = Vec::new();
        while let Some(items) = item_sets.get_index(states.len()).cloned() {
            let mut state = State::default();
            let mut moves: std::collections::BTreeMap<Token, BTreeSet<(usize, usize)>> = Default::default();
            for (production, read) in items {
                match productions[production].1.get(read) {
                    Some(&token) => drop(moves.entry(token).or_default().insert((production, read + 1))),
                    None => state.reductions.push(productions[production].0),
                }
            }
            state.next.extend(moves.into_iter().map(|(token, items)| (token, item_sets.insert_full(items).0)));
            states.push(state);
        }
        Self(states)
    }

    pub fn cover(&self, candidates: &Candidates, graph: &Graph, nodes: &[NodeId]) -> Vec<Pick> {
        let sites: FxHashMap<NodeId, u32> = nodes.iter().copied().zip(0..).collect();
        let parser = Parser { table: self, candidates, graph, sites };
        // What has no pattern, such as a call or the block's exit, is taken one operation at a time.
        let mut picks = super::trees::one_by_one(candidates);
        for (site, &node) in (0..).zip(nodes) {
            if let Some(choice) = self.0[0]
                .next
                .get(&Token::Operator(graph[node].op))
                .and_then(|&state| parser.parse(site, state, &graph[node].args.iter().rev().copied().collect_vec(), 0))
            {
                picks[site as usize] = Pick::Own(choice);
            }
        }
        picks
    }
}

/// A pattern in prefix form, once for each order of its commutative operands. `budget` bounds the tokens of a pattern
/// that shares values, which a tree must repeat.
fn spellings(graph: &Graph, node: NodeId, budget: &mut usize) -> Vec<Vec<Token>> {
    let (op, args) = (graph[node].op, &graph[node].args);
    *budget = budget.saturating_sub(1);
    match op {
        _ if *budget == 0 => Vec::new(),
        Op::Input(_) => vec![vec![Token::Register]],
        _ if op.is_floating() => vec![vec![Token::Literal]],
        _ => {
            let parts = args.iter().map(|&arg| spellings(graph, arg, budget)).collect_vec();
            let swapped = op.is_commutative().then(|| parts.iter().rev().collect_vec());
            let orders = [parts.iter().collect_vec()].into_iter().chain(swapped);
            let joined = orders.flat_map(|order| order.into_iter().multi_cartesian_product());
            joined
                .map(|parts| [Token::Operator(op)].iter().chain(parts.into_iter().flatten()).copied().collect_vec())
                .unique()
                .take(MAX_ORDERS)
                .collect()
        }
    }
}

struct Parser<'a> {
    table: &'a ParseTable,
    candidates: &'a Candidates,
    graph: &'a Graph,
    sites: FxHashMap<NodeId, u32>,
}

impl Parser<'_> {
    /// Reads the subtrees in `rest`, the last first, from `state` on, and gives the choice for the tree at `root`.
    /// `shifted` counts the operators that have been read since the root's.
    fn parse(&self, root: u32, state: usize, rest: &[NodeId], shifted: usize) -> Option<u32> {
        let state = &self.table.0[state];
        let Some((&node, rest)) = rest.split_last() else {
            let reduces = |action: &Action| matches!(action, Action::Rule(rule, _) if state.reductions.contains(rule));
            let fitting = self
                .candidates
                .tree_choices(root)
                .filter(|(_, choice)| choice.interior.len() == shifted && reduces(&choice.action));
            return fitting.min_by_key(|(_, choice)| choice.price).map(|(index, _)| index);
        };
        let (op, args) = (self.graph[node].op, &self.graph[node].args);
        let in_tree = self.sites.get(&node).is_some_and(|&site| !self.candidates.is_shared(site));
        let shift = || match op {
            _ if op.is_floating() => self.parse(root, *state.next.get(&Token::Literal)?, rest, shifted),
            _ if in_tree => {
                let opened = rest.iter().chain(args.iter().rev()).copied().collect_vec();
                self.parse(root, *state.next.get(&Token::Operator(op))?, &opened, shifted + 1)
            }
            _ => None,
        };
        shift().or_else(|| self.parse(root, *state.next.get(&Token::Register)?, rest, shifted))
    }
}
