//! The state of a run, and the loop that walks it from node to node.

use super::aliasing::AliasWatch;
use super::block::SYSTEM_CALL_SLOTS;
use super::caches::Caches;
use super::fault::{self, Fault};
use super::files::Files;
use super::interpreter::{Ending, Slots};
use super::memory::Memory;
use super::nodes::{Node, NodeId, Nodes, Situation};
use super::region::Region;
use super::system::{BROKEN_PIPE_EXIT, READ, Reply, System};
use super::trace::Trace;
use super::translator::{Stop, Translator};
use super::{Outcome, Profile, Setup};
use crate::error::{Error, Result};
use crate::machine::Machine;
use crate::object::Image;

const MAX_BLOCK_BUNDLES: usize = 256;
/// Long latencies can make very many scoreboards. Past so many nodes they are added to the profile and forgotten.
const MAX_NODES: usize = 200_000;
/// A system call takes the host as long as about so many simulated cycles, so an endless run of them is stopped too.
const CYCLES_PER_SYSTEM_CALL: u64 = 1000;

pub(super) struct Processor<'a> {
    pub image: &'a Image<'a>,
    pub machine: &'a Machine,
    pub setup: &'a Setup,
    pub slots: Box<Slots>,
    pub memory: Memory,
    pub caches: Option<Caches>,
    pub nodes: Nodes<'a>,
    /// The cycles that have passed.
    pub now: u64,
    pub translator: Option<Translator>,
    system: System<'a>,
    region: Option<Region>,
    trace: Option<Trace<'a>>,
    pub watch: Option<AliasWatch<'a>>,
    profile: Profile,
}

/// Where a run goes on.
enum Flow {
    To(NodeId),
    Exit(u8),
}

impl<'a> Processor<'a> {
    pub fn new(image: &'a Image, machine: &'a Machine, setup: &'a Setup) -> Result<Self> {
        let mut memory = Memory::load(image)?;
        let mut slots: Box<Slots> =
            vec![0; 1 << 16].try_into().map_err(|_| Error::internal("wrong number of slots"))?;
        slots[machine.convention.stack_pointer.index()] = memory.push_arguments(&setup.arguments)?;
        let region = setup.region.as_deref().map(|name| Region::find(name, image)).transpose()?;
        let max_bundles = if setup.trace { 1 } else { MAX_BLOCK_BUNDLES };
        Ok(Self {
            image,
            machine,
            setup,
            slots,
            caches: Caches::new(machine.memory, &memory, image)?,
            memory,
            nodes: Nodes::new(image, machine, max_bundles, region.as_ref().map(|region| region.entry)),
            now: 0,
            translator: Translator::new(setup.engine).filter(|_| !setup.trace),
            system: System { files: Files::new(setup)?, clock_ns: machine.clock_ns, calls: 0 },
            region,
            trace: setup.trace.then(|| Trace::new(image, machine)),
            watch: None,
            profile: Profile::default(),
        })
    }

    /// Runs the program to its end, and gives its exit code.
    pub fn run(&mut self) -> Result<u8> {
        let start =
            self.nodes.at(self.image.entry, Situation { outside: self.region.is_some(), ..Situation::default() });
        let mut node =
            start.ok_or_else(|| Error::input(format!("the entry point {:#x} is not in the code", self.image.entry)))?;
        loop {
            if self.trace.as_ref().is_some_and(|trace| trace.is_unread) {
                return Ok(BROKEN_PIPE_EXIT);
            }
            if self.nodes.all.len() > MAX_NODES {
                node = self.forget_nodes(node);
            }
            if self.nodes.all[node].boundary {
                node = self.cross_boundary(node);
            }
            self.review_translation();
            let flow = match self.run_translated(node) {
                Some((stop, word)) => self.resume(stop, word),
                None => self.interpret(node),
            };
            match flow? {
                Flow::To(next) => node = next,
                Flow::Exit(code) => return Ok(code),
            }
        }
    }

    /// Goes on from where translated code has stopped.
    fn resume(&mut self, stop: Stop, word: u32) -> Result<Flow> {
        match stop {
            Stop::Before(node) => self.interpret(node),
            Stop::After { node, jumped } => self.follow(node, jumped.then_some(word)).map(Flow::To),
            Stop::SystemCall(node) => self.system_call(node),
            Stop::Fault { node, step, fault, window } => {
                Err(self.fault(fault(window.wrapping_add(word)), self.nodes.all[node].block.step_address(step)))
            }
        }
    }

    /// Interprets from `id` on, until a node needs more than that or a while has passed.
    fn interpret(&mut self, id: NodeId) -> Result<Flow> {
        let mut work = 0;
        let observed = self.caches.is_some() || self.trace.is_some() || self.watch.is_some();
        let flow = if observed { self.walk::<true>(id, &mut work) } else { self.walk::<false>(id, &mut work) };
        self.translator.iter_mut().for_each(|translator| translator.work += work);
        flow
    }

    fn walk<const OBSERVED: bool>(&mut self, mut id: NodeId, work: &mut u64) -> Result<Flow> {
        for _ in 0..self.translator.as_ref().map_or(MAX_NODES / 8, Translator::patience) {
            if self.now > self.setup.max_cycles {
                return Err(fault::endless(
                    self.nodes.all[id].block.start,
                    format!("{} cycles", self.setup.max_cycles),
                    self.image,
                ));
            }

            let ran = if OBSERVED {
                self.run_observed(id)
            } else {
                self.nodes.all[id].routine.run(&mut self.slots, &mut self.memory, |_, _, _| {})
            };
            let node = &self.nodes.all[id];
            ran.map_err(|(step, fault)| self.fault(fault, node.block.step_address(step)))?;
            self.now += u64::from(node.cycles);
            *work += node.weight;
            let target = match node.routine.ending {
                Ending::Branch { comparison, a, b, target }
                    if comparison.holds(a.get(&self.slots), b.get(&self.slots)) =>
                {
                    Some(target.get(&self.slots))
                }

                Ending::Jump(target) => Some(target.get(&self.slots)),
                Ending::Branch { .. } | Ending::Next => None,
                Ending::SystemCall => {
                    self.nodes.counts[id].passed += 1;
                    return self.system_call(id);
                }
                Ending::Fault(fault) => return Err(self.fault(fault, node.block.end)),
            };
            if target.is_some() {
                self.now += u64::from(node.penalty);
                self.nodes.counts[id].jumped += 1;
            } else {
                self.nodes.counts[id].passed += 1;
            }
            id = self.follow(id, target)?;
            if self.nodes.all[id].boundary || self.nodes.all[id].translated.is_some() {
                break;
            }
        }
        Ok(Flow::To(id))
    }

    /// The node after `from`, which has jumped to `target` or else has not jumped.
    #[inline(always)]
    fn follow(&mut self, from: NodeId, target: Option<u32>) -> Result<NodeId> {
        let to = match target {
            Some(address) => self.nodes.jump(from, address),
            None => self.nodes.next(from),
        };
        to.ok_or_else(|| {
            let block = &self.nodes.all[from].block;
            fault::wild_jump(block.last_address(), target.unwrap_or(block.end), self.image)
        })
    }

    #[cold]
    fn fault(&self, fault: Fault, pc: u32) -> Error {
        fault.error(pc, self.image, self.machine)
    }

    /// Runs a node's steps past the caches, the trace and the watch on aliases.
    fn run_observed(&mut self, id: NodeId) -> Result<(), (usize, Fault)> {
        let Self { nodes, caches, trace, watch, slots, memory, now, .. } = self;
        let node = &mut nodes.all[id];
        watch.iter_mut().for_each(|watch| watch.enter(&node.block));
        let mut fetched = 0;
        let routine = node.routine.clone();
        let ran = routine.run(slots, memory, |step, address, writes| {
            if let Some(caches) = caches.as_mut()
                && !caches.hits(node.block.steps[step].route, address, writes)
            {
                let bundle = node.block.steps[step].bundle as usize;
                fetch_through(caches, node, &mut fetched, bundle + 1, now);
                node.access(caches, step, address, now);
            }
            watch.iter_mut().for_each(|watch| watch.access(&node.block, step, address));
            if let Some(trace) = trace.as_mut().filter(|_| writes) {
                trace.stores.push((step, address));
            }
        });
        if let Some(caches) = caches {
            fetch_through(caches, node, &mut fetched, node.timings.len(), now);
        }
        match trace {
            Some(trace) if node.entry.outside => trace.stores.clear(),
            Some(trace) => trace.bundle(node, *now, slots, memory),
            None => {}
        }
        ran
    }

    fn system_call(&mut self, id: NodeId) -> Result<Flow> {
        let pc = self.nodes.all[id].block.last_address();
        // Nothing shows outside the program before this, so this is soon enough.
        if let Some((address, reader)) = self.caches.as_ref().and_then(|caches| caches.routes.as_ref()?.stale) {
            return Err(self.fault(Fault::Stale(address), reader));
        }
        if self.system.calls > (self.setup.max_cycles / CYCLES_PER_SYSTEM_CALL).max(1 << 20) {
            return Err(fault::endless(pc, format!("{} system calls", self.system.calls), self.image));
        }
        self.trace.iter_mut().for_each(Trace::flush);
        let words = std::array::from_fn(|index| self.slots[usize::from(SYSTEM_CALL_SLOTS) + index]);
        match self.system.call(words, &mut self.memory, self.now)? {
            Reply::Exit(code) => Ok(Flow::Exit(code)),
            Reply::Value(value) => {
                if let (Some(watch), [READ, _, buffer, ..], 0..) = (&mut self.watch, words, value as i32) {
                    watch.forget(buffer, value);
                }
                self.slots[self.machine.convention.arguments[0].index()] = value;
                self.follow(id, None).map(Flow::To)
            }
        }
    }

    /// The twin of `id` on the side of the region's boundary that the run is now on.
    fn cross_boundary(&mut self, id: NodeId) -> NodeId {
        let Some(region) = &mut self.region else { return id };
        let (address, scoreboard) = (self.nodes.all[id].block.start, self.nodes.all[id].entry.scoreboard.clone());
        let outside = region.reach(address, &self.slots, &self.machine.convention);
        if region.exit().is_some_and(|exit| self.nodes.add_region_exit(exit)) {
            self.discard_translations();
        }
        self.nodes.at(address, Situation { scoreboard, outside }).unwrap_or(id)
    }

    fn forget_nodes(&mut self, current: NodeId) -> NodeId {
        let (address, situation) = (self.nodes.all[current].block.start, self.nodes.all[current].entry.clone());
        self.profile.add(&self.nodes);
        self.nodes.clear();
        self.discard_translations();
        self.nodes.at(address, situation).unwrap_or(current)
    }

    pub fn outcome(mut self, exit_code: u8) -> Result<Outcome> {
        if let Some(region) = self.region.filter(|region| !region.was_entered) {
            let error =
                Error::input(format!("the program never called `{}`, so there is nothing to measure", region.name));
            return Err(error.remedy("if its calls were inlined, mark it __attribute__((noinline))"));
        }
        self.profile.add(&self.nodes);
        self.profile.sum_functions(self.image);
        let [output, errors] = self.system.files.captured.unwrap_or_default();
        let (caches, refused_paths) = (self.caches.map(|caches| caches.counts()), self.system.files.refused);
        let paths_read = self.system.files.paths_read.into_iter().collect();
        let mut outcome =
            Outcome { exit_code, output, errors, caches, refused_paths, paths_read, ..Outcome::default() };
        for bundle in self.profile.bundles.values() {
            outcome.instructions += bundle.instructions;
            outcome.breakdown += bundle.breakdown;
        }
        debug_assert!(self.setup.region.is_some() || outcome.breakdown.total().0 == self.now);
        Ok(Outcome { cycles: outcome.breakdown.total(), profile: self.profile, ..outcome })
    }
}

/// Makes the fetches of `node` from the one of index `done` on, for the bundles before `end`.
/// Only a miss depends on the order of fetches and accesses, so fetches can wait until an access might miss.
fn fetch_through(caches: &mut Caches, node: &mut Node, done: &mut usize, end: usize, now: &mut u64) {
    while let Some(&(bundle, line)) = node.fetches.get(*done).filter(|&&(bundle, _)| (bundle as usize) < end) {
        node.fetch(caches, bundle as usize, line, now);
        *done += 1;
    }
}
