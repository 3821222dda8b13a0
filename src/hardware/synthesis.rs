//! Checking an extension's estimates and latencies by synthesis.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::extension::{Custom, Extension};
use super::verilog::{self, Fabric};
use super::yosys::{FpgaUse, Yosys};
use crate::cost::{Library, Part};
use crate::error::Result;
use crate::ir::Gates;
use crate::machine::{CustomInstruction, Machine};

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

impl Synthesis {
    /// The whole unit of `machine`, beside those of `instructions` that it has.
    pub fn of(machine: &Machine, instructions: &[SynthesisedInstruction], yosys: &Yosys) -> Result<Self> {
        let extension = Extension::of(machine, &[])?;
        let for_fpga = verilog::module(&extension, &extension.unit(), Fabric::Fpga);
        let (unit, fpga) = rayon::join(|| figures(&extension, yosys), || yosys.map_to_fpga(&for_fpga));
        let own = |custom: &Custom| instructions.iter().find(|found| found.name == custom.name).cloned();
        let instructions = extension.instructions.iter().filter_map(own).collect();
        Ok(Self { limit_ns: limit_ns(machine), unit: unit?, fpga: fpga?, instructions })
    }
}

fn limit_ns(machine: &Machine) -> f64 {
    let price = |part| Library::in_use().price(part).ns;
    ((machine.logic_ns + price(Part::Masking) + 3.0 * price(Part::ChainedAnd)) * 100.0).round() / 100.0
}

/// Synthesises `instruction` on its own, and raises its latency until it meets the clock of `base`, or comes no closer.
pub fn meet_clock(
    base: &Machine,
    instruction: &mut CustomInstruction,
    yosys: &Yosys,
) -> Result<SynthesisedInstruction> {
    let (name, limit_ns) = (instruction.name.clone(), limit_ns(base));
    let synthesised = |instruction: &CustomInstruction| -> Result<(u32, Figures)> {
        let machine = base.extended_with(std::slice::from_ref(instruction))?;
        let extension = Extension::of(&machine, std::slice::from_ref(&name))?;
        Ok((extension.instructions[0].stages, figures(&extension, yosys)?))
    };
    let ((stages, mut figures), mut added_cycles) = (synthesised(instruction)?, 0);
    for added in 1..=MAX_ADDED_CYCLES {
        if figures.synthesised_ns <= limit_ns {
            break;
        }
        let longer = CustomInstruction { stages: Some(stages + added), area: None, ..instruction.clone() };
        let (_, found) = synthesised(&longer)?;
        if found.synthesised_ns <= limit_ns.max(0.9 * figures.synthesised_ns) {
            (*instruction, figures, added_cycles) = (longer, found, added);
        }
    }
    Ok(SynthesisedInstruction { name, added_cycles, figures })
}

impl fmt::Display for Synthesis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.instructions.iter().map(|one| one.name.len()).fold(11, usize::max);
        writeln!(f, "{:width$}  {:>7}  {:>8}  {:>7}  {:>8}", "synthesised", "gates", "estimate", "ns", "estimate")?;
        let rows = self.instructions.iter().map(|one| (one.name.as_str(), one.figures, one.added_cycles));
        for (name, figures, added) in rows.chain([("whole unit", self.unit, 0)]) {
            let Figures { estimated_gates, synthesised_gates, estimated_ns, synthesised_ns } = figures;
            write!(
                f,
                "{name:width$}  {synthesised_gates:>7}  {estimated_gates:>8}  {synthesised_ns:>7.2}  {estimated_ns:>8.2}"
            )?;
            if added > 0 {
                write!(f, "  latency raised by {added}")?;
            }
            if synthesised_ns > self.limit_ns {
                write!(f, "  over the {:.2} ns that the clock allows", self.limit_ns)?;
            }
            writeln!(f)?;
        }
        let FpgaUse { luts, flip_flops, dsps } = self.fpga;
        writeln!(f, "on a Xilinx 7-series FPGA: {luts} LUTs, {flip_flops} flip-flops, {dsps} DSP blocks")
    }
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
