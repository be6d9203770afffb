//! A form's fields, and the one command that they are filled into.

use std::collections::BTreeMap;

use hub::text;
use serde::{Deserialize, Serialize};

/// In characters.
pub const LONGEST_TEXT: usize = 10_000;
/// The fields that every submission has for itself.
const RESERVED: [&str; 3] = ["token", "id", "at"];
const FIRST: [&str; 4] = ["note", "todo", "metric", "check-in"];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Form {
    #[serde(skip_deserializing)]
    pub name: String,
    pub title: String,
    /// Not on the capture page.
    pub hidden: bool,
    /// A verb and its arguments. `{name}` stands for a field, and a word with an empty field is left out.
    pub run: Vec<String>,
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Field {
    name: String,
    label: String,
    kind: Kind,
    optional: bool,
    /// All that a choice can be, or suggestions for a text.
    choices: Vec<String>,
    /// A scale's last step.
    max: Option<u8>,
    lines: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    #[default]
    Text,
    Number,
    Choice,
    Date,
    Scale,
}

/// The built-in forms and the owner's `own`, or what is wrong with one.
pub fn all(own: &BTreeMap<String, Form>) -> Result<Vec<Form>, String> {
    let mut forms: BTreeMap<String, Form> =
        toml::from_str(include_str!("built_in.toml")).expect("the tests read it");
    forms.extend(own.clone());
    let complete = |(name, form): (String, Form)| {
        form.completed(&name).map_err(|mistake| format!("correct [forms.{name}]: {mistake}"))
    };
    let mut forms: Vec<Form> = forms.into_iter().map(complete).collect::<Result<_, _>>()?;
    forms.sort_by_key(|form| {
        FIRST.iter().position(|name| *name == form.name).unwrap_or(FIRST.len())
    });
    Ok(forms)
}

/// A word's pieces: fixed text, and after each the field that follows it.
fn pieces(word: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    word.split_inclusive('}').map(|piece| {
        match piece.strip_suffix('}').and_then(|open| open.rsplit_once('{')) {
            Some((fixed, field)) => (fixed, Some(field)),
            None => (piece, None),
        }
    })
}

impl Form {
    fn completed(mut self, name: &str) -> Result<Self, String> {
        let is_plain = |name: &str| {
            !name.is_empty()
                && name.len() <= 40
                && name
                    .chars()
                    .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c))
        };
        let label = |name: &str| text::capitalize(&name.replace(['-', '_'], " "));
        if !is_plain(name) {
            return Err("name it with small letters, digits and `-`".into());
        }
        self.name = name.into();
        if self.title.is_empty() {
            self.title = label(name);
        }
        for field in &mut self.fields {
            if !is_plain(&field.name) || RESERVED.contains(&field.name.as_str()) {
                return Err(format!(
                    "a field cannot be called {:?}; use small letters, and not token, id or at",
                    field.name
                ));
            } else if field.kind == Kind::Choice && field.choices.is_empty() {
                return Err(format!("give the field {} its choices", field.name));
            } else if field.kind == Kind::Scale {
                field.choices = (1..=field.max.unwrap_or(5)).map(|step| step.to_string()).collect();
            }
            if field.label.is_empty() {
                field.label = label(&field.name);
            }
        }
        let used: Vec<&str> =
            self.run.iter().flat_map(|word| pieces(word)).filter_map(|(_, field)| field).collect();
        if let Some(unknown) =
            used.iter().find(|used| self.fields.iter().all(|field| field.name != **used))
        {
            return Err(format!("`run` has {{{unknown}}}, which is no field"));
        }
        if self.run.first().is_none_or(|verb| verb.contains('{')) {
            return Err(
                "`run` must start with a verb, like [\"log\", \"water\", \"{glasses}\"]".into()
            );
        }
        if let Some(option) = self.run.iter().find(|word| {
            word.starts_with("--") && word.split('=').next().is_some_and(|name| name.contains('{'))
        }) {
            return Err(format!("write the option {option} like --day={{day}}"));
        }
        Ok(self)
    }

    /// What to run. Options come first and the rest after `--`, so that no value can be taken for an option.
    pub fn command(&self, values: &BTreeMap<String, String>) -> Result<Vec<String>, String> {
        let value = |name: &str| values.get(name).map_or("", |value| value.trim());
        self.fields.iter().try_for_each(|field| {
            field.check(value(&field.name)).map_err(|rule| format!("{}: {rule}", field.name))
        })?;
        let fill = |word: &String| -> Option<String> {
            pieces(word)
                .map(|(fixed, field)| {
                    field
                        .map_or(Some(""), |name| {
                            Some(value(name)).filter(|value| !value.is_empty())
                        })
                        .map(|value| [fixed, value].concat())
                })
                .collect()
        };
        let (options, arguments): (Vec<_>, Vec<_>) =
            self.run[1..].iter().partition(|word| word.starts_with("--"));
        let verb = self.run[0].split(' ').map(str::to_owned);
        Ok(verb
            .chain(options.into_iter().filter_map(fill))
            .chain(["--".into()])
            .chain(arguments.into_iter().filter_map(fill))
            .collect())
    }

    /// Values that each field would take, to try its command with.
    pub fn example(&self) -> BTreeMap<String, String> {
        let value = |field: &Field| match (field.kind, field.choices.first()) {
            (_, Some(choice)) => choice.clone(),
            _ if field.name == "seen" => "2025-03-14T07:00:00Z".into(),
            (Kind::Date, _) => "2025-03-14".into(),
            _ => "1".into(),
        };
        self.fields.iter().map(|field| (field.name.clone(), value(field))).collect()
    }
}

impl Field {
    fn check(&self, value: &str) -> Result<(), &'static str> {
        let (holds, rule) = match self.kind {
            _ if value.is_empty() => (self.optional, "it is empty"),
            Kind::Text => {
                (value.chars().count() <= LONGEST_TEXT, "it is longer than 10,000 characters")
            }
            Kind::Number => (
                value.replace(',', ".").parse::<f64>().is_ok_and(f64::is_finite),
                "it is no number",
            ),
            Kind::Date => {
                (value.parse::<jiff::civil::Date>().is_ok(), "it is no day like 2025-03-14")
            }
            Kind::Choice | Kind::Scale => {
                (self.choices.iter().any(|choice| choice == value), "it is none of the choices")
            }
        };
        holds.then_some(()).ok_or(rule)
    }
}
