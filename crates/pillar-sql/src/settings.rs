//! The setting that says how to reach a database.

use brine_runtime::prelude::*;
use brine_value::FromValue;

/// Seconds to wait for a server to take the connection.
pub const CONNECT_TIMEOUT: u64 = 30;

pub struct Settings<'a> {
    view: &'a View,
    name: &'a str,
    values: Option<Value>,
}

/// What PostgreSQL and MySQL both need.
pub struct Login {
    pub host: String,
    pub port: u16,
    pub user: String,
    pub password: String,
    pub database: String,
}

impl<'a> Settings<'a> {
    pub fn new(view: &'a View, name: &'a str) -> Self {
        Self { view, name, values: view.opts().get(name) }
    }

    pub fn given(view: &'a View, name: &'a str, values: Dict) -> Self {
        Self { view, name, values: Some(values.into()) }
    }

    /// An error names the key and never its value, which may be a password.
    pub fn get<T: FromValue>(&self, key: &str, default: impl Into<Value>) -> Result<T> {
        let given = self.values.as_ref().and_then(|values| values.get(key));
        let value = self.view.query("sdb.get", args![given.unwrap_or_else(|| default.into())])?;
        let invalid = |cause: &str| format!("the setting {}:{key} is invalid: {cause}", self.name);
        T::from_value(value).map_err(|error| error.reword(ErrorKind::Config, invalid))
    }

    pub fn login(&self, usual_port: u16) -> Result<Login> {
        let text = |key, default| self.get::<Option<String>>(key, default).map(Option::unwrap_or_default);
        Ok(Login {
            host: text("host", "localhost")?,
            port: self.get("port", u32::from(usual_port))?,
            user: text("user", "salt")?,
            password: text("pass", "salt")?,
            database: text("db", "salt")?,
        })
    }
}
