use anyhow::Result;
use console::style;
use hub::briefing::Briefing;
use reports::{BriefingView, EventView, ItemView, Listed};

use crate::Context;
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::{Screen, alarm, dim};

/// Say what needs you today, what you are waiting for, and what is planned
#[derive(clap::Args)]
pub struct Brief {}
register!(Brief);

impl Verb for Brief {
    const NAME: &'static str = "briefing";
    const CLASS: Class = Class::Read;
    type Output = Briefing;

    fn run(self, context: &Context) -> Result<Briefing> {
        Ok(Briefing::gather(
            context.store()?,
            context.clock()?,
            &context.attention()?,
            context.units()?,
            context.stale()?,
        )?)
    }
}

impl Outcome for Briefing {
    fn chat(&self, clock: &hub::Clock) -> Option<chat::Message> {
        let view = BriefingView::new(self, clock);
        let mut message = crate::talk::layout::items(&view.headline, &view.needs_you.shown);
        let sections = [
            (
                "Also",
                Vec::from_iter(
                    view.needs_you
                        .shown
                        .iter()
                        .skip(message.buttons.len())
                        .map(|item| format!("{} {}", item.id, item.title)),
                ),
            ),
            (
                "Today",
                view.weather
                    .into_iter()
                    .chain(
                        view.today
                            .shown
                            .iter()
                            .map(|event| format!("{} {}", event.hours, event.title)),
                    )
                    .collect(),
            ),
            (
                "Tasks",
                view.tasks
                    .shown
                    .iter()
                    .map(|task| format!("{}, {}", task.title, task.due))
                    .collect(),
            ),
            (
                "Waiting for",
                view.waiting
                    .shown
                    .iter()
                    .map(|item| format!("{}: {}", item.why, item.title))
                    .collect(),
            ),
        ];
        for (heading, lines) in sections.iter().filter(|(_, lines)| !lines.is_empty()) {
            message.markdown += &format!("\n\n**{heading}**\n{}", chat::escape(&lines.join("\n")));
        }
        let credit = (!self.weather.is_empty()).then(|| view.weather_credit[0].to_owned());
        message.markdown += &format!(
            "\n\n{}",
            chat::escape(&hub::text::listed(view.basis.into_iter().chain(credit), ". "))
        );
        Some(message)
    }
    fn show(&self, screen: &mut Screen<'_>) {
        let view = BriefingView::new(self, screen.clock);
        screen.heading(&format!("{}: {}", view.date, view.headline));
        view.weather.iter().for_each(|line| screen.line(line));
        if !view.weather.is_empty() {
            screen.line(dim(view.weather_credit.join(": ")));
        }
        section(screen, "Needs you", &view.needs_you, items);
        section(screen, "Today", &view.today, |screen, events| {
            screen.table("  ", events.iter().map(|one| event("", one)), &[])
        });
        section(screen, "Tasks", &view.tasks, |screen, tasks| {
            screen.table(
                "  ",
                tasks.iter().map(|task| [dim(task.id), task.due.clone(), task.title.clone()]),
                &[],
            );
        });
        if let Some(line) = &view.long_overdue {
            if view.tasks.shown.is_empty() {
                screen.heading("Tasks");
            }
            screen.line(dim(format!("  {line}")));
        }
        section(screen, "Waiting for", &view.waiting, items);
        section(screen, "Health", &view.health, |screen, readings| {
            let rows = readings.iter().map(|reading| {
                let usual = reading.usual.as_ref().map(|usual| dim(format!("usually {usual}")));
                [
                    reading.name.clone(),
                    reading.value.clone(),
                    reading.when.clone(),
                    usual.unwrap_or_default(),
                ]
            });
            screen.table("  ", rows, &[1]);
        });
        section(screen, "Coming up", &view.upcoming, |screen, events| {
            screen.table("  ", events.iter().map(|one| event(&one.day, one)), &[])
        });
        if !view.reading.is_empty() {
            screen.heading("To read");
            screen.table(
                "  ",
                view.reading.iter().map(|one| [dim(one.id), one.title.clone(), dim(&one.feed)]),
                &[],
            );
        }
        screen.line(format!(
            "\n{}",
            dim(hub::text::listed(view.basis.into_iter().chain(view.remarks), "; "))
        ));
    }
}

fn section<T>(
    screen: &mut Screen<'_>,
    heading: &str,
    list: &Listed<T>,
    show: impl FnOnce(&mut Screen<'_>, &[T]),
) {
    if !list.shown.is_empty() {
        screen.heading(heading);
        show(screen, &list.shown);
    }
    if list.more > 0 {
        screen.line(dim(format!("  and {} more", list.more)));
    }
}

fn items(screen: &mut Screen<'_>, items: &[ItemView]) {
    for item in items {
        screen.line(format!(
            "  {}  {}  {}",
            dim(item.id),
            item.title,
            dim(if item.new { "new" } else { "" })
        ));
        let why = if item.urgent { alarm(&item.why) } else { style(&item.why).cyan().to_string() };
        let quote =
            if item.quote.is_empty() { String::new() } else { format!(": “{}”", item.quote) };
        let when = item.due.as_ref().unwrap_or(&item.when);
        screen.detail(format!(
            "{why}, {when}{}",
            item.note.as_ref().map_or(quote, |note| format!(": {note}"))
        ));
    }
}

fn event(day: &str, event: &EventView) -> [String; 4] {
    let note = if event.conflict { alarm("overlaps") } else { dim(&event.location) };
    [day.to_owned(), event.hours.clone(), event.title.clone(), note]
}
