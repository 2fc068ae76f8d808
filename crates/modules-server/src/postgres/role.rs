//! Users and groups, which are both roles to PostgreSQL.

use brine_runtime::prelude::*;
use brine_toolkit::arguments::CommaList;
use brine_value::json;

use super::connection::{Connection, Server, WithoutRunas};
use super::password::{Hashing, Password};
use super::sql::{clause, identifier, literal};
use crate::change::{field, given, or_empty, worked};

pub static FUNCTIONS: Module = super::functions(&[
    &USER_LIST,
    &ROLE_GET,
    &USER_EXISTS,
    &USER_CREATE,
    &USER_UPDATE,
    &USER_REMOVE,
    &GROUP_CREATE,
    &GROUP_UPDATE,
    &GROUP_REMOVE,
]);

/// A yes-or-no attribute of a role.
pub struct Flag {
    pub argument: &'static str,
    /// Its key in a role's description.
    pub label: &'static str,
    keyword: &'static str,
    column: &'static str,
}

static FLAGS: [Flag; 6] = [
    Flag { argument: "createdb", label: "can create databases", keyword: "CREATEDB", column: "rolcreatedb" },
    Flag { argument: "inherit", label: "inherits privileges", keyword: "INHERIT", column: "rolinherit" },
    Flag { argument: "login", label: "can login", keyword: "LOGIN", column: "rolcanlogin" },
    Flag {
        argument: "createroles",
        label: "can create roles",
        keyword: "CREATEROLE",
        column: "rolcreaterole",
    },
    Flag { argument: "replication", label: "replication", keyword: "REPLICATION", column: "rolreplication" },
    Flag { argument: "superuser", label: "superuser", keyword: "SUPERUSER", column: "rolsuper" },
];

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    User,
    Group,
}

/// What is wanted of a role. `None` leaves an attribute alone.
#[derive(Default)]
pub struct Role {
    pub name: String,
    /// In the order of [`FLAGS`].
    pub flags: [Option<bool>; 6],
    pub connlimit: Option<i64>,
    pub encrypted: Option<Hashing>,
    pub password: Option<Password>,
    pub valid_until: Option<String>,
    pub groups: Option<CommaList>,
}

impl Role {
    /// The flags that differ from those in a description, with their wanted values.
    pub fn changed_flags(&self, current: Option<&Dict>) -> Vec<(&'static Flag, bool)> {
        let now = |flag: &Flag| current.and_then(|role| role.get(flag.label)?.as_bool());
        let wanted = FLAGS.iter().zip(self.flags).filter_map(|(flag, wanted)| Some((flag, wanted?)));
        wanted.filter(|(flag, wanted)| now(flag) != Some(*wanted)).collect()
    }

    pub fn groups(&self) -> impl Iterator<Item = &String> {
        self.groups.iter().flat_map(|groups| &groups.0)
    }

    /// One transaction that makes the role, or brings `current` into line.
    pub fn script(&self, kind: Kind, current: Option<&Dict>) -> Result<String> {
        let name = identifier(&self.name);
        let verb = match (current, kind) {
            (Some(_), _) => "ALTER ROLE",
            (None, Kind::User) => "CREATE USER",
            (None, Kind::Group) => "CREATE ROLE",
        };
        let mut script = format!("BEGIN; {verb} {name}");
        for (flag, wanted) in self.changed_flags(current) {
            script += &format!(" {}{}", if wanted { "" } else { "NO" }, flag.keyword);
        }
        script.extend(self.connlimit.map(|limit| format!(" CONNECTION LIMIT {limit}")));
        script += &(clause("VALID UNTIL", given(&self.valid_until), literal) + ";");
        if let Some(password) = &self.password {
            let hashing = self.encrypted.unwrap_or_default();
            script += &password.statements(&format!("ALTER ROLE {name}"), &self.name, hashing)?;
        }
        script.extend(self.groups().map(|group| format!("GRANT {} TO {name};", identifier(group))));
        Ok(script + "COMMIT;")
    }

    fn create(&self, context: &Context, connection: &Connection, kind: Kind) -> Result<bool> {
        Ok(worked(connection.execute(context, &self.script(kind, None)?)))
    }

    fn update(&self, context: &Context, connection: &Connection) -> Result<bool> {
        let Some(current) = or_empty(find(context, connection, &self.name, false)) else { return Ok(false) };
        Ok(worked(connection.execute(context, &self.script(Kind::User, Some(&current))?)))
    }
}

fn list(view: &View, connection: &Connection, filter: &str, with_password: bool) -> Result<Dict> {
    let flags = FLAGS.each_ref().map(|flag| format!("r.{} AS \"{}\"", flag.column, flag.label)).join(", ");
    let password = ", (SELECT rolpassword FROM pg_authid WHERE oid = r.oid) AS password";
    let query = format!(
        "SELECT r.rolname, {flags}, r.rolconfig AS \"defaults variables\",
           nullif(r.rolvaliduntil, 'infinity')::timestamp(0) AS \"expiry time\",
           to_json(array(SELECT pg_get_userbyid(roleid) FROM pg_auth_members WHERE member = r.oid)) AS groups
           {} FROM pg_roles r {filter}",
        if with_password { password } else { "" }
    );
    let roles = connection.rows_by(view, "rolname", &query)?;
    for role in roles.values().iter().filter_map(Value::as_dict) {
        FLAGS.iter().for_each(|flag| role.insert(flag.label, field(role, flag.label) == "t"));
        role.insert("groups", json::load(&field(role, "groups"))?);
        role.insert("expiry time", role.get("expiry time").filter(Value::is_true));
        role.update(&dict! { "can update system catalogs" => (), "connections" => () });
    }
    Ok(roles)
}

pub fn find(view: &View, connection: &Connection, name: &str, with_password: bool) -> Result<Option<Dict>> {
    let roles = list(view, connection, &format!("WHERE r.rolname = {}", literal(name)), with_password)?;
    Ok(roles.values().first().and_then(Value::as_dict).cloned())
}

pub fn drop_statement(name: &str) -> String {
    format!("DROP ROLE {};", identifier(name))
}

/// Describes every role, or returns `False` if the server cannot be asked.
///
///     salt '*' postgres.user_list
#[function]
fn user_list(view: &View, #[group] server: Server, #[default(false)] return_password: bool) -> Result<Value> {
    Ok(or_empty(list(view, &server.0, "", return_password).map(Some)).map_or(false.into(), Value::from))
}

/// Describes one role. `return_password` adds the hash of its password.
///
///     salt '*' postgres.role_get app
#[function]
fn role_get(
    view: &View,
    name: &str,
    #[group] server: Server,
    #[default(false)] return_password: bool,
) -> Result<Option<Dict>> {
    Ok(or_empty(find(view, &server.0, name, return_password)))
}

/// Says whether a role exists.
///
///     salt '*' postgres.user_exists app
#[function]
fn user_exists(view: &View, name: &str, #[group] server: Server) -> Result<bool> {
    Ok(or_empty(find(view, &server.0, name, false)).is_some())
}

/// The arguments with which the four functions that set a role begin.
#[derive(Params)]
struct Opening {
    #[group]
    server: WithoutRunas,
    createdb: Option<bool>,
    createroles: Option<bool>,
}

/// The arguments with which the two for users end.
#[derive(Params)]
struct UserClosing {
    replication: Option<bool>,
    rolepassword: Option<Password>,
    valid_until: Option<String>,
    groups: Option<CommaList>,
    runas: Option<String>,
}

impl UserClosing {
    fn complete(self, opening: Opening, role: Role, switches: [Option<bool>; 3]) -> (Role, Connection) {
        let Self { replication, rolepassword: password, valid_until, groups, runas } = self;
        let [inherit, login, superuser] = switches;
        let flags = [opening.createdb, inherit, login, opening.createroles, replication, superuser];
        (Role { flags, password, valid_until, groups, ..role }, opening.server.run_as(runas))
    }
}

/// The arguments with which the two for groups end.
#[derive(Params)]
struct GroupClosing {
    superuser: Option<bool>,
    replication: Option<bool>,
    rolepassword: Option<Password>,
    groups: Option<CommaList>,
    runas: Option<String>,
}

impl GroupClosing {
    fn complete(
        self,
        opening: Opening,
        role: Role,
        [inherit, login]: [Option<bool>; 2],
    ) -> (Role, Connection) {
        let Self { superuser, replication, rolepassword, groups, runas } = self;
        let closing = UserClosing { replication, rolepassword, valid_until: None, groups, runas };
        closing.complete(opening, role, [inherit, login, superuser])
    }
}

/// Makes a role that may log in, and says whether that worked. Its password is `rolepassword`.
///
///     salt '*' postgres.user_create app rolepassword=secret createdb=True
#[function]
fn user_create(
    context: &Context,
    username: String,
    #[group] opening: Opening,
    inherit: Option<bool>,
    login: Option<bool>,
    connlimit: Option<i64>,
    encrypted: Option<Hashing>,
    superuser: Option<bool>,
    #[group] closing: UserClosing,
) -> Result<bool> {
    let role = Role { name: username, connlimit, encrypted, ..Role::default() };
    let (role, connection) = closing.complete(opening, role, [inherit, login, superuser]);
    role.create(context, &connection, Kind::User)
}

/// Changes the given attributes of a user, and says whether that worked.
///
///     salt '*' postgres.user_update app connlimit=20
#[function]
fn user_update(
    context: &Context,
    username: String,
    #[group] opening: Opening,
    encrypted: Option<Hashing>,
    superuser: Option<bool>,
    inherit: Option<bool>,
    login: Option<bool>,
    connlimit: Option<i64>,
    #[group] closing: UserClosing,
) -> Result<bool> {
    let role = Role { name: username, connlimit, encrypted, ..Role::default() };
    let (role, connection) = closing.complete(opening, role, [inherit, login, superuser]);
    role.update(context, &connection)
}

/// Makes a role that may not log in, and says whether that worked.
///
///     salt '*' postgres.group_create readers
#[function]
fn group_create(
    context: &Context,
    groupname: String,
    #[group] opening: Opening,
    encrypted: Option<Hashing>,
    login: Option<bool>,
    inherit: Option<bool>,
    #[group] closing: GroupClosing,
) -> Result<bool> {
    let role = Role { name: groupname, encrypted, ..Role::default() };
    let (role, connection) = closing.complete(opening, role, [inherit, login]);
    role.create(context, &connection, Kind::Group)
}

/// Changes the given attributes of a group, and says whether that worked.
///
///     salt '*' postgres.group_update readers createdb=True
#[function]
fn group_update(
    context: &Context,
    groupname: String,
    #[group] opening: Opening,
    encrypted: Option<Hashing>,
    inherit: Option<bool>,
    login: Option<bool>,
    #[group] closing: GroupClosing,
) -> Result<bool> {
    let role = Role { name: groupname, encrypted, ..Role::default() };
    let (role, connection) = closing.complete(opening, role, [inherit, login]);
    role.update(context, &connection)
}

/// Drops a user, and says whether that worked.
///
///     salt '*' postgres.user_remove app
#[function]
fn user_remove(context: &Context, username: &str, #[group] server: Server) -> Result<bool> {
    Ok(worked(server.0.execute(context, &drop_statement(username))))
}

/// Drops a group, and says whether that worked.
///
///     salt '*' postgres.group_remove readers
#[function]
fn group_remove(context: &Context, groupname: &str, #[group] server: Server) -> Result<bool> {
    user_remove(context, groupname, server)
}
