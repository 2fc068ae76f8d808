//! Tests of the store on PostgreSQL.

mod cluster;
#[path = "../../../store/tests/it/conformance.rs"]
mod conformance;
mod postgres;
mod server;
