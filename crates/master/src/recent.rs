//! The records of the latest jobs, which each of their returns, events and pillars would otherwise read from the store.
//! A record never changes.

use std::collections::VecDeque;
use std::sync::Arc;

use brine_protocol::{Jid, JobRecord, frame};
use brine_value::Result;
use parking_lot::Mutex;

use crate::Master;

const MAX_JOBS: usize = 64;
const MAX_JOB_BYTES: usize = 64 << 10;

/// The newest first.
#[derive(Default)]
pub(crate) struct RecentJobs(Mutex<VecDeque<Arc<JobRecord>>>);

impl RecentJobs {
    /// For a job that is in the store.
    pub fn add(&self, job: Arc<JobRecord>) {
        if frame::packed_size(&*job).is_ok_and(|size| size <= MAX_JOB_BYTES) {
            let mut jobs = self.0.lock();
            jobs.retain(|other| other.order.jid != job.order.jid);
            jobs.truncate(MAX_JOBS - 1);
            jobs.push_front(job);
        }
    }

    /// So that none long outlasts its pruning, by this master or another.
    pub fn clear(&self) {
        self.0.lock().clear();
    }
}

impl Master {
    pub(crate) async fn recent_job(&self, jid: &Jid) -> Result<Option<Arc<JobRecord>>> {
        let known = self.recent_jobs.0.lock().iter().find(|job| job.order.jid == *jid).cloned();
        if known.is_some() {
            return Ok(known);
        }
        let stored = self.store.job(jid.clone()).await?.map(Arc::new);
        Ok(stored.inspect(|job| self.recent_jobs.add(job.clone())))
    }
}
