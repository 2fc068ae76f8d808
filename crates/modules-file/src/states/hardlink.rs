//! `file.hardlink`.

use std::os::unix::fs::MetadataExt;

use brine_host::{Links, metadata};
use brine_runtime::prelude::*;
use brine_text::path;

use super::symlink::require_accounts;
use super::{Parent, await_file, preview};
use crate::paths;
use crate::permissions::{Account, Mode, Owner, Permissions};

/// Makes `name` another name for the file `target`.
///
/// An ordinary file in the way is replaced only with `force`. `user`, `group` and `dir_mode` are for the
/// folders that `makedirs` creates.
///
///     /srv/chroot/etc/localtime:
///       file.hardlink:
///         - target: /etc/localtime
#[state]
pub fn hardlink(
    view: &View,
    name: &str,
    target: String,
    #[default(false)] force: bool,
    #[default(false)] makedirs: bool,
    #[group] ownership: Owner,
    dir_mode: Option<Mode>,
    #[default(None)] owner: Account,
    _kwargs: Keywords,
) -> Result<Plan> {
    let name = paths::target(view, name, "hardlink")?;
    let permissions = Permissions::new(view, ownership.or_user(owner).or_default(view), dir_mode);
    require_accounts(view, &permissions)?;
    if !path::is_absolute(&target) {
        bail!(Invocation, "Specified target {target} is not an absolute path");
    }
    let Some(original) = metadata(&target, Links::Keep)? else {
        return Ok(await_file(view, &target, format!("Target {target} for hard link does not exist")));
    };
    let (created, changes) = (format!("Created new hard link {name} -> {target}"), dict! { "new" => &name });
    let (foreseen, foreseen_changes, done) = match metadata(&name, Links::Keep)? {
        _ if original.is_dir() => bail!(Invocation, "Unable to hard link from directory {target}"),
        None => (format!("Hard link {name} to {target} is set for creation"), changes.copy(), created),
        Some(found) if found.is_dir() => bail!(Invocation, "Unable to hard link to directory {name}"),
        Some(found) if (found.dev(), found.ino()) == (original.dev(), original.ino()) => {
            let plan = Plan::satisfied(format!("Target of hard link {name} is already pointing to {target}"));
            return Ok(plan.in_dry_run(format!("The hard link {name} is presently targetting {target}")));
        }
        Some(found) if found.nlink() > 1 => (
            format!("Link {name} target is set to be changed to {target}"),
            dict! { "change" => &name },
            format!("Set target of hard link {name} -> {target}"),
        ),
        Some(_) if force => {
            changes.insert("forced", "File for hard link was forcibly replaced");
            let way = format!("to make way for a new hard link targeting {target}");
            (format!("The file or directory {name} is set for removal {way}"), Dict::new(), created)
        }
        Some(_) => {
            let place = format!("exists where the hard link {name} should be");
            let plan = Plan::failed(format!("File {place}"));
            return Ok(plan.in_dry_run(format!("File or directory {place}. Did you mean to use force?")));
        }
    };
    let parent = Parent::of(
        &name,
        makedirs,
        format!("Directory {} for hard link is not present", path::dirname(&name)),
    );
    let preview = preview(view, foreseen, &permissions, Some(&parent)).with_changes(foreseen_changes);
    let expected = paths::new_file(&name);
    let action = move |context: &Context| {
        parent.ensure(context, permissions.access()?)?;
        context.writer().hard_link(target, name)?;
        Ok(Outcome::succeeded(done).with_changes(changes))
    };
    Ok(Plan::change(preview, action).creating(expected))
}
