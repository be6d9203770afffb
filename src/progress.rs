//! How taking data in shows: a bar while it runs, and its counts and problems afterwards.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use collectors::pipeline::{Failure, Progress, Report};
use hub::store::Tally;
use hub::text::number;
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

use crate::screen::Screen;

/// Sources sync side by side, each with a bar of its own.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// A progress bar on a terminal's stderr, which shows only once there is something to wait for.
pub struct Bar {
    bar: ProgressBar,
    start: Instant,
}

impl Bar {
    pub fn new() -> Self {
        Self {
            bar: BARS.add(ProgressBar::no_length().with_finish(ProgressFinish::AndClear)),
            start: Instant::now(),
        }
    }

    pub fn update(&self, progress: Progress<'_>) {
        if self.start.elapsed() < Duration::from_millis(300) {
            return;
        }
        if let Ok(style) = ProgressStyle::with_template("{bar:30.cyan/dim} {percent:>3}%  {msg}") {
            self.bar.set_style(style.progress_chars("━━─"));
        }
        self.bar.set_length(progress.total.max(1));
        self.bar.set_position(progress.done);
        self.bar.set_message(summary(progress.tally));
    }
}

/// "6,046 added, 2 updated".
pub fn summary(tally: &Tally) -> String {
    let counts =
        [(tally.updated, "updated"), (tally.removed, "removed"), (tally.unchanged, "unchanged")];
    let others = counts.into_iter().filter(|(count, _)| *count > 0);
    let parts = [(tally.added, "added")]
        .into_iter()
        .chain(others)
        .map(|(count, what)| format!("{} {what}", number(count as f64)));
    parts.collect::<Vec<_>>().join(", ")
}

pub fn show_problems(report: &Report, screen: &mut Screen<'_>) {
    const MOST_SHOWN: usize = 20;
    let lines = |problems: &[Failure]| {
        let shown =
            problems.iter().take(MOST_SHOWN).map(|one| format!("{}: {}", one.path, one.reason));
        let more = problems.len().saturating_sub(MOST_SHOWN);
        Vec::from_iter(
            shown.chain((more > 0).then(|| format!("and {more} more, which --format json lists"))),
        )
    };
    lines(&report.warnings).iter().for_each(|line| screen.problem("warning", line));
    lines(&report.failed).iter().for_each(|line| screen.failed(line));
}
