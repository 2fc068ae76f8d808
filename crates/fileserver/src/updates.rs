//! Fetching remotes: now, or every so often on a master.

use std::collections::HashSet;
use std::thread;

use brine_config::Config;
use brine_value::{Error, Result};

use crate::{Backend, Purpose, Remote};

/// Fetches each repository once. One that fails is logged, and keeps what it had.
pub fn update_all<'a>(remotes: impl Iterator<Item = &'a Remote>) {
    let mut seen = HashSet::new();
    remotes.filter(|remote| seen.insert(remote.folder())).for_each(|remote| _ = remote.update());
}

/// The remotes behind a master's files and pillar.
pub fn served_remotes(config: &Config) -> Result<Vec<Remote>> {
    let mut remotes = Remote::all(config, Purpose::Pillar)?;
    if Backend::select(config, &[]).contains(&Backend::Git) {
        remotes.extend(Remote::all(config, Purpose::Files)?);
    }
    Ok(remotes)
}

/// Checks the settings of every remote, then fetches each at its interval for as long as the process runs.
/// Each has a thread, so that one that hangs holds up no other.
pub fn keep_updated(config: &Config) -> Result<()> {
    let mut remotes = served_remotes(config)?;
    remotes.sort_by_key(|remote| remote.interval);
    let mut seen = HashSet::new();
    for remote in remotes.into_iter().filter(|remote| seen.insert(remote.folder().to_owned())) {
        let repeat = move || {
            loop {
                remote.update();
                thread::sleep(remote.interval);
            }
        };
        thread::Builder::new()
            .name("git".into())
            .spawn(repeat)
            .map_err(|cause| Error::io("start a thread", cause))?;
    }
    Ok(())
}
