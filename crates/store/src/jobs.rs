//! Jobs, their targets and their returns.

use std::collections::HashSet;

use brine_master::store::{EventKind, Receipt, TargetRecord, TargetStatus};
use brine_protocol::frame::{pack, unpack};
use brine_protocol::{Jid, JobRecord, JobReturn, MinionId};
use rusqlite::{Connection, OptionalExtension, params};

use crate::events;
use crate::failure::{Attempt, Failure};

pub(crate) fn create(
    database: &Connection,
    job: &JobRecord,
    targets: &[(MinionId, TargetStatus)],
) -> Attempt<bool> {
    let jid = &*job.order.jid;
    let mut insert = database.prepare_cached("INSERT INTO jobs VALUES (?, ?, ?) ON CONFLICT DO NOTHING")?;
    if insert.execute(params![jid, job.created, pack(job)?])? == 0 {
        return Ok(false);
    }
    let mut insert = database.prepare_cached("INSERT INTO targets (jid, minion, status) VALUES (?, ?, ?)")?;
    for (id, status) in targets {
        insert.execute([jid, id, status_name(*status)])?;
    }
    events::append(database, &EventKind::JobCreated(job.order.jid.clone()))?;
    Ok(true)
}

/// Whether the target was open, and so was changed.
pub(crate) fn update_open(
    database: &Connection,
    (jid, id): (&str, &str),
    status: TargetStatus,
    result: Option<&JobReturn>,
) -> Attempt<bool> {
    let mut update = database.prepare_cached(
        "UPDATE targets SET status = ?, result = ?
         WHERE jid = ? AND minion = ? AND status IN ('sent', 'running')",
    )?;
    Ok(update.execute(params![status_name(status), result.map(pack).transpose()?, jid, id])? > 0)
}

pub(crate) fn record_return(
    database: &Connection,
    jid: Jid,
    id: MinionId,
    result: &JobReturn,
) -> Attempt<Receipt> {
    if update_open(database, (&jid, &id), TargetStatus::Returned, Some(result))? {
        events::append(database, &EventKind::Returned(jid, id))?;
        return Ok(Receipt::Stored);
    }
    let mut select = database
        .prepare_cached("SELECT 1 FROM targets WHERE jid = ? AND minion = ? AND status = 'returned'")?;
    let earlier = select.query_row([&*jid, &*id], |_| Ok(Receipt::Duplicate)).optional()?;
    Ok(earlier.unwrap_or(Receipt::Unexpected))
}

pub(crate) fn mark_lost(database: &Connection, id: &MinionId, still_running: &[Jid]) -> Attempt<Vec<Jid>> {
    let mut select = database
        .prepare_cached("SELECT jid FROM targets WHERE minion = ? AND status IN ('sent', 'running')")?;
    let open = select.query_and_then([&**id], |row| Ok(Jid::try_from(row.get::<_, String>(0)?)?))?;
    let mut lost = open.collect::<Attempt<Vec<Jid>>>()?;
    let still_running: HashSet<&Jid> = still_running.iter().collect();
    lost.retain(|jid| !still_running.contains(jid));
    for jid in &lost {
        update_open(database, (jid, id), TargetStatus::Lost, None)?;
        events::append(database, &EventKind::Lost(jid.clone(), id.clone()))?;
    }
    Ok(lost)
}

pub(crate) fn page(database: &Connection, after: Option<&str>, limit: usize) -> Attempt<Vec<JobRecord>> {
    let mut select = database.prepare_cached("SELECT record FROM jobs WHERE jid > ? ORDER BY jid LIMIT ?")?;
    let bounds = params![after.unwrap_or_default(), limit as i64];
    select.query_and_then(bounds, |row| Ok(unpack(&row.get::<_, Vec<u8>>(0)?)?))?.collect()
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
    let rows = select.query_and_then(params![jid, after.unwrap_or_default(), limit as i64], |row| {
        Ok(TargetRecord {
            id: row.get::<_, String>(0)?.try_into()?,
            status: parse_status(&row.get::<_, String>(1)?)?,
            result: row.get::<_, Option<Vec<u8>>>(2)?.as_deref().map(unpack).transpose()?,
        })
    })?;
    rows.collect()
}

pub(crate) fn prune(database: &Connection, before: i64) -> Attempt<()> {
    database.execute(
        "DELETE FROM jobs WHERE created < ?
         AND jid NOT IN (SELECT jid FROM targets WHERE status IN ('sent', 'running'))",
        [before],
    )?;
    Ok(())
}

fn status_name(status: TargetStatus) -> &'static str {
    match status {
        TargetStatus::Undelivered => "undelivered",
        TargetStatus::Sent => "sent",
        TargetStatus::Running => "running",
        TargetStatus::Returned => "returned",
        TargetStatus::Lost => "lost",
    }
}

fn parse_status(name: &str) -> Attempt<TargetStatus> {
    use TargetStatus::{Lost, Returned, Running, Sent, Undelivered};
    let status =
        [Undelivered, Sent, Running, Returned, Lost].into_iter().find(|&status| status_name(status) == name);
    status.ok_or_else(|| Failure::unknown("status", name))
}
