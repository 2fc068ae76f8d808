//! The Unix socket through which commands reach the master on the same machine.

mod channel;
mod client;
mod server;

use std::path::PathBuf;

use brine_config::Config;

pub use channel::SocketChannel;
pub use client::Client;
pub use server::Server;

pub fn socket_path(config: &Config) -> PathBuf {
    config.path("sock_dir").join("brine.sock")
}
