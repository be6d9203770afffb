//! Posts each reminder when it is due. Quiet hours do not hold it back, since the owner chose its time.

use std::time::Duration;

use anyhow::Result;
use chat::{Button, Ledger, Message};
use hub::tasks::OpenTask;
use hub::{Seq, notebook};
use jiff::Timestamp;

use crate::Context;

/// Those that are still to be posted, as of a state of the store.
#[derive(Default)]
pub struct Reminders(Option<Seq>, Vec<(Timestamp, OpenTask)>);

impl Reminders {
    /// Gives the time until the next.
    pub fn post_due(&mut self, context: &Context, ledger: &Ledger) -> Result<Option<Duration>> {
        let (store, clock, services) =
            (context.store()?, context.clock()?, context.config()?.services());
        let seq = Some(store.position()?.seq);
        if seq != self.0 {
            *self = Self(seq, notebook::reminders(store, clock)?);
        }
        for (at, task) in self.1.iter().filter(|(at, _)| *at <= clock.now) {
            let (name, id) = (format!("reminder {} {at}", task.id), task.id.to_string());
            if ledger.posted(&name)? == 0 {
                let late = (at.duration_until(clock.now).as_mins() > 5)
                    .then(|| format!(" (due {})", clock.name_instant(*at)));
                let later =
                    |label: &str, when: &str| Button::new(label, &["amend", &id, "--due", when]);
                let buttons = vec![vec![
                    Button::new("Done", &["done", &id]),
                    later("In an hour", "1h"),
                    later("Tomorrow", "tomorrow 9am"),
                ]];
                ledger.post(
                    &services,
                    &name,
                    &Message {
                        buttons,
                        ..Message::plain(&format!("⏰ {}{}", task.title, late.unwrap_or_default()))
                    },
                    clock.now,
                    None,
                )?;
            }
        }
        self.1.retain(|(at, _)| *at > clock.now);
        Ok(self.1.iter().map(|(at, _)| clock.now.duration_until(*at).unsigned_abs()).min())
    }
}
