//! Asking the person at the terminal.

use std::io::{self, IsTerminal};

use console::Term;
use secrecy::SecretString;

use crate::registry::Usage;

pub const OR_VARIABLE: &str = ", or use --secret-env";

pub fn tell(message: &str) {
    let _ = Term::stderr().write_line(&hub::text::clean(message));
}

/// `None` if nobody is there to ask, or they answer nothing.
pub fn ask(question: &str) -> Option<String> {
    io::stdin().is_terminal().then(|| Term::stderr().write_str(&format!("{question}: ")))?.ok()?;
    Some(read_line().ok()?.trim().to_owned()).filter(|answer| !answer.is_empty())
}

pub fn is_at_terminal() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// No, unless somebody is there and says yes.
pub fn confirm(question: &str) -> bool {
    ask(&format!("{question} [y/N]"))
        .is_some_and(|answer| ["y", "yes"].contains(&answer.to_lowercase().as_str()))
}

/// Fails if nothing is given, and then names what to do `instead`.
pub fn secret(question: &str, noun: &str, instead: &str) -> anyhow::Result<SecretString> {
    let missing = |_| Usage(format!("no {noun} was given; type or pipe it{instead}"));
    Ok(net::secret::checked(&ask_secret(question)?).map_err(missing)?)
}

/// Typed without echo or, with no terminal, read from stdin.
pub fn ask_secret(question: &str) -> io::Result<String> {
    if !io::stdin().is_terminal() {
        return read_line();
    }
    Term::stderr().write_str(&format!("{question} (not shown): "))?;
    Term::stderr().read_secure_line()
}

fn read_line() -> io::Result<String> {
    io::stdin().lines().next().unwrap_or_else(|| Ok(String::new()))
}
