//! The part of a signal that a model gets to answer from.

use hub::store::Store;
use hub::{Clock, Details, Id, Result, Signal, text};

const PASSAGE_BYTES: usize = 1100;

pub struct Passage {
    pub id: Id,
    pub title: String,
    /// Its kind, author and date, in a line.
    pub about: String,
    pub text: String,
}

impl Passage {
    /// `words` are the question's.
    pub fn of(signal: Signal, words: &[&str], store: &Store, clock: &Clock) -> Result<Self> {
        let whole =
            text::listed([store.body(signal.key)?.text, store.attached_text(signal.key)?], "\n");
        Ok(Self {
            id: signal.id,
            about: about(&signal, clock),
            text: best_part(&whole, words),
            title: signal.title,
        })
    }

    pub(crate) fn whole(&self) -> String {
        format!("{}\n{}\n{}", self.about, self.title, self.text)
    }
}

fn about(signal: &Signal, clock: &Clock) -> String {
    // The hour at which a mail was sent would pass for one that it names.
    let format =
        format!("%A %-d %B %Y (%Y-%m-%d){}", if signal.mail().is_some() { "" } else { " %H:%M" });
    let day = |instant| clock.local(instant).strftime(&format).to_string();
    let mut when = signal.instant().map(day);
    if let Details::Event(series) = &signal.details {
        let year = clock.now..clock.now + jiff::SignedDuration::from_hours(366 * 24);
        when =
            series.instances(&year, clock).iter().map(|one| one.span.start).min().map(day).or(when);
    }
    let from = signal
        .mail()
        .and_then(|mail| mail.from.as_ref())
        .map(|from| format!("from {}", text::shorten(from.label(), 60)));
    text::listed(
        [Some(signal.kind().name().to_owned()), from, when, Some(signal.state())]
            .into_iter()
            .flatten(),
        ", ",
    )
}

/// The stretch of `whole` that holds most of the words.
fn best_part(whole: &str, words: &[&str]) -> String {
    let whole = text::one_line(&whole[..whole.floor_char_boundary(200_000)]);
    let part = |start: usize| {
        &whole[whole.floor_char_boundary(start)..whole.floor_char_boundary(start + PASSAGE_BYTES)]
    };
    let held = |part: &&str| {
        let folded = text::fold(part);
        std::cmp::Reverse(
            words
                .iter()
                .filter(|word| folded.contains(&word[..word.floor_char_boundary(5)]))
                .count(),
        )
    };
    (0..whole.len())
        .step_by(PASSAGE_BYTES / 2)
        .map(part)
        .min_by_key(held)
        .unwrap_or_default()
        .to_owned()
}
