//! A line of chat as a verb's words, and the help on that.

use chat::{Message, escape};

use crate::registry::{self, Caller, Class, Entry, Permit, permit};

/// A phone's screen holds this many hits.
const HITS: &str = "5";
const EVERYDAY: &str = "briefing agenda search tasks note todo remind keep spend did log status";

fn usable() -> impl Iterator<Item = &'static Entry> {
    registry::entries()
        .into_iter()
        .filter(|entry| permit(Caller::OwnerInChat, entry.class) != Permit::No)
}

fn about(entry: &Entry) -> String {
    entry.command().get_about().map(ToString::to_string).unwrap_or_default()
}

/// A command's name can have no space.
pub fn menu() -> Vec<(String, String)> {
    let verbs = usable().map(|entry| (entry.name.replace([' ', '-'], "_"), about(entry)));
    verbs.chain([("help".into(), "List what you can say".into())]).collect()
}

pub fn search(query: &str) -> Vec<String> {
    ["search", "--limit", HITS, "--", query].map(Into::into).into()
}

/// `None` unless it starts with `/` or `!` and a letter.
pub fn of_message(line: &str) -> Option<Vec<String>> {
    line.trim()
        .strip_prefix(['/', '!'])
        .filter(|rest| rest.starts_with(char::is_alphabetic))
        .map(words)
}

/// `line` starts with a verb.
pub fn words(line: &str) -> Vec<String> {
    let (first, rest) = line.trim().split_once(char::is_whitespace).unwrap_or((line.trim(), ""));
    let verb = first.split('@').next().unwrap_or(first).to_lowercase();
    let entry = registry::entries()
        .into_iter()
        .find(|entry| entry.name.replace([' ', '-'], "_") == verb.replace('-', "_"));
    let mut words: Vec<String> =
        entry.map_or(verb.as_str(), |entry| entry.name).split(' ').map(Into::into).collect();
    let is_prose = |entry: &Entry| {
        let command = entry.command();
        entry.class == Class::Capture
            && entry.name != "spend"
            && command.get_positionals().count() == 1
            && command.get_positionals().all(clap::Arg::is_allow_hyphen_values_set)
    };
    if entry.is_some_and(is_prose) {
        // It keeps its lines, and no word of it is an option.
        words.extend(["--".into(), rest.trim().into()]);
        return words;
    }
    // A phone makes a dash of two hyphens, and curls quotes.
    let option = |word: &str| {
        word.strip_prefix('—')
            .filter(|name| !name.is_empty())
            .map_or(word.to_owned(), |name| format!("--{name}"))
    };
    words.extend(rest.replace(['“', '”', '„'], "\"").split_whitespace().map(option));
    if verb == "search" && !words.iter().any(|word| word.starts_with("--limit")) {
        words.splice(1..1, ["--limit".into(), HITS.into()]);
    }
    words
}

pub fn help(topic: &[String]) -> Message {
    let topic = topic.join(" ").trim_start_matches('/').replace('_', " ");
    let slashed = |entry: &Entry| format!("/{}", entry.name.replace([' ', '-'], "_"));
    if let Some(entry) = usable().find(|entry| entry.name == topic) {
        let help = entry
            .command()
            .bin_name(slashed(entry))
            .term_width(0)
            .disable_help_flag(true)
            .render_help();
        return Message::plain(&super::layout::narrow(&help.to_string()));
    }
    let everyday = EVERYDAY.split(' ').filter_map(|name| usable().find(|entry| entry.name == name));
    let lines = everyday.map(|entry| format!("{}: {}\n", slashed(entry), about(entry)));
    let others =
        usable().filter(|entry| !EVERYDAY.split(' ').any(|name| name == entry.name)).map(slashed);
    Message::new(escape(&format!(
        "Send words to search for, a voice note, or a file to take in.\n\n{}\nAlso: {}\n\n/help VERB tells more.",
        String::from_iter(lines),
        hub::text::listed(others, " ")
    )))
}
