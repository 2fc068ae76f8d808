//! Adds rows to a table, for the returners.

use brine_runtime::prelude::*;
use tokio_postgres::Client;

use super::{Untyped, failure, session};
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
    session::with_client(&Settings::given(view, name, settings), |waiter, client| {
        let mut batches = vec![rows];
        while let Some(rows) = batches.pop() {
            match waiter.wait(insert_all(client, statement, rows))? {
                Err(error) if blames_row(&error) && rows.len() == 1 => {
                    log::error!("{name}: a row is left out: {}", failure(error));
                }
                Err(error) if blames_row(&error) => {
                    batches.extend(rows.chunks(rows.len().div_ceil(2).max(1)).rev())
                }
                outcome => outcome.map_err(failure)?,
            }
        }
        Ok(())
    })
}

fn blames_row(error: &tokio_postgres::Error) -> bool {
    error.code().is_some_and(|code| FAULTS_OF_A_ROW.iter().any(|class| code.code().starts_with(class)))
}

async fn insert_all(
    client: &mut Client,
    statement: &str,
    rows: &[Vec<String>],
) -> Result<(), tokio_postgres::Error> {
    let transaction = session::begin(client).await?;
    let statement = transaction.prepare(statement).await?;
    for row in rows {
        let cells: Vec<_> = row.iter().map(|cell| Untyped(cell)).collect();
        transaction.execute(&statement, &Vec::from_iter(cells.iter().map(|cell| cell as _))).await?;
    }
    transaction.commit().await
}
