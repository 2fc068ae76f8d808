//! The fields of what a Salt minion sends.

use brine_protocol::Environment;
use brine_value::{Data, Error, ErrorKind, Result};

use crate::msgpack::bytes_of;

pub(super) struct Load(pub Data);

impl Load {
    /// `None` for a field that is missing or nil.
    pub fn get(&self, name: &str) -> Option<&Data> {
        self.0.get(name).filter(|value| **value != Data::None)
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.as_str()
    }

    pub fn int(&self, name: &str) -> Option<i64> {
        self.get(name)?.as_int()
    }

    pub fn flag(&self, name: &str) -> bool {
        self.get(name).is_some_and(Data::is_true)
    }

    pub fn bytes(&self, name: &str) -> Option<&[u8]> {
        bytes_of(self.get(name)?)
    }

    pub fn list(&self, name: &str) -> &[Data] {
        self.get(name).and_then(Data::as_list).unwrap_or_default()
    }

    pub fn command(&self) -> &str {
        self.text("cmd").unwrap_or_default()
    }

    /// A field that must be there, as one of the methods above reads it.
    pub fn need<'a, T>(&'a self, name: &str, read: fn(&'a Self, &str) -> Option<T>) -> Result<T> {
        read(self, name)
            .ok_or_else(|| Error::new(ErrorKind::Value, format!("The message has no usable '{name}'")))
    }

    /// A name of digits arrives as a number.
    pub fn environment(&self, name: &str) -> Result<Option<Environment>> {
        let given = self.get(name).filter(|value| value.is_true());
        given.map(|value| Environment::new(&value.to_string())).transpose()
    }
}
