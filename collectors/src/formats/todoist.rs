//! Todoist's tasks, as API v1 gives them.

use std::collections::BTreeMap;

use hub::tasks::Task;
use hub::{Body, Content, Dated, Details, Digest, Draft, Format, text};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::iso_time;

/// A reply of `/sync`. Its `user` also holds the API token, so only these fields are ever kept.
#[derive(Deserialize)]
pub struct Reply {
    pub sync_token: String,
    pub full_sync: bool,
    /// Each is read on its own, so that an odd one costs nothing else.
    pub items: Option<Vec<Value>>,
    #[serde(default)]
    pub projects: Vec<Named>,
    #[serde(default)]
    pub sections: Vec<Named>,
    pub user: Option<User>,
}

impl Reply {
    /// Fails if it claims to hold all tasks and lists none, not even an empty list.
    pub fn check(&self) -> Result<(), String> {
        if self.full_sync && self.items.is_none() {
            Err("Todoist's reply has no list of tasks".into())
        } else {
            Ok(())
        }
    }
}

/// A project or a section.
#[derive(Deserialize)]
pub struct Named {
    pub id: String,
    #[serde(default)]
    name: String,
    #[serde(default)]
    is_deleted: bool,
    #[serde(default)]
    is_archived: bool,
}

impl Named {
    pub fn is_gone(&self) -> bool {
        self.is_deleted || self.is_archived
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct User {
    id: Value,
    pub joined_at: Option<String>,
}

/// What the ids in a task stand for.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Account {
    names: BTreeMap<String, String>,
    pub user: User,
}

/// A task as it is stored.
#[derive(Serialize, Deserialize)]
pub struct Stored {
    pub item: Value,
    project: Option<String>,
    section: Option<String>,
    /// In a shared project, and assigned to somebody else.
    delegated: bool,
}

impl Account {
    /// True if a project or section that was known has a new name.
    pub fn learn(&mut self, reply: &Reply) -> bool {
        self.user = reply.user.clone().unwrap_or_else(|| self.user.clone());
        let mut renamed = false;
        for Named { id, name, .. } in
            reply.projects.iter().chain(&reply.sections).filter(|one| !one.name.is_empty())
        {
            renamed |= self.names.insert(id.clone(), name.clone()).is_some_and(|old| old != *name);
        }
        renamed
    }

    pub fn draft(&self, item: Value) -> Result<Draft, String> {
        let name =
            |field: &str| self.names.get(item[field].as_str()?).map(|name| text::one_line(name));
        let ids = [&item["responsible_uid"], &self.user.id];
        let delegated = !ids.contains(&&Value::Null) && ids[0] != ids[1];
        let stored =
            Stored { project: name("project_id"), section: name("section_id"), delegated, item };
        let identity =
            Digest::of_parts(&[b"todoist", id(&stored.item).unwrap_or_default().as_bytes()]);
        let raw = serde_json::to_vec(&stored).unwrap_or_default();
        Ok(super::draft_by_content(identity, Format::Todoist, raw, content(stored)?))
    }
}

pub fn id(item: &Value) -> Option<&str> {
    item["id"].as_str()
}

pub fn is_done(item: &Value) -> bool {
    item["checked"].as_bool().unwrap_or_else(|| item["completed_at"].is_string())
}

pub fn read(original: &[u8]) -> Result<Stored, String> {
    super::json(original, "stored task")
}

pub fn content(Stored { item, project, section, delegated }: Stored) -> Result<Content, String> {
    let (Some(id), Some(title)) = (id(&item), item["content"].as_str()) else {
        return Err(format!("the task {} has no id or no content", item["id"]));
    };
    let time = |value: &Value| iso_time(value.as_str()?);
    let (planned, deadline) = (time(&item["due"]["date"]), time(&item["deadline"]["date"]));
    let notes = [
        section.map(|section| format!("Section: {section}")),
        deadline.as_ref().map(|deadline| format!("Deadline: {deadline}")),
        item["due"]["string"]
            .as_str()
            .filter(|_| item["due"]["is_recurring"] == true)
            .map(|rule| format!("Repeats: {rule}")),
        delegated.then(|| "Assigned to somebody else".into()),
    ];
    let labels = item["labels"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let done = is_done(&item);
    let task = Task {
        done,
        completed: time(&item["completed_at"]).filter(|_| done),
        due: planned
            .into_iter()
            .chain(deadline)
            .min_by_key(|time| time.wall_clock().date())
            .filter(|_| !delegated),
        // The API's 4 is the app's p1, and its 1 is no priority.
        priority: item["priority"]
            .as_u64()
            .filter(|rank| (2..=4).contains(rank) && !delegated)
            .map(|rank| 5 - rank as u8),
        project,
        tags: labels.map(|label| format!("@{}", text::one_line(label))).collect(),
        url: id
            .chars()
            .all(char::is_alphanumeric)
            .then(|| format!("https://app.todoist.com/app/task/{id}")),
        cancelled: false,
    };
    let description = item["description"].as_str().unwrap_or_default().trim().to_owned();
    Ok(Content {
        title: text::one_line(title),
        date: item["added_at"]
            .as_str()
            .and_then(|added| added.parse::<jiff::Timestamp>().ok())
            .map(Dated::utc),
        details: Details::Task(task),
        body: Body::from(text::clean(&text::listed(
            [description].into_iter().chain(notes.into_iter().flatten()),
            "\n",
        ))),
    })
}
