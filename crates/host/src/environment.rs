//! The variables that a job sets for its children. Brine's own environment never changes.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

use crate::{Host, Writer};

/// Changes to the inherited environment, in which `None` unsets. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct Environment(Arc<Mutex<BTreeMap<String, Option<String>>>>);

impl Environment {
    fn changes(&self) -> MutexGuard<'_, BTreeMap<String, Option<String>>> {
        self.0.lock()
    }

    pub(crate) fn apply_to(&self, process: &mut std::process::Command) {
        for (name, value) in self.changes().iter() {
            match value {
                Some(value) => process.env(name, value),
                None => process.env_remove(name),
            };
        }
    }
}

impl Host {
    /// A variable as children inherit it.
    pub fn child_variable(&self, name: &str) -> Option<OsString> {
        let changed = self.children.env.changes().get(name).cloned();
        changed.map_or_else(|| std::env::var_os(name), |value| value.map(Into::into))
    }

    /// Every variable that children inherit.
    pub fn child_variables(&self) -> BTreeMap<String, String> {
        let text = |raw: OsString| raw.to_string_lossy().into_owned();
        let mut all: BTreeMap<_, _> =
            std::env::vars_os().map(|(name, value)| (text(name), Some(text(value)))).collect();
        all.extend(self.children.env.changes().clone());
        all.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }
}

impl Writer<'_> {
    /// Sets a variable, or with `None` unsets it, for the children that this job starts from here on.
    pub fn set_child_variable(&self, name: &str, value: Option<&str>) {
        self.children.env.changes().insert(name.into(), value.map(Into::into));
    }
}
