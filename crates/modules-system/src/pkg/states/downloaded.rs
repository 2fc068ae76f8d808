//! The state `pkg.downloaded`.

use brine_runtime::prelude::*;

use super::{Request, failed_while};
use crate::pkg::downloads::Downloads;
use crate::pkg::target::{Matching, Target};
use crate::pkg::transaction::{Installation, names_of};
use crate::pkg::{Manager, manager, provider};

/// Makes sure that packages wait in the package manager's cache, without installing them. It takes the
/// arguments of `pkg.installed`, except for `sources`, and updates the package lists only with `refresh`.
///
///     linux-image-amd64:
///       pkg.downloaded
#[state(order = "name version pkgs fromrepo ignore_epoch")]
pub fn downloaded(view: &View, #[group] mut request: Request) -> Result<Plan> {
    if manager(view)? == Manager::Apk {
        return Ok(Plan::failed("The pkg.downloaded state is not available on this platform"));
    } else if request.selection.has_sources() {
        return Ok(Plan::failed("The \"sources\" parameter is not supported."));
    } else if request.selection.is_empty_list() {
        return Ok(Plan::satisfied("No packages to download provided"));
    }
    request.options.downloadonly = true;
    let wanted = request.by_real_names(view, request.targets(view)?)?;
    let targets = lacking(view, &wanted, request.matching)?;
    if targets.is_empty() {
        let versioned = wanted.iter().any(|target| target.version.is_some());
        let matching = if versioned { " (matching specified versions)" } else { "" };
        return Ok(Plan::satisfied(format!("All specified packages{matching} are already downloaded")));
    }
    let preview = format!("The following packages would be downloaded: {}", names_of(&targets).join(", "));
    Ok(Plan::change(Outcome::pending(preview), move |context| {
        download(context, &request, &targets).or_else(|error| failed_while("downloading package(s)", error))
    }))
}

fn lacking(view: &View, wanted: &[Target], matching: Matching) -> Result<Vec<Target>> {
    let (downloads, mut lacking) = (Downloads::find(view, None)?, Vec::new());
    for target in wanted {
        let versions = Vec::from_iter(downloads.versions(&target.name).cloned()).join(",");
        if versions.is_empty() || !target.accepts(provider(view)?, &versions, matching)? {
            lacking.push(target.clone());
        }
    }
    Ok(lacking)
}

fn download(context: &Context, request: &Request, targets: &[Target]) -> Result<Outcome> {
    let (matching, options) = (request.matching, &request.options);
    let refresh = request.refresh.is_some_and(|asked| asked.0);
    let transaction =
        Installation { targets, from_files: false, refresh, reinstall: false, matching, options }
            .run(context)?;
    if let Some(failure) = transaction.failure() {
        return Ok(failure);
    }
    let failed: Vec<_> = lacking(context, targets, matching)?.iter().map(Target::to_string).collect();
    let outcome = if !failed.is_empty() {
        Outcome::failed(format!("The following packages failed to download: {}", failed.join(", ")))
    } else if transaction.changes.is_empty() {
        Outcome::succeeded(format!("Packages downloaded: {}", names_of(targets).join(", ")))
    } else {
        Outcome::succeeded("")
    };
    Ok(outcome.with_changes(transaction.changes))
}
