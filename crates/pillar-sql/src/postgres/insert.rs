//! Adds rows to a table, for the returners.

use brine_runtime::prelude::*;
use postgres::Client;

use super::{STATEMENT_TIMEOUT, Untyped, connect, failure};
use crate::settings::Settings;

/// The classes of SQLSTATE that blame the row: bad data, a broken constraint, and too great a size.
const FAULTS_OF_A_ROW: [&str; 3] = ["22", "23", "54"];

/// Runs `statement` for each row, whose cells are its bound parameters. `settings`, of the setting `name`, say how
/// to reach the server. A row that the server will never take is logged and left out, or it would hold up the rest.
pub fn insert_into_postgres(
    view: &View,
    name: &str,
    settings: Dict,
    statement: &str,
    rows: &[Vec<String>],
) -> Result<()> {
    let mut client = connect(&Settings::given(view, name, settings))?;
    insert_sound(&mut client, name, statement, rows).map_err(failure)
}

fn insert_sound(
    client: &mut Client,
    name: &str,
    statement: &str,
    rows: &[Vec<String>],
) -> Result<(), postgres::Error> {
    let blames_row = |error: &postgres::Error| {
        error.code().is_some_and(|code| FAULTS_OF_A_ROW.iter().any(|class| code.code().starts_with(class)))
    };
    match insert_all(client, statement, rows) {
        Err(error) if blames_row(&error) && rows.len() == 1 => {
            log::error!("{name}: a row is left out: {}", failure(error));
            Ok(())
        }
        Err(error) if blames_row(&error) => rows
            .chunks(rows.len().div_ceil(2))
            .try_for_each(|half| insert_sound(client, name, statement, half)),
        outcome => outcome,
    }
}

fn insert_all(client: &mut Client, statement: &str, rows: &[Vec<String>]) -> Result<(), postgres::Error> {
    let mut transaction = client.transaction()?;
    transaction.batch_execute(STATEMENT_TIMEOUT)?;
    let statement = transaction.prepare(statement)?;
    for row in rows {
        let cells: Vec<_> = row.iter().map(|cell| Untyped(cell)).collect();
        transaction.execute(&statement, &Vec::from_iter(cells.iter().map(|cell| cell as _)))?;
    }
    transaction.commit()
}
