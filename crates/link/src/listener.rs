//! The master's port: from a new connection to a minion that has signed in.

use std::convert::Infallible;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use brine_config::Config;
use brine_master::{Master, Peer, SignIn};
use brine_protocol::link::{Admission, Hello};
use brine_protocol::{Protocol, PublicKey};
use brine_value::{Error, ErrorKind, Result, bail};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use crate::room::{Room, Seat};
use crate::session::{self, Route};
use crate::stream::{self, Reader, Writer};
use crate::{HANDSHAKE_LIMIT, HEARTBEAT, Identity, tls};

/// Connections that have not begun their handshake. Further ones wait in the kernel's backlog.
const MAX_ARRIVALS: usize = 2048;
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
    handshakes: Arc<Room>,
    waiting_room: Semaphore,
}

/// A peer that has proved a key and claimed an id.
struct Visitor {
    hello: Hello,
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
        let (handshakes, waiting_room) = (Room::new(MAX_HANDSHAKES), Semaphore::new(MAX_WAITING));
        let door = Arc::new(Door { master, acceptor: self.acceptor, handshakes, waiting_room });
        let lobby = Room::new(MAX_ARRIVALS);
        loop {
            match self.socket.accept().await {
                Ok((socket, address)) => {
                    let arrival = lobby.enter(address.ip()).await;
                    tokio::spawn(door.clone().serve(socket, address, arrival));
                }
                Err(cause) => {
                    log::error!("{}", Error::io("accept a connection", cause));
                    sleep(PAUSE_AFTER_FAILURE).await;
                }
            }
        }
    }
}

pub(crate) fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

async fn expect_tls(socket: &TcpStream) -> Result<()> {
    let mut first = [0];
    socket.set_nodelay(true).map_err(handshake_failed)?;
    socket.peek(&mut first).await.map_err(handshake_failed)?;
    match first {
        [TLS_HANDSHAKE] => Ok(()),
        [ZEROMQ_GREETING] => {
            bail!(Value, "The peer speaks Salt's ZeroMQ protocol, which this master does not")
        }
        _ => bail!(Os, "The peer is not a minion"),
    }
}

/// The wait for a turn is not timed: when a whole fleet arrives, that would drop each just as its turn came.
async fn promptly<T>(step: impl Future<Output = Result<T>>) -> Result<T> {
    let Ok(outcome) = timeout(HANDSHAKE_LIMIT, step).await else {
        bail!(Timeout, "The handshake took more than {} seconds", HANDSHAKE_LIMIT.as_secs());
    };
    outcome
}

fn handshake_failed(cause: io::Error) -> Error {
    Error::io("complete the TLS handshake", cause)
}

impl Door {
    async fn serve(self: Arc<Self>, socket: TcpStream, address: SocketAddr, arrival: Seat) {
        let (route, jobs) = Route::new();
        // Boxed, so that a long session does not hold the memory of its handshake.
        let error = match Box::pin(self.let_in(socket, &route, arrival)).await {
            Ok(None) => return,
            Ok(Some((peer, visitor))) => {
                session::serve(&self.master, peer, (visitor.reader, visitor.writer), &route, jobs).await
            }
            Err(error) => {
                self.master.metrics().refused_connections.add(1);
                error
            }
        };
        let is_routine = matches!(error.kind(), ErrorKind::Os | ErrorKind::Timeout | ErrorKind::Cancelled);
        let level = if is_routine { log::Level::Info } else { log::Level::Warn };
        log::log!(level, "The connection from {address} ended: {error}");
    }

    async fn let_in(
        &self,
        socket: TcpStream,
        route: &Arc<Route>,
        arrival: Seat,
    ) -> Result<Option<(Peer, Visitor)>> {
        let (mut visitor, turn) = self.receive(socket, arrival).await?;
        let mut turn = Some(turn);
        loop {
            let sign_in = self.master.sign_in(&visitor.hello, &visitor.key, route.clone()).await;
            turn.take().into_iter().for_each(Seat::move_on);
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

    /// A connection takes a place among the handshakes only once it has spoken, and keeps it until sign-in.
    async fn receive(&self, socket: TcpStream, arrival: Seat) -> Result<(Visitor, Seat)> {
        let await_turn = async {
            promptly(expect_tls(&socket)).await?;
            Ok(self.handshakes.enter(arrival.source()).await)
        };
        let turn = arrival.while_seated(await_turn).await?;
        arrival.move_on();
        let visitor = turn.while_seated(promptly(self.shake_hands(socket))).await?;
        Ok((visitor, turn))
    }

    async fn shake_hands(&self, socket: TcpStream) -> Result<Visitor> {
        let stream = self.acceptor.accept(socket).await.map_err(handshake_failed)?;
        let key = tls::proven_key(stream.get_ref().1)?;
        let (mut reader, mut writer) = stream::split(stream);
        stream::answer_greeting(Protocol::LINK, &mut reader, &mut writer).await?;
        let hello = reader.next().await?;
        Ok(Visitor { hello, key, reader, writer })
    }

    /// Holds a pending minion, and says whether its key has been decided on. It may send nothing meanwhile.
    async fn keep_waiting(&self, visitor: &mut Visitor) -> Result<bool> {
        let Ok(_seat) = self.waiting_room.try_acquire() else { return Ok(false) };
        loop {
            tokio::select! {
                decided = self.master.await_decision(&visitor.hello.id) => return decided,
                () = visitor.reader.interrupted() => return Ok(false),
                () = sleep(HEARTBEAT) => visitor.writer.send(&Admission::Pending).await?,
            }
        }
    }
}
