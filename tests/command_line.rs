use personal_hub::registry::{self, Caller, Class, allows};
use personal_hub::{Context, cli};

use crate::harness::{Hub, project};

#[test]
fn verbs_that_add_nothing_fail_on_a_missing_home_and_leave_it_missing() {
    let hub = Hub::new();
    for verb in [
        "verify", "status", "briefing", "agenda", "metrics", "render", "rebuild", "refresh",
        "sync", "serve",
    ] {
        assert!(
            hub.exits(1, &[verb])["error"].as_str().unwrap().contains("`hub import PATH`"),
            "{verb}"
        );
    }
    assert!(!hub.path("home").exists());
    std::fs::create_dir(hub.path("home")).unwrap();
    hub.exits(1, &["verify"]);
    hub.json(&["init"]);
    hub.verify();
}

#[test]
fn wrong_usage_exits_with_two() {
    let hub = Hub::in_zone("UTC");
    let wrong: [&[&str]; 7] = [
        &[],
        &["fly"],
        &["search"],
        &["search", "a", "--limt", "3"],
        &["agenda", "--from", "03/04/2025"],
        &["agenda", "--from", "2025-03-04", "--to", "2025-03-01"],
        &["init", "--zone", "Mars/Olympus"],
    ];
    for arguments in wrong {
        assert_eq!(hub.run(arguments).status.code(), Some(2), "{arguments:?}");
    }
    assert!(hub.exits(2, &["agenda", "--from", "x"])["error"].is_string());
    assert!(hub.exits(1, &["show", "zzzzzz"])["error"].as_str().unwrap().contains("`hub search`"));
}

#[test]
fn the_gate_stands_before_every_verb() {
    use Caller::{CommandLine, Form, Model, OwnerInChat, Schedule};
    let table: [(Class, &[Caller]); 6] = [
        (Class::Read, &[CommandLine, OwnerInChat, Schedule, Model]),
        (Class::Capture, &[CommandLine, OwnerInChat, Form, Schedule, Model]),
        (Class::Decide, &[CommandLine, OwnerInChat, Form]),
        (Class::Maintain, &[CommandLine, OwnerInChat, Schedule]),
        (Class::Consequential, &[CommandLine]),
        (Class::Local, &[CommandLine]),
    ];
    for (class, callers) in table {
        assert_eq!(
            [CommandLine, OwnerInChat, Form, Schedule, Model]
                .into_iter()
                .filter(|&caller| allows(caller, class))
                .collect::<Vec<_>>(),
            callers
        );
    }

    let hub = Hub::new();
    let id = hub.json(&["note", "Walrus"])["id"].as_str().unwrap().to_owned();
    let call = |caller, words: &[&str]| {
        let entry = registry::entries().into_iter().find(|entry| entry.name == words[0]).unwrap();
        entry
            .call(
                caller,
                &entry.command().get_matches_from(words),
                &Context::at(&hub.path("home")).unwrap(),
            )
            .map(|answer| answer.json().unwrap())
    };
    assert_eq!(call(Model, &["show", &id]).unwrap()["title"], "Walrus");
    for (caller, words) in [
        (Model, &["show", &id, "--raw"][..]),
        (OwnerInChat, &["import", "."]),
        (Form, &["search", "walrus"]),
        (Model, &["rebuild"]),
        (Caller::Approved, &["import", "."]),
    ] {
        assert!(
            call(caller, words).unwrap_err().to_string().contains("cannot be run from here"),
            "{words:?}"
        );
    }
}

#[test]
fn the_reference_is_what_the_registry_says() {
    for entry in registry::entries() {
        let command = entry.command();
        assert!(
            command.get_about().is_some()
                && command.get_arguments().all(|argument| argument.get_help().is_some()),
            "{} lacks help",
            entry.name
        );
    }
    let options = clap_markdown::MarkdownOptions::new()
        .title("Commands".into())
        .show_footer(false)
        .show_table_of_contents(false);
    let (reference, path) = (
        clap_markdown::help_markdown_command_custom(&cli::command(), &options),
        project().join("docs/commands.md"),
    );
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, &reference).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).is_ok_and(|held| held == reference),
        "run the tests with UPDATE_DOCS=1"
    );
}

#[test]
fn completions_and_the_man_page_come_from_the_registry() {
    let hub = Hub::new();
    assert!(
        ["bash", "zsh", "fish"]
            .iter()
            .all(|shell| hub.text(&["completions", shell]).contains("config-only"))
    );
    hub.json(&["man", "--to", "man"]);
    assert!(
        hub.text(&["man"]).contains(".TH hub 1")
            && hub.path("man/hub-vault-add.1").exists()
            && !hub.path("home").exists()
    );
}

#[test]
#[cfg(target_os = "linux")]
fn on_a_terminal_init_asks_for_each_part_and_each_can_be_skipped() {
    let hub = Hub::new();
    hub.write("My notes/a.md", "Walrus");
    hub.write(
        "typed",
        "Asia/Tokyo\nnot an address\nMira@example.org\n\nMy\\ notes\n\n\n\n\n\nno\n",
    );
    let mut terminal = std::process::Command::new("script");
    terminal
        .args(["-qec", &format!("{} init", env!("CARGO_BIN_EXE_hub")), "/dev/null"])
        .stdin(std::fs::File::open(hub.path("typed")).unwrap());
    let Ok(output) = terminal.current_dir(hub.path("")).env("HUB_HOME", hub.path("home")).output()
    else {
        return crate::harness::skip("script");
    };
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(
        output.status.success()
            && said.contains("That did not work")
            && said.contains("in the background?"),
        "{said}"
    );
    assert!(hub.total("walrus") == 1 && hub.json(&["init"])["addresses"][0] == "mira@example.org");
    assert_eq!(hub.json(&["init"])["zone"], "Asia/Tokyo");
}
