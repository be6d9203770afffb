//! The owner's overlay on exercise names. It changes what is shown, and nothing that is stored.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;

use crate::text;

/// What an exercise trains, by how words in its name start. The first match counts.
const GROUPS: [(&str, &str); 10] = [
    ("back", "supported|seal-row"),
    (
        "cardio",
        "running|treadmill|cycling|rowing-machine|elliptical|walking-machine|stair|jump-rope|swimming|spinning",
    ),
    (
        "core",
        "plank|crunch|sit-up|situp|leg-raise|knee-raise|ab-|twist|gainage|abdomin|bauch|toes-to",
    ),
    (
        "legs",
        "squat|nordic|leg-|lunge|calf|calves|hip-|glute|romanian|step-up|hamstring|kniebeuge|bein|waden|ausfall|sentadilla|prensa|fente|mollet|cuisse|jambe|agachamento",
    ),
    ("arms", "curl|tricep|bicep|trizeps|bizeps|skull|pushdown|kickback|wrist"),
    (
        "shoulders",
        "overhead|shoulder|lateral-raise|front-raise|military|arnold|face-pull|rear-delt|reverse-fly|upright|shrug|schulter|seitheben|militaire|militar|epaule|hombro|elevation|elevacion",
    ),
    (
        "chest",
        "bench|chest|push-up|pushup|fly|flye|pec|dip|crossover|bankdr|brust|couche|pompe|banca|supino",
    ),
    (
        "back",
        "row|pull-up|pullup|chin|pulldown|lat-|deadlift|back-|pullover|rudern|klimmz|latzug|kreuzheben|traction|tirage|souleve|remo|remada|dominada|jalon|peso-muerto",
    ),
    ("legs", "thruster|good-morning|box-jump"),
    ("shoulders", "press"),
];

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Exercises {
    /// A name, and the name that it counts as.
    pub merged: BTreeMap<String, String>,
    /// A name, and what it trains, where the guess from its name is wrong or missing.
    pub groups: BTreeMap<String, String>,
}

fn look_up<'a>(table: &'a BTreeMap<String, String>, name: &str) -> Option<&'a str> {
    let wanted = Exercises::key(name);
    table.iter().find(|(known, _)| Exercises::key(known) == wanted).map(|(_, value)| value.as_str())
}

impl Exercises {
    /// Equal for names that differ only in case, accents and punctuation.
    pub fn key(name: &str) -> String {
        text::slug(name, usize::MAX)
    }

    /// The name that `name` counts as, at the end of its chain of merges.
    pub fn resolve<'a>(&'a self, name: &'a str) -> &'a str {
        // Bounded, since an edit by hand can make a circle.
        let chain = std::iter::successors(Some(name), |name| look_up(&self.merged, name));
        chain.take(self.merged.len() + 1).last().unwrap_or(name)
    }

    /// Rewrites names, each to the first spelling seen of what it counts as.
    pub(super) fn namer(&self) -> impl FnMut(&mut String) {
        let (mut by_name, mut by_key) = (HashMap::<String, String>::new(), HashMap::new());
        move |name| match by_name.get(name) {
            Some(shown) => name.clone_from(shown),
            None => {
                let resolved = self.resolve(name);
                let shown: &String =
                    by_key.entry(Self::key(resolved)).or_insert_with(|| resolved.to_owned());
                by_name.insert(std::mem::replace(name, shown.clone()), shown.clone());
            }
        }
    }

    pub fn group(&self, name: &str) -> Option<&str> {
        let words = format!("-{}-", Self::key(name));
        let guess = || {
            GROUPS.iter().find(|(_, starts)| {
                starts.split('|').any(|start| words.contains(&format!("-{start}")))
            })
        };
        look_up(&self.groups, name).or_else(|| guess().map(|(group, _)| *group))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_more_particular_word_decides_the_group() {
        let exercises = Exercises::default();
        let names = [
            "Seated Leg Curl",
            "Hanging Leg Raise",
            "Reverse Fly (Cable)",
            "Bankdrücken",
            "Rowing (Machine)",
            "Bent Over Row",
            "Juggling",
        ];
        assert_eq!(
            names.map(|name| exercises.group(name).unwrap_or("")),
            ["legs", "core", "shoulders", "chest", "cardio", "back", ""]
        );
    }
}
