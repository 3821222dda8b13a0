//! Keeps an extension from slowing a function down. An instruction with several results, or with one in an operand's
//! register, fixes the order of the work around it, which the selector cannot price. Where spills then outnumber such
//! instructions, the function is compiled again without them, and the shorter code is kept.

use super::Backend;
use super::allocate::{Allocation, Location, Source, Step};
use super::layout::Listing;
use super::mir::Routine;
use crate::error::Result;
use crate::machine::Instruction;

fn ties_up_registers(instruction: &Instruction) -> bool {
    instruction.custom && (instruction.does.outputs.len() > 1 || !instruction.ties.is_empty())
}

impl Backend {
    /// What `compile` gives for this back end, or for its frugal twin if that is shorter.
    pub(super) fn within_registers(&self, compile: impl Fn(&Self) -> Result<Listing>) -> Result<Listing> {
        let first = compile(self)?;
        let make = || Self::selecting(&self.machine, |instruction| !ties_up_registers(instruction)).ok().map(Box::new);
        let Some(frugal) = first.is_strained.then(|| self.frugal.get_or_init(make).as_ref()).flatten() else {
            return Ok(first);
        };
        let second = compile(frugal)?;
        Ok(if second.bundles_run < first.bundles_run { second } else { first })
    }

    pub(super) fn is_strained(&self, routine: &Routine, allocation: &Allocation) -> bool {
        let (mut spills, mut uses) = (0.0, 0.0);
        for (id, block) in routine.blocks.iter().filter(|_| allocation.spill_words > 0) {
            let is_spill = |step: &&Step| {
                matches!(
                    step,
                    Step::Copy { to: Location::Spill(_), .. } | Step::Copy { from: Source::At(Location::Spill(_)), .. }
                )
            };
            let instructions =
                block.insts.iter().filter_map(|inst| Some(&self.machine.instructions[inst.instruction()?]));
            spills += block.frequency * allocation.blocks[id].steps.iter().filter(is_spill).count() as f32;
            uses += block.frequency * instructions.filter(|instruction| ties_up_registers(instruction)).count() as f32;
        }
        0.0 < uses && uses < spills
    }
}
