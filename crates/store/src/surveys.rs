//! What is read about a whole fleet or history at once.

use brine_master::store::Tally;
use brine_protocol::frame::{pack, unpack};
use brine_protocol::{JobRecord, MinionId};
use brine_value::Data;
use rusqlite::{Connection, Row, params};

use crate::failure::Attempt;
use crate::jobs::read_job;
use crate::status::is_open;

/// It sorts after every jid.
const END: &str = "~";

pub(crate) fn recent_jobs(
    database: &Connection,
    before: Option<&str>,
    limit: usize,
) -> Attempt<Vec<JobRecord>> {
    let mut select =
        database.prepare_cached("SELECT record FROM jobs WHERE jid < ? ORDER BY jid DESC LIMIT ?")?;
    select.query_and_then(params![before.unwrap_or(END), limit as i64], read_job)?.collect()
}

/// The failures are counted in their own index, since a row's `retcode` lies behind its return.
pub(crate) fn tally(database: &Connection, jid: &str) -> Attempt<Tally> {
    let mut select = database.prepare_cached(concat!(
        "SELECT count(*), count(*) FILTER (WHERE ",
        is_open!(),
        "), count(*) FILTER (WHERE status = 'returned'),
         (SELECT count(*) FROM targets INDEXED BY failed_targets WHERE jid = ?1 AND retcode != 0)
         FROM targets WHERE jid = ?1"
    ))?;
    let read = |row: &Row| {
        Ok(Tally { targets: row.get(0)?, open: row.get(1)?, returned: row.get(2)?, failed: row.get(3)? })
    };
    Ok(select.query_row([jid], read)?)
}

pub(crate) fn save_highstate(database: &Connection, id: &str, is_dry: bool, summary: &Data) -> Attempt<()> {
    let mut insert = database.prepare_cached("INSERT OR REPLACE INTO highstates VALUES (?, ?, ?)")?;
    insert.execute(params![id, is_dry, pack(summary)?])?;
    Ok(())
}

pub(crate) fn highstates(database: &Connection, is_dry: bool) -> Attempt<Vec<(MinionId, Data)>> {
    let mut select =
        database.prepare_cached("SELECT minion, summary FROM highstates WHERE is_dry = ? ORDER BY minion")?;
    let read = |row: &Row| Ok((row.get::<_, String>(0)?.try_into()?, unpack(&row.get::<_, Vec<u8>>(1)?)?));
    select.query_and_then([is_dry], read)?.collect()
}
