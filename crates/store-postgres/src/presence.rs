//! Which instance holds which minion.

use std::collections::HashMap;
use std::sync::Arc;

use brine_master::store::{Arrival, Presence, TargetStatus, Topic};
use brine_protocol::{Jid, MinionId};
use tokio_postgres::Row;

use crate::failure::Attempt;
use crate::rows::{self, column, each, names};
use crate::session::Parameters;
use crate::transaction::Transaction;
use crate::{delivery, keys, minions};

pub(crate) const OF_MINIONS: &str =
    "SELECT minion, instance, connection, is_native, sole_since FROM presence WHERE minion = ANY($1)";

type Verdicts = Vec<(Jid, TargetStatus)>;

pub(crate) fn read(row: &Row) -> Attempt<Presence> {
    let (id, instance, connection) = (rows::id(row, 0)?, row.try_get(1)?, row.try_get(2)?);
    Ok(Presence { id, instance, connection, is_native: row.try_get(3)?, sole_since: row.try_get(4)? })
}

/// A master has one arrival of a minion under way at a time.
pub(crate) async fn arrive(
    transaction: Transaction,
    arrivals: Arc<Vec<Arrival>>,
) -> Attempt<Vec<Option<Verdicts>>> {
    let ids = column(&arrivals, |it| it.id.clone());
    let (entries, mut open) =
        (keys::Entries::read(&transaction, &ids).await?, delivery::open_targets(&transaction, &ids).await?);
    let mut present = HashMap::<_, Vec<_>>::new();
    for row in transaction.query(OF_MINIONS, &[&names(&ids)]).await? {
        present.entry(rows::id(&row, 0)?).or_default().push(read(&row)?);
    }
    let (mut outcomes, mut admitted, mut changes, mut queued) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for arrival in arrivals.iter() {
        let (id, present) = (&arrival.id, present.remove(&arrival.id).unwrap_or_default());
        if entries.holder(id) != Some(&arrival.key) || arrival.is_overtaken(&present) {
            outcomes.push(None);
            continue;
        }
        let mut verdicts = Vec::new();
        for (target, way) in open.remove(id).unwrap_or_default() {
            let (jid, before) = (target.jid.clone(), target.status);
            let status = arrival.judge(target, way, transaction.instance, &present);
            queued.extend((status == TargetStatus::Queued).then(|| (jid.clone(), id)));
            // Whoever waits for the job began to count down when the minion went away.
            if status == before && arrival.inventory.kept.contains(&jid) {
                transaction.tell(Topic::Confirmed(jid.clone()), [id.clone()]);
            }
            verdicts.extend((status != before).then_some((jid, status)));
        }
        changes.extend(verdicts.iter().map(|(jid, status)| (jid.clone(), id.clone(), *status)));
        outcomes.push(Some(verdicts));
        admitted.push(arrival);
    }
    queued.sort();
    queued.into_iter().for_each(|(jid, id)| transaction.tell(Topic::Queued(jid), [id.clone()]));
    delivery::settle(&transaction, &changes).await?;
    note(&transaction, &admitted).await.map(|()| outcomes)
}

async fn note(transaction: &Transaction, arrivals: &[&Arrival]) -> Attempt<()> {
    let replace = "WITH displaced AS (DELETE FROM presence WHERE minion = ANY($6) AND instance <> $5)
        INSERT INTO presence (minion, connection, is_native, sole_since, instance)
        SELECT *, $5::bigint FROM unnest($1::text[], $2::bigint[], $3::boolean[], $4::bigint[])
        ON CONFLICT (minion, instance) DO UPDATE SET (connection, is_native, sole_since) =
            (excluded.connection, excluded.is_native, excluded.sole_since)";
    let sole: Vec<&str> =
        arrivals.iter().filter(|it| it.inventory.sole_since.is_some()).map(|it| &*it.id).collect();
    let parameters: Parameters = &[
        &column(arrivals, |it| &*it.id),
        &column(arrivals, |it| it.connection),
        &column(arrivals, |it| it.is_native),
        &column(arrivals, |it| it.inventory.sole_since),
        &transaction.instance,
        &sole,
    ];
    transaction.query(replace, parameters).await?;
    transaction.tell(Topic::Presence, arrivals.iter().map(|it| it.id.clone()));
    minions::save_sightings(transaction.clone(), column(arrivals, |it| (it.id.clone(), it.inventory.now)))
        .await
}

pub(crate) async fn depart(transaction: Transaction, connections: Vec<(MinionId, i64)>) -> Attempt<()> {
    let delete = "DELETE FROM presence WHERE ctid = ANY(ARRAY(
            SELECT (SELECT ctid FROM presence WHERE minion = id AND instance = $3 AND connection <= closed)
            FROM unnest($1::text[], $2::bigint[]) AS gone (id, closed)
        )) RETURNING minion";
    let (ids, closed) = (column(&connections, |it| &*it.0), column(&connections, |it| it.1));
    tell_of_end(&transaction, transaction.query(delete, &[&ids, &closed, &transaction.instance]).await?)
}

pub(crate) async fn evict(transaction: Transaction, ids: Vec<MinionId>) -> Attempt<()> {
    let delete = "DELETE FROM presence WHERE minion = ANY($1) RETURNING minion";
    tell_of_end(&transaction, transaction.query(delete, &[&names(&ids)]).await?)
}

/// For the rows of a deletion that returns the minions.
pub(crate) fn tell_of_end(transaction: &Transaction, deleted: Vec<Row>) -> Attempt<()> {
    each(deleted, |row| rows::id(row, 0)).map(|ids: Vec<_>| transaction.tell(Topic::Presence, ids))
}
