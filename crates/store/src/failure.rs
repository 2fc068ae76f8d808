//! One error for SQLite's failures and our own, so that queries can use `?` on both.

use std::path::Path;

use brine_value::{Error, ErrorKind};

pub(crate) type Attempt<T> = Result<T, Failure>;

#[derive(Clone)]
pub(crate) struct Failure(Error);

impl Failure {
    pub fn unknown(what: &str, text: &str) -> Self {
        Self(Error::new(ErrorKind::Value, format!("it holds the unknown {what} '{text}'")))
    }

    pub fn in_store(self, path: &Path) -> Error {
        let kind = self.0.kind();
        self.0.reword(kind, |cause| format!("Cannot use the master's store {}: {cause}", path.display()))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        Self(Error::new(ErrorKind::Os, error.to_string()))
    }
}
