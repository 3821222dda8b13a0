//! Scheduling: once over values, to order each block within the registers that there are, and once over registers, to
//! pack it into bundles.

mod check;
mod dependences;
mod list;
mod pressure;

use dependences::Dependences;
use itertools::Itertools;
pub use list::Task;
use pressure::Pressure;

use super::Backend;
use super::allocate::Liveness;
use super::mir::{Block, Inst, Kind, Order, Routine, Value};
use super::repertoire::Role;
use crate::error::Result;
use crate::ir::{BlockId, Cfg, Loops};
use crate::machine::Register;

impl Backend {
    /// Reorders the instructions of each block.
    pub(super) fn order(&self, routine: &mut Routine, cfg: &Cfg, loops: &Loops) {
        let liveness = Liveness::of(routine, cfg, loops);
        let is_predicate = self.predicate_values(routine, cfg);
        let (all, unsaved) = self.registers.counts(routine);
        for &id in cfg.reverse_postorder() {
            if routine.blocks[id].insts.len() < 2 || routine.blocks[id].insts.iter().any(|inst| inst.cycle.is_some()) {
                continue;
            }
            let handovers = self.handovers(routine, cfg, id);
            let block = &mut routine.blocks[id];
            block.insts.push(block.exit_inst());
            let mut tasks = self.tasks(&block.insts);
            let mut dependences = Dependences::of(&block.insts, &tasks, &block.order, Value::ZERO);
            if let Some(order) = dependences.add_handovers(&block.insts, &handovers) {
                block.insts = permuted(std::mem::take(&mut block.insts), order.iter().copied());
                tasks = permuted(tasks, order);
            }
            // Outside loops, a callee-saved register costs more than a stall.
            let kinds =
                [(false, if loops.depth(id) > 0 { all } else { unsaved }), (true, self.machine.predicates.into())];
            let pressure = |(kind, count)| {
                Pressure::new(&block.insts, &liveness.leaving[id], count, |value| is_predicate[value] == kind)
            };
            let mut pressures: Vec<Pressure> =
                kinds.into_iter().filter(|&(_, count)| count > 0).map(pressure).collect();
            let schedule = list::schedule(&self.machine, &tasks, &dependences, &mut pressures).bundles;
            block.insts = permuted(std::mem::take(&mut block.insts), schedule.into_iter().flatten());
            block.insts.pop();
        }
    }

    /// How many cycles `insts`, the last of `block`, take with its exit when they are scheduled by themselves.
    pub(super) fn cycles_in_sequence(&self, insts: &[Inst], block: &Block) -> u32 {
        self.schedule_alone(insts, block, None).cycles
    }

    /// The schedule of `insts` and then the exit of `block`, within so many `registers` if that is given.
    pub(super) fn schedule_alone(&self, insts: &[Inst], block: &Block, registers: Option<usize>) -> list::Schedule {
        let insts: Vec<Inst> = insts.iter().cloned().chain([block.exit_inst()]).collect();
        let tasks = self.tasks(&insts);
        let leaving: Vec<_> = block.final_uses().unique().map(|value| (value, 0)).collect();
        let mut pressure = registers.map(|count| Pressure::new(&insts, &leaving, count, |_| true));
        list::schedule(
            &self.machine,
            &tasks,
            &Dependences::of(&insts, &tasks, &block.order, Value::ZERO),
            pressure.as_mut_slice(),
        )
    }

    /// Pairs of a value and the one that should take over its register, which it can only if the first is dead by then.
    fn handovers(&self, routine: &Routine, cfg: &Cfg, id: BlockId) -> Vec<(Value, Value)> {
        let block = &routine.blocks[id];
        let onward = cfg.successors(id).iter().map(|&next| &routine.blocks[next]).filter(|next| next.insts.is_empty());
        let edges = onward.chain([block]).flat_map(|block| &block.edges);
        let passed =
            edges.flat_map(|edge| routine.blocks[edge.block].params.iter().copied().zip(edge.args.iter().copied()));
        let tied = block
            .insts
            .iter()
            .flat_map(|inst| self.ties(inst).into_iter().map(|(def, used)| (inst.uses[used], inst.defs[def])));
        passed.chain(tied).filter(|&(old, _)| !old.is_fixed() && routine.values[old].is_none()).collect()
    }

    /// Packs a block's instructions into bundles. `order` is its memory order.
    pub(super) fn pack(&self, insts: Vec<Inst<Register>>, order: &[Order]) -> Result<Vec<Vec<Inst<Register>>>> {
        let zero = self.machine.convention.zero;
        let tasks = self.tasks(&insts);
        let bundles =
            list::schedule(&self.machine, &tasks, &Dependences::of(&insts, &tasks, order, zero), &mut []).bundles;
        if cfg!(debug_assertions) {
            check::check(&self.machine, &insts, order, &bundles)?;
        }
        let mut insts: Vec<Option<Inst<Register>>> =
            insts.into_iter().map(|inst| Some(inst).filter(|inst| inst.kind != Kind::Fence)).collect();
        let packed = bundles
            .into_iter()
            .map(|bundle| bundle.into_iter().filter_map(|index| insts[index].take()).collect::<Vec<_>>());
        Ok(packed.filter(|bundle| !bundle.is_empty()).collect())
    }

    pub(super) fn tasks<R: Copy>(&self, insts: &[Inst<R>]) -> Vec<Task> {
        let task = |inst: &Inst<R>| {
            let id = match inst.kind {
                Kind::Machine(id) | Kind::Guarded(id, _) | Kind::Control(id) => id,
                Kind::Constant => self.repertoire.get(Role::Immediate).instruction,
                Kind::Call(_) | Kind::SystemCall | Kind::Fence => self.control.call.instruction,
            };
            let instruction = &self.machine.instructions[id];
            let guarded = matches!(inst.kind, Kind::Guarded(..));
            Task {
                unit: instruction.unit,
                demand: instruction.unit_demand() as usize,
                occupancy: instruction.occupancy,
                issue_cycles: instruction.issue_cycles + u32::from(guarded),
                latency: instruction.latency + u32::from(guarded),
                release: inst.cycle.unwrap_or(0),
                // A system call reads registers that its operands do not name.
                alone: guarded || id == self.control.system_call.instruction,
            }
        };
        insts.iter().map(task).collect()
    }
}

fn permuted<T>(items: Vec<T>, order: impl IntoIterator<Item = usize>) -> Vec<T> {
    let mut items: Vec<Option<T>> = items.into_iter().map(Some).collect();
    order.into_iter().filter_map(|index| items[index].take()).collect()
}
