//! Runs another program with a deadline and a cap on its output.

use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

/// Why a program gave nothing. It shows as the rest of a sentence that starts with the program.
#[derive(Debug, Default)]
pub struct Failure {
    reason: String,
    /// The last line of its stderr, which may hold a secret.
    pub complaint: String,
    /// Its stdout, if it came to an end.
    pub printed: Vec<u8>,
    pub timed_out: bool,
    /// The end of its stderr, for a program whose last line says little.
    pub stderr: String,
}

impl std::fmt::Display for Failure {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.reason)
    }
}

fn running() -> MutexGuard<'static, Vec<Pid>> {
    static RUNNING: Mutex<Vec<Pid>> = Mutex::new(Vec::new());
    RUNNING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// For a process that is about to end: asks each program that it runs to end too, and then makes it.
pub fn end_all() {
    for signal in [Signal::TERM, Signal::KILL] {
        for &pid in running().iter() {
            let _ = kill_process_group(pid, signal).or_else(|_| kill_process(pid, signal));
        }
        let start = Instant::now();
        while !running().is_empty() && start.elapsed() < Duration::from_secs(2) {
            thread::sleep(Duration::from_millis(5));
        }
    }
}

/// What a program of the owner's gets of the environment without asking.
pub const USUAL: [&str; 4] = ["PATH", "HOME", "LANG", "TMPDIR"];

/// Leaves it only the variables named, and makes it lead a process group.
pub fn seal<'a>(command: &mut Command, passed: impl IntoIterator<Item = &'a str>) -> &mut Command {
    let values = passed.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
    command.env_clear().envs(values).process_group(0)
}

/// What a program said, without the values of these variables or the secret that it was given.
pub fn hide(said: String, variables: &[String], secret: Option<&str>) -> String {
    let values = variables.iter().filter_map(|name| std::env::var(name).ok());
    let hidden = values.chain(secret.map(str::to_owned)).filter(|value| value.len() > 3);
    hidden.fold(said, |said, value| said.replace(&value, "[hidden]"))
}

/// What the program printed. If it leads a process group, nothing that it started outlives it.
pub fn run(
    command: &mut Command,
    input: &[u8],
    patience: Duration,
    limit: u64,
) -> Result<Vec<u8>, Failure> {
    let spawned =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.map_err(|error| Failure {
        reason: format!("could not be started: {error}"),
        ..Failure::default()
    })?;
    running().push(Pid::from_child(&child));
    let (stdin, start) = (child.stdin.take(), Instant::now());
    let printed = read(child.stdout.take(), move |pipe, output| {
        drop(pipe.take(limit + 1).read_to_end(output))
    });
    let complained = read(child.stderr.take(), |mut pipe, tail| {
        while matches!((&mut pipe).take(1 << 12).read_to_end(tail), Ok(1..)) {
            tail.drain(..tail.len().saturating_sub(1 << 12));
        }
    });
    thread::scope(|scope| {
        scope.spawn(|| stdin.map(|mut pipe| pipe.write_all(input)));
        let output = printed.recv_timeout(patience);
        let is_whole = output.as_ref().is_ok_and(|output| output.len() as u64 <= limit);
        let left = if is_whole { patience.saturating_sub(start.elapsed()) } else { Duration::ZERO };
        let waited = wait_timeout::ChildExt::wait_timeout(&mut child, left);
        end(child);
        let (reason, printed) = match (output, waited) {
            (Ok(_), _) if !is_whole => {
                let (size, unit) =
                    if limit < 1 << 20 { (limit >> 10, "KB") } else { (limit >> 20, "MB") };
                (Some(format!("printed more than {size} {unit}")), Vec::new())
            }
            (Ok(output), Ok(Some(status))) if status.success() => return Ok(output),
            (Ok(output), Ok(Some(status))) => (Some(format!("failed ({status})")), output),
            _ => (None, Vec::new()),
        };
        let tail = complained.recv_timeout(Duration::from_millis(200)).unwrap_or_default();
        let stderr = String::from_utf8_lossy(&tail).trim_end().to_owned();
        Err(Failure {
            timed_out: reason.is_none(),
            reason: reason.unwrap_or(format!("did not finish in {} seconds", patience.as_secs())),
            printed,
            complaint: stderr.lines().last().unwrap_or_default().to_owned(),
            stderr,
        })
    })
}

/// Its thread is not joined: something that the program started may keep the pipe open for ever.
fn read<P: Send + 'static>(
    pipe: Option<P>,
    fill: impl FnOnce(P, &mut Vec<u8>) + Send + 'static,
) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        if let Some(pipe) = pipe {
            fill(pipe, &mut bytes);
        }
        let _ = sender.send(bytes);
    });
    receiver
}

fn end(mut child: Child) {
    let pid = Pid::from_child(&child);
    let _ = kill_process_group(pid, Signal::KILL);
    let _ = child.kill().and_then(|()| child.wait());
    running().retain(|other| *other != pid);
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn output_failure_and_a_hang_are_told_apart() {
        let sh = |line: &str, millis| {
            run(Command::new("sh").args(["-c", line]), b"in", Duration::from_millis(millis), 100)
        };
        assert_eq!(sh("cat", 10_000).unwrap(), b"in");
        let failure = sh("echo one >&2; echo two >&2; exit 3", 10_000).unwrap_err();
        assert_eq!((&failure.reason[..6], failure.complaint.as_str()), ("failed", "two"));
        assert!(sh("exec sleep 60", 50).unwrap_err().reason.starts_with("did not finish"));
        assert!(sh("exec yes", 10_000).unwrap_err().reason.starts_with("printed more"));
    }
}
