//! One thing to tell the author of a tree.

use std::collections::BTreeSet;

use brine_value::{Error, Place, Str};
use indexmap::IndexMap;
use indexmap::map::Entry;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Note,
    Warning,
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

#[derive(Debug, PartialEq)]
pub struct Rule {
    /// Users write it in comments and flags, so it never changes.
    pub name: &'static str,
    /// The most that a finding of it can weigh.
    pub severity: Severity,
    pub summary: &'static str,
}

/// A line, or with line 0 a whole file.
#[derive(Clone, Debug)]
pub struct Mark {
    pub place: Place,
    pub label: String,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: &'static Rule,
    pub severity: Severity,
    pub message: String,
    pub fix: String,
    /// Where it is, then other places that have a part in it.
    pub marks: Vec<Mark>,
    /// Those of the master's minions that it holds for.
    pub minions: BTreeSet<Str>,
}

impl Rule {
    pub(crate) fn finding(&'static self, message: impl Into<String>, fix: impl Into<String>) -> Finding {
        let (message, fix) = (message.into(), fix.into());
        Finding {
            rule: self,
            severity: self.severity,
            message,
            fix,
            marks: Vec::new(),
            minions: BTreeSet::new(),
        }
    }

    /// An error's sentence, hint and places. `fix` stands in where it has no hint.
    pub(crate) fn of_error(&'static self, error: &Error, fix: &str) -> Finding {
        let message = error.message().split_whitespace().collect::<Vec<_>>().join(" ");
        self.finding(message, error.hint().unwrap_or(fix)).along(error.places())
    }
}

impl Finding {
    pub(crate) fn at(self, place: Option<Place>) -> Self {
        self.also(place, "")
    }

    pub(crate) fn also(mut self, place: Option<Place>, label: &str) -> Self {
        self.marks.extend(place.map(|place| Mark { place, label: label.into() }));
        self
    }

    /// The first of `places` is where it is, and the others led there.
    pub(crate) fn along(self, places: &[Place]) -> Self {
        const SHOWN: usize = 4;
        let mut named = places.iter().filter(|place| !place.file.is_empty()).take(SHOWN).cloned();
        let first = self.at(named.next());
        named.fold(first, |finding, place| {
            let is_near = finding.place().is_some_and(|first| first.file == place.file);
            finding.also(Some(place), if is_near { "see also" } else { "reached from here" })
        })
    }

    /// Lowers an error to a warning, where it rests on something that is not known.
    pub(crate) fn doubted_if(mut self, is_in_doubt: bool) -> Self {
        if is_in_doubt {
            self.severity = self.severity.min(Severity::Warning);
        }
        self
    }

    pub fn place(&self) -> Option<&Place> {
        self.marks.first().map(|mark| &mark.place)
    }

    /// The text of its line.
    pub(crate) fn line(&self) -> &str {
        self.place().and_then(|place| place.source.as_deref()).unwrap_or_default()
    }

    /// Whether its line prints an expression, so that other grains or pillar could mend it.
    pub(crate) fn is_computed(&self) -> bool {
        self.line().contains("{{")
    }

    /// Whether Jinja writes what follows its line, and so may have left that empty.
    pub(crate) fn is_followed_by_jinja(&self) -> bool {
        let next = self.place().and_then(crate::site::next_line).and_then(|place| place.source);
        next.is_some_and(|line| ["{%", "{{"].iter().any(|it| line.trim_start().starts_with(it)))
    }
}

/// In the order of files and lines, with each finding once.
pub(crate) fn merged(findings: Vec<Finding>) -> Vec<Finding> {
    let mut all: IndexMap<_, Finding> = IndexMap::new();
    for finding in findings {
        let place = finding.place().map(|place| (place.file.clone(), place.line));
        match all.entry((place, finding.rule.name, finding.message.clone())) {
            Entry::Vacant(entry) => drop(entry.insert(finding)),
            Entry::Occupied(entry) => {
                let known = entry.into_mut();
                known.severity = known.severity.max(finding.severity);
                known.minions.extend(finding.minions);
            }
        }
    }
    all.sort_keys();
    all.into_values().collect()
}
