//! The arguments of a call.

use crate::{Dict, Str, Value};

/// Positional and keyword arguments, in the order that the caller gave them.
#[derive(Clone, Debug, Default)]
pub struct Args {
    pub positional: Vec<Value>,
    pub named: Vec<(Str, Value)>,
}

impl Args {
    /// Keyword arguments from a dict, as Python's `**`. Keys that are not text are printed.
    pub fn from_dict(named: &Dict) -> Self {
        let named = named.entries().iter().map(|(name, value)| (name.to_str(), value.clone())).collect();
        Self { positional: Vec::new(), named }
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.named.iter().find(|(key, _)| &**key == name).map(|(_, value)| value)
    }

    /// Removes a keyword argument and returns it.
    pub fn take(&mut self, name: &str) -> Option<Value> {
        let index = self.named.iter().position(|(key, _)| &**key == name)?;
        Some(self.named.remove(index).1)
    }

    /// Sets a keyword argument, replacing one of the same name.
    pub fn set(&mut self, name: &str, value: impl Into<Value>) {
        self.take(name);
        self.named.push((name.into(), value.into()));
    }
}
