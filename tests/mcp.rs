use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::harness::{Hub, Running, mail, project, skip};

#[test]
fn the_official_sdk_lists_searches_pages_and_captures() {
    if !project().join("node_modules/@modelcontextprotocol/sdk").exists() {
        return skip("`npm ci`");
    }
    let hub = Hub::in_zone("UTC");
    hub.import(
        "long.eml",
        mail(
            "1",
            11,
            "ada@example.org",
            "Ferry",
            "",
            &("The ferry is blue. ".repeat(1500) + "The end."),
        ),
    );
    hub.import(
        "work/a.eml",
        mail("2", 11, "boss@example.org", "Merger", "", "Could you buy the ferry?"),
    );
    hub.configure(&format!("[models]\nexclude = [{:?}]", hub.path("work/a.eml")));
    let excluded = hub.first_hit("merger")["id"].as_str().unwrap().to_owned();
    let mut node = Command::new("node");
    node.arg(project().join("tests/mcp.mjs")).args([env!("CARGO_BIN_EXE_hub"), &excluded]);
    let output = node.env("HUB_HOME", hub.path("home")).env("HUB_NOW", &hub.now).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(hub.titles("walrus"), ["--help walrus"]);
}

#[test]
fn the_newest_revision_needs_no_handshake_and_the_oldest_gets_its_own() {
    let hub = Hub::in_zone("UTC");
    hub.json(&["note", "Walrus"]);
    let exchange = |requests: &[(&str, Value)]| -> Vec<Value> {
        let mut server = Running(
            hub.command(&["mcp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap(),
        );
        let (mut input, mut lines) = (
            server.0.stdin.take().unwrap(),
            BufReader::new(server.0.stdout.take().unwrap()).lines(),
        );
        let results = requests.iter().zip(1..).map(|((method, params), id)| {
            writeln!(
                input,
                "{}",
                json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })
            )
            .unwrap();
            serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap()["result"].take()
        });
        let results = results.collect();
        drop(input);
        assert!(server.0.wait().unwrap().success());
        results
    };
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let call = json!({ "_meta": meta, "name": "search", "arguments": { "query": "walrus" } });
    let new = exchange(&[
        ("server/discover", json!({ "_meta": meta })),
        ("tools/list", json!({ "_meta": meta })),
        ("tools/call", call),
    ]);
    assert!(
        new[0].to_string().contains("2026-07-28")
            && new[1]["cacheScope"] == "private"
            && new[2]["resultType"] == "complete"
            && new[2]["structuredContent"]["total"] == 1,
        "{new:?}"
    );
    let old = exchange(&[(
        "initialize",
        json!({
            "protocolVersion": "2024-11-05",
            "capabilities": {},
            "clientInfo": { "name": "old", "version": "1" },
        }),
    )]);
    assert_eq!(old[0]["protocolVersion"], "2024-11-05");
}
