//! Brings the schema up to date.

use brine_value::{Error, ErrorKind};

use crate::failure::Attempt;
use crate::session::Session;
use crate::transaction::BEGIN;

/// The version of a schema is how many of these it has had. A released one is never edited.
const MIGRATIONS: [&str; 1] = [include_str!("schema/1.sql")];

pub(crate) async fn prepare(session: &Session) -> Attempt<()> {
    if version(session).await? == MIGRATIONS.len() {
        return Ok(());
    }
    // Of masters that start together, the first migrates and the others find that done.
    session.script(&format!("{BEGIN}; SET LOCAL statement_timeout = 0")).await?;
    let known = version(session).await?;
    let has = "SELECT to_regnamespace('brine') IS NOT NULL, current_setting('server_encoding') = 'UTF8'";
    for row in session.query(has, &[]).await? {
        if !row.try_get::<_, bool>(1)? {
            return Err(Error::new(ErrorKind::Config, "its encoding is not UTF8").into());
        }
        // Even with IF NOT EXISTS, this needs a right that the owner of a schema may lack.
        if !row.try_get::<_, bool>(0)? {
            session.script("CREATE SCHEMA brine").await?;
        }
    }
    for migration in &MIGRATIONS[known..] {
        session.script(migration).await?;
    }
    session.script(&format!("UPDATE cluster SET version = {}; COMMIT", MIGRATIONS.len())).await.map(drop)
}

async fn version(session: &Session) -> Attempt<usize> {
    let exists = "SELECT 1 FROM pg_tables WHERE schemaname = 'brine' AND tablename = 'cluster'";
    if session.script(exists).await?.is_empty() {
        return Ok(0);
    }
    known(session.script("SELECT version FROM cluster").await?.first().copied().unwrap_or(-1))
}

pub(crate) fn known(version: i64) -> Attempt<usize> {
    usize::try_from(version).ok().filter(|&version| version <= MIGRATIONS.len()).ok_or_else(|| {
        let message = format!("its schema is version {version}, and this Brine knows {}", MIGRATIONS.len());
        Error::new(ErrorKind::Config, message)
            .with_hint("upgrade Brine; the database has not been changed")
            .into()
    })
}
