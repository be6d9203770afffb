//! A Markdown note, and the checkboxes in it as tasks.

use hub::calendar::Time;
use hub::tasks::Task;
use hub::{Body, Content, Dated, Details, Digest, Draft, Format, text};
use pulldown_cmark::{Event, Options, Parser};
use serde::Deserialize;

use super::todo_txt::noon;
use crate::decode;
use hub::when::day;

/// The locator of the note itself, beside those of its tasks.
pub const NOTE: &str = "note";

/// Storing, mirroring and indexing a note takes eight times its size in memory.
pub fn check_size(bytes: usize) -> Result<(), String> {
    const LARGEST: usize = 64 << 20;
    if bytes > LARGEST {
        Err(format!("it is larger than {} MB; split it", LARGEST >> 20))
    } else {
        Ok(())
    }
}

/// The note at `path` and its tasks, each with its locator.
pub fn drafts(
    raw: Vec<u8>,
    path: &str,
    name: &str,
    modified: Option<Dated>,
) -> Vec<(String, Draft)> {
    let content = read_note(&decode::text(&raw), name);
    let plain = as_common_markdown(text::split_front_matter(&content.body.text).1);
    let lines = checkboxes(&plain);
    let mut drafts = super::task_drafts(
        path,
        Format::Checkbox,
        lines.into_iter().map(|line| (line.to_owned(), read_task(line))),
    );
    // Daily notes are named after their day.
    let found = name.get(..10).and_then(day).and_then(noon).or(modified);
    let identity = Digest::of_parts(&[b"note", path.as_bytes()]);
    // A note that has no title of its own gets a new one by being renamed.
    let version = Some(Digest::of_parts(&[&raw, content.title.as_bytes()]));
    drafts.push((
        NOTE.into(),
        Draft { found, version, ..Draft::unchanging(identity, Format::Markdown, raw, content) },
    ));
    drafts
}

#[derive(Default, Deserialize)]
struct Properties {
    title: Option<String>,
    date: Option<String>,
    created: Option<String>,
}

/// `name` is the title of a note that gives itself none.
pub fn read_note(note: &str, name: &str) -> Content {
    let text = text::clean(note);
    let (front_matter, rest) = text::split_front_matter(&text);
    let properties: Properties = serde_saphyr::from_str(front_matter).unwrap_or_default();
    let heading = rest
        .lines()
        .find(|line| !line.trim().is_empty())
        .and_then(|line| line.strip_prefix('#')?.strip_prefix(char::is_whitespace));
    let title = [properties.title.as_deref(), heading]
        .into_iter()
        .flatten()
        .find(|title| !title.trim().is_empty());
    let title = text::shorten(&text::one_line(title.unwrap_or(name)), 200);
    let date = [&properties.date, &properties.created]
        .into_iter()
        .flatten()
        .find_map(|date| noon(day(date.get(..10)?)?));
    Content { title, date, details: Details::Note, body: Body { text, links: Vec::new() } }
}

/// Obsidian has comments between `%%`, and boxes for "in progress" and "cancelled". Text pasted
/// from a web page has no-break spaces, which Markdown does not take for spaces.
fn as_common_markdown(note: &str) -> String {
    let parts: Vec<&str> = note.split("%%").collect();
    let is_shown = |at: usize| at.is_multiple_of(2) || at + 1 == parts.len();
    let shown: String = (0..parts.len()).filter(|&at| is_shown(at)).map(|at| parts[at]).collect();
    let shown = shown.replace('\u{a0}', " ");
    [" [/] ", " [>] ", " [?] ", " [!] "]
        .iter()
        .fold(shown, |note, mark| note.replace(mark, " [ ] "))
        .replace(" [-] ", " [x] ❌ ")
}

/// Each task's line, from its box on. The parser knows what is a list and what is code.
fn checkboxes(note: &str) -> Vec<&str> {
    let events = Parser::new_ext(note, Options::ENABLE_TASKLISTS).into_offset_iter();
    let starts = events
        .filter(|(event, _)| matches!(event, Event::TaskListMarker(_)))
        .map(|(_, range)| range.start);
    starts
        .filter_map(|start| note[start..].lines().next())
        .map(str::trim)
        .filter(|line| line.trim_end_matches([' ', '❌']).len() > "[ ]".len())
        .collect()
}

/// Reads `[x] words 📅 2025-04-02 ⏫`, as Obsidian's Tasks plugin writes it.
pub fn read_task(line: &str) -> Content {
    let (mark, words) = line.split_once(']').unwrap_or(("", line));
    let mut task = Task { done: mark.contains(['x', 'X']), ..Task::default() };
    let (mut title, mut created) = (Vec::new(), None);
    let mut spaced = words.replace('\u{fe0f}', "");
    // Dataview writes the same as `[due:: 2025-04-02]`.
    for (field, sign) in [("[due::", "📅"), ("[completion::", "✅"), ("[scheduled::", "⏳")] {
        if let Some((before, (date, after))) = spaced
            .split_once(field)
            .and_then(|(before, rest)| Some((before, rest.split_once(']')?)))
        {
            spaced = format!("{before}{sign}{date} {after}");
        }
    }
    for sign in ["📅", "✅", "➕", "⏳", "🛫"] {
        spaced = spaced.replace(sign, &format!(" {sign} "));
    }
    let mut words = spaced.split_whitespace().peekable();
    while let Some(word) = words.next() {
        let priority = ["🔺", "⏫", "🔼", "🔽", "⏬"].iter().position(|sign| *sign == word);
        match (word, words.peek().copied().and_then(day)) {
            ("❌", date) if task.done => {
                task.cancelled = true;
                date.and_then(|_| words.next());
            }
            _ if priority.is_some() => task.priority = priority.map(|rank| rank as u8 + 1),
            ("📅" | "✅" | "➕" | "⏳" | "🛫", Some(date)) => {
                words.next();
                match word {
                    "📅" => task.due = Some(Time::Day(date)),
                    "⏳" => task.due = task.due.or(Some(Time::Day(date))),
                    "✅" => task.completed = Some(Time::Day(date)),
                    "➕" => created = noon(date),
                    _ => {}
                }
            }
            _ => {
                task.tags.extend(
                    word.strip_prefix('#')
                        .filter(|tag| tag.starts_with(char::is_alphabetic))
                        .map(|_| word.to_owned()),
                );
                title.push(word);
            }
        }
    }
    Content {
        title: title.join(" "),
        date: created,
        details: Details::Task(task),
        body: Body::default(),
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    #[test]
    fn a_title_comes_from_front_matter_then_a_heading_then_the_name() {
        assert_eq!(read_note("---\ntitle: Bread\n---\n# Other", "name").title, "Bread");
        assert_eq!(read_note("---\ntitle: [broken\n---\n\n# Heading", "name").title, "Heading");
        assert_eq!(read_note("---\ntitle: Unclosed\n", "name").title, "name");
        assert_eq!(read_note("#\u{a0}Pasted", "name").title, "Pasted");
    }

    #[test]
    fn boxes_in_lists_are_tasks_and_boxes_in_code_are_not() {
        assert_eq!(
            checkboxes(&as_common_markdown("-\u{a0}[/] one\n%%\n- [ ] no\n%%\n- [-] two")),
            ["[ ] one", "[x] ❌ two"]
        );
        assert_eq!(
            checkboxes("> 1. [ ] one\n\n```\n- [ ] no\n```\n* [X] two\n- [ ]\n"),
            ["[ ] one", "[X] two"]
        );
        let Content { title, details: Details::Task(task), .. } =
            read_task("[x] Call #home 📅2025-04-02 ✅ 2025-03-28")
        else {
            unreachable!()
        };
        assert_eq!(
            (title.as_str(), task.done, task.due),
            ("Call #home", true, Some(Time::Day(date(2025, 4, 2))))
        );
    }
}
