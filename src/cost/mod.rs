//! Area, delay and energy.
//!
//! A formula is lowered to a [`netlist`], narrowed to the bits that matter, cut into pipeline stages and merged with
//! the other instructions into a [`Unit`]. A [`Bill`] counts the unit's parts, and the [`Library`] prices them.

mod bill;
mod library;
pub mod netlist;
mod parts;
mod pipeline;
mod processor;
mod sharing;
mod timing;
mod unit;

pub use bill::{Bill, Counts};
pub use library::{Flow, Library, Price};
pub use netlist::Immediate;
pub use parts::Part;
pub use processor::{Core, Energy, cache_area, energy, port_area, state_area};
pub use unit::{Design, MemoryPort, Output, Pin, Timing, Unit};

use crate::ir::{Formula, Gates};
use netlist::{Logic, Netlist};

/// What some logic costs.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimate {
    pub area: Gates,
    /// The longest path; in a pipeline, that of the slowest stage.
    pub delay_ns: f64,
}

impl Estimate {
    /// The cycles that the logic needs when `logic_ns` of each is left for it, if it could be cut anywhere.
    pub fn latency(self, logic_ns: f64) -> u32 {
        (self.delay_ns / timing::usable_ns(logic_ns)).ceil() as u32
    }
}

/// The bare logic of `formula`, whose immediates have `immediate_bits` bits: no registers, decoder or memory.
pub fn estimate(formula: &Formula, immediate_bits: &[u8]) -> Estimate {
    Bill::of(&netlist_of(formula, immediate_bits), &[]).estimate()
}

/// The pipeline stages that `formula` needs when `logic_ns` of each cycle is left for it.
pub fn stages(formula: &Formula, immediate_bits: &[u8], logic_ns: f64) -> u32 {
    pipeline::stages(&mut netlist_of(formula, immediate_bits), logic_ns)
}

fn netlist_of(formula: &Formula, immediate_bits: &[u8]) -> Netlist {
    let immediates: Vec<_> = immediate_bits.iter().map(|&bits| Immediate { bits, signed: false, shift: 0 }).collect();
    Logic::of(formula, &immediates).netlist
}

#[cfg(test)]
mod tests;
