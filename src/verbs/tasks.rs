use anyhow::Result;
use hub::tasks::{self, Completion, OpenTask, Share};
use hub::text;
use serde::Serialize;

use crate::Context;
use crate::period::Between;
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::{Screen, alarm, dim};

/// List what is overdue, due today and coming up, and how much gets done
///
/// --from and --to limit the completed tasks that are counted.
#[derive(clap::Args)]
pub struct Tasks {
    /// List every task, project and label
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    between: Between,
}
register!(Tasks);

/// How many lines of each list the terminal shows without `--all`.
const MOST_TASKS: usize = 15;
const MOST_SHARES: usize = 7;

#[derive(Default, Serialize)]
pub struct Open {
    overdue: Vec<OpenTask>,
    today: Vec<OpenTask>,
    upcoming: Vec<OpenTask>,
    undated: Vec<OpenTask>,
    completion: Completion,
    #[serde(skip)]
    all: bool,
}

impl Verb for Tasks {
    const NAME: &'static str = "tasks";
    const CLASS: Class = Class::Read;
    type Output = Open;

    fn run(self, context: &Context) -> Result<Open> {
        let (store, clock) = (context.store()?, context.clock()?);
        let days = self.between.is_given().then(|| self.between.range(clock)).transpose()?;
        let mut open = Open {
            completion: tasks::completion(store, clock, days)?,
            all: self.all,
            ..Open::default()
        };
        for task in tasks::open(store, clock, |_, _| true)? {
            match task.due.map(|due| clock.days_until(due)) {
                Some(..0) => open.overdue.push(task),
                Some(0) => open.today.push(task),
                Some(_) => open.upcoming.push(task),
                None => open.undated.push(task),
            }
        }
        // What has just become overdue matters more than what has been for months.
        open.overdue.sort_by_key(|task| std::cmp::Reverse(task.due));
        Ok(open)
    }
}

impl Open {
    fn list<T, const N: usize>(
        &self,
        screen: &mut Screen<'_>,
        heading: &str,
        (all, most): (&[T], usize),
        numeric: &[usize],
        row: impl Fn(&T) -> [String; N],
    ) {
        let shown = if self.all { all.len() } else { all.len().min(most) };
        if shown > 0 {
            screen.heading(heading);
            screen.table("  ", all[..shown].iter().map(row), numeric);
        }
        if shown < all.len() {
            screen.line(dim(format!("  and {} more, which --all lists", all.len() - shown)));
        }
    }
}

impl Outcome for Open {
    fn show(&self, screen: &mut Screen<'_>) {
        let clock = screen.clock;
        let task = |task: &OpenTask| {
            let day = task.due.filter(|due| *due != clock.today()).map(|due| clock.name_day(due));
            let time = task.due_at.map(|at| clock.local(at).strftime("%H:%M").to_string());
            let due = text::listed([day, time].into_iter().flatten(), " ");
            let more =
                task.project.iter().chain(&task.tags).filter(|name| !task.title.contains(*name));
            let title =
                text::listed([text::shorten(&task.title, 100), dim(text::listed(more, " "))], "  ");
            let priority = task.priority.map(|priority| format!("p{priority}")).unwrap_or_default();
            [dim(task.id), if task.overdue { alarm(due) } else { due }, priority, title]
        };
        for (heading, tasks) in [
            ("Overdue", &self.overdue),
            ("Today", &self.today),
            ("Upcoming", &self.upcoming),
            ("No date", &self.undated),
        ] {
            self.list(screen, heading, (tasks, MOST_TASKS), &[], task);
        }
        let Completion { done, open, by_project, by_label, by_priority, by_weekday } =
            &self.completion;
        if *open == 0 {
            screen.line("No task is open.");
        }
        let share = |Share { name, done, open }: &Share| {
            [
                name.clone(),
                format!("{done} done"),
                format!("{open} open"),
                dim(format!("{}%", 100 * done / (done + open).max(1))),
            ]
        };
        for (name, shares) in
            [("project", by_project), ("label", by_label), ("priority", by_priority)]
        {
            let shares = if *done > 0 { &shares[..] } else { &[] };
            self.list(
                screen,
                &format!("Completion by {name}"),
                (shares, MOST_SHARES),
                &[1, 2, 3],
                share,
            );
        }
        let busiest = by_weekday.iter().map(|share| share.done).max().unwrap_or(0);
        let day = |share: &Share| {
            [
                share.name.clone(),
                share.done.to_string(),
                console::style("▇".repeat(20 * share.done / busiest.max(1))).cyan().to_string(),
            ]
        };
        self.list(screen, "Completed by weekday", (by_weekday, 7), &[1], day);
    }
}
