//! What an init system must offer. It supplies facts and commands, and decides nothing.

use std::collections::BTreeSet;

use brine_runtime::prelude::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Start,
    Stop,
    Restart,
    Reload,
    ForceReload,
    Enable,
    Disable,
}

impl Action {
    /// As init scripts, `update-rc.d` and `systemctl` all spell it.
    pub fn verb(self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::Stop => "stop",
            Self::Restart => "restart",
            Self::Reload => "reload",
            Self::ForceReload => "force-reload",
            Self::Enable => "enable",
            Self::Disable => "disable",
        }
    }
}

/// Salt's arguments for systemd and OpenRC.
#[derive(Clone, Params)]
pub struct Options {
    pub no_block: Option<bool>,
    #[default(false)]
    pub unmask: bool,
    #[default(false)]
    pub unmask_runtime: bool,
    pub root: Option<String>,
    pub runlevels: Option<Vec<String>>,
}

pub trait Provider {
    fn all(&self, view: &View, root: Option<&str>) -> Result<BTreeSet<String>>;

    /// Those that start at boot, or those that could and do not.
    fn at_boot(&self, view: &View, enabled: bool, root: Option<&str>) -> Result<BTreeSet<String>>;

    fn is_available(&self, view: &View, name: &str) -> Result<bool>;

    /// `signature` is a pattern for the command line, for services that cannot report their own status.
    fn is_running(&self, view: &View, name: &str, signature: Option<&str>) -> Result<bool>;

    fn is_enabled(&self, view: &View, name: &str, root: Option<&str>) -> Result<bool>;

    /// Says whether it worked. Where the init system gives a reason for a failure, that is an error.
    fn control(&self, context: &Context, action: Action, name: &str, options: &Options) -> Result<bool>;

    /// Whether the init system has yet to read the service's definition as it is on disk.
    fn is_stale(&self, _view: &View, _name: &str) -> Result<bool> {
        Ok(false)
    }

    /// Makes [`Self::is_stale`] false.
    fn catch_up(&self, _context: &Context, _name: &str) -> Result<()> {
        Ok(())
    }
}
