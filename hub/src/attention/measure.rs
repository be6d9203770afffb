//! Compares the rules' judgement with labels.

use serde::{Deserialize, Serialize};

use super::{Attention, Evidence, Standing};

#[derive(Deserialize)]
pub struct Labelled {
    pub message_ids: Vec<String>,
    pub label: Label,
    #[serde(default)]
    pub why: String,
    pub secret: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Label {
    NeedsYou,
    Waiting,
    Quiet,
}

#[derive(Serialize)]
pub struct Accuracy {
    pub right: usize,
    pub shown: usize,
    pub labelled: usize,
    /// `None` if nothing was shown.
    pub precision: Option<f64>,
    pub recall: Option<f64>,
}

#[derive(Serialize)]
pub struct Judged {
    pub label: Label,
    pub got: Label,
    pub title: String,
    pub why: String,
    pub quote: String,
    pub evidence: Vec<Evidence>,
}

impl Accuracy {
    pub fn of(label: Label, judged: &[Judged], shown: usize) -> Self {
        let right = judged.iter().filter(|one| one.label == label && one.got == label).count();
        let labelled = judged.iter().filter(|one| one.label == label).count();
        let share = |of: usize| (of > 0).then(|| (right as f64 / of as f64).min(1.0));
        Self { right, shown, labelled, precision: share(shown), recall: share(labelled) }
    }
}

pub fn judged(thread: &Labelled, attention: &Attention) -> Judged {
    let cases = attention
        .cases
        .iter()
        .filter(|case| case.item.message_ids.iter().any(|id| thread.message_ids.contains(id)));
    let case = cases.min_by_key(|case| case.standing);
    Judged {
        label: thread.label,
        got: match case.map(|case| case.standing) {
            Some(Standing::NeedsYou) => Label::NeedsYou,
            Some(Standing::Waiting) => Label::Waiting,
            _ => Label::Quiet,
        },
        title: case.map(|case| case.item.title.clone()).unwrap_or_default(),
        why: crate::text::one_line(&thread.why),
        quote: case.map(|case| case.item.quote.clone()).unwrap_or_default(),
        evidence: case.map(|case| case.evidence.clone()).unwrap_or_default(),
    }
}
