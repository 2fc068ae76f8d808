//! Where minions' keys are kept.

use std::fs::Metadata;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;

use brine_protocol::{MinionId, PublicKey};
use brine_value::{Result, bail};

/// A file changed this lately could change again without its times moving.
const SETTLING_SECONDS: i64 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyStatus {
    Accepted,
    Pending,
    Rejected,
    /// Offered for an id that already had another key.
    Denied,
}

/// Stands for a file's contents, so that an unchanged one need not be read again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp(u64);

impl Stamp {
    /// `None` for a file that is too fresh to tell.
    pub fn of(file: &Metadata) -> Option<Self> {
        let mut hasher = DefaultHasher::new();
        (file.dev(), file.ino(), file.len(), file.ctime(), file.ctime_nsec()).hash(&mut hasher);
        (file.ctime() + SETTLING_SECONDS < crate::now()).then(|| Self(hasher.finish()))
    }
}

/// Its methods may block, and others may change it at any time.
pub trait KeyStore: Send + Sync {
    fn list(&self, status: KeyStatus) -> Result<Vec<MinionId>>;

    /// An entry that holds no key gives an empty one, which no minion can prove.
    fn get(&self, status: KeyStatus, id: &MinionId) -> Result<Option<PublicKey>>;

    fn put(&self, status: KeyStatus, id: &MinionId, key: &PublicKey) -> Result<()>;

    /// Moves an entry in one cheap step. `false` means that it has to be copied.
    fn rename(&self, id: &MinionId, from: KeyStatus, to: KeyStatus) -> Result<bool>;

    fn remove(&self, status: KeyStatus, id: &MinionId) -> Result<()>;

    fn stamp(&self, status: KeyStatus, id: &MinionId) -> Option<Stamp>;

    /// Records that the holder of `key` has used the native link as `id`. The record goes with the accepted key.
    fn pin(&self, id: &MinionId, key: &PublicKey) -> Result<()>;

    fn is_pinned(&self, id: &MinionId, key: &PublicKey) -> Result<bool>;

    fn unpin(&self, id: &MinionId) -> Result<()>;

    /// A number that is cheap to get, and differs once keys have been added, moved or removed.
    fn revision(&self) -> u64;

    /// Accepts or rejects a key, in place of any other that the id has. It takes the key that was decided
    /// on, since a denied one can be replaced by anyone meanwhile.
    fn file(&self, id: &MinionId, key: &PublicKey, from: KeyStatus, to: KeyStatus) -> Result<()> {
        if key.der().is_empty() {
            bail!(Value, "Unable to accept invalid key for {id}.");
        }
        self.refile(id, key, from, to)
    }

    /// The work of [`Self::file`], for a store that can do it in one step.
    fn refile(&self, id: &MinionId, key: &PublicKey, from: KeyStatus, to: KeyStatus) -> Result<()> {
        let is_in_place = from == KeyStatus::Pending && self.get(from, id)?.as_ref() == Some(key);
        if !(is_in_place && self.rename(id, from, to)?) {
            self.put(to, id, key)?;
        }
        let others = [from, KeyStatus::Accepted, KeyStatus::Rejected, KeyStatus::Pending];
        others.into_iter().filter(|&status| status != to).try_for_each(|status| self.remove(status, id))
    }
}
