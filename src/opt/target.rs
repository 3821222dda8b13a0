//! What the passes need to know of a machine. Custom instructions are left out, so that a machine and all its
//! extensions get the same program.

use rustc_hash::FxHashMap;

use crate::ir::{Graph, NodeId, Op};
use crate::machine::{ImmediateField, Instruction, Machine};

/// What one operation takes, spelled out if the machine lacks it.
#[derive(Clone, Copy)]
struct Timing {
    native: bool,
    issue: u32,
    latency: u32,
}

pub struct Target {
    timings: FxHashMap<Op, Timing>,
    immediates: FxHashMap<Op, ImmediateField>,
    shifted_adds: Vec<u32>,
    /// How many simple operations issue in a cycle.
    pub width: u32,
    pub memory_ports: u32,
    pub branch_penalty: u32,
    /// Whether loads and stores can be given a condition at no cost.
    pub predicates: bool,
    /// Whether a test at run time may tell a loop's arrays apart.
    pub tests_overlap: bool,
    /// How many registers hold values.
    pub registers: u32,
    /// How many of those survive a call.
    pub saved_registers: u32,
}

impl Target {
    pub fn of(machine: &Machine) -> Self {
        let timing = |instruction: &Instruction| Timing {
            native: true,
            issue: instruction.issue_cycles.max(instruction.occupancy),
            latency: instruction.latency,
        };
        let mut timings: FxHashMap<Op, Timing> = Op::ARITHMETIC
            .iter()
            .map(|&(op, _)| (op, machine.instruction_for(op).map_or_else(|| spelled_out(op, machine), timing)))
            .collect();
        let mut immediates = FxHashMap::default();
        let (mut memory_ports, mut shifted_adds) = (1, Vec::new());
        for instruction in machine.instructions.values().filter(|instruction| !instruction.custom) {
            let operations: Vec<Op> = instruction.does.operations().collect();
            match (&operations[..], &instruction.immediates[..]) {
                (&[Op::Add, Op::LOAD_WORD], &[field]) => {
                    immediates.insert(Op::LOAD_WORD, field);
                    timings.insert(Op::LOAD_WORD, timing(instruction));
                    memory_ports = machine.units[instruction.unit].count;
                }
                (&[op], &[field]) if op.is_pure() && instruction.inputs == 1 && !field.relative => {
                    immediates.entry(op).or_insert(field);
                }
                (&[Op::Shl, Op::Add], []) => {
                    let graph = &instruction.does.graph;
                    shifted_adds.extend(graph.iter().filter_map(|(node, _)| graph.as_constant(node)));
                }
                _ => {}
            }
        }
        let adders = machine.instruction_for(Op::Add).map_or(1, |add| machine.units[add.unit].count);
        let convention = &machine.convention;
        Self {
            timings,
            immediates,
            shifted_adds,
            width: machine.slots.min(adders).max(1),
            memory_ports,
            predicates: machine
                .instructions
                .values()
                .any(|it| !it.custom && it.does.graph.iter().any(|(_, node)| node.op == Op::Nowhere)),
            tests_overlap: machine.memory.rtmd,
            branch_penalty: machine.branch_penalty,
            registers: machine.registers.len().saturating_sub(convention.reserved.len() + 3) as u32,
            saved_registers: convention.callee_saved.len() as u32,
        }
    }

    fn timing(&self, op: Op) -> Timing {
        let simple = Timing { native: true, issue: 1, latency: 1 };
        let load = || self.timings.get(&Op::LOAD_WORD).copied().unwrap_or(Timing { latency: 2, ..simple });
        match op {
            Op::Load { .. } => load(),
            Op::Lookup(_) => Timing { native: false, issue: load().issue + 2, latency: load().latency + 2 },
            Op::Call | Op::SystemCall => Timing { native: true, issue: CALL_CYCLES, latency: CALL_CYCLES },
            Op::CallHigh | Op::Opaque | Op::Barrier | Op::Param => Timing { native: true, issue: 0, latency: 0 },
            _ => self.timings.get(&op).copied().unwrap_or(simple),
        }
    }

    /// Whether one instruction does `op`.
    pub fn has(&self, op: Op) -> bool {
        self.timing(op).native
    }

    /// The issue cycles of `op` on one unit.
    pub fn cost(&self, op: Op) -> u32 {
        self.timing(op).issue
    }

    /// Roughly how many instructions `op` becomes.
    pub fn size(&self, op: Op) -> u32 {
        match op {
            Op::Call | Op::SystemCall => 4,
            _ if self.has(op) => self.cost(op).min(1),
            _ if op.runtime_routine().is_some() => 4,
            _ => self.cost(op),
        }
    }

    /// Whether one instruction shifts a register left by `amount` and adds another.
    pub fn adds_shifted(&self, amount: u32) -> bool {
        self.shifted_adds.contains(&amount)
    }

    pub fn latency(&self, op: Op) -> u32 {
        self.timing(op).latency
    }

    /// Whether an instruction applies `op` to a register and `value`.
    pub fn fits(&self, op: Op, value: u32) -> bool {
        self.immediates.get(&op).is_some_and(|field| field.fits(value))
    }

    /// The part of `offset` that a load or a store can add to its base.
    pub fn near_part(&self, offset: u32) -> u32 {
        self.immediates.get(&Op::LOAD_WORD).map_or(0, |field| field.truncate(offset))
    }

    pub fn is_near(&self, offset: u32) -> bool {
        self.near_part(offset) == offset
    }

    /// Whether `node` is a base plus an offset that an access can add by itself.
    pub fn folds_into_access(&self, graph: &Graph, node: NodeId) -> bool {
        graph.with_constant(node, Op::Add).is_some_and(|(_, offset)| self.is_near(offset))
    }
}

/// A guess at a call to a short routine, with its arguments.
const CALL_CYCLES: u32 = 30;

/// A guess at what code generation makes of an operation that the machine lacks.
fn spelled_out(op: Op, machine: &Machine) -> Timing {
    let cycles = match op {
        Op::Eq | Op::Ne | Op::GeS | Op::GeU => 2,
        Op::Rotr | Op::Abs => 3,
        Op::Select | Op::MinS | Op::MinU | Op::MaxS | Op::MaxU if machine.instruction_for(Op::Select).is_none() => {
            2 + machine.branch_penalty / 2
        }
        Op::Bswap => 10,
        Op::Clz | Op::Ctz | Op::Popcount => 16,
        Op::MulHs | Op::MulHu => 16 * CALL_CYCLES,
        _ if op.runtime_routine().is_some() => 4 * CALL_CYCLES,
        _ => 2,
    };
    Timing { native: false, issue: cycles, latency: cycles }
}
