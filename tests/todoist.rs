//! Todoist against a stand-in, and `hub tasks`.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::harness::{Hub, column};
use crate::servers::todoist::{self, Account, TOKEN};
use crate::servers::web::{Web, ok};

fn connected() -> (Hub, Web, Arc<Mutex<Account>>) {
    let (hub, (web, account)) = (Hub::in_zone("America/Los_Angeles"), todoist::start());
    account.lock().unwrap().set("projects", json!({"id": "p1", "name": "Flat"}));
    for task in [
        json!({"id": "a", "content": "Pay rent", "priority": 4, "due": {"date": "2025-03-10", "is_recurring": true, "string": "every month"}}),
        json!({"id": "b", "content": "Call Olek", "labels": ["phone"], "due": {"date": "2025-03-13T02:00:00.000000Z", "timezone": "Europe/Berlin"}}),
        json!({"id": "c", "content": "File taxes", "deadline": {"date": "2025-04-15"}}),
        json!({"id": "d", "content": "Sam's job", "responsible_uid": "sam", "due": {"date": "2025-03-01"}}),
        json!({"id": "e", "content": "Paint door", "checked": true, "completed_at": "2024-02-05T03:00:00Z"}),
        json!({"id": "f", "content": "Buy paint", "labels": ["phone"], "checked": true, "completed_at": "2024-02-04T20:00:00Z"}),
    ] {
        account.lock().unwrap().set("items", task);
    }
    hub.typing(TOKEN, &["source", "add", "todoist", "todo", "--url", &web.url]);
    assert_eq!(hub.sync(), [6, 0, 0, 0]);
    (hub, web, account)
}

fn lists(hub: &Hub) -> [String; 4] {
    let tasks = hub.json(&["tasks"]);
    ["overdue", "today", "upcoming", "undated"].map(|list| column(&tasks[list], "title").join(", "))
}

#[test]
fn tasks_land_on_the_owners_days_with_their_history() {
    let (hub, ..) = connected();
    assert_eq!(lists(&hub), ["Pay rent", "Call Olek", "File taxes", "Sam's job"]);
    let tasks = hub.json(&["tasks"]);
    assert_eq!(
        (&tasks["overdue"][0]["priority"], &tasks["overdue"][0]["url"]),
        (&json!(1), &json!("https://app.todoist.com/app/task/a"))
    );
    let share =
        |name: &str, done: u8, open: u8| json!([{"name": name, "done": done, "open": open}]);
    let found: Vec<&Value> = ["by_project", "by_label", "by_weekday"]
        .iter()
        .map(|by| &tasks["completion"][by])
        .collect();
    assert_eq!(found, [&share("Flat", 2, 4), &share("phone", 1, 1), &share("Sunday", 2, 0)]);
    assert_eq!(hub.json(&["tasks", "--from", "2025-01-01"])["completion"]["done"], 0);
    assert_eq!(
        (hub.total("label:flat is:open"), hub.holders(TOKEN)),
        (4, vec!["secrets/todo".into()])
    );
    hub.verify_derivation();
}

#[test]
fn changes_come_incrementally_and_a_forced_full_sync_keeps_the_history() {
    let (hub, web, account) = connected();
    let set = |resource, changes| account.lock().unwrap().set(resource, changes);
    web.requests();
    set("items", json!({"id": "a", "due": {"date": "2025-04-10", "is_recurring": true}}));
    set("items", json!({"id": "b", "checked": true, "completed_at": "2025-03-12T06:00:00Z"}));
    set("items", json!({"id": "d", "is_deleted": true}));
    assert_eq!((hub.sync(), web.requests().len()), ([0, 2, 0, 1], 2));
    assert_eq!(lists(&hub), ["", "", "Pay rent, File taxes", ""]);

    set("projects", json!({"id": "p1", "name": "Home"}));
    hub.sync();
    assert_eq!((hub.total("label:flat"), hub.total("label:home")), (0, 5));

    set("items", json!({"id": "c", "is_deleted": true}));
    account.lock().unwrap().forgotten = 13;
    set("items", json!({"id": "g", "content": "Oil the chain"}));
    assert_eq!(hub.sync()[3], 1);
    assert_eq!(
        (lists(&hub), hub.total("is:done")),
        (["", "", "Pay rent", "Oil the chain"].map(String::from), 3)
    );
}

#[test]
fn a_refusal_or_a_broken_reply_keeps_every_task() {
    let (mut hub, web, account) = connected();
    let before = lists(&hub);
    account.lock().unwrap().limited = Some(("sync", 600));
    hub.sync_fails();
    account.lock().unwrap().limited = None;
    web.requests();
    assert!(hub.sync_fails().contains("not asked again before") && web.requests().is_empty());
    hub.now = "2025-03-12T07:11:00Z".into();
    hub.sync();
    for broken in [
        "",
        "<html>Maintenance</html>",
        r#"{"sync_token":"9","full_sync":true,"items":[{"id""#,
        r#"{"sync_token":"9","full_sync":true}"#,
    ] {
        web.serve(ok(broken));
        hub.sync_fails();
        assert_eq!(lists(&hub), before);
    }
}
