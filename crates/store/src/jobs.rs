//! Jobs, and their targets' returns.

use brine_master::store::{JobNews, Placement, Receipt, TargetRecord};
use brine_protocol::frame::{pack, unpack};
use brine_protocol::{Jid, JobRecord, JobReturn, MinionId};
use rusqlite::{Connection, OptionalExtension, Row, params};

use crate::events;
use crate::failure::Attempt;
use crate::status::{self, is_open};

pub(crate) fn create(
    database: &Connection,
    job: &JobRecord,
    targets: &[(MinionId, Placement)],
) -> Attempt<bool> {
    let jid = &*job.order.jid;
    let mut insert = database.prepare_cached("INSERT INTO jobs VALUES (?, ?, ?) ON CONFLICT DO NOTHING")?;
    if insert.execute(params![jid, job.created, pack(job)?])? == 0 {
        return Ok(false);
    }
    let mut insert = database.prepare_cached(
        "INSERT INTO targets (jid, minion, status, expires, connection, spool) VALUES (?, ?, ?, ?, ?, ?)",
    )?;
    for (id, placement) in targets {
        status::place(&mut insert, jid, id, placement)?;
    }
    events::note(database, JobNews::New, jid, None)?;
    Ok(true)
}

pub(crate) fn record_return(
    database: &Connection,
    jid: Jid,
    id: MinionId,
    result: &JobReturn,
) -> Attempt<Receipt> {
    let mut update = database.prepare_cached(
        "UPDATE targets SET status = 'returned', result = ?, retcode = ?
         WHERE jid = ? AND minion = ? AND connection IS NOT NULL AND status != 'returned'",
    )?;
    if update.execute(params![pack(result)?, result.retcode, &*jid, &*id])? > 0 {
        events::note(database, JobNews::Return, &jid, Some(&id))?;
        return Ok(Receipt::Stored);
    }
    let mut select = database
        .prepare_cached("SELECT 1 FROM targets WHERE jid = ? AND minion = ? AND status = 'returned'")?;
    let earlier = select.query_row([&*jid, &*id], |_| Ok(Receipt::Duplicate)).optional()?;
    Ok(earlier.unwrap_or(Receipt::Unexpected))
}

pub(crate) fn get(database: &Connection, jid: &str) -> Attempt<Option<JobRecord>> {
    let mut select = database.prepare_cached("SELECT record FROM jobs WHERE jid = ?")?;
    select.query_and_then([jid], read_job)?.next().transpose()
}

pub(crate) fn page(database: &Connection, after: Option<&str>, limit: usize) -> Attempt<Vec<JobRecord>> {
    let mut select = database.prepare_cached("SELECT record FROM jobs WHERE jid > ? ORDER BY jid LIMIT ?")?;
    select.query_and_then(params![after.unwrap_or_default(), limit as i64], read_job)?.collect()
}

pub(crate) fn open(database: &Connection) -> Attempt<Vec<JobRecord>> {
    let mut select = database.prepare_cached(concat!(
        "SELECT record FROM jobs WHERE jid IN (SELECT jid FROM targets WHERE ",
        is_open!(),
        ") ORDER BY jid"
    ))?;
    select.query_and_then([], read_job)?.collect()
}

pub(crate) fn targets(
    database: &Connection,
    jid: &str,
    after: Option<&str>,
    limit: usize,
) -> Attempt<Vec<TargetRecord>> {
    let mut select = database.prepare_cached(
        "SELECT minion, status, result FROM targets WHERE jid = ? AND minion > ? ORDER BY minion LIMIT ?",
    )?;
    select.query_and_then(params![jid, after.unwrap_or_default(), limit as i64], read_target)?.collect()
}

pub(crate) fn target_ids(database: &Connection, jid: &str) -> Attempt<Vec<MinionId>> {
    let mut select = database.prepare_cached("SELECT minion FROM targets WHERE jid = ? ORDER BY minion")?;
    select.query_and_then([jid], |row| Ok(row.get::<_, String>(0)?.try_into()?))?.collect()
}

pub(crate) fn named_targets(
    database: &Connection,
    jid: &str,
    ids: &[MinionId],
) -> Attempt<Vec<TargetRecord>> {
    let mut select =
        database.prepare_cached("SELECT minion, status, result FROM targets WHERE jid = ? AND minion = ?")?;
    let mut targets = Vec::new();
    for id in ids {
        targets.extend(select.query_and_then([jid, id], read_target)?.next().transpose()?);
    }
    Ok(targets)
}

pub(crate) fn prune(database: &Connection, before: i64) -> Attempt<()> {
    let delete = concat!(
        "DELETE FROM jobs WHERE created < ? AND jid NOT IN (SELECT jid FROM targets WHERE ",
        is_open!(),
        ")"
    );
    database.execute(delete, [before])?;
    events::prune(database, before)
}

pub(crate) fn read_job(row: &Row) -> Attempt<JobRecord> {
    Ok(unpack(&row.get::<_, Vec<u8>>(0)?)?)
}

fn read_target(row: &Row) -> Attempt<TargetRecord> {
    Ok(TargetRecord {
        id: row.get::<_, String>(0)?.try_into()?,
        status: status::parse(&row.get::<_, String>(1)?)?,
        result: row.get::<_, Option<Vec<u8>>>(2)?.as_deref().map(unpack).transpose()?,
    })
}
