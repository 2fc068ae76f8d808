//! The master's port: from a new connection to a minion that has signed in.

use std::convert::Infallible;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use brine_config::Config;
use brine_master::{Master, Peer, SignIn};
use brine_protocol::link::{Admission, Hello};
use brine_protocol::{MinionId, Protocol, PublicKey};
use brine_value::{Error, ErrorKind, Result, bail};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use crate::session::{self, Route};
use crate::stream::{self, Reader, Writer};
use crate::{HANDSHAKE_LIMIT, HEARTBEAT, Identity, tls};

/// Further connections wait in the kernel's backlog.
const MAX_HANDSHAKES: usize = 512;
const BACKLOG: u32 = 4096;
/// Further pending minions are disconnected, and try again by themselves.
const MAX_WAITING: usize = 1024;
/// Accepting fails when descriptors run out, and would fail again at once.
pub(crate) const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(500);

const TLS_HANDSHAKE: u8 = 0x16;
const ZEROMQ_GREETING: u8 = 0xff;

pub struct Listener {
    socket: TcpListener,
    acceptor: TlsAcceptor,
}

struct Door {
    master: Arc<Master>,
    acceptor: TlsAcceptor,
    waiting_room: Semaphore,
}

/// A peer that has proved a key and claimed an id.
struct Visitor {
    id: MinionId,
    key: PublicKey,
    reader: Reader<TlsStream<TcpStream>>,
    writer: Writer<TlsStream<TcpStream>>,
}

impl Listener {
    /// Takes `ret_port` on `interface`. It must be called within a runtime.
    pub fn bind(config: &Config, identity: &Identity) -> Result<Self> {
        let interface = config.text("interface").unwrap_or_default();
        let Ok(address) = interface.trim_matches(['[', ']']).parse::<IpAddr>() else {
            bail!(Config, "The interface '{interface}' is not an IP address");
        };
        let address = SocketAddr::new(address, crate::dialer::port(config, "ret_port")?);
        let socket = listen(address).map_err(|cause| {
            let is_taken = cause.kind() == io::ErrorKind::AddrInUse;
            let error = Error::io(format_args!("listen on {address}"), cause);
            if is_taken { error.with_hint("is another salt-master running?") } else { error }
        })?;
        Ok(Self { socket, acceptor: tls::acceptor(identity)? })
    }

    pub fn address(&self) -> Result<SocketAddr> {
        self.socket.local_addr().map_err(|cause| Error::io("find the master's port", cause))
    }

    pub async fn serve(self, master: Arc<Master>) -> Infallible {
        let door =
            Arc::new(Door { master, acceptor: self.acceptor, waiting_room: Semaphore::new(MAX_WAITING) });
        let handshakes = Arc::new(Semaphore::new(MAX_HANDSHAKES));
        loop {
            let turn = handshakes.clone().acquire_owned().await.ok();
            match self.socket.accept().await {
                Ok((socket, address)) => drop(tokio::spawn(door.clone().serve(socket, address, turn))),
                Err(cause) => {
                    log::error!("{}", Error::io("accept a connection", cause));
                    sleep(PAUSE_AFTER_FAILURE).await;
                }
            }
        }
    }
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

impl Door {
    async fn serve(
        self: Arc<Self>,
        socket: TcpStream,
        address: SocketAddr,
        turn: Option<OwnedSemaphorePermit>,
    ) {
        let (route, jobs) = Route::new();
        // Boxed, so that a long session does not hold the memory of its handshake.
        let error = match Box::pin(self.let_in(socket, &route, turn)).await {
            Ok(None) => return,
            Ok(Some((peer, visitor))) => {
                session::serve(&self.master, peer, (visitor.reader, visitor.writer), &route, jobs).await
            }
            Err(error) => error,
        };
        let is_routine = matches!(error.kind(), ErrorKind::Os | ErrorKind::Timeout | ErrorKind::Cancelled);
        let level = if is_routine { log::Level::Info } else { log::Level::Warn };
        log::log!(level, "The connection from {address} ended: {error}");
    }

    async fn let_in(
        &self,
        socket: TcpStream,
        route: &Arc<Route>,
        mut turn: Option<OwnedSemaphorePermit>,
    ) -> Result<Option<(Peer, Visitor)>> {
        let Ok(visitor) = timeout(HANDSHAKE_LIMIT, self.shake_hands(socket)).await else {
            bail!(Timeout, "The handshake took more than {} seconds", HANDSHAKE_LIMIT.as_secs());
        };
        let mut visitor = visitor?;
        loop {
            let sign_in = self.master.sign_in(&visitor.id, &visitor.key, route.clone()).await;
            drop(turn.take());
            match sign_in.map_err(|error| error.reword(ErrorKind::Execution, str::to_owned))? {
                SignIn::Accepted(peer) => {
                    visitor.writer.send(&Admission::Accepted).await?;
                    return Ok(Some((peer, visitor)));
                }
                SignIn::NotAccepted(admission) => {
                    visitor.writer.send(&admission).await?;
                    if admission != Admission::Pending || !self.keep_waiting(&mut visitor).await? {
                        return Ok(None);
                    }
                }
            }
        }
    }

    async fn shake_hands(&self, socket: TcpStream) -> Result<Visitor> {
        let failed = |cause| Error::io("complete the TLS handshake", cause);
        let mut first = [0];
        socket.set_nodelay(true).map_err(failed)?;
        socket.peek(&mut first).await.map_err(failed)?;
        match first {
            [TLS_HANDSHAKE] => {}
            [ZEROMQ_GREETING] => {
                bail!(Value, "The peer speaks Salt's ZeroMQ protocol, which this master does not")
            }
            _ => bail!(Os, "The peer is not a minion"),
        }
        let stream = self.acceptor.accept(socket).await.map_err(failed)?;
        let key = tls::proven_key(stream.get_ref().1)?;
        let (mut reader, mut writer) = stream::split(stream);
        stream::answer_greeting(Protocol::LINK, &mut reader, &mut writer).await?;
        let Hello { id } = reader.next().await?;
        Ok(Visitor { id, key, reader, writer })
    }

    /// Holds a pending minion, and says whether its key has been decided on. It may send nothing meanwhile.
    async fn keep_waiting(&self, visitor: &mut Visitor) -> Result<bool> {
        let Ok(_seat) = self.waiting_room.try_acquire() else { return Ok(false) };
        loop {
            tokio::select! {
                decided = self.master.await_decision(&visitor.id) => return decided,
                () = visitor.reader.interrupted() => return Ok(false),
                () = sleep(HEARTBEAT) => visitor.writer.send(&Admission::Pending).await?,
            }
        }
    }
}
