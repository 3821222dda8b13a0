//! opsmith finds the custom instructions that speed up C programs, and measures the gain cycle by cycle.
//!
//! Each module uses only those listed before it.

pub mod error;

pub mod text;

mod memo;

pub mod ir;

pub mod cost;

pub mod machine;

pub mod frontend;

pub mod alias;

pub mod opt;

pub mod codegen;

pub mod object;

pub mod sim;

pub mod toolchain;

pub mod hardware;

pub mod ise;

pub mod explore;

pub mod report;

pub mod cli;

pub use error::{Error, ErrorKind, Result};
