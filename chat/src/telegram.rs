//! Telegram's Bot API, by long polling. The token is in every address, so no error may name one.

use std::time::Duration;

use net::http;
use net::web::Web;
use reqwest::RequestBuilder;
use reqwest::multipart::{Form, Part as FormPart};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};

use crate::message::Part;
use crate::{Attachment, Content, Failure, Inbound, Ledger, Listener, Service, Transport};

const CURSOR: &str = "telegram cursor";
/// Under the patience of the HTTP client.
const POLL_SECONDS: u64 = 45;

pub struct Telegram {
    web: Web,
    base: String,
    token: SecretString,
}

fn id(value: &Value) -> String {
    value.as_i64().map(|id| id.to_string()).unwrap_or_default()
}

/// `None` for whatever is not a person's message or tap in their own chat with the bot.
fn inbound(update: &Value, now: jiff::Timestamp) -> Option<Inbound> {
    let (message, tap, text) = (&update["message"], &update["callback_query"], |value: &Value| {
        value.as_str().map(str::to_owned)
    });
    let (service, user) = (Service::Telegram, id(&tap["from"]["id"]));
    if let Some(action) = text(&tap["data"]) {
        // An old button comes without its message. A private chat's id is its user's.
        let chat = Some(id(&tap["message"]["chat"]["id"]))
            .filter(|chat| !chat.is_empty())
            .unwrap_or(user.clone());
        return Some(Inbound {
            service,
            id: format!("telegram tap {}", text(&tap["id"])?),
            user,
            chat,
            at: now,
            is_forwarded: false,
            content: Content::Tap(action),
        });
    }
    let attachment = |file: &Value, name: &str| {
        Some(Attachment {
            id: text(&file["file_id"])?,
            name: text(&file["file_name"]).unwrap_or(name.into()),
        })
    };
    let photo =
        message["photo"].as_array().and_then(|sizes| attachment(sizes.last()?, "photo.jpg"));
    let file = ["document", "audio", "video"]
        .iter()
        .find_map(|kind| attachment(&message[kind], kind))
        .or(photo);
    let content = attachment(&message["voice"], "voice.ogg").map(Content::Voice);
    let content = content
        .or(file.map(|file| Content::File(file, text(&message["caption"]).unwrap_or_default())));
    let chat = id(&message["chat"]["id"]);
    (message["chat"]["type"] == "private" && message["sender_chat"].is_null()).then_some(Inbound {
        service,
        id: format!("telegram {chat} {}", id(&message["message_id"])),
        user: id(&message["from"]["id"]),
        chat,
        at: message["date"]
            .as_i64()
            .and_then(|second| jiff::Timestamp::from_second(second).ok())
            .unwrap_or(now),
        is_forwarded: ["forward_origin", "via_bot"].iter().any(|mark| !message[mark].is_null()),
        content: content.or(text(&message["text"]).map(Content::Text))?,
    })
}

impl Telegram {
    pub fn new((web, base): (Web, String), token: SecretString) -> Self {
        Self { web, base, token }
    }

    fn post(&self, method: &str) -> RequestBuilder {
        self.web
            .client
            .post(format!("{}/bot{}/{method}", self.base, self.token.expose_secret().trim()))
            .timeout(net::PATIENCE * 2)
    }

    fn call(&self, method: &str, body: &Value) -> Result<Value, Failure> {
        self.answer(self.post(method).json(body))
    }

    fn answer(&self, request: RequestBuilder) -> Result<Value, Failure> {
        let reply = self.web.runtime.block_on(http::fetch_once(request, 16 << 20))?;
        let mut answer: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        let said = hub::text::shorten(
            &answer["description"]
                .as_str()
                .unwrap_or_default()
                .replace(self.token.expose_secret(), ""),
            200,
        );
        let reason = format!("Telegram answered {} {said}", reply.status.as_u16());
        match reply.status.as_u16() {
            200 if answer["ok"] == true => Ok(answer["result"].take()),
            401 | 404 if answer["ok"] == false => Err(Failure::Fatal(
                "Telegram refused the bot's token; run `hub chat add telegram` with a new one"
                    .into(),
            )),
            400 => Err(Failure::Refused(reason)),
            // The owner has blocked the bot, and gets what waits once they lift that.
            403 => Err(Failure::Passing(reason, Some(Duration::from_secs(600)))),
            409 if !said.contains("webhook") => Err(Failure::Passing(
                "another program is reading this bot's messages; stop it, or give hub a bot of \
                 its own"
                    .into(),
                None,
            )),
            _ => Err(Failure::Passing(
                reason,
                answer["parameters"]["retry_after"]
                    .as_u64()
                    .map(|seconds| Duration::from_secs(seconds.min(3600))),
            )),
        }
    }

    fn write(&self, method: &str, mut body: Value, part: &Part) -> Result<Value, Failure> {
        let row = |row: &Vec<(String, String)>| {
            Value::from_iter(
                row.iter().map(|(label, id)| json!({ "text": label, "callback_data": id })),
            )
        };
        body["reply_markup"] =
            json!({ "inline_keyboard": Value::from_iter(part.buttons.iter().map(row)) });
        body["link_preview_options"] = json!({ "is_disabled": true });
        (body["text"], body["parse_mode"]) = (json!(part.text), json!("HTML"));
        match self.call(method, &body) {
            Err(Failure::Refused(reason)) if reason.contains("parse entities") => {
                body.as_object_mut().map(|fields| fields.remove("parse_mode"));
                self.call(method, &body)
            }
            Err(Failure::Refused(reason)) if reason.contains("not modified") => Ok(Value::Null),
            answer => answer,
        }
    }
}

fn number(id: &str) -> Value {
    id.parse::<i64>().map_or(id.into(), Value::from)
}

impl Transport for Telegram {
    fn service(&self) -> Service {
        Service::Telegram
    }

    fn name(&self) -> Result<(String, String), Failure> {
        let bot = self.call("getMe", &json!({}))?;
        Ok((id(&bot["id"]), bot["username"].as_str().unwrap_or_default().to_owned()))
    }

    fn send(
        &self,
        chat: &str,
        part: &Part,
        _: &str,
        _: Option<(jiff::Timestamp, &[String])>,
    ) -> Result<String, Failure> {
        let sent =
            id(&self.write("sendMessage", json!({ "chat_id": number(chat) }), part)?["message_id"]);
        Some(sent)
            .filter(|id| !id.is_empty())
            .ok_or(Failure::Passing("Telegram gave the message no id".into(), None))
    }

    fn edit(&self, chat: &str, id: &str, part: &Part) -> Result<(), Failure> {
        self.write(
            "editMessageText",
            json!({ "chat_id": number(chat), "message_id": number(id) }),
            part,
        )
        .map(drop)
    }

    fn send_file(&self, chat: &str, name: &str, bytes: &[u8]) -> Result<(), Failure> {
        let form = Form::new()
            .text("chat_id", chat.to_owned())
            .part("document", FormPart::bytes(bytes.to_vec()).file_name(name.to_owned()));
        self.answer(self.post("sendDocument").multipart(form)).map(drop)
    }

    fn download(&self, _: &str, attachment: &Attachment) -> Result<Vec<u8>, Failure> {
        let file = self.call("getFile", &json!({ "file_id": attachment.id }))?;
        let url = format!(
            "{}/file/bot{}/{}",
            self.base,
            self.token.expose_secret().trim(),
            file["file_path"].as_str().unwrap_or_default()
        );
        crate::download(&self.web, &url)
    }

    fn listen(&self, ledger: &Ledger, listener: &dyn Listener) -> Result<(), Failure> {
        let commands = listener.commands().into_iter().map(|(name, about)| {
            json!({
                "command": name,
                "description": hub::text::shorten(&about, 200),
            })
        });
        // The menu is a comfort that chat works without.
        let _ = self.call("setMyCommands", &json!({ "commands": Value::from_iter(commands) }));
        while !listener.is_stopped() {
            let mut poll = json!({ "timeout": POLL_SECONDS, "allowed_updates": ["message", "callback_query"] });
            ledger
                .fact::<i64>(CURSOR)?
                .into_iter()
                .for_each(|offset| poll["offset"] = offset.into());
            let updates = match self.call("getUpdates", &poll) {
                Err(Failure::Passing(reason, _)) if reason.contains("webhook") => {
                    self.call("deleteWebhook", &json!({}))?
                }
                updates => updates?,
            };
            let updates = updates.as_array().map_or(&[][..], Vec::as_slice);
            for update in updates {
                // Each bot counts its messages from one.
                let bot =
                    self.token.expose_secret().split_once(':').map_or("", |(id, _)| id.trim());
                if inbound(update, listener.now())
                    .map(|one| Inbound { id: format!("{} {bot}", one.id), ..one })
                    .map(|inbound| ledger.admit(&inbound, listener.now()))
                    .transpose()?
                    == Some(true)
                {
                    listener.wake();
                    if let Some(tap) = update["callback_query"]["id"].as_str() {
                        let _ =
                            self.call("answerCallbackQuery", &json!({ "callback_query_id": tap }));
                    }
                }
            }
            ledger.set_trouble(Service::Telegram, None)?;
            // After a quiet week ids start anywhere, so only the latest batch counts.
            if let Some(last) = updates.last().and_then(|update| update["update_id"].as_i64()) {
                // Asking from there makes Telegram forget what came before.
                ledger.flush()?;
                ledger.set_fact(CURSOR, last + 1)?;
            }
        }
        Ok(())
    }
}
