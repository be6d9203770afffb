//! A real Cyrus, started by `../shared/servers/cyrus.sh`, and a mail program's hands on it.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::harness::{project, shared_server};

pub const PASSWORD: &str = "test-password";

pub struct Cyrus {
    folder: TempDir,
    pub imap: u16,
    pub http: u16,
    session: BufReader<TcpStream>,
}

fn script() -> PathBuf {
    project().join("../shared/servers/cyrus.sh")
}

impl Cyrus {
    /// `configuration` is more lines for imapd.conf. `None` if it cannot run here.
    pub fn start(configuration: &str) -> Option<Self> {
        shared_server("cyrus.sh")?;
        // Another test may take a free port before Cyrus does.
        let attempt = || {
            let folder = tempfile::tempdir().unwrap();
            let [imap, http] = [(); 2]
                .map(|()| TcpListener::bind("127.0.0.1:0").unwrap())
                .map(|free| free.local_addr().unwrap().port());
            let mut command = Command::new("bash");
            command
                .arg(script())
                .arg("start")
                .arg(folder.path())
                .env("CYRUS_EXTRA_CONF", configuration);
            let output = command
                .env("CYRUS_IMAP_PORT", imap.to_string())
                .env("CYRUS_HTTP_PORT", http.to_string())
                .output()
                .unwrap();
            if output.status.success() {
                Ok((folder, imap, http))
            } else {
                Err(String::from_utf8_lossy(&output.stderr).into_owned())
            }
        };
        let (folder, imap, http) = attempt().or_else(|_| attempt()).unwrap();
        let stream = TcpStream::connect(("127.0.0.1", imap)).unwrap();
        stream.set_nodelay(true).unwrap();
        let mut cyrus = Self { folder, imap, http, session: BufReader::new(stream) };
        cyrus.run(&format!("LOGIN test {PASSWORD}"));
        Some(cyrus)
    }

    /// Runs an IMAP command that must succeed, and returns the server's answer.
    #[track_caller]
    pub fn run(&mut self, command: &str) -> String {
        self.session.get_mut().write_all(format!("t {command}\r\n").as_bytes()).unwrap();
        let mut answer = String::new();
        loop {
            let start = answer.len();
            assert!(self.session.read_line(&mut answer).unwrap() > 0, "{command}: {answer}");
            if let Some(status) = answer[start..].strip_prefix("t ") {
                assert!(status.starts_with("OK"), "{command}: {answer}");
                return answer;
            }
        }
    }

    /// Sends a request below `/dav/` that must succeed.
    #[track_caller]
    pub fn dav(&self, method: &str, path: &str, body: &str) {
        let kinds = [
            ("BEGIN:VCARD", "text/vcard"),
            ("BEGIN:VCALENDAR", "text/calendar"),
            ("", "application/xml"),
        ];
        let (_, kind) = kinds.iter().find(|(start, _)| body.starts_with(start)).unwrap();
        let login = base64::Engine::encode(
            &base64::engine::general_purpose::STANDARD,
            format!("test:{PASSWORD}"),
        );
        let (mut stream, mut reply, body) = (
            TcpStream::connect(("127.0.0.1", self.http)).unwrap(),
            String::new(),
            body.replace('\n', "\r\n"),
        );
        let head = format!(
            "Host: localhost\r\nAuthorization: Basic {login}\r\nContent-Type: {kind}\r\nContent-Length: {}",
            body.len()
        );
        stream
            .write_all(
                format!(
                    "{method} /dav/{path} HTTP/1.1\r\n{head}\r\nConnection: close\r\n\r\n{body}"
                )
                .as_bytes(),
            )
            .unwrap();
        std::io::Read::read_to_string(&mut stream, &mut reply).unwrap();
        // This Cyrus deletes a calendar, and then says that it is not there.
        let is_deleted =
            method == "DELETE" && path.ends_with('/') && reply.starts_with("HTTP/1.1 404");
        assert!(reply.starts_with("HTTP/1.1 2") || is_deleted, "{method} {path}: {reply}");
    }

    /// Delivers a mail on a day of March 2025.
    pub fn append(&mut self, mailbox: &str, day: u8, mail: &str) {
        let mail = mail.replace('\n', "\r\n");
        self.run(&format!(
            "APPEND {mailbox} \"{day:02}-Mar-2025 06:00:00 +0000\" {{{}+}}\r\n{mail}",
            mail.len()
        ));
    }
}

impl Drop for Cyrus {
    fn drop(&mut self) {
        let _ = Command::new("bash").arg(script()).arg("stop").arg(self.folder.path()).output();
    }
}
