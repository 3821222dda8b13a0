//! Orders a function's blocks so that the likely edges fall through (Pettis and Hansen), packs them, and ends each with
//! the branches that its place calls for.

use cranelift_entity::SecondaryMap;
use itertools::Itertools;

use super::allocate::Allocation;
use super::frame::Frame;
use super::mir::{Exit, Immediate, Inst, Kind, Routine, Test};
use super::{Backend, LoopTiming};
use crate::error::Result;
use crate::ir::{BlockId, Cfg, Function};
use crate::machine::Register;
use crate::opt::Pass;

/// Blocks are chained within runs of about this many instructions.
const ZONE: usize = 900;

pub type Bundles = Vec<Vec<Inst<Register>>>;

/// A finished function whose branches still name blocks.
#[derive(Default)]
pub struct Listing {
    pub blocks: Vec<(BlockId, Bundles)>,
    pub origins: SecondaryMap<BlockId, Option<BlockId>>,
    pub loops: Vec<LoopTiming>,
    /// Roughly how many bundles a call runs.
    pub bundles_run: f32,
    /// Whether its custom instructions may cost more in spills than they save.
    pub is_strained: bool,
    /// The targets of each switch.
    pub jump_tables: Vec<(BlockId, Vec<BlockId>)>,
}

impl Backend {
    pub(super) fn lay_out(
        &self,
        routine: &Routine,
        cfg: &Cfg,
        allocation: &Allocation,
        runs: impl Fn(Pass) -> bool,
    ) -> Result<Listing> {
        let mut bodies = Frame::new(self, routine, allocation)?.bodies(cfg, runs(Pass::ShrinkWrap));
        let targets = skip_empty_blocks(routine, cfg, &bodies);
        let kept: Vec<BlockId> =
            cfg.reverse_postorder().iter().copied().filter(|&id| targets[id] == Some(id)).collect();
        let successors = |id: BlockId| {
            routine.blocks[id]
                .edges
                .iter()
                .map(|edge| (targets[edge.block].unwrap_or(id), edge.frequency))
                .collect_vec()
        };
        let order = if runs(Pass::Layout) { self.chain(routine, &kept, successors) } else { kept };
        let mut listing = Listing::default();
        for (index, &id) in order.iter().enumerate() {
            let (block, uses) = (&routine.blocks[id], &allocation.blocks[id].exit_uses);
            let (mut insts, next) = (std::mem::take(&mut bodies[id]), order.get(index + 1).copied());
            let convention = &self.machine.convention;
            match (block.exit, &successors(id)[..]) {
                (Exit::Branch(test), &[a, b]) if a.0 != b.0 => self.branch(test, uses, [a, b], next, &mut insts),
                (Exit::Switch, edges) => {
                    listing.jump_tables.push((id, edges.iter().map(|edge| edge.0).collect()));
                    insts.push(self.transfer(None, uses, convention.zero));
                }
                (Exit::Return, _) => insts.push(self.transfer(None, &[convention.link], convention.zero)),
                (Exit::TailCall(callee), _) => insts.push(self.transfer(callee, uses, convention.zero)),
                (_, edges) => insts.extend(
                    edges.first().filter(|edge| Some(edge.0) != next).map(|edge| self.jump(Immediate::Block(edge.0))),
                ),
            }
            listing.origins[id] = block.origin;
            let bundles = self.open_guards(self.pack(insts, &block.order)?);
            listing.bundles_run += block.frequency * bundles.len() as f32;
            listing.blocks.push((id, bundles));
        }
        self.lengthen_branches(&mut listing);
        Ok(listing)
    }

    /// Joins blocks into chains along the edges that save the most by falling through.
    fn chain(
        &self,
        routine: &Routine,
        blocks: &[BlockId],
        successors: impl Fn(BlockId) -> Vec<(BlockId, f32)>,
    ) -> Vec<BlockId> {
        let penalty = self.machine.branch_penalty as f32;
        let mut rank: SecondaryMap<BlockId, usize> = SecondaryMap::new();
        blocks.iter().enumerate().for_each(|(index, &id)| rank[id] = index);
        // A chain through a huge function would leave the blocks beside it out of a branch's reach.
        let mut zone: SecondaryMap<BlockId, usize> = SecondaryMap::new();
        blocks.iter().fold(0, |size, &id| {
            zone[id] = size / ZONE;
            size + routine.blocks[id].insts.len() + 1
        });
        let mut edges = Vec::new();
        for &from in blocks.iter().filter(|&&from| routine.blocks[from].exit != Exit::Switch) {
            let saved = penalty + if routine.blocks[from].exit == Exit::Jump { 1.0 } else { 0.01 };
            // Of a loop's edges one must be taken, and the back edge is the one after which the exit can fall through.
            let weight = |to: BlockId, frequency: f32| {
                frequency * saved * if rank[to] <= rank[from] && saved < penalty + 1.0 { 0.3 } else { 1.0 }
            };
            edges.extend(
                successors(from)
                    .into_iter()
                    .filter(|edge| edge.0 != Function::ENTRY && zone[edge.0] == zone[from])
                    .map(|(to, frequency)| (weight(to, frequency), from, to)),
            );
        }
        edges.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (mut next, mut has_previous) =
            (SecondaryMap::<BlockId, Option<BlockId>>::new(), SecondaryMap::<BlockId, bool>::new());
        // For the two ends of each chain, the other end.
        let mut other_end: SecondaryMap<BlockId, Option<BlockId>> = SecondaryMap::new();
        for (_, from, to) in edges {
            let (head, tail) = (other_end[from].unwrap_or(from), other_end[to].unwrap_or(to));
            if next[from].is_none() && !has_previous[to] && head != to {
                (next[from], has_previous[to]) = (Some(to), true);
                (other_end[head], other_end[tail]) = (Some(tail), Some(head));
            }
        }
        blocks
            .iter()
            .filter(|&&id| !has_previous[id])
            .flat_map(|&head| std::iter::successors(Some(head), |&id| next[id]))
            .collect()
    }

    fn jump(&self, target: Immediate) -> Inst<Register> {
        let zero = self.machine.convention.zero;
        self.control.jump.inst(zero, zero, &[], &[target])
    }

    /// Ends a block with a branch on `test` or on its negation, and with a jump if neither target comes next.
    fn branch(
        &self,
        test: Test,
        uses: &[Register],
        [a, b]: [(BlockId, f32); 2],
        next: Option<BlockId>,
        insts: &mut Vec<Inst<Register>>,
    ) {
        let mut ways = [(test, a, b), (test.negated(), b, a)];
        if next == Some(a.0) || next != Some(b.0) && b.1 > a.1 {
            ways.reverse();
        }
        let zero = self.machine.convention.zero;
        let possible = |(test, taken, other): (Test, (BlockId, f32), (BlockId, f32))| {
            Some((self.control.branch_to(test, zero, uses, Immediate::Block(taken.0))?, other.0))
        };
        if let Some((branch, other)) = ways.into_iter().find_map(possible) {
            insts.push(branch);
            insts.extend((next != Some(other)).then(|| self.jump(Immediate::Block(other))));
        }
    }

    /// Replaces each branch that cannot reach its target by a short one and a jump.
    fn lengthen_branches(&self, listing: &mut Listing) {
        let instruction = |inst: &Inst<Register>| inst.instruction().map(|id| &self.machine.instructions[id]);
        let bytes = |bundle: &[Inst<Register>]| {
            bundle.iter().filter_map(instruction).map(|instruction| instruction.bytes).sum::<u32>()
        };
        let mut changed = true;
        while std::mem::take(&mut changed) {
            let mut starts: SecondaryMap<BlockId, u32> = SecondaryMap::new();
            listing.blocks.iter().fold(0, |start, (id, bundles)| {
                starts[*id] = start;
                start + bundles.iter().map(|bundle| bytes(bundle)).sum::<u32>()
            });
            for (id, bundles) in &mut listing.blocks {
                let mut address = starts[*id];
                for mut bundle in std::mem::take(bundles) {
                    let is_far = |inst: &mut Inst<Register>| {
                        let fields = instruction(inst).map_or(&[][..], |instruction| &instruction.immediates);
                        let misses = |(immediate, field): (&Immediate, &crate::machine::ImmediateField)| matches!(*immediate, Immediate::Block(to) if field.relative && !field.fits(starts[to].wrapping_sub(address)));
                        inst.kind != Kind::Control(self.control.jump.instruction)
                            && inst.immediates.iter().zip(fields).any(misses)
                    };
                    let size = bytes(&bundle);
                    let far = bundle.pop_if(is_far);
                    address += size;
                    bundles.extend((!bundle.is_empty()).then_some(bundle));
                    changed |= far.is_some();
                    bundles.extend(far.into_iter().flat_map(|branch| self.long_branch(branch)).map(|inst| vec![inst]));
                }
            }
        }
    }

    fn long_branch(&self, mut branch: Inst<Register>) -> Vec<Inst<Register>> {
        let target = branch.immediates.iter_mut().find(|immediate| matches!(immediate, Immediate::Block(_)));
        let jump = target.map(|target| self.jump(std::mem::replace(target, Immediate::Ahead(2))));
        let opposite = branch.instruction().and_then(|id| self.control.opposite(id));
        branch.kind = opposite.map_or(branch.kind, Kind::Control);
        [branch].into_iter().chain(opposite.is_none().then(|| self.jump(Immediate::Ahead(2)))).chain(jump).collect()
    }
}

/// For each block, the first one with work to do that it leads to.
fn skip_empty_blocks(
    routine: &Routine,
    cfg: &Cfg,
    bodies: &SecondaryMap<BlockId, Vec<Inst<Register>>>,
) -> SecondaryMap<BlockId, Option<BlockId>> {
    let onward = |id: BlockId| {
        let block = &routine.blocks[id];
        (block.exit == Exit::Jump && bodies[id].is_empty() && id != Function::ENTRY).then(|| block.edges[0].block)
    };
    let mut targets: SecondaryMap<BlockId, Option<BlockId>> = SecondaryMap::new();
    for &start in cfg.reverse_postorder() {
        // Each block on the way is marked as its own target first, so that an empty endless loop ends the search.
        let (mut path, mut id) = (Vec::new(), start);
        while targets[id].is_none() {
            targets[id] = Some(id);
            path.push(id);
            id = onward(id).unwrap_or(id);
        }
        path.into_iter().for_each(|skipped| targets[skipped] = targets[id]);
    }
    targets
}
