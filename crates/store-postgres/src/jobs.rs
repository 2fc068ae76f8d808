//! Jobs, and their targets' returns.
//!
//! Many targets are changed by an upsert of rows that are known to exist, and read through `LATERAL` or a scalar
//! subquery. Unlike a join, those leave the planner no way but the primary key.

use std::collections::HashSet;
use std::sync::Arc;

use brine_master::store::{JobNews, Placement, Receipt, TargetRecord, TargetStatus, Topic};
use brine_protocol::frame::{pack, unpack};
use brine_protocol::{Jid, JobOrigin, JobRecord, MinionId};
use brine_value::{Error, ErrorKind};
use tokio_postgres::Row;

use crate::committer::Committer;
use crate::database::Database;
use crate::failure::Attempt;
use crate::rows::{self, column, each, is_open, names};
use crate::session::Parameters;
use crate::transaction::Transaction;

/// Rows deleted in one commit, unless one job has more.
pub(crate) const PRUNED_AT_ONCE: i64 = 10_000;
/// About what a target adds to a statement.
pub(crate) const TARGET_BYTES: usize = 100;

pub(crate) struct NewJob {
    jid: Jid,
    created: i64,
    /// A master has to see it through.
    pub is_owned: bool,
    record: Vec<u8>,
    targets: Vec<(MinionId, Placement)>,
}

impl NewJob {
    pub fn new(job: &JobRecord, targets: Vec<(MinionId, Placement)>) -> Attempt<Self> {
        if targets.iter().map(|(id, _)| id).collect::<HashSet<_>>().len() < targets.len() {
            return Err(Error::new(ErrorKind::Value, "a job names a target twice").into());
        }
        let is_owned = needs_owner(job);
        Ok(Self { jid: job.order.jid.clone(), created: job.created, is_owned, record: pack(job)?, targets })
    }

    pub fn bytes(&self) -> usize {
        self.record.len() + TARGET_BYTES * self.targets.len()
    }
}

/// Whether a master has to see it through.
pub(crate) fn needs_owner(job: &JobRecord) -> bool {
    job.batch.is_some() || job.origin == JobOrigin::Runner
}

pub(crate) async fn create(transaction: Transaction, jobs: Arc<Vec<NewJob>>) -> Attempt<Vec<bool>> {
    let insert = "INSERT INTO jobs (jid, created, size, owner, record)
        SELECT * FROM unnest($1::text[], $2::bigint[], $3::bigint[], $4::bigint[], $5::bytea[])
        ON CONFLICT DO NOTHING RETURNING jid";
    let parameters: Parameters = &[
        &column(&jobs, |it| &*it.jid),
        &column(&jobs, |it| it.created),
        &column(&jobs, |it| it.targets.len() as i64),
        &column(&jobs, |it| it.is_owned.then_some(transaction.instance)),
        &column(&jobs, |it| &it.record),
    ];
    let mut stored: HashSet<Jid> =
        each(transaction.query(insert, parameters).await?, |row| rows::jid(row, 0))?;
    // Of two with one jid, the first was stored.
    let (outcomes, mut targets) =
        (Vec::from_iter(jobs.iter().map(|job| stored.remove(&job.jid))), Vec::new());
    for (job, _) in jobs.iter().zip(&outcomes).filter(|(_, is_stored)| **is_stored) {
        transaction.note(JobNews::New, &job.jid, None, job.bytes());
        let queued = job.targets.iter().filter(|(_, placement)| placement.status == TargetStatus::Queued);
        transaction.tell(Topic::Queued(job.jid.clone()), queued.map(|(id, _)| id.clone()));
        targets.extend(job.targets.iter().map(|(id, placement)| (&job.jid, id, placement)));
    }
    let insert = "INSERT INTO targets (jid, minion, status, expires, instance, connection, spool)
        SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::bigint[], $5::bigint[], $6::bigint[], $7::bigint[])";
    place(&transaction, insert, &targets).await?;
    Ok(outcomes)
}

/// Runs a statement over the jids, minions, statuses, expiries, instances, connections and spools.
pub(crate) async fn place(
    transaction: &Transaction,
    statement: &'static str,
    targets: &[(&Jid, &MinionId, &Placement)],
) -> Attempt<Vec<Row>> {
    let parameters: Parameters = &[
        &column(targets, |it| &**it.0),
        &column(targets, |it| &**it.1),
        &column(targets, |it| it.2.status.name()),
        &column(targets, |it| it.2.expires),
        &column(targets, |it| it.2.via.map(|_| transaction.instance)),
        &column(targets, |it| it.2.via.map(|via| via.connection)),
        &column(targets, |it| it.2.via.and_then(|via| via.spool)),
    ];
    transaction.query(statement, parameters).await
}

/// With the packed result, and its exit code.
type NewReturn = (Jid, MinionId, Vec<u8>, i32);

pub(crate) async fn record_returns(
    transaction: Transaction,
    returns: Arc<Vec<NewReturn>>,
) -> Attempt<Vec<Receipt>> {
    let mut seen = HashSet::new();
    let firsts: Vec<_> = returns.iter().filter(|(jid, id, ..)| seen.insert((jid, id))).collect();
    let update = "INSERT INTO targets (jid, minion, status, result, retcode)
        SELECT jid, minion, 'returned', result, code
        FROM unnest($1::text[], $2::text[], $3::bytea[], $4::integer[]) AS new (jid, minion, result, code)
        WHERE (SELECT connection IS NOT NULL AND status <> 'returned' FROM targets
            WHERE jid = new.jid AND minion = new.minion)
        ON CONFLICT (jid, minion) DO UPDATE SET status = 'returned', result = excluded.result, retcode = excluded.retcode
        RETURNING jid, minion";
    let (jids, ids) = (column(&firsts, |it| &*it.0), column(&firsts, |it| &*it.1));
    let (results, codes) = (column(&firsts, |it| &it.2), column(&firsts, |it| it.3));
    let stored = transaction.query(update, &[&jids, &ids, &results, &codes]).await?;
    let (mut stored, mut returned): (HashSet<_>, HashSet<_>) = (each(stored, rows::target)?, HashSet::new());
    if stored.len() < returns.len() {
        let select = "SELECT * FROM unnest($1::text[], $2::text[]) AS new (jid, minion)
            WHERE (SELECT status = 'returned' FROM targets WHERE jid = new.jid AND minion = new.minion)";
        returned = each(transaction.query(select, &[&jids, &ids]).await?, rows::target)?;
    }
    let receipt = |(jid, id, result, _): &NewReturn| {
        let target = (jid.clone(), id.clone());
        if !stored.remove(&target) {
            return if returned.contains(&target) { Receipt::Duplicate } else { Receipt::Unexpected };
        }
        transaction.note(JobNews::Return, jid, Some(id), result.len());
        transaction.tell(Topic::Targets(target.0), [target.1]);
        Receipt::Stored
    };
    Ok(returns.iter().map(receipt).collect())
}

pub(crate) const BY_JID: &str = "SELECT record FROM jobs WHERE jid = ANY($1)";

pub(crate) async fn page(database: &Database, after: Option<Jid>, limit: usize) -> Attempt<Vec<JobRecord>> {
    let select = "SELECT record FROM jobs WHERE jid > $1 ORDER BY jid LIMIT $2";
    each(database.query(select, &[&after.as_deref().unwrap_or_default(), &(limit as i64)]).await?, rows::job)
}

async fn open_jids(database: &Database) -> Attempt<Vec<String>> {
    let select =
        concat!("SELECT DISTINCT jid FROM (SELECT jid FROM targets WHERE ", is_open!(), " OFFSET 0) AS open");
    each(database.query(select, &[]).await?, |row| Ok(row.try_get(0)?))
}

pub(crate) async fn open(database: &Database) -> Attempt<Vec<JobRecord>> {
    let mut jobs: Vec<_> = each(database.query(BY_JID, &[&open_jids(database).await?]).await?, rows::job)?;
    jobs.sort_by(|one, other| one.order.jid.cmp(&other.order.jid));
    Ok(jobs)
}

pub(crate) async fn targets(
    database: &Database,
    jid: Jid,
    after: Option<MinionId>,
    limit: usize,
) -> Attempt<Vec<TargetRecord>> {
    let select =
        "SELECT minion, status, result FROM targets WHERE jid = $1 AND minion > $2 ORDER BY minion LIMIT $3";
    let after = after.as_deref().unwrap_or_default();
    each(database.query(select, &[&&*jid, &after, &(limit as i64)]).await?, read_target)
}

pub(crate) async fn named_targets(
    database: &Database,
    jid: &Jid,
    ids: &[MinionId],
) -> Attempt<Vec<TargetRecord>> {
    let select = "SELECT found.* FROM unnest($2::text[]) AS wanted (id),
        LATERAL (SELECT minion, status, result FROM targets WHERE jid = $1 AND minion = id OFFSET 0) AS found";
    each(database.query(select, &[&&**jid, &names(ids)]).await?, read_target)
}

pub(crate) async fn moved_on(database: &Database, jid: Jid, ids: Vec<MinionId>) -> Attempt<Vec<MinionId>> {
    let select = "SELECT id FROM unnest($2::text[]) AS wanted (id)
        WHERE (SELECT status NOT IN ('held', 'queued', 'sent') FROM targets WHERE jid = $1 AND minion = id)";
    each(database.query(select, &[&&*jid, &names(&ids)]).await?, |row| rows::id(row, 0))
}

/// It leaves their events, which no reader is given once their job has gone.
pub(crate) async fn prune(database: &Database, committer: &Committer, before: i64) -> Attempt<()> {
    let select = "SELECT jid FROM (
            SELECT jid, sum(size + 1) OVER (ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS ahead
            FROM (SELECT jid, size FROM jobs WHERE created < $1 AND jid <> ALL($2) LIMIT $3) AS old
        ) AS counted WHERE coalesce(ahead, 0) < $3";
    let delete =
        "WITH gone AS (DELETE FROM jobs WHERE jid = ANY($1)) DELETE FROM targets WHERE jid = ANY($1)";
    let open = open_jids(database).await?;
    loop {
        let old = database.query(select, &[&before, &open, &PRUNED_AT_ONCE]).await?;
        if old.is_empty() {
            return Ok(());
        }
        let old: Vec<String> = each(old, |row| Ok(row.try_get(0)?))?;
        committer.statement(delete, vec![Box::new(old)]).await?;
    }
}

fn read_target(row: &Row) -> Attempt<TargetRecord> {
    let result = row.try_get::<_, Option<&[u8]>>(2)?.map(unpack).transpose()?;
    Ok(TargetRecord { id: rows::id(row, 0)?, status: rows::status(row, 1)?, result })
}
