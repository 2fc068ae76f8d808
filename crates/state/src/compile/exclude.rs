//! `exclude`: leaving out whole files, or single IDs.

use brine_text::glob;
use brine_value::{Str, Value};
use foldhash::{HashMap, HashSet};

use super::first_entry;
use super::high::High;
use super::index::is_pattern;

/// The SLS names and patterns that are left out.
pub fn excluded_files(exclusions: &[Value]) -> HashSet<Str> {
    let files = exclusions.iter().filter_map(|exclusion| match first_entry(exclusion) {
        Some((kind, name)) => (kind == "sls").then(|| name.to_str()),
        None => exclusion.as_str().map(Str::from),
    });
    files.collect()
}

pub fn apply(high: &mut High) {
    if high.exclusions.is_empty() {
        return;
    }
    let (patterns, names): (HashSet<_>, HashSet<_>) =
        excluded_files(&high.exclusions).into_iter().partition(|name| is_pattern(name));
    let entries = high.exclusions.iter().filter_map(first_entry);
    let ids: HashSet<_> = entries.filter(|(kind, _)| kind == "id").map(|(_, id)| id.to_str()).collect();
    let mut verdicts = HashMap::default();
    high.bodies.retain(|id, body| {
        let file_is_excluded = body.home.sls.as_ref().is_some_and(|sls| {
            let matches =
                || names.contains(sls) || patterns.iter().any(|pattern| glob::matches(pattern, sls));
            *verdicts.entry(sls.clone()).or_insert_with(matches)
        });
        !file_is_excluded && !ids.contains(&id.to_str())
    });
}
