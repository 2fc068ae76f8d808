//! `brine worker`: runs one job for the minion that started it.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::process::ExitCode;
use std::sync::Arc;

use brine_config::{Config, Role};
use brine_protocol::worker::Assignment;
use brine_runtime::Node;
use brine_value::{Error, Result};
use clap::Parser;

use crate::cli::Invocation;
use crate::{daemon, wiring};

/// Runs one job for a minion, which speaks to it over standard input and output.
#[derive(Parser)]
struct Flags {}

pub fn run(invocation: Invocation) -> Result<ExitCode> {
    let Flags {} = invocation.parse()?;
    let (input, output) = become_worker()?;
    brine_minion::worker::serve(input, output, node, brine_saltwire::dialers)?;
    Ok(ExitCode::SUCCESS)
}

/// Gives the streams over which the parent speaks.
pub fn become_worker() -> Result<(File, File)> {
    daemon::name_process("brine-worker");
    take_streams().map_err(|cause| Error::io("take over the standard streams", cause))
}

/// Moves the streams aside, so that nothing which the job prints or starts can disturb the protocol.
fn take_streams() -> io::Result<(File, File)> {
    let (input, output) =
        (io::stdin().as_fd().try_clone_to_owned()?, io::stdout().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok((input.into(), output.into()))
}

fn node(assignment: &Assignment) -> Result<Node> {
    let config = Config::restore(Role::Minion, &assignment.settings, assignment.config_dir.clone())?;
    Ok(Node { id: assignment.id.to_str(), ..wiring::local_node(Arc::new(config))? })
}
