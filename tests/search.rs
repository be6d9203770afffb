use serde_json::json;

use crate::harness::{Hub, column, mail, mbox};

fn filled() -> Hub {
    let hub = Hub::in_zone("Europe/Berlin");
    let attached = "Content-Type: multipart/mixed; boundary=b\n";
    let invoice = format!(
        "--b\n\nInvoice INV-2024/0042 is attached.\n--b\nContent-Disposition: attachment; filename=Rechnung-März.bin\n\n{}\n--b--",
        "x".repeat(3000)
    );
    hub.import(
        "all.mbox",
        mbox([
            mail(
                "1",
                1,
                "Ada Ruiz <ada@example.org>",
                "Ferry",
                "X-Gmail-Labels: Inbox,Trips/Big island,Starred\n",
                "We are booking two cabins for the parties.",
            ),
            mail(
                "2",
                5,
                "mary.ada@example.org",
                "Lunch",
                "Cc: cy@example.net\n",
                "After lunch, a café near the ferry.",
            ),
            mail("3", 9, "billing@example.com", "Bill", attached, &invoice),
            mail("4", 10, "win@example.com", "Prize", "X-Gmail-Labels: Spam\n", "A free ferry."),
        ]),
    );
    hub.import("todo.txt", "Book the cabin +island\n");
    hub
}

#[test]
fn the_language_is_gmails() {
    let hub = filled();
    let cases: [(&str, &[&str]); 29] = [
        ("ferry", &["Ferry", "Lunch"]),
        ("ferry -lunch", &["Ferry"]),
        ("-ferry kind:mail", &["Bill"]),
        ("(cabins OR invoice) kind:mail", &["Bill", "Ferry"]),
        ("booked cabin party", &["Ferry"]),
        ("\"booking two\"", &["Ferry"]),
        ("\"booked two\"", &[]),
        ("CAFE", &["Lunch"]),
        ("bookin*", &["Ferry"]),
        ("INV-2024/00*", &["Bill"]),
        ("INV-2024/0042", &["Bill"]),
        ("from:ada@example.org", &["Ferry"]),
        ("from:(ruiz OR example.com)", &["Bill", "Ferry"]),
        ("cc:cy", &["Lunch"]),
        ("to:cy@example.net", &["Lunch"]),
        ("subject:ferry", &["Ferry"]),
        ("kind:tasks label:island", &["Book the cabin +island"]),
        ("source:todo.txt", &["Book the cabin +island"]),
        ("label:trips-big-island is:starred in:inbox", &["Ferry"]),
        ("has:attachment", &["Bill"]),
        ("filename:marz", &["Bill"]),
        ("larger:2K", &["Bill"]),
        ("after:2025/03/05 before:2025-03-09", &["Lunch"]),
        ("newer_than:4d", &["Bill"]),
        ("older_than:8d", &["Ferry"]),
        ("ferry in:anywhere", &["Ferry", "Lunch", "Prize"]),
        ("in:spam", &["Prize"]),
        ("after:lunch", &["Lunch"]),
        ("((\"* OR -", &[]),
    ];
    for (query, expected) in cases {
        let mut titles = hub.titles(query);
        titles.sort();
        assert_eq!(titles, expected, "{query}");
    }
}

#[test]
fn titles_and_recency_rank_and_pages_follow_each_other() {
    let hub = filled();
    assert_eq!(hub.titles("ferry"), ["Ferry", "Lunch"]);
    let page = |offset: &str| {
        hub.json(&["search", "kind:mail", "--sort", "date", "--limit", "2", "--offset", offset])
    };
    assert_eq!(
        (column(&page("0")["hits"], "title"), &page("0")["next_offset"]),
        (vec!["Bill".into(), "Lunch".into()], &json!(2))
    );
    assert_eq!(
        (column(&page("2")["hits"], "title"), &page("2")["next_offset"]),
        (vec!["Ferry".into()], &json!(null))
    );

    let twin = |id: &str, year: &str| {
        mail(id, 3, "a@example.org", id, "", "Walrus.").replace("2025", year)
    };
    hub.import("twins.mbox", mbox([twin("new", "2025"), twin("old", "2015")]));
    assert_eq!(hub.titles("walrus"), ["new", "old"]);
}

#[test]
fn a_thread_is_one_hit_with_its_matches_marked() {
    let hub = filled();
    hub.import(
        "reply.eml",
        mail(
            "5",
            2,
            "bo@example.org",
            "Re: Ferry",
            "References: <1@example.org>\n",
            "Zoë wants a cabin too.",
        ),
    );
    let found = hub.json(&["search", "cabin kind:mail"]);
    assert_eq!((&found["total"], found["hits"].as_array().unwrap().len()), (&json!(2), 1));
    let hit = hub.first_hit("wanted");
    assert_eq!(
        (&hit["snippet"], &hit["highlights"], &hit["from"]),
        (&json!("Zoë wants a cabin too."), &json!([[4, 9]]), &json!("bo@example.org"))
    );
    let coloured =
        hub.command(&["search", "wanted"]).env("CLICOLOR_FORCE", "1").output().unwrap().stdout;
    assert!(String::from_utf8(coloured).unwrap().contains("\x1b[33m\x1b[1mwants\x1b[0m"));
}

#[test]
fn no_hits_says_what_to_try() {
    let hub = filled();
    assert!(hub.text(&["search", "invocie"]).contains("Did you mean: invoice"));
    assert!(hub.text(&["search", "prize"]).contains("Add `in:anywhere`"));
    assert!(
        hub.exits(1, &["search", &"a ".repeat(2000)])["error"]
            .as_str()
            .unwrap()
            .contains("longer than 2000")
    );
}

#[test]
fn codes_and_sign_in_links_are_only_in_the_original() {
    let hub = Hub::new();
    let html = "<p>Your code is <b>482913</b>.</p><a href='https://example.org/go/k3J9x2Qw8Zp1'>Open the \
         app</a>";
    hub.import(
        "a.eml",
        mail(
            "1",
            11,
            "no-reply@example.org",
            "482913 is your sign-in code",
            "Content-Type: text/html\n",
            html,
        ),
    );
    let id = hub.first_hit("kind:mail")["id"].as_str().unwrap().to_owned();
    let derived = format!(
        "{}{:?}",
        hub.text(&["show", &id]),
        hub.files("home/mirror")
            .into_iter()
            .map(|(path, page)| (path, String::from_utf8(page)))
            .collect::<Vec<_>>()
    );
    for secret in ["482913", "k3J9x2Qw8Zp1"] {
        assert!(!derived.contains(secret) && hub.total(secret) == 0, "{derived}");
        assert!(hub.text(&["show", &id, "--raw"]).contains(secret));
    }
}
