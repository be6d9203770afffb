//! Times every verb that needs no outside service: at the command line, over MCP and in chat.

use std::path::Path;
use std::time::{Duration, Instant};

use personal_hub::registry::{self, Caller, Permit};
use serde_json::Value;

use crate::harness::Hub;
use crate::servers::telegram;
use crate::{Mcp, median};

/// A command, and after `|` the same as MCP arguments. The capitals stand for ids.
const EVERYDAY: &str = r#"search invoice | {"query": "invoice"}
search the | {"query": "the"}
search from:ada is:unread after:2025/01 | {"query": "from:ada is:unread after:2025/01"}
search "new york" meet* | {"query": "\"new york\" meet*"}
search invioce | {"query": "invioce"}
show THREAD | {"id": "THREAD"}
show HTML | {"id": "HTML"}
show ATTACHED | {"id": "ATTACHED"}
briefing | {}
why THREAD | {"id": "THREAD"}
agenda | {}
agenda next month | {"words": "next month"}
tasks | {}
metrics | {}
metrics pulse | {"name": "pulse"}
workouts | {}
people | {}
weather | {}
status | {}
note Buy more walrus food | {"text": "Buy more walrus food"}
todo Call Ada friday | {"text": "Call Ada friday"}
log weight 70 | {"metric": "weight", "value": "70"}
keep The boiler is in the cellar
remind bread out in 40 minutes
spend 12.50 groceries
amend NOTE Seal
done THREAD
snooze THREAD friday
mute THREAD
undo
notes
expenses
routine add run daily
did run
routines
decisions
record
report briefing
report week
zone
costs
schedule
jobs
job list
projects
vault list
source list
model list
announce
sync
render
refresh"#;
const ONCE: &str = "strike NOTE\nroutine remove run\nextract\nverify\nexport out\nbackup copy.tar.zst\nforget walrus --yes\nrebuild";
/// Their time is that of a model, a server or an agent, or they do not read the store.
const NOT_TIMED: &str = "approve ask chat code completions daemon demo doctor eval exercise form init job man mcp merge model page \
    project publish reflect restore score serve service site source template tool vault";

fn megabytes(path: &Path) -> u64 {
    let files = walkdir::WalkDir::new(path).into_iter().flatten();
    files.map(|file| file.metadata().unwrap().len()).sum::<u64>() / 1_000_000
}

fn once(hub: &Hub, line: &[&str]) -> Duration {
    let start = Instant::now();
    let output = hub.run(line);
    assert!(output.status.success(), "{line:?}: {output:?}");
    start.elapsed()
}

pub fn time(inputs: &Path) {
    for name in registry::entries().iter().map(|entry| entry.name) {
        let is_timed = EVERYDAY
            .lines()
            .chain(ONCE.lines())
            .chain(["import"])
            .any(|line| line.starts_with(name));
        assert!(
            is_timed
                || NOT_TIMED.split_whitespace().any(|group| name.split(' ').next() == Some(group)),
            "{name} is not timed"
        );
    }
    let mut hub = Hub::in_zone("UTC");
    let mut files = Vec::from_iter(inputs.read_dir().unwrap().map(|file| file.unwrap().path()));
    files
        .sort_by_key(|file| (file.extension().is_none_or(|ending| ending != "mbox"), file.clone()));
    let mail = files.iter().take(2).map(|file| megabytes(file)).sum::<u64>();
    println!("\n{}", inputs.display());
    for (number, file) in files.iter().enumerate() {
        println!(
            "import {}: {:.2?}",
            file.file_name().unwrap().display(),
            once(&hub, &["import", file.to_str().unwrap()])
        );
        if number == 1 {
            let [store, index] =
                ["home/hub.db", "home/index"].map(|path| megabytes(&hub.path(path)));
            println!("{mail} MB of mail take {store} MB of store and {index} MB of index");
        }
    }
    let id = |query| hub.first_hit(query)["id"].as_str().unwrap().to_owned();
    let note = hub.json(&["note", "Walrus"])["id"].as_str().unwrap().to_owned();
    let ids = [
        ("THREAD", id("subject:marathon from:ada")),
        ("HTML", id("subject:bulletin")),
        ("ATTACHED", id("subject:scans")),
        ("NOTE", note),
    ];
    let filled = |lines: &str| {
        ids.iter().fold(lines.to_owned(), |lines, (name, id)| lines.replace(name, id))
    };

    hub.configure("[schedule.announce]\nwhen = \"off\"\n[schedule.pages]\nwhen = \"off\"");
    let bot = telegram::start();
    let (daemon, mut mcp) = (bot.pair(&mut hub), Mcp::start(&hub));
    println!("{:44} {:>8} {:>8} {:>8}", "median ms", "CLI", "MCP", "chat");
    for (shown, line) in EVERYDAY.lines().zip(filled(EVERYDAY).lines()) {
        let (line, arguments) =
            line.split_once(" | ").map_or((line, None), |(line, json)| (line, Some(json)));
        let words = Vec::from_iter(line.split(' '));
        let at_terminal = Some(median(7, |_| _ = once(&hub, &words)));
        let arguments = arguments.map(|json| serde_json::from_str::<Value>(json).unwrap());
        let through_mcp =
            arguments.map(|arguments| median(7, |_| drop(mcp.call(words[0], &arguments))));
        let class = personal_hub::cli::parse(&Vec::from_iter(line.split(' ').map(String::from)))
            .unwrap()
            .0
            .class;
        let in_chat = (registry::permit(Caller::OwnerInChat, class) == Permit::Yes).then(|| {
            // The rest of a long reply must not pass for the start of the next.
            let mut times = Vec::from_iter((0..5).map(|_| {
                std::thread::sleep(Duration::from_millis(100));
                bot.state().unread.clear();
                median(1, |_| drop(bot.ask(&format!("/{line}"))))
            }));
            times.sort_by(f64::total_cmp);
            times[2]
        });
        let cells = [at_terminal, through_mcp, in_chat].map(|time| {
            format!("{:>8}", time.map(|time| format!("{time:.1}")).unwrap_or_default())
        });
        println!("{:44} {}", shown.split(" | ").next().unwrap(), cells.join(" "));
    }
    drop((daemon, mcp));
    for line in filled(ONCE).lines() {
        println!("{line}: {:.2?}", once(&hub, &Vec::from_iter(line.split(' '))));
        ["out", "copy.tar.zst"]
            .iter()
            .for_each(|made| hub::files::remove(&hub.path(made)).unwrap());
    }
}
