//! Plaintexts that outlast a job, so that the pillars of a fleet do not each run `gpg` on the same message.
//!
//! They go as soon as the keyring's content changes. What its files do not show, such as an agent that has forgotten
//! a passphrase or a card that has been pulled, is why they also go after a while.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use brine_config::Config;
use brine_host::read_regular;
use brine_text::hash::Algorithm;
use brine_value::Result;
use parking_lot::Mutex;

const USUAL_LIFE: Duration = Duration::from_secs(60);
const MAX_BYTES: usize = 32 << 20;

/// Of GnuPG 1, 2 and 2.4, beside those in [`PRIVATE_KEYS`].
const KEY_FILES: [&str; 4] = ["pubring.gpg", "pubring.kbx", "public-keys.d/pubring.db", "secring.gpg"];
const PRIVATE_KEYS: &str = "private-keys-v1.d";

/// The keys as they are now, and for how long what they decrypt is remembered.
#[derive(Clone, PartialEq)]
pub(super) struct Keyring {
    digests: Vec<Vec<u8>>,
    life: Duration,
}

impl Keyring {
    /// `None` if nothing is to be remembered, as with a key that cannot be read.
    pub fn read(folder: &Path, config: &Config) -> Option<Self> {
        let life = match config.given("gpg_cache") {
            None => USUAL_LIFE,
            Some(wanted) => config.seconds("gpg_cache_ttl").filter(|_| wanted.is_true())?,
        };
        let private = fs::read_dir(folder.join(PRIVATE_KEYS)).into_iter().flatten().flatten();
        let mut paths: Vec<_> = private.map(|entry| entry.path()).collect();
        paths.sort();
        paths.extend(KEY_FILES.iter().map(|name| folder.join(name)).filter(|path| path.exists()));
        let digest = |path: &Path| {
            let named = [path.as_os_str().as_encoded_bytes(), &read_regular(path).ok()?].concat();
            Some(Algorithm::Sha256.digest(&named))
        };
        Some(Self { digests: paths.iter().map(|path| digest(path)).collect::<Option<_>>()?, life })
    }
}

#[derive(Default)]
pub(super) struct Memory(Mutex<Option<Shelf>>);

struct Shelf {
    keyring: Keyring,
    since: Instant,
    bytes: usize,
    plaintexts: HashMap<String, Slot>,
}

/// Those who want a message at once wait for the first. `None` if that one has nothing to share.
type Slot = Arc<OnceLock<Option<Vec<u8>>>>;

impl Memory {
    /// What `decrypt` gives now, or has lately given with the same keys. A failure is never shared.
    pub fn recall(
        &self,
        keyring: &Keyring,
        ciphertext: &str,
        decrypt: impl Fn() -> Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        let (slot, mut own) = (self.slot(keyring, ciphertext), None);
        let shared = slot.get_or_init(|| {
            let plain = own.insert(decrypt()).as_ref().ok()?;
            self.count(plain.len()).then(|| plain.clone())
        });
        if let (Some(Err(_)), Some(shelf)) = (&own, self.0.lock().as_mut()) {
            shelf.plaintexts.remove(ciphertext);
        }
        own.unwrap_or_else(|| shared.clone().map_or_else(decrypt, Ok))
    }

    fn slot(&self, keyring: &Keyring, ciphertext: &str) -> Slot {
        let mut current = self.0.lock();
        current.take_if(|it| {
            it.keyring != *keyring || it.since.elapsed() >= keyring.life || it.bytes > MAX_BYTES
        });
        let shelf = current.get_or_insert_with(|| Shelf {
            keyring: keyring.clone(),
            since: Instant::now(),
            bytes: 0,
            plaintexts: HashMap::new(),
        });
        let add = || {
            shelf.bytes += ciphertext.len();
            Slot::default()
        };
        shelf.plaintexts.entry(ciphertext.into()).or_insert_with(add).clone()
    }

    /// Whether there is room for so many more.
    fn count(&self, bytes: usize) -> bool {
        self.0.lock().as_mut().is_some_and(|shelf| {
            shelf.bytes += bytes;
            shelf.bytes <= MAX_BYTES
        })
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use brine_value::bail;

    use super::*;

    #[test]
    fn a_plaintext_is_shared_only_with_the_same_keys_in_time_and_within_bounds() {
        let (memory, runs) = (Memory::default(), Cell::new(0));
        let keyring = |key, life| Keyring { digests: vec![vec![key]], life };
        let runs_after = |keyring: Keyring, ciphertext, size| {
            let decrypt = || {
                runs.set(runs.get() + 1);
                Ok(vec![7; size])
            };
            assert_eq!(memory.recall(&keyring, ciphertext, decrypt).unwrap().len(), size);
            runs.get()
        };
        assert_eq!([1, 1, 2].map(|key| runs_after(keyring(key, Duration::MAX), "one", 3)), [1, 1, 2]);
        assert_eq!([2, 2].map(|key| runs_after(keyring(key, Duration::ZERO), "one", 3)), [3, 4]);
        assert_eq!([2, 2].map(|key| runs_after(keyring(key, Duration::MAX), "large", MAX_BYTES)), [5, 6]);
        assert!(memory.recall(&keyring(2, Duration::MAX), "two", || bail!(Render, "No key")).is_err());
        assert_eq!([2, 2].map(|key| runs_after(keyring(key, Duration::MAX), "two", 3)), [7, 7]);
    }
}
