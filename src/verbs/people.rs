use anyhow::Result;
use hub::people::Contact;
use hub::{Details, Id, Kind, text};
use jiff::civil::Date;
use serde::Serialize;

use crate::Context;
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::{Screen, dim};

/// Look somebody up, or list the coming birthdays
#[derive(clap::Args)]
pub struct People {
    /// Part of a name, an address or a number [default: everybody, by their next birthday]
    words: Vec<String>,
}
register!(People);

const MOST_SHOWN: usize = 20;

#[derive(Serialize)]
pub struct Found {
    people: Vec<Person>,
}

#[derive(Serialize)]
struct Person {
    id: Id,
    name: String,
    #[serde(flatten)]
    contact: Contact,
    next_birthday: Option<Date>,
}

impl Verb for People {
    const NAME: &'static str = "people";
    const CLASS: Class = Class::Read;
    type Output = Found;

    fn run(self, context: &Context) -> Result<Found> {
        let (today, words, mut people) =
            (context.clock()?.today(), self.words.join(" "), Vec::new());
        for signal in context.store()?.all_of(Kind::Person)? {
            let Details::Person(contact) = signal.details else { continue };
            if contact.has_all(&signal.title, &words) {
                let next_birthday = contact.birthday.and_then(|birthday| birthday.next(today));
                people.push(Person { id: signal.id, name: signal.title, contact, next_birthday });
            }
        }
        people.sort_by_cached_key(|person| {
            (person.next_birthday.unwrap_or(Date::MAX), text::fold(&person.name))
        });
        Ok(Found { people })
    }
}

impl Outcome for Found {
    fn show(&self, screen: &mut Screen<'_>) {
        let clock = screen.clock;
        let row = |Person { id, name, contact, next_birthday }: &Person| {
            let birthday = next_birthday.map(|day| {
                match contact.birthday.and_then(|birthday| birthday.age(day)) {
                    Some(age) => format!("turns {age} {}", clock.name_day(day)),
                    None => format!("birthday {}", clock.name_day(day)),
                }
            });
            let reach = text::listed(
                contact.emails.first().into_iter().chain(contact.phones.first()),
                "  ",
            );
            [dim(id), text::shorten(name, 40), birthday.unwrap_or_default(), reach]
        };
        screen.table("", self.people.iter().take(MOST_SHOWN).map(row), &[]);
        match self.people.len() {
            0 => screen.line(
                "Nobody was found. `hub import FILE.vcf` or `hub source add carddav` adds people.",
            ),
            count if count > MOST_SHOWN => {
                screen.hint(&format!("{} more. `hub people NAME` finds one.", count - MOST_SHOWN))
            }
            _ => {}
        }
    }
}
