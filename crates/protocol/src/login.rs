//! What a user shows the master to be let in, and what the master answers.

use std::fmt;
use std::net::IpAddr;

use brine_value::{Data, Str};
use serde::{Deserialize, Serialize};

/// A password or a token. It never prints.
#[derive(Clone, Serialize, Deserialize)]
pub struct Secret(pub String);

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("..")
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Credentials {
    Password { eauth: Str, username: Str, password: Secret },
    Token { token: Secret },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Visitor {
    pub credentials: Credentials,
    /// Where a request to the API came from. Only root and the master's own user are believed.
    pub address: Option<IpAddr>,
}

/// A login. Times are in microseconds since 1970.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Session {
    /// Only in the answer to `LogIn`: the master keeps just its hash.
    pub token: Option<Secret>,
    pub eauth: Str,
    pub user: Str,
    pub groups: Vec<Str>,
    pub start: i64,
    pub expire: i64,
    /// The entries of `external_auth` that apply.
    pub permissions: Data,
}

/// A request that the API refused by itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rebuff {
    pub refusal: Refusal,
    pub reason: String,
    pub user: Option<Str>,
    pub address: Option<IpAddr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Refusal {
    /// The credentials are wrong or have expired.
    Unauthenticated,
    /// The user's permissions do not cover the command.
    Forbidden,
    /// Too many logins have failed lately.
    Throttled { seconds: u64 },
}
