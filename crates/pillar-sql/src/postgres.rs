//! The `postgres` external pillar.

pub mod connector;
pub mod insert;
mod session;
pub mod trust;

use std::error::Error as StandardError;

use brine_runtime::prelude::*;
use brine_text::codec::text_or_bytes;
use brine_value::json;
use tokio_postgres::Transaction;
use tokio_postgres::types::private::BytesMut;
use tokio_postgres::types::{Format, IsNull, ToSql, Type, to_sql_checked};

use crate::query::{Queries, Table, no_marker, with_markers};
use crate::settings::Settings;

pub static MODULE: Module = Module::new("postgres", &[&EXT_PILLAR]);

/// Queries the server that the `postgres` setting names. `%s` is the minion's id.
#[function]
fn ext_pillar(view: &View, minion_id: &str, _pillar: Dict, #[group] queries: Queries) -> Result<Dict> {
    session::with_client(&Settings::new(view, "postgres"), |waiter, client| {
        // As in Salt, it is never committed.
        let transaction = waiter.wait(session::begin(client))?.map_err(failure)?;
        queries.run(|statement| waiter.wait(select(&transaction, statement, minion_id))?)
    })
}

/// The server gives each row as a JSON array, which serves for columns of every type, users' own included.
async fn select(transaction: &Transaction<'_>, statement: &str, minion_id: &str) -> Result<Table> {
    let (statement, _) = with_markers(statement, "$1")?;
    let described = transaction.prepare(&statement).await.map_err(failure)?;
    if described.params().is_empty() {
        return Err(no_marker("%s"));
    }
    let columns = described.columns();
    let names: Vec<_> = (0..columns.len()).map(|index| format!("c{index}")).collect();
    let cells: Vec<_> = names.iter().map(|name| format!("to_json({name})")).collect();
    let (names, cells) = (names.join(", "), cells.join(", "));
    let as_json =
        format!("SELECT array_to_json(ARRAY[{cells}])::text FROM (\n{statement}\n) AS found ({names})");
    let mut table = Table { columns: columns.iter().map(|it| it.name().into()).collect(), rows: Vec::new() };
    for row in transaction.query(&as_json, &[&Untyped(minion_id)]).await.map_err(failure)? {
        let cells = json::load(row.try_get::<_, &str>(0).map_err(failure)?)?.to_vec().unwrap_or_default();
        table
            .rows
            .push(cells.into_iter().zip(columns).map(|(cell, it)| restored(cell, it.type_())).collect());
    }
    Ok(table)
}

/// Puts back what JSON loses: that a whole number is a float, and that text stands for bytes.
fn restored(cell: Value, kind: &Type) -> Value {
    let exact = match *kind {
        Type::FLOAT4 | Type::FLOAT8 => cell.as_float().map(Value::from),
        Type::BYTEA => cell.as_str().and_then(|text| hex::decode(text.get(2..)?).ok()).map(text_or_bytes),
        _ => None,
    };
    exact.unwrap_or(cell)
}

/// A parameter in text form, which the server reads as whatever type the query compares it with.
#[derive(Debug)]
struct Untyped<'a>(&'a str);

impl ToSql for Untyped<'_> {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn StandardError + Sync + Send>> {
        out.extend_from_slice(self.0.as_bytes());
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        Format::Text
    }

    to_sql_checked!();
}

pub fn failure(error: tokio_postgres::Error) -> Error {
    let cause = match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => refusal.message().to_owned(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    };
    Error::new(ErrorKind::Execution, cause)
}
