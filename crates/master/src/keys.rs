//! Minions' keys: who is let in, who waits, and what follows when the operator changes them.

mod autosign;
mod judge;
mod shared;
mod store;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use brine_config::Config;
use brine_protocol::link::{Admission, Hello};
use brine_protocol::{MinionId, PublicKey};
use brine_value::Result;
use tokio::sync::{Mutex, RwLock, watch};
use tokio::time::{Instant, sleep};

use self::autosign::Autosign;
use self::judge::{Policy, judge};
pub use self::store::{KeyStatus, KeyStore, Stamp};
use crate::pool::off_thread;
use crate::store::MinionRecord;
use crate::{Connection, Master, Peer};

/// Anyone who can reach the port can add one, so they must not fill the disk. It also bounds the keys
/// that `autoreject_file` files.
pub const MAX_PENDING_KEYS: usize = 10_000;

/// New keys that are judged at once, each waiting for the disk.
const DESKS: usize = 16;
const TIME_TO_ARRIVE: Duration = Duration::from_secs(5);
const ARRIVAL_CHECK: Duration = Duration::from_millis(5);

pub enum SignIn {
    Accepted(Peer),
    NotAccepted(Admission),
}

pub(crate) struct Keys {
    store: Arc<dyn KeyStore>,
    autosign: Arc<Autosign>,
    /// The accepted keys' files as they were last read. Held from reading the store until the roster
    /// agrees with it: shared for one key, and exclusively for all.
    stamps: RwLock<Arc<Stamps>>,
    /// One id always comes to the same desk.
    desks: Vec<Mutex<()>>,
    desk_hasher: RandomState,
    pending: watch::Sender<BTreeSet<MinionId>>,
    notes: parking_lot::Mutex<Notes>,
}

type Stamps = HashMap<MinionId, Option<Stamp>>;

#[derive(Default)]
struct Notes {
    /// A connection of each pending minion.
    waiting: BTreeMap<MinionId, Arc<dyn Connection>>,
    rejected: BTreeSet<MinionId>,
    /// The minions whose data is to outlast their keys' next withdrawal.
    to_preserve: BTreeSet<MinionId>,
    preserved: BTreeMap<MinionId, MinionRecord>,
}

/// The store at one moment.
struct Survey {
    pending: BTreeSet<MinionId>,
    rejected: BTreeSet<MinionId>,
    accepted: Stamps,
    /// The accepted keys that may differ from the last survey's.
    changed: Vec<(MinionId, PublicKey)>,
}

impl Keys {
    pub fn new(store: Arc<dyn KeyStore>, config: &Arc<Config>) -> Self {
        // `max_minions` is exact only if keys are accepted one at a time.
        let desks = if config.flag("max_minions") { 1 } else { DESKS };
        Self {
            store,
            autosign: Arc::new(Autosign::new(config.clone())),
            stamps: RwLock::default(),
            desks: (0..desks).map(|_| Mutex::default()).collect(),
            desk_hasher: RandomState::new(),
            pending: watch::Sender::default(),
            notes: Default::default(),
        }
    }

    pub async fn with_store<T: Send + 'static>(
        &self,
        work: impl FnOnce(&dyn KeyStore) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let store = self.store.clone();
        off_thread(move || work(&*store)).await
    }

    pub fn pending_count(&self) -> usize {
        self.pending.borrow().len()
    }

    fn note_pending(&self, id: &MinionId, connection: &Arc<dyn Connection>) {
        let waiting = &mut self.notes.lock().waiting;
        // A `salt-call` comes and goes, and must not hide the daemon that is waiting.
        if !waiting.get(id).is_some_and(|earlier| earlier.is_open()) {
            waiting.insert(id.clone(), connection.clone());
        }
        // An addition ends nobody's wait, so it wakes nobody.
        self.pending.send_if_modified(|pending| {
            pending.insert(id.clone());
            false
        });
    }

    fn note_rejected(&self, id: &MinionId) {
        let rejected = &mut self.notes.lock().rejected;
        if rejected.len() < MAX_PENDING_KEYS {
            rejected.insert(id.clone());
        }
    }
}

impl Master {
    /// Decides on a minion that has proved `key`. One that is known to be accepted waits for no disk.
    pub async fn sign_in(
        &self,
        hello: &Hello,
        key: &PublicKey,
        connection: Arc<dyn Connection>,
    ) -> Result<SignIn> {
        match self.judge_key(hello, key, &connection).await? {
            Admission::Accepted => {
                self.admit_minion(hello.id.clone(), key.clone(), connection).map(SignIn::Accepted)
            }
            admission => Ok(SignIn::NotAccepted(admission)),
        }
    }

    pub(crate) async fn judge_key(
        &self,
        hello: &Hello,
        key: &PublicKey,
        connection: &Arc<dyn Connection>,
    ) -> Result<Admission> {
        // A minion that is turned away tries another master.
        self.check_cluster()?;
        let id = &hello.id;
        let admission = if self.roster.key(id).as_ref() == Some(key) {
            Admission::Accepted
        } else {
            self.decide(hello, key, connection).await?
        };
        self.metrics.count_sign_in(admission);
        self.announce_sign_in(id, key, admission);
        match admission {
            Admission::Accepted => log::info!("Authentication accepted from {id}"),
            Admission::Pending => log::info!("The key of {id} is pending; accept it with salt-key"),
            Admission::Rejected => log::info!("Public key rejected for {id}"),
            Admission::Denied => {
                log::error!("Authentication attempt from {id} failed, the public keys did not match")
            }
            Admission::Full => log::warn!("The key of {id} was turned away: there is no room for more keys"),
        }
        Ok(admission)
    }

    async fn decide(
        &self,
        hello: &Hello,
        key: &PublicKey,
        connection: &Arc<dyn Connection>,
    ) -> Result<Admission> {
        let (keys, id) = (&self.keys, &hello.id);
        let _desk = keys.desks[keys.desk_hasher.hash_one(id) as usize % keys.desks.len()].lock().await;
        let _no_refresh = keys.stamps.read().await;
        let (policy, autosign, claim) =
            (self.key_policy(), keys.autosign.clone(), (hello.clone(), key.clone()));
        let admission =
            keys.with_store(move |store| judge(store, &autosign, (&claim.0, &claim.1), policy)).await?;
        match admission {
            Admission::Accepted => self.enroll(id, key).await?,
            Admission::Pending => keys.note_pending(id, connection),
            Admission::Rejected => keys.note_rejected(id),
            Admission::Denied | Admission::Full => {}
        }
        Ok(admission)
    }

    fn key_policy(&self) -> Policy {
        let max_minions = self.node.config.int("max_minions").filter(|&most| most > 0);
        let pending = self.keys.pending_count();
        Policy {
            open_mode: self.node.config.flag("open_mode"),
            room_to_accept: max_minions.is_none_or(|most| (self.roster.count() as i64) < most),
            room_to_wait: pending < MAX_PENDING_KEYS,
            room_to_reject: self.keys.notes.lock().rejected.len() < MAX_PENDING_KEYS,
        }
    }

    /// Waits while the key of `id` is pending. `false` means that it was deleted with no decision.
    pub async fn await_decision(&self, id: &MinionId) -> Result<bool> {
        drop(self.keys.pending.subscribe().wait_for(|pending| !pending.contains(id)).await);
        Ok(self.roster.key(id).is_some() || self.keys.notes.lock().rejected.contains(id))
    }

    pub(crate) async fn preserve_minions(&self, ids: Vec<MinionId>) -> Result<()> {
        let accepted: Vec<_> = ids.into_iter().filter(|id| self.roster.key(id).is_some()).collect();
        if let Some(shared) = self.store.shared() {
            return shared.preserve(accepted).await;
        }
        self.keys.notes.lock().to_preserve.extend(accepted);
        Ok(())
    }

    /// Also gives the minions that were waiting a moment to get ready, so that a script can accept a key
    /// and send a job in the next line.
    pub(crate) async fn act_on_keys(&self) -> Result<()> {
        if let Some(shared) = self.store.shared() {
            return self.await_everyone(shared).await;
        }
        self.refresh_keys().await?;
        self.await_arrivals().await;
        Ok(())
    }

    pub(crate) async fn await_arrivals(&self) {
        let is_accepted = |id: &MinionId, _: &mut _| self.roster.key(id).is_some();
        let mut arriving: Vec<_> = self.keys.notes.lock().waiting.extract_if(.., is_accepted).collect();
        let deadline = Instant::now() + TIME_TO_ARRIVE;
        while !arriving.is_empty() && Instant::now() < deadline {
            sleep(ARRIVAL_CHECK).await;
            arriving.retain(|(id, connection)| connection.is_open() && !self.roster.is_connected(id));
        }
    }

    /// Brings the roster and the waiting minions into line with the key store, reading only changed keys.
    pub(crate) async fn refresh_keys(&self) -> Result<()> {
        if self.is_in_cluster() {
            // Its keys come as changes.
            let autosign = self.keys.autosign.clone();
            return off_thread(move || {
                autosign.remove_expired_stubs();
                Ok(())
            })
            .await;
        }
        let mut stamps = self.keys.stamps.write().await;
        // Taken, so that after a failure all are read.
        let (known, autosign) = (std::mem::take(&mut *stamps), self.keys.autosign.clone());
        let look = move |store: &dyn KeyStore| {
            autosign.remove_expired_stubs();
            survey(store, &known)
        };
        let Survey { pending, rejected, accepted, changed } = self.keys.with_store(look).await?;
        for id in
            self.roster.ids().iter().filter(|id| !accepted.contains_key(*id) && !self.is_behind_syndic(id))
        {
            self.withdraw_key(id).await?;
        }
        for (id, key) in &changed {
            self.enroll(id, key).await?;
        }
        self.review_syndics(true).await?;
        *stamps = Arc::new(accepted);
        let mut notes = self.keys.notes.lock();
        notes.waiting.retain(|_, connection| connection.is_open());
        notes.rejected = rejected;
        self.keys.pending.send_replace(pending);
        Ok(())
    }

    /// Makes `key` the holder of `id`. Whoever held it before is cut off, and leaves nothing to inherit.
    async fn enroll(&self, id: &MinionId, key: &PublicKey) -> Result<()> {
        if self.roster.key(id).is_some_and(|former| former != *key) {
            self.withdraw_key(id).await?;
        }
        let preserved = self.keys.notes.lock().preserved.remove(id);
        match preserved {
            Some(record) if record.key == *key => self.roster.restore(record),
            Some(_) => self.store.forget_minion(id.clone()).await?,
            None => {}
        }
        self.roster.add(id, key);
        Ok(())
    }

    pub(crate) async fn withdraw_key(&self, id: &MinionId) -> Result<()> {
        log::info!("The key of {id} was withdrawn");
        let record = self.roster.remove(id);
        self.remove_files_of(id).await.unwrap_or_else(|error| log::error!("{error}"));
        if self.is_in_cluster() {
            return Ok(());
        }
        self.give_up_jobs(id).await?;
        let former = id.clone();
        let unpinned = self.keys.with_store(move |store| store.unpin(&former)).await;
        unpinned.unwrap_or_else(|error| log::error!("{error}"));
        let was_marked = self.keys.notes.lock().to_preserve.remove(id);
        match record.filter(|_| was_marked || self.node.config.flag("preserve_minion_cache")) {
            Some(record) => drop(self.keys.notes.lock().preserved.insert(id.clone(), record)),
            None => self.store.forget_minion(id.clone()).await?,
        }
        Ok(())
    }
}

/// A key that is both accepted and rejected is rejected, as it is at sign-in.
fn survey(store: &dyn KeyStore, known: &Stamps) -> Result<Survey> {
    let pending = store.list(KeyStatus::Pending)?.into_iter().collect();
    let listed = store.list(KeyStatus::Accepted)?;
    let rejected: BTreeSet<_> = store.list(KeyStatus::Rejected)?.into_iter().collect();
    let (mut accepted, mut changed) = (Stamps::new(), Vec::new());
    for id in listed.into_iter().filter(|id| !rejected.contains(id)) {
        let stamp = store.stamp(KeyStatus::Accepted, &id);
        if stamp.is_none() || known.get(&id) != Some(&stamp) {
            let Some(key) = store.get(KeyStatus::Accepted, &id)? else { continue };
            changed.push((id.clone(), key));
        }
        accepted.insert(id, stamp);
    }
    Ok(Survey { pending, rejected, accepted, changed })
}
