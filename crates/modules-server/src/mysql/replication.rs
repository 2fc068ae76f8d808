//! A server as the source of replicas, or as one of them.

use brine_runtime::prelude::*;

use super::connection::Connection;
use super::server::show;
use super::sql::with_numbers;
use crate::change::{field, or_empty};

pub static FUNCTIONS: Module =
    super::module("mysql", &[&FREE_SLAVE, &GET_MASTER_STATUS, &GET_SLAVE_STATUS, &SLAVE_LAG]);

/// As in Salt, an empty list stands for no row.
fn only_row(view: &View, connection_args: Keywords, what: &str) -> Result<Value> {
    Ok(show(view, connection_args, what)?
        .first()
        .map_or_else(|| List::new().into(), |row| with_numbers(row).into()))
}

/// Returns the file and position of the binary log.
///
///     salt '*' mysql.get_master_status
#[function]
fn get_master_status(view: &View, connection_args: Keywords) -> Result<Value> {
    only_row(view, connection_args, "MASTER STATUS")
}

/// Returns all that a replica knows of its source and its progress.
///
///     salt '*' mysql.get_slave_status
#[function]
fn get_slave_status(view: &View, connection_args: Keywords) -> Result<Value> {
    only_row(view, connection_args, "SLAVE STATUS")
}

/// Returns the seconds that a replica is behind: -1 if it is no replica, -2 if it is stopped, -3 on an error.
///
///     salt '*' mysql.slave_lag
#[function]
fn slave_lag(view: &View, connection_args: Keywords) -> Result<Option<i64>> {
    let rows = or_empty(Connection::new(view, connection_args)?.rows(view, "SHOW SLAVE STATUS").map(Some));
    Ok(match rows.as_deref() {
        None => Some(-3),
        Some([]) => Some(-1),
        Some([row, ..]) if field(row, "Slave_IO_Running") != "Yes" => Some(-2),
        Some([row, ..]) => field(row, "Seconds_Behind_Master").parse().ok(),
    })
}

/// Makes a replica stand alone: it stops, forgets its source, and deletes its binary logs. Returns `promoted`
/// or `failed`.
///
///     salt 'db2' mysql.free_slave
#[function]
fn free_slave(context: &Context, connection_args: Keywords) -> Result<&'static str> {
    let connection = Connection::new(context, connection_args)?;
    let has =
        |what: &str| connection.rows(context, &format!("SHOW {what} STATUS")).map(|rows| !rows.is_empty());
    if !has("SLAVE")? {
        bail!(Execution, "This server is not a replica");
    }
    connection.execute(context, "STOP SLAVE; RESET SLAVE ALL")?;
    if has("MASTER")? {
        connection.execute(context, "RESET MASTER")?;
    }
    Ok(if has("SLAVE")? { "failed" } else { "promoted" })
}
