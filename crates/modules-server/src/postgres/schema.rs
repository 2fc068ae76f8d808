//! Schemas of a database.

use brine_runtime::prelude::*;

use super::connection::{Connection, ForSchema};
use super::remains;
use super::sql::{clause, identifier};
use crate::change::{Change, or_empty, worked};

pub static FUNCTIONS: Module =
    super::functions(&[&SCHEMA_LIST, &SCHEMA_GET, &SCHEMA_EXISTS, &SCHEMA_CREATE, &SCHEMA_REMOVE]);
pub static STATES: Module = super::states("postgres_schema", &[&PRESENT, &ABSENT]);

fn list(view: &View, connection: &Connection) -> Result<Dict> {
    let query = "SELECT nspname, pg_get_userbyid(nspowner) AS owner, nspacl AS acl FROM pg_namespace";
    connection.rows_by(view, "nspname", query)
}

fn create_statement(name: &str, owner: Option<&str>) -> String {
    format!("CREATE SCHEMA {}{};", identifier(name), clause("AUTHORIZATION", owner, identifier))
}

fn drop_statement(name: &str) -> String {
    format!("DROP SCHEMA {};", identifier(name))
}

/// These states name their database in the report, whatever comes of them.
fn naming(database: String, plan: Plan) -> Plan {
    plan.amended(move |outcome| Outcome { extra: vec![("dbname", database.as_str().into())], ..outcome })
}

/// Gives the owner and access list of each schema in a database.
///
///     salt '*' postgres.schema_list shop
#[function]
fn schema_list(view: &View, dbname: String, #[group] server: ForSchema) -> Result<Dict> {
    Ok(or_empty(list(view, &server.0.to(dbname))))
}

/// Gives the owner and access list of one schema.
///
///     salt '*' postgres.schema_get shop public
#[function]
fn schema_get(view: &View, dbname: String, name: &str, #[group] server: ForSchema) -> Result<Option<Value>> {
    Ok(schema_list(view, dbname, server)?.get(name))
}

/// Says whether a schema exists.
///
///     salt '*' postgres.schema_exists shop sales
#[function]
fn schema_exists(view: &View, dbname: String, name: &str, #[group] server: ForSchema) -> Result<bool> {
    Ok(schema_list(view, dbname, server)?.contains(name))
}

/// Makes a schema, and says whether that worked.
///
///     salt '*' postgres.schema_create shop sales owner=app
#[function]
fn schema_create(
    context: &Context,
    dbname: String,
    name: &str,
    owner: Option<&str>,
    #[group] server: ForSchema,
) -> Result<bool> {
    Ok(worked(server.0.to(dbname).execute(context, &create_statement(name, owner))))
}

/// Drops an empty schema, and says whether that worked.
///
///     salt '*' postgres.schema_remove shop sales
#[function]
fn schema_remove(context: &Context, dbname: String, name: &str, #[group] server: ForSchema) -> Result<bool> {
    Ok(worked(server.0.to(dbname).execute(context, &drop_statement(name))))
}

/// Makes sure that a database has a schema. `owner` applies only to a new one.
///
///     sales:
///       postgres_schema.present:
///         - dbname: shop
#[state]
fn present(
    view: &View,
    dbname: String,
    name: &str,
    owner: Option<&str>,
    #[group] server: ForSchema,
) -> Result<Plan> {
    let connection = server.0.to(dbname.clone());
    let plan = if or_empty(list(view, &connection)).contains(name) {
        Plan::satisfied(format!("Schema {name} already exists in database {dbname}"))
    } else {
        let change = Change {
            pending: format!("Schema {name} is set to be created in database {dbname}."),
            done: format!("Schema {name} has been created in database {dbname}"),
            failed: format!("Failed to create schema {name} in database {dbname}"),
            changes: dict! { name => "Present" },
        };
        connection.plan(change, create_statement(name, owner))
    };
    Ok(naming(dbname, plan))
}

/// Makes sure that a database lacks a schema. One that is not empty stays, and the state fails.
///
///     sales:
///       postgres_schema.absent:
///         - dbname: shop
#[state]
fn absent(view: &View, dbname: String, name: &str, #[group] server: ForSchema) -> Result<Plan> {
    let connection = server.0.to(dbname.clone());
    let plan = if remains(view, list(view, &connection).map(|all| all.contains(name)))? {
        let change = Change {
            pending: format!("Schema {name} is set to be removed from database {dbname}"),
            done: format!("Schema {name} has been removed from database {dbname}"),
            failed: format!("Schema {name} failed to be removed"),
            changes: dict! { name => "Absent" },
        };
        connection.plan(change, drop_statement(name))
    } else {
        Plan::satisfied(format!("Schema {name} is not present in database {dbname}, so it cannot be removed"))
    };
    Ok(naming(dbname, plan))
}
