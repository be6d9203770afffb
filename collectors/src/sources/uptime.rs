//! Whether one of the owner's URLs answers, and how fast. A URL that is down is news, not a failed sync.

use std::time::{Duration, Instant};

use hub::metric::{Combine, Name, Sample};
use hub::store::Change;
use hub::uptime::{AVAILABILITY, LATENCY, Turn, Uptime};
use hub::{Body, Content, Dated, Details, Digest, Draft, Format, Result, text};
use reqwest::header::LOCATION;
use serde::{Deserialize, Serialize};

use super::{Access, Collector, Given, Run, Setup, register};
use net::web::Web;
use net::{fault, http};

const PATIENCE: Duration = Duration::from_secs(15);
const MOST_TURNS: usize = 200;
const LOCATOR: &str = "state";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Check {
    url: String,
}
register!(Check);

impl Setup for Check {
    const KIND: &str = "uptime";
    const ABOUT: &str = "A URL of yours, checked at each sync for latency and availability: --url";

    fn new(given: &mut Given) -> Result<Self, String> {
        Ok(Self { url: given.url()? })
    }
}

impl Check {
    /// The milliseconds until its headers came, or why it is down.
    fn probe(&self) -> Result<Result<f64, String>> {
        let first = net::parse_url(&self.url)?;
        let web = Web::new(&first)?;
        let attempt = || {
            let (mut url, start) = (first.clone(), Instant::now());
            for _ in 0..http::MOST_REDIRECTS {
                web.require_reachable(&url)?;
                let send = async { web.client.get(url.clone()).timeout(PATIENCE).send().await };
                let reply = web.runtime.block_on(send).map_err(http::describe)?;
                match reply
                    .headers()
                    .get(LOCATION)
                    .and_then(|next| url.join(next.to_str().ok()?).ok())
                {
                    Some(next) if reply.status().is_redirection() => url = next,
                    _ if reply.status().as_u16() >= 400 => {
                        return Err(fault(format!("it answered {}", reply.status())));
                    }
                    _ => return Ok((start.elapsed().as_secs_f64() * 1e4).round() / 10.0),
                }
            }
            Err(fault("it redirects in a circle"))
        };
        // One dropped connection is no outage.
        match attempt().or_else(|_| attempt()).map_err(|error| error.to_string()) {
            Err(reason)
                if ["Network is unreachable", "Temporary failure in name resolution"]
                    .iter()
                    .any(|offline| reason.contains(offline)) =>
            {
                Err(fault("this machine is offline, so nothing can be said about the URL"))
            }
            outcome => Ok(outcome),
        }
    }
}

impl Collector for Check {
    fn location(&self) -> String {
        self.url.clone()
    }

    fn test(&self, _: &Access) -> Result<String> {
        Ok(self.probe()?.map_or_else(
            |reason| format!("the URL down: {reason}"),
            |millis| format!("an answer in {millis} ms"),
        ))
    }

    fn collect(&self, run: &mut Run<'_>) -> Result<()> {
        let (outcome, name) = (self.probe()?, run.source.name.clone());
        let time = run.clock.dated(run.clock.now).wall_clock();
        let values = [
            (AVAILABILITY, "%", Some(if outcome.is_ok() { 100.0 } else { 0.0 })),
            (LATENCY, "ms", outcome.clone().ok()),
        ];
        for (metric, unit, value) in values {
            let metric = Name::known(
                &format!("{metric}{}", text::slug(&name, 60)),
                Some(unit),
                Combine::Mean,
            );
            value.into_iter().for_each(|value| {
                run.change(Change::AddSample(metric.clone(), Sample::at(time, value)))
            });
        }
        let stored = run
            .store
            .original_at(&name, LOCATOR)?
            .and_then(|original| serde_json::from_slice::<Uptime>(&original).ok());
        let mut changes = stored.map(|stored| stored.changes).unwrap_or_default();
        if let Err(reason) = &outcome {
            run.feed.warn(&name, format!("it is down: {reason}"));
        }
        if changes.last().is_some_and(|last| last.fault.is_some() == outcome.is_err()) {
            return Ok(());
        }
        changes.push(Turn { at: run.clock.now, fault: outcome.err() });
        changes.drain(..changes.len().saturating_sub(MOST_TURNS));
        let (identity, uptime) = (
            Digest::of_parts(&[b"uptime", name.as_bytes()]),
            Uptime { name, url: self.url.clone(), changes },
        );
        let raw = serde_json::to_vec(&uptime).unwrap_or_default();
        run.feed.put(
            &run.source,
            Some(LOCATOR.into()),
            Draft::editable(identity, Format::Uptime, raw, content(uptime)),
        )
    }
}

pub fn content(uptime: Uptime) -> Content {
    let line = |turn: &Turn| {
        format!(
            "- {}: {}",
            turn.at.strftime("%Y-%m-%d %H:%M UTC"),
            turn.fault.as_ref().map_or("up".into(), |fault| format!("down, {fault}"))
        )
    };
    let (latest, history) =
        (uptime.changes.last(), text::listed(uptime.changes.iter().rev().map(line), "\n"));
    Content {
        title: format!(
            "{} is {}",
            uptime.name,
            if latest.is_some_and(|turn| turn.fault.is_some()) { "down" } else { "up" }
        ),
        date: latest.map(|turn| Dated::utc(turn.at)),
        body: Body::from(format!("{}\n\n{history}", text::one_line(&uptime.url))),
        details: Details::Uptime(uptime),
    }
}
