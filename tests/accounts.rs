//! IMAP and JMAP against a real Cyrus.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::harness::{Hub, Running, column, counts, mail, many_mails, mbox};
use crate::servers::cyrus::{Cyrus, PASSWORD};
use crate::servers::http_reply;
use crate::servers::relay::Relay;

const PROTOCOLS: [&str; 2] = ["imap", "jmap"];

fn add(hub: &Hub, code: i32, protocol: &str, url: &str) -> serde_json::Value {
    hub.exits(
        code,
        &[
            "source",
            "add",
            protocol,
            protocol,
            "--url",
            url,
            "--user",
            "test",
            "--secret-env",
            "SECRET",
        ],
    )
}

fn with_password() -> Hub {
    let mut hub = Hub::new();
    hub.variables.insert("SECRET", PASSWORD.into());
    hub
}

/// A hub whose one source is `cyrus`, by way of a relay.
fn connected(cyrus: &Cyrus, protocol: &str) -> (Hub, Relay) {
    let (scheme, port) =
        if protocol == "imap" { ("imap", cyrus.imap) } else { ("http", cyrus.http) };
    let (hub, relay) = (with_password(), Relay::to(port));
    add(&hub, 0, protocol, &format!("{scheme}://127.0.0.1:{}", relay.port));
    (hub, relay)
}

#[track_caller]
fn sync(hub: &Hub) -> [u64; 4] {
    counts(&hub.json(&["sync"])["sources"][0])
}

fn fetched_bodies(relay: &Relay) -> bool {
    let sent = relay.sent();
    sent.contains("BODY.PEEK[]") || sent.contains("/download/")
}

fn letter(word: &str) -> String {
    mail(word, 3, "ada@example.org", word, "", &format!("About the {word}."))
}

fn follows_changes(configuration: &str) {
    let Some(mut cyrus) = Cyrus::start(configuration) else { return };
    cyrus.run("CREATE \"Work/R&AOk-sum&AOk-s\"");
    ["ferry", "keys", "piano", "sandals"]
        .iter()
        .for_each(|word| cyrus.append("INBOX", 3, &letter(word)));
    cyrus.append("Junk", 4, &letter("jackpot"));
    let hubs = PROTOCOLS.map(|protocol| connected(&cyrus, protocol));
    for (hub, relay) in &hubs {
        assert_eq!(sync(hub), [5, 0, 0, 0]);
        assert!(fetched_bodies(relay));
        assert_eq!(
            (
                hub.total("is:unread in:inbox"),
                hub.total("jackpot"),
                hub.total("jackpot in:anywhere")
            ),
            (4, 0, 1)
        );
        assert_eq!(sync(hub), [0; 4]);
    }
    cyrus.run("SELECT INBOX");
    assert!(!cyrus.run("FETCH 1:* FLAGS").contains("\\Seen"), "a sync marked mail as read");

    // No count changes here, so only the flags themselves tell.
    cyrus.run("UID STORE 1 +FLAGS (\\Flagged travel)");
    for (hub, _) in &hubs {
        assert_eq!(sync(hub), [0, 1, 0, 0]);
        assert_eq!(hub.titles("is:starred label:travel"), ["ferry"]);
    }
    cyrus.run("UID MOVE 2 \"Work/R&AOk-sum&AOk-s\"");
    cyrus.run("UID STORE 3 +FLAGS (\\Deleted)");
    cyrus.run("EXPUNGE");
    for (hub, relay) in &hubs {
        assert_eq!(sync(hub), [0, 1, 0, 1]);
        assert_eq!(
            (hub.titles("label:work-resumes -in:inbox"), hub.titles("is:removed")),
            (vec!["keys".into()], vec!["piano".into()])
        );
        assert!(!fetched_bodies(relay));
    }
    cyrus.run("RENAME Work Jobs");
    cyrus.run("UID STORE 4 +FLAGS (\\Deleted)");
    cyrus.run("EXPUNGE");
    cyrus.append("INBOX", 5, &letter("walrus"));
    for (hub, _) in &hubs {
        hub.exits(1, &["verify", "--remote"]);
        assert_eq!(sync(hub), [1, 1, 0, 1]);
        assert_eq!(hub.titles("label:jobs-resumes"), ["keys"]);
        hub.json(&["verify", "--remote"]);
    }
}

#[test]
fn flags_moves_and_deletions_are_followed_without_fetching_bodies() {
    follows_changes("");
}

#[test]
fn they_are_followed_without_condstore_too() {
    follows_changes("suppress_capabilities: CONDSTORE QRESYNC");
}

#[test]
fn the_same_mail_by_file_imap_and_jmap_is_one_signal() {
    let Some(mut cyrus) = Cyrus::start("") else { return };
    many_mails(1100).for_each(|mail| cyrus.append("INBOX", 3, &mail));
    let hub = with_password();
    add(&hub, 0, "imap", &format!("imap://127.0.0.1:{}", cyrus.imap));
    add(&hub, 0, "jmap", &format!("http://127.0.0.1:{}/.well-known/jmap", cyrus.http));
    hub.json(&["sync"]);
    assert_eq!(hub.import("all.mbox", mbox(many_mails(1100))), [0, 0, 1100, 0]);
    assert_eq!((hub.signals(), hub.total("source:imap source:jmap source:all.mbox")), (1100, 1100));
    assert_eq!(
        hub.json(&["verify", "--remote"])
            .to_string()
            .matches("1,100 items there, all in the store")
            .count(),
        2
    );
}

#[test]
fn a_cut_connection_keeps_the_newest_mail_and_the_next_sync_completes() {
    let Some(mut cyrus) = Cyrus::start("") else { return };
    cyrus.append("INBOX", 11, &letter("newest"));
    many_mails(600).for_each(|mail| {
        cyrus.append("INBOX", 1, &format!("{mail}{}\n", "Filler text.\n".repeat(200)))
    });
    for protocol in PROTOCOLS {
        let (hub, relay) = connected(&cyrus, protocol);
        relay.cut_after(Some(1_200_000));
        let run = hub.exits(1, &["sync"]);
        let kept = hub.signals();
        assert!(
            run["sources"][0]["error"].as_str().unwrap().contains("connection")
                && (1..601).contains(&kept),
            "{kept} {run}"
        );
        assert_eq!(
            (hub.total("newest"), column(&hub.json(&["search", "newest"])["stale"], "source")),
            (1, vec![protocol.into()])
        );
        hub.verify();

        relay.cut_after(None);
        assert_eq!(
            hub.exits(1, &["verify", "--remote"])["checks"].as_array().unwrap().last().unwrap()
                ["faults"]
                .as_array()
                .unwrap()
                .len() as u64,
            601 - kept
        );
        assert_eq!(sync(&hub), [601 - kept, 0, 0, 0]);
        hub.json(&["verify", "--remote"]);
    }
}

#[test]
fn a_recreated_mailbox_loses_and_doubles_nothing() {
    let Some(mut cyrus) = Cyrus::start("") else { return };
    // The same headers, size and date: only their bodies tell these two apart.
    let twins =
        ["kettle", "teapot"].map(|word| mail("twin", 3, "shop@example.org", "Order", "", word));
    cyrus.run("CREATE Work");
    [&letter("ferry"), &letter("keys"), &twins[0], &twins[1]]
        .iter()
        .for_each(|mail| cyrus.append("Work", 3, mail));
    let hubs = PROTOCOLS.map(|protocol| connected(&cyrus, protocol));
    hubs.iter().for_each(|(hub, _)| assert_eq!(sync(hub)[0], 4));

    cyrus.run("DELETE Work");
    cyrus.run("CREATE Work");
    [&letter("piano"), &twins[1], &letter("ferry")]
        .iter()
        .for_each(|mail| cyrus.append("Work", 3, mail));
    for (hub, _) in &hubs {
        assert_eq!(sync(hub)[0], 1);
        assert_eq!(
            (hub.signals(), hub.total("is:removed"), hub.total("is:removed (keys OR kettle)")),
            (5, 2, 2)
        );
        hub.json(&["verify", "--remote"]);
    }
}

#[test]
fn a_wrong_password_is_named_and_costs_no_data() {
    let Some(mut cyrus) = Cyrus::start("failedloginpause: 0") else { return };
    cyrus.append("INBOX", 3, &letter("ferry"));
    for protocol in PROTOCOLS {
        let (mut hub, _relay) = connected(&cyrus, protocol);
        sync(&hub);
        hub.variables.insert("SECRET", "wrong-password".into());
        let said = [
            hub.exits(1, &["sync"]),
            hub.exits(1, &["source", "test"]),
            hub.json(&["source", "list"]),
        ]
        .map(|said| said.to_string());
        assert!(
            said.iter()
                .all(|said| said.contains("refused the login") && !said.contains("wrong-password")),
            "{said:?}"
        );
        assert_eq!(hub.total("ferry -is:removed"), 1);
        hub.variables.clear();
        assert!(hub.text(&["sync"]).contains("the variable SECRET, which is not set"));
    }
}

#[test]
fn jmap_survives_a_lost_state_a_busy_server_and_a_bad_blob_with_a_token() {
    let Some(mut cyrus) = Cyrus::start("") else { return };
    ["ferry", "keys"].iter().for_each(|word| cyrus.append("INBOX", 3, &letter(word)));
    let (hub, relay) = (Hub::new(), Relay::to(cyrus.http));
    // Cyrus takes no tokens, so the relay turns this one into its password.
    let serve = |mut refusals: Vec<Vec<u8>>| {
        relay.intercept(move |request| {
            *request = request.replace("Bearer token", "Basic dGVzdDp0ZXN0LXBhc3N3b3Jk");
            request.contains("/download/").then(|| refusals.pop())?
        });
    };
    serve(vec![http_reply("404 Not Found", "", "")]);
    hub.json(&[
        "source",
        "add",
        "fastmail",
        "home",
        "--url",
        &format!("http://127.0.0.1:{}/jmap/", relay.port),
        "--secret-command",
        "echo token",
    ]);
    assert_eq!(hub.exits(1, &["sync"])["sources"][0]["added"], 1);
    assert!(
        hub.text(&["verify", "--remote"])
            .contains("is missing (the server answered 404 Not Found)")
    );
    serve(vec![http_reply("429 Too Many Requests", "Retry-After: 0\r\n", "")]);
    assert_eq!(sync(&hub), [1, 0, 0, 0]);

    for (word, state) in [("piano", "forgotten"), ("walrus", "999999999")] {
        cyrus.append("INBOX", 4, &letter(word));
        hub.store()
            .execute("UPDATE cursors SET cursor = json_set(cursor, '$.state', ?)", [state])
            .unwrap();
        assert_eq!(sync(&hub), [1, 0, 0, 0], "{state}");
    }
    assert_eq!(hub.signals(), 4);
    hub.json(&["verify", "--remote"]);
}

#[test]
fn tls_needs_a_certificate_that_is_trusted() {
    let mut hub = with_password();
    if !hub.certify("IP:127.0.0.1") {
        return crate::harness::skip("openssl");
    }
    let certificate = hub.path("cert.pem").display().to_string();
    let Some(mut cyrus) = Cyrus::start(&format!(
        "tls_server_cert: {certificate}\ntls_server_key: {}",
        hub.path("key.pem").display()
    )) else {
        return;
    };
    cyrus.append("INBOX", 3, &letter("ferry"));
    let url = format!("imap://127.0.0.1:{}", cyrus.imap);
    assert!(
        add(&hub, 1, "imap", &url)["error"].as_str().unwrap().contains("so no password was sent")
    );
    assert!(!hub.path("home").exists());
    hub.variables.insert("SSL_CERT_FILE", certificate);
    add(&hub, 0, "imap", &url);
    assert_eq!(sync(&hub)[0], 1);

    // For imaps://, Node ends the TLS and Cyrus answers behind it.
    let tunnel = crate::harness::project().join("tests/servers/tls-tunnel.mjs");
    let mut node = Command::new("node");
    node.arg(tunnel).arg(cyrus.imap.to_string()).current_dir(hub.path("")).stdout(Stdio::piped());
    let Ok(mut tunnel) = node.spawn().map(Running) else { return crate::harness::skip("node") };
    let port = BufReader::new(tunnel.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    hub.json(&["source", "remove", "imap"]);
    add(&hub, 0, "imap", &format!("imaps://127.0.0.1:{port}"));
    assert_eq!(sync(&hub), [0, 1, 0, 0]);
}
