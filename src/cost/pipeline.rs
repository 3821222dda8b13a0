//! Cutting a netlist into pipeline stages: each cell as soon as its operands and the time left in the stage allow.
//! Registers go between cells, and between the levels of a sum's carry-save tree.

use cranelift_entity::EntityRef;

use super::netlist::{Kind, Netlist};
use super::parts::{Parts, Use, loads};
use super::timing::{size, usable_ns};
use super::{Bill, Library, Part};

/// The share of the time that a stage is filled to if the latency allows it. The rest is for sharing operators.
const FILL: f64 = 0.85;
/// Each spare cycle of latency shortens the stages by this factor, so that raising a latency cures a slow stage.
const SPARE_CYCLE_FILL: f64 = 0.75;
/// Stages grow by this factor until the logic fits in the latency.
const GROWTH: f64 = 1.04;

#[derive(Clone, Copy)]
struct Policy {
    stage_ns: f64,
    /// Whether to cut a sum that the next stage could hold whole. That may save a stage, and costs registers.
    eager: bool,
    /// Whether loaded data arrives too late in its stage for any logic.
    late_data: bool,
}

/// When a cell's outputs are ready.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
struct Ready {
    stage: u32,
    ns: f64,
    /// The [`Parts::carrying`] of the last sum before them in the stage.
    carrying: f64,
}

/// A cell's parts, and the delay of driving its readers.
type Delays = (Parts, f64);

fn all_delays(netlist: &Netlist) -> Vec<Delays> {
    let parts =
        netlist.cells.values().map(|cell| if cell.live == 0 { Parts::default() } else { Parts::of(cell, netlist) });
    parts.zip(loads(netlist).iter().map(Use::ns)).collect()
}

/// The time that the parts on a path through one stage may take.
fn stage_ns(delays: &[Delays], logic_ns: f64) -> f64 {
    let (price, usable) = (|part| Library::in_use().price(part).ns, usable_ns(logic_ns));
    let gates = delays.iter().flat_map(|(parts, _)| parts.all()).map(Use::gates).sum();
    (usable - price(Part::Base)).max(usable / 2.0) / (1.0 + price(Part::Size) * size(gates))
}

/// The fewest stages that the logic fits in.
pub(super) fn stages(netlist: &mut Netlist, logic_ns: f64) -> u32 {
    let if_cut_anywhere = Bill::of(netlist, &[]).estimate().latency(logic_ns);
    if if_cut_anywhere <= 1 && netlist.cells.values().all(|cell| cell.kind != Kind::Load) {
        return 1;
    }
    let delays = all_delays(netlist);
    place(netlist, &delays, Policy { stage_ns: stage_ns(&delays, logic_ns), eager: true, late_data: true })
        .max(if_cut_anywhere)
}

/// Spreads the logic over at most `latency` stages. Returns how many it took, which is more only if loads need more.
pub(super) fn schedule(netlist: &mut Netlist, latency: u32, logic_ns: f64) -> u32 {
    let delays = all_delays(netlist);
    let unlimited = |late_data| Policy { stage_ns: f64::MAX, eager: false, late_data };
    let late_data = place(netlist, &delays, unlimited(true)) <= latency;
    let fewest = place(netlist, &delays, unlimited(late_data));
    if latency == 1 || fewest > latency {
        return fewest;
    }
    let mut policy = Policy { stage_ns: stage_ns(&delays, logic_ns), eager: true, late_data };
    let spare = latency.saturating_sub(place(netlist, &delays, policy));
    policy.stage_ns *= (0..spare.min(4)).fold(FILL, |fill, _| fill * SPARE_CYCLE_FILL);
    loop {
        let mut attempts = [false, true].into_iter().map(|eager| place(netlist, &delays, Policy { eager, ..policy }));
        if let Some(taken) = attempts.find(|&taken| taken <= latency) {
            return taken;
        }
        policy.stage_ns *= GROWTH;
    }
}

/// Sets every cell's stage and cuts, and returns the number of stages.
fn place(netlist: &mut Netlist, delays: &[Delays], policy: Policy) -> u32 {
    let total = |uses: &[Use]| uses.iter().map(Use::ns).sum::<f64>();
    let mut ready: Vec<Ready> = Vec::with_capacity(delays.len());
    for (cell, (parts, load_ns)) in netlist.cells.values_mut().zip(delays) {
        let drivers = cell.drivers();
        let operands = drivers.iter().map(|driver| ready[driver.index()]);
        let mut at = operands.fold(Ready::default(), |latest, other| if other > latest { other } else { latest });
        let earliest_ns = drivers.iter().map(|driver| delays[driver.index()].1).fold(0.0, f64::max);
        at.ns = at.ns.max(earliest_ns);
        let (lead, level, tail) = (total(&parts.lead), total(parts.level.as_slice()), total(&parts.tail));
        let rest = |levels: usize| levels as f64 * level + tail;
        let whole = lead + rest(parts.levels());
        let saved = |at: Ready| total(parts.overlap.as_slice()) * at.carrying;
        let may_cut = parts.levels() > 0 && (policy.eager || whole > policy.stage_ns);
        let fits = at.ns + whole + saved(at) <= policy.stage_ns;
        if at.ns > earliest_ns && !fits && !(may_cut && at.ns + lead + level <= policy.stage_ns) {
            at = Ready { stage: at.stage + 1, ns: earliest_ns, carrying: 0.0 };
        }
        (cell.stage, cell.cuts) = (at.stage, Default::default());
        let (mut remaining, mut start) = (parts.levels(), at.ns + lead);
        while remaining > 0 && start + rest(remaining) + saved(at) > policy.stage_ns {
            remaining -= (((policy.stage_ns - start) / level) as usize).clamp(1, remaining);
            cell.cuts.push(remaining as u8);
            (at, start) = (Ready { stage: at.stage + 1, ..Ready::default() }, 0.0);
        }
        ready.push(match cell.kind {
            Kind::Load => {
                Ready { stage: at.stage + 1, ns: if policy.late_data { f64::INFINITY } else { 0.0 }, carrying: 0.0 }
            }
            _ => Ready {
                ns: start + rest(remaining) + saved(at) + load_ns,
                carrying: parts.carrying.unwrap_or(at.carrying),
                ..at
            },
        });
    }
    ready.iter().map(|at| at.stage + 1).max().unwrap_or(1)
}
