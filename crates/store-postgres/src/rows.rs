//! Between rows and the master's types.

use brine_master::store::TargetStatus;
use brine_protocol::frame::unpack;
use brine_protocol::{Jid, JobRecord, MinionId};
use tokio_postgres::Row;

use crate::failure::{Attempt, Failure};

/// Word for word the condition of the index `open_targets`.
macro_rules! is_open {
    () => {
        "status IN ('held', 'queued', 'sent', 'delivered', 'running')"
    };
}
pub(crate) use is_open;

/// One field of each item, as an array for `unnest`.
pub(crate) fn column<'a, T, C>(items: &'a [T], field: impl Fn(&'a T) -> C) -> Vec<C> {
    items.iter().map(field).collect()
}

pub(crate) fn names(ids: &[MinionId]) -> Vec<&str> {
    column(ids, |id| &**id)
}

pub(crate) fn each<T, C: FromIterator<T>>(rows: Vec<Row>, read: impl Fn(&Row) -> Attempt<T>) -> Attempt<C> {
    rows.iter().map(read).collect()
}

pub(crate) fn id(row: &Row, column: usize) -> Attempt<MinionId> {
    Ok(MinionId::new(row.try_get(column)?)?)
}

pub(crate) fn jid(row: &Row, column: usize) -> Attempt<Jid> {
    Ok(Jid::new(row.try_get(column)?)?)
}

/// From the first two columns.
pub(crate) fn target(row: &Row) -> Attempt<(Jid, MinionId)> {
    Ok((jid(row, 0)?, id(row, 1)?))
}

pub(crate) fn status(row: &Row, column: usize) -> Attempt<TargetStatus> {
    let name = row.try_get(column)?;
    TargetStatus::from_name(name).ok_or_else(|| Failure::unknown("status", name))
}

pub(crate) fn job(row: &Row) -> Attempt<JobRecord> {
    Ok(unpack(row.try_get(0)?)?)
}

/// From a statement that gives one row of one number, or none.
pub(crate) fn number(rows: Vec<Row>) -> Attempt<Option<i64>> {
    Ok(rows.first().map(|row| row.try_get(0)).transpose()?)
}
