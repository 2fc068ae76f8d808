//! Salt's own protocol, towards Salt's masters and minions.
//!
//! [`zmtp`], [`msgpack`] and [`Crypticle`] know no sockets and serve both roles. RSA is in [`brine_link::rsa`].

mod crypticle;
mod master;
pub mod msgpack;
mod socket;
pub mod zmtp;

pub use crypticle::{Crypticle, random_hex};
pub use master::SaltPorts;
pub use socket::Socket;
