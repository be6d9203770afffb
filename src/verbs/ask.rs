use anyhow::Result;
use hub::{Clock, Id, text};
use index::{Order, Request};
use models::Job;
use models::ask::{self, Answer, Passage};
use serde::Serialize;

use super::search::{Found, Search};
use crate::Context;
use crate::follow::Followers;
use crate::registry::{Class, Outcome, Usage, Verb, register};
use crate::screen::{Screen, dim};

/// Answer a question from your own data, with the passages that say so
///
/// An answer is shown only if its quotes are in your data. With no model, or no such answer, you
/// get the best search hits.
#[derive(clap::Args)]
pub struct Ask {
    /// In your own words
    #[arg(required = true, allow_hyphen_values = true)]
    question: Vec<String>,
}
register!(Ask);

const LONGEST_QUESTION: usize = 1000;
const MOST_PASSAGES: usize = 8;

#[derive(Serialize)]
pub struct Answered {
    #[serde(flatten)]
    answer: Answer,
    #[serde(flatten)]
    found: Found,
    #[serde(skip)]
    has_model: bool,
}

impl Verb for Ask {
    const NAME: &'static str = "ask";
    const CLASS: Class = Class::Read;
    const IS_SLOW: bool = true;
    const IS_QUERY: bool = false;
    type Output = Answered;

    fn run(self, context: &Context) -> Result<Answered> {
        let question = text::one_line(&self.question.join(" "));
        let folded = text::fold(&question).replace("'s", "");
        let mut words: Vec<&str> = folded
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty() && !text::is_filler(word))
            .collect();
        words.truncate(24);
        if words.is_empty() || question.chars().count() > LONGEST_QUESTION {
            return Err(Usage(format!(
                "name what it is about, in at most {LONGEST_QUESTION} characters"
            ))
            .into());
        }
        let (store, clock, models, settings) =
            (context.store()?, context.clock()?, context.models()?, context.attention()?);
        let index = Followers::new(context)?.readable_index(store)?;
        let (mut passages, mut best) = (Vec::<Passage>::new(), None);
        // What has all of the words comes before what has some.
        for query in [words.join(" "), words.join(" OR ")] {
            let request = Request {
                query: &query,
                order: Order::Relevance,
                offset: 0,
                limit: 2 * MOST_PASSAGES,
            };
            for hit in index.search(store, request, clock)?.hits {
                best.get_or_insert_with(|| query.clone());
                // The answer to a mail is as likely to hold the fact as the mail that has the words.
                let mut thread = if hit.signal.mail().is_some() {
                    store.members(hit.signal.document)?
                } else {
                    Vec::new()
                };
                let last = thread.pop().filter(|last| last.key != hit.signal.key);
                for signal in [hit.signal].into_iter().chain(last) {
                    let (is_new, places) = (
                        |id: Id| passages.iter().all(|passage| passage.id != id),
                        store.places(signal.key)?,
                    );
                    if passages.len() < MOST_PASSAGES
                        && is_new(signal.id)
                        && !settings.excludes(&places)
                        && !places.discarded()
                    {
                        passages.push(Passage::of(signal, &words, store, clock)?);
                    }
                }
            }
        }
        Ok(Answered {
            answer: ask::run(&models, &question, &passages)?,
            found: Search::of(best.unwrap_or(words.join(" ")), 5).run(context)?,
            has_model: !models.settings.chain(Job::Ask).is_empty(),
        })
    }
}

impl Outcome for Answered {
    fn chat(&self, clock: &Clock) -> Option<chat::Message> {
        let Some(answer) = &self.answer.answer else {
            let found = self.found.chat(clock)?;
            return Some(chat::Message {
                markdown: format!("I don't know\\. {}", found.markdown),
                ..found
            });
        };
        let cited = || (1..).zip(&self.answer.citations);
        let lines =
            cited().map(|(number, one)| format!("\n[{number}] {}: “{}”", one.title, one.quote));
        let opens = cited().map(|(number, one)| {
            chat::Button::new(format!("Open {number}"), &["show", &one.id.to_string()])
        });
        Some(chat::Message {
            buttons: vec![opens.collect()],
            ..chat::Message::plain(&format!("{answer}\n{}", String::from_iter(lines)))
        })
    }
    fn show(&self, screen: &mut Screen<'_>) {
        self.answer.problems.iter().for_each(|problem| screen.problem("warning", problem));
        let Some(answer) = &self.answer.answer else {
            if self.has_model {
                screen.line("I don't know: nothing that I found answers this.\n");
            } else {
                screen.hint(
                    "These are the best search hits. With a model (`hub model add`), you get an \
                     answer.",
                );
            }
            return self.found.show(screen);
        };
        screen.line(format!("{answer}\n"));
        for citation in &self.answer.citations {
            screen.line(format!("  {}  {}", dim(citation.id), citation.title));
            screen.detail(format!("“{}”", citation.quote));
        }
    }
}
