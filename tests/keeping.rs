//! Backup, restore, export and forget.

use serde_json::Value;

use crate::approvals::with_vault;
use crate::harness::{Hub, calendar, column, mail, mbox};
use crate::servers::bot::daemon;
use crate::servers::cloudflare::Cloudflare;

const PASSWORD: &str = "the-ping-address-or-a-password";

fn filled() -> Hub {
    let (mut hub, _) = with_vault();
    hub.variables.insert("PHRASE", "correct horse".into());
    hub.import("a.eml", mail("1", 11, "ada@example.org", "Keys", "", "Could you bring the keys?"));
    hub.import("a.ics", calendar(&["UID:a\nSUMMARY:Dentist\nDTSTART:20250313T090000Z"]));
    hub.import("a.csv", "date,steps\n2025-03-01,5\n");
    hub.json(&["done", hub.first_hit("keys")["id"].as_str().unwrap()]);
    hub.write("home/pages/Trip.md", "Ferry");
    hub.write("home/secrets/work", PASSWORD);
    std::fs::set_permissions(
        hub.path("home/secrets/work"),
        std::os::unix::fs::PermissionsExt::from_mode(0o600),
    )
    .unwrap();
    hub
}

#[test]
fn a_backup_beside_the_daemon_restores_everything_and_credentials_only_if_it_is_encrypted() {
    let hub = filled();
    let running = daemon(&hub);
    hub.json(&["backup", "plain"]);
    hub.json(&["backup", "sealed", "--secret-env", "PHRASE"]);
    drop(running);
    assert!(
        hub.text(&["backup", "plain"]).contains("there already")
            && hub.text(&["restore", "plain"]).contains("--replace")
    );
    for (file, has_credentials) in [("plain", false), ("sealed", true)] {
        let mut new = Hub::new();
        new.variables = hub.variables.clone();
        new.json(&["restore", hub.path(file).to_str().unwrap(), "--secret-env", "PHRASE"]);
        new.verify();
        assert!(
            new.files("home/mirror") == hub.files("home/mirror")
                && new.files("home/pages") == hub.files("home/pages")
        );
        assert!(["decisions", "record"].iter().all(|verb| new.json(&[verb]) == hub.json(&[verb])));
        assert!(
            new.json(&["vault", "open", "passport"])["path"].is_string()
                && new.holders(PASSWORD).is_empty() != has_credentials
        );
    }
}

#[test]
fn a_damaged_backup_or_a_wrong_passphrase_changes_nothing_and_replacing_keeps_the_old() {
    let mut hub = filled();
    hub.json(&["backup", "plain"]);
    hub.json(&["backup", "sealed", "--secret-env", "PHRASE"]);
    hub.json(&["note", "Walrus"]);
    let mut bytes = std::fs::read(hub.path("plain")).unwrap();
    hub.write("cut", &bytes[..bytes.len() - 3]);
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    hub.write("flipped", bytes);
    hub.variables.insert("PHRASE", "wrong".into());
    for file in ["cut", "flipped", "a.csv", "sealed"] {
        assert!(
            hub.text(&["restore", file, "--replace", "--secret-env", "PHRASE"])
                .contains("nothing was changed"),
            "{file}"
        );
    }
    assert_eq!(hub.total("walrus"), 1);
    hub.json(&["restore", "plain", "--replace"]);
    assert!(
        hub.total("walrus") == 0
            && hub.holders("Walrus").iter().any(|file| file.starts_with("replaced-"))
            && hub.holders(PASSWORD) == ["secrets/work"]
    );
    hub.verify();
}

#[test]
fn the_daemon_backs_up_each_night_and_keeps_the_newest() {
    let mut hub = Hub::in_zone("UTC");
    hub.write("safe/other.tar.zst", "");
    hub.configure(&format!("[backup]\nfolder = {:?}\nkeep = 2", hub.path("safe")));
    for day in 12..17 {
        hub.now = format!("2025-03-{day}T07:00:00Z");
        hub.json(&["daemon", "--once"]);
    }
    let names =
        Vec::from_iter(hub.files("safe").into_keys().map(|name| name.display().to_string()));
    assert!(
        names.len() == 3 && names[0].contains("20250315") && names[2] == "other.tar.zst",
        "{names:?}"
    );
}

#[test]
fn an_export_holds_all_of_it_in_files_that_import_again() {
    let (hub, new) = (filled(), Hub::in_zone("UTC"));
    assert_eq!(hub.json(&["export", "--output", "all"])["exported"], 3);
    let text = |name: &str| std::fs::read_to_string(hub.path("all").join(name)).unwrap();
    let signals = Vec::from_iter(
        text("signals.jsonl").lines().map(|line| serde_json::from_str::<Value>(line).unwrap()),
    );
    assert!(
        signals[1]["decisions"][0]["action"] == "done"
            && text("samples.csv").contains("2025-03-01T")
            && text("metrics.csv").contains("2025-03-01,\"steps\",5,")
    );
    assert!(
        text("pages/Trip.md") == "Ferry"
            && hub.files("all/vault").len() == 2
            && !hub.path("all/secrets").exists()
    );
    new.json(&[
        "import",
        hub.path("all/mail.mbox").to_str().unwrap(),
        hub.path("all/event").to_str().unwrap(),
    ]);
    assert!(
        new.first_hit("keys")["id"] == hub.first_hit("keys")["id"]
            && new.week("title") == ["Dentist"]
    );
}

#[test]
fn what_is_forgotten_leaves_no_bytes_and_does_not_come_back() {
    let Some((mut hub, cloudflare)) = Cloudflare::published() else { return };
    let secret =
        mail("1", 11, "xyzzy@example.org", "Quuxplugh", "", "Could you bring the quuxplugh?");
    hub.write("box/cur/1:2,S", &secret);
    hub.write(
        "box/cur/2:2,S",
        mail(
            "2",
            12,
            "bo@example.org",
            "Other",
            "References: <1@example.org>\n",
            "Can you hear me?",
        ),
    );
    hub.json(&["source", "add", "maildir", "box", "--path", "box"]);
    hub.sync();
    hub.import(
        "old.mbox",
        mbox([
            secret.clone(),
            mail("3", 10, "cy@example.org", "Lunch", "", "Can you bring quuxplugh?"),
        ]),
    );
    hub.json(&["strike", hub.json(&["note", "quuxplugh"])["id"].as_str().unwrap()]);
    hub.json(&["refresh"]);
    let mirrored = hub.first_hit("from:cy")["path"].as_str().unwrap().to_owned();
    std::fs::write(&mirrored, std::fs::read_to_string(&mirrored).unwrap() + "edited").unwrap();
    hub.now = "2025-03-13T07:00:00Z".into();
    hub.json(&["refresh"]);
    assert!(
        cloudflare.page("archive.html").contains("quuxplugh")
            && hub.text(&["forget", "quuxplugh"]).contains("3 signals")
            && hub.total("quuxplugh") == 2
    );

    assert_eq!(hub.json(&["forget", "quuxplugh", "--yes"])["erased"], 3);
    for _ in 0..2 {
        assert!(
            ["uuxplugh", "xyzzy"].iter().all(|word| hub.holders(word).is_empty()),
            "{:?}",
            hub.holders("uuxplugh")
        );
        assert!(
            !hub.files("home").keys().any(|path| path.to_string_lossy().contains("uuxplugh"))
                && hub.signals() == 1
        );
        assert!(
            cloudflare
                .state()
                .deployments
                .iter()
                .flat_map(|one| one.files.values())
                .all(|file| !String::from_utf8_lossy(file).contains("uuxplugh"))
        );
        hub.verify();
        std::fs::rename(hub.path("box/cur/1:2,S"), hub.path("box/cur/1:2,RS")).ok();
        hub.json(&["refresh"]);
        hub.import("again.eml", &secret);
    }
    hub.import(
        "4.eml",
        mail("4", 12, "di@example.org", "Late", "References: <1@example.org>\n", "Me too."),
    );
    assert!(
        hub.show("late")["thread_length"] == 2
            && column(&hub.json(&["record", "--kind", "erasure"])["entries"], "detail")
                == ["3 signals"]
    );
}

#[test]
fn a_forgotten_source_takes_its_measurements_and_leaves_what_another_holds() {
    let hub = Hub::in_zone("UTC");
    let both = mail("1", 11, "ada@example.org", "Both", "", "Hello.");
    hub.import("a.eml", &both);
    hub.import(
        "private.mbox",
        mbox([both, mail("2", 11, "ada@example.org", "Only", "", "Hello.")]),
    );
    hub.import("private.csv", "date,quuxplugh\n2025-03-01,5\n");
    assert!(
        hub.json(&["forget", "--source", "private.mbox", "--yes"])["erased"] == 1
            && hub.json(&["forget", "--source", "private.csv", "--yes"])["samples"] == 1
    );
    assert!(
        hub.titles("hello") == ["Both"]
            && ["uuxplugh", "private.mbox"].iter().all(|word| hub.holders(word).is_empty())
    );
    hub.verify();
    for only_what_to_keep in
        ["-both", "-\"tax return\"", "-(a b)", "zebra OR -zebra", "in:anywhere -zebra"]
    {
        hub.exits(2, &["forget", "--yes", only_what_to_keep]);
    }
}

#[test]
fn forgetting_one_mail_leaves_the_decisions_on_its_thread_and_sender() {
    let hub = Hub::in_zone("UTC");
    let reply = "References: <1@example.org>\n";
    hub.import(
        "a.mbox",
        mbox([
            mail("1", 10, "ada@example.org", "Keys", "", "Could you bring the keys?"),
            mail("2", 11, "xyzzy@example.org", "Re: Keys", reply, "And could you bring quuxplugh?"),
            mail("3", 10, "bo@example.org", "Boat", "", "Could you lend me the boat?"),
            mail("4", 11, "bo@example.org", "Oars", "", "Could you lend me quuxplugh?"),
            mail("5", 11, "cy@example.org", "Lunch", "", "Could you come to lunch?"),
        ]),
    );
    let id = |query| hub.first_hit(query)["id"].as_str().unwrap().to_owned();
    hub.json(&["done", &id("from:xyzzy")]);
    hub.json(&["mute", &id("oars"), "--sender"]);
    hub.json(&["forget", "quuxplugh", "--yes"]);
    let briefing = hub.text(&["briefing"]);
    assert!(
        briefing.contains("Lunch") && !briefing.contains("Keys") && !briefing.contains("Boat"),
        "{briefing}"
    );
    assert!(hub.holders("xyzzy").is_empty());
}

#[test]
fn a_path_or_uid_of_something_forgotten_is_free_for_other_things_and_a_copy_stays_out() {
    let hub = Hub::in_zone("UTC");
    let event = |title| calendar(&[&format!("UID:1\nSUMMARY:{title}\nDTSTART:20250313T090000Z")]);
    hub.import("xyzzy.md", "# Inbox\n\nThe word is quuxplugh.");
    hub.import("a.ics", event("Quuxplugh"));
    hub.json(&["amend", hub.json(&["note", "quuxplugh"])["id"].as_str().unwrap(), "Bread"]);
    assert_eq!(hub.json(&["forget", "quuxplugh", "--yes"])["erased"], 2);
    assert!(["uuxplugh", "xyzzy"].iter().all(|word| hub.holders(word).is_empty()));
    hub.import("copy.md", "# Inbox\n\nThe word is quuxplugh.");
    hub.import("a.ics", event("Quuxplugh"));
    hub.import("xyzzy.md", "# Inbox\n\nMore bread.");
    hub.import("b.ics", event("Bread course"));
    assert_eq!((hub.total("quuxplugh"), hub.total("bread")), (0, 3));
}

#[test]
fn past_briefings_lose_the_lines_of_what_is_forgotten_and_no_others() {
    let mut hub = Hub::in_zone("UTC");
    let event = |title| format!("UID:{title}\nSUMMARY:{title}\nDTSTART:20250312T190000Z");
    hub.import("a.ics", calendar(&[&event("Den"), &event("Dentist")]));
    hub.import("a.eml", mail("1", 11, "xyzzy@example.org", "e", "", "Could you bring the keys?"));
    hub.import("a.csv", "date,steps\n2025-03-11,54321\n");
    hub.json(&["render"]);
    hub.now = "2025-03-13T07:00:00Z".into();
    let archived = || {
        hub.store()
            .query_row("SELECT markdown FROM past_briefings ORDER BY day", [], |row| {
                row.get::<_, String>(0)
            })
            .unwrap()
    };
    assert!(
        ["the keys", " Den\n", "## Health"].iter().all(|words| archived().contains(words)),
        "{}",
        archived()
    );
    hub.json(&["forget", "from:xyzzy OR title:\"den\"", "--yes"]);
    hub.json(&["forget", "--source", "a.csv", "--yes"]);
    assert!(
        archived().contains("Dentist")
            && ["the keys", " Den\n", "321"].iter().all(|words| !archived().contains(words)),
        "{}",
        archived()
    );
}

#[test]
fn a_forget_that_is_stopped_before_the_store_is_changed_is_finished_by_a_refresh() {
    let hub = filled();
    hub.write("home/files/scan.bin", "quuxplugh");
    hub.json(&["note", "Quuxplugh\n\nKept as files/scan.bin"]);
    let rendering = hub::files::Lock::wait(&hub.path("home/locks/render")).unwrap();
    let mut forgetting = hub.command(&["forget", "quuxplugh", "--yes"]).spawn().unwrap();
    while !hub.path("home/erasing").exists() {
        assert!(forgetting.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    forgetting.kill().and(forgetting.wait()).unwrap();
    drop(rendering);
    assert!(hub.total("quuxplugh") == 1 && hub.text(&["verify"]).contains("cut short"));
    hub.json(&["refresh"]);
    assert!(hub.holders("uuxplugh").is_empty() && hub.total("keys") == 1);
    hub.verify();
}

#[test]
fn a_note_takes_its_checkboxes_and_a_folder_a_metric_or_edited_words_can_be_forgotten() {
    let hub = Hub::in_zone("UTC");
    let note = |word| format!("# Diary\n\n{word}body\n\n- [ ] {word}task 📅 2025-03-12\n");
    for (path, word) in [
        ("synced/a.md", "quux"),
        ("synced/ab.md", "kept"),
        ("old/a.md", "plugh"),
        ("old/deep/b.md", "xyzzy"),
        ("older/a.md", "other"),
    ] {
        hub.write(path, note(word));
    }
    hub.json(&["source", "add", "notes", "synced", "--path", "synced"]);
    hub.json(&["import", "old", "older"]);
    hub.json(&["log", "frotz", "5"]);
    hub.json(&["log", "mood", "5"]);
    hub.json(&["refresh"]);
    let is_gone = |word: &str, arguments: &[&str]| {
        assert!(!hub.holders(word).is_empty(), "{word}");
        hub.json(&[&["forget", "--yes"], arguments].concat());
        hub.json(&["refresh"]);
        assert!(hub.holders(word).is_empty(), "{word}: {:?}", hub.holders(word));
    };
    is_gone("quuxtask", &["quuxbody"]);
    is_gone("plughtask", &["plughbody"]);
    is_gone("xyzzy", &["--source", "old"]);
    is_gone("rotz", &["--metric", "Frotz"]);
    hub.json(&["amend", hub.json(&["note", "The word is zork"])["id"].as_str().unwrap(), "Gone"]);
    is_gone("zork", &["zork"]);
    assert!(hub.total("kepttask OR othertask") == 4 && hub.days("mood") == ["03-12 5"]);
    hub.verify();
}

#[test]
fn a_backup_that_could_not_be_as_it_is_named_or_configured_is_not_made() {
    let hub = Hub::in_zone("UTC");
    assert!(
        hub.text(&["backup", "b.age"]).contains("no passphrase") && !hub.path("b.age").exists()
    );
    hub.configure("[backup]\nfolder = \"/no/such/disk\"");
    assert!(hub.text(&["doctor"]).contains("correct [backup]"));
}
