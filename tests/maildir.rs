use std::fs;
use std::time::{Duration, SystemTime};

use crate::harness::{Hub, NOW, column, counts, mail};

fn with_maildir() -> Hub {
    let hub = Hub::new();
    hub.write("mail/new/1.a", mail("1", 11, "ada@example.org", "Ferry", "", "Can you book it?"));
    hub.write("mail/cur/2.a:2,S", mail("2", 4, "bo@example.org", "Keys", "", "Under the pot."));
    hub.write("mail/.Trash/cur/3.a:2,S", mail("3", 5, "shop@example.org", "Sandals", "", "Cheap."));
    hub.write("mail/tmp/4.a", "From: half");
    hub.json(&["source", "add", "maildir", "home", "--path", "mail"]);
    hub
}

fn sync(hub: &Hub) -> [u64; 4] {
    counts(&hub.json(&["sync"])["sources"][0])
}

#[test]
fn a_sync_follows_arrivals_flags_moves_and_deletions() {
    let hub = with_maildir();
    assert_eq!(hub.signals(), 0);
    assert_eq!(sync(&hub), [3, 0, 0, 0]);
    assert_eq!(
        (hub.titles("is:unread"), hub.total("sandals"), hub.total("in:trash")),
        (vec!["Ferry".to_owned()], 0, 1)
    );

    fs::rename(hub.path("mail/new/1.a"), hub.path("mail/cur/1.a:2,FS")).unwrap();
    fs::rename(hub.path("mail/.Trash/cur/3.a:2,S"), hub.path("mail/cur/3.a:2,S")).unwrap();
    fs::remove_file(hub.path("mail/cur/2.a:2,S")).unwrap();
    assert_eq!(sync(&hub), [0, 1, 1, 1]);
    assert_eq!(
        (hub.total("is:unread"), hub.total("is:starred"), hub.total("sandals in:inbox")),
        (0, 1, 1)
    );
    assert_eq!(hub.first_hit("keys")["removed"], true);
    hub.verify();
}

#[test]
fn mail_that_arrives_after_a_quiet_run_is_found() {
    let hub = with_maildir();
    for part in ["new", "cur", ".Trash/cur"] {
        fs::File::open(hub.path("mail").join(part))
            .unwrap()
            .set_modified(SystemTime::now() - Duration::from_secs(60))
            .unwrap();
    }
    sync(&hub);
    assert_eq!(sync(&hub), [0; 4], "folders that have not changed are not listed");
    hub.write("mail/new/5.a", mail("5", 6, "ada@example.org", "Late", "", "Sorry."));
    assert_eq!(sync(&hub)[0], 1);
}

#[test]
fn a_source_that_is_away_loses_nothing_and_is_stale_everywhere() {
    let hub = with_maildir();
    assert_eq!(column(&hub.json(&["status"])["stale"], "source"), ["home"]);
    hub.write("other/cur/9.a", mail("9", 6, "cy@example.org", "Other", "", "Hello."));
    hub.json(&["source", "add", "maildir", "other", "--path", "other"]);
    hub.json(&["sync", "home"]);
    fs::rename(hub.path("mail"), hub.path("unmounted")).unwrap();

    let run = hub.exits(1, &["refresh"]);
    assert!(run["sources"][0]["error"].is_string() && run["sources"][1]["added"] == 1);
    assert_eq!(hub.total("is:removed"), 0);
    for verb in [&["search", "ferry"][..], &["agenda"], &["briefing"], &["metrics"], &["status"]] {
        assert_eq!(hub.json(verb)["stale"][0]["last_success"], NOW, "{verb:?}");
        assert!(hub.text(verb).contains("stale: home was last read"), "{verb:?}");
    }
    assert!(
        fs::read_to_string(hub.path("home/site/index.html"))
            .unwrap()
            .contains("Not up to date: home")
    );

    fs::rename(hub.path("unmounted"), hub.path("mail")).unwrap();
    hub.json(&["sync"]);
    assert_eq!(hub.json(&["status"])["stale"], serde_json::json!([]));
}

#[test]
fn a_source_that_has_not_run_for_days_gives_no_all_clear() {
    let mut hub = with_maildir();
    sync(&hub);
    hub.json(&["done", hub.first_hit("ferry")["id"].as_str().unwrap()]);
    hub.now = "2025-04-20T07:00:00Z".into();
    assert!(hub.text(&["briefing"]).contains("Something may be missing"));
    hub.json(&["source", "remove", "home"]);
    assert_eq!(
        (hub.json(&["status"])["stale"].as_array().unwrap().len(), hub.total("ferry")),
        (0, 1)
    );
}

#[test]
fn a_source_must_be_a_maildir_under_a_free_name() {
    let hub = with_maildir();
    hub.write("notes/a.md", "Hello");
    assert!(
        hub.exits(1, &["source", "add", "maildir", "notes", "--path", "notes"])["error"]
            .as_str()
            .unwrap()
            .contains("is no Maildir")
    );
    hub.exits(1, &["source", "add", "maildir", "home", "--path", "mail/.Trash"]);
    hub.exits(2, &["source", "add", "maildir", "work"]);
    assert!(fs::read_to_string(hub.path("home/config.toml")).unwrap().contains("# Your time zone"));
}
