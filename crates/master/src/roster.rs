//! The accepted minions, in memory: their keys, grains, pillar and connections.

mod shared;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use brine_protocol::{MinionId, PublicKey};
use brine_value::{Data, Result, bail};
use parking_lot::{Mutex, MutexGuard};

use crate::sharing::sharing;
use crate::store::{MinionRecord, Via};
use crate::{Connection, Peer};

/// A minion's daemon and each `salt-call` on it have one.
const MAX_CONNECTIONS: usize = 256;
/// How far to look, each way, for a minion whose grains are known.
const NEIGHBOURS: usize = 64;

#[derive(Default)]
pub(crate) struct Roster {
    members: Mutex<BTreeMap<MinionId, Member>>,
    removals: AtomicU64,
}

pub(crate) struct Member {
    record: MinionRecord,
    /// Each with its number, which rises in the order that they signed in.
    connections: Vec<(i64, Arc<dyn Connection>)>,
    connections_made: i64,
    /// The number of the last connection that asked for jobs.
    newest_route: i64,
    route: Option<Route>,
    /// While it is connected to another master of the cluster.
    elsewhere: Option<Route>,
    /// As of the last route but this one.
    last_seen: Option<i64>,
    arrivals: Arc<tokio::sync::Mutex<()>>,
    renders: Arc<tokio::sync::Mutex<()>>,
}

/// The connection that takes a minion's jobs.
#[derive(Clone)]
pub(crate) struct Route {
    pub connection: Arc<dyn Connection>,
    pub via: Via,
}

impl Member {
    fn new(record: MinionRecord) -> Self {
        Self {
            record,
            connections: Vec::new(),
            connections_made: 0,
            newest_route: 0,
            route: None,
            elsewhere: None,
            last_seen: None,
            arrivals: Arc::default(),
            renders: Arc::default(),
        }
    }

    fn open_route(&self) -> Option<&Route> {
        self.route.as_ref().filter(|route| route.connection.is_open()).or(self.elsewhere.as_ref())
    }

    fn last_seen(&self) -> Option<i64> {
        let routes = self.route.iter().chain(&self.elsewhere);
        routes.map(|route| route.connection.last_heard()).max().max(self.last_seen)
    }

    fn candidate(&self) -> Candidate {
        Candidate {
            record: self.record.clone(),
            route: self.open_route().cloned(),
            last_seen: self.last_seen(),
        }
    }

    /// Held while one of the minion's connections is being given its jobs.
    pub fn arrivals(&self) -> Arc<tokio::sync::Mutex<()>> {
        self.arrivals.clone()
    }

    /// Held while the secrets of one render are added to the minion's.
    pub fn renders(&self) -> Arc<tokio::sync::Mutex<()>> {
        self.renders.clone()
    }

    /// Closes the route, and gives one through `connection` that is not in use yet. A request that a stalled
    /// connection delivers late must not displace the connection that followed it.
    pub fn begin_route(&mut self, connection: &Arc<dyn Connection>, spool: Option<i64>) -> Result<Route> {
        let known = self.connections.iter().find(|(_, known)| Arc::ptr_eq(known, connection));
        let Some(&(number, _)) = known.filter(|(number, _)| *number > self.newest_route) else {
            bail!(Cancelled, "The connection has had its turn at taking jobs");
        };
        (self.newest_route, self.last_seen) = (number, self.last_seen());
        if let Some(former) = self.route.take() {
            former.connection.close();
        }
        Ok(Route { connection: connection.clone(), via: Via { connection: number, spool } })
    }

    pub fn set_route(&mut self, route: Route) {
        self.route = Some(route);
    }

    pub fn close_other_links(&self) {
        let others = self.connections.iter().filter(|(_, connection)| !connection.is_native());
        others.for_each(|(_, connection)| connection.close());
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
    pub route: Option<Route>,
    pub last_seen: Option<i64>,
}

impl Roster {
    pub fn new(records: Vec<MinionRecord>) -> Self {
        let roster = Self::default();
        for record in records {
            let (grains, pillar) = roster.compacted(&record.id, record.grains, Some(record.pillar));
            roster.restore(MinionRecord { grains, pillar: pillar.unwrap_or_default(), ..record });
        }
        roster
    }

    /// The same grains and pillar, sharing memory with those of a minion whose id is close. Such minions are
    /// mostly alike, and these two are most of what a master holds of each.
    pub fn compacted(&self, id: &MinionId, grains: Data, pillar: Option<Data>) -> (Data, Option<Data>) {
        let members = self.members();
        let close = members
            .range(..id.clone())
            .rev()
            .take(NEIGHBOURS)
            .chain(members.range(id.clone()..).take(NEIGHBOURS));
        let model = close.map(|(_, member)| &member.record).find(|record| record.grains.is_true()).cloned();
        drop(members);
        match model {
            Some(model) => {
                (sharing(&grains, &model.grains), pillar.map(|pillar| sharing(&pillar, &model.pillar)))
            }
            None => (grains, pillar),
        }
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

    /// Takes back a minion that was removed.
    pub fn restore(&self, record: MinionRecord) {
        self.members().entry(record.id.clone()).or_insert_with(|| Member::new(record));
    }

    /// Forgets a minion and ends its connections.
    pub fn remove(&self, id: &MinionId) -> Option<MinionRecord> {
        let member = self.members().remove(id)?;
        self.removals.fetch_add(1, Ordering::SeqCst);
        member.connections.iter().for_each(|(_, connection)| connection.close());
        Some(member.record)
    }

    pub fn removals(&self) -> u64 {
        self.removals.load(Ordering::SeqCst)
    }

    /// Changes what is kept of a minion, and returns its record if that is news.
    pub fn edit(&self, id: &MinionId, change: impl FnOnce(&mut MinionRecord)) -> Option<MinionRecord> {
        let mut members = self.members();
        let record = &mut members.get_mut(id)?.record;
        let former = record.clone();
        change(record);
        (*record != former).then(|| record.clone())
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

    pub fn route(&self, id: &MinionId) -> Option<Route> {
        self.members().get(id)?.open_route().cloned()
    }

    /// In seconds since 1970.
    pub fn last_seen(&self, id: &MinionId) -> Option<i64> {
        self.members().get(id)?.last_seen()
    }

    pub fn sightings(&self) -> Vec<(MinionId, i64)> {
        let members = self.members();
        let own = members.iter().filter(|(_, member)| member.elsewhere.is_none());
        own.filter_map(|(id, member)| Some((id.clone(), member.last_seen()?))).collect()
    }

    pub fn restore_sightings(&self, sightings: Vec<(MinionId, i64)>) {
        let mut members = self.members();
        for (id, seen) in sightings {
            members.entry(id).and_modify(|member| member.last_seen = Some(seen));
        }
    }

    pub fn candidate(&self, id: &MinionId) -> Option<Candidate> {
        self.members().get(id).map(Member::candidate)
    }

    pub fn candidates(&self) -> Vec<Candidate> {
        self.members().values().map(Member::candidate).collect()
    }

    /// One part of each pillar that has it. It copies nothing else.
    pub fn in_pillars<T: Clone>(&self, part: impl Fn(&Data) -> Option<&T>) -> Vec<T> {
        self.members().values().filter_map(|member| part(&member.record.pillar).cloned()).collect()
    }

    /// The keys that are wanted. It copies nothing of the other minions.
    pub fn keys_where(&self, is_wanted: impl Fn(&PublicKey) -> bool) -> Vec<(MinionId, PublicKey)> {
        let members = self.members();
        let wanted = members.iter().filter(|(_, member)| is_wanted(&member.record.key));
        wanted.map(|(id, member)| (id.clone(), member.record.key.clone())).collect()
    }

    pub fn add_connection(&self, peer: &Peer) -> Result<()> {
        self.with_member(peer, |member| {
            member.connections.retain(|(_, connection)| connection.is_open());
            if member.connections.len() >= MAX_CONNECTIONS {
                bail!(Limit, "Minion {} already has {MAX_CONNECTIONS} connections", peer.id());
            }
            member.connections_made += 1;
            member.connections.push((member.connections_made, peer.connection().clone()));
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
        self.members.lock()
    }
}
