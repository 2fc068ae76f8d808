//! The jobs on their way to one syndic, and the connections of the minions behind it.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use brine_protocol::syndic::Wave;
use brine_protocol::{Jid, MinionId};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::{Connection, Parcel};

/// A syndic that falls this far behind is disconnected.
const MAX_WAVES: usize = 65_536;

pub(super) struct Outbox {
    connection: Arc<dyn Connection>,
    queue: Mutex<Queue>,
    pub filled: Notify,
}

#[derive(Default)]
struct Queue {
    waves: VecDeque<(Arc<Parcel>, Vec<MinionId>)>,
    /// How many have left. Waves are numbered from 1.
    taken: u64,
    /// The number of each waiting job's last wave.
    latest: HashMap<Jid, u64>,
    recalled: Vec<MinionId>,
}

/// The way to one minion through its syndic.
pub(super) struct Behind {
    id: MinionId,
    outbox: Arc<Outbox>,
    is_native: bool,
    closed_at: OnceLock<i64>,
    /// The number of the wave that has its last job.
    last_wave: AtomicU64,
}

impl Outbox {
    pub fn new(connection: Arc<dyn Connection>) -> Arc<Self> {
        Arc::new(Self { connection, queue: Mutex::default(), filled: Notify::new() })
    }

    pub fn way_to(self: &Arc<Self>, id: MinionId, is_native: bool) -> Arc<dyn Connection> {
        let (outbox, closed_at, last_wave) = (self.clone(), OnceLock::new(), AtomicU64::new(0));
        Arc::new(Behind { id, outbox, is_native, closed_at, last_wave })
    }

    pub fn recall(&self, ids: Vec<MinionId>) {
        self.queue.lock().recalled.extend(ids);
        self.filled.notify_one();
    }

    pub fn take_recalled(&self) -> Vec<MinionId> {
        std::mem::take(&mut self.queue.lock().recalled)
    }

    /// The oldest wave, if it is wanted.
    pub fn take_if(&self, is_wanted: impl FnOnce(&Wave) -> bool) -> Option<Wave> {
        let mut queue = self.queue.lock();
        let (parcel, ids) = queue.waves.front()?;
        let wave = Some(Wave { order: parcel.order.clone(), ids: ids.clone() }).filter(is_wanted)?;
        queue.waves.pop_front();
        queue.taken += 1;
        if queue.latest.get(&wave.order.jid) == Some(&queue.taken) {
            queue.latest.remove(&wave.order.jid);
        }
        Some(wave)
    }
}

impl Connection for Behind {
    /// The minion joins a wave of the same job, unless that would overtake an earlier job of its own.
    fn send(&self, job: &Arc<Parcel>) -> bool {
        let queue = &mut *self.outbox.queue.lock();
        if queue.waves.len() >= MAX_WAVES {
            self.outbox.connection.close();
        }
        if !self.is_open() {
            return false;
        }
        let latest = queue.latest.entry(job.order.jid.clone()).or_default();
        if *latest <= self.last_wave.load(Ordering::Relaxed) {
            queue.waves.push_back((job.clone(), Vec::new()));
            *latest = queue.taken + queue.waves.len() as u64;
            self.outbox.filled.notify_one();
        }
        queue.waves[(*latest - queue.taken - 1) as usize].1.push(self.id.clone());
        self.last_wave.store(*latest, Ordering::Relaxed);
        true
    }

    fn close(&self) {
        _ = self.closed_at.set(self.outbox.connection.last_heard());
    }

    fn is_open(&self) -> bool {
        self.closed_at.get().is_none() && self.outbox.connection.is_open()
    }

    fn last_heard(&self) -> i64 {
        self.closed_at.get().copied().unwrap_or_else(|| self.outbox.connection.last_heard())
    }

    fn is_native(&self) -> bool {
        self.is_native
    }

    fn is_relayed(&self) -> bool {
        true
    }
}
