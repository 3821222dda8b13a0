//! How a program is run.

use std::path::PathBuf;

/// Where a program's standard input and output go.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Streams {
    /// To those of this process.
    Inherited,
    /// It reads `input`, and what it writes is kept in the [`super::Outcome`].
    Captured { input: Vec<u8> },
    /// It reads `input`, and writes where this process does.
    Fed { input: Vec<u8> },
}

/// What runs the code. All give the same results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Engine {
    /// Interpret, and translate hot code to host code once that pays
    #[default]
    Auto,
    /// Only interpret
    Interpreter,
    /// Translate code as soon as it has run, to check the translator
    Translator,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setup {
    /// The program's arguments, after its name.
    pub arguments: Vec<String>,
    pub streams: Streams,
    /// The folder that the program's files are confined to. Without one it can open none.
    pub folder: Option<PathBuf>,
    /// A program that is still running after so many cycles is stopped.
    pub max_cycles: u64,
    /// Counts only the time from each call of this function until it returns.
    pub region: Option<String>,
    /// Prints each bundle with its cycle and its writes on standard error.
    pub trace: bool,
    pub engine: Engine,
}

impl Setup {
    pub const DEFAULT_MAX_CYCLES: u64 = 20_000_000_000;
}

impl Default for Setup {
    fn default() -> Self {
        Self {
            arguments: Vec::new(),
            streams: Streams::Captured { input: Vec::new() },
            folder: None,
            max_cycles: Self::DEFAULT_MAX_CYCLES,
            region: None,
            trace: false,
            engine: Engine::Auto,
        }
    }
}
