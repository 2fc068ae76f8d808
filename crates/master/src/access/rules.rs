//! Reads the entries of `peer`, `peer_run`, `publisher_acl` and `external_auth`. Whatever is malformed grants nothing.

use std::collections::{BTreeSet, HashMap};

use brine_protocol::Call;
use brine_protocol::client::Library;
use brine_text::regex::{Flags, Regex};
use brine_value::Data;
use brine_yaml::argument::split_keyword;
use parking_lot::Mutex;

use crate::runners::family;

/// The entries that apply to one minion or user.
#[derive(Default)]
pub(super) struct Rules {
    entries: Vec<Data>,
    /// A listing asks about each job in turn.
    compiled: Mutex<HashMap<String, Option<Regex>>>,
}

/// Where the rules allow one call.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Grant {
    pub on_any_target: bool,
    /// Compound targets, within any one of which the job may go.
    pub within: Vec<Data>,
}

impl Rules {
    pub fn new(entries: &Data) -> Self {
        Self { entries: entries.as_list().unwrap_or_default().to_vec(), ..Self::default() }
    }

    /// `setting` maps expressions on ids to lists of entries.
    pub fn of_minion(setting: &Data, id: &str) -> Self {
        let rules = Self::default();
        let own = setting.as_map().unwrap_or_default().iter().filter(|(ids, _)| rules.starts_like(ids, id));
        let entries = own.flat_map(|(_, entries)| entries.as_list().unwrap_or_default()).cloned().collect();
        Self { entries, ..rules }
    }

    pub fn on_minions(&self, call: &Call) -> Grant {
        self.grant(|entry| self.allows(entry, &call.function, call))
    }

    /// Where they allow anything at all.
    pub fn on_minions_at_all(&self) -> Grant {
        self.grant(|_| true)
    }

    /// `@runner` and `@wheel` stand for a whole library, and any other such name for one module of either.
    pub fn on_master(&self, library: Library, call: &Call) -> bool {
        let Some((module, function)) = call.function.split_once('.') else { return false };
        self.entries.iter().any(|entry| {
            let (name, functions) = match entry.as_map() {
                Some([(name, functions)]) => (name, Some(functions.one_or_many())),
                _ => (entry, None),
            };
            let allows = |name| functions.is_none_or(|all| all.iter().any(|it| self.allows(it, name, call)));
            (names_library(name, library) && allows(&call.function))
                || (group(name) == Some(module) && allows(function))
        })
    }

    /// Whoever may run every runner can do all that the master can.
    pub fn are_boundless(&self) -> bool {
        self.entries.iter().any(|entry| names_library(entry, Library::Runner))
    }

    fn grant(&self, allows: impl Fn(&Data) -> bool) -> Grant {
        let mut grant = Grant::default();
        for entry in &self.entries {
            match entry.as_map() {
                None => {
                    grant.on_any_target |= entry.as_str().is_some() && group(entry).is_none() && allows(entry)
                }
                Some([(target, functions)])
                    if is_target(target) && functions.one_or_many().iter().any(&allows) =>
                {
                    grant.on_any_target |= target.as_str() == Some("*");
                    grant.within.push(target.clone());
                }
                Some(_) => {}
            }
        }
        grant
    }

    /// An expression on functions, alone or mapped to the forms that their arguments may take.
    fn allows(&self, entry: &Data, function: &str, call: &Call) -> bool {
        match entry.as_map() {
            None => entry.as_str().is_some() && self.starts_like(entry, function),
            Some([(functions, forms)]) => {
                self.starts_like(functions, function)
                    && forms.one_or_many().iter().any(|form| self.fits(form, call))
            }
            Some(_) => false,
        }
    }

    fn fits(&self, form: &Data, call: &Call) -> bool {
        let is_strict = is_strict(form);
        let accepts = |pattern: &Data, given: Option<&Data>| {
            given.is_some_and(|given| {
                *pattern == Data::None || self.matches(pattern, &given.to_string(), is_strict)
            })
        };
        // A Salt minion takes `name=value` for a keyword, and moves the next argument into its place.
        let placed = |index: usize| {
            call.positional.get(index).filter(|it| it.as_str().and_then(split_keyword).is_none())
        };
        let named =
            |name: &Data| call.named.iter().find(|(key, _)| name.as_str() == Some(&**key)).map(|(_, it)| it);
        if is_strict && !names_every_argument(form, call) {
            return false;
        }
        form.as_map().is_some_and(|parts| {
            parts.iter().all(|(part, wanted)| match (part.as_str(), wanted.as_list(), wanted.as_map()) {
                (Some("args"), Some(patterns), _) => {
                    patterns.iter().enumerate().all(|(index, it)| accepts(it, placed(index)))
                }
                (Some("kwargs"), _, Some(patterns)) => {
                    patterns.iter().all(|(name, it)| accepts(it, named(name)))
                }
                (Some("strict"), ..) => wanted.as_bool().is_some(),
                _ => false,
            })
        })
    }

    /// As Python's `re.match`, which is anchored at the start only.
    pub fn starts_like(&self, pattern: &Data, text: &str) -> bool {
        self.matches(pattern, text, false)
    }

    fn matches(&self, pattern: &Data, text: &str, is_whole: bool) -> bool {
        let compile = |pattern: &String| {
            Regex::new(pattern, Flags::default())
                .inspect_err(|_| log::error!("Invalid regular expression: {pattern}"))
                .ok()
        };
        pattern.as_str() == Some(".*") || {
            let regex = self.compiled.lock().entry(pattern.to_string()).or_insert_with_key(compile).clone();
            regex.is_some_and(|regex| {
                matches!(if is_whole { regex.full_match(text) } else { regex.match_start(text) }, Ok(Some(_)))
            })
        }
    }
}

pub(super) fn is_strict(form: &Data) -> bool {
    form.get("strict") == Some(&Data::Bool(true))
}

fn names_every_argument(form: &Data, call: &Call) -> bool {
    call.positional.len() <= form.get("args").and_then(Data::as_list).unwrap_or_default().len()
        && call
            .named
            .iter()
            .all(|(name, _)| form.get("kwargs").is_some_and(|named| named.get(name).is_some()))
}

/// One function, with no keyword that is Salt's own, given twice or hidden in a marked dict: the rules must judge the
/// very call that will run.
pub(super) fn is_plain(call: &Call) -> bool {
    let mut seen = BTreeSet::new();
    call.function.chars().all(|c| c.is_alphanumeric() || "._-".contains(c))
        && call.named.iter().all(|(name, _)| !name.starts_with("__") && seen.insert(name))
        && call.positional.iter().all(|argument| argument.get("__kwarg__").is_none())
}

/// A call with no arguments, by which to ask whether the rules cover what it would show.
pub(super) fn bare(function: &str) -> Call {
    Call::from_flat(function, &[])
}

fn group(name: &Data) -> Option<&str> {
    name.as_str()?.strip_prefix('@')
}

fn names_library(name: &Data, library: Library) -> bool {
    group(name).is_some_and(|group| group.strip_suffix('s').unwrap_or(group) == family(library).name())
}

pub(super) fn is_target(name: &Data) -> bool {
    group(name).is_none() && !brine_eauth::is_directory_search(name)
}
