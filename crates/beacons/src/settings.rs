//! One beacon's configuration: a list of dicts, some of whose keys every beacon takes.

use std::time::Duration;

use brine_text::number;
use brine_value::{Dict, Error, ErrorKind, Result, Str, Value, bail};

/// The keys that say how a beacon is run, and not what it watches.
const COMMON: [&str; 5] = ["beacon_module", "disable_during_state_run", "enabled", "interval", "run_once"];

pub struct Settings {
    pub name: Str,
    /// As the user wrote it.
    pub given: Value,
    merged: Dict,
}

impl Settings {
    pub fn new(name: &str, given: Value) -> Self {
        let merged = Dict::new();
        let items =
            given.to_vec().filter(|_| given.as_dict().is_none()).unwrap_or_else(|| vec![given.clone()]);
        items.iter().filter_map(Value::as_dict).for_each(|item| merged.update(item));
        Self { name: name.into(), given, merged }
    }

    pub fn get(&self, key: &str) -> Option<Value> {
        self.merged.get(key)
    }

    pub fn flag(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| value.is_true())
    }

    /// The kind of beacon.
    pub fn module(&self) -> Str {
        self.get("beacon_module").filter(Value::is_true).map_or_else(|| self.name.clone(), |it| it.to_str())
    }

    pub fn is_enabled(&self) -> bool {
        self.get("enabled").is_none_or(|enabled| enabled.is_true())
    }

    pub fn interval(&self) -> Result<Option<Duration>> {
        self.get("interval").filter(Value::is_true).map(|given| seconds("interval", &given)).transpose()
    }

    /// The dicts in the list, or `None` if it is anything but a list of dicts.
    pub fn items(&self) -> Option<Vec<Dict>> {
        self.given.as_list()?.items().iter().map(|item| item.as_dict().cloned()).collect()
    }

    /// The entries that are for the kind of beacon to read.
    pub fn own(&self) -> Vec<(Str, Value)> {
        let entries = self.merged.pairs().into_iter().map(|(key, value)| (key.to_str(), value));
        entries.filter(|(key, _)| !COMMON.contains(&&**key) && !key.starts_with('_')).collect()
    }

    /// Warns of any key of [`Self::own`] but these.
    pub fn expect(&self, known: &[&str]) {
        self.expect_in(&self.own().into_iter().collect(), known);
    }

    pub fn expect_in(&self, options: &Dict, known: &[&str]) {
        for key in options.keys().iter().filter(|key| !known.contains(&&*key.to_str())) {
            log::warn!("Beacon {} has no use for the option '{key}'", self.name);
        }
    }

    pub fn require(&self, key: &str, otherwise: &str) -> Result<Value> {
        self.get(key).ok_or_else(|| invalid(otherwise))
    }

    /// The options of each thing that is named under `key`, if there is such a key.
    pub fn sections(&self, key: &str, otherwise: &str) -> Result<Vec<(Str, Dict)>> {
        let sections = dict_or(&self.get(key).unwrap_or_else(|| Dict::new().into()), otherwise)?;
        let read = |(name, options): (Value, Value)| Ok((name.to_str(), dict_or(&options, otherwise)?));
        sections.pairs().into_iter().map(read).collect()
    }
}

pub fn invalid(sentence: impl Into<String>) -> Error {
    Error::new(ErrorKind::Config, sentence)
}

pub fn dict_or(value: &Value, otherwise: &str) -> Result<Dict> {
    value.as_dict().cloned().ok_or_else(|| invalid(otherwise))
}

pub fn list_or(value: &Value, otherwise: &str) -> Result<Vec<Value>> {
    value.as_list().map(|list| list.to_vec()).ok_or_else(|| invalid(otherwise))
}

/// A flag that may be absent, and must otherwise be `True` or `False`.
pub fn strict_flag(value: Option<Value>, otherwise: &str) -> Result<Option<bool>> {
    value.map(|value| value.as_bool().ok_or_else(|| invalid(otherwise))).transpose()
}

/// A number, which may be written as text and with a percent sign.
pub fn quantity(key: &str, value: &Value) -> Result<f64> {
    match number::parse_float(value.to_str().trim_end_matches('%')) {
        Some(number) if number.is_finite() => Ok(number),
        _ => bail!(Config, "'{key}' must be a number, and not {value:?}"),
    }
}

pub fn seconds(key: &str, value: &Value) -> Result<Duration> {
    const LONGEST: f64 = u32::MAX as f64;
    match quantity(key, value)? {
        seconds @ 0.0..=LONGEST => Ok(Duration::from_secs_f64(seconds)),
        _ => bail!(Config, "'{key}' must be a number of seconds, and not {value:?}"),
    }
}
