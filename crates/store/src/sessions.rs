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

pub(crate) fn page(
    database: &Connection,
    after: Option<TokenHash>,
    limit: usize,
) -> Attempt<Vec<(TokenHash, Session)>> {
    let mut select =
        database.prepare_cached("SELECT hash, session FROM sessions WHERE hash > ? ORDER BY hash LIMIT ?")?;
    let (after, mut page) = (after.map(Vec::from).unwrap_or_default(), Vec::new());
    let mut rows = select.query(params![after, limit as i64])?;
    while let Some(row) = rows.next()? {
        page.push((row.get(0)?, unpack(&row.get::<_, Vec<u8>>(1)?)?));
    }
    Ok(page)
}

pub(crate) fn remove(database: &Connection, hash: TokenHash) -> Attempt<()> {
    database.prepare_cached("DELETE FROM sessions WHERE hash = ?")?.execute([hash])?;
    Ok(())
}
