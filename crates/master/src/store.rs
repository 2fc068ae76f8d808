//! What the master keeps. Each operation is atomic, and durable by the time that it answers.

use std::ops::Range;

use brine_protocol::{Jid, JobRecord, JobReturn, MinionId, PublicKey};
use brine_value::{Data, Str};

use crate::Eventually;

pub trait Store: Send + Sync {
    /// Stores a job with all its targets. `false` means that the jid is taken.
    fn create_job(&self, job: JobRecord, targets: Vec<(MinionId, TargetStatus)>) -> Eventually<'_, bool>;

    /// Changes the status of a target that is still open. Any other is left as it is.
    fn set_status(&self, jid: Jid, id: MinionId, status: TargetStatus) -> Eventually<'_, ()>;

    fn record_return(&self, jid: Jid, id: MinionId, result: JobReturn) -> Eventually<'_, Receipt>;

    /// Marks a minion's open jobs as lost, but for those still running, and gives those that it marked.
    fn mark_lost(&self, id: MinionId, still_running: Vec<Jid>) -> Eventually<'_, Vec<Jid>>;

    /// A page of jobs, in order of jid.
    fn jobs(&self, after: Option<Jid>, limit: usize) -> Eventually<'_, Vec<JobRecord>>;

    /// A page of a job's targets, in order of id.
    fn targets(&self, jid: Jid, after: Option<MinionId>, limit: usize) -> Eventually<'_, Vec<TargetRecord>>;

    /// Removes the jobs created before a time, with their events, unless a target is still open.
    fn prune(&self, before: i64) -> Eventually<'_, ()>;

    fn save_minion(&self, minion: MinionRecord) -> Eventually<'_, ()>;

    fn minions(&self) -> Eventually<'_, Vec<MinionRecord>>;

    /// Removes a minion's grains, pillar and mine. Its returns stay in the history.
    fn forget_minion(&self, id: MinionId) -> Eventually<'_, ()>;

    /// Takes or renews a lease for a term, in seconds since 1970, unless another holds it as the term starts.
    fn acquire_lease(&self, name: Str, holder: Str, term: Range<i64>) -> Eventually<'_, Option<Lease>>;

    /// The events after a cursor, oldest first. No event ever appears behind one that has been read.
    fn events(&self, after: Cursor, limit: usize) -> Eventually<'_, Vec<Event>>;

    /// How far the holders of a lease have read.
    fn cursor(&self, lease: Lease) -> Eventually<'_, Cursor>;

    /// `false` means that the lease has passed to another, and nothing was saved.
    fn save_cursor(&self, lease: Lease, cursor: Cursor) -> Eventually<'_, bool>;
}

/// `Sent` and `Running` are open: a return is awaited. The others are final.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TargetStatus {
    /// The minion was not connected.
    Undelivered,
    Sent,
    Running,
    Returned,
    Lost,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Receipt {
    Stored,
    /// The target has returned before. Its first return stands.
    Duplicate,
    /// The job awaits nothing from this minion.
    Unexpected,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TargetRecord {
    pub id: MinionId,
    pub status: TargetStatus,
    pub result: Option<JobReturn>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct MinionRecord {
    pub id: MinionId,
    /// The key that reported this, so that another key under the same id inherits nothing.
    pub key: PublicKey,
    pub grains: Data,
    pub pillar: Data,
    pub mine: Data,
}

/// The right to do a piece of work that only one master may do at a time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lease {
    pub name: Str,
    /// It rises with each change of holder, so a former holder's writes can be refused.
    pub fence: i64,
}

/// A place in the order of events. The default is before the first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cursor(pub i64);

/// Written together with the change that it tells of, and pointing at it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub cursor: Cursor,
    pub kind: EventKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EventKind {
    JobCreated(Jid),
    Returned(Jid, MinionId),
    Lost(Jid, MinionId),
}
