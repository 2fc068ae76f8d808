//! A NETCONF client over SSH (RFC 6241 and 6242), which knows no vendor.
//!
//! Nothing here has a clock: a caller limits a wait by dropping its future, and then drops the [`Session`].

mod document;
pub mod framing;
mod request;
mod scp;
mod session;
mod ssh;
pub mod xpath;

use std::fmt;

pub use document::{Document, MAX_DEPTH, MAX_NODES, Node, Spacing};
pub use request::Element;
pub use scp::{Upload, upload};
pub use session::{Dialect, Session};
pub use ssh::Login;

/// No text in it holds a password.
#[derive(Clone, Debug, PartialEq)]
pub enum Error {
    /// No connection was made.
    Unreachable(String),
    /// The host's key is not the one on record.
    HostKey(String),
    /// The login was refused, or its key cannot be read.
    Login(String),
    Closed,
    /// The other side broke the protocol or a limit. The session is of no further use.
    Garbled(String),
    /// The other side declined, and said why.
    Declined(String),
    /// Our own input cannot be used. Nothing was sent.
    Invalid(String),
}

pub type Result<T> = std::result::Result<T, Error>;

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Closed => f.write_str("the connection was closed"),
            Self::Unreachable(cause)
            | Self::HostKey(cause)
            | Self::Login(cause)
            | Self::Garbled(cause)
            | Self::Declined(cause)
            | Self::Invalid(cause) => f.write_str(cause),
        }
    }
}

impl std::error::Error for Error {}
