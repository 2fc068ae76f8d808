//! `brine bootstrap`: makes minions of hosts in the roster.

use std::process::ExitCode;
use std::time::Duration;

use brine_ssh::Task;
use brine_ssh::bootstrap::{Allowed, Bootstrap};
use brine_value::Result;
use clap::Parser;

use super::ssh::{self, HostFlags};
use crate::cli::Invocation;

/// Installs or upgrades the minion on hosts in the roster, over SSH, and accepts their keys. Run it on the master.
#[derive(Parser)]
struct Flags {
    /// The hosts: a glob on their ids in the roster, unless a flag says otherwise
    target: String,
    /// This master's name or address, as the minions reach it
    #[arg(long, value_name = "ADDRESS")]
    master: String,
    /// How long each minion has to connect, before its previous binary and settings are put back
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    connect_within: u64,
    /// Accept a host's key even if its id has another, or a rejected one
    #[arg(long)]
    replace_key: bool,
    /// Give a host the roster's id even if it is a minion under another, and delete its key under that one
    #[arg(long)]
    rename: bool,
    #[command(flatten)]
    hosts: HostFlags,
}

pub fn run(invocation: Invocation) -> Result<ExitCode> {
    // A project's Saltfile says how to reach its hosts once, for both commands.
    let flags: Flags =
        Invocation { salt_name: Some("salt-ssh"), ..invocation }.parse_refusing(ssh::LACKING)?;
    let session = ssh::Session::open(&flags.hosts)?;
    let patience = Duration::from_secs(flags.connect_within);
    let allowed = Allowed { replacing_keys: flags.replace_key, renaming: flags.rename };
    let bootstrap = Bootstrap::new(&session.settings, &flags.master, patience, allowed)?;
    session.run(&flags.target, &Task::Bootstrap(bootstrap))
}
