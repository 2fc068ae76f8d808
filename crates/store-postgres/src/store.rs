//! What every store does.

use std::ops::Range;

use brine_master::store::{
    Bookmarks, Cursor, EventPage, Fired, Inventory, Lease, MinionRecord, Placement, Receipt, SharedStore,
    TagFilter, Tally, TargetRecord, TargetStatus, TokenHash, Via,
};
use brine_master::{Eventually, Store};
use brine_protocol::frame::{pack, unpack};
use brine_protocol::login::Session;
use brine_protocol::{Jid, JobOrder, JobRecord, JobReturn, MinionId};
use brine_value::{Data, Str};

use crate::committer::Parameter;
use crate::failure::{Attempt, Failure};
use crate::rows::{self, each};
use crate::{PostgresStore, delivery, events, jobs, masters, minions, surveys};

impl Store for PostgresStore {
    fn shared(&self) -> Option<&dyn SharedStore> {
        Some(self)
    }

    fn create_job(&self, job: JobRecord, targets: Vec<(MinionId, Placement)>) -> Eventually<'_, bool> {
        self.run(async move {
            let new = jobs::NewJob::new(&job, targets)?;
            let (bytes, is_owned) = (new.bytes(), new.is_owned);
            // The tables see such a job through, so nobody need sit out an outage to learn whether it was stored.
            tokio::select! {
                biased;
                outcome = self.committer.together(new, bytes, jobs::create) => outcome,
                Failure { error, .. } = self.database.lasting_outage(), if !is_owned => Err(Failure::broken(format!(
                    "{}; job {} was being stored, and if it was it can still run", error.message(), job.order.jid
                ))),
            }
        })
    }

    fn add_targets(&self, jid: Jid, targets: Vec<(MinionId, Placement)>) -> Eventually<'_, Vec<MinionId>> {
        self.run(self.committer.alone((jid, targets), delivery::add_targets))
    }

    fn release(&self, jid: Jid, targets: Vec<(MinionId, Placement)>) -> Eventually<'_, Vec<MinionId>> {
        self.run(self.committer.alone((jid, targets), delivery::release))
    }

    fn claim_queued(&self, id: MinionId, via: Via, now: i64, limit: usize) -> Eventually<'_, Vec<JobOrder>> {
        self.run(self.committer.alone((id, via, now, limit), delivery::claim_queued))
    }

    fn recall(&self, jid: Jid, id: MinionId, via: Via, status: TargetStatus) -> Eventually<'_, bool> {
        self.run(self.committer.together(((jid, id, status), via), 0, delivery::recall))
    }

    fn confirm(&self, jid: Jid, id: MinionId, status: TargetStatus) -> Eventually<'_, ()> {
        self.run(self.committer.together((jid, id, status), 0, delivery::confirm))
    }

    fn record_return(&self, jid: Jid, id: MinionId, result: JobReturn) -> Eventually<'_, Receipt> {
        self.run(async move {
            let (retcode, result) = (result.retcode, pack(&result)?);
            let bytes = result.len();
            self.committer.together((jid, id, result, retcode), bytes, jobs::record_returns).await
        })
    }

    fn awaited(&self, id: MinionId) -> Eventually<'_, Vec<Jid>> {
        self.run(delivery::awaited(&self.database, id))
    }

    fn reconcile(&self, id: MinionId, inventory: Inventory) -> Eventually<'_, Vec<(Jid, TargetStatus)>> {
        self.run(self.committer.alone((vec![id], inventory), delivery::reconcile))
    }

    fn expire(&self, now: i64) -> Eventually<'_, Vec<(Jid, MinionId)>> {
        self.run(delivery::expire(&self.database, &self.committer, now))
    }

    fn withdraw(&self, jid: Jid) -> Eventually<'_, Vec<MinionId>> {
        self.run(self.committer.alone(jid, delivery::withdraw))
    }

    fn job(&self, jid: Jid) -> Eventually<'_, Option<JobRecord>> {
        self.run(async move {
            self.database.query(jobs::BY_JID, &[&vec![&*jid]]).await?.first().map(rows::job).transpose()
        })
    }

    fn open_jobs(&self) -> Eventually<'_, Vec<JobRecord>> {
        self.run(jobs::open(&self.database))
    }

    fn jobs(&self, after: Option<Jid>, limit: usize) -> Eventually<'_, Vec<JobRecord>> {
        self.run(jobs::page(&self.database, after, limit))
    }

    fn recent_jobs(&self, before: Option<Jid>, limit: usize) -> Eventually<'_, Vec<JobRecord>> {
        self.run(surveys::recent_jobs(&self.database, before, limit))
    }

    fn tally(&self, jid: Jid) -> Eventually<'_, Tally> {
        self.run(surveys::tally(&self.database, jid))
    }

    fn targets(&self, jid: Jid, after: Option<MinionId>, limit: usize) -> Eventually<'_, Vec<TargetRecord>> {
        self.run(jobs::targets(&self.database, jid, after, limit))
    }

    fn named_targets(&self, jid: Jid, ids: Vec<MinionId>) -> Eventually<'_, Vec<TargetRecord>> {
        self.run(async move { jobs::named_targets(&self.database, &jid, &ids).await })
    }

    fn prune(&self, before: i64) -> Eventually<'_, ()> {
        self.run(async move {
            jobs::prune(&self.database, &self.committer, before).await?;
            events::prune(&self.database, &self.committer, before).await
        })
    }

    fn save_minion(&self, minion: MinionRecord) -> Eventually<'_, ()> {
        self.run(async move {
            let packed = minions::packed(minion)?;
            let bytes = packed.1.iter().map(Vec::len).sum();
            self.committer.together(packed, bytes, minions::save).await
        })
    }

    fn minions(&self) -> Eventually<'_, Vec<MinionRecord>> {
        self.run(async { each(self.database.query(minions::ALL, &[]).await?, minions::read) })
    }

    fn save_sightings(&self, sightings: Vec<(MinionId, i64)>) -> Eventually<'_, ()> {
        self.run(self.committer.alone(sightings, minions::save_sightings))
    }

    fn sightings(&self) -> Eventually<'_, Vec<(MinionId, i64)>> {
        self.run(async {
            let found =
                self.database.query("SELECT minion, seen FROM sightings ORDER BY minion", &[]).await?;
            each(found, |row| Ok((rows::id(row, 0)?, row.try_get(1)?)))
        })
    }

    fn save_highstate(&self, id: MinionId, is_dry: bool, summary: Data) -> Eventually<'_, ()> {
        self.run(async move {
            let packed = pack(&summary)?;
            let bytes = packed.len();
            self.committer.together((id, is_dry, packed), bytes, surveys::save_highstates).await
        })
    }

    fn highstates(&self, is_dry: bool) -> Eventually<'_, Vec<(MinionId, Data)>> {
        self.run(surveys::highstates(&self.database, is_dry))
    }

    fn forget_minion(&self, id: MinionId) -> Eventually<'_, ()> {
        self.run(self.committer.alone(vec![id], minions::forget))
    }

    fn save_session(&self, hash: TokenHash, session: Session) -> Eventually<'_, ()> {
        let insert = "WITH expired AS (DELETE FROM sessions WHERE expire < $4) INSERT INTO sessions VALUES ($1, $2, $3)";
        self.run(async move {
            let (hash, packed) = (Box::new(hash.to_vec()), Box::new(pack(&session)?));
            let parameters: Vec<Parameter> =
                vec![hash, Box::new(session.expire), packed, Box::new(session.start)];
            self.committer.statement(insert, parameters).await.map(drop)
        })
    }

    fn session(&self, hash: TokenHash) -> Eventually<'_, Option<Session>> {
        self.run(async move {
            let found =
                self.database.query("SELECT session FROM sessions WHERE hash = $1", &[&&hash[..]]).await?;
            found.first().map(|row| Ok(unpack(row.try_get(0)?)?)).transpose()
        })
    }

    fn sessions(&self, after: Option<TokenHash>, limit: usize) -> Eventually<'_, Vec<(TokenHash, Session)>> {
        let select = "SELECT hash, session FROM sessions WHERE hash > $1 ORDER BY hash LIMIT $2";
        self.run(async move {
            let (after, mut page) = (after.map(Vec::from).unwrap_or_default(), Vec::new());
            for row in self.database.query(select, &[&after, &(limit as i64)]).await? {
                if let Ok(hash) = TokenHash::try_from(row.try_get::<_, &[u8]>(0)?) {
                    page.push((hash, unpack(row.try_get(1)?)?));
                }
            }
            Ok(page)
        })
    }

    fn remove_session(&self, hash: TokenHash) -> Eventually<'_, ()> {
        let delete = "DELETE FROM sessions WHERE hash = $1";
        self.run(
            async move { self.committer.statement(delete, vec![Box::new(hash.to_vec())]).await.map(drop) },
        )
    }

    fn acquire_lease(&self, name: Str, holder: Str, term: Range<i64>) -> Eventually<'_, Option<Lease>> {
        self.run(self.committer.alone((name, holder, term), masters::acquire_lease))
    }

    fn bookmarks(&self, lease: Lease) -> Eventually<'_, Bookmarks> {
        let select = "SELECT bookmarks FROM leases WHERE name = $1 AND bookmarks IS NOT NULL";
        self.run(async move {
            let found = self.database.query(select, &[&&*lease.name]).await?;
            found.first().map_or_else(|| Ok(Bookmarks::new()), |row| Ok(unpack(row.try_get(0)?)?))
        })
    }

    fn save_bookmarks(&self, lease: Lease, bookmarks: Bookmarks) -> Eventually<'_, bool> {
        let update = "UPDATE leases SET bookmarks = $1 WHERE name = $2 AND fence = $3 RETURNING 1";
        self.run(async move {
            let parameters: Vec<Parameter> =
                vec![Box::new(pack(&bookmarks)?), Box::new(lease.name.to_string()), Box::new(lease.fence)];
            Ok(!self.committer.statement(update, parameters).await?.is_empty())
        })
    }

    fn append_events(
        &self,
        origin: Option<MinionId>,
        events: Vec<Fired>,
        most_bytes: i64,
    ) -> Eventually<'_, ()> {
        self.run(async move {
            let packed: Vec<_> =
                events.iter().map(|it| events::packed(&origin, it)).collect::<Attempt<_>>()?;
            let bytes = packed.iter().map(|it| it.size as usize).sum();
            self.committer.together((packed, most_bytes), bytes, events::append).await
        })
    }

    fn events(&self, after: Cursor, wanted: TagFilter) -> Eventually<'_, EventPage> {
        self.run(events::page(&self.database, after, wanted))
    }

    fn newest_event(&self) -> Eventually<'_, Cursor> {
        self.run(events::newest(&self.database))
    }

    fn last_event_before(&self, microseconds: i64) -> Eventually<'_, Cursor> {
        self.run(events::last_before(&self.database, microseconds))
    }
}
