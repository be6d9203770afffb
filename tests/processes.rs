//! Several processes in one home, and processes that are killed.

use std::process::Stdio;
use std::thread;
use std::time::Duration;

use crate::harness::{Hub, Running, counts, many_mails, mbox};

const MAILS: usize = 12_000;

/// Starts importing a large mbox, and returns once its first batch is stored.
fn importing(hub: &Hub) -> Running {
    let before = hub.signals();
    let mut import = Running(
        hub.command(&["import", "all.mbox"])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    );
    while hub.signals() == before && import.0.try_wait().unwrap().is_none() {
        thread::sleep(Duration::from_millis(5));
    }
    import
}

#[test]
fn notes_and_searches_work_during_a_large_import() {
    let hub = Hub::in_zone("UTC");
    hub.write("all.mbox", mbox(many_mails(MAILS)));
    let mut import = importing(&hub);
    let (mut notes, mut overlapped) = (0, false);
    while import.0.try_wait().unwrap().is_none() {
        notes += 1;
        let id = hub.json(&["note", &format!("Walrus number{notes}")])["id"].take();
        let hit = hub.first_hit(&format!("number{notes}"));
        assert_eq!(hit["id"], id);
        assert!(std::fs::read_to_string(hit["path"].as_str().unwrap()).unwrap().contains("Walrus"));
        overlapped |= hub.total("kind:mail") < MAILS as u64;
    }
    assert!(overlapped, "no note was saved before the import ended");
    assert!(import.0.wait().unwrap().success());
    assert_eq!(hub.signals(), (MAILS + notes) as u64);
    hub.verify();
}

#[test]
fn many_processes_can_create_one_home_and_write_at_once() {
    let hub = Hub::new();
    hub.write("all.mbox", mbox(many_mails(600)));
    thread::scope(|scope| {
        for arguments in
            [["note", "a"], ["todo", "b"], ["import", "all.mbox"]].iter().cycle().take(9)
        {
            scope.spawn(|| hub.json(arguments));
        }
    });
    assert_eq!(hub.signals(), 606);
    hub.verify();
}

#[test]
fn a_killed_import_resumes_and_ends_as_an_undisturbed_one() {
    let (killed, calm) = (Hub::in_zone("UTC"), Hub::new());
    let mail = mbox(many_mails(MAILS / 2));
    killed.write("all.mbox", &mail);
    for wait in [0, 150] {
        let _import = importing(&killed);
        thread::sleep(Duration::from_millis(wait));
    }
    let stored = killed.signals();
    assert_eq!(
        counts(&killed.json(&["import", "all.mbox"])),
        [MAILS as u64 / 2 - stored, 0, stored, 0]
    );
    killed.verify();
    calm.import("all.mbox", &mail);
    assert!(killed.files("home/mirror") == calm.files("home/mirror"));
}
