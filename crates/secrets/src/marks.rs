//! The secrets that one node has met.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use brine_text::glob;
use brine_value::{Data, Str};
use brine_yaml::argument;
use parking_lot::Mutex;

use crate::finder::plain;
use crate::{Finder, forms};

/// Past this, the secrets that have not been met for a while are forgotten.
const MAX_BYTES: usize = 1 << 20;
/// Far longer than a pillar takes to render, so that none loses a part of its secrets.
const A_WHILE: Duration = Duration::from_secs(3600);

/// A process has one logger, which is told of no node. So it looks here, at every set that holds something.
static IN_USE: Mutex<Vec<Weak<Shared>>> = Mutex::new(Vec::new());

/// Clones share their marks. The default marks nothing.
#[derive(Clone, Default)]
pub struct Secrets(Option<Arc<Shared>>);

struct Shared {
    /// `secret_pillar_keys`.
    patterns: Vec<Str>,
    marks: Mutex<Marks>,
}

#[derive(Default)]
struct Marks {
    /// Each with when it was last marked.
    values: HashMap<Vec<u8>, Instant>,
    is_known_to_logger: bool,
    bytes: usize,
    /// Made when it is first needed after a change.
    finder: Option<Finder>,
}

impl Secrets {
    /// `patterns` are globs on paths in the pillar, such as `db:*:password`.
    pub fn new(patterns: Vec<Str>) -> Self {
        Self(Some(Arc::new(Shared { patterns, marks: Mutex::default() })))
    }

    /// With the same patterns, and no marks.
    pub fn fresh(&self) -> Self {
        self.0.as_ref().map_or_else(Self::default, |shared| Self::new(shared.patterns.clone()))
    }

    pub fn has_patterns(&self) -> bool {
        self.0.as_ref().is_some_and(|shared| !shared.patterns.is_empty())
    }

    /// Marks every value in `data`, at any depth.
    pub fn mark(&self, data: &Data) {
        let Some(shared) = self.0.as_ref().filter(|_| data.is_true()) else { return };
        // Held throughout, so that no line is logged between the first mark and the logger's learning of it.
        let (mut in_use, mut marks) = (IN_USE.lock(), shared.marks.lock());
        if !std::mem::replace(&mut marks.is_known_to_logger, true) {
            in_use.retain(|other| other.strong_count() > 0);
            in_use.push(Arc::downgrade(shared));
        }
        marks.add(data, Instant::now());
    }

    /// Marks what lies under the keys that the patterns name.
    pub fn mark_listed(&self, pillar: &Data) {
        if let Some(shared) = self.0.as_ref().filter(|_| self.has_patterns()) {
            let mut listed = Vec::new();
            find_listed(&shared.patterns, pillar, "", &mut listed);
            self.mark(&Data::list(listed));
        }
    }

    /// As [`Self::mark_listed`], for each `pillar` in a call's arguments: at any depth, and as the word `pillar=...`.
    pub fn mark_given(&self, arguments: &Data) {
        match arguments {
            _ if !self.has_patterns() => {}
            Data::List(items) => items.iter().for_each(|item| self.mark_given(item)),
            Data::Map(entries) => {
                for (key, value) in entries.iter() {
                    if key.as_str() == Some("pillar") {
                        self.mark_listed(value);
                    }
                    self.mark_given(value);
                }
            }
            Data::Str(word) if word.contains("pillar") => {
                let Some((name, text)) = argument::split_keyword(word) else { return };
                if let Ok(value @ (Data::Map(_) | Data::List(_))) = argument::parse(text).freeze() {
                    self.mark_given(&Data::map([(name, value)]));
                }
            }
            _ => {}
        }
    }

    /// All the marks, for another process of the same node.
    pub fn all(&self) -> Data {
        self.0.as_ref().map(|shared| shared.marks.lock().all()).unwrap_or_default()
    }

    pub fn finder(&self) -> Finder {
        self.0.as_ref().map(|shared| shared.finder()).unwrap_or_default()
    }
}

impl Shared {
    fn finder(&self) -> Finder {
        let mut marks = self.marks.lock();
        if marks.finder.is_none() {
            marks.finder = Some(Finder::new(&marks.all()));
        }
        marks.finder.clone().unwrap_or_default()
    }
}

impl Marks {
    fn add(&mut self, data: &Data, now: Instant) {
        forms::each_value(data, &mut |secret| {
            if self.values.insert(secret.to_vec(), now).is_none() {
                self.bytes += secret.len();
                self.finder = None;
            }
        });
        if self.bytes > MAX_BYTES && self.finder.is_none() {
            self.values.retain(|_, marked| now.duration_since(*marked) < A_WHILE);
            self.bytes = self.values.keys().map(Vec::len).sum();
        }
    }

    fn all(&self) -> Data {
        if self.values.is_empty() { Data::None } else { Data::list(self.values.keys().cloned().map(plain)) }
    }
}

/// Paths are as `pillar.get` takes them, with an index for an item of a list.
fn find_listed(patterns: &[Str], data: &Data, parent: &str, listed: &mut Vec<Data>) {
    let items = data.as_list().unwrap_or_default().iter().enumerate();
    let entries =
        data.as_map().unwrap_or_default().iter().map(|(key, value)| (format!("{parent}{key}"), value));
    for (path, value) in entries.chain(items.map(|(index, item)| (format!("{parent}{index}"), item))) {
        match patterns.iter().any(|pattern| glob::matches(pattern, &path)) {
            true => listed.push(value.clone()),
            false => find_listed(patterns, value, &(path + ":"), listed),
        }
    }
}

/// Hides the secrets of every node in this process.
pub fn hide_in_log(message: String) -> String {
    let in_use: Vec<_> = IN_USE.lock().iter().filter_map(Weak::upgrade).collect();
    if in_use.is_empty() {
        return message;
    }
    // Together, since the mask for one set's secret could break up a longer one of another's.
    let message = Data::from(message);
    let found = in_use.iter().map(|shared| shared.finder().found_in(&message));
    Finder::new(&Data::list(found)).text(message.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_full_set_forgets_and_only_what_it_has_not_met_lately() {
        let (mut marks, start) = (Marks::default(), Instant::now());
        marks.add(&Data::list(["former", "lasting"]), start);
        marks.add(&"lasting".into(), start + A_WHILE);
        assert_eq!(marks.values.len(), 2);
        marks.add(&"x".repeat(MAX_BYTES).into(), start + A_WHILE);
        assert_eq!(["former", "lasting"].map(|it| marks.values.contains_key(it.as_bytes())), [false, true]);
    }
}
