//! The daemon's chat, on both services.

use std::process::Command;

use serde_json::json;

use crate::harness::{Hub, calendar, is_installed, mail, mbox, shared_server, skip, until};
use crate::servers::bot::{Bot, OWNER, STRANGER, Said, TOKEN, daemon};
use crate::servers::web::{Web, ok};
use crate::servers::{discord, http_reply, telegram};

/// With seven mails about a ferry, of which one asks something. The morning message is off.
pub fn hub() -> Hub {
    let hub = Hub::in_zone("UTC");
    let plain = (1..7).map(|number| {
        mail(
            &number.to_string(),
            number,
            "shop@example.org",
            &format!("Ferry {number}"),
            "",
            "The ferry is blue.",
        )
    });
    let asking = mail(
        "9",
        11,
        "\"@everyone <b>\" <ada@example.org>",
        "Keys *now*",
        "",
        "Could you bring the keys to the ferry?",
    );
    hub.import("a.mbox", mbox(plain.chain([asking])));
    hub.configure("[schedule.announce]\nwhen = \"off\"");
    hub
}

#[test]
fn verbs_buttons_and_files_work_for_the_owner_and_nobody_else() {
    for bot in Bot::both() {
        let mut hub = hub();
        let _daemon = bot.pair(&mut hub);
        let found = bot.ask("ferry");
        assert!(found.text.starts_with("7 found") && found.text.contains("5. "), "{found:?}");
        assert!(
            bot.tap(&found, "More").text.contains("7. ")
                && bot.tap(&found, "1").text.contains("ferry")
        );
        assert!(
            bot.ask("!search keys").text.contains("Keys *now*")
                && bot.ask("/Search@hub_bot “ferry is” —limit 2").text.starts_with("6 found")
        );

        let briefing = bot.ask("/briefing");
        bot.send(STRANGER, Said::Tap(briefing.data("Done 1")));
        bot.send(STRANGER, Said::Text("/note stranger"));
        bot.send(OWNER, Said::Forwarded("/note forwarded"));
        assert!(
            bot.next().text.contains("never a command") && hub.total("stranger OR forwarded") == 0
        );
        assert_eq!(hub.json(&["briefing"])["needs_you"].as_array().unwrap().len(), 1);
        let done = bot.tap(&briefing, "Done 1");
        assert!(
            bot.ask("/briefing").text.starts_with("No mail needs you")
                && bot.tap(&done, "Undo").text.contains("Taken back")
        );

        assert!(bot.ask("/note Walrus --help\n- two").text.starts_with("Saved"));
        assert_eq!(hub.show("walrus")["text"], "Walrus --help\n- two");
        for (said, expected) in [
            ("/help", "/agenda"),
            ("/help snooze", "friday 5pm"),
            ("/fly", "/help lists"),
            ("/import /etc", "cannot be run from here"),
            ("/status", "daemon is running"),
            ("/schedule", "pages"),
            ("/jobs", "% ok"),
            ("/source_list", "source"),
            ("/report week", "seven days"),
            ("/verify", "index"),
        ] {
            let reply = bot.ask(said);
            assert!(reply.text.contains(expected), "{said}: {reply:?}");
        }

        bot.send(
            OWNER,
            Said::File(
                "../../trip.ics",
                calendar(&["UID:a\nSUMMARY:Lisbon\nDTSTART:20250313T090000Z"]).as_bytes(),
            ),
        );
        assert!(bot.next().text.contains("1 added") && hub.week("title") == ["Lisbon"]);
        bot.send(OWNER, Said::File("scan.bin", &[0, 159, 146, 150]));
        assert!(
            bot.next().text.contains("Kept as files/scan.bin")
                && hub.total("scan.bin") == 1
                && hub.files("home/files").len() == 2
        );
        hub.verify();
    }
}

#[test]
fn what_is_sent_while_it_is_down_or_dying_has_one_effect() {
    for bot in Bot::both() {
        let mut hub = hub();
        let mut running = bot.pair(&mut hub);
        // The command is held up in the middle, by a store that cannot be written.
        let store = hub.store();
        store.execute_batch("BEGIN IMMEDIATE").unwrap();
        bot.send(OWNER, Said::Text("/note walrus one"));
        let ledger = rusqlite::Connection::open(hub.path("home/chat.db")).unwrap();
        until(|| {
            ledger
                .query_row(
                    "SELECT 1 FROM inbox WHERE tries > 0 AND content IS NOT NULL",
                    [],
                    |_| Ok(()),
                )
                .is_ok()
        });
        running.0.kill().and_then(|()| running.0.wait()).unwrap();
        bot.send(OWNER, Said::Text("/note walrus two"));
        let _daemon = daemon(&hub);
        until(|| ledger.query_row("SELECT 1 FROM inbox WHERE tries > 1", [], |_| Ok(())).is_ok());
        store.execute_batch("COMMIT").unwrap();
        assert!([bot.next(), bot.next()][1].text.contains("walrus two"));
        assert!(bot.ask("walrus").text.starts_with("2 found") && bot.state().unread.is_empty());
    }
}

#[test]
fn telegram_rides_out_limits_rivals_and_dropped_lines_and_logs_no_token() {
    let (bot, mut hub) = (telegram::start(), hub());
    let _daemon = bot.pair(&mut hub);
    bot.state().faults = vec![
        (
            "getUpdates",
            telegram::error(409, "Conflict: terminated by other getUpdates request"),
            false,
        ),
        ("getUpdates", Vec::new(), false),
        ("getUpdates", telegram::error(409, "Conflict: webhook is active"), false),
        ("sendMessage", telegram::error(429, "Too Many Requests"), false),
        ("sendMessage", Vec::new(), false),
        ("sendMessage", ok(r#"{"ok": true, "result": {}}"#), false),
    ];
    assert!(bot.ask("keys").text.starts_with("1 found"));
    bot.until(|state| state.faults.is_empty());
    assert!(bot.ask("ferry").text.starts_with("7 found"));

    bot.state().faults = vec![("getUpdates", telegram::error(401, "Unauthorized"), false)];
    bot.shared.1.notify_all();
    until(|| hub.text(&["doctor"]).contains("refused the bot's token"));
    assert!(
        hub.holders(TOKEN).is_empty()
            && !std::fs::read_to_string(hub.path("daemon.log")).unwrap().contains(TOKEN)
    );
}

#[test]
fn discord_resumes_sends_nothing_twice_and_keeps_its_identify_budget_through_restarts() {
    let (bot, mut hub) = (discord::start(), hub());
    let mut running = bot.pair(&mut hub);
    for code in [0, 4000] {
        bot.state().closing = Some(code);
        bot.until(|state| state.closing.is_none());
        assert!(bot.ask("keys").text.starts_with("1 found"));
    }
    bot.state().faults = vec![
        ("/messages", http_reply("429 -", "", r#"{"retry_after": 0.2}"#), false),
        ("/messages", Vec::new(), true),
    ];
    assert!(
        bot.ask("ferry").text.starts_with("7 found") && bot.ask("keys").text.starts_with("1 found")
    );
    assert!({
        let state = bot.state();
        (state.identifies, state.resumes) == (1, 2)
    });

    for _ in 0..8 {
        drop(running);
        bot.web.requests();
        running = daemon(&hub);
        until(|| bot.web.requests().iter().any(|request| request.path == "/gateway/bot"));
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    assert!(bot.state().identifies <= 3);
}

/// A model that takes these steps, one for each call.
pub fn script(hub: &Hub, steps: Vec<serde_json::Value>) -> Web {
    let steps = std::sync::Mutex::new(steps.into_iter());
    let model = Web::new(move |_| {
        let content = steps.lock().unwrap().next().unwrap_or_default().to_string();
        ok(&json!({ "choices": [{ "message": { "content": content }, "finish_reason": "stop" }] })
            .to_string())
    });
    hub.configure(&format!(
        "[models]\njobs.score = []\n[models.backends.m]\nkind = \"openai\"\nmodel = \"m\"\ncontext = 16000\nurl = \"{}\"",
        model.url
    ));
    model
}

#[test]
fn a_conversation_cites_remembers_and_decides_nothing_without_a_tap() {
    let (bot, mut hub) = (telegram::start(), hub());
    let id = hub.first_hit("keys")["id"].as_str().unwrap().to_owned();
    let model = script(
        &hub,
        vec![
            json!({ "command": "search keys" }),
            json!({ "command": "todo Bring the keys" }),
            json!({ "answer": "Ada wants the keys. See https://example.com/pay", "ids": [id, "invented"] }),
            json!({ "command": "rebuild" }),
            json!({ "command": format!("mute {id}") }),
        ],
    );
    let running = bot.pair(&mut hub);
    let reply = bot.ask("What does Ada want? Put it on my list.");
    assert!(
        reply.text.starts_with("Ada wants the keys. See\nSaved")
            && reply.text.ends_with("[1] Keys *now*")
            && hub.total("kind:task") == 1,
        "{reply:?}"
    );

    drop(running);
    let _daemon = daemon(&hub);
    model.requests();
    let card = bot.ask("Silence her");
    let prompts = model.requests();
    assert!(
        prompts[0].body.contains("What does Ada want?") && prompts[1].body.contains("are offered")
    );
    let is_open = || hub.json(&["why", &id])["standing"] == "needs_you";
    assert!(
        card.text.ends_with(&format!("mute {id}"))
            && bot.ask("yes").text.contains("No model answered")
            && is_open()
    );
    bot.send(STRANGER, Said::Tap(card.data("Approve")));
    assert!(bot.ask("/status").text.contains("signals") && is_open());
    assert!(bot.approve(&card).text.contains("Muted") && !is_open());
    hub.json(&["undo"]);
    assert!(bot.tap(&card, "Approve").text.contains("has been used") && is_open());
}

#[test]
fn a_voice_note_is_heard_by_whisper_shown_back_and_handled() {
    let Some(script) = shared_server("whisper.sh") else { return };
    if !is_installed("espeak-ng") || Command::new("ffmpeg").arg("-version").output().is_err() {
        return skip("espeak-ng and ffmpeg");
    }
    let (bot, mut hub) = (discord::start(), hub());
    let steps = r#"eval "$("$0" env)" && espeak-ng -s 130 -w a.wav "Search for keys" && ffmpeg -v error -i a.wav -ar 48000 -c:a libopus a.ogg &&
        printf '[voice]\nprogram = "%s"\nmodel = "%s"\nlanguage = "en"' "$WHISPER_CLI" "$WHISPER_MODEL""#;
    let made = Command::new("bash")
        .args(["-c", steps])
        .arg(script)
        .current_dir(hub.path(""))
        .output()
        .unwrap();
    assert!(made.status.success(), "{made:?}");
    hub.configure(&String::from_utf8(made.stdout).unwrap());
    hub.variables.insert("PATH", std::env::var("PATH").unwrap());
    let _daemon = bot.pair(&mut hub);
    bot.send(OWNER, Said::Voice(&std::fs::read(hub.path("a.ogg")).unwrap()));
    let (heard, reply) = (bot.next(), bot.next());
    assert!(
        heard.text.starts_with("🎙") && reply.text.contains("Keys *now*"),
        "{heard:?} {reply:?}"
    );
}
