//! How targets move from one status to the next, short of returning.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use brine_master::store::{
    Claim, Inventory, JobNews, OpenTarget, Passage, Placement, TargetStatus, Topic, Via,
};
use brine_protocol::{Jid, JobOrder, MinionId};

use crate::committer::Committer;
use crate::database::Database;
use crate::failure::Attempt;
use crate::jobs;
use crate::rows::{self, column, each, is_open, names};
use crate::session::Parameters;
use crate::transaction::Transaction;

pub(crate) type Change = (Jid, MinionId, TargetStatus);
/// Each minion's, oldest first.
type OpenTargets = HashMap<MinionId, Vec<(OpenTarget, Passage)>>;

pub(crate) async fn release(
    transaction: Transaction,
    (jid, targets): (Jid, Vec<(MinionId, Placement)>),
) -> Attempt<Vec<MinionId>> {
    let update = "INSERT INTO targets (jid, minion, status, expires, instance, connection, spool)
        SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::bigint[], $5::bigint[], $6::bigint[], $7::bigint[])
            AS new (jid, minion)
        WHERE (SELECT status = 'held' FROM targets WHERE jid = new.jid AND minion = new.minion)
        ON CONFLICT (jid, minion) DO UPDATE SET (status, expires, instance, connection, spool) =
            (excluded.status, excluded.expires, excluded.instance, excluded.connection, excluded.spool)
        RETURNING minion";
    let targets = column(&targets, |(id, placement)| (&jid, id, placement));
    let released: Vec<_> = each(jobs::place(&transaction, update, &targets).await?, |row| rows::id(row, 0))?;
    transaction.tell(Topic::Queued(jid.clone()), released.clone());
    Ok(released)
}

pub(crate) async fn add_targets(
    transaction: Transaction,
    (jid, targets): (Jid, Vec<(MinionId, Placement)>),
) -> Attempt<Vec<MinionId>> {
    let upsert = "INSERT INTO targets (jid, minion, status, expires, instance, connection, spool)
        SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::bigint[], $5::bigint[], $6::bigint[], $7::bigint[])
        ON CONFLICT (jid, minion) DO UPDATE SET (status, expires, instance, connection, spool) =
            (excluded.status, excluded.expires, excluded.instance, excluded.connection, excluded.spool)
        WHERE targets.status = 'undelivered' RETURNING minion";
    let targets = column(&targets, |(id, placement)| (&jid, id, placement));
    let added: Vec<_> = each(jobs::place(&transaction, upsert, &targets).await?, |row| rows::id(row, 0))?;
    transaction.tell(Topic::Queued(jid.clone()), added.clone());
    Ok(added)
}

pub(crate) async fn confirm(transaction: Transaction, changes: Arc<Vec<Change>>) -> Attempt<Vec<()>> {
    let mut furthest = HashMap::new();
    for (jid, id, status) in changes.iter() {
        let known = furthest.entry((jid.clone(), id.clone())).or_insert(*status);
        if *known != TargetStatus::Running {
            *known = *status;
        }
    }
    let furthest: Vec<_> = furthest.into_iter().map(|((jid, id), status)| (jid, id, status)).collect();
    set_statuses(&transaction, &furthest, &["sent", "delivered"]).await.map(|_| vec![(); changes.len()])
}

/// Changes those of the targets that stand as one of `from`. No target may be named twice.
async fn set_statuses(transaction: &Transaction, changes: &[Change], from: &[&str]) -> Attempt<()> {
    let update = "INSERT INTO targets (jid, minion, status)
        SELECT * FROM unnest($1::text[], $2::text[], $3::text[]) AS new (jid, minion)
        WHERE (SELECT status = ANY($4) FROM targets WHERE jid = new.jid AND minion = new.minion)
        ON CONFLICT (jid, minion) DO UPDATE SET status = excluded.status RETURNING jid, minion, status";
    if changes.is_empty() {
        return Ok(());
    }
    let parameters: Parameters = &[
        &column(changes, |it| &*it.0),
        &column(changes, |it| &*it.1),
        &column(changes, |it| it.2.name()),
        &from,
    ];
    for row in transaction.query(update, parameters).await? {
        let (jid, id) = rows::target(&row)?;
        tell_of(transaction, jid, id, rows::status(&row, 2)?);
    }
    Ok(())
}

fn tell_of(transaction: &Transaction, jid: Jid, id: MinionId, status: TargetStatus) {
    if status == TargetStatus::Lost {
        transaction.note(JobNews::Lost, &jid, Some(&id), 0);
    }
    let topic = match status {
        TargetStatus::Queued => Topic::Queued(jid),
        TargetStatus::Delivered | TargetStatus::Running => Topic::Confirmed(jid),
        _ => Topic::Targets(jid),
    };
    transaction.tell(topic, [id]);
}

/// Stores the verdicts on open targets.
pub(crate) async fn settle(transaction: &Transaction, verdicts: &[Change]) -> Attempt<()> {
    set_statuses(transaction, verdicts, &["held", "queued", "sent", "delivered", "running"]).await
}

pub(crate) async fn recall(transaction: Transaction, recalls: Arc<Vec<(Change, Via)>>) -> Attempt<Vec<bool>> {
    let update = "INSERT INTO targets (jid, minion, status)
        SELECT jid, minion, status
        FROM unnest($1::text[], $2::text[], $3::text[], $4::bigint[]) AS new (jid, minion, status, connection)
        WHERE (SELECT status = 'sent' AND instance = $5 AND connection = new.connection FROM targets
            WHERE jid = new.jid AND minion = new.minion)
        ON CONFLICT (jid, minion) DO UPDATE SET status = excluded.status RETURNING jid, minion, connection";
    let mut seen = HashSet::new();
    let firsts: Vec<_> =
        recalls.iter().filter(|((jid, id, _), via)| seen.insert((jid, id, via.connection))).collect();
    let parameters: Parameters = &[
        &column(&firsts, |it| &*it.0.0),
        &column(&firsts, |it| &*it.0.1),
        &column(&firsts, |it| it.0.2.name()),
        &column(&firsts, |it| it.1.connection),
        &transaction.instance,
    ];
    let mut recalled: HashSet<((Jid, MinionId), i64)> =
        each(transaction.query(update, parameters).await?, |row| Ok((rows::target(row)?, row.try_get(2)?)))?;
    let outcome = |((jid, id, status), via): &(Change, Via)| {
        let is_recalled = recalled.remove(&((jid.clone(), id.clone()), via.connection));
        if is_recalled {
            tell_of(&transaction, jid.clone(), id.clone(), *status);
        }
        is_recalled
    };
    Ok(recalls.iter().map(outcome).collect())
}

/// An expiry of 1 is long past, and still tells these targets from those that were never released.
pub(crate) async fn take_back(transaction: Transaction, (jid, ids): (Jid, Vec<MinionId>)) -> Attempt<()> {
    let update = "UPDATE targets SET expires = 1, status = CASE status WHEN 'queued' THEN 'undelivered' ELSE status END
        WHERE jid = $1 AND minion = ANY($2)";
    transaction.query(update, &[&&*jid, &names(&ids)]).await.map(drop)
}

pub(crate) async fn claim_queued(
    transaction: Transaction,
    (id, via, now, limit): (MinionId, Via, i64, usize),
) -> Attempt<Vec<JobOrder>> {
    let open = open_targets(&transaction, std::slice::from_ref(&id)).await?.remove(&id).unwrap_or_default();
    let due = open.iter().filter(|(it, _)| it.status == TargetStatus::Queued && it.expires > now);
    let jids: Vec<&str> = due.map(|(it, _)| &*it.jid).take(limit).collect();
    let update =
        "UPDATE targets SET (status, instance, connection, spool, sole_since) = ('sent', $3, $4, $5, NULL)
        WHERE jid = ANY($1) AND minion = $2";
    transaction.query(update, &[&jids, &&*id, &transaction.instance, &via.connection, &via.spool]).await?;
    Ok(orders(&transaction, &jids).await?.into_values().collect())
}

pub(crate) async fn claim(
    transaction: Transaction,
    (wanted, now): (Arc<Vec<Claim>>, i64),
) -> Attempt<Vec<(JobOrder, Vec<MinionId>)>> {
    let update = "INSERT INTO targets (jid, minion, status, instance, connection, spool, sole_since)
        SELECT jid, minion, 'sent', $5::bigint, connection, spool, present.sole_since
        FROM unnest($1::text[], $2::text[], $3::bigint[], $4::bigint[]) AS new (jid, minion, connection, spool),
            LATERAL (SELECT sole_since FROM presence
                WHERE minion = new.minion AND instance = $5 AND connection = new.connection OFFSET 0) AS present
        WHERE (SELECT status = 'queued' AND expires > $6 FROM targets WHERE jid = new.jid AND minion = new.minion)
        ON CONFLICT (jid, minion) DO UPDATE SET (status, instance, connection, spool, sole_since) =
            ('sent', excluded.instance, excluded.connection, excluded.spool, excluded.sole_since)
        RETURNING jid, minion";
    let (mut seen, mut all) = (HashSet::new(), Vec::new());
    for (jid, targets) in wanted.iter() {
        all.extend(targets.iter().filter(|(id, _)| seen.insert((jid, id))).map(|(id, via)| (jid, id, via)));
    }
    let parameters: Parameters = &[
        &column(&all, |it| &**it.0),
        &column(&all, |it| &**it.1),
        &column(&all, |it| it.2.connection),
        &column(&all, |it| it.2.spool),
        &transaction.instance,
        &now,
    ];
    let mut claimed = HashMap::<Jid, Vec<MinionId>>::new();
    for row in transaction.query(update, parameters).await? {
        claimed.entry(rows::jid(&row, 0)?).or_default().push(rows::id(&row, 1)?);
    }
    let mut orders = orders(&transaction, &Vec::from_iter(claimed.keys().map(|jid| &**jid))).await?;
    Ok(wanted.iter().filter_map(|(jid, _)| orders.remove(jid).zip(claimed.remove(jid))).collect())
}

async fn orders(transaction: &Transaction, jids: &[&str]) -> Attempt<BTreeMap<Jid, JobOrder>> {
    let found = transaction.query(jobs::BY_JID, &[&jids]).await?;
    each(found, |row| rows::job(row).map(|job| (job.order.jid.clone(), job.order)))
}

pub(crate) async fn awaited(database: &Database, id: MinionId) -> Attempt<Vec<Jid>> {
    let select = concat!(
        "SELECT jid FROM targets WHERE minion = $1 AND status NOT IN ('held', 'queued') AND ",
        is_open!()
    );
    each(database.query(select, &[&&*id]).await?, |row| rows::jid(row, 0))
}

/// Holds each of these minions to one inventory.
pub(crate) async fn reconcile(
    transaction: Transaction,
    (ids, inventory): (Vec<MinionId>, Inventory),
) -> Attempt<Vec<(Jid, TargetStatus)>> {
    let mut verdicts = Vec::new();
    for (id, targets) in open_targets(&transaction, &ids).await? {
        let judged = targets.into_iter().map(|(target, _)| (inventory.judge(&target), target));
        verdicts
            .extend(judged.filter(|(new, it)| *new != it.status).map(|(new, it)| (it.jid, id.clone(), new)));
    }
    settle(&transaction, &verdicts).await?;
    Ok(verdicts.into_iter().map(|(jid, _, status)| (jid, status)).collect())
}

/// Every master asks each second, and mostly nothing is due, so it looks before it writes.
pub(crate) async fn expire(
    database: &Database,
    committer: &Committer,
    now: i64,
) -> Attempt<Vec<(Jid, MinionId)>> {
    let select = "SELECT 1 FROM targets WHERE status = 'queued' AND expires <= $1 LIMIT 1";
    if database.query(select, &[&now]).await?.is_empty() {
        Ok(Vec::new())
    } else {
        committer.alone(now, end_expired).await
    }
}

async fn end_expired(transaction: Transaction, now: i64) -> Attempt<Vec<(Jid, MinionId)>> {
    let update = "UPDATE targets SET status = 'undelivered' WHERE status = 'queued' AND expires <= $1
        RETURNING jid, minion";
    let expired: Vec<_> = each(transaction.query(update, &[&now]).await?, rows::target)?;
    expired.iter().cloned().for_each(|(jid, id)| transaction.tell(Topic::Targets(jid), [id]));
    Ok(expired)
}

pub(crate) async fn withdraw(transaction: Transaction, jid: Jid) -> Attempt<Vec<MinionId>> {
    let update = concat!(
        "WITH changed AS (UPDATE targets SET expires = 0,
            status = CASE WHEN status IN ('held', 'queued') THEN 'undelivered' ELSE status END WHERE jid = $1 AND ",
        is_open!(),
        " RETURNING minion, status) SELECT minion FROM changed WHERE status = 'undelivered' ORDER BY minion"
    );
    let withdrawn: Vec<_> = each(transaction.query(update, &[&&*jid]).await?, |row| rows::id(row, 0))?;
    transaction.tell(Topic::Withdrawn(jid), withdrawn.clone());
    Ok(withdrawn)
}

pub(crate) async fn open_targets(transaction: &Transaction, ids: &[MinionId]) -> Attempt<OpenTargets> {
    let select = concat!(
        "SELECT jid, minion, status, expires, spool, instance, sole_since FROM targets WHERE minion = ANY($1) AND ",
        is_open!()
    );
    let mut open = OpenTargets::new();
    for row in transaction.query(select, &[&names(ids)]).await? {
        let ((jid, id), status) = (rows::target(&row)?, rows::status(&row, 2)?);
        let target = OpenTarget { jid, status, expires: row.try_get(3)?, spool: row.try_get(4)? };
        open.entry(id)
            .or_default()
            .push((target, Passage { instance: row.try_get(5)?, sole_since: row.try_get(6)? }));
    }
    open.values_mut().for_each(|targets| targets.sort_by(|one, other| one.0.jid.cmp(&other.0.jid)));
    Ok(open)
}
