//! The `user` states.

mod apply;
mod wanted;

use std::path::Path;

use brine_runtime::Expected;
use brine_runtime::prelude::*;

use self::wanted::{Wanted, describe};
use super::database::Database;
use super::user;
use crate::tool;

/// Makes sure that a user exists, with the details that are given. The others are left alone.
///
/// - `uid`, `gid`: an existing user's are changed only with `allow_uid_change` and `allow_gid_change`
/// - `usergroup`: whether the primary group is one named after the user
/// - `groups`, `optional_groups`: supplementary groups, the latter only if they exist; `remove_groups=False` keeps others
/// - `home`, `createhome`, `persist_home`: where the home is, whether to make it, and whether to move an old one there
/// - `password`: a hash, or plain text with `hash_password`; `enforce_password=False` sets only the first one
/// - `empty_password`, `password_lock`: ask for no password, or accept none
/// - `date`, `expire`, `mindays`, `maxdays`, `inactdays`, `warndays`: password ageing, as in the `shadow` module
/// - `system`, `unique`, `nologinit`: how a new account is made
/// - `local`: use libuser's tools, and ignore directory services
///
/// For example:
///
///     ann:
///       user.present:
///         - fullname: Ann Onymous
///         - shell: /bin/bash
///         - groups: [adm]
#[state(order = "name uid gid usergroup groups optional_groups remove_groups home createhome persist_home \
             password hash_password enforce_password empty_password shell unique system fullname \
             roomnumber workphone homephone other loginclass date mindays maxdays inactdays warndays \
             expire win_homedrive win_profile win_logonscript win_description nologinit allow_uid_change \
             allow_gid_change password_lock local")]
pub fn present(view: &View, #[group] mut wanted: Wanted) -> Result<Plan> {
    let name = wanted.account.name.clone();
    if let Some(text) = wanted.account.gecos.fields().iter().take(3).flatten().find(|text| text.contains(','))
    {
        return Ok(Plan::failed(format!("Unsupported char ',' in {text}")));
    }
    wanted.resolve_password(view)?;
    let missing = wanted.resolve_groups(view)?.join(",");
    let exists = wanted.database(view).user(&name)?.is_some();
    let (comment, expected) = if exists {
        let changes = wanted.changes(view)?;
        if let Some(refusal) = wanted.refusal(view, &changes)? {
            return Ok(Plan::failed(refusal));
        }
        if changes.is_empty() && missing.is_empty() {
            return Ok(Plan::satisfied(format!("User {name} is present and up to date")));
        }
        let shown = describe(&changes);
        if !missing.is_empty() {
            shown.insert("groups (pending creation)", &missing);
        }
        let lines: String =
            shown.pairs().iter().map(|(field, value)| format!("{field}: {value}\n")).collect();
        let home = shown.get("homeDoesNotExist").map(|home| Expected::Directory(home.to_string().into()));
        (format!("The following user attributes are set to be changed:\n{lines}"), Vec::from_iter(home))
    } else {
        let pending =
            if missing.is_empty() { String::new() } else { format!(" (pending groups: {missing})") };
        (format!("User {name} set to be added{pending}"), comes_with_new(&wanted.account))
    };
    let plan = Plan::change(Outcome::pending(comment), move |context| match exists {
        _ if !missing.is_empty() => {
            Ok(Outcome::failed(format!("The following group(s) are not present: {missing}")))
        }
        true => wanted.update(context),
        false => wanted.create(context),
    });
    Ok(plan.creating(expected))
}

fn comes_with_new(account: &user::Account) -> Vec<Expected> {
    let name = &account.name;
    let home = account.home.as_ref().map_or_else(|| Path::new("/home").join(name), Into::into);
    let has_own_group = account.gid().is_none() && account.usergroup != Some(false);
    let mut expected = vec![Expected::User(name.clone())];
    expected.extend(has_own_group.then(|| Expected::Group(name.clone())));
    expected.extend(account.createhome.then_some(Expected::Directory(home)));
    expected
}

/// Makes sure that a user does not exist. `purge` deletes their home and mail too, and `force` does not
/// spare a user who is logged in.
///
///     ann:
///       user.absent:
///         - purge: True
#[state]
pub fn absent(
    view: &View,
    name: String,
    #[default(false)] purge: bool,
    #[default(false)] force: bool,
    #[default(false)] local: bool,
) -> Result<Plan> {
    if Database::local_if(view, local).user(&name)?.is_none() && !view.expects(&Expected::User(name.clone()))
    {
        return Ok(Plan::satisfied(format!("User {name} is not present")));
    }
    Ok(Plan::change(Outcome::pending(format!("User {name} set for removal")), move |context| {
        let database = Database::local_if(context, local);
        let groups = database.groups_of(&*database.existing_user(&name)?)?;
        if let Some(output) = user::remove_account(context, database, &name, [purge, force, local])? {
            return Ok(tool::failure(format!("Failed to remove user {name}"), &output));
        }
        let changes = Dict::new();
        for group in groups {
            if database.group(&group)?.is_none() {
                changes.insert(format!("{group} group"), "removed");
            }
        }
        changes.insert(&name, "removed");
        Ok(Outcome::succeeded(format!("Removed user {name}")).with_changes(changes))
    }))
}
