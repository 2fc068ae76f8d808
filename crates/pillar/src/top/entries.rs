//! All that a top file lists, for whichever minion, for tools that check or explain it.

use brine_runtime::View;
use brine_value::{Error, Place, Result, Str};

use super::file::TopFile;
use super::rule::{Item, Rule};

/// One target, with what is listed under it.
pub struct Entry {
    pub saltenv: Str,
    pub target: Str,
    /// Whether it takes in the minion at hand, or why it can take in none.
    pub applies: Result<bool>,
    /// `ignore_missing`.
    pub is_optional: bool,
    /// SLS names, or globs of them.
    pub names: Vec<(Str, Option<Place>)>,
}

/// The entries of an environment's top file, and of those that it includes. What cannot be read is left
/// out and added to `errors`.
pub fn entries(view: &View, saltenv: &str, errors: &mut Vec<Error>) -> Vec<Entry> {
    let mut found = Vec::new();
    let files = load(view, saltenv).map_err(|error| errors.push(error)).unwrap_or_default();
    for section in files.iter().flat_map(TopFile::sections) {
        let rules = section.rules().map_err(|error| errors.push(error)).unwrap_or_default();
        found.extend(rules.into_iter().map(|rule| describe(view, section.saltenv.clone(), rule)));
    }
    found
}

fn load(view: &View, saltenv: &str) -> Result<Vec<TopFile>> {
    let location = view.config().text("state_top");
    super::states::load(view, saltenv, location.as_deref().unwrap_or("top.sls"))
}

fn describe(view: &View, saltenv: Str, rule: Rule) -> Entry {
    let applies = rule.try_applies(view);
    let names = rule.items.into_iter().filter_map(|item| match item {
        Item::Sls(name, site) => Some((name, site.place())),
        Item::Foreign { .. } => None,
    });
    let (target, is_optional) = (rule.target.to_str(), rule.ignore_missing);
    Entry { saltenv, target, applies, is_optional, names: names.collect() }
}
