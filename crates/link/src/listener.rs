//! The master's port: from a new connection to a minion that has signed in.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use brine_config::Config;
use brine_master::{Master, Peer, SignIn};
use brine_protocol::link::{Admission, Hello};
use brine_protocol::{Protocol, PublicKey};
use brine_value::{Error, ErrorKind, Result};
use tokio::net::TcpStream;
use tokio::sync::Semaphore;
use tokio::time::sleep;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use crate::room::{Room, Seat};
use crate::session::{self, Route};
use crate::stream::{self, Reader, Writer};
use crate::{HEARTBEAT, Identity, Port, health, log_ending, promptly, tls};

/// Connections that have not begun their handshake. Further ones wait in the kernel's backlog.
const MAX_ARRIVALS: usize = 2048;
const MAX_HANDSHAKES: usize = 512;
/// Further pending minions are disconnected, and try again by themselves.
const MAX_WAITING: usize = 1024;

const TLS_HANDSHAKE: u8 = 0x16;
const ZEROMQ_GREETING: u8 = 0xff;

/// Takes the connections that open with ZeroMQ's greeting.
pub trait Annex: Send + Sync {
    /// No byte has been read. `arrival` is the connection's place in the lobby, to be given up once it has spoken.
    fn take(self: Arc<Self>, socket: TcpStream, address: SocketAddr, arrival: Seat);
}

pub struct Listener {
    port: Port,
    acceptor: TlsAcceptor,
}

struct Door {
    master: Arc<Master>,
    annex: Arc<dyn Annex>,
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
        Ok(Self { port: Port::bind(config, "ret_port")?, acceptor: tls::acceptor(identity)? })
    }

    pub fn address(&self) -> Result<SocketAddr> {
        self.port.address()
    }

    pub async fn serve(self, master: Arc<Master>, annex: Arc<dyn Annex>) -> Infallible {
        let (handshakes, waiting_room) = (Room::new(MAX_HANDSHAKES), Semaphore::new(MAX_WAITING));
        let door = Arc::new(Door { master, annex, acceptor: self.acceptor, handshakes, waiting_room });
        let serve =
            |socket, address, arrival| drop(tokio::spawn(door.clone().serve(socket, address, arrival)));
        self.port.accept(Room::new(MAX_ARRIVALS), serve).await
    }
}

async fn first_byte(socket: &TcpStream) -> Result<u8> {
    let mut first = [0];
    socket.set_nodelay(true).map_err(handshake_failed)?;
    socket.peek(&mut first).await.map_err(handshake_failed)?;
    Ok(first[0])
}

fn handshake_failed(cause: io::Error) -> Error {
    Error::io("complete the TLS handshake", cause)
}

impl Door {
    async fn serve(self: Arc<Self>, socket: TcpStream, address: SocketAddr, arrival: Seat) {
        let (route, jobs) = Route::new();
        let admitted = match arrival.while_seated(promptly(first_byte(&socket))).await {
            Ok(ZEROMQ_GREETING) => return self.annex.clone().take(socket, address, arrival),
            // Boxed, so that a long session does not hold the memory of its handshake.
            Ok(TLS_HANDSHAKE) => Box::pin(self.let_in(socket, &route, arrival)).await,
            Ok(health::FIRST_BYTE) if self.master.is_in_cluster() => {
                let answer = async { health::answer(socket, &self.master).await.map_err(handshake_failed) };
                return drop(arrival.while_seated(promptly(answer)).await);
            }
            Ok(_) => Err(Error::new(ErrorKind::Os, "The peer is not a minion")),
            Err(error) => Err(error),
        };
        let error = match admitted {
            Ok(None) => return,
            Ok(Some((peer, visitor))) => {
                session::serve(&self.master, peer, (visitor.reader, visitor.writer), &route, jobs).await
            }
            Err(error) => {
                self.master.metrics().refused_connections.add(1);
                error
            }
        };
        log_ending(address, &error, log::Level::Info);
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
        let turn = arrival.while_seated(async { Ok(self.handshakes.enter(arrival.source()).await) }).await?;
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
