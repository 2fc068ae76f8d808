//! The `pkg` functions that every provider has.

use brine_runtime::prelude::*;
use brine_text::glob;
use brine_value::FromValue;

use super::provider::Options;
use super::target::{Matching, Selection, without_epoch};
use super::transaction::{self, Installation, names_of, version_in};
use super::{advisories, provider};
use crate::arguments::{Switch, warn_of_unused};

pub fn texts(Rest(names): Rest) -> Result<Vec<String>> {
    names.into_iter().map(String::from_value).collect()
}

/// Asked about one package, Salt answers without a dict.
pub fn unwrap_single(answers: Dict) -> Value {
    match answers.values().as_slice() {
        [only] => only.clone(),
        _ => answers.into(),
    }
}

fn shown(version: Option<&String>, as_list: Switch) -> Value {
    if as_list.0 {
        List::from_iter(version.into_iter().flat_map(|all| all.split(','))).into()
    } else {
        version.map_or("", String::as_str).into()
    }
}

/// Returns the version of every installed package. `removed` lists instead those that left their
/// configuration behind, and `purge_desired` those that are marked to be purged.
///
///     salt '*' pkg.list_pkgs
#[function]
pub fn list_pkgs(
    view: &View,
    #[default(false)] versions_as_list: Switch,
    #[default(false)] removed: Switch,
    #[default(false)] purge_desired: Switch,
    kwargs: Keywords,
) -> Result<Dict> {
    warn_of_unused(view, &kwargs);
    let inventory = provider(view)?.inventory(view)?;
    let versions = match (removed.0, purge_desired.0) {
        (true, _) => &inventory.removed,
        (_, true) => &inventory.doomed,
        _ => &inventory.installed,
    };
    Ok(versions.iter().map(|(name, version)| (name, shown(Some(version), versions_as_list))).collect())
}

/// Returns the installed version of a package, or an empty string. Several names, or one with `*`, give a dict.
///
///     salt '*' pkg.version nginx
#[function]
pub fn version(
    view: &View,
    names: Rest,
    #[default(false)] versions_as_list: Switch,
    kwargs: Keywords,
) -> Result<Value> {
    warn_of_unused(view, &kwargs);
    let (names, inventory, answers) = (texts(names)?, provider(view)?.inventory(view)?, Dict::new());
    let answer = |name: &String| answers.insert(name, shown(inventory.installed.get(name), versions_as_list));
    for name in &names {
        match name.contains('*') {
            true => inventory.installed.keys().filter(|known| glob::matches(name, known)).for_each(answer),
            false => answer(name),
        }
    }
    Ok(if names.iter().any(|name| name.contains('*')) { answers.into() } else { unwrap_single(answers) })
}

/// Returns -1, 0 or 1 as the first version is older than, the same as or newer than the second.
///
///     salt '*' pkg.version_cmp 1.2-1 1.10-1
#[function]
pub fn version_cmp(
    view: &View,
    pkg1: Value,
    pkg2: Value,
    #[default(false)] ignore_epoch: bool,
    kwargs: Keywords,
) -> Result<i32> {
    warn_of_unused(view, &kwargs);
    let versions = [pkg1.to_str(), pkg2.to_str()];
    let [left, right] = versions.each_ref().map(|it| if ignore_epoch { without_epoch(it) } else { it });
    Ok(provider(view)?.compare_versions(left, right) as i32)
}

/// Drops the architecture from a package's name if it is the machine's own.
///
///     salt '*' pkg.normalize_name zsh:amd64
#[function]
pub fn normalize_name(view: &View, name: &str) -> Result<String> {
    provider(view)?.normalize_name(view, name)
}

/// Updates the package lists, unless they are younger than `cache_valid_time` seconds. Each source
/// gives `True` if it had news, `None` if not and `False` if it failed; with `failhard` that is an error.
///
///     salt '*' pkg.refresh_db
#[function]
pub fn refresh_db(
    context: &Context,
    #[default(0)] cache_valid_time: Option<f64>,
    #[default(false)] failhard: Switch,
    kwargs: Keywords,
) -> Result<Value> {
    warn_of_unused(context, &kwargs);
    transaction::refresh_if_older(context, cache_valid_time, failhard.0)
}

/// Whether to update the package lists first, and how.
#[derive(Params)]
pub struct Refreshing {
    #[default(true)]
    refresh: Switch,
    dist_upgrade: Option<bool>,
    #[group]
    options: Options,
    kwargs: Keywords,
}

impl Refreshing {
    fn begin(&self, context: &Context) -> Result<&Options> {
        warn_of_unused(context, &self.kwargs);
        if self.refresh.0 {
            transaction::refresh(context, &self.options)?;
        }
        Ok(&self.options)
    }
}

/// Returns the version that a package would be installed at or upgraded to, or an empty string if it is
/// up to date. Several names give a dict. `show_installed` gives the version in either case.
///
///     salt '*' pkg.latest_version nginx refresh=False
#[function]
pub fn latest_version(
    context: &Context,
    names: Rest,
    #[default(false)] show_installed: Switch,
    #[group] refreshing: Refreshing,
) -> Result<Value> {
    let names = texts(names)?;
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    if names.is_empty() {
        return Ok("".into());
    }
    let options = refreshing.begin(context)?;
    let versions = match show_installed.0 {
        true => provider(context)?.candidates(context, &names, options)?,
        false => transaction::newer_versions(context, &names, options)?,
    };
    Ok(unwrap_single(names.into_iter().map(|name| (name, version_in(&versions, name))).collect()))
}

/// Says whether a newer version of a package is on offer.
///
///     salt '*' pkg.upgrade_available openssl
#[function]
pub fn upgrade_available(context: &Context, name: &str, #[group] refreshing: Refreshing) -> Result<bool> {
    Ok(!transaction::newer_versions(context, &[name], refreshing.begin(context)?)?.is_empty())
}

/// Returns the new version of every package that can be upgraded. With `dist_upgrade=False`, upgrades that
/// add or remove packages are left out.
///
///     salt '*' pkg.list_upgrades
#[function(order = "refresh dist_upgrade=True")]
pub fn list_upgrades(context: &Context, #[group] refreshing: Refreshing) -> Result<Dict> {
    let may_remove = refreshing.dist_upgrade.unwrap_or(true);
    Ok(provider(context)?.upgrades(context, may_remove, refreshing.begin(context)?)?.into_iter().collect())
}

/// Lists the versions that the repositories offer of these packages, or of all.
///
///     salt '*' pkg.list_repo_pkgs nginx 'python3-*'
#[function]
pub fn list_repo_pkgs(view: &View, args: Rest, kwargs: Keywords) -> Result<Dict> {
    warn_of_unused(view, &kwargs);
    let names = texts(args)?;
    let available = provider(view)?.available(view, &Vec::from_iter(names.iter().map(String::as_str)))?;
    Ok(available.into_iter().collect())
}

/// Upgrades every package, and returns the old and new versions. `dist_upgrade` lets it add and remove
/// packages to do so.
///
///     salt '*' pkg.upgrade dist_upgrade=True
#[function(order = "refresh dist_upgrade=False")]
pub fn upgrade(context: &Context, #[group] refreshing: Refreshing) -> Result<Dict> {
    let may_remove = refreshing.dist_upgrade.unwrap_or(false);
    transaction::upgrade(context, &[], may_remove, refreshing.begin(context)?)?.into_answer()
}

/// Installs packages, and returns the old and new version of all that changed. `name` may hold several, with
/// commas between them. `advisory_ids` installs the updates of those advisories. The state `pkg.installed`
/// explains the other arguments.
///
///     salt '*' pkg.install pkgs='[git, {nginx: 1.22*}]' refresh=True
#[function(
    order = "name refresh fromrepo skip_verify debconf pkgs sources reinstall downloadonly ignore_epoch=False normalize"
)]
pub fn install(
    context: &Context,
    #[default(false)] refresh: Switch,
    #[default(false)] reinstall: bool,
    #[group] mut matching: Matching,
    advisory_ids: Option<Vec<String>>,
    #[group] named: Named,
) -> Result<Dict> {
    let Named { name, selection, options, kwargs } = &named;
    warn_of_unused(context, kwargs);
    if let Some(ids) = advisory_ids.filter(|ids| !ids.is_empty()) {
        if refresh.0 {
            transaction::refresh(context, options)?;
        }
        return advisories::install(context, &ids, options)?.into_answer();
    }
    // A version that is written without its epoch still finds its package.
    matching.ignore_epoch = matching.ignore_epoch.filter(|&ignored| ignored);
    let (targets, from_files) = (&selection.targets(context, name.as_deref())?, selection.has_sources());
    let installation = Installation { targets, from_files, refresh: refresh.0, reinstall, matching, options };
    installation.run(context)?.into_answer()
}

#[derive(Params)]
pub struct Named {
    name: Option<String>,
    #[group]
    selection: Selection,
    #[group]
    options: Options,
    kwargs: Keywords,
}

impl Named {
    fn remove(self, context: &Context, purge: bool) -> Result<Dict> {
        warn_of_unused(context, &self.kwargs);
        let targets = self.selection.targets(context, self.name.as_deref())?;
        transaction::remove(context, &names_of(&targets), purge, &self.options)?.into_answer()
    }

    fn hold(self, context: &Context, held: bool) -> Result<Dict> {
        warn_of_unused(context, &self.kwargs);
        let targets = self.selection.targets(context, self.name.as_deref())?;
        if targets.is_empty() {
            bail!(Invocation, "One of name, pkgs, or sources must be specified.");
        }
        if held {
            transaction::warn_of_unheld_versions(context, &self.selection, &targets)?;
        }
        let hold =
            |name| Ok((name, transaction::describe_hold(name, &transaction::set_hold(context, name, held)?)));
        names_of(&targets).into_iter().map(hold).collect()
    }
}

/// Removes packages, and keeps their configuration. Names may hold `*`.
///
///     salt '*' pkg.remove telnet,ftp
#[function]
pub fn remove(context: &Context, #[group] named: Named) -> Result<Dict> {
    named.remove(context, false)
}

/// Removes packages together with their configuration. Names may hold `*`.
///
///     salt '*' pkg.purge pkgs='[telnet, ftp]'
#[function]
pub fn purge(context: &Context, #[group] named: Named) -> Result<Dict> {
    named.remove(context, true)
}

/// Keeps packages at their versions when the system is upgraded.
///
///     salt '*' pkg.hold postgresql
#[function]
pub fn hold(context: &Context, #[group] named: Named) -> Result<Dict> {
    named.hold(context, true)
}

/// Lets held packages be upgraded again.
///
///     salt '*' pkg.unhold postgresql
#[function]
pub fn unhold(context: &Context, #[group] named: Named) -> Result<Dict> {
    named.hold(context, false)
}
