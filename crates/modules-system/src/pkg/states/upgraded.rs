//! The states `pkg.latest` and `pkg.uptodate`.

use brine_runtime::prelude::*;

use super::{Request, brought_by, failed_while};
use crate::fetching::after_fetching;
use crate::pkg::provider;
use crate::pkg::provider::{Options, Versions};
use crate::pkg::transaction::{self, change, install_by_name, names_of, version_in};

/// Up to this many packages are named and not counted.
const SUMMARY_LIMIT: usize = 10;

fn names_in(versions: &Versions) -> Vec<&str> {
    versions.keys().map(String::as_str).collect()
}

fn upgrades_from(installed: &Versions, newer: &Versions) -> Dict {
    newer.iter().map(|(name, version)| (name, change(version_in(installed, name), version))).collect()
}

/// Makes sure that packages are installed at the newest version on offer. It takes the arguments of
/// `pkg.installed`, except for versions and `sources`. A dry run goes by the package lists at hand.
///
///     openssl:
///       pkg.latest:
///         - refresh: True
#[state(order = "name refresh fromrepo skip_verify pkgs watch_flags")]
pub fn latest(view: &View, #[group] request: Request) -> Result<Plan> {
    if request.selection.has_sources() {
        return Ok(Plan::failed("The \"sources\" parameter is not supported."));
    } else if request.selection.is_empty_list() {
        return Ok(Plan::satisfied("No packages to install provided"));
    } else if !request.refresh_is_due(view) {
        return plan_latest(view, request, false);
    }
    Ok(after_fetching(plan_latest(view, request.clone(), true)?, move |context| {
        match transaction::refresh(context, &request.options) {
            Ok(_) => plan_latest(context, request, false),
            Err(error) => {
                failed_while("checking the newest available version of package(s)", error).map(Plan::from)
            }
        }
    }))
}

fn plan_latest(view: &View, request: Request, lists_may_be_stale: bool) -> Result<Plan> {
    let (targets, inventory) =
        (request.by_real_names(view, request.targets(view)?)?, provider(view)?.inventory(view)?);
    let mut names = names_of(&targets);
    let mut newer = transaction::newer_versions(view, &names, &request.options)?;
    let is_unknown = |name: &&str| !newer.contains_key(*name) && !inventory.installed.contains_key(*name);
    let unknown: Vec<_> = names.iter().copied().filter(is_unknown).collect();
    if !unknown.is_empty() && !lists_may_be_stale {
        let problems: Vec<_> =
            unknown.iter().map(|name| format!("No information found for '{name}'.")).collect();
        return Ok(Plan::failed(problems.join(" ")));
    }
    newer.extend(unknown.into_iter().map(|name| (name.into(), "installed".into())));
    names.sort_unstable();
    newer.retain(|name, _| names.binary_search(&name.as_str()).is_ok());
    if newer.is_empty() {
        return Ok(Plan::satisfied(match names.len() {
            0 | 1 => format!("Package {} is already up-to-date", names.concat()),
            2..=SUMMARY_LIMIT => format!("All packages are up-to-date ({}).", names.join(", ")),
            count => format!("All {count} packages are up-to-date."),
        }));
    }
    let current: Vec<_> =
        names.into_iter().filter(|name| !newer.contains_key(*name)).map(String::from).collect();
    let with_version = |name: &String| format!("{name} ({})", version_in(&inventory.installed, name));
    let comment = format!(
        "The following packages would be installed/upgraded: {}{}",
        names_in(&newer).join(", "),
        mention_current("\n", "are", &Vec::from_iter(current.iter().map(with_version))),
    );
    let preview = Outcome::pending(comment).with_changes(upgrades_from(&inventory.installed, &newer));
    let expected = brought_by(names_in(&newer));
    let action = move |context: &Context| {
        install_latest(context, &request, &newer, &current)
            .or_else(|error| failed_while("installing package(s)", error))
    };
    Ok(Plan::change(preview, action).creating(expected))
}

fn mention_current(separator: &str, are: &str, current: &[String]) -> String {
    match current.len() {
        0 => String::new(),
        1..=SUMMARY_LIMIT => {
            format!("{separator}The following packages {are} already up-to-date: {}", current.join(", "))
        }
        count => format!("{separator}{count} packages {are} already up-to-date"),
    }
}

fn install_latest(
    context: &Context,
    request: &Request,
    newer: &Versions,
    current: &[String],
) -> Result<Outcome> {
    let changes = install_by_name(context, newer.keys(), &request.options)?.into_answer()?;
    let inventory = provider(context)?.inventory(context)?;
    let (done, failed): (Vec<_>, Vec<_>) =
        names_in(newer).into_iter().partition(|name| inventory.installed.get(*name) == newer.get(*name));
    let sentences = [("failed to update", &failed), ("were successfully installed/upgraded", &done)];
    let sentences: Vec<_> = (sentences.iter().filter(|(_, names)| !names.is_empty()))
        .map(|(fate, names)| format!("The following packages {fate}: {}", names.join(", ")))
        .collect();
    let comment = match failed.as_slice() {
        [only] if changes.is_empty() => format!("Package {only} failed to update."),
        _ => sentences.join(" "),
    };
    Ok(Outcome::new(Some(failed.is_empty()), comment + &mention_current(" ", "were", current))
        .with_changes(changes))
}

/// Upgrades all packages, or those in `pkgs`, if newer versions are on offer. `dist_upgrade` lets it add and
/// remove packages to do so. A dry run goes by the package lists at hand.
///
///     upgrades:
///       pkg.uptodate:
///         - refresh: True
#[state]
pub fn uptodate(
    view: &View,
    _name: Value,
    #[default(false)] refresh: Value,
    pkgs: Option<Vec<String>>,
    #[default(false)] dist_upgrade: bool,
    #[group] options: Options,
    _kwargs: Keywords,
) -> Result<Plan> {
    let Some(refresh) = refresh.as_bool() else {
        return Ok(Plan::failed("refresh must be either True or False"));
    };
    let plan = plan_upgrade(view, pkgs.as_deref(), dist_upgrade, options.clone())?;
    if !refresh {
        return Ok(plan);
    }
    Ok(after_fetching(plan, move |context| {
        transaction::refresh(context, &options)?;
        plan_upgrade(context, pkgs.as_deref(), dist_upgrade, options)
    }))
}

fn plan_upgrade(view: &View, only: Option<&[String]>, may_remove: bool, options: Options) -> Result<Plan> {
    let provider = provider(view)?;
    let mut newer = provider.upgrades(view, may_remove || only.is_some(), &options)?;
    newer.retain(|name, _| only.is_none_or(|only| only.contains(name)));
    if newer.is_empty() {
        return Ok(Plan::satisfied("System is already up-to-date"));
    }
    let changes = upgrades_from(&provider.inventory(view)?.installed, &newer);
    let mut names: Vec<_> = newer.keys().filter(|_| only.is_some()).cloned().collect();
    let plan = Plan::change(
        Outcome::pending("System update will be performed").with_changes(changes),
        move |context| {
            let transaction = transaction::upgrade(context, &names, may_remove, &options)?;
            names.retain(|name| !transaction.changes.contains(name.as_str()));
            let outcome = match names.is_empty() {
                true => Outcome::succeeded("Upgrade ran successfully"),
                false => Outcome::failed(format!(
                    "The following package(s) failed to update: {}",
                    names.join(", ")
                )),
            };
            Ok(transaction.failure().unwrap_or(outcome.with_changes(transaction.changes)))
        },
    );
    Ok(plan.creating(brought_by(names_in(&newer))))
}
