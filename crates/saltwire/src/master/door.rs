//! Salt's connections to `ret_port`: one request at a time, and little room until one of them is proven.

use std::convert::Infallible;
use std::future::pending;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use brine_link::room::{Room, Seat};
use brine_link::{Annex, log_ending, promptly};
use brine_master::{Master, Share, now};
use brine_protocol::frame::MAX_FRAME;
use brine_value::{Data, Error, ErrorKind, Result, bail};
use parking_lot::Mutex;
use tokio::net::TcpStream;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;

use super::envelope::Proven;
use super::load::Load;
use super::session::Session;
use super::{Service, by_size, files};
use crate::msgpack::{self, pack};
use crate::zmtp::{self, Incoming, SocketType};
use crate::{Clients, Socket};

/// Connections that have proved nothing. A Salt minion keeps some open that it has not used.
const MAX_STRANGERS: usize = 8192;
/// Any sign-in fits, and needs no turn.
const SMALL_MESSAGE: usize = 8 << 10;
/// A process of a minion may open its connection with a large request, which is proven only at its end. So many
/// are read at once from addresses where minions are, and as many again, smaller, from the others.
const MAX_LARGE_MESSAGES: usize = 16;
const MAX_STRANGERS_MESSAGE: usize = 4 << 20;
const MAX_ENVELOPE_ITEMS: usize = 1024;
const MAX_WARNINGS_A_MINUTE: u64 = 60;

const IDLE_BEFORE_PING: Duration = Duration::from_secs(60);
/// For a peer to answer a PING, send a large request or take a reply.
const TRANSFER_LIMIT: Duration = Duration::from_secs(300);

/// The answer that makes a minion sign in and try again.
const BAD_LOAD: &str = "bad load";

pub(super) struct Door {
    master: Arc<Master>,
    clients: Option<Arc<Clients>>,
    /// A master that serves no Salt minion still greets, which tells a Brine minion to use the native link.
    service: Option<Arc<Service>>,
    strangers: Arc<Room>,
    large_from_minions: Arc<Room>,
    large_from_others: Arc<Room>,
    /// The minute of the last, and how many it has had.
    refusals: Mutex<(i64, u64)>,
}

struct Caller {
    socket: Socket,
    source: IpAddr,
    is_local: bool,
}

enum Standing {
    Stranger(Seat),
    Minion { session: Arc<Session>, _place: OwnedSemaphorePermit },
}

enum Request {
    Local(Data),
    SignIn(Arc<Service>, Load),
    Proven(Arc<Service>, Proven),
    Unreadable,
}

impl Standing {
    /// Does `work`, unless the connection loses its place first.
    async fn during<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        match self {
            Self::Stranger(seat) => seat.while_seated(work).await,
            Self::Minion { session, .. } => tokio::select! {
                biased;
                outcome = work => outcome,
                closed = session.line.until_closed() => closed,
            },
        }
    }

    async fn share(&self, length: usize) -> Option<Share> {
        let Self::Minion { session, .. } = self else { return None };
        Some(session.peer.share(length).await)
    }

    fn note(&mut self, request: &Request) -> Result<()> {
        if let (Self::Stranger(_), Request::Proven(_, proven)) = (&*self, request)
            && !proven.is_repeated
        {
            let minion =
                Self::Minion { _place: proven.session.place_to_connect()?, session: proven.session.clone() };
            if let Self::Stranger(seat) = std::mem::replace(self, minion) {
                seat.move_on();
            }
        }
        Ok(())
    }
}

impl Annex for Door {
    fn take(self: Arc<Self>, stream: TcpStream, address: SocketAddr, arrival: Seat) {
        tokio::spawn(async move {
            let Err(error) = self.serve(stream, address.ip(), arrival).await;
            log_ending(address, &error, log::Level::Debug);
        });
    }
}

impl Door {
    pub fn new(master: Arc<Master>, clients: Option<Arc<Clients>>, service: Option<Arc<Service>>) -> Self {
        let [large_from_minions, large_from_others] = [MAX_LARGE_MESSAGES; 2].map(Room::new);
        Self {
            master,
            clients,
            service,
            strangers: Room::new(MAX_STRANGERS),
            large_from_minions,
            large_from_others,
            refusals: Mutex::default(),
        }
    }

    async fn serve(&self, stream: TcpStream, source: IpAddr, arrival: Seat) -> Result<Infallible> {
        let is_local =
            source.to_canonical().is_loopback() || stream.local_addr().is_ok_and(|own| own.ip() == source);
        let enter = async {
            let socket = promptly(Socket::open(stream, SocketType::Router, true)).await?;
            Ok((socket, self.strangers.enter(source).await))
        };
        let refused = |_: &Error| self.master.metrics().refused_connections.add(1);
        let (mut socket, seat) = arrival.while_seated(enter).await.inspect_err(refused)?;
        arrival.move_on();
        socket.set_limit(MAX_FRAME);
        let (mut caller, mut standing) = (Caller { socket, source, is_local }, Standing::Stranger(seat));
        loop {
            let first = standing.during(await_request(&mut caller.socket)).await?;
            // Boxed, so that an idle connection does not hold the memory of a request.
            Box::pin(self.exchange(&mut caller, &mut standing, first)).await?;
        }
    }

    /// `small` is the request if all of it has been read.
    async fn exchange(
        &self,
        caller: &mut Caller,
        standing: &mut Standing,
        small: Option<Vec<Vec<u8>>>,
    ) -> Result<()> {
        let mut share = standing.share(caller.socket.announced()).await;
        let receive = async {
            let (mut parts, turn) = match small {
                Some(parts) => (parts, None),
                None => self.read_large(caller, share.is_some()).await?,
            };
            let request = self.open(parts.pop().unwrap_or_default(), (caller.source, caller.is_local)).await;
            turn.into_iter().for_each(Seat::move_on);
            Ok((parts, request))
        };
        let (mut parts, request) = standing.during(receive).await?;
        standing.note(&request)?;
        let finish = async {
            let reply = tokio::select! {
                reply = self.answer(request, caller.source) => reply?,
                ended = keep_quiet(&mut caller.socket) => return ended,
            };
            if let Some(share) = &mut share {
                share.cover_reply(reply.len()).await;
            }
            parts.push(reply);
            in_time(caller.socket.send(&parts.iter().map(Vec::as_slice).collect::<Vec<_>>())).await
        };
        standing.during(finish).await
    }

    async fn read_large(&self, caller: &mut Caller, is_proven: bool) -> Result<(Vec<Vec<u8>>, Option<Seat>)> {
        let has_minion = |service: &Arc<Service>| service.sessions.last_at(caller.source).is_some();
        let (room, limit) = match is_proven || self.service.as_ref().is_some_and(has_minion) {
            true => (&self.large_from_minions, MAX_FRAME),
            false => (&self.large_from_others, MAX_STRANGERS_MESSAGE),
        };
        let turn = if is_proven { None } else { Some(room.enter(caller.source).await) };
        let socket = &mut caller.socket;
        // No further part may add to what has been allowed for.
        socket.set_limit(socket.announced().min(limit));
        let read = in_time(async {
            loop {
                if let Incoming::Message(parts) = socket.receive().await? {
                    return Ok(parts);
                }
            }
        });
        let parts = match &turn {
            Some(turn) => turn.while_seated(read).await?,
            None => read.await?,
        };
        caller.socket.set_limit(MAX_FRAME);
        Ok((parts, turn))
    }

    async fn open(&self, payload: Vec<u8>, (source, is_local): (IpAddr, bool)) -> Request {
        let open = async {
            let (size, items) =
                (payload.len(), if is_local { msgpack::MAX_ITEMS / 16 } else { MAX_ENVELOPE_ITEMS });
            let envelope = Load(by_size(size, move || msgpack::unpack_within(&payload, items)).await?);
            let clear =
                envelope.get("load").filter(|_| envelope.text("enc") == Some("clear")).cloned().map(Load);
            match (clear, self.service.clone()) {
                (Some(load), _) if load.command() != "_auth" && is_local => Ok(Request::Local(load.0)),
                (Some(load), _) if load.command() != "_auth" => {
                    bail!(Value, "Commands are taken only from this machine")
                }
                (_, None) => bail!(Value, "This master serves no Salt minions"),
                (Some(_), _) if size > SMALL_MESSAGE => {
                    bail!(Limit, "A sign-in may have {SMALL_MESSAGE} bytes at most")
                }
                (Some(load), Some(service)) => {
                    service.check_version(&envelope).map(|_| Request::SignIn(service, load))
                }
                (None, Some(service)) => {
                    let proven = service.open(envelope, source).await?;
                    Ok(proven.map_or(Request::Unreadable, |proven| Request::Proven(service, proven)))
                }
            }
        };
        open.await
            .inspect_err(|error| {
                log::log!(self.refusal_level(), "A request from {source} was refused: {error}")
            })
            .unwrap_or(Request::Unreadable)
    }

    /// Anyone can cause a refusal, and must not be able to fill the log.
    fn refusal_level(&self) -> log::Level {
        let (mut refusals, minute) = (self.refusals.lock(), now() / 60);
        *refusals = (minute, if refusals.0 == minute { refusals.1 + 1 } else { 1 });
        if refusals.1 <= MAX_WARNINGS_A_MINUTE { log::Level::Warn } else { log::Level::Debug }
    }

    async fn answer(&self, request: Request, source: IpAddr) -> Result<Vec<u8>> {
        let reply = match request {
            Request::Unreadable => BAD_LOAD.into(),
            Request::SignIn(service, load) => service.sign_in(load, source).await?,
            Request::Local(load) => {
                let Some(clients) = self.clients.clone() else {
                    bail!(Value, "This master takes no client's command")
                };
                to_the_end(async move { Ok(clients.answer(&load).await) }).await?
            }
            Request::Proven(service, request) => {
                // The work holds a place of its own, so that a minion cannot pile it up by leaving.
                let place = request.session.place_to_work().await;
                let is_reading = files::is_reading(request.load.command());
                let answer = async move {
                    let _place = place;
                    let reply = service.carry_out(&request).await;
                    service.seal(request, reply).await
                };
                // Reading has no effect to see through, and a task of its own would cost a wake-up.
                return if is_reading { answer.await } else { to_the_end(answer).await };
            }
        };
        Ok(pack(&reply))
    }
}

/// Others may be waiting on the effects of `work`, so it goes on if the peer leaves.
pub(super) async fn to_the_end<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    let crashed = |_| Error::new(ErrorKind::Execution, "The master met an internal error; see its log");
    tokio::spawn(work).await.map_err(crashed)?
}

/// The next request, or `None` as soon as it turns out to be large.
async fn await_request(socket: &mut Socket) -> Result<Option<Vec<Vec<u8>>>> {
    loop {
        let incoming = match timeout(IDLE_BEFORE_PING, socket.receive_within(SMALL_MESSAGE)).await {
            Ok(incoming) => incoming?,
            Err(_) if !socket.peer().has_commands => continue,
            Err(_) => {
                in_time(socket.send_encoded(&zmtp::ping())).await?;
                in_time(socket.receive_within(SMALL_MESSAGE)).await?
            }
        };
        match incoming {
            Some(Incoming::Message(parts)) => return Ok(Some(parts)),
            Some(_) => {}
            None => return Ok(None),
        }
    }
}

/// Answers heartbeats while a request is being answered, and fails if the peer leaves or sends another.
async fn keep_quiet(socket: &mut Socket) -> Result<()> {
    while let Some(incoming) = socket.receive_within(SMALL_MESSAGE).await? {
        if matches!(incoming, Incoming::Message(_)) {
            bail!(Value, "The peer sent a request before its last one was answered");
        }
    }
    pending().await
}

async fn in_time<T>(transfer: impl Future<Output = Result<T>>) -> Result<T> {
    let Ok(outcome) = timeout(TRANSFER_LIMIT, transfer).await else {
        bail!(Timeout, "The peer has stalled for {} seconds", TRANSFER_LIMIT.as_secs());
    };
    outcome
}
