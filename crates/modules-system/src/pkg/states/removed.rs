//! The states `pkg.removed` and `pkg.purged`.

use brine_runtime::Expected;
use brine_runtime::prelude::*;

use super::{Request, failed_while};
use crate::pkg::provider;
use crate::pkg::provider::Inventory;
use crate::pkg::transaction::{self, change};

/// Makes sure that packages are not installed. Their configuration stays. With a `version`, others are left alone.
///
///     telnet:
///       pkg.removed
#[state(order = "name version pkgs normalize ignore_epoch")]
pub fn removed(view: &View, #[group] request: Request) -> Result<Plan> {
    plan(view, request, false)
}

/// As `pkg.removed`, and their configuration goes too.
///
///     unwanted:
///       pkg.purged:
///         - pkgs: [telnet, ftp]
#[state(order = "name version pkgs normalize ignore_epoch")]
pub fn purged(view: &View, #[group] request: Request) -> Result<Plan> {
    plan(view, request, true)
}

fn version_left<'a>(inventory: &'a Inventory, name: &str, purge: bool) -> Option<&'a String> {
    inventory.installed.get(name).or(inventory.removed.get(name).filter(|_| purge))
}

fn plan(view: &View, request: Request, purge: bool) -> Result<Plan> {
    let provider = provider(view)?;
    let inventory = provider.inventory(view)?;
    let (mut targets, mut others, mut versioned) = (Vec::new(), Vec::new(), false);
    let named = if request.selection.is_empty_list() { Vec::new() } else { request.targets(view)? };
    for target in named {
        let is_there = match version_left(&inventory, &target.name, purge) {
            Some(version) => {
                versioned |= target.version.is_some();
                target.accepts(provider, version, request.matching)?
            }
            None => view.expects(&Expected::Package(target.name.clone())),
        };
        if is_there { &mut targets } else { &mut others }.push(target.name);
    }
    if targets.is_empty() {
        return Ok(Plan::satisfied(match (purge, versioned) {
            (true, _) => "None of the targeted packages are installed or partially installed",
            (false, true) => "All specified packages (matching specified versions) are already absent",
            (false, false) => "All specified packages are already absent",
        }));
    }
    targets.sort();
    others.sort();
    let (verb, activity) =
        if purge { ("purge", "purging package(s)") } else { ("remove", "removing package(s)") };
    let preview =
        Outcome::pending(format!("The following packages will be {verb}d: {}.", targets.join(", ")))
            .with_changes(targets.iter().map(|name| (name, change("", format!("{verb}d")))).collect());
    let remove = move |context: &Context| {
        let mut names: Vec<_> = targets.iter().map(String::as_str).collect();
        let transaction = transaction::remove(context, &names, purge, &request.options)?;
        if let Some(failure) = transaction.failure() {
            return Ok(failure);
        }
        let after = provider.inventory(context)?;
        names.retain(|name| version_left(&after, name, purge).is_some());
        let outcome = if !names.is_empty() {
            Outcome::failed(format!("The following packages failed to {verb}: {}.", names.join(", ")))
        } else if others.is_empty() {
            Outcome::succeeded(format!("All targeted packages were {verb}d."))
        } else {
            let (others, targets) = (others.join(", "), targets.join(", "));
            Outcome::succeeded(format!(
                "The following packages were not installed: {others} The following packages were {verb}d: {targets}."
            ))
        };
        Ok(outcome.with_changes(transaction.changes))
    };
    Ok(Plan::change(preview, move |context| remove(context).or_else(|error| failed_while(activity, error))))
}
