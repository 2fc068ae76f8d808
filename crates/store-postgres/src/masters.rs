//! Instances, their heartbeats and their leases.

use std::net::{IpAddr, SocketAddr};
use std::ops::Range;
use std::sync::atomic::Ordering;
use std::time::Duration;

use brine_master::store::{Colleague, Instance, Lease, Topic};
use brine_value::Str;
use tokio::sync::Mutex;
use tokio::time::timeout;
use tokio_postgres::Row;

use crate::committer::expelled;
use crate::database::{Database, within};
use crate::failure::{Attempt, Failure};
use crate::rows::{self, each, is_open};
use crate::session::{Parameters, Session};
use crate::transaction::Transaction;
use crate::{presence, schema};

/// With the pause before it, well short of the silence for which an instance is expelled.
const TIME_TO_BEAT: Duration = Duration::from_secs(5);

/// A connection that waits for no write, and listens for the others'.
#[derive(Default)]
pub(crate) struct Heart {
    session: Mutex<Option<Session>>,
    /// As of joining.
    own_address: parking_lot::Mutex<Option<IpAddr>>,
}

impl Heart {
    async fn query(
        &self,
        database: &Database,
        text: &'static str,
        parameters: Parameters<'_>,
    ) -> Attempt<Vec<Row>> {
        let mut slot = self.session.lock().await;
        let attempts = async {
            // One that died in an outage is no reason to fail now.
            if let Some(session) = slot.take()
                && let Ok(rows) = session.query(text, parameters).await
            {
                return Ok((session, rows));
            }
            let session = database.connect().await?;
            session.script("LISTEN brine").await?;
            let rows = session.query(text, parameters).await?;
            Ok((session, rows))
        };
        let (session, rows) = within(TIME_TO_BEAT, attempts).await?;
        *slot = Some(session);
        Ok(rows)
    }

    pub async fn join(&self, database: &Database, name: Str) -> Attempt<(Instance, i64)> {
        let insert = "WITH joined AS (INSERT INTO masters (name, position) SELECT $1, position FROM cluster RETURNING *),
                counted AS (INSERT INTO commits (instance) SELECT instance FROM joined)
            SELECT instance, position, (SELECT version::bigint FROM cluster) FROM joined";
        let own_address = timeout(TIME_TO_BEAT, database.own_address()).await.unwrap_or_default();
        *self.own_address.lock() = own_address;
        let joined = self.query(database, insert, &[&&*name]).await?;
        let row = joined.first().ok_or_else(|| Failure::broken("its table cluster is empty"))?;
        schema::known(row.try_get(2)?)?;
        let (instance, position) = (row.try_get(0)?, row.try_get(1)?);
        database.instance.store(instance, Ordering::SeqCst);
        database.set_outage(None);
        Ok((instance, position))
    }

    pub async fn beat(
        &self,
        database: &Database,
        position: i64,
        address: Option<SocketAddr>,
    ) -> Attempt<Option<Vec<Colleague>>> {
        let outcome = self.try_beat(database, position, address).await;
        database.set_outage(match &outcome {
            Ok(Some(_)) => None,
            Ok(None) => Some(expelled()),
            Err(failure) => Some(failure.clone()),
        });
        outcome.map_err(|failure| database.check().err().unwrap_or(failure))
    }

    async fn try_beat(
        &self,
        database: &Database,
        position: i64,
        address: Option<SocketAddr>,
    ) -> Attempt<Option<Vec<Colleague>>> {
        // A heartbeat that a crash loses is not missed, so it waits for no disk.
        let update = "WITH own AS (
                UPDATE masters SET beat = clock_timestamp(), position = $2, host = $3, port = $4
                WHERE instance = $1 RETURNING set_config('synchronous_commit', 'off', true)
            ) SELECT instance, name, extract(epoch FROM clock_timestamp() - beat)::float8, position, host, port,
                (SELECT version::bigint FROM cluster)
            FROM masters WHERE EXISTS (SELECT FROM own) ORDER BY instance";
        database.trouble.check(database).await?;
        let own = database.instance.load(Ordering::SeqCst);
        if database.fenced.load(Ordering::SeqCst) == own {
            return Ok(None);
        }
        let host = address.map(|it| it.ip()).filter(|ip| !ip.is_unspecified());
        let host = host.or(*self.own_address.lock()).map(|ip| ip.to_string());
        let port = address.map(|it| i32::from(it.port()));
        let all = self.query(database, update, &[&own, &position, &host, &port]).await?;
        let Some(first) = all.first() else { return Ok(None) };
        schema::known(first.try_get(6)?)?;
        let all: Vec<_> = each(all, read_colleague)?;
        Ok(Some(all.into_iter().filter(|it| it.instance != own).collect()))
    }
}

fn read_colleague(row: &Row) -> Attempt<Colleague> {
    Ok(Colleague {
        instance: row.try_get(0)?,
        name: row.try_get::<_, &str>(1)?.into(),
        silence: Duration::try_from_secs_f64(row.try_get(2)?).unwrap_or_default(),
        position: row.try_get(3)?,
        host: row.try_get(4)?,
        port: row.try_get::<_, Option<i32>>(5)?.and_then(|port| port.try_into().ok()),
    })
}

/// Ends those that have been silent so long, or with `None` this instance.
pub(crate) async fn end(transaction: Transaction, silence: Option<Duration>) -> Attempt<()> {
    let delete = "DELETE FROM masters WHERE CASE WHEN $1::float8 IS NULL THEN instance = $2
        ELSE instance <> $2 AND beat <= clock_timestamp() - make_interval(secs => $1) END RETURNING instance";
    let ended =
        transaction.query(delete, &[&silence.map(|it| it.as_secs_f64()), &transaction.instance]).await?;
    let ended: Vec<Instance> = each(ended, |row| Ok(row.try_get(0)?))?;
    if ended.is_empty() {
        return Ok(());
    }
    let clear = concat!(
        "WITH fenced AS (DELETE FROM commits WHERE instance = ANY($1)), orphaned AS (
            UPDATE jobs SET owner = (SELECT 0 FROM (SELECT status FROM targets WHERE jid = jobs.jid OFFSET 0) AS own WHERE ",
        is_open!(),
        " LIMIT 1) WHERE owner = ANY($1) AND owner IS NOT NULL
        ) DELETE FROM presence WHERE instance = ANY($1) RETURNING minion"
    );
    presence::tell_of_end(&transaction, transaction.query(clear, &[&ended]).await?)?;
    transaction.tell(Topic::Masters, []);
    Ok(())
}

pub(crate) async fn acquire_lease(
    transaction: Transaction,
    (name, holder, term): (Str, Str, Range<i64>),
) -> Attempt<Option<Lease>> {
    let upsert =
        "INSERT INTO leases AS held (name, holder, instance, fence, expires) VALUES ($1, $2, $3, 1, $5)
        ON CONFLICT (name) DO UPDATE SET holder = $2, instance = $3, expires = $5,
            fence = held.fence + ((held.holder, held.instance) <> ($2, $3))::integer
        WHERE (held.holder, held.instance) = ($2, $3) OR held.expires <= $4
            AND (held.instance = $3 OR NOT EXISTS (SELECT FROM masters WHERE instance = held.instance))
        RETURNING fence";
    let taken = transaction
        .query(upsert, &[&&*name, &&*holder, &transaction.instance, &term.start, &term.end])
        .await?;
    Ok(rows::number(taken)?.map(|fence| Lease { name, fence }))
}
