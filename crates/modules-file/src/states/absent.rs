//! `file.absent`.

use brine_host::{Links, metadata};
use brine_runtime::prelude::*;
use brine_text::path;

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
