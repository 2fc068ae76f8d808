//! The `attribute` argument of filters: a dotted path into each item.

use brine_value::{Result, Value};

use crate::{Runtime, is_undefined};

pub struct Path {
    keys: Vec<Value>,
    /// It stands in for any step that is missing.
    default: Option<Value>,
}

impl Path {
    /// Without an attribute, the path leads to the item itself.
    pub fn new(attribute: Option<Value>, default: Option<Value>) -> Self {
        let key = |part: &str| match part.parse() {
            Ok(index) if part.bytes().all(|byte| byte.is_ascii_digit()) => Value::Int(index),
            _ => part.into(),
        };
        let keys = match super::given(attribute) {
            Some(Value::Str(path) | Value::Markup(path)) => path.split('.').map(key).collect(),
            other => other.into_iter().collect(),
        };
        Self { keys, default: super::given(default) }
    }

    pub fn follow(&self, runtime: &Runtime, item: &Value) -> Result<Value> {
        self.keys.iter().try_fold(item.clone(), |owner, key| {
            let found = runtime.item(&owner, key)?;
            Ok(self.default.clone().filter(|_| is_undefined(&found)).unwrap_or(found))
        })
    }

    /// What an item is sorted or told apart by.
    pub fn key(&self, runtime: &Runtime, item: &Value, case_sensitive: bool) -> Result<Value> {
        let key = self.follow(runtime, item)?;
        Ok(match crate::require(&key)?.as_str() {
            Some(text) if !case_sensitive => text.to_lowercase().into(),
            _ => key,
        })
    }
}
