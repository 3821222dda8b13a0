//! The arguments that decide how a workload is compiled.

use super::workload::WorkloadArguments;
use crate::codegen::{Backend, Selector};
use crate::error::Result;
use crate::frontend::Workload;
use crate::machine::Machine;
use crate::toolchain::{Loaded, Optimised, Options};
use crate::{alias, opt};

#[derive(clap::Args)]
pub struct BuildArguments {
    #[command(flatten)]
    pub workloads: WorkloadArguments,
    /// A bundled machine, or a machine file
    #[arg(short, long, default_value = Machine::DEFAULT)]
    pub machine: String,
    /// What the compiler may use to tell memory accesses apart
    #[arg(long, value_name = "MODE", value_enum, default_value_t, ignore_case = true)]
    alias: alias::Mode,
    /// How instructions are chosen
    #[arg(long, value_name = "NAME", value_enum, default_value_t, ignore_case = true)]
    selector: Selector,
    #[command(flatten)]
    optimiser: opt::Options,
}

impl BuildArguments {
    pub fn options(&self) -> Options {
        Options {
            frontend: self.workloads.options(),
            alias: self.alias,
            optimiser: self.optimiser.clone(),
            selector: self.selector,
        }
    }
}

/// Loads and optimises a workload, with a warning if its types cannot be trusted, and prepares the machine's back end.
pub fn prepare(workload: &Workload, machine: &Machine, options: &Options) -> Result<(Optimised, Backend)> {
    let (program, backend) = rayon::join(|| optimised(workload, machine, options), || Backend::new(machine));
    backend.and_then(|backend| Ok((program?, backend)))
}

fn optimised(workload: &Workload, machine: &Machine, options: &Options) -> Result<Optimised> {
    let loaded = Loaded::new(workload, &options.frontend)?;
    if let Some(violation) = loaded.violations.first().filter(|_| options.alias != alias::Mode::None) {
        note!("warning: types are not used to tell accesses apart, since {violation}");
    }
    loaded.optimise(machine, options)
}
