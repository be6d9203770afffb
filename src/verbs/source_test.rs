use anyhow::Result;
use serde::Serialize;

use super::source_list::NO_SOURCES;
use crate::Context;
use crate::registry::{Class, Outcome, Verb, register};
use crate::screen::{Screen, verdict};

/// Check that sources can be reached and logged in to, without fetching anything
#[derive(clap::Args)]
pub struct SourceTest {
    /// The sources to check [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
}
register!(SourceTest);

#[derive(Serialize)]
pub struct Tested {
    ok: bool,
    sources: Vec<Test>,
}

#[derive(Serialize)]
struct Test {
    name: String,
    ok: bool,
    detail: String,
}

impl Verb for SourceTest {
    const NAME: &'static str = "source test";
    const CLASS: Class = Class::Maintain;
    type Output = Tested;

    fn run(self, context: &Context) -> Result<Tested> {
        let mut sources = Vec::new();
        for (name, settings) in context.sources(&self.names)? {
            let outcome = settings.collector().test(&context.access(name));
            sources.push(Test {
                name: name.into(),
                ok: outcome.is_ok(),
                detail: outcome.unwrap_or_else(|error| error.to_string()),
            });
        }
        Ok(Tested { ok: sources.iter().all(|test| test.ok), sources })
    }
}

impl Outcome for Tested {
    fn show(&self, screen: &mut Screen<'_>) {
        screen.table(
            "",
            self.sources
                .iter()
                .map(|test| [verdict(test.ok), test.name.clone(), test.detail.clone()]),
            &[],
        );
        if self.sources.is_empty() {
            screen.hint(NO_SOURCES);
        }
    }

    fn succeeded(&self) -> bool {
        self.ok
    }
}
