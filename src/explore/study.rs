//! The programs of an exploration, built and run on the base machine. Explorations under any limits can share them.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::measure::{Behaviour, Measurement};
use crate::alias;
use crate::codegen::Backend;
use crate::error::{Error, Result};
use crate::frontend::Workload;
use crate::hardware::Yosys;
use crate::ir::{Cycles, Gates};
use crate::ise::{Budget, HotCode, Profiled, Proposals, Space};
use crate::machine::Machine;
use crate::memo::Memo;
use crate::sim::Setup;
use crate::toolchain::{Loaded, Optimised, Options, setup};

const REMEMBERED_BACKENDS: usize = 16;
const REMEMBERED_RUN_BYTES: usize = 64 << 20;

/// A workload, optimised for a base machine and measured on it.
pub struct Program {
    pub workload: Workload,
    /// Where it breaks C's aliasing rules. If it does, its types were not used to tell accesses apart.
    pub(super) violations: Vec<String>,
    pub(super) optimised: Optimised,
    pub(super) baseline: Arc<Measurement>,
    /// What it does with no extension and no alias analysis. Every other run must do the same.
    reference: Behaviour,
    /// When a run with an extension is given up on.
    max_cycles: u64,
}

impl Program {
    /// `loaded` is the front end's module of `workload`. A run that takes more than `max_cycles` is an error.
    pub fn new(
        workload: Workload,
        loaded: Loaded,
        backend: &Backend,
        options: &Options,
        max_cycles: u64,
    ) -> Result<Self> {
        let build = |loaded: Loaded, options: &Options| -> Result<_> {
            let optimised = loaded.optimise(backend.machine(), options)?;
            let measured = Measurement::new(&workload, &optimised, backend, max_cycles)?;
            Ok((optimised, measured))
        };
        let cautious = Options { alias: alias::Mode::None, ..options.clone() };
        let mut checked = loaded.clone();
        let mut check = || checked.check_types(backend, &Setup { max_cycles, ..setup(&workload) }).map(|_| ());
        let is_trusted = options.alias != alias::Mode::None;
        let watches = is_trusted && loaded.violations.is_empty();
        let (reference, (baseline, watched)) = rayon::join(
            || is_trusted.then(|| build(loaded.clone(), &cautious)),
            || rayon::join(|| build(loaded.clone(), options), || if watches { check() } else { Ok(()) }),
        );
        let baseline =
            if checked.violations.len() > loaded.violations.len() { build(checked.clone(), options) } else { baseline };
        let violations = checked.violations.iter().filter(|_| is_trusted).map(ToString::to_string).collect();
        let in_workload = |error: Error| error.context(&workload.name);
        let reference = reference.transpose().map_err(in_workload)?.map(|(_, measured)| measured.behaviour);
        watched.map_err(in_workload)?;
        let (optimised, baseline) = baseline.map_err(in_workload)?;
        let reference = reference.unwrap_or_else(|| baseline.behaviour.clone());
        reference.check(&workload).map_err(in_workload)?;
        if let Some(difference) = baseline.behaviour.difference(&reference) {
            let error = Error::program(format!("{difference} without alias analysis than with it"));
            let remedy =
                "`opsmith alias` shows where it breaks C's aliasing rules; `--alias none` does not rely on them";
            return Err(in_workload(error.remedy(remedy)));
        }
        // A wrong instruction could loop for ever, and no right one makes a program this much slower.
        let max_cycles = if workload.region.is_some() { max_cycles } else { 8 * baseline.cycles.0 + 100_000 };
        Ok(Self { workload, violations, optimised, baseline: Arc::new(baseline), reference, max_cycles })
    }

    /// Compiles and runs it on an extension of its base machine, and checks what it does.
    pub fn measure(&self, backend: &Backend) -> Result<Measurement> {
        let measured = Measurement::new(&self.workload, &self.optimised, backend, self.max_cycles);
        let measured = measured.map_err(|error| error.context(format!("{} with the extension", self.workload.name)))?;
        match measured.behaviour.difference(&self.reference) {
            None => Ok(measured),
            Some(difference) => Err(Error::program(format!("{}: {difference} on the base machine than with the extension", self.workload.name))
                .remedy("a program must do the same in every run: look for a clock, an address or an uninitialised value that reaches its output")),
        }
    }
}

/// The programs that an extension is sought for, with their hot blocks.
pub struct Study {
    pub(super) backend: Arc<Backend>,
    /// Each with its weight.
    pub(super) programs: Vec<(Arc<Program>, f64)>,
    /// They are measured with the extension, and take no part in finding it.
    pub(super) holdout: Vec<Arc<Program>>,
    pub(super) hot: HotCode,
    /// Explorations under different limits try many of the same extensions.
    backends: Memo<Backend>,
    runs: Memo<Measurement>,
    /// If given, the chosen instructions are synthesised, and measured again if a latency proves too short.
    pub yosys: Option<Yosys>,
}

impl Study {
    /// All the programs must have been built with `backend`.
    pub fn new(backend: Arc<Backend>, programs: Vec<(Arc<Program>, f64)>, holdout: Vec<Arc<Program>>) -> Result<Self> {
        if programs.is_empty() {
            return Err(Error::input("there is no workload to explore"));
        }
        if let Some((_, weight)) = programs.iter().find(|(_, weight)| !(*weight > 0.0 && *weight < 1e18)) {
            return Err(Error::input(format!("a weight is {weight}")).remedy("give each workload a positive number"));
        }
        let profiles = programs.iter().map(|(program, _)| program.baseline.profile()).collect_vec();
        let profiled = programs.iter().zip(&profiles).map(|((program, weight), blocks)| Profiled {
            module: &program.optimised.module,
            analysis: &program.optimised.analysis,
            weight: *weight,
            cycles: program.baseline.cycles,
            blocks,
        });
        let hot = HotCode::new(&profiled.collect_vec(), &backend);
        Ok(Self {
            backend,
            programs,
            holdout,
            hot,
            backends: Memo::new(REMEMBERED_BACKENDS, |_| 1),
            runs: Memo::new(REMEMBERED_RUN_BYTES, Measurement::bytes),
            yosys: None,
        })
    }

    /// Compiles and measures `workloads`, each with its weight, and `holdout`.
    pub fn of(
        workloads: Vec<(Workload, f64)>,
        holdout: Vec<Workload>,
        backend: Backend,
        options: &Options,
        max_cycles: u64,
    ) -> Result<Self> {
        let (searched, weights): (Vec<Workload>, Vec<f64>) = workloads.into_iter().unzip();
        let prepare = |workload: Workload| {
            let loaded = Loaded::new(&workload, &options.frontend)?;
            Program::new(workload, loaded, &backend, options, max_cycles).map(Arc::new)
        };
        // Collected whole, so that the error reported is the first workload's at any thread count.
        let prepared: Vec<Result<_>> =
            [searched, holdout].concat().into_par_iter().with_max_len(1).map(prepare).collect();
        let mut programs: Vec<_> = prepared.into_iter().try_collect()?;
        let holdout = programs.split_off(weights.len());
        Self::new(Arc::new(backend), programs.into_iter().zip(weights).collect(), holdout)
    }

    /// The instructions within `space` that the hot blocks suggest. They serve any budget that, like `budget`, does or
    /// does not allow an instruction.
    pub fn propose(&self, space: &Space, budget: Budget) -> Result<Proposals> {
        space.check(self.backend.machine())?;
        if budget.max_instructions == 0 {
            return Ok(Proposals::none(space));
        }
        Proposals::new(&self.hot, &self.backend, space)
    }

    /// The run of a program on an extension of the base machine. It is made only if it is not remembered.
    pub(super) fn measure(&self, program: usize, machine: &Machine) -> Result<Arc<Measurement>> {
        let text = machine.to_text();
        self.runs.get(&(program, &text), || {
            self.programs[program].0.measure(&*self.backends.get(&text, || Backend::new(machine))?)
        })
    }

    /// The area that `extended` has beyond the base machine.
    pub(super) fn added_area(&self, extended: &Machine) -> Gates {
        Gates(extended.extension_area().0.saturating_sub(self.backend.machine().extension_area().0))
    }

    /// The weighted geometric mean of the speedups, were the programs to take `cycles`.
    pub(super) fn speedup(&self, cycles: impl IntoIterator<Item = Cycles>) -> f64 {
        geometric_mean(
            self.programs
                .iter()
                .zip(cycles)
                .map(|((program, weight), cycles)| (ratio(program.baseline.cycles, cycles), *weight)),
        )
    }
}

pub(super) fn ratio(before: Cycles, after: Cycles) -> f64 {
    before.0.max(1) as f64 / after.0.max(1) as f64
}

/// Of values with their weights. The mean of one value is exactly that value.
pub(crate) fn geometric_mean(values: impl Iterator<Item = (f64, f64)>) -> f64 {
    match values.collect_vec()[..] {
        [(only, _)] => only,
        ref all => (all.iter().map(|(value, weight)| weight * value.ln()).sum::<f64>()
            / all.iter().map(|(_, weight)| weight).sum::<f64>())
        .exp(),
    }
}
