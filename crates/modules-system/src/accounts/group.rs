//! The `group` execution module.

use brine_host::{Group, Output};
use brine_runtime::prelude::*;

use super::database::Database;
use crate::arguments::CommaList;
use crate::tool::{self, flags, option};

/// What `groupadd` can set.
#[derive(Params)]
pub struct NewGroup {
    pub name: String,
    pub gid: Option<Value>,
    #[default(false)]
    system: bool,
    pub root: Option<String>,
    #[default(false)]
    pub non_unique: bool,
    #[default(false)]
    pub local: bool,
}

impl NewGroup {
    pub fn gid(&self) -> Result<Option<u32>> {
        let parse =
            |gid: &Value| gid.to_str().parse().map_err(|_| Error::new(ErrorKind::Value, "Invalid gid"));
        self.gid.as_ref().filter(|gid| gid.is_true()).map(parse).transpose()
    }

    pub fn create(&self, context: &Context) -> Result<Output> {
        let gid = self.gid()?;
        let command = (Database::new(context, self.root.as_deref()).tool_or_local("groupadd", self.local)?)
            .args(option("-g", gid))
            .args(flags([("-o", self.non_unique && gid.is_some() && !self.local), ("-r", self.system)]));
        tool::run(context, &command.args(["--", &self.name]))
    }
}

pub fn describe(group: &Group) -> Dict {
    dict! { "name" => &group.name, "passwd" => &group.password, "gid" => group.gid, "members" => group.members.clone() }
}

pub fn remove_group(context: &Context, root: Option<&str>, name: &str, local: bool) -> Result<Output> {
    tool::run(context, &Database::new(context, root).tool_or_local("groupdel", local)?.args(["--", name]))
}

fn gpasswd(context: &Context, root: Option<&str>, group: &str, flag: &str, users: &str) -> Result<bool> {
    let command = Database::new(context, root).tool("gpasswd")?.args([flag, users, "--", group]);
    Ok(tool::run(context, &command)?.succeeded())
}

/// Adds a group, and says whether that worked. `root` is another system's root directory to work in.
///
///     salt '*' group.add deploy 1500
#[function]
pub fn add(context: &Context, #[group] group: NewGroup) -> Result<bool> {
    Ok(group.create(context)?.succeeded())
}

/// Deletes a group.
///
///     salt '*' group.delete deploy
#[function]
pub fn delete(
    context: &Context,
    name: &str,
    root: Option<&str>,
    #[default(false)] local: bool,
) -> Result<bool> {
    Ok(remove_group(context, root, name, local)?.succeeded())
}

/// Describes a group, or returns an empty dict if there is none of that name.
///
///     salt '*' group.info adm
#[function]
pub fn info(view: &View, name: &str, root: Option<&str>) -> Result<Dict> {
    Ok(Database::new(view, root).group(name)?.map(|group| describe(&group)).unwrap_or_default())
}

/// Describes every group.
///
///     salt '*' group.getent
#[function]
pub fn getent(view: &View, #[default(false)] _refresh: bool, root: Option<&str>) -> Result<List> {
    Ok(Database::new(view, root).groups()?.iter().map(|group| describe(group)).collect())
}

/// Changes a group's id. With `non_unique`, another group may have it too.
///
///     salt '*' group.chgid deploy 1600
#[function]
pub fn chgid(
    context: &Context,
    name: &str,
    gid: u32,
    root: Option<&str>,
    #[default(false)] non_unique: bool,
) -> Result<bool> {
    let database = Database::new(context, root);
    let Some(group) = database.group(name)? else { return Ok(false) };
    let command = database.tool("groupmod")?.args(flags([("-o", non_unique)])).args(option("-g", Some(gid)));
    Ok(group.gid == gid || tool::run(context, &command.args(["--", name]))?.succeeded())
}

/// Adds a user to a group.
///
///     salt '*' group.adduser deploy ann
#[function]
pub fn adduser(context: &Context, name: &str, username: &str, root: Option<&str>) -> Result<bool> {
    gpasswd(context, root, name, "--add", username)
}

/// Takes a user out of a group, if they are in it.
///
///     salt '*' group.deluser deploy ann
#[function]
pub fn deluser(context: &Context, name: &str, username: &str, root: Option<&str>) -> Result<bool> {
    let group = Database::new(context, root).group(name)?;
    let is_member = group.is_some_and(|group| group.members.iter().any(|member| member == username));
    Ok(!is_member || gpasswd(context, root, name, "--delete", username)?)
}

/// Replaces all the members of a group.
///
///     salt '*' group.members deploy ann,bob
#[function]
pub fn members(context: &Context, name: &str, members_list: CommaList, root: Option<&str>) -> Result<bool> {
    gpasswd(context, root, name, "--members", &members_list.0.join(","))
}
