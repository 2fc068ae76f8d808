//! PostgreSQL, through `psql`. Each file has the functions and the states for one kind of object.

mod cluster;
mod connection;
mod database;
mod extension;
mod language;
mod password;
mod privileges;
mod role;
mod role_state;
mod schema;
mod sql;
mod tablespace;

use brine_runtime::prelude::*;
use brine_runtime::{Expected, Function, Registry};

use crate::change::Change;
use connection::Connection;

pub fn register(registry: &mut Registry) {
    registry.functions.add(&[
        &cluster::FUNCTIONS,
        &cluster::DIRECTORY_FUNCTIONS,
        &connection::FUNCTIONS,
        &database::FUNCTIONS,
        &extension::FUNCTIONS,
        &language::FUNCTIONS,
        &privileges::FUNCTIONS,
        &role::FUNCTIONS,
        &schema::FUNCTIONS,
        &tablespace::FUNCTIONS,
    ]);
    registry.states.add(&[
        &cluster::STATES,
        &cluster::DIRECTORY_STATES,
        &database::STATES,
        &extension::STATES,
        &language::STATES,
        &privileges::STATES,
        &role_state::GROUP_STATES,
        &role_state::USER_STATES,
        &schema::STATES,
        &tablespace::STATES,
    ]);
}

const NOT_LOADED: &str = "Unable to load postgres module.  Make sure `postgres.bins_dir` is set.";

const fn functions(functions: &'static [&'static Function]) -> Module {
    Module::new("postgres", functions)
        .when(|view| connection::program(view, "psql").map(drop).map_err(|_| "psql was not found".into()))
}

const fn states(name: &'static str, states: &'static [&'static Function]) -> Module {
    Module::new(name, states)
        .when(|view| connection::program(view, "psql").map(drop).map_err(|_| NOT_LOADED.into()))
}

/// Whether there is something to remove. A server that cannot be asked is no proof that there is not,
/// unless it lacks the whole database or is yet to be installed.
fn remains(view: &View, exists: Result<bool>) -> Result<bool> {
    match exists {
        Err(error) if error.kind() == ErrorKind::NotFound || view.expects(&Expected::Unknown) => Ok(false),
        exists => exists,
    }
}

/// Plans to drop the object that a comment calls `{kind} {name}`.
fn removal(kind: &str, name: &str, exists: bool, connection: Connection, statement: String) -> Plan {
    if !exists {
        return Plan::satisfied(format!("{kind} {name} is not present, so it cannot be removed"));
    }
    let change = Change {
        pending: format!("{kind} {name} is set to be removed"),
        done: format!("{kind} {name} has been removed"),
        failed: format!("{kind} {name} failed to be removed"),
        changes: dict! { name => "Absent" },
    };
    connection.plan(change, statement)
}
