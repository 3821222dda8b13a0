//! Operations that the base machine does by calling the runtime, such as soft float. Their cycles show in the routine's
//! own blocks, and are saved in the block that calls it.

use rustc_hash::FxHashMap;

use super::hot::Profiled;
use crate::ir::{Function, Graph, NodeId, Op, SymbolId};
use crate::machine::Machine;

/// A routine in one run.
#[derive(Clone, Copy, Debug)]
pub(super) struct Routine {
    pub function: SymbolId,
    pub cycles: f64,
    pub cycles_a_call: f64,
}

/// The routines that ran in one program, by the operation that each stands in for.
pub(super) struct Routines(FxHashMap<Op, Routine>);

impl Routines {
    pub fn of(program: &Profiled, machine: &Machine) -> Self {
        let routine = |&(op, _): &(Op, &str)| {
            let function =
                program.module.find(op.runtime_routine().filter(|_| machine.instruction_for(op).is_none())?)?;
            let blocks = || program.blocks.iter().filter(move |block| block.function == function);
            let calls = blocks().find(|block| block.block == Function::ENTRY)?.executions.max(1);
            let cycles = blocks().map(|block| block.cycles.0).sum::<u64>() as f64;
            Some((op, Routine { function, cycles, cycles_a_call: cycles / calls as f64 }))
        };
        Self(Op::ARITHMETIC.iter().filter_map(routine).collect())
    }

    /// The places among `nodes` that call one.
    pub fn called_by(&self, graph: &Graph, nodes: &[NodeId]) -> FxHashMap<u32, Routine> {
        (0..).zip(nodes).filter_map(|(site, &node)| Some((site, *self.0.get(&graph[node].op)?))).collect()
    }
}
