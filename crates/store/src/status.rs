//! A target's status and placement, as columns.

use brine_master::store::Placement;
use brine_master::store::TargetStatus::{
    self, Delivered, Held, Lost, Queued, Returned, Running, Sent, Undelivered,
};
use rusqlite::{Statement, params};

use crate::failure::{Attempt, Failure};

/// Word for word the condition of the index `open_targets`, or SQLite would not use it.
macro_rules! is_open {
    () => {
        "status IN ('held', 'queued', 'sent', 'delivered', 'running')"
    };
}
pub(crate) use is_open;

pub(crate) fn name(status: TargetStatus) -> &'static str {
    match status {
        Held => "held",
        Queued => "queued",
        Sent => "sent",
        Delivered => "delivered",
        Running => "running",
        Returned => "returned",
        Lost => "lost",
        Undelivered => "undelivered",
    }
}

pub(crate) fn parse(text: &str) -> Attempt<TargetStatus> {
    let all = [Held, Queued, Sent, Delivered, Running, Returned, Lost, Undelivered];
    all.into_iter().find(|&status| name(status) == text).ok_or_else(|| Failure::unknown("status", text))
}

/// Runs a statement over the jid, minion, status, expiry, connection and spool. `false` if it changed nothing.
pub(crate) fn place(statement: &mut Statement, jid: &str, id: &str, placement: &Placement) -> Attempt<bool> {
    let Placement { status, expires, via } = placement;
    let (connection, spool) = (via.map(|via| via.connection), via.and_then(|via| via.spool));
    Ok(statement.execute(params![jid, id, name(*status), expires, connection, spool])? > 0)
}
