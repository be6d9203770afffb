//! Each check is seen to fail on the damage that it is for.

use std::fs;

use crate::harness::{Hub, mail};

fn filled() -> Hub {
    let hub = Hub::new();
    hub.import("a.eml", mail("1", 3, "ada@example.org", "Ferry", "", "At nine."));
    hub.import("a.csv", "date,steps\n2025-03-01,5\n");
    hub.import("a.md", "# Trip\n\n- [ ] Pack 📅 2025-03-20\n");
    hub.import(
        "a.ics",
        "BEGIN:VCALENDAR\nBEGIN:VEVENT\nUID:a\nDTSTART:20250313T090000Z\nEND:VEVENT\nEND:VCALENDAR\n",
    );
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
    hub.store()
        .execute(
            "UPDATE contents SET original = (SELECT original FROM contents WHERE signal = 2) \
             WHERE signal = 1",
            [],
        )
        .unwrap();
    assert_eq!(failing(&hub), ["originals"]);
    hub.store().execute("DELETE FROM signals WHERE key = 1", []).unwrap();
    assert_eq!(failing(&hub), ["store", "mirror", "index"]);
    hub.write(
        "home/hub.db",
        "not a database at all, though long enough to be taken for the header of one",
    );
    assert_eq!(failing(&hub), ["store"]);
    let mirror = hub.files("home/mirror");
    hub.write("home/hub.db", "");
    assert_eq!(failing(&hub), ["store"]);
    assert!(["rebuild", "refresh"].iter().all(|verb| hub.text(&[verb]).contains("file is empty")));
    assert_eq!(hub.files("home/mirror"), mirror);
}

#[test]
fn a_vault_that_is_gone_or_emptied_is_found() {
    let (hub, _) = crate::approvals::with_vault();
    for (name, bytes) in hub.files("home/vault") {
        let path = format!("home/vault/{}", name.display());
        hub.write(&path, "");
        assert_eq!(failing(&hub), ["vault"]);
        hub.write(&path, bytes);
    }
    hub.verify();
    fs::remove_dir_all(hub.path("home/vault")).unwrap();
    assert_eq!(failing(&hub), ["vault"]);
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

#[test]
fn a_bad_schedule_form_template_or_page_is_found_with_and_without_a_store() {
    let damages = [
        ("config", "config.toml", "[schedule.a]\nrun = \"sync\"\nwhen = \"0 0 30 2 *\""),
        ("forms", "config.toml", "[forms.a]\nrun = [\"rebuild\"]\nfields = [{ name = \"x\" }]"),
        ("pages", "templates/week.html", "{% for day in days %}{{ day.nope.x }}{% endfor %}"),
        ("pages", "pages/A.md", "---\nqueries: {a: rebuild}\n---\n{{ a }}"),
        ("pages", "pages/A.md", "---\nqueries: {a: agenda}\n---\n{% if %}"),
    ];
    for (check, file, content) in damages {
        let (hub, repository) = (filled(), Hub::new());
        repository.exits(1, &["verify", "--config-only"]);
        repository.write("home/config.toml", "zone = \"UTC\"");
        repository
            .write("home/pages/Good.md", "---\nqueries: {a: metrics mood}\n---\n{{ a.unit }}");
        repository.json(&["verify", "--config-only"]);
        [&hub, &repository].iter().for_each(|one| one.write(&format!("home/{file}"), content));
        let before = repository.files("home");
        assert_eq!(failing(&hub), [check], "{content}");
        let xml = repository.text(&["verify", "--config-only", "--format", "junit"]);
        assert!(
            xml.contains(&format!("name=\"{check}\"><failure message="))
                && xml.contains("failures=\"1\"")
                && repository.files("home") == before,
            "{xml}"
        );
    }
}

#[test]
fn a_dead_link_a_lost_policy_a_foreign_script_and_a_secret_in_the_site_are_found() {
    let hub = filled();
    hub.json(&["render"]);
    hub.verify();
    let (page, keys) = (
        fs::read_to_string(hub.path("home/site/index.html")).unwrap(),
        fs::read_to_string(hub.path("home/secrets/~forms")).unwrap(),
    );
    for (damaged, fault) in [
        (page.replace("week.html", "weak.html"), "links to weak.html"),
        (page.replace("Content-Security-Policy", "x"), "lacks its security policy"),
        (page.clone() + "<script>alert(1)</script>", "does not name"),
        (page.clone() + "<img src=https://example.org/a.png>", "from outside"),
        (page.clone() + &keys, "holds the secret of the forms"),
    ] {
        hub.write("home/site/index.html", damaged);
        assert!(failing(&hub) == ["site"] && hub.text(&["verify"]).contains(fault), "{fault}");
    }
    hub.json(&["render"]);
    fs::set_permissions(
        hub.path("home/secrets/~forms"),
        std::os::unix::fs::PermissionsExt::from_mode(0o644),
    )
    .unwrap();
    assert_eq!(failing(&hub), ["permissions"]);
}

#[test]
fn max_age_fails_on_a_stale_source_and_on_none() {
    let mut hub = filled();
    hub.exits(1, &["verify", "--max-age", "2h"]);
    hub.json(&["source", "add", "ics", "work", "--path", "a.ics"]);
    hub.sync();
    hub.now = "2025-03-12T10:00:00Z".into();
    hub.json(&["verify", "--max-age", "1d"]);
    assert!(
        hub.exits(1, &["verify", "--max-age", "2h"])
            .to_string()
            .contains("work was last read 07:00")
    );
}
