//! `brine complete`: what may come next on a command line, for the scripts that `brine manuals` writes.

mod arguments;
mod line;
mod names;

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::time::Duration;

use brine_value::Result;
use clap::{Arg, Parser};

use self::line::Line;
use super::{COMMANDS, manuals};
use crate::cli::{self, Invocation};

/// A master that is away must not hold the operator's shell.
const TIME_LIMIT: Duration = Duration::from_secs(2);

/// Prints the words that could end a command line, each with a tab and a description if it has one.
#[derive(Parser)]
struct Flags {
    /// For bash, which breaks words at = and : too: print only what replaces this end of the last word
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    replacing: Option<String>,
    /// The command line, up to the cursor
    line: String,
}

/// Descriptions, by word.
type Offers = BTreeMap<String, String>;

pub fn run(invocation: Invocation) -> Result<ExitCode> {
    let Flags { replacing, line } = invocation.parse()?;
    _ = std::thread::Builder::new().spawn(|| {
        std::thread::sleep(TIME_LIMIT);
        std::process::exit(0)
    });
    let (words, last) = line::split(&line);
    let kept = replacing.as_deref().and_then(|end| last.strip_suffix(end)).map_or(0, str::len);
    let offers = offers(&words, &last).unwrap_or_default();
    for (word, description) in offers.iter().filter(|(word, _)| word.starts_with(&last) && is_inert(word)) {
        match description.lines().next().filter(|_| replacing.is_none()) {
            Some(description) => cli::say(format_args!("{word}\t{description}")),
            None => cli::say(&word[kept..]),
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Whoever asks to join a master chooses an id. One that a shell could take for more than a word is not offered.
fn is_inert(word: &str) -> bool {
    word.chars().all(|c| c.is_alphanumeric() || "-_.,:/@+=".contains(c)) && !word.starts_with('=')
}

fn plain(words: impl IntoIterator<Item = impl ToString>) -> Offers {
    words.into_iter().map(|word| (word.to_string(), String::new())).collect()
}

fn after(start: &str, offers: Offers) -> Offers {
    offers.into_iter().map(|(word, description)| (format!("{start}{word}"), description)).collect()
}

/// For a list with commas between, whose last item is being typed.
fn in_list(typed: &str, offers: Offers) -> Offers {
    after(&typed[..typed.rfind(',').map_or(0, |comma| comma + 1)], offers)
}

fn offers(words: &[String], last: &str) -> Result<Offers> {
    let mut commands = COMMANDS.iter().filter(|command| !command.summary.is_empty());
    let program = words.first().map(|path| brine_text::path::basename(path));
    let (command, rest) = match (program, words) {
        (Some("brine"), [_]) => return Ok(commands.map(|it| (it.name.into(), it.summary.into())).collect()),
        (Some("brine"), [_, name, rest @ ..]) => (commands.find(|command| command.name == name), rest),
        (_, [_, rest @ ..]) => (commands.find(|command| command.salt_name == program), rest),
        _ => (None, words),
    };
    let Some(command) = command else { return Ok(Offers::new()) };
    let mut definition = manuals::definition(command);
    definition.build();
    let line = Line::read(command.name, &definition, rest);
    if let Some(flag) = line.open_flag {
        return flag_values(&line, flag, last);
    }
    match last.strip_prefix("--").and_then(|flag| flag.split_once('=')) {
        Some((name, typed)) => match line::long_flag(&definition, name) {
            Some(flag) => Ok(after(&format!("--{name}="), flag_values(&line, flag, typed)?)),
            None => Ok(Offers::new()),
        },
        None if last.starts_with('-') => Ok(flags(&definition)),
        None => positional(&line, &definition, last),
    }
}

fn flags(definition: &clap::Command) -> Offers {
    let spellings = |flag: &Arg| {
        let help = flag.get_help().map(ToString::to_string).unwrap_or_default();
        let names =
            [flag.get_long().map(|long| format!("--{long}")), flag.get_short().map(|it| format!("-{it}"))];
        names.into_iter().flatten().map(move |name| (name, help.clone()))
    };
    definition.get_arguments().filter(|flag| !flag.is_hide_set()).flat_map(spellings).collect()
}

fn flag_values(line: &Line, flag: &Arg, typed: &str) -> Result<Offers> {
    Ok(match (line.command, flag.get_id().as_str()) {
        (_, "output") => plain(brine_output::names()),
        (_, "state_output") => plain(["full", "terse", "mixed", "changes", "filter"]),
        ("key", "list") => plain(["accepted", "unaccepted", "rejected", "denied", "all"]),
        ("key", "accept" | "reject") => in_list(typed, names::keys(line, "unaccepted")?),
        ("key", "delete" | "print" | "finger" | "allow_salt_link") => {
            in_list(typed, names::keys(line, "all")?)
        }
        _ => plain(flag.get_possible_values().iter().map(|value| value.get_name())),
    })
}

fn positional(line: &Line, definition: &clap::Command, last: &str) -> Result<Offers> {
    let roles: Vec<_> = definition.get_positionals().map(|it| it.get_id().as_str()).collect();
    let given = &line.positionals;
    match roles.iter().position(|role| *role == "function") {
        _ if roles.get(given.len()) == Some(&"target") => names::targets(line, last),
        Some(place) if given.len() >= place && line.flag("raw_shell").is_none() => {
            arguments::of_call(line, &given[place..], last)
        }
        _ => Ok(Offers::new()),
    }
}
