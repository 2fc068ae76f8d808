//! Tests of the store.

mod conformance;
mod sqlite;
