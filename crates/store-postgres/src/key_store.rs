//! The [`KeyStore`] of a cluster, for its masters and for `salt-key`.

use std::sync::{Arc, OnceLock, mpsc};

use brine_master::{KeyStatus, KeyStore, Stamp};
use brine_protocol::{MinionId, PublicKey};
use brine_value::{Error, ErrorKind, Result, Str};
use tokio::runtime::{Builder, Runtime};

use crate::PostgresStore;
use crate::failure::Attempt;
use crate::keys::{self, Edit};
use crate::rows::{self, each};

/// It connects on first use.
pub struct PostgresKeys {
    url: Str,
    preserves: bool,
    engine: OnceLock<Result<(Runtime, Arc<PostgresStore>)>>,
}

impl PostgresKeys {
    /// With `preserves`, a minion's record outlasts its key.
    pub fn new(url: Str, preserves: bool) -> Self {
        Self { url, preserves, engine: OnceLock::new() }
    }

    /// The work is done on a thread of the store's own, so any thread may wait for it.
    fn run<T: Send + 'static, Work: Future<Output = Attempt<T>> + Send + 'static>(
        &self,
        work: impl FnOnce(Arc<PostgresStore>) -> Work,
    ) -> Result<T> {
        let (runtime, store) = self.engine.get_or_init(|| self.start()).as_ref().map_err(Error::clone)?;
        let ((sender, answer), work) = (mpsc::channel(), work(store.clone()));
        runtime.spawn(async move { drop(sender.send(work.await)) });
        let crashed = |_| Error::new(ErrorKind::Execution, "The store of keys met an internal error");
        answer.recv().map_err(crashed)?.map_err(|failure| store.database.explain(failure))
    }

    fn start(&self) -> Result<(Runtime, Arc<PostgresStore>)> {
        let database = crate::Database::new(&self.url)?;
        let runtime = Builder::new_multi_thread().worker_threads(1).thread_name("keys").enable_all().build();
        let runtime = runtime.map_err(|cause| Error::io("start a thread", cause))?;
        let entered = runtime.enter();
        let store = Arc::new(PostgresStore::on(database));
        drop(entered);
        Ok((runtime, store))
    }

    fn edit(
        &self,
        id: &MinionId,
        remove: Vec<KeyStatus>,
        put: Option<(KeyStatus, &PublicKey)>,
    ) -> Result<()> {
        let put = put.map(|(status, key)| (status, key.clone()));
        let edit = Edit { id: id.clone(), remove, put, preserves: self.preserves };
        self.run(|store| async move { store.committer.together(edit, 0, keys::edit).await })
    }
}

impl Drop for PostgresKeys {
    fn drop(&mut self) {
        if let Some(Ok((runtime, _))) = self.engine.take() {
            runtime.shutdown_background();
        }
    }
}

impl KeyStore for PostgresKeys {
    fn list(&self, status: KeyStatus) -> Result<Vec<MinionId>> {
        self.run(|store| async move {
            let found = store
                .database
                .query("SELECT minion FROM keys WHERE status = $1", &[&keys::name(status)])
                .await?;
            each(found, |row| rows::id(row, 0))
        })
    }

    fn get(&self, status: KeyStatus, id: &MinionId) -> Result<Option<PublicKey>> {
        let (id, select) =
            (id.clone(), "SELECT minion, status, key FROM keys WHERE minion = $1 AND status = $2");
        self.run(|store| async move {
            let found = store.database.query(select, &[&&*id, &keys::name(status)]).await?;
            found.first().map(|row| Ok(keys::read(row)?.2)).transpose()
        })
    }

    fn put(&self, status: KeyStatus, id: &MinionId, key: &PublicKey) -> Result<()> {
        self.edit(id, Vec::new(), Some((status, key)))
    }

    fn rename(&self, _id: &MinionId, _from: KeyStatus, _to: KeyStatus) -> Result<bool> {
        Ok(false)
    }

    fn remove(&self, status: KeyStatus, id: &MinionId) -> Result<()> {
        self.edit(id, vec![status], None)
    }

    fn refile(&self, id: &MinionId, key: &PublicKey, from: KeyStatus, to: KeyStatus) -> Result<()> {
        self.edit(
            id,
            vec![from, KeyStatus::Accepted, KeyStatus::Rejected, KeyStatus::Pending],
            Some((to, key)),
        )
    }

    /// Masters follow the store's changes instead.
    fn stamp(&self, _status: KeyStatus, _id: &MinionId) -> Option<Stamp> {
        None
    }

    fn revision(&self) -> u64 {
        0
    }

    fn pin(&self, id: &MinionId, key: &PublicKey) -> Result<()> {
        let pin = (id.clone(), key.clone());
        self.run(|store| async move { store.committer.together(pin, 0, keys::pin).await })
    }

    fn is_pinned(&self, id: &MinionId, key: &PublicKey) -> Result<bool> {
        let (id, key, select) =
            (id.clone(), key.clone(), "SELECT 1 FROM pins WHERE minion = $1 AND key = $2");
        self.run(
            |store| async move { Ok(!store.database.query(select, &[&&*id, &key.der()]).await?.is_empty()) },
        )
    }

    fn unpin(&self, id: &MinionId) -> Result<()> {
        let (id, delete) = (id.to_string(), "DELETE FROM pins WHERE minion = $1");
        self.run(|store| async move { store.committer.statement(delete, vec![Box::new(id)]).await.map(drop) })
    }
}
