//! Databases.

use brine_runtime::prelude::*;

use super::connection::Connection;
use super::sql::{identifier, literal};
use super::{found, plan};
use crate::change::{Change, field, given, or_empty, worked};

pub static FUNCTIONS: Module = super::module(
    "mysql",
    &[
        &DB_LIST,
        &DB_GET,
        &DB_EXISTS,
        &DB_TABLES,
        &DB_CREATE,
        &ALTER_DB,
        &DB_REMOVE,
        &DB_CHECK,
        &DB_REPAIR,
        &DB_OPTIMIZE,
    ],
);
pub static STATES: Module = super::module("mysql_database", &[&PRESENT, &ABSENT]);

#[derive(Params)]
struct Database {
    name: String,
    character_set: Option<String>,
    collate: Option<String>,
}

impl Database {
    fn statement(&self, verb: &str) -> String {
        let mut statement = format!("{verb} DATABASE {}", identifier(&self.name));
        statement.extend(given(&self.character_set).map(|name| format!(" CHARACTER SET {}", literal(name))));
        statement.extend(given(&self.collate).map(|name| format!(" COLLATE {}", literal(name))));
        statement
    }

    fn plan_update(self, connection: Connection, before: Dict) -> Plan {
        let complaint = |label, key, wanted| {
            let current = field(&before, key);
            let wanted = given(wanted).filter(|wanted| canonical(wanted) != canonical(&current))?;
            Some(format!("Database {label} {wanted} != {current} needs to be updated"))
        };
        let character_set = complaint("character set", "character_set", &self.character_set);
        let collate = complaint("collate", "collate", &self.collate);
        let present = format!("Database {} is already present", self.name);
        let (pending, comment) = match (character_set, collate) {
            (None, None) => return Plan::satisfied(present),
            (Some(first), None) => (format!("{first}\nDatabase {} is going to be updated", self.name), first),
            (first, Some(second)) => {
                let comment = format!("{}\n{second}", first.unwrap_or(present));
                (comment.clone(), comment)
            }
        };
        Plan::change(Outcome::pending(pending), move |context| {
            connection.execute(context, &self.statement("ALTER"))?;
            let now = find(context, &connection, &self.name)?.unwrap_or_default();
            let changed = now.pairs().into_iter().filter(|(key, now)| before.get(key).as_ref() != Some(now));
            let changes =
                changed.map(|(key, now)| (key.clone(), dict! { "before" => before.get(&key), "now" => now }));
            Ok(Outcome::succeeded(comment).with_changes(changes.collect()))
        })
    }
}

/// Recent servers take `utf8` and report `utf8mb3`.
fn canonical(name: &str) -> String {
    name.to_lowercase().replace("utf8mb3", "utf8")
}

pub fn find(view: &View, connection: &Connection, name: &str) -> Result<Option<Dict>> {
    let query = format!(
        "SELECT DEFAULT_CHARACTER_SET_NAME AS character_set, DEFAULT_COLLATION_NAME AS `collate`
         FROM information_schema.SCHEMATA WHERE SCHEMA_NAME = {}",
        literal(name)
    );
    Ok(connection.rows(view, &query)?.pop())
}

fn remove(context: &Context, connection: &Connection, name: &str) -> Result<()> {
    if ["mysql", "information_schema"].contains(&name) {
        bail!(Invocation, "The server cannot do without the database {name}");
    }
    connection.execute(context, &format!("DROP DATABASE {}", identifier(name)))
}

fn tables(view: &View, connection: &Connection, name: &str) -> Result<Vec<String>> {
    connection.column(view, &format!("SHOW TABLES IN {}", identifier(name)))
}

#[derive(Params)]
struct Tables {
    name: String,
    table: Option<String>,
    connection_args: Keywords,
}

impl Tables {
    fn maintain(self, context: &Context, verb: &str) -> Result<Value> {
        let connection = Connection::new(context, self.connection_args)?;
        let maintain = |table: &String| {
            let statement = format!("{verb} TABLE {}.{};", identifier(&self.name), identifier(table));
            let rows = connection.run(context, &statement)?.into_iter().flatten();
            Ok(Value::from(rows.map(Dict::from_iter).collect::<List>()))
        };
        match &self.table {
            Some(table) => maintain(table),
            None => Ok(tables(context, &connection, &self.name)?
                .iter()
                .map(maintain)
                .collect::<Result<List>>()?
                .into()),
        }
    }
}

/// Names the databases.
///
///     salt '*' mysql.db_list
#[function]
fn db_list(view: &View, connection_args: Keywords) -> Result<Vec<String>> {
    Ok(or_empty(Connection::new(view, connection_args)?.column(view, "SHOW DATABASES")))
}

/// Returns a database's character set and collation.
///
///     salt '*' mysql.db_get shop
#[function]
fn db_get(view: &View, name: &str, connection_args: Keywords) -> Result<Dict> {
    Ok(or_empty(find(view, &Connection::new(view, connection_args)?, name)).unwrap_or_default())
}

/// Says whether a database exists.
///
///     salt '*' mysql.db_exists shop
#[function]
fn db_exists(view: &View, name: &str, connection_args: Keywords) -> Result<bool> {
    Ok(!db_get(view, name, connection_args)?.is_empty())
}

/// Names a database's tables, or returns `False` if there is no such database.
///
///     salt '*' mysql.db_tables shop
#[function]
fn db_tables(view: &View, name: &str, connection_args: Keywords) -> Result<Value> {
    let names = tables(view, &Connection::new(view, connection_args)?, name);
    Ok(or_empty(names.map(Some)).map_or(false.into(), Value::from))
}

/// Makes a database, and says whether that worked.
///
///     salt '*' mysql.db_create shop utf8mb4
#[function]
fn db_create(context: &Context, #[group] database: Database, connection_args: Keywords) -> Result<bool> {
    Ok(worked(Connection::new(context, connection_args)?.execute(context, &database.statement("CREATE"))))
}

/// Sets a database's character set or collation, and says whether that worked.
///
///     salt '*' mysql.alter_db shop character_set=utf8mb4
#[function]
fn alter_db(context: &Context, #[group] database: Database, connection_args: Keywords) -> Result<bool> {
    Ok(worked(Connection::new(context, connection_args)?.execute(context, &database.statement("ALTER"))))
}

/// Drops a database, and says whether that worked.
///
///     salt '*' mysql.db_remove shop
#[function]
fn db_remove(context: &Context, name: &str, connection_args: Keywords) -> Result<bool> {
    Ok(worked(remove(context, &Connection::new(context, connection_args)?, name)))
}

/// Checks one table of a database, or all.
///
///     salt '*' mysql.db_check shop
#[function]
fn db_check(context: &Context, #[group] tables: Tables) -> Result<Value> {
    tables.maintain(context, "CHECK")
}

/// Repairs one table of a database, or all.
///
///     salt '*' mysql.db_repair shop orders
#[function]
fn db_repair(context: &Context, #[group] tables: Tables) -> Result<Value> {
    tables.maintain(context, "REPAIR")
}

/// Optimises one table of a database, or all.
///
///     salt '*' mysql.db_optimize shop
#[function]
fn db_optimize(context: &Context, #[group] tables: Tables) -> Result<Value> {
    tables.maintain(context, "OPTIMIZE")
}

/// Makes sure that a database exists, with the given character set and collation. See `mysql.version` for
/// the arguments that say how to connect.
///
///     shop:
///       mysql_database.present:
///         - character_set: utf8mb4
#[state]
fn present(view: &View, #[group] database: Database, connection_args: Keywords) -> Result<Plan> {
    let (connection, name) = (Connection::new(view, connection_args)?, &database.name);
    if let Some(current) = found(view, find(view, &connection, name))? {
        return Ok(database.plan_update(connection, current));
    }
    let change = Change {
        pending: format!("Database {name} is not present and needs to be created"),
        done: format!("The database {name} has been created"),
        failed: format!("Failed to create database {name}"),
        changes: dict! { name => "Present" },
    };
    Ok(plan(change, move |context| connection.execute(context, &database.statement("CREATE"))))
}

/// Makes sure that a database does not exist.
///
///     test:
///       mysql_database.absent
#[state]
fn absent(view: &View, name: String, connection_args: Keywords) -> Result<Plan> {
    let connection = Connection::new(view, connection_args)?;
    if found(view, find(view, &connection, &name))?.is_none() {
        return Ok(Plan::satisfied(format!("Database {name} is not present, so it cannot be removed")));
    }
    let change = Change {
        pending: format!("Database {name} is present and needs to be removed"),
        done: format!("Database {name} has been removed"),
        failed: format!("Unable to remove database {name}"),
        changes: dict! { &name => "Absent" },
    };
    Ok(plan(change, move |context| remove(context, &connection, &name)))
}
