//! Fills an empty database with what a single master had, in one transaction.
//!
//! Each table goes into the one of the same name, column by column. So a table or column that has no place here fails
//! the move, and none is left behind.

use std::pin::pin;
use std::sync::Arc;

use brine_master::KeyStatus;
use brine_protocol::{MinionId, PublicKey};
use brine_value::{Data, Error, ErrorKind, Result};
use tokio::runtime::{Builder, Runtime};
use tokio_postgres::binary_copy::BinaryCopyInWriter;
use tokio_postgres::types::{ToSql, Type};

use crate::committer::Parameter;
use crate::database::Database;
use crate::failure::Attempt;
use crate::rows::{self, each, is_open};
use crate::session::Session;
use crate::transaction::BEGIN;
use crate::{jobs, keys};

/// A master's limits and plans are for short statements on a few rows.
const SETTINGS: &str = "SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0;
    RESET tcp_user_timeout; RESET enable_seqscan; RESET enable_bitmapscan";
/// Columns that only a cluster has, and that need a value. They start at 0.
const ADDED: [(&str, &str); 3] = [("events", "size"), ("jobs", "size"), ("leases", "instance")];
const SIZES: &str = "
    UPDATE jobs SET size = (SELECT count(*) FROM targets WHERE jid = jobs.jid);
    UPDATE events SET size = coalesce(CASE kind
        WHEN 'return' THEN (SELECT octet_length(result) FROM targets WHERE jid = events.jid AND minion = events.minion)
        WHEN 'job' THEN (SELECT octet_length(record) + $TARGET_BYTES * size FROM jobs WHERE jid = events.jid)
        ELSE octet_length(content) END, 0)";
/// A single master knows the minions behind its syndics by their records alone.
const RELAYED_KEYS: &str =
    "INSERT INTO keys SELECT id, $1::text, key FROM minions WHERE position($2::bytea IN key) = 1
    AND NOT EXISTS (SELECT FROM keys WHERE minion = id AND status IN ('accepted', 'rejected'))";

/// Its methods block. Dropping it undoes all that it has written.
pub struct Import {
    session: Session,
    database: Arc<Database>,
    runtime: Runtime,
}

impl Import {
    /// Refuses a database that holds anything. Until the import ends, no master can write to it.
    pub fn begin(url: &str) -> Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|cause| Error::io("start the runtime", cause))?;
        let database = Database::new(url)?;
        let session = runtime.block_on(database.connect()).map_err(|failure| database.explain(failure))?;
        let import = Self { session, database, runtime };
        import.wait_for(import.claim())?;
        Ok(import)
    }

    /// Gives the number of rows that the table then has.
    pub fn table(
        &self,
        name: &str,
        columns: &[impl AsRef<str>],
        rows: &mut dyn Iterator<Item = Result<Vec<Data>>>,
    ) -> Result<i64> {
        let added = ADDED.iter().filter(|(table, _)| *table == name).map(|(_, column)| *column);
        let columns: Vec<_> = columns.iter().map(AsRef::as_ref).chain(added).map(quoted).collect();
        let (name, columns, client) = (quoted(name), columns.join(", "), &self.session.client);
        self.wait_for(async {
            let described = client.prepare(&format!("SELECT {columns} FROM {name}")).await?;
            let types: Vec<Type> = described.columns().iter().map(|column| column.type_().clone()).collect();
            let sink = client.copy_in(&format!("COPY {name} ({columns}) FROM STDIN BINARY")).await?;
            let mut writer = pin!(BinaryCopyInWriter::new(sink, &types));
            for row in rows {
                let mut row = match row {
                    Ok(row) => row,
                    Err(unreadable) => return Ok(Err(unreadable)),
                };
                row.resize(types.len(), Data::Int(0));
                let cells: Vec<_> = row.iter().zip(&types).map(parameter).collect::<Attempt<_>>()?;
                let cells: Vec<&(dyn ToSql + Sync)> = cells.iter().map(|cell| &**cell as _).collect();
                writer.as_mut().write(&cells).await?;
            }
            writer.finish().await?;
            Ok(Ok(self.session.script(&format!("SELECT count(*) FROM {name}")).await?.iter().sum()))
        })?
    }

    pub fn keys(&self, all: &[(MinionId, KeyStatus, PublicKey)]) -> Result<i64> {
        let mut rows = all.iter().map(|(id, status, key)| {
            Ok(vec![id.to_str().into(), keys::name(*status).into(), bytes(key.der())])
        });
        self.table("keys", &["minion", "status", "key"], &mut rows)
    }

    pub fn pins(&self, all: &[(MinionId, PublicKey)]) -> Result<i64> {
        let mut rows = all.iter().map(|(id, key)| Ok(vec![id.to_str().into(), bytes(key.der())]));
        self.table("pins", &["minion", "key"], &mut rows)
    }

    /// As if a master had been the first to offer these.
    pub fn agreements(&self, all: &[(&str, Vec<u8>)]) -> Result<i64> {
        let mut rows = all.iter().map(|(name, value)| Ok(vec![(*name).into(), bytes(value)]));
        self.table("agreements", &["name", "value"], &mut rows)
    }

    /// The next event follows `cursor`. Open batches and runners are left for the first master to take over.
    pub fn commit(self, cursor: i64) -> Result<()> {
        let open =
            concat!("SELECT record FROM jobs WHERE jid IN (SELECT jid FROM targets WHERE ", is_open!(), ")");
        self.wait_for(async {
            self.session.script(&SIZES.replace("$TARGET_BYTES", &jobs::TARGET_BYTES.to_string())).await?;
            self.session.query(RELAYED_KEYS, &[&keys::RELAYED, &brine_master::RELAYED_KEY_PREFIX]).await?;
            let open: Vec<_> = each(self.session.query(open, &[]).await?, rows::job)?;
            let orphans: Vec<&str> =
                open.iter().filter(|job| jobs::needs_owner(job)).map(|it| &*it.order.jid).collect();
            self.session.query("UPDATE jobs SET owner = 0 WHERE jid = ANY($1)", &[&orphans]).await?;
            let count =
                "UPDATE cluster SET cursor = $1, total = (SELECT coalesce(max(total), 0) FROM events)";
            self.session.query(count, &[&cursor]).await?;
            self.session.script("COMMIT").await.map(drop)
        })
    }

    async fn claim(&self) -> Attempt<()> {
        self.session.script(&format!("{BEGIN}; {SETTINGS}")).await?;
        let tables =
            "SELECT tablename::text FROM pg_tables WHERE schemaname = 'brine' AND tablename <> 'cluster'";
        for row in self.session.query(tables, &[]).await? {
            let name: &str = row.try_get(0)?;
            if !self.session.script(&format!("SELECT 1 FROM {} LIMIT 1", quoted(name))).await?.is_empty() {
                let hint = "name an empty database; or, if nothing in this one is wanted, stop its masters and run \
                    DROP SCHEMA brine CASCADE";
                let message = format!("it is in use: its table {name} has rows");
                return Err(Error::new(ErrorKind::Config, message).with_hint(hint).into());
            }
        }
        Ok(())
    }

    fn wait_for<T>(&self, work: impl Future<Output = Attempt<T>>) -> Result<T> {
        self.runtime.block_on(work).map_err(|failure| self.database.explain(failure))
    }
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn bytes(content: &[u8]) -> Data {
    Data::Bytes(content.into())
}

/// SQLite has one kind of integer, which also stands for a truth value.
fn parameter((cell, wanted): (&Data, &Type)) -> Attempt<Parameter> {
    let misfit =
        || Error::new(ErrorKind::Value, format!("a stored value does not fit a column of the type {wanted}"));
    let number = cell.as_int();
    Ok(match (cell, wanted) {
        (Data::None | Data::Int(_), &Type::INT8) => Box::new(number),
        (Data::None | Data::Int(_), &Type::INT4) => {
            Box::new(number.map(i32::try_from).transpose().map_err(|_| misfit())?)
        }
        (Data::None | Data::Int(_), &Type::BOOL) => Box::new(number.map(|number| number != 0)),
        // Only an event's tag can hold a NUL, and that column is only for filters.
        (Data::None | Data::Str(_), &Type::TEXT) => {
            Box::new(cell.as_str().map(|text| text.replace('\0', "\u{fffd}")))
        }
        (Data::None, &Type::BYTEA) => Box::new(None::<Vec<u8>>),
        (Data::Bytes(content), &Type::BYTEA) => Box::new(content.to_vec()),
        _ => return Err(misfit().into()),
    })
}
