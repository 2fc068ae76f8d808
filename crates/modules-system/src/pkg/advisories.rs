//! Advisories, or patches: named sets of updates, as dnf and zypper have them.

use std::collections::BTreeMap;

use brine_runtime::prelude::*;

use super::provider::Options;
use super::transaction::{self, Transaction};
use super::{Manager, dnf, manager, zypper};
use crate::arguments::{Switch, warn_of_unused};

pub struct Advisory {
    pub is_installed: bool,
    /// zypper gives a title, and dnf the list of packages.
    pub summary: Value,
}

pub type Advisories = BTreeMap<String, Advisory>;

pub fn list(view: &View) -> Result<Advisories> {
    match manager(view)? {
        Manager::Dnf => dnf::advisories(view),
        Manager::Zypper => zypper::advisories(view),
        _ => bail!(Invocation, "Only dnf, yum and zypper have advisories"),
    }
}

pub fn install(context: &Context, ids: &[String], options: &Options) -> Result<Transaction> {
    let known = list(context)?;
    if let Some(id) = ids.iter().find(|id| !known.contains_key(*id)) {
        bail!(Execution, "Advisory id \"{id}\" not found");
    }
    Transaction::observe(context, "installing package(s)", options, || match manager(context)? {
        Manager::Dnf => dnf::install_advisories(context, ids, options),
        _ => zypper::install_advisories(context, ids, options),
    })
}

fn shown(view: &View, only_installed: bool) -> Result<Dict> {
    let chosen = list(view)?.into_iter().filter(|(_, advisory)| advisory.is_installed || !only_installed);
    Ok(chosen
        .map(|(id, it)| (id, dict! { "installed" => it.is_installed, "summary" => it.summary }))
        .collect())
}

/// Lists the advisories that the repositories know, and whether each is installed.
///
///     salt '*' pkg.list_patches refresh=True
#[function]
pub fn list_patches(context: &Context, #[default(false)] refresh: Switch, kwargs: Keywords) -> Result<Dict> {
    warn_of_unused(context, &kwargs);
    if refresh.0 {
        transaction::refresh_if_older(context, None, false)?;
    }
    shown(context, false)
}

/// Lists the advisories that are installed.
///
///     salt '*' pkg.list_installed_patches
#[function]
pub fn list_installed_patches(view: &View, kwargs: Keywords) -> Result<Dict> {
    warn_of_unused(view, &kwargs);
    shown(view, true)
}
