//! Results as people read them: self-contained HTML pages, plots and tables.

mod chart;
mod compare;
mod exploration;
mod graph;
mod page;
mod stored;
mod summary;
mod sweep;

pub use compare::Comparison;
pub use exploration::write_exploration;
pub use stored::Stored;
pub use summary::Summary;
pub use sweep::{sweep_summary, write_sweep};

/// The page that `explore` and `sweep` write in their folder.
pub const PAGE: &str = "report.html";
