//! A target's status and placement, as columns.

use brine_master::store::{Placement, TargetStatus};
use rusqlite::{Statement, params};

use crate::failure::{Attempt, Failure};

/// Word for word the condition of the index `open_targets`, or SQLite would not use it.
macro_rules! is_open {
    () => {
        "status IN ('held', 'queued', 'sent', 'delivered', 'running')"
    };
}
pub(crate) use is_open;

pub(crate) fn parse(text: &str) -> Attempt<TargetStatus> {
    TargetStatus::from_name(text).ok_or_else(|| Failure::unknown("status", text))
}

/// Runs a statement over the jid, minion, status, expiry, connection and spool. `false` if it changed nothing.
pub(crate) fn place(statement: &mut Statement, jid: &str, id: &str, placement: &Placement) -> Attempt<bool> {
    let Placement { status, expires, via } = placement;
    let (connection, spool) = (via.map(|via| via.connection), via.and_then(|via| via.spool));
    Ok(statement.execute(params![jid, id, status.name(), expires, connection, spool])? > 0)
}
