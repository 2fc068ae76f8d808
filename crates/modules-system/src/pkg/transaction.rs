//! Installing, removing, upgrading and holding, for functions and states alike.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use brine_host::Output;
use brine_runtime::prelude::*;
use brine_text::glob;

use super::downloads::Downloads;
use super::provider::{Direction, Inventory, Item, Options, Versions};
use super::target::{Matching, Selection, Target};
use super::{Manager, manager, provider};
use crate::arguments::Switch;
use crate::fetching::fetch;
use crate::tool;

/// What changed, which may be something even where there are errors.
pub struct Transaction {
    pub changes: Dict,
    errors: Vec<String>,
    /// What was being done, for the error's sentence.
    activity: &'static str,
}

impl Transaction {
    fn new(activity: &'static str) -> Self {
        Self { changes: Dict::new(), errors: Vec::new(), activity }
    }

    /// Runs one command of the package manager, and sees what it changed.
    pub fn observe(
        context: &Context,
        activity: &'static str,
        options: &Options,
        run: impl FnOnce() -> Result<Output>,
    ) -> Result<Self> {
        let (mut transaction, before) = (Self::new(activity), Baseline::take(context, options)?);
        transaction.note(&run()?);
        transaction.changes = before.changes(context)?;
        Ok(transaction)
    }

    fn note(&mut self, output: &Output) {
        self.errors.extend((!output.succeeded()).then(|| tool::complaint(output)));
    }

    fn describe(&self, details: Dict) -> Option<String> {
        details.insert("errors", self.errors.clone());
        (!self.errors.is_empty())
            .then(|| tool::with_details(&format!("Problem encountered {}", self.activity), details))
    }

    pub fn into_answer(self) -> Result<Dict> {
        match self.describe(dict! { "changes" => &self.changes }) {
            Some(problem) => Err(Error::new(ErrorKind::Execution, problem)),
            None => Ok(self.changes),
        }
    }

    pub fn failure(&self) -> Option<Outcome> {
        Some(Outcome::failed(self.describe(Dict::new())?).with_changes(self.changes.clone()))
    }
}

/// What a transaction's changes are measured against.
enum Baseline {
    Installed(Rc<Inventory>),
    Downloaded(Downloads),
}

impl Baseline {
    fn take(view: &View, options: &Options) -> Result<Self> {
        // With apt, Salt does not count a download as a change.
        Ok(match options.only_download() && manager(view)?.uses_rpm() {
            true => Self::Downloaded(Downloads::find(view, None)?),
            false => Self::Installed(provider(view)?.inventory(view)?),
        })
    }

    fn changes(&self, view: &View) -> Result<Dict> {
        Ok(match self {
            Self::Downloaded(before) => Downloads::find(view, None)?.since(before),
            Self::Installed(before) => {
                differences(&before.installed, &provider(view)?.inventory(view)?.installed)
            }
        })
    }
}

pub fn change(old: impl Into<Value>, new: impl Into<Value>) -> Dict {
    dict! { "old" => old, "new" => new }
}

pub fn version_in<'a>(versions: &'a Versions, name: &str) -> &'a str {
    versions.get(name).map_or("", String::as_str)
}

pub fn differences(old: &Versions, new: &Versions) -> Dict {
    let names: BTreeSet<_> =
        old.keys().chain(new.keys()).filter(|&name| old.get(name) != new.get(name)).collect();
    names.into_iter().map(|name| (name, change(version_in(old, name), version_in(new, name)))).collect()
}

#[derive(Default)]
struct Refreshed(Cell<bool>);

pub fn refresh(context: &Context, options: &Options) -> Result<Value> {
    refresh_if_older(context, options.cache_valid_time, false)
}

pub fn refresh_if_older(context: &Context, max_age: Option<f64>, strict: bool) -> Result<Value> {
    context.cache::<Refreshed>().0.set(true);
    provider(context)?.refresh(context, max_age, strict)
}

/// Has the next state update the package lists, as their sources have changed.
pub fn forget_refresh(view: &View) {
    view.cache::<Refreshed>().0.set(false);
}

/// Unless told otherwise, states refresh the package lists once a run.
pub fn refresh_is_due(view: &View, asked: Option<Switch>) -> bool {
    asked.map_or_else(|| !view.cache::<Refreshed>().0.get(), |asked| asked.0)
}

/// The candidates that are newer than what is installed.
pub fn newer_versions(view: &View, names: &[&str], options: &Options) -> Result<Versions> {
    if names.is_empty() {
        return Ok(Versions::new());
    }
    let provider = provider(view)?;
    let (mut candidates, inventory) = (provider.candidates(view, names, options)?, provider.inventory(view)?);
    candidates.retain(|name, candidate| {
        inventory
            .installed
            .get(name)
            .is_none_or(|installed| provider.compare_versions(installed, candidate).is_lt())
    });
    Ok(candidates)
}

pub struct Installation<'a> {
    pub targets: &'a [Target],
    /// Whether each target's `version` is where to get its file.
    pub from_files: bool,
    pub refresh: bool,
    pub reinstall: bool,
    pub matching: Matching,
    pub options: &'a Options,
}

/// An item, with the name and version that it will have once installed.
struct Resolved {
    name: String,
    version: Option<String>,
    item: Item,
}

impl Installation<'_> {
    pub fn run(&self, context: &Context) -> Result<Transaction> {
        let (provider, mut transaction) = (provider(context)?, Transaction::new("installing package(s)"));
        if self.refresh && !self.is_on_offer(context)? {
            refresh(context, self.options)?;
        }
        let (before, baseline) = (provider.inventory(context)?, Baseline::take(context, self.options)?);
        let (mut batches, mut held, mut reinstalled) = (BTreeMap::<_, Vec<_>>::new(), Vec::new(), Vec::new());
        for Resolved { name, version, item } in self.resolve(context, &mut transaction.errors)? {
            let current = before.installed.get(&name);
            let order = current.zip(version).map(|(current, new)| provider.compare_versions(&new, current));
            let direction = match order {
                Some(order) if order.is_lt() => Direction::Downgrade,
                _ if self.reinstall && current.is_some() && order.is_none_or(|it| it.is_eq()) => {
                    Direction::Reinstall
                }
                _ => Direction::Forward,
            };
            batches.entry(direction).or_default().push(item);
            held.extend(before.held.get(&name).map(String::as_str));
            reinstalled.extend((direction == Direction::Reinstall).then_some(name));
        }
        if !held.is_empty() && !provider.has_selections() && !self.options.update_holds {
            transaction.errors.push(format!(
                "The following package(s) could not be updated because they are being held: {}. Set \
                'update_holds' to True to temporarily unhold these packages so that they can be updated.",
                held.join(", ")
            ));
            return Ok(transaction);
        }
        provider.set_held(context, &held, false)?;
        let installed = batches.iter().try_for_each(|(direction, items)| {
            provider.install(context, items, *direction, self.options).map(|output| transaction.note(&output))
        });
        provider.set_held(context, &held, true)?;
        installed?;
        let (old, new) = (&before.installed, &provider.inventory(context)?.installed);
        transaction.changes = baseline.changes(context)?;
        for name in reinstalled {
            transaction.changes.insert(&name, change(version_in(old, &name), version_in(new, &name)));
        }
        Ok(transaction)
    }

    /// Whether the lists at hand already offer exactly what is asked for.
    fn is_on_offer(&self, view: &View) -> Result<bool> {
        if self.from_files || self.targets.iter().any(|target| target.pinned().is_none()) {
            return Ok(false);
        }
        let candidates = provider(view)?.candidates(view, &names_of(self.targets), self.options)?;
        Ok(self.targets.iter().all(|target| target.pinned() == Some(version_in(&candidates, &target.name))))
    }

    fn resolve(&self, context: &Context, errors: &mut Vec<String>) -> Result<Vec<Resolved>> {
        let provider = provider(context)?;
        if self.from_files {
            let inspect = |target| {
                let path = fetch_source(context, target, self.options)?;
                let (name, version) = provider.inspect(context, &path)?;
                Ok(Resolved { name, version: Some(version), item: Item::File(path) })
            };
            return self.targets.iter().map(inspect).collect();
        }
        let available = available_for(context, self.targets)?;
        let mut resolved = Vec::new();
        for target in self.targets {
            let offered = available.get(&target.name).map_or(&[][..], Vec::as_slice);
            let version = best_match(context, target, offered, self.matching)?.or(target.pinned());
            if let (None, Some(conditions)) = (version, &target.version) {
                let (name, offered) =
                    (&target.name, if offered.is_empty() { "None".into() } else { offered.join(", ") });
                errors.push(format!(
                    "No version matching '{name}{conditions}' could be found (available: {offered})"
                ));
                continue;
            }
            let (name, version) = (target.name.clone(), version.map(String::from));
            resolved.push(Resolved {
                name: name.clone(),
                version: version.clone(),
                item: Item::Named { name, version },
            });
        }
        Ok(resolved)
    }
}

/// Installs packages at whatever version is on offer.
pub fn install_by_name<'a>(
    context: &Context,
    names: impl IntoIterator<Item = &'a String>,
    options: &Options,
) -> Result<Transaction> {
    let targets: &Vec<_> =
        &names.into_iter().map(|name| Target { name: name.clone(), version: None }).collect();
    let matching = Matching { ignore_epoch: None, allow_updates: false };
    Installation { targets, from_files: false, refresh: false, reinstall: false, matching, options }
        .run(context)
}

pub fn names_of<'a>(targets: impl IntoIterator<Item = &'a Target>) -> Vec<&'a str> {
    targets.into_iter().map(|target| target.name.as_str()).collect()
}

/// The versions on offer of those targets that are particular about theirs.
pub fn available_for(view: &View, targets: &[Target]) -> Result<BTreeMap<String, Vec<String>>> {
    let particular = names_of(targets.iter().filter(|target| target.version.is_some()));
    if particular.is_empty() { Ok(BTreeMap::new()) } else { provider(view)?.available(view, &particular) }
}

pub fn best_match<'a>(
    view: &View,
    target: &Target,
    offered: &'a [String],
    matching: Matching,
) -> Result<Option<&'a str>> {
    for version in offered {
        if target.accepts(provider(view)?, version, Matching { allow_updates: false, ..matching })? {
            return Ok(Some(version));
        }
    }
    Ok(None)
}

/// The path on this machine of a target from `sources`.
pub fn fetch_source(context: &Context, target: &Target, options: &Options) -> Result<String> {
    let (name, source) = (&target.name, target.source());
    if source.starts_with('/') {
        return Ok(source.into());
    } else if !source.contains("://") {
        bail!(Invocation, "Path {source} for package {name} is either not absolute or an invalid protocol");
    }
    match fetch(context, source, options.saltenv.clone())? {
        Some(path) => Ok(path),
        None => bail!(Execution, "Unable to cache source {source} for package {name}"),
    }
}

/// Removes the packages that match `patterns` and are there.
pub fn remove(context: &Context, patterns: &[&str], purge: bool, options: &Options) -> Result<Transaction> {
    let (provider, mut transaction) = (provider(context)?, Transaction::new("removing package(s)"));
    let before = provider.inventory(context)?;
    let present = before.installed.keys().chain(before.removed.keys().filter(|_| purge));
    let names: Vec<_> =
        present.filter(|name| patterns.iter().any(|it| glob::matches(it, name))).cloned().collect();
    if names.is_empty() {
        return Ok(transaction);
    }
    transaction.note(&provider.remove(context, &names, purge, options)?);
    let after = provider.inventory(context)?;
    transaction.changes = differences(&before.installed, &after.installed);
    if purge && provider.has_selections() {
        let removed = differences(&before.removed, &after.removed);
        transaction.changes = dict! { "removed" => removed, "installed" => transaction.changes };
    }
    Ok(transaction)
}

pub fn upgrade(
    context: &Context,
    names: &[String],
    may_remove: bool,
    options: &Options,
) -> Result<Transaction> {
    let run = || provider(context)?.upgrade(context, names, may_remove, options);
    Transaction::observe(context, "upgrading packages", options, run)
}

/// How one package stands against being held, or not held.
pub fn preview_hold(view: &View, name: &str, held: bool) -> Result<Outcome> {
    let inventory = provider(view)?.inventory(view)?;
    let wanted = if held { "set to be held" } else { "set not to be held" };
    Ok(if inventory.held.contains(name) != held {
        Outcome::pending(format!("Package {name} is {wanted}."))
    } else if !held && !provider(view)?.has_selections() {
        let free = if manager(view)? == Manager::Zypper { "was already unheld" } else { "is not being held" };
        Outcome::succeeded(format!("Package {name} {free}."))
    } else if held || inventory.installed.contains_key(name) || inventory.removed.contains_key(name) {
        Outcome::succeeded(format!("Package {name} is already {wanted}."))
    } else {
        Outcome::failed(format!("Package {name} does not have a state."))
    })
}

/// A hold keeps the version that is installed, whichever the user names.
pub fn warn_of_unheld_versions(view: &View, selection: &Selection, targets: &[Target]) -> Result<()> {
    let (provider, exactly) = (provider(view)?, Matching { ignore_epoch: None, allow_updates: false });
    for target in targets.iter().filter(|target| target.version.is_some() && !selection.has_sources()) {
        let inventory = provider.inventory(view)?;
        match inventory.installed.get(&target.name) {
            Some(version) if target.accepts(provider, version, exactly)? => {}
            _ => log::warn!(
                "The 'version' in the hold of {target} is ignored: a hold keeps what is installed. To hold \
                 another version, use pkg.installed with 'version' and 'hold'"
            ),
        }
    }
    Ok(())
}

pub fn set_hold(context: &Context, name: &str, held: bool) -> Result<Outcome> {
    let preview = preview_hold(context, name, held)?;
    if preview.result.is_some() {
        return Ok(preview);
    }
    provider(context)?.set_held(context, &[name], held)?;
    let (unheld, released) =
        if provider(context)?.has_selections() { ("install", "being held") } else { ("", "held") };
    Ok(match (preview_hold(context, name, held)?.result, held) {
        (None, _) => Outcome::failed(format!("Package {name} is not known to the package manager.")),
        (_, true) => Outcome::succeeded(format!("Package {name} is now being held."))
            .with_changes(change(unheld, "hold")),
        (_, false) => Outcome::succeeded(format!("Package {name} is no longer {released}."))
            .with_changes(change("hold", unheld)),
    })
}

/// A hold's outcome, in the shape that `pkg.hold` returns for each package.
pub fn describe_hold(name: &str, outcome: &Outcome) -> Dict {
    dict! { "name" => name, "changes" => &outcome.changes, "result" => outcome.result, "comment" => &outcome.comment }
}
