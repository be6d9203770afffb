//! A strict stand-in for Telegram's Bot API.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::bot::{Bot, OWNER, Said, Sent, Shared, State, TOKEN, file_reply};
use super::http_reply;
use super::web::{Web, ok};

pub fn error(code: u16, description: &str) -> Vec<u8> {
    let body = json!({
        "ok": false,
        "error_code": code,
        "description": description,
        "parameters": { "retry_after": 1 },
    });
    http_reply(&format!("{code} -"), "", &body.to_string())
}

fn put(state: &mut State, user: u64, said: &Said<'_>) {
    state.last_id += 1;
    let mut message = json!({
        "message_id": state.last_id,
        "date": state.now.as_second(),
        "from": { "id": user },
        "chat": { "id": user, "type": "private" },
    });
    let file_id = state.files.len().to_string();
    match *said {
        Said::Text(text) => message["text"] = text.into(),
        Said::Forwarded(text) => {
            (message["text"], message["forward_origin"]) =
                (text.into(), json!({ "type": "hidden_user" }))
        }
        Said::File(name, bytes) => {
            state.files.push(bytes.into());
            message["document"] = json!({ "file_id": file_id, "file_name": name });
        }
        Said::Voice(bytes) => {
            state.files.push(bytes.into());
            message["voice"] = json!({ "file_id": file_id, "duration": 3 });
        }
        Said::Tap(data) => {
            let query = json!({
                "id": state.last_id.to_string(),
                "from": { "id": user },
                "data": data,
                "message": { "chat": { "id": OWNER } },
            });
            return state
                .events
                .push(json!({ "update_id": state.last_id, "callback_query": query }));
        }
    }
    state.events.push(json!({ "update_id": state.last_id, "message": message }));
}

fn write(state: &mut State, body: &Value) -> Value {
    let mut text = String::new();
    for (at, piece) in body["text"].as_str().unwrap().split('<').enumerate() {
        let (tag, rest) =
            if at == 0 { ("b", piece) } else { piece.split_once('>').unwrap_or_default() };
        state.require(
            ["b", "a", "code"].contains(&tag.trim_start_matches('/').split(' ').next().unwrap()),
            "only Telegram's tags",
        );
        text += &rest
            .replace("&lt;", "<")
            .replace("&gt;", ">")
            .replace("&quot;", "\"")
            .replace("&amp;", "&");
    }
    let rows = body["reply_markup"]["inline_keyboard"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|row| row.as_array().unwrap());
    let buttons = Vec::from_iter(rows.map(|one| {
        ["text", "callback_data"].map(|name| one[name].as_str().unwrap().to_owned()).into()
    }));
    state.require(body["chat_id"] == OWNER, "only the owner is written to");
    state.require(
        body["link_preview_options"]["is_disabled"] == true && body["parse_mode"] == "HTML",
        "no previews",
    );
    state.require(
        (1..=4096).contains(&text.encode_utf16().count())
            && buttons.iter().all(|(_, data): &(String, String)| data.len() <= 64),
        "the limits",
    );
    state.last_id += 1;
    let id = body["message_id"].as_u64().unwrap_or(state.last_id);
    state.unread.push_back(Sent { id, text, buttons });
    json!({ "message_id": id })
}

pub fn start() -> Bot {
    let shared = Shared::default();
    let own = Arc::clone(&shared);
    let web = Web::new(move |request| {
        let (mut state, body) = (
            own.0.lock().unwrap(),
            serde_json::from_str::<Value>(&request.body).unwrap_or_default(),
        );
        if let Some(file) = request.path.strip_prefix(&format!("/file/bot{TOKEN}/")) {
            return file_reply(&state.files[file.parse::<usize>().unwrap()]);
        }
        let Some(method) = request.path.strip_prefix(&format!("/bot{TOKEN}/")) else {
            return error(401, "Unauthorized");
        };
        own.1.notify_all();
        if let Some((reply, _)) = state.fault(method) {
            return reply;
        }
        let result = match method {
            "getMe" => json!({ "id": 4711, "username": "hub_bot" }),
            "setMyCommands" => {
                let is_name = |one: &Value| {
                    one["command"]
                        .as_str()
                        .unwrap()
                        .chars()
                        .all(|c| c.is_ascii_lowercase() || c == '_')
                };
                state.require(
                    body["commands"].as_array().unwrap().iter().all(is_name),
                    "command names",
                );
                json!(true)
            }
            "getUpdates" => {
                state.require(
                    body["allowed_updates"].is_array() && body["timeout"].as_u64() <= Some(50),
                    "the poll's settings",
                );
                state
                    .events
                    .retain(|update| update["update_id"].as_u64() >= body["offset"].as_u64());
                let is_idle = |state: &mut State| {
                    state.events.is_empty()
                        && !state.faults.iter().any(|fault| fault.0 == "getUpdates")
                };
                state = own
                    .1
                    .wait_timeout_while(
                        state,
                        Duration::from_secs(body["timeout"].as_u64().unwrap()),
                        is_idle,
                    )
                    .unwrap()
                    .0;
                json!(state.events)
            }
            "sendMessage" | "editMessageText" => write(&mut state, &body),
            "sendDocument" => {
                state.unread.push_back(Sent { text: request.body.clone(), ..Sent::default() });
                json!({ "message_id": 1 })
            }
            "getFile" => json!({ "file_path": body["file_id"] }),
            "answerCallbackQuery" | "deleteWebhook" => json!(true),
            _ => return error(400, "Bad Request: no such method"),
        };
        ok(&json!({ "ok": true, "result": result }).to_string())
    });
    Bot { service: "telegram", web, shared, put }
}
