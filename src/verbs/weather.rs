use anyhow::Result;
use hub::metric::Units;
use hub::weather::{self, CREDIT, CREDIT_URL, Day, Place};
use serde::Serialize;

use crate::Context;
use crate::period::Days;
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::{Screen, dim};

/// Show the forecast for your places, or the weather of past days [default: seven days]
#[derive(clap::Args)]
pub struct Weather {
    #[command(flatten)]
    days: Days,
}
register!(Weather);

#[derive(Serialize)]
pub struct Places {
    places: Vec<Place>,
    #[serde(skip)]
    units: Units,
}

impl Verb for Weather {
    const NAME: &'static str = "weather";
    const CLASS: Class = Class::Read;
    type Output = Places;

    fn run(self, context: &Context) -> Result<Places> {
        let days = self.days.ahead(7, context.clock()?)?;
        Ok(Places { places: weather::places(context.store()?, days)?, units: context.units()? })
    }
}

impl Outcome for Places {
    fn show(&self, screen: &mut Screen<'_>) {
        let row = |day: &Day| {
            let [sky, degrees, rain, wind] = day.facts(&self.units);
            [day.date.strftime("%a %Y-%m-%d").to_string(), degrees, sky, rain, wind]
        };
        for place in &self.places {
            screen.heading(&place.place);
            screen.table("  ", place.days.iter().map(row), &[1]);
        }
        screen.line(match self.places[..] {
            [] => "There is no weather for those days. `hub source add weather NAME --place TOWN` \
                   adds a place."
                .into(),
            _ => dim(format!("\n{CREDIT}: {CREDIT_URL}")),
        });
    }
}
