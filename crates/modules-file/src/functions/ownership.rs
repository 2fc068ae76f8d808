//! Functions about owners and modes.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use brine_host::{Links, metadata};
use brine_runtime::prelude::*;
use brine_value::FromValue;
use rustix::process::geteuid;

use super::inspect::look;
use crate::paths;
use crate::permissions::{Account, Mode, Owner, Permissions};

pub static MODULE: Module = Module::new(
    "file",
    &[
        &CHGRP,
        &CHOWN,
        &GET_GID,
        &GET_GROUP,
        &GET_MODE,
        &GET_UID,
        &GET_USER,
        &GID_TO_GROUP,
        &GROUP_TO_GID,
        &LCHOWN,
        &SET_MODE,
        &UID_TO_USER,
        &USER_TO_UID,
    ],
);

fn id_or_empty(id: Option<u32>) -> Value {
    id.map_or("".into(), Value::from)
}

/// The id of a user, or an empty string if there is none.
///
///     salt '*' file.user_to_uid root
#[function]
pub fn user_to_uid(view: &View, user: Account) -> Result<Value> {
    Ok(id_or_empty(user.or(Account::Id(geteuid().as_raw())).user_id(view)))
}

/// The id of a group, or an empty string if there is none.
///
///     salt '*' file.group_to_gid root
#[function]
pub fn group_to_gid(view: &View, group: Account) -> Result<Value> {
    Ok(id_or_empty(group.group_id(view)))
}

/// The name of the user with an id, or the id if there is none.
///
///     salt '*' file.uid_to_user 0
#[function]
pub fn uid_to_user(view: &View, uid: u32) -> Result<Value> {
    Ok((&Account::user(view, uid)).into())
}

/// The name of the group with an id, or the id if there is none.
///
///     salt '*' file.gid_to_group 0
#[function]
pub fn gid_to_group(view: &View, gid: Value) -> Result<Value> {
    let id = u32::from_value(gid.clone()).ok().or(Account::from_value(gid)?.group_id(view));
    Ok(id.map_or("".into(), |id| (&Account::group(view, id)).into()))
}

/// The id of the user that owns a file.
///
///     salt '*' file.get_uid /etc/shadow
#[function]
pub fn get_uid(view: &View, path: &str, #[default(true)] follow_symlinks: bool) -> Result<u32> {
    Ok(look(view, path, follow_symlinks)?.uid())
}

/// The id of the group that owns a file.
///
///     salt '*' file.get_gid /etc/shadow
#[function]
pub fn get_gid(view: &View, path: &str, #[default(true)] follow_symlinks: bool) -> Result<u32> {
    Ok(look(view, path, follow_symlinks)?.gid())
}

/// The user that owns a file.
///
///     salt '*' file.get_user /etc/shadow
#[function]
pub fn get_user(view: &View, path: &str, #[default(true)] follow_symlinks: bool) -> Result<Value> {
    uid_to_user(view, get_uid(view, path, follow_symlinks)?)
}

/// The group that owns a file.
///
///     salt '*' file.get_group /etc/shadow
#[function]
pub fn get_group(view: &View, path: &str, #[default(true)] follow_symlinks: bool) -> Result<Value> {
    gid_to_group(view, get_gid(view, path, follow_symlinks)?.into())
}

/// The mode of a file, as four octal digits.
///
///     salt '*' file.get_mode /etc/shadow
#[function]
pub fn get_mode(view: &View, path: &str, #[default(true)] follow_symlinks: bool) -> Result<Mode> {
    Ok(Mode::of(&look(view, path, follow_symlinks)?))
}

/// Sets the mode of a file, and returns it.
///
///     salt '*' file.set_mode /etc/motd 0644
#[function]
pub fn set_mode(context: &Context, path: &str, mode: Mode) -> Result<Mode> {
    let path = paths::expand(context, path);
    if !Path::new(&path).exists() {
        bail!(Execution, "{path}: File not found");
    }
    context.writer().set_mode(&path, mode.0)?;
    get_mode(context, &path, true)
}

/// Nothing, or Salt's lines on what is missing.
fn set_owner(context: &Context, path: &str, owner: Owner, links: Links) -> Result<Option<String>> {
    let (path, wanted) = (paths::expand(context, path), Permissions::new(context, owner, None));
    let faults = [
        wanted.unknown_user().map(|_| "User does not exist\n"),
        wanted.unknown_group().map(|_| "Group does not exist\n"),
        metadata(&path, Links::Keep)?.is_none().then_some("File not found"),
    ];
    if faults.iter().any(Option::is_some) {
        return Ok(Some(faults.into_iter().flatten().collect()));
    }
    let links = if Path::new(&path).exists() { links } else { Links::Keep };
    context.writer().set_access(path, wanted.access()?, links).map(|()| None)
}

/// Sets the user and group of a file. It returns nothing, or what is missing.
///
///     salt '*' file.chown /srv/www www-data www-data
#[function]
pub fn chown(context: &Context, path: &str, user: Account, group: Account) -> Result<Option<String>> {
    set_owner(context, path, Owner { user, group }, Links::Follow)
}

/// As `file.chown`, changing a link and not what it points to.
///
///     salt '*' file.lchown /srv/current www-data www-data
#[function]
pub fn lchown(context: &Context, path: &str, user: Account, group: Account) -> Result<Option<String>> {
    set_owner(context, path, Owner { user, group }, Links::Keep)
}

/// Sets the group of a file. It returns nothing, or what is missing.
///
///     salt '*' file.chgrp /srv/www www-data
#[function]
pub fn chgrp(context: &Context, path: &str, group: Account) -> Result<Option<String>> {
    look(context, path, true)?;
    chown(context, path, Account::Any, group)
}
