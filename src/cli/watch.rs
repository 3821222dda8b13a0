//! The options and the printing that `run` and `simulate` share.

use std::path::PathBuf;
use std::process::ExitCode;

use crate::error::Result;
use crate::sim::{Engine, Outcome};
use crate::text;
use crate::toolchain::LoopRun;

/// What is shown of a run.
#[derive(clap::Args)]
pub struct Watch {
    /// Write the cycles, the instruction count and the exit code as JSON
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
    /// Print where the cycles went, on standard error
    #[arg(long)]
    profile: bool,
    /// Print each bundle with its cycle and its writes, on standard error
    #[arg(long)]
    pub trace: bool,
    /// What runs the code; all give the same results
    #[arg(long, value_enum, default_value_t)]
    pub engine: Engine,
}

impl Watch {
    /// Shows what was asked for, and gives the program's exit code.
    pub fn report(&self, outcome: &Outcome, loops: &[LoopRun]) -> Result<ExitCode> {
        for path in &outcome.refused_paths {
            note!("warning: the program may not touch {path:?}, which is outside its folder; name one with --folder");
        }
        if self.profile {
            note!("{}", profile_text(outcome, loops).trim_end());
        }
        if let Some(path) = &self.stats {
            let mut stats = outcome.stats();
            stats["loops"] = serde_json::json!(loops);
            text::write(path, format!("{stats:#}\n"))?;
        }
        Ok(ExitCode::from(outcome.exit_code))
    }
}

fn profile_text(outcome: &Outcome, loops: &[LoopRun]) -> String {
    const ROWS: usize = 20;
    let Outcome { cycles, instructions, breakdown, profile, .. } = outcome;
    let row = |(part, what): (u64, &str)| {
        format!("{part:>14} {:>6.1}%  {what}\n", 100.0 * part as f64 / cycles.0.max(1) as f64)
    };
    let causes = [
        (breakdown.issue, "issue"),
        (breakdown.data_hazard, "data hazard"),
        (breakdown.busy_unit, "busy unit"),
        (breakdown.branch, "branch"),
        (breakdown.cache_miss, "cache miss"),
    ];
    let functions: String =
        profile.functions.iter().take(ROWS).map(|function| row((function.cycles.0, &function.name))).collect();
    let loop_row = |LoopRun { place, cycles, iterations, interval, lower_bound, .. }: &LoopRun| {
        let each = cycles.0 as f64 / *iterations as f64;
        row((cycles.0, &format!("{place}: {each:.1} an iteration; interval {interval}, at least {lower_bound}")))
    };
    let heading = loops.first().map(|_| "\nby innermost loop\n".to_owned());
    let loops: String = heading.into_iter().chain(loops.iter().take(ROWS).map(loop_row)).collect();
    format!(
        "{cycles} cycles, {instructions} instructions\n\nby cause\n{}\nby function\n{functions}{loops}",
        causes.map(row).concat()
    )
}
