//! A remote as the operator configured it.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use brine_config::Config;
use brine_text::glob;
use brine_text::regex::{Flags, Regex};
use brine_value::{Data, Error, ErrorKind, Result, Str, bail};

use super::access::{Access, split_login};
use super::refs::RefType;
use super::repository::Repository;
use super::settings::{Settings, as_text};
use super::tree::Tree;
use super::{Purpose, Refs, is_commit_id};

pub struct Remote {
    /// As it is written, but for any password.
    pub id: String,
    pub url: String,
    /// Only a pillar's remote has one.
    pub branch: Str,
    pub(crate) interval: Duration,
    pub(crate) ref_types: Vec<RefType>,
    pub(super) repository: Arc<Repository>,
    purpose: Purpose,
    settings: Settings,
    whitelist: Patterns,
    blacklist: Patterns,
}

/// Each is tried as a glob and, if it is one, as a regular expression.
struct Patterns(Vec<(Str, Option<Regex>)>);

impl Patterns {
    fn new(patterns: Vec<Str>) -> Self {
        Self(patterns.into_iter().map(|it| (it.clone(), Regex::new(&it, Flags::default()).ok())).collect())
    }

    fn cover(&self, name: &str) -> bool {
        let is_match = |regex: &Regex| regex.full_match(name).is_ok_and(|found| found.is_some());
        self.0
            .iter()
            .any(|(pattern, regex)| glob::matches(pattern, name) || regex.as_ref().is_some_and(is_match))
    }
}

impl Remote {
    /// Those in `gitfs_remotes`, or under every `git` in `ext_pillar`.
    pub fn all(config: &Config, purpose: Purpose) -> Result<Vec<Self>> {
        if purpose == Purpose::Files {
            return Self::listed(config, purpose, &config.get("gitfs_remotes").unwrap_or_default());
        }
        let (sources, mut remotes) = (config.get("ext_pillar").unwrap_or_default(), Vec::new());
        for entry in sources.as_list().unwrap_or_default().iter().filter_map(|source| source.get("git")) {
            remotes.extend(Self::listed(config, purpose, entry)?);
        }
        Ok(remotes)
    }

    pub(crate) fn listed(config: &Config, purpose: Purpose, entries: &Data) -> Result<Vec<Self>> {
        let read = |entry: &Data| match (entry.as_str(), entry.as_map()) {
            (Some(written), _) => Self::new(config, purpose, written, None),
            (_, Some([(written, own)])) => Self::new(config, purpose, &as_text(written), Some(own)),
            _ => bail!(
                Config,
                "Each {} remote must be a URL, with any parameters indented under it",
                purpose.name()
            ),
        };
        let entries = entries.one_or_many();
        entries.iter().filter(|entry| entry.is_true()).map(read).collect()
    }

    fn new(config: &Config, purpose: Purpose, written: &str, own: Option<&Data>) -> Result<Self> {
        let parts = written.split_once(char::is_whitespace).filter(|_| purpose == Purpose::Pillar);
        let (branch, address) = parts.map_or((None, written), |(branch, rest)| (Some(branch), rest.trim()));
        let url = split_login(address).0;
        let id = branch.map_or_else(|| url.clone(), |branch| format!("{branch} {url}"));
        let settings = Settings::new(config, purpose, &id, own)?;
        let invalid = |error: Error| {
            error.reword(ErrorKind::Config, |cause| {
                format!("Invalid {} remote '{id}': {cause}", purpose.name())
            })
        };
        let access = Access::new(address, &settings).map_err(invalid)?;
        let depth = settings.number("depth").map_err(invalid)?.filter(|&depth| depth > 0);
        let seconds = settings.number("update_interval").map_err(invalid)?.unwrap_or_default();
        let ref_types = settings.texts("ref_types").into_iter().map(|name| RefType::named(&name));
        Ok(Self {
            ref_types: ref_types.collect::<Result<_>>().map_err(invalid)?,
            repository: Arc::new(Repository::new(
                &purpose.folder(config),
                access,
                settings.texts("refspecs"),
                depth,
            )),
            branch: branch.map(Str::from).or_else(|| settings.text("branch")).unwrap_or_default(),
            interval: Duration::from_secs(seconds.max(1)),
            whitelist: Patterns::new(settings.texts("saltenv_whitelist")),
            blacklist: Patterns::new(settings.texts("saltenv_blacklist")),
            id,
            url,
            purpose,
            settings,
        })
    }

    /// One of its parameters, unless that is empty.
    pub fn text(&self, name: &str) -> Option<Str> {
        self.settings.text(name)
    }

    pub(crate) fn flag(&self, name: &str) -> bool {
        self.settings.flag(name)
    }

    /// A parameter that is given for this environment alone.
    pub(crate) fn text_for(&self, saltenv: &str, name: &str) -> Option<Str> {
        self.settings.text_for(saltenv, name)
    }

    /// The environments that have parameters of their own.
    pub(crate) fn saltenvs(&self) -> impl Iterator<Item = &str> {
        self.settings.saltenvs()
    }

    pub(crate) fn exposes(&self, saltenv: &str) -> bool {
        (self.whitelist.0.is_empty() || self.whitelist.cover(saltenv)) && !self.blacklist.cover(saltenv)
    }

    pub(crate) fn folder(&self) -> &Path {
        self.repository.folder()
    }

    /// Fetches, and tells whether any ref moved. A failure is logged, and gives `None`.
    pub fn update(&self) -> Option<bool> {
        self.repository.fetch().inspect_err(|error| self.report(error)).ok()
    }

    /// Stops or allows fetches, and tells whether that is a change.
    pub fn set_locked(&self, is_locked: bool) -> Result<bool> {
        self.repository.set_locked(is_locked)
    }

    /// As of the last good fetch. `None` if there has been none, and one cannot be made.
    pub(crate) fn refs(&self) -> Result<Option<Arc<Refs>>> {
        if let Some(refs) = self.repository.refs()? {
            return Ok(Some(refs));
        }
        self.repository.fetch_first().unwrap_or_else(|error| self.report(&error));
        self.repository.refs()
    }

    /// The files of a branch, tag or commit, or else of the `fallback`.
    pub(crate) fn tree(&self, refs: &Refs, name: &str) -> Result<Option<Arc<Tree>>> {
        for name in [Some(name), self.text("fallback").as_deref()].into_iter().flatten() {
            for &kind in &self.ref_types {
                let tree = match refs.object(kind, name) {
                    Some(object) => Some(self.repository.tree(object)?),
                    None if kind == RefType::Commit && is_commit_id(name) => self.repository.commit(name),
                    None => None,
                };
                if tree.is_some() {
                    return Ok(tree);
                }
            }
        }
        Ok(None)
    }

    fn report(&self, error: &Error) {
        log::error!("Error occurred fetching {} remote '{}': {error}", self.purpose.name(), self.id);
    }
}
