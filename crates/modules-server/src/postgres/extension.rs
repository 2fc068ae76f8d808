//! Extensions of a database.

use brine_runtime::prelude::*;
use brine_text::version;

use super::connection::{Connection, Server, UserFirst};
use super::sql::{clause, identifier, literal};
use super::{remains, removal};
use crate::change::{Change, field, given, or_empty, worked};

pub static FUNCTIONS: Module = super::functions(&[
    &AVAILABLE_EXTENSIONS,
    &INSTALLED_EXTENSIONS,
    &GET_AVAILABLE_EXTENSION,
    &GET_INSTALLED_EXTENSION,
    &IS_AVAILABLE_EXTENSION,
    &IS_INSTALLED_EXTENSION,
    &CREATE_METADATA,
    &CREATE_EXTENSION,
    &DROP_EXTENSION,
]);
pub static STATES: Module = super::states("postgres_extension", &[&PRESENT, &ABSENT]);

fn installed(view: &View, connection: &Connection) -> Result<Dict> {
    let query = "SELECT extname AS key, e.*, nspname AS schema_name
        FROM pg_extension e JOIN pg_namespace n ON n.oid = extnamespace";
    connection.rows_by(view, "key", query)
}

fn find(view: &View, connection: &Connection, name: &str) -> Option<Dict> {
    or_empty(installed(view, connection)).get(name)?.as_dict().cloned()
}

fn newer_version<'a>(current: &Dict, wanted: &'a Option<String>) -> Option<&'a str> {
    given(wanted).filter(|wanted| version::compare(&field(current, "extversion"), wanted).is_lt())
}

fn other_schema<'a>(current: &Dict, wanted: &'a Option<String>) -> Option<&'a str> {
    given(wanted)
        .filter(|wanted| field(current, "extrelocatable") == "t" && field(current, "schema_name") != *wanted)
}

#[derive(Params)]
struct Wanted {
    name: String,
    if_not_exists: Option<bool>,
    schema: Option<String>,
    ext_version: Option<String>,
    from_version: Option<String>,
}

impl Wanted {
    /// The statements that bring it about, if any are needed.
    fn script(&self, current: Option<&Dict>) -> Option<String> {
        let name = identifier(&self.name);
        let Some(current) = current else {
            let condition = if self.if_not_exists == Some(false) { "" } else { "IF NOT EXISTS" };
            let clauses = [
                clause("SCHEMA", given(&self.schema), identifier),
                clause("VERSION", given(&self.ext_version), literal),
                clause("FROM", given(&self.from_version), literal),
            ];
            return Some(format!("CREATE EXTENSION {condition} {name}{};", clauses.concat()));
        };
        let clauses = [
            clause("SET SCHEMA", other_schema(current, &self.schema), identifier),
            clause("UPDATE TO", newer_version(current, &self.ext_version), literal),
        ];
        let needed = clauses.iter().filter(|clause| !clause.is_empty());
        let script: String = needed.map(|clause| format!("ALTER EXTENSION {name}{clause};")).collect();
        (!script.is_empty()).then(|| format!("BEGIN; {script} COMMIT;"))
    }
}

#[derive(Params)]
struct Unwanted {
    name: String,
    if_exists: Option<bool>,
    restrict: Option<bool>,
    cascade: Option<bool>,
}

impl Unwanted {
    fn statement(&self) -> String {
        let condition = if self.if_exists == Some(true) { "IF EXISTS" } else { "" };
        let cascades = self.restrict != Some(true) && self.cascade != Some(false);
        let reach = if cascades { "CASCADE" } else { "RESTRICT" };
        format!("DROP EXTENSION {condition} {} {reach};", identifier(&self.name))
    }
}

/// Describes the extensions that could be installed.
///
///     salt '*' postgres.available_extensions
#[function]
fn available_extensions(view: &View, #[group] server: Server) -> Result<Dict> {
    Ok(or_empty(server.0.rows_by(view, "key", "SELECT name AS key, * FROM pg_available_extensions()")))
}

/// Describes the extensions in `maintenance_db`.
///
///     salt '*' postgres.installed_extensions maintenance_db=shop
#[function]
fn installed_extensions(view: &View, #[group] server: Server) -> Result<Dict> {
    Ok(or_empty(installed(view, &server.0)))
}

/// Describes one extension that could be installed.
///
///     salt '*' postgres.get_available_extension hstore
#[function]
fn get_available_extension(view: &View, name: &str, #[group] server: Server) -> Result<Option<Value>> {
    Ok(available_extensions(view, server)?.get(name))
}

/// Describes one installed extension.
///
///     salt '*' postgres.get_installed_extension hstore
#[function]
fn get_installed_extension(view: &View, name: &str, #[group] server: Server) -> Result<Option<Dict>> {
    Ok(find(view, &server.0, name))
}

/// Says whether an extension could be installed.
///
///     salt '*' postgres.is_available_extension hstore
#[function]
fn is_available_extension(view: &View, name: &str, #[group] server: Server) -> Result<bool> {
    Ok(available_extensions(view, server)?
        .keys()
        .iter()
        .any(|known| known.to_str().eq_ignore_ascii_case(name)))
}

/// Says whether an extension is installed.
///
///     salt '*' postgres.is_installed_extension hstore
#[function]
fn is_installed_extension(view: &View, name: &str, #[group] server: Server) -> Result<bool> {
    Ok(find(view, &server.0, name).is_some())
}

/// Says whether an extension is installed, and whether it would have to be upgraded or moved.
///
///     salt '*' postgres.create_metadata hstore ext_version=1.8
#[function]
fn create_metadata(
    view: &View,
    name: &str,
    ext_version: Option<String>,
    schema: Option<String>,
    #[group] server: Server,
) -> Result<Vec<&'static str>> {
    let Some(current) = find(view, &server.0, name) else { return Ok(vec!["EXTENSION NOT INSTALLED"]) };
    let upgrade = newer_version(&current, &ext_version).map(|_| "EXTENSION TO UPGRADE");
    let relocation = other_schema(&current, &schema).map(|_| "EXTENSION TO MOVE");
    Ok([Some("EXTENSION INSTALLED"), upgrade, relocation].into_iter().flatten().collect())
}

/// Installs, upgrades or moves an extension, and says whether it is then as wanted.
///
///     salt '*' postgres.create_extension hstore maintenance_db=shop
#[function]
fn create_extension(context: &Context, #[group] wanted: Wanted, #[group] server: Server) -> Result<bool> {
    let script = wanted.script(find(context, &server.0, &wanted.name).as_ref());
    Ok(script.is_none_or(|script| worked(server.0.execute(context, &script))))
}

/// Drops an extension and, unless `restrict` is set or `cascade` is `False`, whatever depends on it.
///
///     salt '*' postgres.drop_extension hstore
#[function]
fn drop_extension(context: &Context, #[group] unwanted: Unwanted, #[group] server: Server) -> Result<bool> {
    let unwanted = Unwanted { if_exists: Some(true), ..unwanted };
    Ok(worked(server.0.execute(context, &unwanted.statement())))
}

/// Makes sure that `maintenance_db` has an extension, in `schema` and at `ext_version` or later.
///
///     hstore:
///       postgres_extension.present:
///         - maintenance_db: shop
#[state]
fn present(view: &View, #[group] wanted: Wanted, #[group] server: UserFirst) -> Result<Plan> {
    let name = &wanted.name;
    let current = find(view, &server.0, name);
    let Some(script) = wanted.script(current.as_ref()) else {
        return Ok(Plan::satisfied(format!("Extension {name} is already present")));
    };
    let (verb, past) = if current.is_some() { ("upgrade", "Upgraded") } else { ("install", "Installed") };
    let change = Change {
        pending: format!("Extension {name} is set to be {}", past.to_lowercase()),
        done: format!("The extension {name} has been {}", past.to_lowercase()),
        failed: format!("Failed to {verb} extension {name}"),
        changes: dict! { name => past },
    };
    Ok(server.0.plan(change, script))
}

/// Makes sure that `maintenance_db` lacks an extension. What depends on it goes too, unless `restrict` is
/// set or `cascade` is `False`.
///
///     hstore:
///       postgres_extension.absent:
///         - maintenance_db: shop
#[state]
fn absent(view: &View, #[group] unwanted: Unwanted, #[group] server: UserFirst) -> Result<Plan> {
    let exists = remains(view, installed(view, &server.0).map(|all| all.contains(&unwanted.name)))?;
    Ok(removal("Extension", &unwanted.name, exists, server.0, unwanted.statement()))
}
