//! The `postgres` external pillar.

pub mod connector;
pub mod insert;
pub mod trust;

use std::error::Error as StandardError;
use std::net::IpAddr;
use std::time::Duration;

use brine_runtime::prelude::*;
use brine_text::codec::text_or_bytes;
use brine_value::json;
use postgres::config::SslMode;
use postgres::error::SqlState;
use postgres::types::private::BytesMut;
use postgres::types::{Format, IsNull, ToSql, Type, to_sql_checked};
use postgres::{Client, Config, NoTls, Transaction};

use self::connector::Connector;
use self::trust::{Mode, Policy};
use crate::query::{Queries, Table, no_marker, with_markers};
use crate::settings::{CONNECT_TIMEOUT, Settings};

pub static MODULE: Module = Module::new("postgres", &[&EXT_PILLAR]);

/// As long as a master waits for a pillar, so that a locked table does not hold a worker for ever.
const STATEMENT_TIMEOUT: &str = "SET LOCAL statement_timeout = '300s'";

/// Queries the server that the `postgres` setting names. `%s` is the minion's id.
#[function]
fn ext_pillar(view: &View, minion_id: &str, _pillar: Dict, #[group] queries: Queries) -> Result<Dict> {
    let mut client = connect(&Settings::new(view, "postgres"))?;
    // As in Salt, it is never committed.
    let mut transaction = client.transaction().map_err(failure)?;
    transaction.batch_execute(STATEMENT_TIMEOUT).map_err(failure)?;
    queries.run(|statement| select(&mut transaction, statement, minion_id))
}

fn connect(settings: &Settings) -> Result<Client> {
    let (login, mut config) = (settings.login(5432)?, Config::new());
    config.host(&login.host).port(login.port).user(&login.user).password(&login.password);
    config
        .dbname(&login.database)
        .connect_timeout(Duration::from_secs(settings.get("connect_timeout", CONNECT_TIMEOUT as i64)?));
    let policy = Policy::read(settings)?;
    if policy.mode == Mode::Disable || login.host.starts_with('/') {
        return config.connect(NoTls).map_err(failure);
    }
    let (connector, is_optional) = (Connector::new(&policy)?, policy.mode == Mode::Prefer);
    config.ssl_mode(if is_optional { SslMode::Prefer } else { SslMode::Require });
    let (client, is_encrypted) = match config.connect(connector.clone()) {
        // As with libpq: a server may offer TLS, and yet admit this user only without it.
        Err(error)
            if is_optional && connector.was_used() && error.code() != Some(&SqlState::INVALID_PASSWORD) =>
        {
            (config.connect(NoTls).or(Err(error)), false)
        }
        first => (first, connector.was_used()),
    };
    let is_loopback =
        login.host == "localhost" || login.host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    if client.is_ok() && !is_encrypted && !is_loopback {
        log::warn!("PostgreSQL at {} is reached without TLS", login.host);
    }
    client.map_err(failure)
}

/// The server gives each row as a JSON array, which serves for columns of every type, users' own included.
fn select(transaction: &mut Transaction, statement: &str, minion_id: &str) -> Result<Table> {
    let (statement, _) = with_markers(statement, "$1")?;
    let described = transaction.prepare(&statement).map_err(failure)?;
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
    for row in transaction.query(&as_json, &[&Untyped(minion_id)]).map_err(failure)? {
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

pub fn failure(error: postgres::Error) -> Error {
    let cause = match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => refusal.message().to_owned(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    };
    Error::new(ErrorKind::Execution, cause)
}
