//! Times the verbs, search through chat and MCP, the daemon, and publishing against wrangler.
//! It talks to the tests' stand-ins. `bench/interfaces` makes its inputs and starts it.
#![allow(dead_code, reason = "it uses a part of what the tests share")]

#[path = "../tests/harness.rs"]
mod harness;
#[path = "../tests/servers/mod.rs"]
mod servers;
mod verbs;

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use harness::{Hub, Running};
use personal_hub::registry::Caller;
use personal_hub::{Context, cli};
use serde_json::{Value, json};
use servers::bot::{self, Bot};
use servers::cloudflare::{ACCOUNT, Cloudflare, TOKEN};

const WORDS: &str = "linux money meeting free python mortgage kernel weekend invoice razor";

/// In milliseconds.
fn median(runs: usize, mut run: impl FnMut(usize)) -> f64 {
    let mut times = Vec::from_iter((0..runs).map(|number| {
        let start = Instant::now();
        run(number);
        start.elapsed().as_secs_f64() * 1000.0
    }));
    times.sort_by(f64::total_cmp);
    times[runs / 2]
}

struct Mcp(Running, Lines<BufReader<ChildStdout>>);

impl Mcp {
    fn start(hub: &Hub) -> Self {
        let mut server =
            hub.command(&["mcp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(server.stdout.take().unwrap()).lines();
        Self(Running(server), lines)
    }

    fn call(&mut self, name: &str, arguments: &Value) -> String {
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let params = json!({ "_meta": meta, "name": name, "arguments": arguments });
        let request =
            json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
        self.0.0.stdin.as_mut().unwrap().write_all(format!("{request}\n").as_bytes()).unwrap();
        let reply = self.1.next().unwrap().unwrap();
        assert!(reply.contains("structuredContent"), "{name}: {reply}");
        reply
    }
}

fn publish() {
    let (hub, cloudflare) = Cloudflare::published().unwrap();
    let program = std::env::var("WRANGLER").expect("WRANGLER names wrangler's program");
    let change = |number: usize| hub.write("home/pages/Diary.md", format!("Day {number}"));
    let ours = median(9, |number| {
        change(number);
        assert_eq!(hub.json(&["publish", "--force"])["deployed"], true);
    });
    let theirs = median(9, |number| {
        hub.write("home/site/diary.html", format!("Day {number}"));
        let mut wrangler = Command::new(&program);
        wrangler
            .args("pages deploy home/site --project-name mira --branch main --no-bundle".split(' '))
            .current_dir(hub.path(""));
        // It would look for a newer version of itself.
        wrangler.env("WRANGLER_HIDE_BANNER", "true").env("HOME", hub.path(""));
        wrangler.envs([
            ("CLOUDFLARE_API_TOKEN", TOKEN),
            ("CLOUDFLARE_ACCOUNT_ID", ACCOUNT),
            ("WRANGLER_SEND_METRICS", "false"),
        ]);
        let output = wrangler
            .env("CLOUDFLARE_API_BASE_URL", format!("{}/client/v4", cloudflare.web.url))
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
    });
    println!(
        "publish one changed page: hub {ours:.0} ms, wrangler {theirs:.0} ms, {:.1}x",
        theirs / ours
    );
}

fn search(mbox: &str, larger: &str) {
    let mut hub = Hub::in_zone("UTC");
    hub.run(&["import", mbox]);
    hub.configure("[schedule.announce]\nwhen = \"off\"\n[schedule.pages]\nwhen = \"off\"");
    let [telegram, discord] = Bot::both();
    drop(telegram.pair(&mut hub));
    let daemon = discord.pair(&mut hub);
    let mut mcp = Mcp::start(&hub);
    let word = |number: usize| WORDS.split(' ').nth(number % 10).unwrap();
    for during in ["at rest", "during an import"] {
        let _import = (during != "at rest").then(|| {
            Running(
                hub.command(&["import", larger])
                    .stdout(Stdio::null())
                    .stderr(Stdio::null())
                    .spawn()
                    .unwrap(),
            )
        });
        std::thread::sleep(Duration::from_secs(3));

        let itself = median(200, |number| {
            let words = ["search", "--limit=5", word(number)].map(Into::into);
            cli::call(Caller::CommandLine, &words, &Context::at(&hub.path("home")).unwrap())
                .unwrap();
        });
        let through_mcp = median(200, |number| {
            assert!(
                mcp.call("search", &json!({ "query": word(number), "limit": 5 }))
                    .contains("snippet")
            );
        });
        let [on_telegram, on_discord] = [&telegram, &discord]
            .map(|bot| median(200, |number| assert!(bot.ask(word(number)).text.contains("found"))));
        println!(
            "search {during}: itself {itself:.1} ms, MCP {through_mcp:.1}, Telegram \
             {on_telegram:.1}, Discord {on_discord:.1}"
        );
        if during == "at rest" {
            let before = usage(&daemon);
            std::thread::sleep(Duration::from_secs(45));
            let after = usage(&daemon);
            println!(
                "daemon at rest, after 400 searches: {} MB, {} ms of CPU in 45 s",
                after[0],
                after[4] - before[4]
            );
        }
    }
}

/// Resident megabytes, open files, threads, children, and milliseconds of CPU.
fn usage(process: &Running) -> [u64; 5] {
    let folder = format!("/proc/{}", process.0.id());
    let stat = std::fs::read_to_string(format!("{folder}/stat")).unwrap();
    let field = |number: usize| stat.split(' ').nth(number - 1).unwrap().parse::<u64>().unwrap();
    let tasks = std::fs::read_dir(format!("{folder}/task")).unwrap().flatten();
    let children = tasks.map(|task| {
        std::fs::read_to_string(task.path().join("children"))
            .unwrap_or_default()
            .split_whitespace()
            .count()
    });
    [
        field(24) * 4096 / 1_000_000,
        std::fs::read_dir(format!("{folder}/fd")).unwrap().count() as u64,
        field(20),
        children.sum::<usize>() as u64,
        10 * (field(14) + field(15)),
    ]
}

fn daemon() {
    let hub = Hub::in_zone("UTC");
    let jobs =
        |when: &str| {
            String::from_iter((0..100).map(|number| {
                format!("[schedule.job{number}]\nrun = \"tasks\"\nwhen = \"{when}\"\n")
            }))
        };
    let (config, running) =
        (std::fs::read_to_string(hub.path("home/config.toml")).unwrap(), bot::daemon(&hub));
    let runs = || {
        let history = rusqlite::Connection::open(hub.path("home/jobs.db")).unwrap();
        history
            .query_row("SELECT coalesce(max(key), 0) FROM runs", [], |row| row.get::<_, u32>(0))
            .unwrap()
    };
    for goal in [1000, 10_000] {
        hub.write("home/config.toml", format!("{config}\n{}", jobs("every 1s")));
        std::thread::sleep(Duration::from_secs(2));
        while runs() < goal {
            std::thread::sleep(Duration::from_secs(1));
        }
        hub.write("home/config.toml", format!("{config}\n{}", jobs("off")));
        std::thread::sleep(Duration::from_secs(5));
        let [memory, files, threads, children, _] = usage(&running);
        println!(
            "daemon after {} runs: {memory} MB, {files} files, {threads} threads, {children} \
             children",
            runs()
        );
    }
}

fn main() {
    let arguments = Vec::from_iter(std::env::args().skip(1).filter(|word| word != "--bench"));
    let is_wanted = |part: &str| arguments.len() == 2 || arguments.iter().any(|word| word == part);
    is_wanted("publish").then(publish);
    let mail = |at: usize| format!("{}/archive.mbox", arguments[at]);
    is_wanted("verbs")
        .then(|| arguments[..2].iter().for_each(|inputs| verbs::time(inputs.as_ref())));
    is_wanted("search").then(|| search(&mail(0), &mail(1)));
    is_wanted("daemon").then(daemon);
}
