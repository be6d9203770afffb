//! The daemon as a service of the owner's, under systemd or launchd.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context as _, Result, anyhow, ensure};
use net::{child, secret};
use serde::Serialize;

use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::Screen;
use crate::{Context, daemon, errand, prompt};

const IS_MAC: bool = cfg!(target_os = "macos");

/// Have the system run the daemon, now and at each boot, and restart it if it ends or hangs
#[derive(clap::Args)]
pub struct ServiceInstall {
    /// Print the service's file, and change nothing
    #[arg(long)]
    dry_run: bool,
}
register!(ServiceInstall);

/// Stop the daemon, and take it out of the system's services
#[derive(clap::Args)]
pub struct ServiceRemove {}
register!(ServiceRemove);

/// Have the daemon ping an outside service such as healthchecks.io while all is well
///
/// That service then tells you when the pings stop, which a dead machine cannot. The address is asked for.
#[derive(clap::Args)]
pub struct ServicePing {
    /// Stop pinging
    #[arg(long)]
    off: bool,
}
register!(ServicePing);

#[derive(Serialize)]
pub struct Changed {
    path: PathBuf,
    message: String,
}

impl Outcome for Changed {
    fn show(&self, screen: &mut Screen<'_>) {
        screen.line(&self.message);
    }
}

/// Its name, which is another for each home, and its file.
fn place(context: &Context) -> Result<(String, PathBuf)> {
    let name = format!("personal-hub-{}", context.home.tag());
    let folders = etcetera::base_strategy::Xdg::new().context("there is no home directory")?;
    let path = if IS_MAC {
        etcetera::BaseStrategy::home_dir(&folders)
            .join(format!("Library/LaunchAgents/{name}.plist"))
    } else {
        etcetera::BaseStrategy::config_dir(&folders).join(format!("systemd/user/{name}.service"))
    };
    Ok((name, path))
}

fn unit(program: &str, home: &str, path: &str) -> String {
    let [program, home, path] = [program, home, path]
        .map(|text| text.replace('\\', "\\\\").replace('"', "\\\"").replace('%', "%%"));
    format!(
        "[Unit]\nDescription=Personal hub\nStartLimitIntervalSec=0\n\n[Service]\nType=notify\nExecStart=\"{program}\" daemon\n\
         Environment=\"HUB_HOME={home}\" \"PATH={path}\"\nRestart=always\nRestartSec=10\nWatchdogSec=120\nUMask=0077\n\
         # Long jobs outlive a restart, and keep their own deadlines.\nKillMode=process\n\n[Install]\nWantedBy=default.target\n"
    )
}

fn plist(name: &str, program: &str, home: &str, path: &str) -> String {
    let [program, home, path] = [program, home, path].map(quick_xml::escape::escape);
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<plist version=\"1.0\"><dict>\n<key>Label</key><string>{name}</string>\n\
         <key>ProgramArguments</key><array><string>{program}</string><string>daemon</string></array>\n\
         <key>EnvironmentVariables</key><dict><key>HUB_HOME</key><string>{home}</string><key>PATH</key><string>{path}</string></dict>\n\
         <key>RunAtLoad</key><true/>\n<key>KeepAlive</key><true/>\n<key>Umask</key><integer>63</integer>\n</dict></plist>\n"
    )
}

fn run(words: &[&str]) -> Result<()> {
    let ran = child::run(Command::new(words[0]).args(&words[1..]), &[], net::PATIENCE, 1 << 16);
    ran.map(drop)
        .map_err(|failure| anyhow!("`{}` {failure} {}", words.join(" "), failure.complaint))
}

fn launchd_domain() -> String {
    format!("gui/{}", rustix::process::getuid().as_raw())
}

impl Verb for ServiceInstall {
    const NAME: &'static str = "service install";
    const CLASS: Class = Class::Local;
    type Output = Changed;

    fn run(self, context: &Context) -> Result<Changed> {
        context.require_home()?;
        let ((name, path), search_path) =
            (place(context)?, std::env::var("PATH").unwrap_or_default());
        let [program, home] = [errand::program()?, context.home.folder().into()]
            .map(|path| path.display().to_string());
        ensure!(
            ![&program, &home, &search_path].iter().any(|text| text.contains(char::is_control)),
            "a service cannot have a line end in a path"
        );
        let text = if IS_MAC {
            plist(&name, &program, &home, &search_path)
        } else {
            unit(&program, &home, &search_path)
        };
        if self.dry_run {
            return Ok(Changed { path, message: text });
        }
        ensure!(
            path.exists() || !daemon::is_running(&context.home)?,
            "a daemon is already running for this home; stop it first"
        );
        hub::files::create_folder(path.parent().unwrap_or(&path))?;
        hub::files::replace_durably(&path, text.as_bytes())?;
        let mut message = format!("{name} is running. `hub doctor` checks it.");
        let started = if IS_MAC {
            let _ = run(&["launchctl", "bootout", &format!("{}/{name}", launchd_domain())]);
            run(&["launchctl", "bootstrap", &launchd_domain(), &path.display().to_string()])
        } else {
            [&["daemon-reload"][..], &["enable", &name], &["restart", &name]]
                .iter()
                .try_for_each(|verb| run(&[&["systemctl", "--user"], *verb].concat()))
        };
        started.with_context(|| {
            format!(
                "{} is written, but was not started. With no service manager, run `hub daemon` \
                 under another supervisor",
                path.display()
            )
        })?;
        if !IS_MAC && run(&["loginctl", "--no-ask-password", "enable-linger"]).is_err() {
            message +=
                "\nIt stops when you log out, until you run `sudo loginctl enable-linger $USER`.";
        }
        let variables = crate::secrets::variables(context)?;
        if !variables.is_empty() {
            message += &format!(
                "\nA service does not get your shell's variables. Add what needs {} again without \
                 --secret-env.",
                variables.join(", ")
            );
        }
        Ok(Changed { path, message })
    }
}

impl Verb for ServiceRemove {
    const NAME: &'static str = "service remove";
    const CLASS: Class = Class::Local;
    type Output = Changed;

    fn run(self, context: &Context) -> Result<Changed> {
        let (name, path) = place(context)?;
        ensure!(path.exists(), "no service is installed for this home");
        let stopped = if IS_MAC {
            run(&["launchctl", "bootout", &format!("{}/{name}", launchd_domain())])
        } else {
            run(&["systemctl", "--user", "disable", "--now", &name])
        };
        if daemon::is_running(&context.home)? {
            stopped?;
        }
        hub::files::remove(&path)?;
        Ok(Changed { path, message: format!("Removed {name}.") })
    }
}

impl Verb for ServicePing {
    const NAME: &'static str = "service ping";
    const CLASS: Class = Class::Local;
    type Output = Changed;

    fn run(self, context: &Context) -> Result<Changed> {
        context.require_home()?;
        let path = context.home.ping_address();
        if self.off {
            hub::files::remove(&path)?;
            return Ok(Changed { path, message: "There will be no more pings.".into() });
        }
        let url = prompt::secret("The address to ping", "address", "")?;
        daemon::watch::ping(&url).context("it was not kept")?;
        secret::save(&path, &url)?;
        Ok(Changed {
            path,
            message: "It answered. The daemon pings it every five minutes while all is well."
                .into(),
        })
    }
}
