//! Salt's own protocol, towards Salt's masters and minions.
//!
//! [`zmtp`], [`msgpack`] and [`Crypticle`] know no sockets and serve both roles. RSA is in [`brine_link::rsa`].

mod clients;
mod crypticle;
mod load;
mod master;
mod minion;
pub mod msgpack;
mod socket;
pub mod zmtp;

pub use clients::Clients;
pub use crypticle::{Crypticle, random_hex};
pub use master::SaltPorts;
pub use minion::{autosign_grains, dialers, dialers_for};
pub use socket::Socket;

pub fn register(registry: &mut brine_runtime::Registry) {
    registry.functions.add(&[&minion::MODULE]);
}
