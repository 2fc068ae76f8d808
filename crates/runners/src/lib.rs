//! Runners: the functions behind `salt-run`.
//!
//! A runner is a `#[function]` whose context is on the master's own node. It reaches the running master only
//! through [`ask`], so it works alike from a command line and inside the master.

mod absence;
mod cache;
mod channel;
mod config;
mod doc;
mod error;
mod fileserver;
mod fleet;
mod git_pillar;
mod jobs;
mod manage;
mod mine;
mod neighbour;
mod pillar;
mod salt;
mod saltutil;
mod survey;
mod test;

use brine_runtime::{Registry, View};
use brine_value::{Error, ErrorKind};

pub use absence::{look_up_later, no_return};
pub use channel::{Answers, MasterChannel, ask, attach, carry_out};
pub use fleet::target;
pub use neighbour::MasterNode;

pub fn register(registry: &mut Registry) {
    registry.functions.add(&[&neighbour::MODULE]);
    registry.runners.add(&[
        &cache::MODULE,
        &config::MODULE,
        &doc::MODULE,
        &error::MODULE,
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

/// Writes to standard output, beside the return. A reader that has gone away is no error.
fn say(line: impl std::fmt::Display) {
    use std::io::Write;
    _ = writeln!(std::io::stdout(), "{line}");
}
