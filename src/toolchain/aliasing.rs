//! Checks a program's use of types by running it, and measures what each alias analysis gains.

use super::{Loaded, Options};
use crate::alias::{self, Analysis, Census, Evidence, Mode, Violation};
use crate::codegen::{self, Backend};
use crate::error::{Error, Result};
use crate::ir::{Cycles, Module};
use crate::object;
use crate::opt::Pass;
use crate::sim::{self, Engine, Setup};

/// A run is watched for so many cycles, as watching is slow.
const WATCHED_CYCLES: u64 = 50_000_000;

impl Loaded {
    /// Watches the start of a run. If the program breaks C's aliasing rules in it, its types are no longer trusted.
    pub fn check_types(&mut self, backend: &Backend, setup: &Setup) -> Result<Evidence> {
        let disabled = vec![Pass::Pipeline, Pass::Schedule, Pass::Dam, Pass::Apb];
        let options = codegen::Options { disabled, ..Default::default() };
        let assembly = backend.generate(&self.module, &Analysis::new(&self.module, Mode::None), &options)?;
        let executable = object::link(&assembly, backend.machine())?;
        let (max_cycles, engine) = (setup.max_cycles.min(WATCHED_CYCLES), Engine::Interpreter);
        let setup = Setup { max_cycles, engine, region: None, ..setup.clone() };
        let mut evidence = sim::watch_aliases(&self.module, &assembly, &executable, backend.machine(), &setup)?;
        if !evidence.violations.is_empty() {
            alias::distrust_types(&mut self.module);
            self.violations = std::mem::take(&mut evidence.violations);
        }
        Ok(evidence)
    }
}

/// The alias analyses side by side on one program and machine.
pub struct AliasComparison {
    /// As the front end left it. The census refers to it.
    pub module: Module,
    pub violations: Vec<Violation>,
    pub census: Census,
    /// For each of [`Mode::ALL`].
    pub cycles: Vec<Cycles>,
}

impl AliasComparison {
    pub fn new(mut loaded: Loaded, backend: &Backend, options: &Options, setup: &Setup) -> Result<Self> {
        let evidence = loaded.check_types(backend, setup)?;
        let run = |&alias: &Mode| {
            let optimised = loaded.clone().optimise(backend.machine(), &Options { alias, ..options.clone() })?;
            sim::simulate(&optimised.build(backend)?.executable.elf, backend.machine(), setup)
        };
        // One after another, since the program may write files.
        let outcomes: Vec<sim::Outcome> = Mode::ALL.iter().map(run).collect::<Result<_>>()?;
        for (mode, outcome) in Mode::ALL.iter().zip(&outcomes) {
            if (outcome.exit_code, &outcome.output) != (outcomes[0].exit_code, &outcomes[0].output) {
                return Err(Error::program(format!(
                    "the program's result with `--alias {mode}` differs from that with `none`"
                ))
                .remedy("if it prints the time, stop it; else it has undefined behaviour: try -fno-strict-aliasing"));
            }
        }
        let census = Census::new(&loaded.module, &evidence);
        let cycles = outcomes.iter().map(|outcome| outcome.cycles).collect();
        Ok(Self { module: loaded.module, violations: loaded.violations, census, cycles })
    }
}
