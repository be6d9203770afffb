//! A stand-in for an IMAP server with Gmail's extensions and XOAUTH2. It refuses any command that
//! hub has no business sending.

use std::io::{BufRead, BufReader, Write};
use std::sync::{Arc, Mutex};

/// `user=mira@example.org`, `auth=Bearer access`, as XOAUTH2 encodes them.
const XOAUTH2: &str = "dXNlcj1taXJhQGV4YW1wbGUub3JnAWF1dGg9QmVhcmVyIGFjY2VzcwEB";
pub const ALL: &str = "[Gmail]/Alle Nachrichten";
pub const TRASH: &str = "[Gmail]/Papierkorb";

pub struct Message {
    pub mailbox: &'static str,
    pub uid: u32,
    pub labels: &'static str,
    /// What the server claims, so that a test of quotas needs no gigabytes.
    pub size: usize,
    pub raw: String,
}

#[derive(Default)]
pub struct Account {
    pub messages: Vec<Message>,
    pub bodies_sent: usize,
    /// A UID that cannot be read, and the line with which the server then gives up.
    pub broken: Option<(u32, &'static str)>,
}

pub fn start(account: Arc<Mutex<Account>>) -> u16 {
    super::listen(move |stream| {
        let (mut lines, mut selected) =
            (BufReader::new(&stream).lines().map_while(Result::ok), String::new());
        let say = |text: &str| drop((&stream).write_all(text.as_bytes()));
        say("* OK ready\r\n");
        while let Some(line) = lines.next() {
            let (tag, command) = line.split_once(' ').unwrap();
            let answer = if command == "AUTHENTICATE XOAUTH2" {
                say("+ \r\n");
                (lines.next().unwrap() == XOAUTH2).then(String::new)
            } else {
                answer(command, &mut selected, &mut account.lock().unwrap())
            };
            say(&answer.map_or(format!("{tag} NO refused\r\n"), |answer| {
                format!("{answer}{tag} OK done\r\n")
            }));
        }
    })
}

fn answer(command: &str, selected: &mut String, account: &mut Account) -> Option<String> {
    let name = command.split('"').nth(1).unwrap_or_default();
    let count = account.messages.iter().filter(|message| message.mailbox == name).count();
    let next = account.messages.len() + 1;
    let words: Vec<&str> = command.split(' ').collect();
    Some(match words[..] {
        ["LOGIN", "\"mira@example.org\"", "\"app-password\""] => String::new(),
        ["CAPABILITY"] => "* CAPABILITY IMAP4rev1 X-GM-EXT-1\r\n".into(),
        ["LIST", ..] => [
            ("", "INBOX"),
            ("\\Noselect", "[Gmail]"),
            ("\\All", ALL),
            ("\\Trash", TRASH),
            ("", "Work"),
        ]
        .map(|(role, name)| format!("* LIST ({role}) \"/\" \"{name}\"\r\n"))
        .concat(),
        ["STATUS", ..] if [ALL, TRASH].contains(&name) => {
            format!(
                "* STATUS \"{name}\" (MESSAGES {count} UIDNEXT {next} UIDVALIDITY 7 UNSEEN 0)\r\n"
            )
        }
        ["EXAMINE", ..] => {
            name.clone_into(selected);
            format!("* {count} EXISTS\r\n* OK [UIDVALIDITY 7] valid\r\n")
        }
        ["UID", "FETCH", set, ..] => {
            let bound = |uid: &str| uid.parse().unwrap_or(u32::MAX);
            let is_asked = |uid: u32| {
                set.split(',')
                    .map(|range| range.split_once(':').unwrap_or((range, range)))
                    .any(|(from, to)| (bound(from)..=bound(to)).contains(&uid))
            };
            let mut out = String::new();
            for (id, Message { uid, labels, size, raw, .. }) in account
                .messages
                .iter()
                .enumerate()
                .filter(|(_, one)| one.mailbox == *selected && is_asked(one.uid))
            {
                if let Some((_, line)) = account
                    .broken
                    .filter(|(broken, _)| broken == uid && command.contains("BODY.PEEK"))
                {
                    return Some(out + line);
                }
                out += &if command.ends_with("(UID BODY.PEEK[])") {
                    account.bodies_sent += 1;
                    format!("* 1 FETCH (UID {uid} BODY[] {{{}}}\r\n{raw})\r\n", raw.len())
                } else {
                    let date = format!("{:2}-Mar-2025 06:00:00 +0000", 1 + id);
                    format!(
                        "* 1 FETCH (X-GM-MSGID {} X-GM-LABELS ({labels}) UID {uid} RFC822.SIZE {size} INTERNALDATE \"{date}\" FLAGS (\\Seen))\r\n",
                        u64::MAX - id as u64
                    )
                };
            }
            out
        }
        _ => return None,
    })
}
