//! Minions' keys: who is let in, who waits, and what follows when the operator changes them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use brine_protocol::link::Admission;
use brine_protocol::{MinionId, PublicKey};
use brine_value::{Result, bail};
use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, sleep};

use crate::pool::off_thread;
use crate::{Connection, Master, Peer};

/// Anyone who can reach the port can add one, so they must not fill the disk.
pub const MAX_PENDING_KEYS: usize = 10_000;

const TIME_TO_ARRIVE: Duration = Duration::from_secs(5);
const ARRIVAL_CHECK: Duration = Duration::from_millis(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyStatus {
    Accepted,
    Pending,
    Rejected,
    /// Offered for an id that already had another key.
    Denied,
}

/// Where the keys are kept. Its methods may block, and others may change it at any time.
pub trait KeyStore: Send + Sync {
    fn list(&self, status: KeyStatus) -> Result<Vec<MinionId>>;

    /// An entry that holds no key gives an empty one, which no minion can prove.
    fn get(&self, status: KeyStatus, id: &MinionId) -> Result<Option<PublicKey>>;

    fn put(&self, status: KeyStatus, id: &MinionId, key: &PublicKey) -> Result<()>;

    fn remove(&self, status: KeyStatus, id: &MinionId) -> Result<()>;

    /// A number that is cheap to get, and differs once keys have been added, moved or removed.
    fn revision(&self) -> u64;
}

/// Accepts or rejects a key, in place of any other that the id has. It takes the key that the operator
/// was asked about, since a denied one can be replaced by anyone meanwhile.
pub fn move_key(
    store: &dyn KeyStore,
    id: &MinionId,
    key: &PublicKey,
    from: KeyStatus,
    to: KeyStatus,
) -> Result<()> {
    if key.der().is_empty() {
        bail!(Value, "Unable to accept invalid key for {id}.");
    }
    store.put(to, id, key)?;
    let others = [from, KeyStatus::Accepted, KeyStatus::Rejected, KeyStatus::Pending];
    others.into_iter().filter(|&status| status != to).try_for_each(|status| store.remove(status, id))
}

pub enum SignIn {
    Accepted(Peer),
    NotAccepted(Admission),
}

pub(crate) struct Keys {
    store: Arc<dyn KeyStore>,
    /// A connection of each pending minion. The lock is held from reading the store until the
    /// roster agrees with it.
    waiting: Mutex<BTreeMap<MinionId, Arc<dyn Connection>>>,
    pending: watch::Sender<BTreeSet<MinionId>>,
}

impl Keys {
    pub fn new(store: Arc<dyn KeyStore>) -> Self {
        Self { store, waiting: Mutex::default(), pending: watch::Sender::default() }
    }

    pub async fn with_store<T: Send + 'static>(
        &self,
        work: impl FnOnce(&dyn KeyStore) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let store = self.store.clone();
        off_thread(move || work(&*store)).await
    }
}

/// What may happen to a key that has not been accepted before.
#[derive(Clone, Copy)]
struct Policy {
    auto_accept: bool,
    room_to_accept: bool,
    room_to_wait: bool,
}

impl Master {
    /// Decides on a minion that has proved `key` and claims `id`.
    pub async fn sign_in(
        &self,
        id: &MinionId,
        key: &PublicKey,
        connection: Arc<dyn Connection>,
    ) -> Result<SignIn> {
        let mut waiting = self.keys.waiting.lock().await;
        let max_minions = self.node.config.int("max_minions").filter(|&most| most > 0);
        let policy = Policy {
            auto_accept: self.node.config.flag("auto_accept"),
            room_to_accept: max_minions.is_none_or(|most| (self.roster.count() as i64) < most),
            room_to_wait: self.keys.pending.borrow().len() < MAX_PENDING_KEYS,
        };
        let claim = (id.clone(), key.clone());
        let admission = self.keys.with_store(move |store| judge(store, &claim.0, &claim.1, policy)).await?;
        match admission {
            Admission::Accepted => {
                self.enroll(id, Some(key)).await?;
                log::info!("Authentication accepted from {id}");
                return self.admit_minion(id.clone(), key.clone(), connection).map(SignIn::Accepted);
            }
            Admission::Pending => {
                log::info!("The key of {id} is pending; accept it with salt-key");
                // A `salt-call` comes and goes, and must not hide the daemon that is waiting.
                if !waiting.get(id).is_some_and(|earlier| earlier.is_open()) {
                    waiting.insert(id.clone(), connection);
                }
                // An addition ends nobody's wait, so it wakes nobody.
                self.keys.pending.send_if_modified(|pending| {
                    pending.insert(id.clone());
                    false
                });
            }
            Admission::Rejected => log::info!("Public key rejected for {id}"),
            Admission::Denied => {
                log::error!("Authentication attempt from {id} failed, the public keys did not match")
            }
            Admission::Full => log::warn!("The key of {id} was turned away: there is no room for more keys"),
        }
        Ok(SignIn::NotAccepted(admission))
    }

    /// Waits while the key of `id` is pending. `false` means that it was deleted with no decision.
    pub async fn await_decision(&self, id: &MinionId) -> Result<bool> {
        drop(self.keys.pending.subscribe().wait_for(|pending| !pending.contains(id)).await);
        let id = id.clone();
        let is_decided = move |store: &dyn KeyStore| {
            Ok(store.get(KeyStatus::Accepted, &id)?.or(store.get(KeyStatus::Rejected, &id)?).is_some())
        };
        self.keys.with_store(is_decided).await
    }

    /// Also gives the minions that were waiting a moment to get ready, so that a script can accept a key
    /// and send a job in the next line.
    pub(crate) async fn act_on_keys(&self) -> Result<()> {
        self.refresh_keys().await?;
        let is_accepted = |id: &MinionId, _: &mut _| self.roster.key(id).is_some();
        let mut arriving: Vec<_> = self.keys.waiting.lock().await.extract_if(.., is_accepted).collect();
        let deadline = Instant::now() + TIME_TO_ARRIVE;
        while !arriving.is_empty() && Instant::now() < deadline {
            sleep(ARRIVAL_CHECK).await;
            arriving.retain(|(id, connection)| connection.is_open() && !self.roster.is_connected(id));
        }
        Ok(())
    }

    /// Brings the roster and the waiting minions into line with the key store.
    pub(crate) async fn refresh_keys(&self) -> Result<()> {
        let mut waiting = self.keys.waiting.lock().await;
        waiting.retain(|_, connection| connection.is_open());
        let read = |store: &dyn KeyStore| Ok((store.list(KeyStatus::Pending)?, accepted_keys(store)?));
        let (pending, accepted) = self.keys.with_store(read).await?;
        for id in self.roster.ids().iter().filter(|id| !accepted.contains_key(*id)) {
            self.enroll(id, None).await?;
        }
        for (id, key) in &accepted {
            self.enroll(id, Some(key)).await?;
        }
        self.keys.pending.send_replace(pending.into_iter().collect());
        Ok(())
    }

    /// Makes `key` the holder of `id`. Whoever held it before is cut off, and leaves nothing to inherit.
    async fn enroll(&self, id: &MinionId, key: Option<&PublicKey>) -> Result<()> {
        if self.roster.key(id).is_some_and(|former| Some(&former) != key) {
            log::info!("The key of {id} was withdrawn");
            self.roster.remove(id);
            self.give_up_jobs(id).await?;
            self.store.forget_minion(id.clone()).await?;
            self.remove_files_of(id).await.unwrap_or_else(|error| log::error!("{error}"));
        }
        if let Some(key) = key {
            self.roster.add(id, key);
        }
        Ok(())
    }
}

/// A key that is both accepted and rejected is rejected, as it is at sign-in.
fn accepted_keys(store: &dyn KeyStore) -> Result<BTreeMap<MinionId, PublicKey>> {
    let mut keys = BTreeMap::new();
    for id in store.list(KeyStatus::Accepted)? {
        keys.extend(store.get(KeyStatus::Accepted, &id)?.map(|key| (id, key)));
    }
    for id in store.list(KeyStatus::Rejected)? {
        keys.remove(&id);
    }
    Ok(keys)
}

/// Decides on a key, and files it accordingly.
fn judge(store: &dyn KeyStore, id: &MinionId, key: &PublicKey, policy: Policy) -> Result<Admission> {
    // A key leaves the pending ones last, so in this order one that is being moved is never missed.
    let pending = store.get(KeyStatus::Pending, id)?;
    let accepted = store.get(KeyStatus::Accepted, id)?;
    if store.get(KeyStatus::Rejected, id)?.is_some() {
        return Ok(Admission::Rejected);
    }
    if accepted.as_ref().or(pending.as_ref()).is_some_and(|known| known != key) {
        store.put(KeyStatus::Denied, id, key)?;
        return Ok(Admission::Denied);
    }
    if accepted.is_some() {
        return Ok(Admission::Accepted);
    }
    if !policy.room_to_accept {
        return Ok(Admission::Full);
    }
    if policy.auto_accept {
        store.put(KeyStatus::Accepted, id, key)?;
        store.remove(KeyStatus::Pending, id)?;
        return Ok(Admission::Accepted);
    }
    if pending.is_none() {
        if !policy.room_to_wait {
            return Ok(Admission::Full);
        }
        store.put(KeyStatus::Pending, id, key)?;
    }
    Ok(Admission::Pending)
}
