//! The grains and pillar that targets are matched against, and the mine.

use brine_master::store::MinionRecord;
use brine_protocol::PublicKey;
use brine_protocol::frame::{pack, unpack};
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

pub(crate) fn forget(database: &Connection, id: &str) -> Attempt<()> {
    database.prepare_cached("DELETE FROM minions WHERE id = ?")?.execute([id])?;
    Ok(())
}
