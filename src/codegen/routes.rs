//! Sends loads past the cache or past earlier stores, on machines with a prefetch buffer (APB) or a disambiguation
//! table (DAM).

use rustc_hash::{FxHashMap, FxHashSet};

use super::Backend;
use super::mir::{Block, Cell, Edge, Exit, Immediate, Inst, Kind, Routine};
use crate::ir::{BlockId, NodeId, Op};
use crate::machine::{InstructionId, Machine};

/// The instructions that load by another route, each under that route and the plain load that it stands for.
#[derive(Default)]
pub struct Routes {
    twins: FxHashMap<(Op, InstructionId), InstructionId>,
    restart: Option<InstructionId>,
}

impl Routes {
    pub fn new(machine: &Machine) -> Self {
        let mut routes = Self::default();
        let operations = |id: InstructionId| machine.instructions[id].does.operations().collect::<Vec<_>>();
        for (id, instruction) in &machine.instructions {
            match operations(id)[..] {
                [Op::RestartStreams] if machine.memory.apb.is_some() => routes.restart = Some(id),
                [Op::Add, load, route]
                    if route.is_route() && instruction.inputs == 1 + usize::from(route == Op::Checked) =>
                {
                    let is_on =
                        if route == Op::Streamed { machine.memory.apb.is_some() } else { machine.memory.dam.is_some() };
                    let is_plain = |&plain: &InstructionId| {
                        let other = &machine.instructions[plain];
                        operations(plain) == [Op::Add, load]
                            && other.inputs == 1
                            && Some(&other.immediates[..]) == instruction.immediates.get(..1)
                    };
                    routes.twins.extend(
                        machine
                            .instructions
                            .keys()
                            .filter(|_| is_on)
                            .filter(is_plain)
                            .map(|plain| ((route, plain), id)),
                    );
                }
                _ => {}
            }
        }
        routes
    }

    fn twin(&self, route: Op, inst: &Inst) -> Option<InstructionId> {
        self.twins.get(&(route, inst.instruction()?)).copied()
    }

    /// How many of a block's loads take `route`.
    pub fn count(&self, route: Op, block: &Block) -> u32 {
        let takes =
            |inst: &&Inst| self.twins.iter().any(|(key, &twin)| key.0 == route && inst.instruction() == Some(twin));
        block.insts.iter().filter(takes).count() as u32
    }
}

impl Backend {
    /// Reads each loop's streams from the prefetch buffer, which is emptied on the way into the loop.
    pub(super) fn prefetch(&self, routine: &mut Routine) {
        let Some(restart) = self.routes.restart else { return };
        for id in routine.blocks.keys() {
            let Block { insts, streams, .. } = &mut routine.blocks[id];
            let mut any = false;
            for inst in insts {
                let step =
                    streams.iter().find(|(load, _)| inst.cells[..] == [Cell::Node(*load)]).map(|&(_, step)| step);
                let fits = |&(twin, step): &(InstructionId, u32)| {
                    self.machine.instructions[twin].immediates.get(1).is_some_and(|field| field.fits(step))
                };
                if let Some((twin, step)) = self.routes.twin(Op::Streamed, inst).zip(step).filter(fits) {
                    inst.kind = Kind::Machine(twin);
                    inst.immediates.push(Immediate::Number(step));
                    any = true;
                }
            }
            if any {
                add_preheader(routine, id, Inst::new(Kind::Machine(restart), &[], &[]).touching(Cell::Everything));
            }
        }
    }

    /// Splits loads that only a doubtful store holds back into an early load and a check, where the block gains by it.
    pub(super) fn advance_loads(&self, routine: &mut Routine) {
        let Some(dam) = self.machine.memory.dam else { return };
        for id in routine.blocks.keys() {
            let block = &routine.blocks[id];
            let mut held: FxHashSet<NodeId> =
                block.order.iter().filter(|order| order.doubtful).map(|order| order.second).collect();
            for order in block.order.iter().filter(|order| order.after_store && !order.doubtful) {
                held.remove(&order.second);
            }
            if held.is_empty() {
                continue;
            }
            let mut split = Block { insts: Vec::new(), ..block.clone() };
            let mut room = dam.entries;
            for inst in &block.insts {
                let is_held = matches!(inst.cells[..], [Cell::Node(load)] if held.contains(&load));
                match self
                    .routes
                    .twin(Op::Ahead, inst)
                    .zip(self.routes.twin(Op::Checked, inst))
                    .filter(|_| is_held && room > 0)
                {
                    Some((ahead, checked)) => {
                        let early = routine.values.push(None);
                        split.insts.push(Inst {
                            kind: Kind::Machine(ahead),
                            defs: [early][..].into(),
                            cells: Default::default(),
                            ..inst.clone()
                        });
                        split.insts.push(Inst {
                            kind: Kind::Machine(checked),
                            uses: [inst.uses[0], early][..].into(),
                            ..inst.clone()
                        });
                        room -= 1;
                    }
                    None => split.insts.push(inst.clone()),
                }
            }
            if self.pace(&split, id) < self.pace(block, id) {
                routine.blocks[id] = split;
            }
        }
    }
}

fn add_preheader(routine: &mut Routine, header: BlockId, inst: Inst) {
    let params: Vec<_> = routine.blocks[header].params.iter().map(|_| routine.values.push(None)).collect();
    let (preheader, mut frequency) = (routine.blocks.next_key(), 0.0);
    let outside = routine.blocks.iter_mut().filter(|&(id, _)| id != header);
    for edge in outside.flat_map(|(_, block)| &mut block.edges).filter(|edge| edge.block == header) {
        edge.block = preheader;
        frequency += edge.frequency;
    }
    let edges = vec![Edge { block: header, args: params.clone(), frequency }];
    routine.blocks.push(Block { params, insts: vec![inst], exit: Exit::Jump, edges, frequency, ..Block::default() });
}
