//! Runs a program that can write one folder, read the system's programs and use the network, and nothing else.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use hub::Result;
use net::{child, fault};

const SYSTEM: &str = "/usr /bin /sbin /lib /lib32 /lib64 /etc/alternatives /etc/ssl/certs /etc/ssl/openssl.cnf /etc/ca-certificates \
    /etc/pki/tls/certs /etc/pki/ca-trust /etc/resolv.conf /etc/hosts /etc/nsswitch.conf /etc/ld.so.cache /etc/localtime";
const MAC_SYSTEM: &str = "/usr /bin /sbin /System /Library/Developer /Library/Frameworks \
                          /Applications/Xcode.app /opt/homebrew /private/etc /private/var/db \
                          /private/var/select /dev";
const LARGEST_OUTPUT: u64 = 256 << 20;

#[derive(Clone)]
pub struct Sandbox {
    /// All that it can write. Programs start in its `repo`, and have its `home` as theirs.
    pub folder: PathBuf,
    /// What the owner lets it read besides, such as a toolchain.
    pub readable: Vec<PathBuf>,
    /// Hidden even if they are inside what is readable.
    pub hidden: Vec<PathBuf>,
}

impl Sandbox {
    /// Where its folder is, as programs inside see it.
    pub fn inside(&self) -> &Path {
        if cfg!(target_os = "macos") { &self.folder } else { Path::new("/job") }
    }

    fn bubblewrap(&self) -> Command {
        let mut command = Command::new("bwrap");
        let fixed = "--unshare-all --unshare-user --share-net --uid 1000 --gid 1000 --cap-drop \
                     ALL --die-with-parent --new-session --proc /proc --dev /dev --tmpfs /tmp";
        command.args(fixed.split(' '));
        let shown = Vec::from_iter(
            SYSTEM
                .split_whitespace()
                .map(Path::new)
                .chain(self.readable.iter().map(PathBuf::as_path)),
        );
        for path in &shown {
            command.arg("--ro-bind-try").args([path, path]);
        }
        for path in self
            .hidden
            .iter()
            .filter(|path| path.is_dir() && shown.iter().any(|folder| path.starts_with(folder)))
        {
            command.arg("--tmpfs").arg(path);
        }
        command
            .arg("--bind")
            .args([&self.folder, self.inside()])
            .arg("--chdir")
            .arg(self.inside().join("repo"))
            .arg("--");
        command
    }

    fn seatbelt(&self) -> Command {
        let under = |paths: &mut dyn Iterator<Item = &Path>| {
            String::from_iter(
                paths.map(|path| format!(" (subpath {:?})", path.display().to_string())),
            )
        };
        let profile = format!(
            "(version 1) (deny default) (import \"system.sb\") (allow process* sysctl-read file-read-metadata system-socket) (allow signal (target same-sandbox)) \
             (allow network-outbound (remote ip) (literal \"/private/var/run/mDNSResponder\")) (allow network-bind network-inbound (local ip \"localhost:*\")) \
             (allow mach-lookup (global-name \"com.apple.trustd.agent\")) (allow file-read*{}) (deny file-read*{}) (allow file*{})",
            under(
                &mut MAC_SYSTEM
                    .split(' ')
                    .map(Path::new)
                    .chain(self.readable.iter().map(PathBuf::as_path))
            ),
            under(&mut self.hidden.iter().map(PathBuf::as_path)),
            under(&mut [self.folder.as_path()].into_iter()),
        );
        let mut command = Command::new("/usr/bin/sandbox-exec");
        command.args(["-p", &profile]).current_dir(self.folder.join("repo"));
        command
    }

    /// `secret` is a variable and its value, the only one that it gets beside these few.
    pub fn run(
        &self,
        words: &[impl AsRef<str>],
        input: &str,
        secret: Option<(&str, &str)>,
        deadline: Duration,
    ) -> Result<Vec<u8>, child::Failure> {
        let (mut command, home) = (
            if cfg!(target_os = "macos") { self.seatbelt() } else { self.bubblewrap() },
            self.inside().join("home"),
        );
        child::seal(&mut command, ["PATH", "LANG"])
            .envs(secret)
            .args(words.iter().map(AsRef::as_ref));
        command.env("HOME", &home).env("TMPDIR", &home);
        for role in ["AUTHOR", "COMMITTER"] {
            command
                .env(format!("GIT_{role}_NAME"), "hub agent")
                .env(format!("GIT_{role}_EMAIL"), "agent@hub.invalid");
        }
        // On a thread of its own, since the restriction stays with the thread.
        let confined = || {
            shut_out_sockets();
            child::run(&mut command, input.as_bytes(), deadline, LARGEST_OUTPUT)
        };
        std::thread::scope(|scope| hub::join(scope.spawn(confined)))
    }

    /// Makes its folders, and fails unless the system can make a sandbox.
    pub fn prepare(&self) -> Result<()> {
        ["repo", "home"]
            .iter()
            .try_for_each(|name| hub::files::create_folder(&self.folder.join(name)))?;
        let tried = self.run(&["/usr/bin/true"], "", None, Duration::from_secs(30));
        tried.map(drop).map_err(|failure| {
            fault(format!(
                "there is no sandbox here, so no job runs: it {failure} {}. On Linux, install \
                 bubblewrap",
                failure.complaint
            ))
        })
    }
}

/// Sharing the network also shares abstract sockets, such as X11's. Linux can shut them out from 6.12 on.
fn shut_out_sockets() {
    #[cfg(target_os = "linux")]
    {
        use landlock::{Ruleset, RulesetAttr, Scope};
        let rules = Ruleset::default().scope(Scope::AbstractUnixSocket).and_then(Ruleset::create);
        let _ = rules.and_then(landlock::RulesetCreated::restrict_self);
    }
}
