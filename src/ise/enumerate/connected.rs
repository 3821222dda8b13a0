//! Grows the connected convex subgraphs whose last member is a given root.
//!
//! Each neighbour of the subgraph is in turn taken in or left out, after Chen, Maskell and Sun (2007). A producer that
//! is left out is an input for good, and a consumer that is left out makes an output for good, so both counts only
//! rise. A subgraph is convex exactly when no member is an ancestor of an input.

use super::Bounds;
use crate::ise::dfg::{Dfg, Role, Vertex};

const FORBIDDEN: u16 = 1;
const LIVE_OUT: u16 = 1 << 1;
const ACCESS: u16 = 1 << 2;
/// It may come from a member that reads no input.
const SELF_FED: u16 = 1 << 3;
/// It may end in a member that is no output.
const DRAINS: u16 = 1 << 4;
const QUEUED: u16 = 1 << 5;
const MEMBER: u16 = 1 << 6;
const LEFT_OUT: u16 = 1 << 7;
/// A member reads it.
const FEEDS: u16 = 1 << 8;
/// A member whose outside uses are accounted for: it is an output, or is computed twice.
const SETTLED: u16 = 1 << 9;

/// The sizes that a search under a budget tries in turn.
const SIZES: [usize; 10] = [3, 4, 6, 8, 11, 15, 22, 32, 64, usize::MAX];

/// Where other threads could help, a search with no budget leaves them its other branches after so many steps.
const TURN: u64 = 1 << 15;

/// Whether each neighbour in turn is taken in.
pub(super) type Path = Vec<bool>;

pub(super) struct Terrain {
    /// The flags that the nodes have before any search.
    flags: Vec<u16>,
    pub roots: Vec<Vertex>,
}

impl Terrain {
    pub fn new(dfg: &Dfg) -> Self {
        let role = |role| match role {
            Role::Forbidden => FORBIDDEN,
            Role::Access => ACCESS,
            Role::Pure => 0,
        };
        let mut flags: Vec<u16> =
            dfg.nodes().iter().map(|node| role(node.role) | if node.live_out { LIVE_OUT } else { 0 }).collect();
        let mut inherit = |vertex: Vertex, from: &[Vertex], flag: u16, never: u16| {
            let inherits = from.is_empty() || from.iter().any(|&other| flags[other as usize] & flag != 0);
            if inherits && flags[vertex as usize] & never == 0 {
                flags[vertex as usize] |= flag;
            }
        };
        let vertices = 0..dfg.nodes().len() as Vertex;
        vertices.clone().for_each(|vertex| inherit(vertex, dfg.producers(vertex), SELF_FED, FORBIDDEN));
        vertices.rev().for_each(|vertex| inherit(vertex, dfg.consumers(vertex), DRAINS, FORBIDDEN | LIVE_OUT));
        let roots = (0..).zip(&flags).filter(|(_, flags)| *flags & FORBIDDEN == 0).map(|(vertex, _)| vertex).collect();
        Self { flags, roots }
    }
}

/// A connected valid subgraph.
#[derive(Clone, Copy)]
pub(super) struct Piece<'a> {
    pub members: &'a [Vertex],
    pub inputs: &'a [Vertex],
    pub outputs: usize,
    pub accesses: usize,
}

/// What [`Grower::undo`] returns to.
#[derive(Clone, Copy)]
struct Mark {
    trail: usize,
    queue: usize,
    members: usize,
    inputs: usize,
    outputs: usize,
    accesses: usize,
    recomputed: usize,
    lowest: Vertex,
}

pub(super) struct Grower<'a> {
    dfg: &'a Dfg,
    bounds: Bounds,
    root: Vertex,
    flags: Vec<u16>,
    /// The flags that have changed, with their earlier values.
    trail: Vec<(Vertex, u16)>,
    /// The neighbours, in the order that they are decided.
    queue: Vec<Vertex>,
    members: Vec<Vertex>,
    /// The members again, as bits. Only the words from `lowest` to `root` are ever read.
    member_bits: Vec<u64>,
    lowest: Vertex,
    inputs: Vec<Vertex>,
    outputs: Vec<Vertex>,
    accesses: Vec<Vertex>,
    recomputed: usize,
    max_members: usize,
    outgrown: bool,
    steps_left: u64,
    /// With fewer steps left than this, its turn is over.
    turn_end: u64,
    /// The branches that it has left for later.
    pub left: Vec<Path>,
}

impl<'a> Grower<'a> {
    pub fn new(dfg: &'a Dfg, terrain: &Terrain, bounds: &Bounds) -> Self {
        Self {
            dfg,
            bounds: *bounds,
            root: 0,
            flags: terrain.flags.clone(),
            trail: Vec::new(),
            queue: Vec::new(),
            members: Vec::new(),
            member_bits: vec![0; dfg.nodes().len().div_ceil(64)],
            lowest: 0,
            inputs: Vec::new(),
            outputs: Vec::new(),
            accesses: Vec::new(),
            recomputed: 0,
            max_members: 0,
            outgrown: false,
            steps_left: 0,
            turn_end: if bounds.steps.is_none() && rayon::current_num_threads() > 1 { u64::MAX - TURN } else { 0 },
            left: Vec::new(),
        }
    }

    /// Calls `found` with each subgraph whose last member is `root` and that `path` leads to, for as long as it returns
    /// true. Returns whether some were too large to visit.
    pub fn grow_while(&mut self, root: Vertex, path: &[bool], found: &mut impl FnMut(Piece) -> bool) -> bool {
        let size = self.bounds.steps.map_or(self.bounds.nodes, |steps| self.affordable_size(root, steps));
        self.search(root, path, size, u64::MAX, found);
        self.outgrown
    }

    /// The largest size up to which the search from `root` ends within `steps`.
    fn affordable_size(&mut self, root: Vertex, steps: u64) -> usize {
        let mut affordable = self.bounds.nodes.min(2);
        for size in SIZES.map(|size| size.min(self.bounds.nodes)) {
            self.search(root, &[], size, steps, &mut |_| true);
            if self.steps_left == 0 {
                break;
            }
            affordable = size;
            if !self.outgrown || size == self.bounds.nodes {
                break;
            }
        }
        affordable
    }

    fn search(
        &mut self,
        root: Vertex,
        path: &[bool],
        max_members: usize,
        steps: u64,
        found: &mut impl FnMut(Piece) -> bool,
    ) {
        (self.root, self.lowest, self.max_members, self.steps_left) = (root, root, max_members, steps);
        self.outgrown = false;
        let start = self.mark();
        let follow = |grower: &mut Self, (place, &taken): (usize, &bool)| {
            if taken { grower.take_in(grower.queue[place]) } else { grower.leave_out(grower.queue[place]) }
        };
        if self.take_in(root) && path.iter().enumerate().all(|step| follow(self, step)) {
            self.decide(path.len(), found);
        }
        self.undo(start);
    }

    /// Decides the queue from `next` on, in every way. The caller undoes it.
    fn decide(&mut self, mut next: usize, found: &mut impl FnMut(Piece) -> bool) {
        while let Some(&vertex) = self.queue.get(next) {
            next += 1;
            if self.steps_left == 0 {
                return;
            }
            self.steps_left -= 1;
            if self.may_join(vertex) {
                let mark = self.mark();
                if self.take_in(vertex) {
                    self.decide(next, found);
                }
                self.undo(mark);
                if self.steps_left < self.turn_end {
                    return self.leave_branch(next);
                }
            }
            if !self.leave_out(vertex) {
                return;
            }
        }
        if self.keeps_memory_order() {
            let (outputs, accesses) = (self.outputs.len(), self.accesses.len());
            if !found(Piece { members: &self.members, inputs: &self.inputs, outputs, accesses }) {
                self.steps_left = 0;
            }
        }
    }

    /// Notes the branch in which the queue is decided as it is now, up to `end`, unless the search was called off.
    #[cold]
    fn leave_branch(&mut self, end: usize) {
        let path = self.queue[..end].iter().map(|&vertex| self.flags[vertex as usize] & MEMBER != 0);
        self.left.extend((self.steps_left > 0).then(|| path.collect()));
    }

    #[inline]
    fn may_join(&self, vertex: Vertex) -> bool {
        let flags = self.flags[vertex as usize];
        let row = self.dfg.relatives(vertex);
        let related = |other: Vertex| row[other as usize / 64] >> (other % 64) & 1 != 0;
        let mut fed = self.inputs.len() < self.bounds.ports.inputs || flags & SELF_FED != 0;
        for &input in &self.inputs {
            let related = related(input);
            if related & (input > vertex) {
                return false;
            }
            fed |= related;
        }
        // With no port to spare, its value must come from an input, and go to an output, that is there already.
        fed && (self.outputs.len() < self.bounds.ports.outputs
            || self.outputs.iter().chain(&self.accesses).any(|&end| end > vertex && related(end))
            || flags & DRAINS != 0 && (self.accesses.len() < self.bounds.accesses || self.bounds.accesses == 0))
    }

    #[inline]
    fn take_in(&mut self, vertex: Vertex) -> bool {
        let flags = self.flags[vertex as usize];
        if self.members.len() == self.max_members {
            self.outgrown = true;
            return false;
        }
        if flags & ACCESS != 0 {
            self.accesses.push(vertex);
            if self.accesses.len() > self.bounds.accesses {
                return false;
            }
        }
        self.raise(vertex, MEMBER);
        self.members.push(vertex);
        self.member_bits[vertex as usize / 64] |= 1 << (vertex % 64);
        self.lowest = self.lowest.min(vertex);
        self.meet_consumers(vertex, flags & LIVE_OUT != 0) && self.meet_producers(vertex)
    }

    #[inline]
    fn meet_consumers(&mut self, vertex: Vertex, mut escapes: bool) -> bool {
        let cones = self.bounds.recomputed > 0;
        for &consumer in self.dfg.consumers(vertex) {
            let flags = self.flags[consumer as usize];
            if consumer > self.root
                || flags & (FORBIDDEN | LEFT_OUT) != 0
                || cones && !self.dfg.related(self.root, consumer)
            {
                escapes = true;
            } else if flags & (QUEUED | MEMBER) == 0 {
                self.raise(consumer, QUEUED);
                self.queue.push(consumer);
            }
        }
        !escapes || self.settle(vertex)
    }

    #[inline]
    fn meet_producers(&mut self, vertex: Vertex) -> bool {
        for &producer in self.dfg.producers(vertex) {
            let flags = self.flags[producer as usize];
            if flags & (MEMBER | FEEDS) != 0 {
                continue;
            }
            self.raise(producer, FEEDS | QUEUED);
            if flags & (FORBIDDEN | LEFT_OUT) != 0 {
                if !self.add_input(producer) {
                    return false;
                }
            } else if flags & QUEUED == 0 {
                self.queue.push(producer);
            }
        }
        true
    }

    #[inline]
    fn leave_out(&mut self, vertex: Vertex) -> bool {
        self.raise(vertex, LEFT_OUT);
        if self.flags[vertex as usize] & FEEDS != 0 {
            return self.add_input(vertex);
        }
        let unsettled = |flags: u16| flags & (MEMBER | SETTLED) == MEMBER;
        let producers = self.dfg.producers(vertex);
        producers.iter().all(|&producer| !unsettled(self.flags[producer as usize]) || self.settle(producer))
            && !self.has_member_below(vertex)
    }

    #[inline]
    fn add_input(&mut self, vertex: Vertex) -> bool {
        if self.inputs.len() == self.bounds.ports.inputs || self.has_member_above(vertex) {
            return false;
        }
        self.inputs.push(vertex);
        true
    }

    /// Accounts for a member whose value is needed outside.
    #[inline]
    fn settle(&mut self, vertex: Vertex) -> bool {
        self.raise(vertex, SETTLED);
        if self.bounds.recomputed > 0 && vertex != self.root {
            self.recomputed += 1;
            let repeats_access =
                self.accesses.iter().any(|&access| access <= vertex && self.dfg.related(access, vertex));
            return self.recomputed <= self.bounds.recomputed && !repeats_access;
        }
        self.outputs.push(vertex);
        self.outputs.len() <= self.bounds.ports.outputs
    }

    /// Whether a member is an ancestor of `vertex`, which is none itself.
    #[inline]
    fn has_member_above(&self, vertex: Vertex) -> bool {
        if vertex < self.lowest {
            return false;
        }
        let (row, word) = (self.dfg.relatives(vertex), vertex as usize / 64);
        row[word] & self.member_bits[word] & ((1 << (vertex % 64)) - 1) != 0
            || (self.lowest as usize / 64..word).any(|word| row[word] & self.member_bits[word] != 0)
    }

    #[inline]
    fn has_member_below(&self, vertex: Vertex) -> bool {
        let (row, word) = (self.dfg.relatives(vertex), vertex as usize / 64);
        (row[word] & self.member_bits[word]) >> (vertex % 64) != 0
            || (word + 1..=self.root as usize / 64).any(|word| row[word] & self.member_bits[word] != 0)
    }

    /// Whether no path leaves the subgraph and comes back by an edge of memory order.
    fn keeps_memory_order(&self) -> bool {
        let mut earlier = self.accesses.iter().flat_map(|&access| &self.dfg.node(access).follows);
        earlier.all(|&vertex| self.flags[vertex as usize] & MEMBER != 0 || !self.has_member_above(vertex))
    }

    #[inline]
    fn raise(&mut self, vertex: Vertex, raised: u16) {
        let flags = &mut self.flags[vertex as usize];
        self.trail.push((vertex, *flags));
        *flags |= raised;
    }

    #[inline]
    fn mark(&self) -> Mark {
        Mark {
            trail: self.trail.len(),
            queue: self.queue.len(),
            members: self.members.len(),
            inputs: self.inputs.len(),
            outputs: self.outputs.len(),
            accesses: self.accesses.len(),
            recomputed: self.recomputed,
            lowest: self.lowest,
        }
    }

    #[inline]
    fn undo(&mut self, mark: Mark) {
        for &(vertex, flags) in self.trail[mark.trail..].iter().rev() {
            self.flags[vertex as usize] = flags;
        }
        for &vertex in &self.members[mark.members..] {
            self.member_bits[vertex as usize / 64] &= !(1 << (vertex % 64));
        }
        self.trail.truncate(mark.trail);
        self.queue.truncate(mark.queue);
        self.members.truncate(mark.members);
        self.inputs.truncate(mark.inputs);
        self.outputs.truncate(mark.outputs);
        self.accesses.truncate(mark.accesses);
        (self.recomputed, self.lowest) = (mark.recomputed, mark.lowest);
    }
}
