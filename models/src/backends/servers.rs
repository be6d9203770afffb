//! The backends that are reached over HTTP.

use hub::Result;
use net::{fault, http};
use reqwest::header::{AUTHORIZATION, HeaderValue};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};

use super::{Fault, Reply, Request, Wire, anthropic_usage, json_in, usage};
use crate::{Backend, Kind};

const LARGEST_REPLY: usize = 4 << 20;

pub fn wire(backend: &Backend, request: &Request) -> Wire {
    let Request { system, prompt, schema, .. } = request;
    let most = backend.most_for(request).output_tokens;
    let user = json!({ "role": "user", "content": prompt });
    let messages = json!([{ "role": "system", "content": system }, user]);
    let (path, body) = match backend.kind {
        Kind::Anthropic => (
            "/v1/messages",
            json!({
                "model": backend.model, "max_tokens": most, "system": system, "messages": [user],
                "output_config": { "format": { "type": "json_schema", "schema": schema } },
            }),
        ),
        // Its OpenAI-compatible address would cut a long prompt without a word.
        Kind::Ollama => (
            "/api/chat",
            json!({
                "model": backend.model, "messages": messages, "format": schema, "stream": false, "think": false,
                "truncate": false, "shift": false,
                "options": { "num_ctx": backend.context(), "num_predict": most, "temperature": 0 },
            }),
        ),
        _ => {
            let format = json!({
                "type": "json_schema",
                "json_schema": { "name": "answer", "strict": true, "schema": schema },
            });
            let mut body =
                json!({ "model": backend.model, "messages": messages, "response_format": format });
            let is_openai = backend.url().starts_with("https://api.openai.com");
            body[if is_openai { "max_completion_tokens" } else { "max_tokens" }] = most.into();
            if backend.kind == Kind::Openrouter {
                body["provider"] = json!({ "require_parameters": true, "data_collection": "deny" });
            } else if backend.is_local() {
                body["temperature"] = 0.into();
            }
            ("/chat/completions", body)
        }
    };
    Wire { to: format!("{}{path}", backend.url()), body }
}

pub fn send(backend: &Backend, key: Option<&SecretString>, request: &Request) -> Result<Reply> {
    let Wire { to, body } = wire(backend, request);
    let url = net::parse_url(&to)?;
    if key.is_some() || !backend.is_local() {
        http::require_encryption(&url)?;
    }
    let client = http::patient_client(&url, backend.deadline() * 2)?;
    let mut post = client.post(url).json(&body);
    if backend.kind == Kind::Anthropic {
        let key = key.map_or("", |key| key.expose_secret().trim());
        let mut key =
            HeaderValue::from_str(key).map_err(|_| fault("its key is not valid in a header"))?;
        key.set_sensitive(true);
        post = post.header("x-api-key", key).header("anthropic-version", "2023-06-01");
    } else if let Some(key) = key {
        post = post.header(AUTHORIZATION, http::authorization(None, key)?);
    }
    let call =
        async { tokio::time::timeout(backend.deadline(), http::fetch(post, LARGEST_REPLY)).await };
    let Ok(reply) = net::runtime()?.block_on(call) else { return Ok((Err(Fault::TimedOut), None)) };
    let reply = reply?;
    let answer: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
    if !reply.status.is_success() || !answer["error"].is_null() {
        let error = &answer["error"];
        let message = error["message"].as_str().or(error.as_str()).unwrap_or_default();
        let message =
            key.map_or(message.to_owned(), |key| message.replace(key.expose_secret(), "…"));
        return match reply.status.as_u16() {
            // Their complaints about a key quote part of it.
            401 | 403 => {
                Err(fault("the server refused the key; add the model again with a valid one"))
            }
            400 | 413 if message.contains("context") || message.contains("too long") => {
                Ok((Err(Fault::Truncated), Some(Default::default())))
            }
            status => {
                let said = fault(format!(
                    "the server answered {}: {}",
                    reply.status,
                    hub::text::shorten(&message, 200)
                ));
                if status == 400 {
                    Ok((Err(Fault::Rejected(said.to_string())), Some(Default::default())))
                } else {
                    Err(said)
                }
            }
        };
    }
    Ok(read(backend.kind, &answer))
}

fn read(kind: Kind, answer: &Value) -> Reply {
    let (stop, text, used) = match kind {
        Kind::Anthropic => {
            let mut blocks = answer["content"].as_array().into_iter().flatten();
            let text = blocks
                .find(|block| block["type"] == "text")
                .and_then(|block| block["text"].as_str());
            (answer["stop_reason"].as_str(), text, anthropic_usage(&answer["usage"], &Value::Null))
        }
        Kind::Ollama => (
            answer["done_reason"].as_str(),
            answer["message"]["content"].as_str(),
            usage(&[&answer["prompt_eval_count"]], &answer["eval_count"], &Value::Null),
        ),
        _ => {
            let (choice, used) = (&answer["choices"][0], &answer["usage"]);
            let refusal = choice["message"]["refusal"]
                .as_str()
                .filter(|words| !words.is_empty())
                .map(|_| "refusal");
            let used = usage(&[&used["prompt_tokens"]], &used["completion_tokens"], &used["cost"]);
            (
                refusal.or(choice["finish_reason"].as_str()),
                choice["message"]["content"].as_str(),
                used,
            )
        }
    };
    let answer = match stop {
        Some("length" | "max_tokens" | "model_context_window_exceeded") => Err(Fault::Truncated),
        Some("refusal" | "content_filter") => Err(Fault::Refused),
        _ => json_in(text),
    };
    (answer, used)
}
