//! What each instance says that it serves.

use std::sync::Arc;

use brine_master::store::Published;

use crate::database::Database;
use crate::failure::Attempt;
use crate::rows::each;
use crate::transaction::Transaction;

/// It also clears away what ended instances have left.
pub(crate) async fn publish(transaction: Transaction, packed: Arc<(Vec<u8>, Vec<u8>)>) -> Attempt<()> {
    let upsert =
        "WITH ended AS (DELETE FROM trees WHERE instance <> ALL(ARRAY(SELECT instance FROM masters)))
        INSERT INTO trees VALUES ($1, $2, $3)
        ON CONFLICT (instance) DO UPDATE SET (digests, files) = (excluded.digests, excluded.files)";
    transaction.query(upsert, &[&transaction.instance, &packed.0, &packed.1]).await.map(drop)
}

pub(crate) async fn all(database: &Database, with_files: bool) -> Attempt<Vec<Published>> {
    let select = "SELECT instance, name, digests, CASE WHEN $1 THEN files END FROM masters,
        LATERAL (SELECT digests, files FROM trees WHERE instance = masters.instance OFFSET 0) AS own ORDER BY instance";
    each(database.query(select, &[&with_files]).await?, |row| {
        let (instance, name) = (row.try_get(0)?, row.try_get::<_, &str>(1)?.into());
        Ok(Published { instance, name, digests: row.try_get(2)?, files: row.try_get(3)? })
    })
}
