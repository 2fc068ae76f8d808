//! The accepted minions, in memory: their keys, grains, pillar and connections.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use brine_protocol::{MinionId, PublicKey};
use brine_value::{Data, Result, bail};

use crate::store::MinionRecord;
use crate::{Connection, Peer};

/// A minion's daemon and each `salt-call` on it have one.
const MAX_CONNECTIONS: usize = 256;

pub(crate) struct Roster(Mutex<BTreeMap<MinionId, Member>>);

pub(crate) struct Member {
    record: MinionRecord,
    connections: Vec<Arc<dyn Connection>>,
    /// The connection that takes jobs.
    route: Option<Arc<dyn Connection>>,
}

impl Member {
    fn new(record: MinionRecord) -> Self {
        Self { record, connections: Vec::new(), route: None }
    }

    fn open_route(&self) -> Option<&Arc<dyn Connection>> {
        self.route.as_ref().filter(|route| route.is_open())
    }

    /// Routes jobs to `connection`, or nowhere, and closes any other that had them.
    pub fn set_route(&mut self, connection: Option<&Arc<dyn Connection>>) {
        if let Some(former) = std::mem::replace(&mut self.route, connection.cloned()) {
            former.close();
        }
    }

    pub fn mine(&self) -> &Data {
        &self.record.mine
    }

    /// Returns the minion's record if this is news.
    pub fn set_mine(&mut self, mine: Data) -> Option<MinionRecord> {
        let former = std::mem::replace(&mut self.record.mine, mine);
        (former != self.record.mine).then(|| self.record.clone())
    }

    /// Takes in what the minion reported, and returns its record if that is news.
    pub fn update(&mut self, grains: Data, pillar: Option<Data>) -> Option<MinionRecord> {
        let pillar = pillar.unwrap_or_else(|| self.record.pillar.clone());
        if (&grains, &pillar) == (&self.record.grains, &self.record.pillar) {
            return None;
        }
        (self.record.grains, self.record.pillar) = (grains, pillar);
        Some(self.record.clone())
    }
}

/// A minion as it was when a target was matched.
pub(crate) struct Candidate {
    pub record: MinionRecord,
    pub route: Option<Arc<dyn Connection>>,
}

impl Roster {
    pub fn new(records: Vec<MinionRecord>) -> Self {
        Self(Mutex::new(records.into_iter().map(|record| (record.id.clone(), Member::new(record))).collect()))
    }

    /// Adds a minion of which nothing is known but its key, unless the id is taken.
    pub fn add(&self, id: &MinionId, key: &PublicKey) {
        self.members().entry(id.clone()).or_insert_with(|| {
            Member::new(MinionRecord {
                id: id.clone(),
                key: key.clone(),
                grains: Data::None,
                pillar: Data::None,
                mine: Data::None,
            })
        });
    }

    /// Forgets a minion and ends its connections.
    pub fn remove(&self, id: &MinionId) {
        let member = self.members().remove(id);
        member.iter().flat_map(|member| &member.connections).for_each(|connection| connection.close());
    }

    pub fn key(&self, id: &MinionId) -> Option<PublicKey> {
        self.members().get(id).map(|member| member.record.key.clone())
    }

    pub fn ids(&self) -> Vec<MinionId> {
        self.members().keys().cloned().collect()
    }

    pub fn count(&self) -> usize {
        self.members().len()
    }

    pub fn is_connected(&self, id: &MinionId) -> bool {
        self.members().get(id).and_then(Member::open_route).is_some()
    }

    pub fn candidates(&self) -> Vec<Candidate> {
        let candidate = |member: &Member| Candidate {
            record: member.record.clone(),
            route: member.open_route().cloned(),
        };
        self.members().values().map(candidate).collect()
    }

    pub fn add_connection(&self, peer: &Peer) -> Result<()> {
        self.with_member(peer, |member| {
            member.connections.retain(|connection| connection.is_open());
            if member.connections.len() >= MAX_CONNECTIONS {
                bail!(Limit, "Minion {} already has {MAX_CONNECTIONS} connections", peer.id());
            }
            member.connections.push(peer.connection().clone());
            Ok(())
        })?
    }

    /// Works on the peer's own entry. It fails once the id is no longer the peer's.
    pub fn with_member<T>(&self, peer: &Peer, work: impl FnOnce(&mut Member) -> T) -> Result<T> {
        match self.members().get_mut(peer.id()) {
            Some(member) if member.record.key == *peer.key() => Ok(work(member)),
            _ => bail!(Execution, "The key of minion {} is not accepted", peer.id()),
        }
    }

    fn members(&self) -> MutexGuard<'_, BTreeMap<MinionId, Member>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
