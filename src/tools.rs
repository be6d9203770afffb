//! The verbs that a model is offered, in chat or over MCP, and what it is shown of their results.

use anyhow::{Result, bail, ensure};
use serde_json::Value;

use crate::registry::{self, Caller, Entry};
use crate::{Context, cli};

/// Each of their results names the signals that it is made of, so that excluded ones can be left out.
const OFFERED: &str =
    "agenda briefing log metrics note people search show status tasks todo weather why workouts";

pub fn offered() -> Vec<&'static Entry> {
    registry::entries()
        .into_iter()
        .filter(|entry| OFFERED.split(' ').any(|name| name == entry.name))
        .collect()
}

/// A line on each, for a prompt.
pub fn described<'a>(entries: impl Iterator<Item = &'a Entry>) -> String {
    let line = |entry: &Entry| {
        let command = entry.command();
        let given = command
            .get_positionals()
            .map(|one| format!(" {}", one.get_id().as_str().to_uppercase()));
        format!(
            "{}{}: {}\n",
            entry.name,
            String::from_iter(given),
            command.get_about().map(ToString::to_string).unwrap_or_default()
        )
    };
    entries.map(line).collect()
}

/// For a model that may save nothing.
pub fn read(words: &[String], context: &Context) -> Result<Value> {
    ensure!(
        cli::parse(words)?.0.class == registry::Class::Read,
        "only commands that read are offered"
    );
    call(words, context)
}

pub fn call(words: &[String], context: &Context) -> Result<Value> {
    let (entry, arguments) = cli::parse(words)?;
    ensure!(
        offered().iter().any(|tool| tool.name == entry.name),
        "`{}` is not offered",
        entry.name
    );
    let mut result = entry.call(Caller::Model, &arguments, context)?.json()?;
    if !context.config()?.models.exclude.is_empty() {
        let (store, settings) = (context.models()?.store, context.attention()?);
        let is_excluded = |id: &Value| {
            let signal = id.as_str().and_then(|id| store.find(id).ok());
            signal.is_some_and(|signal| {
                store.places(signal.key).map_or(true, |places| settings.excludes(&places))
            })
        };
        if !withhold(&mut result, &is_excluded) {
            bail!("the owner keeps this source from models");
        }
        // It is made of the index's words, whichever source they came from.
        result.as_object_mut().map(|fields| fields.remove("suggestion"));
    }
    Ok(result)
}

/// Takes out whatever names an excluded signal. False if `value` itself does.
fn withhold(value: &mut Value, is_excluded: &dyn Fn(&Value) -> bool) -> bool {
    if is_excluded(&value["id"])
        || value["ids"].as_array().is_some_and(|ids| ids.iter().any(is_excluded))
    {
        return false;
    }
    match value {
        Value::Array(items) => items.retain_mut(|item| withhold(item, is_excluded)),
        Value::Object(fields) => fields.retain(|_, field| withhold(field, is_excluded)),
        _ => {}
    }
    true
}
