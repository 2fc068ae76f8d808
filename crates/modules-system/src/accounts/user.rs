//! The `user` execution module.

use std::collections::BTreeSet;

use brine_host::{Output, User};
use brine_runtime::prelude::*;

use super::database::Database;
use crate::arguments::CommaList;
use crate::tool::{self, flags, option};

/// The parts of the comment field in `/etc/passwd`, in order.
pub const GECOS_FIELDS: [&str; 5] = ["fullname", "roomnumber", "workphone", "homephone", "other"];

/// `userdel` removed the account, but not all of its files.
const FILES_NOT_REMOVED: i32 = 12;

#[derive(Clone, Params)]
pub struct Gecos {
    fullname: Option<String>,
    roomnumber: Option<String>,
    workphone: Option<String>,
    homephone: Option<String>,
    other: Option<String>,
}

impl Gecos {
    pub fn fields(&self) -> [Option<&str>; 5] {
        [&self.fullname, &self.roomnumber, &self.workphone, &self.homephone, &self.other]
            .map(Option::as_deref)
    }
}

pub fn gecos_of(user: &User) -> [&str; 5] {
    let mut fields = user.gecos.splitn(GECOS_FIELDS.len(), ',');
    GECOS_FIELDS.map(|_| fields.next().unwrap_or_default())
}

fn join_gecos(fields: [&str; 5]) -> String {
    fields.join(",").trim_end_matches(',').into()
}

/// What `useradd` can set.
#[derive(Clone, Params)]
pub struct Account {
    pub name: String,
    uid: Option<String>,
    gid: Option<String>,
    pub groups: Option<CommaList>,
    pub home: Option<String>,
    pub shell: Option<String>,
    #[default(true)]
    unique: bool,
    #[default(false)]
    system: bool,
    #[group]
    pub gecos: Gecos,
    #[default(true)]
    pub createhome: bool,
    _loginclass: Option<Value>,
    #[default(false)]
    nologinit: bool,
    pub root: Option<String>,
    pub usergroup: Option<bool>,
    #[default(false)]
    pub local: bool,
}

impl Account {
    pub fn uid(&self) -> Result<Option<u32>> {
        let parse =
            |uid: &str| uid.parse().map_err(|_| Error::new(ErrorKind::Value, format!("Invalid uid '{uid}'")));
        self.uid.as_deref().filter(|uid| !uid.is_empty()).map(parse).transpose()
    }

    /// The primary group, by name or number.
    pub fn gid(&self) -> Option<&str> {
        self.gid.as_deref().filter(|gid| !gid.is_empty())
    }

    pub fn group_names(&self) -> &[String] {
        self.groups.as_ref().map_or(&[], |groups| &groups.0)
    }

    /// Returns what the first tool to fail said, or else the last.
    pub fn create(&self, context: &Context) -> Result<Output> {
        let Self { name, local, createhome, usergroup, .. } = self;
        let database = Database::new(context, self.root.as_deref());
        // `useradd` refuses to make a group that exists, so the user is given it instead.
        let own_group_exists = (*usergroup == Some(true) || self.group_names().contains(name))
            && database.group(name)?.is_some();
        let gid = self.gid().or((own_group_exists && *usergroup != Some(false)).then_some(name));
        let gecos = join_gecos(self.gecos.fields().map(Option::unwrap_or_default));
        let uid = self.uid()?;
        let command = (database.tool_or_local("useradd", *local)?)
            .args(option("-s", self.shell.as_ref().filter(|shell| !shell.is_empty())))
            .args(option("-u", uid))
            .args(option("-g", gid))
            .args(option("-d", self.home.as_ref()))
            .args(option("-c", Some(gecos).filter(|gecos| !gecos.is_empty())))
            .args(flags([
                ("-U", *usergroup == Some(true) && gid.is_none() && !local),
                (if *local { "-n" } else { "-N" }, *usergroup == Some(false)),
                ("-m", *createhome && !local),
                ("-M", !createhome),
                ("-l", self.nologinit),
                ("-o", !self.unique && uid.is_some()),
                ("-r", self.system),
            ]));
        let output = tool::run(context, &command.args(["--", name]))?;
        if !output.succeeded() || self.group_names().is_empty() {
            return Ok(output);
        }
        Ok(set_groups(context, database, name, self.group_names(), false)?.unwrap_or(output))
    }
}

pub fn describe(database: Database, user: &User) -> Result<Dict> {
    let info = dict! {
        "gid" => user.gid,
        "groups" => List::from_iter(database.groups_of(user)?),
        "home" => &user.home,
        "name" => &user.name,
        "passwd" => &user.password,
        "shell" => &user.shell,
        "uid" => user.uid,
    };
    GECOS_FIELDS.into_iter().zip(gecos_of(user)).for_each(|(field, text)| info.insert(field, text));
    Ok(info)
}

/// Runs `usermod` unless the account is `as_wanted` already, and says whether it is so afterwards.
fn modify(
    context: &Context,
    root: Option<&str>,
    name: &str,
    arguments: &[&str],
    as_wanted: impl Fn(&User) -> bool,
) -> Result<bool> {
    let database = Database::new(context, root);
    if as_wanted(&*database.existing_user(name)?) {
        return Ok(true);
    }
    tool::run(context, &database.tool("usermod")?.args(arguments).args(["--", name]))?;
    Ok(database.user(name)?.is_some_and(|user| as_wanted(&user)))
}

pub fn set_gecos(
    context: &Context,
    root: Option<&str>,
    name: &str,
    field: &str,
    text: Option<&str>,
) -> Result<bool> {
    let user = Database::new(context, root).existing_user(name)?;
    let mut fields = gecos_of(&user);
    for (slot, _) in fields.iter_mut().zip(GECOS_FIELDS).filter(|(_, known)| *known == field) {
        *slot = text.unwrap_or_default();
    }
    modify(context, root, name, &["-c", &join_gecos(fields)], |user| gecos_of(user) == fields)
}

/// `None` if there was nothing to do.
fn set_groups(
    context: &Context,
    database: Database,
    name: &str,
    groups: &[String],
    append: bool,
) -> Result<Option<Output>> {
    let current = database.user(name)?.map(|user| database.groups_of(&user)).transpose()?;
    if current == Some(groups.iter().cloned().collect::<BTreeSet<_>>()) {
        return Ok(None);
    }
    let command = database.tool("usermod")?.args(flags([("-a", append)]));
    let mut output = tool::run(context, &command.args(["-G", &groups.join(","), "--", name]))?;
    // `usermod` knows only local users, while `gpasswd` adds those of a directory service too.
    if !output.succeeded() && output.stderr_text().contains("not found in") {
        for group in groups {
            output = tool::run(context, &database.tool("gpasswd")?.args(["--add", name, "--", group]))?;
            if !output.succeeded() {
                break;
            }
        }
    }
    Ok(Some(output))
}

/// Removes an account, and returns what `userdel` said if it could not.
pub fn remove_account(
    context: &Context,
    database: Database,
    name: &str,
    [files, force, local]: [bool; 3],
) -> Result<Option<Output>> {
    let command =
        database.tool_or_local("userdel", local)?.args(flags([("-r", files), ("-f", force && !local)]));
    let output = tool::run(context, &command.args(["--", name]))?;
    let lacked_mailbox = output.code == FILES_NOT_REMOVED && output.stderr_text().contains("/mail");
    Ok((!output.succeeded() && !lacked_mailbox).then_some(output))
}

/// Adds a user, and says whether that worked. `user.present` explains the arguments; `root` is
/// another system's root directory to work in.
///
///     salt '*' user.add ann groups='[adm]' shell=/bin/bash
#[function(order = "name uid gid groups home shell unique system fullname='' roomnumber='' workphone='' \
             homephone='' other=''")]
pub fn add(context: &Context, #[group] account: Account) -> Result<bool> {
    Ok(account.create(context)?.succeeded())
}

/// Deletes a user. `remove` deletes their home and mail too, and `force` does not spare a user who is logged in.
///
///     salt '*' user.delete ann remove=True
#[function]
pub fn delete(
    context: &Context,
    name: &str,
    #[default(false)] remove: bool,
    #[default(false)] force: bool,
    root: Option<&str>,
    #[default(false)] local: bool,
) -> Result<bool> {
    Ok(remove_account(context, Database::new(context, root), name, [remove, force, local])?.is_none())
}

/// Describes a user, or returns an empty dict if there is none of that name.
///
///     salt '*' user.info root
#[function]
pub fn info(view: &View, name: Value, root: Option<&str>) -> Result<Dict> {
    let database = Database::new(view, root);
    database.user(&name.to_str())?.map_or_else(|| Ok(Dict::new()), |user| describe(database, &user))
}

/// Describes every user.
///
///     salt '*' user.getent
#[function]
pub fn getent(view: &View, #[default(false)] _refresh: bool, root: Option<&str>) -> Result<List> {
    let database = Database::new(view, root);
    database.users()?.iter().map(|user| describe(database, user)).collect()
}

/// Lists the names of all users.
///
///     salt '*' user.list_users
#[function]
pub fn list_users(view: &View, root: Option<&str>) -> Result<Vec<String>> {
    let mut names: Vec<_> = Database::new(view, root).users()?.iter().map(|user| user.name.clone()).collect();
    names.sort();
    Ok(names)
}

/// Lists a user's groups, the primary one included.
///
///     salt '*' user.list_groups ann
#[function]
pub fn list_groups(view: &View, name: &str) -> Result<List> {
    let database = Database::new(view, None);
    let groups = database.user(name)?.map(|user| database.groups_of(&user)).transpose()?;
    Ok(groups.into_iter().flatten().collect())
}

/// Returns the name of a user's primary group.
///
///     salt '*' user.primary_group ann
#[function]
pub fn primary_group(view: &View, name: &str) -> Result<String> {
    Ok(view.host().probe(&tool::command(view, "id")?.args(["-gn", "--", name]).merge_stderr())?.stdout_text())
}

/// Changes a user's id. Only the files in their home follow.
///
///     salt '*' user.chuid ann 1500
#[function]
pub fn chuid(context: &Context, name: &str, uid: u32, root: Option<&str>) -> Result<bool> {
    modify(context, root, name, &["-u", &uid.to_string()], |user| user.uid == uid)
}

/// Changes a user's primary group, given by name or number.
///
///     salt '*' user.chgid ann 100
#[function]
pub fn chgid(context: &Context, name: &str, gid: &str, root: Option<&str>) -> Result<bool> {
    let wanted = Database::new(context, root).gid(gid)?;
    modify(context, root, name, &["-g", gid], |user| Some(user.gid) == wanted)
}

/// Changes a user's login shell.
///
///     salt '*' user.chshell ann /bin/zsh
#[function]
pub fn chshell(context: &Context, name: &str, shell: &str, root: Option<&str>) -> Result<bool> {
    modify(context, root, name, &["-s", shell], |user| user.shell == shell)
}

/// Changes a user's home. With `persist`, its contents move there.
///
///     salt '*' user.chhome ann /srv/ann persist=True
#[function]
pub fn chhome(
    context: &Context,
    name: &str,
    home: &str,
    #[default(false)] persist: bool,
    root: Option<&str>,
) -> Result<bool> {
    modify(context, root, name, &[if persist { "-md" } else { "-d" }, home], |user| user.home == home)
}

/// Sets a user's supplementary groups, or with `append` adds to them.
///
///     salt '*' user.chgroups ann adm,staff append=True
#[function]
pub fn chgroups(
    context: &Context,
    name: &str,
    groups: CommaList,
    #[default(false)] append: bool,
    root: Option<&str>,
) -> Result<bool> {
    let output = set_groups(context, Database::new(context, root), name, &groups.0, append)?;
    Ok(output.is_none_or(|output| output.succeeded()))
}

/// Changes a user's full name.
///
///     salt '*' user.chfullname ann 'Ann Onymous'
#[function]
pub fn chfullname(context: &Context, name: &str, fullname: Option<&str>, root: Option<&str>) -> Result<bool> {
    set_gecos(context, root, name, "fullname", fullname)
}

/// Changes a user's room number.
///
///     salt '*' user.chroomnumber ann 101
#[function]
pub fn chroomnumber(
    context: &Context,
    name: &str,
    roomnumber: Option<&str>,
    root: Option<&str>,
) -> Result<bool> {
    set_gecos(context, root, name, "roomnumber", roomnumber)
}

/// Changes a user's telephone number at work.
///
///     salt '*' user.chworkphone ann 555-0100
#[function]
pub fn chworkphone(
    context: &Context,
    name: &str,
    workphone: Option<&str>,
    root: Option<&str>,
) -> Result<bool> {
    set_gecos(context, root, name, "workphone", workphone)
}

/// Changes a user's telephone number at home.
///
///     salt '*' user.chhomephone ann 555-0199
#[function]
pub fn chhomephone(
    context: &Context,
    name: &str,
    homephone: Option<&str>,
    root: Option<&str>,
) -> Result<bool> {
    set_gecos(context, root, name, "homephone", homephone)
}

/// Changes the last, free part of a user's comment field.
///
///     salt '*' user.chother ann 'on leave'
#[function]
pub fn chother(context: &Context, name: &str, other: Option<&str>, root: Option<&str>) -> Result<bool> {
    set_gecos(context, root, name, "other", other)
}

/// Changes a user's name. Their home and group keep theirs.
///
///     salt '*' user.rename ann anne
#[function]
pub fn rename(context: &Context, name: &str, new_name: &str, root: Option<&str>) -> Result<bool> {
    let database = Database::new(context, root);
    if database.user(new_name)?.is_some() {
        bail!(Execution, "User '{new_name}' already exists");
    }
    database.existing_user(name)?;
    Ok(tool::run(context, &database.tool("usermod")?.args(["-l", new_name, "--", name]))?.succeeded())
}
