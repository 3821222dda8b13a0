//! From an extension to hardware: Verilog, adapters for real cores, and descriptions for other tools.

mod extension;
mod fit;
mod port;
mod verilog;
mod yosys;

pub use fit::{Fit, fit};
pub use port::Port;
pub use verilog::Fabric;
pub use yosys::{FpgaUse, Yosys};
