//! From an extension to hardware: Verilog, adapters for real cores, and descriptions for other tools.

mod adapters;
mod coredsl;
mod export;
mod extension;
mod fit;
mod header;
mod port;
mod proof;
mod statements;
mod synthesis;
mod testbench;
mod vectors;
mod verilog;
mod yosys;

pub use export::{Export, Target, export};
pub use fit::{Fit, fit};
pub use port::Port;
pub use synthesis::{Figures, Synthesis, SynthesisedInstruction, meet_clock, synthesised_area};
pub use verilog::Fabric;
pub use yosys::{FpgaUse, Yosys};
