//! Privileges on objects, and membership of groups.

use std::collections::{HashMap, HashSet};

use brine_runtime::prelude::*;
use brine_toolkit::arguments::CommaList;
use brine_value::FromValue;

use super::connection::{Connection, StateWithoutDatabase, WithoutDatabase};
use super::remains;
use super::sql::{identifier, literal};
use crate::change::{Change, field, or_empty, worked};

pub static FUNCTIONS: Module =
    super::functions(&[&PRIVILEGES_LIST, &HAS_PRIVILEGES, &PRIVILEGES_GRANT, &PRIVILEGES_REVOKE]);
pub static STATES: Module = super::states("postgres_privileges", &[&PRESENT, &ABSENT]);

/// A kind of object, and where the catalogue keeps it.
struct Kind {
    name: &'static str,
    privileges: &'static [&'static str],
    catalogue: &'static str,
    /// What the catalogue's column names start with.
    prefix: &'static str,
    owner_column: &'static str,
    /// Its letter for `acldefault`.
    letter: char,
    /// For what lives in a schema: which rows of the catalogue are of this kind.
    in_schema: Option<&'static str>,
}

const fn global(name: &'static str, catalogue: &'static str, prefix: &'static str, letter: char) -> Kind {
    Kind { name, privileges: &[], catalogue, prefix, owner_column: "owner", letter, in_schema: None }
}

static KINDS: [Kind; 7] = [
    Kind {
        privileges: &[
            "INSERT",
            "SELECT",
            "UPDATE",
            "DELETE",
            "TRUNCATE",
            "REFERENCES",
            "TRIGGER",
            "MAINTAIN",
        ],
        in_schema: Some("relkind IN ('r', 'v', 'm', 'p', 'f')"),
        ..global("table", "pg_class", "rel", 'r')
    },
    Kind {
        privileges: &["SELECT", "UPDATE", "USAGE"],
        in_schema: Some("relkind = 'S'"),
        ..global("sequence", "pg_class", "rel", 's')
    },
    Kind {
        privileges: &["EXECUTE"],
        in_schema: Some("prokind <> 'p'"),
        ..global("function", "pg_proc", "pro", 'f')
    },
    Kind { privileges: &["USAGE", "CREATE"], ..global("schema", "pg_namespace", "nsp", 'n') },
    Kind { privileges: &["CREATE"], ..global("tablespace", "pg_tablespace", "spc", 't') },
    Kind { privileges: &["USAGE"], ..global("language", "pg_language", "lan", 'l') },
    Kind {
        privileges: &["CREATE", "TEMPORARY", "CONNECT"],
        owner_column: "dba",
        ..global("database", "pg_database", "dat", 'd')
    },
];

/// The `object_type` argument. A group has members in place of privileges.
#[derive(Clone, Copy)]
enum ObjectType {
    Group,
    Other(&'static Kind),
}

impl FromValue for ObjectType {
    fn from_value(value: Value) -> Result<Self> {
        let name = String::from_value(value)?.to_lowercase();
        match KINDS.iter().find(|kind| kind.name == name) {
            Some(kind) => Ok(Self::Other(kind)),
            None if name == "group" => Ok(Self::Group),
            None => bail!(Invocation, "Invalid object_type: {name} provided"),
        }
    }
}

#[derive(Params)]
struct Place {
    #[default("public")]
    prepend: String,
    maintenance_db: Option<String>,
}

impl Kind {
    fn means_all(&self, object: &str) -> bool {
        self.in_schema.is_some() && object.eq_ignore_ascii_case("all")
    }

    /// A query for the `oid`, `owner`, `acl` and `default_acl` of the objects that a name stands for.
    fn objects(&self, object: &str, schema: &str) -> String {
        let Self { catalogue, prefix, owner_column, letter, .. } = self;
        let name = literal(object);
        let mut filter = match self.name {
            _ if self.means_all(object) => "true".to_owned(),
            "function" if object.contains('(') => {
                format!("oid = to_regprocedure({})", literal(&function_signature(object, schema)))
            }
            _ => format!("{prefix}name = {name}"),
        };
        if let Some(of_kind) = self.in_schema {
            let namespace = format!("SELECT oid FROM pg_namespace WHERE nspname = {}", literal(schema));
            filter += &format!(" AND {of_kind} AND {prefix}namespace = ({namespace})");
        }
        format!(
            "SELECT oid, {prefix}{owner_column} AS owner, {prefix}acl AS acl,
             acldefault('{letter}', {prefix}{owner_column}) AS default_acl FROM {catalogue} WHERE {filter}"
        )
    }
}

/// The argument types are the user's text, so this is only ever passed as a literal.
fn function_signature(object: &str, schema: &str) -> String {
    let (name, arguments) = object.split_once('(').unwrap_or((object, ")"));
    format!("{}.{}({arguments}", identifier(schema), identifier(name))
}

/// SQL for the name of the role that an exploded access list gives something to.
const GRANTEE: &str = "CASE grantee WHEN 0 THEN 'public' ELSE pg_get_userbyid(grantee) END";

fn members(view: &View, connection: &Connection, group: &str) -> Result<Dict> {
    let query = format!(
        "SELECT pg_get_userbyid(member) AS role, bool_or(admin_option) AS admin FROM pg_auth_members
         WHERE pg_get_userbyid(roleid) = {} GROUP BY 1 ORDER BY 1",
        literal(group)
    );
    Ok(connection
        .rows(view, &query)?
        .iter()
        .map(|row| (field(row, "role"), field(row, "admin") == "t"))
        .collect())
}

#[derive(Params)]
struct Subject {
    name: String,
    object_name: String,
    object_type: ObjectType,
    privileges: Option<CommaList>,
}

/// Some privileges of one role, with their names checked.
struct Grant {
    subject: Subject,
    privileges: Vec<String>,
    schema: String,
    connection: Connection,
}

impl Grant {
    fn new(subject: Subject, place: Place, server: &Connection) -> Result<Self> {
        let written = subject.privileges.clone().unwrap_or_default().0.join(",");
        let privileges: Vec<_> = written.split(',').map(|name| name.trim().to_uppercase()).collect();
        let are_of =
            |kind: &Kind| privileges.iter().all(|it| it == "ALL" || kind.privileges.contains(&it.as_str()));
        match subject.object_type {
            ObjectType::Group if !written.is_empty() => {
                bail!(Invocation, "The privileges option should not be set for object_type group")
            }
            ObjectType::Other(kind) if !are_of(kind) => {
                bail!(Invocation, "Invalid privilege(s): {written} provided for object {}", kind.name)
            }
            _ => Ok(Self {
                subject,
                privileges,
                schema: place.prepend,
                connection: server.to(place.maintenance_db),
            }),
        }
    }

    fn description(&self) -> String {
        match self.subject.object_type {
            ObjectType::Group => self.subject.object_name.clone(),
            ObjectType::Other(_) => self.subject.privileges.clone().unwrap_or_default().0.join(","),
        }
    }

    fn concerns(&self, privilege: &str) -> bool {
        self.privileges.iter().any(|named| named == "ALL" || named == privilege)
    }

    /// Whether the role has all of it. An owner always has.
    fn is_held(&self, view: &View, with_option: bool) -> Result<bool> {
        let Subject { name, object_name, object_type, .. } = &self.subject;
        let ObjectType::Other(kind) = object_type else {
            let admin = members(view, &self.connection, object_name)?.get(name);
            return Ok(admin.is_some_and(|admin| admin.is_true() || !with_option));
        };
        // An owner's defaults are all the privileges that this version of the server knows.
        let query = format!(
            "SELECT known.privilege_type, pg_get_userbyid(owner) = {role} OR EXISTS (
               SELECT FROM aclexplode(acl) WHERE {GRANTEE} = {role}
               AND privilege_type = known.privilege_type AND (is_grantable OR NOT {with_option})) AS held
             FROM ({}) AS objects, aclexplode(default_acl) AS known",
            kind.objects(object_name, &self.schema),
            role = literal(name)
        );
        let rows = self.connection.rows(view, &query)?;
        let relevant = || rows.iter().filter(|row| self.concerns(&field(row, "privilege_type")));
        let known: HashSet<_> = relevant().map(|row| field(row, "privilege_type")).collect();
        Ok(!known.is_empty()
            && self.privileges.iter().all(|named| named == "ALL" || known.contains(named))
            && relevant().all(|row| field(row, "held") == "t"))
    }

    /// Whether the role has any of it, be it only by default.
    fn is_partly_held(&self, view: &View) -> Result<bool> {
        let ObjectType::Other(kind) = self.subject.object_type else { return self.is_held(view, false) };
        let query = format!(
            "SELECT DISTINCT privilege_type FROM ({}) AS objects, aclexplode(coalesce(acl, default_acl))
             WHERE {GRANTEE} = {}",
            kind.objects(&self.subject.object_name, &self.schema),
            literal(&self.subject.name)
        );
        Ok(self.connection.rows(view, &query)?.iter().any(|row| self.concerns(&field(row, "privilege_type"))))
    }

    /// What stands between `GRANT` and `TO`.
    fn granted(&self, view: &View) -> Result<String> {
        let object = &self.subject.object_name;
        let ObjectType::Other(kind) = self.subject.object_type else { return Ok(identifier(object)) };
        let (keyword, schema) = (kind.name, identifier(&self.schema));
        let target = match kind.in_schema {
            None => format!("{keyword} {}", identifier(object)),
            Some(_) if kind.means_all(object) => format!("ALL {keyword}s IN SCHEMA {schema}"),
            Some(_) if keyword == "function" && object.contains('(') => {
                let signature = literal(&function_signature(object, &self.schema));
                format!(
                    "{keyword} {}",
                    self.connection.evaluate(view, &format!("{signature}::regprocedure"))?
                )
            }
            Some(_) => format!("{keyword} {schema}.{}", identifier(object)),
        };
        let privileges = if self.concerns("ALL") { "ALL".into() } else { self.privileges.join(", ") };
        Ok(format!("{privileges} ON {target}"))
    }

    fn give(&self, context: &Context, with_option: bool) -> Result<()> {
        let option = match self.subject.object_type {
            _ if !with_option => "",
            ObjectType::Group => "WITH ADMIN OPTION",
            ObjectType::Other(_) => "WITH GRANT OPTION",
        };
        let (granted, role) = (self.granted(context)?, identifier(&self.subject.name));
        self.connection.execute(context, &format!("GRANT {granted} TO {role} {option};"))
    }

    fn revoke(&self, context: &Context) -> Result<()> {
        let (granted, role) = (self.granted(context)?, identifier(&self.subject.name));
        self.connection.execute(context, &format!("REVOKE {granted} FROM {role};"))
    }
}

/// Gives each role's privileges on an object, and whether it may pass them on. `prepend` is the schema.
///
///     salt '*' postgres.privileges_list orders table maintenance_db=shop
#[function]
fn privileges_list(
    view: &View,
    name: &str,
    object_type: ObjectType,
    #[group] place: Place,
    #[group] server: WithoutDatabase,
) -> Result<Dict> {
    let connection = server.0.to(place.maintenance_db);
    let ObjectType::Other(kind) = object_type else { return Ok(or_empty(members(view, &connection, name))) };
    let objects = kind.objects(name, &place.prepend);
    let query =
        format!("SELECT {GRANTEE} AS role, privilege_type, is_grantable FROM ({objects}) o, aclexplode(acl)");
    let (roles, mut index) = (Dict::new(), HashMap::<String, Dict>::new());
    for row in or_empty(connection.rows(view, &query)) {
        let held = index.entry(field(&row, "role")).or_default();
        held.insert(field(&row, "privilege_type"), field(&row, "is_grantable") == "t");
        roles.insert(field(&row, "role"), &*held);
    }
    Ok(roles)
}

/// Says whether a role has all the given privileges on an object, or is in a group.
///
///     salt '*' postgres.has_privileges app orders table SELECT,INSERT maintenance_db=shop
#[function]
fn has_privileges(
    view: &View,
    #[group] subject: Subject,
    #[default(None)] grant_option: bool,
    #[group] place: Place,
    #[group] server: WithoutDatabase,
) -> Result<bool> {
    Ok(or_empty(Grant::new(subject, place, &server.0)?.is_held(view, grant_option)))
}

/// Grants privileges, and says whether that changed anything.
///
///     salt '*' postgres.privileges_grant app orders table SELECT maintenance_db=shop
#[function]
fn privileges_grant(
    context: &Context,
    #[group] subject: Subject,
    #[default(None)] grant_option: bool,
    #[group] place: Place,
    #[group] server: WithoutDatabase,
) -> Result<bool> {
    let grant = Grant::new(subject, place, &server.0)?;
    Ok(!or_empty(grant.is_held(context, grant_option)) && worked(grant.give(context, grant_option)))
}

/// Revokes privileges, and says whether that changed anything.
///
///     salt '*' postgres.privileges_revoke app orders table INSERT maintenance_db=shop
#[function]
fn privileges_revoke(
    context: &Context,
    #[group] subject: Subject,
    #[group] place: Place,
    #[group] server: WithoutDatabase,
) -> Result<bool> {
    let grant = Grant::new(subject, place, &server.0)?;
    Ok(or_empty(grant.is_partly_held(context)) && worked(grant.revoke(context)))
}

/// Makes sure that the role `name` has privileges on an object, or is in a group.
///
/// `object_type` is `table`, `sequence`, `function`, `schema`, `tablespace`, `language`, `database` or
/// `group`. The first three are looked for in the schema `prepend`, where `object_name: ALL` means every
/// one. `grant_option` lets the role pass the privileges on.
///
///     app:
///       postgres_privileges.present:
///         - object_name: orders
///         - object_type: table
///         - privileges: [SELECT, INSERT]
///         - maintenance_db: shop
#[state]
fn present(
    view: &View,
    #[group] subject: Subject,
    #[default(None)] grant_option: bool,
    #[group] place: Place,
    #[group] server: StateWithoutDatabase,
) -> Result<Plan> {
    let grant = Grant::new(subject, place, &server.0)?;
    if or_empty(grant.is_held(view, grant_option)) {
        return Ok(Plan::satisfied("The requested privilege(s) are already set"));
    }
    let (what, name) = (grant.description(), &grant.subject.name);
    let change = Change {
        pending: format!("The privilege(s): {what} are set to be granted to {name}"),
        done: format!("The privilege(s): {what} have been granted to {name}"),
        failed: format!("Failed to grant privilege(s): {what} to {name}"),
        changes: dict! { name => "Present" },
    };
    Ok(change.by(move |context| grant.give(context, grant_option)))
}

/// Makes sure that the role `name` has none of the given privileges on an object, or is not in a group.
///
///     public:
///       postgres_privileges.absent:
///         - object_name: shop
///         - object_type: database
///         - privileges: [CONNECT]
#[state]
fn absent(
    view: &View,
    #[group] subject: Subject,
    #[group] place: Place,
    #[group] server: StateWithoutDatabase,
) -> Result<Plan> {
    let grant = Grant::new(subject, place, &server.0)?;
    if !remains(view, grant.is_partly_held(view))? {
        return Ok(Plan::satisfied("The requested privilege(s) are not set so cannot be revoked"));
    }
    let (what, name) = (grant.description(), &grant.subject.name);
    let change = Change {
        pending: format!("The privilege(s): {what} are set to be revoked from {name}"),
        done: format!("The privilege(s): {what} have been revoked from {name}"),
        failed: format!("Failed to revoke privilege(s): {what} from {name}"),
        changes: dict! { name => "Absent" },
    };
    Ok(change.by(move |context| grant.revoke(context)))
}
