//! The table of commands.

mod agentless;
mod api;
mod bootstrap;
mod call;
mod check;
mod complete;
mod cp;
mod demo;
mod exec;
mod explain;
mod functions;
mod key;
mod link;
mod lint;
mod manuals;
mod master;
mod minion;
mod pam;
mod proxy;
mod run;
mod ssh;
mod store;
mod swarm;
mod syndic;
mod worker;

use std::process::ExitCode;

use brine_value::Result;

use crate::cli::Invocation;

pub struct Command {
    /// After `brine`.
    pub name: &'static str,
    /// The link through which it stands in for Salt's command.
    pub salt_name: Option<&'static str>,
    /// Empty for a command that only Brine itself starts.
    pub summary: &'static str,
    pub run: fn(Invocation) -> Result<ExitCode>,
}

#[rustfmt::skip]
pub const COMMANDS: &[Command] = &[
    Command { name: "call", salt_name: Some("salt-call"), summary: "Run a function on this machine", run: call::run },
    Command { name: "exec", salt_name: Some("salt"), summary: "Run a function on minions", run: exec::run },
    Command { name: "master", salt_name: Some("salt-master"), summary: "Run the master", run: master::run },
    Command { name: "minion", salt_name: Some("salt-minion"), summary: "Run the minion", run: minion::run },
    Command { name: "proxy", salt_name: Some("salt-proxy"), summary: "Run minions that stand for devices", run: proxy::run },
    Command { name: "api", salt_name: Some("salt-api"), summary: "Serve the REST API", run: api::run },
    Command { name: "syndic", salt_name: Some("salt-syndic"), summary: "Put this master under a higher one", run: syndic::run },
    Command { name: "key", salt_name: Some("salt-key"), summary: "Manage minions' keys", run: key::run },
    Command { name: "run", salt_name: Some("salt-run"), summary: "Run a function on the master", run: run::run },
    Command { name: "cp", salt_name: Some("salt-cp"), summary: "Copy files to minions", run: cp::run },
    Command { name: "ssh", salt_name: Some("salt-ssh"), summary: "Run a function on hosts over SSH", run: ssh::run },
    Command { name: "bootstrap", salt_name: None, summary: "Install or upgrade minions over SSH", run: bootstrap::run },
    Command { name: "lint", salt_name: None, summary: "Find the mistakes in a state tree", run: lint::run },
    Command { name: "explain", salt_name: None, summary: "Say where a pillar value or a state comes from", run: explain::run },
    Command { name: "check", salt_name: None, summary: "Say whether a Salt installation can switch", run: check::run },
    Command { name: "store", salt_name: None, summary: "Back up or restore a master, or move it to PostgreSQL", run: store::run },
    Command { name: "demo", salt_name: None, summary: "Try a small fleet in a temporary folder", run: demo::run },
    Command { name: "swarm", salt_name: None, summary: "Run many minions, to put a master under load", run: swarm::run },
    Command { name: "worker", salt_name: None, summary: "", run: worker::run },
    Command { name: "pam", salt_name: None, summary: "", run: pam::run },
    Command { name: "agentless", salt_name: None, summary: "", run: agentless::run },
    Command { name: "complete", salt_name: None, summary: "", run: complete::run },
    Command { name: "functions", salt_name: None, summary: "List the built-in functions as JSON", run: functions::run },
    Command { name: "link", salt_name: None, summary: "Make the salt* links in a folder", run: link::run },
    Command { name: "manuals", salt_name: None, summary: "Write man pages and shell completions", run: manuals::run },
];

pub fn overview() -> String {
    let mut text = String::from("Usage: brine COMMAND [ARGUMENTS]\n\nCommands:\n");
    for command in COMMANDS.iter().filter(|command| !command.summary.is_empty()) {
        let link = command.salt_name.map(|name| format!(" ({name})")).unwrap_or_default();
        text += &format!("  {:11}{}{link}\n", command.name, command.summary);
    }
    text + "\n`brine COMMAND --help` lists a command's flags."
}
