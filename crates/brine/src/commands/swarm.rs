//! `brine swarm`: many real minions in one process, to put a master under load.

use std::process::ExitCode;
use std::rc::Rc;
use std::sync::Arc;

use brine_config::Role;
use brine_link::TlsDialer;
use brine_minion::{Minion, Spool};
use brine_runtime::{GrainsSource, Node};
use brine_value::{Data, Dict, LazyEntries, Result, Str, Value, dict};
use clap::Parser;
use tokio::runtime::Builder;
use tokio::task::JoinSet;

use crate::cli::{ConfigFlags, Invocation, LogFlags};
use crate::handshakes::Handshakes;
use crate::{daemon, wiring};

/// Runs many minions in one process, each with its own key and connection, to put a master under load.
///
/// They share this machine, its grains and one configuration, and they run the jobs that they are sent. Their
/// keys are made on first use and kept in `pki_dir`, in a folder for each id. Their spools are in memory.
#[derive(Parser)]
struct Flags {
    /// How many minions
    #[arg(long, default_value_t = 100)]
    count: u32,
    /// Each id is this and a number, from 0
    #[arg(long, default_value = "swarm")]
    prefix: String,
    #[command(flatten)]
    config: ConfigFlags,
    #[command(flatten)]
    log: LogFlags,
}

pub fn run(invocation: Invocation) -> Result<ExitCode> {
    let flags: Flags = invocation.parse()?;
    let config = flags.config.load(Role::Minion)?;
    config.check_security()?;
    flags.log.start(&config);
    daemon::raise_file_limit();
    let model = wiring::local_node(Arc::new(config))?;
    let grains = Value::Dict(model.grains.grains()).freeze()?;
    let turns = Handshakes::default();
    let minions =
        (0..flags.count).map(|number| minion(&model, &grains, &turns, &format!("{}{number}", flags.prefix)));
    let minions = minions.collect::<Result<Vec<_>>>()?;
    daemon::block_on(brine_minion::fit_for_jobs(Builder::new_current_thread()), async {
        let stop = daemon::stop_signal()?;
        let _running: JoinSet<()> =
            minions.into_iter().map(|minion| minion.run(std::future::pending())).collect();
        stop.await;
        Ok(ExitCode::SUCCESS)
    })
}

fn minion(model: &Node, grains: &Data, turns: &Handshakes, id: &str) -> Result<Minion> {
    let mut config = (*model.config).clone();
    config.set("id", id);
    config.set("pki_dir", format!("{}/{id}", config.text("pki_dir").unwrap_or_default()));
    let config = Arc::new(config);
    let grains = Arc::new(SharedGrains { id: id.into(), machine: grains.clone() });
    let in_turn = |dialer| turns.in_turn(Arc::new(dialer));
    let masters = TlsDialer::for_each_master(&config, Vec::new())?.into_iter().map(in_turn).collect();
    Minion::new(Node { id: id.into(), config, grains, ..model.clone() }, masters, Spool::in_memory(), None)
}

/// The machine's grains, worked out once. As on any minion, a job pays only for those that it reads.
#[derive(Clone)]
struct SharedGrains {
    id: Str,
    machine: Data,
}

impl GrainsSource for SharedGrains {
    fn grains(&self) -> Dict {
        dict! { "id" => &self.id }.with_lazy(Rc::new(self.clone()))
    }
}

impl LazyEntries for SharedGrains {
    fn load(&self, key: &str) -> Vec<(Str, Value)> {
        self.machine.get(key).map(|grain| (key.into(), grain.thaw())).into_iter().collect()
    }

    fn load_rest(&self) -> Vec<(Str, Value)> {
        self.machine.thaw_dict().pairs().into_iter().map(|(name, grain)| (name.to_str(), grain)).collect()
    }
}
