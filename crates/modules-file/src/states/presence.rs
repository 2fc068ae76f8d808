//! States about whether a file is there at all: `file.exists`, `file.missing` and `file.touch`.

use std::path::Path;

use brine_host::Access;
use brine_runtime::prelude::*;

use super::{Parent, await_file, preview};
use crate::functions::change;
use crate::paths;
use crate::permissions::Permissions;

fn expanded(view: &View, name: &str, function: &str) -> Result<String> {
    if name.is_empty() { paths::target(view, name, function) } else { Ok(paths::expand(view, name)) }
}

/// Fails unless a path exists. It changes nothing.
///
///     /etc/ssl/private/site.key:
///       file.exists
#[state]
pub fn exists(view: &View, name: &str, _kwargs: Keywords) -> Result<Plan> {
    let name = expanded(view, name, "exists")?;
    Ok(match Path::new(&name).exists() {
        true => Plan::satisfied(format!("Path {name} exists")),
        false => await_file(view, &name, format!("Specified path {name} does not exist")),
    })
}

/// Fails if a path exists. It changes nothing.
///
///     /etc/nologin:
///       file.missing
#[state]
pub fn missing(view: &View, name: &str, _kwargs: Keywords) -> Result<Plan> {
    let name = expanded(view, name, "missing")?;
    Ok(match Path::new(&name).exists() {
        true => Plan::failed(format!("Specified path {name} exists")),
        false => Plan::satisfied(format!("Path {name} is missing")),
    })
}

/// Creates an empty file, or sets the times of one that exists, on every run.
///
/// `atime` and `mtime` are seconds since the epoch, and default to the present.
///
///     /var/lib/app/.reload:
///       file.touch
#[state]
pub fn touch(
    view: &View,
    name: &str,
    atime: Option<i64>,
    mtime: Option<i64>,
    #[default(false)] makedirs: bool,
) -> Result<Plan> {
    let name = paths::target(view, name, "touch")?;
    let parent = Parent::of(&name, makedirs, format!("Directory not present to touch file {name}"));
    let (foreseen, done, change) = match Path::new(&name).metadata() {
        Ok(found) => {
            let kind = if found.is_dir() { "directory" } else { "file" };
            (
                format!("Times set to be updated on file {name}"),
                format!("Updated times on {kind} {name}"),
                "touched",
            )
        }
        Err(_) => (format!("File {name} is set to be created"), format!("Created empty file {name}"), "new"),
    };
    let preview =
        preview(view, foreseen, &Permissions::ANY, Some(&parent)).with_changes(dict! { change => &name });
    let expected = paths::new_file(&name);
    let action = move |context: &Context| {
        parent.ensure(context, Access::KEEP)?;
        change::touch(context, &name, atime, mtime)?;
        Ok(Outcome::succeeded(done).with_changes(dict! { change => name }))
    };
    Ok(Plan::change(preview, action).creating(expected))
}
