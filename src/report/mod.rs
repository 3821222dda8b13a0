//! Results as people read them: self-contained HTML pages, plots and tables.

mod chart;
mod exploration;
mod graph;
mod page;

pub use exploration::write_exploration;

/// The page that `explore` and `sweep` write in their folder.
pub const PAGE: &str = "report.html";
