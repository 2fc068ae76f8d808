//! The master: keys, jobs, files and pillar for a fleet. It knows no wire format and no SQL.
//!
//! A transport proves a minion's key, calls [`Master::sign_in`], and passes each request of the resulting
//! [`Peer`] to [`Master::handle`]. The operator's commands come through [`Master::execute`].

mod access;
mod allowance;
mod batch;
mod bus;
mod cache;
mod cluster;
mod commands;
mod delivery;
mod drift;
mod files;
mod finders;
mod jobs;
mod keys;
mod likeness;
mod links;
pub mod metrics;
mod mine;
mod news;
mod pillar;
mod pillar_cache;
mod pool;
mod procession;
mod publications;
mod recent;
mod requests;
mod revocation;
mod roster;
mod runners;
mod secrets;
mod sharing;
pub mod store;
mod survey;
mod syndics;
mod upkeep;
mod uploads;
mod vault;
mod watchers;

use std::pin::Pin;
use std::sync::{Arc, OnceLock};

use brine_protocol::JobOrder;
use brine_runtime::Node;
use brine_value::Result;

pub use access::{Operator, Peer, has_users};
pub use allowance::Share;
pub use bus::{Follower, Occurrence, Reader, Readers};
pub use cluster::secrets_proof;
pub use files::Files;
pub use jobs::{JidClock, jid_at};
pub use keys::{KeyStatus, KeyStore, MAX_PENDING_KEYS, SignIn, Stamp};
pub use likeness::comparable;
pub use mine::{mine_answer, mine_readers};
pub use pillar::{compile_pillar, compile_with_secrets};
pub use pool::off_thread;
pub use procession::{Place, Procession};
pub use requests::state_settings;
pub use runners::Run;
pub use store::Store;
pub use syndics::KEY_PREFIX as RELAYED_KEY_PREFIX;

/// The result of an operation behind a trait object.
pub type Eventually<'a, T> = Pin<Box<dyn Future<Output = Result<T>> + Send + 'a>>;

/// A job on its way to its targets. However many they are, a transport encodes it once.
pub struct Parcel {
    pub order: JobOrder,
    pub encoded: OnceLock<Result<Vec<u8>>>,
}

impl Parcel {
    pub fn new(order: JobOrder) -> Arc<Self> {
        Arc::new(Self { order, encoded: OnceLock::new() })
    }
}

/// The way to one minion, which a transport provides. None of its methods waits.
pub trait Connection: Send + Sync {
    /// Queues a job. `false` means that the minion will not get it.
    fn send(&self, job: &Arc<Parcel>) -> bool;

    fn close(&self);

    fn is_open(&self) -> bool;

    /// When the minion last sent anything, in seconds since 1970.
    fn last_heard(&self) -> i64;

    /// Whether it is on Brine's own link.
    fn is_native(&self) -> bool;

    /// Whether it goes through a syndic.
    fn is_relayed(&self) -> bool {
        false
    }
}

pub struct Master {
    /// The master's settings and file server. A minion's pillar is rendered on a copy of it.
    node: Node,
    store: Arc<dyn Store>,
    gate: access::Gate,
    bus: bus::Bus,
    cluster: cluster::Cluster,
    duties: commands::Duties,
    started: std::time::Instant,
    keys: keys::Keys,
    allowances: allowance::Allowances,
    publications: publications::Publications,
    metrics: metrics::Metrics,
    roster: roster::Roster,
    syndics: syndics::Syndics,
    watchers: watchers::Watchers,
    jids: jobs::JidClock,
    recent_jobs: recent::RecentJobs,
    files: files::Files,
    pillar_pool: pool::Pool,
    pillar_cache: pillar_cache::PillarCache,
    runner_pool: pool::Pool,
    vault: Arc<vault::Vault>,
    finders: secrets::Finders,
}

impl Master {
    /// A master that knows what the store remembers of the minions whose keys are still accepted.
    pub async fn start(node: Node, store: Arc<dyn Store>, keys: Arc<dyn KeyStore>) -> Result<Arc<Self>> {
        let records = if store.shared().is_some() { Vec::new() } else { store.minions().await? };
        let master = Self {
            roster: roster::Roster::new(records),
            cluster: cluster::Cluster::default(),
            gate: access::Gate::new(&node.config)?,
            bus: bus::Bus::start(store.clone(), &node.config),
            duties: commands::Duties::default(),
            started: std::time::Instant::now(),
            files: files::Files::new(&node),
            pillar_cache: pillar_cache::PillarCache::new(&node.config)?,
            pillar_pool: pillar::pool(&node.config),
            runner_pool: runners::pool(),
            vault: Arc::new(vault::Vault::new(&node.config)),
            finders: secrets::Finders::default(),
            keys: keys::Keys::new(keys, &node.config),
            allowances: allowance::Allowances::default(),
            publications: publications::Publications::new(),
            metrics: metrics::Metrics::default(),
            syndics: syndics::Syndics::new(&node.config)?,
            watchers: watchers::Watchers::default(),
            jids: jobs::JidClock::default(),
            recent_jobs: recent::RecentJobs::default(),
            node,
            store,
        };
        let master = Arc::new(master);
        if let Some(shared) = master.store.shared() {
            master.join_cluster(shared).await?;
            return Ok(master);
        }
        master.refresh_keys().await?;
        master.roster.restore_sightings(master.store.sightings().await?);
        master.report_interrupted_runners().await?;
        master.resume_batches().await?;
        Ok(master)
    }

    pub fn node(&self) -> &Node {
        &self.node
    }

    pub fn store(&self) -> &Arc<dyn Store> {
        &self.store
    }
}

/// Seconds since 1970.
pub fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

/// Microseconds since 1970.
pub fn microseconds() -> i64 {
    jiff::Timestamp::now().as_microsecond()
}
