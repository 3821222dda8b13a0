//! What a pass did at a source line, or why it did not.

use super::Pass;
use crate::ir::{Line, Module};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Done,
    Missed,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Remark {
    pub line: Line,
    pub pass: Pass,
    pub outcome: Outcome,
    pub text: String,
}

impl Remark {
    /// The remark as one line, such as `fir.c:12: unroll: unrolled the loop 4 times`.
    pub fn describe(&self, module: &Module) -> String {
        let missed = if self.outcome == Outcome::Missed { " missed" } else { "" };
        format!("{}: {}{missed}: {}", module.describe(self.line), self.pass, self.text)
    }
}
