//! Discord, in direct messages only: its REST calls, and what its events mean.

mod gateway;

use std::time::Duration;

use hub::Result;
use jiff::Timestamp;
use net::http;
use net::web::Web;
use reqwest::header::{AUTHORIZATION, HeaderValue, USER_AGENT};
use reqwest::multipart::{Form, Part as FormPart};
use reqwest::{Method, RequestBuilder};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};

use crate::message::Part;
use crate::{Attachment, Content, Failure, Inbound, Ledger, Listener, Service, Transport};

const CURSOR: &str = "discord cursor";
const NO_EMBEDS: u64 = 4;
const VOICE_MESSAGE: u64 = 1 << 13;

pub struct Discord {
    web: Web,
    base: String,
    token: SecretString,
    authorization: HeaderValue,
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn snowflake(value: &Value) -> u64 {
    text(value).parse().unwrap_or(0)
}

fn made_at(event: &Value) -> Timestamp {
    Timestamp::from_millisecond((snowflake(&event["id"]) >> 22) as i64 + 1_420_070_400_000)
        .unwrap_or_default()
}

fn inbound(id: String, event: &Value, user: &Value, content: Content) -> Inbound {
    Inbound {
        service: Service::Discord,
        id,
        user: text(&user["id"]).into(),
        chat: text(&event["channel_id"]).into(),
        at: made_at(event),
        is_forwarded: !event["message_snapshots"][0].is_null(),
        content,
    }
}

/// One for each file, or else one for its text.
fn of_message(message: &Value) -> Vec<Inbound> {
    if message["author"]["bot"] == true
        || !message["webhook_id"].is_null()
        || !message["guild_id"].is_null()
    {
        return Vec::new();
    }
    let own = Some(&message["message_snapshots"][0]["message"])
        .filter(|forwarded| forwarded.is_object())
        .unwrap_or(message);
    let (id, words) = (text(&message["id"]), text(&own["content"]).to_owned());
    let file = |file: &Value| {
        let attachment = Attachment {
            id: format!("{id}/{}", text(&file["id"])),
            name: text(&file["filename"]).into(),
        };
        if own["flags"].as_u64().unwrap_or(0) & VOICE_MESSAGE == 0 {
            Content::File(attachment, words.clone())
        } else {
            Content::Voice(attachment)
        }
    };
    let mut contents: Vec<Content> =
        own["attachments"].as_array().into_iter().flatten().map(file).collect();
    contents.extend((contents.is_empty() && !words.is_empty()).then_some(Content::Text(words)));
    (0..)
        .zip(contents)
        .map(|(number, content)| {
            inbound(format!("discord {id} {number}"), message, &message["author"], content)
        })
        .collect()
}

fn body(part: &Part) -> Value {
    let button = |(label, id): &(String, String)| {
        json!({
            "type": 2,
            "style": 2,
            "label": label,
            "custom_id": id,
        })
    };
    let rows = part
        .buttons
        .iter()
        .map(|row| json!({ "type": 1, "components": Value::from_iter(row.iter().map(button)) }));
    json!({
        "content": part.text,
        "components": Value::from_iter(rows),
        "allowed_mentions": { "parse": [] },
        "flags": NO_EMBEDS,
    })
}

impl Discord {
    pub fn new((web, base): (Web, String), token: SecretString) -> Result<Self> {
        let authorization = HeaderValue::from_str(&format!("Bot {}", token.expose_secret().trim()));
        let mut authorization =
            authorization.map_err(|_| net::fault("its token is not valid in a header"))?;
        authorization.set_sensitive(true);
        Ok(Self { web, base, token, authorization })
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let agent = concat!(
            "DiscordBot (https://crates.io/crates/personal-hub, ",
            env!("CARGO_PKG_VERSION"),
            ")"
        );
        let request = self.web.client.request(method, format!("{}{path}", self.base));
        request
            .header(AUTHORIZATION, self.authorization.clone())
            .header(USER_AGENT, agent)
            .timeout(net::PATIENCE)
    }

    fn get(&self, path: &str) -> Result<Value, Failure> {
        self.answer(self.request(Method::GET, path))
    }

    fn call(&self, method: Method, path: &str, body: &Value) -> Result<Value, Failure> {
        self.answer(self.request(method, path).json(body))
    }

    fn answer(&self, request: RequestBuilder) -> Result<Value, Failure> {
        let reply = self.web.runtime.block_on(http::fetch_once(request, 16 << 20))?;
        let answer: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        let reason = format!(
            "Discord answered {} {}",
            reply.status.as_u16(),
            hub::text::shorten(text(&answer["message"]), 200)
        );
        let seconds = |seconds: f64| Duration::try_from_secs_f64(seconds.min(3600.0)).ok();
        match reply.status.as_u16() {
            200..300 => {
                if reply.header("x-ratelimit-remaining") == Some("0") {
                    std::thread::sleep(
                        reply
                            .header("x-ratelimit-reset-after")
                            .and_then(|after| seconds(after.parse::<f64>().ok()?.min(10.0)))
                            .unwrap_or_default(),
                    );
                }
                Ok(answer)
            }
            401 => Err(Failure::Fatal(
                "Discord refused the bot's token; run `hub chat add discord` with a new one".into(),
            )),
            // The bot shares no server with the owner, or they have blocked it.
            403 => Err(Failure::Passing(reason, Some(Duration::from_secs(600)))),
            429 => Err(Failure::Passing(
                reason,
                answer["retry_after"].as_f64().and_then(seconds).or(reply.retry_after()),
            )),
            400..500 => Err(Failure::Refused(reason)),
            _ => Err(Failure::Passing(reason, None)),
        }
    }

    /// `moves_cursor` is false until the history has been read up to here.
    fn take_message(
        &self,
        message: &Value,
        ledger: &Ledger,
        listener: &dyn Listener,
        moves_cursor: bool,
    ) -> Result<()> {
        for inbound in of_message(message) {
            if ledger.admit(&inbound, listener.now())? {
                listener.wake();
            }
        }
        let is_in_chat = ledger
            .owner(Service::Discord)?
            .is_some_and(|owner| owner.chat == text(&message["channel_id"]));
        if moves_cursor && is_in_chat {
            ledger.set_fact(
                CURSOR,
                snowflake(&message["id"]).max(ledger.fact(CURSOR)?.unwrap_or(0)),
            )?;
        }
        Ok(())
    }

    /// A new session replays nothing, so what was missed comes from the chat's history.
    fn catch_up(&self, ledger: &Ledger, listener: &dyn Listener) -> Result<(), Failure> {
        while let (Some(owner), Some(cursor)) =
            (ledger.owner(Service::Discord)?, ledger.fact::<u64>(CURSOR)?)
        {
            let mut page = self
                .get(&format!("/channels/{}/messages?after={cursor}&limit=100", owner.chat))?
                .as_array()
                .cloned()
                .unwrap_or_default();
            page.sort_by_key(|message| snowflake(&message["id"]));
            page.iter()
                .try_for_each(|message| self.take_message(message, ledger, listener, true))?;
            if ledger.fact(CURSOR)? == Some(cursor) {
                break;
            }
        }
        Ok(())
    }

    fn take_interaction(
        &self,
        event: &Value,
        ledger: &Ledger,
        listener: &dyn Listener,
    ) -> Result<()> {
        let data = &event["data"];
        let (content, acknowledgement) = match data["custom_id"].as_str() {
            Some(action) => (Content::Tap(action.into()), json!({ "type": 6 })),
            None => {
                let line =
                    format!("/{} {}", text(&data["name"]), text(&data["options"][0]["value"]));
                let echo = Part {
                    text: crate::message::texts(Service::Discord, &crate::escape(&line)).remove(0),
                    buttons: Vec::new(),
                };
                (Content::Text(line), json!({ "type": 4, "data": body(&echo) }))
            }
        };
        // In a server the user is inside `member`, and so is nobody here.
        if ledger.admit(
            &inbound(format!("discord {}", text(&event["id"])), event, &event["user"], content),
            listener.now(),
        )? {
            let _ = self.call(
                Method::POST,
                &format!("/interactions/{}/{}/callback", text(&event["id"]), text(&event["token"])),
                &acknowledgement,
            );
            listener.wake();
        }
        Ok(())
    }

    /// The menu is a comfort that chat works without. Discord limits how often it may change.
    fn offer_commands(
        &self,
        application: &str,
        ledger: &Ledger,
        listener: &dyn Listener,
    ) -> Result<()> {
        let option =
            json!([{ "type": 3, "name": "text", "description": "What follows the command" }]);
        let command = |(name, about): (String, String)| {
            json!({
                "name": name,
                "description": hub::text::shorten(&about, 100),
                "contexts": [1],
                "options": option,
            })
        };
        let commands: Value = listener.commands().into_iter().map(command).collect();
        if ledger.fact("discord commands")?.as_ref() != Some(&commands)
            && self
                .call(Method::PUT, &format!("/applications/{application}/commands"), &commands)
                .is_ok()
        {
            ledger.set_fact("discord commands", commands)?;
        }
        Ok(())
    }
}

impl Transport for Discord {
    fn service(&self) -> Service {
        Service::Discord
    }

    fn name(&self) -> Result<(String, String), Failure> {
        let bot = self.get("/users/@me")?;
        Ok((text(&bot["id"]).into(), text(&bot["username"]).into()))
    }

    fn send(
        &self,
        chat: &str,
        part: &Part,
        nonce: &str,
        tried_since: Option<(Timestamp, &[String])>,
    ) -> Result<String, Failure> {
        let path = format!("/channels/{chat}/messages");
        // Discord remembers a nonce for minutes only.
        if let Some((since, others)) = tried_since {
            let is_same = |message: &&Value| {
                message["author"]["bot"] == true
                    && text(&message["content"]) == part.text
                    && made_at(message) >= since
                    && !others.iter().any(|id| message["id"] == *id)
            };
            if let Some(sent) = self
                .get(&format!("{path}?limit=10"))?
                .as_array()
                .into_iter()
                .flatten()
                .find(is_same)
            {
                return Ok(text(&sent["id"]).into());
            }
        }
        let mut body = body(part);
        (body["nonce"], body["enforce_nonce"]) = (json!(nonce), json!(true));
        let sent = self.call(Method::POST, &path, &body)?;
        sent["id"]
            .as_str()
            .map(Into::into)
            .ok_or(Failure::Passing("Discord gave the message no id".into(), None))
    }

    fn edit(&self, chat: &str, id: &str, part: &Part) -> Result<(), Failure> {
        self.call(Method::PATCH, &format!("/channels/{chat}/messages/{id}"), &body(part)).map(drop)
    }

    fn send_file(&self, chat: &str, name: &str, bytes: &[u8]) -> Result<(), Failure> {
        let form = Form::new()
            .part("files[0]", FormPart::bytes(bytes.to_vec()).file_name(name.to_owned()));
        self.answer(
            self.request(Method::POST, &format!("/channels/{chat}/messages")).multipart(form),
        )
        .map(drop)
    }

    /// A file's address expires, so its message is asked for a fresh one.
    fn download(&self, chat: &str, attachment: &Attachment) -> Result<Vec<u8>, Failure> {
        let (message, file) = attachment.id.split_once('/').unwrap_or_default();
        let message = self.get(&format!("/channels/{chat}/messages/{message}"))?;
        let mut files = [&message, &message["message_snapshots"][0]["message"]]
            .into_iter()
            .filter_map(|one| one["attachments"].as_array())
            .flatten();
        let url = net::parse_url(
            files.find(|one| one["id"] == file).map_or("", |one| text(&one["url"])),
        )?;
        self.web.require_reachable(&url)?;
        crate::download(&self.web, url.as_str())
    }

    fn listen(&self, ledger: &Ledger, listener: &dyn Listener) -> Result<(), Failure> {
        let (events, mut is_caught_up) = (gateway::connect(self, ledger.again()?)?, false);
        while !listener.is_stopped() {
            match events.next()? {
                Some((name, event)) if name == "READY" || name == "RESUMED" => {
                    ledger.set_trouble(Service::Discord, None)?;
                    is_caught_up = false;
                    event["application"]["id"].as_str().map_or(Ok(()), |application| {
                        self.offer_commands(application, ledger, listener)
                    })?;
                }
                Some((name, event)) if name == "MESSAGE_CREATE" => {
                    self.take_message(&event, ledger, listener, is_caught_up)?
                }
                Some((name, event)) if name == "INTERACTION_CREATE" => {
                    self.take_interaction(&event, ledger, listener)?
                }
                _ => {}
            }
            is_caught_up = is_caught_up || self.catch_up(ledger, listener).is_ok();
        }
        Ok(())
    }
}
