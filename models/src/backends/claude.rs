//! The owner's installed `claude` program, with no tools, no settings and no transcript.

use std::path::Path;
use std::process::Command;

use hub::Result;
use hub::files::Lock;
use net::{child, fault};
use serde_json::{Value, json};

use super::{Fault, Reply, Request, Wire, anthropic_usage};
use crate::Backend;

/// All that it gets of the environment. An API key among the rest would be billed instead of the login.
const PASSED_ON: &str = "HOME PATH USER LOGNAME LANG TMPDIR XDG_CONFIG_HOME CLAUDE_CONFIG_DIR CLAUDE_CODE_OAUTH_TOKEN \
    HTTPS_PROXY https_proxy NO_PROXY no_proxy NODE_EXTRA_CA_CERTS SSL_CERT_FILE";
const SWITCHES: [(&str, &str); 5] = [
    ("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1"),
    ("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1"),
    ("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "1"),
    ("CLAUDE_CODE_MAX_RETRIES", "2"),
    ("ENABLE_CLAUDEAI_MCP_SERVERS", "false"),
];

fn arguments(backend: &Backend, request: &Request) -> Vec<String> {
    let fixed = "-p --output-format json --strict-mcp-config --setting-sources= --disable-slash-commands \
        --no-session-persistence --max-turns 4 --tools";
    let schema = request.schema.to_string();
    // For all of its turns.
    let budget = format!("{:.2}", 4.0 * backend.most_for(request).dollars.unwrap_or(0.0) + 0.01);
    let given = [
        "",
        "--max-budget-usd",
        &budget,
        "--model",
        &backend.model,
        "--system-prompt",
        &request.system,
        "--json-schema",
        &schema,
    ];
    fixed.split_whitespace().chain(given).map(str::to_owned).collect()
}

/// The program would read `@path` as that file's content. In a JSON string this is the same text.
fn input(request: &Request) -> String {
    request.prompt.replace('@', "\\u0040")
}

pub fn wire(backend: &Backend, request: &Request) -> Wire {
    Wire {
        to: backend.url().into(),
        body: json!({ "arguments": arguments(backend, request), "stdin": input(request) }),
    }
}

pub fn send(backend: &Backend, request: &Request, locks: &Path) -> Result<Reply> {
    // Runs side by side can log each other out.
    let _alone = Lock::wait(&locks.join("claude"))?;
    // It runs the hooks of whatever folder it starts in.
    let empty = tempfile::tempdir().map_err(fault)?;
    let mut command = Command::new(backend.url());
    child::seal(&mut command, PASSED_ON.split_whitespace()).envs(SWITCHES);
    command.args(arguments(backend, request)).current_dir(&empty);
    let (printed, failure) =
        match child::run(&mut command, input(request).as_bytes(), backend.deadline(), 4 << 20) {
            Ok(printed) => (printed, "printed no result".to_owned()),
            Err(failure) if failure.timed_out => return Ok((Err(Fault::TimedOut), None)),
            Err(failure) => (failure.printed.clone(), format!("{failure} {}", failure.complaint)),
        };
    let mut result: Value = serde_json::from_slice(&printed)
        .map_err(|_| fault(format!("{} {failure}", backend.url())))?;
    let used = anthropic_usage(&result["usage"], &result["total_cost_usd"]);
    let answer = match result["structured_output"].take() {
        _ if result["stop_reason"] == "refusal" => Err(Fault::Refused),
        _ if result["stop_reason"] == "max_tokens" => Err(Fault::Truncated),
        _ if result["is_error"] == true && result["result"].is_string() => {
            let said = hub::text::shorten(result["result"].as_str().unwrap_or_default(), 200);
            Err(Fault::Unavailable(
                fault(format!(
                    "claude failed: {said}; run `claude` to see whether it is logged in"
                ))
                .to_string(),
            ))
        }
        output @ Value::Object(_) => Ok(output),
        _ => Err(Fault::Malformed),
    };
    Ok((answer, used))
}
