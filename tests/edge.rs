//! The published files and the worker in real workerd, and beside what the real wrangler sends.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::Mutex;

use serde_json::Value;

use crate::harness::{Hub, column, has_browser, mail, project, shared_server};
use crate::servers::cloudflare::Cloudflare;

/// Its first run installs wrangler, which two must not do at once.
static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

struct Wrangler<'a>(&'a Hub, String);

impl Wrangler<'_> {
    fn run(&self, arguments: &[&str]) -> String {
        let mut command = Command::new("bash");
        command
            .arg(project().join("../shared/servers/wrangler.sh"))
            .args(arguments)
            .current_dir(self.0.path(""));
        let output = command
            .env("PAGES_STATE", self.0.path("wrangler"))
            .env("PAGES_D1", "INBOX")
            .env("PAGES_SECRETS", self.0.path("variables"))
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }
}

impl Drop for Wrangler<'_> {
    fn drop(&mut self) {
        let mut stop = Command::new("bash");
        let _ = stop
            .arg(project().join("../shared/servers/wrangler.sh"))
            .args(["stop", &self.1])
            .env("PAGES_STATE", self.0.path("wrangler"))
            .output();
    }
}

fn node(hub: &Hub, arguments: &[&str]) -> String {
    let output = Command::new("node")
        .arg(project().join("tests/edge.mjs"))
        .args(arguments)
        .current_dir(hub.path(""))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn from_the_briefing_through_a_phone_and_the_worker_back_into_the_hub() {
    let (_alone, mut hub) = (ONE_AT_A_TIME.lock(), Hub::in_zone("UTC"));
    let (Some(_), true, Some(cloudflare)) =
        (shared_server("wrangler.sh"), has_browser(), Cloudflare::start(&mut hub))
    else {
        return;
    };
    // The worker goes by the real clock.
    let now = jiff::Timestamp::now() - jiff::SignedDuration::from_mins(10);
    hub.now = now.to_string();
    let today = now.strftime("Date: %d %b %Y %T +0000\n").to_string();
    for (id, subject) in [("1", "Keys"), ("2", "Ladder")] {
        let letter = mail(id, 1, "ada@example.org", subject, "", "Could you bring it?")
            .replace("Date: 1 Mar 2025 06:00:00 +0000\n", &today);
        hub.import(&format!("{id}.eml"), letter);
    }
    Cloudflare::set_up(&hub, 0);
    hub.json(&["publish"]);
    hub.now = (now + jiff::SignedDuration::from_mins(5)).to_string();
    hub.json(&["publish"]);

    let live = cloudflare.state().live().clone();
    live.files.iter().for_each(|(name, bytes)| hub.write(&format!("edge/{name}"), bytes));
    ["_headers", "_routes.json"]
        .iter()
        .for_each(|name| hub.write(&format!("edge/{name}"), &live.parts[*name]));
    hub.write("edge/_worker.js/worker.js", &live.parts["worker.js"]);
    hub.write("edge/_worker.js/index.js", include_str!("servers/access-keys.mjs"));
    let names = Vec::from_iter(
        cloudflare.state().project["deployment_configs"]["production"]["env_vars"]
            .as_object()
            .unwrap()
            .keys()
            .cloned(),
    );
    let mut variables: BTreeMap<String, String> =
        names.into_iter().map(|name| (name.clone(), cloudflare.state().variable(&name))).collect();
    variables.insert("TEST_KEYS".into(), node(&hub, &["keys"]).trim().into());
    let vectors: Value = serde_json::from_str(include_str!("../forms/web/vectors.json")).unwrap();
    *variables.get_mut("FORM_KEYS").unwrap() += &format!(
        ",{}:{}",
        &vectors["signed"][0]["signature"].as_str().unwrap()[..8],
        vectors["key"].as_str().unwrap()
    );
    hub.write(
        "variables",
        String::from_iter(variables.iter().map(|(name, value)| format!("{name}=`{value}`\n"))),
    );
    hub.write("variables.json", serde_json::json!(variables).to_string());

    let port = crate::servers::free_port();
    let wrangler = Wrangler(&hub, port.clone());
    wrangler.run(&["dev", "edge", &port]);
    let dump = "SELECT (SELECT group_concat(sql, ';') FROM sqlite_schema WHERE name IN ('inbox', \
                'heartbeat')) || ';INSERT INTO heartbeat VALUES (1, ' || quote(beat) || ');' FROM \
                heartbeat";
    hub.write(
        "tables.sql",
        cloudflare.state().database.query_row(dump, [], |row| row.get::<_, String>(0)).unwrap(),
    );
    wrangler.run(&["sql", "tables.sql", &port]);
    node(
        &hub,
        &[
            "use",
            &format!("http://127.0.0.1:{port}/"),
            hub.json(&["form", "token", "metric"])["token"].as_str().unwrap(),
            &hub.now,
        ],
    );

    // From here on, the API answers from the very database that the worker wrote to.
    let files = walkdir::WalkDir::new(hub.path("wrangler/data"))
        .into_iter()
        .flatten()
        .filter(|file| file.path().extension().is_some_and(|ending| ending == "sqlite"));
    let databases = files.map(|file| rusqlite::Connection::open(file.path()).unwrap());
    drop(wrangler);
    cloudflare.state().database = databases
        .into_iter()
        .find(|database| database.table_exists(None, "inbox").unwrap())
        .unwrap();
    hub.now = jiff::Timestamp::now().to_string();
    let kept = hub.exits(1, &["refresh"])["forms"]["kept"].take();
    assert!(kept.as_array().unwrap().len() == 1 && kept[0]["values"]["text"] == "seal", "{kept}");
    assert_eq!(
        ["online", "offline", "logged out", "without scripts", "refused"]
            .map(|word| hub.total(&format!("walrus \"{word}\""))),
        [1, 1, 1, 1, 0]
    );
    assert_eq!(hub.json(&["metrics", "sleep"])["days"][0]["value"], 450.0);
    assert_eq!(column(&hub.json(&["briefing"])["needs_you"], "title"), ["Ladder"]);
    assert!(!cloudflare.page("index.html").contains("Keys") && cloudflare.state().waiting() == 0);
}

#[test]
fn the_upload_is_the_one_that_wrangler_makes_of_the_same_folder() {
    let _alone = ONE_AT_A_TIME.lock();
    let (Some(_), Some((hub, cloudflare))) =
        (shared_server("wrangler.sh"), Cloudflare::published())
    else {
        return;
    };
    Wrangler(&hub, "0".into()).run(&["deploy", "home/site", "--no-bundle"]);
    let theirs: Value =
        serde_json::from_slice(&std::fs::read(hub.path("wrangler/deployments/1.json")).unwrap())
            .unwrap();
    let mut ours = cloudflare.state().live().clone();
    ours.manifest.remove("/alive.txt");
    assert_eq!(theirs["manifest"], serde_json::json!(ours.manifest));
    let metadata: Value = serde_json::from_str(&ours.parts["metadata"]).unwrap();
    assert_eq!(
        Vec::from_iter(theirs["worker"].as_object().unwrap().keys()),
        Vec::from_iter(metadata.as_object().unwrap().keys())
    );
    for (theirs, part) in [
        ("_worker.js", metadata["main_module"].as_str().unwrap()),
        ("_headers", "_headers"),
        ("_routes.json", "_routes.json"),
    ] {
        assert_eq!(
            std::fs::read_to_string(hub.path("wrangler/deployments/1").join(theirs)).unwrap(),
            ours.parts[part]
        );
    }
}
