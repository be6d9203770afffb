//! Parsers. They take bytes or text and know nothing of files, networks or the store.

pub mod emlx;
pub mod ics;
pub mod mail;
pub mod markdown;
pub mod mbox;
pub mod table;
pub mod todo_txt;

use std::collections::HashMap;

use hub::{Content, Digest, Draft, Format};

/// Drafts for the lines of the task list at `path`, each with its locator. A task is known by its
/// words, so ticking it off or moving its due date changes it and does not replace it.
fn task_drafts(
    path: &str,
    format: Format,
    tasks: impl Iterator<Item = (String, Content)>,
) -> Vec<(String, Draft)> {
    let mut seen: HashMap<String, usize> = HashMap::new();
    let draft = |(line, content): (String, Content)| {
        let nth = seen.entry(content.title.clone()).and_modify(|nth| *nth += 1).or_insert(1);
        let identity = Digest::of_parts(&[
            b"task",
            path.as_bytes(),
            content.title.as_bytes(),
            nth.to_string().as_bytes(),
        ]);
        (identity.hex(), Draft::editable(identity, format, line.into(), content))
    };
    tasks.map(draft).collect()
}
