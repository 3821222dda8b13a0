//! The branches, jumps, calls and system calls of a machine, found in its description by what they do.

use super::mir::{Immediate, Inst, Test};
use super::repertoire::lacking;
use super::template::Template;
use crate::error::Result;
use crate::ir::{Formula, NodeId, Op};
use crate::machine::{InstructionId, Machine};

/// What a branch compares its first register with.
#[derive(Clone, Copy, PartialEq)]
enum Right {
    Register,
    Field,
    Const(u32),
    /// Zero, and the register is a predicate.
    Predicate,
}

struct Branch {
    op: Op,
    right: Right,
    template: Template,
}

/// The instructions that change the flow of control.
pub struct Control {
    branches: Vec<Branch>,
    pub jump: Template,
    pub call: Template,
    pub jump_to_register: Template,
    pub call_register: Template,
    pub system_call: Template,
}

impl Control {
    pub fn new(machine: &Machine) -> Result<Self> {
        let mut branches = Vec::new();
        // By whether the target is a register, and then by whether the return address is kept.
        let mut jumps: [[Option<Template>; 2]; 2] = Default::default();
        let mut system_call = None;
        for (id, instruction) in machine.instructions.iter().filter(|(_, instruction)| instruction.ties.is_empty()) {
            let Formula { graph, outputs, effects } = &instruction.does;
            let template = |leaves: &[Op]| Template::new(id, instruction, leaves, &[]);
            let links = matches!(outputs[..], [output] if graph[output].op == Op::NextPc);
            let &[effect] = effects.as_slice() else { continue };
            let target = graph[effect].args.last().map(|&target| graph[target].op);
            match (graph[effect].op, target) {
                (Op::SystemCall, _) if outputs.is_empty() => system_call = Some(template(&[])),
                (Op::Branch, Some(target @ Op::Immediate(_))) if outputs.is_empty() => {
                    if let Some((op, right, mut leaves)) = comparison(&instruction.does, graph[effect].args[0]) {
                        let right = match right {
                            _ if instruction.predicates.is_empty() => right,
                            Right::Const(0) if op.is_commutative() => Right::Predicate,
                            _ => continue,
                        };
                        leaves.insert(0, target);
                        branches.push(Branch { op, right, template: template(&leaves) });
                    }
                }
                (Op::Jump, _) if (links || outputs.is_empty()) && instruction.predicates.is_empty() => {
                    let Some(leaf) = target_operand(&instruction.does, graph[effect].args[0]) else { continue };
                    let [plain, linking] = &mut jumps[usize::from(matches!(leaf, Op::Input(_)))];
                    if links {
                        linking.get_or_insert(template(&[leaf]));
                    }
                    if plain.is_none() || !links {
                        *plain = Some(template(&[leaf]));
                    }
                }
                _ => {}
            }
        }
        let [[jump, call], [jump_to_register, call_register]] = jumps;
        let needed = |found: Option<Template>, what: &str| found.ok_or_else(|| lacking(machine, what));
        let control = Self {
            branches,
            call: needed(call, "a call: `rd = next; pc = target`")?,
            jump: needed(jump, "a jump")?,
            call_register: needed(call_register, "a call through a register: `rd = next; pc = rs1`")?,
            jump_to_register: needed(jump_to_register, "a jump through a register")?,
            system_call: needed(system_call, "a system call")?,
        };
        if [None, Some(0)].into_iter().any(|immediate| control.can_decide(Test::of_words(Op::Ne, immediate))) {
            Ok(control)
        } else {
            Err(lacking(machine, "a branch on equality: `if (rs1 != rs2) pc = target`"))
        }
    }

    /// The branch that is taken when `test` holds. Its first immediate is the target.
    pub fn branch(&self, test: Test) -> Option<&Template> {
        let takes = |branch: &&Branch| match (branch.right, test.immediate) {
            (right, _) if test.on_predicate => right == Right::Predicate,
            (Right::Register, None) => true,
            (Right::Field, Some(value)) => branch.template.fields[1].fits(value),
            (Right::Const(constant), Some(value)) => constant == value,
            _ => false,
        };
        self.branches.iter().filter(|branch| branch.op == test.op).find(takes).map(|branch| &branch.template)
    }

    /// The branch with the same operands that is taken exactly when `instruction` is not.
    pub fn opposite(&self, instruction: InstructionId) -> Option<InstructionId> {
        let own = self.branches.iter().find(|branch| branch.template.instruction == instruction)?;
        let opposes = |other: &&Branch| {
            Some(other.op) == own.op.negated()
                && other.right == own.right
                && other.template.has_operands_of(&own.template)
        };
        self.branches.iter().find(opposes).map(|other| other.template.instruction)
    }

    /// Whether there is a branch for `test` or for its negation.
    pub fn can_decide(&self, test: Test) -> bool {
        self.branch(test).or(self.branch(test.negated())).is_some()
    }

    /// A branch to `target` when `test` holds of `registers`.
    pub fn branch_to<R: Copy>(&self, test: Test, zero: R, registers: &[R], target: Immediate) -> Option<Inst<R>> {
        Some(self.branch(test)?.inst(zero, zero, registers, &[target, Immediate::Number(test.immediate.unwrap_or(0))]))
    }
}

fn comparison(does: &Formula, condition: NodeId) -> Option<(Op, Right, Vec<Op>)> {
    let node = &does.graph[condition];
    let leaves: Vec<Op> = node.args.iter().map(|&arg| does.graph[arg].op).collect();
    match (node.op, &leaves[..]) {
        (Op::Input(_), _) => Some((Op::Ne, Right::Const(0), vec![node.op])),
        (op, _) if op.negated().is_none() => None,
        (op, [Op::Input(_), Op::Input(_)]) => Some((op, Right::Register, leaves)),
        (op, [Op::Input(_), Op::Immediate(_)]) => Some((op, Right::Field, leaves)),
        (op, &[left @ Op::Input(_), Op::Const(value)]) => Some((op, Right::Const(value), vec![left])),
        _ => None,
    }
}

/// The operand that an aligned target equals when any offset is zero.
fn target_operand(does: &Formula, mut target: NodeId) -> Option<Op> {
    let graph = &does.graph;
    if let Some((unmasked, _)) = graph.with_constant(target, Op::And).filter(|(_, mask)| mask | 3 == u32::MAX) {
        target = unmasked;
    }
    if let Some((base, _)) =
        graph.as_binary(target, Op::Add).filter(|&(_, offset)| matches!(graph[offset].op, Op::Immediate(_)))
    {
        target = base;
    }
    Some(graph[target].op).filter(|leaf| matches!(leaf, Op::Input(_) | Op::Immediate(_)))
}
