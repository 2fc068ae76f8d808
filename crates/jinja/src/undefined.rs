//! The value of a name, attribute or item that does not exist.

use brine_value::{Error, ErrorKind, Object, Result, Str, Value};

/// A strict one fails on any use but a test or `default`. A lenient one is also empty and false.
pub struct Undefined {
    pub(crate) strict: bool,
    pub(crate) reason: Str,
}

impl Undefined {
    /// What Jinja says when this value is used.
    pub fn error(&self) -> Error {
        Error::new(ErrorKind::Undefined, &*self.reason)
    }
}

impl Object for Undefined {
    fn type_name(&self) -> &'static str {
        if self.strict { "StrictUndefined" } else { "Undefined" }
    }
}

pub fn is_undefined(value: &Value) -> bool {
    value.as_object::<Undefined>().is_some()
}

/// Fails if the value is strictly undefined.
pub fn require(value: &Value) -> Result<&Value> {
    match value.as_object::<Undefined>() {
        Some(undefined) if undefined.strict => Err(undefined.error()),
        _ => Ok(value),
    }
}

/// Python's `bool`.
pub fn truth(value: &Value) -> Result<bool> {
    require(value).map(Value::is_true)
}

/// Python's `str`.
pub fn text(value: &Value) -> Result<Str> {
    require(value).map(Value::to_str)
}
