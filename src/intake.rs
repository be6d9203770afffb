//! The one way that data gets in: through the pipeline, with mirror and index following behind.

use std::sync::LazyLock;
use std::sync::mpsc::sync_channel;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use collectors::pipeline::{self, Feed, Progress, Report};
use hub::store::{Store, Tally};
use hub::text::number;
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

use crate::Context;
use crate::follow::Followers;
use crate::screen::Screen;

/// Huge pages make a short search quicker, and a process that lasts much larger.
pub fn prefer_small_pages() {
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::disable_transparent_huge_pages(true);
}

/// Stores what `produce` feeds. When this returns, store, mirror and index are current.
pub fn take_in(
    context: &Context,
    produce: impl FnOnce(&Store, &mut Feed) -> hub::Result<()>,
) -> Result<Report> {
    prefer_small_pages();
    let store = context.create_store()?;
    let now = context.clock()?.now;
    if let Some(receipt) = &context.receipt {
        // The followers catch up once, after the last form.
        return Ok(pipeline::run(store, now, &|_| (), |feed| {
            produce(store, feed).map(|()| collectors::capture::receipt(receipt.clone(), feed))
        })?);
    }
    let followers = Followers::new(context)?;
    let following_store = Store::open(store.path())?;
    // With no room in the channel the store never runs far ahead, so a capture has little to wait for.
    let (committed, batches) = sync_channel(0);
    let bar = Bar::new();
    let report = thread::scope(|scope| {
        let following = scope.spawn(move || followers.keep_up(&following_store, &batches));
        let announce = |progress: Progress<'_>| {
            bar.update(progress);
            // If following has failed, its error is reported below.
            let _ = committed.send(());
        };
        let report = pipeline::run(store, now, &announce, |feed| produce(store, feed));
        drop(committed);
        let followed = hub::join(following);
        let report = report?;
        followed.map(|()| report)
    })?;
    store.settle()?;
    Ok(report)
}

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
    for (label, problems) in [("warning", &report.warnings), ("failed", &report.failed)] {
        problems.iter().take(MOST_SHOWN).for_each(|problem| {
            screen.problem(label, &format!("{}: {}", problem.path, problem.reason))
        });
        if problems.len() > MOST_SHOWN {
            screen.problem(
                label,
                &format!("and {} more, which --format json lists", problems.len() - MOST_SHOWN),
            );
        }
    }
}
