//! The `gitfs` backend: the branches and tags of some remotes, as environments.

use std::collections::{BTreeSet, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Once};

use brine_config::{Config, Role};
use brine_runtime::{Edition, FileServer, Listing, ServedFile};
use brine_value::{Result, Str};
use parking_lot::Mutex;

use crate::git::{Mount, Refs, is_commit_id};
use crate::{Layers, Purpose, Remote, update_all};

/// How many earlier states of the remotes a running job can still be served from.
const KEPT_EDITIONS: usize = 100;

pub(crate) struct GitFs {
    /// A mistake in the settings fails every request.
    remotes: Result<Arc<[Remote]>>,
    /// Without a master, the remotes are fetched on first use, and then stay as they are.
    own_fetch: Option<Once>,
    /// The newest first.
    snapshots: Mutex<VecDeque<Arc<Snapshot>>>,
}

/// The remotes at one moment.
struct Snapshot {
    /// It follows from the refs alone, so it outlasts a restart and is the same on every master.
    number: u64,
    remotes: Arc<[Remote]>,
    /// `None` for a remote that has never been fetched.
    refs: Vec<Option<Arc<Refs>>>,
    environments: BTreeSet<String>,
}

impl GitFs {
    pub fn new(config: &Config) -> Self {
        let own_fetch = (config.role() == Role::Minion).then(Once::new);
        Self {
            remotes: Remote::all(config, Purpose::Files).map(Arc::from),
            own_fetch,
            snapshots: Mutex::default(),
        }
    }

    /// What each remote has for an environment, as of now.
    pub fn mounts(&self, saltenv: &str) -> Result<Vec<Mount>> {
        self.snapshot(None)?.each_mount(saltenv)
    }

    fn snapshot(&self, wanted: Option<u64>) -> Result<Arc<Snapshot>> {
        let remotes = self.remotes.clone()?;
        self.own_fetch.iter().for_each(|once| once.call_once(|| update_all(remotes.iter())));
        let is_wanted =
            |snapshot: &&Arc<Snapshot>| self.own_fetch.is_some() || Some(snapshot.number) == wanted;
        if let Some(snapshot) = self.snapshots.lock().iter().find(is_wanted) {
            return Ok(snapshot.clone());
        }
        let refs = remotes.iter().map(Remote::refs).collect::<Result<Vec<_>>>()?;
        let mut hasher = DefaultHasher::new();
        refs.iter().for_each(|refs| refs.as_ref().map(|refs| &refs.digest).hash(&mut hasher));
        let (number, mut snapshots) = (hasher.finish(), self.snapshots.lock());
        if let Some(known) = snapshots.iter().find(|snapshot| snapshot.number == number) {
            return Ok(known.clone());
        }
        let environments = remotes
            .iter()
            .zip(&refs)
            .flat_map(|(remote, refs)| environments_of(remote, refs.as_deref()))
            .collect();
        let snapshot = Arc::new(Snapshot { number, remotes, refs, environments });
        snapshots.push_front(snapshot.clone());
        snapshots.truncate(KEPT_EDITIONS);
        Ok(snapshot)
    }
}

impl FileServer for GitFs {
    fn environments(&self) -> Result<Vec<String>> {
        self.snapshot(None)?.environments()
    }

    fn fetch(&self, saltenv: &str, path: &str) -> Result<Option<ServedFile>> {
        self.snapshot(None)?.fetch(saltenv, path)
    }

    fn list(&self, saltenv: &str, prefix: &str) -> Result<Listing> {
        self.snapshot(None)?.list(saltenv, prefix)
    }

    fn edition(&self, wanted: Option<u64>) -> Result<Option<Edition>> {
        let snapshot = self.snapshot(wanted)?;
        Ok(Some((snapshot.number, snapshot)))
    }
}

impl Snapshot {
    /// What each remote has for an environment.
    fn mounts(&self, saltenv: &str) -> Result<Layers> {
        Ok(Layers(self.each_mount(saltenv)?.into_iter().map(|mount| Arc::new(mount) as _).collect()))
    }

    fn each_mount(&self, saltenv: &str) -> Result<Vec<Mount>> {
        let is_known = self.environments.contains(saltenv) || is_commit_id(saltenv);
        let mut mounts = Vec::new();
        for (remote, refs) in self.remotes.iter().zip(&self.refs) {
            let is_served = (is_known || remote.text("fallback").is_some()) && remote.exposes(saltenv);
            if let (true, Some(refs), Some(name)) = (is_served, refs, ref_for(remote, saltenv))
                && let Some(tree) = remote.tree(refs, &name)?
            {
                mounts.push(Mount::new(remote, tree, saltenv));
            }
        }
        Ok(mounts)
    }
}

impl FileServer for Snapshot {
    fn environments(&self) -> Result<Vec<String>> {
        Ok(self.environments.iter().cloned().collect())
    }

    fn fetch(&self, saltenv: &str, path: &str) -> Result<Option<ServedFile>> {
        self.mounts(saltenv)?.fetch(saltenv, path)
    }

    fn list(&self, saltenv: &str, prefix: &str) -> Result<Listing> {
        self.mounts(saltenv)?.list(saltenv, prefix)
    }

    fn is_within_reach(&self, saltenv: &str, path: &str, bytes: u64) -> bool {
        bytes == u64::MAX || self.mounts(saltenv).is_ok_and(|it| it.is_within_reach(saltenv, path, bytes))
    }
}

/// The branch, tag or commit that an environment stands for in a remote.
fn ref_for(remote: &Remote, saltenv: &str) -> Option<Str> {
    let by_name = || match saltenv {
        "base" => remote.text("base"),
        _ => (!remote.flag("disable_saltenv_mapping")).then(|| saltenv.into()),
    };
    remote.text("all_saltenvs").or_else(|| remote.text_for(saltenv, "ref")).or_else(by_name)
}

/// A ref that has been given to an environment is not also one under its own name.
fn environments_of(remote: &Remote, refs: Option<&Refs>) -> Vec<String> {
    let given: Vec<(&str, Str)> =
        remote.saltenvs().filter_map(|saltenv| Some((saltenv, remote.text_for(saltenv, "ref")?))).collect();
    let base = remote.text_for("base", "ref").or_else(|| remote.text("base")).unwrap_or_default();
    let mut names: Vec<&str> = given.iter().map(|(saltenv, _)| *saltenv).collect();
    if is_commit_id(&base) {
        names.push("base");
    }
    for name in refs.iter().flat_map(|refs| refs.names(&remote.ref_types)) {
        if name == &*base {
            names.push("base");
        } else if !remote.flag("disable_saltenv_mapping") && given.iter().all(|(_, given)| name != &**given) {
            names.push(name);
        }
    }
    names.into_iter().filter(|name| remote.exposes(name)).map(String::from).collect()
}
