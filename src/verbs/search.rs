use std::path::PathBuf;

use anyhow::Result;
use chat::{Button, Message, escape};
use console::Style;
use hub::mail::Person;
use hub::{Clock, Id, Kind, text};
use index::{Marked, Order, Request};
use jiff::Timestamp;
use serde::Serialize;

use crate::Context;
use crate::follow::Followers;
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::{Screen, dim, highlight};

/// Search everything: mail, events, tasks and notes
///
/// Words, "phrases", OR, -word, (groups) and prefix*, with from: to: cc: subject: filename: kind:
/// source: label: in: is: has:attachment larger: smaller: before: after: newer_than: older_than:
/// as Gmail spells them. Spam, Trash and deleted events and tasks are found with in:anywhere.
#[derive(clap::Args)]
pub struct Search {
    /// What to look for
    #[arg(required = true, allow_hyphen_values = true)]
    query: Vec<String>,
    /// The most hits to show
    #[arg(long, value_name = "N", default_value_t = 20)]
    limit: usize,
    /// How many hits to skip, for the next page
    #[arg(long, value_name = "N", default_value_t = 0)]
    offset: usize,
    /// The order of the hits
    #[arg(long, value_name = "ORDER", default_value = "relevance")]
    sort: Sort,
}
register!(Search);

#[derive(Clone, Copy, clap::ValueEnum)]
enum Sort {
    Relevance,
    #[value(alias = "newest")]
    Date,
    Oldest,
}

#[derive(Serialize)]
pub struct Found {
    total: usize,
    hits: Vec<Hit>,
    next_offset: Option<usize>,
    set_aside: usize,
    suggestion: Option<String>,
    /// The command that gives the next page.
    #[serde(skip)]
    more: Vec<String>,
    #[serde(skip)]
    offset: usize,
}

#[derive(Serialize)]
struct Hit {
    id: Id,
    kind: Kind,
    title: String,
    from: Option<String>,
    date: Option<Timestamp>,
    snippet: String,
    /// The matches in the snippet, in characters.
    highlights: Vec<[usize; 2]>,
    path: PathBuf,
    removed: bool,
    #[serde(skip)]
    shown: Shown,
}

struct Shown {
    title: Marked,
    snippet: Marked,
    about: String,
}

impl Search {
    pub fn of(query: String, limit: usize) -> Self {
        Self { query: vec![query], limit, offset: 0, sort: Sort::Relevance }
    }
}

impl Verb for Search {
    const NAME: &'static str = "search";
    const CLASS: Class = Class::Read;
    type Output = Found;

    fn run(self, context: &Context) -> Result<Found> {
        let (store, clock, mirror) = (context.store()?, context.clock()?, context.mirror()?);
        let order = match self.sort {
            Sort::Relevance => Order::Relevance,
            Sort::Date => Order::Newest,
            Sort::Oldest => Order::Oldest,
        };
        let request =
            Request { query: &self.query.join(" "), order, offset: self.offset, limit: self.limit };
        let followers = Followers::new(context)?;
        let results = match followers.readable_index(store)?.search(store, request, clock) {
            Err(index::Error::Tantivy(_)) => {
                followers.start_over(store)?;
                followers.current_index(store)?.search(store, request, clock)?
            }
            results => results?,
        };
        let _frozen = store.freeze()?;
        let hit = |index::Hit { signal, title, snippet }| {
            let from = signal.mail().and_then(|mail| mail.from.as_ref());
            let characters = |end: usize| snippet.text[..end].chars().count();
            Ok(Hit {
                id: signal.id,
                kind: signal.kind(),
                title: title.text.clone(),
                from: from.map(|from| from.address.clone()),
                date: signal.instant(),
                snippet: snippet.text.clone(),
                highlights: snippet
                    .marks
                    .iter()
                    .map(|mark| [mark.start, mark.end].map(characters))
                    .collect(),
                path: mirror.folder.join(store.document_path(signal.document)?),
                removed: signal.removed,
                shown: Shown {
                    title,
                    about: from.map(Person::label).map_or_else(|| signal.state(), str::to_owned),
                    snippet,
                },
            })
        };
        let sort = clap::ValueEnum::to_possible_value(&self.sort)
            .map(|sort| format!("--sort={}", sort.get_name()));
        let options = [
            "search".into(),
            format!("--limit={}", self.limit),
            format!("--offset={}", self.offset.saturating_add(self.limit)),
        ];
        Ok(Found {
            more: options
                .into_iter()
                .chain(sort)
                .chain(["--".into(), self.query.join(" ")])
                .collect(),
            offset: self.offset,
            total: results.total,
            next_offset: (results.more && self.limit > 0).then(|| self.offset + results.hits.len()),
            hits: results.hits.into_iter().map(hit).collect::<Result<_>>()?,
            set_aside: results.set_aside,
            suggestion: results.suggestion,
        })
    }
}

impl Outcome for Found {
    fn chat(&self, clock: &Clock) -> Option<Message> {
        let (mut parts, mut opens) =
            (vec![format!("{} found", text::number(self.total as f64))], Vec::new());
        for (number, hit) in (self.offset + 1..).zip(&self.hits) {
            let day = hit.date.map(|date| clock.name_day(clock.local(date).date()));
            let about = text::listed(
                [text::shorten(&hit.shown.about, 40)]
                    .into_iter()
                    .chain(day)
                    .filter(|part| !part.is_empty()),
                " · ",
            );
            let (title, snippet) = (
                if hit.title.is_empty() { "(no title)" } else { &hit.title },
                if hit.snippet == hit.title { "" } else { &hit.snippet },
            );
            parts.push(format!(
                "{number}\\. **{}**\n{}",
                escape(&text::shorten(title, 80)),
                escape(&format!("{about}\n{}", text::shorten(snippet, 140)))
            ));
            opens.push(Button::new(number.to_string(), &["show", &hit.id.to_string()]));
        }
        parts.extend(
            (self.set_aside > 0)
                .then(|| escape(&format!("{} in Spam or Trash: add in:anywhere", self.set_aside))),
        );
        parts.extend(self.suggestion.iter().map(|words| escape(&format!("Did you mean: {words}"))));
        let mut buttons = Vec::from_iter(opens.chunks(5).take(3).map(<[Button]>::to_vec));
        buttons.extend(
            self.next_offset
                .map(|_| vec![Button { words: self.more.clone(), ..Button::new("More", &[]) }]),
        );
        Some(Message { markdown: parts.join("\n\n"), buttons })
    }
    fn show(&self, screen: &mut Screen<'_>) {
        let width = self.hits.iter().map(|hit| hit.kind.name().len()).fold(5, usize::max);
        for hit in &self.hits {
            let day =
                hit.date.map_or(String::new(), |date| screen.clock.local(date).date().to_string());
            let title = if hit.title.is_empty() {
                dim("(no title)")
            } else {
                highlight(&hit.shown.title, &Style::new().bold())
            };
            let about = console::style(text::shorten(&hit.shown.about, 40)).cyan();
            screen.line(format!(
                "{}  {day:10}  {:width$}  {title}  {about}",
                dim(hit.id),
                hit.kind.name()
            ));
            if !hit.snippet.is_empty() && hit.snippet != hit.title {
                screen.detail(highlight(&hit.shown.snippet, &Style::new()));
            }
        }
        match (self.total, self.next_offset) {
            (0, _) => screen.line("Nothing found."),
            (total, next) => {
                let more = next
                    .map(|offset| format!(" Add `--offset {offset}` for more."))
                    .unwrap_or_default();
                screen.hint(&format!(
                    "{} matched.{more} `hub show ID` opens one.",
                    text::count(total, "signal")
                ));
            }
        }
        if self.set_aside > 0 {
            screen.hint(&format!(
                "{} in Spam or Trash, or removed. Add `in:anywhere` to see.",
                text::count(self.set_aside, "signal")
            ));
        }
        if let Some(suggestion) = &self.suggestion {
            screen.hint(&format!("Did you mean: {suggestion}"));
        }
    }
}
