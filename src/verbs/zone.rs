use anyhow::Result;
use hub::Clock;
use jiff::Timestamp;
use jiff::civil::Date;
use serde::Serialize;
use toml_edit::{ArrayOfTables, Table, value};

use crate::config::{Config, zone_named};
use crate::registry::{Class, Outcome, Usage, Verb, register};
use crate::screen::Screen;
use crate::{Context, period};

/// Move your days and your agenda to another time zone while you travel
///
/// What is stored keeps its days, and what you measure from today on belongs to the days there.
#[derive(clap::Args)]
pub struct Zone {
    /// A zone such as Asia/Tokyo, its city, or `home` [default: say where you are]
    zone: Option<String>,
    /// Your last day there, such as 2025-03-20 or friday [default: until `hub zone home`]
    #[arg(long, value_name = "DAY", requires = "zone")]
    until: Option<String>,
}
register!(Zone);

#[derive(Serialize)]
pub struct Whereabouts {
    zone: Option<String>,
    home: Option<String>,
    /// The last day there.
    until: Option<Date>,
    #[serde(skip)]
    time: String,
}

fn find(name: &str) -> Result<jiff::tz::TimeZone> {
    let city = format!("/{}", name.trim().replace(' ', "_").to_lowercase());
    zone_named(name).or_else(|error| {
        let zone =
            jiff::tz::db().available().find(|zone| zone.as_str().to_lowercase().ends_with(&city));
        zone.map_or(Err(Usage(error.to_string()).into()), |zone| zone_named(zone.as_str()))
    })
}

impl Verb for Zone {
    const NAME: &'static str = "zone";
    const CLASS: Class = Class::Decide;
    type Output = Whereabouts;

    fn class(&self, _: &Context) -> Class {
        if self.zone.is_none() { Class::Read } else { Self::CLASS }
    }

    fn run(self, context: &Context) -> Result<Whereabouts> {
        context.require_home()?;
        if let Some(name) = &self.zone {
            self.travel(name, context)?;
        }
        let changed = context.anew();
        let clock = changed.clock()?;
        let trip = clock.trip_at(clock.now);
        Ok(Whereabouts {
            zone: clock.zone().iana_name().map(str::to_owned),
            home: clock.home.iana_name().map(str::to_owned),
            until: trip.and_then(|trip| trip.zone.to_datetime(trip.until?).date().yesterday().ok()),
            time: clock.local(clock.now).strftime("%A %H:%M").to_string(),
        })
    }
}

impl Zone {
    fn travel(&self, name: &str, context: &Context) -> Result<()> {
        let clock = context.clock()?;
        let there = Clock::new(
            clock.now,
            if name.eq_ignore_ascii_case("home") { clock.home.clone() } else { find(name)? },
        );
        let last =
            self.until.as_deref().map(|words| period::parse(words, there.today())).transpose()?;
        let until = last.map(|days| there.start_of(days.end));
        if until.is_some_and(|until| until <= clock.now) {
            return Err(Usage(format!("that day is over; it is {} there", there.today())).into());
        }
        Config::edit(&context.home, |config| {
            let stays =
                config["travel"].or_insert(ArrayOfTables::new().into()).as_array_of_tables_mut();
            let stays = stays.ok_or_else(|| {
                anyhow::anyhow!("write each stay in config.toml under [[travel]]")
            })?;
            let time =
                |stay: &Table, field: &str| stay.get(field)?.as_str()?.parse::<Timestamp>().ok();
            // A trip ends the one before it. Only a move ends a move.
            for stay in stays.iter_mut() {
                if time(stay, "until").map_or(until.is_none(), |end| end > clock.now) {
                    stay["until"] = value(clock.now.to_string());
                }
            }
            stays.retain(|stay| {
                time(stay, "until").is_none_or(|end| Some(end) > time(stay, "from"))
            });
            if until.is_some() || there.home.iana_name() != clock.home.iana_name() {
                let fields = [
                    ("zone", there.home.iana_name().map(str::to_owned)),
                    ("from", Some(clock.now.to_string())),
                    ("until", until.map(|until| until.to_string())),
                ];
                stays.push(
                    fields
                        .into_iter()
                        .filter_map(|(name, text)| Some((name, value(text?))))
                        .collect(),
                );
            }
            Ok(())
        })
    }
}

impl Outcome for Whereabouts {
    fn show(&self, screen: &mut Screen<'_>) {
        let [zone, home] = [&self.zone, &self.home].map(|zone| zone.as_deref().unwrap_or("local"));
        let until = self.until.map(|day| day.strftime(" to the end of %A, %-d %B").to_string());
        screen.line(format!(
            "You are on {zone} time{}. It is {} there.",
            until.unwrap_or_default(),
            self.time
        ));
        if zone != home {
            screen.hint(&format!("`hub zone home` goes back to {home}."));
        }
    }
}
