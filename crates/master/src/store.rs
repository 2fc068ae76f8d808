//! What the master keeps. Each operation is atomic, and durable by the time that it answers.

mod events;
mod shared;
mod targets;

use std::ops::Range;

use brine_protocol::login::Session;
use brine_protocol::{Jid, JobOrder, JobRecord, JobReturn, MinionId, PublicKey};
use brine_value::{Data, Str};

pub use self::events::{Bookmarks, Cursor, EventPage, Fired, Happening, JobNews, StoredEvent, TagFilter};
pub use self::shared::{
    Arrival, Claim, Colleague, Commit, Instance, Passage, Presence, Published, Sealed, SharedStore, Topic,
};
pub use self::targets::{Inventory, OpenTarget, Placement, TargetRecord, TargetStatus, Via};
use crate::Eventually;

pub type TokenHash = [u8; 32];

pub trait Store: Send + Sync {
    /// `None` for a store that serves one master at a time.
    fn shared(&self) -> Option<&dyn SharedStore> {
        None
    }

    /// Stores a job with all its targets. `false` means that the jid is taken.
    fn create_job(&self, job: JobRecord, targets: Vec<(MinionId, Placement)>) -> Eventually<'_, bool>;

    /// Places the targets that a job lacks or has as undelivered, and gives those.
    fn add_targets(&self, jid: Jid, targets: Vec<(MinionId, Placement)>) -> Eventually<'_, Vec<MinionId>>;

    /// Places the targets that are still held, and gives those.
    fn release(&self, jid: Jid, targets: Vec<(MinionId, Placement)>) -> Eventually<'_, Vec<MinionId>>;

    /// Marks up to `limit` of a minion's queued jobs as sent, oldest first, and gives them.
    fn claim_queued(&self, id: MinionId, via: Via, now: i64, limit: usize) -> Eventually<'_, Vec<JobOrder>>;

    /// Changes the status of a target whose connection did not take the job, unless it has moved on since.
    fn recall(&self, jid: Jid, id: MinionId, via: Via, status: TargetStatus) -> Eventually<'_, bool>;

    /// Changes the status of a target that is sent or delivered.
    fn confirm(&self, jid: Jid, id: MinionId, status: TargetStatus) -> Eventually<'_, ()>;

    /// Takes the first return of a target that has been sent the job, even one that was given up.
    fn record_return(&self, jid: Jid, id: MinionId, result: JobReturn) -> Eventually<'_, Receipt>;

    /// The jobs that a minion has been sent, and has neither returned nor lost.
    fn awaited(&self, id: MinionId) -> Eventually<'_, Vec<Jid>>;

    /// Gives each of a minion's open targets the status of [`Inventory::judge`], and lists the changes.
    fn reconcile(&self, id: MinionId, inventory: Inventory) -> Eventually<'_, Vec<(Jid, TargetStatus)>>;

    /// Marks the queued targets whose time is up as undelivered, and gives them.
    fn expire(&self, now: i64) -> Eventually<'_, Vec<(Jid, MinionId)>>;

    /// Marks a job's held and queued targets as undelivered, and gives them. No other is sent it again.
    fn withdraw(&self, jid: Jid) -> Eventually<'_, Vec<MinionId>>;

    fn job(&self, jid: Jid) -> Eventually<'_, Option<JobRecord>>;

    /// The jobs that have an open target, in order of jid.
    fn open_jobs(&self) -> Eventually<'_, Vec<JobRecord>>;

    /// A page of jobs, in order of jid.
    fn jobs(&self, after: Option<Jid>, limit: usize) -> Eventually<'_, Vec<JobRecord>>;

    /// A page of jobs, newest first.
    fn recent_jobs(&self, before: Option<Jid>, limit: usize) -> Eventually<'_, Vec<JobRecord>>;

    /// It reads no return.
    fn tally(&self, jid: Jid) -> Eventually<'_, Tally>;

    /// A page of a job's targets, in order of id.
    fn targets(&self, jid: Jid, after: Option<MinionId>, limit: usize) -> Eventually<'_, Vec<TargetRecord>>;

    fn named_targets(&self, jid: Jid, ids: Vec<MinionId>) -> Eventually<'_, Vec<TargetRecord>>;

    /// Removes the events and jobs from before a time. A job with an open target stays, with its events.
    fn prune(&self, before: i64) -> Eventually<'_, ()>;

    fn save_minion(&self, minion: MinionRecord) -> Eventually<'_, ()>;

    fn minions(&self) -> Eventually<'_, Vec<MinionRecord>>;

    /// Notes when these minions were last heard from, in seconds since 1970.
    fn save_sightings(&self, sightings: Vec<(MinionId, i64)>) -> Eventually<'_, ()>;

    fn sightings(&self) -> Eventually<'_, Vec<(MinionId, i64)>>;

    /// Replaces the summary of a minion's last highstate, or of its last dry run. Pruning leaves it.
    fn save_highstate(&self, id: MinionId, is_dry: bool, summary: Data) -> Eventually<'_, ()>;

    /// In order of id.
    fn highstates(&self, is_dry: bool) -> Eventually<'_, Vec<(MinionId, Data)>>;

    /// Removes a minion's grains, pillar, mine, sighting and highstates. Its returns stay in the history.
    fn forget_minion(&self, id: MinionId) -> Eventually<'_, ()>;

    /// Keeps a login under the SHA-256 of its token, and removes those that had expired at its start.
    fn save_session(&self, hash: TokenHash, session: Session) -> Eventually<'_, ()>;

    /// It may have expired.
    fn session(&self, hash: TokenHash) -> Eventually<'_, Option<Session>>;

    /// In the order of their hashes. Some may have expired.
    fn sessions(&self, after: Option<TokenHash>, limit: usize) -> Eventually<'_, Vec<(TokenHash, Session)>>;

    fn remove_session(&self, hash: TokenHash) -> Eventually<'_, ()>;

    /// Takes or renews a lease for a term, in seconds since 1970, unless another holds it as the term starts.
    /// In a shared store it also stays with the instance that has it, for as long as that lasts.
    fn acquire_lease(&self, name: Str, holder: Str, term: Range<i64>) -> Eventually<'_, Option<Lease>>;

    /// How far the readers under a lease have come.
    fn bookmarks(&self, lease: Lease) -> Eventually<'_, Bookmarks>;

    /// `false` means that the lease has passed to another, and nothing was saved.
    fn save_bookmarks(&self, lease: Lease, bookmarks: Bookmarks) -> Eventually<'_, bool>;

    /// Stores events, but none whose number `origin` has used before. The oldest go, down to `most_bytes`.
    fn append_events(
        &self,
        origin: Option<MinionId>,
        events: Vec<Fired>,
        most_bytes: i64,
    ) -> Eventually<'_, ()>;

    /// A page of the events after a cursor, oldest first. No event ever appears behind one that has been read.
    fn events(&self, after: Cursor, wanted: TagFilter) -> Eventually<'_, EventPage>;

    fn newest_event(&self) -> Eventually<'_, Cursor>;

    fn last_event_before(&self, microseconds: i64) -> Eventually<'_, Cursor>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Receipt {
    Stored,
    /// The target has returned before. Its first return stands.
    Duplicate,
    /// The job awaits nothing from this minion.
    Unexpected,
}

/// The numbers of a job's targets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub targets: i64,
    pub open: i64,
    pub returned: i64,
    /// Among those that returned.
    pub failed: i64,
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
