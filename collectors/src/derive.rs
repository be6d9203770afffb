//! Reads stored originals again, so that old data gains from better parsers.

use hub::store::{Change, Original, Packed, Store};
use hub::{Content, Draft, Format, Result, Signal};

use crate::decode;
use crate::formats::health::{self, auto_export, fit, fitbit, gpx};
use crate::formats::{
    feed, ics, json, json_lines, mail, markdown, table, todo_txt, todoist, vcard, weather,
};
use crate::pipeline::Feed;

/// The version of the parsers. Raise it when they would read stored originals differently.
pub const DERIVATION: u32 = 1;

/// Feeds up to `most` signals that parsers older than `before` read.
pub fn again(store: &Store, before: u32, most: usize, feed: &mut Feed) -> Result<()> {
    let source = crate::capture::source();
    let (mut last, mut fed) = (0, 0);
    while fed < most {
        let signals = store.derived_before(before, last, 1000)?;
        let Some(end) = signals.last() else { break };
        (last, fed) = (end.key, fed + signals.len());
        for signal in signals {
            feed.advance(1);
            let original = match store.original(signal.key) {
                Ok(original) => original,
                Err(error) => {
                    feed.fail(signal.id, error);
                    continue;
                }
            };
            feed.push(&source, original.bytes.len(), move |parsed| {
                let packed = content(&signal, &original).and_then(|content| {
                    let draft = Draft::unchanging(
                        hub::Digest::of(&[]),
                        original.format,
                        original.bytes,
                        content,
                    );
                    Packed::new(draft, DERIVATION).map_err(|error| error.to_string())
                });
                match packed {
                    Ok(packed) => parsed.change(Change::Derive(signal.key, Box::new(packed))),
                    Err(reason) => parsed.fail(format!("{}: {reason}", signal.id)),
                }
            })?;
        }
    }
    Ok(())
}

fn content(signal: &Signal, original: &Original) -> Result<Content, String> {
    let text = || String::from_utf8_lossy(&original.bytes);
    Ok(match original.format {
        Format::Mime => mail::read(&original.bytes).content,
        Format::Ics => ics::read(&text())?.content,
        Format::TodoTxt => todo_txt::read(&text()),
        Format::Checkbox => markdown::read_task(&text()),
        Format::Markdown => markdown::read_note(&decode::text(&original.bytes), &signal.title),
        Format::Vcard => vcard::read(&text())?,
        Format::Todoist => todoist::content(todoist::read(&original.bytes)?)?,
        Format::Sets => table::sets::read_one(&text())?,
        Format::AppleWorkout => health::read_apple_workout(&text())?.1,
        Format::AutoExport => auto_export::workout(&json(&original.bytes, "stored workout")?)?.1,
        Format::FitbitExercise => fitbit::exercise(&json(&original.bytes, "stored workout")?)?.1,
        Format::Gpx => gpx::read(&decode::text(&original.bytes), &signal.title)?.1,
        Format::Fit => fit::read(&original.bytes)?.1,
        Format::Article => feed::read(&original.bytes)?,
        Format::Weather => weather::content(weather::read(&original.bytes)?),
        Format::Uptime => crate::sources::uptime::content(json(&original.bytes, "stored check")?),
        Format::JsonLine => json_lines::read(&original.bytes)?,
    })
}
