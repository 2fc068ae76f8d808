//! Connections to `publish_port`. None names its minion, so each gets nothing but a probe until one claims it.

use std::collections::HashMap;
use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use brine_link::room::{Room, Seat};
use brine_link::{Port, log_ending, promptly};
use brine_master::{microseconds, now};
use brine_protocol::{Jid, Reply, Request};
use brine_value::{Result, bail};
use parking_lot::Mutex;
use tokio::net::TcpStream;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{sleep, timeout};

use super::Service;
use super::commands::nothing;
use super::door::to_the_end;
use super::probe::Probe;
use super::publisher::{Payload, Route};
use super::session::{Line, Session};
use crate::zmtp::{self, Incoming, SocketType};
use crate::{Socket, random_hex};

const MAX_UNCLAIMED: usize = 4096;
const MAX_QUEUED_JOBS: usize = 1024;
const MAX_SUBSCRIPTION: usize = 256;

const HEARTBEAT: Duration = Duration::from_secs(10);
const SILENCE_LIMIT: Duration = Duration::from_secs(20);
const TIME_TO_TAKE_A_JOB: Duration = Duration::from_secs(300);
/// It doubles, since a minion that is waiting for its key to be accepted runs them all afterwards.
const FIRST_PROBE_AGAIN: Duration = Duration::from_secs(20);
const TIME_TO_REPORT_GRAINS: Duration = Duration::from_secs(30);

/// What a minion with `zmq_filtering` takes, besides its own topic.
const COMMON_TOPIC: &[u8] = b"broadcast";

/// The connections that await a claim, by the secret in their probes.
#[derive(Default)]
pub(super) struct Subscribers(Mutex<HashMap<String, oneshot::Sender<Claim>>>);

pub(super) struct Claim {
    pub session: Arc<Session>,
    pub running: Vec<Jid>,
    pub version: i64,
}

/// The ends of one connection that its owner needs.
struct Subscription {
    outbox: mpsc::Sender<Payload>,
    last_heard: Arc<AtomicI64>,
}

impl Subscribers {
    pub fn claim(&self, secret: &str, claim: Claim) {
        if let Some(waiting) = self.0.lock().remove(secret) {
            drop(waiting.send(claim));
        }
    }
}

impl Service {
    pub(super) async fn accept_subscribers(self: &Arc<Self>, port: Port) -> Infallible {
        let serve = |stream, address: SocketAddr, seat| {
            let service = self.clone();
            tokio::spawn(async move {
                let secret = random_hex();
                let Err(error) =
                    async { service.serve_subscriber(stream, seat, &secret.clone()?).await }.await;
                service.subscribers.0.lock().remove(&secret.unwrap_or_default());
                log_ending(address, &error, log::Level::Info);
            });
        };
        port.accept(Room::new(MAX_UNCLAIMED), serve).await
    }

    async fn serve_subscriber(
        self: &Arc<Self>,
        stream: TcpStream,
        seat: Seat,
        secret: &str,
    ) -> Result<Infallible> {
        // A Salt minion takes a master for alive as long as it has this connection.
        self.master.check_cluster()?;
        let (socket, topic) = seat.while_seated(promptly(await_subscription(stream))).await?;
        let (outbox, payloads) = mpsc::channel(MAX_QUEUED_JOBS);
        let subscription = Subscription { outbox, last_heard: Arc::new(now().into()) };
        let own = async {
            let claim = seat.while_seated(Box::pin(self.await_claim(&subscription, secret))).await?;
            seat.move_on();
            let route = Box::pin(self.connect(claim, &subscription)).await?;
            route.line.until_closed().await
        };
        tokio::select! {
            biased;
            ended = own => ended,
            ended = pump(socket, topic, payloads, &subscription.last_heard) => ended,
        }
    }

    /// A probe has no serial number, so it need not wait in line with the jobs.
    async fn await_claim(self: &Arc<Self>, subscription: &Subscription, secret: &str) -> Result<Claim> {
        let (sender, mut claim) = oneshot::channel();
        self.subscribers.0.lock().insert(secret.into(), sender);
        let (mut attempt, mut pause, mut rotations) = (0, FIRST_PROBE_AGAIN, self.secrets.rotations());
        loop {
            let probe = Probe::Who { secret, attempt }.parcel()?;
            let everyone = [("tgt", "*".into()), ("tgt_type", "glob".into())];
            self.secrets.fleet_key()?;
            rotations.mark_unchanged();
            let payload = self.for_stranger(move |service| service.seal_job(&probe.order, &everyone)).await?;
            drop(subscription.outbox.try_send(payload));
            tokio::select! {
                Ok(claim) = &mut claim => return Ok(claim),
                () = sleep(pause) => pause *= 2,
                _ = rotations.changed() => {}
            }
            attempt += 1;
        }
    }

    async fn connect(self: &Arc<Self>, claim: Claim, subscription: &Subscription) -> Result<Arc<Route>> {
        let Claim { session, running, version } = claim;
        let route = Arc::new(Route {
            id: session.id().clone(),
            version,
            line: Line::default(),
            last_heard: subscription.last_heard.clone(),
            jobs: session.jobs.clone(),
            orders: self.orders.clone(),
            outbox: subscription.outbox.clone(),
        });
        let peer = self.master.admit_proven(route.id.clone(), session.key.clone(), route.clone()).await?;
        // Its grains may have changed under another master, and it does not ask for its pillar again by itself.
        session.pillarenv.lock().unsettle();
        let (is_new, time) = (self.master.grains_of(&peer).is_none(), microseconds());
        if route.enqueue(&Probe::Grains { time }.parcel()?) {
            if is_new {
                route.enqueue(&Probe::Mine { time }.parcel()?);
            }
            drop(timeout(TIME_TO_REPORT_GRAINS, session.introduced.notified()).await);
        }
        // One that it did not list may be on its way back, so each is lost only once it has been asked after.
        let awaited = self.master.store().awaited(route.id.clone()).await?;
        let running = {
            let mut jobs = session.jobs.lock();
            running.into_iter().chain(awaited).for_each(|jid| jobs.watch(jid));
            jobs.hasten();
            jobs.jids()
        };
        // With no spool to vouch that a job never started, none is ever sent again.
        let grains = self.master.grains_of(&peer).unwrap_or_else(nothing);
        let ready = Request::Ready { grains, running, lost: Vec::new(), spool: None, sole_since: None };
        let master = self.master.clone();
        match to_the_end(async move { Ok(master.handle(&peer, ready).await) }).await? {
            Reply::Done {} => log::info!("Minion {} takes jobs on Salt's protocol", route.id),
            other => return other.unexpected(),
        }
        session.set_route(&route);
        self.release_greetings(&session, true);
        Ok(route)
    }
}

/// Gives the topic to put ahead of each job, if the minion wants one.
async fn await_subscription(stream: TcpStream) -> Result<(Socket, Option<&'static [u8]>)> {
    let mut socket = Socket::open(stream, SocketType::Pub, true).await?;
    socket.set_limit(MAX_SUBSCRIPTION);
    loop {
        let has_topic = match socket.receive().await? {
            Incoming::Subscribe(topic) => !topic.is_empty(),
            Incoming::Message(parts) => parts.concat().len() > 1,
            _ => continue,
        };
        return Ok((socket, has_topic.then_some(COMMON_TOPIC)));
    }
}

/// Writes the jobs, and finds out when the peer is gone.
async fn pump(
    mut socket: Socket,
    topic: Option<&[u8]>,
    mut payloads: mpsc::Receiver<Payload>,
    last_heard: &AtomicI64,
) -> Result<Infallible> {
    let (mut quiet, mut is_pinged) = (Box::pin(sleep(HEARTBEAT)), false);
    loop {
        let bytes = tokio::select! {
            biased;
            incoming = socket.receive() => {
                incoming?;
                last_heard.store(now(), Ordering::Relaxed);
                (quiet, is_pinged) = (Box::pin(sleep(HEARTBEAT)), false);
                continue;
            }
            Some(payload) = payloads.recv() => zmtp::message(&topic.into_iter().chain([&*payload]).collect::<Vec<_>>()),
            () = &mut quiet => {
                if is_pinged {
                    bail!(Timeout, "The peer has been silent for {} seconds", (HEARTBEAT + SILENCE_LIMIT).as_secs());
                }
                // Older ZeroMQ need not answer, but the write still fails in the end if its machine is gone.
                (quiet, is_pinged) = (Box::pin(sleep(SILENCE_LIMIT)), socket.peer().has_commands);
                zmtp::ping()
            }
        };
        let Ok(sent) = timeout(TIME_TO_TAKE_A_JOB, socket.send_encoded(&bytes)).await else {
            bail!(Timeout, "The peer has not taken a job in {} seconds", TIME_TO_TAKE_A_JOB.as_secs());
        };
        sent?;
    }
}
