//! What a store does for a cluster.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use brine_master::store::{
    Arrival, Claim, Colleague, Commit, Instance, MinionRecord, Presence, SharedStore, TargetStatus, Topic,
};
use brine_master::{Eventually, KeyStatus};
use brine_protocol::frame::unpack;
use brine_protocol::{Jid, JobOrder, JobRecord, MinionId, PublicKey};
use brine_value::{Error, Result, Str};

use crate::failure::Attempt;
use crate::rows::{self, each, names};
use crate::transaction::Transaction;
use crate::trouble::Work;
use crate::{PostgresStore, delivery, jobs, keys, masters, minions, presence};

/// Commits in a page of changes.
const PAGE: i64 = 64;

impl SharedStore for PostgresStore {
    fn check(&self) -> Result<()> {
        self.database.check().map_err(|failure| self.database.explain(failure))
    }

    fn note_following(&self, failure: Option<&Error>) {
        self.database.note(Work::Following, failure.cloned().map(Into::into));
    }

    fn agree(&self, name: &'static str, value: Vec<u8>) -> Eventually<'_, Vec<u8>> {
        let upsert = "INSERT INTO agreements VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET name = $1 RETURNING value";
        self.run(async move {
            let agreed =
                self.committer.statement(upsert, vec![Box::new(name), Box::new(value.clone())]).await?;
            agreed.first().map_or(Ok(value), |row| Ok(row.try_get(0)?))
        })
    }

    fn join(&self, name: Str) -> Eventually<'_, (Instance, i64)> {
        self.run(self.heart.join(&self.database, name))
    }

    fn leave(&self) -> Eventually<'_, ()> {
        self.run(self.committer.alone(None, masters::end))
    }

    fn beat(&self, position: i64, address: Option<SocketAddr>) -> Eventually<'_, Option<Vec<Colleague>>> {
        self.run(self.heart.beat(&self.database, position, address))
    }

    fn expel(&self, silence: Duration) -> Eventually<'_, ()> {
        self.run(self.committer.alone(Some(silence), masters::end))
    }

    fn adopt(&self) -> Eventually<'_, Vec<JobRecord>> {
        self.run(self.committer.alone((), |transaction: Transaction, ()| async move {
            let update = "UPDATE jobs SET owner = $1 WHERE owner = 0 RETURNING record";
            each(transaction.query(update, &[&transaction.instance]).await?, rows::job)
        }))
    }

    fn publish_trees(&self, digests: Vec<u8>, files: Vec<u8>) -> Eventually<'_, ()> {
        self.run(self.committer.alone(Arc::new((digests, files)), crate::trees::publish))
    }

    fn trees(&self, with_files: bool) -> Eventually<'_, Vec<brine_master::store::Published>> {
        self.run(crate::trees::all(&self.database, with_files))
    }

    fn woken(&self) -> Eventually<'_, ()> {
        Box::pin(async {
            self.database.woken.notified().await;
            Ok(())
        })
    }

    fn newest_change(&self) -> Eventually<'_, i64> {
        self.run(async {
            Ok(rows::number(self.database.query("SELECT position FROM cluster", &[]).await?)?
                .unwrap_or_default())
        })
    }

    fn changes(&self, after: i64) -> Eventually<'_, Vec<Commit>> {
        let select =
            "SELECT position, author, content FROM changes WHERE position > $1 ORDER BY position LIMIT $2";
        self.run(async move {
            each(self.database.query(select, &[&after, &PAGE]).await?, |row| {
                Ok(Commit {
                    position: row.try_get(0)?,
                    author: row.try_get(1)?,
                    changes: unpack(row.try_get(2)?)?,
                })
            })
        })
    }

    fn announce(&self, topic: Topic, ids: Vec<MinionId>) -> Eventually<'_, ()> {
        self.run(self.committer.alone((topic, ids), announce))
    }

    fn tidy(&self) -> Eventually<'_, ()> {
        // A master that had yet to hear of a key's withdrawal may have saved its minion once more.
        let delete =
            "WITH read AS (DELETE FROM changes WHERE position <= (SELECT min(position) FROM masters))
            DELETE FROM minions WHERE id = ANY($1) AND NOT is_preserved
                AND key IS DISTINCT FROM (SELECT key FROM keys WHERE minion = id AND status IN ('accepted', 'relayed'))";
        let select = "SELECT id FROM minions WHERE NOT is_preserved
            AND (SELECT true FROM keys WHERE minion = id AND status IN ('accepted', 'relayed')) IS NULL";
        self.run(async {
            let strays: Vec<String> =
                each(self.database.query(select, &[]).await?, |row| Ok(row.try_get(0)?))?;
            self.committer.statement(delete, vec![Box::new(strays)]).await.map(drop)
        })
    }

    fn arrive(&self, arrival: Arrival) -> Eventually<'_, Option<Vec<(Jid, TargetStatus)>>> {
        self.run(self.committer.together(arrival, 0, presence::arrive))
    }

    fn depart(&self, connections: Vec<(MinionId, i64)>) -> Eventually<'_, ()> {
        self.run(self.committer.alone(connections, presence::depart))
    }

    fn relay_ids(&self, ids: Vec<MinionId>, key: PublicKey, is_given: bool) -> Eventually<'_, ()> {
        self.run(self.committer.alone((ids, key, is_given), keys::relay))
    }

    fn evict(&self, ids: Vec<MinionId>) -> Eventually<'_, ()> {
        self.run(self.committer.alone(ids, presence::evict))
    }

    fn presence(&self, ids: Vec<MinionId>) -> Eventually<'_, Vec<Presence>> {
        self.run(async move {
            each(self.database.query(presence::OF_MINIONS, &[&names(&ids)]).await?, presence::read)
        })
    }

    fn claim(&self, wanted: Vec<Claim>, now: i64) -> Eventually<'_, Vec<(JobOrder, Vec<MinionId>)>> {
        self.run(self.committer.alone((Arc::new(wanted), now), delivery::claim))
    }

    fn take_back(&self, jid: Jid, ids: Vec<MinionId>) -> Eventually<'_, ()> {
        self.run(self.committer.alone((jid, ids), delivery::take_back))
    }

    fn missed(&self, jid: Jid) -> Eventually<'_, u64> {
        let select = "SELECT count(*) FROM targets WHERE jid = $1 AND status = 'undelivered' AND expires > 0";
        self.run(async move {
            Ok(rows::number(self.database.query(select, &[&&*jid]).await?)?.unwrap_or_default() as u64)
        })
    }

    fn moved_on(&self, jid: Jid, ids: Vec<MinionId>) -> Eventually<'_, Vec<MinionId>> {
        self.run(jobs::moved_on(&self.database, jid, ids))
    }

    fn keys(&self, ids: Option<Vec<MinionId>>) -> Eventually<'_, Vec<(MinionId, KeyStatus, PublicKey)>> {
        self.run(async move {
            let found = match ids {
                Some(ids) => self.database.query(keys::OF_MINIONS, &[&names(&ids)]).await?,
                None => self.database.query(keys::ALL, &[]).await?,
            };
            each(found, keys::read)
        })
    }

    fn records(&self, ids: Vec<MinionId>) -> Eventually<'_, Vec<MinionRecord>> {
        self.run(
            async move { each(self.database.query(minions::BY_ID, &[&names(&ids)]).await?, minions::read) },
        )
    }

    fn preserve(&self, ids: Vec<MinionId>) -> Eventually<'_, ()> {
        let update = "UPDATE minions SET is_preserved = true WHERE id = ANY($1)";
        let ids = Box::new(Vec::from_iter(ids.iter().map(MinionId::to_string)));
        self.run(async { self.committer.statement(update, vec![ids]).await.map(drop) })
    }
}

async fn announce(transaction: Transaction, (topic, ids): (Topic, Vec<MinionId>)) -> Attempt<()> {
    transaction.tell(topic, ids);
    Ok(())
}
