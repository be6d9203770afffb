//! The 6,046 real messages that `bench/mail-corpus` writes.

use std::collections::HashSet;
use std::process::Command;

use crate::harness::{Hub, counts, is_installed, project, skip};

#[test]
fn real_mail_is_kept_mirrored_and_searchable_and_comes_in_once() {
    if !is_installed("python3") || !is_installed("npm") {
        return skip("python3 and npm");
    }
    let hub = Hub::new();
    for name in ["Maildir", "all.mbox"] {
        assert!(
            Command::new("python3")
                .arg(project().join("bench/mail-corpus"))
                .arg(hub.path(name))
                .status()
                .unwrap()
                .success()
        );
    }
    let [added, _, copies, _] = counts(&hub.json(&["import", "Maildir"]));
    assert_eq!(added + copies, 6046);
    assert_eq!((hub.signals(), hub.total("kind:mail")), (added, added));
    assert_eq!(counts(&hub.json(&["import", "all.mbox"])), [0, 0, 6046, 0]);
    hub.verify();

    // Each file has its place, and what is stored is that file's bytes or those of its copy.
    let store = hub.store();
    let places: i64 = store
        .query_row("SELECT count(*) FROM places WHERE locator LIKE '%.corpus'", [], |row| {
            row.get(0)
        })
        .unwrap();
    assert_eq!(places, 6046);
    let files: HashSet<[u8; 32]> =
        hub.files("Maildir").values().map(|bytes| hub::Digest::of(bytes).0).collect();
    let mut hashes = store.prepare("SELECT sha256 FROM signals").unwrap();
    assert!(
        hashes
            .query_map([], |row| row.get::<_, [u8; 32]>(0))
            .unwrap()
            .all(|hash| files.contains(&hash.unwrap()))
    );

    let mirrored: usize = hub
        .files("home/mirror")
        .values()
        .map(|page| String::from_utf8_lossy(page).matches("\n- **Id:** ").count())
        .sum();
    assert_eq!(mirrored as u64, added);
}
