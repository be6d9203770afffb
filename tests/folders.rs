//! Sources on this machine: a folder of notes, a drop folder, and commands.

use std::fs;
use std::io::Write;

use crate::harness::{Hub, calendar, column};

#[test]
fn notes_are_followed_through_edits_renames_and_deletions() {
    let hub = Hub::new();
    hub.write("vault/Trip.md", "Pack light\n- [ ] Book the ferry\n- [ ] Buy a map\n");
    hub.write("vault/todo.txt", "(A) Call Olek +flat\n");
    hub.write("vault/.trash/Old.md", "Binned");
    hub.write("vault/photo.png", [0x89, b'P']);
    hub.json(&["source", "add", "notes", "vault", "--path", "vault"]);
    let before = hub.files("vault");
    assert_eq!((hub.sync(), hub.sync()), ([4, 0, 0, 0], [0; 4]));
    assert!(hub.files("vault") == before);
    let ids = || ["light", "kind:task ferry"].map(|query| hub.first_hit(query)["id"].take());
    let first = ids();

    hub.write("vault/Trip.md", "Pack light\n- [x] Book the ferry\n");
    assert_eq!(hub.sync(), [0, 2, 0, 1]);
    fs::create_dir(hub.path("vault/2025")).unwrap();
    fs::rename(hub.path("vault/Trip.md"), hub.path("vault/2025/Islands.md")).unwrap();
    hub.sync();
    assert_eq!((ids(), hub.titles("light in:anywhere")), (first, vec!["Islands".into()]));
    hub.write("vault/Trip.md", "Another journey");
    fs::remove_file(hub.path("vault/todo.txt")).unwrap();
    assert_eq!(
        (hub.sync(), hub.total("kind:note"), hub.total("olek in:anywhere")),
        ([1, 0, 0, 1], 2, 1)
    );

    // A disk that is not mounted leaves no folder, or an empty one.
    fs::rename(hub.path("vault"), hub.path("elsewhere")).unwrap();
    hub.sync_fails();
    fs::create_dir(hub.path("vault")).unwrap();
    hub.sync_fails();
    assert_eq!(hub.total("kind:note"), 2);
    hub.verify_derivation();
}

#[test]
fn a_mirror_inside_the_vault_is_never_read() {
    let hub = Hub::in_zone("UTC");
    hub.write("home/config.toml", format!("[mirror]\npath = {:?}\n", hub.path("vault/hub")));
    hub.write("vault/Trip.md", "Pack light");
    hub.json(&["source", "add", "notes", "vault", "--path", "vault"]);
    assert_eq!((hub.sync(), hub.sync()), ([1, 0, 0, 0], [0; 4]));
}

#[test]
fn a_dropped_file_is_imported_once_it_is_whole() {
    let hub = Hub::new();
    let events = calendar(&["UID:a\nSUMMARY:Dentist\nDTSTART:20250313T090000Z"]);
    hub.write("drop/cut.ics", &events[..40]);
    hub.write("drop/next.csv.part", "date,steps\n2025-03-09,1\n");
    hub.write("drop/photo.jpg", [0xff, 0xd8, 0, 0, 0, 1]);
    hub.write("drop/gym/log.csv", "Date,Exercise Name,Weight,Reps\n2025-03-10,Squat,100,5\n");
    let mut writing = fs::File::create(hub.path("drop/steps.csv")).unwrap();
    writing.write_all(b"date,steps\n2025-03-10,81").unwrap();
    hub.json(&["source", "add", "drop", "phone", "--path", "drop", "--weight-unit", "lb"]);
    assert!(hub.sync_fails().contains("cut.ics"));
    assert_eq!(hub.days("lifted"), ["03-10 226.8"]);
    #[cfg(target_os = "linux")]
    assert!(hub.days("steps").is_empty());

    writing.write_all(b"20\n").unwrap();
    drop(writing);
    hub.write("drop/cut.ics", &events);
    hub.sync();
    assert_eq!(
        (hub.days("steps"), hub.week("title")),
        (vec!["03-10 8120".into()], vec!["Dentist".into()])
    );
    fs::remove_file(hub.path("drop/steps.csv")).unwrap();
    assert_eq!((hub.sync(), hub.days("steps").len()), ([0; 4], 1));
}

fn with_command(command: &str, options: &[&str]) -> Hub {
    let mut hub = Hub::new();
    hub.variables.extend([
        ("PATH", std::env::var("PATH").unwrap()),
        ("MAIL_PASSWORD", "hunter2".into()),
        ("KEY", "open-sesame".into()),
    ]);
    hub.json(&[&["source", "add", "command", "tool", "--command", command], options].concat());
    hub
}

#[test]
fn a_snapshot_command_replaces_only_from_whole_output() {
    let hub = with_command("cat lines; exit $(cat code)", &["--mode", "snapshot"]);
    let (task, event) = (
        r#"{"id": 1, "kind": "task", "title": "Review #12", "due": "2025-03-12"}"#,
        r#"{"id": 2, "kind": "event", "title": "Release", "start": "2025-03-13T10:00:00+01:00"}"#,
    );
    hub.write("code", "0");
    hub.write("lines", format!("{task}\n{event}\n"));
    assert_eq!(
        (hub.sync(), hub.week("start")),
        ([2, 0, 0, 0], vec!["2025-03-13T09:00:00Z".into()])
    );
    assert_eq!(column(&hub.json(&["tasks"])["today"], "title"), ["Review #12"]);
    for (lines, code) in [("", "0"), (task, "1"), (&format!("{task}\n{}", &event[..30]), "0")] {
        hub.write("lines", lines);
        hub.write("code", code);
        hub.sync_fails();
        assert_eq!(hub.total("source:tool"), 2);
    }
    hub.verify_derivation();
    hub.write("lines", "{}\n");
    assert_eq!(hub.sync(), [0, 0, 0, 2]);
}

#[test]
fn an_event_command_adds_each_thing_once() {
    let hub = with_command("cat lines", &[]);
    let water = |time: &str| {
        format!(
            r#"{{"metric": "water", "value": 250, "unit": "ml", "date": "2025-03-11T{time}:00Z"}}"#
        )
    };
    hub.write(
        "lines",
        [&water("08:00"), r#"{"text": "Your verification code is 482913"}"#].join("\n"),
    );
    assert_eq!(hub.sync(), [2, 0, 0, 0]);
    hub.write("lines", [water("08:00"), water("09:00")].join("\n"));
    assert_eq!((hub.sync(), hub.days("water")), ([1, 0, 1, 0], vec!["03-11 500".into()]));
    assert_eq!(hub.titles("verification"), ["Your verification code is [code hidden]"]);
}

#[test]
fn a_command_gets_only_its_own_secret_and_is_ended_with_all_it_started() {
    let hub = with_command(
        r#"echo "got [$MAIL_PASSWORD] [$HUB_HOME] $HUB_SECRET" >&2; exit 3"#,
        &["--secret-env", "KEY"],
    );
    assert!(hub.sync_fails().contains("got [] [] [hidden]"));

    let hub = with_command("mkfifo pipe; cat pipe > late & wait", &["--deadline", "1"]);
    assert!(hub.sync_fails().contains("did not finish in 1 seconds"));
    // Opening a pipe without waiting fails if nobody is left to read it.
    #[cfg(unix)]
    assert!(
        rustix::fs::open(
            hub.path("pipe"),
            rustix::fs::OFlags::WRONLY | rustix::fs::OFlags::NONBLOCK,
            rustix::fs::Mode::empty()
        )
        .is_err()
    );
}
