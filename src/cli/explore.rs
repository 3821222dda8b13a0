//! `opsmith explore`: finds custom instructions, and measures what they gain.

use std::path::PathBuf;
use std::process::ExitCode;

use itertools::Itertools;

use super::build::BuildArguments;
use super::workload::Input;
use crate::codegen::Backend;
use crate::cost::Library;
use crate::error::{Error, Result};
use crate::explore::{Exploration, Study, explore};
use crate::frontend::Workload;
use crate::hardware::{Port, Yosys};
use crate::ir::Gates;
use crate::ise::{Budget, Family, Merit, Ports, Space};
use crate::machine::Machine;
use crate::report;
use crate::sim::Setup;

/// The stages that the progress bar counts.
const STAGES: u64 = 4;

/// Find the custom instructions that speed up programs, and measure the gain
#[derive(clap::Args)]
#[command(after_help = "Examples:
  opsmith explore sha256 --ports 2,1
  opsmith explore my.c lib.c -I include -DN=64 -m vliw4 --ports 4,2 --memory -o out
  opsmith explore decoder/ --region decode --stdin frames.bin -- --level 3
  opsmith explore aes sha256 --weights 3,1 --holdout chacha20 --max-area 10000")]
pub struct Arguments {
    #[command(flatten)]
    build: BuildArguments,
    /// The most registers that an instruction reads and writes [default: 3,1, or 2,1 with --for]
    #[arg(long, value_name = "IN,OUT")]
    ports: Option<Ports>,
    /// Let an instruction hold loads or stores, as many as the machine has memory ports
    #[arg(long)]
    memory: bool,
    /// The most instructions to add
    #[arg(long, value_name = "N", default_value_t = Budget::DEFAULT_INSTRUCTIONS)]
    max_instructions: usize,
    /// The most area to add, in NAND2 gates [default: the base machine's]
    #[arg(long, value_name = "GATES")]
    max_area: Option<u64>,
    /// Operations that no instruction may hold, such as mul, div, shift, table, load, store or xor
    #[arg(long, value_name = "OP,...", value_delimiter = ',')]
    forbid: Vec<String>,
    /// Which subgraphs may become instructions
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    family: Family,
    /// How candidates are ranked
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    merit: Merit,
    /// Find only instructions that this core interface can carry
    #[arg(long = "for", value_name = "INTERFACE", value_enum, ignore_case = true)]
    port: Option<Port>,
    /// Check area and delay with Yosys, and raise any latency that proves too short
    #[arg(long)]
    synthesize: bool,
    /// How much each workload's speedup counts [default: all the same]
    #[arg(long, value_name = "W,...", value_delimiter = ',')]
    weights: Vec<f64>,
    /// Workloads that are measured with the extension, and take no part in finding it
    #[arg(long, value_name = "WORKLOAD", num_args = 1.., value_delimiter = ',')]
    holdout: Vec<PathBuf>,
    /// Give up on a program that runs for longer than this
    #[arg(long, value_name = "N", default_value_t = Setup::DEFAULT_MAX_CYCLES)]
    max_cycles: u64,
    /// The folder for machine.toml, result.json and report.html
    #[arg(short, long, value_name = "DIR", default_value = "opsmith-out")]
    output: PathBuf,
    #[command(flatten)]
    input: Input,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let (space, machine) = (arguments.space(), Machine::load(&arguments.build.machine)?);
    space.check(&machine)?;
    let (workloads, holdout) = (arguments.weighted()?, arguments.build.workloads.others(&arguments.holdout)?);
    if let Some(both) =
        holdout.iter().find(|held| workloads.iter().any(|(searched, _)| searched.sources == held.sources))
    {
        return Err(Error::input(format!("`{}` is both searched and held out", both.name)).remedy("name it once"));
    }
    Exploration::check_folder(&arguments.output)?;
    let max_area = arguments.max_area.map_or(machine.base_area, Gates);
    let budget = Budget { max_instructions: arguments.max_instructions, max_area };

    let yosys = arguments.synthesize.then(|| Yosys::find(&Library::in_use().flow)).transpose()?;

    let bar = super::progress::of_stages(STAGES);
    let stage = |name: &'static str| {
        bar.inc(1);
        bar.set_message(name);
    };
    stage("compiling and measuring the baseline");
    let mut study =
        Study::of(workloads, holdout, Backend::new(&machine)?, &arguments.build.options(), arguments.max_cycles)?;
    study.yosys = yosys;
    stage("enumerating subgraphs");
    let proposals = study.propose(&space, budget)?;
    let exploration = Exploration { command: command(), ..explore(&study, &proposals, budget, &stage)? };
    drop(bar);

    for workload in exploration.workloads.iter().chain(&exploration.holdout) {
        if let Some(violation) = workload.aliasing_violations.first() {
            note!("warning: types are not used to tell accesses apart in {}, since {violation}", workload.name);
        }
    }
    for failed in exploration.workloads.iter().chain(&exploration.holdout).filter(|workload| workload.exit_code != 0) {
        note!("warning: {} exits with code {}, with and without the extension", failed.name, failed.exit_code);
    }
    exploration.write(&arguments.output)?;
    report::write_exploration(&exploration, &arguments.output.join(report::PAGE))?;
    super::print(format_args!("{}results are in {}\n", report::Summary(&exploration), arguments.output.display()))
}

impl Arguments {
    fn space(&self) -> Space {
        let carried = self.port.map(|_| Ports { inputs: Port::INPUTS, outputs: Port::OUTPUTS });
        let ports = self.ports.or(carried).unwrap_or(Space::default().ports);
        let Self { memory, family, merit, port, .. } = *self;
        Space { ports, memory, forbid: self.forbid.clone(), family, merit, port }
    }

    fn weighted(&self) -> Result<Vec<(Workload, f64)>> {
        let mut workloads = self.build.workloads.all()?;
        self.input.give_to(&mut workloads)?;
        if !self.weights.is_empty() && self.weights.len() != workloads.len() {
            let names = workloads.iter().map(|workload| &workload.name).join(", ");
            let cause = format!("the weights number {}, and the workloads {}", self.weights.len(), workloads.len());
            return Err(Error::input(cause).remedy(format!("give one for each of {names}")));
        }
        Ok(workloads.into_iter().zip(self.weights.iter().copied().chain(std::iter::repeat(1.0))).collect())
    }
}

/// This process's command line, without the options that have no bearing on the result.
fn command() -> String {
    let (mut words, mut kept) = (std::env::args_os().skip(1), vec!["opsmith".to_owned()]);
    while let Some(word) = words.next() {
        let word = word.to_string_lossy();
        if word == "--" {
            kept.push(word.into_owned());
            kept.extend(words.by_ref().map(|word| crate::text::shell_word(&word.to_string_lossy())));
        } else if ["-o", "--output", "-j", "--jobs"].contains(&&*word) {
            words.next();
        } else if !["-o", "--output=", "-j", "--jobs="].iter().any(|option| word.starts_with(option)) {
            kept.push(crate::text::shell_word(&word));
        }
    }
    kept.join(" ")
}
