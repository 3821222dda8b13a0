//! What a custom instruction would cost, found without building the machine that has it.

use super::{ImmediateField, Instruction, Machine, Shape};
use crate::ir::{Formula, Gates, Op};

/// A custom instruction as a machine would have it.
#[derive(Clone, Debug)]
pub struct Quote {
    /// It has no name and no encoding yet. Where it would get a unit of its own, the ALU stands in for that.
    pub instruction: Instruction,
    /// Of one copy, with nothing shared.
    pub area: Gates,
    /// Its part of what is free of the shortest words.
    pub space: f64,
    /// Whether it needs a longer word than those.
    pub is_long: bool,
}

impl Machine {
    /// The quote for a meaning with no ties, before a word is found for it.
    pub fn quote(&self, does: &Formula, immediates: &[ImmediateField]) -> Option<Quote> {
        let accesses = does.operations().any(|op| op.access_width().is_some());
        let (alu, bits) =
            (self.instruction_for(Op::Add)?, immediates.iter().map(|field| field.bits).collect::<Vec<_>>());
        let like = if accesses { self.word_load()? } else { alu };
        let latency = self.latency_of(does, &bits);
        let area = self.cost_alone(does, immediates, latency - self.custom_overhead).area;
        let instruction = Instruction {
            name: String::new(),
            does: does.clone(),
            inputs: does.input_count(),
            immediates: immediates.to_vec(),
            ties: Vec::new(),
            latency: latency + like.latency - like.stages,
            issue_cycles: if like.issue_cycles > 1 { latency } else { 1 },
            custom: true,
            stages: latency - self.custom_overhead,
            area,
            encoding: Default::default(),
            syntax: Default::default(),
            predicates: Vec::new(),
            ..*like
        };
        Some(Quote { instruction, area, space: 0.0, is_long: false })
    }

    /// `quote`, as [`Machine::quote`] gave it, with `ties` and in the shortest word that holds it.
    pub fn fitted(&self, quote: &Quote, ties: &[(u8, u8)]) -> Option<Quote> {
        let mut instruction = Instruction { ties: ties.to_vec(), ..quote.instruction.clone() };
        let immediate_bits = instruction.immediates.iter().map(|field| usize::from(field.bits)).sum();
        let shape = Shape {
            inputs: instruction.inputs,
            outputs: instruction.does.outputs.len(),
            immediate_bits,
            ties: ties.len(),
        };
        let (footprint, free) = self
            .footprints(shape)
            .map(|footprint| (footprint, self.free_share(footprint.space)))
            .find(|(footprint, free)| footprint.share <= *free)?;
        instruction.bytes = footprint.bytes;
        instruction.issue_cycles += footprint.fetch_cycles;
        Some(Quote { instruction, area: quote.area, space: footprint.share / free, is_long: footprint.space > 0 })
    }

    /// Whether a custom instruction that `does` this would get a unit of its own, which can have copies.
    pub fn gives_own_unit(&self, does: &Formula) -> bool {
        self.custom_unit.is_none() && does.operations().all(|op| op.access_width().is_none())
    }

    /// How many loads and stores can issue in a cycle.
    pub fn memory_ports(&self) -> usize {
        self.word_load().map_or(0, |load| self.units[load.unit].count as usize)
    }
}
