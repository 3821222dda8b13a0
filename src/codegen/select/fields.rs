//! Loads by itself each byte or halfword of a loaded word that the cover would extract with shifts and masks.

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Selection;
use super::candidates::Action;
use crate::codegen::Backend;
use crate::ir::{Access, Graph, NodeId, Op, Width};

/// A narrow load that gives the same value as an extraction.
#[derive(Clone, Copy)]
pub struct Field {
    pub word: NodeId,
    pub offset: u32,
    pub load: Op,
}

pub fn field(graph: &Graph, node: NodeId) -> Option<Field> {
    let inner = |value: NodeId, op: Op| graph.with_constant(value, op).unwrap_or((value, 0));
    let &[operand, constant] = graph[node].args.as_slice() else { return None };
    let constant = graph.as_constant(constant)?;
    let (word, place, bits) = match graph[node].op {
        Op::And if constant == 0xff || constant == 0xffff => {
            (inner(operand, Op::ShrU).0, inner(operand, Op::ShrU).1, constant.count_ones())
        }
        Op::ShrU => (operand, constant, 32 - constant),
        Op::ShrS => (inner(operand, Op::Shl).0, constant.checked_sub(inner(operand, Op::Shl).1)?, 32 - constant),
        _ => return None,
    };
    let width =
        [Width::Byte, Width::Half].into_iter().find(|width| width.bits() == bits && place.is_multiple_of(bits))?;
    let load = Op::Load { width, signed: graph[node].op == Op::ShrS };
    (graph[word].op == Op::LOAD_WORD && !graph[word].access.volatile).then_some(Field { word, offset: place / 8, load })
}

impl Backend {
    /// Returns whether the function changed, and so needs covering again. A machine that issues one operation at a time
    /// always gains; a wider one does unless its memory ports are the bottleneck.
    pub(super) fn load_fields(&self, selection: &mut Selection) -> bool {
        let graph = &selection.function.graph;
        let mut split: SecondaryMap<NodeId, Vec<(NodeId, Field)>> = SecondaryMap::new();
        for steps in selection.steps.values() {
            let instruction = |action: &Action| match action {
                Action::Rule(rule, _) => Some(&self.machine.instructions[self.rules.instruction(*rule)]),
                _ => None,
            };
            let mut words: FxHashMap<NodeId, Vec<(NodeId, Field)>> = FxHashMap::default();
            let (mut accesses, mut ports) = (0, 1);
            let mut chosen = FxHashSet::default();
            for (node, instruction) in
                steps.iter().filter_map(|step| Some((step.node?, instruction(&step.choice.action))))
            {
                if let Some(load) = instruction.filter(|_| graph[node].op.access_width().is_some()) {
                    (accesses, ports) = (accesses + 1, self.machine.units[load.unit].count as usize);
                    words.extend((graph[node].op == Op::LOAD_WORD).then_some((node, Vec::new())));
                } else if let Some(field) = field(graph, node).filter(|field| self.rules.has(field.load)) {
                    if instruction.is_none() {
                        chosen.insert(field.word);
                        words.entry(field.word).or_default();
                    }
                    words.entry(field.word).and_modify(|fields| fields.push((node, field)));
                }
            }
            // A word that is needed whole as well gains nothing from a field that takes one operation.
            let is_direct = |&&(node, field): &&(NodeId, Field)| graph[node].args[0] == field.word;
            words.retain(|&word, fields| {
                let whole = selection.reads[word] as usize > fields.len();
                chosen.contains(&word)
                    || fields.len() > if whole { 2 * fields.iter().filter(is_direct).count() } else { 0 }
            });
            let added: usize = words.values().map(|fields| fields.len() - 1).sum();
            let cycles = |steps: usize, accesses: usize| (steps * ports).max(accesses * self.machine.slots as usize);
            if self.machine.slots == 1 || cycles(steps.len() - added, accesses + added) <= cycles(steps.len(), accesses)
            {
                words.into_iter().for_each(|(word, fields)| split[word] = fields);
            }
        }
        if split.is_empty() {
            return false;
        }
        let mut loads = FxHashMap::default();
        selection.function.to_mut().rebuild(false, |builder, at| {
            for &(node, field) in &split[at.node] {
                let address = builder.with_constant(Op::Add, at.args[0], field.offset);
                let access = Access { align_log2: 0, ..at.old[at.node].access };
                loads.insert(node, builder.access(field.load, &[address], access));
            }
            loads.get(&at.node).copied()
        });
        true
    }
}
