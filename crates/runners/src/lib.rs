//! Runners: the functions behind `salt-run`.
//!
//! A runner is a `#[function]` whose context is on the master's own node. It reaches the running master only
//! through [`ask`], so it works alike from a command line and inside the master.

mod absence;
pub mod account;
mod auth;
mod cache;
mod channel;
mod config;
mod dispatch;
mod doc;
mod error;
pub mod events;
mod fileserver;
mod fleet;
mod git_pillar;
mod jobs;
mod listener;
mod manage;
mod mine;
mod neighbour;
mod over_ssh;
mod pillar;
mod salt;
mod saltutil;
mod survey;
mod test;
mod wheel;

use brine_runtime::{Registry, View};
use brine_value::{Error, ErrorKind};

pub use absence::{look_up_later, no_return};
pub use account::Family;
pub use channel::{Answers, MasterChannel, MinionChannel, answers, ask, ask_minion, attach, carry_out};
pub use dispatch::{Dispatch, subset};
pub use fleet::{arguments, target};
pub use neighbour::{MasterNode, on_master, states_succeeded};
pub use over_ssh::OverSsh;

pub fn register(registry: &mut Registry) {
    registry.functions.add(&[&neighbour::MODULE, &events::STATE_FUNCTION]);
    registry.wheel.add(&[&wheel::CONFIG, &wheel::MINIONS]);
    registry.runners.add(&[
        &auth::MODULE,
        &cache::MODULE,
        &config::MODULE,
        &doc::MODULE,
        &error::MODULE,
        &events::MODULE,
        &events::STATE_RUNNER,
        &fileserver::MODULE,
        &git_pillar::MODULE,
        &jobs::MODULE,
        &manage::MODULE,
        &mine::MODULE,
        &pillar::MODULE,
        &salt::MODULE,
        &saltutil::MODULE,
        &survey::MODULE,
        &test::MODULE,
    ]);
}

/// A runner's failure, in the words that Salt gives as its return.
pub fn explain(view: &View, name: &str, error: &Error) -> String {
    match view.registry().runners.get(view, name) {
        None => error.to_string(),
        Some(function) if error.kind() == ErrorKind::Signature => {
            format!("\nPassed invalid arguments: {error}\n\nUsage:\n{}", function.doc)
        }
        Some(_) => format!("Exception occurred in runner {name}: {error}"),
    }
}

/// Writes to standard output, beside the return. `false` means that the reader has gone away.
fn say(line: impl std::fmt::Display) -> bool {
    use std::io::Write;
    writeln!(std::io::stdout(), "{line}").is_ok()
}
