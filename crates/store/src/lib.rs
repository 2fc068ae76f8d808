//! The master's store on SQLite.
