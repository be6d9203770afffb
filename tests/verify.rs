//! Each check is seen to fail on the damage that it is for.

use std::fs;

use crate::harness::{Hub, mail};

fn filled() -> Hub {
    let hub = Hub::new();
    hub.import("a.eml", mail("1", 3, "ada@example.org", "Ferry", "", "At nine."));
    hub.import("a.csv", "date,steps\n2025-03-01,5\n");
    hub.import("a.md", "# Trip\n\n- [ ] Pack 📅 2025-03-20\n");
    hub.import("a.ics", "BEGIN:VCALENDAR\nBEGIN:VEVENT\nUID:a\nDTSTART:20250313T090000Z\nEND:VEVENT\nEND:VCALENDAR\n");
    hub.json(&["note", "First line\nsecond line"]);
    hub.json(&["todo", "(B) Post it"]);
    hub.verify();
    hub
}

/// The names of the checks that fail.
fn failing(hub: &Hub) -> Vec<String> {
    let checks = hub.exits(1, &["verify"])["checks"].take();
    checks
        .as_array()
        .unwrap()
        .iter()
        .filter(|check| check["ok"] == false)
        .map(|check| check["name"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn rebuild_restores_a_deleted_mirror_and_index_to_the_byte() {
    let mut hub = filled();
    let before = hub.files("home/mirror");
    fs::remove_dir_all(hub.path("home/mirror")).unwrap();
    fs::remove_dir_all(hub.path("home/index")).unwrap();
    assert_eq!(failing(&hub), ["mirror", "index"]);
    assert_eq!(failing(&hub), ["mirror", "index"], "verify repairs nothing");
    hub.now = "2031-01-01T00:00:00Z".into();
    hub.write("home/config.toml", "zone = \"Asia/Tokyo\"");
    hub.json(&["rebuild"]);
    hub.verify();
    assert_eq!(hub.files("home/mirror"), before);
    assert_eq!(hub.total("ferry"), 1);
}

#[test]
fn a_missing_altered_or_stray_mirror_file_is_named() {
    let hub = filled();
    let path = hub.first_hit("ferry")["path"].as_str().unwrap().to_owned();
    let damages: [(&dyn Fn(), &str); 3] = [
        (&|| fs::remove_file(&path).unwrap(), ".md is missing"),
        (
            &|| {
                fs::write(&path, fs::read_to_string(&path).unwrap().replace("nine", "five"))
                    .unwrap()
            },
            ".md was edited",
        ),
        (
            &|| fs::hard_link(&path, path.replace("ferry", "stray")).unwrap(),
            ".md is not in the store",
        ),
    ];
    for (damage, finding) in damages {
        damage();
        assert_eq!(failing(&hub), ["mirror"]);
        assert!(hub.text(&["verify"]).contains(&format!("{finding}; run `hub rebuild`")));
        hub.json(&["rebuild"]);
        hub.verify();
    }
}

#[test]
fn an_index_that_is_behind_or_damaged_is_found() {
    let hub = filled();
    let old = hub.files("home/index");
    hub.json(&["note", "Walrus"]);
    fs::remove_dir_all(hub.path("home/index")).unwrap();
    old.iter()
        .for_each(|(name, bytes)| hub.write(&format!("home/index/{}", name.display()), bytes));
    assert_eq!(failing(&hub), ["index"]);
    assert_eq!(hub.total("walrus"), 1, "a search catches up first");
    hub.verify();

    let (name, mut bytes) = hub
        .files("home/index")
        .into_iter()
        .find(|(name, _)| name.extension().is_some_and(|e| e == "idx"))
        .unwrap();
    bytes[12] ^= 1;
    hub.write(&format!("home/index/{}", name.display()), bytes);
    assert_eq!(failing(&hub), ["index"]);
    hub.json(&["rebuild"]);
    hub.verify();
}

#[test]
fn damage_to_the_store_is_found() {
    let hub = filled();
    hub.store().execute("UPDATE contents SET original = (SELECT original FROM contents WHERE signal = 2) WHERE signal = 1", []).unwrap();
    assert_eq!(failing(&hub), ["originals"]);
    hub.store().execute("DELETE FROM signals WHERE key = 1", []).unwrap();
    assert_eq!(failing(&hub), ["store", "mirror", "index"]);
    hub.write(
        "home/hub.db",
        "not a database at all, though long enough to be taken for the header of one",
    );
    assert_eq!(failing(&hub), ["store"]);
}

#[test]
fn a_bad_configuration_or_an_open_home_is_found() {
    let hub = filled();
    hub.write("home/config.toml", "zome = \"UTC\"");
    assert_eq!(failing(&hub), ["config"]);
    hub.write("home/config.toml", "");
    #[cfg(unix)]
    {
        fs::set_permissions(hub.path("home"), std::os::unix::fs::PermissionsExt::from_mode(0o755))
            .unwrap();
        assert_eq!(failing(&hub), ["permissions"]);
    }
}
