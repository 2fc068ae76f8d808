//! The states `pkg.patch_installed` and `pkg.patch_downloaded`.

use brine_runtime::Expected;
use brine_runtime::prelude::*;

use super::failed_while;
use crate::pkg::provider::Options;
use crate::pkg::{advisories, manager};

#[derive(Params)]
pub struct Patches {
    name: String,
    advisory_ids: Option<Vec<String>>,
    #[group]
    options: Options,
    _kwargs: Keywords,
}

/// Makes sure that the updates of an advisory are installed, with dnf, yum or zypper: the one in `name`, or
/// those in `advisory_ids`.
///
///     RHSA-2024:1234:
///       pkg.patch_installed
#[state(order = "name advisory_ids downloadonly=None")]
pub fn patch_installed(view: &View, #[group] patches: Patches) -> Result<Plan> {
    plan(view, patches, "patch_installed")
}

/// As `pkg.patch_installed`, but the packages only wait in the package manager's cache.
///
///     security:
///       pkg.patch_downloaded:
///         - advisory_ids: [SUSE-2024-185, SUSE-2024-150]
#[state]
pub fn patch_downloaded(view: &View, #[group] mut patches: Patches) -> Result<Plan> {
    patches.options.downloadonly = true;
    plan(view, patches, "patch_downloaded")
}

fn plan(view: &View, Patches { name, advisory_ids, options, .. }: Patches, state: &str) -> Result<Plan> {
    if !manager(view)?.uses_rpm() {
        return Ok(Plan::failed(format!("The pkg.{state} state is not available on this platform")));
    }
    let (mut ids, settled) = match advisory_ids {
        Some(ids) if ids.is_empty() => return Ok(Plan::satisfied("No advisory ids provided")),
        Some(ids) => (ids, "All specified advisory patches are already installed".into()),
        None => (vec![name.clone()], format!("Advisory patch {name} is already installed")),
    };
    let known = advisories::list(view)?;
    ids.retain(|id| known.get(id).is_none_or(|advisory| !advisory.is_installed));
    if ids.is_empty() {
        return Ok(Plan::satisfied(settled));
    }
    let preview = format!("The following advisory patches would be downloaded: {}", ids.join(", "));
    let plan = Plan::change(Outcome::pending(preview), move |context| {
        let transaction = match advisories::install(context, &ids, &options) {
            Ok(transaction) => transaction,
            Err(error) => return failed_while("downloading package(s)", error),
        };
        let done = if options.only_download() { "downloaded" } else { "installed" };
        let comment = match transaction.changes.is_empty() {
            true => format!("Advisory patch is not needed or related packages are already {done}"),
            false => String::new(),
        };
        Ok(transaction.failure().unwrap_or(Outcome::succeeded(comment).with_changes(transaction.changes)))
    });
    Ok(plan.creating([Expected::Unknown]))
}
