//! Agentless mode. A [`Client`] starts one `ssh` for each host, has the host's shell fetch this binary unless it
//! holds it already, and then stands in for both minion and master to the worker that the shell starts.

mod askpass;
mod binaries;
pub mod bootstrap;
mod client;
mod connection;
mod destination;
mod failure;
mod grains;
pub mod job;
mod line;
mod login_key;
mod mine;
mod openssh;
pub mod orchestration;
pub mod roster;
mod script;
mod shell;
mod visit;

pub use askpass::answer_if_asked;
pub use client::{Client, Finished, Task};

/// A name that no other connection has, and that no output holds by chance.
fn unique_name() -> String {
    format!("brine-{:016x}", fastrand::u64(..))
}
