//! A sealed hub for each test: its own home, a fixed clock and zone, and no inherited variables.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub const NOW: &str = "2025-03-12T07:00:00Z";
pub const OWNER: &str = "mira@example.org";

pub struct Hub {
    folder: TempDir,
    pub now: String,
    pub variables: BTreeMap<&'static str, String>,
}

impl Hub {
    /// With no home yet.
    pub fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), now: NOW.into(), variables: BTreeMap::new() }
    }

    pub fn in_zone(zone: &str) -> Self {
        let hub = Self::new();
        hub.json(&["init", "--zone", zone, "--address", OWNER]);
        hub
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(name)
    }

    /// Writes a file in the folder that commands run in.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Adds tables to the configuration.
    pub fn configure(&self, more: &str) {
        let config = fs::read_to_string(self.path("home/config.toml")).unwrap();
        self.write("home/config.toml", format!("{config}\n{more}\n"));
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hub"));
        command.args(arguments).current_dir(self.path("")).env_clear().envs(&self.variables);
        command
            .env("HUB_HOME", self.path("home"))
            .env("HUB_NOW", &self.now)
            .env("TZ", "UTC")
            .env("TMPDIR", self.path(""));
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        self.command(arguments).output().unwrap()
    }

    /// The JSON of a command that must end with `code`.
    #[track_caller]
    pub fn exits(&self, code: i32, arguments: &[&str]) -> Value {
        let output = self.run(&[arguments, &["--format", "json"]].concat());
        let (stdout, stderr) =
            (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        assert_eq!(output.status.code(), Some(code), "hub {arguments:?}\n{stdout}{stderr}");
        serde_json::from_str(&stdout).unwrap()
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        self.exits(0, arguments)
    }

    /// What a person sees, on stdout and then stderr.
    pub fn text(&self, arguments: &[&str]) -> String {
        let output = self.run(arguments);
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    }

    /// Writes a file and imports it. Returns how many were added, updated, unchanged and removed.
    #[track_caller]
    pub fn import(&self, name: &str, content: impl AsRef<[u8]>) -> [u64; 4] {
        self.write(name, content);
        counts(&self.json(&["import", name]))
    }

    #[track_caller]
    pub fn total(&self, query: &str) -> u64 {
        self.json(&["search", query])["total"].as_u64().unwrap()
    }

    /// The titles of a search's hits, best first.
    #[track_caller]
    pub fn titles(&self, query: &str) -> Vec<String> {
        column(&self.json(&["search", query])["hits"], "title")
    }

    #[track_caller]
    pub fn first_hit(&self, query: &str) -> Value {
        self.json(&["search", query])["hits"][0].take()
    }

    #[track_caller]
    pub fn show(&self, query: &str) -> Value {
        self.json(&["show", self.first_hit(query)["id"].as_str().unwrap()])
    }

    /// Syncs the one source. Returns how many were added, updated, unchanged and removed.
    #[track_caller]
    pub fn sync(&self) -> [u64; 4] {
        counts(&self.json(&["sync"])["sources"][0])
    }

    /// Syncs the one source, which must fail and then be named as stale. Returns what was reported.
    #[track_caller]
    pub fn sync_fails(&self) -> String {
        let report = self.exits(1, &["sync"])["sources"][0].to_string();
        assert_eq!(self.json(&["agenda"])["stale"].as_array().unwrap().len(), 1);
        report
    }

    /// One field of each occurrence in the coming week.
    #[track_caller]
    pub fn week(&self, field: &str) -> Vec<String> {
        column(&self.json(&["agenda"])["occurrences"], field)
    }

    /// A metric's days, each as "03-10 8120".
    #[track_caller]
    pub fn days(&self, metric: &str) -> Vec<String> {
        let line = |day: &Value| {
            format!(
                "{} {}",
                &day["date"].as_str().unwrap()[5..],
                (day["value"].as_f64().unwrap() * 100.0).round() / 100.0
            )
        };
        self.json(&["metrics", metric])["days"].as_array().unwrap().iter().map(line).collect()
    }

    /// Runs a command that must succeed, with `typed` on its stdin. Returns its stderr.
    #[track_caller]
    pub fn typing(&self, typed: &str, arguments: &[&str]) -> String {
        let mut child = self
            .command(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.take().unwrap().write_all(typed.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stderr).unwrap()
    }

    /// The files of the home that hold `text`.
    pub fn holders(&self, text: &str) -> Vec<String> {
        let files = self
            .files("home")
            .into_iter()
            .filter(|(_, bytes)| String::from_utf8_lossy(bytes).contains(text));
        files.map(|(path, _)| path.display().to_string()).collect()
    }

    /// Checks that reading every original again changes nothing in the mirror.
    #[track_caller]
    pub fn verify_derivation(&self) {
        let before = self.files("home/mirror");
        self.json(&["rebuild"]);
        assert!(self.files("home/mirror") == before);
        self.verify();
    }

    /// Makes key.pem and cert.pem for `names`, as OpenSSL lists them. False without OpenSSL.
    pub fn certify(&self, names: &str) -> bool {
        let fixed = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem -days 2 \
            -subj /CN=test -addext basicConstraints=critical,CA:FALSE -addext";
        let mut openssl = Command::new("openssl");
        openssl
            .args(fixed.split_whitespace())
            .arg(format!("subjectAltName={names}"))
            .current_dir(self.path(""));
        openssl.output().is_ok_and(|output| output.status.success())
    }

    pub fn signals(&self) -> u64 {
        self.json(&["status"])["signals"].as_u64().unwrap()
    }

    #[track_caller]
    pub fn verify(&self) {
        assert_eq!(self.json(&["verify"])["ok"], true);
    }

    pub fn store(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.path("home/hub.db")).unwrap()
    }

    /// Every file below a folder, by its path in it.
    pub fn files(&self, folder: &str) -> BTreeMap<PathBuf, Vec<u8>> {
        let root = self.path(folder);
        let files = walkdir::WalkDir::new(&root)
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file());
        files
            .map(|file| {
                (
                    file.path().strip_prefix(&root).unwrap().to_owned(),
                    fs::read(file.path()).unwrap(),
                )
            })
            .collect()
    }
}

pub fn counts(report: &Value) -> [u64; 4] {
    ["added", "updated", "unchanged", "removed"].map(|name| report[name].as_u64().unwrap())
}

/// One text field of each object in a list.
#[track_caller]
pub fn column(list: &Value, field: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap().to_owned()).collect()
}

/// A mail of March 2025 to the owner. `headers` are whole lines, and come first, so they win.
pub fn mail(id: &str, day: u8, from: &str, subject: &str, headers: &str, body: &str) -> String {
    let to =
        if headers.contains("To: ") && !headers.contains("-To: ") || headers.starts_with("To: ") {
            String::new()
        } else {
            format!("To: {OWNER}\n")
        };
    format!(
        "{headers}From: {from}\n{to}Subject: {subject}\nDate: {day} Mar 2025 06:00:00 +0000\nMessage-ID: <{id}@example.org>\n\n{body}\n"
    )
}

pub fn mbox(mails: impl IntoIterator<Item = String>) -> String {
    mails
        .into_iter()
        .map(|mail| format!("From nobody Mon Mar  3 08:15:00 2025\n{mail}\n"))
        .collect()
}

/// Enough mail to keep an import busy for a while.
pub fn many_mails(count: usize) -> impl Iterator<Item = String> {
    (0..count).map(|number| {
        let words: String =
            (0..40).map(|word| format!("word{} ", (number * 31 + word * 97) % 5000)).collect();
        let reply = format!("In-Reply-To: <{}@example.org>\n", number - number % 3);
        mail(
            &number.to_string(),
            1 + (number % 9) as u8,
            "ada@example.org",
            &format!("Topic {}", number / 3),
            &reply,
            &words,
        )
    })
}

pub fn zip(entries: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, content) in entries {
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(content.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

pub fn calendar(events: &[&str]) -> String {
    let events: String =
        events.iter().map(|lines| format!("BEGIN:VEVENT\n{lines}\nEND:VEVENT\n")).collect();
    format!("BEGIN:VCALENDAR\n{events}END:VCALENDAR\n")
}

/// A process that ends with the test.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Waits for another process to get there.
#[track_caller]
pub fn until(holds: impl Fn() -> bool) {
    let start = std::time::Instant::now();
    while !holds() {
        assert!(start.elapsed().as_secs() < 120, "it never came to that");
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
}

/// Names a suite that cannot run here. In CI that is a failure.
pub fn skip(missing: &str) {
    let suite = std::thread::current().name().unwrap_or_default().to_owned();
    assert!(std::env::var_os("CI").is_none(), "{suite} cannot run without {missing}");
    // Unlike eprintln!, this is not captured.
    let _ = writeln!(std::io::stderr(), "SKIPPED {suite}: it needs {missing}");
}

pub fn project() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub fn is_installed(program: &str) -> bool {
    Command::new(program).arg("--version").output().is_ok()
}

pub fn has_browser() -> bool {
    let has = is_installed("chromium") && project().join("node_modules/playwright-core").exists();
    if !has {
        skip("chromium and `npm ci`");
    }
    has
}

/// The script that starts a real server. `None` if it cannot run here.
pub fn shared_server(name: &str) -> Option<PathBuf> {
    let script = project().join("../shared/servers").join(name);
    let can_run = script.exists() && Path::new("/etc/debian_version").exists();
    if !can_run {
        skip(&format!("Debian and ../shared/servers/{name}"));
    }
    can_run.then_some(script)
}
