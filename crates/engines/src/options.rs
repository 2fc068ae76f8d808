//! An engine's entry in the settings.

use brine_value::{Data, Dict, ErrorKind, FromValue, Result, bail};

/// An option that the engine does not take is an error.
pub struct Options(Dict);

impl Options {
    pub(crate) fn new(given: &Data) -> Result<Self> {
        if given.is_true() && given.as_map().is_none() {
            bail!(Config, "Its options must be a dict");
        }
        Ok(Self(given.thaw_dict()))
    }

    pub fn take<T: FromValue>(&mut self, name: &str) -> Result<Option<T>> {
        Option::from_value(self.0.remove(name).unwrap_or_default()).map_err(|error| {
            error.reword(ErrorKind::Config, |cause| format!("The option '{name}' is wrong: {cause}"))
        })
    }

    pub(crate) fn finish(self) -> Result<()> {
        match self.0.keys().first() {
            Some(name) => bail!(Config, "It has no option '{name}'"),
            None => Ok(()),
        }
    }
}
