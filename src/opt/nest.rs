//! A function's loops in the form that the loop passes work on, with their induction variables and trip counts.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use super::target::Target;
use crate::ir::linear::Linear;
use crate::ir::{BlockId, Builder, Cfg, Exit, Function, Line, LoopId, Loops, NodeId, Op};

/// Loops that each have a preheader and one back edge.
pub struct Nest {
    pub cfg: Cfg,
    pub loops: Loops,
    pub homes: SecondaryMap<NodeId, Option<BlockId>>,
}

/// A parameter of a loop's header that grows by the same amount in every iteration.
#[derive(Clone)]
pub struct Induction {
    pub param: NodeId,
    pub start: NodeId,
    /// The value that the back edge passes.
    pub next: NodeId,
    pub step: Linear,
}

/// A test at the end of a loop that compares an induction variable with an invariant bound.
pub struct Counter {
    pub variable: Induction,
    pub step: i32,
    /// The value that is compared: the variable plus `offset`.
    pub tested: NodeId,
    pub offset: u32,
    pub bound: Option<NodeId>,
    /// What holds while the loop goes on: `Ne`, or an order that the steps will end.
    pub relation: Op,
    /// Whether the bound is the relation's left side.
    pub swapped: bool,
}

impl Nest {
    /// `None` if the function has no loop.
    pub fn of(function: &mut Function) -> Option<Self> {
        if function.blocks.len() == 1 {
            return None;
        }
        let (cfg, loops) = function.normalise_loops();
        loops.iter().next()?;
        Some(Self { cfg, loops, homes: function.homes() })
    }

    pub fn ids(&self) -> Vec<LoopId> {
        self.loops.iter().map(|(id, _)| id).collect()
    }

    pub fn latch(&self, id: LoopId) -> BlockId {
        self.loops[id].latches[0]
    }

    pub fn preheader(&self, id: LoopId) -> BlockId {
        let header = self.loops[id].header;
        self.cfg.immediate_dominator(header).unwrap_or(header)
    }

    /// Which of the latch's edges is the back edge.
    pub fn back_edge(&self, id: LoopId) -> usize {
        self.cfg.successors(self.latch(id)).iter().position(|&next| next == self.loops[id].header).unwrap_or(0)
    }

    pub fn is_invariant(&self, id: LoopId, value: NodeId) -> bool {
        self.homes[value].is_none_or(|home| !self.loops.contains(id, home))
    }

    pub fn nodes<'a>(&'a self, function: &'a Function, id: LoopId) -> impl Iterator<Item = NodeId> + 'a {
        self.loops[id].blocks.iter().flat_map(|&block| function.blocks[block].nodes.iter().copied())
    }

    /// The edges that leave the loop, each as its block and its index there.
    pub fn exits(&self, id: LoopId) -> impl Iterator<Item = (BlockId, usize)> + '_ {
        self.loops[id].blocks.iter().flat_map(move |&block| {
            let edges = self.cfg.successors(block).iter().enumerate();
            edges.filter(move |&(_, &next)| !self.loops.contains(id, next)).map(move |(index, _)| (block, index))
        })
    }

    /// The last block that runs whenever the loop is entered. So do all that dominate it.
    pub fn last_certain_block(&self, id: LoopId) -> BlockId {
        self.exits(id).fold(self.latch(id), |last, (block, _)| self.cfg.common_dominator(last, block))
    }

    pub fn has_call(&self, function: &Function, id: LoopId) -> bool {
        self.nodes(function, id).any(|node| matches!(function.graph[node].op, Op::Call | Op::SystemCall))
    }

    /// The line of the loop's test, or else its first known one.
    pub fn line(&self, function: &Function, id: LoopId) -> Line {
        let test = function.blocks[self.latch(id)].exit.operands().iter().copied();
        let mut lines = test.chain(self.nodes(function, id)).map(|node| function.graph[node].line);
        lines.find(|line| line.number > 0).unwrap_or(function.line)
    }

    /// Runs `build` on a builder whose operations go to the end of `block`.
    pub fn append<T>(&mut self, function: &mut Function, block: BlockId, build: impl FnOnce(&mut Builder) -> T) -> T {
        let before = function.blocks[block].nodes.len();
        let built = function.append(block, build);
        function.blocks[block].nodes[before..].iter().for_each(|&node| self.homes[node] = Some(block));
        built
    }

    /// Gives the loop's header a parameter that starts as `start`. The caller adds the back edge's argument.
    pub fn add_param(&mut self, function: &mut Function, id: LoopId, start: NodeId) -> NodeId {
        let header = self.loops[id].header;
        let param = function.add_param(header);
        self.homes[param] = Some(header);
        function.edges_between(self.preheader(id), header).for_each(|edge| edge.args.push(start));
        param
    }

    /// A guess at how many more values could stay in registers throughout the loop.
    pub fn spare_registers(&self, function: &Function, id: LoopId, target: &Target) -> i32 {
        let graph = &function.graph;
        let mut invariants = FxHashSet::default();
        for node in self.nodes(function, id) {
            let is_immediate = |arg| graph.as_constant(arg).is_some_and(|value| target.fits(Op::Add, value));
            let held = graph[node].args.iter().copied().filter(|&arg| self.is_invariant(id, arg) && !is_immediate(arg));
            invariants.extend(held.skip(usize::from(graph[node].op == Op::Call)));
        }
        let held = (invariants.len() + function.blocks[self.loops[id].header].params.len()) as i32;
        let around = self
            .loops
            .enclosing(self.preheader(id))
            .map(|outer| function.blocks[self.loops[outer].header].params.len() + 1);
        let temporaries = target.registers as i32 / 4 + around.sum::<usize>().min(6) as i32;
        (if self.has_call(function, id) {
            target.saved_registers as i32
        } else {
            target.registers as i32 - temporaries
        }) - held
    }

    pub fn inductions(&self, function: &Function, id: LoopId) -> Vec<Induction> {
        let graph = &function.graph;
        let starts = &function.blocks[self.preheader(id)].exit.edges()[0].args;
        let nexts = &function.blocks[self.latch(id)].exit.edges()[self.back_edge(id)].args;
        let params = itertools::izip!(&function.blocks[self.loops[id].header].params, starts, nexts);
        let induction = |(&param, &start, &next)| {
            let step = self.varying_form(function, id, next).minus(&Linear::leaf(graph, param));
            let steady = step.terms.iter().all(|&(value, _)| self.is_invariant(id, value));
            (steady && step.as_constant() != Some(0)).then_some(Induction { param, start, next, step })
        };
        params.filter_map(induction).collect()
    }

    /// `value` with the operations inside the loop taken apart.
    pub fn varying_form(&self, function: &Function, id: LoopId, value: NodeId) -> Linear {
        Linear::within(&function.graph, value, &|node| !self.is_invariant(id, node))
    }

    pub fn counter(&self, function: &Function, id: LoopId) -> Option<Counter> {
        let graph = &function.graph;
        let Exit::Branch { condition, edges, .. } = &function.blocks[self.latch(id)].exit else { return None };
        let back = self.back_edge(id);
        if self.loops.contains(id, edges[1 - back].block) {
            return None;
        }
        let (test, left, right) = match (graph[*condition].op, graph[*condition].args.as_slice()) {
            (op, &[left, right]) if op.negated().is_some() => (op, left, Some(right)),
            _ => (Op::Ne, *condition, None),
        };
        let relation = if back == 0 { test } else { test.negated()? };
        let swapped = self.is_invariant(id, left);
        let (tested, bound) = if swapped { (right?, Some(left)) } else { (left, right) };
        let form = self.varying_form(function, id, tested);
        let variable = self.inductions(function, id).into_iter().find(|found| form.terms[..] == [(found.param, 1)])?;
        let step = variable.step.as_constant().filter(|&step| (step as i32).unsigned_abs() < 1 << 20)? as i32;
        let ends = match relation {
            Op::LtS | Op::LtU => (step > 0) != swapped,
            Op::GeS | Op::GeU => (step > 0) == swapped,
            _ => relation == Op::Ne,
        };
        (ends && bound.is_none_or(|bound| self.is_invariant(id, bound))).then_some(Counter {
            variable,
            step,
            tested,
            offset: form.constant,
            bound,
            relation,
            swapped,
        })
    }
}

impl Counter {
    /// The bound less the first value that is tested, with its operations taken apart by `form`.
    pub fn distance(&self, form: impl Fn(NodeId) -> Linear) -> Linear {
        let bound = self.bound.map(&form).unwrap_or_default();
        bound.minus(&form(self.variable.start)).offset(self.offset.wrapping_neg())
    }

    /// What, added to the distance that is left to go, gives the span of the iterations that surely run.
    pub fn slack(&self) -> u32 {
        let stride = self.step.unsigned_abs();
        match self.relation {
            Op::Ne => stride,
            Op::LtS | Op::LtU => 2 * stride - 1,
            _ => 2 * stride,
        }
    }

    /// The operands of the test when it sees `tested`.
    pub fn sides<T>(&self, tested: T, bound: T) -> [T; 2] {
        if self.swapped { [bound, tested] } else { [tested, bound] }
    }

    /// How many times the body runs unless it leaves early, if that is a constant.
    pub fn trips(&self, function: &Function) -> Option<u32> {
        let graph = &function.graph;
        let stride = self.step.unsigned_abs();
        let distance = self.distance(|value| Linear::of(graph, value)).as_constant()?;
        let distance = distance.wrapping_mul(self.step.signum() as u32);
        let trips = distance.checked_add(self.slack())? / stride;
        if self.relation == Op::Ne {
            return distance.is_multiple_of(stride).then_some(trips);
        }
        let first = graph.as_constant(self.variable.start)?.wrapping_add(self.offset);
        let bound = graph.as_constant(self.bound?)?;
        let goes_on = |trip: u32| {
            let [left, right] = self.sides(first.wrapping_add(trip.wrapping_mul(self.step as u32)), bound);
            self.relation.evaluate(left, right, 0) != 0
        };
        (goes_on(0) && !goes_on(trips - 1)).then_some(trips)
    }
}
