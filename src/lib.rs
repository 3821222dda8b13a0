//! opsmith finds the custom instructions that speed up C programs, and measures the gain cycle by cycle.
//!
//! A program that uses it as a library needs only a few items:
//!
//! | To | Use |
//! |---|---|
//! | Name a program and a processor | [`frontend::Workload::resolve`], [`machine::Machine::load`] |
//! | Compile and simulate | [`toolchain::run`] |
//! | Find an extension | [`explore::Study`], [`explore::explore`] |
//! | Read a stored result | [`explore::Exploration::read`] |
//!
//! ```
//! use opsmith::explore::{Study, explore};
//! use opsmith::ise::{Budget, Space};
//! use opsmith::{codegen::Backend, frontend::Workload, ir::Gates, machine::Machine, sim::Setup, toolchain};
//!
//! let (workload, base, options) = (Workload::resolve("chacha20")?, Machine::load("rv32im")?, Default::default());
//! let weighted = vec![(workload.clone(), 1.0)];
//! let study = Study::of(weighted, Vec::new(), Backend::new(&base)?, &options, Setup::DEFAULT_MAX_CYCLES)?;
//! let budget = Budget { max_instructions: 2, max_area: Gates(5000) };
//! let found = explore(&study, &study.propose(&Space::default(), budget)?, budget, &|_stage| {})?;
//! assert!(found.speedup > 1.3);
//!
//! // The extension is an ordinary machine description.
//! let extended = Machine::from_text(&found.machine_file, "extended.toml".as_ref())?;
//! assert_eq!(toolchain::run(&workload, &extended, &options)?.cycles, found.workloads[0].cycles);
//! # Ok::<(), opsmith::Error>(())
//! ```
//!
//! Input that nests close to the limits needs the deep stacks of [`toolchain::thread_pool`]. The other public items are
//! the stages that those are made of, and may change in any release. Each module uses only those listed before it.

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

#[doc(hidden)]
pub mod cli;

pub use error::{Error, ErrorKind, Result};
