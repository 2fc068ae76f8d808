//! The keyword arguments of a function. Each is taken once, and those left over are reported.

use std::time::Duration;

use brine_netconf::Element;
use brine_runtime::prelude::*;
use brine_text::regex::{Flags, Regex};
use brine_value::FromValue;

use crate::client::Excused;

/// `True` or `False`, quoted or not. A plain `bool` would take any text, even "False", as true.
pub struct Switch(pub bool);

impl FromValue for Switch {
    fn from_value(value: Value) -> Result<Self> {
        match with_words_read(value) {
            Value::Bool(is_on) => Ok(Self(is_on)),
            other => bail!(Invocation, "expected True or False, and not '{other}'"),
        }
    }
}

/// Turns the words for true and false into booleans.
pub fn with_words_read(value: Value) -> Value {
    value.as_str().and_then(|word| word.to_ascii_lowercase().parse().ok()).map_or(value, Value::Bool)
}

pub struct Options(Dict);

impl Options {
    pub fn new(given: &Keywords) -> Self {
        Self(given.public())
    }

    pub fn take<T: FromValue>(&self, name: &str) -> Result<Option<T>> {
        Option::from_value(self.0.remove(name).unwrap_or_default()).map_err(|error| {
            error.reword(ErrorKind::Invocation, |cause| format!("Invalid argument '{name}': {cause}"))
        })
    }

    pub fn switch(&self, name: &str) -> Result<Option<bool>> {
        Ok(self.take(name)?.map(|Switch(is_on)| is_on))
    }

    pub fn flag(&self, name: &str) -> Result<bool> {
        Ok(self.switch(name)?.unwrap_or(false))
    }

    pub fn seconds(&self, name: &str) -> Result<Option<Duration>> {
        let Some(seconds) = self.take::<f64>(name)?.filter(|&seconds| seconds != 0.0) else {
            return Ok(None);
        };
        let invalid = |_| Error::new(ErrorKind::Invocation, format!("'{name}' must be a number of seconds"));
        Duration::try_from_secs_f64(seconds).map(Some).map_err(invalid)
    }

    pub fn timeout(&self) -> Result<Option<Duration>> {
        Ok(self.seconds("dev_timeout")?.max(self.seconds("timeout")?))
    }

    pub fn excused(&self) -> Result<Excused> {
        Ok(match self.take::<Value>("ignore_warning")?.map(with_words_read).filter(Value::is_true) {
            None => Excused::None,
            Some(Value::Bool(_)) => Excused::All,
            Some(patterns) => Excused::Matching(
                (patterns
                    .one_or_many()
                    .iter()
                    .map(|pattern| Regex::new(&pattern.to_str(), Flags::IGNORECASE)))
                .collect::<Result<_>>()?,
            ),
        })
    }

    /// Takes all that are left.
    pub fn rest(&self) -> Dict {
        let rest = self.0.copy();
        self.0.entries_mut().clear();
        rest
    }

    /// For a function that changes the device, before its first request: what is left may have been meant to
    /// hold it back. The time limits stay, for the turn on the device.
    pub fn refuse_rest(&self, function: &str) -> Result<()> {
        self.refuse_test(function)?;
        match self.0.keys().iter().find(|name| !matches!(name.as_str(), Some("timeout" | "dev_timeout"))) {
            Some(name) => bail!(Execution, "junos.{function} has no use for the argument '{name}'"),
            None => Ok(()),
        }
    }

    pub fn refuse_test(&self, function: &str) -> Result<()> {
        if self.flag("test")? {
            bail!(Execution, "junos.{function} has no use for the argument 'test': it has no dry run");
        }
        Ok(())
    }

    pub fn warnings(&self, function: &str) -> Vec<String> {
        self.rest()
            .keys()
            .iter()
            .map(|name| format!("{function} has no use for the argument '{name}'"))
            .collect()
    }
}

/// Each argument becomes a child: empty for `True`, none for `False`, and one for each item of a list.
pub fn with_arguments(mut request: Element, arguments: &Dict) -> Result<Element> {
    for (name, value) in arguments.pairs() {
        let tag = name.to_str().replace('_', "-");
        for item in value.one_or_many() {
            request = match item {
                Value::None => request,
                Value::Bool(flag) => request.flag_if(flag, &tag),
                Value::Dict(_) | Value::List(_) => bail!(
                    Execution,
                    "The argument '{name}' must be a string, a number, a boolean, or a list of those"
                ),
                _ => request.leaf(&tag, &*item.to_str()),
            };
        }
    }
    Ok(request)
}

pub fn with_attributes(request: Element, attributes: &Dict) -> Element {
    let add = |request: Element, (name, value): (Value, Value)| {
        request.attribute(&*name.to_str(), &*value.to_str())
    };
    attributes.pairs().into_iter().fold(request, add)
}
