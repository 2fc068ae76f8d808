//! Bars the targets that would let a user guess a pillar: by a pattern anywhere, or by a whole value out of their reach.

use brine_protocol::TargetSpec;
use brine_protocol::client::Command;
use brine_protocol::survey::Survey;
use brine_text::glob;
use brine_value::Data;

use super::Errand;
use super::judge::{Judged, require};
use super::rules::bare;
use super::user::User;

/// These run any function on any minion, so a guess at a whole value gains their user nothing.
const COMMANDING: [&str; 3] = ["runner.salt.", "runner.state.", "runner.survey."];

/// A word of a target that looks into the pillar.
struct Term {
    text: String,
    is_pattern: bool,
}

pub(super) fn check_target(user: &User, target: &TargetSpec) -> Judged<()> {
    check_patterns(user, &pillar_terms(target))
}

pub(super) fn asks_of_pillar(target: &TargetSpec) -> bool {
    !pillar_terms(target).is_empty()
}

/// For a runner's command. A term that the runner or its orchestration wrote is not the user's guess.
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
    let (Errand { user, runner, arguments }, mut terms) = (errand, pillar_terms(target));
    terms.retain(|term| supplies(arguments, &term.text));
    check_patterns(user, &terms)?;
    let may_ask = || {
        COMMANDING.iter().any(|start| runner.starts_with(start))
            || user.rules.are_boundless()
            || user.rules.on_minions_at_all().on_any_target
    };
    require(terms.is_empty() || may_ask(), || {
        "a runner's target on the pillar needs a permission on every minion, such as 'test.ping'".into()
    })
}

fn check_patterns(user: &User, terms: &[Term]) -> Judged<()> {
    let may_read =
        || user.rules.are_boundless() || user.rules.on_minions(&bare("pillar.items")).on_any_target;
    require(!terms.iter().any(|term| term.is_pattern) || may_read(), || {
        "a pattern on the pillar needs 'pillar.items' on every minion; give a whole value".into()
    })
}

fn pillar_terms(target: &TargetSpec) -> Vec<Term> {
    let words: Vec<String> = match &target.expression {
        Data::List(words) => words.iter().map(Data::to_string).collect(),
        text => text.to_string().split_whitespace().map(String::from).collect(),
    };
    let term = |text: String| {
        let is_term = text.contains('@') && text.starts_with(['I', 'J']);
        let is_pattern = match &*target.kind {
            "pillar_pcre" => true,
            "pillar" => glob::is_pattern(&text),
            "pillar_exact" => false,
            "compound" if is_term => text.starts_with('J') || glob::is_pattern(&text),
            "compound_pillar_exact" if is_term => false,
            _ => return None,
        };
        Some(Term { text, is_pattern })
    };
    words.into_iter().filter_map(term).collect()
}

/// Whether an argument holds the term, or is a pattern that a template has put into it.
fn supplies(argument: &Data, term: &str) -> bool {
    match argument {
        Data::List(items) => items.iter().any(|item| supplies(item, term)),
        Data::Map(entries) => entries.iter().any(|(name, it)| supplies(name, term) || supplies(it, term)),
        other => {
            let text = other.to_string();
            text.contains(term) || (text != "*" && glob::is_pattern(&text) && term.contains(&text))
        }
    }
}
