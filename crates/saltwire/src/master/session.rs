//! What is kept of a Salt minion from its first proven request until the master ends its connections.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Weak};

use brine_master::{Connection, Parcel, Peer};
use brine_protocol::{MinionId, PublicKey, Reply, Request};
use brine_value::{Result, bail};
use parking_lot::Mutex;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore, watch};

use super::Service;
use super::environment::StandingEnvironment;
use super::events::Greetings;
use super::files::Pushes;
use super::peers::Publications;
use super::publisher::Route;
use super::tracking::OpenJobs;

/// Each of a minion's processes has a few.
const MAX_CONNECTIONS: usize = 256;
const MAX_AT_WORK: usize = 16;
const MAX_ADDRESSES: usize = 100_000;

pub(super) struct Session {
    pub peer: Peer,
    pub key: PublicKey,
    pub line: Arc<Line>,
    pub jobs: Arc<Mutex<OpenJobs>>,
    pub greetings: Mutex<Greetings>,
    pub pushes: Mutex<Pushes>,
    pub publications: Mutex<Publications>,
    /// Told when a probe has made the minion report its grains.
    pub introduced: Notify,
    pub pillarenv: Mutex<StandingEnvironment>,
    route: Mutex<Weak<Route>>,
    connections: Arc<Semaphore>,
    work: Arc<Semaphore>,
}

#[derive(Default)]
pub(super) struct Sessions {
    by_id: Mutex<HashMap<MinionId, Arc<Session>>>,
    /// The minion that last proved itself from each address.
    by_address: Mutex<HashMap<IpAddr, MinionId>>,
}

/// The master's handle on connections that take no jobs.
#[derive(Default)]
pub(super) struct Line {
    closing: watch::Sender<bool>,
}

impl Line {
    /// For a sign-in, after which nothing stays to wait for the operator.
    pub fn closed() -> Arc<dyn Connection> {
        let line = Self::default();
        line.close();
        Arc::new(line)
    }

    /// Fails once the master has closed it.
    pub async fn until_closed<T>(&self) -> Result<T> {
        drop(self.closing.subscribe().wait_for(|is_closed| *is_closed).await);
        bail!(Cancelled, "The master closed it")
    }
}

impl Connection for Line {
    fn send(&self, _job: &Arc<Parcel>) -> bool {
        false
    }

    fn close(&self) {
        self.closing.send_replace(true);
    }

    fn is_open(&self) -> bool {
        !*self.closing.borrow()
    }

    fn last_heard(&self) -> i64 {
        0
    }

    fn is_native(&self) -> bool {
        false
    }
}

impl Session {
    pub fn id(&self) -> &MinionId {
        self.peer.id()
    }

    /// The way for its jobs, while it has one.
    pub fn route(&self) -> Option<Arc<Route>> {
        self.route.lock().upgrade().filter(|route| route.is_open())
    }

    pub fn set_route(&self, route: &Arc<Route>) {
        *self.route.lock() = Arc::downgrade(route);
    }

    pub async fn place_to_work(&self) -> Option<OwnedSemaphorePermit> {
        self.work.clone().acquire_owned().await.ok()
    }

    pub fn place_to_connect(&self) -> Result<OwnedSemaphorePermit> {
        let Ok(place) = self.connections.clone().try_acquire_owned() else {
            bail!(Limit, "Minion {} already has {MAX_CONNECTIONS} connections", self.id());
        };
        Ok(place)
    }
}

impl Sessions {
    pub fn get(&self, id: &MinionId) -> Option<Arc<Session>> {
        self.by_id.lock().get(id).filter(|session| session.line.is_open()).cloned()
    }

    /// Also forgets those that have ended.
    pub fn all(&self) -> Vec<Arc<Session>> {
        let mut all = self.by_id.lock();
        all.retain(|_, session| session.line.is_open());
        all.values().cloned().collect()
    }

    pub fn last_at(&self, address: IpAddr) -> Option<Arc<Session>> {
        let id = self.by_address.lock().get(&address).cloned()?;
        self.get(&id)
    }

    pub fn note_address(&self, address: IpAddr, id: &MinionId) {
        let mut all = self.by_address.lock();
        if all.len() >= MAX_ADDRESSES {
            all.clear();
        }
        all.insert(address, id.clone());
    }
}

impl Service {
    /// For a minion that has just proved `key`.
    pub(super) async fn session(&self, id: &MinionId, key: PublicKey) -> Result<Arc<Session>> {
        if let Some(session) = self.sessions.get(id).filter(|session| session.key == key) {
            return Ok(session);
        }
        let line = Arc::new(Line::default());
        let session = Arc::new(Session {
            peer: self.master.admit_proven(id.clone(), key.clone(), line.clone()).await?,
            key,
            line,
            jobs: Arc::default(),
            greetings: Mutex::default(),
            pushes: Mutex::default(),
            publications: Mutex::default(),
            introduced: Notify::new(),
            pillarenv: Mutex::default(),
            route: Mutex::default(),
            connections: Arc::new(Semaphore::new(MAX_CONNECTIONS)),
            work: Arc::new(Semaphore::new(MAX_AT_WORK)),
        });
        let mut all = self.sessions.by_id.lock();
        // Two of the minion's processes may have got here together.
        if let Some(first) = all.get(id).filter(|first| first.line.is_open() && first.key == session.key) {
            session.line.close();
            return Ok(first.clone());
        }
        all.insert(id.clone(), session.clone());
        Ok(session)
    }

    pub(super) async fn ask(&self, session: &Session, request: Request) -> Reply {
        self.master.handle(&session.peer, request).await
    }

    /// For a request that has nothing to give back.
    pub(super) async fn tell(&self, session: &Session, request: Request) -> Result<()> {
        match self.ask(session, request).await {
            Reply::Done {} => Ok(()),
            other => other.unexpected(),
        }
    }
}
