//! `hub init` on a terminal: one question for each part, each of which runs the ordinary verb.

use anyhow::Result;

use crate::registry::Caller;
use crate::{Context, cli, prompt};

/// The question, the verb, and whether it is asked again after an answer.
const STEPS: [(&str, &str, bool); 8] = [
    ("Your time zone, such as Europe/Berlin, if it is not this machine's", "init --zone", false),
    ("Your email address", "init --address", true),
    ("A file or folder to import, such as a Google Takeout", "import --", true),
    (
        "A source to sync: gmail, fastmail, icloud, outlook, imap, caldav, ics, todoist, notes, \
         feed or weather",
        "source add",
        true,
    ),
    (
        "A model, which then sees parts of your mail: claude, anthropic, openai, openrouter or \
         ollama",
        "model add",
        false,
    ),
    (
        "To publish your pages privately on Cloudflare, the address that you will log in with",
        "site setup --email",
        false,
    ),
    ("A chat: telegram or discord", "chat add", false),
    ("Keep it all current in the background? yes or no", "service install", false),
];

fn words(verb: &str, answer: &str, context: &Context) -> Result<Option<Vec<String>>> {
    let mut words = Vec::from_iter(verb.split(' ').map(str::to_owned));
    let kind = answer.to_lowercase();
    match verb {
        _ if ["n", "no", "skip"].contains(&kind.as_str()) => return Ok(None),
        "service install" if !kind.starts_with('y') => return Ok(None),
        "service install" => {}
        "source add" => {
            let is_free = |name: &String| {
                context.config().is_ok_and(|config| !config.sources.contains_key(name))
            };
            let numbered = (2..99).map(|number| format!("{kind}{number}"));
            words.push(kind.clone());
            words.extend([kind.clone()].into_iter().chain(numbered).find(is_free));
        }
        "model add" => {
            words.push(kind);
            words.extend(
                prompt::ask("  Its name at that service, unless you want the usual one")
                    .map(|model| format!("--model={model}")),
            );
        }
        "import --" => words.push(hub::files::typed(answer).display().to_string()),
        _ => words.push(kind),
    }
    Ok(Some(words))
}

pub fn give(start: &Context) -> Result<()> {
    prompt::tell(
        "A few questions. Enter skips one, and each can be done later by the command that is \
         shown.",
    );
    for (question, verb, is_repeated) in STEPS {
        prompt::tell(&format!(
            "\n{}",
            console::style(format!("hub {}", verb.trim_end_matches(" --"))).dim()
        ));
        let mut question = question;
        while let Some(answer) = prompt::ask(question) {
            let context = start.anew();
            let Some(words) = words(verb, &answer, &context)? else { break };
            match cli::call(Caller::CommandLine, &words, &context) {
                Ok(_) if words[0] == "init" => {}
                Ok(done) => prompt::tell(done.text(context.clock()?).0.trim_end()),
                Err(error) => {
                    prompt::tell(&format!(
                        "That did not work: {}",
                        format!("{error:#}").split("\n\n").next().unwrap_or_default()
                    ));
                    continue;
                }
            }
            if !is_repeated {
                break;
            }
            question = "Another, or Enter to go on";
        }
    }
    Ok(())
}
