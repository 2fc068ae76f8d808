//! The operator's work on minions' keys, which `salt-key` and the `key` wheel functions share.
//! It goes to the keys themselves, so that it needs no running master, and tells one that is running.

use std::collections::HashSet;
use std::fs;
use std::sync::Arc;

use brine_config::Config;
use brine_host::read_regular;
use brine_master::{KeyStatus, KeyStore};
use brine_protocol::Event;
use brine_protocol::client::Command;
use brine_protocol::{MinionId, PublicKey, fingerprint};
use brine_text::glob;
use brine_value::Data;
use brine_value::{Dict, ErrorKind, Result, Str, Value};

use crate::local::Client;
use crate::{PkiDir, pem};

/// The heading of the master's own keys.
pub const LOCAL: &str = "local";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Change {
    Accept,
    Reject,
    Delete,
}

/// Globs on ids. Plain names are kept apart, so that a long list of them costs one look-up a key.
pub struct Patterns {
    names: HashSet<String>,
    globs: Vec<String>,
}

impl Patterns {
    /// Commas separate them.
    pub fn parse(text: &str) -> Self {
        Self::new(text.split(',').map(String::from))
    }

    pub fn new(patterns: impl Iterator<Item = String>) -> Self {
        let (globs, names): (Vec<_>, Vec<_>) = patterns.partition(|pattern| glob::is_pattern(pattern));
        Self { names: names.into_iter().collect(), globs }
    }

    /// Ids that stand only for themselves: a minion chooses its own, and may call itself `*`.
    pub fn exactly(ids: impl Iterator<Item = String>) -> Self {
        Self { names: ids.collect(), globs: Vec::new() }
    }

    fn matches(&self, name: &str) -> bool {
        self.names.contains(name) || self.globs.iter().any(|pattern| glob::matches(pattern, name))
    }
}

/// Keys as they were when they were chosen, by status. A status with none is left out.
pub struct Selection(Vec<Group>);

struct Group {
    status: KeyStatus,
    name: &'static str,
    keys: Vec<(MinionId, PublicKey)>,
}

impl Selection {
    /// Those that `change` may touch: any for a deletion, else the pending ones and those `included`.
    pub fn open_to(mut self, change: Change, included: &[KeyStatus]) -> Self {
        let is_open = |status| status == KeyStatus::Pending || included.contains(&status);
        self.0.retain(|group| change == Change::Delete || is_open(group.status));
        self
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn names(&self) -> Dict {
        self.0.iter().map(|group| (group.name, names(group.keys.iter().map(|(id, _)| id)))).collect()
    }

    fn describe(&self, describe: &dyn Fn(String) -> Result<String>) -> Result<Dict> {
        let entry = |(id, key): &(MinionId, PublicKey)| match key.der() {
            [] => Ok((id.to_str(), "not a public key".to_owned())),
            _ => Ok((id.to_str(), describe(pem::encode_public(key))?)),
        };
        self.0
            .iter()
            .map(|group| Ok((group.name, group.keys.iter().map(entry).collect::<Result<Dict>>()?)))
            .collect()
    }
}

pub struct Keyring<'a> {
    config: &'a Config,
    store: Arc<dyn KeyStore>,
}

impl<'a> Keyring<'a> {
    pub fn new(config: &'a Config) -> Self {
        Self { config, store: crate::key_store(config) }
    }

    /// The ids of one kind, of which the first letters count. `None` for a kind that does not exist.
    pub fn list(&self, kind: &str) -> Result<Option<Dict>> {
        use KeyStatus::{Accepted, Denied, Pending, Rejected};
        let kinds =
            [("acc", Accepted), ("pre", Pending), ("un", Pending), ("rej", Rejected), ("den", Denied)];
        let is_meant =
            |status| kinds.iter().any(|&(start, meant)| meant == status && kind.starts_with(start));
        let folders =
            PkiDir::FOLDERS.into_iter().filter(|&(status, _)| kind.starts_with("all") || is_meant(status));
        let listing: Dict =
            folders.map(|(status, name)| Ok((name, names(&self.ids(status)?)))).collect::<Result<_>>()?;
        Ok((!listing.is_empty()).then_some(listing))
    }

    /// The files of the master's own keys.
    pub fn local_names(&self) -> Vec<Str> {
        let files = fs::read_dir(self.config.path("pki_dir")).into_iter().flatten().flatten();
        let names =
            files.filter(|file| file.path().is_file()).filter_map(|file| file.file_name().into_string().ok());
        let mut names: Vec<_> =
            names.filter(|name| name.ends_with(".pem") || name.ends_with(".pub")).collect();
        names.sort_by_cached_key(|name| name.to_lowercase());
        names.into_iter().map(Str::from).collect()
    }

    pub fn select(&self, patterns: &Patterns) -> Result<Selection> {
        self.select_by_folder(&|_| patterns)
    }

    /// With other patterns for each folder, which is named as in a listing.
    pub fn select_by_folder<'p>(&self, patterns_for: &dyn Fn(&str) -> &'p Patterns) -> Result<Selection> {
        let mut groups = Vec::new();
        for (status, name) in PkiDir::FOLDERS {
            let (patterns, mut keys) = (patterns_for(name), Vec::new());
            for id in self.ids(status)?.into_iter().filter(|id| patterns.matches(id)) {
                keys.extend(self.store.get(status, &id)?.map(|key| (id, key)));
            }
            groups.extend((!keys.is_empty()).then_some(Group { status, name, keys }));
        }
        Ok(Selection(groups))
    }

    pub fn texts(&self, patterns: &Patterns) -> Result<Dict> {
        self.select(patterns)?.describe(&Ok)
    }

    /// Of minions' keys and the master's own, by `hash_type` or else the setting of that name.
    pub fn fingerprints(&self, patterns: &Patterns, hash_type: Option<&str>) -> Result<Dict> {
        let configured = self.config.text("hash_type").unwrap_or_default();
        let hash = |text: &[u8]| fingerprint(text, hash_type.unwrap_or(&configured));
        let listing = self.select(patterns)?.describe(&|text| hash(text.as_bytes()))?;
        let own = Dict::new();
        for name in self.local_names().into_iter().filter(|name| patterns.matches(name)) {
            own.insert(&name, hash(&read_regular(self.config.path("pki_dir").join(&*name))?)?);
        }
        if !own.is_empty() {
            listing.insert(LOCAL, own);
        }
        Ok(listing)
    }

    /// Changes each key and reports on it, then returns once a running master has acted.
    pub fn change(
        &self,
        change: Change,
        chosen: &Selection,
        report: &mut dyn FnMut(&MinionId, Result<()>),
    ) -> Result<()> {
        let mut changed = Vec::new();
        for Group { status, keys, .. } in &chosen.0 {
            for (id, key) in keys {
                let outcome = match change {
                    Change::Accept => self.store.file(id, key, *status, KeyStatus::Accepted),
                    Change::Reject => self.store.file(id, key, *status, KeyStatus::Rejected),
                    Change::Delete => self.store.remove(*status, id),
                };
                changed.extend(outcome.is_ok().then_some(id));
                report(id, outcome);
            }
        }
        self.announce(change, &changed)
    }

    /// The master acts on the keys first, so that a reaction to `salt/key` finds them as it says.
    fn announce(&self, change: Change, ids: &[&MinionId]) -> Result<()> {
        let act = match change {
            Change::Accept => "accept",
            Change::Reject => "reject",
            Change::Delete => "delete",
        };
        let event = |id: &&MinionId| {
            Event::new(
                "salt/key",
                Data::map([("result", Data::Bool(true)), ("act", act.into()), ("id", id.to_str().into())]),
            )
        };
        // The keys have changed even if a master of a cluster is late to act.
        let acted = self.tell_master(&Command::RefreshKeys {});
        if acted.as_ref().map_or_else(|error| error.kind() == ErrorKind::Execution, |is_running| *is_running)
        {
            let fired = self.tell_master(&Command::Fire { events: ids.iter().map(event).collect() });
            fired.map(drop).unwrap_or_else(|error| log::warn!("No event tells of the change: {error}"));
        }
        acted.map(drop)
    }

    /// Lets the matching accepted minions use Salt's protocol again, and gives their ids.
    pub fn allow_salt_link(&self, patterns: &Patterns) -> Result<Vec<MinionId>> {
        let ids = self.ids(KeyStatus::Accepted)?.into_iter().filter(|id| patterns.matches(id));
        ids.map(|id| self.store.unpin(&id).map(|()| id)).collect()
    }

    /// Accepts a key that no minion has offered, in place of any other that the id has.
    pub fn seed(&self, id: &MinionId, key: &PublicKey) -> Result<()> {
        self.store.file(id, key, KeyStatus::Pending, KeyStatus::Accepted)?;
        self.announce(Change::Accept, &[id])
    }

    /// Asks the master to keep what it knows of these minions when their keys go.
    pub fn preserve(&self, chosen: &Selection) -> Result<()> {
        let ids = chosen.0.iter().flat_map(|group| &group.keys).map(|(id, _)| id.clone()).collect();
        if !self.tell_master(&Command::PreserveMinions { ids })? {
            log::warn!(
                "No master is running, so only its setting preserve_minion_cache can preserve minions"
            );
        }
        Ok(())
    }

    fn ids(&self, status: KeyStatus) -> Result<Vec<MinionId>> {
        let mut ids = self.store.list(status)?;
        ids.sort_by_cached_key(|id| (id.to_lowercase(), id.clone()));
        Ok(ids)
    }

    /// `false` if none is running. It reads the keys when it starts.
    fn tell_master(&self, command: &Command) -> Result<bool> {
        match Client::send(self.config, command) {
            Err(error) if error.kind() == ErrorKind::Unavailable => Ok(false),
            client => client?.next_answer().map(|_| true),
        }
    }
}

fn names<'a>(ids: impl IntoIterator<Item = &'a MinionId>) -> Value {
    ids.into_iter().map(MinionId::to_str).collect::<Vec<_>>().into()
}
