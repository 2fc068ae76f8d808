//! A schedule as it was written: its entries, changes to them, and the file that keeps them.

use std::path::{Path, PathBuf};

use brine_config::Config;
use brine_host::Access;
use brine_runtime::Context;
use brine_value::{Data, Dict, Result, Str, Value, bail, dict};
use serde::{Deserialize, Serialize};

use crate::entry::{Entry, SHARED, Surroundings};

/// Salt keeps these chores in its schedule. A Brine minion does them by other means.
const SALTS_CHORES: [&str; 6] = [
    "__mine_interval",
    "__master_alive",
    "__master_failback",
    "__ping_master",
    "__proxy_keepalive",
    "__update_grains",
];

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Book {
    /// From the settings and the `schedule` module.
    pub own: Data,
    pub pillar: Data,
}

/// A change to a book's own entries.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Edit {
    Put { key: Str, value: Data },
    Remove { key: Str },
    Switch { key: Str, is_enabled: bool },
    Append { key: Str, field: Str, item: Data },
}

impl Book {
    pub fn configured(config: &Config) -> Self {
        Self { own: config.get("schedule").unwrap_or_default(), pillar: Data::None }
    }

    pub fn saved(config: &Config) -> Result<Self> {
        Ok(Self { own: read(&saved_file(config))?.unwrap_or_default(), pillar: Data::None })
    }

    /// Both kinds. An own entry hides the pillar's of the same key.
    pub fn all(&self) -> Dict {
        let all = self.pillar.thaw_dict();
        all.update(&self.own.thaw_dict());
        all
    }

    pub fn edited(&self, edits: &[Edit]) -> Result<Self> {
        let own = self.own.thaw_dict();
        let entry = |key: &Str| match own.get(&**key) {
            Some(Value::Dict(entry)) => Ok(entry),
            _ => bail!(Invocation, "Job {key} does not exist."),
        };
        for edit in edits {
            match edit {
                Edit::Put { key, value } => own.insert(key, value),
                Edit::Remove { key } => drop(own.remove(&**key)),
                Edit::Switch { key, is_enabled } => entry(key)?.insert("enabled", *is_enabled),
                Edit::Append { key, field, item } => {
                    let entry = entry(key)?;
                    let mut items = entry.get(&**field).and_then(|items| items.to_vec()).unwrap_or_default();
                    items.push(item.thaw());
                    entry.insert(field, items);
                }
            }
        }
        Ok(Self { own: Value::from(own).freeze()?, pillar: self.pillar.clone() })
    }

    /// A new file is private, since a job's arguments may be secret.
    pub fn save(&self, context: &Context) -> Result<()> {
        let path = saved_file(context.config());
        let text =
            brine_yaml::dump(&dict! { "schedule" => self.own.thaw_dict() }.into(), &Default::default())?;
        context.writer().create_directory(path.with_file_name(""), Access::mode(0o755))?;
        let access = if path.exists() { Access::KEEP } else { Access::PRIVATE_FILE };
        context.writer().replace_file(path, text, access)
    }

    /// The entries that can run, and what is wrong with any. `schedule` in `surroundings` is filled in here.
    pub fn entries(&self, surroundings: Surroundings) -> (Vec<Entry>, Vec<Problem>) {
        let schedule = Value::from(self.all()).freeze().unwrap_or_default();
        let written = schedule.as_map().unwrap_or_default();
        let shared = written.iter().filter(|(key, _)| key.as_str().is_some_and(|key| SHARED.contains(&key)));
        let surroundings = Surroundings { schedule: Data::map(shared.cloned()), ..surroundings };
        let (mut entries, mut problems) = (Vec::new(), Vec::new());
        for (key, entry) in written {
            let key = Str::from(key.to_string());
            if SHARED.contains(&&*key) || SALTS_CHORES.iter().any(|chore| key.starts_with(chore)) {
                continue;
            }
            let problem = |message, is_fatal| Problem { key: key.clone(), message, is_fatal };
            match Entry::parse(&key, entry, &surroundings) {
                Ok(entry) => {
                    problems.extend(entry.warnings.iter().map(|warning| problem(warning.clone(), false)));
                    entries.push(entry);
                }
                Err(error) => problems.push(problem(error.to_string(), true)),
            }
        }
        (entries, problems)
    }
}

#[derive(PartialEq)]
pub(crate) struct Problem {
    pub key: Str,
    pub message: String,
    pub is_fatal: bool,
}

impl Problem {
    pub fn log(&self) {
        let Self { key, message, is_fatal } = self;
        match is_fatal {
            true => log::error!("The scheduled job '{key}' will not run: {message}"),
            false => log::warn!("In the scheduled job '{key}', {message}"),
        }
    }
}

/// A file in the folder of `default_include`, where the minion reads it as one more of its settings.
pub(crate) fn included_file(config: &Config, name: &str) -> PathBuf {
    let directory = config.directory().map_or_else(brine_config::default_directory, Into::into);
    let pattern = config.text("default_include").filter(|pattern| !pattern.is_empty());
    directory.join(pattern.as_deref().unwrap_or("minion.d/*.conf")).with_file_name(name)
}

fn saved_file(config: &Config) -> PathBuf {
    included_file(config, "_schedule.conf")
}

/// The schedule in a file of settings, if there is such a file.
pub(crate) fn read(path: &Path) -> Result<Option<Data>> {
    let read = || brine_config::read_mapping(path)?.get("schedule").unwrap_or_default().freeze();
    path.exists().then(read).transpose()
}
