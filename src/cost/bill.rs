//! Counting a netlist's parts, and those on its longest path.

use super::netlist::{Kind, Netlist, Source};
use super::parts::Use;
use super::timing::{Paths, Timed, size};
use super::{Estimate, Library, Output, Part};
use crate::ir::Gates;

/// The share of the longest path past which more slack saves no more area.
const AMPLE_SLACK: f64 = 0.3;
/// The decoder sets the pace of a unit whose longest path is at most this many times its own.
const DECODER_BOUND: f64 = 2.0;

/// A number for each part.
pub type Counts = [f64; Part::ALL.len()];

/// What a netlist is made of, by [`Part`].
#[derive(Clone, Debug)]
pub struct Bill {
    pub area: Counts,
    /// The parts on the longest path of any stage.
    pub path: Counts,
}

impl Bill {
    /// `outputs` say how long results wait in registers.
    pub(super) fn of(netlist: &Netlist, outputs: &[Output]) -> Self {
        let Paths { longest, cells } = Paths::of(netlist);
        let selects = netlist.live_cells().filter(|(_, cell)| matches!(cell.kind, Kind::Source(Source::Selected(_))));
        let company = 1.0 - 1.0 / selects.count().max(1) as f64;
        let mut bill = Self { area: [0.0; Part::ALL.len()], path: longest.parts };
        for Timed { cell, parts, overlaps, through_ns, .. } in &cells {
            let early = parts.lead.iter().chain(&parts.level).map(|step| (step, through_ns[0]));
            let late =
                parts.tail.iter().chain(parts.overlap.iter().filter(|_| *overlaps)).map(|step| (step, through_ns[1]));
            early.chain(late).for_each(|(&step, through_ns)| bill.count_logic(step, through_ns, longest.ns, company));
            for &cut in &netlist.cells[*cell].cuts {
                bill.count(Part::FlipFlop, parts.bits_after[parts.levels() - usize::from(cut) - 1].into());
            }
        }
        if !outputs.is_empty() {
            let held = netlist.held(outputs.iter().map(|output| (output.stage, &output.bits)));
            bill.count(Part::FlipFlop, held.values().flatten().map(|rank| f64::from(rank.count_ones())).sum());
            bill.count(Part::Base, 1.0);
        }
        bill.path[Part::Size as usize] = size(bill.gates()) * longest.ns;
        bill
    }

    fn count(&mut self, part: Part, number: f64) {
        self.area[part as usize] += number;
    }

    /// Counts parts whose longest path takes `through_ns`, and what synthesis saves on them.
    fn count_logic(&mut self, mut step: Use, through_ns: f64, longest_ns: f64, company: f64) {
        if step.part == Part::WireMasking && longest_ns > DECODER_BOUND * Library::in_use().price(Part::Decoder).ns {
            step.part = Part::Masking;
        }
        self.count(step.part, step.count);
        if let Some(saving) = step.part.slack().filter(|_| longest_ns > 0.0) {
            self.count(saving, -step.gates() * ((1.0 - through_ns / longest_ns) / AMPLE_SLACK).clamp(0.0, 1.0));
            self.count(Part::Company, -step.gates() * company);
        }
    }

    pub(super) fn gates(&self) -> f64 {
        Part::ALL.iter().zip(&self.area).map(|(&part, count)| count * Library::in_use().price(part).gates).sum()
    }

    pub fn estimate(&self) -> Estimate {
        let delay = Part::ALL.iter().zip(&self.path).map(|(&part, depth)| depth * Library::in_use().price(part).ns);
        // Rounding keeps a host's last digit of a logarithm out of the results.
        Estimate { area: Gates(self.gates().round() as u64), delay_ns: (delay.sum::<f64>() * 1e3).round() / 1e3 }
    }
}
