//! How Brine's processes reach each other: mutual TLS 1.3 between a minion and its master, with Salt's
//! RSA keys as raw public keys, and a Unix socket between the commands and the master.

mod address;
mod dialer;
mod health;
mod identity;
pub mod keyring;
mod listener;
pub mod local;
pub mod pem;
mod pki;
mod port;
pub mod room;
pub mod rsa;
mod session;
pub mod signature;
mod stream;
pub mod tls;
pub mod trust;
pub mod wheel;

use std::time::Duration;

pub use address::{Address, Patience};
pub use dialer::TlsDialer;
pub use health::watch_for_isolation;
pub use identity::Identity;
pub use listener::{Annex, Listener};
pub use pki::{PkiDir, key_store};
pub use port::{PAUSE_AFTER_FAILURE, Port, listen, log_ending, promptly};

/// A side with nothing to say says so this often.
const HEARTBEAT: Duration = Duration::from_secs(10);
/// A connection on which no byte moves for this long is dead.
const SILENCE_LIMIT: Duration = Duration::from_secs(25);
/// From the first packet until the minion has named itself.
const HANDSHAKE_LIMIT: Duration = Duration::from_secs(10);
