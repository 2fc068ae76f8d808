//! One connection, with its prepared statements.

use std::collections::HashMap;
use std::future::poll_fn;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::task::AbortHandle;
use tokio_postgres::types::ToSql;
use tokio_postgres::{AsyncMessage, Client, Row, SimpleQueryMessage, Statement};

use crate::address::Address;
use crate::failure::Attempt;

/// A master that is cut off or frozen loses its lock within five seconds. Every statement is written to have one good
/// plan, whatever the statistics say of a job that is a moment old.
const SETTINGS: &str = "SET search_path = brine; SET statement_timeout = '60s';
    SET default_transaction_isolation = 'read committed';
    SET idle_in_transaction_session_timeout = '5s'; SET tcp_user_timeout = 5000;
    SET tcp_keepalives_idle = 2; SET tcp_keepalives_interval = 1; SET tcp_keepalives_count = 3;
    SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off;
    SET max_parallel_workers_per_gather = 0";

pub(crate) type Parameters<'a> = &'a [&'a (dyn ToSql + Sync)];

/// Dropping it closes the connection, whatever that is doing.
pub(crate) struct Session {
    pub client: Client,
    statements: Mutex<HashMap<&'static str, Statement>>,
    driver: AbortHandle,
}

impl Session {
    /// `woken` is told of each notification.
    pub async fn open(address: &Address, woken: Arc<Notify>) -> Attempt<Self> {
        let (client, mut connection) = address.config.connect(address.tls.clone()).await?;
        let drive = async move {
            while let Some(Ok(message)) = poll_fn(|task| connection.poll_message(task)).await {
                if matches!(message, AsyncMessage::Notification(_)) {
                    woken.notify_one();
                }
            }
        };
        let session =
            Self { client, statements: Mutex::default(), driver: tokio::spawn(drive).abort_handle() };
        session.script(SETTINGS).await?;
        Ok(session)
    }

    pub async fn query(&self, text: &'static str, parameters: Parameters<'_>) -> Attempt<Vec<Row>> {
        let known = self.statements.lock().get(text).cloned();
        let statement = match known {
            Some(statement) => statement,
            None => {
                let statement = self.client.prepare(text).await?;
                self.statements.lock().insert(text, statement.clone());
                statement
            }
        };
        Ok(self.client.query(&statement, parameters).await?)
    }

    /// Runs several statements in one round trip, and gives the numbers in their rows.
    pub async fn script(&self, text: &str) -> Attempt<Vec<i64>> {
        let mut numbers = Vec::new();
        for message in self.client.simple_query(text).await? {
            if let SimpleQueryMessage::Row(row) = message {
                numbers.extend((0..row.len()).filter_map(|column| row.get(column)?.parse::<i64>().ok()));
            }
        }
        Ok(numbers)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.driver.abort();
    }
}
