//! MySQL and MariaDB, through their command-line client.

pub mod connection;
mod database;
mod grant;
mod privilege;
mod query;
mod replication;
mod server;
mod sql;
mod text;
mod user;

use brine_runtime::prelude::*;
use brine_runtime::{Expected, Function, Registry};

use crate::change::Change;

pub fn register(registry: &mut Registry) {
    registry.functions.add(&[
        &database::FUNCTIONS,
        &grant::FUNCTIONS,
        &query::FUNCTIONS,
        &replication::FUNCTIONS,
        &server::FUNCTIONS,
        &text::FUNCTIONS,
        &user::FUNCTIONS,
    ]);
    registry.states.add(&[&database::STATES, &grant::STATES, &query::STATES, &user::STATES]);
}

const fn module(name: &'static str, functions: &'static [&'static Function]) -> Module {
    Module::new(name, functions)
        .when(|view| {
            connection::client(view).map(drop).map_err(|_| "mysql module could not be loaded".into())
        })
        .failing_plainly()
}

/// What a state found, or that it found nothing because the server is yet to be installed.
fn found<T: Default>(view: &View, answer: Result<T>) -> Result<T> {
    answer.or_else(|error| if view.expects(&Expected::Unknown) { Ok(T::default()) } else { Err(error) })
}

/// These states put the server's error in brackets after their own sentence.
fn plan(change: Change, action: impl FnOnce(&Context) -> Result<()> + 'static) -> Plan {
    change.explaining(action, |sentence, cause| format!("{sentence} ({})", cause.message()))
}
