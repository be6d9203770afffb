//! What the briefing remembers, and how well its rules carry over.

use crate::harness::{Hub, OWNER, calendar, column, mail, mbox, project};

fn needs(hub: &Hub) -> Vec<String> {
    column(&hub.json(&["briefing"])["needs_you"], "title")
}

fn id(hub: &Hub, query: &str) -> String {
    hub.first_hit(query)["id"].as_str().unwrap().to_owned()
}

fn asked() -> Hub {
    let hub = Hub::in_zone("UTC");
    hub.import(
        "1.eml",
        mail("1", 10, "Ada <ada@example.org>", "Keys", "", "Could you drop off the keys?"),
    );
    hub
}

fn reply(id: &str, day: u8, body: &str) -> String {
    mail(id, day, "ada@example.org", "Re: Keys", "References: <1@example.org>\n", body)
}

#[test]
fn every_labelled_mailbox_is_judged_well_and_shows_no_secret() {
    let folders: Vec<_> = std::fs::read_dir(project().join("tests/mailboxes"))
        .unwrap()
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.is_dir())
        .collect();
    assert!(folders.len() > 10);
    for folder in folders {
        let measured = Hub::new().json(&["eval", folder.to_str().unwrap()]);
        for (list, least) in [("needs_you", 0.75), ("waiting", 0.65)] {
            assert!(
                ["precision", "recall"]
                    .iter()
                    .all(|share| measured[list][share].as_f64().unwrap() >= least),
                "{folder:?}: {}",
                measured[list]
            );
        }
        assert!(measured["secrets"] != 0 && measured["secrets_shown"] == 0);
    }
}

#[test]
fn eval_counts_what_is_wrong_and_names_a_bad_line() {
    let hub = Hub::new();
    hub.write(
        "box/mail.mbox",
        mbox([mail("1", 10, "ada@example.org", "Keys", "", "Could you bring key 4711?")]),
    );
    hub.write(
        "box/owner.json",
        format!(r#"{{"addresses": ["{OWNER}"], "zone": "UTC", "now": "{}"}}"#, hub.now),
    );
    hub.write(
        "box/labels.jsonl",
        r#"{"message_ids": ["<1@example.org>"], "label": "quiet", "secret": "4711"}"#,
    );
    let measured = hub.exits(1, &["eval", "box"]);
    assert!(
        measured["needs_you"]["precision"] == 0.0
            && measured["secrets_shown"] == 1
            && measured["errors"][0]["got"] == "needs_you"
    );
    hub.write("box/labels.jsonl", "\n{}");
    assert!(hub.text(&["eval", "box"]).contains("line 2") && !hub.path("home").exists());
}

#[test]
fn an_item_stays_until_it_is_handled_and_is_new_for_one_day() {
    let mut hub = asked();
    hub.import("2.eml", mail("2", 10, "bo@example.org", "Photos", "", "Thanks for the photos!"));
    assert_eq!(hub.json(&["briefing"])["needs_you"][0]["new"], true);
    hub.now = "2025-06-01T07:00:00Z".into();
    hub.json(&["sync"]);
    let briefing = hub.json(&["briefing"]);
    assert_eq!(
        (&briefing["needs_you"][0]["new"], &briefing["checked"]),
        (&false.into(), &1.into())
    );
    // The same mail opens nothing in a hub that first sees it now.
    let mut late = Hub::in_zone("UTC");
    late.now.clone_from(&hub.now);
    late.json(&["import", hub.path("1.eml").to_str().unwrap()]);
    assert!(
        needs(&late).is_empty()
            && late.text(&["why", &id(&late, "keys")]).contains("more than 14 days old")
    );
}

#[test]
fn after_an_outage_all_that_was_missed_is_judged() {
    let mut hub = Hub::in_zone("UTC");
    hub.write(
        "box/cur/1:2,S",
        mail("1", 1, "ada@example.org", "Ancient", "", "Can you come?")
            .replace("Mar 2025", "Jan 2025"),
    );
    hub.json(&["source", "add", "maildir", "box", "--path", "box"]);
    hub.sync();
    hub.write(
        "box/cur/2:2,S",
        mail("2", 14, "ada@example.org", "Missed", "", "Can you come on Sunday?"),
    );
    hub.now = "2025-05-01T07:00:00Z".into();
    hub.sync();
    assert_eq!(needs(&hub), ["Missed"]);
}

#[test]
fn done_lasts_through_backfill_and_rebuild_and_ends_with_a_new_message() {
    let hub = asked();
    hub.json(&["done", &id(&hub, "keys")]);
    hub.import("0.eml", reply("0", 9, "Can you hear me?"));
    hub.json(&["rebuild"]);
    assert!(needs(&hub).is_empty() && hub.json(&["why", &id(&hub, "hear")])["standing"] == "done");
    hub.json(&["undo"]);
    assert_eq!(needs(&hub), ["Keys"]);
    hub.json(&["done", &id(&hub, "hear")]);
    assert!(needs(&hub).is_empty());
    hub.import("2.eml", reply("2", 11, "Any news?"));
    assert_eq!(needs(&hub), ["Keys"]);
}

#[test]
fn a_snooze_ends_on_its_day_also_for_quiet_mail() {
    let mut hub = asked();
    hub.import(
        "2.eml",
        mail("2", 1, "bo@example.org", "Recipe", "", "Lentils.").replace("2025", "2020"),
    );
    ["keys", "lentils"]
        .iter()
        .for_each(|query| drop(hub.json(&["snooze", &id(&hub, query), "friday"])));
    hub.exits(2, &["snooze", &id(&hub, "keys"), "yesterday"]);
    hub.now = "2025-03-13T23:59:00Z".into();
    assert!(needs(&hub).is_empty() && hub.json(&["briefing"])["snoozed"] == 2);
    hub.now = "2025-03-14T06:00:00Z".into();
    assert_eq!(needs(&hub), ["Keys", "Recipe"]);
}

#[test]
fn a_mute_covers_its_thread_sender_or_list_and_lowers_what_comes_later() {
    let hub = asked();
    let on_list = |id, from| {
        mail(
            id,
            11,
            from,
            &format!("Rota {id}"),
            "List-Id: Choir <choir.example.org>\nList-Post: <mailto:choir@example.org>\n",
            "Mira, can you sing?",
        )
    };
    hub.import(
        "more.mbox",
        mbox([
            mail("3", 10, "ada@example.org", "Ladder", "", "Could you bring the ladder?"),
            on_list("4", "cy@example.org"),
            on_list("5", "di@example.org"),
        ]),
    );
    let score = || hub.json(&["why", &id(&hub, "ladder")])["item"]["score"].as_i64().unwrap();
    let before = score();
    hub.json(&["mute", &id(&hub, "keys")]);
    hub.import("2.eml", reply("2", 11, "Any news?"));
    assert!(score() < before && needs(&hub).len() == 3);
    hub.json(&["mute", &id(&hub, "rota"), "--list"]);
    assert_eq!(needs(&hub), ["Ladder"]);
    hub.exits(1, &["mute", &id(&hub, "ladder"), "--list"]);
    hub.json(&["mute", &id(&hub, "keys"), "--sender"]);
    assert!(
        needs(&hub).is_empty()
            && hub.json(&["decisions"])["decisions"].as_array().unwrap().len() == 3
    );
    hub.json(&["undo", &id(&hub, "ladder")]);
    assert_eq!(needs(&hub), ["Ladder"]);
}

#[test]
fn done_completes_an_own_task_and_hides_one_occurrence_of_anothers() {
    let mut hub = Hub::in_zone("UTC");
    let own =
        hub.json(&["todo", "(B) Call the vet due:2025-03-11"])["id"].as_str().unwrap().to_owned();
    hub.import(
        "todo.txt",
        "Water plants due:2025-03-10\nOld one due:2024-01-01\nOld two due:2024-02-01\n",
    );
    assert_eq!(needs(&hub).len(), 2);
    assert!(hub.text(&["briefing"]).contains("Long overdue: Old two and 1 more"));
    assert_eq!(hub.json(&["done", &own])["effect"], "Completed");
    assert!(hub.text(&["done", &id(&hub, "plants")]).contains("still open in"));
    assert!(needs(&hub).is_empty() && hub.json(&["tasks"])["completion"]["done"] == 1);
    hub.json(&["undo", &own]);
    hub.now = "2025-03-18T07:00:00Z".into();
    hub.import("todo.txt", "Water plants due:2025-03-17\n");
    assert_eq!(needs(&hub), ["Water plants", "Call the vet"]);
    hub.verify();
}

#[test]
fn the_calendar_raises_conflicts_and_settles_invitations() {
    let hub = Hub::in_zone("UTC");
    let event = |uid: &str, start: &str, answer: &str| {
        format!(
            "UID:{uid}\nSUMMARY:{uid}\nDTSTART:20250313T{start}00Z\nDURATION:PT1H\nORGANIZER:mailto:ada@example.org\nATTENDEE;PARTSTAT={answer}:mailto:{OWNER}"
        )
    };
    let invitation = calendar(&[&event("Review", "1500", "NEEDS-ACTION")]);
    hub.import(
        "1.eml",
        mail(
            "1",
            11,
            "ada@example.org",
            "Invitation: Review",
            "Content-Type: text/calendar; method=REQUEST\n",
            &invitation,
        ),
    );
    let events = |answer| {
        calendar(&[
            &event("Dentist", "0900", "ACCEPTED"),
            &event("Standup", "0930", "ACCEPTED"),
            &event("Review", "1500", answer),
            &event("Lunch", "1200", answer),
        ])
    };
    hub.import("a.ics", events("NEEDS-ACTION"));
    assert_eq!(needs(&hub), ["Invitation: Review", "Dentist and Standup", "Lunch"]);
    hub.import("a.ics", events("ACCEPTED"));
    hub.json(&["done", &id(&hub, "dentist")]);
    assert!(needs(&hub).is_empty());
}

#[test]
fn a_second_address_is_learnt_from_sent_mail_however_old() {
    let hub = asked();
    let sent = |id, headers: &str| {
        mail(
            id,
            11,
            "m@work.example.com",
            "Re: Keys",
            &format!("To: ada@example.org\nReceived: by mx\n{headers}"),
            "Yes. Will you be home?",
        )
    };
    hub.import("old.eml", sent("0", "X-Gmail-Labels: Sent\n").replace("2025", "2019"));
    hub.import("2.eml", sent("2", "References: <1@example.org>\n"));
    assert!(needs(&hub).is_empty() && hub.json(&["why", &id(&hub, "drop")])["standing"] == "later");
}

#[test]
fn an_item_links_to_its_origin() {
    let hub = asked();
    hub.write("home/config.toml", "mail_link = 'message:{id}'");
    assert_eq!(hub.json(&["briefing"])["needs_you"][0]["url"], "message:1%40example%2Eorg");
}

#[test]
fn only_an_answer_or_the_asker_taking_it_back_closes_a_request() {
    let later = |from: &str, subject: &str, headers: &str, body: &str| {
        let hub = asked();
        hub.import(
            "2.eml",
            mail("2", 11, from, subject, &format!("{headers}References: <1@example.org>\n"), body),
        );
        needs(&hub).len()
    };
    for body in ["No rush.", "They are on the kitchen table.", "Thanks in advance!", "Danke dir!"] {
        assert_eq!(later("ada@example.org", "Re: Keys", "", body), 1, "{body}");
    }
    assert_eq!(later("eve@example.net", "Re: Keys", "", "No action is needed."), 1);
    assert_eq!(
        later("ada@example.org", "Re: Keys", "X-Gmail-Labels: Spam\n", "No action is needed."),
        1
    );
    assert_eq!(later(OWNER, "Fwd: Keys", "To: bo@example.net\n", "FYI"), 1);
    assert_eq!(later("ada@example.org", "Re: Keys", "", "Oh wait, they were in my bag."), 0);
    assert_eq!(later(OWNER, "Re: Keys", "To: ada@example.org\n", "Will do."), 0);
}

#[test]
fn a_receipt_settles_only_its_own_bill_and_ends_its_snooze() {
    let mut hub = Hub::in_zone("UTC");
    let shop =
        |id: &str, day, subject, body| mail(id, day, "billing@shop.example", subject, "", body);
    hub.import("1.eml", shop("1", 9, "Hosting", "Your payment of $120.00 for hosting failed."));
    hub.import("2.eml", shop("2", 10, "Your socks", "Thank you for your payment."));
    assert_eq!(needs(&hub), ["Hosting"]);
    hub.json(&["snooze", &id(&hub, "hosting"), "tomorrow"]);
    hub.import("3.eml", shop("3", 12, "Receipt", "Thank you for your payment of $120.00."));
    hub.now = "2025-03-14T07:00:00Z".into();
    assert!(needs(&hub).is_empty());
}

#[test]
fn what_is_far_off_comes_up_in_time_and_an_old_decision_can_be_undone() {
    let mut hub = asked();
    hub.import(
        "2.eml",
        mail(
            "2",
            10,
            "notices@city.example",
            "Permit",
            "",
            "You must renew your permit by 15 June.",
        ),
    );
    hub.import(
        "a.ics",
        calendar(&[&format!(
            "UID:a\nSUMMARY:Gala\nORGANIZER:mailto:bo@example.org\nDTSTART:20250328T180000Z\nATTENDEE;PARTSTAT=NEEDS-ACTION:mailto:{OWNER}"
        )]),
    );
    assert_eq!(needs(&hub), ["Keys", "Gala"]);
    hub.now = "2025-04-05T07:00:00Z".into();
    hub.json(&["done", &id(&hub, "keys")]);
    hub.json(&["sync"]);
    hub.json(&["undo"]);
    assert_eq!(needs(&hub), ["Keys"]);
    hub.now = "2025-06-10T07:00:00Z".into();
    assert!(needs(&hub).contains(&"Permit".into()));
}

#[test]
fn an_aside_keeps_a_promise_and_agreeing_to_send_keeps_the_owner_waiting() {
    let hub = Hub::in_zone("UTC");
    let own = |id: &str, day, subject, more: &str, body| {
        mail(id, day, OWNER, subject, &format!("To: ada@example.org\n{more}"), body)
    };
    hub.import(
        "a.mbox",
        mbox([
            own("1", 4, "Figures", "", "I'll send them by 12 March."),
            own(
                "2",
                5,
                "Re: Figures",
                "References: <1@example.org>\n",
                "By the way, I'm in Berlin next month.",
            ),
            own("3", 4, "Contract", "", "Could you send the contract?"),
            mail(
                "4",
                5,
                "ada@example.org",
                "Re: Contract",
                "References: <3@example.org>\n",
                "Sure, will do.",
            ),
        ]),
    );
    let waiting = || column(&hub.json(&["briefing"])["waiting"], "title");
    assert_eq!((needs(&hub), waiting()), (vec!["Figures".into()], vec!["Contract".into()]));
    hub.json(&["mute", &id(&hub, "contract"), "--sender"]);
    assert!(waiting().is_empty());
}

#[test]
fn muting_one_sender_hides_no_other_in_the_thread() {
    let hub = asked();
    hub.import(
        "2.eml",
        mail(
            "2",
            11,
            "Bo <bo@example.org>",
            "Re: Keys",
            "References: <1@example.org>\n",
            "Can you bring the ladder?",
        ),
    );
    hub.json(&["mute", &id(&hub, "drop"), "--sender"]);
    assert_eq!(column(&hub.json(&["briefing"])["needs_you"], "who"), ["Bo"]);
}
