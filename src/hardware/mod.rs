//! From an extension to hardware: Verilog, adapters for real cores, and descriptions for other tools.

mod port;

pub use port::Port;
