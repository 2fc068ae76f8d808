//! The `pillar_cache`: rendered pillars, kept for `pillar_cache_ttl` seconds in memory or on disk.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use brine_config::Config;
use brine_host::{Access, Host, Links, Writer, private, read_regular};
use brine_protocol::{Environment, MinionId, PillarQuery, PublicKey, frame};
use brine_text::hash::Algorithm;
use brine_value::{Data, Result, bail};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::now;
use crate::pool::off_thread;

/// Pairs of environments for each minion, which may ask for any.
const MAX_ENTRIES: usize = 16;

#[derive(Clone)]
pub(crate) struct PillarCache {
    /// In seconds. `None` if the cache is off.
    lifetime: Option<i64>,
    folder: PathBuf,
    /// `None` for the disk.
    memory: Option<Arc<Mutex<Shelves>>>,
}

type Shelves = HashMap<MinionId, Vec<Entry>>;

/// What a pillar was rendered for.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Occasion {
    /// Of the minion's key, as its id may pass to another machine while the master is stopped.
    fingerprint: String,
    saltenv: Option<Environment>,
    pillarenv: Option<Environment>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Entry {
    occasion: Occasion,
    rendered_at: i64,
    pillar: Data,
}

impl Occasion {
    pub fn new(key: &PublicKey, query: &PillarQuery) -> Self {
        let (saltenv, pillarenv) = (query.saltenv.clone(), query.pillarenv.clone());
        Self { fingerprint: Algorithm::Sha256.hex(key.der()), saltenv, pillarenv }
    }
}

impl PillarCache {
    pub fn new(config: &Config) -> Result<Self> {
        let lifetime = config.int("pillar_cache_ttl").filter(|_| config.flag("pillar_cache"));
        let memory = match config.text("pillar_cache_backend").as_deref().filter(|_| lifetime.is_some()) {
            None | Some("disk") => None,
            Some("memory") => Some(Arc::default()),
            Some(other) => bail!(Config, "pillar_cache_backend must be 'disk' or 'memory', not '{other}'"),
        };
        // That format held secrets as they are.
        drop(std::fs::remove_dir_all(config.path("cachedir").join("pillars-1")));
        Ok(Self { lifetime, memory, folder: config.path("cachedir").join("pillars-2") })
    }

    pub fn is_on(&self) -> bool {
        self.lifetime.is_some()
    }

    pub async fn get(&self, id: &MinionId, occasion: &Occasion) -> Result<Option<Data>> {
        let mut entries = self.with(id, |cache, id| Ok(cache.load(id))).await?.into_iter();
        Ok(entries.find(|entry| entry.occasion == *occasion).map(|entry| entry.pillar))
    }

    /// The minion's latest pillar for this `pillarenv`.
    pub async fn latest(&self, id: &MinionId, pillarenv: &Option<Environment>) -> Result<Option<Data>> {
        let mut entries = self.with(id, |cache, id| Ok(cache.load(id))).await?.into_iter();
        Ok(entries.find(|entry| entry.occasion.pillarenv == *pillarenv).map(|entry| entry.pillar))
    }

    pub async fn put(&self, id: &MinionId, occasion: Occasion, pillar: Data) -> Result<()> {
        let add = move |cache: &Self, id: &MinionId| {
            let mut entries = cache.load(id);
            entries.retain(|entry| entry.occasion != occasion);
            entries.insert(0, Entry { occasion, rendered_at: now(), pillar });
            entries.truncate(MAX_ENTRIES);
            cache.save(id, entries)
        };
        self.with(id, add).await
    }

    /// Drops every pillar of the minion.
    pub async fn clear(&self, id: &MinionId) -> Result<()> {
        self.with(id, |cache, id| cache.save(id, Vec::new())).await
    }

    async fn with<T: Send + 'static>(
        &self,
        id: &MinionId,
        work: impl FnOnce(&Self, &MinionId) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (cache, id) = (self.clone(), id.clone());
        off_thread(move || work(&cache, &id)).await
    }

    /// What has not expired, newest first. A damaged file holds nothing.
    fn load(&self, id: &MinionId) -> Vec<Entry> {
        let entries = match &self.memory {
            Some(memory) => memory.lock().get(id).cloned(),
            None => read_regular(self.folder.join(&**id)).and_then(|bytes| frame::unpack(&bytes)).ok(),
        };
        let (mut entries, ages) = (entries.unwrap_or_default(), 0..self.lifetime.unwrap_or_default());
        entries.retain(|entry| ages.contains(&now().saturating_sub(entry.rendered_at)));
        entries
    }

    fn save(&self, id: &MinionId, entries: Vec<Entry>) -> Result<()> {
        if let Some(memory) = &self.memory {
            let mut memory = memory.lock();
            drop(if entries.is_empty() { memory.remove(id) } else { memory.insert(id.clone(), entries) });
            return Ok(());
        }
        let (host, path) = (Host::default(), self.folder.join(&**id));
        if entries.is_empty() {
            return Writer::new(&host).remove(path).map(drop);
        }
        private::create_directory(&self.folder)?;
        let mut draft = Writer::new(&host).draft(path, Access::PRIVATE_FILE, Links::Keep)?;
        draft.fill(&mut frame::pack(&entries)?.as_slice())?;
        draft.commit_unsynced()
    }
}
