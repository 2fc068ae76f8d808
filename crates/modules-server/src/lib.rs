//! Built-in modules for databases, web servers and containers.
#![deny(clippy::disallowed_methods)]

mod apache;
mod change;
mod docker;
mod mysql;
mod postgres;
mod supervisord;
mod webutil;

use brine_runtime::Registry;
pub use mysql::connection::Connection as MysqlConnection;

pub fn register(registry: &mut Registry) {
    apache::register(registry);
    docker::register(registry);
    mysql::register(registry);
    postgres::register(registry);
    supervisord::register(registry);
    webutil::register(registry);
}
