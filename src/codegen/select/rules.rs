//! The selector's rules: a pattern and a price for each variant of each instruction.

use cranelift_entity::PrimaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::codegen::variants::Variant;
use crate::ir::{Op, Pattern, id};
use crate::machine::{Instruction, InstructionId, Machine};

id! {
    /// A rule of a machine.
    RuleId, "rule"
}

/// The price of one issue slot. Smaller amounts weigh latency and break ties.
pub const SLOT: u32 = 64;

pub struct Rule {
    pub variant: Variant,
    pub pattern: Pattern,
    pub price: u32,
}

pub struct Rules {
    pub all: PrimaryMap<RuleId, Rule>,
    by_first_op: FxHashMap<Op, Vec<RuleId>>,
    native: FxHashSet<Op>,
}

impl Rules {
    pub fn new(variants: Vec<Variant>, price: impl Fn(InstructionId) -> u32) -> Self {
        let mut rules =
            Self { all: PrimaryMap::new(), by_first_op: FxHashMap::default(), native: FxHashSet::default() };
        for variant in variants {
            let does = &variant.does;
            let selectable = does.operations().all(|op| op.is_pure() || op.access_width().is_some());
            let Some(pattern) = Pattern::new(does).filter(|_| selectable) else { continue };
            let inputs = does.graph.iter().filter(|(_, node)| matches!(node.op, Op::Input(_))).count();
            if does.graph.len() == inputs + 1 && pattern.first_op().arity() == Some(inputs) {
                rules.native.insert(pattern.first_op());
            }
            rules.by_first_op.entry(pattern.first_op()).or_default().push(rules.all.next_key());
            rules.all.push(Rule { price: price(variant.instruction), variant, pattern });
        }
        rules
    }

    pub fn starting_at(&self, op: Op) -> &[RuleId] {
        self.by_first_op.get(&op).map_or(&[], Vec::as_slice)
    }

    /// Whether one instruction does `op` on any operands.
    pub fn has(&self, op: Op) -> bool {
        self.native.contains(&op)
    }

    pub fn instruction(&self, rule: RuleId) -> InstructionId {
        self.all[rule].variant.instruction
    }
}

/// A single-issue core hides most latency behind other work; a wide one has less of that to spare.
pub fn price(machine: &Machine, instruction: &Instruction) -> u32 {
    let stall = if machine.slots == 1 { SLOT / 4 } else { SLOT * 2 / 3 };
    let held = instruction.issue_cycles.max(instruction.occupancy);
    let scarcity = (machine.slots / machine.units[instruction.unit].count.max(1)).min(4);
    SLOT * held
        + stall * instruction.latency.saturating_sub(held)
        + scarcity
        + u32::from(instruction.custom)
        + 4 * instruction.ties.len() as u32
}

/// The input and the immediate of `instruction` that it uses only to add them, as an access does.
pub fn base_and_offset(instruction: &Instruction) -> Option<(usize, usize)> {
    let graph = &instruction.does.graph;
    let used_once = |leaf| {
        graph
            .iter()
            .flat_map(|(_, node)| &node.args)
            .chain(&instruction.does.outputs)
            .filter(|&&arg| arg == leaf)
            .count()
            == 1
    };
    graph.iter().find_map(|(id, _)| {
        let (base, offset) = graph.as_binary(id, Op::Add)?;
        let (Op::Input(input), Op::Immediate(index)) = (graph[base].op, graph[offset].op) else { return None };
        let field = instruction.immediates[usize::from(index)];
        let plain = field.signed && field.shift == 0 && !field.relative && instruction.ties.is_empty();
        (plain && used_once(base) && used_once(offset)).then_some((input.into(), index.into()))
    })
}
