//! What watches, phones and training apps export.

pub mod apple;
mod apple_types;
mod apple_workout;
pub mod auto_export;
pub mod fit;
pub mod fitbit;
pub mod gpx;
mod overlap;
mod readings;

pub use apple_workout::read as read_apple_workout;
use hub::{Content, Dated, Digest, Draft, Format};
pub use readings::{Measure, Readings, Rule, Trust};

/// What one export holds.
#[derive(Default)]
pub struct Export {
    pub readings: Readings,
    /// Each with its locator, which starts with its time and so sorts by it.
    pub workouts: Vec<(String, Draft)>,
    pub faults: Faults,
    pub warnings: Vec<String>,
}

/// What was left out, and why. Past the first few, only how many.
#[derive(Default)]
pub struct Faults {
    named: Vec<String>,
    more: usize,
}

impl Faults {
    pub fn add(&mut self, fault: impl FnOnce() -> String) {
        if self.named.len() < 50 {
            self.named.push(hub::text::shorten(&hub::text::one_line(&fault()), 300));
        } else {
            self.more += 1;
        }
    }

    pub fn into_list(self) -> impl Iterator<Item = String> {
        let more = (self.more > 0).then(|| format!("and {} more were left out", self.more));
        self.named.into_iter().chain(more)
    }
}

/// A workout is known by its format and its `locator`, so each month's export gives the same one.
pub(crate) fn workout(
    locator: String,
    start: Dated,
    format: Format,
    raw: Vec<u8>,
    content: Content,
) -> (String, Draft) {
    let identity = Digest::of_parts(&[
        b"workout",
        &serde_json::to_vec(&format).unwrap_or_default(),
        locator.as_bytes(),
    ]);
    (
        locator,
        Draft { found: Some(start), ..super::draft_by_content(identity, format, raw, content) },
    )
}
