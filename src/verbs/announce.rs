use std::collections::BTreeSet;

use anyhow::Result;
use chat::{Ledger, Message, Service, escape};
use hub::attention::{Item, Reason};
use hub::briefing::Briefing;
use hub::{Clock, Kind, text};
use jiff::Timestamp;
use jiff::civil::Date;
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

impl Verb for Announce {
    const NAME: &'static str = "announce";
    const CLASS: Class = Class::Maintain;
    type Output = Announced;

    fn run(self, context: &Context) -> Result<Announced> {
        context.require_home()?;
        let _alone = hub::files::Lock::wait(&context.home.lock("announce"))?;
        let (config, clock, ledger, mut posted) =
            (context.config()?, context.clock()?, Ledger::open(&context.home.chat())?, Vec::new());
        let (hours, services, today) = (&config.daemon, config.services(), clock.today());
        let mut told: Told = ledger.fact(TOLD)?.unwrap_or_default();
        let (outage, since_morning) = (
            ledger.fact::<[Timestamp; 2]>(OUTAGE)?,
            hours.morning(clock).duration_until(clock.now),
        );
        let is_morning = told.morning < Some(today) && !since_morning.is_negative();
        // A morning that the owner has set inside quiet hours is kept to.
        if hours.is_quiet(clock) && !(is_morning && since_morning.as_mins() < 30) {
            return Ok(Announced { posted });
        }
        let mut briefing = Brief {}.run(context)?;
        let key = |item: &Item| format!("{} {:?}", item.id, item.due);
        let open = BTreeSet::from_iter(briefing.needs_you.iter().map(key));
        let mut post = |name: String, message: &Message, lasts| {
            ledger.post(&services, &name, message, clock.now, lasts)?;
            // With no chat paired, it went nowhere.
            ledger.posted(&name).map(|count| posted.extend((count > 0).then_some(name)))
        };
        let lasts = Some(hours.until_quiet(clock));
        if is_morning || outage.is_some() {
            briefing.needs_you.sort_by_key(|item| {
                !item.new && item.due.is_none_or(|due| clock.days_until(due) != 0)
            });
            if let Some(message) = morning(
                context,
                &briefing,
                outage.map(|outage| of_outage(outage, &services, clock)),
            )? {
                post(
                    outage.map_or(format!("morning {today}"), |[_, end]| format!("outage {end}")),
                    &message,
                    lasts.filter(|_| outage.is_none()),
                )?;
            }
            told = Told { morning: Some(today), items: open };
            ledger.set_fact(OUTAGE, ())?;
        } else if told.morning == Some(today) {
            briefing
                .needs_you
                .retain(|item| cannot_wait(item, clock) && !told.items.contains(&key(item)));
            let (prefix, view) = (format!("push {today} "), BriefingView::new(&briefing, clock));
            if let Some(first) = briefing
                .needs_you
                .first()
                .filter(|_| ledger.posted(&prefix).is_ok_and(|count| count < MOST_PUSHES))
            {
                post(
                    prefix + &key(first),
                    &layout::items("This cannot wait", &view.needs_you.shown),
                    lasts,
                )?;
                told.items.extend(briefing.needs_you.iter().take(layout::MOST_ITEMS).map(key));
            }
        }
        let heads_up = briefing.agenda.iter().chain(&briefing.upcoming).filter(|one| {
            one.unconfirmed
                && (0..24).contains(&clock.now.duration_until(one.span.start).as_hours())
                && one.span.start > clock.now
        });
        for booking in heads_up {
            let (name, day) = (
                format!("booking {:.12} {}", booking.uid, booking.span.start),
                clock.local(booking.span.start).date(),
            );
            let clash = if booking.conflict {
                "\nIt overlaps with something in your calendar."
            } else {
                ""
            };
            let words = format!(
                "{}, {}: {}\n{}{clash}",
                text::capitalize(&clock.name_day(day)),
                booking.hours(day, clock),
                booking.title,
                booking.location
            );
            if ledger.posted(&name)? == 0 {
                post(
                    name,
                    &Message {
                        buttons: vec![vec![chat::Button::new(
                            "Open",
                            &["show", &booking.id.to_string()],
                        )]],
                        ..Message::plain(&words)
                    },
                    lasts,
                )?;
            }
        }
        let nudge = format!("nudge {today}");
        if clock.local(clock.now).time() >= hours.nudge && ledger.posted(&nudge)? == 0 {
            let mut red = super::routines::Routines {}.run(context)?;
            red.routines.retain(|standing| standing.state == hub::routines::State::Red);
            red.chat(clock).map_or(Ok(()), |message| post(nudge, &message, lasts))?;
        }
        ledger.set_fact(TOLD, told)?;
        Ok(Announced { posted })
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
