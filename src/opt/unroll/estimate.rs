//! What unrolling a loop would gain on the machine at hand, and how much code it would add.

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::linear;
use crate::ir::{BlockId, Function, LoopId, NodeId, Op};
use crate::opt::nest::{Induction, Nest};
use crate::opt::{Context, Pass, objects};

/// A loop vanishes if its copies come to no more operations than this.
const SMALL: f32 = 320.0;
/// Or than this, if knowing the counter removes more than address arithmetic.
const LARGE: f32 = 3200.0;
/// The most operations that are copied before they fold.
const MAX_COPIED: f32 = 12_000.0;
/// The most operations in a partly unrolled body, for each operation that issues in a cycle up to two.
const MAX_BODY: f32 = 192.0;
/// Unrolling stops once the loop's overhead is this share of its time.
const TOLERATED: f32 = 0.04;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// No loop is left.
    Full(u32),
    /// The count is a multiple of the factor.
    Exact(u32),
    /// The original loop runs what is left over.
    WithRemainder(u32),
    /// Every copy keeps its test.
    Tested(u32),
}

impl std::fmt::Display for Shape {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Full(trips) => write!(f, "unrolled all {trips} iterations of the loop"),
            Self::Exact(factor) => write!(f, "unrolled the loop {factor} times"),
            Self::WithRemainder(factor) => write!(f, "unrolled the loop {factor} times, with a remainder loop"),
            Self::Tested(factor) => write!(f, "unrolled the loop {factor} times, keeping its tests"),
        }
    }
}

pub struct Plan {
    pub shape: Shape,
    /// Cycles saved in each iteration.
    pub gain: f32,
    /// Operations added.
    pub growth: u32,
}

/// One iteration, in operations.
#[derive(Default)]
pub struct Body {
    size: f32,
    /// What is left of `size` when the induction variables are constants.
    residue: f32,
    /// What runs in an average iteration.
    work: f32,
    accesses: f32,
    /// The work that folds when the induction variables are constants, other than sums.
    folded: f32,
    /// The moves that hand one parameter's value to another.
    moves: f32,
    /// The variables that are stepped by a constant.
    steps: f32,
    /// The cycles of the longest chain of dependences.
    depth: f32,
    has_call: bool,
    /// How many iterations' narrow loads fill a word.
    lanes: u32,
}

impl Body {
    pub fn of(
        function: &Function,
        nest: &Nest,
        id: LoopId,
        runs: &SecondaryMap<BlockId, f32>,
        context: &Context,
    ) -> Self {
        let (graph, target) = (&function.graph, context.target);
        let header = nest.loops[id].header;
        let is_fixed = |value: NodeId| graph[graph.base_and_offset(value).0].op.is_floating();
        let mut stepped = nest.inductions(function, id);
        stepped.retain(|variable| variable.step.terms.is_empty());
        let mut known: FxHashSet<NodeId> =
            stepped.iter().filter(|variable| is_fixed(variable.start)).map(|variable| variable.param).collect();
        let params = &function.blocks[header].params;
        let passed = &function.blocks[nest.latch(id)].exit.edges()[nest.back_edge(id)].args;
        let moves = passed.iter().filter(|arg| params.contains(arg)).count() as f32;
        let mut body =
            Self { moves, steps: stepped.len() as f32, has_call: nest.has_call(function, id), ..Self::default() };
        let mut ready: FxHashMap<NodeId, u32> = FxHashMap::default();
        let mut tabled: FxHashSet<NodeId> = FxHashSet::default();
        let mut decided = false;
        for &block in &nest.loops[id].blocks {
            let share = (runs[block] / runs[header].max(f32::MIN_POSITIVE)).min(1.0);
            for &node in &function.blocks[block].nodes {
                let op = graph[node].op;
                let cost = if target.folds_into_access(graph, node) { 0.0 } else { target.size(op) as f32 };
                let given = graph[node].args.iter().all(|&arg| known.contains(&arg) || is_fixed(arg));
                // Entries of tables that meet each other are the program's input, and are not folded.
                let entries = graph[node].args.iter().filter(|arg| tabled.contains(arg)).count();
                let given = given && entries < 2;
                tabled.extend((given && (entries == 1 || op.access_width().is_some())).then_some(node));
                let address = op.access_width().map(|_| graph[node].args[0]).filter(|address| known.contains(address));
                let is_local = |address| {
                    let start = |variable: &Induction| objects::locate(graph, variable.start);
                    let found = objects::locate(graph, address).or_else(|| stepped.iter().find_map(start));
                    matches!(found, Some((Op::Slot(_), _)))
                };
                if given && (op.is_pure() || context.constant_source(graph, node).is_some()) {
                    known.insert(node);
                    body.folded +=
                        if linear::parts(graph, node).is_none() && op.negated().is_none() { share * cost } else { 0.0 };
                } else if op == Op::Select && known.contains(&graph[node].args[0]) {
                    body.folded += share * cost;
                } else if address.is_some_and(is_local) {
                    body.folded += share * cost;
                    body.residue += cost / 2.0;
                } else {
                    let is_indexing = op == Op::Add && graph[node].args.iter().any(|arg| known.contains(arg));
                    body.residue += cost * if decided { share } else { 1.0 } * if is_indexing { 0.5 } else { 1.0 };
                }
                if let Op::Load { width, .. } = op {
                    body.lanes = body.lanes.max(4 / width.bytes());
                }
                body.size += cost;
                body.work += share * cost;
                body.accesses += if op.access_width().is_some() { share } else { 0.0 };
                let start = graph[node].args.iter().filter_map(|arg| ready.get(arg)).max().copied().unwrap_or(0);
                ready.insert(node, start + target.latency(op));
            }
            match function.blocks[block].exit.operands() {
                _ if block == nest.latch(id) => {}
                [condition] if known.contains(condition) => {
                    decided = true;
                    body.folded += share * (1 + target.branch_penalty) as f32;
                }
                _ => (body.size, body.residue) = (body.size + 1.0, body.residue + 1.0),
            }
        }
        body.depth = ready.into_values().max().unwrap_or(0) as f32;
        body
    }

    /// The cycles of an iteration that unrolling spreads over its copies.
    fn overhead(&self, context: &Context) -> f32 {
        let target = context.target;
        let control = (1.0 + self.steps + self.moves) / target.width as f32 + target.branch_penalty as f32;
        // A wide machine idles while one iteration's chain of dependences drains.
        control + if target.width > 1 { (self.depth - self.cycles(context)).max(0.0) / 2.0 } else { 0.0 }
    }

    fn cycles(&self, context: &Context) -> f32 {
        (self.work / context.target.width as f32).max(self.accesses / context.target.memory_ports as f32).max(1.0)
    }
}

type Plans = Result<Vec<Plan>, Option<&'static str>>;

pub fn full(function: &Function, nest: &Nest, id: LoopId, body: &Body, context: &Context) -> Plans {
    let trips = nest.counter(function, id).and_then(|counter| counter.trips(function)).ok_or(None)?;
    let size = trips as f32 * body.residue.max(1.0);
    let limit = match () {
        () if body.has_call => SMALL / 8.0,
        () if body.folded >= body.work / 10.0 && trips <= 80 => LARGE,
        () if nest.loops[id].blocks.len() > 1 => SMALL / 2.0,
        () => SMALL,
    };
    if trips > 1 && (size > limit || trips as f32 * body.size.max(1.0) > MAX_COPIED) {
        return Err(None);
    }
    let (gain, growth) = (body.overhead(context) + body.folded, (size - body.size).max(0.0) as u32);
    Ok(vec![Plan { shape: Shape::Full(trips), gain, growth }])
}

pub fn partial(function: &Function, nest: &Nest, id: LoopId, body: &Body, context: &Context) -> Plans {
    let target = context.target;
    let counter = nest.counter(function, id);
    let trips = counter.as_ref().and_then(|counter| counter.trips(function));
    if body.has_call && (trips.is_none() || body.size > SMALL / 16.0) {
        return Err(Some("it holds a call"));
    }
    let overhead = if counter.is_some() { body.overhead(context) } else { target.branch_penalty as f32 + body.moves };
    let wanted = (overhead / (TOLERATED * body.cycles(context))).ceil() as u32;
    let straight = nest.loops[id].blocks.len() == 1;
    let room = MAX_BODY * target.width.min(2) as f32 * if body.moves >= 3.0 { 2.0 } else { 1.0 };
    let room = if counter.is_none() {
        room / 5.0
    } else if straight {
        room
    } else {
        room / 2.0
    };
    // A remainder loop takes all of a short count, so a count that is not known gets a modest factor.
    let most = match trips {
        Some(_) => 16,
        None if counter.is_some() && straight && (target.width > 1 || body.moves >= 3.0) => 8,
        None => 4,
    };
    let most = wanted.next_power_of_two().min(most).min((room / body.size.max(1.0)) as u32);
    let most = trips.map_or(most, |trips| most.min(trips / 2));
    let divides_cheaply =
        counter.as_ref().is_some_and(|counter| counter.step.unsigned_abs().is_power_of_two() || target.has(Op::MulHu));
    // Copies that keep their tests would stop a wide machine from overlapping the iterations.
    let overlaps = straight && target.width > 1 && !body.has_call && context.options.is_on(Pass::Pipeline);
    let shape = |factor: u32| match trips {
        Some(trips) if trips.is_multiple_of(factor) => Some(Shape::Exact(factor)),
        Some(trips) if trips < 4 * factor => None,
        _ if !factor.is_power_of_two() => None,
        _ if divides_cheaply => Some(Shape::WithRemainder(factor)),
        _ => (!overlaps).then_some(Shape::Tested(factor)),
    };
    let plan = |factor: u32| {
        let shape = shape(factor)?;
        let copies = if shape == Shape::WithRemainder(factor) { factor as f32 } else { factor as f32 - 1.0 };
        let gain = overhead * (1.0 - 1.0 / factor as f32);
        Some(Plan { shape, gain, growth: (copies * body.size) as u32 + 6 })
    };
    let mut plans: Vec<Plan> = (2..=most).rev().filter_map(plan).collect();
    // A factor a little below the greatest is better if it leaves no remainder, or fills words with narrow loads.
    let merit = |plan: &Plan| match plan.shape {
        Shape::Exact(factor) if 3 * factor > most => 1 + u32::from(factor.is_multiple_of(body.lanes.max(1))),
        _ => 0,
    };
    plans.sort_by_key(|plan| std::cmp::Reverse(merit(plan)));
    match () {
        () if !plans.is_empty() => Ok(plans),
        () if overlaps && !divides_cheaply => Err(Some("its count is not known, and it is left to be pipelined")),
        () if wanted < 2 => Err(Some("its overhead is small already")),
        () => Err(Some("its body is too large for its count")),
    }
}
