//! Discord's gateway, kept alive on a task of its own, and the budget for logging in to it.

use std::sync::{Mutex, mpsc};
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use jiff::{SignedDuration, Timestamp};
use secrecy::ExposeSecret;
use serde_json::Value;
use tokio::sync::oneshot;
use twilight_gateway::queue::Queue;
use twilight_gateway::{ConfigBuilder, Intents, Message, Shard, ShardId};

use super::{Discord, text};
use crate::{Failure, Ledger, Service};

const IDENTIFIES: &str = "discord identifies";
/// Discord resets the token of a bot that identifies 1,000 times in a day.
const MOST_A_DAY: usize = 100;

/// Notes each identify on disk before it happens, so that not even a crash loop can use them up.
struct Budget(Mutex<Ledger>);

/// When the next may be: at once after a quiet hour, and ever later in a busy one.
fn next_identify(earlier: &[Timestamp], now: Timestamp) -> Timestamp {
    let recent = earlier.iter().filter(|at| at.duration_until(now).as_hours() < 1).count();
    let pause = SignedDuration::from_secs(if recent == 0 { 0 } else { 5 << (recent - 1).min(9) });
    let day_is_over = earlier
        .len()
        .checked_sub(MOST_A_DAY)
        .map(|first| earlier[first] + SignedDuration::from_hours(24));
    earlier.last().map(|last| *last + pause).max(day_is_over).unwrap_or(now).max(now)
}

impl Budget {
    /// How long to wait. With no wait, the identify has been noted.
    fn take(&self) -> hub::Result<Duration> {
        let (ledger, now) =
            (self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner), Timestamp::now());
        let mut earlier: Vec<Timestamp> = ledger.fact(IDENTIFIES)?.unwrap_or_default();
        earlier.retain(|at| at.duration_until(now).as_hours().abs() < 24);
        let wait = now.duration_until(next_identify(&earlier, now)).unsigned_abs();
        if wait.is_zero() {
            earlier.push(now);
            ledger.set_fact(IDENTIFIES, earlier)?;
            ledger.flush()?;
        }
        Ok(wait)
    }
}

impl Queue for Budget {
    fn enqueue(&self, _: u32) -> oneshot::Receiver<()> {
        let (go, waiting) = oneshot::channel();
        match self.take().unwrap_or(Duration::from_secs(60)) {
            Duration::ZERO => drop(go.send(())),
            // A closed channel makes the shard ask again.
            wait => drop(tokio::spawn(async move {
                tokio::time::sleep(wait).await;
                drop(go);
            })),
        }
        waiting
    }
}

/// The connection ends with this.
pub struct Events {
    events: mpsc::Receiver<Result<(String, Value), Failure>>,
    task: tokio::task::JoinHandle<()>,
}

impl Events {
    /// An event's name and data, or `None` after a while without one.
    pub fn next(&self) -> Result<Option<(String, Value)>, Failure> {
        match self.events.recv_timeout(Duration::from_secs(30)) {
            Ok(event) => event.map(Some),
            Err(mpsc::RecvTimeoutError::Timeout) => Ok(None),
            Err(_) => Err(Failure::Passing("the connection to Discord has ended".into(), None)),
        }
    }
}

impl Drop for Events {
    fn drop(&mut self) {
        self.task.abort();
    }
}

pub fn connect(discord: &Discord, ledger: Ledger) -> Result<Events, Failure> {
    let about = discord.get("/gateway/bot")?;
    let limit = &about["session_start_limit"];
    if limit["remaining"].as_u64().is_some_and(|remaining| remaining < MOST_A_DAY as u64) {
        let pause = Duration::from_millis(
            limit["reset_after"].as_u64().unwrap_or(0).clamp(60_000, 86_400_000),
        );
        return Err(Failure::Passing(
            "the bot has nearly used up today's logins at Discord".into(),
            Some(pause),
        ));
    }
    let url = net::parse_url(text(&about["url"]))?;
    if url.scheme() != "wss" && !net::is_loopback(&url) {
        return Err(Failure::Refused("Discord's gateway would get the token unencrypted".into()));
    }
    let (troubles, (sender, events)) = (ledger.again()?, mpsc::channel());
    // The builder starts a task.
    let _inside = discord.web.runtime.enter();
    let config =
        ConfigBuilder::new(discord.token.expose_secret().trim().into(), Intents::DIRECT_MESSAGES);
    let config = config
        .proxy_url(text(&about["url"]).trim_end_matches('/').into())
        .queue(Budget(Mutex::new(ledger)))
        .build();
    let task = discord.web.runtime.spawn(async move {
        let (mut shard, mut closed, mut closings) =
            (Shard::with_config(ShardId::ONE, config), Instant::now(), 0);
        // Even an idle line answers heartbeats. One that never says hello would be waited on for ever.
        while let Ok(Some(message)) =
            tokio::time::timeout(Duration::from_secs(300), shard.next()).await
        {
            match message {
                Ok(Message::Text(frame)) => {
                    let mut frame: Value = serde_json::from_str(&frame).unwrap_or_default();
                    let data = frame["d"].take();
                    let _ =
                        frame["t"].as_str().map(|name| sender.send(Ok((name.to_owned(), data))));
                }
                Ok(Message::Close(Some(frame))) if matches!(frame.code, 4004 | 4010..=4014) => {
                    let _ = sender.send(Err(Failure::Fatal(format!(
                        "Discord refused the bot (code {}); run `hub chat add discord` with a new \
                         token",
                        frame.code
                    ))));
                    return;
                }
                // The library would connect again at once, however often that is closed.
                _ => {
                    let _ = troubles.set_trouble(
                        Service::Discord,
                        Some(&Failure::Passing("the connection to Discord is down".into(), None)),
                    );
                    closings = if closed.elapsed().as_secs() > 120 { 0 } else { closings + 1 };
                    tokio::time::sleep(Duration::from_millis(100 << closings.min(9))).await;
                    closed = Instant::now();
                }
            }
        }
    });
    Ok(Events { events, task })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crash_every_second_stays_within_the_budget() {
        let mut identifies = Vec::new();
        for now in (0..86_400).map(|second| Timestamp::from_second(second).unwrap()) {
            identifies.extend((next_identify(&identifies, now) == now).then_some(now));
        }
        assert!((20..=MOST_A_DAY).contains(&identifies.len()), "{}", identifies.len());
    }
}
