//! The jobs that a minion has taken and whose returns the master has not yet stored.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};

use brine_host::Cancel;
use brine_protocol::{Jid, JobOrder, JobReturn, frame};
use brine_runtime::Node;
use brine_value::{Result, bail};
use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore, SemaphorePermit, watch};

use crate::attendant;
use crate::spool::Entry;

const MAX_RUNNING: usize = 1000;
/// With so many jobs unsettled, or so many bytes of returns, the minion starts no more.
const MAX_JOBS: usize = 10_000;
const MAX_RETURN_BYTES: usize = 256 << 20;
/// As many as Salt's minion remembers.
const REMEMBERED_OFFERS: usize = 100;
const FINISHED: u32 = 0;

pub(crate) struct Jobs {
    table: watch::Sender<BTreeMap<Jid, Arc<RunningJob>>>,
    places: Semaphore,
    return_bytes: AtomicUsize,
    /// The latest jobs that were offered to all and that this minion took.
    offers_taken: Mutex<VecDeque<Jid>>,
}

pub(crate) struct RunningJob {
    pub order: JobOrder,
    pub entry: Entry,
    pub cancel: Cancel,
    in_worker: bool,
    killed: Notify,
    pid: AtomicU32,
    return_bytes: AtomicUsize,
}

impl Jobs {
    pub fn new(node: &Node) -> Self {
        let most = node.config.int("process_count_max").and_then(|most| usize::try_from(most).ok());
        let most = attendant::of(node).map_or(most, |_| Some(1));
        let places =
            Semaphore::new(most.filter(|most| (1..MAX_RUNNING).contains(most)).unwrap_or(MAX_RUNNING));
        Self {
            table: watch::Sender::default(),
            places,
            return_bytes: AtomicUsize::new(0),
            offers_taken: Mutex::default(),
        }
    }

    pub fn has(&self, jid: &Jid) -> bool {
        self.table.borrow().contains_key(jid)
    }

    /// `false` if the minion has taken it before, as from another master.
    pub fn take_offer(&self, jid: &Jid) -> bool {
        let mut taken = self.offers_taken.lock();
        if taken.contains(jid) {
            return false;
        }
        taken.truncate(REMEMBERED_OFFERS - 1);
        taken.push_front(jid.clone());
        true
    }

    pub fn check_room(&self) -> Result<()> {
        let (count, bytes) = (self.table.borrow().len(), self.return_bytes.load(Ordering::Relaxed));
        if count >= MAX_JOBS || bytes >= MAX_RETURN_BYTES {
            bail!(
                Limit,
                "The job was not run: the minion's spool is full, with {count} jobs and {bytes} bytes"
            );
        }
        Ok(())
    }

    pub fn add(&self, order: JobOrder, entry: Entry, in_worker: bool) -> Arc<RunningJob> {
        let job = Arc::new(RunningJob {
            order,
            entry,
            cancel: Cancel::default(),
            in_worker,
            killed: Notify::new(),
            pid: AtomicU32::new(std::process::id()),
            return_bytes: AtomicUsize::new(0),
        });
        self.table.send_modify(|table| drop(table.insert(job.order.jid.clone(), job.clone())));
        job
    }

    pub fn finish(&self, job: &RunningJob, result: &JobReturn) {
        let bytes = frame::packed_size(result).unwrap_or_default();
        job.set_pid(FINISHED);
        job.return_bytes.store(bytes, Ordering::Relaxed);
        self.return_bytes.fetch_add(bytes, Ordering::Relaxed);
    }

    pub fn remove(&self, job: &RunningJob) {
        job.entry.remove();
        self.return_bytes.fetch_sub(job.return_bytes.load(Ordering::Relaxed), Ordering::Relaxed);
        self.table.send_modify(|table| drop(table.remove(&job.order.jid)));
    }

    /// The right to run, for as long as it is held. Jobs that manage other jobs need none, and a job that
    /// is killed while it waits gives up.
    pub async fn place(&self, node: &Node, job: &RunningJob) -> Result<Option<SemaphorePermit<'_>>> {
        let attendant = attendant::for_call(node, &job.order.call);
        if attendant.is_none() && job.order.call.functions().all(|function| function.starts_with("saltutil."))
        {
            return Ok(None);
        }
        let turn = async {
            let place = self.places.acquire().await.ok();
            if let Some(attendant) = attendant {
                attendant.prepared().await;
            }
            place
        };
        tokio::select! {
            biased;
            place = turn => Ok(place),
            () = job.killed() => bail!(Cancelled, "The job was cancelled before it started"),
        }
    }

    /// Waits until a job comes or goes.
    pub async fn changed(&self) {
        drop(self.table.subscribe().changed().await);
    }

    pub fn jids(&self) -> Vec<Jid> {
        self.table.borrow().keys().cloned().collect()
    }

    /// Those still at work, oldest first.
    pub fn running(&self) -> Vec<Arc<RunningJob>> {
        self.table.borrow().values().filter(|job| job.pid() != FINISHED).cloned().collect()
    }

    /// Cancels the jobs that would die with the process, and waits until they have returned.
    pub async fn stop_threads(&self) {
        self.running().iter().filter(|job| !job.in_worker).for_each(|job| job.kill());
        let is_awaited = |job: &Arc<RunningJob>| !job.in_worker || job.pid() == FINISHED;
        drop(self.table.subscribe().wait_for(|table| !table.values().any(is_awaited)).await);
    }
}

impl RunningJob {
    /// The process that is running it.
    pub fn pid(&self) -> u32 {
        self.pid.load(Ordering::Relaxed)
    }

    pub fn set_pid(&self, pid: u32) {
        self.pid.store(pid, Ordering::Relaxed);
    }

    pub fn kill(&self) {
        self.cancel.cancel();
        self.killed.notify_one();
    }

    pub async fn killed(&self) {
        self.killed.notified().await;
    }
}
