//! Events, and the leases under which they are read.

use std::ops::Range;

use brine_master::store::{Cursor, Event, EventKind, Lease};
use brine_protocol::{Jid, MinionId};
use brine_value::Str;
use rusqlite::{Connection, OptionalExtension, Row, params};

use crate::failure::{Attempt, Failure};

pub(crate) fn append(database: &Connection, event: &EventKind) -> Attempt<()> {
    let (kind, jid, minion) = match event {
        EventKind::JobCreated(jid) => ("job", jid, None),
        EventKind::Returned(jid, id) => ("return", jid, Some(&**id)),
        EventKind::Lost(jid, id) => ("lost", jid, Some(&**id)),
    };
    let mut insert = database.prepare_cached("INSERT INTO events (kind, jid, minion) VALUES (?, ?, ?)")?;
    insert.execute(params![kind, &**jid, minion])?;
    Ok(())
}

pub(crate) fn page(database: &Connection, after: Cursor, limit: usize) -> Attempt<Vec<Event>> {
    let mut select = database.prepare_cached(
        "SELECT cursor, kind, jid, minion FROM events WHERE cursor > ? ORDER BY cursor LIMIT ?",
    )?;
    select.query_and_then([after.0, limit as i64], read_event)?.collect()
}

fn read_event(row: &Row) -> Attempt<Event> {
    let jid = Jid::try_from(row.get::<_, String>(2)?)?;
    let minion = || Attempt::Ok(MinionId::try_from(row.get::<_, String>(3)?)?);
    let kind = match row.get::<_, String>(1)?.as_str() {
        "job" => EventKind::JobCreated(jid),
        "return" => EventKind::Returned(jid, minion()?),
        "lost" => EventKind::Lost(jid, minion()?),
        other => return Err(Failure::unknown("event", other)),
    };
    Ok(Event { cursor: Cursor(row.get(0)?), kind })
}

pub(crate) fn acquire_lease(
    database: &Connection,
    name: Str,
    holder: &str,
    term: Range<i64>,
) -> Attempt<Option<Lease>> {
    let mut upsert = database.prepare_cached(
        "INSERT INTO leases (name, holder, fence, expires) VALUES (?1, ?2, 1, ?4)
         ON CONFLICT DO UPDATE SET fence = fence + (holder != ?2), holder = ?2, expires = ?4
         WHERE holder = ?2 OR expires <= ?3
         RETURNING fence",
    )?;
    let fence =
        upsert.query_row(params![&*name, holder, term.start, term.end], |row| row.get(0)).optional()?;
    Ok(fence.map(|fence| Lease { name, fence }))
}

pub(crate) fn cursor(database: &Connection, lease: &Lease) -> Attempt<Cursor> {
    let mut select = database.prepare_cached("SELECT cursor FROM leases WHERE name = ?")?;
    Ok(select.query_row([&*lease.name], |row| row.get(0).map(Cursor)).optional()?.unwrap_or_default())
}

pub(crate) fn save_cursor(database: &Connection, lease: &Lease, cursor: Cursor) -> Attempt<bool> {
    let mut update = database.prepare_cached("UPDATE leases SET cursor = ? WHERE name = ? AND fence = ?")?;
    Ok(update.execute(params![cursor.0, &*lease.name, lease.fence])? > 0)
}
