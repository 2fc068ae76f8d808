//! Logins, by the hashes of their tokens.

use brine_master::store::TokenHash;
use brine_protocol::frame::{pack, unpack};
use brine_protocol::login::Session;
use rusqlite::{Connection, OptionalExtension, params};

use crate::failure::Attempt;

pub(crate) fn save(database: &Connection, hash: TokenHash, session: &Session) -> Attempt<()> {
    database.prepare_cached("DELETE FROM sessions WHERE expire < ?")?.execute([session.start])?;
    let mut insert =
        database.prepare_cached("INSERT INTO sessions (hash, expire, session) VALUES (?, ?, ?)")?;
    insert.execute(params![hash, session.expire, pack(session)?])?;
    Ok(())
}

pub(crate) fn get(database: &Connection, hash: TokenHash) -> Attempt<Option<Session>> {
    let mut select = database.prepare_cached("SELECT session FROM sessions WHERE hash = ?")?;
    let packed: Option<Vec<u8>> = select.query_row([hash], |row| row.get(0)).optional()?;
    Ok(packed.as_deref().map(unpack).transpose()?)
}

pub(crate) fn remove(database: &Connection, hash: TokenHash) -> Attempt<()> {
    database.prepare_cached("DELETE FROM sessions WHERE hash = ?")?.execute([hash])?;
    Ok(())
}
