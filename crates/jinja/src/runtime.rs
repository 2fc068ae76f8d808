//! One render, as filters and functions see it.

use std::any::Any;

use brine_value::{Error, ErrorKind, Result, Value};

use crate::Undefined;

pub struct Runtime<'a> {
    state: &'a dyn Any,
    strict: bool,
}

impl Runtime<'_> {
    /// What the embedder gave this render to work with.
    pub fn state<T: Any>(&self) -> Result<&T> {
        let missing = || Error::new(ErrorKind::Unavailable, "This is not available in this template");
        self.state.downcast_ref().ok_or_else(missing)
    }

    /// An undefined value that gives `reason` when it is used.
    pub fn undefined(&self, reason: &str) -> Value {
        Value::object(Undefined { strict: self.strict, reason: reason.into() })
    }
}
