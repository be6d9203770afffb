use std::collections::BTreeSet;

use anyhow::Result;
use chat::{Ledger, Message, Service, escape};
use hub::agenda::Occurrence;
use hub::attention::{Item, Reason};
use hub::briefing::Briefing;
use hub::{Clock, Kind, text};
use jiff::civil::Date;
use jiff::{SignedDuration, Timestamp};
use reports::BriefingView;
use serde::{Deserialize, Serialize};

use super::briefing::Brief;
use crate::Context;
use crate::daemon::{LONG_OUTAGE, OUTAGE};
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::Screen;
use crate::talk::layout;

/// Post the morning message to your chat if it is due, or else what cannot wait, a booking's heads-up or a routine's nudge
///
/// The daemon runs this, and sends what it posts.
#[derive(clap::Args)]
pub struct Announce {}
register!(Announce);

const MOST_PUSHES: u32 = 3;
const TOLD: &str = "told";

#[derive(Default, Serialize, Deserialize)]
struct Told {
    /// The last day whose morning has been dealt with.
    morning: Option<Date>,
    /// The open items that the owner knows of.
    items: BTreeSet<String>,
}

#[derive(Serialize)]
pub struct Announced {
    posted: Vec<String>,
}

/// By tomorrow's morning message it would be too late.
fn cannot_wait(item: &Item, clock: &Clock) -> bool {
    let is_plan = matches!(item.reason, Reason::ChangedPlan | Reason::Conflict);
    item.new
        && item.kind != Kind::Task
        && item.due.is_some_and(|due| (0..=i64::from(is_plan)).contains(&clock.days_until(due)))
}

fn of_outage([start, end]: [Timestamp; 2], services: &[Service], clock: &Clock) -> String {
    let name = |at: Timestamp| clock.local(at).strftime("%a %-d %b %H:%M").to_string();
    let dropped = services.contains(&Service::Telegram).then(|| {
        format!(
            " Telegram has dropped whatever you sent between {} and {}: send that again.",
            name(start),
            name(end - LONG_OUTAGE)
        )
    });
    format!("hub was off from {} to {}.{}", name(start), name(end), dropped.unwrap_or_default())
}

fn morning(
    context: &Context,
    briefing: &Briefing,
    outage: Option<String>,
) -> Result<Option<Message>> {
    let clock = context.clock()?;
    let (view, config) = (BriefingView::new(briefing, clock), context.config()?);
    // A file that once failed to import is no source that has died.
    let stale = Vec::from_iter(
        briefing
            .stale
            .iter()
            .filter(|stale| config.sources.contains_key(&stale.source))
            .map(|stale| stale.describe(clock)),
    );
    if briefing.needs_you.is_empty() && stale.is_empty() && outage.is_none() {
        return Ok(None);
    }
    let mut message = layout::items(&view.headline, &view.needs_you.shown);
    let notes = [
        outage,
        (!stale.is_empty()).then(|| format!("⚠️ {}", text::shorten(&stale.join("; "), 300))),
    ];
    let link = context.site_settings().ok().map(|site| format!("[Your briefing]({})", site.url()));
    message.markdown = text::listed(
        [message.markdown]
            .into_iter()
            .chain(notes.iter().flatten().map(|note| escape(note)))
            .chain(link),
        "\n\n",
    );
    Ok(Some(message))
}

fn key(item: &Item) -> String {
    format!("{} {:?}", item.id, item.due)
}

struct Poster<'a> {
    context: &'a Context,
    clock: &'a Clock,
    ledger: Ledger,
    /// Until quiet hours, after which a message is out of date.
    lasts: SignedDuration,
    posted: Vec<String>,
}

impl Poster<'_> {
    fn post(&mut self, name: String, message: &Message, is_fleeting: bool) -> Result<()> {
        let (services, lasts) =
            (self.context.config()?.services(), is_fleeting.then_some(self.lasts));
        self.ledger.post(&services, &name, message, self.clock.now, lasts)?;
        // With no chat paired, it went nowhere.
        if self.ledger.posted(&name)? > 0 {
            self.posted.push(name);
        }
        Ok(())
    }

    fn morning(&mut self, briefing: &mut Briefing, outage: Option<[Timestamp; 2]>) -> Result<Told> {
        let (clock, services) = (self.clock, self.context.config()?.services());
        briefing
            .needs_you
            .sort_by_key(|item| !item.new && item.due.is_none_or(|due| clock.days_until(due) != 0));
        let name =
            outage.map_or(format!("morning {}", clock.today()), |[_, end]| format!("outage {end}"));
        let note = outage.map(|outage| of_outage(outage, &services, clock));
        if let Some(message) = morning(self.context, briefing, note)? {
            self.post(name, &message, outage.is_none())?;
        }
        self.ledger.set_fact(OUTAGE, ())?;
        Ok(Told {
            morning: Some(clock.today()),
            items: briefing.needs_you.iter().map(key).collect(),
        })
    }

    fn push(&mut self, briefing: &mut Briefing, told: &mut Told) -> Result<()> {
        briefing
            .needs_you
            .retain(|item| cannot_wait(item, self.clock) && !told.items.contains(&key(item)));
        let prefix = format!("push {} ", self.clock.today());
        if let Some(first) = briefing.needs_you.first()
            && self.ledger.posted(&prefix)? < MOST_PUSHES
        {
            let view = BriefingView::new(briefing, self.clock);
            self.post(
                prefix + &key(first),
                &layout::items("This cannot wait", &view.needs_you.shown),
                true,
            )?;
            told.items.extend(briefing.needs_you.iter().take(layout::MOST_ITEMS).map(key));
        }
        Ok(())
    }

    fn heads_up(&mut self, booking: &Occurrence) -> Result<()> {
        let (clock, start) = (self.clock, booking.span.start);
        let name = format!("booking {:.12} {start}", booking.uid);
        let is_near = start > clock.now && clock.now.duration_until(start).as_hours() < 24;
        if !is_near || self.ledger.posted(&name)? > 0 {
            return Ok(());
        }
        let day = clock.local(start).date();
        let clash =
            if booking.conflict { "\nIt overlaps with something in your calendar." } else { "" };
        let (named, hours) = (text::capitalize(&clock.name_day(day)), booking.hours(day, clock));
        let words = format!("{named}, {hours}: {}\n{}{clash}", booking.title, booking.location);
        let open = chat::Button::new("Open", &["show", &booking.id.to_string()]);
        self.post(name, &Message { buttons: vec![vec![open]], ..Message::plain(&words) }, true)
    }

    fn nudge(&mut self) -> Result<()> {
        let name = format!("nudge {}", self.clock.today());
        if self.ledger.posted(&name)? > 0 {
            return Ok(());
        }
        let mut red = super::routines::Routines {}.run(self.context)?;
        red.routines.retain(|standing| standing.state == hub::routines::State::Red);
        red.chat(self.clock).map_or(Ok(()), |message| self.post(name, &message, true))
    }
}

impl Verb for Announce {
    const NAME: &'static str = "announce";
    const CLASS: Class = Class::Maintain;
    type Output = Announced;

    fn run(self, context: &Context) -> Result<Announced> {
        context.require_home()?;
        let _alone = hub::files::Lock::wait(&context.home.lock("announce"))?;
        let (hours, clock) = (&context.config()?.daemon, context.clock()?);
        let ledger = Ledger::open(&context.home.chat())?;
        let (mut told, outage): (Told, _) =
            (ledger.fact(TOLD)?.unwrap_or_default(), ledger.fact(OUTAGE)?);
        let since_morning = hours.morning(clock).duration_until(clock.now);
        let is_morning = told.morning < Some(clock.today()) && !since_morning.is_negative();
        // A morning that the owner has set inside quiet hours is kept to.
        if hours.is_quiet(clock) && !(is_morning && since_morning.as_mins() < 30) {
            return Ok(Announced { posted: Vec::new() });
        }
        let mut briefing = Brief {}.run(context)?;
        let mut poster =
            Poster { context, clock, ledger, lasts: hours.until_quiet(clock), posted: Vec::new() };
        if is_morning || outage.is_some() {
            told = poster.morning(&mut briefing, outage)?;
        } else if told.morning == Some(clock.today()) {
            poster.push(&mut briefing, &mut told)?;
        }
        for booking in
            briefing.agenda.iter().chain(&briefing.upcoming).filter(|one| one.unconfirmed)
        {
            poster.heads_up(booking)?;
        }
        if clock.local(clock.now).time() >= hours.nudge {
            poster.nudge()?;
        }
        poster.ledger.set_fact(TOLD, told)?;
        Ok(Announced { posted: poster.posted })
    }
}

impl Outcome for Announced {
    fn show(&self, screen: &mut Screen<'_>) {
        screen.line(if self.posted.is_empty() {
            "Nothing was posted.".into()
        } else {
            format!("Posted: {}", self.posted.join(", "))
        });
    }
}
