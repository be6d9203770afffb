//! Runs another program with a deadline and a cap on its output.

use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

/// What the program printed. The error completes a sentence that starts with the program.
pub fn run(
    command: &mut Command,
    input: &[u8],
    patience: Duration,
    limit: u64,
) -> Result<Vec<u8>, String> {
    let spawned =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
    let mut child = spawned.map_err(|error| format!("could not be started: {error}"))?;
    let (stdin, stdout) = (child.stdin.take(), child.stdout.take());
    let (sender, printed) = mpsc::channel();
    // Not joined: something that the program started may keep the pipe open for ever.
    thread::spawn(move || {
        let mut output = Vec::new();
        let _ = stdout.map(|pipe| pipe.take(limit).read_to_end(&mut output));
        let _ = sender.send(output);
    });
    thread::scope(|scope| {
        scope.spawn(|| stdin.map(|mut pipe| pipe.write_all(input)));
        let output = printed.recv_timeout(patience);
        let waited = wait_timeout::ChildExt::wait_timeout(
            &mut child,
            if output.is_ok() { patience } else { Duration::ZERO },
        );
        let _ = child.kill().and_then(|()| child.wait());
        match (output, waited) {
            (Ok(output), Ok(Some(status))) if status.success() => Ok(output),
            (Ok(_), Ok(Some(status))) => Err(format!("failed ({status})")),
            _ => Err(format!("did not finish in {} seconds", patience.as_secs())),
        }
    })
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
        assert!(sh("exit 3", 10_000).unwrap_err().starts_with("failed"));
        assert!(sh("exec sleep 60", 50).unwrap_err().starts_with("did not finish"));
    }
}
