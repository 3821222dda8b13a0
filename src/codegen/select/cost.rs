//! What a formula costs on a machine, by the machine's own cover of it.

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;

use super::candidates::Action;
use super::rules::SLOT;
use super::{Selector, Setting};
use crate::codegen::Backend;
use crate::error::Result;
use crate::ir::{Block, Builder, Exit, Formula, Function, Graph, Line, NodeId, Op, SymbolId, Table, Width};

/// A rough figure for a routine of the runtime, such as a multiply in software.
const ROUTINE_CYCLES: u32 = 60;

/// The cost of a piece of code in a loop, where its constants are in registers already.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    pub instructions: u32,
    /// The cycles that they take to issue, one after another.
    pub issue_cycles: u32,
    /// The longest path from the inputs to a result.
    pub latency: u32,
}

impl Backend {
    /// What the machine takes for `formula`. Each immediate counts as a small constant.
    pub fn cost(&self, formula: &Formula) -> Cost {
        // Every primitive was shown to have a cover when the back end was made.
        self.try_cost(formula).unwrap_or_default()
    }

    fn try_cost(&self, formula: &Formula) -> Result<Cost> {
        let function = as_function(formula);
        let setting =
            Setting { selector: Selector::Graph, aliases: &|_| None, routines: &|_| SymbolId::new(0), hot: true };
        let selection = self.select(&function, &setting)?;
        let mut total = Cost::default();
        let mut ready: SecondaryMap<NodeId, u32> = SecondaryMap::new();
        for step in &selection.steps[Function::ENTRY] {
            let start = step.choice.reads.iter().map(|&read| ready[read]).max().unwrap_or(0);
            let mut results = step.node.as_slice();
            let (instructions, issue_cycles, latency) = match &step.choice.action {
                Action::Rule(rule, matched) => {
                    results = &matched.roots;
                    let instruction = &self.machine.instructions[self.rules.instruction(*rule)];
                    (1, instruction.issue_cycles.max(instruction.occupancy), instruction.latency)
                }
                Action::Guarded(_) => {
                    let cycles = (3 + self.machine.branch_penalty).div_ceil(2);
                    (2, cycles, cycles)
                }
                Action::Builtin => (ROUTINE_CYCLES, ROUTINE_CYCLES, ROUTINE_CYCLES),
                Action::Expand | Action::Exit(_) => continue,
            };
            results.iter().for_each(|&result| ready[result] = start + latency);
            total.instructions += instructions;
            total.issue_cycles += issue_cycles;
            total.latency = total.latency.max(start + latency);
        }
        Ok(total)
    }

    /// Shows that the machine can do every primitive operation, and prices those that it must spell out.
    pub(in crate::codegen) fn price_expansions(&self) -> Result<FxHashMap<&'static str, u32>> {
        let loads = Width::ALL
            .into_iter()
            .flat_map(|width| [false, width != Width::Word].map(|signed| Op::Load { width, signed }));
        let others = loads.chain(Width::ALL.map(Op::Store)).chain([Op::Lookup(Table::new(&[0, 1 << 20]))]);
        let missing = Op::ARITHMETIC.into_iter().map(|(op, _)| op).chain(others).filter(|&op| !self.rules.has(op));
        let price = |op: Op| {
            let mut graph = Graph::default();
            let inputs: Vec<NodeId> =
                (0..op.arity().unwrap_or(0)).map(|index| graph.leaf(Op::Input(index as u8))).collect();
            let node = [graph.push(op, &inputs, Line::default())];
            let (outputs, effects) = node.split_at(usize::from(op.has_value()));
            Ok((op.name(), SLOT * self.try_cost(&Formula::new(&graph, outputs, effects))?.issue_cycles + SLOT / 4))
        };
        missing.map(price).collect()
    }

    pub(super) fn expansion_price(&self, op: Op) -> u32 {
        self.expansion_prices.get(op.name()).copied().unwrap_or(4 * SLOT)
    }
}

fn as_function(formula: &Formula) -> Function {
    let mut function = Function::default();
    let mut builder = Builder::new(&mut function.graph);
    let params: Vec<NodeId> = (0..formula.input_count()).map(|_| builder.op(Op::Param, &[])).collect();
    let copies = formula.build(&mut builder, |builder, leaf| match leaf {
        Op::Input(index) => params[usize::from(index)],
        Op::Const(value) => builder.constant(value),
        _ => builder.constant(5),
    });
    let exit = Exit::Return(formula.outputs.iter().map(|output| copies[output.index()]).collect());
    let nodes = builder.take_added();
    function.blocks.push(Block { params, nodes, exit });
    function
}
