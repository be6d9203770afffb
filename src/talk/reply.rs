//! What one message or tap of the owner's gets in return.

use std::io::Write;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow};
use chat::{Attachment, Button, Content, Inbound, Ledger, Listener, Message, escape};
use hub::text;

use super::KEPT_AS;
use super::{Line, command, conversation, layout};
use crate::daemon::Event;
use crate::errand::{Done, Errand};
use crate::registry::{Caller, Class};
use crate::{Context, cli};

const QUICK: Duration = Duration::from_secs(60);
const SLOW: Duration = Duration::from_mins(30);

pub struct Exchange<'a> {
    pub(super) line: &'a Line,
    pub ledger: &'a Ledger,
    pub inbound: &'a Inbound,
    /// Whether an earlier try at it was cut short.
    pub is_again: bool,
}

fn is_slow(words: &[String]) -> bool {
    cli::parse(words).is_ok_and(|(entry, _)| entry.is_slow)
}

impl Exchange<'_> {
    pub fn context(&self) -> Context {
        self.line.shared.context()
    }

    fn has_model(&self) -> bool {
        self.context()
            .config()
            .is_ok_and(|config| !config.models.chain(models::Job::Chat).is_empty())
    }

    fn words_of(&self, line: &str) -> Option<Vec<String>> {
        let words = command::of_message(line)?;
        Some(if cli::is_verb(&words[0]) {
            words
        } else {
            self.context().config().map_or(words.clone(), |config| cli::resolve(&words, config))
        })
    }

    pub fn is_slow(&self) -> bool {
        match &self.inbound.content {
            Content::Text(_) if self.inbound.is_forwarded => false,
            Content::Text(line) => {
                self.words_of(line).map_or_else(|| self.has_model(), |words| is_slow(&words))
            }
            Content::Tap(action) => self.ledger.peek(action).is_ok_and(|words| is_slow(&words)),
            Content::Voice(_) | Content::File(..) => true,
        }
    }

    /// `None` if all that there is to say has been posted.
    pub fn reply(&self) -> Result<Option<Message>> {
        match (&self.inbound.content, self.inbound.is_forwarded) {
            (Content::Tap(action), _) => self.tap(action),
            (Content::Text(words), true) => {
                Ok(Some(offer_to_keep("Forwarded words are never a command.", words)))
            }
            (Content::Text(line), false) => match self.words_of(line) {
                Some(words) => self.command(Caller::OwnerInChat, &words),
                None => self.free_text(line),
            },
            (Content::Voice(audio), _) => self.voice(audio),
            (Content::File(file, caption), _) => self.file(file, caption).map(Some),
        }
    }

    /// Posts a message of its own beside the reply, or changes it.
    pub fn say(&self, name: &str, message: &Message) -> Result<()> {
        self.ledger.post(&[self.inbound.service], name, message, self.line.now(), None)?;
        self.line.outbox.ring();
        Ok(())
    }

    /// `step` tells apart the verbs that one message leads to.
    pub fn run(&self, caller: Caller, words: &[String], step: usize) -> Result<Done> {
        let (entry, shared) = (cli::parse(words).map_err(layout::usage)?.0, &self.line.shared);
        let (class, is_slow) = (entry.class, entry.is_slow);

        anyhow::ensure!(
            !self.is_again || entry.keeps_receipt,
            "hub was stopped while this ran, so it may or may not have happened"
        );
        let mut errand = Errand::new(
            caller,
            words,
            if is_slow || class == Class::Local { SLOW } else { QUICK },
            shared.fixed_now(),
        );
        errand.chat = Some(self.inbound.service);
        if class == Class::Read && !is_slow {
            return Ok(errand.run(&shared.home));
        }
        if matches!(class, Class::Capture | Class::Decide) && !is_slow {
            (errand.once, errand.at) = (
                Some(format!("{} {step}", self.inbound.id)),
                Some(self.inbound.at.min(shared.now())),
            );
        }
        let done = errand.send(&shared.home);
        shared.tell(Event::Changed);
        Ok(done)
    }

    pub fn command(&self, caller: Caller, words: &[String]) -> Result<Option<Message>> {
        if ["help", "start"].contains(&words[0].as_str()) {
            return Ok(Some(command::help(&words[1..])));
        }
        let done = self.run(caller, words, 0)?;
        Ok(Some(done.card.map_or(done.message, |about| layout::card(words, &about))))
    }

    fn free_text(&self, said: &str) -> Result<Option<Message>> {
        let answered =
            if self.has_model() { conversation::reply(self, said)? } else { Err(String::new()) };
        answered.map(Some).or_else(|trouble| {
            let mut found = self.run(Caller::Model, &command::search(said), 0)?.message;
            if !trouble.is_empty() {
                found.markdown = format!(
                    "{}\n\n{}",
                    escape(&format!("No model answered ({trouble}), so I searched.")),
                    found.markdown
                );
            }
            found.buttons.truncate(4);
            found.buttons.push(vec![Button::new("Save as a note", &["note", "--", said])]);
            Ok(Some(found))
        })
    }

    fn tap(&self, action: &str) -> Result<Option<Message>> {
        let action =
            self.ledger.tap(self.inbound.service, action, &self.inbound.id, self.line.now())?;
        let action =
            action.context("that button has expired, or has been used; send the command again")?;
        // What has no receipt could happen twice.
        if let Some(card) =
            action.card.as_ref().filter(|_| action.is_again && is_slow(&action.words))
        {
            let words = format!(
                "Approved: {}\n\nhub was stopped while it ran\\. /record shows how far it got\\.",
                layout::spelt(&action.words)
            );
            return self.say(card, &Message::new(words)).map(|()| None);
        }
        let Some(card) = action.card else {
            return self.command(Caller::OwnerInChat, &action.words);
        };
        if action.words.is_empty() {
            self.context().record("approval", "declined")?;
            return self.say(&card, &Message::plain("Declined. Nothing was run.")).map(|()| None);
        }
        let approved = format!("Approved: {}", layout::spelt(&action.words));
        self.say(&card, &Message::new(approved.clone()))?;
        let mut outcome = self.run(Caller::Approved, &action.words, 0)?.message;
        outcome.markdown = format!("{approved}\n\n{}", outcome.markdown);
        self.say(&card, &outcome).map(|()| None)
    }

    fn download(&self, attachment: &Attachment) -> Result<Vec<u8>> {
        let fetched = self.line.transport.download(&self.inbound.chat, attachment);
        fetched.map_err(|failure| {
            anyhow!("it could not be fetched ({failure}); a chat takes files of up to 20 MB")
        })
    }

    /// It may be misheard, or be someone else's voice, so it has a model's rights and no more.
    fn voice(&self, audio: &Attachment) -> Result<Option<Message>> {
        let context = self.context();
        let voice = context.config()?.voice.as_ref().context(
            "to be understood, a voice note needs [voice] in config.toml; docs/chat.md has the \
             lines",
        )?;
        let heard = voice.transcribe(&self.download(audio)?, &context.home.voice_key())?;
        if self.inbound.is_forwarded {
            return Ok(Some(offer_to_keep(&format!("🎙 {heard}"), &heard)));
        }
        self.say(&format!("{} heard", self.inbound.id), &Message::plain(&format!("🎙 {heard}")))?;
        let opening = |(spoken, verb): &(&str, &str)| {
            let rest = heard
                .get(..spoken.len())
                .filter(|start| start.eq_ignore_ascii_case(spoken))
                .map(|_| &heard[spoken.len()..])?;
            rest.starts_with([' ', ',', ':', '.'])
                .then(|| format!("{verb} {}", rest.trim_matches([' ', ',', ':', '.'])))
        };
        let verbs = [
            ("note", "note"),
            ("remind", "remind"),
            ("todo", "todo"),
            ("to do", "todo"),
            ("to-do", "todo"),
            ("search for", "search"),
            ("search", "search"),
            ("log", "log"),
        ];
        match verbs.iter().find_map(opening) {
            Some(line) => self.command(Caller::Model, &command::words(&line)),
            None => self.free_text(heard.trim_end_matches('.')),
        }
    }

    fn file(&self, attachment: &Attachment, caption: &str) -> Result<Message> {
        let (bytes, folder) = (self.download(attachment)?, self.line.shared.home.files());
        let fact = "last file";
        // A try that was cut short may have saved it already.
        let path = match self
            .ledger
            .fact::<(String, String)>(fact)?
            .filter(|(id, _)| *id == self.inbound.id)
        {
            Some((_, path)) => path,
            None => {
                hub::files::create_folder(&folder)?;
                let (path, mut file) = hub::files::create_named(&folder, &attachment.name)?;
                file.write_all(&bytes).and_then(|()| file.sync_all())?;
                self.ledger.set_fact(fact, (&self.inbound.id, &path))?;
                path.display().to_string()
            }
        };
        // Somebody else's file could add sources, or pass for the owner's own words.
        let imported = (!self.inbound.is_forwarded)
            .then(|| {
                self.run(Caller::CommandLine, &["import".into(), "--".into(), path.clone()], 0)
            })
            .transpose()?;
        let name = path.rsplit('/').next().unwrap_or(&path);
        if let Some(done) = imported.as_ref().filter(|done| done.error.is_none()) {
            return Ok(Message::plain(&format!(
                "{name}: {}",
                done.log.lines().next().unwrap_or_default()
            )));
        }
        // A forwarded caption is somebody else's words.
        let note = format!(
            "{}\n\n{KEPT_AS}{name}",
            if caption.trim().is_empty() || self.inbound.is_forwarded {
                "A file from chat"
            } else {
                caption
            }
        );
        self.run(Caller::OwnerInChat, &["note".into(), "--".into(), note], 1)?;
        let why = imported.and_then(|done| done.error).map(|error| {
            format!("\nIt was not imported: {}", text::shorten(&error.replace(&path, name), 300))
        });
        Ok(Message::plain(&format!(
            "{KEPT_AS}{name}, with a note to find it by.{}",
            why.unwrap_or_default()
        )))
    }
}

fn offer_to_keep(says: &str, words: &str) -> Message {
    Message {
        buttons: vec![vec![Button::new("Save as a note", &["note", "--", words])]],
        ..Message::plain(says)
    }
}
