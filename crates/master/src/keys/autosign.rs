//! The files that accept or reject a new key unasked.

use std::collections::{HashMap, HashSet};
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use brine_config::Config;
use brine_host::{Links, metadata, read_regular};
use brine_protocol::MinionId;
use brine_protocol::link::Hello;
use brine_text::glob;
use brine_text::regex::{Flags, Regex};
use brine_value::Result;
use parking_lot::Mutex;
use rustix::process::{Gid, getegid, geteuid, getgroups};

use super::Stamp;

const DEFAULT_STUB_MINUTES: i64 = 120;

pub(super) struct Autosign {
    config: Arc<Config>,
    lists: Mutex<HashMap<PathBuf, (Stamp, Arc<List>)>>,
}

/// The lines of one file.
#[derive(Default)]
struct List {
    lines: HashSet<String>,
    /// The lines that are more than a host's name. Each is tried as a glob, and as a regular expression.
    patterns: Vec<(String, Option<Regex>)>,
}

impl List {
    fn parse(text: &str) -> Self {
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
        let lines: HashSet<_> =
            lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(String::from).collect();
        let is_pattern = |line: &&String| line.contains(|c: char| !c.is_alphanumeric() && !"._-".contains(c));
        let compile = |line: &String| (line.clone(), Regex::new(line, Flags::default()).ok());
        Self { patterns: lines.iter().filter(is_pattern).map(compile).collect(), lines }
    }

    fn matches(&self, id: &str) -> bool {
        let is_whole = |regex: &Regex| regex.full_match(id).is_ok_and(|found| found.is_some());
        self.lines.contains(id)
            || self.patterns.iter().any(|(line, regex)| glob::matches(line, id) || regex.iter().any(is_whole))
    }
}

impl Autosign {
    pub fn new(config: Arc<Config>) -> Self {
        Self { config, lists: Mutex::default() }
    }

    pub fn rejects(&self, id: &MinionId) -> Result<bool> {
        Ok(self.list(&self.config.path("autoreject_file"))?.matches(id))
    }

    /// A file in `minions_autosign` is used up by this.
    pub fn accepts(&self, hello: &Hello) -> Result<bool> {
        Ok(self.config.flag("auto_accept")
            || self.list(&self.config.path("autosign_file"))?.matches(&hello.id)
            || self.take_stub(&hello.id)
            || self.knows_a_grain(hello)?)
    }

    pub fn remove_expired_stubs(&self) {
        for stub in fs::read_dir(self.stub_folder()).into_iter().flatten().flatten().map(|it| it.path()) {
            if self.has_expired(&stub) && fs::remove_file(&stub).is_ok() {
                log::warn!("Autosign keyid expired {}", stub.display());
            }
        }
    }

    fn stub_folder(&self) -> PathBuf {
        self.config.path("pki_dir").join("minions_autosign")
    }

    fn take_stub(&self, id: &MinionId) -> bool {
        let stub = self.stub_folder().join(&**id);
        !self.has_expired(&stub) && fs::remove_file(&stub).is_ok()
    }

    fn has_expired(&self, stub: &Path) -> bool {
        let minutes = self.config.int("autosign_timeout").unwrap_or(DEFAULT_STUB_MINUTES);
        let age = fs::metadata(stub).and_then(|it| it.modified()).ok().and_then(|time| time.elapsed().ok());
        minutes > 0 && age.is_some_and(|age| age > Duration::from_secs((minutes as u64).saturating_mul(60)))
    }

    /// The names come from a stranger, so they are only compared with the folder's own.
    fn knows_a_grain(&self, hello: &Hello) -> Result<bool> {
        for file in fs::read_dir(self.config.path("autosign_grains_dir")).into_iter().flatten().flatten() {
            let shown = hello.autosign_grains.iter().find(|(name, _)| file.file_name() == **name);
            if let Some((_, value)) = shown
                && self.list(&file.path())?.lines.contains(value)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Empty for a file that is missing, or that others could have written.
    fn list(&self, path: &Path) -> Result<Arc<List>> {
        let Some(file) = metadata(path, Links::Follow)?.filter(Metadata::is_file) else {
            return Ok(Arc::default());
        };
        if !self.is_trusted(&file) {
            log::warn!("Wrong permissions for {}, ignoring content", path.display());
            return Ok(Arc::default());
        }
        let stamp = Stamp::of(&file);
        if let Some((_, list)) = self.lists.lock().get(path).filter(|(known, _)| Some(*known) == stamp) {
            return Ok(list.clone());
        }
        let list = Arc::new(List::parse(&String::from_utf8_lossy(&read_regular(path)?)));
        self.lists.lock().extend(stamp.map(|stamp| (path.to_owned(), (stamp, list.clone()))));
        Ok(list)
    }

    fn is_trusted(&self, file: &Metadata) -> bool {
        let group = Gid::from_raw(file.gid());
        let is_own_group = || group == getegid() || getgroups().is_ok_and(|own| own.contains(&group));
        let group_may_write =
            || self.config.flag("permissive_pki_access") && (!geteuid().is_root() || is_own_group());
        file.mode() & 0o002 == 0 && (file.mode() & 0o020 == 0 || group_may_write())
    }
}
