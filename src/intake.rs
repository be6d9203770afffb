//! Gets data in: through the pipeline, with mirror and index following behind.

use std::sync::mpsc::sync_channel;
use std::thread;

use anyhow::Result;
use collectors::pipeline::{self, Feed, Progress, Report};
use hub::store::Store;

use crate::Context;
use crate::follow::Followers;
use crate::host::prefer_small_pages;
use crate::progress::Bar;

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

/// Makes the home if it is missing, and brings mirror and index up to date.
pub fn catch_up(context: &Context) -> Result<()> {
    take_in(context, |_, _| Ok(())).map(drop)
}
