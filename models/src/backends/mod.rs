//! One request in each backend's dialect, and its answer back.

mod claude;
mod servers;

use std::fmt;

use hub::store::Usage;
use secrecy::SecretString;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{Backend, Kind, Models};

pub struct Request {
    /// Our own fixed words.
    pub system: String,
    /// Starts with our own words, and holds all other text as JSON strings.
    pub prompt: String,
    pub schema: Value,
    pub most_output: u32,
}

/// A request as it leaves the hub, without its key.
#[derive(Serialize)]
pub struct Wire {
    pub to: String,
    pub body: Value,
}

#[derive(Debug, PartialEq)]
pub enum Fault {
    /// Nothing was worked on: no connection, no login, no budget.
    Unavailable(String),
    /// The server would not take this request.
    Rejected(String),
    TimedOut,
    /// The request or the answer did not fit.
    Truncated,
    Refused,
    Malformed,
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Unavailable(reason) | Self::Rejected(reason) => reason,
            Self::TimedOut => {
                "it did not answer in time; raise its deadline_seconds if it is just slow"
            }
            Self::Truncated => "its answer was cut off",
            Self::Refused => "it refused to answer",
            Self::Malformed => "its answer was not the JSON that was asked for",
        })
    }
}

/// The answer, and what the backend says that it used.
type Reply = (Result<Value, Fault>, Option<Usage>);

/// More than any tokenizer makes of it, near enough: three bytes a token.
pub fn tokens(text: &str) -> u32 {
    (text.len() / 3 + 1) as u32
}

pub fn string() -> Value {
    json!({ "type": "string" })
}

/// The one shape of schema that every backend takes: all fields required, and no others allowed.
pub fn object(fields: &[(&str, Value)]) -> Value {
    let properties: serde_json::Map<_, _> =
        fields.iter().map(|(name, schema)| ((*name).to_owned(), schema.clone())).collect();
    let names: Vec<&str> = fields.iter().map(|(name, _)| *name).collect();
    json!({ "type": "object", "properties": properties, "required": names, "additionalProperties": false })
}

impl Request {
    pub fn input_tokens(&self) -> u32 {
        tokens(&self.system) + tokens(&self.prompt) + 50
    }

    pub fn wire(&self, backend: &Backend) -> Wire {
        if backend.kind == Kind::Claude {
            claude::wire(backend, self)
        } else {
            servers::wire(backend, self)
        }
    }
}

pub fn send(
    backend: &Backend,
    key: Option<&SecretString>,
    request: &Request,
    models: &Models<'_>,
) -> Reply {
    let sent = match backend.kind {
        Kind::Claude => claude::send(backend, request, &models.locks),
        _ => servers::send(backend, key, request),
    };
    sent.unwrap_or_else(|error| (Err(Fault::Unavailable(error.to_string())), None))
}

/// Servers that cannot enforce a schema leave a model free to fence its JSON, or to think aloud first.
fn json_in(text: Option<&str>) -> Result<Value, Fault> {
    let text = text.unwrap_or_default();
    let text = text.rsplit_once("</think>").map_or(text, |(_, answer)| answer);
    let object = text.find('{').zip(text.rfind('}')).and_then(|(start, end)| text.get(start..=end));
    serde_json::from_str(object.unwrap_or_default()).map_err(|_| Fault::Malformed)
}

fn usage(input: &[&Value], output: &Value, dollars: &Value) -> Option<Usage> {
    let count = |value: &Value| value.as_u64().map(|count| count.min(100_000_000) as u32);
    Some(Usage {
        input_tokens: input.iter().filter_map(|value| count(value)).sum(),
        output_tokens: count(output)?,
        dollars: dollars.as_f64(),
    })
}

/// As Anthropic reports it, in its API and its program.
fn anthropic_usage(used: &Value, dollars: &Value) -> Option<Usage> {
    let input = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"]
        .map(|name| &used[name]);
    usage(&input, &used["output_tokens"], dollars)
}
