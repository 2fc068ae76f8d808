//! Leases, and how far their holders have read the events.

use std::ops::Range;

use brine_master::store::{Bookmarks, Lease};
use brine_protocol::frame::{pack, unpack};
use brine_value::Str;
use rusqlite::{Connection, OptionalExtension, params};

use crate::failure::Attempt;

pub(crate) fn acquire(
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

pub(crate) fn bookmarks(database: &Connection, lease: &Lease) -> Attempt<Bookmarks> {
    let mut select = database.prepare_cached("SELECT bookmarks FROM leases WHERE name = ?")?;
    let packed: Option<Vec<u8>> = select.query_row([&*lease.name], |row| row.get(0)).optional()?.flatten();
    Ok(packed.as_deref().map(unpack).transpose()?.unwrap_or_default())
}

pub(crate) fn save_bookmarks(database: &Connection, lease: &Lease, bookmarks: &Bookmarks) -> Attempt<bool> {
    let mut update =
        database.prepare_cached("UPDATE leases SET bookmarks = ? WHERE name = ? AND fence = ?")?;
    Ok(update.execute(params![pack(bookmarks)?, &*lease.name, lease.fence])? > 0)
}
