//! Finds a formula in a graph by backtracking, whatever the order of commutative operands and associative chains.
//!
//! A formula with several results is matched one root at a time, so its parts need not be connected.

use std::ops::ControlFlow;

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::{Formula, Graph, NodeId, Op};

/// The longest chain whose operands are tried in every order. A longer one is matched as several.
const MAX_CHAIN: usize = 8;
/// The steps that one search may take, since symmetric patterns can match in very many equal ways.
const MAX_STEPS: u32 = 20_000;
/// How deep the quick test of a node looks.
const GLANCE: usize = 4;

/// What an immediate operand matched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Literal {
    Number(u32),
    /// A leaf whose address the linker chooses.
    Address(Op),
}

/// A place where a [`Pattern`] occurs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Match {
    /// The node of each of the formula's outputs, then of each of its effects.
    pub roots: SmallVec<[NodeId; 2]>,
    /// By operand number; `None` for one that the formula does not use.
    pub inputs: SmallVec<[Option<NodeId>; 4]>,
    pub immediates: SmallVec<[Option<Literal>; 1]>,
    /// The operations that the formula computes, in order of id.
    pub covered: SmallVec<[NodeId; 8]>,
}

impl Match {
    /// A clone, which takes a fraction of the time of the derived one.
    pub fn copied(&self) -> Self {
        Self {
            roots: SmallVec::from_slice(&self.roots),
            inputs: SmallVec::from_slice(&self.inputs),
            immediates: SmallVec::from_slice(&self.immediates),
            covered: SmallVec::from_slice(&self.covered),
        }
    }
}

/// Equality that settles most cases without a call.
#[inline(always)]
fn same(a: Op, b: Op) -> bool {
    std::mem::discriminant(&a) == std::mem::discriminant(&b) && a == b
}

/// Where a pattern is looked for.
pub trait Subject {
    fn graph(&self) -> &Graph;
    /// Whether a match may cover `node`.
    fn contains(&self, node: NodeId) -> bool;
    /// The nodes of `op` to try as further roots of a match that has `first` for a root.
    fn partners(&self, first: NodeId, op: Op) -> &[NodeId];
}

#[derive(Clone, Debug)]
enum Term {
    /// `free` if it stands nowhere else, so that any operand will do for it.
    Input { index: u8, free: bool },
    /// A constant, or [`Op::Nowhere`].
    Fixed(Op),
    /// The constant `immediate << shift`, or its negation.
    Immediate { index: u8, shift: u32, negated: bool },
    /// For a commutative operation, the operands are those of the whole chain, the most demanding first.
    Operation { op: Op, operands: SmallVec<[usize; 3]> },
}

/// A formula, prepared for matching.
#[derive(Clone, Debug)]
pub struct Pattern {
    terms: Vec<Term>,
    roots: Vec<usize>,
    /// The roots in the order of the search: a root comes before those that it is computed from.
    search_order: Vec<usize>,
    /// For each root that shares a term with those before it, the shortest way down to that term.
    routes: Vec<(usize, Route)>,
    /// Lists of the inputs that can change places.
    siblings: Vec<SmallVec<[u8; 4]>>,
    blank: Match,
}

/// The operations from a root down to a term, each with how many links of a chain it may take.
#[derive(Clone, Debug)]
struct Route {
    steps: SmallVec<[(Op, usize); 4]>,
    end: usize,
}

impl Route {
    /// Whether `node` could be the route's start when `end` is its end. It spares the search most nodes that are not.
    fn leads(graph: &Graph, steps: &[(Op, usize)], taken: usize, node: NodeId, end: NodeId) -> bool {
        let Some((&(op, links), rest)) = steps.split_first() else { return node == end };
        let goes_on = |&arg: &NodeId| {
            Self::leads(graph, rest, 0, arg, end) || taken + 1 < links && Self::leads(graph, steps, taken + 1, arg, end)
        };
        same(graph[node].op, op) && graph[node].args.iter().any(goes_on)
    }
}

fn routes(terms: &[Term], search_order: &[usize]) -> Vec<(usize, Route)> {
    let (mut found, mut first_seen_from) = (Vec::new(), vec![None; terms.len()]);
    for &root in search_order {
        let mut queue = std::collections::VecDeque::from([Route { steps: SmallVec::new(), end: root }]);
        let mut shortest = None;
        while let Some(route) = queue.pop_front() {
            match (first_seen_from[route.end].replace(root), &terms[route.end]) {
                (Some(earlier), Term::Input { .. } | Term::Operation { .. }) if earlier != root => {
                    _ = shortest.get_or_insert(route)
                }
                (None, Term::Operation { op, operands }) => {
                    let links = if op.is_associative() { operands.len() - 1 } else { 1 };
                    let steps: SmallVec<_> = route.steps.iter().copied().chain([(*op, links)]).collect();
                    queue.extend(operands.iter().map(|&end| Route { steps: steps.clone(), end }));
                }
                _ => {}
            }
        }
        found.extend(
            shortest
                .filter(|route| route.steps.iter().map(|(_, links)| links).sum::<usize>() <= MAX_CHAIN)
                .map(|route| (root, route)),
        );
    }
    found
}

impl Pattern {
    /// `None` if the formula reads the program counter, or has a root that is no operation or is another root too.
    pub fn new(formula: &Formula) -> Option<Self> {
        let graph = &formula.graph;
        let roots: Vec<usize> = formula.outputs.iter().chain(&formula.effects).map(|root| root.index()).collect();
        let mut uses = vec![0; graph.len()];
        graph.iter().flat_map(|(_, node)| &node.args).for_each(|arg| uses[arg.index()] += 1);
        roots.iter().for_each(|&root| uses[root] += 1);
        let mut blank = Match::default();
        let mut terms: Vec<Term> = Vec::with_capacity(graph.len());
        for (id, node) in graph.iter() {
            let term = match node.op {
                op @ (Op::Const(_) | Op::Nowhere) => Term::Fixed(op),
                Op::Input(index) => {
                    blank.inputs.resize(blank.inputs.len().max(usize::from(index) + 1), None);
                    Term::Input { index, free: uses[id.index()] == 1 }
                }
                Op::Immediate(index) => {
                    blank.immediates.resize(blank.immediates.len().max(usize::from(index) + 1), None);
                    Term::Immediate { index, shift: 0, negated: false }
                }
                op if op.is_floating() => return None,
                op => operation(op, &node.args, &mut terms, &uses),
            };
            terms.push(term);
        }
        let mut search_order = roots.clone();
        search_order.sort_unstable_by(|a, b| b.cmp(a));
        search_order.dedup();
        let operations = roots.iter().all(|&root| matches!(terms[root], Term::Operation { .. }));
        (operations && !roots.is_empty() && search_order.len() == roots.len()).then(|| Self {
            routes: if roots.len() > 1 { routes(&terms, &search_order) } else { Vec::new() },
            siblings: siblings(&terms),
            terms,
            roots,
            search_order,
            blank,
        })
    }

    /// The operation at which [`Pattern::find`] starts.
    pub fn first_op(&self) -> Op {
        self.op_of(self.search_order[0])
    }

    /// The inputs that can change places with `input` and leave the meaning as it is, itself included.
    pub fn interchangeable(&self, input: u8) -> impl Iterator<Item = u8> {
        let siblings = self.siblings.iter().find(|siblings| siblings.contains(&input));
        siblings.into_iter().flatten().copied().chain(siblings.is_none().then_some(input))
    }

    /// A quick test that spares [`Pattern::find`] most nodes at which no match starts.
    #[inline]
    pub fn may_start_at(&self, graph: &Graph, node: NodeId) -> bool {
        self.may_be(graph, self.search_order[0], node, GLANCE)
    }

    /// Whether the operations down to `depth` agree, with no regard to which nodes must be the same or distinct.
    #[inline]
    fn may_be(&self, graph: &Graph, term: usize, node: NodeId, depth: usize) -> bool {
        match self.terms[term] {
            Term::Input { .. } => true,
            Term::Fixed(op) => same(graph[node].op, op),
            Term::Immediate { .. } => graph[node].op.is_floating(),
            Term::Operation { op, ref operands } => {
                same(graph[node].op, op) && (depth == 0 || self.may_read(graph, operands, node, depth - 1))
            }
        }
    }

    fn may_read(&self, graph: &Graph, operands: &[usize], node: NodeId, depth: usize) -> bool {
        let (op, args) = (graph[node].op, &graph[node].args[..]);
        let may_be = |term: usize, arg: NodeId| self.may_be(graph, term, arg, depth);
        match (operands, args) {
            _ if !op.is_commutative() => operands.iter().zip(args).all(|(&term, &arg)| may_be(term, arg)),
            (&[s, t], &[a, b]) => may_be(s, a) && may_be(t, b) || may_be(s, b) && may_be(t, a),
            _ => {
                args.iter().any(|&arg| same(graph[arg].op, op))
                    && (operands.iter().take(2))
                        .all(|&term| self.may_link(graph, term, node, operands.len() - 1, depth))
            }
        }
    }

    /// Whether `term` may be an operand of the chain at `node`, within so many `links`.
    fn may_link(&self, graph: &Graph, term: usize, node: NodeId, links: usize, depth: usize) -> bool {
        graph[node].args.iter().any(|&arg| {
            self.may_be(graph, term, arg, depth / 2)
                || links > 1 && same(graph[arg].op, graph[node].op) && self.may_link(graph, term, arg, links - 1, depth)
        })
    }

    fn op_of(&self, term: usize) -> Op {
        match self.terms[term] {
            Term::Operation { op, .. } => op,
            _ => Op::Param,
        }
    }

    /// Calls `found` with the matches that start at `first`, until it breaks. `fits` says what an immediate can hold.
    /// The same nodes may be matched in more than one way.
    pub fn find(
        &self,
        subject: &impl Subject,
        first: NodeId,
        fits: impl Fn(usize, Literal) -> bool,
        mut found: impl FnMut(&Match) -> ControlFlow<()>,
    ) {
        let mut search = Search {
            pattern: self,
            subject,
            fits: &fits,
            found: &mut found,
            first,
            bound: smallvec::smallvec![None; self.terms.len()],
            state: self.blank.copied(),
            covered: SmallVec::new(),
            goals: SmallVec::new(),
            pools: SmallVec::new(),
            steps: 0,
        };
        self.search_order[1..].iter().rev().for_each(|&root| search.goals.push(Goal::Root(root)));
        let _ = search.attempt(self.search_order[0], first);
    }
}

fn siblings(terms: &[Term]) -> Vec<SmallVec<[u8; 4]>> {
    let free = |&term: &usize| match terms[term] {
        Term::Input { index, free: true } => Some(index),
        _ => None,
    };
    let lists = terms.iter().rev().filter_map(|term| match term {
        Term::Operation { op, operands } if op.is_commutative() => Some(operands.iter().filter_map(free).collect()),
        _ => None,
    });
    lists.filter(|list: &SmallVec<_>| list.len() > 1).collect()
}

/// The term for `op` on `args`. It may change the term of an immediate that nothing else uses.
fn operation(mut op: Op, args: &[NodeId], terms: &mut [Term], uses: &[u32]) -> Term {
    let mut operands: SmallVec<[usize; 3]> = args.iter().map(|arg| arg.index()).collect();
    if let [a, b] = operands[..] {
        match (op, &terms[a], &terms[b]) {
            (Op::Shl, &Term::Immediate { index, shift: 0, negated }, &Term::Fixed(Op::Const(shift))) => {
                return Term::Immediate { index, shift, negated };
            }
            (Op::Sub, _, &Term::Immediate { index, shift, negated }) if uses[b] == 1 => {
                (op, terms[b]) = (Op::Add, Term::Immediate { index, shift, negated: !negated });
            }
            _ => {}
        }
    }
    if op.is_associative() {
        for side in [1, 0] {
            if let Term::Operation { op: inner, operands: more } = &terms[operands[side]]
                && *inner == op
                && uses[operands[side]] == 1
                && operands.len() + more.len() - 1 <= MAX_CHAIN
            {
                operands.remove(side);
                operands.extend_from_slice(more);
            }
        }
    }
    if op.is_commutative() {
        operands.sort_by_key(|&operand| match terms[operand] {
            Term::Fixed(_) | Term::Immediate { .. } => 0,
            Term::Operation { .. } => 1,
            Term::Input { free, .. } => 2 + u8::from(free),
        });
    }
    Term::Operation { op, operands }
}

/// The operands of a chain in the subject.
#[derive(Clone, Copy)]
struct Chain {
    nodes: [NodeId; MAX_CHAIN],
    length: usize,
}

#[derive(Clone, Copy)]
enum Goal {
    /// The term is this node.
    Is(usize, NodeId),
    /// The term is one of the unused nodes of this pool.
    Among(usize, usize),
    /// The term is some node of the subject.
    Root(usize),
}

struct Search<'a, S> {
    pattern: &'a Pattern,
    subject: &'a S,
    fits: &'a dyn Fn(usize, Literal) -> bool,
    found: &'a mut dyn FnMut(&Match) -> ControlFlow<()>,
    first: NodeId,
    bound: SmallVec<[Option<NodeId>; 32]>,
    /// Its roots and its covered nodes are filled in only to report it.
    state: Match,
    covered: SmallVec<[NodeId; 32]>,
    goals: SmallVec<[Goal; 16]>,
    /// The operands of the chains being matched, each with a mask of those that are taken.
    pools: SmallVec<[(Chain, u32); 8]>,
    steps: u32,
}

impl<S: Subject> Search<'_, S> {
    /// Meets the remaining goals in every way, and leaves the state as it found it.
    fn solve(&mut self) -> ControlFlow<()> {
        let Some(goal) = self.goals.pop() else { return self.report() };
        match goal {
            Goal::Is(term, node) => self.attempt(term, node)?,
            Goal::Among(term, pool) => {
                for index in 0..self.pools[pool].0.length {
                    if self.pools[pool].1 >> index & 1 == 0 {
                        self.pools[pool].1 ^= 1 << index;
                        self.attempt(term, self.pools[pool].0.nodes[index])?;
                        self.pools[pool].1 ^= 1 << index;
                        if matches!(self.pattern.terms[term], Term::Input { free: true, .. }) {
                            break;
                        }
                    }
                }
            }
            Goal::Root(term) if self.bound[term].is_some() => self.solve()?,
            Goal::Root(term) => {
                let (subject, pattern) = (self.subject, self.pattern);
                let route = self.pattern.routes.iter().find(|(root, _)| *root == term);
                let route = route.and_then(|(_, route)| Some((&route.steps, self.bound[route.end]?)));
                let is_near = |&&node: &&NodeId| {
                    route.is_none_or(|(steps, end)| Route::leads(subject.graph(), steps, 0, node, end))
                        && pattern.may_be(subject.graph(), term, node, GLANCE)
                };
                subject
                    .partners(self.first, self.pattern.op_of(term))
                    .iter()
                    .filter(is_near)
                    .try_for_each(|&node| self.attempt(term, node))?;
            }
        }
        self.goals.push(goal);
        ControlFlow::Continue(())
    }

    fn attempt(&mut self, term: usize, node: NodeId) -> ControlFlow<()> {
        self.steps += 1;
        if self.steps > MAX_STEPS {
            return ControlFlow::Break(());
        }
        if let Some(earlier) = self.bound[term] {
            return if earlier == node { self.solve() } else { ControlFlow::Continue(()) };
        }
        let subject = self.subject;
        let found = &subject.graph()[node];
        self.bound[term] = Some(node);
        match self.pattern.terms[term] {
            Term::Input { index, .. } => {
                self.state.inputs[usize::from(index)] = Some(node);
                self.solve()?;
            }
            Term::Fixed(op) if same(found.op, op) => self.solve()?,
            Term::Immediate { index, shift, negated } => {
                self.attempt_immediate(index.into(), shift, negated, found.op)?
            }
            Term::Operation { op, ref operands } if same(op, found.op) && subject.contains(node) => {
                self.covered.push(node);
                if op.is_commutative() {
                    let mut nodes = [found.args[1]; MAX_CHAIN];
                    nodes[0] = found.args[0];
                    self.attempt_chain(op, operands, Chain { nodes, length: 2 }, 0)?;
                } else {
                    let depth = self.goals.len();
                    operands.iter().zip(&found.args).for_each(|(&term, &arg)| self.goals.push(Goal::Is(term, arg)));
                    self.solve()?;
                    self.goals.truncate(depth);
                }
                self.covered.pop();
            }
            _ => {}
        }
        self.bound[term] = None;
        ControlFlow::Continue(())
    }

    fn attempt_immediate(&mut self, index: usize, shift: u32, negated: bool, found: Op) -> ControlFlow<()> {
        let literal = match found {
            Op::Const(value) => {
                let value = if negated { value.wrapping_neg() } else { value };
                let shifted = [Op::ShrU, Op::ShrS].map(|op| Literal::Number(op.evaluate(value, shift, 0)));
                shifted.into_iter().find(|&literal| value.trailing_zeros() >= shift && (self.fits)(index, literal))
            }
            Op::Symbol(_) | Op::TableAddress(_) | Op::Nowhere if shift == 0 && !negated => {
                Some(Literal::Address(found)).filter(|&literal| (self.fits)(index, literal))
            }
            _ => None,
        };
        let earlier = self.state.immediates[index];
        if literal.is_some() && (earlier.is_none() || earlier == literal) {
            self.state.immediates[index] = literal;
            self.solve()?;
            self.state.immediates[index] = earlier;
        }
        ControlFlow::Continue(())
    }

    /// Opens up the links of the subject's chain, from position `from` on, until it has one node for each operand.
    fn attempt_chain(&mut self, op: Op, operands: &[usize], chain: Chain, from: usize) -> ControlFlow<()> {
        if chain.length == operands.len() {
            let (depth, pool) = (self.goals.len(), self.pools.len());
            self.pools.push((chain, 0));
            operands.iter().rev().for_each(|&term| self.goals.push(Goal::Among(term, pool)));
            self.solve()?;
            self.goals.truncate(depth);
            self.pools.pop();
            return ControlFlow::Continue(());
        }
        for (position, &link) in chain.nodes[..chain.length].iter().enumerate().skip(from) {
            if let Some((a, b)) = self.subject.graph().as_binary(link, op).filter(|_| self.subject.contains(link)) {
                let mut nodes: [NodeId; MAX_CHAIN] =
                    std::array::from_fn(|place| chain.nodes[place - usize::from(place > position)]);
                (nodes[position], nodes[position + 1]) = (a, b);
                let opened = Chain { nodes, length: chain.length + 1 };
                self.covered.push(link);
                self.attempt_chain(op, operands, opened, position)?;
                self.covered.pop();
            }
        }
        ControlFlow::Continue(())
    }

    fn report(&mut self) -> ControlFlow<()> {
        let found = &mut self.state;
        found.roots.clear();
        self.pattern.roots.iter().filter_map(|&root| self.bound[root]).for_each(|root| found.roots.push(root));
        if (1..found.roots.len()).any(|index| found.roots[..index].contains(&found.roots[index])) {
            return ControlFlow::Continue(());
        }
        found.covered.clear();
        found.covered.extend_from_slice(&self.covered);
        found.covered.sort_unstable();
        found.covered.dedup();
        (self.found)(found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Builder;

    struct Everywhere<'a>(&'a Graph, Vec<NodeId>);

    impl Subject for Everywhere<'_> {
        fn graph(&self) -> &Graph {
            self.0
        }
        fn contains(&self, _: NodeId) -> bool {
            true
        }
        fn partners(&self, _: NodeId, _: Op) -> &[NodeId] {
            &self.1
        }
    }

    fn formula(build: impl Fn(&mut Builder, [NodeId; 4]) -> Vec<NodeId>) -> Formula {
        let mut graph = Graph::default();
        let mut builder = Builder::new(&mut graph);
        let inputs = [0, 1, 2, 3].map(|index| builder.op(Op::Input(index), &[]));
        let outputs = build(&mut builder, inputs);
        Formula::new(&graph, &outputs, &[])
    }

    fn matches(pattern: &Formula, subject: &Formula) -> Vec<Match> {
        let everywhere = Everywhere(&subject.graph, subject.graph.iter().map(|(id, _)| id).collect());
        let mut all = Vec::new();
        for &first in &everywhere.1 {
            Pattern::new(pattern).unwrap().find(
                &everywhere,
                first,
                |_, _| true,
                |found| {
                    all.push(found.clone());
                    ControlFlow::Continue(())
                },
            );
        }
        all
    }

    fn sigma(order: [usize; 3]) -> Formula {
        formula(|builder, [x, ..]| {
            let parts = [(Op::Rotr, 7), (Op::Rotr, 18), (Op::ShrU, 3)].map(|(op, by)| builder.with_constant(op, x, by));
            let inner = builder.binary(Op::Xor, parts[order[0]], parts[order[1]]);
            vec![builder.binary(Op::Xor, inner, parts[order[2]])]
        })
    }

    #[test]
    fn a_chain_matches_however_it_is_grouped() {
        for order in [[0, 1, 2], [2, 0, 1], [1, 2, 0]] {
            let found = matches(&sigma([0, 1, 2]), &sigma(order));
            assert_eq!(found.iter().map(|found| found.covered.len()).collect::<Vec<_>>(), [5]);
        }
    }

    #[test]
    fn two_outputs_must_agree_on_their_shared_inputs() {
        let butterfly =
            formula(|builder, [a, b, ..]| vec![builder.binary(Op::Add, a, b), builder.binary(Op::Sub, a, b)]);
        let swapped = formula(|builder, [a, b, ..]| vec![builder.binary(Op::Sub, b, a), builder.binary(Op::Add, a, b)]);
        let apart = formula(|builder, [a, b, c, _]| vec![builder.binary(Op::Add, a, b), builder.binary(Op::Sub, a, c)]);
        let found = matches(&butterfly, &swapped);
        assert_eq!(found.len(), 1);
        assert_eq!(swapped.graph[found[0].inputs[0].unwrap()].op, Op::Input(1));
        assert_eq!(matches(&butterfly, &apart), []);
    }

    #[test]
    fn a_subtracted_immediate_matches_an_added_constant() {
        let pattern = formula(|builder, [a, ..]| {
            let immediate = builder.op(Op::Immediate(0), &[]);
            vec![builder.binary(Op::Sub, a, immediate)]
        });
        let subject = formula(|builder, [a, ..]| vec![builder.with_constant(Op::Sub, a, 5)]);
        assert_eq!(matches(&pattern, &subject)[0].immediates[..], [Some(Literal::Number(5))]);
    }
}
