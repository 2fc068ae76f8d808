//! `salt-syndic`.

use std::cell::OnceCell;
use std::process::ExitCode;
use std::sync::Arc;

use brine_syndic::Syndic;
use brine_syndic::settings::Settings;
use brine_value::Result;
use clap::Parser;
use tokio::runtime::Builder;

use crate::cli::{ConfigFlags, Invocation};
use crate::daemon::{self, DaemonFlags};
use crate::wiring;

/// Runs the syndic, through which a higher master commands the minions of the master on this machine.
#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    daemon: DaemonFlags,
}

pub fn run(invocation: Invocation) -> Result<ExitCode> {
    let flags: Flags = invocation.parse()?;
    let loaded = OnceCell::new();
    let load = |flags: &ConfigFlags| {
        let settings = Settings::load(&flags.directory())?;
        Ok(loaded.get_or_init(|| settings).for_daemon())
    };
    flags.daemon.run_as("syndic", load, |daemon| {
        let settings = loaded.get().expect("a daemon loads its settings before it serves");
        let syndic = Syndic::new(settings, autosign_grains(settings)?)?;
        daemon::block_on(Builder::new_multi_thread(), async {
            let stop = daemon::stop_signal()?;
            daemon.serve_until(stop, syndic.run()).await
        })
    })
}

fn autosign_grains(settings: &Settings) -> Result<Vec<(String, String)>> {
    if !settings.minion.flag("autosign_grains") {
        return Ok(Vec::new());
    }
    Ok(brine_saltwire::autosign_grains(&wiring::local_node(Arc::new(settings.minion.clone()))?))
}
