//! Counting a netlist's parts, and those on its longest path.

use cranelift_entity::EntityRef;

use super::netlist::{CellId, Kind, Netlist};
use super::parts::{Parts, Use};
use super::{Estimate, Library, Output, Part};
use crate::ir::Gates;

/// The share of the longest path past which more slack saves no more area.
const AMPLE_SLACK: f64 = 0.3;

/// A number for each part.
pub type Counts = [f64; Part::ALL.len()];

/// What a netlist is made of, by [`Part`].
#[derive(Clone, Debug, Default)]
pub struct Bill {
    pub area: Counts,
    /// The parts on the longest path of any stage.
    pub path: Counts,
}

#[derive(Clone, Copy, Default)]
struct Path {
    parts: Counts,
    ns: f64,
    through_adder: bool,
}

impl Path {
    fn pass<'u>(&mut self, uses: impl IntoIterator<Item = &'u Use>, times: usize) {
        for step in uses {
            self.parts[step.part as usize] += step.depth * times as f64;
            self.ns += step.ns() * times as f64;
        }
    }

    fn keep_longer(&mut self, other: &Self) {
        if other.ns > self.ns {
            *self = *other;
        }
    }
}

impl Use {
    pub(super) fn gates(&self) -> f64 {
        self.count * Library::in_use().price(self.part).gates
    }

    pub(super) fn ns(&self) -> f64 {
        self.depth * Library::in_use().price(self.part).ns
    }
}

/// When a cell's logic works, and its area.
struct Span {
    cell: CellId,
    start_ns: f64,
    end_ns: f64,
    gates: f64,
}

/// The area of the cells that have time to spare, each in proportion to its slack.
fn relaxed_gates(netlist: &Netlist, spans: &[Span], longest_ns: f64) -> f64 {
    let (mut after_ns, mut relaxed) = (vec![0.0f64; netlist.cells.len()], 0.0);
    for span in spans.iter().rev() {
        let (cell, after) = (&netlist.cells[span.cell], after_ns[span.cell.index()]);
        let is_whole = cell.cuts.is_empty();
        if is_whole && longest_ns > 0.0 {
            relaxed += span.gates * ((1.0 - (span.end_ns + after) / longest_ns) / AMPLE_SLACK).clamp(0.0, 1.0);
        }
        let needed = if is_whole { span.end_ns - span.start_ns + after } else { longest_ns - span.start_ns };
        for driver in cell.drivers().into_iter().filter(|&driver| netlist.cells[driver].last_stage() == cell.stage) {
            after_ns[driver.index()] = after_ns[driver.index()].max(needed);
        }
    }
    relaxed
}

impl Bill {
    /// `outputs` say how long results wait in registers.
    pub(super) fn of(netlist: &Netlist, outputs: &[Output]) -> Self {
        let mut area = Counts::default();
        let mut count = |part: Part, number: f64| area[part as usize] += number;
        let mut paths = vec![Path::default(); netlist.cells.len()];
        let mut longest = Path::default();
        let mut spans = Vec::new();
        for (id, cell) in netlist.live_cells() {
            let (parts, mut path) = (Parts::of(cell, netlist), Path::default());
            for driver in cell.drivers().into_iter().filter(|&driver| netlist.cells[driver].last_stage() == cell.stage)
            {
                path.keep_longer(&paths[driver.index()]);
            }
            let overlap = parts.overlap.filter(|_| path.through_adder);
            parts.all().chain(&overlap).for_each(|step| count(step.part, step.count));
            let start_ns = path.ns;
            path.pass(&parts.lead, 1);
            let mut remaining = parts.levels();
            for cut in cell.cuts.iter().map(|&cut| usize::from(cut)) {
                path.pass(&parts.level, remaining - cut);
                longest.keep_longer(&std::mem::take(&mut path));
                count(Part::FlipFlop, parts.bits_after[parts.levels() - cut - 1].into());
                remaining = cut;
            }
            path.pass(&parts.level, remaining);
            path.pass(parts.tail.iter().chain(overlap.iter().filter(|_| cell.cuts.is_empty())), 1);
            path.through_adder |= parts.overlap.is_some();
            longest.keep_longer(&path);
            let gates = parts.all().chain(&overlap).map(Use::gates).sum();
            spans.push(Span { cell: id, start_ns, end_ns: path.ns, gates });
            if cell.kind != Kind::Load {
                paths[id.index()] = path;
            }
        }
        count(Part::Slack, -relaxed_gates(netlist, &spans, longest.ns));
        if !outputs.is_empty() {
            let held = netlist.held(outputs.iter().map(|output| (output.stage, &output.bits)));
            count(Part::FlipFlop, held.values().flatten().map(|rank| f64::from(rank.count_ones())).sum());
            count(Part::Base, 1.0);
        }
        longest.parts[Part::Base as usize] = f64::from(u8::from(longest.ns > 0.0));
        Self { area, path: longest.parts }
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
