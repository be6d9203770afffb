//! Kills, a full disk and a damaged index. Each time, the next run ends where an undisturbed one does.

use std::process::{Command, Stdio};
use std::time::Instant;

use crate::harness::{Hub, NOW, Running, many_mails, mbox};
use crate::servers::cloudflare::{Cloudflare, token};

const STEPS: [&[&str]; 5] =
    [&["import", "all.mbox"], &["sync"], &["form", "inbox"], &["render"], &["publish", "--force"]];

/// Gives every step something new to do.
fn feed(hub: &Hub, cloudflare: &Cloudflare, round: usize) {
    let mut mails = many_mails(120 * (round + 1)).skip(120 * round).enumerate();
    hub.write("all.mbox", mbox(mails.by_ref().take(100).map(|(_, mail)| mail)));
    mails.for_each(|(number, mail)| hub.write(&format!("box/cur/{round}-{number}:2,S"), mail));
    let (page, name) = (cloudflare.page("capture.html"), |number| format!("{round}-{number}"));
    (0..5).for_each(|number| {
        cloudflare.state().receive(
            &name(number),
            NOW,
            &format!("token={}&id={}&metric=steps&value=1", token(&page, "metric"), name(number)),
        )
    });
    hub.write("home/pages/Round.md", format!("Round {round}"));
}

/// `HUB_TEST_KILLS=500` makes it the long run.
#[test]
fn after_kills_at_random_points_the_next_run_ends_as_an_undisturbed_one() {
    let (Some((killed, their_site)), Some((calm, site))) =
        (Cloudflare::published(), Cloudflare::published())
    else {
        return;
    };
    let (kills, mut seed) = (
        std::env::var("HUB_TEST_KILLS").map_or(20, |kills| kills.parse::<usize>().unwrap()),
        9_u64,
    );
    for round in 0..kills / 10 {
        for (hub, cloudflare) in [(&calm, &site), (&killed, &their_site)] {
            feed(hub, cloudflare, round);
            (round == 0).then(|| hub.json(&["source", "add", "maildir", "box", "--path", "box"]));
        }
        for step in STEPS {
            let start = Instant::now();
            calm.json(step);
            let whole = start.elapsed();
            for _ in 0..2 {
                seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
                let _run = Running(
                    killed
                        .command(step)
                        .stdout(Stdio::null())
                        .stderr(Stdio::null())
                        .spawn()
                        .unwrap(),
                );
                std::thread::sleep(whole.mul_f64((seed >> 40) as f64 / f64::from(1 << 24)));
            }
            killed.json(step);
        }
        killed.verify();
        assert!(
            killed.files("home/mirror") == calm.files("home/mirror")
                && killed.days("steps") == [format!("03-12 {}", 5 * (round + 1))],
            "round {round}"
        );
        assert!(
            their_site.page("round.html").contains(&format!("Round {round}"))
                && their_site.state().waiting() == 0
                && their_site.state().deployments.len() == 1
        );
    }
}

#[test]
fn a_disk_that_fills_up_loses_nothing() {
    let (full, calm, mail) = (Hub::in_zone("UTC"), Hub::in_zone("UTC"), mbox(many_mails(3000)));
    full.write("all.mbox", &mail);
    for blocks in [1, 100, 1500] {
        let mut limited = Command::new("/bin/sh");
        limited.args([
            "-c",
            &format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" import all.mbox"),
            env!("CARGO_BIN_EXE_hub"),
        ]);
        let output = limited
            .current_dir(full.path(""))
            .env("HUB_HOME", full.path("home"))
            .env("HUB_NOW", NOW)
            .output()
            .unwrap();
        assert!(
            output.status.code() == Some(1) && output.stderr.starts_with(b"error:"),
            "{output:?}"
        );
    }
    full.json(&["import", "all.mbox"]);
    calm.import("all.mbox", mail);
    full.verify();
    assert!(full.files("home/mirror") == calm.files("home/mirror"));
}

#[test]
fn a_search_heals_an_index_that_is_cut_short_or_missing_a_file() {
    let hub = Hub::in_zone("UTC");
    hub.import("all.mbox", mbox(many_mails(30)));
    for ending in ["term", "idx", "fast", "json"] {
        for file in hub
            .files("home/index")
            .into_keys()
            .filter(|file| file.extension().is_some_and(|own| own == ending))
        {
            hub.write(&format!("home/index/{}", file.display()), "short");
        }
        assert_eq!(hub.total("topic"), 30, "{ending}");
        hub.verify();
    }
}

#[test]
fn a_newer_store_is_refused_untouched() {
    let hub = Hub::in_zone("UTC");
    hub.store().execute_batch("PRAGMA user_version = 99").unwrap();
    let before = std::fs::read(hub.path("home/hub.db")).unwrap();
    for verb in [
        &["note", "x"][..],
        &["refresh"],
        &["rebuild"],
        &["backup", "b"],
        &["forget", "x", "--yes"],
        &["verify"],
    ] {
        assert!(hub.exits(1, verb).to_string().contains("newer hub"), "{verb:?}");
    }
    assert!(std::fs::read(hub.path("home/hub.db")).unwrap() == before);
}
