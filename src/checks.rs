//! The result of `verify` and `doctor`: as a table, as JSON and as JUnit XML.

use anyhow::Result;
use hub::text;
use serde::Serialize;

use crate::registry::Outcome;
use crate::screen::{Screen, verdict};

#[derive(Serialize)]
pub struct Verified {
    ok: bool,
    checks: Vec<Check>,
}

#[derive(Serialize)]
pub struct Check {
    name: String,
    pub ok: bool,
    detail: String,
    /// All of them, of which `detail` names the first few.
    faults: Vec<String>,
}

/// What to say if all is well, and the faults.
pub type Findings = Result<(String, Vec<String>)>;

impl Check {
    pub fn new(name: &str, fix: &str, findings: Findings) -> Self {
        const NAMED: usize = 5;
        let (well, faults) =
            findings.unwrap_or_else(|error| (String::new(), vec![format!("{error:#}")]));
        let more = faults
            .len()
            .checked_sub(NAMED)
            .filter(|&more| more > 0)
            .map(|more| format!(", and {more} more"));
        let named = faults[..faults.len().min(NAMED)].join(", ");
        let detail = if faults.is_empty() {
            well
        } else {
            format!("{named}{}; {fix}", more.unwrap_or_default())
        };
        Self { name: name.into(), ok: faults.is_empty(), detail: text::one_line(&detail), faults }
    }
}

impl Verified {
    pub fn of(checks: Vec<Check>) -> Self {
        Self { ok: checks.iter().all(|check| check.ok), checks }
    }
}

impl Outcome for Verified {
    fn show(&self, screen: &mut Screen<'_>) {
        screen.table(
            "",
            self.checks
                .iter()
                .map(|check| [verdict(check.ok), check.name.clone(), check.detail.clone()]),
            &[],
        );
        let failed = self.checks.iter().find(|check| !check.ok);
        screen.failure = failed.map(|check| format!("{}: {}", check.name, check.detail));
    }

    fn junit(&self) -> Option<String> {
        let escaped = |words: &str| quick_xml::escape::escape(text::clean(words)).into_owned();
        let case = |check: &Check| {
            let failure = (!check.ok).then(|| {
                format!(
                    "<failure message=\"{}\">{}</failure>",
                    escaped(&check.detail),
                    escaped(&check.faults.join("\n"))
                )
            });
            format!(
                "<testcase classname=\"hub\" name=\"{}\">{}</testcase>\n",
                escaped(&check.name),
                failure.unwrap_or_default()
            )
        };
        let counts = format!(
            "name=\"hub\" tests=\"{}\" failures=\"{}\"",
            self.checks.len(),
            self.checks.iter().filter(|check| !check.ok).count()
        );
        let cases = String::from_iter(self.checks.iter().map(case));
        Some(format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {counts}>\n<testsuite {counts}>\n{cases}</testsuite>\n</testsuites>\n"
        ))
    }

    fn succeeded(&self) -> bool {
        self.ok
    }
}
