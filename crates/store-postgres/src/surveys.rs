//! What is read about a whole fleet or history at once.

use std::collections::BTreeMap;
use std::sync::Arc;

use brine_master::store::Tally;
use brine_protocol::frame::unpack;
use brine_protocol::{Jid, JobRecord, MinionId};
use brine_value::Data;

use crate::database::Database;
use crate::failure::Attempt;
use crate::rows::{self, column, each, is_open};
use crate::session::Parameters;
use crate::transaction::Transaction;

/// It sorts after every jid.
const END: &str = "~";

pub(crate) async fn recent_jobs(
    database: &Database,
    before: Option<Jid>,
    limit: usize,
) -> Attempt<Vec<JobRecord>> {
    let select = "SELECT record FROM jobs WHERE jid < $1 ORDER BY jid DESC LIMIT $2";
    each(database.query(select, &[&before.as_deref().unwrap_or(END), &(limit as i64)]).await?, rows::job)
}

pub(crate) async fn tally(database: &Database, jid: Jid) -> Attempt<Tally> {
    let select = concat!(
        "SELECT count(*), count(*) FILTER (WHERE ",
        is_open!(),
        "), count(*) FILTER (WHERE status = 'returned'), count(*) FILTER (WHERE retcode <> 0)
         FROM targets WHERE jid = $1"
    );
    let found = database.query(select, &[&&*jid]).await?;
    let Some(row) = found.first() else { return Ok(Tally::default()) };
    Ok(Tally {
        targets: row.try_get(0)?,
        open: row.try_get(1)?,
        returned: row.try_get(2)?,
        failed: row.try_get(3)?,
    })
}

pub(crate) async fn save_highstates(
    transaction: Transaction,
    runs: Arc<Vec<(MinionId, bool, Vec<u8>)>>,
) -> Attempt<Vec<()>> {
    let upsert = "INSERT INTO highstates SELECT * FROM unnest($1::text[], $2::boolean[], $3::bytea[])
        ON CONFLICT (minion, is_dry) DO UPDATE SET summary = excluded.summary";
    let latest: BTreeMap<_, _> = runs.iter().map(|(id, is_dry, summary)| ((id, *is_dry), summary)).collect();
    let latest = Vec::from_iter(latest);
    let parameters: Parameters =
        &[&column(&latest, |it| &**it.0.0), &column(&latest, |it| it.0.1), &column(&latest, |it| it.1)];
    transaction.query(upsert, parameters).await?;
    Ok(vec![(); runs.len()])
}

pub(crate) async fn highstates(database: &Database, is_dry: bool) -> Attempt<Vec<(MinionId, Data)>> {
    let select = "SELECT minion, summary FROM highstates WHERE is_dry = $1 ORDER BY minion";
    each(database.query(select, &[&is_dry]).await?, |row| Ok((rows::id(row, 0)?, unpack(row.try_get(1)?)?)))
}
