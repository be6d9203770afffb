//! todo.txt: one task a line.

use hub::calendar::Time;
use hub::tasks::Task;
use hub::when::day;
use hub::{Body, Content, Dated, Details, Draft, Format, text};
use jiff::civil::Date;
use jiff::tz::Offset;

pub fn drafts(list: &str, path: &str) -> Vec<(String, Draft)> {
    let list = text::clean(list);
    let lines = list.lines().map(str::trim_end).filter(|line| !line.is_empty());
    super::task_drafts(path, Format::TodoTxt, lines.map(|line| (line.to_owned(), read(line))))
}

/// Whether most lines use syntax that only a task list has.
pub fn resembles(list: &str) -> bool {
    let lines: Vec<&str> = list.lines().filter(|line| !line.trim().is_empty()).collect();
    let is_marked = |line: &&&str| {
        let Details::Task(task) = read(line).details else { return false };
        task.done || task.priority.is_some() || task.due.is_some() || !task.tags.is_empty()
    };
    !lines.is_empty() && 2 * lines.iter().filter(is_marked).count() >= lines.len()
}

pub fn read(line: &str) -> Content {
    let mut task = Task { done: line.starts_with("x "), ..Task::default() };
    let mut words = line.split_whitespace().skip(usize::from(task.done)).peekable();
    let mut dates = Vec::new();
    while let Some(word) = words.peek() {
        match (priority(word), day(word)) {
            (Some(priority), _) if task.priority.is_none() => task.priority = Some(priority),
            (_, Some(day)) if dates.len() <= usize::from(task.done) => dates.push(day),
            _ => break,
        }
        words.next();
    }
    if task.done && !dates.is_empty() {
        task.completed = Some(Time::Day(dates.remove(0)));
    }
    let mut title = Vec::new();
    for word in words {
        let (key, value) = word.split_once(':').unwrap_or_default();
        if let Some(due) = key
            .eq_ignore_ascii_case("due")
            .then(|| day(value).map(Time::Day).or(super::iso_time(value)))
            .flatten()
        {
            task.due = Some(due);
        } else if let Some(priority) = priority(&format!("({value})")).filter(|_| key == "pri") {
            task.priority = Some(priority);
        } else {
            if word
                .strip_prefix(['+', '@'])
                .is_some_and(|name| name.starts_with(char::is_alphabetic))
            {
                task.tags.push(word.to_owned());
            }
            title.push(word);
        }
    }
    let title = if title.is_empty() { text::one_line(line) } else { title.join(" ") };
    Content {
        title,
        date: dates.first().copied().and_then(noon),
        details: Details::Task(task),
        body: Body::default(),
    }
}

fn priority(word: &str) -> Option<u8> {
    match word.as_bytes() {
        [b'(', letter @ b'A'..=b'Z', b')'] => Some(letter - b'A' + 1),
        _ => None,
    }
}

/// A day without a time, as the instant that is on that day in most of the world.
pub fn noon(day: Date) -> Option<Dated> {
    Offset::UTC.to_timestamp(day.at(12, 0, 0, 0)).ok().map(Dated::utc)
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    fn task(line: &str) -> (String, Task) {
        let Content { title, details: Details::Task(task), .. } = read(line) else {
            unreachable!()
        };
        (title, task)
    }

    #[test]
    fn a_line_keeps_its_identity_when_ticked_off() {
        let open = drafts("(A) 2025-03-01 Renew passport +travel due:2025-03-20", "todo.txt");
        let done = drafts(
            "x 2025-03-04 2025-03-01 Renew passport +travel due:2025-03-21 pri:A",
            "todo.txt",
        );
        assert_eq!(open[0].1.identity, done[0].1.identity);
        assert_ne!(open[0].1.version, done[0].1.version);
    }

    #[test]
    fn syntax_is_read_and_anything_else_is_text() {
        let (title, read) = task("(B) Call Ada @phone Due:2025/3/20");
        assert_eq!(
            (title.as_str(), read.priority, read.due),
            ("Call Ada @phone", Some(2), Some(Time::Day(date(2025, 3, 20))))
        );
        assert_eq!(
            task("Descale due:2025-02-30"),
            ("Descale due:2025-02-30".into(), Task::default())
        );
        assert!(!task("X marks the spot").1.done);
    }
}
