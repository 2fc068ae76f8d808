//! The `mysql` external pillar, through the `mariadb` or `mysql` client.

use brine_modules_server::MysqlConnection;
use brine_runtime::prelude::*;
use brine_text::number;

use crate::query::{Queries, Table, with_markers};
use crate::settings::{CONNECT_TIMEOUT, Settings};

pub static MODULE: Module = Module::new("mysql", &[&EXT_PILLAR]);

const USUAL_PORT: u16 = 3306;

/// Queries the server that the `mysql` setting names. `%s` is the minion's id.
#[function]
fn ext_pillar(context: &Context, minion_id: &str, _pillar: Dict, #[group] queries: Queries) -> Result<Dict> {
    let connection = connection(&Settings::new(context, "mysql"))?;
    queries.run(|statement| select(context, &connection, statement, minion_id))
}

fn connection(settings: &Settings) -> Result<MysqlConnection> {
    let login = settings.login(USUAL_PORT)?;
    let mut connection = MysqlConnection::default()
        .with("host", &login.host)
        .with("user", &login.user)
        .with("password", &login.password)
        .with("database", &login.database)
        .with("connect-timeout", &CONNECT_TIMEOUT.to_string());
    // With no port, `localhost` is the server's socket.
    if login.port != USUAL_PORT {
        connection = connection.with("port", &login.port.to_string()).with("protocol", "tcp");
    }
    let tls = settings.get::<Option<Dict>>("ssl", ())?.unwrap_or_default();
    for (name, value) in tls.pairs() {
        match name.as_str() {
            Some("ca" | "capath" | "cert" | "key" | "cipher") => {
                connection = connection.with(&format!("ssl-{name}"), &value.to_str());
            }
            _ => bail!(Config, "the setting mysql:ssl:{name} is not supported"),
        }
    }
    // MariaDB's client and MySQL's each know one of these, and `loose` lets the other pass.
    if tls.contains("ca") || tls.contains("capath") {
        connection =
            connection.with("loose-ssl-verify-server-cert", "1").with("loose-ssl-mode", "VERIFY_IDENTITY");
    }
    Ok(connection)
}

fn select(context: &Context, connection: &MysqlConnection, statement: &str, id: &str) -> Result<Table> {
    let script = script(statement, id)?;
    let rows = connection.run(context, &script)?.into_iter().next().unwrap_or_default();
    let Some(first) = rows.first() else { return Ok(Table::default()) };
    let columns: Vec<String> = first.iter().map(|(name, _)| name.clone()).collect();
    let types = connection.column_types(context, &format!("SET sql_select_limit = 0;\n{script}"))?;
    if types.len() < columns.len() {
        bail!(Execution, "the MySQL client did not tell the types of the columns");
    }
    let typed_row = |row: Vec<(String, Value)>| {
        row.into_iter().zip(&types).map(|((_, cell), kind)| typed(cell, kind)).collect()
    };
    Ok(Table { columns, rows: rows.into_iter().map(typed_row).collect() })
}

/// The server prepares the statement before it is given the id. Both travel as hexadecimal digits, which
/// neither the client nor any `sql_mode` reads as syntax. As in Salt, nothing is committed.
fn script(statement: &str, id: &str) -> Result<String> {
    let (statement, markers) = with_markers(statement, "?")?;
    let (statement, id, values) = (hex::encode(statement), hex::encode(id), vec!["@id"; markers].join(", "));
    Ok(format!(
        "SET @statement = _utf8mb4 X'{statement}';\nPREPARE pillar FROM @statement;\n\
         SET @id = _utf8mb4 X'{id}';\nSTART TRANSACTION;\nEXECUTE pillar USING {values};\n"
    ))
}

fn typed(cell: Value, kind: &str) -> Value {
    let number = cell.as_str().and_then(|text| match kind {
        "TINY" | "SHORT" | "INT24" | "LONG" | "LONGLONG" | "YEAR" => number::parse_int(text, 10),
        "FLOAT" | "DOUBLE" | "DECIMAL" | "NEWDECIMAL" => number::parse_float(text).map(Value::from),
        _ => None,
    });
    number.unwrap_or(cell)
}
