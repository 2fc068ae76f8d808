//! Salt's configuration files.

use std::collections::BTreeMap;

use brine_value::{Data, Str};

/// The settings of one master or minion, with Salt's defaults filled in.
#[derive(Clone, Debug, Default)]
pub struct Config {
    settings: BTreeMap<Str, Data>,
}

impl Config {
    /// Any setting by name, the user's own keys included.
    pub fn get(&self, name: &str) -> Option<Data> {
        self.settings.get(name).cloned()
    }

    /// Every setting.
    pub fn all(&self) -> Vec<(Str, Data)> {
        self.settings.iter().map(|(name, value)| (name.clone(), value.clone())).collect()
    }
}
