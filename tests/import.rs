use std::fs;

use crate::harness::{Hub, column, counts, mail, mbox};

#[test]
fn an_unreadable_file_is_named_and_the_rest_go_in() {
    let hub = Hub::new();
    hub.write("in/a.eml", mail("a", 3, "ada@example.org", "Ferry", "", "At nine."));
    hub.write("in/photo.png", b"\x89PNG\r\n\x1a\n\0\0\0");
    hub.write("in/deep/notes.md", "# Bread\n");
    hub.write("in/.DS_Store", b"\0\0");
    let report = hub.exits(1, &["import", "in", "missing.mbox"]);
    assert_eq!(report["added"], 2);
    assert_eq!(
        column(&report["failed"], "path"),
        ["missing.mbox".into(), hub.path("in/photo.png").display().to_string()]
    );
    assert!(hub.text(&["import", "in"]).contains("photo.png: it is in no format that hub reads"));
    hub.verify();
}

#[test]
fn the_same_mail_from_anywhere_is_one_signal_with_its_first_original() {
    let hub = Hub::new();
    let original = mail("a", 3, "ada@example.org", "Ferry", "", "From the pier.");
    assert_eq!(hub.import("a.eml", &original), [1, 0, 0, 0]);
    assert_eq!(hub.import("a.eml", &original), [0, 0, 1, 0]);
    let copy = mbox([format!("Received: by mx\n{}", original.replace("From the", ">From the"))])
        .replace('\n', "\r\n");
    assert_eq!(hub.import("all.mbox", copy), [0, 0, 1, 0]);
    assert_eq!(hub.show("pier")["sources"].as_array().unwrap().len(), 2);
    assert_eq!(
        hub.run(&["show", hub.first_hit("pier")["id"].as_str().unwrap(), "--raw"]).stdout,
        original.as_bytes()
    );
}

#[test]
fn a_mail_that_does_not_parse_is_kept_as_it_is() {
    let hub = Hub::new();
    let bytes = b"\xff\xfe\0 no headers, only a walrus\n";
    assert_eq!(hub.import("broken.eml", bytes), [1, 0, 0, 0]);
    assert_eq!(
        hub.run(&["show", hub.first_hit("walrus")["id"].as_str().unwrap(), "--raw"]).stdout,
        bytes
    );
    hub.verify();
}

#[test]
fn mail_only_appends_when_its_file_changes() {
    let hub = Hub::new();
    let [one, two] = ["one", "two"].map(|id| mail(id, 3, "ada@example.org", id, "", "Hello"));
    hub.import("all.mbox", mbox([one]));
    assert_eq!(hub.import("all.mbox", mbox([two.clone(), two])), [1, 0, 1, 0]);
    assert_eq!((hub.total("hello"), hub.total("is:removed")), (2, 0));
}

#[test]
fn a_task_list_is_a_snapshot_whose_lines_keep_their_ids() {
    let hub = Hub::new();
    assert_eq!(
        hub.import(
            "todo.txt",
            "(A) Renew passport due:2025-03-10\nReturn ladder\nWater plants\nWater plants\n"
        ),
        [4, 0, 0, 0]
    );
    let (passport, ladder) =
        (hub.first_hit("passport")["id"].clone(), hub.first_hit("ladder")["id"].clone());
    assert_eq!(
        hub.import("todo.txt", "Water plants\nWater plants\nx 2025-03-11 Renew passport\n"),
        [0, 1, 2, 1]
    );
    assert_eq!(hub.first_hit("passport is:done")["id"], passport);
    assert_eq!(hub.total("ladder"), 0);
    assert_eq!(hub.json(&["show", ladder.as_str().unwrap()])["removed"], true);
    hub.import("todo.txt", "Return ladder\n");
    assert_eq!(hub.first_hit("ladder")["id"], ladder);
    hub.verify();
}

#[test]
fn a_note_keeps_its_id_through_edits() {
    let hub = Hub::new();
    hub.import("bread.md", "# Bread\n\nRye.\n\n- [ ] Buy flour\n");
    let id = hub.first_hit("kind:note")["id"].clone();
    assert_eq!(hub.import("bread.md", "# Loaves\n\nSpelt.\n"), [0, 1, 0, 1]);
    assert_eq!((hub.first_hit("spelt")["id"].clone(), hub.total("rye")), (id, 0));
    hub.verify();
}

#[test]
fn the_hub_never_reads_its_own_mirror() {
    let hub = Hub::new();
    hub.import("bread.md", "# Bread\n");
    assert_eq!(counts(&hub.json(&["import", "."])), [0, 0, 1, 0]);
    for own in ["home", "home/mirror", hub.first_hit("bread")["path"].as_str().unwrap()] {
        assert_eq!(hub.exits(1, &["import", own])["added"], 0, "{own}");
    }
}

#[test]
fn captures_are_stored_at_once_and_never_merged() {
    let hub = Hub::new();
    let ids = [hub.json(&["note", "Call the", "vet"]), hub.json(&["note", "Call the vet"])]
        .map(|saved| saved["id"].clone());
    assert_ne!(ids[0], ids[1]);
    assert_eq!(hub.json(&["show", ids[0].as_str().unwrap()])["date"], crate::harness::NOW);
    hub.json(&["todo", "- Post the form due:2025-03-12"]);
    assert_eq!(column(&hub.json(&["briefing"])["tasks"], "title"), ["- Post the form"]);
    hub.json(&["todo", "x ray due:friday"]);
    assert_eq!(hub.show("ray")["due"], "2025-03-14");
    assert_eq!(hub.titles("ray is:open"), ["x ray"]);
    hub.exits(2, &["note", " "]);
    hub.verify();
}

#[test]
fn old_data_is_read_again_by_newer_parsers() {
    let hub = Hub::new();
    hub.import("a.eml", mail("a", 3, "ada@example.org", "Ferry", "", "At nine."));
    hub.store().execute("UPDATE signals SET derivation = 0, title = 'Garbled'", []).unwrap();
    hub.json(&["refresh"]);
    assert_eq!(hub.titles("nine"), ["Ferry"]);
    hub.verify();
}

#[test]
fn a_file_past_the_size_limit_is_refused_unread() {
    let hub = Hub::new();
    hub.write("big.md", "# Big\n".repeat(5000));
    fs::File::options().write(true).open(hub.path("big.md")).unwrap().set_len(300 << 20).unwrap();
    assert!(
        hub.exits(1, &["import", "big.md"])["failed"][0]["reason"]
            .as_str()
            .unwrap()
            .contains("larger than 256 MB")
    );
}
