//! The masters' shared store on PostgreSQL: a cluster's [`brine_master::Store`], and its keys.

mod address;
mod committer;
mod database;
mod delivery;
mod events;
mod failure;
mod import;
mod jobs;
mod key_store;
mod keys;
mod masters;
mod minions;
mod presence;
mod rows;
mod schema;
mod session;
mod shared;
mod store;
mod surveys;
mod transaction;
mod trees;
mod trouble;

use std::sync::Arc;

use brine_master::Eventually;
use brine_value::Result;

use committer::Committer;
use database::Database;
use failure::Attempt;
pub use import::Import;
pub use key_store::PostgresKeys;

pub struct PostgresStore {
    database: Arc<Database>,
    committer: Committer,
    heart: masters::Heart,
}

impl PostgresStore {
    /// Connects, and creates or upgrades the schema. One from a newer Brine is refused, untouched. The store can be read
    /// and written without joining the cluster.
    pub async fn open(url: &str) -> Result<Self> {
        let database = Database::new(url)?;
        database.connect().await.map_err(|failure| database.explain(failure))?;
        database.warn_if_unencrypted();
        Ok(Self::on(database))
    }

    fn on(database: Arc<Database>) -> Self {
        Self { committer: Committer::start(database.clone()), database, heart: masters::Heart::default() }
    }

    fn run<'a, T>(&'a self, work: impl Future<Output = Attempt<T>> + Send + 'a) -> Eventually<'a, T> {
        Box::pin(async { work.await.map_err(|failure| self.database.explain(failure)) })
    }
}
