//! The optimiser: what clang's machine-independent passes leave to do, on graphs of 32-bit words.

mod division;
mod options;
mod program;
mod remark;
mod simplify;
mod sink;
mod target;

pub use options::{Options, Pass};
use program::{Context, Program};
pub use remark::{Outcome, Remark};
use target::Target;

use crate::alias;
use crate::error::Result;
use crate::ir::Module;
use crate::machine::Machine;

/// Optimises the functions that the program can reach, for the base instructions of `machine`.
pub fn optimise(module: &mut Module, machine: &Machine, _mode: alias::Mode, options: &Options) -> Result<Vec<Remark>> {
    let mut program = Program::new(module, Target::of(machine), options);
    program.run(&[(Pass::Division, division::run), (Pass::Sink, sink::run)])?;
    Ok(program.finish())
}
