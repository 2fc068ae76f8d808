//! Processes, files and accounts of the machine.
//!
//! A [`Host`] only looks. Every change goes through a [`Writer`], which a dry run never holds.

mod files;

use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use brine_value::{Result, bail};

pub use files::{
    Access, Draft, Links, describe_kind, metadata, open_regular, read_regular, resolve_links, scratch_file,
    temporary_name,
};

/// Asks a job to stop. Clones share the flag.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Fails once the job has been cancelled.
    pub fn check(&self) -> Result<()> {
        if self.0.load(Ordering::Relaxed) {
            bail!(Cancelled, "The job was cancelled");
        }
        Ok(())
    }
}

/// What child processes start with unless their command says otherwise.
/// Brine's own directory, environment, umask and user never change.
#[derive(Clone, Debug, Default)]
pub struct ChildDefaults {
    pub cwd: Option<PathBuf>,
    pub env: Vec<(String, String)>,
    pub umask: Option<u32>,
    pub user: Option<String>,
}

/// The machine, read-only, for the length of one job.
#[derive(Clone, Default)]
pub struct Host {
    pub children: ChildDefaults,
    pub cancel: Cancel,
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
