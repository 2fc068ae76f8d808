//! `sdb://profile/key` addresses, which stand for values kept outside the configuration.

use std::collections::HashSet;
use std::path::PathBuf;

use brine_host::{Cancel, Host};
use brine_value::merge::{self, Strategy};
use brine_value::{Dict, FromValue, Result, Str, Value, bail, traverse};

use crate::read_mapping;

pub const SCHEME: &str = "sdb://";

/// The profile's name and the key, if `value` is a whole address.
pub fn address(value: &Value) -> Option<(&str, &str)> {
    value.as_str()?.strip_prefix(SCHEME)?.split_once('/').filter(|(_, key)| !key.is_empty())
}

/// A setting that names a driver.
pub struct Profile(Value);

#[derive(Clone, Copy, PartialEq)]
pub enum Driver {
    Environment,
    Yaml,
}

impl Profile {
    pub fn find(settings: &Dict, name: &str) -> Option<Self> {
        settings.get(name).filter(|profile| profile.get("driver").is_some()).map(Self)
    }

    pub fn driver(&self) -> Result<Driver> {
        match &*self.0.get("driver").unwrap_or_default().to_str() {
            "env" => Ok(Driver::Environment),
            "yaml" => Ok(Driver::Yaml),
            other => bail!(Execution, "Brine lacks the sdb driver '{other}'; it has 'env' and 'yaml'"),
        }
    }

    /// Whether what [`Self::get`] gives is still to be decrypted.
    pub fn is_encrypted(&self) -> bool {
        self.0.get("gpg").is_some_and(|flag| flag.is_true())
    }

    /// The value of a key, or `None` if it has none.
    pub fn get(&self, host: &Host, key: &str) -> Result<Value> {
        Ok(match self.driver()? {
            Driver::Environment => host.child_variable(key).map(PathBuf::from).into(),
            Driver::Yaml => traverse::get(&self.merged_files()?.into(), key, ":").unwrap_or_default(),
        })
    }

    fn merged_files(&self) -> Result<Dict> {
        let option = |name| self.0.get("merge").and_then(|options| options.get(name));
        let name = option("strategy").map_or_else(|| Str::from("smart"), |name| name.to_str());
        let Some(strategy) = Strategy::from_name(&name) else {
            bail!(Config, "An sdb profile has the unknown merging strategy '{name}'");
        };
        let merge_lists = option("merge_lists").is_some_and(|flag| flag.is_true());
        let files = Option::<Vec<PathBuf>>::from_value(self.0.get("files").unwrap_or_default())?;
        let merged = Dict::new();
        for file in files.unwrap_or_default() {
            match file.exists() {
                true => merge::merge_into(&merged, &read_mapping(&file)?, strategy, merge_lists),
                false => log::error!("File '{}' not found", file.display()),
            }
        }
        Ok(merged)
    }
}

/// Replaces the addresses in `settings`, at any depth. One that needs more than this crate has, such as
/// decryption, is left for `config.get` to resolve or refuse.
pub(crate) fn resolve_all(settings: &Dict) -> Result<()> {
    let (mut pending, mut seen) = (vec![Value::from(settings)], HashSet::new());
    while let Some(container) = pending.pop() {
        match container {
            Value::Dict(entries) if seen.insert(entries.id()) => {
                for (key, value) in entries.pairs() {
                    match resolve(settings, &value)? {
                        Some(found) => entries.insert(key, found),
                        None => pending.push(value),
                    }
                }
            }
            Value::List(items) if seen.insert(items.id()) => {
                for (index, item) in items.to_vec().into_iter().enumerate() {
                    match resolve(settings, &item)? {
                        Some(found) => items.items_mut()[index] = found,
                        None => pending.push(item),
                    }
                }
            }
            _ => {}
        }
    }
    Ok(())
}

fn resolve(settings: &Dict, value: &Value) -> Result<Option<Value>> {
    let Some((name, key)) = address(value) else { return Ok(None) };
    let profile = Profile::find(settings, name).filter(|it| it.driver().is_ok() && !it.is_encrypted());
    profile.map(|profile| profile.get(&Host::new(Cancel::default()), key)).transpose()
}
