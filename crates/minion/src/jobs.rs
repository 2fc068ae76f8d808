//! The jobs that a minion has taken and whose returns the master has not yet stored.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use brine_host::Cancel;
use brine_protocol::{Jid, JobOrder};
use brine_value::{Error, ErrorKind, Result};
use tokio::sync::{Notify, Semaphore, SemaphorePermit, watch};

const MAX_RUNNING: usize = 1000;
const FINISHED: u32 = 0;

pub(crate) struct Jobs {
    table: watch::Sender<BTreeMap<Jid, Arc<RunningJob>>>,
    places: Semaphore,
}

pub(crate) struct RunningJob {
    pub order: JobOrder,
    pub cancel: Cancel,
    in_worker: bool,
    killed: Notify,
    pid: AtomicU32,
}

impl Default for Jobs {
    fn default() -> Self {
        Self { table: watch::Sender::default(), places: Semaphore::new(MAX_RUNNING) }
    }
}

impl Jobs {
    /// `None` for a job that the minion has already.
    pub fn add(&self, order: JobOrder, in_worker: bool) -> Option<Arc<RunningJob>> {
        if self.table.borrow().contains_key(&order.jid) {
            return None;
        }
        let pid = AtomicU32::new(std::process::id());
        let job =
            Arc::new(RunningJob { order, cancel: Cancel::default(), in_worker, killed: Notify::new(), pid });
        self.table.send_modify(|table| drop(table.insert(job.order.jid.clone(), job.clone())));
        Some(job)
    }

    pub fn remove(&self, jid: &Jid) {
        self.table.send_modify(|table| drop(table.remove(jid)));
    }

    /// The right to run, for as long as it is held.
    pub fn place(&self) -> Result<SemaphorePermit<'_>> {
        let full =
            |_| Error::new(ErrorKind::Limit, format!("The minion is already running {MAX_RUNNING} jobs"));
        self.places.try_acquire().map_err(full)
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

    pub fn finish(&self) {
        self.set_pid(FINISHED);
    }

    pub fn kill(&self) {
        self.cancel.cancel();
        self.killed.notify_one();
    }

    pub async fn killed(&self) {
        self.killed.notified().await;
    }
}
