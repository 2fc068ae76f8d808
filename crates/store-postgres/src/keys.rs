//! Minions' keys. Withdrawing one ends its minion's jobs and presence, and forgets the minion, in the same commit.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use brine_master::KeyStatus::{self, Accepted, Denied, Pending, Rejected};
use brine_master::store::{Inventory, Topic};
use brine_protocol::{MinionId, PublicKey};
use tokio_postgres::Row;

use crate::failure::{Attempt, Failure};
use crate::rows::{self, column, each, names};
use crate::session::Parameters;
use crate::transaction::Transaction;
use crate::{delivery, minions, presence};

pub(crate) const ALL: &str = "SELECT minion, status, key FROM keys";
pub(crate) const OF_MINIONS: &str = "SELECT minion, status, key FROM keys WHERE minion = ANY($1)";

/// The status of the key that stands for a minion behind a syndic. No id has both this and an accepted one.
pub(crate) const RELAYED: &str = "relayed";

pub(crate) fn name(status: KeyStatus) -> &'static str {
    match status {
        Accepted => "accepted",
        Pending => "pending",
        Rejected => "rejected",
        Denied => "denied",
    }
}

pub(crate) fn read(row: &Row) -> Attempt<(MinionId, KeyStatus, PublicKey)> {
    let text = row.try_get(1)?;
    let status = [Accepted, Pending, Rejected, Denied].into_iter().find(|status| name(*status) == text);
    let status = status
        .or((text == RELAYED).then_some(Accepted))
        .ok_or_else(|| Failure::unknown("status of a key", text))?;
    Ok((rows::id(row, 0)?, status, PublicKey::from_der(row.try_get(2)?)))
}

/// The keys of some ids, by id and status.
#[derive(Clone)]
pub(crate) struct Entries(BTreeMap<(MinionId, &'static str), PublicKey>);

impl Entries {
    pub async fn read(transaction: &Transaction, ids: &[MinionId]) -> Attempt<Self> {
        let found = transaction.query(OF_MINIONS, &[&names(ids)]).await?;
        each(found, |row| {
            let ((id, status, key), text) = (read(row)?, row.try_get::<_, &str>(1)?);
            Ok(((id, if text == RELAYED { RELAYED } else { name(status) }), key))
        })
        .map(Self)
    }

    /// A key that is both accepted and rejected is rejected.
    pub fn holder(&self, id: &MinionId) -> Option<&PublicKey> {
        let get = |status| self.0.get(&(id.clone(), status));
        get(name(Accepted)).or(get(RELAYED)).filter(|_| get(name(Rejected)).is_none())
    }
}

pub(crate) struct Edit {
    pub id: MinionId,
    pub remove: Vec<KeyStatus>,
    pub put: Option<(KeyStatus, PublicKey)>,
    /// `preserve_minion_cache`.
    pub preserves: bool,
}

pub(crate) async fn edit(transaction: Transaction, edits: Arc<Vec<Edit>>) -> Attempt<Vec<()>> {
    let ids = Vec::from_iter(edits.iter().map(|it| it.id.clone()).collect::<BTreeSet<_>>());
    let before = Entries::read(&transaction, &ids).await?;
    let mut after = before.clone();
    for Edit { id, remove, put, .. } in edits.iter() {
        remove.iter().for_each(|status| drop(after.0.remove(&(id.clone(), name(*status)))));
        after.0.extend(put.iter().map(|(status, key)| ((id.clone(), name(*status)), key.clone())));
        if matches!(put, Some((Accepted | Rejected, _))) {
            after.0.remove(&(id.clone(), RELAYED));
        }
    }
    replace(transaction, ids, [before, after], edits.iter().any(|it| it.preserves)).await?;
    Ok(vec![(); edits.len()])
}

pub(crate) async fn relay(
    transaction: Transaction,
    (ids, key, is_given): (Vec<MinionId>, PublicKey, bool),
) -> Attempt<()> {
    let ids = Vec::from_iter(BTreeSet::from_iter(ids));
    let before = Entries::read(&transaction, &ids).await?;
    let mut after = before.clone();
    for id in &ids {
        let is_free = before.holder(id).is_none() && !before.0.contains_key(&(id.clone(), name(Rejected)));
        if is_given && is_free {
            after.0.insert((id.clone(), RELAYED), key.clone());
        } else if !is_given && before.holder(id) == Some(&key) {
            after.0.remove(&(id.clone(), RELAYED));
        }
    }
    // A change would have the syndic announce the same ids again.
    if after.0 == before.0 { Ok(()) } else { replace(transaction, ids, [before, after], false).await }
}

async fn replace(
    transaction: Transaction,
    ids: Vec<MinionId>,
    [before, after]: [Entries; 2],
    preserves: bool,
) -> Attempt<()> {
    let entries = Vec::from_iter(&after.0);
    transaction.query("DELETE FROM keys WHERE minion = ANY($1)", &[&names(&ids)]).await?;
    let parameters: Parameters = &[
        &column(&entries, |it| &*it.0.0),
        &column(&entries, |it| it.0.1),
        &column(&entries, |it| it.1.der()),
    ];
    transaction
        .query("INSERT INTO keys SELECT * FROM unnest($1::text[], $2::text[], $3::bytea[])", parameters)
        .await?;

    let changed = || ids.iter().filter(|id| before.holder(id) != after.holder(id));
    let withdrawn: Vec<_> = changed().filter(|id| before.holder(id).is_some()).cloned().collect();
    let accepted: Vec<_> = changed().filter_map(|id| Some((&**id, after.holder(id)?.der()))).collect();
    if !withdrawn.is_empty() {
        withdraw(&transaction, withdrawn, preserves).await?;
    }
    if !accepted.is_empty() {
        welcome(&transaction, &accepted).await?;
    }
    transaction.tell(Topic::Keys, ids.clone());
    Ok(())
}

async fn withdraw(transaction: &Transaction, ids: Vec<MinionId>, preserves: bool) -> Attempt<()> {
    let delete = "WITH unpinned AS (DELETE FROM pins WHERE minion = ANY($1))
        DELETE FROM presence WHERE minion = ANY($1) RETURNING minion";
    presence::tell_of_end(transaction, transaction.query(delete, &[&names(&ids)]).await?)?;
    let mark =
        "UPDATE minions SET is_preserved = true WHERE id = ANY($1) AND (is_preserved OR $2) RETURNING id";
    let kept: BTreeSet<_> =
        each(transaction.query(mark, &[&names(&ids), &preserves]).await?, |row| rows::id(row, 0))?;
    minions::forget(transaction.clone(), ids.iter().filter(|id| !kept.contains(*id)).cloned().collect())
        .await?;
    let last_word = Inventory { is_final: true, ..Inventory::default() };
    delivery::reconcile(transaction.clone(), (ids, last_word)).await.map(drop)
}

/// A record that was kept is for the same key alone.
async fn welcome(transaction: &Transaction, accepted: &[(&str, &[u8])]) -> Attempt<()> {
    let select = "SELECT id, (SELECT minions.key = new.key FROM minions WHERE minions.id = new.id)
        FROM unnest($1::text[], $2::bytea[]) AS new (id, key)";
    let (mut own, mut foreign) = (Vec::new(), Vec::new());
    for row in
        transaction.query(select, &[&column(accepted, |it| it.0), &column(accepted, |it| it.1)]).await?
    {
        match row.try_get(1)? {
            Some(true) => own.push(rows::id(&row, 0)?),
            Some(false) => foreign.push(rows::id(&row, 0)?),
            None => {}
        }
    }
    if !own.is_empty() {
        transaction
            .query("UPDATE minions SET is_preserved = false WHERE id = ANY($1)", &[&names(&own)])
            .await?;
        transaction.tell(Topic::Records, own);
    }
    if foreign.is_empty() { Ok(()) } else { minions::forget(transaction.clone(), foreign).await }
}

/// A key that has just been withdrawn is not pinned.
pub(crate) async fn pin(transaction: Transaction, pins: Arc<Vec<(MinionId, PublicKey)>>) -> Attempt<Vec<()>> {
    let upsert = "INSERT INTO pins SELECT DISTINCT * FROM unnest($1::text[], $2::bytea[]) AS new (id, key)
        WHERE key = (SELECT key FROM keys WHERE minion = id AND status = 'accepted')
            AND key IS DISTINCT FROM (SELECT key FROM pins WHERE minion = id)
        ON CONFLICT (minion) DO UPDATE SET key = excluded.key RETURNING minion";
    let pinned =
        transaction.query(upsert, &[&column(&pins, |it| &*it.0), &column(&pins, |it| it.1.der())]).await?;
    transaction.tell(Topic::Pins, each::<_, Vec<_>>(pinned, |row| rows::id(row, 0))?);
    Ok(vec![(); pins.len()])
}
