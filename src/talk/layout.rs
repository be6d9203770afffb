//! What several verbs' results have in common on a phone.

use chat::{Button, Message, escape};
use hub::text;
use reports::ItemView;

/// A message has five rows of buttons.
pub const MOST_ITEMS: usize = 5;
/// A card that was cut off would not show what it runs.
const LONGEST_CARD: usize = 1500;

/// A terminal's columns would wrap, so they become runs of words.
pub fn narrow(wide: &str) -> String {
    let line = |line: &str| {
        text::listed(line.split("  ").map(str::trim).filter(|cell| !cell.is_empty()), " · ")
    };
    text::listed(wide.replace("`hub ", "`/").replace('`', "").lines().map(line), "\n")
}

/// Wrong usage, without the advice that is for a terminal.
pub fn usage(error: anyhow::Error) -> anyhow::Error {
    let said = error.to_string();
    let cause = said
        .split("\n\n")
        .filter(|part| !part.starts_with("Usage:") && !part.starts_with("For more"));
    anyhow::anyhow!("{}\n/help lists what you can say.", narrow(&text::listed(cause, "\n")))
}

/// A command as Markdown, with each word that holds a space or a line end in quotes.
pub fn spelt(words: &[String]) -> String {
    let word = |word: &String| {
        if word.chars().all(|c| c.is_alphanumeric() || c == '-') {
            word.clone()
        } else {
            format!("{word:?}")
        }
    };
    escape(&text::listed(words.iter().filter(|word| *word != "--").map(word), " "))
}

/// Asks the owner to approve exactly this.
pub fn card(words: &[String], about: &str) -> Message {
    let spelt = spelt(words);
    if spelt.chars().count() > LONGEST_CARD {
        return Message::plain(
            "That is too long to show on a card. Shorten it, or run it at the terminal.",
        );
    }
    let button = |label: &str, words: &[String]| Button {
        label: label.into(),
        words: words.to_vec(),
        is_approval: true,
    };
    Message {
        markdown: format!("**Run this?**\n{spelt}\n\n{}", escape(about)),
        buttons: vec![vec![button("Approve", words), button("Decline", &[])]],
    }
}

/// The first few, numbered, each with its row of buttons.
pub fn items(heading: &str, items: &[ItemView]) -> Message {
    let mut message = Message::new(format!("**{}**", escape(heading)));
    for (number, item) in (1..).zip(items.iter().take(MOST_ITEMS)) {
        let (id, seen) = (item.id.to_string(), format!("--seen={}", item.seen));
        let detail = item.note.clone().unwrap_or(if item.quote.is_empty() {
            String::new()
        } else {
            format!("“{}”", text::shorten(&item.quote, 110))
        });
        let why = format!("{}, {}. {detail}", item.why, item.due.as_ref().unwrap_or(&item.when));
        message.markdown += &format!(
            "\n\n{number}\\. **{}**{}\n{}",
            escape(&text::shorten(&item.title, 80)),
            if item.new { " (new)" } else { "" },
            escape(&why)
        );
        message.buttons.push(vec![
            Button::new(format!("Open {number}"), &["show", &id]),
            Button::new(format!("Done {number}"), &["done", &seen, &id]),
            Button::new(format!("Tomorrow {number}"), &["snooze", &seen, &id, "tomorrow"]),
        ]);
    }
    message
}
