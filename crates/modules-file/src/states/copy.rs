//! `file.copy` and `file.rename`.

use std::fs::Metadata;
use std::path::Path;

use brine_host::{Access, Links, metadata};
use brine_runtime::prelude::*;
use brine_text::path;

use super::{Parent, await_file, preview};
use crate::content::Content;
use crate::copying::{copy_children, make_way, move_path};
use crate::paths;
use crate::permissions::{self, Account, Mode, Owner, Permissions};

fn left_alone(name: &str) -> Plan {
    Plan::satisfied(format!("The target file \"{name}\" exists and will not be overwritten"))
}

fn parent(name: &str, makedirs: bool) -> Parent {
    Parent::of(name, makedirs, format!("The target directory {} is not present", path::dirname(name)))
}

/// Copies a file or a folder on the machine to `name`, unless that exists. With `force`, it copies on
/// every run.
///
/// `preserve` keeps the owner and mode of the source, whatever `user`, `group` and `mode` say. With
/// `subdir`, a `name` that is a folder receives the copy.
///
///     /etc/app.conf:
///       file.copy:
///         - source: /usr/share/app/app.conf.example
#[state]
pub fn copy(
    view: &View,
    name: &str,
    source: &str,
    #[default(false)] force: bool,
    #[default(false)] makedirs: bool,
    #[default(false)] preserve: bool,
    #[group] ownership: Owner,
    mode: Option<Mode>,
    dir_mode: Option<Mode>,
    #[default(false)] subdir: bool,
    #[default(None)] owner: Account,
    _kwargs: Keywords,
) -> Result<Plan> {
    let (mut name, source) = (paths::target(view, name, "copy")?, paths::expand(view, source));
    let Some(original) = metadata(&source, Links::Follow)? else {
        return Ok(await_file(view, &source, format!("Source file \"{source}\" is not present")));
    };
    let mut comment = format!("Copied \"{source}\" to \"{name}\"");
    if subdir && Path::new(&name).is_dir() {
        name = path::join(&name, path::basename(source.trim_end_matches('/')));
    }
    if !force && metadata(&name, Links::Keep)?.is_some() {
        return Ok(left_alone(&name));
    }
    if original.is_file()
        && Path::new(&name).is_file()
        && Content::file(&name).equals(&Content::file(&source))?
    {
        comment += " - files are identical but force flag is set";
    }
    let owner = if preserve { Owner::of(view, &original) } else { ownership.or_user(owner).or_default(view) };
    let mode = mode.filter(|_| !preserve).unwrap_or(Mode::of(&original));
    let (permissions, parent) = (Permissions::new(view, owner, Some(mode)), parent(&name, makedirs));
    let preview = preview(
        view,
        format!("File \"{source}\" is set to be copied to \"{name}\""),
        &permissions,
        Some(&parent),
    );
    let expected = paths::new_file(&name);
    let action = move |context: &Context| {
        let access = permissions.access()?;
        parent
            .ensure(context, Access { mode: Some(dir_mode.unwrap_or(mode.for_directory()).0), ..access })?;
        copy_over(context, Path::new(&source), &original, Path::new(&name), access)?;
        let changes = dict! { &name => source };
        if !preserve {
            changes.update(
                &permissions.drift(permissions::of_new_file(&parent.path, Some(Mode::of(&original).0))),
            );
        }
        Ok(Outcome::succeeded(comment).with_changes(changes))
    };
    Ok(Plan::change(preview, action).creating(expected))
}

/// All that a folder holds gets the owner in `access`, and keeps its own mode.
fn copy_over(
    context: &Context,
    source: &Path,
    original: &Metadata,
    target: &Path,
    access: Access,
) -> Result<()> {
    make_way(context, source, target, Links::Follow)?;
    if !original.is_dir() {
        return Content::file(source).write(context.writer(), target, access, Links::Keep);
    }
    context.writer().create_directory(target, access)?;
    copy_children(context, source, target, &|child| Access { mode: Some(Mode::of(child).0), ..access })
}

/// Moves `source` to `name`, if the source is still there. Something at `name` is replaced only with `force`.
///
///     /etc/app/app.conf:
///       file.rename:
///         - source: /etc/app.conf
#[state]
pub fn rename(
    view: &View,
    name: &str,
    source: &str,
    #[default(false)] force: bool,
    #[default(false)] makedirs: bool,
    _kwargs: Keywords,
) -> Result<Plan> {
    let name = paths::target(view, &paths::expand_with_variables(view, name), "rename")?;
    let source = paths::expand_with_variables(view, source);
    if metadata(&source, Links::Keep)?.is_none() {
        return Ok(Plan::satisfied(format!("Source file \"{source}\" has already been moved out of place")));
    }
    if !force && metadata(&name, Links::Keep)?.is_some() {
        return Ok(left_alone(&name));
    }
    let (parent, expected) = (parent(&name, makedirs), paths::new_file(&name));
    let foreseen = format!("File \"{source}\" is set to be moved to \"{name}\"");
    let preview = preview(view, foreseen, &Permissions::ANY, Some(&parent));
    let action = move |context: &Context| {
        parent.ensure(context, Access::KEEP)?;
        make_way(context, Path::new(&source), Path::new(&name), Links::Keep)?;
        move_path(context, Path::new(&source), Path::new(&name))?;
        Ok(Outcome::succeeded(format!("Moved \"{source}\" to \"{name}\""))
            .with_changes(dict! { name => source }))
    };
    Ok(Plan::change(preview, action).creating(expected))
}
