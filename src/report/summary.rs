//! An exploration as tables for a terminal.

use std::fmt;

use itertools::Itertools;

use crate::explore::{Exploration, WorkloadResult};

/// A longer formula is cut short in the table. The files have all of it.
const FORMULA_WIDTH: usize = 110;

pub struct Summary<'a>(pub &'a Exploration);

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(result) = self;
        let width = result.instructions.iter().map(|one| one.name.len()).fold(11, usize::max);
        if !result.instructions.is_empty() {
            writeln!(f, "{:width$}  {:>5}  {:>7}  {:>6}  meaning", "instruction", "uses", "latency", "gates")?;
        }
        for one in &result.instructions {
            let does = one.does.split_whitespace().join(" ");
            let cut = if does.chars().count() > FORMULA_WIDTH { " ..." } else { "" };
            let standard = one.standard.as_ref().map_or(String::new(), |standard| format!("  ({standard})"));
            let (name, uses, latency, gates) = (&one.name, one.uses, one.latency, one.area_gates);
            writeln!(f, "{name:width$}  {uses:>5}  {latency:>7}  {gates:>6}  {does:.FORMULA_WIDTH$}{cut}{standard}")?;
        }
        if result.instructions.is_empty() {
            writeln!(f, "No instruction within these limits pays for itself.")?;
            let limits = result.workloads.iter().flat_map(|workload| workload.hot_blocks.first());
            limits
                .filter_map(|block| Some((block, block.limit.as_ref()?)))
                .try_for_each(|(block, limit)| writeln!(f, "  {}: {limit}", block.line))?;
        }
        result.synthesis.iter().try_for_each(|synthesis| write!(f, "\n{synthesis}"))?;
        cycles_table(f, "workload", &result.workloads, true)?;
        cycles_table(f, "held out", &result.holdout, false)?;
        let (count, share) =
            (result.instructions.len(), 100.0 * result.area_gates.0 as f64 / result.base_area_gates.0 as f64);
        write!(f, "\n{:.2}x measured on {}", result.speedup, result.machine)?;
        result.holdout_speedup.iter().try_for_each(|speedup| write!(f, " ({speedup:.2}x held out)"))?;
        let plural = if count == 1 { "" } else { "s" };
        writeln!(
            f,
            " with {count} instruction{plural} at ports {}, for {} gates (+{share:.0}%)",
            result.space.ports, result.area_gates
        )?;
        let search = &result.search;
        let cut = search.budgets_hit.iter().filter_map(|budget| budget.split(':').next()).join(", ");
        let cut = if cut.is_empty() { "no budget hit".to_owned() } else { format!("budgets hit: {cut}") };
        writeln!(
            f,
            "searched {} subgraphs in {} classes; ILP gap {:.1}%; {cut}",
            search.subgraphs,
            search.classes,
            100.0 * search.gap
        )
    }
}

fn cycles_table(
    f: &mut fmt::Formatter<'_>,
    title: &str,
    workloads: &[WorkloadResult],
    is_predicted: bool,
) -> fmt::Result {
    let width = workloads.iter().map(|workload| workload.name.chars().count()).fold(11, usize::max);
    if !workloads.is_empty() {
        writeln!(f, "\n{title:width$}  {:>12}  {:>12}  {:>12}  speedup", "base cycles", "predicted", "measured")?;
    }
    workloads.iter().try_for_each(
        |WorkloadResult { name, baseline_cycles, predicted_cycles, cycles, speedup, .. }| {
            let predicted = if is_predicted { predicted_cycles.to_string() } else { "-".to_owned() };
            writeln!(f, "{name:width$}  {baseline_cycles:>12}  {predicted:>12}  {cycles:>12}  {speedup:>6.2}x")
        },
    )
}
