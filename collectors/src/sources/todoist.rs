//! Todoist, by API v1. Nothing is ever written.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use hub::Result;
use hub::store::{Change, Source};
use jiff::{SignedDuration, Timestamp};
use reqwest::header::{AUTHORIZATION, HeaderValue};
use reqwest::{Client, RequestBuilder, StatusCode, Url};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Access, Collector, Given, Run, Setup, register};
use crate::formats::json;
use crate::formats::todoist::{self, Account, Reply};
use crate::pipeline::Feed;
use net::secret::Secret;
use net::web::{Pause, Web};
use net::{fault, http};

const API: &str = "https://api.todoist.com";
const EVERYTHING: &str = r#"["items","projects","sections","user"]"#;
const DAY: SignedDuration = SignedDuration::from_hours(24);
/// Completed tasks come in spans of at most three months.
const SPAN_DAYS: i32 = 84;
/// Todoist opened in 2007.
const OPENED: Timestamp = Timestamp::constant(1_167_609_600, 0);
/// The label of a completed task's place. A full sync leaves these out, which does not delete them.
const COMPLETED: &str = "\\completed";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Todoist {
    url: Option<String>,
    #[serde(default)]
    secret: Secret,
}
register!(Todoist);

#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    token: Option<String>,
    account: Account,
    /// Up to when completed tasks have been fetched.
    history: Option<Timestamp>,
    pause: Option<Pause>,
}

impl Setup for Todoist {
    const KIND: &str = "todoist";
    const ABOUT: &str = "Tasks and their history from Todoist";
    const SECRET: &str = "API token, from Settings > Integrations > Developer";

    fn new(given: &mut Given) -> Result<Self, String> {
        Ok(Self {
            url: given.values.contains_key("url").then(|| given.url()).transpose()?,
            secret: given.secret(),
        })
    }
}

struct Api {
    web: Web,
    base: Url,
    authorization: HeaderValue,
    /// How long the last refusal asked to wait.
    pause: Option<Duration>,
}

impl Api {
    fn new(settings: &Todoist, access: &Access) -> Result<Self> {
        let origin = settings
            .url
            .as_deref()
            .unwrap_or(API)
            .trim_end_matches('/')
            .trim_end_matches("/api/v1");
        let base = net::parse_url(&format!("{origin}/api/v1/"))?;
        Ok(Self {
            web: Web::new(&base)?,
            base,
            authorization: http::authorization(None, &access.read(&settings.secret)?)?,
            pause: None,
        })
    }

    fn send(
        &mut self,
        path: &str,
        request: impl Fn(&Client, Url) -> RequestBuilder,
    ) -> Result<http::Reply> {
        let (_, reply) = self.web.send(self.base.join(path).map_err(fault)?, |client, url| {
            http::require_trusted(&self.base, url)?;
            Ok(request(client, url.clone()).header(AUTHORIZATION, &self.authorization))
        })?;
        // A refused token comes with a pause too, but a new one should be tried at once.
        if !reply.status.is_success() && reply.status != StatusCode::UNAUTHORIZED {
            let asked = json::<Value>(&reply.body, "")
                .ok()
                .and_then(|body| body["error_extra"]["retry_after"].as_u64());
            self.pause = asked.map(Duration::from_secs).or(reply.retry_after());
        }
        Ok(reply)
    }

    fn sync(&mut self, token: Option<&str>, resources: &str) -> Result<Reply> {
        let form = [("sync_token", token.unwrap_or("*")), ("resource_types", resources)];
        let reply = self.send("sync", |client, url| client.post(url).form(&form))?;
        if reply.status == StatusCode::BAD_REQUEST && token.is_some() {
            return self.sync(None, resources);
        }
        read(reply)
    }

    /// Adds the tasks that were completed from `since` on, and moves `since` along.
    fn completed(
        &mut self,
        since: &mut Timestamp,
        now: Timestamp,
        found: &mut Vec<Value>,
    ) -> Result<()> {
        #[derive(Deserialize)]
        struct Page {
            items: Vec<Value>,
            next_cursor: Option<String>,
        }
        while *since < now {
            let (until, mut seen, mut next) =
                ((*since + DAY * SPAN_DAYS).min(now), HashSet::new(), None);
            while seen.insert(next.clone()) {
                let query = [
                    ("since", Some(since.to_string())),
                    ("until", Some(until.to_string())),
                    ("limit", Some("200".into())),
                    ("cursor", next),
                ];
                let query: Vec<_> =
                    query.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
                let page: Page =
                    read(self.send("tasks/completed/by_completion_date", |client, url| {
                        client.get(url).query(&query)
                    })?)?;
                found.extend(page.items);
                next = page.next_cursor;
                if seen.len() > 1000 {
                    return Err(fault("Todoist's list of completed tasks does not end"));
                }
            }
            *since = until;
        }
        Ok(())
    }
}

fn read<T: serde::de::DeserializeOwned>(reply: http::Reply) -> Result<T> {
    json(&reply.into_body("add the source again with a new API token")?, "reply of Todoist's")
        .map_err(fault)
}

impl Collector for Todoist {
    fn location(&self) -> String {
        self.url.clone().unwrap_or(API.into())
    }

    fn secret(&self) -> Option<&Secret> {
        Some(&self.secret)
    }

    fn test(&self, access: &Access) -> Result<String> {
        Ok(hub::text::count(
            Api::new(self, access)?.sync(None, r#"["projects"]"#)?.projects.len(),
            "project",
        ))
    }

    fn collect(&self, run: &mut Run<'_>) -> Result<()> {
        let (mut cursor, mut api): (Cursor, _) = (run.cursor()?, Api::new(self, run.access)?);
        cursor.pause.as_ref().map_or(Ok(()), |pause| pause.check(run.clock.now))?;
        let outcome = collect(&mut api, &mut cursor, run);
        cursor.pause = outcome
            .as_ref()
            .err()
            .zip(api.pause)
            .map(|(error, length)| Pause::new(run.clock.now, length, error));
        run.save(&cursor);
        outcome
    }
}

fn collect(api: &mut Api, cursor: &mut Cursor, run: &mut Run<'_>) -> Result<()> {
    let mut replies = vec![api.sync(cursor.token.as_deref(), EVERYTHING)?];
    if replies[0].full_sync {
        // A full sync may come from a cache that lags.
        replies.push(api.sync(Some(&replies[0].sync_token), EVERYTHING)?);
    }
    replies.iter().try_for_each(Reply::check).map_err(fault)?;
    let (mut tasks, mut closed, mut is_full, mut renamed, mut token) =
        (BTreeMap::new(), HashSet::new(), false, false, None);
    for reply in replies {
        renamed |= cursor.account.learn(&reply);
        closed.extend(
            reply
                .projects
                .iter()
                .filter(|project| project.is_gone())
                .map(|project| project.id.clone()),
        );
        tasks.extend(by_id(reply.items.unwrap_or_default()));
        (is_full, token) = (is_full || reply.full_sync, Some(reply.sync_token));
    }

    let joined =
        cursor.account.user.joined_at.as_ref().and_then(|time| time.parse::<Timestamp>().ok());
    // A day's overlap takes in what a phone completed while it was offline.
    let since = cursor.history.or(joined).unwrap_or(OPENED).max(OPENED) - DAY;
    let (mut since, mut completed) =
        (Timestamp::from_second(since.as_second()).unwrap_or(since), Vec::new());
    let history = api.completed(&mut since, run.clock.now, &mut completed);
    // A recurring task stays open, and only moves on.
    for (id, mut item) in by_id(completed)
        .filter(|(_, item)| item["due"]["is_recurring"] != true || item["checked"] == true)
    {
        item["checked"] = true.into();
        tasks.entry(id).or_insert(item);
    }

    let mut held = Vec::new();
    run.store.visit_places(&run.source.name, "", |id, labels| {
        held.push((id.to_owned(), labels == COMPLETED))
    })?;
    held.retain(|(id, _)| !tasks.contains_key(id));
    for (id, is_done) in held {
        if is_full && !is_done && history.is_ok() {
            run.remove([id])?;
        } else if renamed || !closed.is_empty() {
            let stored = run
                .store
                .original_at(&run.source.name, &id)?
                .and_then(|original| todoist::read(&original).ok());
            tasks.extend(stored.map(|stored| (id, stored.item)));
        }
    }
    for (id, item) in tasks {
        let is_shelved = !todoist::is_done(&item)
            && item["project_id"].as_str().is_some_and(|project| closed.contains(project));
        if is_shelved {
            run.remove([id])?
        } else {
            put(id, item, &cursor.account, &run.source, run.feed)?
        }
    }
    cursor.history = cursor.history.max(Some(since));
    // Without the history, a full sync has not told deleted tasks from completed ones.
    cursor.token = token.filter(|_| history.is_ok() || !is_full);
    history
}

fn by_id(items: Vec<Value>) -> impl Iterator<Item = (String, Value)> {
    items
        .into_iter()
        .filter(Value::is_object)
        .map(|item| (todoist::id(&item).unwrap_or_default().to_owned(), item))
}

fn put(
    id: String,
    item: Value,
    account: &Account,
    source: &Arc<Source>,
    feed: &mut Feed,
) -> Result<()> {
    if item["is_deleted"] == true {
        return feed.push(source, 0, |parsed| parsed.change(Change::Remove { locator: id }));
    }
    let labels = Vec::from_iter(todoist::is_done(&item).then(|| COMPLETED.to_owned()));
    let draft = account.draft(item);
    feed.push(source, 1000, move |parsed| match draft {
        Ok(draft) => parsed.put(Some(id), labels, draft),
        Err(reason) => parsed.fail(reason),
    })
}

/// Takes in a reply of `/sync` that was saved to a file.
pub fn put_saved(reply: Reply, source: &Arc<Source>, feed: &mut Feed) -> Result<()> {
    let mut account = Account::default();
    account.learn(&reply);
    let tasks: BTreeMap<_, _> = by_id(reply.items.unwrap_or_default()).collect();
    let listing = tasks.keys().cloned().collect();
    tasks.into_iter().try_for_each(|(id, item)| put(id, item, &account, source, feed))?;
    if reply.full_sync {
        feed.change(source, Change::Retain(listing));
    }
    Ok(())
}
