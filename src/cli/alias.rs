//! `opsmith alias`: what each alias analysis gains on a program, and where.

use std::fmt::{self, Display, Formatter};
use std::process::ExitCode;

use super::build::BuildArguments;
use super::workload::Input;
use crate::alias::{Dependence, Mode, Verdict};
use crate::codegen::Backend;
use crate::error::Result;
use crate::ir::{Line, Module, TagId};
use crate::machine::Machine;
use crate::toolchain::{self, AliasComparison, Loaded};

/// How many dependences of each verdict are listed for a loop.
const LISTED: usize = 3;

/// Compare the alias analyses on a program: the accesses that they tell apart, and the cycles that they save
#[derive(clap::Args)]
#[command(after_help = "Examples:
  opsmith alias list -m vliw4
  opsmith alias main.c lib.c -m elbrus-like --whole-program --json")]
#[command(mut_arg("alias", |mode| mode.hide(true)))]
pub struct Arguments {
    #[command(flatten)]
    build: BuildArguments,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: Input,
}

pub fn run(Arguments { build, json, input }: Arguments) -> Result<ExitCode> {
    let (mut workload, options) = (build.workloads.one()?, build.options());
    input.give_to(std::slice::from_mut(&mut workload))?;
    let backend = Backend::new(&Machine::load(&build.machine)?)?;
    let loaded = Loaded::new(&workload, &options.frontend)?;
    let comparison = AliasComparison::new(loaded, &backend, &options, &toolchain::setup(&workload))?;
    if json { super::print(format_args!("{:#}\n", as_json(&comparison))) } else { super::print(Report(&comparison)) }
}

fn verdict(verdict: Verdict) -> String {
    match verdict {
        Verdict::Blocks => "still blocks".to_owned(),
        Verdict::Removed(mode) => format!("removed by {mode}"),
        Verdict::Real => "real".to_owned(),
    }
}

fn access(module: &Module, (line, tag): (Line, Option<TagId>)) -> String {
    module.describe(line) + &tag.map_or(String::new(), |tag| format!(" of {}", module.tags[tag]))
}

fn as_json(AliasComparison { module, violations, census, cycles }: &AliasComparison) -> serde_json::Value {
    let dependence = |found: &Dependence| {
        let (store, load) = (access(module, found.store), access(module, found.load));
        serde_json::json!({ "verdict": verdict(found.verdict), "store": store, "load": load })
    };
    let modes = Mode::ALL.map(|mode| {
        serde_json::json!({ "mode": mode, "told_apart": census.told_apart[mode as usize], "cycles": cycles[mode as usize] })
    });
    let loops = census.loops.iter().map(|hot| {
        serde_json::json!({
            "function": module.symbols[hot.function].name,
            "line": module.describe(hot.line),
            "accesses": hot.accesses,
            "dependences": Vec::from_iter(hot.dependences.iter().map(dependence)),
        })
    });
    serde_json::json!({
        "violations": Vec::from_iter(violations.iter().map(ToString::to_string)),
        "pairs": census.pairs,
        "never_met": census.never_met,
        "modes": modes,
        "loops": Vec::from_iter(loops),
    })
}

struct Report<'a>(&'a AliasComparison);

impl Display for Report<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let AliasComparison { module, violations, census, cycles } = self.0;
        if !violations.is_empty() {
            writeln!(f, "The program breaks C's strict aliasing rule, so no mode trusts its types:")?;
            violations.iter().try_for_each(|violation| writeln!(f, "  {violation}"))?;
            writeln!(f)?;
        }
        let percent = |part: u64, whole: u64| 100.0 * part as f64 / whole.max(1) as f64;
        let apart = |count: u64| format!("{count} of {} ({:.1}%)", census.pairs, percent(count, census.pairs));
        writeln!(f, "{:<12}{:>28}{:>14}{:>9}", "mode", "store-load pairs told apart", "cycles", "speedup")?;
        for ((mode, told_apart), own) in Mode::ALL.iter().zip(census.told_apart).zip(cycles) {
            let speedup = cycles[0].0 as f64 / own.0.max(1) as f64;
            writeln!(f, "{mode:<12}{:>28}{:>14}{speedup:>8.2}x", apart(told_apart), own.0)?;
        }
        writeln!(f, "{:<12}{:>28}", "the run", apart(census.never_met))?;
        for hot in &census.loops {
            let (function, share) = (&module.symbols[hot.function].name, percent(hot.accesses, census.accesses));
            writeln!(f, "\nloop at {} in {function}, {share:.0}% of the accesses", module.describe(hot.line))?;
            if hot.dependences.is_empty() {
                writeln!(f, "  no dependence through memory is in doubt")?;
            }
            for alike in hot.dependences.chunk_by(|a, b| a.verdict == b.verdict) {
                for found in alike.iter().take(LISTED) {
                    let (store, load) = (access(module, found.store), access(module, found.load));
                    writeln!(f, "  {:<22}store at {store}\n  {:<22}load at {load}", verdict(found.verdict), "")?;
                }
                if alike.len() > LISTED {
                    writeln!(f, "  {:<22}{} more", verdict(alike[0].verdict), alike.len() - LISTED)?;
                }
            }
        }
        Ok(())
    }
}
