//! How targets move from one status to the next, short of returning.

use brine_master::store::{Inventory, JobNews, OpenTarget, Placement, TargetStatus, Via};
use brine_protocol::{Jid, JobOrder, MinionId};
use rusqlite::{Connection, Row, params};

use crate::failure::Attempt;
use crate::status::{self, is_open};
use crate::{events, jobs};

pub(crate) fn release(
    database: &Connection,
    jid: &str,
    targets: Vec<(MinionId, Placement)>,
) -> Attempt<Vec<MinionId>> {
    let update = "UPDATE targets SET status = ?3, expires = ?4, connection = ?5, spool = ?6
                  WHERE jid = ?1 AND minion = ?2 AND status = 'held'";
    place_all(database, update, jid, targets)
}

pub(crate) fn add_targets(
    database: &Connection,
    jid: &str,
    targets: Vec<(MinionId, Placement)>,
) -> Attempt<Vec<MinionId>> {
    let upsert = "INSERT INTO targets (jid, minion, status, expires, connection, spool) VALUES (?1, ?2, ?3, ?4, ?5, ?6)
                  ON CONFLICT DO UPDATE SET status = ?3, expires = ?4, connection = ?5, spool = ?6
                  WHERE status = 'undelivered'";
    place_all(database, upsert, jid, targets)
}

/// Gives the targets that the statement changed.
fn place_all(
    database: &Connection,
    statement: &str,
    jid: &str,
    targets: Vec<(MinionId, Placement)>,
) -> Attempt<Vec<MinionId>> {
    let (mut statement, mut placed) = (database.prepare_cached(statement)?, Vec::new());
    for (id, placement) in targets {
        if status::place(&mut statement, jid, &id, &placement)? {
            placed.push(id);
        }
    }
    Ok(placed)
}

pub(crate) fn confirm(database: &Connection, jid: &str, id: &str, status: TargetStatus) -> Attempt<()> {
    let mut update = database.prepare_cached(
        "UPDATE targets SET status = ? WHERE jid = ? AND minion = ? AND status IN ('sent', 'delivered')",
    )?;
    update.execute([status.name(), jid, id])?;
    Ok(())
}

pub(crate) fn recall(
    database: &Connection,
    (jid, id): (&str, &str),
    via: Via,
    status: TargetStatus,
) -> Attempt<bool> {
    let mut update = database.prepare_cached(
        "UPDATE targets SET status = ? WHERE jid = ? AND minion = ? AND status = 'sent' AND connection = ?",
    )?;
    Ok(update.execute(params![status.name(), jid, id, via.connection])? > 0)
}

pub(crate) fn claim_queued(
    database: &Connection,
    id: &str,
    via: Via,
    now: i64,
    limit: usize,
) -> Attempt<Vec<JobOrder>> {
    let is_due = |target: &OpenTarget| target.status == TargetStatus::Queued && target.expires > now;
    let mut update = database.prepare_cached(
        "UPDATE targets SET status = 'sent', connection = ?, spool = ? WHERE jid = ? AND minion = ?",
    )?;
    let mut orders = Vec::new();
    for target in open_targets(database, id)?.into_iter().filter(is_due).take(limit) {
        update.execute(params![via.connection, via.spool, &*target.jid, id])?;
        orders.extend(jobs::get(database, &target.jid)?.map(|job| job.order));
    }
    Ok(orders)
}

pub(crate) fn awaited(database: &Connection, id: &MinionId) -> Attempt<Vec<Jid>> {
    use TargetStatus::{Delivered, Running, Sent};
    let open = open_targets(database, id)?.into_iter();
    Ok(open.filter(|it| matches!(it.status, Sent | Delivered | Running)).map(|it| it.jid).collect())
}

pub(crate) fn reconcile(
    database: &Connection,
    id: &MinionId,
    inventory: &Inventory,
) -> Attempt<Vec<(Jid, TargetStatus)>> {
    let mut update = database.prepare_cached("UPDATE targets SET status = ? WHERE jid = ? AND minion = ?")?;
    let mut changes = Vec::new();
    for target in open_targets(database, id)? {
        let status = inventory.judge(&target);
        if status == target.status {
            continue;
        }
        update.execute([status.name(), &target.jid, id])?;
        if status == TargetStatus::Lost {
            events::note(database, JobNews::Lost, &target.jid, Some(id))?;
        }
        changes.push((target.jid, status));
    }
    Ok(changes)
}

pub(crate) fn expire(database: &Connection, now: i64) -> Attempt<Vec<(Jid, MinionId)>> {
    let mut update = database.prepare_cached(
        "UPDATE targets SET status = 'undelivered' WHERE status = 'queued' AND expires <= ?
         RETURNING jid, minion",
    )?;
    update.query_and_then([now], |row| Ok((text(row, 0)?.try_into()?, text(row, 1)?.try_into()?)))?.collect()
}

pub(crate) fn withdraw(database: &Connection, jid: &str) -> Attempt<Vec<MinionId>> {
    let mut expire =
        database.prepare_cached(concat!("UPDATE targets SET expires = 0 WHERE jid = ? AND ", is_open!()))?;
    expire.execute([jid])?;
    let mut update = database.prepare_cached(
        "UPDATE targets SET status = 'undelivered' WHERE jid = ? AND status IN ('held', 'queued')
         RETURNING minion",
    )?;
    update.query_and_then([jid], |row| Ok(text(row, 0)?.try_into()?))?.collect()
}

/// Oldest first.
fn open_targets(database: &Connection, id: &str) -> Attempt<Vec<OpenTarget>> {
    let mut select = database.prepare_cached(concat!(
        "SELECT jid, status, expires, spool FROM targets INDEXED BY open_targets WHERE minion = ? AND ",
        is_open!(),
        " ORDER BY jid"
    ))?;
    let read = |row: &Row| {
        Ok(OpenTarget {
            jid: text(row, 0)?.try_into()?,
            status: status::parse(&text(row, 1)?)?,
            expires: row.get(2)?,
            spool: row.get(3)?,
        })
    };
    select.query_and_then([id], read)?.collect()
}

fn text(row: &Row, column: usize) -> Attempt<String> {
    Ok(row.get(column)?)
}
