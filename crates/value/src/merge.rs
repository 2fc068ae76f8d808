//! Salt's ways of merging one dict into another.

use std::collections::HashSet;

use foldhash::fast::RandomState;

use crate::limits::MAX_DEPTH;
use crate::{Dict, Value};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strategy {
    /// Dicts merge at every level; anything else is replaced.
    #[default]
    Recurse,
    /// Merges only what the `yamlex` renderer has marked; any other top-level key is replaced whole.
    Aggregate,
    /// A top-level key is replaced whole.
    Overwrite,
    /// The first dict's keys, with both values in a list where the second has the key too.
    List,
    /// As `Recurse`, never merging lists. The pillar compiler reads it as "do not merge at all".
    None,
}

impl Strategy {
    /// `smart` is `recurse`. For a name that Salt does not know, it warns and uses the default.
    pub fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "smart" | "recurse" => Self::Recurse,
            "aggregate" => Self::Aggregate,
            "overwrite" => Self::Overwrite,
            "list" => Self::List,
            "none" => Self::None,
            _ => return None,
        })
    }
}

/// A new dict of `second` over `first`. As in Salt, it shares the values that come from `second`,
/// and `Overwrite` also changes `first`.
pub fn merge(first: &Dict, second: &Dict, strategy: Strategy, merge_lists: bool) -> Dict {
    let merged = match strategy {
        Strategy::List => return pair_up(first, second),
        Strategy::Aggregate => first.copy(),
        Strategy::Recurse | Strategy::None => first.deep_copy(),
        Strategy::Overwrite => {
            let shared = second.pairs().into_iter().filter(|(key, _)| first.contains(key));
            shared.for_each(|(key, value)| first.insert(key, value));
            first.deep_copy()
        }
    };
    merge_into(&merged, second, strategy, merge_lists);
    merged
}

/// As [`merge`], changing `dest` instead of copying it, so that merging many dicts takes linear time.
pub fn merge_into(dest: &Dict, source: &Dict, strategy: Strategy, merge_lists: bool) {
    match strategy {
        Strategy::Recurse => update(dest, source, merge_lists),
        Strategy::None => update(dest, source, false),
        Strategy::Overwrite | Strategy::Aggregate => dest.update(source),
        Strategy::List => dest.update(&pair_up(dest, source)),
    }
}

/// Merges `source` into `dest` at every level. With `merge_lists`, a list gains the items that it lacks.
pub fn update(dest: &Dict, source: &Dict, merge_lists: bool) {
    Updater { merge_lists, merged: HashSet::default() }.update(dest, source, 0);
}

struct Updater {
    merge_lists: bool,
    /// Each pair of dicts is merged once, which bounds the work on cycles and aliases.
    merged: HashSet<(usize, usize), RandomState>,
}

impl Updater {
    fn update(&mut self, dest: &Dict, source: &Dict, depth: usize) {
        for (key, later) in source.pairs() {
            match (dest.get(&key), later) {
                (Some(Value::Dict(earlier)), Value::Dict(later)) if depth < MAX_DEPTH => {
                    if self.merged.insert((earlier.id(), later.id())) {
                        self.update(&earlier, &later, depth + 1);
                    }
                }
                (Some(earlier @ Value::List(_)), Value::List(later)) if self.merge_lists => {
                    dest.insert(
                        key,
                        extended(earlier.deep_copy().to_vec().unwrap_or_default(), later.to_vec()),
                    );
                }
                (_, later) => dest.insert(key, later),
            }
        }
    }
}

/// `items`, then those of `more` that were not among them.
pub fn extended(mut items: Vec<Value>, more: Vec<Value>) -> Vec<Value> {
    let present: HashSet<Value, RandomState> = items.iter().cloned().collect();
    items.extend(more.into_iter().filter(|item| !present.contains(item)));
    items
}

fn pair_up(first: &Dict, second: &Dict) -> Dict {
    let pair = |(key, earlier): (Value, Value)| match second.get(&key) {
        Some(later) => (key, vec![earlier, later].into()),
        None => (key, earlier),
    };
    first.pairs().into_iter().map(pair).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dict;

    #[test]
    fn dicts_that_hold_themselves_merge_in_bounded_time() {
        let [dest, source] = ["first", "second"].map(|name| {
            let dict = dict! { name => true };
            dict.update(&dict! { "left" => &dict, "right" => &dict });
            dict
        });
        update(&dest, &source, true);
        assert!(dest.contains("first") && dest.contains("second"));
    }

    #[test]
    fn the_list_strategy_keeps_only_the_keys_of_the_first() {
        let merged =
            merge(&dict! { "a" => 1, "b" => 2 }, &dict! { "a" => 3, "c" => 4 }, Strategy::List, false);
        assert_eq!(format!("{merged:?}"), "{'a': [1, 3], 'b': 2}");
    }
}
