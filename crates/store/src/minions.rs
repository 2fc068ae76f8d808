//! The grains and pillar that targets are matched against, the mine, and when each minion was last seen.

use brine_master::store::MinionRecord;
use brine_protocol::frame::{pack, unpack};
use brine_protocol::{MinionId, PublicKey};
use rusqlite::{Connection, params};

use crate::failure::Attempt;

pub(crate) fn save(database: &Connection, minion: &MinionRecord) -> Attempt<()> {
    let mut insert = database.prepare_cached("INSERT OR REPLACE INTO minions VALUES (?, ?, ?, ?, ?)")?;
    insert.execute(params![
        &*minion.id,
        minion.key.der(),
        pack(&minion.grains)?,
        pack(&minion.pillar)?,
        pack(&minion.mine)?
    ])?;
    Ok(())
}

pub(crate) fn all(database: &Connection) -> Attempt<Vec<MinionRecord>> {
    let mut select = database.prepare("SELECT id, key, grains, pillar, mine FROM minions ORDER BY id")?;
    let rows = select.query_and_then([], |row| {
        let blob = |column: usize| row.get::<_, Vec<u8>>(column);
        Ok(MinionRecord {
            id: row.get::<_, String>(0)?.try_into()?,
            key: PublicKey::from_der(&blob(1)?),
            grains: unpack(&blob(2)?)?,
            pillar: unpack(&blob(3)?)?,
            mine: unpack(&blob(4)?)?,
        })
    })?;
    rows.collect()
}

pub(crate) fn save_sightings(database: &Connection, sightings: &[(MinionId, i64)]) -> Attempt<()> {
    let mut upsert = database.prepare_cached(
        "INSERT INTO sightings VALUES (?1, ?2) ON CONFLICT DO UPDATE SET seen = ?2 WHERE seen != ?2",
    )?;
    for (id, seen) in sightings {
        upsert.execute(params![&**id, seen])?;
    }
    Ok(())
}

pub(crate) fn sightings(database: &Connection) -> Attempt<Vec<(MinionId, i64)>> {
    let mut select = database.prepare("SELECT minion, seen FROM sightings ORDER BY minion")?;
    select.query_and_then([], |row| Ok((row.get::<_, String>(0)?.try_into()?, row.get(1)?)))?.collect()
}

pub(crate) fn forget(database: &Connection, id: &str) -> Attempt<()> {
    database.prepare_cached("DELETE FROM minions WHERE id = ?")?.execute([id])?;
    database.prepare_cached("DELETE FROM highstates WHERE minion = ?")?.execute([id])?;
    database.prepare_cached("DELETE FROM sightings WHERE minion = ?")?.execute([id])?;
    Ok(())
}
