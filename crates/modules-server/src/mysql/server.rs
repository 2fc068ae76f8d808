//! What the server says about itself, and its plugins.

use brine_runtime::prelude::*;

use super::connection::Connection;
use super::sql::{identifier, literal, with_numbers};
use crate::change::{field, or_empty, worked};

pub static FUNCTIONS: Module = super::module(
    "mysql",
    &[
        &VERSION,
        &STATUS,
        &SHOWVARIABLES,
        &SHOWGLOBAL,
        &PROCESSLIST,
        &PLUGINS_LIST,
        &PLUGIN_STATUS,
        &PLUGIN_ADD,
        &PLUGIN_REMOVE,
    ],
);

pub fn show(view: &View, connection_args: Keywords, what: &str) -> Result<Vec<Dict>> {
    Ok(or_empty(Connection::new(view, connection_args)?.rows(view, &format!("SHOW {what}"))))
}

fn status_of(view: &View, connection: &Connection, plugin: &str) -> Option<String> {
    let query = format!(
        "SELECT PLUGIN_STATUS FROM information_schema.PLUGINS WHERE PLUGIN_NAME = {}",
        literal(plugin)
    );
    or_empty(connection.column(view, &query)).pop()
}

/// Returns the server's version.
///
/// These functions and states take `connection_host`, `connection_port`, `connection_unix_socket`,
/// `connection_user`, `connection_pass`, `connection_db`, `connection_default_file` and
/// `connection_default_group`. The settings `mysql.host`, `mysql.port` and so on fill in what is left out.
///
///     salt '*' mysql.version
#[function]
fn version(view: &View, connection_args: Keywords) -> Result<String> {
    Ok(or_empty(Connection::new(view, connection_args)?.version(view)).0)
}

/// Returns the server's counters.
///
///     salt '*' mysql.status
#[function]
fn status(view: &View, connection_args: Keywords) -> Result<Dict> {
    let rows = show(view, connection_args, "STATUS")?;
    Ok(rows.iter().map(|row| (field(row, "Variable_name"), field(row, "Value"))).collect())
}

/// Lists the variables of a new session.
///
///     salt '*' mysql.showvariables
#[function]
fn showvariables(view: &View, connection_args: Keywords) -> Result<Vec<Dict>> {
    show(view, connection_args, "VARIABLES")
}

/// Lists the global variables.
///
///     salt '*' mysql.showglobal
#[function]
fn showglobal(view: &View, connection_args: Keywords) -> Result<Vec<Dict>> {
    show(view, connection_args, "GLOBAL VARIABLES")
}

/// Lists the server's connections, and what each is doing.
///
///     salt '*' mysql.processlist
#[function]
fn processlist(view: &View, connection_args: Keywords) -> Result<Vec<Dict>> {
    Ok(show(view, connection_args, "FULL PROCESSLIST")?.iter().map(with_numbers).collect())
}

/// Lists the plugins with their status.
///
///     salt '*' mysql.plugins_list
#[function]
fn plugins_list(view: &View, connection_args: Keywords) -> Result<Vec<Dict>> {
    let rows = show(view, connection_args, "PLUGINS")?;
    Ok(rows
        .iter()
        .map(|row| dict! { "name" => field(row, "Name"), "status" => field(row, "Status") })
        .collect())
}

/// Returns a plugin's status, or nothing if it is not installed.
///
///     salt '*' mysql.plugin_status unix_socket
#[function]
fn plugin_status(view: &View, name: &str, connection_args: Keywords) -> Result<String> {
    Ok(status_of(view, &Connection::new(view, connection_args)?, name).unwrap_or_default())
}

/// Installs a plugin from the library `soname`, by default its name with `.so`.
///
///     salt '*' mysql.plugin_add auth_socket
#[function]
fn plugin_add(
    context: &Context,
    name: &str,
    soname: Option<String>,
    connection_args: Keywords,
) -> Result<bool> {
    let connection = Connection::new(context, connection_args)?;
    let library = soname.unwrap_or_else(|| format!("{name}.so"));
    let statement = format!("INSTALL PLUGIN {} SONAME {}", identifier(name), literal(&library));
    Ok(status_of(context, &connection, name).is_some() || worked(connection.execute(context, &statement)))
}

/// Removes a plugin.
///
///     salt '*' mysql.plugin_remove auth_socket
#[function]
fn plugin_remove(context: &Context, name: &str, connection_args: Keywords) -> Result<bool> {
    let connection = Connection::new(context, connection_args)?;
    let statement = format!("UNINSTALL PLUGIN {}", identifier(name));
    Ok(status_of(context, &connection, name).is_none() || worked(connection.execute(context, &statement)))
}
