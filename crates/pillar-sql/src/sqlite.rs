//! The `sqlite3` external pillar.

use std::path::PathBuf;
use std::time::Duration;

use brine_runtime::prelude::*;
use brine_text::codec::text_or_bytes;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, Row};

use crate::query::{Queries, Table, no_marker};
use crate::settings::Settings;

pub static MODULE: Module = Module::new("sqlite3", &[&EXT_PILLAR]);

/// SQLite counts its wait in milliseconds, in 32 bits.
const MAX_WAIT_SECONDS: f64 = 86_400.0;

/// Queries the file that `sqlite3:database` names. `?` is the minion's id.
#[function]
fn ext_pillar(view: &View, minion_id: &str, _pillar: Dict, #[group] queries: Queries) -> Result<Dict> {
    let settings = Settings::new(view, "sqlite3");
    let path: PathBuf = settings.get("database", "/var/lib/salt/pillar.db")?;
    let wait = settings.get::<f64>("timeout", 5)?.min(MAX_WAIT_SECONDS);
    let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY).map_err(failure)?;
    database.busy_timeout(Duration::try_from_secs_f64(wait).unwrap_or_default()).map_err(failure)?;
    queries.run(|statement| select(&database, statement, minion_id))
}

fn select(database: &Connection, statement: &str, minion_id: &str) -> Result<Table> {
    let mut statement = database.prepare(statement).map_err(failure)?;
    let markers = statement.parameter_count();
    if markers == 0 {
        return Err(no_marker("?"));
    }
    let columns: Vec<String> = statement.column_names().map(str::to_owned).collect();
    let cells = |row: &Row| -> rusqlite::Result<Vec<Value>> {
        (0..columns.len()).map(|index| row.get_ref(index).map(cell)).collect()
    };
    let rows = statement.query_map(rusqlite::params_from_iter(vec![minion_id; markers]), cells);
    let rows = rows.and_then(Iterator::collect).map_err(failure)?;
    Ok(Table { columns, rows })
}

fn cell(stored: ValueRef) -> Value {
    match stored {
        ValueRef::Null => Value::None,
        ValueRef::Integer(int) => int.into(),
        ValueRef::Real(float) => float.into(),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => text_or_bytes(bytes.into()),
    }
}

/// Without the statement, which the library would quote and a minion has no business reading.
fn failure(error: rusqlite::Error) -> Error {
    let cause = match error {
        rusqlite::Error::SqlInputError { msg, .. } => msg,
        other => other.to_string(),
    };
    Error::new(ErrorKind::Execution, cause)
}
