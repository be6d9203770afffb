//! Files that others wrote, with their known answers. They live in `../shared`, outside the project.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::harness::{Hub, column, project, skip};

fn shared(path: &str) -> Option<PathBuf> {
    let found = Some(project().join("../shared").join(path)).filter(|path| path.exists());
    if found.is_none() {
        skip("../shared");
    }
    found
}

/// Each line of a JSON Lines file, with the path of the file that it names.
fn answers(list: &str) -> Vec<(String, Value)> {
    let Some(list) = shared(list) else { return Vec::new() };
    let read = |line: &str| {
        let answer: Value = serde_json::from_str(line).unwrap();
        (
            list.with_file_name(answer["file"].as_str().unwrap_or_default()).display().to_string(),
            answer,
        )
    };
    std::fs::read_to_string(&list).unwrap().lines().map(read).collect()
}

fn check_agenda(hub: &Hub, file: &str, expected: &Value) {
    let agenda = hub.json(&[
        "agenda",
        "--from",
        expected["from"].as_str().unwrap(),
        "--to",
        expected["to"].as_str().unwrap(),
    ]);
    let mut found: Vec<_> = column(&agenda["occurrences"], "uid")
        .into_iter()
        .zip(column(&agenda["occurrences"], "start"))
        .collect();
    let mut wanted: Vec<(String, String)> =
        serde_json::from_value(expected["occurrences"].clone()).unwrap();
    found.sort();
    wanted.sort();
    assert_eq!(found, wanted, "{file}");
}

#[test]
fn cases_give_their_answers() {
    for (file, case) in answers("inputs/cases/cases.jsonl") {
        let hub = Hub::in_zone(case["zone"].as_str().unwrap());
        if let Some(phrases) = case["refused"].as_array() {
            let reason =
                hub.exits(1, &["import", &file])["failed"][0]["reason"].to_string().to_lowercase();
            assert!(
                phrases.iter().any(|phrase| reason.contains(phrase.as_str().unwrap())),
                "{file}: {reason}"
            );
            continue;
        }
        hub.json(&["import", &file]);
        assert!(case["items"].as_u64().is_none_or(|items| items == hub.signals()), "{file}");
        for (query, hits) in case["search"].as_object().into_iter().flatten() {
            assert_eq!(hub.total(query), *hits, "{file}: {query}");
        }
        if case["agenda"].is_object() {
            check_agenda(&hub, &file, &case["agenda"]);
        }
        for (metric, days) in case["metrics"].as_object().into_iter().flatten() {
            let found = hub.json(&["metrics", metric]);
            for (day, value) in days.as_object().unwrap() {
                let held =
                    found["days"].as_array().unwrap().iter().find(|held| held["date"] == **day);
                let is_right = match (held.and_then(|held| held["value"].as_f64()), value.as_f64())
                {
                    (Some(held), Some(value)) => (held - value).abs() <= 0.05,
                    (held, value) => held == value,
                };
                assert!(is_right, "{file}: {metric} {day} is {held:?}, not {value}");
            }
        }
        hub.verify();
    }
}

#[test]
fn mail_samples_give_their_answers() {
    for (file, expected) in answers("inputs/samples/mail/expected.jsonl") {
        let hub = Hub::new();
        assert_eq!(hub.json(&["import", &file])["added"], 1, "{file}");
        let shown = hub.show("kind:mail");
        assert_eq!(shown["title"], expected["subject"].as_str().unwrap_or_default(), "{file}");
        for field in ["from", "date", "message_id"] {
            assert_eq!(shown[field], expected[field], "{file}: {field}");
        }
        assert_eq!(json!(column(&shown["attachments"], "name")), expected["attachments"], "{file}");
        for words in expected["text_contains"].as_array().unwrap().iter().filter_map(Value::as_str)
        {
            assert!(
                shown["text"].as_str().unwrap().contains(words),
                "{file}: {words} in {}",
                shown["text"]
            );
            assert_eq!(hub.total(words), 1, "{file}: {words}");
        }
    }
}

#[test]
fn calendar_samples_give_their_answers() {
    for (file, expected) in answers("inputs/samples/calendar/expected.jsonl") {
        let hub = Hub::new();
        hub.json(&["import", &file]);
        check_agenda(&hub, &file, &expected);
    }
}

#[test]
fn feed_samples_give_their_answers() {
    for (file, expected) in answers("inputs/samples/feeds/expected.jsonl") {
        let hub = Hub::new();
        assert_eq!(hub.json(&["import", &file])["added"], expected["entries"], "{file}");
        assert_eq!(hub.json(&["import", &file])["unchanged"], expected["entries"], "{file}");
        let titles = column(&hub.json(&["search", "kind:feed", "--limit", "100"])["hits"], "title");
        assert!(
            titles.iter().any(|title| expected["first_title"] == **title),
            "{file}: {titles:?}"
        );
    }
}

#[test]
fn health_samples_give_their_answers() {
    for (file, expected) in answers("inputs/samples/health/expected.jsonl") {
        let (hub, count) = (Hub::new(), |name: &str| expected[name].as_u64().unwrap());
        let added = hub.json(&["import", &file])["added"].take();
        if expected["records"].is_u64() {
            // A summary is three rings.
            assert_eq!(
                added,
                count("records") + count("workouts") + 3 * count("activity_summaries"),
                "{file}"
            );
            assert_eq!(hub.total("kind:workout"), count("workouts"), "{file}");
        } else if count("tracks") == 0 {
            assert_eq!(
                hub.total(&format!("kind:note \"{} waypoint\"", count("waypoints"))),
                1,
                "{file}"
            );
        } else {
            let route = hub.show("kind:workout")["route"].take();
            assert!(
                ["tracks", "track_points", "waypoints"]
                    .iter()
                    .all(|name| route[name] == count(name)),
                "{file}: {route}"
            );
        }
        hub.verify();
    }
}

#[test]
fn the_labelled_mailbox_gives_a_useful_briefing_and_no_secret() {
    let Some(folder) = shared("attention") else { return };
    let owner: Value =
        serde_json::from_slice(&std::fs::read(folder.join("owner.json")).unwrap()).unwrap();
    let mut hub = Hub::in_zone(owner["zone"].as_str().unwrap());
    hub.now = owner["now"].as_str().unwrap().into();
    for address in owner["addresses"].as_array().unwrap() {
        hub.json(&["init", "--address", address.as_str().unwrap()]);
    }
    hub.json(&["import", folder.join("mail.mbox").to_str().unwrap()]);
    let (briefing, threads) = (hub.json(&["briefing"]), answers("attention/labels.jsonl"));

    let measured = hub.json(&["eval", folder.to_str().unwrap()]);
    for (list, least) in [("needs_you", 0.85), ("waiting", 0.65)] {
        assert_eq!(measured[list]["shown"], briefing[list].as_array().unwrap().len());
        assert!(
            ["precision", "recall"]
                .iter()
                .all(|share| measured[list][share].as_f64().unwrap() >= least),
            "{measured}"
        );
    }

    hub.json(&["render"]);
    let derived = [hub.files("home/site"), hub.files("home/mirror")].into_iter().flatten();
    let everything: String = derived
        .map(|(path, bytes)| format!("{path:?}{}", String::from_utf8_lossy(&bytes)))
        .chain([briefing.to_string()])
        .collect();
    let secrets: Vec<_> =
        threads.iter().filter_map(|(_, thread)| thread["secret"].as_str()).collect();
    assert!(!secrets.is_empty());
    for secret in secrets {
        assert!(!everything.contains(secret), "{secret}");
        assert_eq!(hub.total(&format!("in:anywhere \"{secret}\"")), 0, "{secret}");
    }
}
