use std::fs;

use crate::harness::{Hub, mail, mbox};

fn page(hub: &Hub, query: &str) -> String {
    fs::read_to_string(hub.first_hit(query)["path"].as_str().unwrap()).unwrap()
}

fn question() -> String {
    mail(
        "1",
        3,
        "Ada <ada@example.org>",
        "Ferry",
        "",
        "Shall we take the early ferry to the island on Saturday?",
    )
}

fn answer() -> String {
    let quoting =
        "Gladly.\n\nAda wrote:\n> Shall we take the early ferry\n> to the island on Saturday?";
    mail("2", 4, "Bo <bo@example.org>", "Re: Ferry", "References: <1@example.org>\n", quoting)
}

#[test]
fn a_thread_is_one_file_in_which_everything_stands_once() {
    let hub = Hub::new();
    hub.import("answer.eml", answer());
    assert!(
        page(&hub, "gladly").contains("> [!quote]- Quoted history\n> Ada wrote:\n> > Shall we")
    );
    hub.import("question.eml", question());
    let files = hub.files("home/mirror");
    assert_eq!(files.len(), 1);
    assert!(
        files
            .keys()
            .all(|path| path.to_str().unwrap().starts_with("mail/2025/03/2025-03-03-ferry-"))
    );
    let thread = page(&hub, "gladly");
    assert_eq!(thread.matches("early ferry").count(), 1, "{thread}");
    assert!(thread.find("## Ada").unwrap() < thread.find("## Bo").unwrap());
    assert!(hub.show("gladly")["text"].as_str().unwrap().contains("> Shall we"));
}

#[test]
fn unchanged_files_are_not_written_again() {
    let hub = Hub::new();
    hub.import("question.eml", question());
    let path = hub.first_hit("ferry")["path"].as_str().unwrap().to_owned();
    fs::File::open(&path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    hub.json(&["note", "Something else"]);
    hub.json(&["rebuild"]);
    assert_eq!(fs::metadata(&path).unwrap().modified().unwrap(), std::time::UNIX_EPOCH);
}

#[test]
fn a_file_that_the_owner_edited_is_set_aside_and_not_lost() {
    let hub = Hub::new();
    hub.import("question.eml", question());
    let edited = page(&hub, "ferry") + "\nMy own thought.\n";
    fs::write(hub.first_hit("ferry")["path"].as_str().unwrap(), &edited).unwrap();
    hub.import("answer.eml", answer());
    assert!(page(&hub, "ferry").contains("Gladly"));
    hub.json(&["rebuild"]);
    assert!(
        hub.files("home/mirror").iter().any(|(path, bytes)| path
            .to_str()
            .unwrap()
            .contains(".edited-")
            && bytes == edited.as_bytes())
    );
    assert!(hub.json(&["verify"]).to_string().contains("1 file that you edited set aside"));
}

#[test]
fn it_can_live_in_a_vault_and_be_limited_to_recent_months() {
    let hub = Hub::new();
    let old = mail("0", 3, "ada@example.org", "Old", "", "Long ago.").replace("2025", "2019");
    hub.import("all.mbox", mbox([old, question()]));
    hub.write("vault/notes/mine.md", "# Mine\n");
    hub.write(
        "home/config.toml",
        format!("[mirror]\npath = {:?}\nmonths = 12\n", hub.path("vault")),
    );
    hub.json(&["rebuild"]);
    hub.verify();
    let files = hub.files("vault");
    assert_eq!(
        files.keys().map(|path| path.parent().unwrap().to_str().unwrap()).collect::<Vec<_>>(),
        ["mail/2025/03", "notes"]
    );
    assert_eq!(hub.total("long ago"), 1);
}

#[test]
fn a_strangers_markup_stays_text_in_the_mirror_and_the_terminal() {
    let hub = Hub::new();
    hub.import(
        "a.eml",
        mail(
            "1",
            3,
            "x@example.org",
            "\"a\": ../<b>\x1b[2J",
            "",
            "![](https://example.org/t.png) <img src=x> \x1b]0;title\x07 walrus",
        ),
    );
    let page = page(&hub, "walrus");
    assert!(
        page.contains("title: \"\\\"a\\\": ../<b>[2J\"")
            && page.contains("!\\[](https://example.org/t.png) \\<img"),
        "{page}"
    );
    assert!(
        !(hub.text(&["search", "walrus"])
            + &hub.text(&["show", hub.first_hit("walrus")["id"].as_str().unwrap()]))
            .contains('\x1b')
    );
}
