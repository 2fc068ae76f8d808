//! `file.absent` and `file.pruned`.

use std::path::Path;

use brine_host::{Links, metadata};
use brine_runtime::prelude::*;
use brine_text::path;

use crate::functions::change::Pruning;
use crate::paths;

/// Removes a file, a link, or a folder with all that it holds. Links are never followed.
///
///     /etc/nginx/sites-enabled/default:
///       file.absent
#[state]
pub fn absent(view: &View, name: &str, _kwargs: Keywords) -> Result<Plan> {
    let name = paths::target(view, name, "absent")?;
    if path::normalize(&name).trim_matches('/').is_empty() {
        bail!(Invocation, "Refusing to make \"/\" absent");
    }
    let (title, kind) = match metadata(name.trim_end_matches('/'), Links::Keep)? {
        None => return Ok(Plan::satisfied(format!("File {name} is not present"))),
        Some(found) if found.is_dir() => ("Directory", "directory"),
        Some(_) => ("File", "file"),
    };
    let changes = dict! { "removed" => &name };
    let preview = Outcome::pending(format!("{title} {name} is set for removal")).with_changes(changes.copy());
    Ok(Plan::change(preview, move |context| {
        context.writer().remove(&name)?;
        Ok(Outcome::succeeded(format!("Removed {kind} {name}")).with_changes(changes))
    }))
}

/// Removes a folder if it is empty; with `recurse`, the empty folders below it first.
///
/// `ignore_errors` implies `recurse`, and succeeds if any folder could be removed. `older_than` spares those
/// changed within that many days.
///
///     /srv/uploads/incoming:
///       file.pruned:
///         - recurse: True
#[state]
pub fn pruned(
    view: &View,
    name: &str,
    #[default(false)] recurse: bool,
    #[default(false)] ignore_errors: bool,
    older_than: Option<u32>,
) -> Result<Plan> {
    let (name, recurse) = (paths::target(view, name, "pruned")?, recurse || ignore_errors);
    if !Path::new(&name).is_dir() {
        return Ok(Plan::satisfied(format!("Directory {name} is not present")));
    }
    let preview = Outcome::pending(format!("Directory {name} is set for removal"));
    Ok(Plan::change(preview.with_changes(dict! { "deleted" => &name }), move |context| {
        let mut pruning = Pruning::carry_out(context, &name, recurse, older_than)?;
        if !pruning.succeeded && (!ignore_errors || pruning.deleted.is_empty()) {
            return Ok(
                Outcome::failed(format!("Failed to remove directory {name}")).with_changes(pruning.report())
            );
        }
        pruning.deleted.sort();
        Ok(match (recurse, pruning.deleted.is_empty()) {
            (_, true) => Outcome::succeeded(""),
            (true, _) => Outcome::succeeded(format!("Recursively removed empty directories under {name}"))
                .with_changes(dict! { "deleted" => pruning.deleted }),
            (false, _) => Outcome::succeeded(format!("Removed directory {name}"))
                .with_changes(dict! { "deleted" => name }),
        })
    }))
}
