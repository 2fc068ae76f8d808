//! A copy of a store that no master has open: for a backup, a restore, or a move to another database.

use std::path::{Path, PathBuf};

use brine_value::{Data, Error, ErrorKind, Result};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, Row};

use crate::failure::{Attempt, Failure};
use crate::status::is_open;
use crate::{events, schema};

pub struct Snapshot {
    connection: Connection,
    /// What errors call it.
    origin: PathBuf,
}

pub struct Table {
    pub name: String,
    pub columns: Vec<String>,
    pub rows: i64,
}

pub type Rows<'a> = &'a mut dyn Iterator<Item = Result<Vec<Data>>>;

impl Snapshot {
    /// Writes a store, as it was at one moment, to the new file `copy`. A master may be using it, and it is only read.
    pub fn take(store: &Path, copy: &Path) -> Result<()> {
        let take = || {
            let connection = Connection::open_with_flags(store, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
            schema::known_version(&connection)?;
            Attempt::Ok(connection.execute("VACUUM INTO ?", [copy.to_string_lossy()])?)
        };
        take().map(drop).map_err(|failure| failure.in_store(store))
    }

    /// Checks a copy, which was made of `origin`, and brings its schema up to date.
    pub fn open(copy: &Path, origin: &Path) -> Result<Self> {
        let open = || {
            let mut connection = Connection::open_with_flags(copy, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
            if schema::known_version(&connection)? == 0 {
                return Err(Error::new(ErrorKind::Value, "it has none of Brine's tables").into());
            }
            let verdict: String = connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
            if verdict != "ok" {
                return Err(Error::new(ErrorKind::Value, format!("it is damaged: {verdict}")).into());
            }
            schema::migrate(&mut connection)?;
            Attempt::Ok(connection)
        };
        Ok(Self { connection: open().map_err(|failure| failure.in_store(origin))?, origin: origin.into() })
    }

    /// Makes it fit to serve after time has gone on without it, and gives the number of targets that were open.
    ///
    /// Any of those may have run since, so each is lost, though its return is still taken. Any event may have been
    /// reacted to, so readers start afresh. Any login may have been ended.
    pub fn drop_unfinished_work(self) -> Result<usize> {
        self.attempt(|connection| {
            // The bookmarks also hold the identity by which a higher master tells that no job may be sent again.
            connection.execute_batch("UPDATE leases SET bookmarks = NULL; DELETE FROM sessions")?;
            let update =
                "UPDATE targets SET status = 'lost', expires = 0, connection = coalesce(connection, 0)";
            Ok(connection.execute(&format!("{update} WHERE {}", is_open!()), [])?)
        })
    }

    /// All that there are, by SQLite's own catalogue, so that none can be forgotten.
    pub fn tables(&self) -> Result<Vec<Table>> {
        self.attempt(|connection| {
            let names = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*' ORDER BY name";
            let describe = |row: &Row| {
                let name: String = row.get(0)?;
                let select = connection.prepare(&format!("SELECT * FROM \"{name}\""))?;
                let columns = select.column_names().map(String::from).collect();
                let rows = connection.query_row(&format!("SELECT count(*) FROM \"{name}\""), [], |row| row.get(0))?;
                Ok(Table { name, columns, rows })
            };
            connection.prepare(names)?.query_and_then([], describe)?.collect()
        })
    }

    /// Gives `take` the rows of a table, which are read as it goes.
    pub fn read<T>(&self, table: &Table, take: impl FnOnce(Rows) -> Result<T>) -> Result<T> {
        let failed = |error: rusqlite::Error| Failure::from(error).in_store(&self.origin);
        let mut select =
            self.connection.prepare(&format!("SELECT * FROM \"{}\"", table.name)).map_err(failed)?;
        let cells = |row: &Row| (0..table.columns.len()).map(|column| cell(row.get_ref(column)?)).collect();
        take(&mut select.query_map([], cells).map_err(failed)?.map(|row| row.map_err(failed)))
    }

    /// It may be that of an event that has been pruned.
    pub fn newest_cursor(&self) -> Result<i64> {
        self.attempt(events::newest).map(|cursor| cursor.0)
    }

    fn attempt<T>(&self, work: impl FnOnce(&Connection) -> Attempt<T>) -> Result<T> {
        work(&self.connection).map_err(|failure| failure.in_store(&self.origin))
    }
}

fn cell(value: ValueRef) -> rusqlite::Result<Data> {
    Ok(match value {
        ValueRef::Null => Data::None,
        ValueRef::Integer(number) => Data::Int(number),
        ValueRef::Real(number) => Data::Float(number),
        ValueRef::Text(_) => Data::Str(value.as_str()?.into()),
        ValueRef::Blob(bytes) => Data::Bytes(bytes.into()),
    })
}
