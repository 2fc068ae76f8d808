//! A port of the master's that strangers can reach.

use std::convert::Infallible;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use brine_config::Config;
use brine_value::{Error, ErrorKind, Result, bail};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::time::{sleep, timeout};

use crate::HANDSHAKE_LIMIT;
use crate::room::{Room, Seat};

const BACKLOG: u32 = 4096;
/// Accepting fails when descriptors run out, and would fail again at once.
pub const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(500);

pub struct Port(TcpListener);

impl Port {
    /// Takes the port that `setting` gives, on `interface`. It must be called within a runtime.
    pub fn bind(config: &Config, setting: &str) -> Result<Self> {
        let interface = config.text("interface").unwrap_or_default();
        let Ok(address) = interface.trim_matches(['[', ']']).parse::<IpAddr>() else {
            bail!(Config, "The interface '{interface}' is not an IP address");
        };
        let address = SocketAddr::new(address, crate::dialer::port(config, setting)?);
        listen(address).map(Self).map_err(|cause| {
            let is_taken = cause.kind() == io::ErrorKind::AddrInUse;
            let error = Error::io(format_args!("listen on {address}"), cause);
            if is_taken { error.with_hint("is another salt-master running?") } else { error }
        })
    }

    pub fn address(&self) -> Result<SocketAddr> {
        self.0.local_addr().map_err(|cause| Error::io("find the master's port", cause))
    }

    /// Passes each connection on with a seat in `lobby`. While there is none, they wait in the kernel's backlog.
    pub async fn accept(&self, lobby: Arc<Room>, serve: impl Fn(TcpStream, SocketAddr, Seat)) -> Infallible {
        loop {
            match self.0.accept().await {
                Ok((socket, address)) => {
                    let seat = lobby.enter(address.ip()).await;
                    serve(socket, address, seat);
                }
                Err(cause) => {
                    log::error!("{}", Error::io("accept a connection", cause));
                    sleep(PAUSE_AFTER_FAILURE).await;
                }
            }
        }
    }
}

pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// The wait for a turn is not timed: when a whole fleet arrives, that would drop each just as its turn came.
pub async fn promptly<T>(step: impl Future<Output = Result<T>>) -> Result<T> {
    let Ok(outcome) = timeout(HANDSHAKE_LIMIT, step).await else {
        bail!(Timeout, "The handshake took more than {} seconds", HANDSHAKE_LIMIT.as_secs());
    };
    outcome
}

/// A peer that left, fell silent or was sent away is logged at the `routine` level.
pub fn log_ending(address: SocketAddr, error: &Error, routine: log::Level) {
    let is_routine = matches!(error.kind(), ErrorKind::Os | ErrorKind::Timeout | ErrorKind::Cancelled);
    log::log!(
        if is_routine { routine } else { log::Level::Warn },
        "The connection from {address} ended: {error}"
    );
}
