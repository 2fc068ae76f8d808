//! Bars the targets that would let a user guess a pillar, one character at a time.

use brine_protocol::TargetSpec;
use brine_protocol::client::Command;
use brine_protocol::survey::Survey;
use brine_text::glob;
use brine_value::Data;

use super::Errand;
use super::judge::{Judged, require};
use super::rules::bare;
use super::user::User;

pub(super) fn check_target(user: &User, target: &TargetSpec) -> Judged<()> {
    check(user, !pillar_patterns(target).is_empty())
}

/// For a runner's command. A pattern that the runner or its orchestration wrote is not the user's guess.
pub(super) fn check_errand(errand: &Errand, command: &Command) -> Judged<()> {
    let target = match command {
        Command::Submit { job } => &job.target,
        Command::Presence { target }
        | Command::ReadCache { target, .. }
        | Command::ClearCache { target, .. }
        | Command::ClearPillarCache { target }
        | Command::ShowPillarCache { target, .. }
        | Command::Survey { survey: Survey::Grains { target, .. } | Survey::Highstates { target, .. } } => {
            target
        }
        _ => return Ok(()),
    };
    check(&errand.user, pillar_patterns(target).iter().any(|pattern| supplies(&errand.arguments, pattern)))
}

fn check(user: &User, guesses: bool) -> Judged<()> {
    let may_read =
        || user.rules.are_boundless() || user.rules.on_minions(&bare("pillar.items")).on_any_target;
    require(!guesses || may_read(), || {
        "a pattern on the pillar needs 'pillar.items' on every minion; give a whole value".into()
    })
}

fn pillar_patterns(target: &TargetSpec) -> Vec<String> {
    let mut words: Vec<String> = match &target.expression {
        Data::List(words) => words.iter().map(Data::to_string).collect(),
        text => text.to_string().split_whitespace().map(String::from).collect(),
    };
    words.retain(|word| match &*target.kind {
        "pillar_pcre" => true,
        "pillar" => glob::is_pattern(word),
        "compound" => {
            word.contains('@') && (word.starts_with('J') || (word.starts_with('I') && glob::is_pattern(word)))
        }
        _ => false,
    });
    words
}

/// Whether an argument holds the pattern, or is a pattern that a template has put into it.
fn supplies(argument: &Data, pattern: &str) -> bool {
    match argument {
        Data::List(items) => items.iter().any(|item| supplies(item, pattern)),
        Data::Map(entries) => {
            entries.iter().any(|(name, it)| supplies(name, pattern) || supplies(it, pattern))
        }
        other => {
            let text = other.to_string();
            text.contains(pattern) || (text != "*" && glob::is_pattern(&text) && pattern.contains(&text))
        }
    }
}
