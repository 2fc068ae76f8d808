//! The master's [`Store`] on SQLite.

mod committer;
mod delivery;
mod events;
mod failure;
mod jobs;
mod leases;
mod minions;
mod schema;
mod sessions;
mod snapshot;
mod status;
mod surveys;

use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use brine_master::store::{
    Bookmarks, Cursor, EventPage, Fired, Inventory, Lease, MinionRecord, Placement, Receipt, TagFilter,
    Tally, TargetRecord, TargetStatus, TokenHash, Via,
};
use brine_master::{Eventually, Store};
use brine_protocol::login::Session;
use brine_protocol::{Jid, JobOrder, JobRecord, JobReturn, MinionId};
use brine_value::{Data, Result, Str};
use rusqlite::Connection;

use committer::Committer;
use failure::Attempt;
use parking_lot::Mutex;
pub use snapshot::{Rows, Snapshot, Table};

pub struct SqliteStore {
    path: PathBuf,
    committer: Committer,
    /// The leases asked for since it was opened.
    leases: Mutex<HashSet<Str>>,
}

impl SqliteStore {
    /// Opens or creates the database. One from a newer Brine is refused, untouched.
    pub fn open(path: &Path) -> Result<Self> {
        let connection = schema::open(path).map_err(|failure| failure.in_store(path))?;
        Ok(Self { path: path.into(), committer: Committer::start(connection)?, leases: Mutex::default() })
    }

    fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> Attempt<T> + Send + 'static,
    ) -> Eventually<'_, T> {
        Box::pin(async { self.committer.run(work).await.map_err(|failure| failure.in_store(&self.path)) })
    }
}

impl Store for SqliteStore {
    fn create_job(&self, job: JobRecord, targets: Vec<(MinionId, Placement)>) -> Eventually<'_, bool> {
        self.run(move |database| jobs::create(database, &job, &targets))
    }

    fn add_targets(&self, jid: Jid, targets: Vec<(MinionId, Placement)>) -> Eventually<'_, Vec<MinionId>> {
        self.run(move |database| delivery::add_targets(database, &jid, targets))
    }

    fn release(&self, jid: Jid, targets: Vec<(MinionId, Placement)>) -> Eventually<'_, Vec<MinionId>> {
        self.run(move |database| delivery::release(database, &jid, targets))
    }

    fn claim_queued(&self, id: MinionId, via: Via, now: i64, limit: usize) -> Eventually<'_, Vec<JobOrder>> {
        self.run(move |database| delivery::claim_queued(database, &id, via, now, limit))
    }

    fn recall(&self, jid: Jid, id: MinionId, via: Via, status: TargetStatus) -> Eventually<'_, bool> {
        self.run(move |database| delivery::recall(database, (&jid, &id), via, status))
    }

    fn confirm(&self, jid: Jid, id: MinionId, status: TargetStatus) -> Eventually<'_, ()> {
        self.run(move |database| delivery::confirm(database, &jid, &id, status))
    }

    fn record_return(&self, jid: Jid, id: MinionId, result: JobReturn) -> Eventually<'_, Receipt> {
        self.run(move |database| jobs::record_return(database, jid, id, &result))
    }

    fn awaited(&self, id: MinionId) -> Eventually<'_, Vec<Jid>> {
        self.run(move |database| delivery::awaited(database, &id))
    }

    fn reconcile(&self, id: MinionId, inventory: Inventory) -> Eventually<'_, Vec<(Jid, TargetStatus)>> {
        self.run(move |database| delivery::reconcile(database, &id, &inventory))
    }

    fn expire(&self, now: i64) -> Eventually<'_, Vec<(Jid, MinionId)>> {
        self.run(move |database| delivery::expire(database, now))
    }

    fn withdraw(&self, jid: Jid) -> Eventually<'_, Vec<MinionId>> {
        self.run(move |database| delivery::withdraw(database, &jid))
    }

    fn job(&self, jid: Jid) -> Eventually<'_, Option<JobRecord>> {
        self.run(move |database| jobs::get(database, &jid))
    }

    fn open_jobs(&self) -> Eventually<'_, Vec<JobRecord>> {
        self.run(jobs::open)
    }

    fn jobs(&self, after: Option<Jid>, limit: usize) -> Eventually<'_, Vec<JobRecord>> {
        self.run(move |database| jobs::page(database, after.as_deref(), limit))
    }

    fn recent_jobs(&self, before: Option<Jid>, limit: usize) -> Eventually<'_, Vec<JobRecord>> {
        self.run(move |database| surveys::recent_jobs(database, before.as_deref(), limit))
    }

    fn tally(&self, jid: Jid) -> Eventually<'_, Tally> {
        self.run(move |database| surveys::tally(database, &jid))
    }

    fn targets(&self, jid: Jid, after: Option<MinionId>, limit: usize) -> Eventually<'_, Vec<TargetRecord>> {
        self.run(move |database| jobs::targets(database, &jid, after.as_deref(), limit))
    }

    fn named_targets(&self, jid: Jid, ids: Vec<MinionId>) -> Eventually<'_, Vec<TargetRecord>> {
        self.run(move |database| jobs::named_targets(database, &jid, &ids))
    }

    fn prune(&self, before: i64) -> Eventually<'_, ()> {
        self.run(move |database| jobs::prune(database, before))
    }

    fn save_minion(&self, minion: MinionRecord) -> Eventually<'_, ()> {
        self.run(move |database| minions::save(database, &minion))
    }

    fn minions(&self) -> Eventually<'_, Vec<MinionRecord>> {
        self.run(minions::all)
    }

    fn save_sightings(&self, sightings: Vec<(MinionId, i64)>) -> Eventually<'_, ()> {
        self.run(move |database| minions::save_sightings(database, &sightings))
    }

    fn sightings(&self) -> Eventually<'_, Vec<(MinionId, i64)>> {
        self.run(minions::sightings)
    }

    fn save_highstate(&self, id: MinionId, is_dry: bool, summary: Data) -> Eventually<'_, ()> {
        self.run(move |database| surveys::save_highstate(database, &id, is_dry, &summary))
    }

    fn highstates(&self, is_dry: bool) -> Eventually<'_, Vec<(MinionId, Data)>> {
        self.run(move |database| surveys::highstates(database, is_dry))
    }

    fn forget_minion(&self, id: MinionId) -> Eventually<'_, ()> {
        self.run(move |database| minions::forget(database, &id))
    }

    fn save_session(&self, hash: TokenHash, session: Session) -> Eventually<'_, ()> {
        self.run(move |database| sessions::save(database, hash, &session))
    }

    fn session(&self, hash: TokenHash) -> Eventually<'_, Option<Session>> {
        self.run(move |database| sessions::get(database, hash))
    }

    fn sessions(&self, after: Option<TokenHash>, limit: usize) -> Eventually<'_, Vec<(TokenHash, Session)>> {
        self.run(move |database| sessions::page(database, after, limit))
    }

    fn remove_session(&self, hash: TokenHash) -> Eventually<'_, ()> {
        self.run(move |database| sessions::remove(database, hash))
    }

    fn acquire_lease(&self, name: Str, holder: Str, term: Range<i64>) -> Eventually<'_, Option<Lease>> {
        // This file serves one master at a time, so an earlier holder has stopped, whatever its id was.
        let is_first = self.leases.lock().insert(name.clone());
        let term = if is_first { i64::MAX } else { term.start }..term.end;
        self.run(move |database| leases::acquire(database, name, &holder, term))
    }

    fn bookmarks(&self, lease: Lease) -> Eventually<'_, Bookmarks> {
        self.run(move |database| leases::bookmarks(database, &lease))
    }

    fn save_bookmarks(&self, lease: Lease, bookmarks: Bookmarks) -> Eventually<'_, bool> {
        self.run(move |database| leases::save_bookmarks(database, &lease, &bookmarks))
    }

    fn append_events(
        &self,
        origin: Option<MinionId>,
        events: Vec<Fired>,
        most_bytes: i64,
    ) -> Eventually<'_, ()> {
        self.run(move |database| events::append(database, origin.as_deref(), &events, most_bytes))
    }

    fn events(&self, after: Cursor, wanted: TagFilter) -> Eventually<'_, EventPage> {
        self.run(move |database| events::page(database, after, &wanted))
    }

    fn newest_event(&self) -> Eventually<'_, Cursor> {
        self.run(events::newest)
    }

    fn last_event_before(&self, microseconds: i64) -> Eventually<'_, Cursor> {
        self.run(move |database| events::last_before(database, microseconds))
    }
}
