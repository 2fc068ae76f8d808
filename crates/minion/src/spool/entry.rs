//! One job's files in the spool. `JID.job` says that it has started, and a worker keeps that file locked for as
//! long as it lives. `JID.return` holds its return. `JID.lost` is a `JID.job` that was found with neither.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use brine_protocol::{Jid, JobOrder, JobReturn};
use brine_value::{Error, Result, Str, bail};
use serde::{Deserialize, Serialize};

use super::record;

const STARTED: &str = "job";
const RETURNED: &str = "return";
const LOST: &str = "lost";

#[derive(Clone)]
pub(crate) struct Entry {
    folder: Option<PathBuf>,
    pub jid: Jid,
    /// The master that sent the job.
    pub master: Str,
}

/// What became of a job that an earlier minion started.
pub(crate) enum Leftover {
    Finished { order: JobOrder, result: JobReturn },
    InWorker { order: JobOrder, pid: u32 },
    Lost,
}

#[derive(Serialize, Deserialize)]
struct Start {
    order: JobOrder,
    master: Str,
    worker: Option<u32>,
}

impl Entry {
    pub fn new(folder: Option<PathBuf>, jid: &Jid, master: Str) -> Self {
        Self { folder, jid: jid.clone(), master }
    }

    pub fn is_on_disk(&self) -> bool {
        self.folder.is_some()
    }

    fn path(&self, kind: &str) -> Option<PathBuf> {
        Some(path(self.folder.as_ref()?, &self.jid, kind))
    }

    pub(super) fn begin(&self, order: &JobOrder, worker: Option<u32>) -> Result<()> {
        let start = Start { order: order.clone(), master: self.master.clone(), worker };
        self.path(STARTED).map_or(Ok(()), |path| record::write(&path, &start))
    }

    /// A return that cannot be written is still delivered, from memory.
    pub fn keep(&self, result: &JobReturn) {
        if let Some(Err(error)) = self.path(RETURNED).map(|path| record::write(&path, result)) {
            log::error!("The return of job {} will not outlast a restart of the minion: {error}", self.jid);
        }
    }

    pub fn read(&self) -> Option<JobReturn> {
        record::read(&self.path(RETURNED)?).ok()?
    }

    /// Makes the entry outlast a power cut. It may have been delivered and removed meanwhile.
    pub fn sync(&self) {
        for path in [self.path(STARTED), self.path(RETURNED), self.folder.clone()].into_iter().flatten() {
            drop(File::open(path).and_then(|file| file.sync_all()));
        }
    }

    /// Whatever a failure leaves behind is offered to the master once more, after the next start.
    pub fn remove(&self) {
        [STARTED, LOST, RETURNED]
            .into_iter()
            .filter_map(|kind| self.path(kind))
            .for_each(|it| drop(fs::remove_file(it)));
    }

    /// For a worker to keep while it runs. It fails if a new minion has already given the job up.
    pub fn hold(&self) -> Result<Option<File>> {
        let Some(path) = self.path(STARTED) else { return Ok(None) };
        let held = File::open(&path).and_then(|file| file.lock().map(|()| file));
        let held = held.map_err(|cause| Error::io(format_args!("lock {}", path.display()), cause))?;
        if !path.exists() {
            bail!(Cancelled, "Job {} was given up before its worker could start", self.jid);
        }
        Ok(Some(held))
    }

    /// Blocks until the worker has ended.
    pub fn await_release(&self) {
        drop(self.hold());
    }

    /// `None` for the remains of a job that was delivered.
    pub(super) fn recover(folder: &Path, jid: &Jid) -> Result<Option<(Self, Leftover)>> {
        let [started, returned, lost] = [STARTED, RETURNED, LOST].map(|kind| path(folder, jid, kind));
        let start = record::read::<Start>(&started)?.or(record::read(&lost)?);
        let master = start.as_ref().map(|start| start.master.clone()).unwrap_or_default();
        let entry = Self::new(Some(folder.into()), jid, master);
        if !started.exists() && !lost.exists() {
            entry.remove();
            return Ok(None);
        }
        // The lock is taken before the return is looked for, and kept until the job is marked as lost.
        let file = File::open(&started).ok();
        let has_worker = file.as_ref().is_some_and(|file| file.try_lock().is_err());
        let leftover = match (start, record::read(&returned)?) {
            (Some(Start { order, .. }), Some(result)) => Leftover::Finished { order, result },
            (Some(Start { order, worker: Some(pid), .. }), None) if has_worker => {
                Leftover::InWorker { order, pid }
            }
            _ => {
                drop(fs::rename(&started, &lost));
                Leftover::Lost
            }
        };
        Ok(Some((entry, leftover)))
    }
}

fn path(folder: &Path, jid: &Jid, kind: &str) -> PathBuf {
    folder.join(format!("{jid}.{kind}"))
}
