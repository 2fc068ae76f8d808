//! The copy of a remote on this machine, which any number of processes may share.
//!
//! Readers go by the `published` file, which lists the refs and is replaced only after a whole fetch.

use std::collections::{HashMap, HashSet};
use std::fs::{File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use brine_host::{self as host, Command, Host, Links, Writer, metadata, private, read_regular};
use brine_text::hash::Algorithm;
use brine_value::{Error, ErrorKind, Result, Str, bail};
use parking_lot::Mutex;

use super::access::Access;
use super::objects::{Objects, run};
use super::refs::{self, Refs};
use super::tree::Tree;

const TIME_LIMIT: Duration = Duration::from_secs(900);
/// Any commit can be asked for as an environment.
const MAX_TREES: usize = 2000;
/// Old commits stay in the reflog, for the jobs that still read them. No `git` outlives the fetch.
const FETCH_SETTINGS: [&str; 6] =
    ["-c", "core.logAllRefUpdates=always", "-c", "gc.autoDetach=false", "-c", "maintenance.autoDetach=false"];

/// The inode and change time of `published`.
type Stamp = (u64, i64, i64);

pub(super) struct Repository {
    pub objects: Objects,
    folder: PathBuf,
    access: Access,
    refspecs: Vec<Str>,
    depth: Option<u64>,
    has_failed: AtomicBool,
    refs: Mutex<Option<(Stamp, Arc<Refs>)>>,
    trees: Mutex<HashMap<String, Arc<Tree>>>,
    /// Names that looked like the ids of commits, and were not.
    strangers: Mutex<HashSet<String>>,
}

impl Repository {
    pub fn new(parent: &Path, access: Access, refspecs: Vec<Str>, depth: Option<u64>) -> Self {
        let folder = parent.join(Algorithm::Sha256.hex(format!(
            "{}\n{}\n{}",
            access.url,
            refspecs.join(" "),
            depth.unwrap_or(0)
        )));
        let (has_failed, refs, trees, strangers) = Default::default();
        Self {
            objects: Objects::new(&folder),
            folder,
            access,
            refspecs,
            depth,
            has_failed,
            refs,
            trees,
            strangers,
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Tells whether any ref moved.
    pub fn fetch(&self) -> Result<bool> {
        let (_turn, _) = self.take_turn()?;
        let fetched = self.fetch_in_turn();
        self.has_failed.store(fetched.is_err(), Ordering::Relaxed);
        fetched
    }

    /// For a reader that finds no copy. It waits for one attempt, its own or another's, and after a failure for none.
    pub fn fetch_first(&self) -> Result<()> {
        if self.has_failed.load(Ordering::Relaxed) {
            return Ok(());
        }
        let (_turn, has_waited) = self.take_turn()?;
        let fetched = if has_waited { Ok(()) } else { self.fetch_in_turn().map(drop) };
        self.has_failed.store(!self.published().exists(), Ordering::Relaxed);
        fetched
    }

    pub fn set_locked(&self, is_locked: bool) -> Result<bool> {
        if self.operators_lock().exists() == is_locked {
            return Ok(false);
        }
        self.create_folder()?;
        let host = Host::default();
        match is_locked {
            true => Writer::new(&host)
                .replace_file(self.operators_lock(), "", host::Access::PRIVATE_FILE)
                .map(|()| true),
            false => Writer::new(&host).remove(self.operators_lock()),
        }
    }

    pub fn refs(&self) -> Result<Option<Arc<Refs>>> {
        let Some(file) = metadata(self.published(), Links::Keep)? else { return Ok(None) };
        let (stamp, mut known) = ((file.ino(), file.ctime(), file.ctime_nsec()), self.refs.lock());
        if known.as_ref().is_none_or(|(known, _)| *known != stamp) {
            let refs = Refs::parse(&read_regular(self.published())?);
            let current: HashSet<_> = refs.objects().collect();
            self.trees.lock().retain(|object, _| current.contains(object));
            self.strangers.lock().clear();
            *known = Some((stamp, Arc::new(refs)));
            self.has_failed.store(false, Ordering::Relaxed);
        }
        Ok(known.as_ref().map(|(_, refs)| refs.clone()))
    }

    /// `object` is hexadecimal.
    pub fn tree(&self, object: &str) -> Result<Arc<Tree>> {
        let mut trees = self.trees.lock();
        if let Some(tree) = trees.get(object) {
            return Ok(tree.clone());
        }
        if trees.len() >= MAX_TREES {
            trees.clear();
        }
        let tree = Arc::new(Tree::read(&self.objects, object)?);
        trees.insert(object.into(), tree.clone());
        Ok(tree)
    }

    /// The tree of the commit whose id starts with these digits, if there is one.
    pub fn commit(&self, digits: &str) -> Option<Arc<Tree>> {
        if self.strangers.lock().contains(digits) {
            return None;
        }
        let (tree, mut strangers) = (self.tree(digits).ok(), self.strangers.lock());
        if tree.is_none() && strangers.len() < MAX_TREES {
            strangers.insert(digits.into());
        }
        tree
    }

    fn fetch_in_turn(&self) -> Result<bool> {
        if self.operators_lock().exists() {
            let error = Error::new(ErrorKind::Execution, "its update lock is set");
            return Err(error.with_hint("`salt-run fileserver.clear_lock` removes it"));
        }
        let git = || -> Command { self.objects.git().timeout(TIME_LIMIT) };
        if !self.published().exists() {
            run(&git().args(["init", "--quiet", "--bare", "--template="]))?;
        }
        let fetch = self.access.grant(git().args(FETCH_SETTINGS), &self.folder)?;
        let fetch = fetch.args(["fetch", "--quiet", "--prune", "--no-tags", "--no-recurse-submodules"]);
        let fetch =
            fetch.args(self.depth.map(|depth| format!("--depth={depth}"))).arg("--").arg(&self.access.url);
        run(&fetch.args(self.refspecs.iter().map(|refspec| &**refspec)))?;
        let listing = run(&git().args(["for-each-ref", refs::FORMAT]))?;
        if read_regular(self.published()).is_ok_and(|published| published == listing) {
            return Ok(false);
        }
        Writer::new(&Host::default()).replace_file(self.published(), listing, host::Access::PRIVATE_FILE)?;
        self.objects.prune();
        Ok(true)
    }

    /// One fetch at a time, with a lock that dies with its holder. Also tells whether another came first.
    fn take_turn(&self) -> Result<(File, bool)> {
        self.create_folder()?;
        let failed = |cause| Error::io(format_args!("lock {}", self.folder.display()), cause);
        let turn = File::open(&self.folder).map_err(failed)?;
        match turn.try_lock() {
            Ok(()) => Ok((turn, false)),
            Err(TryLockError::WouldBlock) => turn.lock().map_err(failed).map(|()| (turn, true)),
            Err(TryLockError::Error(cause)) => Err(failed(cause)),
        }
    }

    fn create_folder(&self) -> Result<()> {
        let Some(parent) = self.folder.parent() else { bail!(Config, "cachedir is not set") };
        private::create_directory(parent).and_then(|()| private::create_directory(&self.folder))
    }

    fn published(&self) -> PathBuf {
        self.folder.join("published")
    }

    fn operators_lock(&self) -> PathBuf {
        self.folder.join("update.lk")
    }
}
