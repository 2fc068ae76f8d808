//! The minion's memory of its jobs, on disk: which it has started, and their returns until the master has them.
//!
//! Nothing here waits for the disk before a job runs. What was written outlives the process, and the spool's
//! number changes whenever it might not have: after a reboot, or a write that failed. The master sends a job
//! again only to the number that it was first sent to.

mod entry;
mod outbox;
mod record;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use brine_config::Config;
use brine_host::private;
use brine_protocol::{Jid, JobOrder};
use brine_value::{Error, Result, Str};
use serde::{Deserialize, Serialize};

pub(crate) use self::entry::{Entry, Leftover};
pub(crate) use self::outbox::Outbox;

const IDENTITY: &str = "identity";
const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";

pub struct Spool {
    /// `None` for a spool that lasts only as long as the process.
    folder: Option<PathBuf>,
    number: i64,
}

#[derive(Serialize, Deserialize)]
struct Identity {
    number: i64,
    boot: String,
}

impl Spool {
    pub fn in_memory() -> Self {
        Self { folder: None, number: fastrand::i64(..) }
    }

    /// It fails only for a spool from a newer Brine: a minion whose disk is full must still start.
    pub fn open(config: &Config) -> Result<Self> {
        let folder = config.path("cachedir").join("spool");
        let (path, boot) = (folder.join(IDENTITY), fs::read_to_string(BOOT_ID).ok());
        let earlier = record::read::<Identity>(&path)?.filter(|earlier| Some(&earlier.boot) == boot.as_ref());
        let number = earlier.map(|earlier| earlier.number).unwrap_or_else(|| {
            let identity = Identity { number: fastrand::i64(..), boot: boot.unwrap_or_default() };
            write_in(&folder, || record::write(&path, &identity))
                .unwrap_or_else(|error| log::error!("{error}"));
            identity.number
        });
        Ok(Self { folder: Some(folder), number })
    }

    pub(crate) fn number(&self) -> i64 {
        self.number
    }

    pub(crate) fn entry(&self, jid: &Jid, master: Str) -> Entry {
        Entry::new(self.folder.clone(), jid, master)
    }

    /// The events for the master, or the masters that stand in for each other, at this place in the settings.
    pub(crate) fn outbox(&self, place: usize) -> Result<Outbox> {
        Outbox::open(self.folder.as_ref().map(|folder| folder.join(format!("events-{place}"))))
    }

    /// Notes that a job is starting, and gives the folder if the note is on disk. If it is not, the job runs
    /// anyway, since it may be the one that clears the disk.
    pub(crate) fn enter(&self, entry: &Entry, order: &JobOrder, worker: Option<u32>) -> Option<PathBuf> {
        let folder = self.folder.as_ref()?;
        if let Err(error) = write_in(folder, || entry.begin(order, worker)) {
            log::error!("Job {} will not outlast a restart of the minion: {error}", order.jid);
            // Only a disk that has turned read-only refuses this, and its next mount follows a reboot.
            drop(fs::remove_file(folder.join(IDENTITY)));
            return None;
        }
        Some(folder.clone())
    }

    /// What earlier minions left behind, oldest first.
    pub(crate) fn recover(&self) -> Result<Vec<(Entry, Leftover)>> {
        let Some(folder) = self.folder.as_ref().filter(|folder| folder.exists()) else {
            return Ok(Vec::new());
        };
        let unreadable = |cause| Error::io(format_args!("read {}", folder.display()), cause);
        let mut jids = BTreeSet::new();
        for file in fs::read_dir(folder).map_err(unreadable)? {
            let name = file.map_err(unreadable)?.file_name();
            jids.extend(name.to_str().and_then(|name| Jid::new(name.split_once('.')?.0).ok()));
        }
        jids.iter().filter_map(|jid| Entry::recover(folder, jid).transpose()).collect()
    }
}

/// Operators clear the cache folder under a running minion.
fn write_in(folder: &Path, write: impl FnOnce() -> Result<()>) -> Result<()> {
    private::create_directory(folder).and_then(|()| write())
}
