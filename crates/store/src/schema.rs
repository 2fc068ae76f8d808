//! Opens the database and brings its schema up to date.

use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use brine_value::{Error, ErrorKind};
use rusqlite::{Connection, TransactionBehavior};

use crate::failure::Attempt;

/// The version of a schema is how many of these it has had. A released one is never edited.
const MIGRATIONS: [&str; 4] = [
    include_str!("schema/1.sql"),
    include_str!("schema/2.sql"),
    include_str!("schema/3.sql"),
    include_str!("schema/4.sql"),
];

pub(crate) fn open(path: &Path) -> Attempt<Connection> {
    create_private(path)?;
    let mut connection = Connection::open(path)?;
    // Ahead of any setting that writes, so that a newer database is left untouched.
    let version = known_version(&connection)?;
    connection.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;
         PRAGMA secure_delete = FAST; PRAGMA journal_size_limit = 67108864;",
    )?;
    connection.set_prepared_statement_cache_capacity(64);
    if version < MIGRATIONS.len() {
        migrate(&mut connection)?;
    }
    Ok(connection)
}

/// It holds pillars and returns. SQLite gives its side files the mode of this one.
fn create_private(path: &Path) -> Attempt<()> {
    if let Some(folder) = path.parent() {
        brine_host::private::create_directory(folder)?;
    }
    let created = OpenOptions::new().append(true).create(true).mode(0o600).open(path);
    Ok(created.map(drop).map_err(|cause| Error::io("open it", cause))?)
}

pub(crate) fn known_version(connection: &Connection) -> Attempt<usize> {
    let version: i64 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let known = usize::try_from(version).ok().filter(|&version| version <= MIGRATIONS.len());
    known.ok_or_else(|| {
        let message = format!("its schema is version {version}, and this Brine knows {}", MIGRATIONS.len());
        Error::new(ErrorKind::Config, message)
            .with_hint("upgrade Brine; the store has not been changed")
            .into()
    })
}

pub(crate) fn migrate(connection: &mut Connection) -> Attempt<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for migration in &MIGRATIONS[known_version(&transaction)?..] {
        transaction.execute_batch(migration)?;
    }
    transaction.pragma_update(None, "user_version", MIGRATIONS.len() as i64)?;
    Ok(transaction.commit()?)
}
