use crate::harness::{Hub, OWNER, column, mail, mbox};

fn listed(hub: &Hub, list: &str) -> Vec<String> {
    column(&hub.json(&["briefing"])[list], "title")
}

#[test]
fn it_lists_what_needs_the_owner_and_not_the_inbox() {
    // No address is configured: the owner is found from the mail.
    let hub = Hub::new();
    hub.import(
        "all.mbox",
        mbox([
            mail(
                "1",
                10,
                "Ada <ada@example.org>",
                "Keys",
                "",
                "How are you? Could you drop off the keys?",
            ),
            mail("2", 11, "billing@example.com", "Card", "", "Your payment failed."),
            mail(
                "3",
                9,
                "billing@example.com",
                "Rechnung",
                "",
                "Der Betrag ist am 20. März fällig.",
            ),
            mail(
                "4",
                11,
                "shop@example.com",
                "Sale",
                "List-Unsubscribe: <https://example.com>\n",
                "Why not treat yourself?",
            ),
            mail(
                "5",
                11,
                "bo@example.org",
                "Photos",
                "",
                "Here they are.\n\n> Can you send the photos?",
            ),
            mail(
                "6",
                11,
                "cy@example.org",
                "Copied",
                &format!("To: bo@example.org\nCc: {OWNER}\n"),
                "Can you do it, Bo?",
            ),
            mail("7", 11, "x@example.org", "Junk", "X-Gmail-Labels: Spam\n", "Can you send money?"),
            mail("8", 1, "ada@example.org", "Old", "", "Can you come?")
                .replace("Mar 2025", "Feb 2025"),
        ]),
    );
    assert_eq!(listed(&hub, "needs_you"), ["Card", "Keys", "Rechnung"]);
    let text = hub.text(&["briefing"]);
    assert!(
        text.contains("3 things need you")
            && text.contains("“Could you drop off the keys?”")
            && text.contains("7 messages checked"),
        "{text}"
    );
}

#[test]
fn an_item_moves_on_as_the_thread_does() {
    let mut hub = Hub::in_zone("UTC");
    let reply = |id: &str, day, from: &str, headers: &str, body: &str| {
        mail(id, day, from, "Re: Keys", &format!("{headers}References: <1@example.org>\n"), body)
    };
    hub.import(
        "1.eml",
        mail("1", 10, "ada@example.org", "Keys", "", "Could you drop off the keys?"),
    );
    hub.import(
        "2.eml",
        reply("2", 10, OWNER, "To: ada@example.org\nX-Gmail-Labels: Drafts\n", "I"),
    );
    assert_eq!(listed(&hub, "needs_you"), ["Keys"]);

    hub.import("3.eml", reply("3", 11, OWNER, "To: ada@example.org\n", "Yes. When are you home?"));
    hub.import(
        "4.eml",
        reply("4", 12, "ada@example.org", "Auto-Submitted: auto-replied\n", "I am away."),
    );
    assert!(listed(&hub, "needs_you").is_empty() && listed(&hub, "waiting").is_empty());
    hub.now = "2025-03-15T07:00:00Z".into();
    assert_eq!(listed(&hub, "waiting"), ["Keys"]);
    assert_eq!(hub.json(&["briefing"])["waiting"][0]["message_ids"].as_array().unwrap().len(), 4);

    hub.import("5.eml", reply("5", 14, "ada@example.org", "", "After six."));
    assert!(listed(&hub, "needs_you").is_empty() && listed(&hub, "waiting").is_empty());
}

#[test]
fn an_old_archive_is_no_all_clear() {
    let hub = Hub::new();
    hub.import(
        "1.eml",
        mail("1", 10, "ada@example.org", "Keys", "", "Could you?").replace("2025", "2021"),
    );
    assert!(hub.text(&["briefing"]).contains("No new mail since 10 Mar 2021"));
}

#[test]
fn only_pressing_tasks_show() {
    let hub = Hub::new();
    hub.import(
        "todo.txt",
        "Later due:2025-04-01\n(A) Urgent\nToday due:2025-03-12\nx Done due:2025-03-01\nLate due:2025-03-02\nSomeday\n",
    );
    assert_eq!(listed(&hub, "tasks"), ["Late", "Today", "Urgent"]);
}
