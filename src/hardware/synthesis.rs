//! Checking an extension's estimates and latencies by synthesis.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::extension::Extension;
use super::verilog::{self, Fabric};
use super::yosys::{FpgaUse, Yosys};
use crate::cost::{Library, Part};
use crate::error::Result;
use crate::ir::Gates;
use crate::machine::Machine;

/// How many cycles a latency may be raised by. If that does not help, a single operator is slower than the clock.
const MAX_ADDED_CYCLES: u32 = 3;

/// The area of a unit, and the delay of its slowest stage.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Figures {
    pub estimated_gates: Gates,
    pub synthesised_gates: Gates,
    pub estimated_ns: f64,
    pub synthesised_ns: f64,
}

/// An instruction as a unit of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SynthesisedInstruction {
    pub name: String,
    /// The cycles by which its latency was raised to meet the clock.
    pub added_cycles: u32,
    #[serde(flatten)]
    pub figures: Figures,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Synthesis {
    /// The longest that a stage may take: the machine's time for logic, and the result multiplexer that the unit holds.
    pub limit_ns: f64,
    pub unit: Figures,
    pub fpga: FpgaUse,
    pub instructions: Vec<SynthesisedInstruction>,
}

/// Synthesises each custom instruction and then the whole unit. Returns `machine` with each latency that proved too
/// short raised, and the figures of that machine.
pub fn synthesise(machine: &Machine, yosys: &Yosys) -> Result<(Machine, Synthesis)> {
    let limit_ns = machine.logic_ns + selection_ns();
    let names: Vec<String> =
        Extension::of(machine, &[])?.instructions.iter().map(|custom| custom.name.clone()).collect();
    let instructions: Vec<_> =
        names.into_par_iter().map(|name| timed(machine, name, limit_ns, yosys)).collect::<Result<_>>()?;
    let mut timed = machine.clone();
    for instruction in instructions.iter().filter(|instruction| instruction.added_cycles > 0) {
        timed = timed.with_added_cycles(&instruction.name, instruction.added_cycles)?;
    }
    let extension = Extension::of(&timed, &[])?;
    let for_fpga = verilog::module(&extension, &extension.unit(), Fabric::Fpga);
    let (unit, fpga) = rayon::join(|| figures(&extension, yosys), || yosys.map_to_fpga(&for_fpga));
    let synthesis = Synthesis { limit_ns, unit: unit?, fpga: fpga?, instructions };
    Ok((timed, synthesis))
}

/// The delay of gating a result and of merging it with others.
fn selection_ns() -> f64 {
    let price = |part| Library::in_use().price(part).ns;
    ((price(Part::Masking) + 3.0 * price(Part::ChainedAnd)) * 100.0).round() / 100.0
}

/// The instruction at the least latency that meets the limit; if none does, at the least that comes closest.
fn timed(machine: &Machine, name: String, limit_ns: f64, yosys: &Yosys) -> Result<SynthesisedInstruction> {
    let only = std::slice::from_ref(&name);
    let mut best = (0, figures(&Extension::of(machine, only)?, yosys)?);
    for added in 1..=MAX_ADDED_CYCLES {
        if best.1.synthesised_ns <= limit_ns {
            break;
        }
        let slower = figures(&Extension::of(&machine.with_added_cycles(&name, added)?, only)?, yosys)?;
        if slower.synthesised_ns <= limit_ns.max(0.9 * best.1.synthesised_ns) {
            best = (added, slower);
        }
    }
    Ok(SynthesisedInstruction { name, added_cycles: best.0, figures: best.1 })
}

fn figures(extension: &Extension, yosys: &Yosys) -> Result<Figures> {
    let unit = extension.unit();
    let (estimated, measured) = (unit.estimate(), yosys.measure(&verilog::module(extension, &unit, Fabric::Cells))?);
    Ok(Figures {
        estimated_gates: estimated.area,
        synthesised_gates: measured.area,
        estimated_ns: estimated.delay_ns,
        synthesised_ns: measured.delay_ns,
    })
}
