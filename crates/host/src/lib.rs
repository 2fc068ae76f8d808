//! Processes, files and accounts of the machine.
//!
//! A [`Host`] only looks. Every change goes through a [`Writer`], which a dry run never holds.

mod accounts;
mod cancel;
mod environment;
mod files;
pub mod heap;
mod interrupt;
pub mod names;
pub mod private;
mod process;

use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;

pub use accounts::{Accounts, Group, Record, User};
pub use cancel::Cancel;
pub use environment::Environment;
pub use files::{
    Access, Draft, Links, describe_kind, expand_home, metadata, open_regular, read_regular, read_start,
    resolve_links, scratch_file, temporary_name,
};
pub use process::{Command, Conversation, Output};

/// What child processes start with unless their command says otherwise.
/// Brine's own directory, environment, umask and user never change.
#[derive(Clone, Debug, Default)]
pub struct ChildDefaults {
    pub cwd: Option<PathBuf>,
    pub env: Environment,
    pub umask: Option<u32>,
    pub user: Option<String>,
}

/// The machine, read-only, for the length of one job.
#[derive(Clone, Default)]
pub struct Host {
    pub children: ChildDefaults,
    pub cancel: Cancel,
    accounts: Arc<accounts::Cache>,
}

impl Host {
    pub fn new(cancel: Cancel) -> Self {
        Self { cancel, ..Self::default() }
    }
}

/// The right to change the machine.
#[derive(Clone, Copy)]
pub struct Writer<'a>(&'a Host);

impl<'a> Writer<'a> {
    /// Modules get theirs from the context; `clippy.toml` bars them from this.
    pub fn new(host: &'a Host) -> Self {
        Self(host)
    }
}

impl Deref for Writer<'_> {
    type Target = Host;

    fn deref(&self) -> &Host {
        self.0
    }
}
