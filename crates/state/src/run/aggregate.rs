//! `aggregate` and `state_aggregate`: one `pkg` state takes on the packages of later ones, so that the package
//! manager runs once. Those still have their turn, and find nothing to do. A state module in Python
//! merges its own states, in `mod_aggregate`.

use std::collections::VecDeque;

use brine_runtime::{Body, Kind, View};
use brine_value::{Dict, FromValue, List, Result, Str, Value, args, dict};
use foldhash::{HashMap, HashSet};

use crate::compile::{Chunk, Index, Program, Requisite, first_entry};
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
    /// The low data of steps still to come, as a `mod_aggregate` left it.
    rewritten: HashMap<usize, Dict>,
}

impl Groups {
    pub fn find(view: &View, program: &Program, order: &[usize]) -> Self {
        let mut groups = Self::default();
        if order.len() < 2 {
            return groups;
        }
        let setting = view.query("config.option", args!["state_aggregate"]).unwrap_or_default();
        let is_eligible = |&step: &usize| {
            let chunk = program.chunk_of(step);
            allows(chunk.low.get("aggregate").as_ref().unwrap_or(&setting), &chunk.module)
                && !program.steps[step].is_check
                && can_share(chunk)
        };
        let steps: Vec<_> = order.iter().copied().filter(is_eligible).collect();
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

    /// The low data of a step, with the work of the later ones in its group that `is_ready` to run.
    pub fn merge(
        &mut self,
        view: &View,
        program: &Program,
        step: usize,
        reports: &Dict,
        is_ready: impl Fn(usize) -> bool,
    ) -> Option<Dict> {
        let chunk = program.chunk_of(step);
        if let Some(group) = self.group_of.remove(&step) {
            if let Some(hook) = hook_of(view, chunk) {
                let steps = [vec![step], self.companions(group, is_ready)].concat();
                if let Err(error) = self.rewrite(view, program, &hook, &steps, reports) {
                    log::error!("Failed to execute aggregate for state {}: {error}", chunk.module);
                }
            } else if &*chunk.module == "pkg" {
                let others = self.companions(group, is_ready);
                return self.merge_packages(program, &chunk.low, &others);
            }
        }
        self.rewritten.remove(&step)
    }

    fn companions(&mut self, group: usize, is_ready: impl Fn(usize) -> bool) -> Vec<usize> {
        let (waiting, is_waiting) = (&mut self.waiting[group], |step| self.group_of.contains_key(&step));
        while waiting.front().is_some_and(|&first| !is_waiting(first)) {
            waiting.pop_front();
        }
        waiting
            .iter()
            .copied()
            .take(MAX_GROUP)
            .filter(|&other| is_waiting(other) && is_ready(other))
            .collect()
    }

    fn merge_packages(&mut self, program: &Program, low: &Dict, others: &[usize]) -> Option<Dict> {
        let mut merged = packages(low);
        let (own_count, mut names) = (merged.len(), merged.iter().map(name_of).collect::<HashSet<_>>());
        for other in others {
            let more = packages(&program.chunk_of(*other).low);
            // Two states may want two versions of one package.
            if !more.iter().any(|package| names.contains(&name_of(package))) {
                self.group_of.remove(other);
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

    /// Shows `steps` to a `mod_aggregate`, which marks those that the first takes on with `__agg__`.
    fn rewrite(
        &mut self,
        view: &View,
        program: &Program,
        hook: &str,
        steps: &[usize],
        reports: &Dict,
    ) -> Result<()> {
        if steps.len() < 2 {
            return Ok(());
        }
        let low_of = |step: &usize| self.rewritten.get(step).unwrap_or(&program.chunk_of(*step).low).clone();
        let lows: List = steps.iter().map(low_of).collect();
        let answer = view.call_extension(Kind::STATES, hook, args![lows, reports])?;
        for (&step, low) in steps.iter().zip(Vec::<Dict>::from_value(answer)?) {
            if low.get("__agg__").is_some_and(|mark| mark.is_true()) {
                self.group_of.remove(&step);
            }
            self.rewritten.insert(step, low);
        }
        Ok(())
    }
}

/// The name of the `mod_aggregate` of a state that is written in Python, if it has one.
fn hook_of(view: &View, chunk: &Chunk) -> Option<String> {
    let is_users = |name: &str| {
        view.registry().states.get(view, name).is_some_and(|it| matches!(it.body, Body::Extension))
    };
    let hook = format!("{}.mod_aggregate", chunk.module);
    (is_users(&format!("{}.{}", chunk.module, chunk.function)) && is_users(&hook)).then_some(hook)
}

fn allows(setting: &Value, module: &str) -> bool {
    let lists_it = |modules: Vec<Value>| modules.iter().any(|listed| listed.as_str() == Some(module));
    matches!(setting, Value::Bool(true)) || setting.to_vec().is_some_and(lists_it)
}

/// A state with a guard, a hold or the like must be judged by itself.
fn can_share(chunk: &Chunk) -> bool {
    let sets_apart = |key: &str| match key {
        "hold" | "reinstall" | "test" | "__prereq__" => true,
        _ => keywords::is_global(key) && !key.starts_with("__") && !HARMLESS.contains(&key),
    };
    let selects_packages = || {
        FUNCTIONS.contains(&&*chunk.function)
            && chunk.low.get(list_argument(&chunk.low)).is_none_or(|list| list.as_list().is_some())
    };
    (&*chunk.module != "pkg" || selects_packages())
        && !chunk.low.keys().iter().any(|key| sets_apart(&key.to_str()))
}

/// The states whose own changes, or failure, another reacts to.
fn observed(program: &Program) -> HashSet<usize> {
    let needs = program.steps.iter().flat_map(|step| &step.needs);
    let mut observed: HashSet<_> = needs
        .filter(|need| !matches!(need.kind, Requisite::Require | Requisite::RequireAny))
        .map(|need| need.step())
        .collect();
    let index = Index::new(&program.chunks);
    for reference in
        program.chunks.iter().filter_map(|it| it.low.get("listen")).flat_map(|it| it.one_or_many())
    {
        let (kind, name) = first_entry(&reference).unwrap_or_else(|| ("id".into(), reference.clone()));
        observed.extend(index.find(&kind.to_str(), &name.to_str()));
    }
    observed
}

/// What states must agree on to be merged.
fn options(chunk: &Chunk) -> (&str, &'static str, Vec<(Str, Str)>) {
    if &*chunk.module != "pkg" {
        return (&chunk.module, "", Vec::new());
    }
    let counts = |key: &str| {
        matches!(key, "fun" | "__env__") || !(keywords::is_global(key) || SELECTION.contains(&key))
    };
    let pairs = chunk.low.pairs().into_iter().map(|(key, value)| (key.to_str(), value));
    let mut options: Vec<_> =
        pairs.filter(|(key, _)| counts(key)).map(|(key, value)| (key, value.to_str())).collect();
    options.sort();
    (&chunk.module, list_argument(&chunk.low), options)
}

fn list_argument(low: &Dict) -> &'static str {
    if low.contains("sources") { "sources" } else { "pkgs" }
}

fn packages(low: &Dict) -> Vec<Value> {
    if let Some(list) = low.get(list_argument(low)) {
        return list.one_or_many();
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
