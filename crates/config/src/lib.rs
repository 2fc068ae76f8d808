//! Salt's configuration files.
//!
//! A [`Config`] holds only what the user wrote. Defaults come from a static table and derived values,
//! such as paths under `root_dir`, are worked out when they are read.

mod derived;
mod files;
mod identity;
mod notices;
mod proxy;
pub mod saltfile;
pub mod sdb;
mod setting;
mod table;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use brine_value::{Data, Dict, Place, Result, Str};

pub use crate::files::{default_directory, read_mapping};
use crate::setting::Setting;

/// The release of Salt whose interface Brine follows.
pub const SALT_VERSION: &str = "3008.4";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    Master,
    #[default]
    Minion,
}

impl Role {
    /// Also the name of the role's configuration file.
    pub fn name(self) -> &'static str {
        match self {
            Self::Master => "master",
            Self::Minion => "minion",
        }
    }

    fn other(self) -> Self {
        match self {
            Self::Master => Self::Minion,
            Self::Minion => Self::Master,
        }
    }
}

/// The settings of one master or minion, with Salt's defaults filled in.
#[derive(Clone, Debug, Default)]
pub struct Config {
    role: Role,
    given: BTreeMap<Str, Data>,
    /// Where each setting was written.
    places: BTreeMap<Str, Place>,
    /// `None` for settings that came from no file.
    directory: Option<PathBuf>,
    id: OnceLock<Str>,
}

impl Config {
    /// Reads the role's file in `directory`, and all that it includes. A missing file means the defaults.
    pub fn load(role: Role, directory: &Path) -> Result<Self> {
        Self::loaded(role, files::load(role.name(), directory, None)?)
    }

    /// As [`Self::load`], without the files that this account may not read.
    pub fn load_readable(role: Role, directory: &Path) -> Result<Self> {
        Self::loaded(role, files::load_readable(role.name(), directory)?)
    }

    fn loaded(role: Role, loaded: files::Loaded) -> Result<Self> {
        let config = Self::from_settings(role, &loaded.settings)?;
        Ok(Self { places: loaded.places, directory: Some(loaded.directory), ..config })
    }

    /// Settings that come from no file.
    pub fn from_settings(role: Role, settings: &Dict) -> Result<Self> {
        let mut config = Self { role, ..Self::default() };
        for (name, value) in settings.pairs() {
            let name = name.to_str();
            notices::check_type(&name, &value)?;
            config.given.insert(name, value.freeze()?);
        }
        Ok(config)
    }

    /// All that the user wrote or a flag set, from which another process can [`Self::restore`] this.
    pub fn all_given(&self) -> Data {
        Data::map(self.given.clone())
    }

    pub fn restore(role: Role, all_given: &Data, directory: Option<PathBuf>) -> Result<Self> {
        Ok(Self { directory, ..Self::from_settings(role, &all_given.thaw_dict())? })
    }

    pub fn role(&self) -> Role {
        self.role
    }

    /// The directory that the settings were loaded from, which also holds the `grains` file.
    pub fn directory(&self) -> Option<&Path> {
        self.directory.as_deref()
    }

    /// Overrides one setting, as a command-line flag does.
    pub fn set(&mut self, name: &str, value: impl Into<Data>) {
        self.given.insert(name.into(), value.into());
        self.places.remove(name);
        self.id.take();
    }

    /// Any setting by name, the user's own keys included.
    pub fn get(&self, name: &str) -> Option<Data> {
        self.derived(name).or_else(|| self.written(name))
    }

    /// Every setting, sorted by name.
    pub fn all(&self) -> Vec<(Str, Data)> {
        let known = table::SETTINGS.iter().map(|setting| -> &str { setting.name() });
        let names: BTreeSet<&str> = known.chain(self.given.keys().map(|name| &**name)).collect();
        names.into_iter().filter_map(|name| Some((name.into(), self.get(name)?))).collect()
    }

    /// What the user wrote, or a flag set, with no default behind it.
    pub fn given(&self, name: &str) -> Option<&Data> {
        self.given.get(name)
    }

    pub fn flag(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| value.is_true())
    }

    /// `None` for a setting that is absent, empty or `False`.
    pub fn text(&self, name: &str) -> Option<Str> {
        as_text(&self.get(name)?)
    }

    /// A list of texts. One text counts as a list of one.
    pub fn texts(&self, name: &str) -> Vec<Str> {
        self.get(name).map(|value| as_texts(&value)).unwrap_or_default()
    }

    pub fn int(&self, name: &str) -> Option<i64> {
        match self.get(name)? {
            Data::Int(int) => Some(int),
            other => as_number(&other).map(|number| number as i64),
        }
    }

    /// `None` for a setting that is absent or negative.
    pub fn seconds(&self, name: &str) -> Option<Duration> {
        Duration::try_from_secs_f64(as_number(&self.get(name)?)?).ok()
    }

    /// A path, under `root_dir` for the settings that Salt puts there. Empty if the setting is.
    pub fn path(&self, name: &str) -> PathBuf {
        self.text(name).map(|path| PathBuf::from(&*path)).unwrap_or_default()
    }

    /// Each environment with its directories, in the order written.
    pub fn file_roots(&self) -> Vec<(Str, Vec<PathBuf>)> {
        self.roots("file_roots")
    }

    pub fn pillar_roots(&self) -> Vec<(Str, Vec<PathBuf>)> {
        self.roots("pillar_roots")
    }

    /// Each entry of `engines`, as its name and its options.
    pub fn engines(&self) -> Vec<(String, Data)> {
        named_entries(&self.get("engines").unwrap_or_default())
    }

    fn default_of(&self, name: &str) -> Option<Data> {
        Setting::find(name)?.default(self.role)
    }

    fn written(&self, name: &str) -> Option<Data> {
        self.given(name).cloned().or_else(|| self.default_of(name))
    }
}

fn as_text(value: &Data) -> Option<Str> {
    match value {
        Data::Str(text) => (!text.is_empty()).then(|| text.clone()),
        Data::Int(_) | Data::BigInt(_) | Data::Float(_) | Data::Bool(true) => Some(value.to_string().into()),
        _ => None,
    }
}

fn as_texts(value: &Data) -> Vec<Str> {
    value.one_or_many().iter().filter_map(as_text).collect()
}

fn as_number(value: &Data) -> Option<f64> {
    value.thaw().as_float().or_else(|| value.as_str()?.trim().parse().ok())
}

/// From a dict, or from a list of names and dicts.
fn named_entries(setting: &Data) -> Vec<(String, Data)> {
    match setting {
        Data::None => Vec::new(),
        Data::List(items) => items.iter().flat_map(named_entries).collect(),
        Data::Map(named) => named.iter().map(|(name, options)| (name.to_string(), options.clone())).collect(),
        name => vec![(name.to_string(), Data::None)],
    }
}
