//! Shows that a machine can do every primitive operation, by covering each, and prices those that it must spell out.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::candidates::Action;
use super::rules::SLOT;
use super::{Selector, Setting};
use crate::codegen::Backend;
use crate::error::Result;
use crate::ir::{Block, Exit, Function, Line, NodeId, Op, SymbolId, Table, Width};

/// A rough figure for a routine of the runtime, such as a multiply in software.
const ROUTINE_CYCLES: u32 = 60;

impl Backend {
    pub(in crate::codegen) fn price_expansions(&self) -> Result<FxHashMap<&'static str, u32>> {
        let loads = Width::ALL
            .into_iter()
            .flat_map(|width| [false, width != Width::Word].map(|signed| Op::Load { width, signed }));
        let others = loads.chain(Width::ALL.map(Op::Store)).chain([Op::Lookup(Table::new(&[0, 1 << 20]))]);
        let missing = Op::ARITHMETIC.into_iter().map(|(op, _)| op).chain(others).filter(|&op| !self.rules.has(op));
        missing.map(|op| Ok((op.name(), SLOT * self.cycles_of(op)? + SLOT / 4))).collect()
    }

    pub(super) fn expansion_price(&self, op: Op) -> u32 {
        self.expansion_prices.get(op.name()).copied().unwrap_or(4 * SLOT)
    }

    /// The cycles that `op` takes to issue in a loop, where its constants are in registers already.
    fn cycles_of(&self, op: Op) -> Result<u32> {
        let mut function = Function::default();
        let params: Vec<NodeId> = (0..op.arity().unwrap_or(0)).map(|_| function.graph.leaf(Op::Param)).collect();
        let nodes = vec![function.graph.push(op, &params, Line::default())];
        let exit = Exit::Return(if op.has_value() { nodes.clone() } else { Vec::new() });
        function.blocks.push(Block { params, nodes, exit });
        let setting =
            Setting { selector: Selector::Graph, aliases: &|_| None, routines: &|_| SymbolId::new(0), hot: true };
        let cycles = |action: &Action| match action {
            Action::Rule(rule, _) => {
                let instruction = &self.machine.instructions[self.rules.instruction(*rule)];
                instruction.issue_cycles.max(instruction.occupancy)
            }
            Action::Guarded(_) => (3 + self.machine.branch_penalty).div_ceil(2),
            Action::Builtin => ROUTINE_CYCLES,
            Action::Expand | Action::Exit(_) => 0,
        };
        Ok(self.select(&function, &setting)?.steps[Function::ENTRY]
            .iter()
            .map(|step| cycles(&step.choice.action))
            .sum())
    }
}
