//! What a store does besides, when several masters share it.

use std::hash::{Hash, Hasher};
use std::net::SocketAddr;
use std::time::Duration;

use brine_protocol::{Bytes, Jid, JobOrder, JobRecord, MinionId, PublicKey};
use brine_value::{Error, Result, Str};
use serde::{Deserialize, Serialize};

use super::{Inventory, MinionRecord, OpenTarget, TargetStatus, Via};
use crate::{Eventually, KeyStatus};

/// One master's time in the cluster, from joining until it leaves or is expelled. No number is used twice.
pub type Instance = i64;

/// Writes take effect one after another, across all masters. Those of an instance that has been expelled are refused.
/// Once a heartbeat has failed, every other operation fails at once, until one succeeds.
pub trait SharedStore: Send + Sync {
    /// Fails, with the cause, while the store is away.
    fn check(&self) -> Result<()>;

    /// Notes how an attempt to act on the changes went. Once those, or writes, have failed for some seconds, heartbeats
    /// fail too: a master that cannot work must not pass for one that can.
    fn note_following(&self, failure: Option<&Error>);

    /// For what all masters must have alike. Gives the first value that was offered under the name.
    fn agree(&self, name: &'static str, value: Vec<u8>) -> Eventually<'_, Vec<u8>>;

    /// Makes this a new instance, and gives that with the position of the newest change.
    fn join(&self, name: Str) -> Eventually<'_, (Instance, i64)>;

    /// As if this instance were expelled.
    fn leave(&self) -> Eventually<'_, ()>;

    /// Says that this instance lives, and has acted on the changes up to `position`. Gives the others, or `None` if
    /// it has been expelled.
    fn beat(&self, position: i64, address: Option<SocketAddr>) -> Eventually<'_, Option<Vec<Colleague>>>;

    /// Ends the instances that have been silent so long, with their leases and their minions' presence.
    fn expel(&self, silence: Duration) -> Eventually<'_, ()>;

    /// Takes over the open batches and runners of the instances that have ended.
    fn adopt(&self) -> Eventually<'_, Vec<JobRecord>>;

    /// Says what this instance serves, in place of what it said before.
    fn publish_trees(&self, digests: Vec<u8>, files: Vec<u8>) -> Eventually<'_, ()>;

    /// What the present instances have published, oldest instance first.
    fn trees(&self, with_files: bool) -> Eventually<'_, Vec<Published>>;

    /// Ends when there may be new changes or events. It can miss some.
    fn woken(&self) -> Eventually<'_, ()>;

    fn newest_change(&self) -> Eventually<'_, i64>;

    /// A page of the commits after a position, oldest first. None ever appears behind one that has been read.
    fn changes(&self, after: i64) -> Eventually<'_, Vec<Commit>>;

    /// Tells the other masters of a change that is in no table.
    fn announce(&self, topic: Topic, ids: Vec<MinionId>) -> Eventually<'_, ()>;

    /// Removes the changes that all have read, and records that belong to no key.
    fn tidy(&self) -> Eventually<'_, ()>;

    /// Notes a minion's presence, and settles its open targets by [`Arrival::judge`], in one step. Lists those that
    /// changed, or gives `None` if it is overtaken or its key is not accepted.
    fn arrive(&self, arrival: Arrival) -> Eventually<'_, Option<Vec<(Jid, TargetStatus)>>>;

    /// Ends the presence of minions on this instance, unless it is by a later connection than the one given.
    fn depart(&self, connections: Vec<(MinionId, i64)>) -> Eventually<'_, ()>;

    fn presence(&self, ids: Vec<MinionId>) -> Eventually<'_, Vec<Presence>>;

    /// Marks as sent the targets that are queued, in time, and present by that connection. Gives them, in order.
    fn claim(&self, wanted: Vec<Claim>, now: i64) -> Eventually<'_, Vec<(JobOrder, Vec<MinionId>)>>;

    /// Keeps these released targets of a batch from being sent it, or sent it again.
    fn take_back(&self, jid: Jid, ids: Vec<MinionId>) -> Eventually<'_, ()>;

    /// How many targets a batch has released that ended undelivered.
    fn missed(&self, jid: Jid) -> Eventually<'_, u64>;

    /// Those of a job's targets that are past being sent.
    fn moved_on(&self, jid: Jid, ids: Vec<MinionId>) -> Eventually<'_, Vec<MinionId>>;

    /// Gives the ids that are nobody's to a syndic, under the key that stands for its minions, or takes back those that
    /// it has. Such a key counts as accepted here but is not in the `KeyStore`, and gives way to one that is accepted there.
    fn relay_ids(&self, ids: Vec<MinionId>, key: PublicKey, is_given: bool) -> Eventually<'_, ()>;

    /// Ends the presence of these minions on every instance.
    fn evict(&self, ids: Vec<MinionId>) -> Eventually<'_, ()>;

    /// The keys of these ids, or of all.
    fn keys(&self, ids: Option<Vec<MinionId>>) -> Eventually<'_, Vec<(MinionId, KeyStatus, PublicKey)>>;

    fn records(&self, ids: Vec<MinionId>) -> Eventually<'_, Vec<MinionRecord>>;

    /// Has these minions' records outlast their keys' next withdrawal.
    fn preserve(&self, ids: Vec<MinionId>) -> Eventually<'_, ()>;
}

/// A job, and targets of it with the ways to them.
pub type Claim = (Jid, Vec<(MinionId, Via)>);

/// Another master, as its last heartbeat left it.
#[derive(Clone, Debug)]
pub struct Colleague {
    pub instance: Instance,
    pub name: Str,
    /// By the store's clock.
    pub silence: Duration,
    pub position: i64,
    /// Where it takes minions, if that is known.
    pub host: Option<String>,
    pub port: Option<u16>,
}

/// What a master serves, packed.
pub struct Published {
    pub instance: Instance,
    pub name: Str,
    pub digests: Vec<u8>,
    pub files: Option<Vec<u8>>,
}

/// What has changed. The tables say how.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Topic {
    Keys,
    Pins,
    Records,
    Presence,
    /// Their cached pillars are to go.
    Pillars,
    /// An instance has ended.
    Masters,
    /// These targets can be claimed.
    Queued(Jid),
    /// These targets have the job. One that connects again says so anew.
    Confirmed(Jid),
    /// These targets have returned or been given up.
    Targets(Jid),
    /// The job was stopped, and taken back from these targets.
    Withdrawn(Jid),
    /// From this target, for whoever waits for the job. It is in no table.
    Aside(Jid, Sealed),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sealed(pub Bytes);

impl Hash for Sealed {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.0.len().hash(hasher);
        self.0.0.last_chunk::<16>().hash(hasher);
    }
}

pub struct Commit {
    pub position: i64,
    pub author: Instance,
    pub changes: Vec<(Topic, Vec<MinionId>)>,
}

/// A connection that takes a minion's jobs. A minion has at most one on each instance.
#[derive(Clone, Debug, PartialEq)]
pub struct Presence {
    pub id: MinionId,
    pub instance: Instance,
    pub connection: i64,
    pub is_native: bool,
    /// See [`Inventory::sole_since`].
    pub sole_since: Option<i64>,
}

#[derive(Clone)]
pub struct Arrival {
    pub id: MinionId,
    pub key: PublicKey,
    pub connection: i64,
    pub is_native: bool,
    pub inventory: Inventory,
}

/// The connection that a target was sent by.
#[derive(Clone, Copy, Debug)]
pub struct Passage {
    pub instance: Option<Instance>,
    pub sole_since: Option<i64>,
}

impl Arrival {
    /// A request that was held up on its way must not displace the connection that followed it.
    pub fn is_overtaken(&self, present: &[Presence]) -> bool {
        let own = self.inventory.sole_since;
        own.is_some() && present.iter().any(|other| other.sole_since > own)
    }

    /// The minion's silence about a job shows that it never started only if the job's connection was closed before the
    /// minion spoke. `here` is the instance that it has arrived at, and `present` where it was.
    pub fn judge(
        &self,
        target: OpenTarget,
        way: Passage,
        here: Instance,
        present: &[Presence],
    ) -> TargetStatus {
        let inventory = &self.inventory;
        let is_closed = match inventory.sole_since {
            Some(_) => way.sole_since <= inventory.sole_since,
            None => way.instance == Some(here),
        };
        let is_on_its_way = inventory.sole_since.is_none()
            && inventory.spool == target.spool
            && present.iter().any(|other| Some(other.instance) == way.instance)
            && !(inventory.kept.contains(&target.jid) || inventory.lost.contains(&target.jid));
        match (is_closed, is_on_its_way) {
            (true, _) => inventory.judge(&target),
            (false, true) => target.status,
            (false, false) => inventory.judge(&OpenTarget { spool: None, ..target }),
        }
    }
}
