//! `salt-ssh`: runs a function on hosts that have no minion.

mod flags;
mod session;

use std::process::ExitCode;

use brine_protocol::Jid;
use brine_ssh::{Task, job};
use brine_value::Result;
use clap::Parser;

pub use self::flags::{HostFlags, LACKING};
pub use self::session::Session;
use crate::cli::{self, Invocation};

/// Runs a function over SSH, on the hosts of a roster that a target matches.
#[derive(Parser)]
struct Flags {
    /// The hosts: a glob on their ids in the roster, unless a flag says otherwise
    #[arg(required_unless_present = "list_hosts")]
    target: Option<String>,
    /// The function, as module.function, or with --raw a shell command
    #[arg(required_unless_present = "list_hosts")]
    function: Option<String>,
    /// Its arguments: YAML values, or name=value
    arguments: Vec<String>,
    /// Give a command to the login shell, and send nothing
    #[arg(short = 'r', long = "raw", alias = "raw-shell")]
    raw_shell: bool,
    /// List the roster's hosts, and run nothing
    #[arg(short = 'H', long = "hosts")]
    list_hosts: bool,
    /// Print the job's id under a heading
    #[arg(short, long)]
    verbose: bool,
    /// The id to give the job
    #[arg(long)]
    jid: Option<String>,
    /// Named arguments to pass as text, and not as YAML
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    no_parse: Vec<String>,
    #[command(flatten)]
    hosts: HostFlags,
}

pub fn run(invocation: Invocation) -> Result<ExitCode> {
    let flags: Flags = invocation.parse_refusing(LACKING)?;
    let session = Session::open(&flags.hosts)?;
    let (Some(target), Some(function), false) = (&flags.target, &flags.function, flags.list_hosts) else {
        return session.list_hosts();
    };
    let mut order =
        job::order(function, &brine_yaml::argument::parse_all_except(&flags.arguments, &flags.no_parse))?;
    order.jid = flags.jid.as_deref().map_or(Ok(order.jid), Jid::new)?;
    order.handling = flags.hosts.overview.asking(order.call.runs_states(), order.handling);
    if flags.verbose {
        let heading = format!("Executing job with jid {}", order.jid);
        cli::say(format_args!("{heading}\n{}\n\n", "-".repeat(heading.len())));
    }
    let task = match flags.raw_shell {
        true => Task::Raw([std::slice::from_ref(function), &flags.arguments].concat().join(" ")),
        false => Task::Job(order),
    };
    session.run(target, &task)
}
