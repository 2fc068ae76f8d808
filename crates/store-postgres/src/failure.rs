//! One error for PostgreSQL's failures and our own, so that queries can use `?` on both.

use brine_value::{Error, ErrorKind};

pub(crate) type Attempt<T> = Result<T, Failure>;

/// The starts of the SQLSTATEs after which a connection is of no more use: it has failed, the server is read-only or has
/// ended an idle transaction, or it is shutting down.
const FAULTS_OF_A_CONNECTION: [&str; 4] = ["08", "25006", "25P03", "57P"];

#[derive(Clone)]
pub(crate) struct Failure {
    pub error: Error,
    /// The fault is the connection's, and not the statement's.
    pub is_broken: bool,
}

impl Failure {
    pub fn broken(cause: impl Into<String>) -> Self {
        Self { error: Error::new(ErrorKind::Os, cause), is_broken: true }
    }

    pub fn unknown(what: &str, text: &str) -> Self {
        Error::new(ErrorKind::Value, format!("it holds the unknown {what} '{text}'")).into()
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, is_broken: false }
    }
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        let is_fatal = |code: &str| FAULTS_OF_A_CONNECTION.iter().any(|start| code.starts_with(start));
        let is_broken = error.code().is_none_or(|state| is_fatal(state.code()));
        Self {
            error: brine_pillar_sql::postgres_failure(error).reword(ErrorKind::Os, str::to_owned),
            is_broken,
        }
    }
}
