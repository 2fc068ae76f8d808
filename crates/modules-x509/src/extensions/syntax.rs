//! The three ways to write an extension: OpenSSL's line with commas, a list, or a dict.

use brine_runtime::prelude::*;
use brine_value::FromValue;

const CRITICAL: &str = "critical";

pub struct Setting {
    pub name: &'static str,
    pub is_critical: bool,
    /// All but the word `critical`. A dict gives one item for each entry.
    pub items: Vec<Value>,
}

impl Setting {
    pub fn new(name: &'static str, value: &Value) -> Self {
        let mut is_critical = false;
        let mut items: Vec<Value> = if let Some(text) = value.as_str() {
            let rest =
                text.trim_start().strip_prefix(CRITICAL).inspect(|_| is_critical = true).unwrap_or(text);
            rest.split(',').map(str::trim).filter(|item| !item.is_empty()).map(Into::into).collect()
        } else if let Some(entries) = value.as_dict() {
            is_critical = entries.get(CRITICAL).is_some_and(|flag| flag.is_true());
            let others = entries.pairs().into_iter().filter(|(key, _)| key.as_str() != Some(CRITICAL));
            others.map(|pair| Dict::from_iter([pair]).into()).collect()
        } else {
            value.one_or_many()
        };
        let count = items.len();
        items.retain(|item| item.as_str() != Some(CRITICAL));
        Self { name, is_critical: is_critical || items.len() < count, items }
    }

    /// The items as keys and values, where text has `separator` between the two. A bare word has `None`.
    pub fn pairs(&self, separator: char) -> Vec<(Str, Value)> {
        let of_item = |item: &Value| match (item.as_dict(), item.to_str().split_once(separator)) {
            (Some(entries), _) => {
                entries.pairs().into_iter().map(|(key, value)| (key.to_str(), value)).collect()
            }
            (None, Some((key, value))) => vec![(key.trim().into(), value.trim().into())],
            (None, None) => vec![(item.to_str(), Value::None)],
        };
        self.items.iter().flat_map(of_item).collect()
    }

    /// The value of `key:value`, in any case.
    pub fn get(&self, key: &str) -> Option<Value> {
        self.pairs(':').into_iter().find(|(name, _)| name.eq_ignore_ascii_case(key)).map(|(_, value)| value)
    }

    pub fn count(&self, key: &str) -> Result<Option<u32>> {
        Option::from_value(self.get(key).unwrap_or_default()).map_err(|error| self.invalid(error.message()))
    }

    /// The position of a word among those that are `known`.
    pub fn position(&self, known: &[&str], word: &Value) -> Result<usize> {
        let position = known.iter().position(|name| !name.is_empty() && word.as_str() == Some(name));
        position.ok_or_else(|| self.invalid(&format!("'{word}' is not known")))
    }

    pub fn invalid(&self, cause: &str) -> Error {
        Error::new(ErrorKind::Invocation, format!("Invalid configuration for {}: {cause}", self.name))
    }
}

/// A list, one item, or nothing.
pub fn listed(value: Option<Value>) -> Vec<Value> {
    value.filter(Value::is_true).map(|value| value.one_or_many()).unwrap_or_default()
}
