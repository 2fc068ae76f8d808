//! `salt-proxy`.

mod hosted;

use std::process::ExitCode;
use std::sync::Arc;

use brine_config::Config;
use brine_minion::{Minion, Spool};
use brine_proxy_minion::settings;
use brine_runtime::Context;
use brine_value::{Error, Result, bail};
use clap::Parser;
use tokio::runtime::Builder;
use tokio::sync::watch;

use self::hosted::Hosting;
use super::minion::{DUTIES, ENGINES, take_commands};
use crate::cli::Invocation;
use crate::daemon::{self, DaemonFlags};
use crate::{foreground, wiring};

/// Runs a minion that stands for a device, or with `metaproxy: deltaproxy` a minion for each of many devices.
#[derive(Parser)]
struct Flags {
    /// The id of the proxy minion, or of the control proxy
    #[arg(long, value_name = "ID")]
    proxyid: Option<String>,
    #[command(flatten)]
    daemon: DaemonFlags,
}

pub fn run(invocation: Invocation) -> Result<ExitCode> {
    let flags: Flags = invocation.parse()?;
    let Some(id) = &flags.proxyid else { invocation.refuse("salt-proxy requires --proxyid") };
    flags.daemon.run_as(
        "proxy",
        |flags| settings::load(&flags.directory(), id),
        |daemon| {
            daemon::raise_file_limit();
            daemon::block_on(brine_minion::fit_for_jobs(Builder::new_multi_thread()), serve(daemon))
        },
    )
}

async fn serve(daemon: &daemon::Daemon) -> Result<()> {
    if !wiring::uses_master(&daemon.config) {
        bail!(Config, "The proxy needs a master, but file_client is 'local'");
    }
    let (signal, commons) = (daemon::stop_signal()?, wiring::proxy_commons());
    let config = Arc::new(settings::with_key_folder((*daemon.config).clone())?);
    let (node, proxy) = wiring::proxy_node(&commons, config.clone())?;
    let (masters, spool) = (brine_saltwire::dialers_for(&node)?, Spool::open(&config)?);
    let minion = with_duties(Minion::new(node, masters, spool, None)?).with_duties(&[ENGINES]);
    let _commands = take_commands(&minion, &config)?;
    let hosting = Hosting::new(commons, &config)?;
    daemon.started()?;
    let stopping = watch::Sender::new(false);
    let stop = || async { drop(stopping.subscribe().wait_for(|is_stopping| *is_stopping).await) };
    tokio::join!(
        async {
            signal.await;
            stopping.send_replace(true);
        },
        async {
            minion.run(stop()).await;
            proxy.close().await;
        },
        hosting.follow(proxy.hosted_ids(), stop()),
    );
    Ok(())
}

fn with_duties(minion: Minion) -> Minion {
    minion.with_duties(&[brine_proxy_minion::DUTY]).with_duties(DUTIES)
}

/// The one job of `salt-call --proxyid`.
pub fn run_job<T: Send>(
    config: Config,
    function: &str,
    work: impl FnOnce(Context) -> Result<T> + Send,
) -> Result<T> {
    let config = if wiring::uses_master(&config) { settings::with_key_folder(config)? } else { config };
    let (node, proxy) = wiring::proxy_node(&wiring::proxy_commons(), Arc::new(config))?;
    let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build();
    let runtime = runtime.map_err(|cause| Error::io("start the runtime", cause))?;
    foreground::run_job(wiring::caller_node(node)?, function, |context| {
        let _for_the_device = runtime.enter();
        proxy.visit(&context.on(context.node().clone()), || work(context))?
    })
}
