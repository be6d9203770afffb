//! The command line, derived from the registry. Exit codes are chosen here and nowhere else.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{Arg, ArgMatches, Command};
use collectors::attachments;
use console::style;

use crate::registry::{self, Answer, Caller, Entry, Usage};
use crate::screen::Screen;
use crate::{Context, errand, work};

const EXAMPLES: &str = "\
Start with:
  hub demo                      see it work, on an invented person's data
  hub import PATH...            take in mail, calendars, tasks, notes and health
  hub source add gmail NAME     or connect a mail account, then `hub sync`
  hub search WORDS              find anything
  hub serve                     read today's briefing in a browser

HUB_HOME is the folder that holds everything. HUB_NOW sets the clock.";

pub fn command() -> Command {
    command_of(registry::entries())
}

fn command_of(entries: Vec<&Entry>) -> Command {
    let format = Arg::new("format")
        .long("format")
        .value_name("FORMAT")
        .global(true)
        .value_parser(["text", "json", "junit"]);
    let mut root = Command::new("hub")
        .version(env!("CARGO_PKG_VERSION"))
        .about(
            "Your mail, calendar, tasks and health: mirrored, searchable, and reduced to what \
             needs you",
        )
        .after_help(EXAMPLES)
        .subcommand_required(true)
        .arg_required_else_help(true)
        .arg(
            format
                .help("Print text for people, one JSON object, or for verify and doctor JUnit XML")
                .default_value("text")
                .display_order(100),
        );
    for entry in entries {
        root = match entry.name.split_once(' ') {
            None => root.subcommand(entry.command()),
            Some((group, _)) if root.find_subcommand(group).is_some() => {
                root.mut_subcommand(group, |group| group.subcommand(entry.command()))
            }
            Some((group, _)) => {
                let members = crate::registry::entries()
                    .into_iter()
                    .filter_map(|other| other.name.strip_prefix(group)?.strip_prefix(' '));
                let about = format!("One of: {}", hub::text::listed(members, ", "));
                root.subcommand(
                    Command::new(group)
                        .about(about)
                        .subcommand_required(true)
                        .arg_required_else_help(true)
                        .subcommand(entry.command()),
                )
            }
        };
    }
    root
}

pub fn main() -> ExitCode {
    let mut words = std::env::args_os().skip(1);
    let first = words.next().unwrap_or_default();
    if first == attachments::FLAG {
        return ExitCode::from(u8::from(
            attachments::serve(&words.next().unwrap_or_default().to_string_lossy()).is_err(),
        ));
    }
    if first == errand::FLAG {
        return ExitCode::from(u8::from(errand::serve().is_err()));
    }
    if first == work::FLAG {
        return ExitCode::from(u8::from(
            work::worker::serve(&words.next().unwrap_or_default().to_string_lossy()).is_err(),
        ));
    }
    let mut arguments: Vec<OsString> = std::env::args_os().collect();
    if !is_verb(&first.to_string_lossy())
        && let Ok(context) = Context::from_environment()
        && let Ok(config) = context.config().inspect_err(|error| {
            // It may be one of the owner's tools.
            if !first.is_empty() && !first.to_string_lossy().starts_with('-') {
                crate::prompt::tell(&format!("{error:#}"))
            }
        })
    {
        let words = Vec::from_iter(
            arguments.iter().skip(1).map(|word| word.to_string_lossy().into_owned()),
        );
        arguments.splice(1.., resolve(&words, config).into_iter().map(Into::into));
    }
    let wants_json = arguments.windows(2).any(|pair| pair == ["--format", "json"])
        || arguments.iter().any(|word| word == "--format=json");
    let matches = matches(arguments).unwrap_or_else(|error| {
        if wants_json && error.use_stderr() {
            print_failure(
                error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: "),
            );
        }
        error.exit()
    });
    let json = matches.get_one::<String>("format").is_some_and(|format| format == "json");
    match run(&matches, json) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            let message = hub::text::clean(&format!("{error:#}"));
            let _ =
                writeln!(io::stderr(), "{} {message}", style("error:").for_stderr().red().bold());
            if json {
                print_failure(&message);
            }
            ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
        }
    }
}

fn run(matches: &ArgMatches, json: bool) -> Result<bool> {
    let (entry, arguments) =
        chosen(matches).ok_or_else(|| Usage("name a verb; `hub --help` lists them".into()))?;
    let is_junit = matches.get_one::<String>("format").is_some_and(|format| format == "junit");
    anyhow::ensure!(
        !is_junit || ["verify", "doctor"].contains(&entry.name),
        Usage("only verify and doctor give JUnit XML".into())
    );
    let mut context = Context::from_environment()?;
    context.has_pipe = !json && !io::stdout().is_terminal();
    let answer = entry.call(Caller::CommandLine, arguments, &context)?;
    if let Some(xml) = is_junit.then(|| answer.junit()).flatten() {
        print(xml.as_bytes())?;
    } else if json {
        print(format!("{}\n", answer.json()?).as_bytes())?;
    } else {
        let clock =
            context.clock().cloned().unwrap_or_else(|_| context.clock_in(jiff::tz::TimeZone::UTC));
        let mut screen = Screen::new(&clock);
        answer.show(&mut screen);
        print(&screen.out)?;
        let _ = io::stderr().write_all(screen.notices.as_bytes());
    }
    let succeeded = answer.succeeded();
    answer.carry_on()?;
    Ok(succeeded)
}

pub(crate) fn is_verb(word: &str) -> bool {
    word == "help"
        || inventory::iter::<Entry>
            .into_iter()
            .any(|entry| entry.name.split(' ').next() == Some(word))
}

/// Turns the name of one of the owner's tools into the verb that runs it.
pub(crate) fn resolve(words: &[String], config: &crate::config::Config) -> Vec<String> {
    let Some((name, rest)) =
        words.split_first().filter(|(name, _)| config.tools.contains_key(*name) && !is_verb(name))
    else {
        return words.to_vec();
    };
    let (rest, format) = rest.split_at(
        rest.len() - if rest.ends_with(&["--format".into(), "json".into()]) { 2 } else { 0 },
    );
    [&["tool".into(), name.clone()], format, &["--".into()], rest].concat()
}

/// The words of a command that the owner has written in a file, with or without `hub` before it.
pub(crate) fn split(line: &str) -> Vec<String> {
    line.split_whitespace().skip_while(|word| *word == "hub").map(Into::into).collect()
}

/// Runs a verb from words that did not come through a shell: a saved query's, a form's, a chat's.
pub fn call(caller: Caller, words: &[String], context: &Context) -> Result<Answer> {
    let (entry, arguments) = parse(words)?;
    entry.call(caller, &arguments, context)
}

/// Wrong usage, and a request for help, are a [`Usage`] with the text that a terminal would show.
pub fn parse(words: &[String]) -> Result<(&'static Entry, ArgMatches)> {
    let arguments: Vec<OsString> =
        ["hub"].into_iter().chain(words.iter().map(String::as_str)).map(Into::into).collect();
    let matches = matches(arguments).map_err(|error| {
        Usage(error.to_string().trim().trim_start_matches("error: ").to_owned())
    })?;
    let (entry, arguments) = chosen(&matches).ok_or_else(|| Usage("name a verb".into()))?;
    Ok((entry, arguments.clone()))
}

fn matches(arguments: Vec<OsString>) -> Result<ArgMatches, clap::Error> {
    // Setting up every verb's options would take a tenth of a search's time.
    let first = arguments.get(1).and_then(|word| word.to_str());
    let named: Vec<_> = registry::entries()
        .into_iter()
        .filter(|entry| entry.name.split(' ').next() == first)
        .collect();
    let command = if named.is_empty() { command() } else { command_of(named) };
    let arguments = protect_text(&command, arguments);
    // The text now follows `--`, so an unknown option is an error again.
    let strict =
        command.mut_subcommands(|verb| verb.mut_args(|one| one.allow_hyphen_values(false)));
    strict.try_get_matches_from(arguments)
}

fn chosen(matches: &ArgMatches) -> Option<(&'static Entry, &ArgMatches)> {
    let (first, arguments) = matches.subcommand()?;
    let (name, arguments) =
        arguments.subcommand().map_or((first.to_owned(), arguments), |(second, inner)| {
            (format!("{first} {second}"), inner)
        });
    Some((registry::entries().into_iter().find(|entry| entry.name == name)?, arguments))
}

fn print_failure(message: &str) {
    let _ = print(format!("{}\n", serde_json::json!({ "ok": false, "error": message })).as_bytes());
}

/// A reader that has seen enough, such as `head`, is no failure.
fn print(bytes: &[u8]) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}

/// Lets free text start with a dash, as in `hub search tax -from:bank --limit 5`, by moving the
/// options in front of it. clap alone would either refuse the dash or take the options as text.
fn protect_text(root: &Command, arguments: Vec<OsString>) -> Vec<OsString> {
    let verb = arguments
        .iter()
        .enumerate()
        .skip(1)
        .find_map(|(at, word)| Some((at, root.find_subcommand(word)?)));
    let Some((at, verb)) =
        verb.filter(|(_, verb)| verb.get_positionals().any(Arg::is_allow_hyphen_values_set))
    else {
        return arguments;
    };
    let (mut options, mut text) = (arguments[..=at].to_vec(), vec![OsString::from("--")]);
    let mut words = arguments.into_iter().skip(at + 1);
    while let Some(word) = words.next() {
        let lossy = word.to_string_lossy().into_owned();
        let name = lossy.strip_prefix("--").and_then(|rest| rest.split('=').next());
        if lossy == "--" {
            text.extend(&mut words);
        } else if lossy == "-h"
            || name.is_some_and(|name| name.starts_with(char::is_alphabetic) && !name.contains(' '))
        {
            let known = verb
                .get_arguments()
                .chain(root.get_arguments())
                .find(|option| option.get_long().is_some_and(|long| Some(long) == name));
            options.push(word);
            if known.is_some_and(|option| option.get_action().takes_values())
                && !lossy.contains('=')
            {
                options.extend(words.next());
            }
        } else {
            text.push(word);
        }
    }
    [options, text].concat()
}
