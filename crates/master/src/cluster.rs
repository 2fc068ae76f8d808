//! A master among others that share its store. The tables are all that the masters have in common.
//!
//! Each is an instance with a heartbeat ([`membership`]). It keeps its roster current from the store's changes
//! ([`changes`]), claims the jobs of the minions that it holds ([`routes`]), learns from the tables what became of the
//! jobs that it waits for ([`waiting`]), and carries on where an instance has ended ([`takeover`]).

mod asides;
mod changes;
mod drift;
mod membership;
mod records;
mod routes;
mod takeover;
mod waiting;

use std::collections::{HashMap, HashSet};
use std::net::SocketAddr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering};
use std::time::Duration;

use brine_protocol::{Jid, MinionId};
use brine_value::{ErrorKind, Result, bail};
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::time::sleep;

pub use self::membership::secrets_proof;
use self::routes::Announced;
pub(crate) use self::takeover::TIME_TO_FAIL_OVER;
use crate::store::{Colleague, Instance};
use crate::{Master, now};

const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(250);

/// Idle in a master that has its store to itself.
#[derive(Default)]
pub(crate) struct Cluster {
    instance: AtomicI64,
    address: OnceLock<SocketAddr>,
    /// It changes when this instance is expelled.
    tenure: watch::Sender<()>,
    /// It changes when any instance has ended.
    vacancies: watch::Sender<()>,
    colleagues: watch::Sender<Vec<Colleague>>,
    /// When a colleague was last found to have ended, in seconds since 1970.
    last_vacancy: AtomicI64,
    /// When the last of its minions had been marked as away.
    vacancy_read: AtomicI64,
    /// When this master was last without the store, or outside the cluster.
    last_outage: AtomicI64,
    /// Of the last change that has been acted on. `None` until the roster has been read.
    position: watch::Sender<Option<i64>>,
    /// While there are any, the others are not told that the position has moved.
    holds: AtomicUsize,
    beat_now: Notify,
    look_now: Notify,
    routes: Mutex<HashMap<MinionId, Announced>>,
    /// Targets whose news may have gone by before they were awaited.
    to_recheck: Mutex<Vec<(Jid, Vec<MinionId>)>>,
    /// No news has gone by of the targets of any later job.
    latest_heard_of: Mutex<Option<Jid>>,
    /// Records that the store failed to take.
    unsaved: Mutex<HashSet<MinionId>>,
    /// Records that another master wrote while this one may have been writing them too.
    contested: Mutex<HashSet<MinionId>>,
}

/// The present instance's right to go on with its work. It never ends for a master on its own.
#[derive(Clone)]
pub(crate) struct Tenure(watch::Receiver<()>);

impl Tenure {
    pub async fn ended(&self) {
        drop(self.0.clone().changed().await);
    }

    pub fn has_ended(&self) -> bool {
        self.0.has_changed().unwrap_or(true)
    }
}

impl Master {
    pub fn is_in_cluster(&self) -> bool {
        self.store.shared().is_some()
    }

    /// Fails, with the cause, while this master cannot work with the rest of its cluster.
    pub fn check_cluster(&self) -> Result<()> {
        let Some(shared) = self.store.shared() else { return Ok(()) };
        shared.check()?;
        if self.cluster.position.borrow().is_none() {
            bail!(Os, "This master is still joining its cluster");
        }
        Ok(())
    }

    /// Waits until [`Self::check_cluster`] passes.
    pub async fn await_cluster(&self) {
        while self.check_cluster().is_err() {
            sleep(PAUSE_AFTER_FAILURE).await;
        }
    }

    pub fn instance(&self) -> Instance {
        self.cluster.instance.load(Ordering::SeqCst)
    }

    /// The other masters, as they were when this one last had the store.
    pub fn colleagues(&self) -> Vec<Colleague> {
        self.cluster.colleagues.borrow().clone()
    }

    /// Tells the other masters where this one takes minions.
    pub fn advertise(&self, address: SocketAddr) {
        _ = self.cluster.address.set(address);
        self.cluster.beat_now.notify_one();
    }

    /// Sends every minion away, to look for another master.
    pub fn dismiss_minions(&self) {
        self.roster.close_all();
    }

    /// For how long minions have been able to sign in.
    pub(crate) fn time_in_service(&self) -> Duration {
        let since_outage = now() - self.cluster.last_outage.load(Ordering::Relaxed);
        self.started.elapsed().min(Duration::from_secs(since_outage.max(0) as u64))
    }

    pub(crate) fn tenure(&self) -> Tenure {
        Tenure(self.cluster.tenure.subscribe())
    }

    /// It changes when a lease may have come free.
    pub(crate) fn vacancies(&self) -> watch::Receiver<()> {
        self.cluster.vacancies.subscribe()
    }

    /// For a step of work that has begun. In a cluster it is tried until the store is back, or the tenure ends.
    pub(crate) async fn insist<T, F: Future<Output = Result<T>>>(&self, step: impl Fn() -> F) -> Result<T> {
        let tenure = self.tenure();
        loop {
            match step().await {
                Err(error) if error.kind() == ErrorKind::Os && self.is_in_cluster() => {
                    sleep(PAUSE_AFTER_FAILURE).await;
                    if tenure.has_ended() {
                        return Err(error);
                    }
                }
                outcome => return outcome,
            }
        }
    }

    /// An outage is logged once, by the heartbeat.
    async fn rest_after(&self, outcome: Result<()>) {
        let Err(error) = outcome else { return };
        sleep(PAUSE_AFTER_FAILURE).await;
        if self.store.shared().is_some_and(|shared| shared.check().is_ok()) {
            log::error!("{error}");
        }
    }
}
