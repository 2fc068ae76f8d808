//! `brine agentless`: runs one job on a host, for the `salt-ssh` that sent this binary there.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use brine_config::{Config, Role};
use brine_protocol::worker::Visit;
use brine_runtime::{Context, Job};
use brine_ssh::{bootstrap, job};
use brine_value::{Result, dict};
use clap::Parser;

use super::{call, worker};
use crate::cli::Invocation;
use crate::wiring;

/// Runs one job for salt-ssh, which speaks to it over standard input and output.
#[derive(Parser)]
struct Flags {
    /// Where to keep caches
    folder: PathBuf,
    /// Run no job, but put back what an unconfirmed bootstrap replaced
    #[arg(long)]
    restore: bool,
}

pub fn run(invocation: Invocation) -> Result<ExitCode> {
    let Flags { folder, restore } = invocation.parse()?;
    if restore {
        let settings = dict! { "id" => "restore", "root_dir" => folder };
        let node = wiring::local_node(Arc::new(Config::from_settings(Role::Minion, &settings)?))?;
        return bootstrap::put_back(&Context::new(node, Job::default())).map(|_| ExitCode::SUCCESS);
    }
    let (input, output) = worker::become_worker()?;
    let node = |visit: &Visit| wiring::agentless_node(Arc::new(job::config(visit, &folder)?));
    brine_minion::worker::serve_visit(input, output, node, |context, visit| {
        job::run(context, visit, call::explain)
    })?;
    Ok(ExitCode::SUCCESS)
}
