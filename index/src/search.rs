//! Ranks the matches, keeps the best of each thread, and fills them in from the store.

use std::collections::{BinaryHeap, HashSet};

use hub::store::Store;
use hub::{Clock, Key, Signal};
use tantivy::Searcher;
use tantivy::query::{EmptyQuery, EnableScoring};

use crate::compile::{self, Compiled, Compiler};
use crate::snippet::{Marked, Sought};
use crate::{Index, Result, query, schema, vocabulary};

const LONGEST_QUERY: usize = 2000;
/// What being new adds to a score. Half of it is gone after a year.
const RECENCY: f32 = 0.6;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    #[default]
    Relevance,
    Newest,
    Oldest,
}

#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub query: &'a str,
    pub order: Order,
    pub offset: usize,
    pub limit: usize,
}

#[derive(Debug, Default)]
pub struct Results {
    /// Matching signals. A thread may hold several.
    pub total: usize,
    pub hits: Vec<Hit>,
    /// Whether there is a further page.
    pub more: bool,
    /// With no hits: how many matches are in Spam or Trash, or removed.
    pub set_aside: usize,
    /// With no hits: the query with its unknown words respelled.
    pub suggestion: Option<String>,
}

#[derive(Debug)]
pub struct Hit {
    pub signal: Signal,
    pub title: Marked,
    pub snippet: Marked,
}

/// Larger is better: the score's bits, the date, then the key to make the order total.
type Rank = (u32, i64, Key);

/// What a query matches, in no order.
struct Matches {
    ranks: Vec<Rank>,
    sought: Sought,
    set_aside: usize,
    suggestion: Option<String>,
}

impl Index {
    /// `counted` asks how many matches were set aside even if there are others.
    fn matches(&self, text: &str, order: Order, counted: bool, clock: &Clock) -> Result<Matches> {
        if text.chars().nth(LONGEST_QUERY).is_some() {
            return Err(hub::Error::Refused(format!(
                "the query is longer than {LONGEST_QUERY} characters; search for a part of it"
            ))
            .into());
        }
        let searcher = self.searcher()?;
        let mut compiler = Compiler::new(&searcher, clock);
        let wordless =
            || if text.trim().is_empty() { compile::everything() } else { Box::new(EmptyQuery) };
        let anywhere = compiler.compile(&query::parse(text), true)?.unwrap_or_else(wordless);
        let query = if compiler.anywhere {
            anywhere.box_clone()
        } else {
            compile::without(anywhere.box_clone(), schema::SET_ASIDE)
        };
        let query = compile::preferring(query, &schema::label_tag(hub::label::KEPT), &searcher)?;
        let ranks = rank(&searcher, &query, order, clock)?;
        Ok(Matches {
            set_aside: if counted || ranks.is_empty() {
                anywhere.count(&searcher)? - ranks.len()
            } else {
                0
            },
            suggestion: if ranks.is_empty() {
                respell(&searcher, text, &compiler.unknown)?
            } else {
                None
            },
            sought: compiler.sought,
            ranks,
        })
    }

    /// Every matching signal, oldest first, and how many more are in Spam or Trash or removed.
    pub fn all(&self, query: &str, clock: &Clock) -> Result<(Vec<Key>, usize)> {
        let Matches { mut ranks, set_aside, .. } =
            self.matches(query, Order::Newest, true, clock)?;
        ranks.sort_unstable();
        Ok((ranks.into_iter().map(|(.., key)| key).collect(), set_aside))
    }

    /// Every matching signal, those in Spam or Trash and the removed too. A query with no words has none.
    pub fn all_anywhere(&self, text: &str, clock: &Clock) -> Result<Vec<Key>> {
        let searcher = self.searcher()?;
        let query = Compiler::new(&searcher, clock).compile(&query::parse(text), true)?;
        let mut ranks =
            rank(&searcher, &query.unwrap_or(Box::new(EmptyQuery)), Order::Newest, clock)?;
        ranks.sort_unstable();
        Ok(ranks.into_iter().map(|(.., key)| key).collect())
    }

    pub fn search(&self, store: &Store, request: Request<'_>, clock: &Clock) -> Result<Results> {
        // tantivy meets some damaged files with a panic.
        let matches = std::panic::AssertUnwindSafe(|| {
            self.matches(request.query, request.order, false, clock)
        });
        let Matches { ranks, sought, set_aside, suggestion } =
            std::panic::catch_unwind(matches)
                .map_err(|_| crate::Error::Tantivy("one of its files is damaged".into()))??;
        let mut results =
            Results { total: ranks.len(), set_aside, suggestion, ..Results::default() };
        let mut ranked = BinaryHeap::from(ranks);
        let _frozen = store.freeze()?;
        let mut threads = HashSet::new();
        while let Some((.., key)) = ranked.pop() {
            if !store.thread_of(key)?.is_some_and(|thread| threads.insert(thread))
                || threads.len() <= request.offset
            {
                continue;
            }
            if results.hits.len() == request.limit {
                results.more = true;
                break;
            }
            let signal = store.signal(key)?;
            let mut snippet = sought.passage(&store.body(key)?.text);
            if snippet.marks.is_empty() {
                snippet = Some(sought.passage(&store.attached_text(key)?))
                    .filter(|attached| !attached.marks.is_empty())
                    .unwrap_or(snippet);
            }
            results.hits.push(Hit { title: sought.mark(signal.title.clone()), snippet, signal });
        }
        Ok(results)
    }
}

fn rank(searcher: &Searcher, query: &Compiled, order: Order, clock: &Clock) -> Result<Vec<Rank>> {
    let weight = query.weight(EnableScoring::enabled_from_searcher(searcher))?;
    let now = clock.now.as_second();
    let mut ranks = Vec::new();
    for segment in searcher.segment_readers() {
        let keys = segment.fast_fields().i64(schema::KEY)?;
        let dates = segment.fast_fields().column_opt::<i64>(schema::DATE)?;
        weight.for_each(segment, &mut |doc, score| {
            let Some(key) = keys.first(doc).filter(|_| !segment.is_deleted(doc)) else { return };
            let date = dates.as_ref().and_then(|dates| dates.first(doc));
            let years = date.map_or(1.0, |date| now.abs_diff(date) as f32 / 31_557_600.0);
            let (score, date) = match order {
                Order::Relevance => (score * (1.0 + RECENCY / (1.0 + years)), date),
                Order::Newest => (0.0, date),
                Order::Oldest => (0.0, date.map(|date| -date)),
            };
            // The bits of floats that are not negative sort as the floats do.
            ranks.push((score.max(0.0).to_bits(), date.unwrap_or(i64::MIN), key));
        })?;
    }
    Ok(ranks)
}

fn respell(searcher: &Searcher, query: &str, unknown: &[String]) -> Result<Option<String>> {
    let mut respelled = query.to_owned();
    for typed in unknown.iter().take(4) {
        if let Some(word) = vocabulary::nearest(searcher, &hub::text::fold(typed))? {
            respelled = respelled.replacen(typed, &word, 1);
        }
    }
    Ok((respelled != query).then_some(respelled))
}
