//! From a workload to a run on a machine: load, optimise, assemble, link, simulate.

mod aliasing;
mod loops;

pub use aliasing::AliasComparison;
pub use loops::LoopRun;

use crate::alias::{self, Analysis, Violation};
use crate::codegen::{self, Assembly, Backend, Contents, Selector};
use crate::error::Result;
use crate::frontend::{self, Workload};
use crate::ir::Module;
use crate::machine::Machine;
use crate::object::{self, Executable};
use crate::opt::{self, Remark};
use crate::sim::{self, Outcome, Setup, Streams};

/// Deep enough for the nesting that the readers' limits allow.
const STACK_BYTES: usize = 64 << 20;

/// Threads that any of opsmith's work can run on: `count` of them, or one a core if it is 0.
pub fn thread_pool(count: usize) -> Result<rayon::ThreadPool> {
    let threads = rayon::ThreadPoolBuilder::new().num_threads(count).stack_size(STACK_BYTES);
    threads.build().map_err(|cause| crate::Error::input(cause).context("cannot start threads"))
}

/// Everything but the sources and the machine that decides a program's code.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    pub frontend: frontend::Options,
    pub alias: alias::Mode,
    pub optimiser: opt::Options,
    pub selector: Selector,
}

/// A program as the front end leaves it. It serves any machine.
#[derive(Clone)]
pub struct Loaded {
    pub module: Module,
    /// Where it plainly breaks C's aliasing rules. If it does, its types are not trusted.
    pub violations: Vec<Violation>,
}

impl Loaded {
    pub fn new(workload: &Workload, options: &frontend::Options) -> Result<Self> {
        let mut module = frontend::load(workload, options)?;
        let violations = alias::evident_violations(&module);
        if !violations.is_empty() {
            alias::distrust_types(&mut module);
        }
        Ok(Self { module, violations })
    }

    pub fn optimise(mut self, machine: &Machine, options: &Options) -> Result<Optimised> {
        let remarks = opt::optimise(&mut self.module, machine, options.alias, &options.optimiser)?;
        let analysis = Analysis::new(&self.module, options.alias);
        let codegen = codegen::Options {
            selector: options.selector,
            translation_unit: options.frontend.without_runtime,
            disabled: options.optimiser.disabled.clone(),
        };
        Ok(Optimised { module: self.module, analysis, remarks, codegen })
    }
}

/// A program optimised for a machine's base instructions. It serves that machine with any extension.
pub struct Optimised {
    pub module: Module,
    pub analysis: Analysis,
    remarks: Vec<Remark>,
    codegen: codegen::Options,
}

impl Optimised {
    pub fn assemble(&self, backend: &Backend) -> Result<Assembly> {
        backend.generate(&self.module, &self.analysis, &self.codegen)
    }

    pub fn build(&self, backend: &Backend) -> Result<Built> {
        let assembly = self.assemble(backend)?;
        Ok(Built { executable: object::link(&assembly, backend.machine())?, assembly })
    }

    /// What the optimiser and the back end did to the user's code, by source line.
    pub fn remarks(&self, assembly: &Assembly) -> Vec<Remark> {
        let mut remarks = self.remarks.clone();
        for item in assembly.items.values() {
            if let Contents::Code(code) = &item.contents
                && code.origin.is_some_and(|symbol| !self.module.symbols[symbol].runtime)
            {
                remarks.extend(code.loops.iter().map(|timing| timing.remark(&self.module)));
            }
        }
        remarks.sort();
        remarks
    }
}

/// A program linked for one machine.
pub struct Built {
    pub assembly: Assembly,
    pub executable: Executable,
}

/// The run that `workload` describes, with its output captured.
pub fn setup(workload: &Workload) -> Setup {
    Setup {
        arguments: workload.arguments.clone(),
        streams: Streams::Captured { input: workload.stdin.clone().unwrap_or_default() },
        folder: Some(workload.folder.clone()),
        region: workload.region.clone(),
        ..Setup::default()
    }
}

/// Compiles `workload` for `machine`, and runs it with its output captured.
///
/// ```
/// use opsmith::{frontend::Workload, machine::Machine, toolchain};
///
/// let outcome = toolchain::run(&Workload::resolve("crc32")?, &Machine::load("vliw4")?, &Default::default())?;
/// assert_eq!(outcome.exit_code, 0);
/// assert!(outcome.cycles.0 < outcome.instructions);
/// # Ok::<(), opsmith::Error>(())
/// ```
pub fn run(workload: &Workload, machine: &Machine, options: &Options) -> Result<Outcome> {
    let program = Loaded::new(workload, &options.frontend)?.optimise(machine, options)?;
    sim::simulate(&program.build(&Backend::new(machine)?)?.executable.elf, machine, &setup(workload))
}
