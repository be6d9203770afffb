//! Plain text, when there is a model to answer it.

use std::sync::Mutex;

use anyhow::Result;
use chat::{Button, Message, escape};
use hub::text;
use models::converse::{self, Turn};
use serde_json::json;

use super::reply::Exchange;
use super::{command, layout};
use crate::registry::{self, Caller, Class};
use crate::{cli, tools};

/// What it may ask for, and gets only if the owner taps.
const PROPOSED: [&str; 6] = ["done", "snooze", "mute", "page", "code", "vault send"];

fn commands() -> String {
    tools::described(
        tools::offered()
            .into_iter()
            .chain(registry::entries().into_iter().filter(|entry| PROPOSED.contains(&entry.name))),
    )
}

/// The inner error is why no model answered.
pub fn reply(exchange: &Exchange<'_>, said: &str) -> Result<Result<Message, String>> {
    // Each turn builds on the one before.
    static TURN: Mutex<()> = Mutex::new(());
    let _in_turn = super::hold(&TURN);
    let context = exchange.context();
    let (clock, store, earlier) =
        (context.clock()?, context.store()?, exchange.ledger.conversation(context.clock()?.now)?);
    let turn = Turn {
        now: clock.local(clock.now).strftime("%A %Y-%m-%d %H:%M").to_string(),
        commands: &commands(),
        earlier: &earlier,
        said,
    };
    let (mut saved, mut card) = (Vec::new(), None);
    let run = |line: &str| {
        let words = command::words(line.trim_start_matches('/'));
        let result = cli::parse(&words).and_then(|(entry, _)| {
            let saves = entry.class == Class::Capture
                && tools::offered().iter().any(|tool| tool.name == entry.name);
            if !saves && !PROPOSED.contains(&entry.name) {
                return tools::read(&words, &exchange.context()).map(Some);
            }
            let done = exchange.run(Caller::Model, &words, saved.len())?;
            card = done.card.filter(|_| !saves).map(|about| layout::card(&words, &about));
            saved.extend(done.error.is_none().then_some(done.message.markdown));
            Ok(card.is_none().then(|| json!({ "error": done.error })))
        });
        result.unwrap_or_else(|error| {
            Some(json!({ "error": text::shorten(&format!("{error:#}"), 300) }))
        })
    };
    let reply = match converse::reply(&context.models()?, &turn, run)? {
        Err(trouble) if saved.is_empty() => return Ok(Err(trouble)),
        reply => reply.unwrap_or_default(),
    };
    exchange.ledger.add_turn(
        clock.now,
        said,
        &format!("{} {}", reply.answer, reply.ids.join(" ")),
    )?;
    // What was saved is said by the code that did it, and not left to the model.
    let (mut lines, mut opens) = ([vec![escape(&reply.answer)], saved].concat(), Vec::new());
    for (number, signal) in (1..).zip(reply.ids.iter().filter_map(|id| store.find(id).ok())) {
        lines.push(escape(&format!("[{number}] {}", text::shorten(&signal.title, 70))));
        opens.push(Button::new(format!("Open {number}"), &["show", &signal.id.to_string()]));
    }
    let card = card.unwrap_or(Message { buttons: vec![opens], ..Message::default() });
    lines.push(card.markdown);
    lines.retain(|line| !line.is_empty());
    if lines.is_empty() {
        return Ok(Err("it gave no answer".into()));
    }
    Ok(Ok(Message { markdown: lines.join("\n"), buttons: card.buttons }))
}
