//! The `**kwargs` of a function that reads them one by one.

use brine_runtime::prelude::*;
use brine_value::FromValue;

/// Keyword arguments, which are removed as they are understood.
pub(crate) struct Options(pub Dict);

impl Options {
    pub fn take<T: FromValue>(&self, name: &str) -> Result<Option<T>> {
        Option::from_value(self.0.remove(name).unwrap_or_default()).map_err(|error| {
            error.reword(ErrorKind::Invocation, |cause| format!("Invalid argument '{name}': {cause}"))
        })
    }

    /// A switch that is off unless given.
    pub fn flag(&self, name: &str) -> bool {
        self.0.remove(name).is_some_and(|value| value.is_true())
    }

    /// What nothing has taken, apart from Salt's own keywords such as `__pub_jid`.
    pub fn rest(&self) -> Vec<(Value, Value)> {
        self.0.pairs().into_iter().filter(|(name, _)| !name.to_str().starts_with("__")).collect()
    }
}
