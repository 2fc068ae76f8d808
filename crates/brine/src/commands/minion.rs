//! `salt-minion`.

use std::convert::Infallible;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use brine_config::{Config, Role};
use brine_engines::Bus;
use brine_host::heap;
use brine_link::local::{Address, Server};
use brine_minion::worker::Launcher;
use brine_minion::{Duty, Minion, Spool};
use brine_value::Result;
use clap::Parser;
use tokio::runtime::Builder;
use tokio::task::JoinSet;

use crate::cli::Invocation;
use crate::daemon::{self, DaemonFlags, OWN_BINARY};
use crate::wiring;

/// Gives the heap back once the minion is idle.
const TRIMMING: Duty = Duty {
    name: "heap",
    run: |post, _| {
        Box::pin(async move {
            post.connected().await;
            loop {
                // Longer than a job's thread outlives it.
                tokio::time::sleep(Duration::from_secs(2)).await;
                heap::trim();
                post.jobs_changed().await;
            }
        })
    },
};

pub const ENGINES: Duty = Duty {
    name: "engines",
    run: |post, _| Box::pin(brine_engines::run(Bus::of_minion(post), wiring::ENGINES)),
};
/// What every minion does, a proxy's too. Engines are apart, since a process runs them once.
pub const DUTIES: &[Duty] =
    &[brine_beacons::DUTY, brine_reactor::DUTY, brine_schedule::DUTY, brine_minion::PILLAR_DUTY];

/// Runs the minion, which stays connected to its master and runs the jobs that it is sent.
#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    daemon: DaemonFlags,
}

pub fn run(invocation: Invocation) -> Result<ExitCode> {
    let flags: Flags = invocation.parse()?;
    heap::keep_until_trimmed();
    flags.daemon.run(Role::Minion, |daemon| {
        daemon::block_on(brine_minion::fit_for_jobs(Builder::new_current_thread()), async {
            let stop = daemon::stop_signal()?;
            let minion = prepare(daemon.config.clone())?.with_duties(&[TRIMMING]);
            let _commands = take_commands(&minion, &daemon.config)?;
            daemon.started()?;
            minion.run(stop).await;
            Ok(())
        })
    })
}

/// A minion that cannot have its socket, as under an account with no `sock_dir`, still serves its master.
pub fn take_commands(minion: &Minion, config: &Config) -> Result<JoinSet<Infallible>> {
    let (desk, mut serving) = (minion.desk(), JoinSet::new());
    match Server::bind(Address::of_minion(config, &config.id()?)) {
        Ok(server) => drop(
            serving.spawn(server.serve(move |_, command, answers| desk.clone().execute(command, answers))),
        ),
        Err(error) => log::warn!(
            "State runs and salt-call cannot reach this minion's events, beacons and schedule: {error}"
        ),
    }
    Ok(serving)
}

pub fn prepare(config: Arc<Config>) -> Result<Minion> {
    let has_master = wiring::uses_master(&config);
    if !has_master && config.text("master_type").as_deref() != Some("disable") {
        log::warn!(
            "file_client is 'local', so this minion connects to no master; 'master_type: disable' says so too"
        );
    }
    if config.get("metrics").is_some_and(|metrics| metrics.get("enabled").is_some_and(|on| on.is_true())) {
        log::warn!("The setting 'metrics' has no effect on a minion; the master exports the fleet's");
    }
    let launcher = Launcher { program: OWN_BINARY.into(), name: "brine".into(), args: vec!["worker".into()] };
    let node = wiring::local_node(config.clone())?;
    if !has_master {
        brine_fileserver::keep_updated(&config)?;
    }
    let masters = if has_master { brine_saltwire::dialers_for(&node)? } else { Vec::new() };
    Ok(Minion::new(node, masters, Spool::open(&config)?, Some(launcher))?
        .with_duties(DUTIES)
        .with_duties(&[ENGINES]))
}
