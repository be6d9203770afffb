//! Turns a parsed query into tantivy's, and notes which words a snippet should show.

use std::collections::BTreeSet;
use std::ops::Bound;

use hub::{Clock, label};
use jiff::civil::Date;
use jiff::{Span, Timestamp};
use tantivy::query::{
    AllQuery, BooleanQuery, BoostQuery, ConstScoreQuery, EmptyQuery, Occur, PhrasePrefixQuery,
    PhraseQuery, RangeQuery, RegexQuery, TermQuery,
};
use tantivy::schema::{Field, IndexRecordOption};
use tantivy::{Searcher, Term as Key};

use crate::query::{Query, Term};
use crate::schema::{self, FIELDS};
use crate::snippet::{Pattern, Sought};
use crate::{Result, vocabulary, words};

pub type Compiled = Box<dyn tantivy::query::Query>;

/// What another form of a word counts for, beside the form that was typed.
const OTHER_FORM: f32 = 0.7;

pub struct Compiler<'a> {
    searcher: &'a Searcher,
    clock: &'a Clock,
    pub sought: Sought,
    /// Typed words that are nowhere in the index.
    pub unknown: Vec<String>,
    /// Whether the query asks for Spam, Trash or removed signals.
    pub anywhere: bool,
}

impl<'a> Compiler<'a> {
    pub fn new(searcher: &'a Searcher, clock: &'a Clock) -> Self {
        Self { searcher, clock, sought: Sought::default(), unknown: Vec::new(), anywhere: false }
    }

    /// `None` if there is nothing in `query` to look for, as in "?!". `wanted` is false under a minus.
    pub fn compile(&mut self, query: &Query, wanted: bool) -> Result<Option<Compiled>> {
        let (parts, occur) = match query {
            Query::Term(term) => return self.term(term, wanted),
            Query::Not(_) => (std::slice::from_ref(query), Occur::Must),
            Query::All(parts) => (&parts[..], Occur::Must),
            Query::Any(parts) => (&parts[..], Occur::Should),
        };
        let mut clauses = Vec::new();
        for part in parts {
            clauses.extend(match part {
                Query::Not(inner) if occur == Occur::Must => {
                    self.compile(inner, !wanted)?.map(|inner| (Occur::MustNot, inner))
                }
                _ => self.compile(part, wanted)?.map(|part| (occur, part)),
            });
        }
        if !clauses.is_empty() && clauses.iter().all(|(occur, _)| *occur == Occur::MustNot) {
            clauses.push((Occur::Must, everything()));
        }
        Ok(if clauses.len() > 1 {
            Some(Box::new(BooleanQuery::new(clauses)))
        } else {
            clauses.pop().map(|(_, only)| only)
        })
    }

    fn term(&mut self, term: &Term, wanted: bool) -> Result<Option<Compiled>> {
        let f = &*FIELDS;
        let fields: &[(Field, f32)] = match term.operator.as_deref() {
            None => &[
                (f.title, 2.0),
                (f.body, 1.0),
                (f.from, 1.5),
                (f.to, 0.5),
                (f.cc, 0.3),
                (f.filename, 1.0),
            ],
            Some("from") => &[(f.from, 1.0)],
            Some("to") => &[(f.to, 1.0), (f.cc, 0.5)],
            Some("cc" | "bcc") => &[(f.cc, 1.0)],
            Some("subject" | "title") => &[(f.title, 1.0)],
            Some("filename") => &[(f.filename, 1.0)],
            Some(operator) => {
                return match self.filter(operator, &term.text.to_lowercase(), wanted) {
                    Some(filter) => Ok(Some(filter)),
                    None => self.term(
                        &Term {
                            operator: None,
                            text: format!("{operator} {}", term.text),
                            quoted: true,
                        },
                        wanted,
                    ),
                };
            }
        };
        let words = words::sought(&term.text);
        let Some((_, last)) = words.last() else { return Ok(None) };
        let is_lone_character = last.chars().count() == 1 && last.starts_with(words::is_unspaced);
        let is_prefix = is_lone_character || (term.text.ends_with('*') && !last.contains('@'));
        let mut shown: BTreeSet<Vec<String>> = BTreeSet::new();
        let mut alternatives: Vec<Compiled> = Vec::new();
        for &(field, weight) in fields {
            let keys = || {
                words
                    .iter()
                    .map(|(position, word)| (*position, Key::from_field_text(field, word)))
                    .collect()
            };
            let mut add = |query: Compiled, boost: f32| {
                alternatives.push(Box::new(BoostQuery::new(query, weight * boost)))
            };
            match (words.len(), is_prefix) {
                (1, true) => {
                    add(Box::new(RegexQuery::from_pattern(&format!("{last}.*"), field)?), 1.0)
                }
                (1, false) => {
                    // Names have no other forms: from:anders is not from:ander.
                    let exact = term.quoted || ![f.title, f.body].contains(&field);
                    for (form, boost) in self.weighted_forms(field, last, exact)? {
                        add(
                            Box::new(TermQuery::new(
                                Key::from_field_text(field, &form),
                                IndexRecordOption::WithFreqs,
                            )),
                            boost,
                        );
                        shown.insert(vec![form]);
                    }
                }
                (_, true) => {
                    let mut phrase = PhrasePrefixQuery::new_with_offset(keys());
                    phrase.set_max_expansions(10_000);
                    add(Box::new(phrase), 1.0);
                }
                (_, false) => add(Box::new(PhraseQuery::new_with_offset(keys())), 1.0),
            }
        }
        if is_prefix || words.len() > 1 {
            shown.insert(words.into_iter().map(|(_, word)| word).collect());
        }
        if wanted {
            self.unknown.extend(alternatives.is_empty().then(|| term.text.clone()));
            let term = self.sought.terms();
            self.sought.0.extend(shown.into_iter().map(|words| Pattern { term, words, is_prefix }));
        }
        Ok(Some(if alternatives.is_empty() {
            Box::new(EmptyQuery)
        } else {
            Box::new(BooleanQuery::union(alternatives))
        }))
    }

    /// BM25 rewards rare words, so a rare form is weighed as if it were as common as all forms together.
    fn weighted_forms(&self, field: Field, word: &str, exact: bool) -> Result<Vec<(String, f32)>> {
        let forms = vocabulary::forms(self.searcher, field, word, exact)?;
        let signals = self.searcher.num_docs() as f32;
        let rarity = |documents: u64| {
            (1.0 + ((signals - documents as f32).max(0.0) + 0.5) / (documents as f32 + 0.5)).ln()
        };
        let together = rarity(forms.values().sum());
        let weigh = |(form, documents): (String, u64)| {
            let boost = together / rarity(documents) * if form == word { 1.0 } else { OTHER_FORM };
            (form, boost)
        };
        Ok(forms.into_iter().map(weigh).collect())
    }

    /// `None` if `value` means nothing to this operator.
    fn filter(&mut self, operator: &str, value: &str, wanted: bool) -> Option<Compiled> {
        let seconds = |instant: Timestamp| instant.as_second();
        let fixed = Some(label::named(value)).filter(|label| label.starts_with('\\'));
        self.anywhere |= wanted
            && matches!(operator, "in" | "is" | "label")
            && (matches!(value, "anywhere" | "removed")
                || matches!(fixed.as_deref(), Some(label::SPAM | label::TRASH)));
        Some(match (operator, value) {
            ("in", "anywhere") => everything(),
            ("is", "read") => without(tagged("kind:mail"), &schema::label_tag(label::UNREAD)),
            ("is", "flagged") => tagged(&schema::label_tag(label::STARRED)),
            ("is", "replied" | "answered") => tagged(&schema::label_tag(label::ANSWERED)),
            ("is", "done" | "open" | "removed") => tagged(&format!("is:{value}")),
            ("is", _) => tagged(&schema::label_tag(&fixed?)),
            ("in" | "label", _) => tagged(&schema::label_tag(fixed.as_deref().unwrap_or(value))),
            ("has", "attachment" | "attachments") => tagged("has:attachment"),
            ("kind", _) => tagged(&format!(
                "kind:{}",
                match value.trim_end_matches('s') {
                    "email" | "message" => "mail",
                    "calendar" => "event",
                    "todo" => "task",
                    "contact" | "people" => "person",
                    "article" => "feed",
                    kind => kind,
                }
            )),
            ("source", _) => tagged(&schema::source_tag(value)),
            ("larger", _) => from(FIELDS.size, bytes(value)?.saturating_add(1)),
            ("smaller", _) => below(FIELDS.size, bytes(value)?),
            ("after", _) => from(FIELDS.date, seconds(self.clock.start_of(day(value)?))),
            ("before", _) => below(FIELDS.date, seconds(self.clock.start_of(day(value)?))),
            ("newer_than", _) => from(FIELDS.date, seconds(self.ago(value)?)),
            ("older_than", _) => below(FIELDS.date, seconds(self.ago(value)?)),
            _ => return None,
        })
    }

    fn ago(&self, value: &str) -> Option<Timestamp> {
        let (amount, unit) = value.split_at(value.find(|c: char| !c.is_ascii_digit())?);
        let amount: i64 = amount.parse().ok()?;
        let span = match unit {
            "h" => Span::new().try_hours(amount),
            "d" => Span::new().try_days(amount),
            "w" => Span::new().try_weeks(amount),
            "m" => Span::new().try_months(amount),
            "y" => Span::new().try_years(amount),
            _ => return None,
        };
        Some(self.clock.instant(self.clock.local(self.clock.now).saturating_sub(span.ok()?)))
    }
}

/// A year, a month or a day, year first: `2025`, `2025/3`, `2025-03-14`.
fn day(value: &str) -> Option<Date> {
    let mut parts = value.split(['/', '-', '.']);
    let year = parts.next().filter(|year| year.len() == 4)?.parse().ok()?;
    let mut next = || parts.next().map_or(Some(1), |part| part.parse().ok());
    Date::new(year, next()?, next()?).ok()
}

fn bytes(value: &str) -> Option<i64> {
    let (amount, unit) = value.split_at(value.find(char::is_alphabetic).unwrap_or(value.len()));
    let power =
        ["", "k", "m", "g"].iter().position(|prefix| *prefix == unit.trim_end_matches('b'))?;
    Some((amount.parse::<f64>().ok()? * 1024f64.powi(power as i32)) as i64)
}

/// Filters decide what matches and leave the order to the words.
fn unscored(query: impl tantivy::query::Query) -> Compiled {
    Box::new(ConstScoreQuery::new(Box::new(query), 0.0))
}

pub fn everything() -> Compiled {
    unscored(AllQuery)
}

fn tagged(tag: &str) -> Compiled {
    unscored(TermQuery::new(Key::from_field_text(FIELDS.tag, tag), IndexRecordOption::Basic))
}

/// Puts the matches with a tag before all others. It costs nothing while nothing has the tag.
pub fn preferring(query: Compiled, tag: &str, searcher: &Searcher) -> tantivy::Result<Compiled> {
    if searcher.doc_freq(&Key::from_field_text(FIELDS.tag, tag))? == 0 {
        return Ok(query);
    }
    let preferred = Box::new(tantivy::query::ConstScoreQuery::new(tagged(tag), 10_000.0));
    Ok(Box::new(BooleanQuery::new(vec![(Occur::Must, query), (Occur::Should, preferred)])))
}

pub fn without(query: Compiled, tag: &str) -> Compiled {
    Box::new(BooleanQuery::new(vec![(Occur::Must, query), (Occur::MustNot, tagged(tag))]))
}

fn from(field: Field, least: i64) -> Compiled {
    unscored(RangeQuery::new(Bound::Included(Key::from_field_i64(field, least)), Bound::Unbounded))
}

fn below(field: Field, limit: i64) -> Compiled {
    unscored(RangeQuery::new(Bound::Unbounded, Bound::Excluded(Key::from_field_i64(field, limit))))
}
