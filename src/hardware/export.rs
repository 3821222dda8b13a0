//! The files that `opsmith export` writes.

use clap::ValueEnum;

use super::extension::Extension;
use super::proof::proof;
use super::testbench::testbench;
use super::vectors::vectors;
use super::verilog::{self, Fabric};
use super::{Port, coredsl, header};
use crate::cost::Unit;
use crate::error::{Error, Result};
use crate::machine::Machine;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Target {
    /// The pipelined unit, with a self-checking testbench and a proof script
    Verilog,
    /// The unit as a custom function unit, for CFU Playground and VexRiscv
    Cfu,
    /// The unit as a co-processor for picorv32
    Pcpi,
    /// A CoreDSL description, for Seal5 and ETISS
    Coredsl,
    /// A C header, with inline assembly and a portable fallback
    Header,
}

#[derive(Clone, Debug)]
pub struct Export {
    pub target: Target,
    /// If not given, that is an FPGA for [`Target::Cfu`] and standard cells otherwise.
    pub fabric: Option<Fabric>,
    /// The names of the instructions to export; all of them if it is empty.
    pub only: Vec<String>,
    /// How many vectors the testbench has.
    pub vectors: usize,
}

/// The name and the text of each file.
pub fn export(machine: &Machine, options: &Export) -> Result<Vec<(&'static str, String)>> {
    let extension = Extension::of(machine, &options.only)?;
    if let Some(target) = options.target.to_possible_value().filter(|_| options.target != Target::Header) {
        extension.refuse_state(target.get_name())?;
    }
    let with_adapter = |port: Port, file, fabric| {
        require_risc_v(machine, port.name())?;
        extension.refuse(port.name(), |custom| port.refusal(custom)).map_err(|error| {
            error.remedy(format!(
                "`opsmith explore --for {}` finds only what it carries; `--only` leaves instructions out",
                port.name()
            ))
        })?;
        let unit = timed_unit(&extension)?;
        let module = verilog::module(&extension, &unit, options.fabric.unwrap_or(fabric));
        Ok(vec![("unit.v", module), (file, port.adapter(&extension, &unit))])
    };
    match options.target {
        Target::Verilog => {
            let unit = timed_unit(&extension)?;
            let module = verilog::module(&extension, &unit, options.fabric.unwrap_or_default());
            let (bench, lines) = testbench(&extension, &unit, &vectors(&extension, options.vectors)?);
            let (formulas, script) = proof(&extension, &unit);
            Ok(vec![
                ("unit.v", module),
                ("testbench.v", bench),
                ("vectors.hex", lines),
                ("proof.v", formulas),
                ("proof.ys", script),
            ])
        }
        Target::Cfu => with_adapter(Port::Cfu, "cfu.v", Fabric::Fpga),
        Target::Pcpi => with_adapter(Port::Pcpi, "pcpi.v", Fabric::Cells),
        Target::Coredsl => {
            require_risc_v(machine, "coredsl")?;
            Ok(vec![("opsmith.core_desc", coredsl::description(&extension)?)])
        }
        Target::Header => Ok(vec![("opsmith.h", header::header(&extension)?)]),
    }
}

fn require_risc_v(machine: &Machine, target: &str) -> Result<()> {
    let error = || Error::unsupported(format!("{target} is for RISC-V cores, and `{}` is not one", machine.name));
    machine.is_risc_v().then_some(()).ok_or_else(|| error().remedy("export it with `--to verilog`"))
}

/// The unit, if it has the latencies that the machine states.
fn timed_unit(extension: &Extension) -> Result<Unit> {
    let unit = extension.unit();
    for (custom, timing) in extension.instructions.iter().zip(&unit.instructions) {
        if timing.latency > custom.stages {
            let cause = format!(
                "`{}` has latency {}, but memory answers a cycle after each address",
                custom.name, custom.stages
            );
            return Err(Error::input(cause).remedy(format!("give it a latency of at least {}", timing.latency)));
        }
    }
    Ok(unit)
}
