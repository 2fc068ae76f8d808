//! External pillars that query a database. A minion's id reaches each as a bound parameter, never as SQL.

mod mysql;
mod nesting;
mod postgres;
mod query;
mod settings;
mod sqlite;

use brine_runtime::Registry;

pub use crate::postgres::connector::Connector;
pub use crate::postgres::failure as postgres_failure;
pub use crate::postgres::insert::insert_into_postgres;
pub use crate::postgres::trust::{Mode, Policy};

pub fn register(registry: &mut Registry) {
    registry.pillars.add(&[&mysql::MODULE, &postgres::MODULE, &sqlite::MODULE]);
}
