//! Who is in the cluster. An instance that falls silent is expelled by another, and joins anew if it still lives.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use brine_value::{Error, ErrorKind, Result};
use tokio::time::{Instant, sleep, timeout};

use crate::store::SharedStore;
use crate::{Master, now};

pub(super) const HEARTBEAT: Duration = Duration::from_secs(1);
/// Longer than a heartbeat takes to fail, so a master has stopped working before its work can pass on.
pub(super) const SILENCE_LIMIT: Duration = Duration::from_secs(10);
const TIDYING: Duration = Duration::from_secs(30);
const TIME_TO_LEAVE: Duration = Duration::from_secs(2);

/// Shows which `secrets.key` a master has, and nothing of it. The key is made if there is none.
pub fn secrets_proof(config: &brine_config::Config) -> Result<Vec<u8>> {
    Ok(crate::vault::Vault::new(config).seal(&"cluster")?.0.to_vec())
}

impl Master {
    /// It ends once the roster has been read. The master then keeps up with the cluster by itself.
    pub(crate) async fn join_cluster(self: &Arc<Self>, shared: &dyn SharedStore) -> Result<()> {
        let proof = secrets_proof(&self.node.config)?;
        if shared.agree("secrets.key", proof.clone()).await? != proof {
            let hint =
                format!("copy it from another master to {}", self.node.config.path("pki_dir").display());
            return Err(Error::new(ErrorKind::Config, "This master's secrets.key is not its cluster's")
                .with_hint(hint));
        }
        let (mut position, master) = (self.join(shared).await?, self.clone());
        tokio::spawn(async move {
            let Some(shared) = master.store.shared() else { return };
            loop {
                master.take_part(shared, position).await;
                position = master.rejoin(shared).await;
            }
        });
        drop(self.cluster.position.subscribe().wait_for(Option::is_some).await);
        Ok(())
    }

    /// Hands this master's work on at once, as it stops.
    pub async fn leave_cluster(&self) {
        let Some(shared) = self.store.shared() else { return };
        self.cluster.instance.store(0, Ordering::SeqCst);
        if !matches!(timeout(TIME_TO_LEAVE, shared.leave()).await, Ok(Ok(()))) {
            log::warn!("The cluster could not be told that this master is stopping");
        }
    }

    async fn join(&self, shared: &dyn SharedStore) -> Result<i64> {
        let (instance, position) = shared.join(self.node.id.clone()).await?;
        self.cluster.instance.store(instance, Ordering::SeqCst);
        log::info!("This master has joined its cluster, as instance {instance}");
        Ok(position)
    }

    /// It ends once this instance has been expelled.
    async fn take_part(self: &Arc<Self>, shared: &dyn SharedStore, position: i64) {
        tokio::select! {
            () = self.keep_beating(shared, position) => {}
            never = self.follow_changes(shared, position) => match never {},
            never = self.keep_house(shared) => match never {},
        }
    }

    /// The others have taken over its work, and no longer know where its minions are.
    async fn rejoin(&self, shared: &dyn SharedStore) -> i64 {
        if self.instance() == 0 {
            return std::future::pending().await;
        }
        log::warn!("This master was expelled from its cluster for being silent, and joins it anew");
        self.cluster.position.send_replace(None);
        self.cluster.tenure.send_replace(());
        self.dismiss_minions();
        self.cluster.routes.lock().clear();
        self.cluster.unsaved.lock().clear();
        loop {
            match self.join(shared).await {
                Ok(position) => {
                    self.note_outage();
                    return position;
                }
                Err(error) => log::error!("{error}"),
            }
            sleep(HEARTBEAT).await;
        }
    }

    async fn keep_beating(self: &Arc<Self>, shared: &dyn SharedStore, mut reported: i64) {
        let (cluster, mut witness, mut is_away) = (&self.cluster, Witness::new(), false);
        loop {
            let position = *cluster.position.borrow();
            if cluster.holds.load(Ordering::SeqCst) == 0 {
                reported = position.unwrap_or(reported);
            }
            match shared.beat(reported, cluster.address.get().copied()).await {
                Ok(None) => return,
                Ok(Some(colleagues)) => {
                    if std::mem::take(&mut is_away) {
                        log::warn!("The cluster's database is back");
                        self.note_outage();
                        cluster.look_now.notify_one();
                    }
                    if witness.note_beat() && colleagues.iter().any(|it| it.silence >= SILENCE_LIMIT) {
                        tokio::spawn(self.clone().expel_the_silent());
                    }
                    cluster.colleagues.send_replace(colleagues);
                }
                Err(error) => {
                    witness = Witness::new();
                    self.note_outage();
                    if !std::mem::replace(&mut is_away, true) {
                        log::error!("{error}");
                    }
                }
            }
            drop(timeout(HEARTBEAT, cluster.beat_now.notified()).await);
        }
    }

    fn note_outage(&self) {
        self.cluster.last_outage.store(now(), Ordering::Relaxed);
    }

    async fn expel_the_silent(self: Arc<Self>) {
        let Some(shared) = self.store.shared() else { return };
        for silent in self.colleagues().iter().filter(|it| it.silence >= SILENCE_LIMIT) {
            log::warn!(
                "The master {} (instance {}) is silent, and is expelled",
                silent.name,
                silent.instance
            );
        }
        self.rest_after(shared.expel(SILENCE_LIMIT).await).await;
    }

    async fn keep_house(&self, shared: &dyn SharedStore) -> Infallible {
        let mut last_tidied = Instant::now();
        loop {
            sleep(crate::watchers::PRESENCE_CHECK).await;
            self.rest_after(self.note_departures(shared).await).await;
            self.rest_after(self.save_the_unsaved().await).await;
            if last_tidied.elapsed() > TIDYING {
                last_tidied = Instant::now();
                self.rest_after(shared.tidy().await).await;
            }
        }
    }
}

/// After an outage of the store every master has been silent. Only one that has had the store throughout another's
/// silence may hold that against it.
struct Witness {
    since: Option<Instant>,
    last_beat: Instant,
}

impl Witness {
    fn new() -> Self {
        Self { since: None, last_beat: Instant::now() }
    }

    /// Whether it may expel.
    fn note_beat(&mut self) -> bool {
        if std::mem::replace(&mut self.last_beat, Instant::now()).elapsed() > SILENCE_LIMIT / 2 {
            self.since = None;
        }
        self.since.get_or_insert(self.last_beat).elapsed() >= SILENCE_LIMIT
    }
}
