//! The top files of the pillar. Every environment's file may speak for any environment.

use std::collections::HashSet;

use brine_runtime::{Context, View};
use brine_value::{Dict, Error, ErrorKind, List, Result, Str, Value, dict};
use indexmap::IndexMap;

use super::file::TopFile;
pub(crate) use super::rule::Site;
use super::rule::{Item, Rule};

/// What the top files give a minion in one environment.
#[derive(Default)]
pub(crate) struct Assigned {
    /// Names or globs, each with where it was listed.
    pub names: IndexMap<Str, Site>,
    /// Names listed, for any minion, under `ignore_missing`.
    pub optional: HashSet<Str>,
}

/// Renders the top file of each of `environments`. A file that fails is left out and added to `errors`.
pub(crate) fn load(context: &Context, environments: &[Str], errors: &mut Vec<Error>) -> Vec<TopFile> {
    let location = context.config().text("state_top").unwrap_or_else(|| "top.sls".into());
    let mut files = Vec::new();
    let mut report = |what: &str, error: Error| {
        let sentence = |cause: &str| format!("Rendering {what} failed, render error:\n{cause}");
        errors.push(error.reword(ErrorKind::Render, sentence));
    };
    for saltenv in environments {
        let view = context.with_saltenv(saltenv.clone());
        let fetched = TopFile::fetch(&view, saltenv, &location)
            .and_then(|main| main.map(|main| Ok((main.includes(&view, saltenv)?, main))).transpose());
        let fetched = fetched.unwrap_or_else(|error| {
            report("Primary Top file", error);
            None
        });
        let Some((included, main)) = fetched else { continue };
        files.push(main);
        for name in included {
            match TopFile::include(&view, saltenv, &name) {
                Ok(file) => files.extend(file),
                Err(error) => report(&format!("Top file {name}"), error),
            }
        }
    }
    files
}

/// A later file's target replaces the same target of an earlier one. Then `order` sorts the targets.
fn merge(files: &[TopFile], pillarenv: Option<&str>) -> Result<IndexMap<Str, IndexMap<Value, Rule>>> {
    let mut merged: IndexMap<Str, IndexMap<Value, Rule>> = IndexMap::new();
    let sections = files.iter().flat_map(TopFile::sections);
    for section in sections.filter(|section| pillarenv.is_none_or(|only| only == &*section.saltenv)) {
        let rules = section.rules()?.into_iter().map(|rule| (rule.target.clone(), rule));
        merged.entry(section.saltenv).or_default().extend(rules);
    }
    merged.values_mut().for_each(|rules| rules.sort_by(|_, a, _, b| a.order.cmp(&b.order)));
    Ok(merged)
}

/// The merged top files as data, with every target, whether it matches or not.
pub(crate) fn describe(files: &[TopFile], pillarenv: Option<&str>) -> Result<Dict> {
    let listed = |rule: Rule| {
        let names = rule.items.into_iter().filter_map(|item| match item {
            Item::Sls(name, _) => Some(Value::from(name)),
            Item::Foreign { .. } => None,
        });
        rule.kind
            .map(|kind| Value::from(dict! { "match" => kind }))
            .into_iter()
            .chain(names)
            .collect::<List>()
    };
    let section = |rules: IndexMap<Value, Rule>| {
        Dict::from_iter(rules.into_iter().map(|(target, rule)| (target, listed(rule))))
    };
    Ok(merge(files, pillarenv)?.into_iter().map(|(saltenv, rules)| (saltenv, section(rules))).collect())
}

/// What the merged top files give the minion, by environment.
pub(crate) fn assign(
    view: &View,
    files: &[TopFile],
    pillarenv: Option<&str>,
) -> Result<IndexMap<Str, Assigned>> {
    let mut environments = IndexMap::new();
    for (saltenv, rules) in merge(files, pillarenv)? {
        let mut assigned = Assigned::default();
        for rule in rules.into_values() {
            let applies = rule.applies(view)?;
            for item in rule.items {
                let Item::Sls(name, site) = item else { continue };
                if rule.ignore_missing {
                    assigned.optional.insert(name.clone());
                }
                if applies {
                    assigned.names.entry(name).or_insert(site);
                }
            }
        }
        environments.insert(saltenv, assigned);
    }
    Ok(environments)
}
