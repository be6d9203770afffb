//! Downloads many mails at once, with bounded memory.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use hub::Result;
use jiff::Timestamp;
use reqwest::RequestBuilder;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use super::api::{Api, successful};
use super::sync::Cursor;
use crate::formats::mail;
use crate::sources::Run;
use net::http::{self, Reply};

/// Each mail is a request of its own, so it takes many to fill the line, and more to a distant
/// server. Even a near Cyrus holds back the end of each reply for 40 ms, waiting for an ACK.
const AT_ONCE: std::ops::RangeInclusive<usize> = 32..=64;
const AT_ONCE_THROTTLED: usize = 4;
/// How much mail may be under way or waiting for the store, in KB.
const ROOM: usize = 32 << 10;

pub struct Wanted {
    pub id: String,
    pub labels: Vec<String>,
    pub received: Option<Timestamp>,
    pub size: usize,
}

/// A mail that is too large has no reply.
type Arrival = (Wanted, Option<Result<Reply>>, Option<OwnedSemaphorePermit>);

pub struct Downloads(mpsc::UnboundedReceiver<Arrival>);

impl Downloads {
    pub fn start(api: &Api, mut wanted: Vec<(Wanted, RequestBuilder)>, throttled: bool) -> Self {
        wanted.sort_by_key(|(mail, _)| std::cmp::Reverse(mail.received));
        let wished = (AT_ONCE.start() + api.round_trip.as_millis() as usize).min(*AT_ONCE.end());
        let at_once = if throttled { AT_ONCE_THROTTLED } else { wished };
        let ((sender, arrivals), room) =
            (mpsc::unbounded_channel(), Arc::new(Semaphore::new(ROOM)));
        let fetch = move |(mail, request): (Wanted, RequestBuilder)| {
            let room = Arc::clone(&room);
            async move {
                let permit = room.acquire_many_owned((mail.size >> 10).min(ROOM) as u32).await.ok();
                let reply = if mail.size > mail::LARGEST {
                    None
                } else {
                    Some(http::fetch(request, mail::LARGEST).await)
                };
                (mail, reply, permit)
            }
        };
        api.runtime.spawn(async move {
            let mut replies = stream::iter(wanted).map(fetch).buffer_unordered(at_once);
            while let Some(arrival) = replies.next().await
                && sender.send(arrival).is_ok()
            {}
        });
        Self(arrivals)
    }

    /// Feeds each mail as it arrives, and notes its id under `fetched`, or under `skipped` with the reason.
    pub fn finish(
        mut self,
        run: &mut Run<'_>,
        fetched: &mut HashSet<String>,
        cursor: &mut Cursor,
    ) -> Result<()> {
        while let Some((mail, reply, _room)) = self.0.blocking_recv() {
            run.feed.advance(1);
            // A lost connection, login or patience ends the run. Any other refusal is about this one mail.
            let raw = match reply.transpose()? {
                Some(reply) if matches!(reply.status.as_u16(), 401 | 429 | 502..=504) => {
                    cursor.throttled |= reply.status.as_u16() == 429;
                    return successful(reply).map(drop);
                }
                Some(reply) => successful(reply).map_err(|error| error.to_string()),
                None => Err(mail::too_large()),
            };
            match raw {
                Ok(raw) => {
                    fetched.insert(mail.id.clone());
                    run.put_mail(mail.id, mail.labels, raw, mail.received)?;
                }
                Err(reason) => {
                    run.feed.fail(&mail.id, &reason);
                    cursor.skipped.insert(mail.id, reason);
                }
            }
        }
        Ok(())
    }
}
