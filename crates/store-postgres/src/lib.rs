//! The masters' shared store on PostgreSQL.
