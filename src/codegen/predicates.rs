//! Puts conditions in predicate registers, on a machine that has them.
//!
//! Selection goes by meaning alone. Here each instruction that has a twin with predicate operands gets that twin beside
//! it, conversions are added where an operand is in the wrong kind of register, and what is then unused is dropped.

use cranelift_entity::SecondaryMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Backend;
use super::mir::{Block, Exit, Immediate, Inst, Kind, Routine, Test, Value};
use super::repertoire::lacking;
use super::variants::Variant;
use crate::error::Result;
use crate::ir::{Cfg, Op};
use crate::machine::{Instruction, InstructionId, Machine, Role, formula_text};

/// The instructions that move a value into, out of and among the predicate registers.
#[derive(Clone, Copy)]
pub struct Conversions {
    pub set: InstructionId,
    pub get: InstructionId,
    pub copy: InstructionId,
}

#[derive(Default)]
pub struct Predicates {
    /// For each instruction, those of the same meaning that have predicate operands, itself included.
    twins: SecondaryMap<InstructionId, Vec<InstructionId>>,
    /// Whether an instruction of the same meaning works on words alone.
    has_word_form: SecondaryMap<InstructionId, bool>,
    pub conversions: Option<Conversions>,
}

impl Predicates {
    pub fn new(machine: &Machine) -> Result<Self> {
        let mut predicates = Self::default();
        if machine.predicates == 0 {
            return Ok(predicates);
        }
        let meaning = |it: &Instruction| (formula_text(&it.does), it.inputs, it.immediates.len());
        let families = machine.instructions.keys().into_group_map_by(|&id| meaning(&machine.instructions[id]));
        for family in families.values() {
            let twins = family.iter().copied().filter(|&id| !machine.instructions[id].predicates.is_empty());
            for &id in family {
                predicates.twins[id] = twins.clone().collect();
                predicates.has_word_form[id] = predicates.twins[id].len() < family.len();
            }
        }
        let find = |does: &str, roles: &[Role]| {
            let family = families.get(&(does.to_owned(), 1, 0)).into_iter().flatten();
            family.copied().find(|&id| machine.instructions[id].predicates == roles).ok_or_else(|| {
                lacking(machine, &format!("`{does}` with {} among its `predicates`", roles.iter().join(" and ")))
            })
        };
        let (result, operand) = (Role::Output(0), Role::Input(0));
        predicates.conversions = Some(Conversions {
            set: find("rd = rs1 != 0", &[result])?,
            get: find("rd = rs1", &[operand])?,
            copy: find("rd = rs1", &[result, operand])?,
        });
        Ok(predicates)
    }

    /// Whether the selector may take `variant` for any operands, knowing nothing of the kinds of register.
    pub fn is_selectable(&self, variant: &Variant, instruction: &Instruction) -> bool {
        let suits = |&role: &Role| match role {
            Role::Input(index) => variant.inputs[usize::from(index)].is_none() && only_tests(instruction, index),
            _ => true,
        };
        instruction.predicates.is_empty()
            || !self.has_word_form[variant.instruction] && instruction.predicates.iter().all(suits)
    }
}

/// Whether all that `instruction` asks of an input is whether it is zero.
fn only_tests(instruction: &Instruction, input: u8) -> bool {
    let graph = &instruction.does.graph;
    let is_input = |node: &crate::ir::NodeId| graph[*node].op == Op::Input(input);
    let tests = |node: &crate::ir::Node| match node.op {
        Op::Select | Op::Branch => !node.args[1..].iter().any(is_input),
        Op::Eq | Op::Ne if graph.as_constant(node.args[1]) == Some(0) => true,
        _ => !node.args.iter().any(is_input),
    };
    !instruction.does.outputs.iter().any(is_input) && graph.iter().all(|(_, node)| tests(node))
}

/// A predicate that says whether some word is not zero.
#[derive(Clone, Copy)]
struct Truth {
    predicate: Value,
    /// Whether the word is 0 or 1, and so has the predicate's own value.
    exact: bool,
}

struct Rewriter<'a> {
    backend: &'a Backend,
    conversions: Conversions,
    routine: &'a mut Routine,
    /// The words that some instruction takes only as a predicate.
    wanted: SecondaryMap<Value, bool>,
    truths: FxHashMap<Value, Truth>,
    insts: Vec<Inst>,
}

impl Backend {
    pub(super) fn use_predicates(&self, routine: &mut Routine) {
        let Some(conversions) = self.predicates.conversions else { return };
        let (cfg, mut wanted) = (routine.cfg(), SecondaryMap::new());
        for inst in routine.blocks.values().flat_map(|block| &block.insts) {
            self.predicate_uses(inst).for_each(|index| wanted[inst.uses[index]] = true);
        }
        let (truths, insts) = Default::default();
        let mut rewriter = Rewriter { backend: self, conversions, routine, wanted, truths, insts };
        for &id in cfg.reverse_postorder() {
            let block = std::mem::take(&mut rewriter.routine.blocks[id]);
            rewriter.routine.blocks[id] = rewriter.block(block);
        }
        self.drop_unused(routine, &cfg);
    }

    /// Which operands of `inst` are predicates.
    pub(super) fn predicate_uses<R: Copy>(&self, inst: &Inst<R>) -> impl Iterator<Item = usize> + '_ {
        let roles = inst.instruction().into_iter().flat_map(|id| &self.machine.instructions[id].predicates);
        roles.filter_map(|&role| if let Role::Input(index) = role { Some(index.into()) } else { None })
    }

    pub(super) fn writes_predicate(&self, inst: &Inst) -> bool {
        inst.instruction().is_some_and(|id| self.machine.instructions[id].predicates.contains(&Role::Output(0)))
    }

    /// Whether each value lives in a predicate register.
    pub(super) fn predicate_values(&self, routine: &Routine, cfg: &Cfg) -> SecondaryMap<Value, bool> {
        let mut found = SecondaryMap::new();
        for block in
            cfg.reverse_postorder().iter().map(|&id| &routine.blocks[id]).filter(|_| self.machine.predicates > 0)
        {
            block.insts.iter().filter(|inst| self.writes_predicate(inst)).for_each(|inst| found[inst.defs[0]] = true);
            for edge in &block.edges {
                routine.blocks[edge.block]
                    .params
                    .iter()
                    .zip(&edge.args)
                    .for_each(|(&to, &from)| found[to] = found[from]);
            }
        }
        found
    }

    fn drop_unused(&self, routine: &mut Routine, cfg: &Cfg) {
        let mut used: SecondaryMap<Value, bool> = SecondaryMap::new();
        for &id in cfg.reverse_postorder().iter().rev() {
            let block = &mut routine.blocks[id];
            block.final_uses().for_each(|value| used[value] = true);
            block.insts.reverse();
            block.insts.retain(|inst| {
                let is_pure = matches!(inst.kind, Kind::Machine(id) if self.machine.instructions[id].does.is_pure());
                let needed =
                    !is_pure || !inst.cells.is_empty() || inst.defs.iter().any(|&def| def.is_fixed() || used[def]);
                inst.uses.iter().filter(|_| needed).for_each(|&value| used[value] = true);
                needed
            });
            block.insts.reverse();
        }
    }
}

impl Rewriter<'_> {
    fn block(&mut self, mut block: Block) -> Block {
        block.params.iter().for_each(|&param| self.test_if_wanted(param));
        for inst in std::mem::take(&mut block.insts) {
            let defs = inst.defs.clone();
            self.instruction(inst);
            defs.into_iter().for_each(|def| self.test_if_wanted(def));
        }
        if let Exit::Branch(Test { op: op @ (Op::Eq | Op::Ne), immediate, .. }) = block.exit
            && let (&[word], Some(0)) | (&[word, Value::ZERO], None) = (&block.exit_uses[..], immediate)
            && let Some(&Truth { predicate, exact: true }) = self.truths.get(&word)
            && let test = (Test { op, immediate: Some(0), on_predicate: true })
            && self.backend.control.can_decide(test)
        {
            (block.exit, block.exit_uses) = (Exit::Branch(test), smallvec::smallvec![predicate]);
        }
        Block { insts: std::mem::take(&mut self.insts), ..block }
    }

    /// A word is tested where it is made, so that a loop does not test an invariant again and again.
    fn test_if_wanted(&mut self, word: Value) {
        if self.wanted[word] && !word.is_fixed() && !self.truths.contains_key(&word) {
            let predicate = self.test(word);
            self.truths.insert(word, Truth { predicate, exact: false });
        }
    }

    fn test(&mut self, word: Value) -> Value {
        let predicate = self.routine.values.push(None);
        self.insts.push(Inst::new(Kind::Machine(self.conversions.set), &[predicate], &[word]));
        predicate
    }

    fn instruction(&mut self, inst: Inst) {
        let Kind::Machine(own) = inst.kind else { return self.insts.push(inst) };
        let twins = self.backend.predicates.twins[own].iter().filter(|&&twin| twin == own || self.suits(twin, &inst));
        let (of_predicates, of_words): (Vec<Inst>, Vec<Inst>) = twins
            .map(|&twin| Inst { kind: Kind::Machine(twin), ..inst.clone() })
            .partition(|twin| self.backend.writes_predicate(twin));
        let has_word_form = !self.backend.writes_predicate(&inst);
        if let Some(mut twin) = of_predicates.into_iter().next().filter(|_| !has_word_form || inst.cells.is_empty()) {
            let predicate = self.routine.values.push(None);
            let word = std::mem::replace(&mut twin.defs[0], predicate);
            self.emit(twin);
            self.truths.extend((!word.is_fixed()).then_some((word, Truth { predicate, exact: true })));
            if !has_word_form {
                return self.insts.push(Inst::new(Kind::Machine(self.conversions.get), &[word], &[predicate]));
            }
        }
        self.emit(of_words.into_iter().next().unwrap_or(inst));
    }

    /// Whether `twin` can stand for `inst` with the predicates that there are.
    fn suits(&self, twin: InstructionId, inst: &Inst) -> bool {
        let twin = &self.backend.machine.instructions[twin];
        let is_there = |&role: &Role| match role {
            Role::Input(index) => {
                let truth = self.truths.get(&inst.uses[usize::from(index)]);
                truth.is_some_and(|truth| truth.exact || only_tests(twin, index))
            }
            _ => true,
        };
        let mut immediates = inst.immediates.iter().zip(&twin.immediates);
        twin.predicates.iter().all(is_there)
            && immediates.all(|(immediate, field)| matches!(*immediate, Immediate::Number(value) if field.fits(value)))
    }

    /// Adds `inst`, with predicates in place of the words that it takes as such.
    fn emit(&mut self, mut inst: Inst) {
        for index in self.backend.predicate_uses(&inst).collect_vec() {
            let known = self.truths.get(&inst.uses[index]).map(|truth| truth.predicate);
            inst.uses[index] = known.unwrap_or_else(|| self.test(inst.uses[index]));
        }
        self.insts.push(inst);
    }
}
