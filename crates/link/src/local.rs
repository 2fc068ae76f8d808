//! The Unix sockets through which commands reach a master or a minion on the same machine.

mod channel;
mod client;
mod exchange;
mod guests;
mod server;

use std::path::{Path, PathBuf};

use brine_config::Config;
use brine_text::hash::Algorithm;

pub use channel::SocketChannel;
pub use client::Client;
pub use exchange::Exchange;
pub use server::Server;

/// Where a daemon takes commands.
#[derive(Clone)]
pub struct Address {
    path: PathBuf,
    daemon: &'static str,
}

impl Address {
    pub fn of_master(config: &Config) -> Self {
        Self { path: config.path("sock_dir").join("brine.sock"), daemon: "master" }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Several minions may share a `sock_dir`, and an id may be too long for a socket's name.
    pub fn of_minion(config: &Config, id: &str) -> Self {
        let mark = &Algorithm::Sha256.hex(id)[..10];
        Self { path: config.path("sock_dir").join(format!("brine-{mark}.sock")), daemon: "minion" }
    }
}
