//! Checking an extension's estimates and latencies by synthesis.

use std::fmt;

use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::extension::{Custom, Extension};
use super::verilog::{self, Fabric};
use super::yosys::{FpgaUse, Yosys};
use crate::cost::{Library, Part};
use crate::error::Result;
use crate::ir::Gates;
use crate::machine::{CustomInstruction, ExtensionArea, Machine};

/// How many cycles a latency may be raised by. If that does not help, a single operator is slower than the clock.
const MAX_ADDED_CYCLES: u32 = 3;
/// A longer latency that still misses the clock is taken only if it shortens the slowest stage by this factor.
const CLEARLY_CLOSER: f64 = 0.9;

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
        let extension = buildable(machine)?;
        let for_fpga = verilog::module(&extension, &extension.unit(), Fabric::Fpga);
        let (unit, fpga) = rayon::join(|| figures(&extension, yosys), || yosys.map_to_fpga(&for_fpga));
        let own = |custom: &Custom| instructions.iter().find(|found| found.name == custom.name).cloned();
        let instructions = extension.instructions.iter().filter_map(own).collect();
        Ok(Self { limit_ns: limit_ns(machine), unit: unit?, fpga: fpga?, instructions })
    }
}

/// The area that the custom instructions of `machine` add, with that of their unit corrected by synthesis.
pub fn synthesised_area(machine: &Machine, yosys: &Yosys) -> Result<Gates> {
    let ExtensionArea { unit, ports } = machine.extension_area_by_part();
    let Figures { estimated_gates, synthesised_gates, .. } = figures(&buildable(machine)?, yosys)?;
    Ok(Gates(unit.0 * synthesised_gates.0 / estimated_gates.0.max(1)) + ports)
}

/// The custom instructions that a unit can hold: a base machine may have others, which use private state.
fn buildable(machine: &Machine) -> Result<Extension<'_>> {
    let mut extension = Extension::of(machine, &[])?;
    extension.instructions.retain(|custom| custom.state_accesses().next().is_none());
    Ok(extension)
}

fn limit_ns(machine: &Machine) -> f64 {
    let price = |part| Library::in_use().price(part).ns;
    // One select gates 32 bits, and three levels of OR gather eight results.
    let multiplexer_ns = price(Part::Masking) + 5.0 * price(Part::Fanout) + 3.0 * price(Part::ChainedAnd);
    ((machine.logic_ns + multiplexer_ns) * 100.0).round() / 100.0
}

/// Raises latencies until each of `instructions` meets the clock of `base`, alone and then in one unit with the others.
pub fn meet_clock(
    base: &Machine,
    instructions: &mut [CustomInstruction],
    yosys: &Yosys,
) -> Result<Vec<SynthesisedInstruction>> {
    let clock = Clock { base, yosys, limit_ns: limit_ns(base) };
    // Collected whole, so that the error reported is the first one at any thread count.
    let alone: Vec<_> =
        instructions.par_iter().with_max_len(1).map(|instruction| clock.met_alone(instruction)).collect();
    let mut trials: Vec<Trial> = alone.into_iter().try_collect()?;
    if trials.len() > 1 && trials.iter().all(|trial| trial.figures.synthesised_ns <= clock.limit_ns) {
        trials = clock.met_together(trials.clone())?.unwrap_or(trials);
    }
    let settle = |(instruction, trial): (&mut CustomInstruction, Trial)| {
        *instruction = trial.instruction;
        SynthesisedInstruction {
            name: instruction.name.clone(),
            added_cycles: trial.added_cycles,
            figures: trial.figures,
        }
    };
    Ok(instructions.iter_mut().zip(trials).map(settle).collect())
}

/// An instruction at some latency, synthesised alone.
#[derive(Clone)]
struct Trial {
    instruction: CustomInstruction,
    stages: u32,
    added_cycles: u32,
    figures: Figures,
}

struct Clock<'a> {
    base: &'a Machine,
    yosys: &'a Yosys,
    limit_ns: f64,
}

impl Clock<'_> {
    fn trial(&self, instruction: CustomInstruction, added_cycles: u32) -> Result<Trial> {
        let machine = self.base.extended_with(std::slice::from_ref(&instruction))?;
        let extension = Extension::of(&machine, std::slice::from_ref(&instruction.name))?;
        let (stages, figures) = (extension.instructions[0].stages, figures(&extension, self.yosys)?);
        Ok(Trial { instruction, stages, added_cycles, figures })
    }

    fn a_cycle_longer(&self, trial: &Trial) -> Result<Trial> {
        let longer = CustomInstruction { stages: Some(trial.stages + 1), area: None, ..trial.instruction.clone() };
        self.trial(longer, trial.added_cycles + 1)
    }

    /// The first latency that meets the clock, or else the last that came clearly closer.
    fn met_alone(&self, instruction: &CustomInstruction) -> Result<Trial> {
        let mut best = self.trial(instruction.clone(), 0)?;
        let mut last = best.clone();
        while best.figures.synthesised_ns > self.limit_ns && last.added_cycles < MAX_ADDED_CYCLES {
            last = self.a_cycle_longer(&last)?;
            if last.figures.synthesised_ns <= self.limit_ns.max(CLEARLY_CLOSER * best.figures.synthesised_ns) {
                best = last.clone();
            }
        }
        Ok(best)
    }

    /// In one unit the operands drive more logic. Synthesis lets every path grow to the longest, so the path that misses
    /// the clock says little: it is the instruction that is slowest alone that gets another cycle.
    fn met_together(&self, mut trials: Vec<Trial>) -> Result<Option<Vec<Trial>>> {
        for added in 0..=MAX_ADDED_CYCLES {
            let slowest =
                trials.iter_mut().max_by(|a, b| a.figures.synthesised_ns.total_cmp(&b.figures.synthesised_ns));
            if let Some(slowest) = slowest.filter(|_| added > 0) {
                *slowest = self.a_cycle_longer(slowest)?;
            }
            let machine =
                self.base.extended_with(&trials.iter().map(|trial| trial.instruction.clone()).collect_vec())?;
            if figures(&buildable(&machine)?, self.yosys)?.synthesised_ns <= self.limit_ns {
                return Ok(Some(trials));
            }
        }
        Ok(None)
    }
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
