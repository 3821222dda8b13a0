//! Lowers the end of a block. Phis become the parameters of their block, and the arguments of the edges to it.

use rustc_hash::FxHashMap;

use super::Lowering;
use super::demand::Demands;
use super::operation::{check_size, malformed};
use super::switch::Case;
use super::value::Value;
use crate::error::Result;
use crate::frontend::llvm::syntax::Extension::{self, Sign, Zero};
use crate::frontend::llvm::syntax::{self, Instruction, Name, Opcode, Typed};
use crate::ir::{BlockId, Edge, Exit};

/// A branch is `likely` if its weight is this many times the other's.
const LIKELY_RATIO: i64 = 4;

/// For each pair of blocks, what the second's phis take from the first, and how each is to be extended.
pub type Incoming<'s, 'u> = FxHashMap<(BlockId, BlockId), Vec<(&'s Typed<'u>, Option<Extension>)>>;

impl<'u> Lowering<'_, 'u> {
    /// Makes a block for each of the source's, with a parameter for each word of each phi.
    pub(super) fn declare_blocks<'s>(
        &mut self,
        source: &'s syntax::Function<'u>,
        demands: &Demands,
    ) -> Result<Incoming<'s, 'u>> {
        let mut incoming = Incoming::default();
        for (id, block) in &source.blocks {
            self.blocks.push(Default::default());
            for (position, Instruction { result, operation, .. }) in block.phis.iter().enumerate() {
                check_size(&operation.ty)?;
                let result = result.ok_or_else(malformed)?;
                let value = Value::new(self.fresh_words(operation.ty.words()), operation.ty.bits());
                let extension = if value.bits == 1 { Some(Zero) } else { demands[result] };
                value.promise(&mut self.builder, extension);
                self.blocks[id].params.extend(&value.words);
                self.values[result] = Some(value);
                for (operand, label) in operation.operands.iter().step_by(2).zip(operation.labels()) {
                    let taken = incoming.entry((source.labels[&label], id)).or_default();
                    // A block is listed once for each edge from it.
                    if taken.len() == position {
                        taken.push((operand, extension));
                    }
                }
            }
        }
        Ok(incoming)
    }

    pub(super) fn exit(
        &mut self,
        name: &'u str,
        source: &syntax::Function<'u>,
        id: BlockId,
        incoming: &Incoming<'_, 'u>,
    ) -> Result<Exit> {
        let Instruction { operation, notes, .. } = &source.blocks[id].exit;
        let mut edges = Vec::new();
        for block in operation.labels().map(|label| source.labels[&label]) {
            let mut args = Vec::new();
            for (operand, extension) in incoming.get(&(id, block)).into_iter().flatten() {
                args.extend(self.value(operand)?.extended_if(&mut self.builder, *extension));
            }
            edges.push(Edge::new(block, args));
        }
        let first = operation.operands.first().map(|first| self.value(first)).transpose()?.unwrap_or_default();
        Ok(match (&operation.opcode, &edges[..]) {
            (Opcode::Return, _) if first.bits == source.result.bits() => Exit::Return(self.returned(source, &first)),
            (Opcode::Branch, [edge]) => Exit::Jump(edge.clone()),
            (Opcode::Branch, [taken, other]) => {
                let weights = notes.weights.map(|weights| self.unit.tuple(weights).numbers).unwrap_or_default();
                let is_likely = |side: &u8| matches!(weights[..], [a, b] if [a, b][*side as usize] / LIKELY_RATIO >= a.min(b).max(1));
                let (condition, likely) = (first.low_word(&mut self.builder, Zero), (0..2).find(is_likely));
                Exit::Branch { condition, edges: [taken.clone(), other.clone()], likely }
            }
            (Opcode::Switch, [default, targets @ ..]) => {
                let extension =
                    Extension::of(!first.is_extended(&self.builder, Zero) && first.is_extended(&self.builder, Sign));
                let mut cases: Vec<Case> = Vec::new();
                for (case, edge) in operation.operands[2..].iter().step_by(2).zip(targets) {
                    let words = self.value(case)?.extended(&mut self.builder, extension);
                    let words = words.iter().map(|&word| self.builder.graph.as_constant(word)).collect::<Option<_>>();
                    cases.push((words.ok_or_else(malformed)?, edge.clone()));
                }
                let otherwise = &source.blocks[default.block];
                let is_possible =
                    !otherwise.body.is_empty() || !matches!(otherwise.exit.operation.opcode, Opcode::Unreachable);
                let words = first.extended(&mut self.builder, extension);
                self.switch(&words, &mut cases, Some(default).filter(|_| is_possible))
            }
            (Opcode::IndirectBranch, [any, ..]) => {
                let number = |label: Name<'u>| self.references.label_number(self.unit_id, name, label) as usize;
                let numbers: Vec<usize> = operation.labels().map(number).collect();
                let mut table = vec![any.clone(); numbers.iter().max().map_or(0, |last| last + 1)];
                numbers.into_iter().zip(&edges).for_each(|(number, edge)| table[number] = edge.clone());
                Exit::Switch { index: first.low_word(&mut self.builder, Zero), edges: table }
            }
            (Opcode::Unreachable | Opcode::IndirectBranch, _) => Exit::Trap,
            _ => return Err(malformed()),
        })
    }
}
