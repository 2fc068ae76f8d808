//! Requests to the master, carried by whichever connection is up.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use brine_protocol::link::{FromMinion, ToMinion};
use brine_protocol::{JobOrder, MASTER_TOO_OLD, Reply, Request, TRANSLATED, TargetSpec, frame};
use brine_value::{Error, Result, Str, bail};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::{Instant, sleep, timeout};

use crate::{Uplink, Upstream};

/// How long a request waits for the connection to come back.
const PATIENCE: Duration = Duration::from_secs(60);
/// A request that is on the line each time that it breaks may be what breaks it.
const MAX_ATTEMPTS: usize = 5;
const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Line(watch::Sender<Option<Arc<Exchange>>>);

/// The open requests of one connection.
struct Exchange {
    to_master: mpsc::Sender<FromMinion>,
    master: Str,
    version: u32,
    next_number: AtomicU64,
    open: Mutex<HashMap<u64, oneshot::Sender<Reply>>>,
}

impl Line {
    /// Uses a connection until it breaks. A job that comes with a target may be for other minions.
    pub async fn carry(&self, master: Str, uplink: Uplink, take_job: impl Fn(JobOrder, Option<TargetSpec>)) {
        let Uplink { to_master, mut from_master, version } = uplink;
        let exchange = Arc::new(Exchange {
            to_master,
            master,
            version,
            next_number: AtomicU64::new(0),
            open: Mutex::default(),
        });
        self.0.send_replace(Some(exchange.clone()));
        while let Some(message) = from_master.recv().await {
            match message {
                ToMinion::Reply { number, reply } => {
                    drop(exchange.open.lock().remove(&number).map(|asker| asker.send(reply)))
                }
                ToMinion::Job(order) => take_job(order, None),
                ToMinion::Offer { target, order } => take_job(order, Some(target)),
                ToMinion::Heartbeat {} => {}
            }
        }
    }

    /// Asks, and asks again on the next connection if this one breaks.
    pub async fn ask(&self, request: Request) -> Result<Reply> {
        frame::check_size(&request)?;
        for _ in 0..MAX_ATTEMPTS {
            let Ok(Some(exchange)) = timeout(PATIENCE, self.connected()).await else {
                bail!(Timeout, "The master has been out of reach for {} seconds", PATIENCE.as_secs());
            };
            if let Some(reply) = exchange.ask(request.clone()).await {
                return Ok(reply);
            }
        }
        bail!(Os, "The connection to the master broke {MAX_ATTEMPTS} times during one request")
    }

    /// Waits until the connection is to this master.
    pub async fn reaches(&self, master: &str) {
        let is_up = |current: &Option<Arc<Exchange>>| {
            current.as_ref().is_some_and(|it| *it.master == *master && !it.to_master.is_closed())
        };
        drop(self.0.subscribe().wait_for(is_up).await);
    }

    async fn connected(&self) -> Option<Arc<Exchange>> {
        let is_up =
            |current: &Option<Arc<Exchange>>| current.as_ref().is_some_and(|it| !it.to_master.is_closed());
        self.0.subscribe().wait_for(is_up).await.ok()?.clone()
    }
}

impl Exchange {
    /// `None` if the connection breaks first.
    async fn ask(&self, request: Request) -> Option<Reply> {
        let request = match request {
            Request::ReturnWithOrder { order, result } if self.version != TRANSLATED => {
                Request::Return { jid: order.jid, result }
            }
            other => other,
        };
        if request.since() > self.version {
            return Some(Reply::Refused { message: MASTER_TOO_OLD.into() });
        }
        let number = self.next_number.fetch_add(1, Ordering::Relaxed);
        let (sender, reply) = oneshot::channel();
        self.open.lock().insert(number, sender);
        self.to_master.send(FromMinion::Request { number, request }).await.ok()?;
        tokio::select! {
            biased;
            reply = reply => reply.ok(),
            () = self.to_master.closed() => None,
        }
    }
}

/// A [`Line`] for job threads. Another thread must be driving the runtime.
pub(crate) struct BlockingLine {
    pub line: Arc<Line>,
    pub runtime: Handle,
}

impl Upstream for BlockingLine {
    fn ask(&self, request: Request) -> Result<Reply> {
        self.runtime.block_on(self.line.ask(request))
    }
}

/// Pauses between attempts: longer each time, and at random, so that a fleet does not come back at once.
pub struct Backoff {
    pause: Duration,
    last_attempt: Instant,
    last_error: String,
}

impl Default for Backoff {
    fn default() -> Self {
        Self { pause: SHORTEST_PAUSE, last_attempt: Instant::now(), last_error: String::new() }
    }
}

impl Backoff {
    /// Logs why the last attempt ended, unless that is old news, and waits.
    pub async fn after(&mut self, error: Option<Error>) {
        let message = error.as_ref().map(Error::to_string).unwrap_or_default();
        if error.is_some() && message != self.last_error {
            log::error!("{message}");
        }
        if error.is_none() && self.last_attempt.elapsed() > LONGEST_PAUSE {
            self.pause = SHORTEST_PAUSE;
        }
        sleep(self.pause.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
        *self = Self {
            pause: LONGEST_PAUSE.min(self.pause * 2),
            last_attempt: Instant::now(),
            last_error: message,
        };
    }
}
