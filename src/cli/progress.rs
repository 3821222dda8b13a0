//! Progress on standard error. It is drawn only on a terminal, and leaves nothing behind.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// For a few named stages.
pub fn of_stages(count: u64) -> ProgressBar {
    bar(count, "{spinner} [{pos}/{len}] {msg} {elapsed}")
}

/// For many `things` that each take about as long.
pub fn of_items(count: u64, things: &'static str) -> ProgressBar {
    bar(count, "{bar:32} {pos}/{len} {msg} in {elapsed}, about {eta} left").with_message(things)
}

fn bar(count: u64, template: &str) -> ProgressBar {
    let bar = ProgressBar::new(count).with_finish(ProgressFinish::AndClear);
    ProgressStyle::with_template(template).into_iter().for_each(|style| bar.set_style(style));
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    bar
}
