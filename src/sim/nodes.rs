//! The graph that a run walks. A node is a block with the scoreboard that it starts from, so its cycles are fixed.

use std::rc::Rc;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

use super::block::Block;
use super::caches::Caches;
use super::interpreter::Routine;
use super::timing::{BundleTiming, Scoreboard};
use super::translator::Entry;
use crate::ir::id;
use crate::machine::Machine;
use crate::object::Image;

/// Passing from one node to the next costs as much as so many steps.
const EXIT_STEPS: u64 = 4;

id! {
    NodeId, "node"
}

/// What sets a node apart from the others of its block.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Situation {
    pub scoreboard: Scoreboard,
    /// Whether the run is outside the region that is measured.
    pub outside: bool,
}

pub(super) struct Node {
    pub block: Rc<Block>,
    pub routine: Rc<Routine>,
    /// Without the branch penalty and cache misses.
    pub cycles: u32,
    pub penalty: u32,
    /// Where it went when it last did not jump.
    pub next: Option<NodeId>,
    /// The address that it last jumped to, and the node there.
    pub jumped: Option<(u32, NodeId)>,
    /// Whether the measured region may start or end here.
    pub boundary: bool,
    /// Where host code can take over from here.
    pub translated: Option<Entry>,
    /// What it takes to interpret or to translate, in steps.
    pub weight: u64,
    pub timings: Box<[BundleTiming]>,
    /// The cycle at which each bundle issues, counted from the node's start.
    pub issue_times: Box<[u32]>,
    /// The cycles that each bundle has lost to cache misses. Empty until there is one.
    pub miss_cycles: Vec<u64>,
    /// Each line of the instruction cache that it lies in, with the first bundle that needs it.
    pub fetches: Box<[(u32, u32)]>,
    pub entry: Situation,
    exit: Scoreboard,
}

impl Node {
    /// Freezes the core for the cycles that `bundle` has `lost`. `start` is the cycle that the node's times count from.
    fn charge(&mut self, bundle: usize, lost: u64, start: &mut u64) {
        if lost > 0 {
            self.miss_cycles.resize(self.timings.len(), 0);
            self.miss_cycles[bundle] += lost;
            *start += lost;
        }
    }

    pub fn access(&mut self, caches: &mut Caches, step: usize, address: u32, start: &mut u64) {
        let bundle = self.block.steps[step].bundle as usize;
        let lost = caches.access_by(&self.block, step, address, *start + u64::from(self.issue_times[bundle]));
        self.charge(bundle, lost, start);
    }

    pub fn fetch(&mut self, caches: &mut Caches, bundle: usize, line: u32, start: &mut u64) {
        let lost = caches.fetch(line, *start + u64::from(self.issue_times[bundle]));
        self.charge(bundle, lost, start);
    }
}

fn fetches(block: &Block, machine: &Machine) -> Box<[(u32, u32)]> {
    let Some(cache) = machine.memory.instruction_cache.filter(|_| !block.bundles.is_empty()) else {
        return Box::default();
    };
    let lines = (block.start & !(cache.line_bytes - 1)..block.end).step_by(cache.line_bytes as usize);
    lines.map(|line| (block.bundles.partition_point(|bundle| bundle.address <= line).max(1) as u32 - 1, line)).collect()
}

/// How often a node has run.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct Counts {
    /// The times that it ended in a jump.
    pub jumped: u64,
    /// The other times.
    pub passed: u64,
}

impl Counts {
    pub fn total(self) -> u64 {
        self.jumped + self.passed
    }
}

pub(super) struct Nodes<'a> {
    image: &'a Image<'a>,
    machine: &'a Machine,
    /// The most bundles in a block.
    max_bundles: usize,
    /// Where the measured region starts.
    region_entry: Option<u32>,
    /// The addresses that calls of the region have returned to, or will.
    region_exits: Vec<u32>,
    blocks: FxHashMap<u32, (Rc<Block>, Rc<Routine>)>,
    ids: FxHashMap<(u32, Situation), NodeId>,
    /// Every jump that has been made: from a node, to an address.
    pub jumps: FxHashMap<(NodeId, u32), NodeId>,
    pub all: PrimaryMap<NodeId, Node>,
    pub counts: PrimaryMap<NodeId, Counts>,
}

impl<'a> Nodes<'a> {
    pub fn new(image: &'a Image, machine: &'a Machine, max_bundles: usize, region_entry: Option<u32>) -> Self {
        let (region_exits, blocks, ids, jumps, all, counts) = Default::default();
        Self { image, machine, max_bundles, region_entry, region_exits, blocks, ids, jumps, all, counts }
    }

    /// The node at `address`, unless there is no code there.
    pub fn at(&mut self, address: u32, entry: Situation) -> Option<NodeId> {
        let key = (address, entry);
        if let Some(&known) = self.ids.get(&key) {
            return Some(known);
        }
        if self.image.code_at(address).is_empty() || !address.is_multiple_of(self.machine.code_alignment()) {
            return None;
        }
        let decode = || {
            let block = Block::decode(address, self.image, self.machine, self.max_bundles, self.region_entry);
            let routine = Routine::new(&block);
            (Rc::new(block), Rc::new(routine))
        };
        let (block, routine) = self.blocks.entry(address).or_insert_with(decode).clone();
        let mut exit = key.1.scoreboard.clone();
        let timings = exit.run(&block, self.machine);
        let mut cycles = 0;
        let mut issue_time = |timing: &BundleTiming| {
            cycles += timing.total();
            cycles - timing.issue
        };
        let issue_times = timings.iter().map(&mut issue_time).collect();
        self.counts.push(Counts::default());
        let id = self.all.push(Node {
            penalty: block.penalty,
            weight: block.steps.len() as u64 + EXIT_STEPS,
            fetches: fetches(&block, self.machine),
            block,
            routine,
            cycles,
            next: None,
            jumped: None,
            translated: None,
            boundary: if key.1.outside {
                self.region_entry == Some(address)
            } else {
                self.region_exits.contains(&address)
            },
            timings: timings.into(),
            issue_times,
            miss_cycles: Vec::new(),
            entry: key.1.clone(),
            exit,
        });
        self.ids.insert(key, id);
        Some(id)
    }

    fn successor(&mut self, from: NodeId, address: u32, penalty: u32) -> Option<NodeId> {
        let mut situation =
            Situation { scoreboard: self.all[from].exit.clone(), outside: self.all[from].entry.outside };
        situation.scoreboard.advance(penalty);
        self.at(address, situation)
    }

    /// The node that follows `from` when it does not jump.
    #[inline]
    pub fn next(&mut self, from: NodeId) -> Option<NodeId> {
        if self.all[from].next.is_none() {
            self.all[from].next = self.successor(from, self.all[from].block.end, 0);
        }
        self.all[from].next
    }

    /// The node that follows `from` when it jumps to `address`.
    #[inline]
    pub fn jump(&mut self, from: NodeId, address: u32) -> Option<NodeId> {
        match self.all[from].jumped {
            Some((last, to)) if last == address => Some(to),
            _ => self.jump_elsewhere(from, address),
        }
    }

    fn jump_elsewhere(&mut self, from: NodeId, address: u32) -> Option<NodeId> {
        let to = match self.jumps.get(&(from, address)) {
            Some(&to) => to,
            None => {
                let to = self.successor(from, address, self.all[from].penalty)?;
                self.jumps.insert((from, address), to);
                to
            }
        };
        self.all[from].jumped = Some((address, to));
        Some(to)
    }

    /// Makes the region's nodes at `address` boundaries. Returns whether one that exists has become one.
    pub fn add_region_exit(&mut self, address: u32) -> bool {
        if self.region_exits.contains(&address) {
            return false;
        }
        self.region_exits.push(address);
        let there = self.all.values_mut().filter(|node| node.block.start == address && !node.entry.outside);
        there.map(|node| node.boundary = true).count() > 0
    }

    /// Forgets all nodes but the blocks' code.
    pub fn clear(&mut self) {
        (self.ids, self.jumps, self.all, self.counts) = Default::default();
    }
}
