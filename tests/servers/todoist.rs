//! A stand-in for Todoist's API v1, which refuses whatever its documentation does not allow.

use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::http_reply;
use super::web::{Request, Web, ok};

pub const TOKEN: &str = "0123456789abcdef";

#[derive(Default)]
pub struct Account {
    /// Every version of every task and project, oldest first. A sync token is a place in this list.
    log: Vec<(&'static str, Value)>,
    /// Tokens before this place get a full sync.
    pub forgotten: usize,
    /// A path that is refused, and for how many seconds.
    pub limited: Option<(&'static str, u64)>,
}

impl Account {
    pub fn set(&mut self, resource: &'static str, changes: Value) {
        let known = self.latest(resource, 0).into_iter().find(|known| known["id"] == changes["id"]);
        let mut object = known.unwrap_or(json!({"checked": false, "is_deleted": false, "priority": 1, "labels": [], "due": null, "project_id": "p1", "completed_at": null}));
        changes
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(field, value)| object[field] = value.clone());
        self.log.push((resource, object));
    }

    fn latest(&self, resource: &str, since: usize) -> Vec<Value> {
        let versions = self.log[since..].iter().filter(|(own, _)| *own == resource);
        let by_id: std::collections::BTreeMap<_, _> =
            versions.map(|(_, object)| (object["id"].to_string(), object.clone())).collect();
        by_id.into_values().collect()
    }

    fn answer(&self, request: &Request) -> Result<Value, (&'static str, Value)> {
        let (fields, invalid) =
            (request.fields(), || ("400 Bad Request", json!({"error": "Invalid argument value"})));
        if request.header("authorization") != Some(&format!("Bearer {TOKEN}")) {
            return Err((
                "401 Unauthorized",
                json!({"error": "Unauthorized", "error_extra": {"retry_after": 3}}),
            ));
        }
        if let Some((_, seconds)) = self.limited.filter(|(path, _)| request.path.ends_with(path)) {
            return Err((
                "403 Forbidden",
                json!({"error": "Too many requests", "error_extra": {"retry_after": seconds}}),
            ));
        }
        match (request.method.as_str(), request.path.as_str()) {
            ("POST", "/api/v1/sync") if fields.keys().eq(["resource_types", "sync_token"]) => {
                let since =
                    fields["sync_token"].parse().ok().filter(|since| *since >= self.forgotten);
                let mut reply =
                    json!({"sync_token": self.log.len().to_string(), "full_sync": since.is_none()});
                for resource in serde_json::from_str::<Vec<String>>(&fields["resource_types"])
                    .map_err(|_| invalid())?
                {
                    let mut objects = self.latest(&resource, since.unwrap_or(0));
                    objects.retain(|object| {
                        since.is_some()
                            || (object["checked"] == false && object["is_deleted"] == false)
                    });
                    reply[&resource] = match resource.as_str() {
                        "user" => {
                            json!({"id": "me", "token": TOKEN, "joined_at": "2024-01-05T10:00:00.123456Z"})
                        }
                        "items" | "projects" | "sections" => objects.into(),
                        _ => return Err(invalid()),
                    };
                }
                Ok(reply)
            }
            ("GET", "/api/v1/tasks/completed/by_completion_date") => {
                let time = |text: Option<&str>| text?.parse::<Timestamp>().ok();
                let [since, until] =
                    ["since", "until"].map(|field| time(fields.get(field).map(String::as_str)));
                let span = since.zip(until).filter(|(since, until)| {
                    (1..=89 * 24 * 3600).contains(&since.duration_until(*until).as_secs())
                });
                let (since, until) = span
                    .filter(|_| fields["limit"].parse().is_ok_and(|limit: u32| limit <= 200))
                    .ok_or_else(invalid)?;
                let mut items = self.latest("items", 0);
                items.retain(|item| {
                    time(item["completed_at"].as_str())
                        .is_some_and(|at| (since..=until).contains(&at))
                });
                // One a page, whatever the limit.
                let at: usize = fields.get("cursor").map_or(0, |cursor| cursor.parse().unwrap());
                Ok(
                    json!({"items": Vec::from_iter(items.get(at)), "next_cursor": (at + 1 < items.len()).then(|| (at + 1).to_string())}),
                )
            }
            _ => Err(("410 Gone", json!({"error": "This endpoint is deprecated"}))),
        }
    }
}

pub fn start() -> (Web, Arc<Mutex<Account>>) {
    let account = Arc::<Mutex<Account>>::default();
    let shared = Arc::clone(&account);
    let web = Web::new(move |request| match shared.lock().unwrap().answer(request) {
        Ok(reply) => ok(&reply.to_string()),
        Err((status, reply)) => http_reply(status, "", &reply.to_string()),
    });
    (web, account)
}
