//! The state `pkg.group_installed`.

use std::collections::BTreeSet;

use brine_runtime::Expected;
use brine_runtime::prelude::*;

use super::{brought_by, failed_while};
use crate::pkg::dnf::groups::Group;
use crate::pkg::provider::Options;
use crate::pkg::transaction::install_by_name;
use crate::pkg::{Manager, manager, provider};

/// Makes sure that the mandatory and default packages of a dnf or yum group are installed, less the default
/// ones in `skip`, and with the optional ones in `include`.
///
///     Development Tools:
///       pkg.group_installed:
///         - skip: [gdb]
#[state]
pub fn group_installed(
    view: &View,
    name: String,
    skip: Option<Vec<String>>,
    include: Option<Vec<String>>,
    #[group] options: Options,
    _kwargs: Keywords,
) -> Result<Plan> {
    if manager(view)? != Manager::Dnf {
        return Ok(Plan::failed("pkg.group_install not available for this platform"));
    }
    let (skip, include) = (skip.unwrap_or_default(), include.unwrap_or_default());
    let activity = format!("installing/updating group '{name}'");
    let group = match Group::expanded(view, &name, &options) {
        Ok(group) => group,
        // An earlier state may bring its repository.
        Err(_) if view.expects(&Expected::Unknown) => {
            return Ok(Outcome::pending(format!("Group '{name}' will be installed")).into());
        }
        Err(error) => {
            return failed_while(&activity, error).map(|outcome| Plan::failed(outcome.comment + "."));
        }
    };
    let unskippable: Vec<_> = group.members("mandatory").filter(|it| skip.contains(it)).cloned().collect();
    if !unskippable.is_empty() {
        let names = unskippable.join(", ");
        return Ok(Plan::failed(format!("The following mandatory packages cannot be skipped: {names}")));
    }
    let inventory = provider(view)?.inventory(view)?;
    let is_there = |name: &String| inventory.installed.contains_key(name);
    let missing: BTreeSet<_> =
        group.wanted(&skip, &include).into_iter().filter(|name| !is_there(name)).cloned().collect();
    if missing.is_empty() {
        return Ok(Plan::satisfied(format!("Group '{name}' is already installed")));
    }
    let is_partial =
        ["mandatory", "default", "optional"].iter().any(|kind| group.members(kind).any(is_there));
    let (foreseen, done) = match is_partial {
        true => ("is partially installed and will be updated", "updated"),
        false => ("will be installed", "installed"),
    };
    let expected = brought_by(missing.iter().map(String::as_str));
    let plan = Plan::change(Outcome::pending(format!("Group '{name}' {foreseen}")), move |context| {
        let success = format!("Group '{name}' was {done}");
        install(context, &missing, &options, success).or_else(|error| failed_while(&activity, error))
    });
    Ok(plan.creating(expected))
}

fn install(
    context: &Context,
    names: &BTreeSet<String>,
    options: &Options,
    success: String,
) -> Result<Outcome> {
    let transaction = install_by_name(context, names, options)?;
    let inventory = provider(context)?.inventory(context)?;
    let failed: Vec<_> =
        names.iter().filter(|name| !inventory.installed.contains_key(*name)).cloned().collect();
    let outcome = match failed.is_empty() {
        true => Outcome::succeeded(success),
        false => Outcome::failed(format!("Failed to install the following packages: {}", failed.join(", "))),
    };
    Ok(transaction.failure().unwrap_or(outcome.with_changes(transaction.changes)))
}
