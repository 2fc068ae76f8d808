//! The `postgres_user` and `postgres_group` states.

use brine_runtime::prelude::*;
use brine_toolkit::arguments::CommaList;

use super::connection::{Connection, ForState};
use super::password::{Hashing, Password};
use super::role::{self, Kind, Role};
use super::sql::literal;
use super::{remains, removal};
use crate::change::{Change, field, given, or_empty};

pub static USER_STATES: Module = super::states("postgres_user", &[&USER_PRESENT, &USER_ABSENT]);
pub static GROUP_STATES: Module = super::states("postgres_group", &[&GROUP_PRESENT, &GROUP_ABSENT]);

#[derive(Params)]
struct Opening {
    name: String,
    createdb: Option<bool>,
    createroles: Option<bool>,
    encrypted: Option<Hashing>,
    superuser: Option<bool>,
}

impl Opening {
    fn role(self, inherit: Option<bool>, login: Option<bool>, replication: Option<bool>) -> Role {
        let flags = [self.createdb, inherit, login, self.createroles, replication, self.superuser];
        Role { name: self.name, flags, encrypted: self.encrypted, ..Role::default() }
    }
}

fn differences(view: &View, connection: &Connection, role: &Role, current: &Dict) -> Result<Dict> {
    let flags = role.changed_flags(Some(current));
    let changes: Dict = flags.into_iter().map(|(flag, wanted)| (flag.argument, wanted)).collect();
    if role.password.is_some() {
        changes.insert("password", true);
    }
    if let Some(time) = given(&role.valid_until) {
        let normalised = format!("nullif({}::timestamptz, 'infinity')::timestamp(0)", literal(time));
        if connection.evaluate(view, &normalised)? != field(current, "expiry time") {
            changes.insert("valid_until", time);
        }
    }
    let joined = current.get("groups").and_then(|groups| groups.to_vec()).unwrap_or_default();
    let missing: List = role.groups().filter(|group| !joined.iter().any(|it| it == group.as_str())).collect();
    if !missing.is_empty() {
        changes.insert("groups", missing);
    }
    Ok(changes)
}

fn plan(
    view: &View,
    connection: Connection,
    kind: Kind,
    mut role: Role,
    refresh_password: bool,
    default_password: Option<Password>,
) -> Result<Plan> {
    let (title, noun) = if kind == Kind::User { ("User", "user") } else { ("Group", "group") };
    let (name, hashing) = (role.name.clone(), role.encrypted.unwrap_or_default());
    // Only a superuser may read hashes, so they are asked for only when there is one to compare.
    let compares = role.password.is_some() && !refresh_password;
    let current = or_empty(role::find(view, &connection, &name, compares));
    let (verb, changes) = match &current {
        None => {
            role.password = role.password.or(default_password);
            ("create", Value::from("Present"))
        }
        Some(current) => {
            let stored = field(current, "password");
            role.password.take_if(|password| compares && password.matches(&name, &stored, hashing));
            ("update", differences(view, &connection, &role, current)?.into())
        }
    };
    if !changes.is_true() {
        return Ok(Plan::satisfied(format!("{title} {name} is already present")));
    }
    let change = Change {
        pending: format!("{title} {name} is set to be {verb}d"),
        done: format!("The {noun} {name} has been {verb}d"),
        failed: format!("Failed to {verb} {noun} {name}"),
        changes: dict! { &name => &changes },
    };
    let mut plan = connection.plan(change, role.script(kind, current.as_ref())?);
    if let (Some(_), Plan::Change { preview, .. }) = (current, &mut plan) {
        preview.changes.insert(name, changes);
    }
    Ok(plan)
}

fn plan_removal(view: &View, title: &str, name: &str, connection: Connection) -> Result<Plan> {
    let exists = remains(view, role::find(view, &connection, name, false).map(|role| role.is_some()))?;
    Ok(removal(title, name, exists, connection, role::drop_statement(name)))
}

/// Makes sure that a user exists, with the given attributes and in at least the given `groups`.
///
/// `password` is the password or its hash, or `False` for none; `default_password` serves only for a new
/// user. `encrypted` is `md5` (the default), `scram-sha-256`, or `False` to leave hashing to the server.
/// `refresh_password` sets the password on every run, for servers that do not show hashes.
/// `user` is the account that runs `psql`, and the `db_` arguments say how it connects.
///
///     app:
///       postgres_user.present:
///         - password: secret
///         - encrypted: scram-sha-256
#[state(name = "present")]
fn user_present(
    view: &View,
    #[group] opening: Opening,
    replication: Option<bool>,
    inherit: Option<bool>,
    login: Option<bool>,
    password: Option<Password>,
    default_password: Option<Password>,
    #[default(None)] refresh_password: bool,
    valid_until: Option<String>,
    groups: Option<CommaList>,
    #[group] server: ForState,
) -> Result<Plan> {
    let role = Role { password, valid_until, groups, ..opening.role(inherit, login, replication) };
    plan(view, server.0, Kind::User, role, refresh_password, default_password)
}

/// Makes sure that a group exists. The arguments are those of `postgres_user.present`.
///
///     readers:
///       postgres_group.present
#[state(name = "present")]
fn group_present(
    view: &View,
    #[group] opening: Opening,
    inherit: Option<bool>,
    login: Option<bool>,
    replication: Option<bool>,
    password: Option<Password>,
    #[default(None)] refresh_password: bool,
    groups: Option<CommaList>,
    #[group] server: ForState,
) -> Result<Plan> {
    let role = Role { password, groups, ..opening.role(inherit, login, replication) };
    plan(view, server.0, Kind::Group, role, refresh_password, None)
}

/// Makes sure that a user does not exist.
///
///     app:
///       postgres_user.absent
#[state(name = "absent")]
fn user_absent(view: &View, name: &str, #[group] server: ForState) -> Result<Plan> {
    plan_removal(view, "User", name, server.0)
}

/// Makes sure that a group does not exist.
///
///     readers:
///       postgres_group.absent
#[state(name = "absent")]
fn group_absent(view: &View, name: &str, #[group] server: ForState) -> Result<Plan> {
    plan_removal(view, "Group", name, server.0)
}
