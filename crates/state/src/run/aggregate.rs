//! `aggregate` and `state_aggregate`: one `pkg` state takes on the packages of later ones, so that the package
//! manager runs once. Those still have their turn, and find nothing to do.

use std::collections::VecDeque;

use brine_runtime::View;
use brine_value::{Dict, List, Str, Value, args, dict};
use foldhash::{HashMap, HashSet};

use crate::compile::{Chunk, Index, Program, Requisite, first_entry, listed};
use crate::keywords;

const FUNCTIONS: [&str; 4] = ["installed", "latest", "purged", "removed"];
/// How far ahead a state looks for others.
const MAX_GROUP: usize = 500;
const SELECTION: [&str; 4] = ["name", "pkgs", "sources", "version"];
/// The runner's keywords that make no difference to whether, or how, packages are installed.
const HARMLESS: [&str; 8] =
    ["aggregate", "failhard", "fun", "names", "order", "require", "require_in", "state"];

/// The steps still to come that could share a transaction, in the order of the run.
#[derive(Default)]
pub struct Groups {
    group_of: HashMap<usize, usize>,
    waiting: Vec<VecDeque<usize>>,
}

impl Groups {
    pub fn find(view: &View, program: &Program, order: &[usize]) -> Self {
        let is_eligible = |&step: &usize| !program.steps[step].is_check && can_share(program.chunk_of(step));
        let mut steps: Vec<_> = order.iter().copied().filter(is_eligible).collect();
        let mut groups = Self::default();
        if steps.len() < 2 {
            return groups;
        }
        let setting = view.query("config.option", args!["state_aggregate"]).unwrap_or_default();
        steps.retain(|&step| {
            allows(&program.chunk_of(step).low.get("aggregate").unwrap_or_else(|| setting.clone()))
        });
        let observed = if steps.is_empty() { HashSet::default() } else { observed(program) };
        let mut by_options = HashMap::default();
        for step in steps.into_iter().filter(|step| !observed.contains(step)) {
            let group = *by_options.entry(options(program.chunk_of(step))).or_insert(groups.waiting.len());
            groups.waiting.resize_with(by_options.len(), VecDeque::new);
            groups.waiting[group].push_back(step);
            groups.group_of.insert(step, group);
        }
        groups
    }

    /// The low data of a step, with the packages of the later ones in its group that `is_ready` to run.
    pub fn merge(
        &mut self,
        program: &Program,
        step: usize,
        is_ready: impl Fn(usize) -> bool,
    ) -> Option<Dict> {
        let group = self.group_of.remove(&step)?;
        let (waiting, low) = (&mut self.waiting[group], &program.chunk_of(step).low);
        while waiting.front().is_some_and(|first| !self.group_of.contains_key(first)) {
            waiting.pop_front();
        }
        let mut merged = packages(low);
        let (own_count, mut names) = (merged.len(), merged.iter().map(name_of).collect::<HashSet<_>>());
        for &other in waiting.iter().take(MAX_GROUP).filter(|&&other| is_ready(other)) {
            let more = packages(&program.chunk_of(other).low);
            // Two states may want two versions of one package.
            if !more.iter().any(|package| names.contains(&name_of(package)))
                && self.group_of.remove(&other).is_some()
            {
                names.extend(more.iter().map(name_of));
                merged.extend(more);
            }
        }
        (merged.len() > own_count).then(|| {
            let low = low.copy();
            low.insert(list_argument(&low), List::from_iter(merged));
            low
        })
    }
}

fn allows(setting: &Value) -> bool {
    let lists_pkg = |modules: Vec<Value>| modules.iter().any(|module| module.as_str() == Some("pkg"));
    matches!(setting, Value::Bool(true)) || setting.to_vec().is_some_and(lists_pkg)
}

/// A state with a guard, a hold or the like must be judged by itself.
fn can_share(chunk: &Chunk) -> bool {
    let sets_apart = |key: &str| match key {
        "hold" | "reinstall" | "test" | "__prereq__" => true,
        _ => keywords::is_global(key) && !key.starts_with("__") && !HARMLESS.contains(&key),
    };
    &*chunk.module == "pkg"
        && FUNCTIONS.contains(&&*chunk.function)
        && !chunk.low.keys().iter().any(|key| sets_apart(&key.to_str()))
        && chunk.low.get(list_argument(&chunk.low)).is_none_or(|list| list.as_list().is_some())
}

/// The states whose own changes, or failure, another reacts to.
fn observed(program: &Program) -> HashSet<usize> {
    let needs = program.steps.iter().flat_map(|step| &step.needs);
    let mut observed: HashSet<_> = needs
        .filter(|need| !matches!(need.kind, Requisite::Require | Requisite::RequireAny))
        .map(|need| need.step())
        .collect();
    let index = Index::new(&program.chunks);
    for reference in program.chunks.iter().filter_map(|it| it.low.get("listen")).flat_map(|it| listed(&it)) {
        let (kind, name) = first_entry(&reference).unwrap_or_else(|| ("id".into(), reference.clone()));
        observed.extend(index.find(&kind.to_str(), &name.to_str()));
    }
    observed
}

/// What states must agree on to be merged.
fn options(chunk: &Chunk) -> (&'static str, Vec<(Str, Str)>) {
    let counts = |key: &str| {
        matches!(key, "fun" | "__env__") || !(keywords::is_global(key) || SELECTION.contains(&key))
    };
    let pairs = chunk.low.pairs().into_iter().map(|(key, value)| (key.to_str(), value));
    let mut options: Vec<_> =
        pairs.filter(|(key, _)| counts(key)).map(|(key, value)| (key, value.to_str())).collect();
    options.sort();
    (list_argument(&chunk.low), options)
}

fn list_argument(low: &Dict) -> &'static str {
    if low.contains("sources") { "sources" } else { "pkgs" }
}

fn packages(low: &Dict) -> Vec<Value> {
    if let Some(list) = low.get(list_argument(low)) {
        return listed(&list);
    }
    let (names, version) = (low.get("name").unwrap_or_default().to_str(), low.get("version"));
    let package = |name: &str| match &version {
        Some(version) => Value::from(dict! { name => version }),
        None => name.into(),
    };
    names.split(',').map(package).collect()
}

fn name_of(package: &Value) -> Str {
    first_entry(package).map_or_else(|| package.to_str(), |(name, _)| name.to_str())
}
