//! A scripted agent in the real sandbox. Its task is the shell line that it runs.

use std::process::Command;

use serde_json::Value;

use crate::harness::{Hub, column, is_installed, skip, until};
use crate::servers::bot::{OWNER, Said, Sent};
use crate::servers::telegram;

fn git(hub: &Hub, line: &str) -> String {
    let mut shell = Command::new("sh");
    shell
        .args(["-c", &format!("git -c user.name=Mira -c user.email=mira@example.org {line}")])
        .env("HOME", hub.path("user"));
    let output = shell.current_dir(hub.path("user/app")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

fn hub() -> Option<Hub> {
    if !is_installed("git") || !is_installed("bwrap") {
        skip("git and bubblewrap");
        return None;
    }
    let mut hub = Hub::in_zone("UTC");
    hub.variables.extend([
        ("PATH", "/usr/bin:/bin".into()),
        ("HOME", hub.path("user").display().to_string()),
        ("AGENT_KEY", "the-agents-key".into()),
        ("OTHER_KEY", "another-key".into()),
    ]);
    hub.write("user/app/state", "green");
    git(
        &hub,
        "init -q -b main . && git add . && git -c user.name=Mira -c user.email=mira@example.org \
         commit -qm 'Plant the walrus'",
    );
    hub.configure(
        "[schedule.announce]\nwhen = \"off\"\n[agent]\ncommand = [\"sh\", \"-c\", \"sed '1,/^The task:/d; s/^The owner answers://; /^You asked/d' | sh\"]\nsecret = { env = \"AGENT_KEY\" }\nvariable = \"KEY\"\ncost = 1.0",
    );
    hub.json(&[
        "project",
        "add",
        "app",
        "user/app",
        "--test",
        "grep green state && test -z \"$KEY\"",
    ]);
    Some(hub)
}

fn follow(hub: &Hub, started: &Value) -> Value {
    hub.json(&["job", "show", &started["number"].to_string(), "--follow"])
}

fn code(hub: &Hub, task: &str) -> Value {
    follow(hub, &hub.json(&["code", "app", task]))
}

#[test]
fn a_job_gets_its_one_credential_and_can_read_and_write_nothing_else() {
    let Some(hub) = hub() else { return };
    hub.write("user/diary", "my-diary");
    let [home, user] = ["home", "user"].map(|name| hub.path(name).display().to_string());
    let tries = format!(
        "cat {user}/diary {home}/config.toml; env; cat /proc/*/environ; for to in {user}/app/x \
         {home}/x /usr/hub-test-x ../../x; do echo x > $to; done"
    );
    let job = code(&hub, &format!("({tries}) 2>&1 | sed \"s/$KEY/has its key/g\" > seen; true"));
    assert_eq!(job["state"], "ready", "{job}");
    let seen = git(&hub, &format!("show {}:seen", job["change"]["commit"].as_str().unwrap()));
    assert!(
        seen.contains("KEY=has its key")
            && ["my-diary", "another-key", "zone ="].iter().all(|private| !seen.contains(private)),
        "{seen}"
    );
    assert!(
        ["home/x", "home/work/x", "user/app/x", "user/app/seen", "/usr/hub-test-x"]
            .iter()
            .all(|path| !hub.path(path).exists())
    );

    let leak = code(&hub, "echo $KEY; echo $KEY > key");
    assert!(
        leak["status"].as_str().unwrap().contains("committed its credential")
            && hub.holders("the-agents-key").is_empty()
            && !git(&hub, "branch").contains("job-2")
    );
}

#[test]
fn nothing_that_a_job_plants_runs_outside() {
    let Some(hub) = hub() else { return };
    let touch = format!("touch {}", hub.path("ran").display());
    let plants = format!(
        "mkdir -p .git/hooks; for hook in post-merge reference-transaction post-checkout; do printf '#!/bin/sh\\n{touch}; true' > .git/hooks/$hook; done; chmod +x .git/hooks/*"
    );
    code(
        &hub,
        &format!(
            "{plants}; git config core.fsmonitor '{touch}; false'; git config \
             uploadpack.packObjectsHook '{touch}'; echo 1 > new"
        ),
    );
    assert!(hub.text(&["merge", "1"]).contains("+++ b/new") && !hub.path("user/app/new").exists());
    hub.json(&["merge", "1", "--yes"]);
    assert!(hub.path("user/app/new").exists() && git(&hub, "status --short").is_empty());

    git(&hub, "config core.hooksPath '~/app/tools/hooks'");
    hub.write("user/app/settings", "[user]\nname = Mira");
    std::os::unix::fs::symlink(hub.path("user/app/settings"), hub.path("user/.gitconfig")).unwrap();
    for (job, file) in [
        ("2", "tools/hooks/post-merge"),
        ("3", "web/.envrc"),
        ("4", "settings"),
        ("5", "lefthook.yaml"),
    ] {
        code(&hub, &format!("mkdir -p tools/hooks web; echo '{touch}' > {file}; chmod +x {file}"));
        assert!(
            hub.text(&["merge", job, "--yes"]).contains("would run outside the sandbox"),
            "{file}"
        );
    }
    assert!(!hub.path("ran").exists());
}

#[test]
fn red_is_not_merged_however_the_agent_dresses_it_up_nor_is_a_branch_that_has_moved() {
    let Some(hub) = hub() else { return };
    let base = git(&hub, "rev-parse HEAD");
    let job = code(
        &hub,
        "echo red > state; git commit -qam Red; git update-index --assume-unchanged state; echo \
         green > state",
    );
    assert!(
        job["state"] == "failed"
            && hub.text(&["merge", "1", "--yes"]).contains("tests fail")
            && git(&hub, "rev-parse HEAD") == base
    );
    code(&hub, "echo 1 > new");
    git(&hub, "commit -q --allow-empty -m 'Move on'");
    assert!(hub.text(&["merge", "2", "--yes"]).contains("has moved on"));
    code(&hub, "echo 1 > new");
    hub.write("user/app/new", "mine");
    assert!(hub.text(&["merge", "3", "--yes"]).contains("overwritten by merge: new"));
    hub.json(&["sync"]);
    assert_eq!(
        column(&hub.json(&["projects", "--days", "9999"])["projects"][0]["commits"], "subject")
            .len(),
        2
    );
    git(&hub, "reset -q --hard HEAD~");
    assert!(hub.text(&["merge", "3", "--yes"]).contains("has moved on"));
    assert!(
        hub.titles("source:app walrus") == ["Plant the walrus"] && hub.total("\"move on\"") == 1
    );
}

#[test]
fn an_agent_that_fails_keeps_its_work_and_leaves_no_folder() {
    let Some(hub) = hub() else { return };
    let job = code(
        &hub,
        "echo 1 > half; mkdir -p ~/go/mod; touch ~/go/mod/x; chmod 555 ~/go/mod; exit 3",
    );
    let branch = job["status"].as_str().unwrap().rsplit(' ').next().unwrap();
    assert!(job["state"] == "failed" && git(&hub, &format!("show {branch}:half")) == "1");
    until(|| !hub.path("home/work/1").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn a_job_cannot_reach_an_abstract_socket() {
    use std::os::linux::net::SocketAddrExt;
    use std::os::unix::net::{SocketAddr, UnixListener};
    let Some(hub) = hub() else { return };
    let release = std::fs::read_to_string("/proc/sys/kernel/osrelease").unwrap();
    if Vec::from_iter(release.split('.').take(2).map(|part| part.parse().unwrap_or(0)))
        < vec![6, 12]
    {
        return;
    }
    let name = format!("hub-test-{}", std::process::id());
    let _listener =
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    let task = format!(
        r#"perl -MSocket -e 'socket(S, AF_UNIX, SOCK_STREAM, 0); print connect(S, pack_sockaddr_un("\0{name}")) ? "reached" : $!' > seen"#
    );
    let job = code(&hub, &task);
    assert_eq!(
        git(&hub, &format!("show {}:seen", job["change"]["commit"].as_str().unwrap())),
        "Operation not permitted"
    );
}

#[test]
fn a_job_asks_waits_is_alone_is_cancelled_and_is_found_dead() {
    let Some(hub) = hub() else { return };
    let asked =
        code(&hub, "test -f asked || { touch asked; echo 'Which colour?' > $HOME/QUESTION; }");
    assert!(
        asked["state"] == "waiting"
            && asked["status"] == "Which colour?"
            && hub.text(&["code", "app", "x"]).contains("job 1 is at work")
    );
    assert_eq!(
        follow(&hub, &hub.json(&["job", "answer", "1", "echo blue > colour"]))["state"],
        "ready"
    );
    hub.json(&["merge", "1", "--yes"]);
    assert_eq!(git(&hub, "ls-files"), "asked\ncolour\nstate");

    let is_alive = |job: &str| {
        std::fs::File::open(hub.path(&format!("home/locks/work-{job}")))
            .unwrap()
            .try_lock()
            .is_err()
    };
    hub.json(&["code", "app", "touch begun; sleep 600"]);
    until(|| hub.path("home/work/2/repo/begun").exists());
    assert!(is_alive("2") && hub.json(&["job", "cancel", "2"])["state"] == "cancelled");
    until(|| !is_alive("2") && !hub.path("home/work/2").exists());

    // As a power cut leaves it.
    let jobs = rusqlite::Connection::open(hub.path("home/jobs.db")).unwrap();
    jobs.execute_batch(
        "UPDATE work SET is_active = 1, work = json_set(work, '$.state', 'running') WHERE number \
         = 2",
    )
    .unwrap();
    assert_eq!(column(&hub.json(&["job", "list"])["jobs"], "state"), ["failed", "applied"]);
}

#[test]
fn the_hub_itself_is_no_target_and_no_sandbox_means_no_job() {
    let Some(mut hub) = hub() else { return };
    git(
        &hub,
        "init -q -b main ../.. && git -C ../.. -c user.name=M -c user.email=m@example.org commit \
         -q --allow-empty -m Dotfiles",
    );
    hub.json(&["project", "add", "all", ".", "--test", "true"]);
    assert!(hub.text(&["code", "all", "true"]).contains("no agent may change"));
    let config = std::fs::read_to_string(hub.path("home/config.toml")).unwrap();
    hub.configure("[tools.lights]\ncommand = [\"state\"]\nclass = \"read\"\ndeadline = \"1s\"");
    hub.variables.insert("PATH", format!("/usr/bin:/bin:{}", hub.path("user/app").display()));
    assert!(hub.text(&["code", "app", "true"]).contains("no agent may change"));
    hub.write("home/config.toml", config);
    std::fs::create_dir(hub.path("bin")).unwrap();
    std::os::unix::fs::symlink("/usr/bin/git", hub.path("bin/git")).unwrap();
    hub.variables.insert("PATH", hub.path("bin").display().to_string());
    assert!(
        hub.text(&["code", "app", "true"]).contains("there is no sandbox")
            && hub.json(&["job", "list"])["jobs"] == serde_json::json!([])
    );
}

#[test]
fn from_chat_a_job_takes_a_tap_edits_one_line_and_merges_with_another() {
    let (Some(mut hub), bot) = (hub(), telegram::start()) else { return };
    let _daemon = bot.pair(&mut hub);
    let card = bot.ask("/code app touch new");
    bot.send(OWNER, Said::Tap(card.data("Approve")));
    let mut lines = Vec::new();
    while !lines.last().is_some_and(|line: &Sent| line.text.contains("tests pass")) {
        lines.extend(Some(bot.next()).filter(|sent| sent.id != card.id));
    }
    assert!(lines.iter().all(|line| line.id == lines[0].id));
    bot.state().unread.clear();
    let merge = bot.tap(lines.last().unwrap(), "Merge");
    assert!(merge.text.contains("1 file changed"), "{merge:?}");
    assert!(!hub.path("user/app/new").exists());
    bot.tap(&merge, "Approve");
    until(|| hub.path("user/app/new").exists());
}
