//! Register allocation over SSA values.
//!
//! Values that want one register are coalesced and given a colour, which is only a preference. One walk over the blocks
//! then assigns registers, spilling the value whose next use is furthest (Braun and Hack), and moves on the edges make
//! neighbouring blocks agree. Where the colours fit, no moves are left.

mod check;
mod colour;
mod entry;
mod intervals;
mod liveness;
mod registers;
mod resolve;
mod walk;

use cranelift_entity::SecondaryMap;
pub use liveness::Liveness;
pub use registers::RegisterFile;
use smallvec::SmallVec;

use super::Backend;
use super::mir::{Inst, Kind, Routine, Value};
use crate::error::Result;
use crate::ir::{BlockId, Cfg, Loops};
use crate::machine::Register;

pub type Registers = SmallVec<[Register; 8]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    Register(Register),
    /// A word of the frame.
    Spill(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    At(Location),
    /// A constant, made anew.
    Constant(Value),
}

#[derive(Clone, Debug)]
pub enum Step {
    /// The block's instruction of this index, with a register for each operand.
    Run { inst: usize, defs: Registers, uses: Registers },
    /// `spilled` names the value, if this only saves it from losing its register.
    Copy { to: Location, from: Source, spilled: Option<Value> },
}

#[derive(Clone, Debug, Default)]
pub struct AllocatedBlock {
    pub steps: Vec<Step>,
    pub exit_uses: Registers,
}

pub struct Allocation {
    pub blocks: SecondaryMap<BlockId, AllocatedBlock>,
    pub spill_words: u32,
}

impl Backend {
    pub(super) fn allocate(&self, routine: &Routine, cfg: &Cfg, loops: &Loops, coalesce: bool) -> Result<Allocation> {
        let liveness = Liveness::of(routine, cfg, loops);
        let intervals = intervals::Intervals::of(routine, cfg, &liveness);
        let colours = colour::Colours::choose(self, routine, cfg, &intervals, coalesce);
        let mut walk = walk::Walk::new(self, routine, cfg, loops, &liveness, &intervals, &colours);
        cfg.reverse_postorder().iter().try_for_each(|&block| walk.block(block))?;
        let allocation = walk.resolve();
        if cfg!(debug_assertions) {
            check::check(self, routine, cfg, &allocation)?;
        }
        Ok(allocation)
    }

    /// Pairs of a result and an operand of `inst` that must be the same register.
    pub(super) fn ties(&self, inst: &Inst) -> SmallVec<[(usize, usize); 2]> {
        match inst.kind {
            Kind::Machine(id) => {
                self.machine.instructions[id].ties.iter().map(|&(def, used)| (def.into(), used.into())).collect()
            }
            Kind::Guarded(..) => smallvec::smallvec![(0, inst.uses.len() - 1)],
            _ => SmallVec::new(),
        }
    }
}
