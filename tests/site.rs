use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::harness::{Hub, Running, has_browser, mail, project};

/// Starts a verb that serves, and returns its address.
fn serve(hub: &Hub, verb: &str) -> (Running, String) {
    let mut server =
        Running(hub.command(&[verb, "--format", "json"]).stdout(Stdio::piped()).spawn().unwrap());
    let mut line = String::new();
    BufReader::new(server.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    (server, serde_json::from_str::<Value>(&line).unwrap()["url"].as_str().unwrap().to_owned())
}

#[test]
fn the_server_answers_only_its_own_address_with_the_token() {
    let hub = Hub::in_zone("UTC");
    let (_server, url) = serve(&hub, "serve");
    let (host, token) =
        url.trim_start_matches("http://").trim_end_matches('/').split_once('/').unwrap();
    let get = |path: &str, headers: &str| {
        let mut stream = TcpStream::connect(host).unwrap();
        write!(stream, "GET {path} HTTP/1.1\r\n{headers}Connection: close\r\n\r\n").unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        response
    };
    let (own, page) = (format!("Host: {host}\r\n"), format!("/{token}/"));
    hub.json(&["todo", "(A) Feed the walrus"]);
    let response = get(&page, &own);
    assert!(
        response.starts_with("HTTP/1.1 200")
            && response.contains("Feed the walrus")
            && response.contains("content-security-policy: default-src 'none'")
    );
    assert!(get(&page, &format!("{own}Origin: http://{host}\r\n")).starts_with("HTTP/1.1 200"));
    assert!(get(&format!("{page}../config.toml"), &own).starts_with("HTTP/1.1 404"));

    let refused = [
        get("/", &own),
        get("/index.html", &own),
        get(&format!("/{}/", "0".repeat(token.len())), &own),
        get(&page, "Host: example.org\r\n"),
        get(&page, &format!("{own}Origin: https://example.org\r\n")),
        get(&page, &format!("{own}Origin: null\r\n")),
    ];
    for response in refused {
        assert!(response.starts_with("HTTP/1.1 403") && !response.contains("walrus"), "{response}");
    }
}

#[test]
fn a_rendered_site_has_its_pages_and_headers_and_no_strangers_markup() {
    let hub = Hub::new();
    let script = "<script>alert(1)</script>";
    hub.import(
        "a.eml",
        mail(
            "1",
            11,
            &format!("\"{script}\" <x@example.org>"),
            script,
            "",
            &format!("Can you run {script}?"),
        ),
    );
    hub.import(
        "a.ics",
        format!(
            "BEGIN:VCALENDAR\nBEGIN:VEVENT\nUID:a\nSUMMARY:{script}\nLOCATION:{script}\nDTSTART:20250312T090000Z\nEND:VEVENT\nEND:VCALENDAR"
        ),
    );
    hub.json(&["todo", &format!("(A) {script}")]);
    assert_eq!(hub.json(&["render"])["site"], hub.path("home/site").to_str().unwrap());
    let files = hub.files("home/site");
    let file = |name: &str| String::from_utf8_lossy(&files[std::path::Path::new(name)]);
    assert!(
        file("404.html").contains("no such page")
            && file("_headers").contains("noindex")
            && file("capture.html").contains("value=\"note.")
    );
    for (name, mentions) in [("index.html", 10), ("week.html", 2)] {
        assert_eq!(
            (file(name).matches("<script>").count(), file(name).matches("&lt;script&gt;").count()),
            (1, mentions)
        );
    }
}

#[test]
fn the_demo_has_a_home_of_its_own_that_verifies() {
    let hub = Hub::new();
    let demo = hub.json(&["demo", "--no-serve"]);
    assert!(!hub.path("home").exists());
    let run = |verb: &str| {
        hub.command(&[verb, "--format", "json"])
            .env("HUB_HOME", demo["home"].as_str().unwrap())
            .output()
            .unwrap()
    };
    assert!(run("verify").status.success());
    let briefing: Value = serde_json::from_slice(&run("briefing").stdout).unwrap();
    assert_eq!(
        ["needs_you", "waiting", "agenda", "tasks", "health"]
            .map(|list| briefing[list].as_array().unwrap().len()),
        [7, 2, 4, 3, 4]
    );
}

#[test]
fn the_briefing_works_on_a_phone() {
    if !has_browser() {
        return;
    }
    let hub = Hub::new();
    let (_server, url) = serve(&hub, "demo");
    let output = Command::new("node")
        .arg(project().join("tests/phone.mjs"))
        .args([&url, &hub.now])
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
