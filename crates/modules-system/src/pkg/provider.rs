//! What a package manager must offer. It supplies facts and commands, and decides nothing.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use brine_host::{Command, Output};
use brine_runtime::prelude::*;

use crate::arguments::CommaList;
use crate::cmd::parse_env;

/// Versions by package name.
pub type Versions = BTreeMap<String, String>;

#[derive(Debug, Default)]
pub struct Inventory {
    /// Where rpm has several versions of a package, they are joined by commas, oldest first.
    pub installed: Versions,
    /// Removed, with their configuration left behind.
    pub removed: Versions,
    /// Installed, but marked to be purged.
    pub doomed: Versions,
    pub held: BTreeSet<String>,
    /// The architecture that goes without saying in a name.
    pub architecture: String,
}

/// One package to install.
pub enum Item {
    Named { name: String, version: Option<String> },
    File(String),
}

/// How the wanted version relates to the installed one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Direction {
    Forward,
    Downgrade,
    Reinstall,
}

/// Salt's arguments for the package manager itself.
#[derive(Clone, Params)]
pub struct Options {
    fromrepo: Option<String>,
    #[default(false)]
    pub skip_verify: bool,
    pub debconf: Option<String>,
    repo: Option<String>,
    #[default(false)]
    pub force_yes: bool,
    #[default(false)]
    pub force_conf_new: bool,
    pub install_recommends: Option<bool>,
    #[default(false)]
    pub only_upgrade: bool,
    #[default(false)]
    pub allow_downgrades: bool,
    #[default(false)]
    pub downloadonly: bool,
    #[default(false)]
    download_only: bool,
    /// Seconds for which the package lists count as fresh.
    #[default(0)]
    pub cache_valid_time: Option<f64>,
    env: Option<Value>,
    pub saltenv: Option<Str>,
    /// Whether a held package may change. On apt it always may.
    #[default(false)]
    pub update_holds: bool,
    pub enablerepo: Option<CommaList>,
    pub disablerepo: Option<CommaList>,
    pub disableexcludes: Option<CommaList>,
    pub setopt: Option<CommaList>,
}

impl Options {
    pub fn repository(&self) -> Option<&str> {
        self.fromrepo.as_deref().or(self.repo.as_deref()).filter(|name| !name.is_empty())
    }

    pub fn with_environment(&self, command: Command) -> Result<Command> {
        Ok(parse_env(self.env.as_ref())?
            .iter()
            .fold(command, |command, (name, value)| command.env(&**name, &**value)))
    }

    pub fn only_download(&self) -> bool {
        self.downloadonly || self.download_only
    }
}

pub trait Provider {
    /// Cheap to ask again while nothing changes.
    fn inventory(&self, view: &View) -> Result<Rc<Inventory>>;

    /// Whether each package is marked to be installed, held, removed or purged, as by dpkg.
    fn has_selections(&self) -> bool {
        false
    }

    fn compare_versions(&self, left: &str, right: &str) -> Ordering;

    /// The name under which the inventory lists a package.
    fn normalize_name(&self, view: &View, name: &str) -> Result<String>;

    /// The version that installing each of these would give. Unknown packages are left out.
    fn candidates(&self, view: &View, names: &[&str], options: &Options) -> Result<Versions>;

    /// Every version on offer, newest first; of all packages if `names` is empty.
    fn available(&self, view: &View, names: &[&str]) -> Result<BTreeMap<String, Vec<String>>>;

    /// What [`Self::upgrade`] would install.
    fn upgrades(&self, view: &View, may_remove: bool, options: &Options) -> Result<Versions>;

    /// The name and version in a package file.
    fn inspect(&self, view: &View, path: &str) -> Result<(String, String)>;

    /// Updates the package lists unless they are younger than `max_age` seconds, and says whether
    /// there was news. If `strict`, a source that fails is an error.
    fn refresh(&self, context: &Context, max_age: Option<f64>, strict: bool) -> Result<Value>;

    fn install(
        &self,
        context: &Context,
        items: &[Item],
        direction: Direction,
        options: &Options,
    ) -> Result<Output>;

    fn remove(&self, context: &Context, names: &[String], purge: bool, options: &Options) -> Result<Output>;

    /// Upgrades these packages, or all if there are none.
    fn upgrade(
        &self,
        context: &Context,
        names: &[String],
        may_remove: bool,
        options: &Options,
    ) -> Result<Output>;

    /// Holds packages at their versions, or clears that and any other mark.
    fn set_held(&self, context: &Context, names: &[&str], held: bool) -> Result<()>;
}
