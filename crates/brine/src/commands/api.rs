//! `salt-api`.

use std::convert::Infallible;
use std::process::ExitCode;
use std::sync::Arc;

use brine_api::Api;
use brine_config::{Config, Role};
use brine_master::Master;
use brine_value::{Result, bail};
use clap::Parser;
use tokio::runtime::Builder;

use crate::cli::{ConfigFlags, Invocation};
use crate::daemon::{self, DaemonFlags};
use crate::wiring;

/// Each of the master's settings, the one that takes its place, and the default of that.
const OWN_PLACES: [(&str, &str, &str); 2] =
    [("log_file", "api_logfile", "/var/log/salt/api"), ("pidfile", "api_pidfile", "/var/run/salt-api.pid")];

/// Serves the REST API of the master on this machine, as its `rest_cherrypy` setting says.
#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    daemon: DaemonFlags,
}

pub fn run(invocation: Invocation) -> Result<ExitCode> {
    let flags: Flags = invocation.parse()?;
    flags.daemon.run_as("api", load, |daemon| {
        daemon::raise_file_limit();
        daemon::block_on(Builder::new_multi_thread(), async {
            let stop = daemon::stop_signal()?;
            let api = Api::beside_master(wiring::local_node(daemon.config.clone())?)?;
            daemon.serve_until(stop, api.serve()).await
        })
    })
}

fn load(flags: &ConfigFlags) -> Result<Config> {
    let mut config = flags.load(Role::Master)?;
    if config.flag("api_in_master") {
        bail!(Config, "The setting 'api_in_master' is on, so salt-master serves the API itself");
    }
    for (shared, own, default) in OWN_PLACES {
        config.set(shared, config.text(own).unwrap_or_else(|| default.into()));
    }
    Ok(config)
}

/// Serves the API in the master's own process, if `api_in_master` is on.
pub fn within(master: &Arc<Master>) -> Result<impl Future<Output = Infallible> + use<>> {
    let api = master.node().config.flag("api_in_master").then(|| Api::within(master.clone())).transpose()?;
    Ok(async move {
        match api {
            Some(api) => api.serve().await,
            None => std::future::pending().await,
        }
    })
}
