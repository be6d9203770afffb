//! A strict stand-in for Discord's REST API and gateway.

use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tungstenite::protocol::CloseFrame;
use tungstenite::{Error, Message};

use super::bot::{Bot, OWNER, Said, Sent, Shared, State, TOKEN, file_reply};
use super::http_reply;
use super::web::{Request, Web, ok};

fn snowflake(state: &mut State) -> u64 {
    state.last_id += 1;
    // The hub's clock runs on from where the test set it.
    ((state.now.as_millisecond() as u64 + 600_000 - 1_420_070_400_000) << 22) + state.last_id
}

/// A direct chat's id is its user's, with a 9 before it.
fn put(state: &mut State, user: u64, said: &Said<'_>) {
    let (id, author) = (snowflake(state).to_string(), json!({ "id": user.to_string() }));
    let mut message =
        json!({ "id": id, "channel_id": format!("9{user}"), "author": author, "content": "" });
    let mut attach = |name: &str, bytes: &[u8]| {
        state.files.push(bytes.into());
        json!([{ "id": (state.files.len() - 1).to_string(), "filename": name }])
    };
    match *said {
        Said::Text(text) => message["content"] = text.into(),
        Said::Forwarded(text) => {
            message["message_snapshots"] = json!([{ "message": { "content": text } }])
        }
        Said::File(name, bytes) => message["attachments"] = attach(name, bytes),
        Said::Voice(bytes) => {
            (message["attachments"], message["flags"]) =
                (attach("voice-message.ogg", bytes), json!(1 << 13))
        }
        Said::Tap(data) => {
            let tap = json!({
                "id": id,
                "type": 3,
                "token": "t",
                "channel_id": format!("9{OWNER}"),
                "user": author,
                "data": { "custom_id": data },
            });
            return state.events.push(json!({ "t": "INTERACTION_CREATE", "d": tap }));
        }
    }
    state.history.push(message.clone());
    state.events.push(json!({ "t": "MESSAGE_CREATE", "d": message }));
}

fn gateway(stream: TcpStream, shared: &Shared) -> Option<()> {
    let url = format!("ws://{}", stream.local_addr().ok()?);
    let mut socket = tungstenite::accept(stream).ok()?;
    socket.get_ref().set_nodelay(true).ok()?;
    socket
        .send(Message::text(json!({ "op": 10, "d": { "heartbeat_interval": 30_000 } }).to_string()))
        .ok()?;
    // How many of the session's events this connection has had.
    let mut sent: Option<usize> = None;
    loop {
        // A socket's own timeout would be rounded up to several milliseconds.
        std::thread::sleep(Duration::from_micros(200));
        socket.get_ref().set_nonblocking(true).ok()?;
        let read = socket.read();
        socket.get_ref().set_nonblocking(false).ok()?;
        let frame: Value = match read {
            Ok(Message::Text(text)) => serde_json::from_str(&text).unwrap(),
            Err(Error::Io(error)) if error.kind() == std::io::ErrorKind::WouldBlock => Value::Null,
            _ => return None,
        };
        let (mut state, data) = (shared.0.lock().unwrap(), &frame["d"]);
        let has_token = data["token"].as_str().is_some_and(|token| token.ends_with(TOKEN));
        match frame["op"].as_u64() {
            Some(1) => socket.send(Message::text(r#"{"op":11}"#)).ok()?,
            Some(2) => {
                state.require(
                    has_token && data["intents"] == 1 << 12,
                    "identify with direct messages alone",
                );
                let ready = json!({
                    "session_id": "s",
                    "resume_gateway_url": url,
                    "application": { "id": "77" },
                });
                (state.events, sent) = (vec![json!({ "t": "READY", "d": ready })], Some(0));
                state.identifies += 1;
                shared.1.notify_all();
            }
            Some(6) => {
                state.require(has_token && data["session_id"] == "s", "resume the session");
                state.events.push(json!({ "t": "RESUMED", "d": {} }));
                (sent, state.resumes) =
                    (data["seq"].as_u64().map(|seq| seq as usize), state.resumes + 1);
            }
            _ => {}
        }
        if let Some(code) = state.closing.take() {
            shared.1.notify_all();
            (code > 0)
                .then(|| socket.close(Some(CloseFrame { code: code.into(), reason: "".into() })))?
                .ok()?;
            drop(state);
            socket.get_ref().set_read_timeout(Some(Duration::from_secs(2))).ok()?;
            return socket.read().ok().map(drop);
        }
        while let Some((count, event)) =
            sent.and_then(|count| Some((count, state.events.get(count)?)))
        {
            socket
                .send(Message::text(
                    json!({ "op": 0, "s": count + 1, "t": event["t"], "d": event["d"] })
                        .to_string(),
                ))
                .ok()?;
            sent = Some(count + 1);
        }
    }
}

fn write(state: &mut State, body: &Value, edited: Option<&str>) -> Value {
    if let Some(same) = state
        .history
        .iter()
        .find(|old| body["enforce_nonce"] == true && old["nonce"] == body["nonce"])
    {
        return same.clone();
    }
    let (content, rows) =
        (body["content"].as_str().unwrap(), body["components"].as_array().unwrap());
    let row = |row: &Value| row["components"].as_array().unwrap().clone();
    state.require(
        body["allowed_mentions"]["parse"] == json!([]) && body["flags"] == 4,
        "no mentions and no previews",
    );
    state.require(
        (1..=2000).contains(&content.encode_utf16().count())
            && rows.len() <= 5
            && rows.iter().all(|one| (1..=5).contains(&row(one).len())),
        "the limits",
    );
    state.require(
        edited.is_some() || body["nonce"].as_str().is_some_and(|nonce| nonce.len() <= 25),
        "a nonce",
    );
    let buttons = rows
        .iter()
        .flat_map(row)
        .map(|one| ["label", "custom_id"].map(|name| one[name].as_str().unwrap().to_owned()).into())
        .collect();
    let id = edited.map_or_else(|| snowflake(state), |id| id.parse().unwrap());
    state.unread.push_back(Sent { id, text: content.replace("**", "").replace('\\', ""), buttons });
    let message = json!({
        "id": id.to_string(),
        "channel_id": format!("9{OWNER}"),
        "author": { "id": "7", "bot": true },
        "content": content,
        "nonce": body["nonce"],
    });
    state.history.extend(edited.is_none().then(|| message.clone()));
    message
}

fn rest(state: &mut State, request: &Request, gateway: u16) -> Vec<u8> {
    let (path, body) = (
        Vec::from_iter(request.path[1..].split('/')),
        serde_json::from_str::<Value>(&request.body).unwrap_or_default(),
    );
    if let ["files", file] = path[..] {
        state.require(
            request.header("authorization").is_none(),
            "a download goes without the token",
        );
        return file_reply(&state.files[file.parse::<usize>().unwrap()]);
    } else if request.header("authorization") != Some(&format!("Bot {TOKEN}")) {
        return http_reply("401 Unauthorized", "", "{}");
    }
    state.require(
        request.header("user-agent").is_some_and(|agent| agent.starts_with("DiscordBot (")),
        "the user agent",
    );
    state.require(
        path[0] != "channels" || path[1] == format!("9{OWNER}"),
        "only the owner's chat is used",
    );
    let answer = match (request.method.as_str(), &path[..]) {
        ("GET", ["users", "@me"]) => json!({ "id": "7", "username": "hub" }),
        ("GET", ["gateway", "bot"]) => {
            json!({ "url": format!("ws://127.0.0.1:{gateway}"), "session_start_limit": { "remaining": 1000 } })
        }
        ("PUT", ["applications", "77", "commands"]) => {
            let fits = |one: &Value| {
                (1..=100).contains(&one["description"].as_str().unwrap().chars().count())
            };
            state.require(body.as_array().unwrap().iter().all(fits), "command descriptions");
            body
        }
        ("POST", ["interactions", _, "t", "callback"]) => Value::Null,
        ("POST", ["channels", _, "messages"]) if body.is_null() => {
            state.unread.push_back(Sent { text: request.body.clone(), ..Sent::default() });
            json!({ "id": "1" })
        }
        ("POST", ["channels", _, "messages"]) => write(state, &body, None),
        ("PATCH", ["channels", _, "messages", id]) => write(state, &body, Some(id)),
        ("GET", ["channels", chat, "messages"]) => {
            let (fields, mut all) = (
                request.fields(),
                Vec::from_iter(state.history.iter().filter(|one| one["channel_id"] == *chat)),
            );
            let limit = fields["limit"].parse().unwrap();
            if let Some(after) = fields.get("after") {
                all = all
                    .into_iter()
                    .filter(|one| one["id"].as_str() > Some(after))
                    .take(limit)
                    .collect();
            }
            all.into_iter().rev().take(limit).cloned().collect()
        }
        ("GET", ["channels", _, "messages", id]) => {
            let mut message = state.history.iter().find(|one| one["id"] == *id).unwrap().clone();
            let file = &mut message["attachments"][0];
            file["url"] = format!(
                "http://{}/files/{}",
                request.header("host").unwrap(),
                file["id"].as_str().unwrap()
            )
            .into();
            message
        }
        _ => return http_reply("404 Not Found", "", "{}"),
    };
    ok(&answer.to_string())
}

pub fn start() -> Bot {
    let shared = Shared::default();
    let [for_gateway, own] = [(); 2].map(|()| Arc::clone(&shared));
    let port = super::listen(move |stream| gateway(stream, &for_gateway).unwrap_or_default());
    let web = Web::new(move |request| {
        let mut state = own.0.lock().unwrap();
        own.1.notify_all();
        match (request.method == "POST").then(|| state.fault(&request.path)).flatten() {
            Some((reply, is_carried_out)) => {
                is_carried_out.then(|| rest(&mut state, request, port));
                reply
            }
            None => rest(&mut state, request, port),
        }
    });
    Bot { service: "discord", web, shared, put }
}
