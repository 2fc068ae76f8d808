//! The `iptables` states that add and remove rules.

use brine_runtime::prelude::*;
use brine_toolkit::tool;
use brine_value::FromValue;

use super::chain_states::Subject;
use super::rule::Rule;
use super::{Chain, Destination, Family};
use crate::{changed, take_required};

pub static STATES: Module = Module::new("iptables", &[&APPEND, &DELETE, &INSERT]).when(super::has_functions);

#[derive(Clone, Copy, PartialEq)]
enum Verb {
    Append,
    Insert,
    Delete,
}

/// One rule to add or remove.
struct Edit {
    verb: Verb,
    name: String,
    chain: Chain,
    position: Option<i64>,
    words: Vec<String>,
    /// The command, as comments show it.
    line: String,
    destination: Option<Destination>,
}

impl Edit {
    fn new(view: &View, verb: Verb, subject: Subject, keywords: &Dict) -> Result<Self> {
        let Subject { name, table, family } = subject;
        let chain = Chain { family, table, name: take_required(keywords, "chain")? };
        let position = match verb {
            Verb::Insert => Some(take_required(keywords, "position")?),
            _ => keywords.remove("position").map(i64::from_value).transpose()?,
        };
        let rule = Rule::build(keywords)?;
        if rule.words.is_empty() && (verb != Verb::Delete || position.is_none()) {
            bail!(Invocation, "Error: Rule needs to be specified");
        }
        let letter = match verb {
            Verb::Append => "A",
            Verb::Insert => "I",
            Verb::Delete => "D",
        };
        let shown_position = position.map(|position| position.to_string()).unwrap_or_default();
        let line = rule.command_line(view, &chain, letter, &shown_position)?.trim().into();
        let destination = Destination::new(family, keywords.get("save"));
        Ok(Self { verb, name, chain, position, words: rule.words, line, destination })
    }

    /// An entry of `rules`, which has the arguments of a whole state.
    fn listed(view: &View, verb: Verb, entry: &Dict) -> Result<Self> {
        let keywords = entry.copy();
        let subject = Subject {
            name: take_required(&keywords, "name")?,
            table: keywords.remove("table").map_or(Ok("filter".into()), String::from_value)?,
            family: keywords.remove("family").map_or(Ok(Family::Ipv4), Family::from_value)?,
        };
        Self::new(view, verb, subject, &keywords)
    }

    fn sentence(&self, finding: &str) -> String {
        let Self { name, line, chain: Chain { family, .. }, .. } = self;
        match self.verb {
            Verb::Append => format!("iptables rule for {name} {finding} ({line}) for {family}"),
            _ => format!("iptables rule for {name} {finding} for {family} ({line})"),
        }
    }

    fn plan(self, view: &View) -> Result<Plan> {
        let is_present = || self.chain.has_rule(view, &self.words);
        let finding = match self.verb {
            Verb::Delete if self.position.is_some() || is_present()? => "needs to be deleted",
            Verb::Delete => return Ok(Plan::satisfied(self.sentence("already absent"))),
            _ if is_present()? => return self.plan_saving(view),
            _ => "needs to be set",
        };
        Ok(Plan::change(Outcome::pending(self.sentence(finding)), move |context| self.apply(context)))
    }

    /// A rule that is live may still be missing from the file. Saving it does not count as a change.
    fn plan_saving(mut self, view: &View) -> Result<Plan> {
        let comment = self.sentence("already set");
        let destination = match self.destination.take() {
            Some(destination) if !destination.is_current(view)? => destination,
            _ => return Ok(Plan::satisfied(comment)),
        };
        Ok(Plan::change(Outcome::succeeded(format!("{comment}\nThe rules would be saved")), move |context| {
            Ok(Outcome::succeeded(format!("{comment}\nSaved {}", self.save(context, &destination)?)))
        }))
    }

    /// Returns the end of the comment.
    fn save(&self, context: &Context, destination: &Destination) -> Result<String> {
        let written = destination.save(context)?;
        Ok(format!("iptables rule {} for {}\n{}\n{written}", self.name, self.chain.family, self.line))
    }

    fn apply(&self, context: &Context) -> Result<Outcome> {
        let Self { name, line, chain, words, .. } = self;
        let (family, deletes) = (chain.family, self.verb == Verb::Delete);
        let output = match (self.verb, self.position) {
            (Verb::Insert, Some(position)) => chain.insert(context, position, words),
            (Verb::Delete, Some(position)) => chain.change(context, "-D", &[position.to_string()]),
            (Verb::Delete, None) => chain.change(context, "-D", words),
            _ => chain.change(context, "-A", words),
        }?;
        if !output.succeeded() {
            let verb = if deletes { "delete" } else { "set" };
            let end = if self.verb == Verb::Append { format!(" for {family}") } else { String::new() };
            let sentence =
                format!("Failed to {verb} iptables rule for {name}.\nAttempted rule was {line}{end}");
            return Ok(tool::failure(sentence, &output));
        }
        let comment = match &self.destination {
            Some(file) if deletes => format!("Deleted and saved {}", self.save(context, file)?),
            Some(file) => format!("Set and saved {}", self.save(context, file)?),
            None if deletes => format!("Delete iptables rule for {name} {line}"),
            None => format!("Set iptables rule for {name} to: {line} for {family}"),
        };
        Ok(changed(name, comment))
    }
}

fn plan(view: &View, verb: Verb, subject: Subject, Keywords(keywords): Keywords) -> Result<Plan> {
    let Some(rules) = keywords.get("rules") else {
        return Edit::new(view, verb, subject, &keywords)?.plan(view);
    };
    let entries = Vec::<Dict>::from_value(rules)?;
    let (mut previews, mut destinations) = (Vec::new(), Vec::new());
    for entry in &entries {
        let mut edit = Edit::listed(view, verb, entry)?;
        destinations.extend(edit.destination.take().filter(|file| !destinations.contains(file)));
        previews.push(edit.plan(view)?.preview().0);
    }
    Ok(Plan::change(combine(previews), move |context| {
        // Each is planned afresh, since an earlier one may have added the same rule.
        let apply = |entry| {
            Edit { destination: None, ..Edit::listed(context, verb, entry)? }.plan(context)?.apply(context)
        };
        let outcomes = entries.iter().map(apply).collect::<Result<_>>()?;
        for destination in destinations {
            if !destination.is_current(context)? {
                destination.save(context)?;
            }
        }
        Ok(combine(outcomes))
    }))
}

fn combine(outcomes: Vec<Outcome>) -> Outcome {
    let any = |result| outcomes.iter().any(|outcome| outcome.result == result);
    let result = if any(Some(false)) { Some(false) } else { (!any(None)).then_some(true) };
    let comments: Vec<_> = outcomes.iter().map(|outcome| outcome.comment.as_str()).collect();
    let names: Vec<_> = outcomes.iter().filter_map(|outcome| outcome.changes.get("locale")).collect();
    let changes = if names.is_empty() {
        Dict::new()
    } else {
        dict! { "locale" => names }
    };
    Outcome::new(result, comments.join("\n")).with_changes(changes)
}

/// Adds a rule at the end of a `chain`, unless it is there. The other arguments are those of
/// `iptables.build_rule`. `save` is `True` or a file to which the rules are written. `rules` is a list of dicts,
/// each with the arguments of one such state.
///
///     ssh:
///       iptables.append:
///         - chain: INPUT
///         - protocol: tcp
///         - dport: 22
///         - jump: ACCEPT
#[state]
fn append(view: &View, #[group] subject: Subject, kwargs: Keywords) -> Result<Plan> {
    plan(view, Verb::Append, subject, kwargs)
}

/// As `iptables.append`, at a `position`: 1 is first, and -1 is before the last.
///
///     loopback:
///       iptables.insert:
///         - chain: INPUT
///         - position: 1
///         - if: lo
///         - jump: ACCEPT
#[state]
fn insert(view: &View, #[group] subject: Subject, kwargs: Keywords) -> Result<Plan> {
    plan(view, Verb::Insert, subject, kwargs)
}

/// Removes a rule, described as for `iptables.append`. With `position`, every run removes whichever rule is there.
///
///     telnet:
///       iptables.delete:
///         - chain: INPUT
///         - protocol: tcp
///         - dport: 23
///         - jump: ACCEPT
#[state]
fn delete(view: &View, #[group] subject: Subject, kwargs: Keywords) -> Result<Plan> {
    plan(view, Verb::Delete, subject, kwargs)
}
