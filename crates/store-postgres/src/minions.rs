//! The grains and pillar that targets are matched against, the mine, and when each minion was last seen.

use std::collections::BTreeMap;
use std::sync::Arc;

use brine_master::store::{MinionRecord, Topic};
use brine_protocol::frame::{pack, unpack};
use brine_protocol::{MinionId, PublicKey};
use tokio_postgres::Row;

use crate::failure::Attempt;
use crate::rows::{self, column, names};
use crate::session::Parameters;
use crate::transaction::Transaction;

pub(crate) const ALL: &str = "SELECT id, key, grains, pillar, mine FROM minions ORDER BY id";
pub(crate) const BY_ID: &str = "SELECT id, key, grains, pillar, mine FROM minions WHERE id = ANY($1)";

/// The key, the grains, the pillar and the mine.
pub(crate) type Packed = (MinionId, [Vec<u8>; 4]);

pub(crate) fn packed(MinionRecord { id, key, grains, pillar, mine }: MinionRecord) -> Attempt<Packed> {
    Ok((id, [key.der().to_vec(), pack(&grains)?, pack(&pillar)?, pack(&mine)?]))
}

pub(crate) fn read(row: &Row) -> Attempt<MinionRecord> {
    Ok(MinionRecord {
        id: rows::id(row, 0)?,
        key: PublicKey::from_der(row.try_get(1)?),
        grains: unpack(row.try_get(2)?)?,
        pillar: unpack(row.try_get(3)?)?,
        mine: unpack(row.try_get(4)?)?,
    })
}

pub(crate) async fn save(transaction: Transaction, records: Arc<Vec<Packed>>) -> Attempt<Vec<()>> {
    let upsert = "INSERT INTO minions (id, key, grains, pillar, mine)
        SELECT * FROM unnest($1::text[], $2::bytea[], $3::bytea[], $4::bytea[], $5::bytea[])
        ON CONFLICT (id) DO UPDATE SET (key, grains, pillar, mine) =
            (excluded.key, excluded.grains, excluded.pillar, excluded.mine)";
    let latest = Vec::from_iter(records.iter().map(|(id, parts)| (id, parts)).collect::<BTreeMap<_, _>>());
    let [key, grains, pillar, mine] = [0, 1, 2, 3].map(|part| column(&latest, |it| &it.1[part]));
    transaction.query(upsert, &[&column(&latest, |it| &**it.0), &key, &grains, &pillar, &mine]).await?;
    transaction.tell(Topic::Records, latest.iter().map(|it| it.0.clone()));
    Ok(vec![(); records.len()])
}

/// No master sets back a later sighting by another.
pub(crate) async fn save_sightings(transaction: Transaction, sightings: Vec<(MinionId, i64)>) -> Attempt<()> {
    let upsert = "INSERT INTO sightings
        SELECT id, max(time) FROM unnest($1::text[], $2::bigint[]) AS new (id, time)
        WHERE time > coalesce((SELECT seen FROM sightings WHERE minion = id), -1) GROUP BY id
        ON CONFLICT (minion) DO UPDATE SET seen = excluded.seen";
    let parameters: Parameters = &[&column(&sightings, |it| &*it.0), &column(&sightings, |it| it.1)];
    transaction.query(upsert, parameters).await.map(drop)
}

pub(crate) async fn forget(transaction: Transaction, ids: Vec<MinionId>) -> Attempt<()> {
    let delete = "WITH seen AS (DELETE FROM sightings WHERE minion = ANY($1)),
        runs AS (DELETE FROM highstates WHERE minion = ANY($1)) DELETE FROM minions WHERE id = ANY($1)";
    transaction.query(delete, &[&names(&ids)]).await?;
    transaction.tell(Topic::Records, ids);
    Ok(())
}
