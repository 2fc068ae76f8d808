//! `salt-master`.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::process::ExitCode;
use std::sync::Arc;

use brine_config::{Config, Role};
use brine_engines::Bus;
use brine_link::{Identity, Listener, PkiDir, local};
use brine_master::Master;
use brine_saltwire::{Clients, SaltPorts};
use brine_value::Result;
use brine_web::Exporter;
use clap::Parser;
use tokio::runtime::Builder;

use crate::cli::Invocation;
use crate::daemon::{self, DaemonFlags};
use crate::wiring;

/// Runs the master, which sends jobs to its minions and serves them files and pillar.
#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    daemon: DaemonFlags,
}

pub fn run(invocation: Invocation) -> Result<ExitCode> {
    let flags: Flags = invocation.parse()?;
    flags.daemon.run(Role::Master, |daemon| {
        daemon::raise_file_limit();
        daemon::block_on(Builder::new_multi_thread(), async {
            let stop = daemon::stop_signal()?;
            let (master, address, serving) = start(daemon.config.clone()).await?;
            log::info!("The Salt master is listening on {address}");
            daemon.serve_until(stop, serving).await?;
            master.leave_cluster().await;
            Ok(())
        })
    })
}

/// Gives the master, the address that minions connect to, and the future that serves them.
pub async fn start(
    config: Arc<Config>,
) -> Result<(Arc<Master>, SocketAddr, impl Future<Output = Infallible>)> {
    PkiDir::new(&config).create()?;
    let (keys, identity) = (brine_link::key_store(&config), Identity::of(&config)?);
    let listener = Listener::bind(&config, &identity)?;
    let salt_ports = SaltPorts::bind(&config)?;
    let mut commands = local::Server::bind(local::Address::of_master(&config))?;
    if brine_master::has_users(&config) {
        commands.open_to_all().unwrap_or_else(|error| log::warn!("{error}"));
    }
    let exporter = Exporter::bind(&config)?;
    let store = super::store::open(&config, identity.public_key()).await?;
    brine_fileserver::keep_updated(&config)?;
    let master = Master::start(wiring::local_node(config.clone())?, store, keys).await?;
    let address = listener.address()?;
    master.advertise(address);
    brine_reactor::start(master.clone()).await?;
    let event_return = brine_returners::EventReturn::open(&master).await?;
    let (clients, event_sockets) = Clients::open(&config, &master)?;
    let (annex, salt_minions) = salt_ports.serve(&master, clients)?;
    let api = super::api::within(&master)?;
    let (commanded, started) = (master.clone(), master.clone());
    let execute = move |operator, command, answers| {
        let master = commanded.clone();
        async move { master.execute(&operator, command, answers).await }
    };
    let serving = async move {
        let engines = async {
            brine_engines::run(Bus::of_master(master.clone()), wiring::ENGINES).await;
            std::future::pending().await
        };
        tokio::select! {
            never = listener.serve(master.clone(), annex) => never,
            never = salt_minions => never,
            never = commands.serve(execute) => never,
            never = exporter.serve(master.clone()) => never,
            never = brine_schedule::keep(master.clone()) => never,
            never = event_return.serve() => never,
            never = event_sockets => never,
            never = master.watch_trees() => never,
            never = master.keep_up() => never,
            never = brine_link::watch_for_isolation(master.clone()) => never,
            never = engines => never,
            never = api => never,
        }
    };
    Ok((started, address, serving))
}
